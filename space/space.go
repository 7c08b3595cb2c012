// Package space keeps vectors comparable over time and between deployments.
//
// A factorization fixes its vectors only up to a rotation. A [Space] chooses that rotation: it holds reference
// vectors of a few thousand nodes, as they were when they were recorded, and each new factorization is rotated onto
// them. Since the references stay, errors do not add up from one factorization to the next. Where their nodes come
// and go, the space's [Origin] holds the frame.
package space

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/internal/compute/dense"
)

// Space is a frame for vectors. It never changes, so any goroutine may read it: its methods return new ones.
type Space struct {
	ID       string
	Settings Settings
	// BothWays says that the graph was directed, but walked as if it were not.
	BothWays   bool
	References []Reference
	// Used is the number of references that fixed the last rotation.
	Used int
	// Origin is nil until the graph has enough nodes.
	Origin *Origin
	// LocalRotation is an orthogonal matrix, by rows, that local blocks are multiplied by. It is nil until nodes leave.
	LocalRotation [][]float32
	// SavedAt is the graph's clock when the references were saved. It is 0 if that is unknown, or they have changed since.
	SavedAt int64
	// Attributes is the model that makes attribute blocks, in JSON. It is nil until some node has attributes.
	Attributes []byte
	// Basis is nil where there is none to share, as under NRP or in a saved file.
	Basis *Basis
	// Ranker orders recommendation lists. It has no part in the vectors, and is here because members share both.
	Ranker []byte
}

// Reference is the global block of a node's vector, as it was recorded.
type Reference struct {
	ID     string
	Vector []float32
	Edges  int // in the graph at that time; 0 if unknown
	// Later says that it was recorded after the origin, in a frame that may have drifted.
	Later bool
}

// Basis lets an engine that holds the same graph make the same vectors as the one that fitted it.
type Basis struct {
	Revision  int64 // tells one from another
	Edges     int   // in the graph when it was fitted
	Time      int64 // the graph's clock then
	Landmarks []string
	// Weights has a row for each landmark, and Vectors for the first few thousand. See factor.Basis.Weights.
	Weights, Vectors [][]float32
	// Sample says how the landmarks were chosen.
	Sample Sample
}

// Sample is a rule for which nodes are landmarks.
type Sample struct {
	// A node that is tracked by name is one if its Rank is at most NamedCutoff, and any other if at most Cutoff.
	NamedCutoff uint64 `json:"named_cutoff"`
	Cutoff      uint64 `json:"cutoff"`
	// Extra are landmarks whatever their rank, the oldest first.
	Extra []string `json:"extra"`
}

// Rank orders ids at random, and alike on every machine. Those of low rank make a uniform sample.
func Rank(id string) uint64 { return xxhash.Sum64String(id) }

// Settings are those that make vectors incomparable when they differ.
type Settings struct {
	Method       string  `json:"method"`
	Dim          int     `json:"dim"`
	LocalDim     int     `json:"local_dim,omitempty"`
	AttributeDim int     `json:"attribute_dim,omitempty"`
	Attributes   string  `json:"attributes,omitempty"` // the patterns of the names that go into those values
	Alpha        float64 `json:"alpha"`
	RMax         float64 `json:"rmax"`
	Directed     bool    `json:"directed"`
	Repeats      string  `json:"repeats"`
	SrcPrefix    string  `json:"src_prefix"`
	DstPrefix    string  `json:"dst_prefix"`
}

// GlobalDim is how many of a vector's values come from the factorization. They stand first, and a reference
// holds only them.
func (s Settings) GlobalDim() int { return s.StructureDim() - s.LocalDim }

// StructureDim is how many come from the edges: the global block and the local one. The attribute block follows them.
func (s Settings) StructureDim() int { return s.Dim - s.AttributeDim }

