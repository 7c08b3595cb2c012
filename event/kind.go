package event

import (
	"slices"
	"unique"
)

// Kind tells apart the edges between one pair of nodes: by the input that they came from, and by the action that
// made them. Kinds compare with ==. The zero Kind is a plain insert of the plain input.
type Kind struct{ handle unique.Handle[kindNames] }

type kindNames struct{ input, action string }

// NewKind returns the kind of an action on an input. The plain input's name is empty, and so is a plain insert's.
func NewKind(input, action string) Kind {
	if input == "" && action == "" {
		return Kind{}
	}
	return Kind{unique.Make(kindNames{input, action})}
}

func (k Kind) names() kindNames {
	if k == (Kind{}) {
		return kindNames{}
	}
	return k.handle.Value()
}

// Input returns the name of the kind's input.
func (k Kind) Input() string { return k.names().input }

// Action returns the op that inserts the kind.
func (k Kind) Action() string { return k.names().action }

// String gives the two names, with a slash between them.
func (k Kind) String() string { return k.Input() + "/" + k.Action() }

// Kinds numbers kinds in the order in which they are met. There are few, so it searches.
type Kinds []Kind

// Number returns a kind's place, and adds the kind if it is new.
func (k *Kinds) Number(kind Kind) int {
	if i := slices.Index(*k, kind); i >= 0 {
		return i
	}
	*k = append(*k, kind)
	return len(*k) - 1
}
