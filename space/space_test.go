package space_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/treeline/space"
)

const dim = 8

var settings = space.Settings{Method: "tree", Dim: dim, Alpha: 0.5, RMax: 1e-5, Directed: true, Repeats: "last"}

type vectors map[string][]float32

func random(rng *rand.Rand, prefix string, count int) vectors {
	v := vectors{}
	for i := range count {
		vector := make([]float32, dim)
		for j := range vector {
			vector[j] = float32(rng.NormFloat64())
		}
		v[fmt.Sprint(prefix, i)] = vector
	}
	return v
}

func (v vectors) times(rotation func(i, j int) float64) vectors {
	rotated := vectors{}
	for id, vector := range v {
		rotated[id] = make([]float32, dim)
		for i, value := range vector {
			for j := range dim {
				rotated[id][j] += value * float32(rotation(i, j))
			}
		}
	}
	return rotated
}

// turned returns the vectors as another factorization might give them: rotated at random, with some noise.
func (v vectors) turned(rng *rand.Rand, noise float64) vectors {
	var qr mat.QR
	var q mat.Dense
	square := mat.NewDense(dim, dim, nil)
	square.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, square)
	qr.Factorize(square)
	qr.QTo(&q)
	rotated := v.times(q.At)
	for _, id := range slices.Sorted(maps.Keys(rotated)) {
		for j := range dim {
			rotated[id][j] += float32(noise * rng.NormFloat64())
		}
	}
	return rotated
}

// align returns the vectors in the space. Those in costly are not at hand.
func align(s *space.Space, atHand, costly vectors, edges int) (*space.Alignment, vectors) {
	e := &space.Embedding{
		IDs: slices.Sorted(maps.Keys(atHand)), Edges: edges,
		Has: func(id string) bool { return costly[id] != nil },
		Compute: func(ids []string) (computed [][]float32) {
			for _, id := range ids {
				computed = append(computed, costly[id])
			}
			return computed
		},
	}
	for _, id := range e.IDs {
		e.Vectors = append(e.Vectors, atHand[id])
	}
	a := s.Align(e)
	if a.Rotation == nil {
		return a, atHand
	}
	return a, atHand.times(func(i, j int) float64 { return float64(a.Rotation[i][j]) })
}

func begin(v vectors) *space.Space {
	a, _ := align(space.New(settings), v, nil, 1000)
	return a.Next()
}

func distance(a, b vectors) (rms float64) {
	for id, vector := range a {
		for j, value := range vector {
			rms += math.Pow(float64(value-b[id][j]), 2) / float64(dim*len(a))
		}
	}
	return math.Sqrt(rms)
}

func TestErrorsDoNotAddUp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	first := random(rng, "n", 100)
	s := begin(first)
	for range 500 {
		a, _ := align(s, first.turned(rng, 0.3), nil, 1000)
		if a.Lost != nil || a.Fit < 0.9 {
			t.Fatalf("the fit is %g: %v", a.Fit, a.Lost)
		}
		s = a.Next()
	}
	if _, last := align(s, first.turned(rng, 0), nil, 1000); distance(first, last) > 0.05 {
		t.Errorf("the vectors have moved by %g", distance(first, last))
	}
}

func TestOtherNodesAreTurnedByTheReferencesThatAreNotAtHand(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	old, others := random(rng, "old", 100), random(rng, "new", 20)
	all := maps.Clone(old)
	maps.Copy(all, others)
	turned, atHand := all.turned(rng, 0), vectors{}
	for id := range others {
		atHand[id] = turned[id]
	}
	a, got := align(begin(old), atHand, turned, 1000)
	if a.Lost != nil || distance(others, got) > 1e-3 || len(a.Next().References) != 120 {
		t.Errorf("they are %g off, with %d references: %v", distance(others, got), len(a.Next().References), a.Lost)
	}
}

func TestOnlyANodeThatMovedIsRecordedAnew(t *testing.T) {
	for edges, want := range map[int]string{1000: "n7", 400: ""} {
		first := random(rand.New(rand.NewPCG(1, 3)), "n", 100)
		s, now := begin(first), maps.Clone(first)
		now["n7"] = slices.Clone(first["n7"])
		for j := range dim {
			now["n7"][j] *= -1
		}
		delete(now, "n8")
		a, _ := align(s, now, nil, edges)
		renewed := ""
		for _, r := range a.Next().References {
			if !slices.Equal(r.Vector, first[r.ID]) {
				renewed += r.ID
			}
		}
		if renewed != want || len(a.Next().References) != 100 {
			t.Errorf("with %d edges, %q was renewed and %d references are left", edges, renewed, len(a.Next().References))
		}
	}
}

