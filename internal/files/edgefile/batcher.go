package edgefile

import (
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// batcher checks events, and hands them to another goroutine in batches, which come back to be filled again.
type batcher struct {
	ctx        context.Context
	batch      []event.Event
	full, free chan []event.Event

	options codec.Options
	now     int64 // what times are judged by, or 0

	// Where the ends are two kinds of node with one prefix, endOf has the end at which each id was seen.
	twoKinds string
	endOf    map[string]uint8
}

func (r *Reader) newBatcher() *batcher {
	const batches, batchEvents = 4, 4096
	b := &batcher{ctx: r.lines.ctx, options: r.settings.Options, full: make(chan []event.Event, batches), free: make(chan []event.Event, batches)}
	for range batches {
		b.free <- make([]event.Event, 0, batchEvents)
	}
	b.batch = <-b.free
	if r.settings.TTL > 0 && r.export == nil {
		b.now = time.Now().UnixMilli()
	}
	if r.declared.twoKinds != "" && !r.opts.SharedIDs && r.settings.Records.SrcPrefix == r.settings.Records.DstPrefix {
		b.twoKinds, b.endOf = r.declared.twoKinds, map[string]uint8{}
	}
	return b
}

func (b *batcher) add(e *event.Event) error {
	if b.now != 0 {
		if _, err := b.options.BoundTime(e.Time, b.now); err != nil {
			return err
		}
	}
	if b.endOf != nil && e.Op == event.Insert {
		if err := b.checkKinds(e); err != nil {
			return err
		}
	}
	b.batch = append(b.batch, *e)
	if len(b.batch) < cap(b.batch) {
		return nil
	}
	return b.flush()
}

func (b *batcher) checkKinds(e *event.Event) error {
	for end, id := range [2]string{e.Src, e.Dst} {
		seenAt, seen := b.endOf[id]
		if !seen {
			b.endOf[strings.Clone(id)] = uint8(end)
		} else if seenAt != uint8(end) {
			return fmt.Errorf("%s are two kinds of node, and both have the id %s: keep them apart with %[3]sSRC_PREFIX and %[3]sDST_PREFIX, "+
				"such as user: and item:. If one id is one node at either end, pass --shared-ids", b.twoKinds, event.Quote(id), config.Prefix)
		}
	}
	return nil
}

func (b *batcher) flush() error {
	b.full <- b.batch
	b.batch = <-b.free
	return b.ctx.Err()
}
