package cli

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"example.com/treeline/config"
)

// progress is a bar that appears once work has taken a moment, if standard error is a terminal.
type progress struct {
	lock  sync.Mutex
	from  time.Time
	make  func(total int64) *progressbar.ProgressBar // nil where no bar is wanted, or no longer
	drawn *progressbar.ProgressBar
}

func (a *app) newProgress(what string, inBytes bool) *progress {
	p := &progress{from: time.Now().Add(300 * time.Millisecond)}
	if file, ok := a.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && a.cfg.LogFormat == config.LogText {
		p.make = func(total int64) *progressbar.ProgressBar {
			return progressbar.NewOptions64(total, progressbar.OptionSetWriter(file), progressbar.OptionSetDescription(what),
				progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
		}
	}
	return p
}

// show takes a total of -1 for one that is not known.
func (p *progress) show(done, total int64) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.make == nil || total == 0 || time.Now().Before(p.from) {
		return
	}
	if p.drawn == nil {
		p.drawn = p.make(total)
	}
	_ = p.drawn.Set64(done)
}

// end takes the bar off the screen.
func (p *progress) end() {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.drawn != nil {
		_ = p.drawn.Clear()
	}
	p.make, p.drawn = nil, nil
}
