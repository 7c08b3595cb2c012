package codec

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/pattern"
)

const deleteNodeWord = "delete_node"

// Action is what the word in an op field stands for.
type Action struct {
	Op       event.Op
	Kind     event.Kind
	Factor   float64 // on the weight of an Insert
	Ignored  bool    // the record is counted, and changes nothing
	neutral  config.Neutral
	settings string // what the names of the input's variables start with
}

// Relative returns what a weight that a record states counts for, before the factor. One that is not stated counts for 1.
func (a Action) Relative(stated float64) (float64, error) {
	if !a.neutral.IsSet && stated <= 0 {
		return 0, fmt.Errorf("the weight is %v, but must be above 0 unless %sNEUTRAL_WEIGHT is set", stated, a.settings)
	}
	return stated - a.neutral.Weight, nil
}

// Apply completes an event whose ends and relative weight have been read.
func (a Action) Apply(e *event.Event) error {
	e.Op, e.Kind = a.Op, a.Kind
	if a.Op == event.DeleteNode {
		e.Dst = ""
	}
	if a.Op != event.Insert {
		e.Weight = 0
		return nil
	}
	switch product := e.Weight * a.Factor; {
	case e.Weight == 0 || a.Factor == 0:
		e.Weight = 0
	case product == 0:
		return fmt.Errorf("the weight %v is too small for its factor", e.Weight)
	case a.Factor < 0: // a dislike with a low rating is no like
		e.Weight = -math.Abs(product)
	default:
		e.Weight = product
	}
	return event.CheckWeight(e.Weight)
}

// stated returns what a record must state for its event to get a weight. It is empty if the record need state none.
func (a Action) stated(weight float64) (string, error) {
	if weight == a.Factor {
		return "", nil
	}
	stated := weight/a.Factor + a.neutral.Weight
	_, err := a.Relative(stated)
	if event.CheckWeight(stated) != nil || a.Factor < 0 && weight > 0 {
		err = fmt.Errorf("no record of an action with the factor %v gives the weight %v", a.Factor, weight)
	}
	return strconv.FormatFloat(stated, 'g', -1, 64), err
}

// Ops knows the words of one input's op field, in records and files alike.
type Ops struct {
	words    []opWord // the user's come first, and so may take the place of a built-in one
	insert   Action
	ignored  pattern.List // patterns, in lower case, for the words that nothing else names
	settings string       // what the names of the input's variables start with
}

type opWord struct {
	text   string
	action Action
}

// NewOps returns the words of the plain input, with those that are always understood.
func NewOps(records config.Records) *Ops { return newOps(&records, "", config.Prefix) }

func newOps(records *config.Records, input, settings string) *Ops {
	plain := event.NewKind(input, "")
	o := &Ops{insert: Action{Op: event.Insert, Kind: plain, Factor: 1, neutral: records.NeutralWeight, settings: settings}, settings: settings}
	for _, a := range records.Actions {
		action := o.insert
		action.Kind, action.Factor = event.NewKind(input, strings.ToLower(a.Word)), a.Factor
		o.add(action, a.Word)
	}
	for _, undo := range records.UndoActions {
		kind := plain
		if undone, found := o.find(undo.Undoes); found {
			kind = undone.Kind
		}
		o.add(Action{Op: event.Undo, Kind: kind}, undo.Word)
	}
	o.add(Action{Ignored: true}, records.IgnoreActions...)
	for _, word := range records.IgnoreActions {
		o.ignored = append(o.ignored, strings.ToLower(word))
	}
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
	if o.ignored.Match(strings.ToLower(word)) {
		return Action{Ignored: true}, nil
	}
	if _, isControl := controlOp(word); isControl {
		return Action{}, fmt.Errorf("the op %s belongs on the control topic", event.Quote(word))
	}
	return Action{}, fmt.Errorf("unknown op %s: add it to %[2]sINSERT_WORDS, %[2]sDELETE_WORDS, %[2]sACTIONS or %[2]sIGNORE_ACTIONS",
		event.Quote(word), o.settings)
}

// removalWords are what exports and producers commonly write for a removal.
var removalWords = strings.Fields("delete deleted remove removed destroy unfollow unlike unfriend unsubscribe update_preimage update_before -d -u")

// SaysRemoval reports whether a word is a removal under the settings, or is commonly one.
func (o *Ops) SaysRemoval(word string) bool {
	if action, found := o.find(word); found {
		return action.Op != event.Insert
	}
	return slices.ContainsFunc(removalWords, func(known string) bool { return len(known) == len(word) && strings.EqualFold(known, word) })
}

// Knows reports whether a setting names a word, or it is always understood.
func (o *Ops) Knows(word string) bool {
	_, found := o.find(word)
	return found
}

// NamesDeletion knows the usual names of a soft delete's column, also after a loader's prefix.
func NamesDeletion(name string) bool {
	return (strings.Contains(name, "eleted") || strings.Contains(name, "ELETED")) && deletionName.MatchString(name)
}

var deletionName = regexp.MustCompile(`(?i)^_*((fivetran|ab_cdc|sdc|peerdb)_)?(is_?)?deleted(_?(at|on))?$`)

// mayBeOp reports whether a field that is not the op seems to be. Where the user has named the op's field, any of the
// user's words shows that. Otherwise it takes a removal, under a name that an op may have.
func (o *Ops) mayBeOp(name, word string, hasOwnOp bool) bool {
	return hasOwnOp && o.Knows(word) || o.SaysRemoval(word) && opName.MatchString(name) ||
		strings.EqualFold(word, "d") && strings.EqualFold(strings.TrimLeft(name, "_"), "op") // as AWS DMS writes to files
}

var opName = regexp.MustCompile(`(?i)^_*(op|operation|verb|type|(op|operation|action)_?type|(metadata\$)?action)_*$|change|^event`)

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
