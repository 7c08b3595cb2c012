package vectorfile

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/floattext"
)

// CheckRowsPath refuses a path whose format cannot hold rows with times and nulls.
func CheckRowsPath(path string) error {
	if f := formatOf(path); path != "-" && !f.parquet && !f.json {
		return fmt.Errorf("%s must end in .jsonl, .jsonl.gz or .parquet, which can hold a time and a null", path)
	}
	return nil
}

// WriteRows writes the id, the time as it was given, and the vector of each row, in their order. It calls vector
// once for each, in that order and on one other goroutine, and copies the result: dim values, or nil for null.
// The writer's path must pass [CheckRowsPath]. Standard output gets JSON Lines.
func (w *Writer) WriteRows(ctx context.Context, rows *edgefile.Rows, vector func(row int) []float32, dim, workers int) error {
	records := func(yield func(record) bool) {
		for i, row := range rows.List {
			if !yield(record{row.ID, row.TimeText, row.IsNumber, vector(i)}) {
				return
			}
		}
	}
	if w.format.parquet {
		return writeTimedParquet(ctx, w.files[0], rows, records, dim)
	}
	return w.writeRecords(ctx, records, timedJSONRow, dim, workers)
}

func timedJSONRow(out []byte, r record) []byte {
	out = gjson.AppendJSONString(append(out, `{"id":`...), r.id)
	out = appendTime(out, r.time, r.timeIsNumber)
	if r.vector == nil {
		return append(out, `,"vector":null}`+"\n"...)
	}
	return append(floattext.AppendJSON(append(out, `,"vector":`...), r.vector), "}\n"...)
}

// appendTime appends the member ts, as it was given.
func appendTime(out []byte, text string, isNumber bool) []byte {
	if out = append(out, `,"ts":`...); isNumber {
		return append(out, text...)
	}
	return gjson.AppendJSONString(out, text)
}
