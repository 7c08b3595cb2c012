package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// readAction returns what a record's op and its soft-delete field say.
func (d *Decoder) readAction(doc *document, names *fields) (Action, error) {
	word := doc.find(&names.op).text()
	action, err := d.in.ops.Parse(word)
	isOwnRow := d.in.rowKey != nil && len(d.envelope) == 0
	if word == "" && (!doc.isRow || isOwnRow) && names.op.whole != "" {
		err = cmp.Or(doc.faultOf(&names.op, d.in.settings, "OP_FIELD"), d.checkNoOtherOp(doc.object, names))
	}
	if deleted := doc.column(&names.deleted); deleted != "" && IsSet(deleted.text()) {
		action = action.Deleted()
	}
	if err == nil && action.Op == event.Insert && !action.Ignored {
		err = doc.faultOf(&names.deleted, d.in.settings, "DELETED_FIELD")
		if names.deleted.whole == "" {
			d.noteSoftDelete(doc.object)
		}
	}
	return action, err
}

// checkNoOtherOp refuses a record that would be an insert for want of an op, but seems to have one under another name.
func (d *Decoder) checkNoOtherOp(members object, names *fields) error {
	hasOwnOp := names.op.whole != "op" && !config.IsExpression(names.op.whole)
	for _, m := range members {
		if m.name == names.src.whole || m.name == names.dst.whole || m.name == names.time.whole || m.name == names.weight.whole {
			continue
		}
		if m.value.isObject() && (hasOwnOp || strings.HasPrefix(strings.TrimLeft(m.name, "_"), "meta")) {
			var inner object
			inner.split(m.value)
			ends := [...]raw{d.value.find(&names.src), d.value.find(&names.dst)}
			if err := d.checkNoOtherOp(slices.DeleteFunc(inner, func(m member) bool { return slices.Contains(ends[:], m.value) }), names); err != nil {
				return err
			}
		}
		if m.marksDeletion() && d.value.find(&names.deleted) == "" {
			return fmt.Errorf("the record has no op, but its field %s is set: name that field in %sDELETED_FIELD", event.Quote(m.name), d.in.settings)
		}
		if word := m.value.text(); m.value.isString() && d.in.ops.mayBeOp(m.name, word, hasOwnOp) {
			return fmt.Errorf("the record has no op, but its field %s says %s: name that field in %sOP_FIELD", event.Quote(m.name), event.Quote(word), d.in.settings)
		}
	}
	return nil
}

func (m member) marksDeletion() bool { return NamesDeletion(m.name) && IsSet(m.value.text()) }

// readEdges reads the rest of a record: one edge, or one for each item of a list. They happened at the time implied,
// unless they have their own, and are valid until the next call. There are none with an error.
func (d *Decoder) readEdges(doc *document, names *fields, action Action, implied int64) (_ []event.Event, err error) {
	var space [2][1]raw
	srcs, dsts := doc.idColumn(&names.src).items(space[0][:0]), doc.idColumn(&names.dst).items(space[1][:0])
	if len(srcs) > 1 && len(dsts) > 1 {
		return nil, errors.New("both ends are lists, which may be columns or stand for all pairs: give one end as a single id")
	}
	if len(srcs)*len(dsts) > MaxEdges {
		return nil, fmt.Errorf("the record has %d edges, and the limit is %d", len(srcs)*len(dsts), MaxEdges)
	}
	d.edges = d.edges[:0]
	for _, src := range srcs {
		for _, dst := range dsts {
			var e event.Event
			if e.Src, e.Dst, err = d.decodeEnds(doc, names, src, dst); err != nil {
				return nil, d.withRemedy(err, action, src.isNull() || dst.isNull() || src == `""` || dst == `""`)
			}
			d.edges = append(d.edges, e)
		}
	}
	if len(d.edges) == 0 {
		return nil, nil
	}
	var e event.Event
	if action.Op == event.Insert {
		if !doc.isRow && hadOtherEnds(doc, names) {
			return nil, fmt.Errorf("the record also has an old row with other ends, whose edge would stay: set %sROW_KEY", d.in.settings)
		}
		e.Weight, err = decodeWeight(doc.column(&names.weight), action)
		err = cmp.Or(err, doc.faultOf(&names.weight, d.in.settings, "WEIGHT_FIELD"))
	}
	if err == nil {
		e.Time, err = d.readTime(doc, names, implied)
	}
	if err = cmp.Or(err, doc.faultOf(&names.time, d.in.settings, "TIME_FIELD"), action.Apply(&e)); err != nil {
		return nil, err
	}
	for i := range d.edges {
		e.Src, e.Dst = d.edges[i].Src, d.edges[i].Dst
		d.edges[i] = e
	}
	return d.edges, nil
}

