package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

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
	b.run(`$("#notice").style.order = 1`) // on a busy machine it comes and goes, and would move what is about to be clicked
	runAt(1280, check{"figures", showsFigures}, check{"stages", sharesOutRecentTime}, check{"markup", keepsIDsText},
		check{"typed id", opensTheTypedID}, check{"no vector", saysWhyThereIsNoVector}, check{"focus", keepsTheFocus},
		check{"rows", keepsARowItsNode}, check{"failure", saysThatANodeFailed}, check{"leaves", reachesEachLeaf},
		check{"rate", startsTheRateWithTheStream}, check{"command", keepsTheCommandText}, check{"contrast", hasContrast})
	for _, width := range []int64{1280, 390} {
		runAt(width, check{"NRP", saysWhatNRPLacks}, check{"warnings", warnsWhereAnAlertWould}, check{"no lists", forgetsListsThatAreTurnedOff},
			check{"long ids", cutsTheMiddle}, check{"like ids", showsWhereIDsDiffer}, check{"right to left", showsRightToLeftNamesInPlace},
			check{"fragment", keepsAFragment}, check{"no edge", findsAnIDWithNoEdge}, check{"double click", opensWhatIsDoubleClicked},
			check{"slow", keepsTheLaterChoice}, check{"weight", showsAWeightWhole}, check{"more rows", offersTheOtherRows},
			check{"session", triesASessionAndAFilter}, check{"attributes", showsAttributesAndFiltersByThem}, check{"labels", opensAMovingLabel})
	}
	runAt(390, check{"stages", sharesOutRecentTime}, check{"finger", keepsTheWorstLeafUnderAFinger}, check{"Redis", waitsForRedis},
		check{"offline", agesWhileOffline}, check{"standby", showsTheDeployment}, check{"cut off", outlastsAMemberWithoutRedis})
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
