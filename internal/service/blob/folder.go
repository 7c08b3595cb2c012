package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	partialPrefix = ".partial-"
	// A partial file that has not grown for this long has no writer any more.
	abandonedAfter = time.Minute
)

// Folder is a [Store] on a local disk. Its value is the path, which need not exist yet.
type Folder string

// Put writes a temporary file, syncs it and renames it.
func (f Folder) Put(_ context.Context, name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	f.RemovePartial(abandonedAfter)
	file, err := os.CreateTemp(string(f), partialPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), f.Locate(name)); err != nil {
		return err
	}
	folder, err := os.Open(string(f))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// Get reads a file.
func (f Folder) Get(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(f.Locate(name))
}

// List leaves out the files that are still being written.
func (f Folder) List(context.Context) ([]string, error) { return f.files(false) }

func (f Folder) files(partial bool) ([]string, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix) == partial {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// Delete removes a file.
func (f Folder) Delete(_ context.Context, name string) error {
	if err := os.Remove(f.Locate(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Remnants returns the partial files, with no names. A folder has one writer, who must not be writing meanwhile.
func (f Folder) Remnants(context.Context) ([]Remnant, error) {
	files, err := f.files(true)
	remnants := make([]Remnant, len(files))
	for i, file := range files {
		remnants[i].file = file
	}
	return remnants, err
}

// Discard removes a partial file.
func (f Folder) Discard(ctx context.Context, r Remnant) error { return f.Delete(ctx, r.file) }

// Locate returns a file's path.
func (f Folder) Locate(name string) string { return filepath.Join(string(f), name) }

// RemovePartial frees the space of writes that were interrupted at least so long ago.
func (f Folder) RemovePartial(age time.Duration) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), partialPrefix) && time.Since(info.ModTime()) >= age {
			_ = os.Remove(f.Locate(entry.Name()))
		}
	}
}
