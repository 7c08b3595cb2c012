package edgefile

import (
	"context"
	"errors"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/internal/expression"
)

// empty is the description of a text with no rows.
const empty = "empty"

// file is an open part of an input of edges, with how it is read.
type file struct {
	*table
	close       func()
	part        part
	settings    *Settings
	opts        Options
	own         config.Records  // the settings, with the names that this part has
	mustHave    map[string]bool // the settings whose field some object must have
	declared    declarations
	description string
	isExport    bool
	readRow     func(*batcher, *row) error
	weights     *spelling[float64]
	times       *spelling[int64]

	// Of text and Parquet.
	names     []string // the header's, and then the folder's
	width     int
	cols      columns
	members   map[string]int // the columns that expressions and ROW_KEY read
	ops       *codec.Ops
	watched   []watched
	ends      [2]*idSample // nil if any word is an id
	direction string       // what the first row's Type says
	hasNodes  bool         // APOC's export has the nodes in rows with no ends

	// Of text.
	rows     []row // the first ones under the header
	top      row   // the header, or else the first row
	numbered bool  // the ids are numbers

	// The ways from a row to its events, from the most general to the quickest.
	asRecords bool
	record    []byte
	where     *expression.Expression // is tested on the row itself
	scope     expression.Scope
	endsOnly  bool // no other column is read
	onlyPairs bool // and there is no other, nor a prefix
}

// open reads enough of a part to know its format and its layout.
func (r *Reader) open(i int, opts Options) (f *file, err error) {
	ctx, stop := context.WithCancel(r.ctx)
	p, last := r.parts[i], r.parts[len(r.parts)-1]
	f = &file{close: stop, part: p, settings: &r.settings, opts: opts, own: r.settings.Records}
	f.table, err = openTable(ctx, p, opts.Stdin, func(done int64) {
		if opts.Progress != nil {
			opts.Progress(p.offset+done, last.offset+last.size)
		}
	})
	if err != nil {
		return nil, err
	}
	f.comments = opts.Comments
	f.skipTo(opts.Skip)
	if err := checkFormat(&f.lines, &opts); err != nil {
		return nil, err
	}
	f.declared = f.readDeclarations()
	first, _ := f.peek()
	switch f.isExport = startsJSON(first) && isExport(first); {
	case f.parquet != nil:
		err = f.openParquet()
	case !startsJSON(first):
		err = f.openText()
	case !f.isExport:
		err = f.openJSON(first)
	case len(r.parts) > 1:
		err = f.at(0, errors.New("an export cannot be read together with other files"))
	}
	return f, err
}

func (f *file) read(out *batcher) error {
	defer f.close()
	columns := f.used()
	for _, w := range f.watched {
		columns = append(columns, w.column)
	}
	return f.scan(columns, func(r *row) error { return f.readRow(out, r) })
}

func (f *file) directed() bool {
	return f.settings.Directed && (!f.declared.undirected || f.settings.DirectedIsSet)
}

func (f *file) isHeaderless() bool { return f.top.fields != nil && f.header.fields == nil }
