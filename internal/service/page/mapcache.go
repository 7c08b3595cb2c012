package page

import (
	"cmp"
	"context"
	"iter"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/internal/service"
	"example.com/treeline/vectors"
)

const (
	// maxPoints is what a browser animates smoothly. Of more nodes, the map shows a sample.
	maxPoints = 5000
	// readCost is a generous guess at the work of reading one vector from Redis.
	readCost = 20 * time.Microsecond
)

// mapCache keeps a recent map of the published vectors, for all watchers.
type mapCache struct {
	member Member
	budget *budget
	latest atomic.Pointer[view]
}

// view never changes.
type view struct {
	shown      []*vectors.Vector // one for each point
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
	old, status := c.latest.Load(), c.member.Status()
	if old.isOf(&status) {
		return old
	}
	ids, err := c.member.TrackedIDs()
	if err != nil {
		return old
	}
	refresh := func() { c.refresh(context.WithoutCancel(ctx), &status, ids) }
	if len(old.Points) == 0 {
		c.budget.spend(ctx, refresh)
	} else {
		c.budget.try(refresh)
	}
	return c.latest.Load()
}

func (c *mapCache) refresh(ctx context.Context, status *service.Status, ids iter.Seq[string]) {
	old := c.latest.Load()
	if old.isOf(status) {
		return // another watcher came first
	}
	chosen, total := sample(ids)
	var found map[string]vectors.Vector
	var err error
	c.budget.chargeAtMost(time.Duration(len(chosen))*readCost, func() { found, err = c.member.Vectors(ctx, chosen...) })
	if err != nil && len(found) < len(old.shown) {
		return // Redis is away
	}
	var shown []*vectors.Vector
	for _, id := range chosen {
		if v, ok := found[id]; ok && (len(shown) == 0 || v.Space == shown[0].Space) {
			shown = append(shown, &v)
		}
	}
	version := status.Version
	if len(shown) < len(chosen) || total != status.Stats.Tracked {
		version = old.Version // the ids and the vectors are not of one moment, so the next request tries again
	}
	next := old.next(version, shown)
	next.Total = total
	c.latest.Store(next)
}

func (v *view) isOf(status *service.Status) bool {
	return v.Version == status.Version && v.Total == status.Stats.Tracked && len(v.shown) == min(v.Total, maxPoints)
}

func (v *view) next(version int64, shown []*vectors.Vector) *view {
	next := &view{shown: shown, projection: v.projection, mapBody: mapBody{Version: version, Layout: v.Layout, Points: []point{}}}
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

// sample returns the maxPoints ids that hash lowest, in that order, so that it hardly changes as nodes come and go.
func sample(ids iter.Seq[string]) (chosen []string, total int) {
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
	for id := range ids {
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
		chosen = append(chosen, one.id)
	}
	return chosen, total
}
