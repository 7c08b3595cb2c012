package vectorfile

import (
	"context"
	"math"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"example.com/treeline/internal/files/edgefile"
)

// WritePairs is like [Writer.WriteRows] for rows of pairs. Each has a value for every name, which is NaN for null.
func (w *Writer) WritePairs(ctx context.Context, rows *edgefile.Rows, names []string, values [][]float64) error {
	if w.format.parquet {
		return w.writeParquetPairs(ctx, rows, names, values)
	}
	var line []byte
	for i, row := range rows.List {
		line = gjson.AppendJSONString(append(line[:0], `{"src":`...), row.ID)
		line = gjson.AppendJSONString(append(line, `,"dst":`...), row.Dst)
		line = append(appendTime(line, row.TimeText, row.IsNumber), `,"features":{`...)
		for k, value := range values[i] {
			line = append(appendNumber(append(gjson.AppendJSONString(line, names[k]), ':'), value), ',')
		}
		if _, err := w.files[0].Write(append(line[:len(line)-1], "}}\n"...)); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func appendNumber(out []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(out, "null"...)
	case size == 0 || size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(out, value, 'f', -1, 64)
	}
	return strconv.AppendFloat(out, value, 'e', -1, 64)
}

// writeParquetPairs makes the features a struct, which pandas and Spark read as columns.
func (w *Writer) writeParquetPairs(ctx context.Context, rows *edgefile.Rows, names []string, values [][]float64) error {
	const groupRows = 1 << 16
	features := parquet.Group{}
	for _, name := range names {
		features[name] = parquet.Optional(parquet.Leaf(parquet.DoubleType))
	}
	time, parse := timeColumn(rows)
	schema := parquet.NewSchema("rows", parquet.Group{"src": parquet.String(), "dst": parquet.String(), "ts": time, "features": features})
	var columns []int
	for _, path := range append([][]string{{"src"}, {"dst"}, {"ts"}}, featurePaths(names)...) {
		leaf, _ := schema.Lookup(path...)
		columns = append(columns, leaf.ColumnIndex)
	}
	out := parquet.NewWriter(w.files[0], schema, parquet.MaxRowsPerRowGroup(groupRows), parquet.Compression(&parquet.Snappy))
	row := make(parquet.Row, len(columns))
	for i, given := range rows.List {
		for k, value := range []any{given.ID, given.Dst, parse(given.TimeText)} {
			row[columns[k]] = parquet.ValueOf(value).Level(0, 0, columns[k])
		}
		for k, column := range columns[3:] {
			row[column] = parquet.NullValue().Level(0, 0, column)
			if !math.IsNaN(values[i][k]) {
				row[column] = parquet.DoubleValue(values[i][k]).Level(0, 1, column)
			}
		}
		if _, err := out.WriteRows([]parquet.Row{row}); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return out.Close()
}

func featurePaths(names []string) (paths [][]string) {
	for _, name := range names {
		paths = append(paths, []string{"features", name})
	}
	return paths
}
