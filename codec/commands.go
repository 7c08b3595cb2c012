package codec

import (
	"strings"

	"example.com/treeline/event"
)

// Command is the last record of the control topic that says whether a node is tracked, or whether it is hidden.
type Command struct {
	Node  string   `json:"node"`
	Op    event.Op `json:"op"`
	Stamp int64    `json:"stamp"`
}

func (c Command) key() string { return string(ControlKey(c.Op, c.Node)) }

// commandOrigin has a lane that stands for no partition of an input.
func commandOrigin(stamp int64) origin { return origin{time: stamp, stamp: stamp, lane: 1} }

// DecodeCommand appends the event of a record of the control topic, unless an erasure covers it.
func (d *Decoder) DecodeCommand(events []event.Event, record Record) ([]event.Event, error) {
	read, err := DecodeControl(nil, record.Value)
	if len(read) == 0 {
		return events, err
	}
	c := Command{strings.Clone(read[0].Src), read[0].Op, d.clock.stampOf(record.Time, 0).time}
	before, _ := d.commands.Get(c.key())
	c.Stamp = max(c.Stamp, before.Stamp) // offsets decide between the two
	if d.history.erased.CoversCommand(c.Node, c.Stamp) {
		d.counts.Erased++
		return events, nil
	}
	d.commands.Set(c.key(), c)
	return append(events, read...), nil
}

// settleCommands follows a DeleteNode, which cancels all commands about its node, with those that it does not cover.
func (d *Decoder) settleCommands(events []event.Event, id string, w *wipe) []event.Event {
	for _, op := range [...]event.Op{event.Track, event.Hide} {
		c, found := d.commands.Get(string(ControlKey(op, id)))
		switch {
		case !found:
		case w.covers(commandOrigin(c.Stamp), 0):
			d.commands.Delete(c.key())
		default:
			events = append(events, event.Event{Src: c.Node, Op: c.Op})
		}
	}
	return events
}
