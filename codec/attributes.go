package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/attribute"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

const setNodeWord = "set_node"

// isSetNode knows the record by the member "op", or by the input's op field.
func (d *Decoder) isSetNode(names *fields, doc *document) bool {
	return doc.get("op").says(setNodeWord) || names.op.whole != "op" && doc.find(&names.op).says(setNodeWord)
}

// decodeSetNode reads a record that happened at the time implied, unless it has its own.
func (d *Decoder) decodeSetNode(events []event.Event, names *fields, implied int64) ([]event.Event, error) {
	id, err := d.readNode(names)
	if err != nil {
		return events, err
	}
	time, err := d.readTime(&d.value, names, implied)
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

// applyNodeChange gives a node the attributes of its row, or takes them away.
func (d *Decoder) applyNodeChange(events []event.Event, c *change) ([]event.Event, error) {
	if c.op == opTruncate {
		return d.truncateNodes(events, c), nil
	}
	id, err := d.nodeOfRow(c, c.row)
	var set attribute.Set
	if err == nil && c.op != opDelete {
		set, err = d.readAttributes(c)
	}
	if err != nil {
		return events, err
	}
	if d.hasOldRow(c) {
		if old, err := d.nodeOfRow(c, &d.before); err == nil && old != id {
			events = d.sequenceNode(events, event.Describing(old, "", c.time))
		}
	}
	return d.sequenceNode(events, event.Describing(id, set, c.time)), nil
}

// nodeOfRow returns the node of one of a change's states.
func (d *Decoder) nodeOfRow(c *change, state *document) (string, error) {
	value := d.keyField(c, state, &d.in.node)
	if value.isNull() && c.op == opDelete && state == c.row { // a key may be the id itself, or a list of only that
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
	return "", cmp.Or(state.faultOf(&d.in.node, d.in.settings, "NODE_FIELD"), fmt.Errorf("field %q (%sNODE_FIELD): %w", d.in.node.whole, d.in.settings, err))
}

// readAttributes returns those of a row's new state.
func (d *Decoder) readAttributes(c *change) (set attribute.Set, err error) {
	names, b := &d.in.columns, &d.attributes
	if c.format == flat {
		if _, err = d.readTime(&d.value, names, c.time); err != nil {
			return "", err
		}
	}
	if err := d.value.faultOf(&names.deleted, d.in.settings, "DELETED_FIELD"); err != nil {
		return "", err
	}
	for i := range d.in.attributes {
		field := &d.in.attributes[i]
		if err := d.value.faultOf(&field.path, d.in.settings, "ATTRIBUTE_FIELDS"); err != nil {
			_, _ = b.Set()
			return "", err
		}
		d.addColumn(field.name, &field.path)
	}
	if d.in.attributes == nil {
		for _, m := range d.value.object {
			if d.in.isAttribute(m.name) && (!c.format.envelopeHasFields || d.envelope.get(m.name) == "") {
				d.addColumn(m.name, &path{whole: m.name})
			}
		}
	}
	if set, err = b.Set(); err != nil {
		err = fmt.Errorf("%w (%sATTRIBUTE_FIELDS names the fields to read)", err, d.in.settings)
	}
	return set, err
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
	in.Nodes, in.node, in.rowKey = nodes, newColumnPath(nodes.NodeField), nil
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
