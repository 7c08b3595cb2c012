package page_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

// TestThePageInChromium takes one tab through every case, since starting a browser and a deployment is most of the cost.
func TestThePageInChromium(t *testing.T) {
	chromium := testbed.Need(t, "chromium")
	s := startSite(t)
	b := newBrowser(t, chromium)
	console := chromedp.Console(b.ctx)
	type check struct {
		name string
		run  func(*testing.T, browser, *site)
	}
	runAt := func(width int64, checks ...check) {
		b.do(chromedp.EmulateViewport(width, 800))
		for _, c := range checks {
			passed := t.Run(fmt.Sprint(width, "/", c.name), func(t *testing.T) { c.run(t, browser{t, b.ctx}, s) })
			if !passed {
				t.FailNow()
			}
		}
	}
	b.do(chromedp.Navigate(s.url))
	runAt(1280, check{"figures", showsFigures}, check{"stages", showsEveryStage}, check{"markup", keepsIDsText},
		check{"typed id", opensTheTypedID}, check{"no vector", saysWhyThereIsNoVector}, check{"focus", keepsTheFocus},
		check{"rows", keepsARowItsNode}, check{"failure", saysThatANodeFailed}, check{"leaves", reachesEachLeaf},
		check{"rate", startsTheRateWithTheStream})
	for _, width := range []int64{1280, 390} {
		runAt(width, check{"ranks", opensAtRankOne}, check{"long ids", cutsTheMiddle}, check{"labels", opensAMovingLabel})
	}
	runAt(390, check{"Redis", waitsForRedis}, check{"offline", agesWhileOffline}, check{"standby", showsTheDeployment})
	runAt(340, check{"narrow", func(_ *testing.T, b browser, _ *site) { b.until(`document.documentElement.scrollWidth <= innerWidth`) }})
	b.until(`performance.getEntriesByType("resource").every(entry => entry.name.startsWith(%q))`, s.url+"/")

	const last = "the test is over"
	b.until(`!console.log(%q)`, last)
	for message, err := range console {
		testbed.Must(t, err)
		if strings.Contains(message.Text, last) {
			break
		}
		if message.IsException() || message.Source == "security" {
			t.Errorf("the console says: %s", message)
		}
	}
}

func showsFigures(t *testing.T, b browser, _ *site) {
	b.shows("#role", "leader")
	version, err := chromedp.Run(b.ctx, chromedp.TextContent("#version"))
	testbed.Must(t, err)
	b.until(`Number(text("#version")) > Number(%q)`, version)
	b.until(`parseInt(text("#landmarks")) > 0 && $("#tree .leaf")`)
	b.until(`$("#map").getContext("2d").getImageData(0, 0, $("#map").width, $("#map").height).data.filter(Boolean).length > 10000`)
	b.shows(".legend", "A trail follows")
	b.shows("#tree-legend", "orange past the line")
}

// The basis was fitted at the start, so factor is not of the last window.
func showsEveryStage(_ *testing.T, b browser, _ *site) {
	for _, stage := range []string{"graph", "push", "factor", "lists", "redis", "topic"} {
		b.until(`all("#stages div").some(row => new RegExp(%q).test(row.textContent))`, "^"+stage+`[\d.]+ m?s(just now|\d+ \w+ ago)$`)
	}
}

func keepsIDsText(_ *testing.T, b browser, _ *site) {
	b.do(chromedp.SendKeys("#query", "<script>"))
	b.until(`text("#matches .id") === %q`, markup)
	b.do(chromedp.Click("#matches button"))
	b.hasOpened(markup)
	b.until(`document.title === %q`, markup+" · Treeline")
	b.enter("twin")
	b.shows("#similar", markup)
	b.shows("#out", markup)
	b.until(`document.title === "twin · Treeline" && document.scripts.length === 1 && !$("#made")`)
}

func opensTheTypedID(_ *testing.T, b browser, _ *site) {
	for _, typed := range [][2]string{{"user:5", "user:5"}, {"Bob", "bob"}, {" Bobby ", "Bobby"}, {"OAK-00", "OAK-00"}, {"OAK-001", "oak-001"}} {
		b.enter(typed[0])
		b.hasOpened(typed[1])
	}
	for _, list := range []string{"#similar", "#recommended", "#out"} {
		b.shows(list, "oak-")
	}
}

