package page_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/treeline/internal/testbed"
)

func keepsIDsText(_ *testing.T, b browser, _ *site) {
	b.fill("#query", "<script>")
	b.until(`text("#matches .id") === %q`, markup)
	b.pick("#matches button")
	b.hasOpened(markup)
	b.until(`document.title === %q`, markup+" · Treeline")
	b.open("twin")
	b.pick("#similar + .more")
	b.shows("#similar", markup)
	b.shows("#out", markup)
	b.until(`document.title === "twin · Treeline" && document.scripts.length === 1 && !$("#made")`)
}

func opensTheTypedID(_ *testing.T, b browser, _ *site) {
	for _, typed := range [][2]string{{"user:5", "user:5"}, {"Bob", "bob"}, {" Bobby ", "Bobby"}, {"OAK-001", "oak-001"}} {
		b.enter(typed[0])
		b.hasOpened(typed[1])
	}
	for _, list := range []string{"#similar", "#recommended", "#out"} {
		b.shows(list, "oak-")
	}
}

func keepsTheFocus(_ *testing.T, b browser, _ *site) {
	b.fill("#query", "user:5")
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

	b.open("bob")
	b.hasFocus("#query")
	b.do(chromedp.Focus("#close"))
	b.press(kb.Escape)
	b.hasFocus("#query")
}

func cutsTheMiddle(_ *testing.T, b browser, _ *site) {
	const showsBothEnds = `[$(%q)].every(id => id && /^https/.test(id.firstChild.textContent) && id.firstChild.clientWidth > 20 && /000\d$/.test(uncut(id)))`
	b.recordLabels()
	b.open(longStart + "0001")
	b.until(showsBothEnds, "#similar .id")
	b.until(showsBothEnds, "#out .id")
	b.until(`/^https.*….*item-0001$/.test(window.label?.text)`)
}

// recordLabels keeps the last label that the map drew in window.label.
func (b browser) recordLabels() {
	b.run(`$("#map").getContext("2d").fillText = function (text, x, y) {
		window.label = { text, x, y };
		CanvasRenderingContext2D.prototype.fillText.call(this, text, x, y);
	}`)
}

func showsWhereIDsDiffer(_ *testing.T, b browser, _ *site) {
	b.fill("#query", "index")
	b.until(`all("#matches .id").map(id => uncut(id).match(/\b(red|tan|\d|index)\b/g)?.join("")).join() === %q`,
		"red0index,red1index,red2index,tan0index,tan1index,tan2index")
	b.pick("#matches button")
	b.hasOpened(pageID(0))
	b.until(`all("#out .id").map(id => uncut(id).match(/\b\d\b/)).sort().join() === "0,2"`)
}

func showsRightToLeftNamesInPlace(_ *testing.T, b browser, _ *site) {
	const inOrder = `[$(%q)].every(id => id && %q.split(" ").map(word => leftOf(id, word)).every((left, i, all) => i === 0 || left > all[i - 1]))`
	for id, fromTheLeft := range map[string]string{hebrew: "user עולם שלום 42", arabic: "user الرحمن عبد محمد 7"} {
		b.fill("#query", id[:len("user:")+4])
		b.until(inOrder, "#matches .id", fromTheLeft)
		b.pick("#matches button")
		b.hasOpened(id)
		b.until(inOrder, "#node-id", fromTheLeft)
	}
}

func keepsAFragment(_ *testing.T, b browser, _ *site) {
	b.open("bob")
	b.enter("obby")
	b.shows("#matches-note", "No id is exactly that")
	b.until(`$("#query").value === "obby" && text("#matches .id") === "Bobby" && text("#node-id") === "bob"`)

	b.press(kb.ArrowDown)
	b.hasFocus("#matches button")
	b.press("x")
	b.until(`$("#query").value === "obbyx" && text("#matches-note").startsWith("No tracked node")`)

	b.enter("obby")
	b.pick("#matches button")
	b.hasOpened("Bobby")
}

func findsAnIDWithNoEdge(_ *testing.T, b browser, _ *site) {
	b.fill("#query", "er:5")
	b.until(`all("#matches .id").map(id => id.textContent).join() === "user:5,user:50,user:51"`)
	b.pick("#matches button")
	b.shows("#node-message", "is tracked, but has no edge")
}

func opensWhatIsPickedTwice(_ *testing.T, b browser, _ *site) {
	pickTwice := func(selector, id string) {
		b.pick(selector)
		b.hasOpened(id)
		b.each(func(tab *tab) error { return tab.hand.repeat(tab) })
		b.until(`location.hash === %q`, "#node="+id)
	}
	b.open("oak-007")
	b.fill("#query", "pine-01")
	b.shows("#matches", "pine-015")
	pickTwice("#matches li:nth-child(6) button", "pine-015")
	b.open("user:50")
	pickTwice("#out button", "elm-001")
}

func keepsTheLaterChoice(t *testing.T, b browser, s *site) {
	b.open("user:51")
	asked, dropped := make(chan bool, len(b.tabs)), make(chan bool, len(b.tabs))
	s.replace(t, "search", func(_ http.ResponseWriter, r *http.Request) {
		asked <- true
		<-r.Context().Done()
		dropped <- true
	})
	b.run(`$("#query").value = "bob"; $("#query").focus()`)
	b.press(kb.Enter)
	testbed.Eventually(t, func() error { return testbed.Unless(len(asked) == len(b.tabs), "nothing was sought") })
	b.pick("#out button")
	testbed.Eventually(t, func() error {
		return testbed.Unless(len(dropped) == len(b.tabs), "the page still waits for the search")
	})
	b.hasOpened("elm-001")
}
