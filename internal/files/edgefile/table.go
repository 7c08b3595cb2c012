package edgefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// table reads edge lists, CSV and TSV.
type table struct {
	cfg   *config.Config
	opts  *Options
	ops   *codec.Ops
	lines *lines
	layout
	at       columns
	splitter splitter

	width        int    // of the header, or else of the first row
	direction    string // what the first row's Type says
	numericIDs   bool
	decimalComma bool
	endsOnly     bool // no other column is read
}

func (r *Reader) openTable(p preamble) error {
	t := &table{cfg: r.cfg, ops: codec.NewOps(r.cfg.Records), opts: &r.opts, lines: r.lines}
	if p.sizeLine {
		t.lines.next()
	}
	if err := t.findLayout(p); err != nil {
		return err
	}
	if len(t.rows) == 0 && t.header.fields == nil {
		r.description, r.read = "no edges", func(*batcher) error { return t.lines.failure() }
		return nil
	}
	if err := t.findColumns(); err != nil {
		return err
	}
	t.lines.skipTo(t.header.line)
	r.read, r.description = t.read, "fields between "+t.sep.String()+", no header; "
	if t.header.fields != nil {
		r.description = fmt.Sprintf("fields between %s, a header in line %d; ", t.sep, t.header.line)
	}
	r.description += t.at.describe(t.header.fields, t.width)
	if t.hasAttributes() {
		r.description += ", but for any 'weight' in its braces"
	}
	r.undirected = r.undirected || strings.EqualFold(t.direction, "undirected")
	return nil
}

func (t *table) findColumns() (err error) {
	top := t.header
	if top.fields == nil {
		top = t.rows[0]
	}
	if isPrinted(t.rows) && t.opts.Src == "" {
		return t.lines.at(top.line, errors.New("each row is in brackets, as a program prints it: remove them, or pass --src and --dst if they belong to the ids"))
	}
	t.splitter.sep, t.width = t.sep, len(top.fields)
	if t.at, err = chooseColumns(t.header.fields, t.rows, t.cfg, t.opts); err != nil {
		return t.lines.at(top.line, err)
	}
	if last := max(t.at.src, t.at.dst, t.at.op, t.at.weight, t.at.time); !slices.ContainsFunc(t.rows, func(r row) bool { return last < max(t.width, len(r.fields)) }) && len(t.rows) > 0 {
		return t.lines.at(top.line, UsageError{fmt.Errorf("there is no column %d", last+1)})
	}
	t.endsOnly = max(t.at.op, t.at.weight, t.at.time, t.at.deleted, t.at.direction) == absent
	if len(t.rows) == 0 {
		return nil
	}
	if doubt := doubtEnds(t.rows, t.at, t.header.fields != nil); doubt != "" && t.opts.Src == "" {
		return t.lines.at(top.line, fmt.Errorf("%s: correct the file, or say which columns are the ends with --src and --dst", doubt))
	}
	t.decimalComma = t.opts.DecimalComma || slices.ContainsFunc(t.rows, func(r row) bool {
		weight := r.field(t.at.weight)
		return hasDecimalComma(weight) && !mayGroupThousands(weight)
	})
	t.direction = t.rows[0].field(t.at.direction)
	if inner := t.rows[1:max(len(t.rows)-1, 1)]; len(inner) >= 2 && every(inner, t.at.src, isInteger) && every(inner, t.at.dst, isInteger) {
		t.numericIDs = true
		if first := t.rows[0]; t.header.fields != nil && !t.opts.Header && len(inner) >= 8 && !hasDigit(first.field(t.at.src)+first.field(t.at.dst)) {
			return t.lines.at(first.line, fmt.Errorf("%s may be a second header, as all other ids are numbers: remove it, or pass --header if it is an edge", list(first.fields)))
		}
	}
	return nil
}

func (t *table) hasAttributes() bool {
	return t.at.weight == absent && t.opts.Weight != none && len(t.rows) > 0 && len(t.rows[0].fields) == 3 && strings.HasPrefix(t.rows[0].field(2), "{")
}

