package service

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A request that begins this soon after a failure, and hangs or fails too, belongs to the same outage. Others may be
// answered meanwhile: by the rest of a cluster, or by a server that has paused only its writes.
const sameOutageWithin = 15 * time.Second

// redisWait is a hook of the Redis client that knows for how long the member has been waiting for an answer.
type redisWait struct {
	mu          sync.Mutex
	running     []time.Time // when each request under way began, in order
	failing     bool        // the last request to end got no answer
	failedAt    time.Time
	outageBegan time.Time
}

func (w *redisWait) DialHook(next redis.DialHook) redis.DialHook { return next }

func (w *redisWait) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return w.watch(func() error { return next(ctx, cmd) })
	}
}

func (w *redisWait) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return w.watch(func() error { return next(ctx, cmds) })
	}
}

func (w *redisWait) watch(request func() error) error {
	w.mu.Lock()
	started := time.Now()
	w.running = append(w.running, started)
	w.mu.Unlock()

	err := request()

	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.Index(w.running, started)
	w.running = slices.Delete(w.running, i, i+1)
	_, isReply := errors.AsType[redis.Error](err)
	switch {
	case err == nil || isReply:
		w.failing = false
	case !errors.Is(err, context.Canceled):
		if !w.failing && started.Sub(w.failedAt) > sameOutageWithin {
			w.outageBegan = started
		}
		w.failing, w.failedAt = true, time.Now()
	}
	return err
}

func (w *redisWait) duration() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.failing:
		return time.Since(w.outageBegan)
	case len(w.running) == 0:
		return 0
	case time.Since(w.running[0]) > time.Second && w.running[0].Sub(w.failedAt) <= sameOutageWithin:
		return time.Since(w.outageBegan)
	default:
		return time.Since(w.running[0])
	}
}
