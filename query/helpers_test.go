package query

import (
	"fmt"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// rig is an engine that fits and counts on the caller's goroutine.
type rig struct {
	*Answerer
	t      testing.TB
	engine *pipeline.Engine
	view   *pipeline.View
}

func newRig(t testing.TB, settings testbed.Settings, events []event.Event) *rig {
	environ := map[string]string{}
	for name, value := range settings {
		environ[config.Prefix+name] = value
	}
	cfg, err := config.Load(environ)
	testbed.Must(t, err)
	options := pipeline.OptionsOf(cfg, nil)
	options.Graph.KeepTimes = true
	r := &rig{Answerer: New(cfg), t: t, engine: pipeline.New(options)}
	r.step(events...)
	return r
}

func (r *rig) step(events ...event.Event) {
	r.engine.Apply(events)
	r.engine.Step()
	r.engine.Analyze()
	r.view = r.engine.View()
}

func link(src, dst string) event.Event { return event.Event{Src: src, Dst: dst, Weight: 1} }

// tastes has 60 users of three tastes, each of which has 12 items.
func tastes() (events []event.Event) {
	for user := range 60 {
		for i := range 5 {
			events = append(events, link(fmt.Sprint("user:", user), fmt.Sprint("item:", user%3, "-", (user/3+i*i)%12)))
		}
	}
	return events
}

func (r *rig) conditions(selection vectors.Selection) Conditions {
	conditions, err := ConditionsOf(&selection)
	testbed.Must(r.t, err)
	return conditions
}

func (r *rig) recommend(request vectors.RecommendRequest) (ids []string, answer vectors.RecommendAnswer) {
	answer = r.Recommend(r.view, &request, r.conditions(request.Selection))
	for _, item := range answer.Items {
		ids = append(ids, item.ID)
	}
	return ids, answer
}

func (r *rig) similar(request vectors.SimilarRequest) (ids []string) {
	for _, item := range r.Similar(r.view, &request, r.conditions(request.Selection)).Items {
		ids = append(ids, item.ID)
	}
	return ids
}
