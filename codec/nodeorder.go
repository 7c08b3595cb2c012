package codec

import (
	"cmp"
	"strings"

	"example.com/treeline/event"
)

// A set_node replaces all that came before it, so only the last of a node's counts. Within a partition that is the last
// by offset. Between partitions it is the last by time, so the decoder remembers where and when each node's was written.

// described is a node's last set_node.
type described struct {
	origin
	kind event.Kind // its input's
}

// nodeRowPrefix starts the key of the [Row] that a checkpoint keeps for it. No topic's name has a colon.
const nodeRowPrefix = "node:"

func (n described) row(id string) Row {
	return Row{Key: nodeRowPrefix + id, Kind: n.kind, Time: n.time, Changed: n.time, Stamp: n.stamp, Lane: n.lane}
}

func (n described) compare(other described) int {
	return cmp.Or(position{n.time, n.stamp}.compare(position{other.time, other.stamp}), cmp.Compare(n.lane, other.lane))
}

// sequenceNode appends a SetNode, unless a later one or an erasure has been read.
func (d *Decoder) sequenceNode(events []event.Event, e event.Event) []event.Event {
	if e.Time = d.stamp.limit(e.Time); !d.isOrdered() {
		return append(events, e)
	}
	own := described{d.origin(e.Time), d.in.kind}
	if e.Time != 0 && d.history.erased.covers(own.origin, event.HashID(e.Src)) {
		d.counts.Erased++
		return events
	}
	if d.in.hasNodes() && d.isTruncated(&change{time: e.Time}) {
		d.counts.Reordered++
		return events
	}
	if last, found := d.nodes.Get(e.Src); found && own.compare(last) < 0 {
		if last.lane != own.lane {
			d.counts.Reordered++
			return events
		}
		own.origin = last.origin
	}
	d.nodes.Set(strings.Clone(e.Src), own)
	return append(events, e)
}

// settleAttributes has a DeleteNode spare a set_node that was read before it, and belongs after it.
func (d *Decoder) settleAttributes(e *event.Event, w *wipe) {
	last, found := d.nodes.Get(e.Src)
	if e.KeepsAttributes = found && !w.voids(last.origin, 0); found && !e.KeepsAttributes {
		d.nodes.Delete(e.Src)
	}
}

// truncateNodes takes the attributes from the nodes that got theirs from the input at hand, before its truncate.
func (d *Decoder) truncateNodes(events []event.Event, c *change) []event.Event {
	moment := Moment{c.time, d.stamp.time}
	if !moment.before(d.topic.Truncations[""]) {
		d.topic.Truncations = map[string]Moment{"": moment}
	}
	d.nodes.Scan(func(id string, last described) bool {
		if last.kind == d.in.kind && (last.lane == d.lane() || Moment{last.time, last.stamp}.before(moment)) {
			events = append(events, event.Describing(id, "", c.time))
		}
		return true
	})
	return events
}
