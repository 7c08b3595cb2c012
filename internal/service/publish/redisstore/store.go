// Package redisstore reads and writes a deployment's Redis keys.
//
// Every write is a script that first checks a fence, so a member that has been replaced changes nothing. [Store.Claim]
// raises the fence of one shard, and returns the [Writer] that holds it.
package redisstore

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/rediskeys"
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

// IDs is the ids that have a key, by its kind. An id may be there twice.
type IDs struct{ Vectors, Targets, Lists []string }

// ScanIDs reads the names of all keys.
func (s *Store) ScanIDs(ctx context.Context) (IDs, error) {
	var ids IDs
	kinds := []struct {
		start string
		ids   *[]string
	}{{s.Keys.Vector(""), &ids.Vectors}, {s.Keys.Target(""), &ids.Targets}, {s.Keys.List(""), &ids.Lists}}
	err := rediskeys.Scan(ctx, s.client, s.Keys.All(), func(key string) {
		for _, kind := range kinds {
			if id, ok := strings.CutPrefix(key, kind.start); ok {
				*kind.ids = append(*kind.ids, id)
			}
		}
	})
	return ids, err
}

// ReadVectors visits the vectors of some ids, and leaves out what is missing or damaged.
func (s *Store) ReadVectors(ctx context.Context, ids []string, visit func(vectors.Vector)) error {
	for ids := range slices.Chunk(ids, pipelineSize) {
		pipe := s.client.Pipeline()
		for _, id := range ids {
			pipe.HGetAll(ctx, s.Keys.Vector(id))
		}
		answers, err := pipe.Exec(ctx)
		if err != nil {
			return err
		}
		for i, answer := range answers {
			vector, err := vectors.Decode(ids[i], answer.(*redis.MapStringStringCmd).Val())
			if err == nil {
				visit(vector)
			}
		}
	}
	return nil
}

// ReadLists visits the lists of some ids, the best first, and leaves out what is missing or of another type.
func (s *Store) ReadLists(ctx context.Context, ids []string, visit func(id string, list []vectors.Scored)) error {
	pipe := s.client.Pipeline()
	for _, id := range ids {
		pipe.ZRevRangeWithScores(ctx, s.Keys.List(id), 0, -1)
	}
	answers, err := pipe.Exec(ctx)
	if err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
		return err
	}
	for i, answer := range answers {
		members := answer.(*redis.ZSliceCmd).Val()
		list := make([]vectors.Scored, len(members))
		for j, member := range members {
			list[j] = vectors.Scored{ID: member.Member.(string), Score: member.Score}
		}
		if len(list) > 0 {
			visit(ids[i], list)
		}
	}
	return nil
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
