package pipeline

import "strings"

// Matches reports whether an id fits a pattern in which * stands for any text and nothing else is special.
// The empty pattern fits no id.
func Matches(pattern, id string) bool {
	prefix, pattern, wild := strings.Cut(pattern, "*")
	if !wild {
		return id == prefix && id != ""
	}
	id, ok := strings.CutPrefix(id, prefix)
	for ok {
		var part string
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(id, part)
		}
		_, id, ok = strings.Cut(id, part)
	}
	return false
}
