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
	"example.com/treeline/vectors"
)

const (
	maxSimilar = 20
	// mostCompared vectors are read for one answer.
	mostCompared = 50_000
)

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
		answer.similarBody = c.compare(ctx, to, seen)
		answer.expires = time.Now().Add(2 * budgetShare * time.Since(start))
		c.mu.Lock()
		defer c.mu.Unlock()
		c.answers[to.ID] = answer
	})
	return answer.similarBody
}

// compare reads the candidates' vectors from Redis. While that is away it finds none.
func (c *similarCache) compare(ctx context.Context, to *vectors.Vector, seen *view) similarBody {
	ids, stored := c.candidates(to.ID, seen), map[string]vectors.Vector{}
	if found, err := c.member.Vectors(ctx, ids...); err == nil {
		stored = found
	}
	body := similarBody{Similar: []neighbour{}}
	for _, near := range Nearest(maps.Values(stored), to, maxSimilar) {
		body.Similar = append(body.Similar, neighbour{seen.projection.placeOne(new(stored[near.Key])), near.Score})
	}
	if seen.Total > mostCompared {
		body.Among = len(stored)
	}
	return body
}

// candidates are all tracked nodes if those are few. Otherwise they are those on the map, and those within two edges,
// which a vector's local block draws near.
func (c *similarCache) candidates(id string, seen *view) []string {
	const firstEdges, secondEdges = 64, 48
	if all, err := c.member.TrackedIDs(); err == nil && seen.Total <= mostCompared {
		return slices.Collect(all)
	}
	ids := c.neighbours(id, firstEdges)
	for _, near := range ids {
		ids = append(ids, c.neighbours(near, secondEdges)...)
	}
	for _, v := range seen.shown {
		ids = append(ids, v.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (c *similarCache) neighbours(id string, limit int) (ids []string) {
	info, _ := c.member.Inspect(id, limit) // a member with no graph yet knows of none
	for _, edge := range slices.Concat(info.Out.Edges, info.In.Edges) {
		ids = append(ids, edge.ID)
	}
	return ids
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
