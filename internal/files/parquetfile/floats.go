package parquetfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// Find returns the column of that name, or the first leaf inside it, such as a list's elements; or else -1.
func (f *File) Find(name string) int {
	return slices.IndexFunc(f.Columns, func(c Column) bool { return c.Name == name || strings.HasPrefix(c.Name, name+".") })
}

// ScanFloats calls use with each row of a column that holds lists of floats. use may keep the list.
func (f *File) ScanFloats(column int, use func([]float32) error) error {
	if c := f.Columns[column]; !c.IsList || !c.IsFloat() {
		return fmt.Errorf("the column %q does not hold lists of floats", c.Name)
	}
	for group := range f.file.RowGroups() {
		if err := f.scanGroupFloats(group, column, use); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) scanGroupFloats(group, column int, use func([]float32) error) (err error) {
	defer recoverDamage(&err)
	reader, err := f.openColumn(group, column)
	if err != nil {
		return err
	}
	defer reader.close()
	var list []float32 // nil before the first row
	for {
		values, err := reader.readValues()
		switch {
		case errors.Is(err, io.EOF) && list == nil:
			return nil
		case errors.Is(err, io.EOF):
			return use(list)
		case err != nil:
			return damaged(err)
		}
		for _, value := range values {
			if value.RepetitionLevel() == 0 {
				if list != nil {
					if err := use(list); err != nil {
						return err
					}
				}
				list = make([]float32, 0, len(list))
			}
			if len(list) == maxListItems {
				return fmt.Errorf("a list is past the limit of %d items", maxListItems)
			}
			switch value.Kind() {
			case parquet.Float:
				list = append(list, value.Float())
			case parquet.Double:
				list = append(list, float32(value.Double()))
			}
		}
	}
}
