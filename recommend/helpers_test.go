package recommend

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"example.com/treeline/graph"
	"example.com/treeline/pattern"
)

// rig is a graph in which every node has a list, and a reader of those.
type rig struct {
	graph  *graph.Graph
	lists  *Lists
	time   int64
	read   map[string][]string
	writes []string // the ids whose lists were reported, in order
}

func newRig(directed bool, options Options) *rig {
	g := graph.New(graph.Options{Directed: directed, KeepTimes: true, KeepRepeats: options.Repeats})
	options.Match = pattern.List{"*"}
	return &rig{graph: g, lists: New(g.View, options), read: map[string][]string{}}
}

func (r *rig) link(src, dst string) {
	r.time++
	r.lists.Observe(src, dst)
	r.graph.Insert(src, dst, 1, r.time)
}

// step stages a script such as "a>b -a>c", and closes the window.
func (r *rig) step(script string) {
	for word := range strings.FieldsSeq(script) {
		src, dst, _ := strings.Cut(strings.TrimPrefix(word, "-"), ">")
		if word[0] == '-' {
			r.graph.Delete(src, dst, 0)
		} else {
			r.link(src, dst)
		}
	}
	delta := r.graph.Commit()
	change := Change{Touched: slices.Compact(slices.Sorted(slices.Values(delta.Nodes))), Renewed: delta.Renewed}
	change.Graph = r.graph.View
	for _, node := range change.Touched {
		if r.graph.Has(node) {
			change.Added = append(change.Added, node)
		} else {
			change.Removed = append(change.Removed, node)
			delete(r.read, r.graph.Name(node))
		}
	}
	change.BothWays = r.graph.Directed() && strings.HasPrefix(r.graph.Name(0), "user")
	r.take(r.lists.Update(change))
}

func (r *rig) take(lists []List) {
	for _, list := range lists {
		r.read[list.ID], r.writes = idsOf(list.Items), append(r.writes, list.ID)
	}
}

func (r *rig) settle() {
	for lists, more := r.lists.Next(); more; lists, more = r.lists.Next() {
		r.take(lists)
	}
}

// holders counts the lists that hold an id.
func (r *rig) holders(id string) (count int) {
	for _, list := range r.read {
		count += oneIf(slices.Contains(list, id))
	}
	return count
}

func (r *rig) recall(held [][2]string) float64 {
	found := 0
	for _, edge := range held {
		found += oneIf(slices.Contains(r.read[edge[0]], edge[1]))
	}
	return float64(found) / float64(len(held))
}

func idsOf(items []Scored) (ids []string) {
	for _, it := range items {
		ids = append(ids, it.ID)
	}
	return ids
}

func name(kind string, number int) string { return fmt.Sprint(kind, number) }

// shop returns distinct edges from 300 users to items, in order of time. A user keeps to one of five tastes. With
// trends, an item is wanted only for a while.
func shop(edges int, trends bool) (log [][2]string) {
	random, seen := rand.New(rand.NewPCG(3, 4)), map[[2]string]bool{}
	for len(log) < edges {
		user, item := random.IntN(300), int(random.ExpFloat64()*12)
		if trends {
			item = 60*len(log)/edges + random.IntN(12)
		}
		edge := [2]string{name("user", user), name("item", 5*item+user%5)}
		if !seen[edge] {
			seen[edge], log = true, append(log, edge)
		}
	}
	return log
}

func (r *rig) load(log [][2]string) *rig {
	for _, edge := range log {
		r.link(edge[0], edge[1])
	}
	r.step("")
	r.settle()
	return r
}
