package recommend

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

const episodes = 80

// episode has a name that does not tell its place.
func episode(number int) string { return name("item", number%episodes*37%episodes) }

// series returns a log in which users watch eight episodes in order, and the edge that each would make next.
func series(users int) (log, next [][2]string) {
	for step := range 9 {
		for user := range users {
			log = append(log, [2]string{name("user", user), episode(user*7 + step)})
		}
	}
	return log[:8*users], log[8*users:]
}

func (r *rig) node(id string) graph.Node {
	node, _ := r.graph.Find(id)
	return node
}

func TestListsKnowWhichWayASeriesGoes(t *testing.T) {
	log, next := series(300)
	r := newRig(true, Options{Length: 1}).load(log)
	if got := r.recall(next); got < 0.98 || !r.lists.Ranker().ordered {
		t.Errorf("the next episode leads %.2f of the lists", got)
	}
	session := Query{Owner: NoOwner, Session: []graph.Node{r.node(episode(3)), r.node(episode(4))}, Length: 3}
	if got := idsOf(r.lists.View().Recommend(session).Items); got[0] != episode(5) || slices.Contains(got, episode(3)) {
		t.Errorf("the list of a session is %v", got)
	}
	session.Allows = func(node graph.Node) bool { return node%10 == 1 }
	if got := idsOf(r.lists.View().Recommend(session).Items); len(got) != 3 || slices.ContainsFunc(got, func(id string) bool { return r.node(id)%10 != 1 }) {
		t.Errorf("the filtered list is %v", got)
	}

	rand.New(rand.NewPCG(1, 1)).Shuffle(len(log), func(a, b int) { log[a], log[b] = log[b], log[a] })
	if r = newRig(true, Options{Length: 1}).load(log); r.lists.Ranker().ordered || r.lists.view.stats.successors.blocks != nil {
		t.Error("successors are kept for a log that has no order")
	}
}

func TestSuccessorsMatchAPlainCount(t *testing.T) {
	random, r := rand.New(rand.NewPCG(7, 7)), newRig(true, Options{Length: 1})
	r.lists.SetFitting(false)
	histories := map[string][]string{}
	for range 4000 {
		user, item := name("user", random.IntN(300)), name("item", random.IntN(100))
		histories[user] = append(slices.DeleteFunc(histories[user], func(id string) bool { return id == item }), item)
		r.link(user, item)
	}
	r.step("")
	for i := range 100 { // what is erased or deleted must leave no step behind
		erased, other := name("user", i), name("user", 100+i)
		r.graph.Apply(&event.Event{Op: event.DeleteNode, Src: erased})
		r.graph.Delete(other, histories[other][1], 0)
		histories[erased], histories[other] = nil, slices.Delete(histories[other], 1, 2)
	}
	r.load(nil)
	r.lists.Renumber(r.graph.Compact())
	r.step("")

	want := map[[2]string][4]float64{}
	for _, history := range histories {
		for i, from := range history {
			for d, to := range history[i+1 : min(len(history), i+1+reach)] {
				a, b, weight := want[[2]string{from, to}], want[[2]string{to, from}], math.Pow(float64(d+1), -0.7)
				want[[2]string{from, to}] = [4]float64{a[0] + float64(oneIf(d == 0)), a[1] + weight, a[2], a[3] + 1}
				want[[2]string{to, from}] = [4]float64{b[0], b[1], b[2] + weight, b[3] + 1}
			}
		}
	}
	recounted := countSuccessors(r.graph.View, r.lists.view.stats, pool.New(3))
	for _, table := range []*successors{&r.lists.view.stats.successors, &recounted} {
		found := 0
		for node := range graph.Node(r.graph.Len() + 2*blockNodes) {
			list, _ := table.of(node)
			for _, e := range list {
				found++
				pair := [2]string{r.graph.Name(node), r.graph.Name(e.node)}
				for i, c := range []count{e.next, e.after, e.before, e.near} {
					if math.Abs(float64(counts[c])-want[pair][i]) > 0.04*want[pair][i] {
						t.Fatalf("count %d of %v is %g, want %v", i, pair, counts[c], want[pair])
					}
				}
			}
		}
		if found != len(want) {
			t.Errorf("%d pairs are counted, want %d", found, len(want))
		}
	}
}

