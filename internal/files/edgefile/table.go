package edgefile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/tidwall/gjson"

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

// table is the rows of a file that are still unread: lines with a separator, JSON objects, or Parquet.
type table struct {
	lines
	ctx      context.Context
	progress func(done int64)
	parquet  *parquetfile.File // if set, there are no lines
	sep      separator
	comments string // the flag
	header   row    // with no fields where there is none
	// constants has, at the places after the file's own columns, those that its folder gives it.
	constants []string
	isAhead   bool
}

// row is a row of a table.
type row struct {
	line     int
	fields   []string // of a text, without the empty ones at the end
	width    int      // with them
	afterGap bool     // an empty row stands above it
	clean    bool     // it is valid UTF-8, and shorter than an id may be

	names, raw []string // the header; or an object's members, and their JSON
	constants  []string // the table's
	types      []parquetfile.Column
}

func (r *row) field(i int) string {
	if uint(i) < uint(len(r.fields)) {
		return r.fields[i]
	}
	return field(r.constants, i)
}

func field(fields []string, i int) string {
	if i < 0 || i >= len(fields) {
		return ""
	}
	return fields[i]
}

// json returns a field as JSON if the file says that it has a type, which a text never does. Otherwise it is empty.
func (r *row) json(i int) string {
	if uint(i) < uint(len(r.types)) && r.types[i].IsJSON() && gjson.Valid(r.field(i)) {
		return r.field(i)
	}
	return field(r.raw, i)
}

// typeOf is zero for all but a column of a Parquet file.
func (t *table) typeOf(column int) (c parquetfile.Column) {
	if t.parquet != nil && column >= 0 && column < len(t.parquet.Columns) {
		c = t.parquet.Columns[column]
	}
	return c
}

// openParquet takes the columns' names for a header.
func (t *table) openParquet(file io.ReaderAt, size int64) (err error) {
	if t.parquet, err = parquetfile.Open(io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	for _, column := range t.parquet.Columns {
		t.header.fields = append(t.header.fields, column.Name)
	}
	inBytes := t.progress
	t.unit, t.progress = "row", func(rows int64) { inBytes(int64(float64(rows) / float64(t.parquet.Rows()) * float64(size))) }
	return nil
}

// scan calls use with each row that is not empty or a comment, and puts the row's place before its error.
// The row is valid until use returns. Of Parquet, only the given columns are filled.
func (t *table) scan(columns []int, use func(*row) error) error {
	r := row{names: slices.Clone(t.header.fields), constants: t.constants}
	if t.parquet != nil {
		return t.scanParquet(&r, columns, use)
	}
	for {
		line, ok := t.next()
		if !ok {
			return t.failure()
		}
		if t.isComment(line) {
			continue
		}
		r.line, r.clean = t.number, t.clean && len(line) <= event.MaxIDBytes
		err := t.split(&r, line)
		if err != nil && t.isAhead { // the real reading will report it
			r.fields, r.width, err = []string{line}, 1, nil
		}
		if err == nil && len(r.fields) > 0 {
			err = use(&r)
		}
		if err != nil {
			return t.at(r.line, err)
		}
		r.afterGap = len(r.fields) == 0
	}
}

func (t *table) scanParquet(r *row, columns []int, use func(*row) error) (err error) {
	r.types = t.parquet.Columns
	columns = slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return t.typeOf(i).Type == nil })
	damage := t.parquet.Scan(columns, func(fields []string) bool {
		r.line, r.fields = r.line+1, fields
		if err = use(r); err == nil && r.line%sampleRows == 0 && !t.isAhead {
			t.progress(int64(r.line))
			err = t.ctx.Err()
		}
		return err == nil
	})
	switch {
	case err != nil:
		return t.at(r.line, err)
	case damage != nil:
		return t.at(0, cmp.Or(t.ctx.Err(), damage))
	}
	return nil
}

// ahead returns a copy that ends after about so many bytes. Reading it leaves the rows of t unread.
func (t table) ahead(bytes int64) *table {
	t.budget, t.isAhead = bytes, true
	return &t
}

// cutAt returns a copy with another separator.
func (t table) cutAt(sep separator) *table {
	t.sep = sep
	return &t
}

// sample returns up to n of the first rows, and leaves them unread.
func (t *table) sample(n int, columns ...int) (rows []row) {
	_ = t.ahead(sampleBytes).scan(columns, func(r *row) error { // the real reading will report a fault
		rows = append(rows, row{line: r.line, fields: slices.Clone(r.fields), width: r.width, afterGap: r.afterGap, constants: t.constants})
		if len(rows) == n {
			return errEnough
		}
		return nil
	})
	return rows
}

// values yields what pick finds in the rows, less empty text, and leaves them unread. Of JSON, whose members may be in
// no object at all, it gives up once many have had none.
func (t *table) values(pick func(*row) string, columns ...int) iter.Seq[string] {
	return func(yield func(string) bool) {
		missing := 0
		_ = t.ahead(searchBytes).scan(columns, func(r *row) error { // the real reading will report a fault
			value := pick(r)
			if value == "" && t.parquet == nil && (t.sep == wholeLine || t.sep == members) {
				missing++
			}
			if missing > sampleRows || value != "" && !yield(value) {
				return errEnough
			}
			return nil
		})
	}
}

// column is values for a column, which may be absent.
func (t *table) column(i int) iter.Seq[string] {
	if i < 0 {
		return slices.Values([]string{})
	}
	return t.values(func(r *row) string { return r.field(i) }, i)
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

func every(rows []row, column int, is func(string) bool) bool { return all(columnOf(rows, column), is) }
