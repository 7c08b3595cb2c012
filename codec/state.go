package codec

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"

	"example.com/treeline/config"
)

// State is what a decoder remembered at one moment. It never changes, and any goroutine may read it.
type State struct {
	// Rows yields RowCount rows: those of tables in order of their keys, and then one for each node that has had a
	// set_node. It may be nil.
	Rows     iter.Seq[Row]
	RowCount int
	Topics   map[string]TopicState
	History  History
	Commands iter.Seq[Command] // may be nil
}

// TopicState is what the records of a topic have shown.
type TopicState struct {
	// Prefixes are those of the two ends, if the topic is an input of its own.
	Prefixes   []string         `json:"prefixes,omitempty"`
	Partitions []PartitionState `json:"partitions,omitempty"`

	// ForgotRemoval is the newest time of a removal, in any topic, that has left the history.
	ForgotRemoval int64 `json:"forgot_removal,omitempty"`

	HasRows bool `json:"has_rows,omitempty"` // it holds the changes of a table with a key
	// Table is the first table seen. On a topic that is a whole input, its rows need not be remembered.
	Table       string `json:"table,omitempty"`
	HasTable    bool   `json:"has_table,omitempty"`
	Unlisted    bool   `json:"unlisted,omitempty"`     // some rows made edges and are not remembered
	SharedKeys  bool   `json:"shared_keys,omitempty"`  // a key has stood for several rows at once
	SaysDeletes bool   `json:"says_deletes,omitempty"` // a delete has come as more than a tombstone

	RowKey      string `json:"row_key,omitempty"`      // the setting under which it was last read
	KeyIsRow    bool   `json:"key_is_row,omitempty"`   // the last record's key was the value of ROW_KEY
	KeylessRows uint64 `json:"keyless_rows,omitempty"` // numbers the rows that have no key

	Truncations map[string]Moment `json:"truncations,omitempty"` // the last of each table
}

// PartitionState is how far a partition has come, in Unix milliseconds.
type PartitionState struct {
	Stamp      int64  `json:"stamp,omitempty"`       // of its last record
	Newest     int64  `json:"newest,omitempty"`      // of its events' times
	DeletedKey uint64 `json:"deleted_key,omitempty"` // the hash of the key of its last row, if that was deleted
}

// Moment is when a database made a change, and the timestamp of its record.
type Moment struct {
	Time  int64 `json:"time"`
	Stamp int64 `json:"stamp"`
}

// before holds only where the two clocks do not contradict each other.
func (m Moment) before(other Moment) bool {
	return m != other && m.Time <= other.Time && m.Stamp <= other.Stamp
}

func (s TopicState) clone() TopicState {
	s.Partitions = slices.Clone(s.Partitions)
	s.Truncations = maps.Clone(s.Truncations)
	return s
}

// topic is a topic that the decoder has met.
type topic struct {
	TopicState
	name       string
	input      *input
	hash       uint32
	partitions int // how many it has; 0 where that is unknown
	hasRecords bool
	seen       uint8 // has a bit for each of its input's named fields that a record has had

	valueSchema, keySchema schemaCache
}

func (d *Decoder) topicNamed(name string) *topic {
	t := d.topics[name]
	if t == nil {
		t = &topic{name: strings.Clone(name), input: d.inputs[name], hash: uint32(xxhash.Sum64String(name))}
		if t.input == nil {
			t.input = d.plain
		}
		t.Prefixes, t.RowKey = d.ownPrefixes(name), t.input.RowKey
		d.topics[t.name] = t
	}
	return t
}

func (d *Decoder) ownPrefixes(topic string) []string {
	switch in := d.inputs[topic]; {
	case in == nil:
		return nil
	case in.hasNodes():
		return []string{in.NodePrefix}
	default:
		return []string{in.SrcPrefix, in.DstPrefix}
	}
}

