package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"example.com/treeline/attribute"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

const setNodeWord = "set_node"

// isSetNode knows the record by the member "op", or by the input's op field.
func (d *Decoder) isSetNode(names *fields, doc *document) bool {
	says := func(op raw) bool { return len(op) == len(setNodeWord)+2 && strings.EqualFold(op.text(), setNodeWord) }
	return says(doc.get("op")) || names.op.whole != "op" && says(doc.find(&names.op))
}

// decodeSetNode reads a record that happened at the time implied, unless it has its own.
func (d *Decoder) decodeSetNode(events []event.Event, names *fields, implied int64) ([]event.Event, error) {
	id, err := d.readNode(names)
	if err != nil {
		return events, err
	}
	time, err := d.readTime(names, implied)
	if err != nil {
		return events, err
	}
	object, err := d.value.get("attributes").unquoted()
	if err != nil || !object.isObject() {
		return events, cmp.Or(err, errors.New(`field "attributes": it must be an object, and {} removes them all`))
	}
	d.attributes.AddObject(string(object))
	set, err := d.attributes.Set()
	if err != nil {
		return events, err
	}
	return d.sequenceNode(events, event.Describing(id, set, time)), nil
}

// decodeNodeRow reads a record, a row or a tombstone of an input whose records are nodes. The row's new state is in
// d.value, and its old one in d.before.
func (d *Decoder) decodeNodeRow(events []event.Event, c *change, subject *document) ([]event.Event, error) {
	if d.partition.DeletedKey = 0; c.op == opTruncate {
		return d.truncateNodes(events, c), nil
	}
	counts, err := d.passes(subject)
	switch {
	case c.op == opDelete: // it may lack the columns that WHERE reads, and a row that was skipped has nothing to lose
	case err != nil:
		return events, err
	case !counts:
		d.counts.Skipped++
		if id, err := decodeID(subject.idColumn(&d.in.node), d.in.NodePrefix); err == nil {
			if _, found := d.nodes.Get(describedPrefix + id); found {
				d.warn("%[1]sWHERE has skipped a change to a node that has attributes, and those stay. " +
					"For a row that counts only while a condition holds, make %[1]sDELETED_FIELD an expression")
			}
		}
		return events, nil
	}
	d.compute(&d.value, c.format.row)
	d.compute(&d.before, c.format.row)
	if key := d.readKey(); c.op == opDelete {
		d.partition.DeletedKey = xxhash.Sum64String(key)
	}
	id, err := d.nodeOfRow(c, subject)
	if err != nil {
		return events, err
	}
	var set attribute.Set
	time := c.time
	if c.op != opDelete {
		if set, time, err = d.readNodeRow(c); err != nil {
			return events, err
		}
	}
	if old, err := decodeID(d.before.idColumn(&d.in.node), d.in.NodePrefix); c.op == opUpdate && err == nil && old != id && !d.isUnsent(c) {
		events = d.sequenceNode(events, event.Describing(old, "", time))
	}
	return d.sequenceNode(events, event.Describing(id, set, time)), nil
}

// isUnsent reports whether the old row has only a placeholder for its node.
func (d *Decoder) isUnsent(c *change) bool {
	return c.format == debezium && isPlaceholder(d.before.idColumn(&d.in.node))
}

// nodeOfRow looks in the row, and then in the record's key.
func (d *Decoder) nodeOfRow(c *change, row *document) (string, error) {
	value := row.idColumn(&d.in.node)
	if c.op == opDelete && d.isUnsent(c) {
		value = ""
	}
	if value.isNull() {
		value = d.key.idColumn(&d.in.node)
	}
	if value.isNull() && c.op == opDelete { // a key may be the id itself, or a list of only that
		if key := raw(d.keyText()).items(nil); len(key) == 1 && !key[0].isObject() {
			value = key[0]
		}
	}
	id, err := decodeID(value, d.in.NodePrefix)
	if err == nil {
		return id, nil
	}
	if c.op == opDelete {
		err = fmt.Errorf("%w (a delete needs it in its key or its old row: REPLICA IDENTITY FULL makes Postgres send that)", err)
	}
	return "", cmp.Or(row.faultOf(&d.in.node, d.in.settings, "NODE_FIELD"), fmt.Errorf("field %q (%sNODE_FIELD): %w", d.in.node.whole, d.in.settings, err))
}

