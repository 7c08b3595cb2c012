// Package redisstore reads and writes a deployment's Redis keys.
//
// Every write is a script that first checks a fence, so a member that has been replaced changes nothing. [Store.Claim]
// raises the fence of one shard, and returns the [Writer] that holds it.
package redisstore

import (
	"context"
	"slices"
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
	// pipelineSize bounds the commands in one round trip, so that each stays well within the client's timeouts.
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

// ReadVectors returns a vector for each key, which is zero if the key is missing or damaged.
func (s *Store) ReadVectors(ctx context.Context, keys []string) ([]vectors.Vector, error) {
	stored := make([]vectors.Vector, 0, len(keys))
	names, fields := []string{"id", "vector", "version", "space", "event_time"}, map[string]string{}
	for keys := range slices.Chunk(keys, pipelineSize) {
		pipe := s.client.Pipeline()
		for _, key := range keys {
			pipe.HMGet(ctx, key, names...)
		}
		answers, err := pipe.Exec(ctx)
		if err != nil {
			return nil, err
		}
		for _, answer := range answers {
			for i, value := range answer.(*redis.SliceCmd).Val() {
				fields[names[i]], _ = value.(string)
			}
			var vector vectors.Vector
			if fields["vector"] != "" {
				if decoded, err := vectors.Decode(fields["id"], fields); err == nil {
					vector = decoded
				}
			}
			stored = append(stored, vector)
		}
	}
	return stored, nil
}

// SampleVectors visits up to n vectors, in the order of a hash table.
func (s *Store) SampleVectors(ctx context.Context, n int, visit func(vectors.Vector)) error {
	scanning, enough := context.WithCancel(ctx)
	defer enough()
	var keys []string
	err := rediskeys.Scan(scanning, s.client, s.Keys.Vector(""), func(key string) {
		if keys = append(keys, key); len(keys) == n {
			enough()
		}
	})
	if err != nil && len(keys) < n {
		return err
	}
	stored, err := s.ReadVectors(ctx, keys[:min(n, len(keys))])
	for _, vector := range stored {
		if vector.Values != nil {
			visit(vector)
		}
	}
	return err
}

// ReadLists returns the lists of some ids, the best first. One that is missing or of another type is empty.
func (s *Store) ReadLists(ctx context.Context, ids []string) ([]recommend.List, error) {
	pipe := s.client.Pipeline()
	for _, id := range ids {
		pipe.ZRevRangeWithScores(ctx, s.Keys.List(id), 0, -1)
	}
	answers, err := pipe.Exec(ctx)
	if err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
		return nil, err
	}
	lists := make([]recommend.List, len(answers))
	for i, answer := range answers {
		lists[i].ID = ids[i]
		for _, member := range answer.(*redis.ZSliceCmd).Val() {
			lists[i].Items = append(lists[i].Items, recommend.Scored{ID: member.Member.(string), Score: float32(member.Score)})
		}
	}
	return lists, nil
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
	pipe := s.client.Pipeline()
	for _, probe := range probes {
		switch {
		case probe.Version != 0:
			pipe.HMGet(ctx, probe.Key, "version")
		case probe.Member != "":
			pipe.VIsMember(ctx, probe.Key, probe.Member)
		default:
			pipe.Exists(ctx, probe.Key)
		}
	}
	answers, err := pipe.Exec(ctx)
	if err != nil {
		return nil, err
	}
	for i, answer := range answers {
		var intact bool
		switch answer := answer.(type) {
		case *redis.IntCmd:
			intact = answer.Val() == 1
		case *redis.BoolCmd:
			intact = answer.Val()
		case *redis.SliceCmd:
			intact = integer(answer.Val()[0]) == probes[i].Version
		}
		if !intact {
			failed = append(failed, i)
		}
	}
	return failed, nil
}

// integer reads a field as a number. One that is missing or damaged is 0.
func integer(field any) int64 {
	text, _ := field.(string)
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
