package testbed

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"example.com/treeline/event"
)

// Generator draws the edges of a graph, and always the same ones.
type Generator struct {
	Nodes int
	draw  func() (src, dst int)
}

// NewPowerLaw draws a graph whose degrees fall off with exponent 2.5. It has no communities, which is the hardest
// case for the cache.
func NewPowerLaw(nodes int) Generator {
	random := rand.New(rand.NewPCG(1, 12))
	node := func() int { return int(float64(nodes) * math.Pow(random.Float64(), 3)) }
	return Generator{nodes, func() (int, int) { return node(), node() }}
}

// NewCommunities draws four edges in five within a community of 100, and the others to a node that is more popular
// the lower its number.
func NewCommunities(nodes int) Generator {
	random := rand.New(rand.NewPCG(1, 0))
	return Generator{nodes, func() (int, int) {
		src := random.IntN(nodes)
		if random.IntN(5) == 0 {
			return src, int(float64(nodes) * random.Float64() * random.Float64() * random.Float64())
		}
		return src, src - src%100 + random.IntN(100)
	}}
}

// Edges draws the next edges.
func (g Generator) Edges(count int) []event.Event {
	events := make([]event.Event, count)
	for i := range events {
		src, dst := g.draw()
		events[i] = event.Event{Src: strconv.Itoa(src), Dst: strconv.Itoa(dst), Weight: 1}
	}
	return events
}

// WriteFile draws ten edges for each node into a temporary file, and returns its path.
func (g Generator) WriteFile(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "edges.txt")
	file, err := os.Create(path)
	Must(t, err)
	lines := bufio.NewWriter(file)
	for range 10 * g.Nodes {
		src, dst := g.draw()
		fmt.Fprintln(lines, src, dst)
	}
	Must(t, cmp.Or(lines.Flush(), file.Close()))
	return path
}
