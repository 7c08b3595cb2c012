// Package redisstore reads and writes a deployment's Redis keys.
//
// Every write is a script that first checks a fence, so a member that has been replaced changes nothing. [Store.Claim]
// raises the fence of one shard, and returns the [Writer] that holds it.
package redisstore

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/rediskeys"
	"example.com/treeline/recommend"
	"example.com/treeline/vectors"
)

const (
	// MaxArguments bounds the arguments of any one call, which some hosted services limit to 3,999. It also ends
	// a script, which keeps readers waiting, after about a millisecond's work.
	MaxArguments = 3000
	// pipelineSize bounds the reads of one round trip, so that each stays well within the client's timeouts.
	pipelineSize = 2048
	// answerWithin bounds the small requests of each heartbeat, by which a frozen Redis is noticed.
	answerWithin = 3 * time.Second
)

// Options says where the keys are.
type Options struct {
	Client  redis.UniversalClient
	Prefix  string
	Cluster bool
}

// Store is a deployment's keys. It is safe for concurrent use.
type Store struct {
	Keys rediskeys.Prefix

	client    redis.UniversalClient
	fences    fences
	minLayout atomic.Int64 // the newest layout that a claim has met, in any slot
}

// New returns a store that has sent nothing yet.
func New(options Options) *Store {
	keys := rediskeys.Prefix(options.Prefix)
	return &Store{Keys: keys, client: options.Client, fences: newFences(keys, options.Cluster)}
}

// readEach sends a command for each key, in pipelines, and visits the answers. A key of another type counts as missing.
func (s *Store) readEach(ctx context.Context, n int, ask func(redis.Pipeliner, int), visit func(redis.Cmder, int)) error {
	for first := 0; first < n; first += pipelineSize {
		pipe := s.client.Pipeline()
		for i := first; i < min(first+pipelineSize, n); i++ {
			ask(pipe, i)
		}
		answers, err := pipe.Exec(ctx)
		if err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
			return err
		}
		for i, answer := range answers {
			visit(answer, first+i)
		}
	}
	return nil
}

// ReadVectors returns a vector for each id, which is zero if its key is missing or damaged.
func (s *Store) ReadVectors(ctx context.Context, key func(id string) string, ids []string) ([]vectors.Vector, error) {
	stored := make([]vectors.Vector, len(ids))
	ask := func(pipe redis.Pipeliner, i int) { pipe.HGetAll(ctx, key(ids[i])) }
	return stored, s.readEach(ctx, len(ids), ask, func(answer redis.Cmder, i int) {
		if vector, err := vectors.Decode(ids[i], answer.(*redis.MapStringStringCmd).Val()); err == nil {
			stored[i] = vector
		}
	})
}

// SampleVectors visits up to n vectors, in the order of a hash table.
func (s *Store) SampleVectors(ctx context.Context, n int, visit func(vectors.Vector)) error {
	scanning, enough := context.WithCancel(ctx)
	defer enough()
	var ids []string
	err := rediskeys.Scan(scanning, s.client, s.Keys.Vector(""), func(key string) {
		if ids = append(ids, key[len(s.Keys.Vector("")):]); len(ids) == n {
			enough()
		}
	})
	if err != nil && len(ids) < n {
		return err
	}
	stored, err := s.ReadVectors(ctx, s.Keys.Vector, ids[:min(n, len(ids))])
	for _, vector := range stored {
		if vector.Values != nil {
			visit(vector)
		}
	}
	return err
}

// ReadLists returns the lists of some ids, the best first. One that is missing or of another type is empty.
func (s *Store) ReadLists(ctx context.Context, ids []string) ([]recommend.List, error) {
	lists := make([]recommend.List, len(ids))
	ask := func(pipe redis.Pipeliner, i int) { pipe.ZRevRangeWithScores(ctx, s.Keys.List(ids[i]), 0, -1) }
	return lists, s.readEach(ctx, len(ids), ask, func(answer redis.Cmder, i int) {
		lists[i].ID = ids[i]
		for _, member := range answer.(*redis.ZSliceCmd).Val() {
			lists[i].Items = append(lists[i].Items, recommend.Scored{ID: member.Member.(string), Score: float32(member.Score)})
		}
	})
}

// CountTracked is the size of the set of ids that are tracked by name.
func (s *Store) CountTracked(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	size, err := s.client.SCard(ctx, s.Keys.Tracked()).Result()
	return int(size), err
}

// Probe asks whether a key is as it was written.
type Probe struct {
	Key     string
	Version int64  // of a hash
	Member  string // of a vector set; with neither, the key need only exist
}

// Probe returns the indexes of the probes that fail.
func (s *Store) Probe(ctx context.Context, probes []Probe) (failed []int, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	err = s.readEach(ctx, len(probes), func(pipe redis.Pipeliner, i int) {
		switch probe := probes[i]; {
		case probe.Version != 0:
			pipe.HMGet(ctx, probe.Key, "version")
		case probe.Member != "":
			pipe.VIsMember(ctx, probe.Key, probe.Member)
		default:
			pipe.Exists(ctx, probe.Key)
		}
	}, func(answer redis.Cmder, i int) {
		var intact bool
		switch answer := answer.(type) {
		case *redis.IntCmd:
			intact = answer.Val() == 1
		case *redis.BoolCmd:
			intact = answer.Val()
		case *redis.SliceCmd:
			intact = answer.Err() == nil && integer(answer.Val()[0]) == probes[i].Version
		}
		if !intact {
			failed = append(failed, i)
		}
	})
	return failed, err
}

// integer reads a field as a number. One that is missing or damaged is 0.
func integer(field any) int64 {
	text, _ := field.(string)
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
