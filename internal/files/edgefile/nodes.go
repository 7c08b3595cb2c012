package edgefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/attribute"
	"example.com/treeline/codec"
	"example.com/treeline/event"
)

// nodeFile reads [Options.Nodes]: a table or JSON in which each row is a node with all of its attributes.
type nodeFile struct {
	nodeList
	reader  *Reader
	use     func(*event.Event) error
	builder attribute.Builder
	times   *spelling[int64]
}

// readNodes gives a SetNode for each row, in the file's order.
func (r *Reader) readNodes(use func(*event.Event) error) error {
	parts, err := listParts(r.opts.Nodes)
	for i := 0; err == nil && i < len(parts); i++ {
		err = (&nodeFile{nodeList: nodeList{valueNames: []string{"attribute"}}, reader: r, use: use}).readPart(parts[i])
	}
	if err != nil {
		return NodesError{err}
	}
	return nil
}

// NodesError marks a fault in the file of nodes.
type NodesError struct{ error }

func (e NodesError) Unwrap() error { return e.error }

// readWithNodes takes the nodes first. Beside an export they come last, and only if it says nothing of them.
func (r *Reader) readWithNodes(out *batcher) error {
	switch {
	case r.opts.Nodes == "":
		return r.readParts(out)
	case r.export == nil:
		if err := r.readNodes(out.addChecked); err != nil || len(r.parts) == 0 {
			return err
		}
		return r.readParts(out)
	}
	r.described = map[string]bool{}
	if err := r.readParts(out); err != nil {
		return err
	}
	return r.readNodes(func(e *event.Event) error {
		if r.described[e.Src] || r.described[codec.ClearedKey(e.Src)] || r.export.Erased.Has(e.Src) {
			return nil
		}
		return out.addChecked(e)
	})
}

func (f *nodeFile) readPart(p part) (err error) {
	if f.lines, err = openLines(f.reader.ctx, p, f.reader.opts.Stdin, func(int64) {}); err != nil {
		return err
	}
	defer f.lines.stop()
	if first := f.table(wholeLine).sample(1); len(first) > 0 && startsJSON(first[0].field(0)) {
		return f.readObjects(first[0].field(0))
	}
	return f.readTable()
}

// timeColumn finds the column that says since when a row holds. One such as date or created_at is about the node, and an attribute.
func (f *nodeFile) timeColumn(names []string) int {
	return append(named(names, "ts", f.reader.settings.Records.TimeField, "timestamp", "eventtime"), absent)[0]
}

// add ends a row whose attributes the builder has.
func (f *nodeFile) add(id, time string) error {
	set, err := f.builder.Set()
	e := event.Describing("", set, 0)
	if err == nil {
		e.Src, err = f.reader.settings.NodeID(id)
	}
	if err == nil && time != "" {
		e.Time, err = f.times.parse(time)
	}
	if err != nil {
		return err
	}
	return f.use(&e)
}

func (f *nodeFile) readObjects(first string) (err error) {
	objects := f.table(wholeLine)
	names, _, _ := membersOf(first)
	id, time := field(names, f.idColumn(names)), field(names, f.timeColumn(names))
	if time == "" {
		time = "ts"
	}
	if f.times, err = newTimes(&f.reader.opts, peekMember(objects, gjson.Escape(time), textOf), "COLUMN"); err != nil {
		return f.lines.at(0, err)
	}
	return objects.scan(nil, false, func(r *row) error {
		line := r.fields[0]
		if line[0] != '{' || !isJSON(line) {
			return errors.New("the line is not one JSON object")
		}
		if strings.Contains(line, `"delete_node"`) && gjson.Get(line, "op").Str == "delete_node" {
			return errors.New("a delete_node belongs in the file of edges, which may hold set_node records too")
		}
		var own, since gjson.Result
		isRecord := strings.Contains(line, `"set_node"`) && gjson.Get(line, "op").Str == "set_node"
		gjson.Parse(line).ForEach(func(name, value gjson.Result) bool {
			switch {
			case name.Str == time:
				since = value
			case name.Str == id && !isRecord || name.Str == "node" && isRecord:
				own = value
			case !isRecord:
				f.builder.AddJSON(name.Str, value.Raw)
			case name.Str == "attributes":
				f.builder.AddObject(value.Raw)
			}
			return true
		})
		if own.Type != gjson.String && !isInteger(own.Raw) {
			return errors.New(`the object needs a string or an integer as its member "id"`)
		}
		return f.add(textOf(own), textOf(since))
	})
}

// isJSON takes the quicker parser, which recurses without a limit, for a text too short to be deep.
func isJSON(text string) bool {
	const short = 1 << 14
	if len(text) < short {
		return gjson.Valid(text)
	}
	return json.Valid([]byte(text))
}

func (f *nodeFile) readTable() error {
	t, header, err := f.openTable()
	if err != nil {
		return err
	}
	names := slices.Clone(header.fields)
	id, time := f.idColumn(names), f.timeColumn(names)
	if id == absent {
		return f.lines.at(header.line, errors.New("a file of nodes needs a header with a column id"))
	}
	if f.times, err = newTimes(&f.reader.opts, peekColumn(t, time), "COLUMN"); err != nil {
		return f.lines.at(0, err)
	}
	columns := titled(names)
	isTyped := jsonColumns(t, columns, len(names))
	return t.scan(columns, false, func(r *row) error {
		switch {
		case slices.Equal(r.fields, names): // files were joined
			return nil
		case len(r.fields) > len(names):
			return fmt.Errorf("the row has %d fields, and the header %d", len(r.fields), len(names))
		}
		for _, i := range columns {
			switch text := r.field(i); {
			case i == id || i == time || isMissing(text) && (f.lines.parquet == nil || isTyped[i] || text == ""):
			case isTyped[i] && cellAsJSON(text) != "":
				f.builder.AddJSON(names[i], cellAsJSON(text))
			default:
				f.builder.AddText(names[i], text)
			}
		}
		return f.add(r.field(id), r.field(time))
	})
}

// isMissing leaves out words such as None and NA, which may be a colour or a country.
func isMissing(text string) bool {
	return text == "" || text == `\N` || text == "NULL" || text == "NaN"
}

// jsonColumns finds those that hold numbers, booleans or lists. In a text file the first rows decide for the whole
// column, so that a postcode which could be a number is text like the others.
func jsonColumns(t table, columns []int, width int) []bool {
	isTyped := make([]bool, width)
	if file, isParquet := t.(*parquetTable); isParquet {
		for _, i := range columns {
			isTyped[i] = file.Columns[i].IsJSON()
		}
		return isTyped
	}
	rows := sampleOf(t, columns, sampleRows)
	for _, i := range columns {
		isTyped[i] = every(rows, i, func(text string) bool { return isMissing(text) || cellAsJSON(text) != "" })
	}
	return isTyped
}

// cellAsJSON returns nothing for a text. It also reads booleans and lists as Python writes them.
func cellAsJSON(text string) string {
	const exactDigits = 15 // a longer integer is a code, which a float64 would round
	switch {
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return strings.ToLower(text)
	case strings.HasPrefix(text, "['") && !strings.ContainsAny(text, `"\`):
		text = strings.ReplaceAll(text, "'", `"`)
	case !strings.HasPrefix(text, "[") && (!isNumber(text) || isInteger(text) && len(text) > exactDigits):
		return ""
	}
	if !json.Valid([]byte(text)) {
		return ""
	}
	return text
}
