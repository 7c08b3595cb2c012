// Package timesort puts any number of items in order of time, in bounded memory. Items of one time keep their order.
package timesort

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
)

// runBytes of items are sorted in memory. Beyond that, sorted runs go to a temporary file, and are merged.
var runBytes = 64 << 20

// Sorter collects items. The zero value is ready.
type Sorter struct {
	// Moved says that some item was added after a later one.
	Moved bool

	newest int64
	data   []byte
	items  []item
	file   *os.File
	ends   []int64 // of the runs in the file
}

type item struct {
	time        int64
	start, size uint32
}

const itemBytes, headerBytes = 16, 12

// Add copies an item. One whose time is 0 has none, and comes after all that were added before it.
func (s *Sorter) Add(time int64, data []byte) error {
	time = cmp.Or(time, s.newest)
	s.Moved = s.Moved || time < s.newest && s.newest != 0
	s.newest = max(time, cmp.Or(s.newest, time))
	s.items = append(s.items, item{time, uint32(len(s.data)), uint32(len(data))})
	s.data = append(s.data, data...)
	if len(s.data)+itemBytes*len(s.items) < runBytes {
		return nil
	}
	return s.spill()
}

func (s *Sorter) sort() {
	if s.Moved {
		slices.SortFunc(s.items, func(a, b item) int {
			if a.time != b.time {
				return cmp.Compare(a.time, b.time)
			}
			return cmp.Compare(a.start, b.start)
		})
	}
}

func (s *Sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = TempFile(); err != nil {
			return err
		}
	}
	s.sort()
	out := bufio.NewWriterSize(s.file, 1<<20) // it keeps the first error for Flush
	for _, it := range s.items {
		header := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(out.AvailableBuffer(), uint64(it.time)), it.size)
		_, _ = out.Write(append(header, s.data[it.start:][:it.size]...))
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("no room for a temporary file (set TMPDIR): %w", err)
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.ends, s.items, s.data = append(s.ends, end), s.items[:0], s.data[:0]
	return err
}

// Each calls use with the items in order. It may be called once.
func (s *Sorter) Each(use func(data string) error) error {
	if s.file != nil {
		return s.merge(use)
	}
	s.sort()
	items, data := s.items, string(s.data)
	s.items, s.data = nil, nil
	for _, it := range items {
		if err := use(data[it.start:][:it.size]); err != nil {
			return err
		}
	}
	return nil
}

// run is a sorted part of the file, with its next item.
type run struct {
	*bufio.Reader
	number int
	time   int64
	data   []byte
}

func (r *run) next() error {
	header, err := r.Peek(headerBytes)
	if err != nil {
		return err
	}
	size := int(binary.LittleEndian.Uint32(header[8:]))
	r.time, r.data = int64(binary.LittleEndian.Uint64(header)), slices.Grow(r.data[:0], size)[:size]
	_, _ = r.Discard(headerBytes) // they have been peeked at
	_, err = io.ReadFull(r, r.data)
	return err
}

func (s *Sorter) merge(use func(string) error) error {
	err := s.spill()
	s.items, s.data = nil, nil
	var waiting []*run // the one to take next is last
	advance := func(r *run) error {
		if err := r.next(); err == io.EOF { //nolint:errorlint // bufio returns it as it is
			return nil
		} else if err != nil {
			return err
		}
		place := sort.Search(len(waiting), func(i int) bool { return cmp.Or(cmp.Compare(waiting[i].time, r.time), waiting[i].number-r.number) < 0 })
		waiting = slices.Insert(waiting, place, r)
		return nil
	}
	var start int64
	for number, end := range s.ends {
		err = cmp.Or(err, advance(&run{Reader: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), 64<<10), number: number}))
		start = end
	}
	for err == nil && len(waiting) > 0 {
		r := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		if err = use(string(r.data)); err == nil {
			err = advance(r)
		}
	}
	return err
}

// Close gives the temporary file's room back.
func (s *Sorter) Close() { _ = s.file.Close() } // it may be nil

// TempFile is a temporary file with no name, so that nothing is left of it however the process ends.
func TempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "treeline-")
	if err != nil {
		return nil, fmt.Errorf("no room for a temporary file (set TMPDIR): %w", err)
	}
	_ = os.Remove(file.Name())
	return file, nil
}
