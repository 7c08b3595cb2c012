// Package timesort puts any number of items in order of time, in bounded memory. Items of one time keep their order.
package timesort

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"strings"
)

// Items are sorted in runs of runBytes, which are then merged. The first keptRuns stay in memory, and the others go
// to a temporary file, from which they are read by blockBytes.
var runBytes, blockBytes = 16 << 20, 32 << 10

const (
	keptRuns    = 4
	headerBytes = 12 // an item's time and size
	noRoom      = "no room for a temporary file (set TMPDIR): %w"
)

// Sorter collects items. The zero value is ready.
type Sorter struct {
	// Moved says that some item was added after a later one.
	Moved bool

	newest   int64
	open     strings.Builder // the items that are in no run yet
	runs     []*run
	file     *os.File
	fileSize int64
}

// run is a sorted stretch of items. Its number is its place among the others.
type run struct {
	number   int
	text     string // from the present item on
	from, to int64  // the rest of it, in the file
}

func header(items string) (time int64, size int) {
	head := []byte(items[:headerBytes])
	return int64(binary.LittleEndian.Uint64(head)), int(binary.LittleEndian.Uint32(head[8:]))
}

// Add copies an item. One whose time is 0 has none, and comes after all that were added before it.
func (s *Sorter) Add(time int64, data []byte) error {
	time = cmp.Or(time, s.newest)
	s.Moved = s.Moved || time < s.newest && s.newest != 0
	s.newest = max(time, cmp.Or(s.newest, time))
	if s.open.Len() == 0 {
		s.open.Grow(runBytes + blockBytes)
	}
	head := binary.LittleEndian.AppendUint64(make([]byte, 0, headerBytes), uint64(time))
	s.open.Write(binary.LittleEndian.AppendUint32(head, uint32(headerBytes+len(data))))
	s.open.Write(data)
	if s.open.Len() < runBytes {
		return nil
	}
	return s.closeRun()
}

func (s *Sorter) closeRun() (err error) {
	items, r := s.open.String(), &run{number: len(s.runs)}
	s.runs = append(s.runs, r)
	s.open.Reset()
	if s.Moved { // most files are in order as they are
		items = sorted(items)
	}
	if r.number < keptRuns {
		r.text = items
		return nil
	}
	if s.file == nil {
		if s.file, err = TempFile(); err != nil {
			return err
		}
	}
	r.from, r.to = s.fileSize, s.fileSize+int64(len(items))
	s.fileSize = r.to
	if _, err := s.file.WriteString(items); err != nil {
		return fmt.Errorf(noRoom, err)
	}
	return nil
}

func sorted(items string) string {
	type place struct {
		time       int64
		start, end uint32
	}
	var places []place
	for start := 0; start < len(items); {
		time, size := header(items[start:])
		places = append(places, place{time, uint32(start), uint32(start + size)})
		start += size
	}
	slices.SortFunc(places, func(a, b place) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Compare(a.start, b.start)
	})
	var out strings.Builder
	out.Grow(len(items))
	for _, p := range places {
		out.WriteString(items[p.start:p.end])
	}
	return out.String()
}

// fill reads on until a run has so many bytes at hand, or all that it has left.
func (r *run) fill(file io.ReaderAt, size int) error {
	if len(r.text) >= size || r.from == r.to {
		return nil
	}
	block := make([]byte, min(int64(size+blockBytes), r.to-r.from))
	_, err := file.ReadAt(block, r.from)
	r.text, r.from = r.text+string(block), r.from+int64(len(block))
	return err
}

func (r *run) isBefore(other *run) bool {
	a, _ := header(r.text)
	b, _ := header(other.text)
	return a < b || a == b && r.number < other.number
}

// Each calls use with the items in order, and the time that each was placed at. It may be called once.
func (s *Sorter) Each(use func(time int64, data string) error) error {
	err := s.closeRun()
	var waiting []*run // the one to take next is last
	for _, r := range s.runs {
		if err = cmp.Or(err, r.fill(s.file, headerBytes)); err == nil {
			waiting = enqueue(waiting, r)
		}
	}
	s.runs = nil
	for err == nil && len(waiting) > 0 {
		r := waiting[len(waiting)-1]
		time, size := header(r.text)
		if err := r.fill(s.file, size+headerBytes); err != nil {
			return err
		}
		err, r.text = use(time, r.text[headerBytes:size]), r.text[size:]
		if last := len(waiting) - 1; s.Moved || r.text == "" {
			waiting = enqueue(waiting[:last], r)
		}
	}
	return err
}

func enqueue(waiting []*run, r *run) []*run {
	if r.text == "" {
		return waiting
	}
	return slices.Insert(waiting, sort.Search(len(waiting), func(i int) bool { return waiting[i].isBefore(r) }), r)
}

// Close gives the temporary file's room back.
func (s *Sorter) Close() { _ = s.file.Close() } // it may be nil

// TempFile is a temporary file with no name, so that nothing is left of it however the process ends.
func TempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "treeline-")
	if err != nil {
		return nil, fmt.Errorf(noRoom, err)
	}
	_ = os.Remove(file.Name())
	return file, nil
}
