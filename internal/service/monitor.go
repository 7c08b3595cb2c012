package service

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/metrics"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
)

// A member is behind once its lag has stayed above a window's worth for this long.
const behindAfter = 30 * time.Second

// monitor implements the hooks of the parts: it turns what they report into the status, the log and the metrics.
// It is safe for concurrent use.
type monitor struct {
	log      *slog.Logger
	metrics  *metrics.Metrics
	smallLag int64
	settings sharedSettings
	pinned   bool // SPACE_FILE is set

	mu       sync.Mutex
	status   Status // but for the fields that read derives
	phase    State  // CatchingUp stands for all the states of a running member
	warm     bool
	joined   bool
	hadLists bool // three quarters of its nodes have had a list
	// publishing says, for each of status.Shards, whether its present term has written a window.
	publishing     map[shard.Shard]bool
	faults         faults
	smallLagAt     time.Time // when the lag was last small
	mostlyRejected bool
	expiredLog     struct {
		at    time.Time
		count int
	}
	rate      rate
	subsetLog struct {
		at                time.Time
		unseen, overLimit int
	}
	unusedPatterns []string // that were logged
	leaderSettings string
	diffs          []settingDiff
	diffsLoggedAt  time.Time
}

func newMonitor(log *slog.Logger, windowEvents int, settings sharedSettings) *monitor {
	m := &monitor{log: log, smallLag: int64(windowEvents), settings: settings, phase: Loading, faults: faults{}}
	m.metrics = metrics.New(func() metrics.Gauges { return m.read().gauges() })
	for _, part := range []part{partInput, partDecode, partGroup, partPublish} {
		m.metrics.Failures.WithLabelValues(string(part))
	}
	return m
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
	shards := m.status.Shards
	switch {
	case m.phase != CatchingUp || !m.warm:
		return m.phase
	case !m.joined:
		return Joining
	case len(shards) == 0:
		return Standby
	case slices.ContainsFunc(shards, func(own shard.Shard) bool { return !m.publishing[own] }):
		return TakingOver
	case shards[0].IsFirst():
		return Leader
	default:
		return Publishing
	}
}

func (m *monitor) enter(phase State) { m.update(func() { m.phase = phase }) }

func (m *monitor) sideline(cause error) {
	m.update(func() {
		m.phase = Sidelined
		m.faults.set(faultKey{part: partPublish}, cause)
	})
}

func (m *monitor) assigned(shards []shard.Shard) {
	m.update(func() {
		publishing := map[shard.Shard]bool{}
		for _, own := range shards {
			publishing[own] = m.publishing[own]
		}
		m.joined, m.status.Shards, m.publishing = true, shards, publishing
	})
}

func (m *monitor) claiming(own shard.Shard) { m.update(func() { delete(m.publishing, own) }) }

// claimed counts only the first shard, so that one change of leader is one takeover.
func (m *monitor) claimed(own shard.Shard) {
	if own.IsFirst() {
		m.metrics.Terms.Inc()
	}
}

func (m *monitor) isWarm() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.warm
}

// report records a part's fault, or with nil that it has none.
func (m *monitor) report(part part, err error) { m.reportFault(faultKey{part: part}, err) }

func (m *monitor) reportShard(own shard.Shard, err error) {
	m.reportFault(faultKey{partPublish, own}, err)
}

func (m *monitor) reportFault(key faultKey, err error) {
	m.mu.Lock()
	log := m.faults.set(key, err)
	m.mu.Unlock()
	if err != nil {
		m.metrics.Failures.WithLabelValues(string(key.part)).Inc()
	}
	switch {
	case log && err != nil:
		m.log.Warn("waiting, and trying again", "part", key.part, "error", err)
	case log:
		m.log.Info("working again", "part", key.part)
	}
}

func (m *monitor) readBatch(b *intake.Batch) {
	m.metrics.Records.Add(float64(b.Records))
	m.metrics.Rejected.Add(float64(len(b.DeadLetters)))
	m.metrics.Ignored.Add(float64(b.Counts.Ignored))
	m.metrics.Reordered.Add(float64(b.Counts.Reordered))
	now := time.Now()
	m.update(func() {
		m.status.Records += int64(b.Records)
		m.status.Rejected += int64(len(b.DeadLetters))
		m.status.Lag, m.mostlyRejected = b.Lag, b.MostlyRejected
		if b.Lag <= m.smallLag || !m.warm || m.smallLagAt.IsZero() {
			m.smallLagAt = now
		}
		m.rate.add(now, int64(b.Records))
	})
}

