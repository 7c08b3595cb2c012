package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Unknown is a variable that starts with [Prefix] and is no setting. Both names are in full.
type Unknown struct{ Name, Nearest string }

// Unknowns finds misspelt settings. It passes over the variables that Kubernetes derives from the name of
// a Service, and those of the project's own tests.
func Unknowns(environ map[string]string) []Unknown {
	var known []string
	for _, v := range variablesWith(append(inputsIn(environ), Input{})) {
		known = append(known, v.Name)
		if v.Secret {
			known = append(known, v.Name+fileSuffix)
		}
	}
	var found []Unknown
	for _, full := range slices.Sorted(maps.Keys(environ)) {
		name, ours := strings.CutPrefix(full, Prefix)
		if !ours || slices.Contains(known, name) || strings.HasPrefix(name, "TEST_") || fromKubernetes(full, environ) {
			continue
		}
		name = strings.ToUpper(name)
		nearest := slices.MinFunc(known, func(a, b string) int { return distance(name, a) - distance(name, b) })
		found = append(found, Unknown{full, Prefix + nearest})
	}
	return found
}

// distance counts a dropped or added word, as in BROKERS for KAFKA_BROKERS, as two slips.
func distance(given, known string) int {
	d := levenshtein.ComputeDistance(given, known)
	if strings.Contains(known, given) || strings.Contains(given, known) {
		return min(d, 2)
	}
	return d
}

// fromKubernetes knows X_SERVICE_HOST, X_SERVICE_PORT…, X_PORT=tcp://… and X_PORT_80_TCP….
func fromKubernetes(name string, environ map[string]string) bool {
	return strings.HasSuffix(name, "_SERVICE_HOST") || strings.Contains(name, "_SERVICE_PORT") ||
		strings.Contains(name, "_PORT_") || strings.HasSuffix(name, "_PORT") && strings.Contains(environ[name], "://")
}