func (t *table) read(out *batcher) error {
	for {
		line, ok := t.lines.next()
		if !ok {
			return t.lines.failure()
		}
		if t.opts.isComment(line) {
			continue
		}
		number, clean := t.lines.number, t.lines.clean && len(line) <= event.MaxIDBytes
		fields, err := t.splitter.split(line, t.lines)
		if err == nil && len(fields) > 0 {
			err = t.readRow(out, fields, clean && number == t.lines.number)
		}
		if err != nil {
			return t.lines.at(number, err)
		}
	}
}

// readRow passes on the row's event, if it has one. A clean row is short and valid UTF-8.
func (t *table) readRow(out *batcher, fields []string, clean bool) error {
	e := event.Event{Src: field(fields, t.at.src), Dst: field(fields, t.at.dst), Weight: 1}
	// Most rows are two ends that start with a digit, and need no second look.
	if usual := len(fields) == t.width && e.Src != "" && e.Dst != "" && e.Src[0]-'0' <= 9 && e.Dst[0]-'0' <= 9 && t.at.src == 0; !usual {
		if skip, err := t.checkRow(fields, &e); skip || err != nil {
			return err
		}
	}
	if t.cfg.SrcPrefix != "" || t.cfg.DstPrefix != "" {
		e.Src, e.Dst, clean = t.cfg.SrcPrefix+e.Src, t.cfg.DstPrefix+e.Dst, false
	}
	if !clean {
		if err := errors.Join(event.CheckID(e.Src), event.CheckID(e.Dst)); err != nil {
			return fmt.Errorf("%s (a file must be UTF-8, or UTF-16 with a byte-order mark)", strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	if !t.endsOnly || len(fields) > 2 {
		if err := t.readDetails(fields, &e); err != nil {
			return err
		}
	}
	return out.add(e)
}

// checkRow looks at a row that may be no edge.
func (t *table) checkRow(fields []string, e *event.Event) (skip bool, err error) {
	hasHeader := t.header.fields != nil
	if first := fields[0]; first != "" && (first[0] == '#' || first[0] == '%') && t.opts.Comments == "" {
		switch {
		case len(fields) != t.width && (t.sep == blanks || len(fields) == 1):
			return true, nil
		case !hasHeader || t.numericIDs && t.at.src == 0:
			return false, fmt.Errorf("%s may be a comment or an edge: pass --comments '%c' or --comments none", list(fields), first[0])
		}
	}
	switch {
	case hasHeader && slices.Equal(fields, t.header.fields): // files were joined
		return true, nil
	case len(fields) == 1:
		return false, fmt.Errorf("an edge needs two ends with %s between them, but the line is %s", t.sep, event.Quote(fields[0]))
	case e.Src == "" || e.Dst == "":
		return false, fmt.Errorf("an end is empty or missing in %s", list(fields))
	case t.numericIDs && len(e.Src) >= 5 && strings.HasSuffix(normal(e.Src), "total") && !t.opts.Header && !t.opts.NoHeader:
		return false, fmt.Errorf("%s looks like a row of totals: remove it, or pass --header or --no-header if it is an edge", list(fields))
	case hasHeader && (len(fields) > t.width || len(fields) < t.width && t.sep == blanks),
		!hasHeader && t.opts.Src == "" && len(fields) != t.width && !onlyQuantities(fields[2:]):
		return false, fmt.Errorf("the row has %d fields with %s between them, where the first has %d: put quotes around an id that holds one, "+
			"or pass --separator", len(fields), t.sep, t.width)
	case t.sep == blanks && len(fields) > 3 && strings.HasPrefix(fields[len(fields)-1], "{") && t.opts.Src == "":
		return false, errors.New("there are more than two fields before the braces: an id holds a space, so save the file with tabs or commas")
	}
	return false, nil
}

// onlyQuantities reports whether fields can be a weight and a time, and not the pieces of an id or more neighbours.
func onlyQuantities(fields []string) bool {
	return len(fields) <= 2 && !slices.ContainsFunc(fields, func(s string) bool { return s != "" && s[0] != '{' && !isQuantity(s) })
}
