// Package page is the status page: static files, and the read-only JSON that they poll.
//
// It works only while someone is watching, and then within a budget of time, so the pipeline does not feel it.
// The map shows the vectors in Redis. A node's edges, similar nodes and list come from the newest view.
package page

import (
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"iter"
	"net/http"

	"example.com/treeline/config"
	"example.com/treeline/internal/service"
	"example.com/treeline/query"
	"example.com/treeline/vectors"
)

//go:embed static
var embedded embed.FS

// Member is what the page shows. [service.Service] describes the methods.
type Member interface {
	Status() service.Status
	TrackedIDs() (iter.Seq[string], error)
	UnseenIDs() []string
	Inspect(id string, limit int) (query.NodeInfo, error)
	Vectors(ctx context.Context, ids ...string) (map[string]vectors.Vector, error)
	Similar(id string, k int) []vectors.Scored
	List(id string, k int) []vectors.Recommended
}

type page struct {
	cfg               *config.Config
	member            Member
	maps              *mapCache
	searches, lookups *budget
}

// For gives [service.Options] its Page.
func For(cfg *config.Config) func(*service.Service) http.Handler {
	return func(member *service.Service) http.Handler { return newHandler(cfg, member) }
}

func newHandler(cfg *config.Config, member Member) http.Handler {
	p := &page{cfg: cfg, member: member, maps: newMapCache(member), searches: newBudget(), lookups: newBudget()}
	static, _ := fs.Sub(embedded, "static") // it fails only for a malformed name
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	mux.HandleFunc("GET /api/status", p.serveStatus)
	mux.HandleFunc("GET /api/map", p.serveMap)
	mux.HandleFunc("GET /api/search", p.serveSearch)
	mux.HandleFunc("GET /api/node", p.serveNode)
	return guard(cfg, mux)
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func writeError(w http.ResponseWriter, code int, err error) {
	writeJSON(w, code, map[string]string{"error": err.Error()})
}
