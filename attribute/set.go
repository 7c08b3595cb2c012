// Package attribute holds what is known of a node beside its edges, and the filters that ask about it.
package attribute

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// A set past these limits is refused.
const (
	MaxNameBytes = 128
	MaxTextBytes = 4096
	MaxItems     = 4096     // of a list
	MaxNames     = 1024     // of a node
	MaxSetBytes  = 64 << 10 // as a Set
)

// Set is one node's attributes, in order of name. Sets compare with ==, and the empty one has none.
// It is the form that checkpoints store, which docs/formats.md describes.
type Set string

// Type is that of a value.
type Type uint8

// The numbers are stored.
const (
	Text Type = iota
	Number
	Bool
	Texts
	// Numbers is a list at 32 bits each, such as an embedding. Wide is one at 64, for whole numbers that 32 would round.
	Numbers
	Wide
	// Unchanged stands for the value that the node had before: see [Set.Over].
	Unchanged
)

// Value is one attribute's.
type Value struct {
	Type Type
	data string
}

// All yields each name with its value.
func (s Set) All(yield func(string, Value) bool) {
	for rest := string(s); rest != ""; {
		var name, data string
		name, rest = cut(rest)
		data, rest = cut(rest)
		if !yield(name, Value{Type(data[0]), data[1:]}) {
			return
		}
	}
}

// cut splits off a text that stands behind its length. Both results are empty if there is none.
func cut(s string) (text, rest string) {
	length := 0
	for i := range min(len(s), 3) {
		length |= int(s[i]&0x7F) << (7 * i)
		if s[i] < 0x80 && length < len(s)-i {
			return s[i+1:][:length], s[i+1+length:]
		}
		if s[i] < 0x80 {
			break
		}
	}
	return "", ""
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func appendAttribute(b []byte, name string, v Value) []byte {
	b = binary.AppendUvarint(appendText(b, name), uint64(1+len(v.data)))
	return append(append(b, byte(v.Type)), v.data...)
}

// Get finds a value by its name.
func (s Set) Get(name string) (Value, bool) {
	for other, value := range s.All {
		if other == name {
			return value, true
		}
	}
	return Value{}, false
}

// Only returns the attributes whose names pass a test.
func (s Set) Only(passes func(name string) bool) Set {
	var kept []byte
	for name, value := range s.All {
		if passes(name) {
			kept = appendAttribute(kept, name, value)
		}
	}
	return Set(kept)
}

// Over returns a copy of s in which each Unchanged value is that of an earlier set, or is left out. So is one that
// would take the set past its limit.
func (s Set) Over(earlier Set) Set {
	isWhole := true
	for _, value := range s.All {
		isWhole = isWhole && value.Type != Unchanged
	}
	if isWhole {
		return Set(strings.Clone(string(s)))
	}
	var b []byte
	room := MaxSetBytes - len(s)
	for name, value := range s.All {
		if value.Type == Unchanged {
			var found bool
			if value, found = earlier.Get(name); !found || len(value.data)+2 > room {
				continue
			}
			room -= len(value.data) + 2
		}
		b = appendAttribute(b, name, value)
	}
	return Set(b)
}

// IsValid reports whether bytes from a file are a set whose values can all be read.
func (s Set) IsValid() bool {
	for rest := string(s); rest != ""; {
		var name, data string
		name, rest = cut(rest)
		data, rest = cut(rest)
		if name == "" || data == "" || !(Value{Type(data[0]), data[1:]}).isValid() {
			return false
		}
	}
	return len(s) <= MaxSetBytes
}

func (v Value) isValid() bool {
	for x := range v.Numbers() {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return false
		}
	}
	return v.Type < Unchanged && (v.Type != Number || len(v.data) == 8)
}

// IsTrue reports whether the value is a Bool that is true.
func (v Value) IsTrue() bool { return v.Type == Bool && v.data != "" }

// Texts yields a Text, or the items of Texts.
func (v Value) Texts() iter.Seq[string] {
	return func(yield func(string) bool) {
		if v.Type == Text {
			yield(v.data)
		}
		for rest := v.data; v.Type == Texts && rest != ""; {
			var text string
			if text, rest = cut(rest); !yield(text) {
				return
			}
		}
	}
}

// Len returns how many numbers the value has.
func (v Value) Len() int {
	switch v.Type {
	case Numbers:
		return len(v.data) / 4
	case Number, Wide:
		return len(v.data) / 8
	}
	return 0
}

// At returns one of those.
func (v Value) At(i int) float64 {
	if v.Type == Numbers {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32([]byte(v.data[4*i:][:4]))))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(v.data[8*i:][:8])))
}

// Numbers yields them all.
func (v Value) Numbers() iter.Seq[float64] {
	return func(yield func(float64) bool) {
		for i := range v.Len() {
			if !yield(v.At(i)) {
				return
			}
		}
	}
}

// Builder makes sets, one after the other. The zero Builder is ready.
type Builder struct {
	entries []entry
	data    []byte
	numbers []float64
	out     []byte
	err     error
}

type entry struct {
	name     string
	Type     Type
	from, to int // in data
}

// begin starts an attribute, which ends where the next begins.
func (b *Builder) begin(name string, t Type) {
	switch {
	case name == "" || len(name) > MaxNameBytes || !utf8.ValidString(name):
		b.fail(name, fmt.Errorf("a name must be from 1 to %d bytes of UTF-8", MaxNameBytes))
	case len(b.entries) == MaxNames:
		b.err = cmp.Or(b.err, fmt.Errorf("the node has more attributes than the limit of %d", MaxNames))
	}
	if b.err == nil {
		b.entries = append(b.entries, entry{name: name, Type: t, from: len(b.data)})
	}
}

func (b *Builder) fail(name string, cause error) {
	if b.err == nil {
		b.err = fmt.Errorf("attribute %.60q: %w", name, cause)
	}
}

func (b *Builder) checkText(name, text string) bool {
	switch {
	case len(text) > MaxTextBytes:
		b.fail(name, fmt.Errorf("a text has %d bytes, and the limit is %d", len(text), MaxTextBytes))
	case !utf8.ValidString(text):
		b.fail(name, errors.New("a text is not valid UTF-8"))
	}
	return b.err == nil
}

// AddText adds a Text.
func (b *Builder) AddText(name, text string) {
	if b.begin(name, Text); b.checkText(name, text) {
		b.data = append(b.data, text...)
	}
}

// AddUnchanged adds a value that is to stay as it was.
func (b *Builder) AddUnchanged(name string) { b.begin(name, Unchanged) }

// Set returns the attributes that were added since it was last called, or the first fault among them.
// Of two with one name the last counts.
func (b *Builder) Set() (Set, error) {
	entries, data, err := b.entries, b.data, b.err
	b.entries, b.data, b.out, b.err = entries[:0], data[:0], b.out[:0], nil
	if err != nil {
		return "", err
	}
	for i, end := len(entries)-1, len(data); i >= 0; i-- {
		entries[i].to, end = end, entries[i].from
	}
	slices.SortStableFunc(entries, func(x, y entry) int { return strings.Compare(x.name, y.name) })
	for i, e := range entries {
		if i+1 == len(entries) || entries[i+1].name != e.name {
			b.out = binary.AppendUvarint(appendText(b.out, e.name), uint64(1+e.to-e.from))
			b.out = append(append(b.out, byte(e.Type)), data[e.from:e.to]...)
		}
	}
	if len(b.out) > MaxSetBytes {
		return "", fmt.Errorf("the node's attributes take %d bytes, and the limit is %d", len(b.out), MaxSetBytes)
	}
	return Set(b.out), nil
}
