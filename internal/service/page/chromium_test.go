package page_test

import (
	"iter"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"example.com/treeline/internal/testbed"
)

type check struct {
	name string
	run  func(*testing.T, browser, *site)
}

// onShards share one deployment, which the last few disturb.
var onShards = []check{
	{"figures", showsFigures},
	{"stages", sharesOutRecentTime},
	{"limits", warnsWhereAnAlertWould},
	{"backlog", showsWhatIsDueOfABacklog},
	{"rate", startsTheRateWithTheStream},
	{"leaves", reachesEachLeaf},
	{"finger", keepsTheWorstLeafUnderAFinger},
	{"contrast", hasContrast},

	{"markup", keepsIDsText},
	{"typed id", opensTheTypedID},
	{"focus", keepsTheFocus},
	{"long ids", cutsTheMiddle},
	{"like ids", showsWhereIDsDiffer},
	{"right to left", showsRightToLeftNamesInPlace},
	{"fragment", keepsAFragment},
	{"no edge", findsAnIDWithNoEdge},
	{"double click", opensWhatIsPickedTwice},
	{"slow", keepsTheLaterChoice},

	{"no vector", saysWhyThereIsNoVector},
	{"rows", keepsARowItsNode},
	{"failure", saysThatANodeFailed},
	{"weight", showsAWeightWhole},
	{"more rows", offersTheOtherRows},
	{"session", triesASessionAndAFilter},
	{"attributes", showsAttributesAndFiltersByThem},
	{"command", keepsTheCommandText},
	{"labels", opensAMovingLabel},

	{"Redis", waitsForRedis},
	{"offline", agesWhileOffline},
	{"standby", showsTheDeployment},
	{"cut off", outlastsAMemberWithoutRedis},
}

// alone each start a deployment of their own.
var alone = []check{
	{"NRP", saysWhatNRPLacks},
	{"warnings", warnsOfBadRecordsAndALowFit},
	{"no lists", forgetsListsThatAreTurnedOff},
}

// TestThePageInChromium runs each check by mouse and by keyboard, on a desktop and at a phone's width: see [browser].
func TestThePageInChromium(t *testing.T) {
	b, s := newBrowser(t, testbed.Need(t, "chromium")), newSite(t)
	consoles := map[*tab]iter.Seq2[chromedp.ConsoleMessage, error]{}
	for _, tab := range b.tabs {
		consoles[tab] = chromedp.Console(tab.ctx)
	}
	run := func(t *testing.T, checks []check) {
		for _, c := range checks {
			passed := t.Run(c.name, func(t *testing.T) {
				b := browser{t, b.tabs}
				c.run(t, b, s)
				b.until(`document.documentElement.scrollWidth <= innerWidth`)
				b.until(`performance.getEntriesByType("resource").every(entry => entry.name.startsWith(%q))`, s.url+"/")
			})
			if !passed {
				t.FailNow()
			}
		}
	}
	t.Run("shards", func(t *testing.T) {
		s.startShards(t)
		browser{t, b.tabs}.visit(s.url)
		run(t, onShards)
	})
	t.Run("alone", func(t *testing.T) { run(t, alone) })
	b.do(chromedp.EmulateViewport(340, 800))
	b.until(`document.documentElement.scrollWidth <= innerWidth`)

	const last = "the test is over"
	b.until(`!console.log(%q)`, last)
	for tab, console := range consoles {
		for message, err := range console {
			testbed.Must(t, err)
			if strings.Contains(message.Text, last) {
				break
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("%s, the console says: %s", tab.name, message)
			}
		}
	}
}
