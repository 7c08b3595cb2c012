package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/treeline/internal/service/blob"
)

func names(t *testing.T, store Store) (names []string) {
	t.Helper()
	entries, err := store.List(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

func saveAt(t *testing.T, store Store, offset int64) {
	t.Helper()
	c := sample()
	c.Offsets.Set("edges", 0, offset)
	if _, err := store.Save(t.Context(), c); err != nil {
		t.Fatal(err)
	}
}

func TestTheStoreKeepsTheLastFewAndFallsBack(t *testing.T) {
	ctx, store := t.Context(), InFolder(filepath.Join(t.TempDir(), "state"))
	for version := range int64(5) {
		c := sample()
		c.Version, c.WrittenAt = version, c.WrittenAt.Add(-time.Duration(version)*time.Hour) // the clock goes back
		if _, err := store.Save(ctx, c); err != nil {
			t.Fatal(err)
		}
	}
	broken := sample()
	broken.Graph.EdgeCount++
	if _, err := store.Save(ctx, broken); err == nil {
		t.Error("a state that miscounts its edges was saved")
	}
	paths := names(t, store)
	if entries, _ := os.ReadDir(store.Blobs.Locate("")); len(paths) != Keep || len(entries) != Keep {
		t.Fatalf("the folder holds %v", entries)
	}
	for i, path := range paths {
		var damaged []string
		c, _, err := store.Load(ctx, func(path string, _ error) { damaged = append(damaged, path) })
		if err != nil || c.Version != int64(4-i) || !slices.Equal(damaged, paths[:i]) {
			t.Fatalf("with %d damaged, Load gives %v and %v, and passes over %v", i, c, err, damaged)
		}
		if err := os.Truncate(store.Blobs.Locate(path), 100); err != nil {
			t.Fatal(err)
		}
	}
	if c, _, err := store.Load(ctx, func(string, error) {}); c != nil || err != nil {
		t.Errorf("with all damaged, Load gives %v and %v", c, err)
	}
}

func TestANewerFormatIsRefusedAndNotPassedOver(t *testing.T) {
	ctx, store, data := t.Context(), InFolder(t.TempDir()), encoded(t, sample())
	data[len(magic)]++
	_, err := store.Save(ctx, sample())
	if err := errors.Join(err, os.WriteFile(filepath.Join(store.Blobs.Locate(""), "checkpoint-999999999999999.tlc"), withChecksum(data[:len(data)-4]), 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, _, err := store.Load(ctx, nil); err == nil || !strings.Contains(err.Error(), fmt.Sprint("format version ", formatVersion+1)) {
		t.Errorf("Load gives %v", err)
	}
}

func TestALaggingMemberPushesNothingOutOfASharedStore(t *testing.T) {
	store := Store{Blobs: blob.Folder(t.TempDir()), Shared: true}
	for _, offset := range []int64{90, 1000, 5, 6, 7, 8} {
		saveAt(t, store, offset)
	}
	c, _, err := store.Load(t.Context(), nil)
	if err != nil || c.Offsets["edges"][0] != 1000 || len(names(t, store)) != Keep {
		t.Errorf("Load gives %v and %v, out of %v", c, err, names(t, store))
	}
}

// busyStore lets another member act between a List and a Get.
type busyStore struct {
	blob.Store
	beforeGet func()
}

func (s *busyStore) Get(ctx context.Context, name string) ([]byte, error) {
	s.beforeGet()
	s.beforeGet = func() {}
	return s.Store.Get(ctx, name)
}

func TestLoadOutlastsAMemberThatReplacesEveryCheckpoint(t *testing.T) {
	writer := Store{Blobs: blob.Folder(t.TempDir()), Shared: true}
	saveAt(t, writer, 1)
	reader := Store{Shared: true, Blobs: &busyStore{writer.Blobs, func() {
		for offset := range int64(Keep) {
			saveAt(t, writer, 2+offset)
		}
	}}}
	c, _, err := reader.Load(t.Context(), nil)
	if err != nil || c == nil || c.Offsets["edges"][0] != 1+Keep {
		t.Errorf("Load gives %v and %v", c, err)
	}
}
