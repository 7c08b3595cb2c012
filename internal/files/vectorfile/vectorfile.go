// Package vectorfile writes vectors in forms that other tools load as they are: word2vec text, NumPy's .npy
// with a list of ids beside it, JSON Lines and Parquet. Each holds the same float32 values exactly.
package vectorfile

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"example.com/treeline/event"
	"example.com/treeline/internal/files/outfile"
)

// Writer is one set of vectors on its way to a file.
type Writer struct {
	format format
	files  []*outfile.File // the vectors, and the ids if they stand apart
}

// Paths lists the files that vectors written to path take up.
func Paths(path string) []string {
	if formatOf(path).idsApart {
		bare := withoutGzip(path)
		return []string{path, strings.TrimSuffix(bare, filepath.Ext(bare)) + ".ids.txt"}
	}
	return []string{path}
}

// Create starts a file in the format that its extension names. The path "-" is word2vec text on stdout.
// Nothing is in place until [Commit].
func Create(path string, stdout io.Writer) (*Writer, error) {
	w := &Writer{format: formatOf(path)}
	for _, name := range Paths(path) {
		file, err := outfile.Create(name, stdout)
		if err != nil {
			w.Discard()
			return nil, err
		}
		w.files = append(w.files, file)
	}
	return w, nil
}

// Commit puts the files of all the writers in place.
func Commit(writers ...*Writer) error {
	var files []*outfile.File
	for _, w := range writers {
		files = append(files, w.files...)
	}
	return outfile.Commit(files...)
}

// Discard removes what was written. After Commit it does nothing.
func (w *Writer) Discard() {
	for _, file := range w.files {
		file.Discard()
	}
}

// Write writes the vectors, each of length dim, in their order, and returns how many there were. Where the format
// starts with their number or cannot hold every id, it goes through them twice, so that a bad id costs no writing.
func (w *Writer) Write(ctx context.Context, vectors iter.Seq2[string, []float32], dim, workers int) (count int, err error) {
	if w.format.refuses != nil {
		if err := w.writeHeader(vectors, dim); err != nil {
			return 0, err
		}
	}
	records := func(yield func(record) bool) {
		for id, vector := range vectors {
			count++
			if !yield(record{id: id, vector: vector}) {
				return
			}
		}
	}
	if w.format.parquet {
		err = writeParquet(ctx, w.files[0], records, dim, func(r record) parquetRow { return parquetRow{r.id, r.vector} })
	} else {
		err = w.writeRecords(ctx, records, w.format.row, dim, workers)
	}
	return count, err
}

// writeHeader checks and counts the ids, and writes them if they stand apart.
func (w *Writer) writeHeader(vectors iter.Seq2[string, []float32], dim int) error {
	ids := bufio.NewWriter(io.Discard) // it keeps the first error for Flush
	if w.format.idsApart {
		ids.Reset(w.files[1])
	}
	count := 0
	for id := range vectors {
		if strings.ContainsFunc(id, w.format.refuses) {
			return fmt.Errorf("the id %s %s", event.Quote(id), w.format.refusal)
		}
		_, _ = ids.WriteString(id)
		_ = ids.WriteByte('\n')
		count++
	}
	if err := ids.Flush(); err != nil {
		return err
	}
	_, err := w.files[0].Write(w.format.header(count, dim))
	return err
}

func (w *Writer) writeRecords(ctx context.Context, records iter.Seq[record], row func([]byte, record) []byte, dim, workers int) error {
	format := func(b *block) {
		for _, r := range b.records {
			b.bytes = row(b.bytes, r)
		}
	}
	return eachBlock(ctx, records, dim, workers, format, func(b *block) error {
		_, err := w.files[0].Write(b.bytes)
		return err
	})
}
