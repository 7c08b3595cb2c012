package recommend

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
)

// unfitted returns a rig with a shop's log in it, and the default ranker.
func unfitted(options Options) *rig {
	r := newRig(true, options)
	r.lists.SetFitting(false)
	return r.load(shop(3000, false))
}

func TestAYoungGraphListsFriendsOfFriendsFirst(t *testing.T) {
	r := newRig(false, Options{Length: 3})
	r.step("ann>bob ann>cy bob>di cy>di bob>ed x>star y>star z>star")
	r.settle()
	if got := fmt.Sprint(r.read["ann"]); got != "[di ed star]" {
		t.Errorf("the list is %s", got)
	}
}

func TestHeavierEdgesCountMoreAndExtremeOnesStayFinite(t *testing.T) {
	r := newRig(true, Options{Length: 2})
	r.graph.Insert("user1", "hat", 1e-300, 1)
	r.graph.Insert("user1", "boots", 1e300, 1)
	r.graph.Insert("user3", "boots", 1e300, 1)
	r.graph.Insert("user3", "socks", 1e300, 1)
	r.step("user2>hat user2>cap")
	lists, _ := r.lists.Next()
	r.take(lists)
	if got := fmt.Sprint(r.read["user1"]); got != "[socks cap]" {
		t.Errorf("the lists are %s", got)
	}
	for _, list := range lists {
		for _, it := range list.Items {
			if !(it.Score > 0 && it.Score <= 1) {
				t.Errorf("the list of %s is %v", list.ID, list.Items)
			}
		}
	}
}

func TestTwoAccountsThatFollowEachOtherBuyNoPlace(t *testing.T) {
	r := newRig(true, Options{Length: 5})
	for i := range 200 {
		r.link(name("n", i), name("n", (i+1)%200))
		r.link(name("n", i), name("n", (i+3)%200))
		r.link("spam1", name("n", i))
		r.link("spam2", name("n", i))
	}
	r.step("spam1>spam2 spam2>spam1")
	r.settle()
	for id, list := range r.read {
		if !strings.HasPrefix(id, "spam") && (slices.Contains(list, "spam1") || slices.Contains(list, "spam2")) {
			t.Fatalf("the list of %s is %v", id, list)
		}
	}
}

func TestAWindowTakesNewNeighboursOutOfTheLists(t *testing.T) {
	r := unfitted(Options{Length: 5})
	for _, inherited := range []bool{false, true} {
		if inherited {
			r.lists.ReportAll(Readers{})
			r.lists.ReportAll(Readers{Inherited: true})
		}
		taken := map[string]string{}
		for user := range 300 {
			id := name("user", user)
			taken[id] = r.read[id][0]
			r.link(id, taken[id])
		}
		r.step("")
		for id, target := range taken {
			if r.lists.IsUnknown(id) != inherited || !inherited && slices.Contains(r.read[id], target) {
				t.Fatalf("inherited %t: the list of %s still holds %s, and that is not known", inherited, id, target)
			}
		}
		r.settle()
		if stats := r.lists.Stats(); len(r.read["user7"]) != 5 || slices.Contains(r.read["user7"], taken["user7"]) || stats.Backlog != 0 || stats.Missing != 0 {
			t.Errorf("the list is %v, with %+v", r.read["user7"], stats)
		}
	}
}

func TestANewcomerGoesFirstAndASmallChangeRenewsFewLists(t *testing.T) {
	r := unfitted(Options{Length: 5, Tolerance: 0.01, Workers: pool.New(1)})
	r.writes = nil
	r.step("user1000>item3 user1000>item8")
	r.settle()
	if len(r.writes) > 10 || r.writes[0] != "user1000" {
		t.Errorf("these lists were written: %v", r.writes)
	}

	r.lists.ReportAll(Readers{})
	r.step("user1001>item3")
	r.writes = nil
	lists, _ := r.lists.Next()
	r.take(lists)
	if stats := r.lists.Stats(); !slices.Contains(r.writes, "user1001") || stats.Backlog != stats.Owners-len(lists) || stats.Missing != stats.Backlog {
		t.Errorf("behind a backlog, these came first: %v, with %+v", r.writes, stats)
	}
}

func TestBusyOwnersDoNotStarveTheOthers(t *testing.T) {
	r := unfitted(Options{Length: 5, Workers: pool.New(1)})
	r.lists.ReportAll(Readers{})
	for window := 0; r.lists.Stats().Missing > 0; window++ {
		if window == 400 {
			t.Fatalf("still %+v", r.lists.Stats())
		}
		for user := range 30 {
			if window%2 == 0 {
				r.link(name("user", user), "item0")
			} else {
				r.graph.Delete(name("user", user), "item0", 0)
			}
		}
		r.step("")
		r.lists.Next()
	}
}

func TestListsFollowWhoIsPopular(t *testing.T) {
	r := newRig(true, Options{Length: 3})
	r.lists.SetFitting(false)
	for i := range 2000 {
		r.link(name("user", i), name("own", i))
	}
	swap := func(from, to string) {
		for i := range 4 {
			r.graph.Delete(name("user", i), from, 0)
			r.link(name("user", i), to)
		}
		r.step("")
		r.settle()
	}
	swap("", "old")
	before := r.holders("old")
	swap("old", "new") // too few changes for a renewal of all lists
	popular, changed := r.lists.Popular()
	if before < 3900 || r.holders("old") != 0 || r.holders("new") < 3900 || popular[0].ID != "new" || !changed {
		t.Errorf("%d lists held the old star, %d do, and %d hold the new; popular: %v", before, r.holders("old"), r.holders("new"), popular)
	}
}

