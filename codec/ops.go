package codec

import (
	"fmt"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// Action is what the word in an op field stands for.
type Action struct {
	Op      event.Op
	Ignored bool // the record is counted, and changes nothing
}

// Apply completes an event whose ends and weight have been read.
func (a Action) Apply(e *event.Event) error {
	e.Op = a.Op
	if a.Op != event.Insert {
		e.Weight = 0
	}
	return nil
}

// Ops knows the words of one input's op field, in records and files alike.
type Ops struct {
	words []opWord // the user's come first, and so may take the place of a built-in one
}

type opWord struct {
	text   string
	action Action
}

// NewOps returns the words of the settings, with those that are always understood.
func NewOps(records config.Records) *Ops {
	o := new(Ops)
	o.add(Action{Op: event.Delete}, records.DeleteWords...)
	o.add(Action{Op: event.Insert}, records.InsertWords...)
	o.add(Action{Op: event.Insert}, "insert")
	o.add(Action{Op: event.Delete}, "delete")
	return o
}

func (o *Ops) add(action Action, words ...string) {
	for _, text := range words {
		o.words = append(o.words, opWord{text, action})
	}
}

// Parse reads a word in any letter case. Empty text is an insert.
func (o *Ops) Parse(word string) (Action, error) {
	if word == "" {
		return Action{Op: event.Insert}, nil
	}
	for i := range o.words {
		if strings.EqualFold(o.words[i].text, word) {
			return o.words[i].action, nil
		}
	}
	if _, isControl := controlOp(word); isControl {
		return Action{}, fmt.Errorf("the op %s belongs on the control topic", event.Quote(word))
	}
	return Action{}, fmt.Errorf("unknown op %s: add it to %[2]sINSERT_WORDS or %[2]sDELETE_WORDS", event.Quote(word), config.Prefix)
}
