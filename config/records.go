package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/treeline/internal/expression"
)

// Records says how the records of an input are laid out. A field is a path with dots, or = and an expression.
type Records struct {
	SrcField     string `env:"SRC_FIELD" envDefault:"src"`
	DstField     string `env:"DST_FIELD" envDefault:"dst"`
	OpField      string `env:"OP_FIELD" envDefault:"op"`
	WeightField  string `env:"WEIGHT_FIELD" envDefault:"weight"`
	TimeField    string `env:"TIME_FIELD" envDefault:"ts"`
	DeletedField string `env:"DELETED_FIELD"`

	Where  string `env:"WHERE"`   // a condition for the records that count
	RowKey string `env:"ROW_KEY"` // see RowKeyFields

	NeutralWeight Neutral `env:"NEUTRAL_WEIGHT"`

	InsertWords   []string     `env:"INSERT_WORDS" envDefault:"insert"`
	DeleteWords   []string     `env:"DELETE_WORDS" envDefault:"delete"`
	Actions       []Action     `env:"ACTIONS"`
	UndoActions   []UndoAction `env:"UNDO_ACTIONS"`
	IgnoreActions []string     `env:"IGNORE_ACTIONS"`

	SrcPrefix string `env:"SRC_PREFIX"`
	DstPrefix string `env:"DST_PREFIX"`
	// KeyedRows says that a record's key names a table row, where the record's shape does not show it.
	KeyedRows bool `env:"KEYED_ROWS" envDefault:"false"`
}

// RowKeyFields returns the fields that identify a row, if there are any.
func (r *Records) RowKeyFields() []string {
	if IsExpression(r.RowKey) {
		return []string{r.RowKey}
	}
	fields, _ := splitList(r.RowKey)
	return fields
}

// IsExpression reports whether a field setting is = and an expression, and not a path.
func IsExpression(field string) bool { return strings.HasPrefix(field, "=") }

// Action is an op that inserts its own kind of edge, with a factor on the weight.
type Action struct {
	Word   string
	Factor float64
}

// Neutral is the weight that says neither yes nor no. It is subtracted from each weight that a record states.
// Unless it is set, those must be above 0.
type Neutral struct {
	Weight float64
	IsSet  bool
}

// String gives the value as a user would write it.
func (n Neutral) String() string {
	if !n.IsSet {
		return ""
	}
	return fmt.Sprint(n.Weight)
}

func parseNeutral(text string) (any, error) {
	weight, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(weight) || math.IsInf(weight, 0) {
		return nil, errors.New("must be a number, such as 0 for signed ratings or 3 for stars")
	}
	return Neutral{weight, true}, nil
}

// UndoAction is an op that removes the kind of edge which another op inserts.
type UndoAction struct{ Word, Undoes string }

func parseActions(text string) (any, error) {
	items, err := splitList(text)
	var actions []Action
	for _, item := range items {
		word, factor, hasFactor := cutPair(item)
		action := Action{word, 1}
		if hasFactor {
			action.Factor, err = strconv.ParseFloat(factor, 64)
		}
		if err != nil || word == "" || math.IsNaN(action.Factor) || math.IsInf(action.Factor, 0) {
			return nil, errors.New("must be ops with factors, such as view:1,buy:10,dislike:-5")
		}
		actions = append(actions, action)
	}
	return actions, err
}

func parseUndoActions(text string) (any, error) {
	items, err := splitList(text)
	var actions []UndoAction
	for _, item := range items {
		word, undoes, _ := cutPair(item)
		if word == "" || undoes == "" {
			return nil, errors.New("must be ops, each with the action that it undoes, such as unlike:like")
		}
		actions = append(actions, UndoAction{word, undoes})
	}
	return actions, err
}

// cutPair cuts at the last colon, since an op such as cart:add may hold one.
func cutPair(item string) (left, right string, found bool) {
	i := strings.LastIndexByte(item, ':')
	if i < 0 {
		return item, "", false
	}
	return strings.TrimSpace(item[:i]), strings.TrimSpace(item[i+1:]), true
}

