package page

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/publish"
)

const (
	// mostPoints is what a browser animates smoothly. Of more nodes, the map shows a sample.
	mostPoints = 5000
	// forgetAfter lets go of the vectors once nobody is watching, since they would keep superseded ones alive.
	forgetAfter = time.Minute
)

// survey keeps a recent view of the published vectors, for all watchers.
type survey struct {
	member Member
	budget *budget
	latest atomic.Pointer[view]
	forget *time.Timer
}

// view never changes.
type view struct {
	role    service.State
	vectors []*publish.Vector
	atlas   *atlas
	mapBody
}

type mapBody struct {
	Version int64   `json:"version"`
	Layout  int     `json:"layout"` // rises whenever the atlas is drawn anew
	Total   int     `json:"total"`
	Points  []point `json:"points"`
}

func newSurvey(member Member) *survey {
	s := &survey{member: member, budget: newBudget()}
	s.latest.Store(&view{mapBody: mapBody{Points: []point{}}})
	s.forget = time.AfterFunc(forgetAfter, func() {
		if seen := s.latest.Load(); seen.vectors != nil {
			s.latest.CompareAndSwap(seen, &view{atlas: seen.atlas, mapBody: seen.mapBody})
		}
	})
	return s
}

func (p *page) serveMap(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, p.survey.current(r.Context()).mapBody)
}

// current returns the newest view that the budget allows. It waits for one only if it has none.
func (s *survey) current(ctx context.Context) *view {
	s.forget.Reset(forgetAfter)
	if s.latest.Load().vectors == nil {
		s.budget.spend(ctx, s.renew)
	} else {
		s.budget.try(s.renew)
	}
	return s.latest.Load()
}

func (s *survey) renew() {
	old, status := s.latest.Load(), s.member.Status()
	if status.Version != old.Version || status.State != old.role || old.vectors == nil {
		next := old.next(status.Version, s.member.Vectors())
		next.role = status.State
		s.latest.Store(next)
	}
}

func (v *view) next(version int64, all []*publish.Vector) *view {
	next := &view{vectors: all, atlas: v.atlas, mapBody: mapBody{version, v.Layout, len(all), []point{}}}
	if len(all) == 0 {
		return next
	}
	shown := sample(all, mostPoints)
	var fit float64
	if next.Points, fit = v.atlas.place(shown); !v.atlas.suits(shown, fit) {
		next.atlas, next.Layout = newAtlas(shown, v.Points), v.Layout+1
		next.Points, _ = next.atlas.place(shown)
	}
	return next
}

// sample returns the vectors whose ids hash lowest, in that order, so that it hardly changes as nodes come and go.
func sample(all []*publish.Vector, size int) []*publish.Vector {
	type drawn struct {
		*publish.Vector
		lot uint64
	}
	var draw []drawn
	likely := 2 * float64(size) / float64(len(all)) * math.MaxUint64 // spares sorting them all
	for _, v := range all {
		if lot := xxhash.Sum64String(v.ID); float64(lot) <= likely {
			draw = append(draw, drawn{v, lot})
		}
	}
	slices.SortFunc(draw, func(a, b drawn) int { return cmp.Compare(a.lot, b.lot) })
	kept := make([]*publish.Vector, min(size, len(draw)))
	for i := range kept {
		kept[i] = draw[i].Vector
	}
	return kept
}
