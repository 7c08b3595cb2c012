package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"example.com/treeline/event"
	"example.com/treeline/pipeline"
	"example.com/treeline/query"
	"example.com/treeline/space"
	"example.com/treeline/vectors"
)

// ErrNoTime says that an event cannot be placed before or after a question.
var ErrNoTime = errors.New("it has no time")

// Question asks about a node, or with Dst about a pair, from the events before a time, in Unix milliseconds.
type Question struct {
	ID, Dst string
	Time    int64
}

// Answers are point-in-time vectors, or features of pairs.
type Answers struct {
	Vectors  [][]float32 // by question; nil where the node had none
	Features [][]float64 // by question
	Events   int         // that came before the last question
	// Breaks counts the times that the graph changed so much that later vectors cannot be compared with earlier ones.
	Breaks int
	// Unfit counts the questions that got no vector because the graph at their time did not fit the saved space.
	Unfit int
	// Young says why the vectors of the last questions do not fit the saved space, where their graph is much smaller.
	Young error
}

// Backfill replays the source's events in order of time, and answers each question as it passes: with a vector, or with
// the features of a pair unless those are nil. The saved space may be nil. It fails if that is of another graph.
func Backfill(ctx context.Context, options pipeline.Options, saved *space.Space, source Source, questions []Question, features *query.Features) (*Answers, error) {
	options.Graph.KeepTimes = options.Graph.KeepTimes || features != nil
	all, ids, err := readInOrder(source)
	if err != nil {
		return nil, err
	}
	if saved != nil && len(ids) > 0 && !slices.ContainsFunc(saved.References, func(r space.Reference) bool { return ids[r.ID] != "" }) {
		return nil, fmt.Errorf("the saved space does not fit this graph, which has none of the %d reference nodes of space %s", len(saved.References), saved.ID)
	}
	history, err := pipeline.NewHistory(options, saved)
	if err != nil {
		return nil, err
	}
	order := make([]int, len(questions))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(questions[a].Time, questions[b].Time) })

	answers := &Answers{Vectors: make([][]float32, len(questions)), Features: make([][]float64, len(questions))}
	for events, times := all.events, all.times; len(order) > 0; {
		before, _ := slices.BinarySearch(times, questions[order[0]].Time)
		for batch := range slices.Chunk(events[:before], batchSize) {
			if ctx.Err() == nil {
				history.Apply(batch)
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		events, times, answers.Events = events[before:], times[before:], answers.Events+before

		// All questions up to the next event see the same graph.
		asked := 0
		for asked < min(len(order), batchSize) && (len(events) == 0 || questions[order[asked]].Time <= times[0]) {
			asked++
		}
		if features != nil {
			answers.addPairs(history, features, questions, order[:asked])
		} else {
			answers.addVectors(history, questions, order[:asked])
		}
		order = order[asked:]
	}

	answers.Breaks = history.Breaks
	young, lost := history.SpaceLost()
	if lost != nil && !young {
		return nil, fmt.Errorf("the saved space does not fit this graph: %w", lost)
	}
	answers.Young = lost
	return answers, nil
}

// fits reports whether the graph fits the saved space, or is too young to. A service publishes nothing otherwise.
func fits(history *pipeline.History) bool {
	young, lost := history.SpaceLost()
	return lost == nil || young
}

func (a *Answers) addVectors(history *pipeline.History, questions []Question, asked []int) {
	if !fits(history) {
		a.Unfit += len(asked)
		return
	}
	ids := make([]string, len(asked))
	for k, i := range asked {
		ids[k] = questions[i].ID
	}
	for k, vector := range history.Vectors(ids) {
		a.Vectors[asked[k]] = vector
	}
}

func (a *Answers) addPairs(history *pipeline.History, features *query.Features, questions []Question, asked []int) {
	pairs := make([]vectors.Pair, len(asked))
	for k, i := range asked {
		pairs[k] = vectors.Pair{Src: questions[i].ID, Dst: questions[i].Dst}
	}
	for k, values := range features.Of(history.Graph(), history.Project, pairs) {
		a.Features[asked[k]] = values
	}
}

// batchSize events or questions are taken between two looks at the context.
const batchSize = 4096

// timeline is events, with the time from which each is known.
type timeline struct {
	events []event.Event
	times  []int64
}

func (t *timeline) Len() int           { return len(t.times) }
func (t *timeline) Less(i, j int) bool { return t.times[i] < t.times[j] }
func (t *timeline) Swap(i, j int) {
	t.events[i], t.events[j], t.times[i], t.times[j] = t.events[j], t.events[i], t.times[j], t.times[i]
}

// readInOrder returns the events by time, and their ids, of which it keeps one copy each. Commands come first.
func readInOrder(source Source) (t timeline, ids map[string]string, err error) {
	ids = map[string]string{}
	intern := func(id string) string {
		kept, known := ids[id]
		if !known {
			kept = strings.Clone(id)
			ids[kept] = kept
		}
		return kept
	}
	var known int64
	err = source.Each(func(batch []event.Event) error {
		for _, e := range batch {
			switch {
			case e.Op == event.Known:
				known = e.Time
				continue
			case e.Time == 0 && !e.Op.IsControl() && e.Op != event.SetNode:
				return fmt.Errorf("event %d, from %s to %s: %w", t.Len()+1, event.Quote(e.Src), event.Quote(e.Dst), ErrNoTime)
			}
			e.Src, e.Dst = intern(e.Src), intern(e.Dst)
			t.events, t.times, known = append(t.events, e), append(t.times, cmp.Or(known, e.Time)), 0
		}
		return nil
	})
	sort.Stable(&t)
	return t, ids, err
}
