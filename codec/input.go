package codec

import (
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// input is one input's record settings, ready for use.
type input struct {
	config.Records
	kind     event.Kind // of a plain insert
	hash     uint64     // see inputHash
	settings string     // what the names of its variables start with
	ops      *Ops
	oneTopic bool

	// A row's columns are looked up inside the wrapper and the envelope, whether or not the paths name those.
	plain, columns fields
}

type fields struct{ src, dst, op, weight, time, deleted path }

func newInput(records config.Records, name, settings string, topics int) *input {
	return &input{
		Records:  records,
		kind:     event.NewKind(name, ""),
		hash:     inputHash(name),
		settings: settings,
		ops:      newOps(&records, name, settings),
		oneTopic: topics <= 1,
		plain:    newFields(&records, newPath),
		columns:  newFields(&records, newColumnPath),
	}
}

func newFields(r *config.Records, pathOf func(dotted string) path) fields {
	return fields{
		src: pathOf(r.SrcField), dst: pathOf(r.DstField), op: pathOf(r.OpField),
		weight: pathOf(r.WeightField), time: pathOf(r.TimeField), deleted: pathOf(r.DeletedField),
	}
}

// newColumnPath tries a path as it is, and then without the names of a wrapper and an envelope.
func newColumnPath(dotted string) path {
	first := newPath(dotted)
	last := &first
	for _, outer := range []string{"payload.", "after.", "data.", "0."} {
		if inner, found := strings.CutPrefix(last.whole, outer); found {
			last.otherwise = new(newPath(inner))
			last = last.otherwise
		}
	}
	return first
}

// idIsAnEnd reports whether an end is the column id.
func (in *input) idIsAnEnd() bool {
	return in.columns.src.startsAt("id") || in.columns.dst.startsAt("id")
}

// canMirror reports whether a row from a to b and one from b to a can have the same two ends.
func (in *input) canMirror() bool {
	return strings.HasPrefix(in.SrcPrefix, in.DstPrefix) || strings.HasPrefix(in.DstPrefix, in.SrcPrefix)
}

// fields returns those of a plain event, which may have been in Kafka Connect's wrapper.
func (in *input) fields(wrapped bool) *fields {
	if wrapped {
		return &in.columns
	}
	return &in.plain
}
