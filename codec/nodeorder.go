package codec

import (
	"strconv"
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

// These start the key that it is kept under, here and as a [Row] of a checkpoint. No topic's name has a colon.
const describedPrefix, clearedPrefix = "node:", "none:"

// ClearedKey is that of a node whose last set_node removed its attributes. It may be erased, so the key has no id.
func ClearedKey(id string) string {
	return clearedPrefix + strconv.FormatUint(fingerprint(event.HashID(id)), 16)
}

func (n described) row(key string) Row {
	return Row{Key: key, Kind: n.kind, Time: n.time, Changed: n.time, Stamp: n.stamp, Lane: n.lane}
}

func (d *Decoder) lastDescribed(id string) (key string, last described, found bool) {
	key = describedPrefix + id
	if last, found = d.nodes.Get(key); !found && d.nodes.Len() > 0 {
		key = ClearedKey(id)
		last, found = d.nodes.Get(key)
	}
	return key, last, found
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
	if d.in.hasNodes() && d.isTruncated("", e.Time) {
		d.counts.Reordered++
		return events
	}
	key, last, found := d.lastDescribed(e.Src)
	if found && own.compare(last.origin) < 0 {
		if last.lane != own.lane {
			d.counts.Reordered++
			return events
		}
		own.origin = last.origin
	}
	if found {
		d.nodes.Delete(key)
	}
	if key = describedPrefix + e.Src; e.Attributes() == "" {
		key = ClearedKey(e.Src)
	}
	d.nodes.Set(key, own)
	return append(events, e)
}

// settleAttributes has a DeleteNode spare a set_node that was read before it, and belongs after it.
func (d *Decoder) settleAttributes(e *event.Event, w *wipe) {
	key, last, found := d.lastDescribed(e.Src)
	if e.KeepsAttributes = found && !w.voids(last.origin, 0); found && !e.KeepsAttributes {
		d.nodes.Delete(key)
	}
}

// truncateNodes takes the attributes from the nodes that got theirs from the input at hand, before its truncate.
func (d *Decoder) truncateNodes(events []event.Event, c *change) []event.Event {
	moment := d.noteTruncate("", c.time)
	d.nodes.Copy().Scan(func(key string, last described) bool {
		id, hasSome := strings.CutPrefix(key, describedPrefix)
		if hasSome && last.kind == d.in.kind && (last.lane == d.lane() || Moment{last.time, last.stamp}.before(moment)) {
			events = append(events, event.Describing(id, "", c.time))
			d.nodes.Delete(key)
			d.nodes.Set(ClearedKey(id), last)
		}
		return true
	})
	return events
}

// AdoptNode hears of a node that got its attributes from a file. Unless the state that was restored says otherwise, the
// file stands for an earlier dump of the input whose NODE_PREFIX fits the id best, so that input's truncate reaches it.
func (d *Decoder) AdoptNode(id string) {
	var best *input
	for _, options := range d.options.Inputs {
		in := d.inputs[options.Topic]
		if in.hasNodes() && strings.HasPrefix(id, in.NodePrefix) && (best == nil || len(in.NodePrefix) > len(best.NodePrefix)) {
			best = in
		}
	}
	if best == nil {
		return
	}
	if _, _, found := d.lastDescribed(id); !found {
		d.nodes.Set(describedPrefix+id, described{kind: best.kind})
	}
}
