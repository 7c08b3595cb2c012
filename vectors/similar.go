package vectors

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/internal/rediskeys"
)

const (
	// The vector set's scores are rounded, so a search takes more candidates than it needs, and ranks them exactly.
	spareCandidates = 20
	// If too few of this many nearest nodes match, reading those that do is quicker than searching on.
	maxCandidates = 20_000
	// A vector set that holds less than this share of the nodes is still being filled.
	filledShare = 0.99
)

// An [Unproven] node ranks as if its cosine were UnprovenShare of what it is, once the graph has YoungEdges. That is behind
// all that are really alike, and ahead of those that are not.
const (
	UnprovenShare = 0.25
	YoungEdges    = 200
)

// IDs lists every node that has a vector, in order. It scans the keys of the whole database.
func (r *Reader) IDs(ctx context.Context) ([]string, error) {
	var ids []string
	start := r.keys.Vector("")
	err := rediskeys.Scan(ctx, r.client, start, func(key string) { ids = append(ids, key[len(start):]) })
	slices.Sort(ids)
	return slices.Compact(ids), err // a scan may give a key twice
}

// Similar returns the k other nodes whose vectors have the highest cosine with to's. It leaves out those that
// are [Hidden], and puts those that are [Unproven] further down than their cosine would.
//
// If the service runs with TREELINE_VECTOR_SET, it searches that index, which may miss a few nodes. Otherwise, and
// while the index is being filled, it reads every vector, which suits only tools and small graphs.
func (r *Reader) Similar(ctx context.Context, to Vector, k int) ([]Scored, error) {
	return r.SimilarMatching(ctx, to, k, func(string) bool { return true })
}

// SimilarMatching is Similar among the nodes whose ids match, such as the items of a graph of users and items.
func (r *Reader) SimilarMatching(ctx context.Context, to Vector, k int, match func(id string) bool) ([]Scored, error) {
	if k <= 0 {
		return []Scored{}, nil
	}
	unwanted := func(id string) bool { return id == to.ID || !match(id) }
	var meta Meta
	if err := r.client.HMGet(ctx, r.keys.Meta(), "vector_set", "tracked", "space", "edges").Scan(&meta); err != nil {
		return nil, err
	}
	s := search{r, to, k, meta.Edges < YoungEdges}
	if meta.VectorSet {
		if meta.Space != to.Space {
			return nil, ErrMixedSpaces
		}
		if nearest, found, err := s.inSet(ctx, meta.Tracked, unwanted); found || err != nil {
			return nearest, err
		}
	}
	ids, err := r.IDs(ctx)
	if err != nil {
		return nil, err
	}
	nearest, _, err := s.rank(ctx, slices.DeleteFunc(ids, unwanted))
	return nearest, err
}

type search struct {
	*Reader
	to      Vector
	k       int
	isYoung bool
}

// inSet takes its candidates from the vector set, unless that cannot give enough.
func (s search) inSet(ctx context.Context, tracked int64, unwanted func(string) bool) (nearest []Scored, found bool, err error) {
	size, err := s.client.VCard(ctx, s.keys.VectorSet()).Result()
	if err != nil || float64(size) < filledShare*float64(tracked) {
		return nil, false, err
	}
	query, err := binary.Append(nil, binary.LittleEndian, s.to.Values)
	if err != nil {
		return nil, false, err
	}
	want := min(s.k, maxCandidates) + spareCandidates
	for count := 2 * want; count <= maxCandidates; count *= 8 {
		ids, err := s.client.VSimWithArgs(ctx, s.keys.VectorSet(), &redis.VectorFP32{Val: query}, &redis.VSimArgs{Count: int64(count)}).Result()
		if err != nil {
			return nil, false, err
		}
		ids = slices.DeleteFunc(ids, unwanted)
		isAll := int64(count) >= size
		if len(ids) < want && !isAll {
			continue
		}
		nearest, proven, err := s.rank(ctx, ids)
		if err != nil || isAll || proven >= s.k {
			return nearest, len(nearest) >= s.k, err
		}
	}
	return nil, false, nil
}

// rank reads the vectors of some ids, and returns the k nearest, and how many of the ids are in good standing.
func (s search) rank(ctx context.Context, ids []string) (nearest []Scored, proven int, err error) {
	best, cosines := topk.New[string, float64](s.k), map[string]float64{}
	for batch := range slices.Chunk(ids, batchSize) {
		found, err := s.Get(ctx, batch...)
		if err != nil {
			return nil, 0, err
		}
		for id, v := range found {
			if v.Space != s.to.Space || len(v.Values) != len(s.to.Values) {
				return nil, 0, ErrMixedSpaces
			}
			switch cosine := Cosine(s.to.Values, v.Values); {
			case v.Standing == Hidden:
			case v.Standing == Unproven && !s.isYoung:
				cosines[id] = cosine
				best.Add(id, min(cosine, UnprovenShare*cosine))
			default:
				proven++
				best.Add(id, cosine)
			}
		}
	}
	nearest = []Scored{}
	for _, item := range best.Sorted() {
		nearest = append(nearest, Scored{item.Key, cmp.Or(cosines[item.Key], item.Score)})
	}
	return nearest, proven, nil
}
