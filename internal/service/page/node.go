package page

import (
	"iter"
	"net/http"
	"slices"
	"strings"

	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/vectors"
)

const (
	maxMatches = 12
	maxSimilar = 20
)

type searchBody struct {
	IDs   []string `json:"ids"`
	Total int      `json:"total"`
}

type nodeBody struct {
	point
	Version     int64            `json:"version"`
	Vector      []float32        `json:"vector"`
	Similar     []neighbour      `json:"similar"`
	Recommended []vectors.Scored `json:"recommended"` // nil where no lists are kept
}

type neighbour struct {
	point
	Score float64 `json:"score"`
}

func (p *page) serveSearch(w http.ResponseWriter, r *http.Request) {
	var body searchBody
	p.queries.spend(r.Context(), func() { body = search(p.member.Published().IDs(), r.FormValue("q")) })
	writeJSON(w, http.StatusOK, body)
}

// search finds the ids that hold the text, in any case. The exact one is first, then those that start with it.
func search(ids iter.Seq[string], text string) (found searchBody) {
	lower := strings.ToLower(text)
	var exact, starting, holding []string
	for id := range ids {
		at := strings.Index(strings.ToLower(id), lower)
		switch {
		case at < 0:
			continue
		case id == text:
			exact = append(exact, id)
		case at == 0:
			starting = keepFirst(starting, id)
		default:
			holding = keepFirst(holding, id)
		}
		found.Total++
	}
	found.IDs = append([]string{}, slices.Concat(exact, starting, holding)[:min(found.Total, maxMatches)]...)
	return found
}

// keepFirst adds an id to a sorted list, and keeps the first few.
func keepFirst(ids []string, id string) []string {
	at, _ := slices.BinarySearch(ids, id)
	ids = slices.Insert(ids, at, id)
	return ids[:min(len(ids), maxMatches)]
}

func (p *page) serveNode(w http.ResponseWriter, r *http.Request) {
	seen, published := p.maps.current(r.Context()), p.member.Published()
	vector, found := published.Vector(r.FormValue("id"))
	if !found {
		cause := "It has no vector: it is not tracked, or has no edge."
		if seen.Total == 0 {
			cause = "This member holds no vectors. The leader does, once a tracked node has an edge."
		}
		writeError(w, http.StatusNotFound, cause)
		return
	}
	body := nodeBody{Version: vector.Version, Vector: vector.Values, Similar: []neighbour{}}
	p.queries.spend(r.Context(), func() {
		body.point = seen.projection.placeOne(&vector)
		for _, near := range Nearest(published.Vectors(), &vector, maxSimilar) {
			if other, found := published.Vector(near.Key); found {
				body.Similar = append(body.Similar, neighbour{seen.projection.placeOne(&other), near.Score})
			}
		}
	})
	if p.cfg.RecommendK > 0 {
		body.Recommended = append([]vectors.Scored{}, published.List(vector.ID)...)
	}
	writeJSON(w, http.StatusOK, body)
}

// Nearest returns the k other nodes whose vectors have the highest cosine with one, the nearest first.
func Nearest(all iter.Seq[vectors.Vector], to *vectors.Vector, k int) []topk.Item[string, float64] {
	best := topk.New[string, float64](k)
	for v := range all {
		if v.ID != to.ID && v.Space == to.Space {
			best.Add(v.ID, vectors.Cosine(to.Values, v.Values))
		}
	}
	return best.Sorted()
}