func TestWhenASpaceIsLost(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 4))
	s := begin(random(rng, "n", 400))
	for name, c := range map[string]struct {
		now   vectors
		edges int
		want  string
	}{
		"other nodes":     {random(rng, "m", 400), 1000, "only 0 of the 400 reference nodes"},
		"a few nodes":     {random(rng, "n", 3), 1000, "only 3 of the 400 reference nodes"},
		"another graph":   {random(rng, "n", 400), 1000, "median cosine"},
		"a drained graph": {random(rng, "n", 400), 100, "median cosine"},
		"a grown graph":   {random(rng, "n", 400), 5000, "<nil>"},
		"an empty graph":  {nil, 0, "<nil>"},
	} {
		if a, _ := align(s, c.now, nil, c.edges); !strings.Contains(fmt.Sprint(a.Lost), c.want) {
			t.Errorf("%s: %v, want %q", name, a.Lost, c.want)
		}
	}
}

func TestReferencesLevelOffAsNodesTurnOver(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 5))
	s, before := space.New(settings), vectors{}
	for round := range 12 {
		fresh := random(rng, fmt.Sprint(round, "-"), 1500)
		maps.Copy(before, fresh)
		a, _ := align(s, before, nil, 1000)
		s, before = a.Next(), fresh
		if a.Lost != nil || len(s.References) > 8192 {
			t.Fatalf("round %d: %d references: %v", round, len(s.References), a.Lost)
		}
	}
}

// sample is the space of testdata/format-1.space. Its numbers need no more than 16 bits.
func sample() *space.Space {
	row := func(first float32) []float32 { return []float32{first, -2, 0.5, 0, 0, 0, 0, 96} }
	s := space.New(settings)
	s.ID, s.BothWays, s.Used = s.ID[:9]+"abcdefgh", true, 2
	s.References = []space.Reference{{ID: "ann", Vector: row(1), Edges: 7}, {ID: "a\n\"北京\"", Vector: row(2)}}
	return s.WithBasis(&space.Basis{
		Revision: 5, Edges: 9, Landmarks: []string{"ann", "bob"}, Weights: [][]float32{row(3), row(4)}, Vectors: [][]float32{row(5)},
		Sample: space.Sample{NamedCutoff: math.MaxUint64, Cutoff: 3, Extra: []string{"bob"}},
	})
}

func TestFormatOneOpens(t *testing.T) {
	got, err := space.ReadFile("testdata/format-1.space")
	if err != nil || !reflect.DeepEqual(got, sample()) {
		t.Errorf("read %+v: %v", got, err)
	}
}

func TestASpaceIsReadWholeOrNotAtAll(t *testing.T) {
	data, _ := sample().MarshalBinary()
	if got, err := space.Parse(data); err != nil || !reflect.DeepEqual(got, sample()) {
		t.Fatalf("read %+v: %v", got, err)
	}
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 4
		for _, bad := range [][]byte{data[:i], changed} {
			if _, err := space.Parse(bad); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
	for content, want := range map[string]string{"a b\n": "not a saved space", "TLSPACE\n\x03\x00\x00\x00 and more": "format version 3"} {
		path := filepath.Join(t.TempDir(), "file")
		_ = os.WriteFile(path, []byte(content), 0o600)
		if _, err := space.ReadFile(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v", content, err)
		}
	}
}

func TestAnErasedIDLeavesNoTrace(t *testing.T) {
	for _, id := range []string{"ann", "bob"} {
		data, _ := sample().Without(func(other string) bool { return other == id }).MarshalBinary()
		if s, err := space.Parse(data); err != nil || strings.Contains(string(data), id) || len(s.Basis.Landmarks) != 1 {
			t.Errorf("without %s: %q: %v", id, data, err)
		}
	}
	if s := sample(); s.Without(func(id string) bool { return id == "cyd" }) != s {
		t.Error("an unknown id made another space")
	}
}

func TestASavedSpaceHoldsTheNewestVectors(t *testing.T) {
	saved := sample().Saved()
	if r := saved.References; saved.Basis != nil || len(r) != 2 || r[0].ID != "ann" || r[0].Vector[0] != 5 || r[0].Edges != 9 || r[1].Vector[0] != 2 {
		t.Errorf("saved %+v", saved)
	}
}

func TestCheckNamesTheSettingsThatDiffer(t *testing.T) {
	other := settings
	other.Dim, other.SrcPrefix = 16, "user:"
	want := `was made with DIM=8, not 16; SRC_PREFIX="", not "user:"`
	if err := sample().Check(other); sample().Check(settings) != nil || !strings.HasSuffix(fmt.Sprint(err), want) || other.Made(sample().ID) {
		t.Errorf("got %v", err)
	}
}
