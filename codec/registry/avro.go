package registry

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/twmb/avro"

	"example.com/treeline/codec"
)

// avroValue reads one value from the front of data, and returns the rest.
type avroValue func(w *writer, data []byte) (rest []byte, err error)

// avroTypes holds the named types, by full name. A pointer lets a record refer to itself.
type avroTypes map[string]*avroValue

func compileAvro(files []file) (format, error) {
	var cache avro.SchemaCache
	var root *avro.SchemaNode
	var read avroValue
	types := avroTypes{}
	for _, f := range files {
		text, err := withoutDefaults(f.text)
		if err != nil {
			return nil, err
		}
		parsed, err := cache.Parse(text, avro.WithLaxNames(func(string) error { return nil }))
		if err != nil {
			return nil, err
		}
		root = parsed.Root()
		read, err = types.compile(root, "")
		if err != nil {
			return nil, err
		}
	}
	name, isBytes := fullName(root.Name, root.Namespace), root.Type == "bytes" && root.LogicalType == ""
	return func(w *writer, data []byte) (string, error) {
		if isBytes { // Confluent's serializers write these with no length
			w.bytes(data)
			return name, nil
		}
		rest, err := read(w, data)
		if err == nil && len(rest) > 0 {
			err = errDamaged
		}
		return name, err
	}, nil
}

// withoutDefaults drops what reading does not need, since registries hold schemas whose defaults are invalid.
func withoutDefaults(text string) (string, error) {
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return "", err
	}
	var drop func(node any, depth int) error
	drop = func(node any, depth int) (err error) {
		if depth > 4*codec.MaxDepth { // a level of a record takes up to four of JSON
			return errTooDeep
		}
		switch node := node.(type) {
		case map[string]any:
			delete(node, "default")
			for _, child := range node {
				err = cmp.Or(err, drop(child, depth+1))
			}
		case []any:
			for _, child := range node {
				err = cmp.Or(err, drop(child, depth+1))
			}
		}
		return err
	}
	if err := drop(tree, 0); err != nil {
		return "", err
	}
	plain, err := json.Marshal(tree)
	return string(plain), err
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func (types avroTypes) compile(node *avro.SchemaNode, namespace string) (avroValue, error) {
	if read := avroPrimitive(node); read != nil {
		return read, nil
	}
	switch node.Type {
	case "record", "error", "enum", "fixed":
		return types.define(node)
	case "union":
		return types.union(node, namespace)
	case "array":
		item, err := types.compile(node.Items, namespace)
		return avroBlocks('[', ']', item), err
	case "map":
		value, err := types.compile(node.Values, namespace)
		return avroBlocks('{', '}', func(w *writer, data []byte) ([]byte, error) {
			key, data, err := avroBytes(data)
			if err != nil {
				return nil, err
			}
			w.text(key)
			w.raw(":")
			return value(w, data)
		}), err
	}
	named := cmp.Or(types[fullName(node.Type, namespace)], types[node.Type])
	if named == nil {
		return nil, fmt.Errorf("the type %q is not defined", node.Type)
	}
	return func(w *writer, data []byte) ([]byte, error) { return (*named)(w, data) }, nil
}

func (types avroTypes) define(node *avro.SchemaNode) (read avroValue, err error) {
	name := fullName(node.Name, node.Namespace)
	types[name] = &read
	switch node.Type {
	case "enum":
		symbols := make([]avroValue, len(node.Symbols))
		for i, symbol := range node.Symbols {
			symbols[i] = avroConstant(quoted(symbol))
		}
		return avroChoice(symbols), nil
	case "fixed":
		size, write := node.Size, avroBinary(node)
		return func(w *writer, data []byte) ([]byte, error) {
			if len(data) < size {
				return nil, errDamaged
			}
			return data[size:], write(w, data[:size])
		}, nil
	}
	return types.record(node, name[:max(0, strings.LastIndexByte(name, '.'))])
}

func (types avroTypes) record(node *avro.SchemaNode, namespace string) (_ avroValue, err error) {
	names, fields := make([]string, len(node.Fields)), make([]avroValue, len(node.Fields))
	for i := range node.Fields {
		names[i] = quoted(node.Fields[i].Name) + ":"
		fields[i], err = types.compile(&node.Fields[i].Type, namespace)
		if err != nil {
			return nil, err
		}
	}
	return func(w *writer, data []byte) (_ []byte, err error) {
		if err := w.open('{'); err != nil {
			return nil, err
		}
		for i, field := range fields {
			w.raw(names[i])
			data, err = field(w, data)
			if err == nil {
				err = w.comma()
			}
			if err != nil {
				return nil, err
			}
		}
		w.close('}')
		return data, nil
	}, nil
}

