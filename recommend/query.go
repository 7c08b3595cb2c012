package recommend

import (
	"slices"

	"example.com/treeline/graph"
)

// Query asks for one list.
type Query struct {
	Owner graph.Node // or NoOwner
	// Session is what the owner has linked to since the view was made, the oldest first. Only the newest 512 count.
	Session []graph.Node
	Length  int
	Repeats bool                  // the list may hold what the owner links to
	Allows  func(graph.Node) bool // unless it is nil, says which nodes the list may hold
}

// NoOwner makes a list of a session alone.
const NoOwner graph.Node = -1

// Recommend returns the list for a query.
func (s *View) Recommend(q Query) []Scored {
	p := proposers.Get().(*proposer)
	defer proposers.Put(p)
	return s.named(p.rank(s, q))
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
	session          []graph.Node // sorted
	sieve            sieve
}

func (x *exclusions) reset(g *graph.View, q Query) {
	x.owner, x.linked, x.unwalked, x.session = q.Owner, graph.Arcs{}, graph.Arcs{}, x.session[:0]
	if q.Owner != NoOwner {
		x.unwalked = g.Unwalked(graph.Out, q.Owner)
	}
	if q.Owner != NoOwner && !q.Repeats {
		x.linked = g.Arcs(graph.Out, q.Owner)
	}
	if !q.Repeats {
		x.session = append(x.session, q.Session...)
		slices.Sort(x.session)
	}
	x.sieve.reset(x.linked.Heads, x.unwalked.Heads, x.session)
	x.sieve.add(q.Owner)
}

func (x *exclusions) has(node graph.Node) bool { return x.sieve.mayHave(node) && x.search(node) }

func (x *exclusions) search(node graph.Node) bool {
	_, inSession := slices.BinarySearch(x.session, node)
	return inSession || node == x.owner || x.linked.Has(node) || x.unwalked.Has(node)
}
