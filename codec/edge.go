package codec

import (
	"errors"
	"fmt"

	"example.com/treeline/event"
)

// readAction returns what d.value's op and its soft-delete field say.
func (d *Decoder) readAction(names *fields) (Action, error) {
	word := d.value.find(&names.op).text()
	action, err := d.in.ops.Parse(word)
	if word == "" && !d.value.isRow {
		err = d.checkNoOtherOp()
	}
	if deleted := d.value.column(&names.deleted); deleted != "" && IsSet(deleted.text()) {
		action = action.Deleted()
	}
	return action, err
}

// checkNoOtherOp refuses a record that would be an insert for want of an op, but has a removal's word under another
// name that a file's op may have.
func (d *Decoder) checkNoOtherOp() error {
	for _, name := range [...]string{"op", "operation", "action"} {
		word := d.value.get(name).text()
		if word == "" {
			continue
		}
		if action, found := d.in.ops.find(word); found && action.Op != event.Insert {
			return fmt.Errorf("the record has no op, but its field %q says %s: name that field in %sOP_FIELD", name, event.Quote(word), d.in.settings)
		}
	}
	return nil
}

// readEdge reads the rest of d.value. The event happened at the time implied, unless it has its own.
func (d *Decoder) readEdge(names *fields, action Action, implied int64) (e event.Event, err error) {
	e.Src, e.Dst, err = d.readEnds(&d.value, names)
	if err != nil {
		return e, err
	}
	if action.Op == event.Insert {
		e.Weight, err = decodeWeight(d.value.column(&names.weight), action)
		if err != nil {
			return e, err
		}
	}
	e.Time, err = d.readTime(names, implied)
	if err != nil {
		return e, err
	}
	err = action.Apply(&e)
	return e, err
}

// readEnds returns the ids of the two ends, with their prefixes.
func (d *Decoder) readEnds(doc *document, names *fields) (src, dst string, err error) {
	src, err = decodeID(doc.idColumn(&names.src), d.in.SrcPrefix)
	if err != nil {
		return "", "", fmt.Errorf("field %q (%sSRC_FIELD): %w", names.src.whole, d.in.settings, err)
	}
	dst, err = decodeID(doc.idColumn(&names.dst), d.in.DstPrefix)
	if err != nil {
		return "", "", fmt.Errorf("field %q (%sDST_FIELD): %w", names.dst.whole, d.in.settings, err)
	}
	return src, dst, nil
}

func (d *Decoder) readTime(names *fields, implied int64) (int64, error) {
	text := d.value.timeColumn(&names.time).text()
	if text == "" || d.value.isRow && isZeroDate(text) {
		return d.options.BoundTime(implied, d.stamp.reference)
	}
	ms, err := ParseTime(text)
	if err != nil {
		return 0, err
	}
	return d.options.BoundTime(ms, d.stamp.reference)
}

func decodeID(value raw, prefix string) (string, error) {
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
