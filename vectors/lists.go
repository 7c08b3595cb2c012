package vectors

import (
	"context"
	"slices"
)

// Recommendations returns at most k of the best nodes for id to link to next, the best first.
func (r *Reader) Recommendations(ctx context.Context, id string, k int) ([]Scored, error) {
	return r.list(ctx, r.keys.List(id), k)
}

// Popular returns at most k nodes of the list for someone who has none, the best first.
func (r *Reader) Popular(ctx context.Context, k int) ([]Scored, error) {
	return r.list(ctx, r.keys.Popular(), k)
}

// RecommendationsOrPopular is Recommendations, but a node with no list gets the popular one, and then personal is
// false. That list leaves out the node itself, and knows nothing of its neighbours.
func (r *Reader) RecommendationsOrPopular(ctx context.Context, id string, k int) (list []Scored, personal bool, err error) {
	list, err = r.Recommendations(ctx, id, k)
	if err != nil || len(list) > 0 || k <= 0 {
		return list, len(list) > 0, err
	}
	list, err = r.Popular(ctx, max(k, k+1)) // k may be the largest int
	list = slices.DeleteFunc(list, func(item Scored) bool { return item.ID == id })
	return list[:min(k, len(list))], false, err
}

func (r *Reader) list(ctx context.Context, key string, k int) ([]Scored, error) {
	if k <= 0 {
		return nil, nil
	}
	members, err := r.client.ZRevRangeWithScores(ctx, key, 0, int64(k)-1).Result()
	list := make([]Scored, len(members))
	for i, m := range members {
		list[i] = Scored{m.Member.(string), m.Score}
	}
	return list, err
}
