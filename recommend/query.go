package recommend

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
)

// Query asks for one list.
type Query struct {
	Owner graph.Node // or NoOwner. It may have only pairs that are not walked.
	// Session is what the owner has linked to since the view was made, the oldest first. Only the newest 512 count.
	Session []graph.Node
	Length  int
	Repeats bool // the list may hold what the owner links to
	Exclude []graph.Node
	// Allows, unless it is nil, says which nodes the list may hold. It is asked about every node that the walk reaches,
	// and then about others, the most popular first, until the list is full. So it should take a few nanoseconds.
	Allows  func(graph.Node) bool
	Explain bool
}

// NoOwner makes a list of a session alone.
const NoOwner graph.Node = -1

// Answer is the list for a query. It is short only if no other node is allowed.
type Answer struct {
	Items []Scored
	// Reasons has for each item, under Query.Explain, the owner's edges that sent it most. One that is only popular has none.
	Reasons [][]graph.Node
	// Personal is false if there was neither an edge nor an attribute to go by.
	Personal bool
}

// Recommend answers a query.
func (s *View) Recommend(q Query) Answer {
	p := proposers.Get().(*proposer)
	defer p.release()
	var items []item
	if len(q.Session) == 0 && !s.graph.Has(q.Owner) && len(s.index.Terms(q.Owner)) == 0 {
		items = p.rankPopular(s, q)
	} else {
		items = p.rank(s, q)
	}
	answer := Answer{Items: s.named(items), Personal: len(p.seeds) > 0 || s.relates(q) || len(s.index.Terms(q.Owner)) > 0}
	for i := 0; q.Explain && i < len(items); i++ {
		var reasons []graph.Node
		if len(p.seeds) > 0 {
			reasons = p.reasons(items[i].Key)
		} else if s.relates(q) && p.signals[p.candidates.find(items[i].Key)] != [levels]signal{} {
			reasons = []graph.Node{q.Owner}
		}
		answer.Reasons = append(answer.Reasons, reasons)
	}
	return answer
}

// relates reports whether a query asks for an item's related items.
func (s *View) relates(q Query) bool {
	return len(q.Session) == 0 && s.graph.Has(q.Owner) && s.isItem(q.Owner)
}

// rankPopular is the popular list under a query's filters, with its scores.
func (p *proposer) rankPopular(s *View, q Query) []item {
	p.seeds = p.seeds[:0]
	p.begin(s, q)
	p.addPopular(s, q.Length)
	best := topk.New[graph.Node, float32](q.Length)
	for _, node := range p.candidates.nodes {
		a := s.activity(node)
		best.Add(node, s.stats.popularity(&a))
	}
	return best.Sorted()
}

// queryFor returns the query for a node's own list.
func (s *View) queryFor(owner graph.Node) Query {
	return Query{Owner: owner, Length: s.length, Repeats: s.repeats}
}

// readHistory returns the owner's inserts with the session's before them, the newest first. A session has no times or
// weights, so it gets the graph's usual pace, and the weight of the owner's last edge.
func (p *proposer) readHistory(s *View, q Query) []insert {
	session := q.Session[max(0, len(q.Session)-ownArcs):]
	p.history = append(p.history[:0], make([]insert, len(session))...)
	if q.Owner != NoOwner {
		p.history = p.sorter.appendHistory(p.history, s.graph, q.Owner, usedVisits)
	}
	step, weight, time := max(1, s.stats.successors.step), 1.0, s.graph.Time()-int64(len(session))*s.stats.successors.step
	if len(p.history) > len(session) {
		weight, time = p.history[len(session)].weight, max(time, p.history[len(session)].time)
	}
	for i, node := range session {
		at := len(session) - 1 - i
		e := insert{node, 1, time + int64(i+1)*step, weight}
		if last := slices.IndexFunc(p.history[at+1:], func(e insert) bool { return e.head == node }); last >= 0 {
			e.inserts += p.history[at+1+last].inserts
		}
		p.history[at] = e
	}
	return p.history
}

// exclusions are the nodes that one list may not hold on account of its owner.
type exclusions struct {
	owner            graph.Node
	linked, unwalked graph.Arcs
	named            []graph.Node // by the query; sorted
	sieve            sieve
}

func (x *exclusions) reset(g *graph.View, q Query) {
	x.owner, x.linked, x.unwalked, x.named = q.Owner, graph.Arcs{}, graph.Arcs{}, append(x.named[:0], q.Exclude...)
	if q.Owner != NoOwner {
		x.unwalked = g.Unwalked(graph.Out, q.Owner)
	}
	if q.Owner != NoOwner && !q.Repeats {
		x.linked = g.Arcs(graph.Out, q.Owner)
	}
	if !q.Repeats {
		x.named = append(x.named, q.Session...)
	}
	slices.Sort(x.named)
	x.sieve.reset(x.linked.Heads, x.unwalked.Heads, x.named)
	x.sieve.add(q.Owner)
}

func (x *exclusions) has(node graph.Node) bool { return x.sieve.mayHave(node) && x.search(node) }

func (x *exclusions) search(node graph.Node) bool {
	_, isNamed := slices.BinarySearch(x.named, node)
	return isNamed || node == x.owner || x.linked.Has(node) || x.unwalked.Has(node)
}