// readNodeRow returns no attributes for a row whose own fields say that it is deleted.
func (d *Decoder) readNodeRow(c *change) (set attribute.Set, time int64, err error) {
	names, b := &d.in.columns, &d.attributes
	if time = c.time; c.format == flat {
		if time, err = d.readTime(names, c.time); err != nil {
			return "", 0, err
		}
	}
	action, _ := d.in.ops.Parse(d.value.find(&names.op).text())
	if action.Op == event.Delete || IsSet(d.value.column(&names.deleted).text()) {
		return "", time, nil
	}
	if err := d.value.faultOf(&names.deleted, d.in.settings, "DELETED_FIELD"); err != nil {
		return "", 0, err
	}
	for i := range d.in.attributes {
		field := &d.in.attributes[i]
		if err := d.value.faultOf(&field.path, d.in.settings, "ATTRIBUTE_FIELDS"); err != nil {
			_, _ = b.Set()
			return "", 0, err
		}
		d.addColumn(field.name, &field.path)
	}
	if d.in.attributes == nil {
		for _, m := range d.value.object {
			if d.in.isAttribute(m.name) && (c.format != cockroach || d.envelope.get(m.name) == "") {
				d.addColumn(m.name, &path{whole: m.name})
			}
		}
	}
	if set, err = b.Set(); err != nil {
		err = fmt.Errorf("%w (%sATTRIBUTE_FIELDS names the fields to read)", err, d.in.settings)
	}
	return set, time, err
}

func (d *Decoder) addColumn(name string, p *path) {
	value := d.value.column(p)
	if boxed := d.value.find(p); boxed.isObject() && strings.Contains(string(boxed), `"$number`) && gjson.Valid(value.text()) {
		value = raw(value.text())
	}
	if isUnavailable(value) || isUnavailableList(value) {
		d.attributes.AddUnchanged(name)
	} else {
		d.attributes.AddJSON(name, string(value))
	}
}

// isUnavailableList knows Debezium's placeholder in a column that is an array: its text as one item, or its bytes as numbers.
func isUnavailableList(value raw) bool {
	const placeholder, mostBytes = "__debezium_unavailable_value", 256
	if !value.isArray() || len(value) > mostBytes {
		return false
	}
	items := value.items(nil)
	return len(items) == 1 && isUnavailable(items[0]) || slices.EqualFunc(items, []byte(placeholder), func(item raw, code byte) bool {
		return gjson.Parse(string(item)).Num == float64(code)
	})
}

// attributeField is one of ATTRIBUTE_FIELDS.
type attributeField struct {
	name string
	path path
}

// readNodes makes the input one whose records are nodes.
func (in *input) readNodes(nodes config.Nodes) {
	in.Nodes, in.node, in.hasBareEvents = nodes, newColumnPath(nodes.NodeField), false
	in.addComputed(nodes.NodeField)
	for _, field := range nodes.AttributeFields {
		in.attributes = append(in.attributes, attributeField{field.Name, newColumnPath(field.Field)})
		in.addComputed(field.Field)
	}
}

func (in *input) hasNodes() bool { return in.NodeField != "" }

// isAttribute reports whether a column is one where ATTRIBUTE_FIELDS is unset.
func (in *input) isAttribute(column string) bool {
	names := &in.columns
	isRead := in.node.startsAt(column) || names.time.startsAt(column) || names.op.startsAt(column) || names.deleted.startsAt(column)
	return !isRead && !strings.HasPrefix(column, "__") && !config.IsExpression(column)
}
