package codec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// rowKey is the key of a row, or of a record.
type rowKey struct {
	document        // its columns
	text     string // the topic, a slash and their values, with no spacing and no wrapper; empty where there is no key
	isUnique bool   // for certain
}

// setText makes the text from the columns.
func (k *rowKey) setText(topic string) {
	if k.isRow = true; len(k.object) == 0 {
		return
	}
	text := append(append(make([]byte, 0, 64), topic...), '/')
	for _, m := range k.object {
		text = append(append(text, m.value...), ',')
	}
	k.text = string(text[:len(text)-1])
}

// describe writes the key for people.
func (k *rowKey) describe() string {
	var parts []string
	for _, m := range k.object {
		if !config.IsExpression(m.name) {
			parts = append(parts, m.name+"="+string(m.value))
		}
	}
	_, values, _ := strings.Cut(k.text, "/")
	return cmp.Or(strings.Join(parts, ", "), values)
}

// isEdge reports whether a key is the row's two ends.
func (d *Decoder) isEdge(key *rowKey) bool {
	return len(key.object) == 2 && key.find(&d.in.columns.src) != "" && key.find(&d.in.columns.dst) != ""
}

// readKey fills d.key with the record's.
func (d *Decoder) readKey() {
	key := d.record.Key
	d.key = rowKey{document: document{object: d.key.object[:0]}}
	if len(key) == 0 || len(key) > MaxRecordBytes || string(key) == "null" {
		return
	}
	text, err := parseObject(string(key))
	if err != nil || key[0] == '"' {
		d.key.text = d.topic.name + "/" + strconv.Quote(string(key))
		return
	}
	d.key.split(text)
	_, _ = d.key.unwrap(&d.topic.keySchema) // with an error it is left in its wrapper
	d.key.setText(d.topic.name)
}

// identify returns the key of one of a change's states: by ROW_KEY, by the columns that its format names, or else the record's.
func (d *Decoder) identify(c *change, state *document) (key rowKey, err error) {
	switch {
	case c.op == opTruncate:
		return key, nil
	case d.in.rowKey != nil:
		key.object, err = d.toldColumns(c, state)
	case c.format.keyColumns != nil:
		key.object = columnsOf(state, c.format.keyColumns(d))
	}
	if key.object == nil && err == nil && (c.hasRowsKey || c.format.usesRecordKey) {
		key = d.key
		key.isUnique = c.hasRowsKey || key.get("id") != "" || key.get("_id") != ""
		return key, nil
	}
	key.setText(d.topic.name)
	key.isUnique = true
	return key, err
}

// columnsOf returns nil if one of the columns is missing. With none named, it takes the column id.
func columnsOf(row *document, names []string) (columns object) {
	const mostColumns = 64
	if len(names) == 0 {
		names = []string{"id"}
	}
	for _, name := range names {
		if i := slices.IndexFunc(row.object, func(m member) bool { return strings.EqualFold(m.name, name) }); i >= 0 && row.get(name) == "" {
			name = row.object[i].name // Maxwell's key has them in lower case
		}
		if row.get(name).isNull() || len(names) > mostColumns {
			return nil
		}
		columns = append(columns, member{name, row.get(name)})
	}
	return columns
}

// toldColumns returns the fields of ROW_KEY.
func (d *Decoder) toldColumns(c *change, state *document) (columns object, err error) {
	for i := range d.in.rowKey {
		p := &d.in.rowKey[i]
		value := d.keyField(c, state, p)
		if value == "" && c.isTombstone && d.topic.KeyIsRow {
			value = raw(d.keyText())
		}
		part, ok := keyPart(value)
		if !ok {
			return nil, cmp.Or(state.faultOf(p, d.in.settings, "ROW_KEY"),
				fmt.Errorf("the record does not say which row it is of: %q (%sROW_KEY) is missing, null, empty or too long", p.whole, d.in.settings))
		}
		columns = append(columns, member{p.whole, part})
	}
	return columns, nil
}

// keyField looks for a field that identifies a row in its state, the record's key and the envelope.
func (d *Decoder) keyField(c *change, state *document, p *path) raw {
	value := state.idColumn(p)
	if c.format.hasPlaceholders && state == &d.before && isPlaceholder(value) && !d.oldRowIsReal(&d.key) {
		value = ""
	}
	return cmp.Or(value, d.key.idColumn(p), d.envelope.find(p))
}

// keyPart writes a value so that 7 and "7" are one key, as they are one node, whatever the escapes and the spacing.
func keyPart(value raw) (_ raw, ok bool) {
	var parts []string
	ok = len(value) <= event.MaxIDBytes
	for _, item := range value.items(nil) {
		text := item.text()
		ok = ok && text != "" && text != `\N` && text != "NULL"
		switch {
		case item.isObject() || item.isArray():
			text = gjson.Get(text, `@pretty:{"sortKeys":true}|@ugly`).Raw
		case !raw(text).isInteger():
			text = string(quoted(text))
		}
		parts = append(parts, text)
	}
	return raw(strings.Join(parts, ",")), ok && parts != nil
}
