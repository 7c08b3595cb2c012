package edgefile

import (
	"errors"
	"iter"
	"slices"

	"example.com/treeline/event"
	"example.com/treeline/internal/files/parquetfile"
)

const (
	titleRows   = 30       // a header is looked for this far down
	sampleRows  = 1000     // the layout is judged from this many rows,
	sampleBytes = 1 << 20  // or from about this much text
	searchBytes = 64 << 20 // the value that shows a column's spelling is looked for this far
)

// errEnough ends a scan early.
var errEnough = errors.New("enough rows")

// table is the rows of a file that are still unread.
type table interface {
	// scan calls use with each row, which is valid until it returns, and puts the row's place before its error.
	// Only the given columns need be filled. With peek the rows stay unread, and those after searchBytes are left out.
	scan(columns []int, peek bool, use func(*row) error) error
}

// textTable is lines with a separator. Empty rows and comments are left out.
type textTable struct {
	lines *lines
	sep   separator
	opts  *Options
}

func (t textTable) scan(_ []int, peek bool, use func(*row) error) error {
	if peek {
		t.lines = t.lines.ahead(searchBytes)
	}
	s := splitter{sep: t.sep}
	var r row
	for {
		line, ok := t.lines.next()
		if !ok {
			return t.lines.failure()
		}
		if t.opts.isComment(line) {
			continue
		}
		r.line, r.clean = t.lines.number, t.lines.clean && len(line) <= event.MaxIDBytes
		err := s.split(&r, line, t.lines)
		if err != nil && peek { // the real reading will report it
			r.fields, r.width, err = []string{line}, 1, nil
		}
		if err == nil && len(r.fields) > 0 {
			err = use(&r)
		}
		if err != nil {
			return t.lines.at(r.line, err)
		}
		r.afterGap = len(r.fields) == 0
	}
}

// sample returns up to n of the first rows, and leaves them unread.
func (t textTable) sample(n int) []row {
	t.lines = t.lines.ahead(sampleBytes)
	return sampleOf(t, nil, n)
}

func sampleOf(t table, columns []int, n int) (rows []row) {
	_ = t.scan(columns, true, func(r *row) error { // the real reading will report a fault
		rows = append(rows, row{line: r.line, fields: slices.Clone(r.fields), width: r.width, afterGap: r.afterGap})
		if len(rows) == n {
			return errEnough
		}
		return nil
	})
	return rows
}

// parquetTable is a Parquet file. Its lines only give its name, and say when to stop.
type parquetTable struct {
	*parquetfile.File
	lines *lines
	names []string
}

func openParquetTable(l *lines) (*parquetTable, error) {
	file, err := parquetfile.Open(l.parquet)
	if err != nil {
		return nil, l.at(0, err)
	}
	t := &parquetTable{File: file, lines: l}
	for _, column := range file.Columns {
		t.names = append(t.names, column.Name)
	}
	return t, nil
}

func (t *parquetTable) scan(columns []int, _ bool, use func(*row) error) error {
	var r row
	var useErr error
	err := t.Scan(slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return i < 0 }), func(fields []string) bool {
		r.line++
		r.fields = fields
		useErr = use(&r)
		if useErr == nil && r.line%sampleRows == 0 {
			useErr = t.lines.ctx.Err()
		}
		return useErr == nil
	})
	switch {
	case useErr != nil:
		return t.lines.at(r.line, useErr)
	case err != nil:
		return t.lines.at(0, err)
	}
	return nil
}

// peekColumn yields a column's values that are not empty, and leaves them unread.
func peekColumn(t table, column int) iter.Seq[string] {
	return func(yield func(string) bool) {
		if column < 0 {
			return
		}
		_ = t.scan([]int{column}, true, func(r *row) error { // the real reading will report a fault
			if value := r.field(column); value != "" && !yield(value) {
				return errEnough
			}
			return nil
		})
	}
}

// firstValues returns up to n values.
func firstValues(values iter.Seq[string], n int) (first []string) {
	for value := range values {
		first = append(first, value)
		if len(first) == n {
			break
		}
	}
	return first
}

// columnOf returns a column of a sample, with its empty values.
func columnOf(rows []row, column int) []string {
	values := make([]string, len(rows))
	for i, r := range rows {
		values[i] = r.field(column)
	}
	return values
}

func all[T any](values []T, is func(T) bool) bool {
	return !slices.ContainsFunc(values, func(value T) bool { return !is(value) })
}

func most[T any](values []T, is func(T) bool) bool { return 2*len(indexes(values, is)) > len(values) }

func every(rows []row, column int, is func(string) bool) bool {
	return all(rows, func(r row) bool { return is(r.field(column)) })
}
