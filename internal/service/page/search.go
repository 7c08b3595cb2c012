package page

import (
	"iter"
	"net/http"
	"slices"
	"strings"
)

const maxMatches = 12

type searchBody struct {
	IDs   []string `json:"ids"`
	Total int      `json:"total"`
}

func (p *page) serveSearch(w http.ResponseWriter, r *http.Request) {
	tracked, err := p.member.TrackedIDs()
	if err != nil {
		writeError(w, http.StatusServiceUnavailable, err)
		return
	}
	ids := func(yield func(string) bool) {
		for _, some := range []iter.Seq[string]{tracked, slices.Values(p.member.UnseenIDs())} {
			for id := range some {
				if !yield(id) {
					return
				}
			}
		}
	}
	var body searchBody
	p.searches.spend(r.Context(), func() { body = search(ids, r.FormValue("q")) })
	writeJSON(w, http.StatusOK, body)
}

// search finds the ids that hold the text, in any case and without the spaces around it. The exact one is first,
// then those that differ only in case, and then those that start with it.
func search(ids iter.Seq[string], text string) (found searchBody) {
	trimmed := strings.TrimSpace(text)
	lower := strings.ToLower(trimmed)
	var exact, equal, starting, holding []string
	for id := range ids {
		folded := strings.ToLower(id)
		at := strings.Index(folded, lower)
		switch {
		case at < 0:
			continue
		case id == text || id == trimmed:
			exact = keepShortest(exact, id)
		case folded == lower:
			equal = keepShortest(equal, id)
		case at == 0:
			starting = keepShortest(starting, id)
		default:
			holding = keepShortest(holding, id)
		}
		found.Total++
	}
	found.IDs = append([]string{}, slices.Concat(exact, equal, starting, holding)[:min(found.Total, maxMatches)]...)
	return found
}

// keepShortest adds an id to a sorted list, and keeps the shortest few: they have the least beside the text.
func keepShortest(ids []string, id string) []string {
	compare := func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	}
	if len(ids) == maxMatches && compare(id, ids[maxMatches-1]) > 0 {
		return ids
	}
	at, _ := slices.BinarySearchFunc(ids, id, compare)
	ids = slices.Insert(ids, at, id)
	return ids[:min(len(ids), maxMatches)]
}
