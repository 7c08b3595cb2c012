package codec

import (
	"fmt"
	"strings"

	"example.com/treeline/event"
)

// oldEdge returns the edge that the row had, and whether the record really tells it. Under Postgres's
// default replica identity only the key's columns are real, and the others are null, 0 or "". One real
// column outside the key shows that the old row is whole, and so that a 0 beside it is a node.
func (d *Decoder) oldEdge() (was edge, told bool) {
	names := &d.in.columns
	hasEnds := func(doc *document) bool {
		src, dst := doc.find(&names.src), doc.find(&names.dst)
		return !src.isNull() && !dst.isNull() && !isUnavailable(src) && !isUnavailable(dst)
	}
	old := &d.key
	if d.oldRowIsReal() && hasEnds(&d.before) {
		old = &d.before
	} else if !hasEnds(old) {
		return edge{}, false
	}
	src, dst, err := d.readEnds(old, names)
	action, _ := d.in.ops.Parse(old.find(&names.op).text())
	if action.Op != event.Insert || action.Kind.Action() == "" {
		action.Kind = d.in.kind
	}
	return edge{src, dst, action.Kind}, err == nil
}

func (d *Decoder) oldRowIsReal() bool {
	for _, end := range [...]*path{&d.in.columns.src, &d.in.columns.dst} {
		if !isPlaceholder(d.before.column(end)) && (d.key.find(end) == "" || d.keyIsEdge()) {
			return true
		}
	}
	return false
}

// oldRowHadNoEdge reports whether the old row is whole, and had an empty end.
func (d *Decoder) oldRowHadNoEdge() bool {
	src, dst := d.before.find(&d.in.columns.src), d.before.find(&d.in.columns.dst)
	return d.oldRowIsReal() && src != "" && dst != "" && (src.text() == "" || dst.text() == "")
}

// fillUnavailable gives the columns that an update left alone, and did not send, the values that they had.
func (d *Decoder) fillUnavailable(old oldRow) error {
	names := &d.in.columns
	for _, p := range [...]*path{&names.src, &names.dst, &names.weight, &names.time, &names.deleted} {
		value, at := d.value.locate(p)
		if !isUnavailable(value) {
			continue
		}
		value = d.before.find(p)
		switch {
		case !isPlaceholder(value):
		case old.found:
			value = d.rememberedColumn(&old.row, p)
		case old.edgeless:
			return errUnchanged
		default:
			return fmt.Errorf("the column %q was not sent, being large and unchanged, and the row is not known", at.first)
		}
		d.value.object = append(d.value.object, member{at.whole, value})
	}
	return nil
}

func (d *Decoder) rememberedColumn(row *Row, column *path) raw {
	names := &d.in.columns
	switch column {
	case &names.src:
		return quoted(strings.TrimPrefix(row.Src, d.in.SrcPrefix))
	case &names.dst:
		return quoted(strings.TrimPrefix(row.Dst, d.in.DstPrefix))
	case &names.weight:
		action, found := d.in.ops.find(row.Kind.Action())
		if !found {
			action = d.in.ops.insert
		}
		if stated, err := action.stated(row.Weight); err == nil && stated != "" {
			return raw(stated)
		}
	}
	return "null"
}
