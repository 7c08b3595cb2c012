package service

import (
	"context"
	"errors"
	"iter"
	"time"

	"example.com/treeline/internal/connect"
	"example.com/treeline/pipeline"
	"example.com/treeline/query"
	"example.com/treeline/vectors"
)

// lookUpWithin bounds the wait for Redis, so that the page can show what it has without it.
const lookUpWithin = 2 * time.Second

// ErrBusy means that the member has not yet built its graph.
var ErrBusy = errors.New("this member is busy with its graph")

// Inspect describes any node of the graph, with up to limit edges each way.
func (s *Service) Inspect(id string, limit int) (query.NodeInfo, error) {
	view, err := s.view()
	if err != nil {
		return query.NodeInfo{}, err
	}
	return query.Inspect(view, id, limit), nil
}

// TrackedIDs returns the tracked nodes of all shards.
func (s *Service) TrackedIDs() (iter.Seq[string], error) {
	view, err := s.view()
	if err != nil {
		return nil, err
	}
	return view.TrackedIDs(), nil
}

// UnseenIDs returns the ids that are tracked by name, and have no edge.
func (s *Service) UnseenIDs() []string {
	view, err := s.view()
	if err != nil {
		return nil
	}
	return query.Unseen(view)
}

// view returns the newest. It never waits for the engine.
func (s *Service) view() (*pipeline.View, error) {
	if engine := s.engine.Load(); engine != nil && engine.View() != nil {
		return engine.View(), nil
	}
	return nil, ErrBusy
}

// Vectors returns the vectors that the ids have in Redis.
func (s *Service) Vectors(ctx context.Context, ids ...string) (map[string]vectors.Vector, error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpWithin)
	defer cancel()
	stored, err := vectors.NewReader(s.redis, s.cfg.RedisPrefix).Get(ctx, ids...)
	return stored, connect.RedisError(s.cfg, err)
}

// Similar returns the k tracked nodes that are most like a node, as the query API finds them.
func (s *Service) Similar(id string, k int) []vectors.Scored {
	view, err := s.view()
	if err != nil {
		return nil
	}
	return s.api.Answerer().Similar(view, &vectors.SimilarRequest{Node: id, Selection: vectors.Selection{K: &k}}, query.Conditions{Further: view.Facts().Tracked.Has}).Items
}

// List returns a node's recommendations, as the query API makes them. It is nil while the member makes none.
func (s *Service) List(id string, k int) []vectors.Recommended {
	view, err := s.view()
	if err != nil || view.Facts().Lists == nil {
		return nil
	}
	return s.api.Answerer().Recommend(view, &vectors.RecommendRequest{Node: id, Explain: true, Selection: vectors.Selection{K: &k}}, query.Conditions{}).Items
}
