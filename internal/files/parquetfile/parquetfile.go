// Package parquetfile reads the plain columns of a Parquet file as rows of text, so that whatever reads a CSV
// file's fields can read them too. It holds one page of each column that is asked for in memory.
package parquetfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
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

// Scan calls use for each row, until it returns false. The row has a field for each of f.Columns, and is valid
// until use returns. Only the given columns are read: the others are empty, and so is a null.
func (f *File) Scan(columns []int, use func(fields []string) bool) error {
	fields := make([]string, len(f.Columns))
	for group := range f.file.RowGroups() {
		more, err := f.scanGroup(group, columns, fields, use)
		if !more || err != nil {
			return err
		}
	}
	return nil
}

func (f *File) scanGroup(group int, columns []int, fields []string, use func([]string) bool) (more bool, err error) {
	rows := f.file.RowGroups()[group].NumRows()
	var readers []*columnReader
	for _, column := range columns {
		reader, err := f.openColumn(group, column)
		if err != nil {
			return false, fmt.Errorf("the column %q: %w", f.Columns[column].Name, err)
		}
		defer reader.close()
		readers = append(readers, reader)
	}
	for range rows {
		for i, reader := range readers {
			if fields[columns[i]], err = reader.field(); err != nil {
				return false, fmt.Errorf("the column %q: %w", f.Columns[columns[i]].Name, err)
			}
		}
		if !use(fields) {
			return false, nil
		}
	}
	return true, nil
}

// columnReader turns one column of a row group into text, a few values at a time.
type columnReader struct {
	Column
	left   int64 // values that have not been read
	format formatter
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader

	values [256]parquet.Value
	buffer []byte
	texts  []string
	next   int
}

func (f *File) openColumn(group, column int) (c *columnReader, err error) {
	defer recoverDamage(&err)
	if err := checkPages(f.source, &f.file.Metadata().RowGroups[group].Columns[column].MetaData); err != nil {
		return nil, err
	}
	chunk := f.file.RowGroups()[group].ColumnChunks()[column]
	return &columnReader{Column: f.Columns[column], left: chunk.NumValues(), format: formatterOf(f.Columns[column].Type), pages: chunk.Pages()}, nil
}

// field returns the next row's text. Lists inside a list are joined.
func (c *columnReader) field() (string, error) {
	var list []byte
	for first := true; first || c.left > 0; first = false {
		if c.next == len(c.texts) {
			if err := c.fill(); err != nil {
				return "", err
			}
		}
		value, text := &c.values[c.next], c.texts[c.next]
		if !first && value.RepetitionLevel() == 0 {
			break
		}
		c.next++
		c.left--
		switch {
		case !c.IsList:
			return text, nil
		case len(list) > maxPageBytes:
			return "", errLargePage
		case value.DefinitionLevel() < c.itemLevel: // the list is empty or null
		case value.IsNull():
			list = append(list, ",null"...)
		case IsNumber(c.Type) && gjson.Valid(text):
			list = append(append(list, ','), text...)
		case !utf8.ValidString(text):
			return text, nil // for the caller to refuse, as JSON would hide it
		default:
			list = gjson.AppendJSONString(append(list, ','), text)
		}
	}
	return "[" + strings.TrimPrefix(string(list), ",") + "]", nil
}

func (c *columnReader) fill() (err error) {
	defer recoverDamage(&err)
	values, err := c.readValues()
	if err != nil {
		return damaged(err)
	}
	var ends [len(c.values)]int
	c.buffer = c.buffer[:0]
	for i, value := range values {
		if !value.IsNull() {
			c.buffer = c.format(c.buffer, value)
		}
		if len(c.buffer) > maxPageBytes { // a dictionary may repeat a huge value
			return errLargePage
		}
		ends[i] = len(c.buffer)
	}
	text, start := string(c.buffer), 0
	c.texts, c.next = c.texts[:0], 0
	for _, end := range ends[:len(values)] {
		c.texts = append(c.texts, text[start:end])
		start = end
	}
	return nil
}

func (c *columnReader) readValues() ([]parquet.Value, error) {
	for {
		if c.page != nil {
			n, err := c.reader.ReadValues(c.values[:])
			if n > 0 {
				return c.values[:n], nil
			}
			if !errors.Is(err, io.EOF) {
				return nil, errors.Join(io.ErrNoProgress, err)
			}
			parquet.Release(c.page)
			c.page = nil
		}
		page, err := c.pages.ReadPage()
		if err != nil {
			return nil, err
		}
		c.page, c.reader = page, page.Values()
	}
}

func (c *columnReader) close() {
	parquet.Release(c.page)
	_ = c.pages.Close() // it only returns buffers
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
