package vectors

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// IDs lists every node that has a vector, in order. It scans the keys of the whole database.
func (r *Reader) IDs(ctx context.Context) ([]string, error) {
	prefix := r.prefix + "vec:"
	pattern := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(prefix) + "*"
	var ids []string
	var lock sync.Mutex
	scan := func(ctx context.Context, server redis.Cmdable) error {
		for cursor := uint64(0); ; {
			keys, next, err := server.Scan(ctx, cursor, pattern, batchSize).Result()
			lock.Lock()
			for _, key := range keys {
				ids = append(ids, key[len(prefix):])
			}
			lock.Unlock()
			if cursor = next; cursor == 0 || err != nil {
				return err
			}
		}
	}
	var err error
	if cluster, ok := r.client.(*redis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error { return scan(ctx, master) })
	} else {
		err = scan(ctx, r.client)
	}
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
