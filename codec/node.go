package codec

import (
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/event"
)

// isDeleteNode knows the record under its fixed names, whatever the input's op field is.
func (d *Decoder) isDeleteNode() bool {
	op := d.value.get("op")
	return len(op) == len(deleteNodeWord)+2 && strings.EqualFold(op.text(), deleteNodeWord)
}

func (d *Decoder) decodeDeleteNode(events []event.Event, names *fields) ([]event.Event, error) {
	id, err := d.readNode(names)
	if err != nil {
		return events, err
	}
	time, err := d.readTime(names, d.stamp.time)
	if err != nil {
		return events, err
	}
	// It comes after all that its partition holds, whatever the times there say.
	d.observe(d.stamp.limit(time))
	e := event.Event{Src: id, Time: d.partition.Newest, Op: event.DeleteNode}
	if d.isOrdered() && e.Time != 0 {
		e.Bounded = d.newest > e.Time
		d.history.addDeletedNode(id, position{e.Time, d.stamp.time}, d.lane())
	}
	d.rows.forgetNode(&e)
	return append(events, e), nil
}

// readNode takes the member "node", which has its prefix, or else the input's src field, which has not.
func (d *Decoder) readNode(names *fields) (string, error) {
	node := d.value.get("node")
	if src := d.value.idColumn(&names.src); node == "" && src != "" {
		return decodeID(src, d.in.SrcPrefix)
	}
	id, err := decodeID(node, "")
	if err != nil {
		return "", fmt.Errorf(`field "node": %w`, err)
	}
	prefixes := d.options.prefixes()
	switch {
	case slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) }):
		return id, nil
	case len(prefixes) == 1:
		return decodeID(node, prefixes[0])
	}
	return "", fmt.Errorf(`field "node": no node has the id %s: write it with its prefix, one of %q`, event.Quote(id), prefixes)
}
