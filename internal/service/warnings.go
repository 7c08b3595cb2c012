package service

import (
	"slices"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/pipeline"
)

// warnings is what the monitor has logged of lasting conditions, so that it does not repeat itself.
type warnings struct {
	expiredLog struct {
		at    time.Time
		count int
	}
	subsetLog struct {
		at                time.Time
		unseen, overLimit int
	}
	pastHorizonLog, erasedLog, outlivedLog countLog
	unusedPatterns                         []string
	leaderSettings                         string
	diffs                                  []settingDiff
	diffsLoggedAt                          time.Time
}

// countLog sums up events between two lines of the log.
type countLog struct {
	at    time.Time
	count int64
}

// add returns the count to log now, or 0.
func (l *countLog) add(count int64) (due int64) {
	l.count += count
	if l.count > 0 && time.Since(l.at) > repeatAfter {
		due, l.count, l.at = l.count, 0, time.Now()
	}
	return due
}

// countErased names no node, since the log would then keep its id.
func (m *monitor) countErased(counts codec.Counts) {
	m.metrics.Erased.Add(float64(counts.Erased))
	m.metrics.Outlived.Add(float64(counts.Outlived))
	m.update(func() {
		if count := m.erasedLog.add(counts.Erased); count > 0 {
			m.log.Warn("dropped events about deleted nodes: they are from before the delete_node, or within the margin after it",
				"count", count, "margin", codec.ErasureMargin)
		}
		if count := m.outlivedLog.add(counts.Outlived); count > 0 {
			m.log.Warn("deleted nodes keep edges that are stamped after their delete_node: if a clock is wrong, send it again",
				"count", count, "margin", codec.ErasureMargin)
		}
	})
}

func (m *monitor) erasing(since time.Time, err error) {
	if since.IsZero() {
		m.metrics.ErasureSince.Set(0)
		return
	}
	m.metrics.ErasureSince.Set(float64(since.Unix()))
	if err != nil {
		m.metrics.Failures.WithLabelValues("erasure").Inc()
		m.log.Error("older checkpoints may still hold a deleted node", "since", since, "error", err)
	}
}

func (m *monitor) logExpired(stats pipeline.Stats) {
	last := &m.expiredLog
	if stats.Expired > last.count && time.Since(last.at) > repeatAfter {
		m.log.Warn("some inserts had expired when they came: their times lie "+config.Prefix+"EDGE_TTL or more behind the graph's clock",
			"count", stats.Expired-last.count, "clock", event.FormatTime(stats.EventTime))
		last.at, last.count = time.Now(), stats.Expired
	}
}

func (m *monitor) logPastHorizon(count int64) {
	if count := m.pastHorizonLog.add(count); count > 0 {
		m.log.Warn("some inserts came too late to be put in order, and may bring back deleted edges: give each edge's records one key", "count", count)
	}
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
		m.log.Warn("a setting differs from the last leader's, so what is published will change once this member leads",
			"setting", config.Prefix+diff.name, "own", diff.own, "leader", diff.leader)
	}
}
