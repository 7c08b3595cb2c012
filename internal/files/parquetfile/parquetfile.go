// Package parquetfile reads the plain columns of a Parquet file as rows of text, so that whatever reads a CSV
// file's fields can read them too. It holds one page of each column that is asked for in memory.
package parquetfile

import (
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"
)

// Magic starts every Parquet file.
const Magic = "PAR1"

// File is an open Parquet file.
type File struct {
	// Columns has one entry for each leaf of the schema.
	Columns []Column

	source *io.SectionReader
	file   *parquet.File
}

// Column is a leaf of the schema. A member of a struct has a name with dots.
type Column struct {
	Name      string
	Type      parquet.Type
	IsList    bool // its text is a JSON array
	itemLevel int  // the definition level of a list that has an item
}

// IsFloat reports whether the column holds floating-point numbers.
func (c Column) IsFloat() bool {
	return c.Type != nil && (c.Type.Kind() == parquet.Float || c.Type.Kind() == parquet.Double)
}

// IsJSON reports whether the text of the column's values is also their JSON.
func (c Column) IsJSON() bool {
	return c.IsList || c.Type != nil && (IsNumber(c.Type) || c.Type.Kind() == parquet.Boolean)
}

// Open reads the footer.
func Open(source *io.SectionReader) (f *File, err error) {
	defer recoverDamage(&err)
	if err := checkFooter(source); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(source, source.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged(err)
	}
	f = &File{source: source, file: file}
	f.addLeaves(file.Root(), 0)
	return f, checkSingle(source, file.Metadata())
}

// listWrapper matches the names that stand between a list and its items.
var listWrapper = regexp.MustCompile(`\.(list|bag)\.(element|item|array_element|array)\b`)

func (f *File) addLeaves(parent *parquet.Column, itemLevel int) {
	for _, column := range parent.Columns() {
		level := itemLevel
		if column.Repeated() {
			level = column.MaxDefinitionLevel()
		}
		if column.Leaf() {
			name := listWrapper.ReplaceAllString(strings.Join(column.Path(), "."), "")
			f.Columns = append(f.Columns, Column{name, column.Type(), level > 0, level})
		}
		f.addLeaves(column, level)
	}
}

// Rows is the number of rows that the footer states.
func (f *File) Rows() int64 { return f.file.NumRows() }

// Find returns the column of that name, or the first leaf inside it, such as a list's elements; or else -1.
func (f *File) Find(name string) int {
	return slices.IndexFunc(f.Columns, func(c Column) bool { return c.Name == name || strings.HasPrefix(c.Name, name+".") })
}

// Scan calls use for each row, until it returns false. The row has a field for each of f.Columns, and is valid
// until use returns. Only the given columns are read: the others are empty, and so is a null.
func (f *File) Scan(columns []int, use func(fields []string) bool) error {
	fields, ends := make([]string, len(f.Columns)), make([]int, len(columns)+1)
	var buffer []byte
	for readers, err := range f.rows(columns) {
		buffer = buffer[:0]
		for i := 0; i < len(readers) && err == nil; i++ {
			buffer, err = readers[i].appendText(buffer)
			ends[i+1] = len(buffer)
		}
		if err != nil {
			return err
		}
		text := string(buffer)
		for i, column := range columns {
			fields[column] = text[ends[i]:ends[i+1]]
		}
		if !use(fields) {
			break
		}
	}
	return nil
}

