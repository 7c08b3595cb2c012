package service

import (
	"context"
	"errors"
	"iter"
	"time"

	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// lookUpWithin bounds the wait for the engine or for Redis, so that the page can show what it has without them.
const lookUpWithin = 2 * time.Second

// ErrBusy means that the engine has not paused between two pieces of its work for a while, or has not started.
var ErrBusy = errors.New("this member is busy with its graph")

// Published returns the vectors that the member publishes. A standby has none.
func (s *Service) Published() publish.Terms { return *s.terms.Load() }

// Inspect describes any node of the graph, with up to limit edges each way.
func (s *Service) Inspect(ctx context.Context, id string, limit int) (pipeline.NodeInfo, error) {
	return askEngine(ctx, s, func(engine *pipeline.Engine) pipeline.NodeInfo { return engine.Inspect(id, limit) })
}

// TrackedIDs returns the tracked nodes of all shards.
func (s *Service) TrackedIDs(ctx context.Context) (iter.Seq[string], error) {
	return askEngine(ctx, s, (*pipeline.Engine).TrackedIDs)
}

// askEngine has the goroutine that owns the engine run a query.
func askEngine[T any](ctx context.Context, s *Service, query func(*pipeline.Engine) T) (none T, err error) {
	answer := make(chan T, 1)
	select {
	case s.queries <- func(engine *pipeline.Engine) { answer <- query(engine) }:
		return <-answer, nil
	case <-time.After(lookUpWithin):
		return none, ErrBusy
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Vectors returns the vectors that the ids have in Redis.
func (s *Service) Vectors(ctx context.Context, ids ...string) (map[string]vectors.Vector, error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpWithin)
	defer cancel()
	stored, err := vectors.NewReader(s.redis, s.cfg.RedisPrefix).Get(ctx, ids...)
	return stored, connect.RedisError(s.cfg, err)
}

// List returns a node's recommendations, as Redis has them.
func (s *Service) List(ctx context.Context, id string) ([]vectors.Scored, error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpWithin)
	defer cancel()
	list, err := vectors.NewReader(s.redis, s.cfg.RedisPrefix).Recommendations(ctx, id, s.cfg.RecommendK)
	return list, connect.RedisError(s.cfg, err)
}
