package page

import (
	"net/http"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/internal/service"
)

// silentAfter is when a shard's member counts as gone. It reports every second.
const silentAfter = 5 * time.Second

type statusBody struct {
	Name   string        `json:"name"`
	Role   service.State `json:"role"`
	Ready  bool          `json:"ready"`
	Cause  string        `json:"cause"`
	Method config.Method `json:"method"`
	Dim    int           `json:"dim"`

	Faults map[string]string `json:"faults"`

	Version    int64     `json:"version"`
	Space      string    `json:"space"`
	Now        time.Time `json:"now"`
	EventTime  time.Time `json:"event_time,omitzero"`
	Checkpoint time.Time `json:"checkpoint_at,omitzero"`
	RejectedAt time.Time `json:"rejected_at,omitzero"`

	Lag             int64   `json:"lag"`
	EventsPerSecond float64 `json:"events_per_second"`
	Events          int64   `json:"events"`
	Rejected        int64   `json:"rejected"`
	Nodes           int     `json:"nodes"`
	Edges           int     `json:"edges"`
	Tracked         int     `json:"tracked"`
	Unseen          int     `json:"unseen"`
	OverLimit       int     `json:"over_limit"`

	Queries          int64   `json:"queries"`
	QueriesRefused   int64   `json:"queries_refused"`
	QueriesPerSecond float64 `json:"queries_per_second"`

	Landmarks    int      `json:"landmarks"`
	SpaceFit     float64  `json:"space_fit"`
	SweepBacklog int      `json:"sweep_backlog"`
	SweepDue     int      `json:"sweep_due"`
	Shards       []string `json:"shards"`
	Holders      []holder `json:"holders"`
	RedisWait    float64  `json:"redis_wait_seconds"`

	Lists  *lists  `json:"lists"`
	Stages []stage `json:"stages"`
	Drift  float64 `json:"drift"`
	Tree   *tree   `json:"tree"`
}

// holder is a shard, and the member that last wrote it.
type holder struct {
	Member    string    `json:"member"`
	Own       bool      `json:"own"`
	Silent    bool      `json:"silent"`
	Vectors   int       `json:"vectors"`
	Heartbeat time.Time `json:"heartbeat_at,omitzero"`
}

type lists struct {
	Backlog     int   `json:"backlog"`
	Missing     int   `json:"missing"`
	Tested      int64 `json:"tested"`
	Hits        int64 `json:"hits"`
	PopularHits int64 `json:"popular_hits"`
}

type stage struct {
	Name    string    `json:"name"`
	Recent  float64   `json:"recent_seconds"`
	Seconds float64   `json:"seconds"`
	At      time.Time `json:"at"`
}

type tree struct {
	DueAt    float64  `json:"due_at,omitzero"` // Equation 2 has no one threshold
	Branches [][]leaf `json:"branches"`
}

type leaf struct {
	Columns    int       `json:"columns"`
	Drift      float64   `json:"drift"`
	Refactored time.Time `json:"refactored_at,omitzero"`
}

func (p *page) serveStatus(w http.ResponseWriter, _ *http.Request) {
	s := p.member.Status()
	all := &s.Deployment
	body := statusBody{
		Name: p.cfg.Name, Role: s.State, Ready: s.Ready, Cause: s.Cause, Faults: s.Faults, Method: p.cfg.Method, Dim: p.cfg.Dim,
		Version: s.Version, Space: s.Space, Now: time.Now().UTC(), Checkpoint: s.Checkpoint.UTC(), RejectedAt: s.RejectedAt.UTC(),
		Lag: s.Lag, EventsPerSecond: s.RecordsPerSecond, Events: s.Records, Rejected: s.Rejected,
		Nodes: s.Stats.Nodes, Edges: s.Stats.Edges, Tracked: s.Stats.Tracked, Unseen: s.Stats.Unseen, OverLimit: s.Stats.OverLimit,
		Queries: s.Queries, QueriesRefused: s.QueriesRefused, QueriesPerSecond: s.QueriesPerSecond,
		Landmarks: s.Stats.Landmarks, SpaceFit: all.SpaceFit, SweepBacklog: all.SweepBacklog, SweepDue: all.SweepDue,
		Shards: []string{}, Holders: []holder{}, RedisWait: s.RedisWait.Seconds(),
		Stages: []stage{}, Drift: s.Stats.Drift, Tree: p.treeOf(s),
	}
	if s.Stats.EventTime != 0 {
		body.EventTime = time.UnixMilli(s.Stats.EventTime).UTC()
	}
	if p.cfg.RecommendK > 0 {
		body.Lists = &lists{
			Backlog: all.ListsBacklog, Missing: all.ListsMissing, Tested: all.Tested, Hits: all.Hits, PopularHits: all.PopularHits,
		}
	}
	for _, own := range s.Shards {
		body.Shards = append(body.Shards, own.String())
	}
	for _, one := range all.Shards {
		silent := body.Now.Sub(one.Heartbeat) > silentAfter
		body.Holders = append(body.Holders, holder{one.Member, one.Own, silent, one.Vectors, one.Heartbeat.UTC()})
	}
	for _, timed := range s.Stages {
		body.Stages = append(body.Stages, stage{timed.Name, timed.Recent.Seconds(), timed.Took.Seconds(), timed.At.UTC()})
	}
	writeJSON(w, http.StatusOK, body)
}

func (p *page) treeOf(s service.Status) *tree {
	if len(s.Leaves) == 0 {
		return nil
	}
	t := &tree{Branches: make([][]leaf, min(p.cfg.Fanout, len(s.Leaves)))}
	if p.cfg.Delta == 0 {
		t.DueAt = p.cfg.Drift
	}
	rest := s.Leaves
	for i := range t.Branches {
		left := len(t.Branches) - i
		size := (len(rest) + left - 1) / left // leaves are dealt in turn, so the first branches have any extra ones
		for _, l := range rest[:size] {
			t.Branches[i] = append(t.Branches[i], leaf{l.Columns, l.Drift, l.Refactored.UTC()})
		}
		rest = rest[size:]
	}
	return t
}
