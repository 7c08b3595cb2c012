package leadership

import (
	"context"
	"sync"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/publish"
)

// watch reads what is published at each heartbeat. That tells a standby what the leader does, and any member
// whether it reaches Redis.
func (m *Member) watch(ctx context.Context) error {
	for {
		err := m.look(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // a stop is no fault
		}
		if m.options.IsFatal(err) {
			return err
		}
		m.options.OnRedisError(err)
		m.fitness.setCutOff(err != nil)
		if m.wantsRebalance() {
			m.group.Rejoin()
		}
		retry.Sleep(ctx, publish.Heartbeat)
	}
}

// watchEnds lets the lag be known while the member is too busy to fetch. Those who read the topics report any fault.
func (m *Member) watchEnds(ctx context.Context) {
	for ; ctx.Err() == nil; retry.Sleep(ctx, publish.Heartbeat) {
		if ends, err := m.topicEnds(ctx); err == nil {
			m.options.OnEnds(ends)
		}
	}
}

func (m *Member) look(ctx context.Context) error {
	publishing := m.hasShards()
	meta, err := m.options.Publisher.ReadMeta(ctx)
	if err != nil {
		return err
	}
	m.options.OnShards(meta.Shards)
	if publishing || m.hasShards() {
		return nil // its own terms know better, and may have written since
	}
	m.options.OnMeta(meta)
	return m.Observe(meta)
}

// wantsRebalance reports that the group would divide the work otherwise, if it knew what the member knows.
func (m *Member) wantsRebalance() bool {
	declared, cutOff, since := m.fitness.read()
	hasShards := m.hasShards()
	if cutOff != declared.CutOff {
		// Waiting a session lets a short outage pass, and lets all members see one that they share.
		return (hasShards || !cutOff) && time.Since(since) >= m.options.SessionTimeout
	}
	return m.options.Shards > 1 && !hasShards && !declared.Warm && m.options.Warm()
}

// fitness is whether the member reaches Redis, and what it last told the group.
type fitness struct {
	mu       sync.Mutex
	cutOff   bool
	since    time.Time
	declared consumer.Fitness
}

func (f *fitness) setCutOff(cutOff bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if cutOff != f.cutOff {
		f.cutOff, f.since = cutOff, time.Now()
	}
}

func (f *fitness) declare(warm bool) consumer.Fitness {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.declared = consumer.Fitness{Warm: warm, CutOff: f.cutOff}
	return f.declared
}

func (f *fitness) read() (declared consumer.Fitness, cutOff bool, since time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.declared, f.cutOff, f.since
}
