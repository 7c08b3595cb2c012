package page_test

import (
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func showsFigures(_ *testing.T, b browser, _ *site) {
	b.shows("#role", "leader")
	b.run(`window.firstVersion = Number(text("#version"))`)
	b.until(`Number(text("#version")) > firstVersion`)
	b.until(`$("#tracked.warning") && text("#tracked-note").startsWith("1 more is past the limit")`)
	b.until(`parseInt(text("#landmarks")) > 0 && $("#tree .leaf")`)
	b.until(`$("#map").getContext("2d").getImageData(0, 0, $("#map").width, $("#map").height).data.filter(Boolean).length > 10000`)
	b.shows(".legend", "A trail follows")
	b.shows("#tree-legend", "Past the line")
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
	b.shows("#worst-leaf", "Leaf 3 has drifted most: 40% drift")
	grow(5)
	b.shows("#tree-note", "3 of 4 leaves")
	b.shows("#worst-leaf", "Leaf 3 has drifted most")
	b.until(`all("#tree text").map(number => number.textContent).join() === "1,2,3"`)
	b.each(func(tab *tab) error { return keyboard{}.reach(tab, "#tree") })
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

func waitsForRedis(t *testing.T, b browser, s *site) {
	testbed.Must(t, s.Redis.Do(t.Context(), "client", "pause", testbed.Patience.Milliseconds(), "write").Err())
	defer func() { testbed.Must(t, s.Redis.Do(t.Context(), "client", "unpause").Err()) }()
	b.until(`/waiting for \d+ s/.test(text("#stages")) && /Waiting for Redis for \d+ s/.test(text("#notice"))`)
}

func agesWhileOffline(t *testing.T, b browser, s *site) {
	b.until(`text("#lag-note") === "newest event just now" && !$("#stages .warning")`)
	s.fail(t, "status")
	b.run(`$("#notice").style.order = ""`)
	b.shows("#role", "unreachable")
	b.run(`scrollTo(0, document.body.scrollHeight)`)
	b.until(`/^newest event \d+ s ago$/.test(text("#lag-note")) && /No answer from the service for [1-9]/.test(text("#notice"))`)
	b.until(`!inView("header") && inView("#notice")`)
	b.isLegible()
	s.restore("status")
	b.shows("#role", "leader")
}

// showsTheDeployment opens a shared link at the member that publishes nothing.
func showsTheDeployment(t *testing.T, b browser, s *site) {
	s.shown.Store(s.standby)
	b.visit(s.url + "/?standby#node=maple-007")
	b.shows("#role", "standby")
	for _, list := range []string{"#similar", "#recommended", "#out"} {
		b.shows(list, "maple-")
	}
	b.until(`["#query", "#node-id", "#similar"].every(inView) && document.documentElement.scrollWidth <= innerWidth`)
	for i, m := range []*member{s.leader, s.other} {
		_, port, err := net.SplitHostPort(m.Addr().String())
		testbed.Must(t, err)
		b.shows(fmt.Sprintf("#shards tr:nth-child(%d)", i+1), ":"+port)
	}
	b.shows("#hits", "%")
	b.until(`Number(text("#fit")) > 0 && Number(text("#vectors")) === %d`, tracked)
	b.shows("#stages", "not on a standby")
	b.shows("#map-note", fmt.Sprint(tracked, " nodes"))
	b.fill("#query", "maple-")
	b.shows("#matches-note", "12 more")
	b.press(kb.Escape)
	b.fill("#match", "pine-*")
	b.press(kb.Enter)
	b.recommendsOnly("pine-")
}

func sharesOutRecentTime(t *testing.T, b browser, s *site) {
	const row = `all("#stages div").some(row => new RegExp(%q).test(row.textContent))`
	for _, stage := range []string{"graph", "push", "lists", "redis", "topic"} {
		b.until(row, "^"+stage+`<?\d+%<?[\d.]+ m?s, (just now|\d+ \w+ ago)$`)
	}
	stage := func(name string, recent, last float64) object {
		return object{"name": name, "recent_seconds": recent, "seconds": last, "at": time.Now().Add(-time.Hour)}
	}
	s.tell(t, object{"stages": []object{stage("factor", 0, 9), stage("push", 3, 0.1), stage("redis", 1, 0.2)}})
	b.until(row, "^factor–9.0 s, 60 min ago")
	b.until(`all("#stages .bar").map(bar => bar.style.getPropertyValue("--share")).join() === %q`, "0%,75%,0%,0%,0%,0%,0%,25%,0%,0%")
}

func showsWhatIsDueOfABacklog(t *testing.T, b browser, s *site) {
	s.tell(t, object{"sweep_backlog": tracked, "sweep_due": 7})
	b.until(`text("#sweep") === "7" && text("#sweep-note").includes("the rest in turn")`)
	s.tell(t, object{"method": "nrp", "sweep_backlog": tracked, "sweep_due": 0})
	b.until(`text("#sweep") === "%d" && text("#sweep-note").includes("NRP’s next run")`, tracked)
}

// warnsOf waits until just these figures warn.
func (b browser) warnsOf(ids string) {
	b.t.Helper()
	b.until(`all(".figures .warning:not([id$=note])").map(figure => figure.id).join() === %q`, ids)
}

// warnsWhereAnAlertWould edits the status, since most limits lie far beyond a test's graph and time.
func warnsWhereAnAlertWould(t *testing.T, b browser, s *site) {
	ago := func(minutes time.Duration) time.Time { return time.Now().Add(-minutes * time.Minute) }
	lists := func(missing int) object {
		return object{"backlog": 9, "missing": missing, "tested": 8, "hits": 2, "popular_hits": 1}
	}
	s.tell(t, object{
		"space_fit": 0.599, "sweep_backlog": 20000, "sweep_due": 10001, "lag": 50001, "lists": lists(1001), "over_limit": 1,
		"rejected": 2, "rejected_at": ago(0), "checkpoint_at": ago(16),
	})
	b.warnsOf("rate,lag,edges,tracked,sweep,fit,backlog")
	b.until(`text("#fit") === "0.59" && text("#fit-note").includes("retrain") && text("#hits") === %q`, "25.0%")
	b.isLegible()

	s.tell(t, object{
		"space_fit": 0.6, "sweep_backlog": 43, "sweep_due": 43, "lag": 50000, "lists": lists(1000), "over_limit": 0, "unseen": 5,
		"rejected": 2, "rejected_at": ago(16), "checkpoint_at": ago(0),
	})
	b.until(`text("#fit") === "0.60" && !$(".figures .warning")`)
}

func keepsTheWorstLeafUnderAFinger(_ *testing.T, b browser, _ *site) {
	b.shows("#tree-note", "of 64 leaves") // not the edited tree of another check, whose leaves would go from under the finger
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, 0, 0), chromedp.Blur("#tree"))
	b.run(`for (const type of ["pointerdown", "pointermove", "pointercancel"]) $("#tree").dispatchEvent(new PointerEvent(type, {pointerType: "touch"}))`)
	b.until(`text("#worst-leaf").includes("has drifted most") && !$("#tree .picked")`)
	b.do(chromedp.Tap("#tree"))
	b.until(`text("#worst-leaf").includes("has drifted most") && text("#leaf-note").startsWith("Leaf")`)
}

