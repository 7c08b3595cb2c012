package edgefile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// normal drops what varies between spellings of a column's name: letter case, spaces and signs.
func normal(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// stem drops from a name the words that only say "node": FromNodeId and from_account are both "from".
func stem(name string) string {
	name = normal(name)
	for _, filler := range []string{"id", "name", "node", "vertex", "user", "account", "address"} {
		name = strings.TrimPrefix(strings.TrimSuffix(name, filler), filler)
	}
	return name
}

// The names of the two ends, as stems. The doubtful ones are also used for ids, or for other columns.
var (
	plainEnds = [][2]string{
		{"src", "dst"}, {"src", "dest"}, {"src", "tgt"}, {"src", "trg"}, {"src", "target"}, {"source", "target"}, {"source", "dst"},
		{"source", "dest"}, {"source", "destination"}, {"origin", "dest"}, {"origin", "destination"}, {"from", "to"},
		{"sender", "receiver"}, {"sender", "recipient"}, {"payer", "payee"}, {"citing", "cited"},
		{"follower", "followee"}, {"follower", "followed"}, {"follower", "following"},
	}
	doubtfulEnds = [][2]string{
		{"1", "2"}, {"a", "b"}, {"u", "v"}, {"v1", "v2"}, {"start", "end"}, {"head", "tail"}, {"parent", "child"}, {"subject", "object"},
	}
	// These are whole names.
	userEnds = [][2]string{{"user", "item"}, {"userid", "itemid"}, {"user", "friend"}, {"userid", "friendid"}}

	opNames   = []string{"op", "operation", "action"}
	timeNames = []string{"timestamp", "time", "datetime", "date", "eventtime", "createdat", "unixts", "unixtime"}
)

func indexes(names []string, match func(string) bool) []int {
	var found []int
	for i, name := range names {
		if match(name) {
			found = append(found, i)
		}
	}
	return found
}

// named finds the columns with the first of the wanted names that any has. An exact match comes first.
func named(names []string, wanted ...string) []int {
	for _, want := range wanted {
		found := indexes(names, func(name string) bool { return name == want && want != "" })
		if len(found) == 0 && normal(want) != "" {
			found = indexes(names, func(name string) bool { return normal(name) == normal(want) })
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// endsByName lists the pairs of columns whose names say that they are an edge's ends.
func endsByName(names []string) (pairs [][2]int, doubtful bool) {
	// A bare number or letter is an id far more often than a name.
	padded := func(name string) string {
		if s := stem(name); s != normal(name) || len(s) > 1 || s == "u" || s == "v" {
			return s
		}
		return ""
	}
	for tier, family := range []struct {
		pairs [][2]string
		form  func(string) string
	}{{plainEnds, stem}, {doubtfulEnds, padded}, {userEnds, normal}} {
		forms := make([]string, len(names))
		for i, name := range names {
			forms[i] = family.form(name)
		}
		for _, pair := range family.pairs {
			srcs, dsts := indexes(forms, func(s string) bool { return s == pair[0] }), indexes(forms, func(s string) bool { return s == pair[1] })
			for _, src := range srcs[:min(len(srcs), 2)] { // two are enough to be ambiguous
				for _, dst := range dsts[:min(len(dsts), 2)] {
					pairs = append(pairs, [2]int{src, dst})
				}
			}
		}
		if len(pairs) > 0 {
			return pairs, tier > 0
		}
	}
	return nil, false
}

var columnWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(src|dst|source|target|from|to|id|name|node|vertex|user|item|person|friend|account|customer|product|` +
		`merchant|buyer|seller|author|paper|page|link|actor|movie|member|group|follower|followee|left|right|first|second|col|column)s?[ _]?[12]?$|` +
		`[ _.]id$|^id_|^(src|dst|source|target|from|to)[ _.]|(?-i:[a-z]I[dD])$`)
})

// soundsLikeColumn reports whether text is a word that people name columns with.
func soundsLikeColumn(text string) bool { return columnWord().MatchString(text) }

// list writes names for a message.
func list(names []string) string {
	shown := slices.Clone(names[:min(len(names), 12)])
	for i, name := range shown {
		shown[i] = fmt.Sprintf("%.40q", name)
	}
	if len(shown) < len(names) {
		shown = append(shown, "...")
	}
	return strings.Join(shown, ", ")
}
