package pattern

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	words := []string{""}
	for i := 0; len(words[i]) < 4; i++ {
		words = append(words, words[i]+"a", words[i]+"?", words[i]+"*")
	}
	for _, pattern := range words {
		oracle := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		for _, id := range words[1:] {
			if got := Match(pattern, id); got != oracle.MatchString(id) {
				t.Fatalf("Match(%q, %q) is %t", pattern, id, got)
			}
		}
	}
}

func TestParseAndString(t *testing.T) {
	for text, want := range map[string]List{
		"":                       nil,
		" , ":                    nil,
		"user:*, item:*,,user:*": {"user:*", "item:*"},
		`Smith\, *,x`:            {"Smith, *", "x"},
		`corp\*,a\ ,b\`:          {`corp\*`, `a\`, `b\`},
	} {
		if got := Parse(text); !slices.Equal(got, want) {
			t.Errorf("Parse(%q) is %q, not %q", text, got, want)
		}
		if again := Parse(want.String()); !slices.Equal(again, want) {
			t.Errorf("%q comes back as %q", want, again)
		}
	}
}

func TestAnIDMustFitOnePattern(t *testing.T) {
	list := Parse("user:*,item:*")
	if !list.Match("user:1") || !list.Match("item:1") || list.Match("tag:1") || List(nil).Match("user:1") {
		t.Error("the list fits the wrong ids")
	}
}
