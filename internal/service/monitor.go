package service

import (
	"log/slog"
	"sync"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/metrics"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
)

// monitor implements the hooks of the parts: it turns what they report into the status, the log and the metrics.
// It is safe for concurrent use.
type monitor struct {
	log      *slog.Logger
	metrics  *metrics.Metrics
	smallLag int64
	settings sharedSettings
	pinned   bool   // SPACE_FILE is set
	member   string // its name among the others
	redis    redisWait

	mu       sync.Mutex
	status   Status // but for the fields that read derives
	phase    State  // CatchingUp stands for all the states of a running member
	warm     bool
	joined   bool
	hadLists bool // three quarters of its nodes have had a list
	// publishing says, for each of status.Shards, whether its present term has written a window.
	publishing     map[shard.Shard]bool
	faults         faults
	readTo, ends   consumer.Offsets // of the last batch, and of the topics as last seen
	fetchedLag     int64            // as that batch had it
	smallLagAt     time.Time        // when the lag was last small
	mostlyRejected bool
	rate           rate
	queryRate      rate
	stages         stageTimes
	shards         []publish.Progress // of the deployment, as last read from Redis
	warnings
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
	m.metrics.Ignored.Add(float64(b.Counts.Ignored + b.Counts.Skipped))
	m.metrics.Reordered.Add(float64(b.Counts.Reordered))
	m.metrics.PastHorizon.Add(float64(b.Counts.PastHorizon))
	now := time.Now()
	m.update(func() {
		m.logPastHorizon(b.Counts.PastHorizon)
		m.status.Records += int64(b.Records)
		if len(b.DeadLetters) > 0 {
			m.status.Rejected, m.status.RejectedAt = m.status.Rejected+int64(len(b.DeadLetters)), now
		}
		m.readTo, m.fetchedLag, m.mostlyRejected = b.Offsets, b.Lag, b.MostlyRejected
		m.measureLag()
		m.rate.add(now, int64(b.Records))
	})
}

func (m *monitor) sawEnds(ends consumer.Offsets) {
	m.update(func() {
		m.ends = nil // while reading fails, a topic may have been made anew, and its offsets be of another
		if _, failing := m.faults[faultKey{part: partInput}]; !failing && m.readTo != nil {
			m.ends = ends
			m.measureLag()
		}
	})
}

// measureLag needs the lock. A fetch tells only where the topics ended then, and a busy member fetches seldom.
func (m *monitor) measureLag() {
	var unread int64
	for topic, partitions := range m.ends {
		for partition, end := range partitions {
			unread += max(end-m.readTo[topic][partition], 0)
		}
	}
	m.status.Lag = max(unread, m.fetchedLag)
	if m.status.Lag <= m.smallLag || !m.warm || m.smallLagAt.IsZero() {
		m.smallLagAt = time.Now()
	}
}

func (m *monitor) sawUncommitted(count int64) { m.update(func() { m.status.Uncommitted = count }) }

func (m *monitor) computed(step loop.Step) {
	stats := step.Stats
	if step.Window {
		m.metrics.Windows.Inc()
	}
	m.metrics.LeavesRefactored.Add(float64(stats.LeavesRefactored))
	m.update(func() {
		m.stages.windows++
		m.observeStages(stats.Stages...)
		stats.Stages = nil // they are the engine's
		m.metrics.SelfLoops.Add(float64(max(stats.SelfLoops-m.status.Stats.SelfLoops, 0)))
		m.metrics.Expired.Add(float64(max(stats.Expired-m.status.Stats.Expired, 0)))
		m.logExpired(stats)
		if m.pinned && stats.SpaceLost != nil && m.status.Stats.SpaceLost == nil {
			m.log.Error("publishing nothing until the graph fits "+config.Prefix+"SPACE_FILE", "cause", stats.SpaceLost)
		}
		m.status.Stats, m.status.Leaves = stats, step.Leaves
		if step.Warm && !m.warm {
			m.warm = true
			m.rate = rate{} // the speed of catching up says nothing of the stream
		}
		if m.warm {
			m.logSubset(stats)
			m.logUnusedPatterns(stats)
		}
	})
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

func (m *monitor) swept(stats pipeline.Stats) {
	for _, stage := range stats.Stages {
		m.workedBetweenWindows(stage.Name, stage.Took)
	}
	m.update(func() { m.status.Stats.SweepBacklog, m.status.Stats.SweepDue = stats.SweepBacklog, stats.SweepDue })
}

func (m *monitor) workedBetweenWindows(stage string, took time.Duration) {
	m.metrics.StageSeconds.WithLabelValues(stage).Observe(took.Seconds())
	m.update(func() { m.stages.extend(stage, took) })
}

// observeStages needs the lock.
func (m *monitor) observeStages(stages ...pipeline.StageTime) {
	for _, stage := range stages {
		m.metrics.StageSeconds.WithLabelValues(stage.Name).Observe(stage.Took.Seconds())
		m.stages.set(stage.Name, stage.Took)
	}
}

func (m *monitor) estimatedMemory(estimate, limit int64) {
	m.update(func() { m.status.MemoryEstimate, m.status.MemoryLimit = estimate, limit })
}

func (m *monitor) published(report publish.Report) {
	if !report.Oldest.IsZero() {
		m.metrics.PublishDelay.Observe(max(time.Since(report.Oldest), 0).Seconds())
	}
	m.update(func() {
		m.observeStages(report.Stages...)
		m.publishing[report.Shard] = true
	})
	m.log.Debug("published a window", "shard", report.Shard, "version", report.Own.Version, "vectors", report.Written, "edges", report.Own.Edges)
}

func (m *monitor) sawMeta(meta publish.Meta) {
	m.update(func() {
		m.status.Version, m.status.Space, m.status.Heartbeat = meta.Version, meta.Space, meta.UpdatedAt
		m.compareSettings(meta.Fields[settingsField])
	})
}

func (m *monitor) savedCheckpoint(size int64, took time.Duration) {
	m.metrics.Checkpoints.Inc()
	m.metrics.CheckpointBytes.Set(float64(size))
	m.update(func() { m.observeStages(pipeline.StageTime{Name: "checkpoint", Took: took}) })
}

func (m *monitor) checkpointIsCurrent(at time.Time) { m.update(func() { m.status.Checkpoint = at }) }

func (m *monitor) read() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.status
	status.State, status.Cause = m.state(), m.cause()
	status.Ready, status.Faults = status.Cause == "", m.faults.byPart()
	status.RecordsPerSecond, status.QueriesPerSecond = m.rate.perSecond(time.Now()), m.queryRate.perSecond(time.Now())
	status.Stages, status.RedisWait = m.stages.list(), m.redis.duration()
	status.Deployment = m.deployment()
	return status
}