func saysWhyThereIsNoVector(_ *testing.T, b browser, _ *site) {
	for _, node := range []struct{ id, cause, edge string }{
		{"nobody", "No edge of the graph has this id", ""},
		{"stranger", "is not tracked. To give it a vector, run “treeline track”", "oak-002"},
		{"user:5", "is tracked, but has no edge", ""},
		{"one-too-many", "TREELINE_MAX_TRACKED=969 is reached", "oak-002"},
	} {
		b.enter(node.id)
		b.shows("#node-message", node.cause)
		b.until(`text("#out .id") === %q && text("#similar") === ""`, node.edge)
	}
}

func keepsTheFocus(_ *testing.T, b browser, _ *site) {
	b.do(chromedp.SendKeys("#query", "user:5"))
	b.shows("#matches", "user:51")
	b.press(kb.ArrowDown)
	b.hasFocus("#matches button")
	b.press(kb.Escape)
	b.hasFocus("#query")
	b.until(`text("#matches") === ""`)

	b.press("0")
	b.until(`text("#matches") === "1user:50"`)
	b.press(kb.ArrowDown + kb.Enter)
	b.hasOpened("user:50")
	b.hasFocus("#node-id")
	b.do(chromedp.Focus("#out button"))
	b.press(kb.Enter)
	b.hasOpened("elm-001")
	b.hasFocus("#node-id")
	b.press(kb.Tab + kb.Enter) // on Close
	b.hasFocus("#query")
	b.until(`text("#node-id") === "" && document.title === "Treeline"`)

	b.enter("bob")
	b.hasFocus("#query")
	b.do(chromedp.Focus("#close"))
	b.press(kb.Escape)
	b.hasFocus("#query")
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
	b.enter("twin")
	b.shows("#recommended", "third")
	b.do(chromedp.Focus("#recommended button"))
	recommend("third", "second", "first")
	b.until(`document.activeElement.textContent === "3first1.00" && text("#recommended .id") === "third"`)
	recommend("third", "second")
	b.until(`document.activeElement.textContent === "–first"`)
}

func saysThatANodeFailed(t *testing.T, b browser, s *site) {
	b.enter("oak-003")
	b.shows("#similar", "oak-")
	s.fail(t, "node")
	b.enter("pine-003")
	b.shows("#node-message", "could not be read (HTTP status 502)")
	b.until(`text("#node-id") === "pine-003" && text("#similar") === ""`)
	s.restore("node")
	b.shows("#similar", "pine-")
	b.until(`text("#node-message") === ""`)
}

func reachesEachLeaf(t *testing.T, b browser, s *site) {
	grow := func(columns int) {
		s.edit(t, "status", func(status object) {
			status["tree"] = object{"due_at": 0.3, "branches": [][]object{
				{{"columns": 9, "drift": 0.1}, {"columns": columns, "drift": 0}}, {{"columns": 7, "drift": 0.4}, {"columns": 0, "drift": 0}},
			}}
		})
	}
	grow(0)
	b.shows("#leaf-note", "Leaf 3 has drifted most: 40% drift")
	grow(5)
	b.shows("#tree-note", "3 of 4 leaves")
	b.shows("#leaf-note", "Leaf 3 has drifted most")
	b.do(chromedp.Focus("#tree"))
	for _, leaf := range []string{"Leaf 1: 10% drift", "Leaf 2: 0% drift", "Leaf 3: 40% drift", "Leaf 3: 40% drift"} {
		b.shows("#leaf-note", leaf)
		b.press(kb.ArrowRight)
	}
	b.do(chromedp.Click("#tree"))
	b.shows("#leaf-note", "Leaf 2: 0% drift")
}

func startsTheRateWithTheStream(t *testing.T, b browser, s *site) {
	s.edit(t, "status", func(status object) { status["role"], status["events_per_second"] = service.CatchingUp, 90_000 })
	b.shows("#rate", "90,000")
	s.edit(t, "status", func(status object) { status["events_per_second"] = 77 })
	b.until(`text("#rate") === "77" && $("#rate-line").getBBox().height === 0`)
}

