package codec

import (
	"cmp"

	"github.com/tidwall/btree"

	"example.com/treeline/attribute"
	"example.com/treeline/event"
	"example.com/treeline/internal/expression"
)

// Record is a record of an input topic, or with no topic a line of a file.
type Record struct {
	Topic      string
	Partition  int
	Key, Value []byte // a Value of no bytes is a tombstone
	Time       int64  // the record's timestamp in Unix milliseconds; 0 or less where it has none
	// Headers has the last value of each. They are needed only where [Decoder.NeedsHeaders] says so.
	Headers map[string]string
}

// Counts says what a decoder has met.
type Counts struct {
	Ignored   int64 // records whose op is in IGNORE_ACTIONS
	Skipped   int64 // records and rows for which WHERE is false
	Reordered int64 // events that came after a later change to their edge, and were put in their place
	// PastHorizon counts the inserts with no key of their edge that are older than a removal which is forgotten.
	PastHorizon int64
	// Erased counts the inserts and commands that an erasure covers although they were read, or stamped, after it.
	Erased int64
	// Outlived counts the inserts that were read before an erasure of one of their ends, and that it does not cover.
	Outlived int64
}

// Decoder turns records into events. It remembers the edge that each table row made and the recent events, so it
// must see each record once, and a partition's in order. One goroutine at a time may use it.
type Decoder struct {
	options  Options
	plain    *input
	inputs   map[string]*input // the others, by topic
	topics   map[string]*topic
	rows     *rowTable
	history  *history
	commands *btree.Map[string, Command]   // by their records' keys
	nodes    *btree.Map[string, described] // by id
	clock    clock
	newest   int64 // of the events' times in all partitions
	counts   Counts
	warned   map[string]bool
	warnings []string

	// The rest is about the record at hand.
	record             Record
	topic              *topic
	in                 *input
	partition          *PartitionState
	stamp              stamp
	changed            int64 // when a database made the change, if one did
	isRow              bool  // it is a state of a table's row, and not an event
	value, before      document
	key                rowKey // the record's
	envelope, about    object // of a change, and what that says of its origin
	edges              []event.Event
	attributes         attribute.Builder
	scope              expression.Scope
	keyAsJSON          func() string // keyText, which would be allocated anew for each record
	valueJSON, keyJSON []byte
	isRowSchema        bool // the value's name in a schema registry is that of a row
}

// NewDecoder returns a decoder that has seen no record.
func NewDecoder(options Options) *Decoder {
	d := &Decoder{options: options, inputs: map[string]*input{}, warned: map[string]bool{}}
	d.plain, d.keyAsJSON = newInput(&options, options.Records, "", "", options.PlainTopics), d.keyText
	d.warnOfUpdates(d.plain)
	for _, in := range options.Inputs {
		d.inputs[in.Topic] = newInput(&options, in.Records, in.Topic, in.Prefix(), 1)
		if in.NodeField != "" {
			d.inputs[in.Topic].readNodes(in.Nodes)
			continue
		}
		d.warnOfUpdates(d.inputs[in.Topic])
	}
	d.Restore(State{})
	return d
}

// NeedsHeaders reports whether an expression reads those of a topic. Any goroutine may call it.
func (d *Decoder) NeedsHeaders(topic string) bool {
	return cmp.Or(d.inputs[topic], d.plain).usesHeaders
}

// TakeCounts returns the counts since it was last called.
func (d *Decoder) TakeCounts() Counts {
	counts := d.counts
	d.counts = Counts{}
	return counts
}

// Decode appends the record's events to events: mostly one, but a change to a row or a late event may give none or
// several. It does not read the record's bytes again.
//
// An error that is not temporary is the cause for the record's dead letter. Events come with it only for a table:
// a row that has become unreadable loses its edge, and the good rows of a batch count.
func (d *Decoder) Decode(events []event.Event, record Record) ([]event.Event, error) {
	return d.DecodeParsed(events, &Parsed{Record: record})
}

// DecodeParsed is Decode for a record that a [Parser] may have read. The events' ids may be parts of its bytes.
func (d *Decoder) DecodeParsed(events []event.Event, p *Parsed) ([]event.Event, error) {
	if d.options.Schemas != nil && hasSchemaID(p.Value) && len(p.Value) <= MaxRecordBytes {
		json, name, err := d.options.Schemas.AppendValue(d.valueJSON[:0], p.Topic, p.Value)
		if err != nil {
			return events, err
		}
		p = &Parsed{Record: p.Record, isRowSchema: namesRow(name)}
		p.Value, d.valueJSON = json, json
	}
	d.begin(p)
	switch {
	case p.isEdge:
		d.topic.hasRecords, d.topic.seen = true, d.topic.seen|p.seen
		return d.sequenceHashed(events, p.edge, p.ends, p.edge.Time), nil
	case p.isSkipped:
		d.counts.Skipped++
		return events, nil
	case p.isTombstone():
		return d.decodeTombstone(events)
	case p.text != "":
		return d.decodeValue(events, string(p.text), p.text)
	}
	return d.decodeValue(events, string(p.Value), "")
}

