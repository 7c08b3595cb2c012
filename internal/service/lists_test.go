package service_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

const shoppers = 300

// newShop has users who each link to three items of a ring, and the first few to a star too.
func newShop(t *testing.T) *deployment {
	d := newDeployment(t)
	maps.Copy(d.Settings, settings{"DIRECTED": "true", "TRACK_MATCH": "user*", "RECOMMEND_K": "5"})
	var events []event.Event
	for i := range shoppers {
		for _, step := range []int{0, 1, 3} {
			events = append(events, edge(user(i), fmt.Sprint("item", (i+step)%shoppers)))
		}
	}
	for i := range 20 {
		events = append(events, edge(user(i), "star"))
	}
	d.Send(events...)
	return d
}

func user(i int) string { return fmt.Sprint("user", i) }

func (d *deployment) list(key string) []string {
	return d.Redis.ZRevRange(d.t.Context(), d.Key(key), 0, -1).Val()
}

// awaitLists waits until every user has a full list and no more are due, and returns them.
func (d *deployment) awaitLists(m *member) (lists map[string][]string) {
	d.t.Helper()
	d.Await()
	testbed.Eventually(d.t, func() error {
		backlog := m.Status().Lists.Backlog
		lists = map[string][]string{}
		for i := range shoppers {
			lists[user(i)] = d.list("rec:" + user(i))
			if len(lists[user(i)]) != 5 {
				return fmt.Errorf("the list of %s is %v", user(i), lists[user(i)])
			}
		}
		return testbed.Unless(backlog == 0, "%d lists are due", backlog)
	})
	return lists
}

// awaitHolders waits until some lists and the popular list hold an id, or none does.
func (d *deployment) awaitHolders(m *member, id string, held bool) {
	d.t.Helper()
	testbed.Eventually(d.t, func() error {
		holders := 0
		for _, list := range d.awaitLists(m) {
			if slices.Contains(list, id) {
				holders++
			}
		}
		popular := d.list("popular")
		return testbed.Unless(holders > 0 == held && slices.Contains(popular, id) == held, "%d lists hold %s, and popular are %v", holders, id, popular)
	})
}

// takeFirsts has every user link to the first of its list.
func (d *deployment) takeFirsts(lists map[string][]string) (taken []event.Event) {
	for id, list := range lists {
		taken = append(taken, edge(id, list[0]))
	}
	d.Send(taken...)
	return taken
}

func (d *deployment) expectUnlisted(taken []event.Event) {
	d.t.Helper()
	d.Await()
	for _, e := range taken {
		if list := d.list("rec:" + e.Src); slices.Contains(list, e.Dst) {
			d.t.Fatalf("meta covers %s→%s, and the list is %v", e.Src, e.Dst, list)
		}
	}
}

func TestOnceMetaCoversAnEdgeItsTargetHasLeftTheList(t *testing.T) {
	for _, method := range []string{"tree", "nrp"} {
		t.Run(method, func(t *testing.T) {
			d := newShop(t)
			d.Settings["METHOD"] = method
			m := d.start(nil)
			lists := d.awaitLists(m)
			d.expectUnlisted(d.takeFirsts(lists))
			m.awaitMetric(fmt.Sprint("treeline_list_tests_total ", shoppers))
			m.awaitMetric(fmt.Sprint("treeline_list_hits_total ", shoppers))

			// The same holds for edges that came while nobody published.
			lists = d.awaitLists(m)
			m.stop()
			taken := d.takeFirsts(lists)
			d.start(settings{"STATE_DIR": m.state})
			d.expectUnlisted(taken)
		})
	}
}

func TestListsFollowWhoIsPopular(t *testing.T) {
	d := newShop(t)
	m := d.start(nil)
	d.awaitHolders(m, "star", true)
	var swap []event.Event
	for i := range 20 {
		swap = append(swap, event.Event{Src: user(i), Dst: "star", Op: event.Delete}, edge(user(100+i), "comet"))
	}
	d.Send(swap...)
	d.awaitHolders(m, "star", false)
	d.awaitHolders(m, "comet", true)
}

func TestANewUserCostsFewListWrites(t *testing.T) {
	d := newShop(t)
	m := d.start(settings{"METHOD": "nrp"})
	d.awaitLists(m)
	// A list that is written again loses this mark.
	for i := range shoppers {
		testbed.Must(t, d.Redis.ZIncrBy(t.Context(), d.Key("rec:"+user(i)), -1, "mark").Err())
	}
	d.Send(edge("user-new", "item100"), edge("user-new", "item101"))
	d.Await()
	testbed.Eventually(t, func() error {
		list := d.list("rec:user-new")
		return testbed.Unless(len(list) == 5 && strings.HasPrefix(list[0], "item") && m.Status().Lists.Backlog == 0, "the list is %v", list)
	})
	written := 0
	for i := range shoppers {
		if !slices.Contains(d.list("rec:"+user(i)), "mark") {
			written++
		}
	}
	if written > 10 {
		t.Errorf("%d other lists were written", written)
	}
}

func TestAMemberIsReadyOnlyOnceMostNodesHaveAList(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 4000)...)
	m := d.start(settings{"METHOD": "nrp", "DIM": "4"})
	m.awaitUnready("no list")
	m.await(service.Leader)
	if stats := m.Status().Lists; stats.Owners != 4001 || 2*stats.Missing > stats.Owners {
		t.Errorf("the member is ready with %+v", stats)
	}
	m.awaitMetric("treeline_lists_backlog 0")
	d.expectIDs("rec", testbed.Play(path(0, 4000)).Nodes()...)
}

func TestAHiddenNodeStaysOutOfTheListsAcrossRestarts(t *testing.T) {
	d := newShop(t)
	m := d.start(nil)
	d.awaitHolders(m, "star", true)
	d.Send(event.Event{Src: "star", Op: event.Hide}, event.Event{Src: "star", Op: event.Track})
	d.awaitHolders(m, "star", false)
	d.expectEdges(3*shoppers + 20)

	for _, own := range []settings{{"STATE_DIR": m.state}, nil} { // from the checkpoint, and then from the topics
		m.stop()
		testbed.Must(t, d.Redis.Del(t.Context(), d.Key("rec:"+user(25)), d.Key("popular")).Err())
		m = d.start(own)
		m.await(service.Leader)
		d.awaitHolders(m, "star", false)
	}
	d.Send(event.Event{Src: "star", Op: event.Unhide})
	d.awaitHolders(m, "star", true)
}
