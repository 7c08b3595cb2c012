package service

import (
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/internal/service/metrics"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
)

// State is a step in a member's life.
type State string

// A member goes through the first four in order, and then between the next four as the group decides.
const (
	Loading    State = "loading"     // reading the checkpoint or the bootstrap file
	Connecting State = "connecting"  // waiting for Redis, Kafka and the input topics
	CatchingUp State = "catching up" // reading the records that were waiting at its start
	Joining    State = "joining"     // waiting for its first election
	Standby    State = "standby"     // following the topics, and publishing nothing
	TakingOver State = "taking over" // elected, and about to publish
	Leader     State = "leader"      // publishing the first shard, and perhaps others
	Publishing State = "publishing"  // publishing shards beside the leader
	Sidelined  State = "sidelined"   // its graph is not the one that a running leader publishes, so it will never lead
	Stopping   State = "stopping"    // finishing the window and the checkpoint
	Stopped    State = "stopped"
)

// Status is a member's condition at one moment. Its slices must not be changed.
type Status struct {
	State State
	Ready bool
	Cause string // why it is not ready
	// Faults has, for each part that is retrying, the error of its first shard.
	Faults map[string]string

	Shards []shard.Shard // that the group has given it

	Uncommitted      int64 // offsets that wait behind an open transaction
	Lag              int64 // offsets not yet read
	Records          int64 // read since the start
	Rejected         int64 // those of them that could not be used
	RecordsPerSecond float64
	RejectedAt       time.Time // when the last one was

	Queries          int64 // to the API since the start
	QueriesRefused   int64 // those of them that the member was too busy or too far behind for
	QueriesPerSecond float64

	Stats      pipeline.Stats // of the last window that this member computed
	Leaves     []factor.LeafStatus
	Lists      recommend.Stats // as of when it last published
	Deployment Deployment

	Stages    []Stage       // those that have run, in the order of their first runs
	RedisWait time.Duration // for how long Redis has left a request unanswered

	MemoryEstimate, MemoryLimit int64 // in bytes; the limit is 0 if unknown

	Version    int64 // these three are what the meta hash last said, whoever wrote it
	Space      string
	Heartbeat  time.Time
	Checkpoint time.Time // when the newest checkpoint was last known to be up to date
}

func (s Status) gauges() metrics.Gauges {
	g := metrics.Gauges{
		Leader: s.State == Leader, Ready: s.Ready, Lag: s.Lag, Uncommitted: s.Uncommitted,
		Version: s.Version, Heartbeat: s.Heartbeat, Checkpoint: s.Checkpoint,
		Nodes: s.Stats.Nodes, Edges: s.Stats.Edges, Tracked: s.Stats.Tracked, Unseen: s.Stats.Unseen, OverLimit: s.Stats.OverLimit,
		Entries: s.Stats.Entries, Drift: s.Stats.Drift, Landmarks: s.Stats.Landmarks, SpaceFit: s.Stats.SpaceFit,
		SweepBacklog: s.Stats.SweepBacklog, SweepDue: s.Stats.SweepDue, Shards: len(s.Shards),
		UnusedPatterns: len(s.Stats.UnusedTrackPatterns) + len(s.Stats.UnusedListPatterns),
		MemoryEstimate: s.MemoryEstimate, MemoryLimit: s.MemoryLimit,
	}
	if len(s.Shards) > 0 {
		g.ListsBacklog, g.ListsMissing = s.Lists.Backlog, s.Lists.Missing
	}
	if s.Stats.EventTime != 0 {
		g.EventTime = time.UnixMilli(s.Stats.EventTime)
	}
	return g
}