// wordList is the ops of one setting.
type wordList struct {
	setting string
	words   []string
}

func (r *Records) wordLists() []wordList {
	var actions, undos []string
	for _, action := range r.Actions {
		actions = append(actions, action.Word)
	}
	for _, undo := range r.UndoActions {
		undos = append(undos, undo.Word)
	}
	return []wordList{
		{"INSERT_WORDS", r.InsertWords}, {"DELETE_WORDS", r.DeleteWords},
		{"ACTIONS", actions}, {"UNDO_ACTIONS", undos}, {"IGNORE_ACTIONS", r.IgnoreActions},
	}
}

// inserts reports whether an op inserts an edge.
func (r *Records) inserts(word string) bool {
	isAction := slices.ContainsFunc(r.Actions, func(a Action) bool { return strings.EqualFold(a.Word, word) })
	return isAction || hasWord(r.InsertWords, word) || strings.EqualFold(word, "insert")
}

func hasWord(words []string, word string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}

// validate takes what stands before the names of the variables, after [Prefix].
func (r *Records) validate(p *problems, prefix string) {
	var paths []string
	for _, field := range [][2]string{
		{"SRC_FIELD", r.SrcField}, {"DST_FIELD", r.DstField}, {"OP_FIELD", r.OpField},
		{"WEIGHT_FIELD", r.WeightField}, {"TIME_FIELD", r.TimeField}, {"DELETED_FIELD", r.DeletedField},
	} {
		name, path := prefix+field[0], field[1]
		if path != "" {
			validateField(p, name, path)
			p.need(!slices.Contains(paths, path), name, fmt.Sprintf("names %q, as another field setting does", path))
			paths = append(paths, path)
		}
	}
	p.need(r.RowKey == "" || r.RowKeyFields() != nil, prefix+"ROW_KEY", "must name at least one field")
	for _, field := range r.RowKeyFields() {
		validateField(p, prefix+"ROW_KEY", field)
	}
	if r.Where != "" {
		validateExpression(p, prefix+"WHERE", expression.CompileCondition(r.Where))
	}
	r.validateWords(p, prefix)
	p.need(utf8.ValidString(r.SrcPrefix), prefix+"SRC_PREFIX", "must be UTF-8")
	p.need(utf8.ValidString(r.DstPrefix), prefix+"DST_PREFIX", "must be UTF-8")
}

func validateField(p *problems, name, field string) {
	if IsExpression(field) {
		validateExpression(p, name, expression.Compile(field))
		return
	}
	p.need(!slices.Contains(strings.Split(field, "."), ""), name, "must be a name, names with dots between them, or = and an expression")
}

func validateExpression(p *problems, name string, e *expression.Expression) {
	p.need(e.Err == nil, name, fmt.Sprint("is a wrong expression: ", e.Err))
}

func (r *Records) validateWords(p *problems, prefix string) {
	settingOf := map[string]string{}
	for _, list := range r.wordLists() {
		for _, word := range list.words {
			p.need(word != "*" || list.setting == "IGNORE_ACTIONS", prefix+list.setting, "cannot hold *, which only IGNORE_ACTIONS may")
			other, taken := settingOf[strings.ToLower(word)]
			isRepeat := other == list.setting && strings.HasSuffix(other, "_WORDS") // in another letter case
			replacesDefault := !p.config.IsSet(prefix+other) && strings.HasSuffix(list.setting, "ACTIONS")
			p.need(!taken || isRepeat || replacesDefault, prefix+list.setting, fmt.Sprintf("%q is in %s too", word, Prefix+prefix+other))
			settingOf[strings.ToLower(word)] = list.setting
		}
	}
	for _, undo := range r.UndoActions {
		p.need(r.inserts(undo.Undoes), prefix+"UNDO_ACTIONS", fmt.Sprintf("%q is not in %sACTIONS", undo.Undoes, Prefix+prefix))
	}
}
