package parquetfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// fixture returns a file that pyarrow wrote: see testdata/generate.py.
func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// readAll gives each row's fields as name=text, without the columns of lists unless all is set.
func readAll(data []byte, all bool) (rows [][]string, err error) {
	f, err := Open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	if err != nil {
		return nil, err
	}
	var columns []int
	for i, column := range f.Columns {
		if all || !column.IsList {
			columns = append(columns, i)
		}
	}
	err = f.Scan(columns, func(fields []string) bool {
		var row []string
		for _, i := range columns {
			row = append(row, f.Columns[i].Name+"="+fields[i])
		}
		rows = append(rows, row)
		return len(rows) < 10_000
	})
	return rows, err
}

func TestEveryTypeAsText(t *testing.T) {
	for name, want := range map[string][]string{
		"types.parquet": {
			"text= Zoë ", "category=like", "int8=-7", "int64=9223372036854775807", "uint32=4294967295", "uint64=18446744073709551615",
			"float=0.1", "whole=12", "rounded=1.152921504606847E+18", "bool=true", "decimal=-2.5", "number=1000000000000000000000000000001",
			"uuid=00000000-0000-0000-0000-000000000abc", "date=1969-12-31", "ms=2026-03-27T12:00:00.25Z", "ns=2026-03-27T12:00:00.25", "struct.id=5",
		},
		"spark.parquet": {"decimal=-2.5", "ms=2026-03-27T12:00:00.25Z"},
	} {
		rows, err := readAll(fixture(t, name), false)
		if err != nil || len(rows) != 2 || !slices.Equal(rows[0], want) {
			t.Fatalf("%s gave %q, %v", name, rows, err)
		}
		if slices.ContainsFunc(rows[1], func(field string) bool { return !strings.HasSuffix(field, "=") }) {
			t.Errorf("%s: the nulls are %q", name, rows[1])
		}
	}
}

func TestEveryCompression(t *testing.T) {
	for _, codec := range []string{"none", "snappy", "gzip", "zstd", "lz4", "brotli"} {
		rows, err := readAll(fixture(t, "edges-"+codec+".parquet"), false)
		if err != nil || len(rows) != 600 {
			t.Fatalf("%s: %d rows, %v", codec, len(rows), err)
		}
		for i, row := range rows {
			want := fmt.Sprintf("ts=2026-03-27T12:00:%02d.25Z Target=n%d Source=%d weight=%s", i/100, i%7, i%50, []string{"2.5", ""}[i%2])
			if got := strings.Join(row, " "); got != want {
				t.Fatalf("%s: got %s, want %s", codec, got, want)
			}
		}
	}
}

func withFooter(footer string, size int) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte(Magic+footer), uint32(size)), Magic...)
}

func TestRefusals(t *testing.T) {
	nested := parquet.Int(32)
	for range maxDepth {
		nested = parquet.Group{"a": nested}
	}
	var deep bytes.Buffer
	if err := parquet.NewWriter(&deep, parquet.NewSchema("", nested)).Close(); err != nil {
		t.Fatal(err)
	}
	types := fixture(t, "types.parquet")
	// A page's header starts with its type and its two sizes.
	largePage := fixture(t, "null-end.parquet")
	copy(largePage[4:], "\x15\x00\x15\xfe\xff\xff\xff\x07\x15\x00\x00")
	for cause, data := range map[string][]byte{
		"cut short":                         types[:len(types)-100],
		"joined end to end":                 append(types[:len(types):len(types)], types...),
		"the limit is 6710":                 withFooter("", maxFooterBytes+1),
		"1048576 items":                     withFooter("\x29\xfc\xff\xff\xff\xff\x07", 7),
		"short: the Parquet file is nested": withFooter(strings.Repeat("\x1c", 5000), 5000),
		"nested deeper":                     deep.Bytes(),
		"smaller pages":                     largePage,
	} {
		if _, err := readAll(data, true); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, name := range []string{"types.parquet", "spark.parquet", "null-end.parquet", "edges-zstd.parquet"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := readAll(data, false)
		if again, _ := readAll(data, false); err == nil && !slices.EqualFunc(rows, again, slices.Equal) {
			t.Fatal("two readings differ")
		}
	})
}
