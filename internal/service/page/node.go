package page

import (
	"net/http"
	"slices"
	"strings"

	"example.com/treeline/internal/service/publish"
	"example.com/treeline/vectors"
)

const (
	mostMatches = 12
	mostSimilar = 20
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
	all := p.survey.current(r.Context()).vectors
	var body searchBody
	p.queries.spend(r.Context(), func() { body = search(all, r.FormValue("q")) })
	writeJSON(w, http.StatusOK, body)
}

// search finds the ids that hold the text, in any case. The exact one is first, then those that start with it.
func search(all []*publish.Vector, text string) (found searchBody) {
	lower := strings.ToLower(text)
	var exact, starting, holding []string
	for _, v := range all {
		at := strings.Index(strings.ToLower(v.ID), lower)
		switch {
		case at < 0:
			continue
		case v.ID == text:
			exact = append(exact, v.ID)
		case at == 0 && len(starting) < mostMatches:
			starting = append(starting, v.ID)
		case len(holding) < mostMatches:
			holding = append(holding, v.ID)
		}
		found.Total++
	}
	found.IDs = append([]string{}, slices.Concat(exact, starting, holding)[:min(found.Total, mostMatches)]...)
	return found
}

func (p *page) serveNode(w http.ResponseWriter, r *http.Request) {
	seen := p.survey.current(r.Context())
	vector, list := p.member.Node(r.FormValue("id"))
	if vector == nil {
		cause := "It has no vector: it is not tracked, or has no edge."
		if len(seen.vectors) == 0 {
			cause = "This member holds no vectors. The leader does, once a tracked node has an edge."
		}
		writeError(w, http.StatusNotFound, cause)
		return
	}
	body := nodeBody{Version: vector.Version, Vector: vector.Values, Similar: []neighbour{}}
	p.queries.spend(r.Context(), func() {
		nearest := Nearest(seen.vectors, vector, mostSimilar)
		points, _ := seen.atlas.place(append([]*publish.Vector{vector}, nearest...))
		body.point = points[0]
		for i, other := range nearest {
			body.Similar = append(body.Similar, neighbour{points[1+i], vectors.Cosine(vector.Values, other.Values)})
		}
	})
	if p.cfg.RecommendK > 0 {
		body.Recommended = make([]vectors.Scored, len(list))
		for i, item := range list {
			body.Recommended[i] = vectors.Scored{ID: item.ID, Score: float64(item.Score)}
		}
	}
	writeJSON(w, http.StatusOK, body)
}

// Nearest returns the k other vectors of highest cosine with one, the nearest first.
func Nearest(all []*publish.Vector, to *publish.Vector, k int) []*publish.Vector {
	best := top[*publish.Vector]{limit: k}
	for _, v := range all {
		if v.ID != to.ID && v.Space == to.Space {
			best.offer(v, vectors.Cosine(to.Values, v.Values))
		}
	}
	return best.items
}

// top keeps the few items of highest score, in falling order.
type top[T any] struct {
	limit  int
	items  []T
	scores []float64
}

func (t *top[T]) offer(item T, score float64) {
	if len(t.items) == t.limit {
		if score <= t.scores[t.limit-1] {
			return
		}
		t.items, t.scores = t.items[:t.limit-1], t.scores[:t.limit-1]
	}
	at := len(t.items)
	for at > 0 && t.scores[at-1] < score {
		at--
	}
	t.items, t.scores = slices.Insert(t.items, at, item), slices.Insert(t.scores, at, score)
}
