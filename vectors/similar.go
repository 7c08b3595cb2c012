package vectors

import (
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

// IDs lists every node that has a vector, in order. It scans the keys of the whole database.
func (r *Reader) IDs(ctx context.Context) ([]string, error) {
	var ids []string
	start := r.keys.Vector("")
	err := rediskeys.Scan(ctx, r.client, start, func(key string) { ids = append(ids, key[len(start):]) })
	slices.Sort(ids)
	return slices.Compact(ids), err // a scan may give a key twice
}

// Similar returns the k other nodes whose vectors have the highest cosine with to's.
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
	ids, found, err := r.searchSet(ctx, to, k, unwanted)
	if err == nil && !found {
		ids, err = r.IDs(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r.rank(ctx, to, k, slices.DeleteFunc(ids, unwanted))
}

// searchSet finds candidates in the vector set, unless that cannot give enough.
func (r *Reader) searchSet(ctx context.Context, to Vector, k int, unwanted func(string) bool) (ids []string, found bool, err error) {
	var meta Meta
	if err := r.client.HMGet(ctx, r.keys.Meta(), "vector_set", "tracked", "space").Scan(&meta); err != nil || !meta.VectorSet {
		return nil, false, err
	}
	if meta.Space != to.Space {
		return nil, false, ErrMixedSpaces
	}
	size, err := r.client.VCard(ctx, r.keys.VectorSet()).Result()
	if err != nil || float64(size) < filledShare*float64(meta.Tracked) {
		return nil, false, err
	}
	query, err := binary.Append(nil, binary.LittleEndian, to.Values)
	if err != nil {
		return nil, false, err
	}
	want := min(k, maxCandidates) + spareCandidates
	for count := 2 * want; count <= maxCandidates; count *= 8 {
		ids, err = r.client.VSimWithArgs(ctx, r.keys.VectorSet(), &redis.VectorFP32{Val: query}, &redis.VSimArgs{Count: int64(count)}).Result()
		if err != nil {
			return nil, false, err
		}
		ids = slices.DeleteFunc(ids, unwanted)
		if len(ids) >= want {
			return ids[:want], true, nil
		}
		if int64(count) >= size {
			return ids, len(ids) >= k, nil
		}
	}
	return nil, false, nil
}

// rank reads the vectors of some ids, and returns the k nearest.
func (r *Reader) rank(ctx context.Context, to Vector, k int, ids []string) ([]Scored, error) {
	best := topk.New[string, float64](k)
	for batch := range slices.Chunk(ids, batchSize) {
		found, err := r.Get(ctx, batch...)
		if err != nil {
			return nil, err
		}
		for id, v := range found {
			if v.Space != to.Space || len(v.Values) != len(to.Values) {
				return nil, ErrMixedSpaces
			}
			best.Add(id, Cosine(to.Values, v.Values))
		}
	}
	nearest := []Scored{}
	for _, item := range best.Sorted() {
		nearest = append(nearest, Scored{item.Key, item.Score})
	}
	return nearest, nil
}
