// Package pattern matches ids against patterns in which * stands for any text, and nothing else is special.
package pattern

import (
	"slices"
	"strings"
)

// Match reports whether id fits one pattern. The empty pattern fits no id.
func Match(pattern, id string) bool {
	part, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return part != "" && id == part
	}
	id, ok := strings.CutPrefix(id, part)
	for ok {
		part, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return strings.HasSuffix(id, part)
		}
		_, id, ok = strings.Cut(id, part)
	}
	return false
}

// List is several patterns, of which an id must fit one. The empty list fits no id.
type List []string

// Parse reads patterns with commas between them. Spaces around a pattern are dropped, and \, is a comma inside one.
func Parse(text string) List {
	var list List
	var held string
	for part := range strings.SplitSeq(text, ",") {
		if start, escaped := strings.CutSuffix(part, `\`); escaped {
			held += start + ","
			continue
		}
		list = list.with(held + part)
		held = ""
	}
	if held != "" { // no comma followed the last backslash
		list = list.with(strings.TrimSuffix(held, ",") + `\`)
	}
	return list
}

func (l List) with(pattern string) List {
	pattern = strings.TrimSpace(pattern)
	if pattern == "" || slices.Contains(l, pattern) {
		return l
	}
	return append(l, pattern)
}

// Match reports whether id fits any of the patterns.
func (l List) Match(id string) bool {
	for _, pattern := range l {
		if Match(pattern, id) {
			return true
		}
	}
	return false
}

// String gives the text that [Parse] reads.
func (l List) String() string {
	parts := make([]string, len(l))
	for i, pattern := range l {
		parts[i] = strings.ReplaceAll(pattern, ",", `\,`)
		if i+1 < len(l) && strings.HasSuffix(pattern, `\`) {
			parts[i] += " " // keeps it from escaping the comma
		}
	}
	return strings.Join(parts, ",")
}
