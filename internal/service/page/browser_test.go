package demo

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/internal/testbed"
)

// browser is one tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, path string) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testbed.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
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

// until waits for a function of one text to hold.
func (b browser) until(function, text string) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.PollFunction[chromedp.Void](function, chromedp.WithPollingArgs(text),
		chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(testbed.Patience)))
	if err != nil {
		b.t.Fatalf("%s, of %q: %v", function, text, err)
	}
}

func TestThePageInChromium(t *testing.T) {
	chromium := testbed.Need(t, "chromium")
	demo := start(t, load(t, true, nil), NewForest())
	b := newBrowser(t, chromium)
	console := chromedp.Console(b.ctx)
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(demo.page))

	b.until(`role => document.querySelector("#role").innerText === role`, "leader")
	version, err := chromedp.Run(b.ctx, chromedp.TextContent("#version"))
	testbed.Must(t, err)
	b.until(`first => Number(document.querySelector("#version").innerText) > Number(first)`, version)
	b.until(`id => parseInt(document.getElementById(id).innerText) > 0`, "landmarks")
	b.until(`id => document.getElementById(id).innerText.endsWith("%")`, "hits")
	b.until(`leaf => document.querySelector(leaf) !== null`, "#tree .leaf")
	b.until(`id => {
		const map = document.getElementById(id);
		return map.getContext("2d").getImageData(0, 0, map.width, map.height).data.filter(Boolean).length > 10000;
	}`, "map")

	b.do(chromedp.SendKeys("#query", "OAK-00\r"))
	b.until(`id => document.querySelector("#node-id").innerText === id`, "oak-001")
	b.until(`kin => ["#similar", "#recommended"].every(list => document.querySelector(list).innerText.includes(kin))`, "oak-")

	const markup = `<script>document.title = "ran"</script><b id="made">&amp;`
	producer, err := kgo.NewClient(kgo.SeedBrokers(demo.broker))
	testbed.Must(t, err)
	defer producer.Close()
	for _, other := range []string{"twin", "elm-001"} {
		value, _ := json.Marshal(map[string]string{"src": markup, "dst": other})
		testbed.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "edges", Value: value}).FirstErr())
	}
	b.until(`async text => (await (await fetch("api/search?q=" + encodeURIComponent(text))).json()).total > 0`, markup)
	b.do(chromedp.SendKeys("#query", "<script>"))
	b.until(`id => document.querySelector("#matches button")?.innerText === id`, markup)
	b.do(chromedp.Click("#matches button"))
	b.until(`id => document.querySelector("#node-id").innerText === id`, markup)
	b.do(chromedp.SendKeys("#query", "twin\r"))
	b.until(`id => document.querySelector("#similar").innerText.includes(id)`, markup)
	b.until(`title => document.title === title && document.scripts.length === 1 && !document.getElementById("made")`, "Treeline")

	b.do(chromedp.EmulateViewport(340, 700))
	b.until(`() => document.documentElement.scrollWidth <= innerWidth`, "")
	b.until(`page => performance.getEntriesByType("resource").every(entry => entry.name.startsWith(page + "/"))`, demo.page)

	const last = "the test is over"
	b.until(`text => !console.log(text)`, last)
	for message, err := range console {
		if testbed.Must(t, err); strings.Contains(message.Text, last) {
			break
		}
		if message.IsException() || message.Source == "security" {
			t.Errorf("the console says: %s", message)
		}
	}
	testbed.Must(t, demo.stop())
	b.until(`role => document.querySelector("#role").innerText === role`, "unreachable")
}
