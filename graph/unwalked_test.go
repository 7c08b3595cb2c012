package graph

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/pool"
)

// signedPair is all that a plain map knows of a pair.
type signedPair struct {
	parts   map[event.Kind]state
	earlier []Earlier
}

func (p *signedPair) sum() (sum state) {
	for _, part := range p.parts {
		sum = state{sum.weight + part.weight, max(sum.time, part.time)}
	}
	return sum
}

func TestSignedAndRepeatedEdgesMatchAModel(t *testing.T) {
	kinds := []event.Kind{{}, event.NewKind("", "dislike")}
	for seed := range uint64(32) {
		random := rand.New(rand.NewPCG(seed, 2))
		options := Options{Directed: seed&1 > 0, Sum: seed&2 > 0, KeepRepeats: seed&4 > 0, KeepTimes: true, Workers: pool.New(2)}
		g, keys, want := New(options), &model{Options: options}, map[pair]*signedPair{}
		nodes, time := []int{5, 40, 300}[seed%3], int64(0)
		for range 40 {
			for range random.IntN(60) {
				time++
				e := event.Event{Src: fmt.Sprint(random.IntN(nodes)), Dst: fmt.Sprint(random.IntN(nodes)), Time: time}
				e.Weight, e.Kind = float64(random.IntN(6)-2), kinds[random.IntN(1+int(seed>>3&1))]
				key := keys.key(e.Src, e.Dst)
				switch draw := random.IntN(400); {
				case e.Src == e.Dst:
				case draw == 0:
					e.Op = event.Truncate
					clear(want)
				case draw < 8:
					e.Op = event.DeleteNode
					maps.DeleteFunc(want, func(p pair, _ *signedPair) bool { return slices.Contains(p[:], e.Src) })
				case draw < 40:
					e.Op = event.Delete
					delete(want, key)
				case want[key] == nil:
					want[key] = &signedPair{parts: map[event.Kind]state{e.Kind: {e.Weight, time}}}
				default:
					p, next := want[key], state{e.Weight, time}
					if options.KeepRepeats {
						p.earlier = append(p.earlier, Earlier{Inserts: uint32(len(p.earlier) + 1), Weight: p.sum().weight, Time: p.sum().time})
					}
					if options.Sum {
						next.weight += p.parts[e.Kind].weight
					}
					p.parts[e.Kind] = next
				}
				g.Apply(&e)
			}
			commitAndCheckDelta(t, g)
			switch old := g.View; random.IntN(8) {
			case 0:
				g.Compact()
			case 1:
				g = Restore(options, old.Names(), old.EdgesByKind(), nil, g.Time())
				g.RestoreRepeats(old.Repeats())
				g.Commit()
			}
			checkSigned(t, g, want)
		}
	}
}

func checkSigned(t *testing.T, g *Graph, want map[pair]*signedPair) {
	t.Helper()
	ids, walked, parts, repeats := map[string]bool{}, 0, 0, 0
	for key, p := range want {
		src, _ := g.known.find(key[0])
		dst, _ := g.known.find(key[1])
		isWalked := p.sum().weight > 0
		if g.Arcs(Out, src).Has(dst) != isWalked || g.Unwalked(Out, src).Has(dst) == isWalked || g.Unwalked(In, dst).Has(src) == isWalked {
			t.Fatalf("the pair %v of weight %g is on the wrong side", key, p.sum().weight)
		}
		kept := p.earlier[max(0, len(p.earlier)-KeptEarlier):]
		if got := g.Earlier(src, dst); !slices.EqualFunc(got, kept, func(a, b Earlier) bool { return a.withOther(0) == b }) {
			t.Fatalf("the pair %v was %v, want %v", key, got, kept)
		}
		ids[key[0]], ids[key[1]], parts, repeats = true, true, parts+len(p.parts), repeats+len(kept)
		if isWalked {
			walked++
		}
	}
	edges := slices.Collect(g.EdgesByKind())
	for _, e := range edges {
		if p := want[(&model{Options: g.options}).key(g.Name(e.Src), g.Name(e.Dst))]; p == nil || p.parts[e.Kind] != (state{e.Weight, e.Time}) {
			t.Fatalf("%+v is stored, want %+v", e, p)
		}
	}
	nodes, pairs := g.Stored()
	got := [...]int{nodes, pairs, g.Edges(), len(edges), g.CountByKind(), len(slices.Collect(g.Repeats()))}
	if counts := [...]int{len(ids), len(want), walked, parts, parts, repeats}; got != counts {
		t.Fatalf("the counts are %v, want %v", got, counts)
	}
}

func TestAPairThatIsNotWalkedExpiresAndIsReported(t *testing.T) {
	g := New(Options{Directed: true, TTL: 100})
	g.Insert("a", "b", 0, 10)
	if delta := g.Commit(); !delta.IsEmpty() || !slices.Contains(delta.Renewed, 0) || g.Has(0) || !g.Stores(1) {
		t.Errorf("the delta is %+v", delta)
	}
	g.Insert("c", "d", 1, 200)
	g.Commit()
	if nodes, pairs := g.Stored(); nodes != 2 || pairs != 1 || g.unwalked != nil {
		t.Errorf("%d nodes and %d pairs are left", nodes, pairs)
	}
	g.Insert("c", "d", 1, 210)
	if delta := g.Commit(); !delta.IsEmpty() || !slices.Equal(delta.Renewed, []Node{2}) {
		t.Errorf("the delta of a repeat is %+v", delta)
	}
}