// idPrefix is the first half of the id of every space with these settings.
func (s Settings) idPrefix() string {
	text := fmt.Appendf(nil, "%s %d %g %g %t %s %q %q", s.Method, s.Dim, s.Alpha, s.RMax, s.Directed, s.Repeats, s.SrcPrefix, s.DstPrefix)
	if s.LocalDim > 0 {
		text = fmt.Appendf(text, " %d", s.LocalDim) // without a local block, ids stay those of release 0.2.0
	}
	if s.AttributeDim > 0 {
		text = fmt.Appendf(text, " %d %q", s.AttributeDim, s.Attributes)
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x-", sum[:4])
}

// Made reports whether the space of that id was made under these settings.
func (s Settings) Made(id string) bool { return strings.HasPrefix(id, s.idPrefix()) }

// New returns a space with an id of its own, and no references yet.
func New(settings Settings) *Space {
	return &Space{ID: settings.idPrefix() + strings.ToLower(rand.Text()[:8]), Settings: settings}
}

// FromVectors returns the space that some vectors are in. Those of another length are left out.
func FromVectors(id string, settings Settings, vectors map[string][]float32) *Space {
	s := &Space{ID: id, Settings: settings}
	byRank := func(a, b string) int { return cmp.Compare(Rank(a), Rank(b)) }
	for _, node := range slices.SortedFunc(maps.Keys(vectors), byRank) {
		if vector := vectors[node]; len(vector) == settings.Dim && dense.IsFinite(vector) && len(s.References) < wantedReferences {
			s.References = append(s.References, Reference{ID: node, Vector: slices.Clone(vector[:settings.GlobalDim()])})
		}
	}
	return s
}

// Check returns an error that names the settings, as a user would give them, under which the space was made, unless
// they are these.
func (s *Space) Check(settings Settings) error {
	var differences []string
	compare := func(name string, saved, own any) {
		if saved != own {
			differences = append(differences, fmt.Sprintf("%s=%#v, not %#v", name, saved, own))
		}
	}
	compare("METHOD", s.Settings.Method, settings.Method)
	compare("DIM", s.Settings.Dim, settings.Dim)
	compare("LOCAL_DIM", s.Settings.LocalDim, settings.LocalDim)
	compare("ATTRIBUTE_DIM", s.Settings.AttributeDim, settings.AttributeDim)
	if s.Settings.AttributeDim > 0 && settings.AttributeDim > 0 {
		compare("VECTOR_ATTRIBUTES", s.Settings.Attributes, settings.Attributes)
	}
	compare("ALPHA", s.Settings.Alpha, settings.Alpha)
	compare("RMAX", s.Settings.RMax, settings.RMax)
	compare("DIRECTED", s.Settings.Directed, settings.Directed)
	compare("REPEATS", s.Settings.Repeats, settings.Repeats)
	compare("SRC_PREFIX", s.Settings.SrcPrefix, settings.SrcPrefix)
	compare("DST_PREFIX", s.Settings.DstPrefix, settings.DstPrefix)
	if len(differences) > 0 {
		return fmt.Errorf("space %s was made with %s", s.ID, strings.Join(differences, "; "))
	}
	return nil
}

// WithBasis returns the space with another basis, or with nil without one.
func (s *Space) WithBasis(basis *Basis) *Space {
	next := *s
	next.Basis = basis
	return &next
}

// Saved returns what another deployment needs in order to make comparable vectors. It has no basis or ranker, and the
// landmarks' vectors take the place of their references, which may be far older.
func (s *Space) Saved() *Space {
	if s.Ranker != nil {
		s = s.WithRanker(nil)
	}
	if s.Basis == nil {
		return s
	}
	saved, newer := s.WithBasis(nil), map[string]bool{}
	saved.References, saved.SavedAt = nil, s.Basis.Time
	for i, vector := range s.Basis.Vectors {
		id := s.Basis.Landmarks[i]
		saved.References, newer[id] = append(saved.References, Reference{ID: id, Vector: vector, Edges: s.Basis.Edges}), true
	}
	for _, r := range s.References {
		if !newer[r.ID] && len(saved.References) < wantedReferences {
			saved.References = append(saved.References, r)
		}
	}
	saved.Used = min(saved.Used, len(saved.References))
	return saved
}

// WithRanker returns the space with another ranker, or with nil without one.
func (s *Space) WithRanker(ranker []byte) *Space {
	next := *s
	next.Ranker = ranker
	return &next
}

// WithAttributes returns the space with another model of attributes.
func (s *Space) WithAttributes(model []byte) *Space {
	next := *s
	next.Attributes = model
	return &next
}

// Without returns a space that holds none of the ids, which is s if that holds none.
func (s *Space) Without(erased func(id string) bool) *Space {
	next := *s
	next.References = slices.DeleteFunc(slices.Clone(s.References), func(r Reference) bool { return erased(r.ID) })
	next.Basis = s.Basis.without(erased)
	if len(next.References) == len(s.References) && next.Basis == s.Basis {
		return s
	}
	next.Used = min(next.Used, len(next.References))
	return &next
}

func (b *Basis) without(erased func(id string) bool) *Basis {
	if b == nil || !slices.ContainsFunc(b.Landmarks, erased) && !slices.ContainsFunc(b.Sample.Extra, erased) {
		return b
	}
	next := &Basis{Revision: b.Revision, Edges: b.Edges, Time: b.Time, Sample: b.Sample}
	next.Sample.Extra = slices.DeleteFunc(slices.Clone(b.Sample.Extra), erased)
	for i, id := range b.Landmarks {
		if erased(id) {
			continue
		}
		next.Landmarks, next.Weights = append(next.Landmarks, id), append(next.Weights, b.Weights[i])
		if i < len(b.Vectors) {
			next.Vectors = append(next.Vectors, b.Vectors[i])
		}
	}
	return next
}
