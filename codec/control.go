package codec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/treeline/event"
)

// controlWords are the ops of the control topic.
var controlWords = map[event.Op]string{
	event.Track:   "track",
	event.Untrack: "untrack",
	event.Hide:    "hide",
	event.Unhide:  "unhide",
}

func controlOp(word string) (event.Op, bool) {
	for op, known := range controlWords {
		if strings.EqualFold(word, known) {
			return op, true
		}
	}
	return 0, false
}

// DecodeControl appends the event of a record of the control topic. A tombstone there gives none.
func DecodeControl(events []event.Event, value []byte) ([]event.Event, error) {
	if len(value) == 0 {
		return events, nil
	}
	text, err := parseObject(string(value))
	if err != nil {
		return events, err
	}
	var members object
	members.split(text)
	op, known := controlOp(members.get("op").text())
	if !known {
		return events, fmt.Errorf("the op of a control record must be one of %q", slices.Sorted(maps.Values(controlWords)))
	}
	node, err := decodeID(members.get("node"), "")
	if err != nil {
		return events, fmt.Errorf(`field "node": %w`, err)
	}
	return append(events, event.Event{Src: node, Op: op}), nil
}

// ControlKey returns the key of a record of the control topic. Compaction keeps one record for each key, so whether
// a node is hidden needs another key than whether it is tracked. That one is not UTF-8, and so is no node's id.
func ControlKey(op event.Op, node string) []byte {
	if op == event.Hide || op == event.Unhide {
		return []byte("hide\xff" + node)
	}
	return []byte(node)
}

// EncodeControl returns the value of a record of the control topic.
func EncodeControl(op event.Op, node string) []byte {
	return closeNode([]byte{'{'}, event.Event{Src: node}, controlWords[op])
}
