package expression

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func scopeOf(value string) *Scope {
	s := new(Scope)
	s.Reset(func() string { return `{"id":7}` }, map[string]string{"op": "d"})
	gjson.Parse(value).ForEachRaw(func(name, json string) bool {
		s.Add(name, json)
		return true
	})
	return s
}

func TestResults(t *testing.T) {
	const record = `{"n":3,"x":2.5,"text":"4","empty":"","none":null,"flag":"True","big":9007199254740993,"huge":123456789012345678901234567890,` +
		`"no":"No","unsent":"\\N","user.id":5,"items":[{"id":"a\"b"},{"id":2}],"doc":{"$oid":"a1"},"at":"2026-03-01T12:00:00Z"}`
	for text, want := range map[string]string{
		`value.n * value.x`: `7.5`, `value.n * 1.5`: `4.5`, `value.n % 2`: `1`, `value.text * value.text`: `16`, `[value.text, value.text].join()`: `"44"`,
		`[value.n / 2, value.text * 3 / 8, value.text / 2, int(value.n) / 2, int(value.n / 2), double(value.x * 3)]`: `[1.5,1.5,2,1,1,7.5]`,
		`[value.text < "10", value.text + "." + value.text, double(value.text) + value.text]`:                        `[true,"4.4",8]`,
		`value.no == false && value.unsent == null`:                                                                  `true`,
		`value.text > 3 && value.text in [4, 5] && value.flag == true`:                                               `true`,
		`value.empty == null && value.none == "" && value.text != null`:                                              `true`,
		`[value.big, value.huge]`:                         `[9007199254740993,"123456789012345678901234567890"]`,
		`value.items.map(i, i.id)`:                        `["a\"b",2]`,
		`[value.user.id, value["user.id"], key.id]`:       `[5,5,7]`,
		`value.?missing.orValue(headers.op)`:              `"d"`,
		`[value.?missing, value.doc]`:                     `[null,{"$oid":"a1"}]`,
		`[has(value.none), has(value.none.x)]`:            `[true,false]`,
		`timestamp(value.at) + duration("1h")`:            `"2026-03-01T13:00:00Z"`,
		`value.at.matches("^2026") && "n" in value`:       `true`,
		`value.filter(name, name.size() == 1)`:            `["n","x"]`,
		`value.at.split("-")[0].lowerAscii() + "/" + "x"`: `"2026/x"`,
	} {
		if got, err := Compile(text).JSON(scopeOf(record)); got != want || err != nil {
			t.Errorf("%s gave %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestFaults(t *testing.T) {
	record := `{"word":"abc","items":[` + strings.Repeat("1,", 3000) + `1]}`
	for text, want := range map[string]string{
		`value.a == `:             "column 12",
		`vaule.a == 1`:            "column 1: undeclared reference to 'vaule'",
		`value.a.matches("(")`:    "missing closing",
		`"text"`:                  "true or false",
		`value.word`:              "true or false",
		`value.word > 3`:          "no such overload",
		`"3" + "4" == value.word`: "double()",
		`value.missing == 3`:      "has()",
		`value.items.all(a, value.items.all(b, a == b))`: "cost limit",
		`value.items.all(a, !(2 in value.items))`:        "cost limit",
	} {
		if _, err := CompileCondition(text).Test(scopeOf(record)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v; want %q", text, err, want)
		}
	}
}

func TestAnExpressionKnowsWhatItNames(t *testing.T) {
	e := Compile(`has(value.a) && value["b c"] == value.?d.e.orValue(headers.f) && "g" in value`)
	if slices.Sort(e.Fields); !slices.Equal(e.Fields, []string{"a", "b c", "d", "g"}) || !e.UsesHeaders {
		t.Errorf("got %q, %v, %v", e.Fields, e.UsesHeaders, e.Err)
	}
}

func BenchmarkTest(b *testing.B) {
	e, s := CompileCondition(`value.type == "track" && value.src != "bot"`), new(Scope)
	b.ReportAllocs()
	for b.Loop() {
		s.Reset(nil, nil)
		s.Add("src", `"ann"`)
		s.Add("type", `"track"`)
		if holds, err := e.Test(s); !holds {
			b.Fatal(err)
		}
	}
}
