package page_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"

	"example.com/treeline/internal/testbed"
)

// browser is headless Chromium with a tab for each way of input at each width. Every step is taken in all of them at
// once, so a check is written once, and its waits and its changes to the service are shared.
type browser struct {
	t    *testing.T
	tabs []*tab
}

type tab struct {
	name string
	ctx  context.Context
	hand hand
}

func newBrowser(t *testing.T, path string) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testbed.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-features", "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI"), // each is a page of the browser's own
		chromedp.Flag("disable-software-rasterizer", true), chromedp.Flag("process-per-site", true),
		chromedp.Flag("force-prefers-reduced-motion", true)) // dots that glide would keep a core busy
	ctx, stop := context.WithTimeout(context.Background(), 5*testbed.Patience)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	b := browser{t: t}
	for _, width := range []int64{1280, 390} {
		for name, hand := range map[string]hand{"mouse": &mouse{}, "keyboard": keyboard{}} {
			ctx, stop = chromedp.NewContext(ctx, chromedp.WithNewWindow(false))
			t.Cleanup(stop)
			testbed.Must(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, 800)))
			// Otherwise only the last tab would be visible, and have the focus.
			_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
			testbed.Must(t, err)
			b.tabs = append(b.tabs, &tab{fmt.Sprintf("by %s at %d px", name, width), ctx, hand})
		}
	}
	return b
}

// each takes a step in all tabs, and ends the test if it fails in any.
func (b browser) each(step func(*tab) error) {
	b.t.Helper()
	failures := make([]error, len(b.tabs))
	var running sync.WaitGroup
	for i, tab := range b.tabs {
		running.Go(func() {
			if err := step(tab); err != nil {
				shown, _ := evaluate[string](tab, "document.body.innerText.replaceAll('\\n', ' | ')")
				failures[i] = fmt.Errorf("%s: %w. The page says: %s", tab.name, err, shown)
			}
		})
	}
	running.Wait()
	testbed.Must(b.t, errors.Join(failures...))
}

// helpers are what an expression may call.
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
	};
	// pointOn scrolls to an element and gives a point on it, unless it is hidden or covered.
	const pointOn = (element) => {
		if (!element?.checkVisibility()) return false;
		element.scrollIntoView({block: "nearest"});
		const {x, y, width, height} = element.getBoundingClientRect();
		const point = [x + width / 3, y + height / 2];
		return element.contains(document.elementFromPoint(...point)) && point;
	};
	// tabsTo counts the presses of Tab from the focus to an element. Those with Shift are negative.
	const tabsTo = (element) => {
		const stops = all("*").filter((one) => one === document.activeElement || one.tabIndex >= 0 && one.checkVisibility());
		return stops.includes(element) && [stops.indexOf(element) - stops.indexOf(document.activeElement)];
	};`

func evaluate[T any](tab *tab, statements string) (T, error) {
	return chromedp.Run(tab.ctx, chromedp.Evaluate[T]("{"+helpers+statements+"}"))
}

// await returns the first value of an expression that counts as true.
func await[T any](tab *tab, expression string) (T, error) {
	value, err := chromedp.Run(tab.ctx, chromedp.PollFunction[T]("() => {"+helpers+"return "+expression+"}",
		chromedp.WithPollingInterval(25*time.Millisecond), chromedp.WithPollingTimeout(testbed.Patience)))
	if err != nil {
		err = fmt.Errorf("%s: %w", expression, err)
	}
	return value, err
}

// hand is a way of input.
type hand interface {
	// reach goes to an element. A field then has the focus.
	reach(tab *tab, selector string) error
	// pick goes to a control, and works it.
	pick(tab *tab, selector string) error
	// repeat is the second half of a double click or press.
	repeat(tab *tab) error
}

type mouse struct{ at [2]float64 }

func (m *mouse) reach(tab *tab, selector string) error { return m.pick(tab, selector) }

func (m *mouse) pick(tab *tab, selector string) (err error) {
	if m.at, err = await[[2]float64](tab, fmt.Sprintf("pointOn($(%q))", selector)); err != nil {
		return err
	}
	return chromedp.Do(tab.ctx, chromedp.MouseClickXY(m.at[0], m.at[1]))
}

func (m *mouse) repeat(tab *tab) error {
	return chromedp.Do(tab.ctx, chromedp.MouseClickXY(m.at[0], m.at[1], chromedp.ClickCount(2)))
}

type keyboard struct{}

// reach counts again after each run of presses, since stops come and go on the way.
func (keyboard) reach(tab *tab, selector string) error {
	for range 10 {
		presses, err := await[[1]int](tab, fmt.Sprintf("tabsTo($(%q))", selector))
		if err != nil || presses[0] == 0 {
			return err
		}
		press := *kb.Encode('\t')[0]
		if presses[0] < 0 {
			press.Modifiers = int64(chromedp.ModifierShift)
		}
		var pressing errgroup.Group // as when the key is held, since a wait for each press would take long
		for range max(presses[0], -presses[0]) {
			pressing.Go(func() error {
				_, err := chromedp.Call(tab.ctx, input.DispatchKeyEvent, press)
				return err
			})
		}
		if err := pressing.Wait(); err != nil {
			return err
		}
	}
	return fmt.Errorf("the Tab key does not lead to %s", selector)
}

func (k keyboard) pick(tab *tab, selector string) error {
	if err := k.reach(tab, selector); err != nil {
		return err
	}
	key, err := evaluate[string](tab, `document.activeElement.type === "checkbox" ? " " : "\r"`)
	return errors.Join(err, chromedp.Do(tab.ctx, chromedp.KeyEvent(key)))
}

func (keyboard) repeat(tab *tab) error { return chromedp.Do(tab.ctx, chromedp.KeyEvent(kb.Enter)) }

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.each(func(tab *tab) error { return chromedp.Do(tab.ctx, steps...) })
}

// until waits for an expression to hold. Its %q verbs take the texts.
func (b browser) until(expression string, texts ...any) {
	b.t.Helper()
	b.each(func(tab *tab) error {
		_, err := await[bool](tab, "Boolean("+fmt.Sprintf(expression, texts...)+")")
		return err
	})
}

// run runs statements once.
func (b browser) run(statements string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void]("{" + helpers + statements + "; undefined}"))
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// pick works a control by each tab's way of input.
func (b browser) pick(selector string) {
	b.t.Helper()
	b.each(func(tab *tab) error { return tab.hand.pick(tab, selector) })
}

// fill goes to a field, and pastes a text over what it holds.
func (b browser) fill(selector, text string) {
	b.t.Helper()
	b.each(func(tab *tab) error {
		if err := tab.hand.reach(tab, selector); err != nil {
			return err
		}
		if _, err := evaluate[chromedp.Void](tab, "document.activeElement.select()"); err != nil {
			return err
		}
		_, err := chromedp.Call(tab.ctx, input.InsertText, input.InsertTextParams{Text: text})
		return err
	})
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
	b.press(kb.Enter)
}

// open waits for the node too.
func (b browser) open(id string) {
	b.t.Helper()
	b.enter(id)
	b.hasOpened(id)
}

// visit loads the page, which must differ from the last in more than its fragment.
func (b browser) visit(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.run(`$("#notice").style.order = 1`) // on a busy machine it comes and goes, and would move what is about to be clicked
}