func (m *monitor) sawUncommitted(count int64) { m.update(func() { m.status.Uncommitted = count }) }

func (m *monitor) computed(step loop.Step) {
	stats := step.Stats
	if step.Window {
		m.metrics.Windows.Inc()
	}
	m.metrics.LeavesRefactored.Add(float64(stats.LeavesRefactored))
	m.observeStages(stats.Stages)
	stats.Stages = slices.Clone(stats.Stages)
	m.update(func() {
		m.metrics.SelfLoops.Add(float64(max(stats.SelfLoops-m.status.Stats.SelfLoops, 0)))
		m.metrics.Expired.Add(float64(max(stats.Expired-m.status.Stats.Expired, 0)))
		m.logExpired(stats)
		if m.pinned && stats.SpaceLost != nil && m.status.Stats.SpaceLost == nil {
			m.log.Error("publishing nothing until the graph fits "+config.Prefix+"SPACE_FILE", "cause", stats.SpaceLost)
		}
		m.status.Stats, m.status.Leaves = stats, step.Leaves
		m.warm = m.warm || step.Warm
		if m.warm {
			m.logSubset(stats)
			m.logUnusedPatterns(stats)
		}
	})
}

func (m *monitor) logExpired(stats pipeline.Stats) {
	last := &m.expiredLog
	if stats.Expired > last.count && time.Since(last.at) > repeatAfter {
		m.log.Warn("some inserts had expired when they came: their times lie "+config.Prefix+"EDGE_TTL or more behind the graph's clock",
			"count", stats.Expired-last.count, "clock", event.FormatTime(stats.EventTime))
		last.at, last.count = time.Now(), stats.Expired
	}
}

func (m *monitor) listed(stats recommend.Stats) {
	m.update(func() {
		last := m.status.Lists
		m.metrics.ListTests.Add(float64(stats.Tested - last.Tested))
		m.metrics.ListHits.Add(float64(stats.Hits - last.Hits))
		m.metrics.PopularHits.Add(float64(stats.PopularHits - last.PopularHits))
		m.metrics.RankerFits.Add(float64(stats.Fits - last.Fits))
		m.status.Lists = stats
		m.hadLists = m.hadLists || 4*stats.Missing <= stats.Owners
	})
}

// lacksLists reports whether most nodes have no list. At first it leaves a margin for those that are computed and not
// yet written. Later it overlooks a few, so that the first windows of a young graph do not make a member unready.
func (m *monitor) lacksLists() bool {
	const few = 1000
	lists := m.status.Lists
	return lists.Missing > 0 && !m.hadLists || lists.Missing > few && 2*lists.Missing > lists.Owners
}

func (m *monitor) swept(stats pipeline.Stats) {
	m.observeStages(stats.Stages)
	m.update(func() { m.status.Stats.SweepBacklog, m.status.Stats.SweepDue = stats.SweepBacklog, stats.SweepDue })
}

func (m *monitor) estimatedMemory(estimate, limit int64) {
	m.update(func() { m.status.MemoryEstimate, m.status.MemoryLimit = estimate, limit })
}

func (m *monitor) logUnusedPatterns(stats pipeline.Stats) {
	var unused []string
	for _, pattern := range stats.UnusedTrackPatterns {
		unused = append(unused, config.Prefix+"TRACK_MATCH="+pattern)
	}
	for _, pattern := range stats.UnusedListPatterns {
		unused = append(unused, config.Prefix+"RECOMMEND_MATCH="+pattern)
	}
	for _, pattern := range unused {
		if !slices.Contains(m.unusedPatterns, pattern) {
			m.log.Warn("a pattern fits no node of the graph", "pattern", pattern)
		}
	}
	m.unusedPatterns = unused
}

func (m *monitor) logSubset(stats pipeline.Stats) {
	last := &m.subsetLog
	changed := stats.Unseen != last.unseen || stats.OverLimit != last.overLimit
	reachedLimit := last.overLimit == 0 && stats.OverLimit > 0
	if !changed || !reachedLimit && time.Since(last.at) <= repeatAfter {
		return
	}
	last.at, last.unseen, last.overLimit = time.Now(), stats.Unseen, stats.OverLimit
	if stats.Unseen > 0 {
		m.log.Info("some tracked ids have no edge, and so no vector", "count", stats.Unseen)
	}
	if stats.OverLimit > 0 {
		m.log.Warn("some nodes are not tracked, because "+config.Prefix+"MAX_TRACKED is reached", "count", stats.OverLimit, "limit", m.settings["MAX_TRACKED"])
	}
}

