package edgefile

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/timesort"
)

// batcher checks the events of all parts, puts them in order of time, and hands them to another goroutine in batches,
// which come back to be filled again.
type batcher struct {
	ctx        context.Context
	batch      []event.Event
	full, free chan []event.Event
	part       *file // the one being read
	records    records
	see        func(event.Event)

	now   int64            // what times are judged by, or 0
	endOf map[string]uint8 // where the ends are two kinds of node with one prefix, the end at which each id was seen
	unmet map[string]bool  // ids from the file of nodes, until an edge has one
	nulls nullWords

	isTimed, inOrder, hasRemoval, hasWeight bool
	edges                                   []uint64 // hashed, while someone watches
	sorter                                  timesort.Sorter
	kinds                                   event.Kinds
	buffer                                  []byte
}

func (r *Reader) newBatcher() *batcher {
	const batches, batchEvents = 4, 4096
	b := &batcher{ctx: r.ctx, part: r.first, see: r.see, inOrder: r.export != nil, full: make(chan []event.Event, batches), free: make(chan []event.Event, batches)}
	for range batches {
		b.free <- make([]event.Event, 0, batchEvents)
	}
	b.batch, b.endOf, b.nulls = <-b.free, map[string]uint8{}, nullWords{}
	if r.settings.TTL > 0 && r.export == nil {
		b.now = time.Now().UnixMilli()
	}
	return b
}

func (b *batcher) add(e *event.Event) error {
	if err := b.check(e); err != nil {
		return err
	}
	return b.addChecked(e)
}

func (b *batcher) addChecked(e *event.Event) error {
	if b.see != nil {
		b.see(*e)
	}
	if b.isTimed = b.isTimed || e.Time != 0; !b.isTimed || b.inOrder {
		return b.emit(e)
	}
	b.hasRemoval, b.hasWeight = b.hasRemoval || e.Op != event.Insert, b.hasWeight || e.Weight != 1
	if b.see != nil {
		b.edges = append(b.edges, event.HashPair(event.HashID(e.Src), event.HashID(e.Dst), b.part.directed()))
	}
	b.buffer = b.pack(b.buffer[:0], e)
	return b.sorter.Add(e.Time, b.buffer)
}

// packedBytes stand before the ids of an event that waits: its weight, its kind, the length of Src, its op, and
// whether it has a time, which the sorter keeps.
const packedBytes = 16

func (b *batcher) pack(out []byte, e *event.Event) []byte {
	out = binary.LittleEndian.AppendUint64(out, math.Float64bits(e.Weight))
	out = binary.LittleEndian.AppendUint32(out, uint32(b.kinds.Number(e.Kind)))
	out = append(binary.LittleEndian.AppendUint16(out, uint16(len(e.Src))), byte(e.Op), byte(min(uint64(e.Time), 1)))
	return append(append(out, e.Src...), e.Dst...)
}

func (b *batcher) emitPacked(time int64, data string) error {
	head, ids := []byte(data[:packedBytes]), data[packedBytes:]
	split := binary.LittleEndian.Uint16(head[12:])
	return b.emit(&event.Event{
		Src: ids[:split], Dst: ids[split:], Weight: math.Float64frombits(binary.LittleEndian.Uint64(head)),
		Kind: b.kinds[binary.LittleEndian.Uint32(head[8:])], Op: event.Op(head[14]), Time: time * int64(head[15]),
	})
}

// orderCounts reports whether the file's own order could give another graph: by a removal, or a weight that is replaced.
func (b *batcher) orderCounts() bool {
	if b.hasRemoval || !b.hasWeight || b.part.settings.Sum {
		return b.hasRemoval
	}
	slices.Sort(b.edges)
	return len(slices.Compact(b.edges)) < len(b.edges)
}

// finish passes on all that has waited for its turn.
func (b *batcher) finish() error {
	err := b.sorter.Each(b.emitPacked)
	if err == nil {
		err = b.finishRecords()
	}
	if err == nil && len(b.batch) > 0 {
		err = b.flush()
	}
	return err
}

func (b *batcher) check(e *event.Event) error {
	if e.Op == event.SetNode {
		return nil
	}
	if b.unmet != nil && (b.unmet[e.Src] || b.unmet[e.Dst]) {
		b.unmet = nil
	}
	part := b.part
	records := &part.settings.Records
	if b.now != 0 {
		if _, err := part.settings.BoundTime(e.Time, b.now); err != nil {
			return err
		}
	}
	isApart := part.declared.twoKinds != "" && e.Op == event.Insert && !part.opts.SharedIDs && records.SrcPrefix == records.DstPrefix
	for end, id := range [2]string{e.Src, e.Dst} {
		if id != "" && id[len(id)-1] > '9' || strings.HasSuffix(id, ")") {
			if err := b.nulls.check(part, end, id); err != nil {
				return err
			}
		}
		if !isApart {
			continue
		}
		if seenAt, seen := b.endOf[id]; !seen {
			b.endOf[strings.Clone(id)] = uint8(end)
		} else if seenAt != uint8(end) {
			return fmt.Errorf("%s are two kinds of node, and both have the id %s: keep them apart with %[3]sSRC_PREFIX and %[3]sDST_PREFIX, "+
				"such as user: and item:. If one id is one node at either end, pass --shared-ids", part.declared.twoKinds, event.Quote(id), config.Prefix)
		}
	}
	return nil
}

func (b *batcher) emit(e *event.Event) error {
	b.batch = append(b.batch, *e)
	if len(b.batch) < cap(b.batch) {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	b.full <- b.batch
	b.batch = <-b.free
	return b.ctx.Err()
}
