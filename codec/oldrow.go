package codec

import (
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/config"
)

// oldEdge returns the edge that the row had, and whether the record really tells it. Under Postgres's
// default replica identity only the key's columns are real, and the others are null, 0 or "". One real
// column outside the key shows that the old row is whole, and so that a 0 beside it is a node.
func (d *Decoder) oldEdge(c *change) (was edge, told bool) {
	names := &d.in.columns
	hasEnds := func(doc *document) bool {
		src, dst := doc.find(&names.src), doc.find(&names.dst)
		return !src.isNull() && !dst.isNull() && !isUnavailable(src) && !isUnavailable(dst)
	}
	old := &c.key.document
	if d.oldRowIsReal(&c.key) && hasEnds(&d.before) {
		old = &d.before
	} else if !hasEnds(old) {
		return edge{}, false
	}
	src, dst, err := d.readEnds(old, names)
	action, _ := d.in.ops.Parse(old.find(&names.op).text())
	if action.Kind.Action() == "" {
		action.Kind = d.in.kind
	}
	return edge{src, dst, action.Kind}, err == nil
}

func (d *Decoder) oldRowIsReal(key *rowKey) bool {
	for _, end := range [...]*path{&d.in.columns.src, &d.in.columns.dst} {
		if !isPlaceholder(d.before.column(end)) && (key.find(end) == "" || d.isEdge(key)) {
			return true
		}
	}
	return false
}

// oldRowHadNoEdge reports whether the old row is whole, and had an empty end.
func (d *Decoder) oldRowHadNoEdge(c *change) bool {
	src, dst := d.before.find(&d.in.columns.src), d.before.find(&d.in.columns.dst)
	return d.oldRowIsReal(&c.key) && src != "" && dst != "" && (src.text() == "" || dst.text() == "")
}

// fillUnsent gives the columns that an update left alone, and did not send, the values that they had. It reports
// whether the row stays as it was, with no edge.
func (d *Decoder) fillUnsent(c *change, old oldRow) (unchanged bool, err error) {
	names := &d.in.columns
	isPartial := c.op == opUpdate && !c.isDocument
	for _, p := range [...]*path{&names.src, &names.dst, &names.op, &names.weight, &names.time, &names.deleted} {
		value, at := d.value.locate(p)
		// ScyllaDB wraps each column as {"value": ...}, and sends null for those that stay.
		isUnsentCell := isPartial && value == "null" && strings.HasSuffix(at.whole, ".value") && d.value.get(at.first) == "null"
		isLeftOut := isPartial && value == "" && p.whole != "" && !config.IsExpression(p.whole) && len(old.rows) > 0
		if !isUnavailable(value) && !isUnsentCell && !isLeftOut {
			continue
		}
		value = d.before.find(p)
		switch {
		case !isPlaceholder(value):
		case len(old.rows) > 0:
			value = d.rememberedColumn(old.rows, p)
		case old.edgeless && !isUnsentCell:
			return true, nil
		case isUnsentCell && p != &names.src && p != &names.dst:
			continue
		default:
			return false, fmt.Errorf("the update leaves out the column %q, and the row's edge is not known", at.first)
		}
		if !isLeftOut || !value.isNull() {
			d.value.object = append(d.value.object, member{at.whole, value})
		}
	}
	return false, nil
}

func (d *Decoder) rememberedColumn(rows []Row, column *path) raw {
	names := &d.in.columns
	action, found := d.in.ops.find(rows[0].Kind.Action())
	if !found {
		action = d.in.ops.insert
	}
	stated, err := action.stated(rows[0].Weight)
	switch {
	case column == &names.src || column == &names.dst:
		var ids []string
		for _, row := range rows {
			id := strings.TrimPrefix(row.Src, d.in.SrcPrefix)
			if column == &names.dst {
				id = strings.TrimPrefix(row.Dst, d.in.DstPrefix)
			}
			ids = append(ids, string(quoted(id)))
		}
		slices.Sort(ids)
		if ids = slices.Compact(ids); len(ids) == 1 {
			return raw(ids[0])
		}
		return raw("[" + strings.Join(ids, ",") + "]")
	case column == &names.op && found:
		return quoted(action.Kind.Action())
	case column == &names.weight && err == nil && stated != "":
		return raw(stated)
	}
	return "null"
}
