package eval

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"example.com/treeline/event"
)

// TempFile is an empty file.
type TempFile interface {
	io.WriteCloser
	io.ReaderAt
}

// Stream is events that can be read many times. Only their ids stay in memory.
type Stream struct {
	file   TempFile
	buffer []byte
	err    error

	names   []string
	numbers map[string]uint32
	kinds   []event.Kind
	count   int
	timed   bool
	known   int64 // the time of the next event, if not its own
	// numbered has the events' positions stand for their times, as the records' timestamps would in a service.
	numbered   bool
	attributes []event.Event   // every SetNode, by time
	tracks     map[string]bool // what track and untrack said last of each id
}

// recordBytes holds two ids' numbers, a weight, a time, an op and a kind's number.
const recordBytes = 4 + 4 + 8 + 8 + 1 + 2

// NewStream returns a stream with no events, which keeps them in file.
func NewStream(file TempFile) *Stream {
	return &Stream{file: file, numbers: map[string]uint32{}, tracks: map[string]bool{}}
}

// Add appends events, and keeps no reference to them.
func (s *Stream) Add(events []event.Event) error {
	out, order := s.buffer[:0], binary.LittleEndian
	for _, e := range events {
		if e.Op == event.Known {
			s.known = e.Time
			continue
		}
		e.Time, s.known = cmp.Or(s.known, e.Time), 0 // the split is by time
		if e.Op == event.Track || e.Op == event.Untrack {
			s.tracks[strings.Clone(e.Src)] = e.Op == event.Track
		}
		if e.Op == event.SetNode {
			e.Src, e.Dst = strings.Clone(e.Src), strings.Clone(e.Dst)
			s.attributes = append(s.attributes, e)
		}
		if e.Op.IsControl() || e.Op == event.SetNode {
			continue
		}
		out = order.AppendUint32(order.AppendUint32(out, s.number(e.Src)), s.number(e.Dst))
		out = order.AppendUint64(order.AppendUint64(out, math.Float64bits(e.Weight)), uint64(e.Time))
		out = order.AppendUint16(append(out, byte(e.Op)), s.kindNumber(e.Kind))
		s.count++
		s.timed = s.timed || e.Time != 0
	}
	s.buffer = out
	if _, err := s.file.Write(out); err != nil {
		return fmt.Errorf("cannot write to the temporary file: %w", err)
	}
	return nil
}

func (s *Stream) number(id string) uint32 {
	number, known := s.numbers[id]
	if !known {
		id, number = strings.Clone(id), uint32(len(s.names))
		s.numbers[id], s.names = number, append(s.names, id)
	}
	return number
}

func (s *Stream) kindNumber(kind event.Kind) uint16 {
	if !slices.Contains(s.kinds, kind) {
		s.kinds = append(s.kinds, kind)
	}
	return uint16(slices.Index(s.kinds, kind))
}

// Close closes the temporary file.
func (s *Stream) Close() { _ = s.file.Close() }

// Timed reports whether any event has a time.
func (s *Stream) Timed() bool { return s.timed }

// Err is what cut a reading short, if anything did.
func (s *Stream) Err() error { return s.err }

// all yields the events with their positions. One with no time gets the newest before it, as in the engine.
func (s *Stream) all() iter.Seq2[int, event.Event] {
	return func(yield func(int, event.Event) bool) {
		in, order := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), 1<<16), binary.LittleEndian
		record, newest := make([]byte, recordBytes), int64(0)
		for position := range s.count {
			if _, err := io.ReadFull(in, record); err != nil {
				s.err = fmt.Errorf("cannot read the temporary file: %w", err)
				return
			}
			e := event.Event{
				Src: s.names[order.Uint32(record)], Dst: s.names[order.Uint32(record[4:])],
				Weight: math.Float64frombits(order.Uint64(record[8:])), Time: int64(order.Uint64(record[16:])), Op: event.Op(record[24]),
				Kind: s.kinds[order.Uint16(record[25:])],
			}
			switch {
			case s.numbered:
				e.Time = int64(position + 1)
			case e.Time == 0:
				e.Time = newest
			case newest == 0 || e.Time > newest:
				newest = e.Time
			}
			if !yield(position, e) {
				return
			}
		}
	}
}

// filter yields the events to keep. With ticks, the others become deletes.
func (s *Stream) filter(keep func(position int, e event.Event) bool, ticks bool) iter.Seq[event.Event] {
	return func(yield func(event.Event) bool) {
		for position, e := range s.all() {
			kept := keep(position, e)
			if !kept {
				e.Op = event.Delete
			}
			if (kept || ticks) && !yield(e) {
				return
			}
		}
	}
}