func opensAtRankOne(_ *testing.T, b browser, _ *site) {
	b.enter("oak-004")
	b.until(`all("#similar li").length === 20`)
	b.do(chromedp.Click("#similar li:last-child button"))
	b.until(`text("#node-id") !== "oak-004" && text("#similar .rank") === "1" && $("#similar").scrollTop === 0 && inView("#node-id")`)
}

func cutsTheMiddle(_ *testing.T, b browser, _ *site) {
	const showsBothEnds = `[$(%q)].every(id => id && id.firstChild.scrollWidth > id.firstChild.clientWidth && id.firstChild.clientWidth > 20 &&
		/item-000\d$/.test(id.lastChild.textContent) && id.lastChild.getBoundingClientRect().right <= id.parentNode.getBoundingClientRect().right)`
	b.recordLabels()
	b.enter(longStart + "0001")
	b.until(showsBothEnds, "#similar .id")
	b.until(showsBothEnds, "#out .id")
	b.until(`/^https.*….*item-0001$/.test(window.label?.text)`)
	b.do(chromedp.SendKeys("#query", "utensils"))
	b.until(showsBothEnds, "#matches .id")
	b.press(kb.Escape + kb.Escape)
}

// recordLabels keeps the last label that the map drew in window.label.
func (b browser) recordLabels() {
	b.run(`$("#map").getContext("2d").fillText = function (text, x, y) {
		window.label = { text, x, y };
		CanvasRenderingContext2D.prototype.fillText.call(this, text, x, y);
	}`)
}

func opensAMovingLabel(t *testing.T, b browser, s *site) {
	b.do(chromedp.Click("#close"))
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

	b.do(chromedp.Click("#close"))
	b.until(`$("#moving button") && !$("#moving button").focus()`)
	b.press(kb.Enter)
	b.hasOpened("spruce-001")
}

func waitsForRedis(t *testing.T, b browser, s *site) {
	testbed.Must(t, s.Redis.Do(t.Context(), "client", "pause", testbed.Patience.Milliseconds(), "write").Err())
	defer func() { testbed.Must(t, s.Redis.Do(t.Context(), "client", "unpause").Err()) }()
	b.until(`/rediswaitingfor \d+ s/.test(text("#stages")) && /^Waiting for Redis for \d+ s/.test(text("#notice"))`)
}

func agesWhileOffline(t *testing.T, b browser, s *site) {
	b.until(`text("#lag-note") === "newest event just now" && !$("#stages .warning")`)
	s.fail(t, "status")
	b.shows("#role", "unreachable")
	b.run(`scrollTo(0, document.body.scrollHeight)`)
	b.until(`/^newest event \d+ s ago$/.test(text("#lag-note")) && /^No answer from the service for [1-9]/.test(text("#notice"))`)
	b.until(`scrollY > innerHeight && inView("#notice")`)
	s.restore("status")
	b.shows("#role", "leader")
}

// showsTheDeployment opens a shared link on a phone, at the member that publishes nothing.
func showsTheDeployment(t *testing.T, b browser, s *site) {
	s.shown.Store(s.standby)
	b.do(chromedp.Navigate(s.url + "/?anew#node=maple-007"))
	b.shows("#role", "standby")
	for _, list := range []string{"#similar", "#recommended", "#out"} {
		b.shows(list, "maple-")
	}
	b.until(`["#query", "#node-id", "#similar"].every(inView) && document.documentElement.scrollWidth <= innerWidth`)
	for i, member := range []*service.Service{s.leader, s.other} {
		_, port, err := net.SplitHostPort(member.Addr().String())
		testbed.Must(t, err)
		b.shows(fmt.Sprintf("#shards tr:nth-child(%d)", i+1), ":"+port)
	}
	b.shows("#hits", "%")
	b.shows("#landmarks-note", "fit to the space")
	b.shows("#map-note", fmt.Sprint(tracked, " nodes"))
	b.do(chromedp.SendKeys("#query", "maple-"))
	b.shows("#matches-note", "and 108 more")
}
