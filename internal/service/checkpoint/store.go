package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/treeline/internal/service/blob"
)

const (
	// Keep is how many checkpoints a store holds.
	Keep = 3

	namePrefix  = "checkpoint-"
	nameSuffix  = ".tlc"
	damagedName = "damaged-checkpoint"
)

// ErrNotPruned marks the error of a [Store.Save] that stored its checkpoint. The next one tries the removal again.
var ErrNotPruned = errors.New("old checkpoints are piling up")

// Store names, orders and prunes the checkpoints in a blob store.
type Store struct {
	Blobs blob.Store
	// Shared says that several members write here. The newest checkpoint is then the one that is furthest into the
	// input, so that a member that lags or wakes from a pause cannot push out those that the others need.
	Shared bool
}

// InFolder is the store of one member, on its own disk.
func InFolder(path string) Store { return Store{Blobs: blob.Folder(path)} }

// Entry is a stored checkpoint, as its name describes it.
type Entry struct {
	Name     string
	number   int64 // when it was written, in Unix milliseconds, unless the clock had gone back
	progress int64 // the sum of its input offsets; only names in a shared store have it
}

// WrittenAt is about when the checkpoint was taken.
func (e Entry) WrittenAt() time.Time { return time.UnixMilli(e.number) }

func progressOf(c *Checkpoint) (sum int64) {
	for topic := range c.Origin.Topics {
		for _, offset := range c.Offsets[topic] {
			sum += offset
		}
	}
	return sum
}

func parseName(name string) (Entry, bool) {
	rest, hasPrefix := strings.CutPrefix(name, namePrefix)
	rest, hasSuffix := strings.CutSuffix(rest, nameSuffix)
	number, progress, _ := strings.Cut(rest, "-")
	entry := Entry{Name: name}
	entry.number, _ = strconv.ParseInt(number, 10, 64)
	entry.progress, _ = strconv.ParseInt(progress, 10, 64)
	return entry, hasPrefix && hasSuffix
}

// List returns the checkpoints, the newest first.
func (s Store) List(ctx context.Context) ([]Entry, error) {
	names, err := s.Blobs.List(ctx)
	if err != nil {
		return nil, err
	}
	return s.entries(names), nil
}

func (s Store) entries(names []string) []Entry {
	var entries []Entry
	for _, name := range names {
		if entry, ok := parseName(name); ok {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, s.newestFirst)
	return entries
}

func (s Store) newestFirst(a, b Entry) int {
	if s.Shared && a.progress != b.progress {
		return cmp.Compare(b.progress, a.progress)
	}
	return cmp.Or(cmp.Compare(b.number, a.number), cmp.Compare(b.Name, a.Name))
}

// Load opens the newest checkpoint that is whole, and tells damaged of each newer one. With none it returns nil.
func (s Store) Load(ctx context.Context, damaged func(name string, err error)) (c *Checkpoint, location string, err error) {
	seen := map[string]bool{}
	for {
		// Listed anew each time, since a running member may have replaced them all meanwhile.
		entries, err := s.List(ctx)
		if err != nil {
			return nil, "", err
		}
		entries = slices.DeleteFunc(entries, func(e Entry) bool { return seen[e.Name] })
		if len(entries) == 0 {
			return nil, "", nil
		}
		name := entries[0].Name
		seen[name] = true
		data, err := s.Blobs.Get(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, "", err
		}
		location := s.Blobs.Locate(name)
		c, err := decodeFrom(location, data)
		if !errors.Is(err, ErrDamaged) {
			return c, location, err
		}
		damaged(name, err)
	}
}

// Read opens one file.
func Read(path string) (*Checkpoint, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decodeFrom(path, data)
}

func decodeFrom(location string, data []byte) (*Checkpoint, error) {
	c, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("checkpoint %s: %w", location, err)
	}
	return c, nil
}

// SetAside keeps a damaged checkpoint as evidence, where it does not count as one of those kept.
func (s Store) SetAside(ctx context.Context, name string) error {
	data, err := s.Blobs.Get(ctx, name)
	if err != nil {
		return err
	}
	err = s.Blobs.Put(ctx, damagedName, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err != nil {
		return err
	}
	return s.Blobs.Delete(ctx, name)
}

// Save adds a checkpoint, durably or not at all, and only then removes old ones. It returns its size in bytes.
// If only the removal failed, its error wraps [ErrNotPruned].
func (s Store) Save(ctx context.Context, c *Checkpoint) (int64, error) {
	entries, err := s.List(ctx)
	if err != nil {
		return 0, err
	}
	entry := s.nextEntry(entries, c)
	var counter countingWriter
	err = s.Blobs.Put(ctx, entry.Name, func(w io.Writer) error {
		counter = countingWriter{to: w}
		return Encode(&counter, c)
	})
	if err != nil {
		return 0, err
	}
	entries = append(entries, entry)
	slices.SortFunc(entries, s.newestFirst)
	for _, old := range entries[min(len(entries), Keep):] {
		if err := s.Blobs.Delete(ctx, old.Name); err != nil {
			return counter.written, fmt.Errorf("%w: %w", ErrNotPruned, err)
		}
	}
	return counter.written, nil
}

// nextEntry has a number above the present ones, even if the clock has gone back.
func (s Store) nextEntry(present []Entry, c *Checkpoint) Entry {
	entry := Entry{number: c.WrittenAt.UnixMilli()}
	for _, other := range present {
		entry.number = max(entry.number, other.number+1)
	}
	entry.Name = fmt.Sprintf("%s%015d", namePrefix, entry.number)
	if s.Shared {
		entry.progress = progressOf(c)
		entry.Name += fmt.Sprintf("-%d", entry.progress)
	}
	entry.Name += nameSuffix
	return entry
}

type countingWriter struct {
	to      io.Writer
	written int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.written += int64(n)
	return n, err
}
