package eval

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/treeline/codec"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/vectorfile"
)

// ReadVectors reads a file in any of the formats of package vectorfile, which its extension names.
func ReadVectors(path string) (Vectors, error) {
	vectors := vectorSet{}
	var err error
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")) {
	case ".npy":
		err = vectors.readNumPy(path)
	case ".parquet":
		err = vectorfile.ReadParquet(path, vectors.add)
	case ".jsonl", ".ndjson":
		err = eachLine(path, vectors.addJSON)
	default:
		err = vectors.readText(path)
	}
	if err == nil && len(vectors) == 0 {
		err = fmt.Errorf("%s holds no vector", path)
	}
	return vectors, err
}

type vectorSet Vectors

func (c vectorSet) add(id string, vector []float32) error {
	switch {
	case id == "" || len(vector) == 0:
		return errors.New("an id and its vector are expected")
	case c[id] != nil:
		return fmt.Errorf("%s has a vector already", event.Quote(id))
	case len(c) > 0 && len(vector) != Dim(c):
		return fmt.Errorf("%s has %d values, and the others %d", event.Quote(id), len(vector), Dim(c))
	case slices.ContainsFunc(vector, func(value float32) bool { return !(math.Abs(float64(value)) <= math.MaxFloat32) }):
		return fmt.Errorf("%s has a value that is not finite", event.Quote(id))
	}
	c[strings.Clone(id)] = vector
	return nil
}

func (c vectorSet) readText(path string) error {
	count, dim := -1, 0
	err := eachLine(path, func(line string) error {
		fields := strings.Fields(line)
		if count < 0 {
			if _, err := fmt.Sscan(line, &count, &dim); err != nil || len(fields) != 2 || count < 0 {
				return errors.New("word2vec text starts with the number of vectors and their length")
			}
			return nil
		}
		if len(fields)-1 != dim {
			return fmt.Errorf("an id and %d values are expected, and there are %d fields", dim, len(fields))
		}
		vector := make([]float32, dim)
		for i, field := range fields[1:] {
			value, err := strconv.ParseFloat(field, 32)
			if err != nil {
				return fmt.Errorf("%s is not a float32", event.Quote(field))
			}
			vector[i] = float32(value)
		}
		return c.add(fields[0], vector)
	})
	if err == nil && count >= 0 && len(c) != count {
		return fmt.Errorf("%s announces %d vectors and holds %d", path, count, len(c))
	}
	return err
}

func (c vectorSet) addJSON(line string) error {
	var row struct {
		ID     json.RawMessage
		Vector []float32
	}
	if err := json.Unmarshal([]byte(line), &row); err != nil {
		return err
	}
	id := string(row.ID) // an integer means its digits
	if strings.Trim(id, "-0123456789") != "" && json.Unmarshal(row.ID, &id) != nil || string(row.ID) == "null" {
		return errors.New("the id must be a string or an integer")
	}
	return c.add(id, row.Vector)
}

func (c vectorSet) readNumPy(path string) error {
	var ids []string
	if err := eachLine(vectorfile.Paths(path)[1], func(id string) error { ids = append(ids, id); return nil }); err != nil {
		return err
	}
	return withFile(path, func(file io.Reader) error {
		values, err := readArray(file, len(ids))
		for i := 0; i < len(ids) && err == nil; i++ {
			dim := len(values) / len(ids)
			err = c.add(ids[i], values[i*dim:(i+1)*dim])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
}

// readArray returns a matrix of floats in row order.
func readArray(file io.Reader, rows int) (values []float32, err error) {
	const maxDim = 1 << 14 // the header alone must not claim all memory
	defer func() {
		if recover() != nil { // npy slices its header without checking
			err = errors.New("the header is not as numpy.save writes it")
		}
	}()
	array, err := npy.NewReader(file)
	if err != nil {
		return nil, err
	}
	layout := array.Header.Descr
	if len(layout.Shape) != 2 || layout.Shape[0] != rows || layout.Shape[1] < 1 || layout.Shape[1] > maxDim {
		return nil, fmt.Errorf("the shape is %v, where %d ids need as many rows, of at most %d values", layout.Shape, rows, maxDim)
	}
	if layout.Fortran || !strings.Contains(layout.Type, "f4") {
		return nil, errors.New(`the array must be float32 in row order: save numpy.ascontiguousarray(x, "float32")`)
	}
	if err := array.Read(&values); err != nil {
		return nil, fmt.Errorf("the array is cut short: %w", err)
	}
	return values, nil
}

func withFile(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !strings.EqualFold(filepath.Ext(path), ".gz") {
		return read(bufio.NewReader(file))
	}
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return read(bufio.NewReader(unpacked))
}

// eachLine passes over blank lines.
func eachLine(path string, use func(line string) error) error {
	return withFile(path, func(file io.Reader) error {
		lines, number := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop))), 1
		lines.Buffer(nil, codec.MaxRecordBytes)
		for ; lines.Scan(); number++ {
			if line := lines.Text(); strings.TrimSpace(line) != "" {
				if err := use(line); err != nil {
					return fmt.Errorf("%s, line %d: %w", path, number, err)
				}
			}
		}
		if err := lines.Err(); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, number, err)
		}
		return nil
	})
}
