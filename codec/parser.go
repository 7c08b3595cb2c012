package codec

import (
	"unsafe"

	"example.com/treeline/event"
)

// Parser does the part of decoding that depends on no other record, so that many goroutines can share that work.
// Each needs its own.
type Parser struct {
	scratch *Decoder // remembers no record
	schemas Schemas  // those that are known already; may be nil
	free    []byte   // for the JSON of Avro and Protobuf
}

// Parsed is a record for [Decoder.DecodeParsed].
type Parsed struct {
	Record
	text raw // the value, once it is known to be an object
	edge event.Event
	ends [2]uint64
	seen uint8 // see topic

	isRowSchema bool
	// These say that the record is a plain event with no fault: the one edge, or one that WHERE skips.
	isEdge, isSkipped bool
}

// NewParser returns a parser with the decoder's options. Any goroutine may call it.
func (d *Decoder) NewParser() *Parser {
	p := &Parser{scratch: &Decoder{options: d.options, plain: d.plain, inputs: d.inputs, topics: map[string]*topic{}, warned: map[string]bool{}}}
	p.scratch.keyAsJSON = p.scratch.keyText
	if shared, ok := d.options.Schemas.(SharedSchemas); ok {
		p.schemas = shared.Known()
	}
	return p
}

// Parse reads what it can of p.Record, whose bytes must never change afterwards. Faults are left for the decoder to find.
func (p *Parser) Parse(into *Parsed) {
	if hasSchemaID(into.Value) && !p.fromRegistry(into) || into.isTombstone() {
		return
	}
	d := p.scratch
	d.begin(into)
	d.partition.Stamp = 0 // only the decoder knows the last record's
	wrapped, err := d.openValue(unsafe.String(&into.Value[0], len(into.Value)), &into.text)
	if err != nil || d.stamp.time == 0 || d.topic.input.namesRows() {
		return
	}
	names := d.in.fields(wrapped)
	isBare := !wrapped && d.readBareEdge(&into.edge)
	if !isBare && !d.isPlainEvent() {
		return
	}
	counts, err := d.prepareEvent(names)
	if !counts {
		into.isSkipped = err == nil
		return
	}
	if !isBare {
		action, err := d.readAction(&d.value, names)
		if err != nil || action.Ignored || action.Op == event.DeleteNode {
			return
		}
		edges, _ := d.readEdges(&d.value, names, action, d.stamp.time)
		if len(edges) != 1 {
			return
		}
		into.edge = edges[0]
	}
	if len(d.TakeWarnings()) > 0 {
		return // so the decoder reads the record, and gives the warning
	}
	into.isEdge, into.ends, into.seen = true, hashEnds(&into.edge), d.topic.seen
}

// readBareEdge is a short cut for an event that has nothing but its own fields, and so is of no other format.
func (d *Decoder) readBareEdge(e *event.Event) bool {
	in := d.in
	if !in.hasBareEvents || d.isRowSchema {
		return false
	}
	var src, dst, op, weight, time raw
	for _, m := range d.value.object {
		switch m.name {
		case in.SrcField:
			src = m.value
		case in.DstField:
			dst = m.value
		case in.OpField:
			op = m.value
		case in.WeightField:
			weight = m.value
		case in.TimeField:
			time = m.value
		default:
			return false
		}
	}
	action, err := in.ops.Parse(op.text())
	if err != nil || action.Ignored || action.Op == event.DeleteNode {
		return false
	}
	var faults [5]error
	e.Src, faults[0] = decodeID(src, in.SrcPrefix)
	e.Dst, faults[1] = decodeID(dst, in.DstPrefix)
	e.Weight, faults[2] = decodeWeight(weight, action)
	e.Time, faults[3] = d.decodeTime(time.text(), d.stamp.time)
	faults[4] = action.Apply(e)
	return faults[0] == nil && faults[1] == nil && faults[2] == nil && faults[3] == nil && faults[4] == nil
}

// fromRegistry replaces the value with its JSON, if its schema is known.
func (p *Parser) fromRegistry(into *Parsed) bool {
	const slabBytes, leastFree = 64 << 10, 1 << 10
	if p.schemas == nil || len(into.Value) > MaxRecordBytes {
		return false
	}
	if cap(p.free) < leastFree {
		p.free = make([]byte, 0, slabBytes)
	}
	json, name, err := p.schemas.AppendValue(p.free, into.Topic, into.Value)
	if err != nil || hasSchemaID(json) {
		return false
	}
	into.Value, into.isRowSchema, p.free = json[:len(json):len(json)], namesRow(name), json[len(json):]
	return true
}

func (d *Decoder) isPlainEvent() bool {
	return len(d.value.object) > 0 && !d.isDeleteNode() && !d.isSetNode(&d.in.columns, &d.value) && d.formatOf() == nil && !d.needsKey() && !d.isFlatRow()
}

// Prefetch speeds up the decoding of a record that follows soon. Call it for a few dozen records at a time.
func (d *Decoder) Prefetch(p *Parsed) {
	if h := d.history; p.isEdge && len(h.buckets) > 0 {
		h.fetched = *h.bucketOf(event.HashPair(p.ends[0], p.ends[1], d.options.Directed) + inputHash(p.edge.Kind.Input()))
	}
}

// Glance reads a line of a file for its place among the others: when it happened, if it says so, and whether it is
// a change to a row. It changes nothing that the decoder remembers.
func (d *Decoder) Glance(value string) (time int64, isChange, isSkipped bool) {
	d.begin(new(Parsed))
	wrapped, err := d.openValue(value, new(raw))
	if err != nil {
		return 0, false, false
	}
	if f := d.formatOf(); f != nil {
		c, _ := d.openChange(f)
		return c.time, true, false
	}
	counts, err := d.passes(&d.value)
	d.compute(&d.value, "")
	d.value.isRow = d.isMarkedRow()
	time, _ = d.readTime(&d.value, d.in.fields(wrapped || d.value.isRow), 0)
	return time, d.in.rowKey != nil, !counts && err == nil
}
