package page_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/treeline/internal/testbed"
)

// browser is one tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, path string) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testbed.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("force-prefers-reduced-motion", true)) // dots that glide would keep a core busy
	ctx, stop := context.WithTimeout(context.Background(), 3*testbed.Patience)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testbed.Must(b.t, chromedp.Do(b.ctx, steps...))
}

// helpers are what a condition may call.
const helpers = `
	const $ = (selector) => document.querySelector(selector);
	const all = (selector) => [...document.querySelectorAll(selector)];
	const text = (selector) => $(selector)?.checkVisibility() ? $(selector).textContent : "";
	const box = (node, from, to) => {
		const range = new Range();
		range.setStart(node, from);
		range.setEnd(node, to);
		return range.getBoundingClientRect();
	};
	const texts = (root) => [...root.childNodes].flatMap((node) => node instanceof Text ? [node] : texts(node));
	// leftOf is where a word stands, which must be in one piece.
	const leftOf = (root, word) => texts(root).filter((node) => node.data.includes(word))
		.map((node) => box(node, node.data.indexOf(word), node.data.indexOf(word) + word.length).left)[0];
	// uncut is the parts of an id that can be read whole.
	const uncut = (id) => [...id.children].filter((part) => part.scrollWidth <= part.clientWidth).map((part) => part.textContent).join(" ");
	const inView = (selector) => {
		const box = $(selector).getBoundingClientRect();
		return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight;
	};`

// until waits for an expression to hold. Its %q verbs take the texts.
func (b browser) until(expression string, texts ...any) {
	b.t.Helper()
	expression = fmt.Sprintf(expression, texts...)
	_, err := chromedp.Run(b.ctx, chromedp.PollFunction[chromedp.Void]("() => {"+helpers+"return Boolean("+expression+")}",
		chromedp.WithPollingInterval(25*time.Millisecond), chromedp.WithPollingTimeout(testbed.Patience)))
	if err != nil {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("%s: %v. The page says:\n%s", expression, err, shown)
	}
}

// run runs statements once.
func (b browser) run(statements string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void]("{" + helpers + statements + "; undefined}"))
}

func (b browser) shows(selector, part string) {
	b.t.Helper()
	b.until(`text(%q).includes(%q)`, selector, part)
}

func (b browser) hasFocus(selector string) {
	b.t.Helper()
	b.until(`document.activeElement.matches(%q)`, selector)
}

// hasOpened waits until the panel has all that it will say of a node.
func (b browser) hasOpened(id string) {
	b.t.Helper()
	b.until(`text("#node-id") === %q && text("#node-message") !== "Loading…"`, id)
}

// enter pastes a text into the search box, and presses Enter.
func (b browser) enter(text string) {
	b.t.Helper()
	b.fill("#query", text)
	b.press("\r")
}

// open waits for the node too.
func (b browser) open(id string) {
	b.t.Helper()
	b.enter(id)
	b.hasOpened(id)
}

// fill pastes a text over what a field holds.
func (b browser) fill(selector, text string) {
	b.t.Helper()
	b.run(fmt.Sprintf(`$(%[1]q).focus(); $(%[1]q).value = %[2]q; $(%[1]q).dispatchEvent(new Event("input"))`, selector, text))
}

// doubleClick presses twice at one place, and waits between for what the first press does.
func (b browser) doubleClick(selector string, between func()) {
	b.t.Helper()
	at := evaluate[[2]float64](b, fmt.Sprintf(`($(%[1]q).scrollIntoView({block: "nearest"}), [$(%[1]q).getBoundingClientRect()].flatMap(r => [r.x + r.width / 3, r.y + r.height / 2]))`, selector))
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	between()
	b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
}

func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T]("{"+helpers+expression+"}"))
	testbed.Must(b.t, err)
	return value
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}
