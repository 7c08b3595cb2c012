package page

import (
	"net/http"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/hosts"
)

// guard keeps other sites from reading the page, or from framing it.
func guard(cfg *config.Config, next http.Handler) http.Handler {
	known := hosts.Of(cfg)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "private, no-cache")

		if err := known.Check(r.Host); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
