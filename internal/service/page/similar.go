package page

import (
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/blas/gonum"

	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/vectors"
)

const maxSimilar = 20

type similarBody struct {
	Similar []neighbour `json:"similar"`
	Among   int         `json:"similar_among,omitzero"` // the nodes compared, if they were not all
}

type neighbour struct {
	point
	Score float64 `json:"score"`
}

// similarCache finds similar nodes. It keeps each answer for a time in proportion to its cost, so that an open panel
// on a large graph takes half of the budget, and leaves the rest for the next click.
type similarCache struct {
	member Member
	budget *budget

	mu      sync.Mutex
	answers map[string]similarAnswer
}

type similarAnswer struct {
	similarBody
	expires time.Time
}

func newSimilarCache(member Member) *similarCache {
	return &similarCache{member: member, budget: newBudget(), answers: map[string]similarAnswer{}}
}

func (c *similarCache) find(ctx context.Context, to *vectors.Vector, seen *view) similarBody {
	c.mu.Lock()
	maps.DeleteFunc(c.answers, func(_ string, old similarAnswer) bool { return time.Now().After(old.expires) })
	answer, found := c.answers[to.ID]
	c.mu.Unlock()
	if found {
		return answer.similarBody
	}
	c.budget.spend(ctx, func() {
		start := time.Now()
		answer.similarBody = c.compare(to, seen)
		answer.expires = time.Now().Add(2 * budgetShare * time.Since(start))
		c.mu.Lock()
		defer c.mu.Unlock()
		c.answers[to.ID] = answer
	})
	return answer.similarBody
}

// compare reads every vector of the member's shards. Of the other shards it has those on the map.
func (c *similarCache) compare(to *vectors.Vector, seen *view) similarBody {
	own, published, compared := c.member.Status().Shards, c.member.Own(), 0
	candidates := func(yield func(vectors.Vector) bool) {
		for v := range published.Vectors() {
			compared++
			if !yield(v) {
				return
			}
		}
		for _, v := range seen.shown {
			if slices.ContainsFunc(own, func(s shard.Shard) bool { return s.Owns(v.ID) }) {
				continue
			}
			compared++
			if !yield(*v) {
				return
			}
		}
	}
	body := similarBody{Similar: []neighbour{}}
	for _, near := range Nearest(candidates, to, maxSimilar) {
		if other, found := published.Vector(near.Key); found {
			body.Similar = append(body.Similar, neighbour{seen.projection.placeOne(&other), near.Score})
		} else if i := slices.IndexFunc(seen.Points, func(p point) bool { return p.ID == near.Key }); i >= 0 {
			body.Similar = append(body.Similar, neighbour{seen.Points[i], near.Score})
		}
	}
	hasAll := len(own) > 0 && len(own) == own[0].Count
	if !hasAll && seen.Total > maxPoints {
		body.Among = compared
	}
	return body
}

// Nearest returns the k other nodes whose vectors have the highest cosine with one, the nearest first.
func Nearest(all iter.Seq[vectors.Vector], to *vectors.Vector, k int) []topk.Item[string, float64] {
	// A cosine in single precision is several times quicker, and rules out nearly all.
	const rounding = 1e-3
	dot := func(a, b []float32) float64 { return float64(gonum.Implementation{}.Sdot(len(a), a, 1, b, 1)) }
	best, square := topk.New[string, float64](k), dot(to.Values, to.Values)
	for v := range all {
		if v.ID == to.ID || v.Space != to.Space {
			continue
		}
		rough := dot(to.Values, v.Values) / math.Sqrt(square*dot(v.Values, v.Values))
		if math.IsNaN(rough) || best.Admits(rough+rounding) {
			best.Add(v.ID, vectors.Cosine(to.Values, v.Values))
		}
	}
	return best.Sorted()
}
