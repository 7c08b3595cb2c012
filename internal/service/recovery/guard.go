package recovery

import (
	"encoding/json"
	"sync/atomic"

	"example.com/treeline/internal/service/checkpoint"
)

// OriginError says that the member's graph is not the one that is published.
type OriginError struct{ Diff string }

func (e *OriginError) Error() string {
	return "the published graph " + e.Diff + ", so this member must not lead"
}

// ParseOrigin reads an origin as it is published. It returns nil for none.
func ParseOrigin(text string) *checkpoint.Origin {
	origin := new(checkpoint.Origin)
	if json.Unmarshal([]byte(text), origin) != nil {
		return nil
	}
	return origin
}

// Guard keeps a running member from publishing another graph than the deployment's. It is safe for concurrent use.
type Guard struct {
	origin   checkpoint.Origin
	replaces string
	final    atomic.Bool
}

// NewGuard takes a plan, and the published origin that it was made from.
func NewGuard(plan Plan, published string) *Guard {
	g := &Guard{origin: plan.Origin}
	if plan.Replaces != "" {
		g.replaces = published
	}
	g.final.Store(plan.Final)
	return g
}

// Origin is the member's own, as it is published.
func (g *Guard) Origin() string {
	text, _ := json.Marshal(&g.origin) // it holds only text and integers
	return string(text)
}

// IsOwn reports whether a published origin is the member's.
func (g *Guard) IsOwn(published string) bool {
	origin := ParseOrigin(published)
	return origin != nil && g.origin.Diff(origin) == ""
}

// Check fails with an [*OriginError] if another origin is published, but for the one that the member was told to replace.
func (g *Guard) Check(published string) error {
	origin := ParseOrigin(published)
	if origin == nil {
		return nil
	}
	diff := g.origin.Diff(origin)
	if diff == "" {
		g.final.Store(true)
		return nil
	}
	if published == g.replaces {
		return nil
	}
	return &OriginError{diff}
}

// Final reports that the member's origin can no longer lose to another. Until then it must not be saved, or a restart
// would be stuck with it.
func (g *Guard) Final() bool { return g.final.Load() }
