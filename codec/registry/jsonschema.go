package registry

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// connectField is a field of a Kafka Connect schema, which is how codec learns of a column's encoding.
type connectField struct {
	Field      string            `json:"field,omitempty"`
	Name       string            `json:"name,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Fields     []connectField    `json:"fields,omitempty"`
}

// compileJSONSchema passes records on as they are: validating them is the producer's job. If Kafka Connect wrote the
// schema and it has decimals or times, they go on in Connect's {"schema": ..., "payload": ...}.
func compileJSONSchema(files []file) (format, error) {
	text := files[len(files)-1].text
	if !json.Valid([]byte(text)) {
		return nil, errors.New("it is not JSON")
	}
	root := gjson.Parse(text)
	name := root.Get("title").Str
	var prefix, suffix string
	walk := jsonSchemaWalk{root: root, budget: 8 * MaxSchemaBytes}
	if fields := walk.encodedFields(root, 2); len(fields) > 0 {
		schema, err := json.Marshal(connectField{Name: name, Fields: fields})
		if err != nil {
			return nil, err
		}
		prefix, suffix = `{"schema":`+string(schema)+`,"payload":`, "}"
	}
	if walk.budget < 0 {
		return nil, errTooLarge
	}
	return func(w *writer, data []byte) (string, error) {
		if len(data) == 0 || prefix != "" && !json.Valid(data) {
			return "", errDamaged
		}
		w.raw(prefix)
		w.json = append(w.json, data...)
		w.raw(suffix)
		return name, nil
	}, nil
}

type jsonSchemaWalk struct {
	root   gjson.Result
	budget int // bytes still to be searched, since references can multiply a schema
}

// encodedFields lists the decimals and times among an object's properties, so many levels deep.
func (s *jsonSchemaWalk) encodedFields(object gjson.Result, levels int) (fields []connectField) {
	object.Get("properties").ForEach(func(name, property gjson.Result) bool {
		property = s.resolve(property)
		field := connectField{Field: name.Str, Name: property.Get("title").Str}
		if scale := property.Get(`connect\.parameters.scale`); scale.Exists() {
			field.Parameters = map[string]string{"scale": scale.String()}
		} else if levels > 1 {
			field.Fields = s.encodedFields(property, levels-1)
		}
		if field.Parameters != nil || field.Fields != nil || strings.Contains(field.Name, ".") && timeUnits[field.Name] != 0 {
			fields = append(fields, field)
		}
		return s.budget >= 0
	})
	return fields
}

// resolve steps into the branch of a nullable type, and follows a reference to a definition.
func (s *jsonSchemaWalk) resolve(property gjson.Result) gjson.Result {
	for _, branch := range property.Get("oneOf").Array() {
		if branch.Get("type").Str != "null" {
			property = branch
		}
	}
	if name, isLocal := strings.CutPrefix(property.Get("$ref").Str, "#/definitions/"); isLocal {
		property = s.root.Get("definitions." + gjson.Escape(name))
		s.budget -= len(s.root.Raw) / 16 // skipping is much quicker than reading
	}
	s.budget -= len(property.Raw)
	return property
}
