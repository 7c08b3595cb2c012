package vectorfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/files/parquetfile"
)

type parquetRow struct {
	ID     string    `parquet:"id"`
	Vector []float32 `parquet:"vector,list"`
}

type timedParquetRow[T any] struct {
	ID     string    `parquet:"id"`
	Time   T         `parquet:"ts"`
	Vector []float32 `parquet:"vector,optional,list"`
}

// writeParquet keeps one row group in memory. It does not compress: floats gain too little for the time it takes.
func writeParquet[Row any](ctx context.Context, out io.Writer, rows iter.Seq[record], dim int, convert func(record) Row, options ...parquet.WriterOption) error {
	const groupValues = 4 << 20
	values := []string{"vector", "list", "element"}
	w := parquet.NewGenericWriter[Row](out, append(options, parquet.MaxRowsPerRowGroup(int64(groupValues/dim+1)), parquet.DataPageVersion(1),
		parquet.DefaultEncoding(&parquet.Plain), parquet.SkipPageBounds(values...), parquet.SkipPageStatistics(values...))...)
	var batch []Row
	err := eachBlock(ctx, rows, dim, 1, nil, func(b *block) error {
		batch = batch[:0]
		for _, r := range b.records {
			batch = append(batch, convert(r))
		}
		_, err := w.Write(batch)
		return err
	})
	if err != nil {
		return err
	}
	return w.Close()
}

// timeColumn gives the column ts the type that it had, or else the narrowest that holds all its values.
func timeColumn(given *edgefile.Rows) (node parquet.Node, parse func(text string) any) {
	if given.TimeType != nil {
		switch node, parse := parquetfile.TimeColumn(given.TimeType); {
		case node == nil:
		case node.Type().Kind() == parquet.Int32:
			return node, func(text string) any { return int32(parse(text)) }
		default:
			return node, func(text string) any { return parse(text) }
		}
	}
	numbers, integers := true, true
	for _, row := range given.List {
		numbers = numbers && row.IsNumber
		if numbers && integers {
			_, err := strconv.ParseInt(row.TimeText, 10, 64)
			integers = err == nil
		}
	}
	switch {
	case !numbers:
		return parquet.String(), func(text string) any { return text }
	case integers:
		return parquet.Int(64), func(text string) any {
			n, _ := strconv.ParseInt(text, 10, 64)
			return n
		}
	}
	return parquet.Leaf(parquet.DoubleType), func(text string) any {
		x, _ := strconv.ParseFloat(text, 64)
		return x
	}
}

func writeTimedParquet(ctx context.Context, out io.Writer, given *edgefile.Rows, rows iter.Seq[record], dim int) error {
	switch time, parse := timeColumn(given); time.Type().Kind() {
	case parquet.Int32:
		return writeTimed[int32](ctx, out, rows, dim, time, parse)
	case parquet.Int64:
		return writeTimed[int64](ctx, out, rows, dim, time, parse)
	case parquet.Double:
		return writeTimed[float64](ctx, out, rows, dim, time, parse)
	default:
		return writeTimed[string](ctx, out, rows, dim, time, parse)
	}
}

func writeTimed[T any](ctx context.Context, out io.Writer, rows iter.Seq[record], dim int, time parquet.Node, parse func(string) any) error {
	schema := parquet.NewSchema("rows", parquet.Group{
		"id": parquet.String(), "ts": time, "vector": parquet.Optional(parquet.List(parquet.Leaf(parquet.FloatType))),
	})
	return writeParquet(ctx, out, rows, dim, func(r record) timedParquetRow[T] {
		return timedParquetRow[T]{r.id, parse(r.time).(T), r.vector}
	}, schema)
}

// ReadParquet calls use with each row of a Parquet file that has the columns id and vector.
func ReadParquet(path string, use func(id string, vector []float32) error) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		err = readParquet(io.NewSectionReader(file, 0, size), use)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func readParquet(source *io.SectionReader, use func(id string, vector []float32) error) error {
	file, err := parquetfile.Open(source)
	if err != nil {
		return err
	}
	id, vector := file.Find("id"), file.Find("vector")
	if id < 0 || vector < 0 {
		return errors.New("it needs the columns id and vector")
	}
	var ids []string
	err = file.Scan([]int{id}, func(fields []string) bool {
		ids = append(ids, fields[id])
		return true
	})
	if err != nil {
		return err
	}
	return file.ScanFloats(vector, func(values []float32) error {
		if len(ids) == 0 {
			return errors.New("it has more vectors than ids")
		}
		next := ids[0]
		ids = ids[1:]
		return use(next, values)
	})
}
