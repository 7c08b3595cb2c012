package page

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/internal/service"
	"example.com/treeline/vectors"
)

// maxPoints is what a browser animates smoothly. Of more nodes, the map shows a sample.
const maxPoints = 5000

// mapCache keeps a recent map of the published vectors, for all watchers.
type mapCache struct {
	member Member
	budget *budget
	latest atomic.Pointer[view]
}

// view never changes.
type view struct {
	role       service.State
	projection *projection2D
	mapBody
}

type mapBody struct {
	Version int64   `json:"version"`
	Layout  int     `json:"layout"` // rises whenever the projection is made anew
	Total   int     `json:"total"`
	Points  []point `json:"points"`
}

func newMapCache(member Member) *mapCache {
	c := &mapCache{member: member, budget: newBudget()}
	c.latest.Store(&view{mapBody: mapBody{Points: []point{}}})
	return c
}

func (p *page) serveMap(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, p.maps.current(r.Context()).mapBody)
}

// current returns the newest view that the budget allows. It waits for one only if it has none.
func (c *mapCache) current(ctx context.Context) *view {
	if c.latest.Load().Total == 0 {
		c.budget.spend(ctx, c.refresh)
	} else {
		c.budget.try(c.refresh)
	}
	return c.latest.Load()
}

func (c *mapCache) refresh() {
	old, status := c.latest.Load(), c.member.Status()
	if status.Version == old.Version && status.State == old.role && old.Total > 0 {
		return
	}
	shown, total := sample(c.member.Published())
	next := old.next(status.Version, shown)
	next.role, next.Total = status.State, total
	c.latest.Store(next)
}

func (v *view) next(version int64, shown []*vectors.Vector) *view {
	next := &view{projection: v.projection, mapBody: mapBody{Version: version, Layout: v.Layout, Points: []point{}}}
	if len(shown) == 0 {
		return next
	}
	var fit float64
	next.Points, fit = v.projection.place(shown)
	if !v.projection.stillFits(shown, fit) {
		next.projection = newProjection2D(shown, v.Points)
		next.Layout++
		next.Points, _ = next.projection.place(shown)
	}
	return next
}

// sample returns the maxPoints vectors whose ids hash lowest, in that order, so that it hardly changes as nodes come and go.
// Of the others it reads only the ids.
func sample(published Published) (shown []*vectors.Vector, total int) {
	type hashed struct {
		id   string
		hash uint64
	}
	var kept []hashed
	limit := uint64(math.MaxUint64)
	trim := func() {
		slices.SortFunc(kept, func(a, b hashed) int { return cmp.Compare(a.hash, b.hash) })
		if len(kept) > maxPoints {
			limit, kept = kept[maxPoints].hash, kept[:maxPoints]
		}
	}
	for id := range published.IDs() {
		total++
		if hash := xxhash.Sum64String(id); hash <= limit {
			kept = append(kept, hashed{id, hash})
		}
		if len(kept) == 2*maxPoints {
			trim()
		}
	}
	trim()
	for _, one := range kept {
		if vector, found := published.Vector(one.id); found {
			shown = append(shown, &vector)
		}
	}
	return shown, total
}
