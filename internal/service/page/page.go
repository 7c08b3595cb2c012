// Package page is the status page: static files, and the read-only JSON that they poll.
//
// It reads only what the service has published, never the engine. It works only while someone is watching,
// and then within a budget of time, so the pipeline does not feel it.
package page

import (
	"embed"
	"encoding/json"
	"io/fs"
	"iter"
	"net/http"

	"example.com/treeline/config"
	"example.com/treeline/internal/service"
	"example.com/treeline/vectors"
)

//go:embed static
var embedded embed.FS

// Member is what the page shows.
type Member interface {
	Status() service.Status
	Published() Published
}

// Published is the vectors and lists that a member publishes. A vector that Vectors yields is valid until the next.
type Published interface {
	IDs() iter.Seq[string]
	Vectors() iter.Seq[vectors.Vector]
	Vector(id string) (vectors.Vector, bool)
	List(id string) []vectors.Scored
}

// running is a service as a Member.
type running struct{ service *service.Service }

func (r running) Status() service.Status { return r.service.Status() }
func (r running) Published() Published   { return r.service.Published() }

type page struct {
	cfg     *config.Config
	member  Member
	maps    *mapCache
	queries *budget
}

// For gives [service.Options] its Page.
func For(cfg *config.Config) func(*service.Service) http.Handler {
	return func(member *service.Service) http.Handler { return newHandler(cfg, running{member}) }
}

func newHandler(cfg *config.Config, member Member) http.Handler {
	p := &page{cfg: cfg, member: member, maps: newMapCache(member), queries: newBudget()}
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

func writeError(w http.ResponseWriter, code int, cause string) {
	writeJSON(w, code, map[string]string{"error": cause})
}
