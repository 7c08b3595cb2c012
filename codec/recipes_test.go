package codec

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheRecipesOfTheManual(t *testing.T) {
	page, err := os.ReadFile("../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	const at = `"2026-03-01T11:00:00Z"`
	image := func(dst string) string { return `"NewImage":{"follower":{"S":"a"},"followee":{"S":"` + dst + `"}}` }
	cases := map[string]struct {
		values []string
		want   map[string]float64
	}{
		"DynamoDB Streams": {[]string{
			`{"eventName":"INSERT","dynamodb":{"Keys":{"p":{"S":"1"},"s":{"N":"1"}},` + image("b") + `}}`,
			`{"eventName":"INSERT","dynamodb":{"Keys":{"p":{"S":"1"},"s":{"N":"2"}},` + image("c") + `}}`,
			`{"eventName":"MODIFY","dynamodb":{"Keys":{"s":{"N":"1"},"p":{"S":"1"}},` + image("d") + `}}`,
			`{"eventName":"REMOVE","dynamodb":{"Keys":{"p":{"S":"1"},"s":{"N":"2"}}}}`,
		}, map[string]float64{"a>d": 1}},
		"Segment": {[]string{
			`{"type":"identify","userId":"a"}`, `{"type":"track","event":"Signed In","userId":"a"}`,
			`{"type":"track","event":"Product Viewed","anonymousId":"x","properties":{"product_id":1},"timestamp":` + at + `}`,
			`{"type":"track","event":"Product Viewed","userId":null,"anonymousId":"x","properties":{}}`,
			`{"type":"track","event":"Order Completed","userId":"a","properties":{"products":[{"product_id":1},{"product_id":2}]}}`,
		}, map[string]float64{"user:x>item:1": 1, "user:a>item:1": 10, "user:a>item:2": 10}},
		"CloudEvents": {[]string{`{"user":1,"item":2}`}, map[string]float64{"1>2": 1}},
		"A warehouse export": {[]string{
			`{"customer_id":"1","sku":"a","quantity":"2","price":"1.5","ordered_at":` + at + `}`, `{"customer_id":"","quantity":"2"}`, `{"customer_id":1,"quantity":-1}`,
		}, map[string]float64{"user:1>item:a": 3}},
		"Delta Lake's change feed": {[]string{
			`{"id":1,"src":1,"dst":2,"_change_type":"insert"}`, `{"id":1,"src":1,"dst":3,"_change_type":"update_postimage"}`,
			`{"id":1,"src":1,"dst":2,"_change_type":"update_preimage"}`,
		}, map[string]float64{"1>3": 1}},
	}
	setting := regexp.MustCompile(` TREELINE_(\w+=)(?:'([^']*)'|(\S+))`)
	for _, recipe := range strings.Split(string(page), "\n## ")[1:] {
		title, _, _ := strings.Cut(recipe, "\n")
		var pairs []string
		for _, match := range setting.FindAllStringSubmatch(recipe, -1) {
			pairs = append(pairs, strings.Join(match[1:], ""))
		}
		m := newReplica(t, pairs...)
		for _, value := range cases[title].values {
			record := m.record("", value)
			record.Headers = map[string]string{"ce_type": "shop.item.saved"}
			m.mustRead(record)
		}
		if m.expect(cases[title].want); len(cases[title].values) == 0 {
			t.Errorf("the recipe %q is not tried", title)
		}
	}
}