func TestAHiddenNodeLeavesTheListsAndItsEdgesCount(t *testing.T) {
	r := newRig(true, Options{Length: 2})
	r.lists.SetHidden("banned", true)
	r.step("user1>hat user2>hat user2>cap user3>hat user3>banned user4>fan user5>fan user6>boots user7>boots")
	r.settle()
	if r.holders("hat") == 0 || r.holders("banned") != 0 {
		t.Fatalf("the lists are %v", r.read)
	}
	r.lists.SetHidden("hat", true)
	r.step("")
	r.settle()
	popular, _ := r.lists.Popular()
	if r.holders("hat") != 0 || slices.Contains(idsOf(popular), "hat") || r.read["user1"][0] != "cap" || len(r.read["user4"]) != 2 {
		t.Errorf("the lists are %v, and popular are %v", r.read, popular)
	}
	r.lists.SetHidden("hat", false)
	r.step("")
	r.settle()
	if r.holders("hat") == 0 || fmt.Sprint(r.lists.Hidden()) != "[banned]" {
		t.Errorf("the lists are %v", r.read)
	}
}

func TestEachNewEdgeTestsTheListBeforeIt(t *testing.T) {
	r := newRig(true, Options{Length: 1})
	r.step("user1>hat user2>hat user2>cap user3>fan user4>fan user5>fan user6>boots")
	r.settle()
	// Two hits, one of them popular too; a repeat; an old edge; a miss that was popular; a new target; a new source.
	r.step("user1>cap user6>fan user1>cap user1>hat user1>fan user2>novelty user9>fan")
	if s := r.lists.Stats(); s.Tested != 4 || s.Hits != 2 || s.PopularHits != 2 {
		t.Errorf("the stats are %+v", s)
	}
}

func TestBackgroundWorkSaysWhenListsAreDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := shop(1530, true)
		jobs := pool.NewJobs()
		r := newRig(true, Options{Length: 5, Jobs: jobs}).load(log[:1500])
		drain := func() {
			for {
				select {
				case <-jobs.Ready():
					jobs.Finish()
					r.settle()
				case <-time.After(time.Minute):
					return
				}
			}
		}
		drain()
		if stats := r.lists.Stats(); stats.Fits != 1 || stats.Missing != 0 {
			t.Fatalf("the stats are %+v", stats)
		}
		r.load(log[1500:])
		drain()

		want := newRig(true, Options{Length: 5})
		want.lists.SetRanker(r.lists.Ranker())
		for id, list := range want.load(log).read {
			if !slices.Equal(r.read[id], list) {
				t.Fatalf("once the stream is quiet the list of %s is %v, want %v", id, r.read[id], list)
			}
		}
	})
}

func TestAListThatAWindowOvertookDoesNotUndoIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, jobs := unfitted(Options{Length: 5}), pool.NewJobs()
		r.lists.options.Jobs = jobs
		r.step("user7>item1000")
		r.settle()
		synctest.Wait() // its list is computed, and not yet taken up

		linked, hidden := r.read["user7"][0], r.read["user7"][1]
		r.lists.SetHidden(hidden, true)
		r.step("user7>" + linked)
		for r.lists.Stats().Backlog > 0 {
			<-jobs.Ready()
			jobs.Finish()
			r.settle()
			if list := r.read["user7"]; slices.Contains(list, linked) || slices.Contains(list, hidden) {
				t.Fatalf("after %s was linked and %s hidden, the list is %v", linked, hidden, list)
			}
		}
		if len(r.read["user7"]) != 5 {
			t.Errorf("the list stays at %v", r.read["user7"])
		}
	})
}

func TestInheritedListsAreCorrectedBeforeTheyAreRenewed(t *testing.T) {
	r := newRig(true, Options{Length: 5}).load(shop(3000, false))
	old := r.lists.View().Lists(pool.Pool{}, dense.Indexes(r.graph.Len()))
	for i := range old {
		old[i].Items = append(old[i].Items, Scored{ID: "deleted"})
	}
	first, second := r.read["user0"][0], r.read["user0"][1]
	r.lists.ReportAll(Readers{})
	r.lists.ReportAll(Readers{Inherited: true})
	r.take(old)
	r.lists.SetHidden(first, true)
	r.step("")
	r.take(r.lists.Adopt(old))
	if r.holders(first)+r.holders("deleted") > 0 || r.holders(second) == 0 {
		t.Fatalf("the hidden node is in %d lists, the deleted in %d, and another in %d", r.holders(first), r.holders("deleted"), r.holders(second))
	}
	r.lists.SetHidden(second, true)
	r.step("")
	r.take(r.lists.scan())
	if r.holders(second) > 0 {
		t.Errorf("a node that was hidden after the takeover is in %d lists", r.holders(second))
	}
	r.settle()
	for _, fresh := range r.lists.View().Lists(pool.Pool{}, dense.Indexes(r.graph.Len())) {
		if !slices.EqualFunc(fresh.Items, r.read[fresh.ID], func(item Scored, id string) bool { return item.ID == id }) {
			t.Fatalf("the list of %s is not renewed: %v", fresh.ID, r.read[fresh.ID])
		}
	}
}