// ScanFloats calls use with each row of a column that holds lists of floats. use may keep the list.
func (f *File) ScanFloats(column int, use func([]float32) error) error {
	if c := f.Columns[column]; !c.IsList || !c.IsFloat() {
		return fmt.Errorf("the column %q does not hold lists of floats", c.Name)
	}
	var list []float32
	for readers, err := range f.rows([]int{column}) {
		if list = make([]float32, 0, len(list)); err == nil {
			err = readers[0].readRow(func(value parquet.Value) error {
				switch {
				case len(list) == maxListItems:
					return fmt.Errorf("a list is past the limit of %d items", maxListItems)
				case value.Kind() == parquet.Float:
					list = append(list, value.Float())
				case value.Kind() == parquet.Double:
					list = append(list, float32(value.Double()))
				}
				return nil
			})
		}
		if err == nil {
			err = use(list)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rows yields the readers of some columns once for each row, which the caller then reads from each.
func (f *File) rows(columns []int) iter.Seq2[[]*columnReader, error] {
	return func(yield func([]*columnReader, error) bool) {
		for group, more := 0, true; more && group < len(f.file.RowGroups()); group++ {
			readers, err := f.openGroup(group, columns)
			for left := f.file.RowGroups()[group].NumRows(); more && left > 0; left-- {
				more = yield(readers, err) && err == nil
			}
			for _, reader := range readers {
				_ = reader.Close() // it only returns buffers
			}
		}
	}
}

// columnReader reads one column of a row group.
type columnReader struct {
	Column
	parquet.ColumnChunkValueReader
	format formatter
	left   int64 // values that have not been used
	buffer [256]parquet.Value
	unread []parquet.Value
}

func (f *File) openGroup(group int, columns []int) (readers []*columnReader, err error) {
	defer recoverDamage(&err)
	for _, i := range columns {
		column, chunk := f.Columns[i], f.file.RowGroups()[group].ColumnChunks()[i]
		if err := checkPages(f.source, &f.file.Metadata().RowGroups[group].Columns[i].MetaData); err != nil {
			return readers, fmt.Errorf("the column %q: %w", column.Name, err)
		}
		values := parquet.NewColumnChunkValueReader(chunk)
		readers = append(readers, &columnReader{Column: column, ColumnChunkValueReader: values, format: formatterOf(column.Type), left: chunk.NumValues()})
	}
	return readers, nil
}

// readRow calls use with the next row's value, or with each item of its list. Lists inside a list are joined.
func (c *columnReader) readRow(use func(parquet.Value) error) (err error) {
	defer recoverDamage(&err)
	for first := true; err == nil && (first || c.IsList && c.left > 0); first = false {
		if len(c.unread) == 0 {
			n, err := c.ReadValues(c.buffer[:])
			if err != nil {
				return fmt.Errorf("the column %q: %w", c.Name, damaged(err))
			}
			c.unread = c.buffer[:n]
		}
		value := c.unread[0]
		if !first && value.RepetitionLevel() == 0 {
			break
		}
		if c.unread, c.left = c.unread[1:], c.left-1; value.DefinitionLevel() >= c.itemLevel { // or else the list is empty or null
			err = use(value)
		}
	}
	return err
}

// appendText writes the next row's value, and a list as JSON.
func (c *columnReader) appendText(out []byte) ([]byte, error) {
	start, mark := len(out), byte('[')
	var binary []byte
	err := c.readRow(func(value parquet.Value) error {
		if c.IsList {
			out, mark = append(out, mark), ','
		}
		item := len(out)
		if !value.IsNull() {
			out = c.format(out, value)
		}
		switch text := out[item:]; {
		case len(out) > maxPageBytes: // a dictionary may repeat a huge value
			return errLargePage
		case !c.IsList || IsNumber(c.Type) && gjson.ValidBytes(text):
		case value.IsNull():
			out = append(out, "null"...)
		case !utf8.Valid(text):
			binary = slices.Clone(text)
		default:
			out = gjson.AppendJSONString(out[:item], string(text))
		}
		return nil
	})
	switch {
	case !c.IsList:
		return out, err
	case binary != nil:
		return append(out[:start], binary...), err // for the caller to refuse, as JSON would hide it
	case len(out) == start:
		out = append(out, '[')
	}
	return append(out, ']'), err
}

func damaged(cause any) error {
	return fmt.Errorf("the Parquet file is damaged or cut short: %v", cause)
}

// recoverDamage is for calls into parquet-go, which panics on some damaged files.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}