func (types avroTypes) union(node *avro.SchemaNode, namespace string) (_ avroValue, err error) {
	branches := make([]avroValue, len(node.Branches))
	for i := range node.Branches {
		branches[i], err = types.compile(&node.Branches[i], namespace)
		if err != nil {
			return nil, err
		}
	}
	return avroChoice(branches), nil
}

// avroChoice reads an index, and then the branch of a union or the symbol of an enum.
func avroChoice(choices []avroValue) avroValue {
	return func(w *writer, data []byte) ([]byte, error) {
		index, n := binary.Varint(data)
		if n <= 0 || index < 0 || index >= int64(len(choices)) {
			return nil, errDamaged
		}
		return choices[index](w, data[n:])
	}
}

func avroConstant(text string) avroValue {
	return func(w *writer, data []byte) ([]byte, error) {
		w.raw(text)
		return data, nil
	}
}

// avroBlocks reads the items of an array or a map: blocks that start with a count, until one is empty.
func avroBlocks(opening, closing byte, item avroValue) avroValue {
	return func(w *writer, data []byte) (_ []byte, err error) {
		if err := w.open(opening); err != nil {
			return nil, err
		}
		for {
			count, n := binary.Varint(data)
			if count < 0 { // the block's size in bytes follows
				data, count = data[n:], -count
				_, n = binary.Varint(data)
			}
			if n <= 0 || count < 0 {
				return nil, errDamaged
			}
			data = data[n:]
			if count == 0 {
				w.close(closing)
				return data, nil
			}
			for range count {
				data, err = item(w, data)
				if err == nil {
					err = w.comma()
				}
				if err != nil {
					return nil, err
				}
			}
		}
	}
}

// avroPrimitive returns nil for any other type.
func avroPrimitive(node *avro.SchemaNode) avroValue {
	switch node.Type {
	case "null":
		return avroConstant("null")
	case "boolean":
		return avroFixedWidth(1, func(w *writer, b []byte) { w.boolean(b[0] == 1) })
	case "float":
		return avroFixedWidth(4, func(w *writer, b []byte) { w.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32) })
	case "double":
		return avroFixedWidth(8, func(w *writer, b []byte) { w.float(math.Float64frombits(binary.LittleEndian.Uint64(b)), 64) })
	case "int", "long":
		connectName, _ := node.Props["connect.name"].(string)
		unit := cmp.Or(timeUnits[node.LogicalType], timeUnits[connectName])
		return func(w *writer, data []byte) ([]byte, error) {
			value, n := binary.Varint(data)
			switch {
			case n <= 0:
				return nil, errDamaged
			case unit != 0:
				w.instant(value, unit)
			default:
				w.integer(value)
			}
			return data[n:], nil
		}
	case "string", "bytes":
		write := avroBinary(node)
		return func(w *writer, data []byte) ([]byte, error) {
			value, rest, err := avroBytes(data)
			if err != nil {
				return nil, err
			}
			return rest, write(w, value)
		}
	}
	return nil
}

func avroFixedWidth(size int, write func(*writer, []byte)) avroValue {
	return func(w *writer, data []byte) ([]byte, error) {
		if len(data) < size {
			return nil, errDamaged
		}
		write(w, data)
		return data[size:], nil
	}
}

func avroBytes(data []byte) (value, rest []byte, err error) {
	length, n := binary.Varint(data)
	if n <= 0 || length < 0 || length > int64(len(data)-n) {
		return nil, nil, errDamaged
	}
	return data[n:][:length], data[n:][length:], nil
}

// avroBinary writes the content of a string, of bytes or of a fixed.
func avroBinary(node *avro.SchemaNode) func(*writer, []byte) error {
	scale := node.Scale
	switch {
	case node.Type == "string":
		return func(w *writer, b []byte) error {
			w.text(b)
			return nil
		}
	case node.LogicalType == "decimal":
		return func(w *writer, b []byte) error { return w.decimal(b, scale) }
	case node.LogicalType == "big-decimal":
		return func(w *writer, b []byte) error {
			unscaled, rest, err := avroBytes(b)
			scale, n := binary.Varint(rest)
			if err != nil || n <= 0 {
				return errDamaged
			}
			return w.decimal(unscaled, int(int32(scale)))
		}
	case node.LogicalType == "uuid" && node.Size == 16:
		return func(w *writer, b []byte) error {
			w.json = fmt.Appendf(w.json, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
			return nil
		}
	}
	return func(w *writer, b []byte) error {
		w.bytes(b)
		return nil
	}
}