// CheckInputs refuses the state of a graph that has read a topic as another input, or with other prefixes: new
// records could not reach the edges that it made.
func (d *Decoder) CheckInputs(saved map[string]TopicState, offsets map[string]map[int]int64) error {
	for _, topic := range slices.Sorted(maps.Keys(offsets)) {
		was := saved[topic].Prefixes
		wasRead := len(saved[topic].Partitions) > 0 || saved == nil && slices.Max(append(slices.Collect(maps.Values(offsets[topic])), 0)) > 0
		switch {
		case !wasRead || slices.Equal(was, d.ownPrefixes(topic)):
		case was == nil:
			return fmt.Errorf("topic %s was read as one of %sKAFKA_TOPICS", topic, config.Prefix)
		default:
			return fmt.Errorf("topic %s was read as an %sINPUT_<n>_TOPIC, with the prefixes %q", topic, config.Prefix, was)
		}
	}
	return nil
}

func (t *topic) partition(number int) *PartitionState {
	for len(t.Partitions) <= number {
		t.Partitions = append(t.Partitions, PartitionState{})
	}
	return &t.Partitions[number]
}

// SetPartitions says how many partitions a topic has. The events of an input with only one need no ordering.
func (d *Decoder) SetPartitions(topic string, count int) { d.topicNamed(topic).partitions = count }

// Snapshot returns what a checkpoint must hold of the decoder. It copies no row and no event.
func (d *Decoder) Snapshot() State {
	rows, nodes, commands := d.rows.byKey.Copy(), d.nodes.Copy(), d.commands.Copy()
	state := State{
		Rows: func(yield func(Row) bool) {
			more := true
			rows.Scan(func(_ string, row Row) bool { more = yield(row); return more })
			nodes.Scan(func(key string, last described) bool { return more && yield(last.row(key)) })
		},
		RowCount: rows.Len() + nodes.Len(),
		Commands: func(yield func(Command) bool) { commands.Scan(func(_ string, c Command) bool { return yield(c) }) },
		Topics:   map[string]TopicState{},
		History:  d.history.snapshot(),
	}
	for name, t := range d.topics {
		t.ForgotRemoval = d.history.forgotRemoval
		state.Topics[name] = t.clone()
	}
	return state
}

// Restore makes the decoder remember a state, and nothing else.
func (d *Decoder) Restore(state State) {
	d.topic = nil
	d.newest = 0
	d.topics = map[string]*topic{}
	d.history = restoreHistory(state.History, &d.clock)
	for name, t := range state.Topics {
		d.history.forgotRemoval = max(d.history.forgotRemoval, t.ForgotRemoval)
		restored := d.topicNamed(name)
		if t.RowKey != restored.RowKey && len(t.Partitions) > 0 {
			t.Unlisted = true // its earlier edges may not be known by this key
		}
		t.Prefixes, t.RowKey = restored.Prefixes, restored.RowKey
		restored.TopicState = t.clone()
		for _, p := range t.Partitions {
			d.newest = max(d.newest, p.Newest)
		}
	}
	d.commands = new(btree.Map[string, Command])
	if state.Commands != nil {
		for c := range state.Commands {
			d.commands.Set(c.key(), c)
		}
	}
	d.nodes = new(btree.Map[string, described])
	d.rows = newRowTable(&d.options, &d.clock)
	if state.Rows == nil {
		return
	}
	for row := range state.Rows {
		d.restoreRow(row, state.Topics == nil)
	}
}

// restoreRow also takes the rows of format 1. There a topic's bare name says that it has rows, and comes before
// them, a row's name is only its key, and a row with no edge has that in the clear.
func (d *Decoder) restoreRow(row Row, isFormat1 bool) {
	name, key, _ := strings.Cut(row.Key, "/")
	switch {
	case strings.HasPrefix(row.Key, describedPrefix) || strings.HasPrefix(row.Key, clearedPrefix):
		d.nodes.Set(strings.Clone(row.Key), described{origin{row.Time, row.Stamp, row.Lane}, row.Kind})
	case name == "": // of a bootstrap file, for the plain input's first topic to change
		row.Key = d.options.FirstTopic + row.Key
		d.rows.add(row)
	case key == "":
		t := d.topicNamed(name)
		t.HasRows, t.Unlisted = true, true
	case strings.Contains(key, separator):
		d.rows.add(row)
	case row.Src == "":
		d.rows.markEdgeless(row.Key)
	default:
		if isFormat1 {
			d.topicNamed(name).Unlisted = false
		}
		row.Key += anyTable
		d.rows.add(row)
	}
}
