package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// Keep is how many checkpoints a folder holds.
	Keep = 3

	namePrefix    = "checkpoint-"
	nameSuffix    = ".tlc"
	partialPrefix = ".partial-"
	// A partial file that has not grown for this long has no writer any more.
	abandonedAfter = time.Minute
)

// Store is a folder of checkpoints. Their names sort them by age.
type Store string

// Paths lists the checkpoints, the newest first. A folder that does not exist has none.
func (s Store) Paths() ([]string, error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range slices.Backward(entries) {
		if strings.HasPrefix(entry.Name(), namePrefix) && strings.HasSuffix(entry.Name(), nameSuffix) {
			paths = append(paths, filepath.Join(string(s), entry.Name()))
		}
	}
	return paths, nil
}

// Load opens the newest checkpoint that is whole, and tells damaged of each newer one. With none it returns nil.
func (s Store) Load(damaged func(path string, err error)) (c *Checkpoint, path string, err error) {
	paths, err := s.Paths()
	if err != nil {
		return nil, "", err
	}
	for _, path := range paths {
		c, err := Read(path)
		if !errors.Is(err, ErrDamaged) {
			return c, path, err
		}
		damaged(path, err)
	}
	return nil, "", nil
}

// Read opens one file.
func Read(path string) (*Checkpoint, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	c, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("checkpoint %s: %w", path, err)
	}
	return c, nil
}

// Save adds a checkpoint, durably or not at all, and only then removes old ones. It returns the file's size.
func (s Store) Save(c *Checkpoint) (int64, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return 0, err
	}
	s.RemovePartial(abandonedAfter)
	old, err := s.Paths()
	if err != nil {
		return 0, err
	}
	size, err := s.write(c, filepath.Join(string(s), nextName(old, c.WrittenAt)))
	if err != nil {
		return 0, err
	}
	for _, path := range old[min(len(old), Keep-1):] {
		_ = os.Remove(path) // tried again after the next one
	}
	return size, nil
}

// nextName sorts after the present names, even if the clock has gone back.
func nextName(paths []string, now time.Time) string {
	number := now.UnixMilli()
	for _, path := range paths {
		digits := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), namePrefix), nameSuffix)
		if taken, err := strconv.ParseInt(digits, 10, 64); err == nil {
			number = max(number, taken+1)
		}
	}
	return fmt.Sprintf("%s%015d%s", namePrefix, number, nameSuffix)
}

func (s Store) write(c *Checkpoint, path string) (int64, error) {
	file, err := os.CreateTemp(string(s), partialPrefix)
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := Encode(file, c); err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return 0, err
	}
	folder, err := os.Open(string(s))
	if err != nil {
		return 0, err
	}
	defer folder.Close()
	return info.Size(), folder.Sync()
}

// RemovePartial frees the space of writes that were interrupted at least so long ago.
func (s Store) RemovePartial(age time.Duration) {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), partialPrefix) && time.Since(info.ModTime()) >= age {
			_ = os.Remove(filepath.Join(string(s), entry.Name()))
		}
	}
}
