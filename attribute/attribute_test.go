package attribute

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func mustParse(t testing.TB, object string) Set {
	t.Helper()
	set, err := Parse(object)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

const hat = `{"brand":"acme","code":"42","cost":"19.50","ids":[16777217,3],"in_stock":true,"none":[],"old":false,"price":19.5,` +
	`"sizes":[40,41.1],"tags":["wool","<red> \"é\""]}`

func TestASetReadsBackAsItWasWritten(t *testing.T) {
	var want, got any
	set := mustParse(t, hat)
	if err := json.Unmarshal(set.AppendJSON(nil), &got); err != nil || json.Unmarshal([]byte(hat), &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, %v", set.AppendJSON(nil), err)
	}
	if mustParse(t, `{"b":1,"gone":null,"a":"x","b":2}`) != mustParse(t, `{"a":"x","b":2}`) || mustParse(t, `{}`) != "" {
		t.Error("order, repeats or nulls leave a trace")
	}
	for i := 1; i < len(set); i++ { // whatever is left of it must be refused, or be readable
		if cut := set[:i]; cut.IsValid() && !json.Valid(cut.AppendJSON(nil)) {
			t.Errorf("the first %d bytes pass", i)
		}
	}
}

func TestEachLimitHolds(t *testing.T) {
	names := func(n int, value string) string {
		members := make([]string, n)
		for i := range members {
			members[i] = fmt.Sprintf(`"n%d":%s`, i, value)
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	text := func(n int) string { return `"` + strings.Repeat("x", n) + `"` }
	list := func(n int, item string) string { return `{"a":[` + strings.Repeat(item+",", n-1) + item + `]}` }
	for within, past := range map[string]string{
		`{` + text(MaxNameBytes) + `:1}`:   `{` + text(MaxNameBytes+1) + `:1}`,
		`{"a":` + text(MaxTextBytes) + `}`: `{"a":` + text(MaxTextBytes+1) + `}`,
		list(1, text(MaxTextBytes)):        list(1, text(MaxTextBytes+1)),
		list(MaxItems, "0.5"):              list(MaxItems+1, "0.5"),
		list(MaxItems, `"x"`):              list(MaxItems+1, `"x"`),
		names(MaxNames, "1"):               names(MaxNames+1, "1"),
		names(15, text(MaxTextBytes)):      names(16, text(MaxTextBytes)),
		`{"a":1e308}`:                      `{"a":1e309}`,
		`{"a":[1e300]}`:                    `{"a":[1,"x"]}`,
		`{"a":["x"]}`:                      `{"a":["x",1]}`,
		`{"a":[]}`:                         `{"a":[null]}`,
		`{"a":"{}"}`:                       `{"a":{}}`,
		`{" ":1}`:                          `{"":1}`,
	} {
		if !mustParse(t, within).IsValid() {
			t.Errorf("%.50s is not valid", within)
		}
		if _, err := Parse(past); err == nil {
			t.Errorf("%.50s was taken", past)
		}
	}
}

func TestFilters(t *testing.T) {
	set := mustParse(t, hat)
	for where, want := range map[string]bool{
		`{}`: true, `{"tags":"wool","brand":["acme","apex"],"price":{"max":20}}`: true, `{"tags":"wool","brand":"apex"}`: false,
		`{"tags":["silk","<red> \"é\""]}`: true, `{"tags":[]}`: false, `{"tags":"woo"}`: false, `{"colour":"red"}`: false,
		`{"in_stock":true}`: true, `{"in_stock":false}`: false, `{"old":false}`: true, `{"absent":false}`: false, `{"in_stock":"true"}`: false,
		`{"price":19.5}`: true, `{"price":{"min":19.5,"max":19.5}}`: true, `{"price":{"min":20}}`: false, `{"price":[{"max":5},{"min":19}]}`: true,
		`{"sizes":41.1}`: true, `{"sizes":{"min":41.1}}`: true, `{"sizes":41}`: false, `{"ids":16777217}`: true, `{"ids":16777216}`: false,
		`{"code":42}`: false, `{"code":"42"}`: true, `{"cost":{"max":20}}`: true, `{"brand":{"max":20}}`: false, `{"price":["x",19.5]}`: true,
	} {
		f, err := ParseFilter(where)
		if err != nil {
			t.Fatal(where, err)
		}
		if got := f.MayFit(set.Signature()) && f.Fits(set); got != want {
			t.Errorf("%s: got %t", where, got)
		}
	}
	for _, wrong := range []string{`{"a":null}`, `{"a":{}}`, `{"a":{"max":"5"}}`, `{"a":{"max":5,"mni":1}}`, `{"a":[[1]]}`, `{"":1}`,
		`{"a":[` + strings.Repeat("1,", MaxChoices) + `1]}`, `{"a":[` + strings.Repeat(`{"max":1},`, MaxRanges) + `{"max":1}]}`} {
		if _, err := ParseFilter(wrong); err == nil {
			t.Errorf("%.50s was taken", wrong)
		}
	}
}

func TestLongWholeNumbersStayApart(t *testing.T) {
	f, _ := ParseFilter(`{"sku":9007199254740993}`)
	for object, want := range map[string]bool{`{"sku":9007199254740993}`: true, `{"sku":9007199254740992}`: false, `{"sku":[1,9007199254740993]}`: true, `{"sku":1e20}`: false} {
		set := mustParse(t, object)
		if got := f.MayFit(set.Signature()) && f.Fits(set); got != want || mustParse(t, string(set.AppendJSON(nil))) != set {
			t.Errorf("%s: got %t, and it is written as %s", object, got, set.AppendJSON(nil))
		}
	}
}
