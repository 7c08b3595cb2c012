package loop

import (
	"strings"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/pipeline"
)

// list spends a few milliseconds on the lists that are due.
func (l *loop) list() {
	if !l.listsDue || !l.isPublishing() {
		return
	}
	started := time.Now()
	adopted := l.adoptLists()
	lists, more := l.engine.Lists()
	lists, l.listsDue = append(adopted, lists...), more
	if len(lists) > 0 {
		l.source.followLists(lists)
		for term := range l.currentTerms {
			term.SubmitLists(lists)
		}
		l.options.OnStage("lists", time.Since(started))
	}
	l.submitPopular()
	l.options.OnLists(l.engine.ListStats())
}

// adoptLists shows the engine what the terms have read of their predecessors' lists, and returns its corrections.
func (l *loop) adoptLists() (corrected []pipeline.List) {
	if l.window.isOpen() {
		return nil
	}
	for term := range l.currentTerms {
		corrected = append(corrected, l.engine.AdoptLists(term.TakeInheritedLists())...)
	}
	return corrected
}

// submitPopular passes the popular list on if it has changed.
func (l *loop) submitPopular() {
	popular, changed := l.engine.Popular()
	if !changed {
		return
	}
	for term := range l.currentTerms {
		term.SubmitPopular(popular)
	}
}

// beginLists has every list written again, for a term that is about to begin. It returns those that cannot wait,
// because what is published may hold the target of an edge that came since.
func (l *loop) beginLists(f *feed) (urgent []pipeline.List) {
	if !l.options.Lists {
		return nil
	}
	inherited := len(f.published) > 0
	if inherited {
		urgent = l.engine.ListsOf(l.recent.since(f.published))
	}
	l.engine.Relist(pipeline.Readers{Of: f.Term.Shard().Owns, Inherited: inherited, Lacking: f.unlisted})
	f.unlisted = 0
	l.listsDue = true
	l.options.OnLists(l.engine.ListStats())
	return urgent
}

// beginPopular gives the popular list to a term that has just begun.
func (l *loop) beginPopular(term Term) {
	if l.options.Lists {
		l.submitPopular()
		popular, _ := l.engine.Popular()
		term.SubmitPopular(popular)
	}
}

// recentEnds remembers whose edges the last batches inserted, in up to mostRecentBytes.
type recentEnds struct {
	batches []batchEnds
	bytes   int
}

const (
	mostRecentBytes = 16 << 20
	batchBytes      = 512    // about what a batch takes beside its ids
	idEnd           = "\xff" // is no part of UTF-8
)

type batchEnds struct {
	offsets consumer.Offsets // after the batch
	ids     string
}

// add notes the source of each insert, and its target too if the edge has no direction.
func (r *recentEnds) add(b *intake.Batch, directed bool) {
	var ids strings.Builder
	for i := range b.Events {
		e := &b.Events[i]
		if e.Op != event.Insert {
			continue
		}
		ids.WriteString(e.Src)
		ids.WriteString(idEnd)
		if !directed {
			ids.WriteString(e.Dst)
			ids.WriteString(idEnd)
		}
	}
	if ids.Len() == 0 {
		return
	}
	r.batches = append(r.batches, batchEnds{b.Offsets, ids.String()})
	r.bytes += ids.Len() + batchBytes
	for r.bytes > mostRecentBytes {
		r.bytes -= len(r.batches[0].ids) + batchBytes
		r.batches[0] = batchEnds{}
		r.batches = r.batches[1:]
	}
}

// since returns the ids of the batches that go past the offsets, some more than once.
func (r *recentEnds) since(offsets consumer.Offsets) (ids []string) {
	for _, b := range r.batches {
		if !offsets.Reaches(b.offsets) {
			ids = append(ids, strings.Split(strings.TrimSuffix(b.ids, idEnd), idEnd)...)
		}
	}
	return ids
}
