package vectors

import (
	"cmp"
	"context"
	"slices"

	"example.com/treeline/internal/rediskeys"
)

// IDs lists every node that has a vector, in order. It scans the keys of the whole database.
func (r *Reader) IDs(ctx context.Context) ([]string, error) {
	var ids []string
	start := r.keys.Vector("")
	err := rediskeys.Scan(ctx, r.client, start, func(key string) { ids = append(ids, key[len(start):]) })
	slices.Sort(ids)
	return slices.Compact(ids), err // a scan may give a key twice
}

// Similar returns the k other nodes whose vectors have the highest cosine with to's. It reads every vector, so
// it suits tools and small subsets: a service that asks often should use a vector index.
func (r *Reader) Similar(ctx context.Context, to Vector, k int) ([]Scored, error) {
	ids, err := r.IDs(ctx)
	if err != nil {
		return nil, err
	}
	best := []Scored{}
	for batch := range slices.Chunk(ids, batchSize) {
		found, err := r.Get(ctx, batch...)
		if err != nil {
			return nil, err
		}
		delete(found, to.ID)
		for id, v := range found {
			if v.Space != to.Space || len(v.Values) != len(to.Values) {
				return nil, ErrMixedSpaces
			}
			best = append(best, Scored{id, Cosine(to.Values, v.Values)})
		}
		slices.SortFunc(best, func(a, b Scored) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID)) })
		best = best[:min(len(best), max(k, 0))]
	}
	return best, nil
}
