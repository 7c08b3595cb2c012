package service

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/factor"
	"example.com/treeline/internal/service/metrics"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/pipeline"
)

const (
	// A member is behind once its lag has stayed above a window's worth for this long.
	behindAfter = 30 * time.Second
	// A lasting fault is logged no more often than this.
	repeatAfter = 30 * time.Second
	// It parks nearly every record if it does so with this share of the recent ones, given enough of them.
	parkedShare, recentRecords, enoughRecords = 0.95, 100, 10

	rateSeconds = 5
)

// The parts that talk to servers.
const (
	partInput   = "input"
	partDecode  = "decode"
	partGroup   = "group"
	partPublish = "publish"
)

// monitor gathers what the goroutines report into the status, the log and the metrics.
type monitor struct {
	cfg     *config.Config
	log     *slog.Logger
	metrics *metrics.Metrics

	mu       sync.Mutex
	status   Status // but for the fields that read derives
	phase    State  // CatchingUp stands for all the states of a running member
	warm     bool
	role     State // Joining, Standby, TakingOver or Leader
	troubles map[string]trouble
	levelAt  time.Time // when the lag was last small
	parking  bool      // nearly every record is rejected
	counts   [rateSeconds + 1]struct{ second, records int64 }
	notedAt  time.Time // when the subset's counts were last logged
	noted    [2]int
}

type trouble struct {
	err      error
	loggedAt time.Time
}

func newMonitor(cfg *config.Config, log *slog.Logger, m *metrics.Metrics) *monitor {
	for _, part := range []string{partInput, partDecode, partGroup, partPublish} {
		m.Failures.WithLabelValues(part)
	}
	return &monitor{cfg: cfg, log: log, metrics: m, phase: Loading, role: Joining, troubles: map[string]trouble{}}
}

// update runs change under the lock, and logs a change of state.
func (m *monitor) update(change func()) {
	m.mu.Lock()
	before := m.state()
	change()
	after := m.state()
	m.mu.Unlock()
	if after != before {
		m.log.Info("changed state", "state", after)
	}
}

func (m *monitor) state() State {
	if m.phase == CatchingUp && m.warm {
		return m.role
	}
	return m.phase
}

func (m *monitor) enter(phase State) { m.update(func() { m.phase = phase }) }
func (m *monitor) act(role State)    { m.update(func() { m.role = role }) }

func (m *monitor) sideline(cause error) {
	m.update(func() { m.phase, m.troubles[partPublish] = Sidelined, trouble{err: cause} })
}

func (m *monitor) isWarm() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.warm
}

// report records a part's fault, or with nil that it has none.
func (m *monitor) report(part string, err error) {
	m.mu.Lock()
	old, had := m.troubles[part]
	logAgain := err != nil && (time.Since(old.loggedAt) > repeatAfter || time.Since(old.loggedAt) > repeatAfter/10 && err.Error() != old.err.Error())
	switch {
	case err == nil:
		delete(m.troubles, part)
	case logAgain:
		m.troubles[part] = trouble{err, time.Now()}
	default:
		m.troubles[part] = trouble{err, old.loggedAt}
	}
	m.mu.Unlock()
	if err != nil {
		m.metrics.Failures.WithLabelValues(part).Inc()
	}
	if logAgain {
		m.log.Warn("waiting, and trying again", "part", part, "error", err)
	} else if err == nil && had {
		m.log.Info("working again", "part", part)
	}
}

func (m *monitor) tookIn(b *batch, parking bool) {
	m.metrics.Records.Add(float64(b.records))
	m.metrics.Rejected.Add(float64(len(b.letters)))
	now := time.Now()
	m.update(func() {
		m.status.Records += int64(b.records)
		m.status.Rejected += int64(len(b.letters))
		m.status.Lag, m.parking = b.lag, parking
		if b.lag <= int64(m.cfg.WindowEvents) || !m.warm || m.levelAt.IsZero() {
			m.levelAt = now
		}
		count := &m.counts[now.Unix()%int64(len(m.counts))]
		if count.second != now.Unix() {
			count.second, count.records = now.Unix(), 0
		}
		count.records += int64(b.records)
	})
}

func (m *monitor) computed(stats pipeline.Stats, leaves []factor.LeafStatus, warm bool) {
	m.metrics.Windows.Inc()
	m.metrics.LeavesRefactored.Add(float64(stats.LeavesRefactored))
	m.observeStages(stats.Stages)
	stats.Stages = slices.Clone(stats.Stages)
	var note bool
	m.update(func() {
		m.metrics.SelfLoops.Add(float64(max(stats.SelfLoops-m.status.Stats.SelfLoops, 0)))
		m.status.Stats, m.status.Leaves, m.warm = stats, leaves, m.warm || warm
		counts := [2]int{stats.Unseen, stats.OverLimit}
		if note = m.warm && counts != m.noted && (time.Since(m.notedAt) > repeatAfter || m.noted[1] == 0 && counts[1] > 0); note {
			m.noted, m.notedAt = counts, time.Now()
		}
	})
	if note && stats.Unseen > 0 {
		m.log.Info("some tracked ids have no edge, and so no vector", "count", stats.Unseen)
	}
	if note && stats.OverLimit > 0 {
		m.log.Warn("some nodes are not tracked, because "+config.Prefix+"MAX_TRACKED is reached", "count", stats.OverLimit, "limit", m.cfg.MaxTracked)
	}
}

func (m *monitor) published(report *publish.Report) {
	m.observeStages(report.Stages)
	if !report.Oldest.IsZero() {
		m.metrics.PublishDelay.Observe(max(time.Since(report.Oldest), 0).Seconds())
	}
	m.update(func() { m.status.PublishStages, m.role = report.Stages, Leader })
	m.log.Debug("published a window", "version", report.Version, "vectors", report.Written, "edges", report.Own.Edges)
}

func (m *monitor) sawMeta(meta *publish.Meta) {
	m.update(func() {
		m.status.Version, m.status.Space, m.status.Heartbeat = meta.Version, meta.Space, meta.UpdatedAt
	})
}

func (m *monitor) checkpointed(at time.Time) { m.update(func() { m.status.Checkpoint = at }) }

func (m *monitor) observeStages(stages []pipeline.StageTime) {
	for _, stage := range stages {
		m.observeStage(stage.Name, stage.Took)
	}
}

func (m *monitor) observeStage(name string, took time.Duration) {
	m.metrics.StageSeconds.WithLabelValues(name).Observe(took.Seconds())
}

func (m *monitor) read() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.status
	status.State, status.Cause = m.state(), m.cause()
	status.Ready = status.Cause == ""
	for _, count := range m.counts {
		if age := time.Now().Unix() - count.second; age >= 1 && age <= rateSeconds {
			status.RecordsPerSecond += float64(count.records) / rateSeconds
		}
	}
	return status
}

// cause says why the member is not ready.
func (m *monitor) cause() string {
	var causes []string
	for _, part := range slices.Sorted(maps.Keys(m.troubles)) {
		causes = append(causes, m.troubles[part].err.Error())
	}
	switch state := m.state(); {
	case len(causes) > 0:
		return strings.Join(slices.Compact(causes), "; ")
	case state != Standby && state != Leader:
		return string(state)
	case m.status.Lag > int64(m.cfg.WindowEvents) && time.Since(m.levelAt) > behindAfter:
		return fmt.Sprintf("behind by %d records", m.status.Lag)
	case m.parking:
		return "nearly every record is parked as a dead letter, and the log says why" // a cause may quote the user's data
	default:
		return ""
	}
}
