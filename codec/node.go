package codec

import (
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/event"
)

// isDeleteNode knows the record under its fixed names, whatever the input's op field is.
func (d *Decoder) isDeleteNode() bool { return d.value.get("op").says(deleteNodeWord) }

func (d *Decoder) decodeDeleteNode(events []event.Event, names *fields) ([]event.Event, error) {
	id, err := d.readNode(names)
	if err != nil {
		return events, err
	}
	time, err := d.readTime(&d.value, names, d.stamp.time)
	if err != nil {
		return events, err
	}
	e := event.Event{Src: id, Time: d.stamp.limit(time), Op: event.DeleteNode}
	if !d.isOrdered() || e.Time == 0 {
		d.nodes.Delete(describedPrefix + id)
		d.rows.settleNode(nil, &e, &wipe{covers: func(origin, int64) bool { return true }})
		return append(events, e), nil
	}
	return d.erase(events, e), nil
}

// erase appends the wipe of a node, and what is left of its rows and of the commands about it.
func (d *Decoder) erase(events []event.Event, e event.Event) []event.Event {
	h, idHash := d.history, event.HashID(e.Src)
	erasure := newErasure(idHash, d.origin(e.Time))
	h.erased = h.erased.with(erasure)
	w := &wipe{lane: erasure.lane, bound: erasure.bound(), covers: func(at origin, _ int64) bool { return erasure.covers(at) }}

	reached := h.insertsOfNode(idHash, e.Time) // the erasure itself shows the older ones to be void
	for _, n := range reached {
		if at := h.stored(n).origin(); at.lane != w.lane && at.time > e.Time && erasure.covers(at) {
			d.counts.Erased++
		}
	}
	if d.isOvertaken(w.bound) {
		e.Time, e.Bounded = w.bound, true
	}
	d.counts.Outlived += int64(d.settle(&e, w, reached))
	d.settleAttributes(&e, w)
	events = d.rows.settleNode(append(events, e), &e, w)
	return d.settleCommands(events, e.Src, w)
}

// readNode takes the member "node", which has its prefix, or else the input's src field, which has not.
func (d *Decoder) readNode(names *fields) (string, error) {
	node := d.value.get("node")
	if src := d.value.idColumn(&names.src); node == "" && src != "" {
		return decodeID(src, d.in.SrcPrefix)
	}
	id, err := node.id()
	if err == nil {
		id, err = d.options.NodeID(id)
	}
	if err != nil {
		return "", fmt.Errorf(`field "node": %w`, err)
	}
	return id, nil
}

// NodeID checks an id that should have its prefix. Where ids have only one, it adds that.
func (o *Options) NodeID(id string) (string, error) {
	if err := event.CheckID(id); err != nil {
		return "", err
	}
	if o.Records.SrcPrefix == "" && len(o.Inputs) == 0 {
		return id, nil
	}
	prefixes := o.prefixes()
	switch {
	case slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) }):
		return id, nil
	case len(prefixes) == 1:
		return prefixes[0] + id, event.CheckID(prefixes[0] + id)
	}
	return "", fmt.Errorf("no node has the id %s: write it with its prefix, one of %q", event.Quote(id), prefixes)
}