func (m *monitor) published(report publish.Report) {
	m.observeStages(report.Stages)
	if !report.Oldest.IsZero() {
		m.metrics.PublishDelay.Observe(max(time.Since(report.Oldest), 0).Seconds())
	}
	m.update(func() {
		m.status.PublishStages = report.Stages
		m.publishing[report.Shard] = true
	})
	m.log.Debug("published a window", "shard", report.Shard, "version", report.Own.Version, "vectors", report.Written, "edges", report.Own.Edges)
}

func (m *monitor) sawMeta(meta publish.Meta) {
	m.update(func() {
		m.status.Version, m.status.Space, m.status.Heartbeat = meta.Version, meta.Space, meta.UpdatedAt
		if len(meta.Shards) > 0 {
			m.compareSettings(meta.Fields[settingsField])
		} else {
			m.compareSettings("") // release 0.1.0 leaves a predecessor's field in place
		}
	})
}

// compareSettings names each setting that the leader has otherwise, for as long as that lasts.
func (m *monitor) compareSettings(leader string) {
	if leader != m.leaderSettings {
		diffs := m.settings.diff(leader)
		if len(diffs) == 0 && len(m.diffs) > 0 {
			m.log.Info("the published settings no longer differ from this member's")
		}
		m.leaderSettings, m.diffs, m.diffsLoggedAt = leader, diffs, time.Time{}
		m.metrics.SettingDiffers.Reset()
		for _, diff := range diffs {
			m.metrics.SettingDiffers.WithLabelValues(diff.name).Set(1)
		}
	}
	if time.Since(m.diffsLoggedAt) <= repeatAfter {
		return
	}
	m.diffsLoggedAt = time.Now()
	for _, diff := range m.diffs {
		m.log.Warn("a setting differs from the leader's, so what is published will change if this member takes over",
			"setting", config.Prefix+diff.name, "own", diff.own, "leader", diff.leader)
	}
}

func (m *monitor) savedCheckpoint(size int64, took time.Duration) {
	m.metrics.Checkpoints.Inc()
	m.metrics.CheckpointBytes.Set(float64(size))
	m.observeStage("checkpoint", took)
}

func (m *monitor) checkpointIsCurrent(at time.Time) { m.update(func() { m.status.Checkpoint = at }) }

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
	status.RecordsPerSecond = m.rate.perSecond(time.Now())
	return status
}

// cause says why the member is not ready.
func (m *monitor) cause() string {
	state, stats := m.state(), &m.status.Stats
	switch {
	case len(m.faults) > 0:
		return strings.Join(m.faults.messages(), "; ")
	case m.pinned && stats.SpaceLost != nil:
		return "the graph does not fit " + config.Prefix + "SPACE_FILE: " + stats.SpaceLost.Error()
	case state != Standby && state != Leader && state != Publishing:
		return string(state)
	case m.status.Lag > m.smallLag && time.Since(m.smallLagAt) > behindAfter:
		return fmt.Sprintf("behind by %d records", m.status.Lag)
	case stats.Tracked == 0 && len(stats.UnusedTrackPatterns) > 0:
		return "no node is tracked, since none fits " + config.Prefix + "TRACK_MATCH=" + strings.Join(stats.UnusedTrackPatterns, ",")
	case state != Standby && m.lacksLists():
		return fmt.Sprintf("%d of %d nodes have no list yet", m.status.Lists.Missing, m.status.Lists.Owners)
	case m.mostlyRejected:
		return "nearly every record becomes a dead letter, and the log says why" // a cause may quote the user's data
	default:
		return ""
	}
}

const rateSeconds = 5

// rate counts records by the second, in a ring.
type rate [rateSeconds + 1]struct{ second, count int64 }

func (r *rate) add(now time.Time, count int64) {
	slot := &r[now.Unix()%int64(len(r))]
	if slot.second != now.Unix() {
		slot.second, slot.count = now.Unix(), 0
	}
	slot.count += count
}

// perSecond is the mean over the last whole seconds.
func (r *rate) perSecond(now time.Time) (mean float64) {
	for _, slot := range r {
		if age := now.Unix() - slot.second; age >= 1 && age <= rateSeconds {
			mean += float64(slot.count) / rateSeconds
		}
	}
	return mean
}