func hasContrast(_ *testing.T, b browser, _ *site) {
	b.open("oak-006")
	b.until(`$("#role.ready")`)
	b.isLegible()
}

// isLegible checks that all text has the contrast that WCAG asks for, in both colour schemes.
func (b browser) isLegible() {
	b.t.Helper()
	const findFaint = `
		const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
		const luminance = (layers) => {
			for (const [colour, opacity] of layers) Object.assign(pen, {fillStyle: colour, globalAlpha: opacity}).fillRect(0, 0, 1, 1);
			const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
			return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
		};
		const styles = (element) => element ? [...styles(element.parentElement), getComputedStyle(element)] : [];
		const dark = [...document.styleSheets[0].cssRules].find((rule) => rule.media).media;
		["all", "not all"].flatMap((medium) => {
			dark.mediaText = medium;
			return texts(document.body).filter((node) => node.data.trim() && node.parentElement.checkVisibility()).filter((node) => {
				const above = styles(node.parentElement);
				const ground = above.map((style) => [style.backgroundColor, 1]);
				const ratio = luminance(ground) / luminance([...ground, [above.at(-1).color, above.reduce((all, style) => all * style.opacity, 1)]]);
				return Math.max(ratio, 1 / ratio) < 4.5;
			}).map((node) => node.data);
		})`
	b.each(func(tab *tab) error {
		faint, err := evaluate[[]string](tab, findFaint)
		return errors.Join(err, testbed.Unless(len(faint) == 0, "these are too faint: %q", faint))
	})
}

// outlastsAMemberWithoutRedis looks from a standby, to which that member is as good as dead, and then from the member itself.
func outlastsAMemberWithoutRedis(_ *testing.T, b browser, s *site) {
	s.other.redis.SetDown(true)
	b.until(`/Nothing has been published in shard 1 for \d+ s/.test(text("#notice")) && !$("#role.ready") &&
		$("#shards tr:nth-child(2).warning") && !text(".figures").includes("up to date")`)

	s.shown.Store(s.other)
	b.visit(s.url + "/?cut#node=larch-007")
	b.until(`/Waiting for Redis for \d+ s. This member cannot publish/.test($("#notice").innerText) && !$("#notice").innerText.includes("Redis at")`)
	b.shows("#node-message", "cannot be read from Redis")
	b.until(`text("#out").includes("larch-") && text("#recommended").includes("larch-") && text("#similar") === ""`)
	b.shows("#map-empty", "Redis")
	b.pick("#notice summary")
	b.until(`text("#errors").match(/Redis at/g)?.length === 1 && !$("#role.ready")`)

	s.other.redis.SetDown(false)
	b.until(`text("#notice") === "" && $("#role.ready") && text("#similar") && text("#map-note")`)
}
