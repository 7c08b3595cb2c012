package config

import "strings"

// Matches reports whether id fits a pattern such as TrackMatch, in which * stands for any text and nothing
// else is special. The empty pattern fits no id.
func Matches(pattern, id string) bool {
	part, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return part != "" && id == part
	}
	id, ok := strings.CutPrefix(id, part)
	for ok {
		if part, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(id, part)
		}
		_, id, ok = strings.Cut(id, part)
	}
	return false
}
