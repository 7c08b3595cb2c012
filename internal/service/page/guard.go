package page

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/pattern"
)

// guard keeps other sites out. One of them can point its own name at this address (DNS rebinding), and the browser
// will then let it read the page. It cannot forge the Host header, so the page answers only to names that it knows.
// That holds on any listener, since a container's is often published on its host's loopback.
func guard(cfg *config.Config, next http.Handler) http.Handler {
	machine, _ := os.Hostname()
	known := slices.Concat([]string{"localhost", "*.localhost", machine, hostOf(cfg.HTTPAddr)}, cfg.HTTPHosts)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "private, no-cache")

		host := hostOf(r.Host)
		_, notAddress := netip.ParseAddr(host)
		if notAddress != nil && !slices.ContainsFunc(known, func(name string) bool { return pattern.Match(hostOf(name), host) }) {
			http.Error(w, fmt.Sprintf("The page does not answer to the name %q. If that name is yours, add it to %sHTTP_HOSTS.", host, config.Prefix),
				http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// hostOf drops the port, which forwarding changes.
func hostOf(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}
