package vectorfile

import (
	"context"
	"iter"
)

// record is a row of any format.
type record struct {
	id           string
	time         string
	timeIsNumber bool
	vector       []float32 // nil for null
}

// block is a run of rows, with its own copy of their vectors.
type block struct {
	records []record
	values  []float32
	bytes   []byte
	done    chan struct{}
}

// eachBlock gathers the rows in blocks on one goroutine, formats the blocks in parallel, and writes them in order on
// the caller's. format may be nil. Only a few blocks exist at a time.
func eachBlock(ctx context.Context, rows iter.Seq[record], dim, workers int, format func(*block), write func(*block) error) error {
	const blockValues = 32 << 10 // small enough to stay in cache
	blockRows := blockValues/dim + 1
	blocks := 2*min(workers, 16) + 1
	free, started := make(chan *block, blocks), make(chan *block, blocks)
	for range blocks {
		free <- &block{values: make([]float32, 0, blockRows*dim), done: make(chan struct{}, 1)}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	start := func(b *block) {
		go func() {
			if format != nil {
				format(b)
			}
			b.done <- struct{}{}
		}()
		started <- b
	}
	go func() {
		defer close(started)
		b := <-free
		for r := range rows {
			b.add(r)
			if len(b.records) < blockRows {
				continue
			}
			start(b)
			b = <-free
			if ctx.Err() != nil {
				return
			}
		}
		start(b)
	}()
	for b := range started {
		<-b.done
		if ctx.Err() == nil {
			if err := write(b); err != nil {
				fail(err)
			}
		}
		b.records, b.values, b.bytes = b.records[:0], b.values[:0], b.bytes[:0]
		free <- b
	}
	return context.Cause(ctx)
}

func (b *block) add(r record) {
	if r.vector != nil {
		start := len(b.values)
		b.values = append(b.values, r.vector...)
		r.vector = b.values[start:]
	}
	b.records = append(b.records, r)
}
