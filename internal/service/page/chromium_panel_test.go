package page_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

func saysWhyThereIsNoVector(_ *testing.T, b browser, _ *site) {
	for _, node := range []struct{ id, cause, edge string }{
		{"nobody", "No edge of the graph has this id", ""},
		{"stranger", "is not tracked. To give it a vector, run “treeline track”", "oak-002"},
		{"user:5", "is tracked, but has no edge", ""},
		{"one-too-many", fmt.Sprintf("TREELINE_MAX_TRACKED=%d is reached", tracked), "oak-002"},
	} {
		b.open(node.id)
		b.shows("#node-message", node.cause)
		b.until(`text("#out .id") === %q && text("#similar") === ""`, node.edge)
	}
}

func keepsARowItsNode(t *testing.T, b browser, s *site) {
	recommend := func(ids ...string) {
		s.edit(t, "node", func(node object) {
			var list []object
			for _, id := range ids {
				list = append(list, object{"id": id, "score": 1})
			}
			node["recommended"] = list
		})
	}
	recommend("first", "second", "third")
	b.open("twin")
	b.shows("#recommended", "third")
	b.do(chromedp.Focus("#recommended button"))
	recommend("third", "second", "first")
	b.until(`document.activeElement.textContent === "3first1.00" && text("#recommended .id") === "third"`)
	recommend("third", "second")
	b.until(`document.activeElement.textContent === "–first"`)
}

func saysThatANodeFailed(t *testing.T, b browser, s *site) {
	b.open("oak-003")
	b.shows("#similar", "oak-")
	s.fail(t, "node")
	b.enter("pine-003")
	b.shows("#node-message", "could not be read (HTTP status 502)")
	b.until(`text("#node-id") === "pine-003" && text("#similar") === ""`)
	s.restore("node")
	b.shows("#similar", "pine-")
	b.until(`text("#node-message") === ""`)
}

func opensAMovingLabel(t *testing.T, b browser, s *site) {
	b.run(`location.hash = ""`)
	b.recordLabels()
	start := time.Now()
	s.edit(t, "map", func(chart object) {
		points := []object{{"id": "spruce-001", "x": -0.9 + 0.3*float64(int(2*time.Since(start).Seconds())%4), "y": 0}}
		for i := range 50 { // other dots lie under its label
			points = append(points, object{"id": fmt.Sprint("still-", i), "x": float64(i)/25 - 1, "y": 0})
		}
		chart["points"], chart["version"], chart["layout"] = points, 0, 0
	})
	// The page presses it, because on a busy machine the label would be gone before a real pointer came.
	b.until(`window.label?.text === "spruce-001" && text("#moving .id") === "spruce-001" && ["pointerdown", "click", "pointerleave"].every(type => {
		const map = $("#map").getBoundingClientRect();
		return $("#map").dispatchEvent(new PointerEvent(type, { clientX: map.left + label.x + 35, clientY: map.top + label.y }));
	})`)
	b.hasOpened("spruce-001")
	b.until(`inView("#node-id")`)

	b.pick("#close")
	b.until(`$("#moving button") && !$("#moving button").focus()`)
	b.press(kb.Enter)
	b.hasOpened("spruce-001")
}

func showsAWeightWhole(_ *testing.T, b browser, _ *site) {
	b.open("stranger")
	b.until(`text("#out .value") === "×1,234"`)
}

func offersTheOtherRows(_ *testing.T, b browser, _ *site) {
	b.open("oak-004")
	b.until(`all("#similar li").length === 6 && text("#similar + .more") === "Show 14 more"`)
	b.pick("#similar + .more")
	b.until(`all("#similar li").length === 20`)
	b.pick("#similar li:last-child button")
	b.until(`text("#node-id") !== "oak-004" && all("#similar li").length === 6 && inView("#node-id")`)
}

// recommendsOnly waits for a list whose ids all start with a prefix.
func (b browser) recommendsOnly(prefix string) {
	b.t.Helper()
	b.until(`text("#recommended") && all("#recommended button > .id").every(id => id.textContent.startsWith(%q))`, prefix)
}

func triesASessionAndAFilter(_ *testing.T, b browser, _ *site) {
	// An item that no edge leads to has no reason.
	const reasons = `$(".because") && all(".because .id").every(id => id.textContent === %q)`
	b.open("user:50")
	b.until(reasons, "elm-001")
	b.until(`all(".because .id").every(id => uncut(id) === "elm-001")`)

	b.fill("#session", "cedar-001, nobody")
	b.pick("#alone")
	b.pick("#try [type=submit]")
	b.until(reasons, "cedar-001")
	b.shows("#recommended-note", "The graph has no “nobody”")

	b.fill("#match", "birch-*")
	b.press(kb.Enter)
	b.recommendsOnly("birch-")
	b.shows("#curl", `/v1/recommend' -d '{"items":["cedar-001","nobody"],"match":["birch-*"],"explain":true}'`)

	b.fill("#match", strings.Repeat("x", 300))
	b.press(kb.Enter)
	b.until(`text("#recommended-note").includes("match: a pattern must have") && text("#recommended") === ""`)
	b.until(`document.documentElement.scrollWidth <= innerWidth`)
	b.pick("#try [type=reset]")
	b.until(reasons, "elm-001")
}

func showsAttributesAndFiltersByThem(_ *testing.T, b browser, _ *site) {
	b.open("newcomer")
	b.shows("#node-message", "It has attributes, but no edge")
	b.until(`all("#attributes dt, #attributes dd").map(part => part.textContent).join("|") === %q`, "<i>|"+markup+"|embedding|5 numbers|tags|red, wool")
	b.until(`!$("#made, #attributes i") && document.documentElement.scrollWidth <= innerWidth`)

	b.open("oak-008")
	b.shows("#attributes", "speciesoak")
	b.fill("#where", `{"species": elm}`)
	b.press(kb.Enter)
	b.shows("#recommended-note", "where: must be JSON")
	b.fill("#where", `{"species": "elm"}`)
	b.press(kb.Enter)
	b.recommendsOnly("elm-")
	b.shows("#curl", `"where":{"species":"elm"}`)
	b.pick("#try [type=reset]")
	b.shows("#recommended", "oak-")
}

// keepsTheCommandText has a shell read the line, with a curl that only prints its arguments.
func keepsTheCommandText(t *testing.T, b browser, s *site) {
	b.run(fmt.Sprintf(`location.hash = new URLSearchParams({node: %q})`, shellText))
	b.until(`text("#node-id").endsWith(%q) && text("#curl")`, `\u202e\u000a!`)
	b.fill("#session", `a\,b, '; echo x; ', `+markup+", "+hebrew)
	b.press(kb.Enter)
	b.shows("#recommended-note", "The graph has no")
	b.each(func(tab *tab) error {
		if err := tab.hand.reach(tab, "#curl"); err != nil {
			return err
		}
		line, err := await[string](tab, `getSelection().toString()`)
		if err != nil {
			return err
		}
		out, err := exec.CommandContext(t.Context(), "sh", "-c", `curl() { printf '%s\n' "$@"; }; `+line).Output()
		body, found := strings.CutPrefix(string(out), s.url+"/v1/recommend\n-d\n")
		var request vectors.RecommendRequest
		err = errors.Join(err, json.Unmarshal([]byte(body), &request))
		intact := found && request.Node == shellText && slices.Equal(request.Items, []string{"a,b", "'; echo x; '", markup, hebrew})
		return errors.Join(err, testbed.Unless(intact, "%s gives curl %s", line, out))
	})
	b.until(`document.scripts.length === 1 && !$("#made")`)
	b.pick("#try [type=reset]")
}