func hadOtherEnds(doc *document, names *fields) bool {
	differs := func(old, now *path) bool {
		return !doc.find(old).isNull() && doc.find(old) != doc.find(now)
	}
	return differs(&names.oldSrc, &names.src) || differs(&names.oldDst, &names.dst)
}

func (d *Decoder) withRemedy(err error, action Action, isMissing bool) error {
	switch {
	case !isMissing:
		return err
	case action.Op.RemovesEdge():
		return fmt.Errorf("%w (with %sROW_KEY, a delete needs only its row's key)", err, d.in.settings)
	}
	return fmt.Errorf("%w (%sWHERE skips records that are no edges)", err, d.in.settings)
}

// readEnds returns the ids of the two ends, with their prefixes.
func (d *Decoder) readEnds(doc *document, names *fields) (src, dst string, err error) {
	return d.decodeEnds(doc, names, doc.idColumn(&names.src), doc.idColumn(&names.dst))
}

func (d *Decoder) decodeEnds(doc *document, names *fields, srcValue, dstValue raw) (src, dst string, err error) {
	blame := func(p *path, setting string) error {
		return cmp.Or(doc.faultOf(p, d.in.settings, setting), fmt.Errorf("field %q (%s%s): %w", p.whole, d.in.settings, setting, err))
	}
	if src, err = decodeID(srcValue, d.in.SrcPrefix); err != nil {
		return "", "", blame(&names.src, "SRC_FIELD")
	}
	if dst, err = decodeID(dstValue, d.in.DstPrefix); err != nil {
		return "", "", blame(&names.dst, "DST_FIELD")
	}
	return src, dst, nil
}

func (d *Decoder) readTime(doc *document, names *fields, implied int64) (int64, error) {
	text := doc.timeColumn(&names.time).text()
	if doc.isRow && isZeroDate(text) {
		text = ""
	}
	return d.decodeTime(text, implied)
}

func (d *Decoder) decodeTime(text string, implied int64) (int64, error) {
	if text == "" {
		return d.options.BoundTime(implied, d.stamp.reference)
	}
	ms, err := ParseTime(text)
	if err != nil {
		return 0, err
	}
	return d.options.BoundTime(ms, d.stamp.reference)
}

func decodeID(value raw, prefix string) (string, error) {
	if value.isObject() { // an item of a list
		value = unboxed(value)
	}
	id, err := value.id()
	if err != nil {
		return "", err
	}
	if id != "" {
		id = prefix + id
	}
	return id, event.CheckID(id)
}

// zeroWeightError marks a weight of exactly 0 where none may be, which in a table row means no edge.
type zeroWeightError struct{ error }

func decodeWeight(value raw, action Action) (float64, error) {
	if value.isNull() {
		return 1, nil
	}
	weight, err := ParseWeight(value.text())
	if err == nil {
		weight, err = action.Relative(weight)
	}
	switch {
	case err == nil:
		return weight, nil
	case isZero(value.text()):
		return 0, zeroWeightError{err}
	case value.isString() && mayBeDecimal(value.text()):
		return 0, errors.New(err.Error() + ": if it is a Debezium decimal, set the connector's decimal.handling.mode to string")
	}
	return 0, err
}
