// Package edgefile reads edges, and lists of ids and labels, from files as people have them: edge lists,
// CSV, TSV and JSON Lines, plain or gzipped. It judges a file's layout from its first rows and streams the
// rest. Where a file can be read in two ways it stops, and names the flag that settles it.
package edgefile

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// Options is what the user said about a file. Most fields are the flags of those names, and any may be left empty.
type Options struct {
	// A column's name, or its number from 1. Op, Weight and Time may also be "none".
	Src, Dst, Op, Weight, Time string

	Separator        string // one character, "tab" or "space"
	Comments         string // which of # and % start a comment, or "none"
	Skip             int    // lines at the top to pass over
	Header, NoHeader bool
	DecimalComma     bool

	NeedOp bool // a row of a table with no op is a fault, and not an insert

	Stdin io.Reader // what the path "-" reads, if not the process's own
	// Progress is told, on another goroutine, how many of the file's bytes are read. total is -1 if unknown.
	Progress func(done, total int64)
}

// UsageError marks a fault in the [Options] and not in the file.
type UsageError struct{ error }

// Reader is an open file of edges.
type Reader struct {
	cfg   *config.Config
	opts  Options
	lines *lines
	read  func(*batcher) error

	description string
	undirected  bool // by the file's own word
	decoder     *codec.Decoder
	export      *Export
	rows        []codec.Row
}

// Open reads enough of path to know its layout. The path "-" is standard input. Reading stops when ctx ends.
func Open(ctx context.Context, path string, cfg *config.Config, opts Options) (*Reader, error) {
	l, err := openLines(ctx, path, opts.Stdin, opts.Progress)
	if err != nil {
		return nil, err
	}
	r := &Reader{cfg: cfg, opts: opts, lines: l}
	if err := r.recognise(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) recognise() error {
	if err := r.lines.checkText(); err != nil {
		return err
	}
	r.lines.skipTo(r.opts.Skip)
	p := readPreamble(r.lines, &r.opts)
	if err := p.check(r.cfg, &r.opts); err != nil {
		return fmt.Errorf("%s: %w", r.lines.name, err)
	}
	r.undirected = p.undirected
	first, _ := r.lines.peek()
	switch {
	case !startsJSON(first):
		return r.openTable(p)
	case isExport(first):
		return r.openExport()
	}
	return r.openJSON(first)
}

// Close stops the reading.
func (r *Reader) Close() { r.lines.stop() }

// Name is the file's path, or "standard input".
func (r *Reader) Name() string { return r.lines.name }

// Directed is the setting, unless the user left it unset and the file declares itself undirected.
func (r *Reader) Directed() bool {
	return r.cfg.Directed && (!r.undirected || r.cfg.IsSet("DIRECTED"))
}

// Description says in one line how the file is read.
func (r *Reader) Description() string {
	switch {
	case r.Directed():
		return r.description + "; directed"
	case r.undirected:
		return r.description + "; undirected, as the file says"
	}
	return r.description + "; undirected"
}

// Export is nil unless [WriteExport] wrote the file.
func (r *Reader) Export() *Export { return r.export }

// Rows yields the table rows of an export, once [Reader.Each] has returned.
func (r *Reader) Rows() iter.Seq[codec.Row] { return slices.Values(r.rows) }

// Each calls use with the file's events, in order and in batches, while another goroutine reads on. The ids
// have their prefixes, and Time is 0 where the file has none. A batch is valid until use returns. The first
// fault ends the reading, with the file, the line and the cause. Each may be called once.
func (r *Reader) Each(use func([]event.Event) error) error {
	const batches, batchEvents = 4, 4096
	out := &batcher{options: codec.OptionsOf(r.cfg), ctx: r.lines.ctx, full: make(chan []event.Event, batches), free: make(chan []event.Event, batches)}
	if r.cfg.EdgeTTL > 0 && r.export == nil {
		out.now = time.Now().UnixMilli()
	}
	for range batches {
		out.free <- make([]event.Event, 0, batchEvents)
	}
	out.batch = <-out.free
	var readErr, useErr error
	go func() {
		defer close(out.full)
		if readErr = r.read(out); readErr == nil && len(out.batch) > 0 {
			readErr = out.flush()
		}
	}()
	for batch := range out.full {
		if useErr == nil {
			if useErr = use(batch); useErr != nil {
				r.Close()
			}
		}
		out.free <- batch[:0]
	}
	if useErr != nil {
		return useErr
	}
	return readErr
}

// batcher hands events to another goroutine in batches, which come back to be filled again.
type batcher struct {
	options    codec.Options
	ctx        context.Context
	now        int64 // what times are judged by, or 0
	batch      []event.Event
	full, free chan []event.Event
}

func (b *batcher) add(e event.Event) error {
	if b.now != 0 {
		if _, err := b.options.BoundTime(e.Time, b.now); err != nil {
			return err
		}
	}
	if b.batch = append(b.batch, e); len(b.batch) < cap(b.batch) {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	b.full <- b.batch
	b.batch = <-b.free
	return b.ctx.Err()
}
