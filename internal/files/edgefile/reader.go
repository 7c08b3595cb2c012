// Package edgefile reads edges and lists of nodes from files as people have them: edge lists, CSV, TSV, JSON and
// Parquet, plain or gzipped. It takes a file's layout from its first rows and streams the rest, by five rules:
//
//  1. A format that declares itself is read as it declares (declarations.go).
//  2. A header is believed (layout.go, names.go).
//  3. With no header, the first two columns are the ends, if no other could be (columns.go).
//  4. What can be read in two ways stops, with the flags for both (ambiguities.go, spelling.go, times.go).
//  5. The settings mean what they do for a topic (settings.go, records.go), and times order the events (batcher.go).
package edgefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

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
	NullIDs          bool // a word such as NULL is an id
	SharedIDs        bool // an id is the same node at either end, whatever the header calls them

	DecimalPoint, DecimalComma bool
	DayFirst, MonthFirst       bool
	SpreadsheetDates           bool // a time is a number of days since 1900

	NeedOp     bool // a row of a table with no op is a fault, and not an insert
	UsesTimes  bool // the times count, even if edges do not expire
	AllowEmpty bool // a file with no events is no fault
	// DatesChanges puts an [event.Known] before each event that a replay by time would misplace.
	DatesChanges bool
	// ForTopic says that the field settings describe a topic's records, so a file with no column to spare need not have theirs.
	ForTopic bool

	Nodes string   // a file or folder of nodes with their attributes, which come as events too
	More  []string // further files or folders of the same input
	// OnRow, if set, takes the records of ROW_KEY's rows in place of their events, on another goroutine.
	OnRow func(key, value string) error

	Stdin io.Reader // what the path "-" reads, if not the process's own
	// Progress is told, on another goroutine, how much of the file is read. total is -1 if unknown.
	Progress func(done, total int64)
}

// namesEnds reports whether the user has said where the ends are, which settles all ambiguities about that.
func (o *Options) namesEnds() bool { return o.Src != "" || o.Dst != "" }

// UsageError marks a fault in the [Options] and not in the file.
type UsageError struct{ error }

// Reader is an open input of edges.
type Reader struct {
	ctx      context.Context
	stop     context.CancelFunc
	settings Settings
	opts     Options
	parts    []part
	first    *file

	see       func(event.Event)
	export    *Export
	described map[string]bool // by an export, if there is a file of nodes too
	rows      iter.Seq[codec.Row]
	summary   Summary
}

// Summary is what is known once [Reader.Each] has returned.
type Summary struct {
	Ignored, Skipped int // rows, by IGNORE_ACTIONS and by WHERE
	Warnings         []string
	Reordered        bool // times have moved events, whose order may change the graph
}

// Open reads enough of a file or a folder to know its layout. The path "-" is standard input, and "" is none,
// beside [Options.Nodes]. Reading stops when ctx ends.
func Open(ctx context.Context, path string, settings Settings, opts Options) (r *Reader, err error) {
	if path == "-" && opts.Nodes == "-" {
		return nil, UsageError{errors.New("the edges and the nodes cannot both be standard input")}
	}
	if settings.IsSet == nil {
		settings.IsSet = func(string) bool { return false }
	}
	r = &Reader{settings: settings, opts: opts, rows: func(func(codec.Row) bool) {}}
	r.ctx, r.stop = context.WithCancel(ctx)
	if path == "" && opts.Nodes != "" {
		r.first = &file{table: &table{lines: lines{name: opts.Nodes}}, settings: &r.settings, description: "nodes"}
		return r, nil
	}
	if r.parts, err = listParts(append([]string{path}, opts.More...)...); err == nil {
		r.first, err = r.open(0, opts)
	}
	if err == nil && r.first.isExport {
		err = r.openExport()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close stops the reading.
func (r *Reader) Close() { r.stop() }

// Name is the path that was given, or "standard input", and says how many files there are.
func (r *Reader) Name() string {
	if len(r.parts) > 1 {
		return fmt.Sprintf("%s (%d files in all)", cmp.Or(r.parts[0].folder, r.first.name), len(r.parts))
	}
	return r.first.name
}

// Directed is the setting, unless the user left it unset and the file declares itself undirected.
func (r *Reader) Directed() bool { return r.first.directed() }

// Description says in one line how the file is read.
func (r *Reader) Description() string {
	switch {
	case r.Directed():
		return r.first.description + "; directed"
	case r.first.declared.undirected:
		return r.first.description + "; undirected, as the file says"
	}
	return r.first.description + "; undirected"
}

// Export is nil unless [WriteExport] wrote the file.
func (r *Reader) Export() *Export { return r.export }

// Rows yields the table rows of an export, or those of ROW_KEY, once [Reader.Each] has returned.
func (r *Reader) Rows() iter.Seq[codec.Row] { return r.rows }

// Watch has [Reader.Each] show each event before times order them, on another goroutine.
func (r *Reader) Watch(see func(event.Event)) { r.see = see }

// Summary is valid once [Reader.Each] has returned.
func (r *Reader) Summary() Summary { return r.summary }

// Each calls use with the file's events, by their times and in batches, while another goroutine reads on. The ids
// have their prefixes, and Time is 0 where the file has none. A batch is valid until use returns. The first
// fault ends the reading, with the file, the line and the cause. Each may be called once.
func (r *Reader) Each(use func([]event.Event) error) error {
	out := r.newBatcher()
	var readErr, useErr error
	go func() {
		defer close(out.full)
		defer out.sorter.Close()
		defer out.records.sorter.Close()
		if readErr = r.readWithNodes(out); readErr == nil {
			readErr = out.finish()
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
	r.summary = out.records.Summary
	r.summary.Warnings = append(r.summary.Warnings, out.nulls.warnings()...)
	if out.records.decoder == nil && r.first.ops != nil && r.first.cols.op >= 0 { // no decoder has judged the words
		r.summary.Warnings = append(r.summary.Warnings, codec.NewDecoder(codec.Options{Records: r.first.own}).TakeWarnings()...)
	}
	r.summary.Reordered = out.sorter.Moved && out.orderCounts()
	if out.records.areChanges && r.settings.Records.RowKey != "" {
		r.rows = out.records.decoder.Snapshot().Rows
	}
	switch {
	case useErr != nil:
		return useErr
	case readErr == nil && events == 0 && r.summary.Skipped > 0 && r.opts.OnRow == nil:
		return fmt.Errorf("%s leaves no edges: %sWHERE is false for %d rows", r.Name(), config.Prefix, r.summary.Skipped)
	case readErr == nil && events == 0 && r.export == nil && !r.opts.AllowEmpty:
		return fmt.Errorf("%s holds no edges (read as: %s)", r.Name(), r.first.description)
	}
	return readErr
}
