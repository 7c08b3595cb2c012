package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/treeline/attribute"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
)

// DataPath returns the path of a file under TREELINE_TEST_DATA. Without that variable the test is skipped.
func DataPath(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("TREELINE_TEST_DATA")
	if root == "" {
		t.Skip("TREELINE_TEST_DATA is not set")
	}
	return filepath.Join(root, name)
}

// ReadEvents reads a file of edges under TREELINE_TEST_DATA.
func ReadEvents(t testing.TB, name string) []event.Event {
	t.Helper()
	return readEvents(t, DataPath(t, name), config.Default(), edgefile.Options{})
}

// ReadPairs reads a case's pairs: the held-out edges as inserts, and the non-edges as deletes.
func ReadPairs(t testing.TB, name string) []event.Event {
	t.Helper()
	cfg := config.Default()
	cfg.InsertWords, cfg.DeleteWords = []string{"1"}, []string{"0"}
	return readEvents(t, DataPath(t, name), cfg, edgefile.Options{Op: "3"})
}

func readEvents(t testing.TB, path string, cfg *config.Config, opts edgefile.Options) (events []event.Event) {
	t.Helper()
	reader, err := edgefile.Open(t.Context(), path, edgefile.SettingsOf(cfg), opts)
	Must(t, err)
	defer reader.Close()
	Must(t, reader.Each(func(batch []event.Event) error {
		events = append(events, batch...)
		return nil
	}))
	return events
}

// ReadNodes reads a file of attributes under TREELINE_TEST_DATA.
func ReadNodes(t testing.TB, name string) []event.Event {
	t.Helper()
	return readEvents(t, "", config.Default(), edgefile.Options{Nodes: DataPath(t, name)})
}

// SetNode returns the event that gives a node the attributes of a JSON object, which is formatted as by fmt.
func SetNode(id any, format string, args ...any) event.Event {
	set, err := attribute.Parse(fmt.Sprintf(format, args...))
	if err != nil {
		panic(err)
	}
	return event.Describing(fmt.Sprint(id), set, 0)
}
