package codec

import (
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

const deleteNodeWord = "delete_node"

// Action is what the word in an op field stands for.
type Action struct {
	Op      event.Op
	Kind    event.Kind
	Factor  float64 // on the weight of an Insert
	Ignored bool    // the record is counted, and changes nothing
}

// Apply completes an event whose ends and weight have been read.
func (a Action) Apply(e *event.Event) error {
	e.Op, e.Kind = a.Op, a.Kind
	if a.Op == event.DeleteNode {
		e.Dst = ""
	}
	if a.Op != event.Insert {
		e.Weight = 0
		return nil
	}
	e.Weight *= a.Factor
	return event.CheckWeight(e.Weight)
}

// Ops knows the words of one input's op field, in records and files alike.
type Ops struct {
	words    []opWord // the user's come first, and so may take the place of a built-in one
	insert   Action
	settings string // what the names of the input's variables start with
}

type opWord struct {
	text   string
	action Action
}

// NewOps returns the words of the plain input, with those that are always understood.
func NewOps(records config.Records) *Ops { return newOps(&records, "", config.Prefix) }

func newOps(records *config.Records, input, settings string) *Ops {
	plain := event.NewKind(input, "")
	o := &Ops{insert: Action{Op: event.Insert, Kind: plain, Factor: 1}, settings: settings}
	for _, a := range records.Actions {
		kind := event.NewKind(input, strings.ToLower(a.Word))
		o.add(Action{Op: event.Insert, Kind: kind, Factor: a.Factor}, a.Word)
	}
	for _, undo := range records.UndoActions {
		kind := plain
		if undone, found := o.find(undo.Undoes); found {
			kind = undone.Kind
		}
		o.add(Action{Op: event.Undo, Kind: kind}, undo.Word)
	}
	o.add(Action{Ignored: true}, records.IgnoreActions...)
	o.add(Action{Op: event.Delete, Kind: plain}, records.DeleteWords...)
	o.add(o.insert, records.InsertWords...)
	o.add(o.insert, "insert")
	o.add(Action{Op: event.Delete, Kind: plain}, "delete")
	o.add(Action{Op: event.DeleteNode}, deleteNodeWord)
	return o
}

func (o *Ops) add(action Action, words ...string) {
	for _, text := range words {
		o.words = append(o.words, opWord{text, action})
	}
}

func (o *Ops) find(word string) (Action, bool) {
	for i := range o.words {
		if strings.EqualFold(o.words[i].text, word) {
			return o.words[i].action, true
		}
	}
	return Action{}, false
}

// Parse reads a word in any letter case. Empty text is a plain insert.
func (o *Ops) Parse(word string) (Action, error) {
	if word == "" {
		return o.insert, nil
	}
	if action, found := o.find(word); found {
		return action, nil
	}
	if _, isControl := controlOp(word); isControl {
		return Action{}, fmt.Errorf("the op %s belongs on the control topic", event.Quote(word))
	}
	return Action{}, fmt.Errorf("unknown op %s: add it to %[2]sINSERT_WORDS, %[2]sDELETE_WORDS, %[2]sACTIONS or %[2]sIGNORE_ACTIONS",
		event.Quote(word), o.settings)
}

// wordFor returns the word that gives an event's op and kind.
func (o *Ops) wordFor(e *event.Event) (opWord, error) {
	if e.Op == event.Insert && e.Kind == o.insert.Kind {
		return opWord{"", o.insert}, nil
	}
	i := slices.IndexFunc(o.words, func(w opWord) bool {
		sameKind := w.action.Kind == e.Kind || e.Op == event.Delete && e.Kind.Input() == ""
		return !w.action.Ignored && w.action.Op == e.Op && sameKind
	})
	if i < 0 {
		return opWord{}, fmt.Errorf("no op in the settings makes this change to an edge of the kind %s", event.Quote(e.Kind.String()))
	}
	return o.words[i], nil
}

// Deleted returns what an action becomes in a record whose DELETED_FIELD is set: it removes what it would insert.
func (a Action) Deleted() Action {
	switch {
	case a.Op != event.Insert:
	case a.Kind.Action() == "":
		a.Op = event.Delete
	default:
		a.Op = event.Undo
	}
	return a
}