// keyFromRegistry replaces a key that is in a schema registry's format with its JSON. A number in binary starts as
// such a key does, so one that cannot be read stays as it is.
func (d *Decoder) keyFromRegistry() (err error) {
	key := d.record.Key
	if d.options.Schemas == nil || !hasSchemaID(key) || len(key) > MaxRecordBytes {
		return nil
	}
	d.keyJSON, err = d.options.Schemas.AppendKey(d.keyJSON[:0], d.record.Topic, key)
	if IsTemporary(err) {
		return err
	}
	if err == nil {
		d.record.Key = d.keyJSON
	}
	return nil
}

func (d *Decoder) begin(record *Parsed) {
	if d.topic == nil || d.topic.name != record.Topic {
		d.topic = d.topicNamed(record.Topic)
	}
	d.record, d.isRowSchema, d.changed, d.isRow = record.Record, record.isRowSchema, 0, false
	d.in, d.envelope = d.topic.input, d.envelope[:0]
	d.partition = d.topic.partition(record.Partition)
	d.stamp = d.clock.read(record.Time, d.partition.Stamp)
	d.partition.Stamp = d.stamp.time
}

func (r *Record) isTombstone() bool { return len(r.Value) == 0 || string(r.Value) == "null" }

// openValue fills d.value. It checks the text, and sets checked to its object, unless that has been done.
func (d *Decoder) openValue(text string, checked *raw) (wrapped bool, err error) {
	switch {
	case *checked != "":
		d.value.split(*checked)
	case d.value.splitFlat(text):
		*checked = raw(text)
	default:
		*checked, err = parseObject(text)
		d.value.split(*checked)
	}
	if err == nil {
		wrapped, err = d.value.unwrap(&d.topic.valueSchema)
	}
	if d.in.own != nil && d.value.get(ownMark) != "" {
		d.in = d.in.own
	}
	return wrapped, err
}

// decodeValue tells the formats apart by their shape.
func (d *Decoder) decodeValue(events []event.Event, text string, checked raw) ([]event.Event, error) {
	wrapped, err := d.openValue(text, &checked)
	switch {
	case err != nil:
		return events, err
	case wrapped && len(d.value.object) == 0:
		return d.decodeTombstone(events)
	case d.isDeleteNode():
		return d.decodeDeleteNode(events, &d.in.plain)
	case d.isSetNode(d.in.fields(wrapped), &d.value):
		return d.decodeSetNode(events, d.in.fields(wrapped), d.stamp.time)
	}
	f := d.formatOf()
	if f != nil || d.needsKey() {
		if err := d.keyFromRegistry(); err != nil {
			return events, err
		}
	}
	if f != nil || d.in.hasNodes() || d.isFlatRow() {
		return d.decodeChange(events, cmp.Or(f, flat))
	}
	names := d.in.fields(wrapped)
	counts, err := d.prepareEvent(names)
	switch {
	case counts:
		d.topic.Unlisted = d.topic.Unlisted || d.topic.input.rowKey != nil // an encoder's edge is of no row
		return d.decodeEvent(events, names, d.stamp.time)
	case err == nil:
		d.counts.Skipped++
	}
	return events, err
}

// prepareEvent reports whether a plain event counts, and if so completes its fields.
func (d *Decoder) prepareEvent(names *fields) (counts bool, err error) {
	counts, err = d.passes(&d.value)
	if counts && d.in == d.topic.input {
		d.compute(&d.value, "")
		d.noteFields(names)
	}
	return counts, err
}

// decodeEvent reads d.value as a plain event, which happened at the time implied unless it has its own.
func (d *Decoder) decodeEvent(events []event.Event, names *fields, implied int64) ([]event.Event, error) {
	action, err := d.readAction(&d.value, names)
	switch {
	case err != nil:
		return events, err
	case action.Ignored:
		d.counts.Ignored++
		return events, nil
	case action.Op == event.DeleteNode:
		return d.decodeDeleteNode(events, names)
	}
	edges, err := d.readEdges(&d.value, names, action, implied)
	for _, e := range edges {
		events = d.sequence(events, e, e.Time)
	}
	return events, err
}
