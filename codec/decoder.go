package codec

import (
	"github.com/tidwall/btree"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// Record is a record of an input topic, or with no topic a line of a file.
type Record struct {
	Topic      string
	Partition  int
	Key, Value []byte // a Value of no bytes is a tombstone
	Time       int64  // the record's timestamp in Unix milliseconds; 0 or less where it has none
}

// Counts says what a decoder has met.
type Counts struct {
	Ignored   int64 // records whose op is in IGNORE_ACTIONS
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
	commands *btree.Map[string, Command] // by their records' keys
	clock    clock
	newest   int64 // of the events' times in all partitions
	counts   Counts

	// The rest is about the record at hand.
	record             Record
	topic              *topic
	in                 *input
	partition          *PartitionState
	stamp              stamp
	changed            int64 // when a database made the change, if one did
	isRow              bool  // it is a state of a table's row, and not an event
	value, key, before document
	source             object // what a change says of its origin
	valueJSON, keyJSON []byte
	schemaName         string // the value's, in a schema registry
}

// NewDecoder returns a decoder that has seen no record.
func NewDecoder(options Options) *Decoder {
	d := &Decoder{options: options, inputs: map[string]*input{}}
	d.plain = newInput(options.Records, "", config.Prefix, options.PlainTopics)
	for _, in := range options.Inputs {
		d.inputs[in.Topic] = newInput(in.Records, in.Topic, config.Prefix+in.Prefix(), 1)
	}
	d.Restore(State{})
	return d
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
	record := p.Record
	if err := d.valueFromRegistry(&record); err != nil {
		return events, err
	}
	d.begin(&record)
	if p.isEdge {
		return d.sequenceHashed(events, p.edge, p.ends, p.edge.Time), nil
	}
	return d.decodeValue(events, p.text)
}

// valueFromRegistry replaces a value that is in a schema registry's format with its JSON.
func (d *Decoder) valueFromRegistry(record *Record) (err error) {
	d.schemaName = ""
	if d.options.Schemas != nil && hasSchemaID(record.Value) && len(record.Value) <= MaxRecordBytes {
		d.valueJSON, d.schemaName, err = d.options.Schemas.AppendValue(d.valueJSON[:0], record.Topic, record.Value)
		record.Value = d.valueJSON
	}
	return err
}

// keyFromRegistry does the same for the key, which only a table's record needs. A number in binary starts as such a
// key does, so one that cannot be read stays as it is.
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

func (d *Decoder) begin(record *Record) {
	if d.topic == nil || d.topic.name != record.Topic {
		d.topic = d.topicNamed(record.Topic)
	}
	d.record, d.changed, d.isRow = *record, 0, false
	d.in = d.topic.input
	d.partition = d.topic.partition(record.Partition)
	d.stamp = d.clock.read(record.Time, d.partition.Stamp)
	d.partition.Stamp = d.stamp.time
}

func (r *Record) isTombstone() bool { return len(r.Value) == 0 || string(r.Value) == "null" }

// decodeValue tells the formats apart by their shape. It takes the value's text if that has been checked.
func (d *Decoder) decodeValue(events []event.Event, text raw) (_ []event.Event, err error) {
	if d.record.isTombstone() {
		return d.decodeTombstone(events)
	}
	if text == "" {
		text, err = parseObject(string(d.record.Value))
	}
	if err != nil {
		return events, err
	}
	wrapped, err := d.value.open(text, &d.topic.valueSchema)
	if err != nil {
		return events, err
	}
	switch {
	case wrapped && len(d.value.object) == 0:
		return d.decodeTombstone(events)
	case d.isDeleteNode():
		return d.decodeDeleteNode(events, &d.in.plain)
	}
	decodeChange := d.changeFormat()
	if decodeChange != nil || d.mayBeFlatRow() {
		if err := d.keyFromRegistry(); err != nil {
			return events, err
		}
	}
	switch {
	case decodeChange != nil:
		return decodeChange(d, events)
	case d.isFlatRow():
		return d.decodeFlatRow(events)
	}
	return d.decodeEvent(events, d.in.fields(wrapped), d.stamp.time)
}

// changeFormat returns what reads d.value if its shape shows it to be a database's change, and otherwise nil.
func (d *Decoder) changeFormat() func(*Decoder, []event.Event) ([]event.Event, error) {
	switch {
	case d.isEnvelope():
		return (*Decoder).decodeEnvelope
	case d.isMaxwell():
		return (*Decoder).decodeMaxwell
	case d.isCanal():
		return (*Decoder).decodeCanal
	case d.isDMS():
		return (*Decoder).decodeDMS
	case d.isGoldenGate():
		return (*Decoder).decodeGoldenGate
	}
	return nil
}

// decodeEvent reads d.value as a plain event, which happened at the time implied unless it has its own.
func (d *Decoder) decodeEvent(events []event.Event, names *fields, implied int64) ([]event.Event, error) {
	action, err := d.readAction(names)
	switch {
	case err != nil:
		return events, err
	case action.Ignored:
		d.counts.Ignored++
		return events, nil
	case action.Op == event.DeleteNode:
		return d.decodeDeleteNode(events, names)
	}
	e, err := d.readEdge(names, action, implied)
	if err != nil {
		return events, err
	}
	return d.sequence(events, e, e.Time), nil
}