func TestTheNewestArcsComeFirstWhateverTheirTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, span := range []int64{1, 50, 1 << 47} {
		g := graph.New(graph.Options{Directed: true, KeepTimes: true})
		var times []int64
		for i := range 3000 {
			times = append(times, 1+random.Int64N(span))
			g.Insert("hub", name("n", i), 1, times[i])
		}
		g.Commit()
		slices.Sort(times)
		arcs, seen := g.Arcs(graph.Out, 0), map[uint64]bool{}
		for k, i := range new(sorter).newest(arcs, 100) {
			if seen[i] = true; arcs.Time(int(i)) != times[len(times)-1-k] {
				t.Fatalf("over %d ms, arc %d is out of order", span, k)
			}
		}
		if len(seen) != 100 {
			t.Errorf("over %d ms there are %d arcs", span, len(seen))
		}
	}
}

// Users go back and forth between two things, so the one before the last comes next. Most recent first would be wrong.
func TestTheRankerLearnsWhenThingsComeAgain(t *testing.T) {
	var log, next [][2]string
	for step := range 9 {
		for user := range 600 {
			edge := [2]string{name("user", user), episode(user + step%2*(1+user%7))}
			if steps := 5 + user%4; step < steps {
				log = append(log, edge)
			} else if step == steps {
				next = append(next, edge)
			}
		}
	}
	r := newRig(true, Options{Length: 1, Repeats: true}).load(log)
	if got := r.recall(next); got < 0.95 {
		t.Fatalf("the next repeat leads %.2f of the lists", got)
	}
	before := r.read["user0"][0]
	r.load([][2]string{{"user0", before}})
	if stats := r.lists.Stats(); r.read["user0"][0] == before || stats.Tested != 1 || stats.Hits != 1 {
		t.Errorf("after a repeat of %s the list is %v, with %+v", before, r.read["user0"], stats)
	}

	plain := newRig(true, Options{Length: 1})
	plain.lists.SetRanker(r.lists.Ranker())
	if plain.load(log).recall(next) > 0 || plain.lists.Ranker().repeats {
		t.Error("without the setting, lists hold repeats or keep the ranker that was fitted to them")
	}
}

func TestWhatWasSeenOrDislikedLeavesTheList(t *testing.T) {
	for _, repeats := range []bool{false, true} {
		r := unfitted(Options{Length: 5, Repeats: repeats})
		unwanted := slices.Clone(r.read["user7"][:2])
		r.graph.Insert("user7", unwanted[0], 0, r.time)
		r.graph.Insert("user7", unwanted[1], -5, r.time)
		r.step("")
		for _, length := range []int{3, 5} { // within the window, and once it is filled up again
			if list := r.read["user7"]; len(list) != length || slices.Contains(list, unwanted[0]) || slices.Contains(list, unwanted[1]) {
				t.Errorf("repeats %t: after %v were turned down, the list is %v", repeats, unwanted, list)
			}
			r.settle()
		}
	}
}

func TestOneStrangerPutsNoJunkInAList(t *testing.T) {
	for _, directed := range []bool{true, false} {
		r := newRig(directed, Options{Length: 10}).load(shop(3000, false))
		for i := range 40 {
			r.link(name("user-stranger", i), name("item", i))
			r.graph.Insert(name("user-stranger", i), name("junk", i), 1000, r.time+1)
			r.link(name("user-visitor", i), name("item", i))
		}
		r.load(nil)
		for i := range 40 {
			if list := r.read[name("user-visitor", i)]; len(list) != 10 || r.holders(name("junk", i)) > 0 {
				t.Fatalf("directed %t: %d lists hold the junk, and the visitor's is %v", directed, r.holders(name("junk", i)), list)
			}
		}
	}
}

func TestAnItemListsRelatedItemsAndNotBestsellers(t *testing.T) {
	log := shop(3000, false)
	for user := range 300 {
		for hit := range 10 {
			log = append(log, [2]string{name("user", user), name("hit", hit)})
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(log), func(a, b int) { log[a], log[b] = log[b], log[a] })
	r := newRig(true, Options{Length: 5}).load(log)
	for item := range 50 {
		for _, id := range r.read[name("item", item)] {
			var other int
			if _, err := fmt.Sscanf(id, "item%d", &other); err != nil || other%5 != item%5 {
				t.Fatalf("the list of item%d is %v", item, r.read[name("item", item)])
			}
		}
	}
}

func TestARuleThatBeatsTheFitTakesItsPlace(t *testing.T) {
	r := newRig(true, Options{Length: 5})
	r.lists.SetFitting(false)
	log, _ := series(300)
	examples, _ := makeExamples(r.load(log).lists.View(), true, pool.New(1))
	poor, transitions := rule(map[int]float32{featureChance: -1}), rules[len(rules)-1]
	if got := best(examples, poor, rules[1], transitions); got != transitions {
		t.Error("the best rule did not win")
	}
	if got := best(examples, transitions, poor, rules[1]); got != transitions {
		t.Error("a worse rule won")
	}
}
