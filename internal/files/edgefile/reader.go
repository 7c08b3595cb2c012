// Package edgefile reads edges and lists of nodes from files as people have them: edge lists, CSV, TSV, JSON and
// Parquet, plain or gzipped. It takes a file's layout from its first rows and streams the rest, by four rules:
//
//  1. A format that declares itself is read as it declares (declarations.go).
//  2. A header is believed (layout.go, names.go).
//  3. With no header, the first two columns are the ends (columns.go).
//  4. What can be read in two ways stops, with the flags for both (ambiguities.go, spelling.go, times.go).
package edgefile

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// Settings are those that records and files share.
type Settings struct {
	codec.Options
	DirectedIsSet bool // the user chose Directed, so a file's own word does not count
}

// SettingsOf picks the settings that reading needs.
func SettingsOf(cfg *config.Config) Settings {
	return Settings{codec.OptionsOf(cfg), cfg.IsSet("DIRECTED")}
}

// Options is what the user said about a file. Most fields are the flags of those names, and any may be left empty.
type Options struct {
	// A column's name, or its number from 1. Op, Weight and Time may also be "none".
	Src, Dst, Op, Weight, Time string

	Separator        string // its text, "tab" or "space"
	Comments         string // which of # and % start a comment, or "none"
	Skip             int    // lines at the top to pass over
	Header, NoHeader bool
	Adjacency        bool // a row is a node and all its neighbours
	SharedIDs        bool // an id is the same node at either end, whatever the header calls them

	DecimalPoint, DecimalComma bool
	DayFirst, MonthFirst       bool
	SpreadsheetDates           bool // a time is a number of days since 1900

	NeedOp     bool // a row of a table with no op is a fault, and not an insert
	UsesTimes  bool // the times count, even if edges do not expire
	AllowEmpty bool // a file with no events is no fault

	Stdin io.Reader // what the path "-" reads, if not the process's own
	// Progress is told, on another goroutine, how much of the file is read. total is -1 if unknown.
	Progress func(done, total int64)
}

// namesEnds reports whether the user has said where the ends are, which settles all ambiguities about that.
func (o *Options) namesEnds() bool { return o.Src != "" || o.Dst != "" }

// UsageError marks a fault in the [Options] and not in the file.
type UsageError struct{ error }

// Reader is an open file of edges.
type Reader struct {
	settings Settings
	opts     Options
	lines    *lines
	declared declarations
	read     func(*batcher) error

	description string
	ignored     int
	export      *Export
	rows        []codec.Row
}

// Open reads enough of path to know its layout. The path "-" is standard input. Reading stops when ctx ends.
func Open(ctx context.Context, path string, settings Settings, opts Options) (*Reader, error) {
	l, err := openLines(ctx, path, opts.Stdin, opts.Progress)
	if err != nil {
		return nil, err
	}
	r := &Reader{settings: settings, opts: opts, lines: l}
	if err := r.detectFormat(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) detectFormat() error {
	r.lines.skipTo(r.opts.Skip)
	if err := checkFormat(r.lines, &r.opts); err != nil {
		return err
	}
	r.declared = readDeclarations(r.lines, &r.opts)
	first, _ := r.lines.peek()
	switch {
	case r.lines.parquet != nil:
		return r.openParquet()
	case !startsJSON(first):
		return r.openText()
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
	return r.settings.Directed && (!r.declared.undirected || r.settings.DirectedIsSet)
}

// Description says in one line how the file is read.
func (r *Reader) Description() string {
	switch {
	case r.Directed():
		return r.description + "; directed"
	case r.declared.undirected:
		return r.description + "; undirected, as the file says"
	}
	return r.description + "; undirected"
}

// Export is nil unless [WriteExport] wrote the file.
func (r *Reader) Export() *Export { return r.export }

// Rows yields the table rows of an export, once [Reader.Each] has returned.
func (r *Reader) Rows() iter.Seq[codec.Row] { return slices.Values(r.rows) }

// Ignored counts the rows whose op the settings ignore, once [Reader.Each] has returned.
func (r *Reader) Ignored() int { return r.ignored }

// Each calls use with the file's events, in order and in batches, while another goroutine reads on. The ids
// have their prefixes, and Time is 0 where the file has none. A batch is valid until use returns. The first
// fault ends the reading, with the file, the line and the cause. Each may be called once.
func (r *Reader) Each(use func([]event.Event) error) error {
	out := r.newBatcher()
	var readErr, useErr error
	go func() {
		defer close(out.full)
		readErr = r.read(out)
		if readErr == nil && len(out.batch) > 0 {
			readErr = out.flush()
		}
	}()
	events := 0
	for batch := range out.full {
		events += len(batch)
		if useErr == nil {
			useErr = use(batch)
		}
		if useErr != nil {
			r.Close()
		}
		out.free <- batch[:0]
	}
	switch {
	case useErr != nil:
		return useErr
	case readErr == nil && events == 0 && r.export == nil && !r.opts.AllowEmpty:
		return fmt.Errorf("%s holds no edges (read as: %s)", r.Name(), r.description)
	}
	return readErr
}
