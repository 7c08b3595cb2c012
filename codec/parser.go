package codec

import (
	"unsafe"

	"example.com/treeline/event"
)

// Parser does the part of decoding that depends on no other record, so that many goroutines can share that work.
// Each needs its own.
type Parser struct {
	scratch *Decoder // remembers nothing
}

// Parsed is a record for [Decoder.DecodeParsed].
type Parsed struct {
	Record
	text raw // the value, once it is known to be an object
	// isEdge says that the record is a plain event with no fault, which is edge.
	isEdge bool
	edge   event.Event
	ends   [2]uint64
}

// NewParser returns a parser with the decoder's options. Any goroutine may call it.
func (d *Decoder) NewParser() *Parser {
	return &Parser{&Decoder{options: d.options, plain: d.plain, inputs: d.inputs, topics: map[string]*topic{}}}
}

// Parse reads what it can of p.Record, whose bytes must never change afterwards. Faults are left for the decoder to find.
func (p *Parser) Parse(into *Parsed) {
	d := p.scratch
	if into.isTombstone() || hasSchemaID(into.Value) {
		return
	}
	d.begin(&into.Record)
	d.partition.Stamp = 0 // only the decoder knows the last record's
	text, err := parseObject(unsafe.String(&into.Value[0], len(into.Value)))
	if err != nil {
		return
	}
	into.text = text
	wrapped, err := d.value.open(text, &d.topic.valueSchema)
	if err != nil || d.stamp.time == 0 || !d.isPlainEvent() {
		return
	}
	names := d.in.fields(wrapped)
	action, err := d.readAction(names)
	if err != nil || action.Ignored || action.Op == event.DeleteNode {
		return
	}
	into.edge, err = d.readEdge(names, action, d.stamp.time)
	into.isEdge, into.ends = err == nil, hashEnds(&into.edge)
}

func (d *Decoder) isPlainEvent() bool {
	return len(d.value.object) > 0 && !d.isDeleteNode() && d.changeFormat() == nil && !d.mayBeFlatRow() && !d.isFlatRow()
}

// Prefetch speeds up the decoding of a record that follows soon. Call it for a few dozen records at a time.
func (d *Decoder) Prefetch(p *Parsed) {
	if h := d.history; p.isEdge && len(h.buckets) > 0 {
		h.fetched = *h.bucketOf(event.HashPair(p.ends[0], p.ends[1], d.options.Directed) + inputHash(p.edge.Kind.Input()))
	}
}
