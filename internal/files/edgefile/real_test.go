package edgefile

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

func realFile(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("TREELINE_TEST_DATA")
	if root == "" {
		t.Skip("TREELINE_TEST_DATA is not set")
	}
	return filepath.Join(root, name)
}

func TestPublishedFilesHaveTheirStatedEdges(t *testing.T) {
	for _, c := range []struct {
		name       string
		undirected bool // the file does not say so itself
		edges      int
	}{
		{"CollegeMsg.txt.gz", false, 20296},
		{"soc-sign-bitcoinotc.csv.gz", false, 35592},
		{"as19971108.txt", false, 5156},
		{"facebook_edges.csv", true, 170823},
		{"as733-events.csv.gz", true, 12572},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg := config.Default()
			cfg.Directed = !c.undirected
			r, err := Open(t.Context(), realFile(t, "files/"+c.name), SettingsOf(cfg), Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			edges := map[[2]string]bool{}
			err = r.Each(func(batch []event.Event) error {
				for _, e := range batch {
					edge := [2]string{e.Src, e.Dst}
					if !r.Directed() && e.Dst < e.Src {
						edge = [2]string{e.Dst, e.Src}
					}
					if delete(edges, edge); e.Op == event.Insert && e.Src != e.Dst {
						edges[edge] = true
					}
				}
				return nil
			})
			if err != nil || len(edges) != c.edges {
				t.Errorf("read as %s: %d edges and error %v, want %d", r.Description(), len(edges), err, c.edges)
			}
		})
	}
}
