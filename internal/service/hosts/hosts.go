// Package hosts keeps other sites away from a listener that has no key. One of them can point its own name at the
// listener's address (DNS rebinding), and a browser will then let it read the answers. It cannot forge the Host header,
// so the listener answers only to names that it knows. That holds on any address, since a container's is often published
// on its host's loopback.
package hosts

import (
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/pattern"
)

// Known is the patterns of the names that HTTP_ADDR answers to.
type Known []string

// Of returns those of a deployment.
func Of(cfg *config.Config) Known {
	machine, _ := os.Hostname()
	return slices.Concat([]string{"localhost", "*.localhost", machine, hostOf(cfg.HTTPAddr)}, cfg.HTTPHosts)
}

// Check takes a Host header. Any IP address passes.
func (k Known) Check(header string) error {
	host := hostOf(header)
	_, notAddress := netip.ParseAddr(host)
	if notAddress != nil && !slices.ContainsFunc(k, func(name string) bool { return pattern.Match(hostOf(name), host) }) {
		return fmt.Errorf("this listener does not answer to the name %q: if that name is yours, add it to %sHTTP_HOSTS", host, config.Prefix)
	}
	return nil
}

// hostOf drops the port, which forwarding changes.
func hostOf(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}
