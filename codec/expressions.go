package codec

import (
	"encoding/base64"
	"fmt"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"example.com/treeline/config"
	"example.com/treeline/internal/expression"
)

// computed is a field that is an expression. Its result is added to the record as a member, named by the setting's
// text, so all else reads it as it does a path.
type computed struct {
	text string
	*expression.Expression
}

func (in *input) compileExpressions() {
	if in.Where != "" {
		in.where = in.note(expression.CompileCondition(in.Where))
	}
	for _, text := range []string{in.SrcField, in.DstField, in.OpField, in.WeightField, in.TimeField, in.DeletedField, in.RowKey} {
		in.addComputed(text)
	}
}

func (in *input) addComputed(field string) {
	if config.IsExpression(field) {
		in.computed = append(in.computed, computed{field, in.note(expression.Compile(field))})
	}
}

func (in *input) note(e *expression.Expression) *expression.Expression {
	in.usesKey, in.usesHeaders = in.usesKey || e.UsesKey, in.usesHeaders || e.UsesHeaders
	return e
}

// scopeOf shows expressions a record's value. For a change, that is its envelope, and behind it the row's columns.
func (d *Decoder) scopeOf(doc *document) *expression.Scope {
	d.scope.Reset(d.keyAsJSON, d.record.Headers)
	for _, members := range [...]object{doc.object, d.envelope} {
		for _, m := range members {
			if !config.IsExpression(m.name) {
				d.scope.Add(m.name, string(m.value))
			}
		}
	}
	return &d.scope
}

// passes reports whether WHERE lets the record count.
func (d *Decoder) passes(doc *document) (bool, error) {
	if d.in.where == nil {
		return true, nil
	}
	holds, err := d.in.where.Test(d.scopeOf(doc))
	if err != nil {
		return false, fmt.Errorf("%sWHERE: %w", d.in.settings, err)
	}
	return holds, nil
}

// compute adds the computed fields. The row takes the place of the envelope's member rowName, so that value.after.id
// reads an old row too. A failure counts only if the field is needed.
func (d *Decoder) compute(doc *document, rowName string) {
	if len(d.in.computed) == 0 {
		return
	}
	scope := d.scopeOf(doc)
	switch {
	case rowName != "" && d.envelope.get(rowName).isArray():
		scope.Add(rowName, "["+doc.json()+"]")
	case rowName != "":
		scope.Add(rowName, doc.json())
	}
	for _, field := range d.in.computed {
		result, err := field.JSON(scope)
		doc.object = append(doc.object, member{field.text, raw(result)})
		if err != nil {
			doc.faults = append(doc.faults, fault{field.text, err})
		}
	}
}

// fault is why a computed field is missing.
type fault struct {
	field string
	err   error
}

// faultOf takes the name of the field's variable in two parts.
func (doc *document) faultOf(p *path, prefix, setting string) error {
	for _, f := range doc.faults {
		if f.field == p.whole {
			return fmt.Errorf("%s%s: %w", prefix, setting, f.err)
		}
	}
	return nil
}

// keyText is the record's key as JSON. A key that is no object, array or quoted string is its text, or its bytes in base64.
func (d *Decoder) keyText() string {
	key := string(d.record.Key)
	switch {
	case key == "" || key == "null":
		return "null"
	case !utf8.ValidString(key):
		return string(quoted(base64.StdEncoding.EncodeToString(d.record.Key)))
	case key[0] != '{' && key[0] != '[' && key[0] != '"' || checkJSON(key) != nil:
		return string(quoted(key))
	}
	if payload := gjson.Get(key, "payload"); payload.Exists() && gjson.Get(key, "schema").Exists() {
		return payload.Raw
	}
	return key
}
