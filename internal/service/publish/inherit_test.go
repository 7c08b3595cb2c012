package publish

import (
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

type savedText string

func (s savedText) MarshalBinary() ([]byte, error) { return []byte(s), nil }

func TestTheSavedSpaceIsFencedRepairedAndFetchedOnlyWhenItChanges(t *testing.T) {
	r := newRig(t)
	old := r.begin(shard.Only, numbered(5, 0), 1)
	old.SubmitSpace("space", savedText("first"))
	r.turn(old)
	standby := r.publisher()
	read := func(known int64) SavedSpace {
		saved, err := standby.ReadSpace(t.Context(), known)
		testbed.Must(t, err)
		return saved
	}
	first := read(0)
	if again := read(first.Version); string(first.Data) != "first" || again.Data != nil || again.ID != "space" {
		t.Fatalf("a standby reads %v, and then %v", first, again)
	}
	old.SubmitSpace("space", savedText("second"))
	r.turn(old)
	testbed.Must(t, r.Redis.Del(t.Context(), r.Key("space")).Err())
	r.turn(old, old)
	if second := read(first.Version); string(second.Data) != "second" {
		t.Fatalf("after a change and a loss, a standby reads %v", second)
	}

	found := r.claim(shard.Only).Inherited()
	old.SubmitSpace("space", savedText("late"))
	if old.writeSingles(t.Context()) == nil || found.SpaceID != "space" || string(found.SavedSpace) != "second" || found.Vectors != nil {
		t.Errorf("a deposed leader saves its space, or its successor finds %+v", found)
	}
}

func TestTheTopicKnowsTheSpaceAndOriginThatRedisHasLost(t *testing.T) {
	r := newRig(t)
	recall := func() Recalled {
		recalled, err := r.publisher().Recall(t.Context())
		testbed.Must(t, err)
		return recalled
	}
	if got := recall(); got.Published {
		t.Errorf("with no topic, it recalls %+v", got)
	}
	testbed.Must(t, r.Kafka.CreateTopic(r.Topic("embeddings"), 4, nil))
	r.Kafka.Produce(&kgo.Record{
		Topic: r.Topic("embeddings"), Partition: -1, Key: []byte("a"), Value: []byte(`{"id":"a","version":7,"space":"old","vector":[1,2]}`),
	})
	if got := recall(); got != (Recalled{Published: true, Space: "old"}) {
		t.Errorf("from records with no label, it recalls %+v", got)
	}

	terms := r.beginAll(2, numbered(3000, 1), 1)
	terms[0].SubmitSpace("space", savedText("references"))
	r.turn(terms...)
	testbed.Must(t, r.Redis.FlushAll(t.Context()).Err())
	if got := recall(); got != (Recalled{Published: true, Space: "space", Origin: "origin"}) {
		t.Errorf("it recalls %+v", got)
	}
	found := r.claim(shard.Shard{Index: 0, Count: 2}).Inherited()
	if found.SpaceID != "space" || !maps.EqualFunc(found.Vectors, numbered(3000, 1), slices.Equal) {
		t.Errorf("a takeover finds the space %q, and %d vectors", found.SpaceID, len(found.Vectors))
	}
}

func TestTheTrackedSetLosesWhatAnEarlierTermLeft(t *testing.T) {
	r := newRig(t)
	for _, ids := range [][]string{{"a", "b"}, {"b", "c"}, {}} {
		term, first := r.claim(shard.Only), fixed{}.at(0)
		first.Tracked = map[string]bool{}
		for _, id := range ids {
			first.Tracked[id] = true
		}
		term.Begin("space", "", first)
		r.turn(term)
		if got := slices.Sorted(slices.Values(r.Redis.SMembers(t.Context(), r.Key("tracked")).Val())); !slices.Equal(got, ids) {
			t.Errorf("the set is %q, want %q", got, ids)
		}
	}
}

func TestATermReadsTheListsThatItInherits(t *testing.T) {
	r := rigOn(t, testbed.NewKafka(t), testbed.NewRedis(t))
	old := r.lead(numbered(3000, 1))
	for id := range numbered(3000, 1) {
		old.SubmitLists([]pipeline.List{{ID: id, Items: []pipeline.Scored{{ID: "best", Score: 0.75}, {ID: id + "x", Score: 0.25}}}})
	}
	for len(old.lists.queues[background]) > 0 {
		r.turn(old)
	}
	term := r.lead(numbered(2500, 1))
	lists := term.TakeInheritedLists()
	r.turn(term, term)
	lists = append(lists, term.TakeInheritedLists()...)
	if len(lists) != 2500 || !slices.Equal(lists[0].Items, []pipeline.Scored{{ID: "best", Score: 0.75}, {ID: lists[0].ID + "x", Score: 0.25}}) {
		t.Fatalf("it reads %d lists: %.100v", len(lists), lists)
	}
}
