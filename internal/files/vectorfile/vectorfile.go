// Package vectorfile writes vectors in forms that other tools load as they are: word2vec text, NumPy's .npy
// with a list of ids beside it, and JSON Lines. Each holds the same float32 values exactly.
package vectorfile

import (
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

// Write writes the vectors, each of length dim, in their order, and returns how many there were. It goes
// through them twice, so that it writes nothing if the format cannot hold an id.
func (w *Writer) Write(ctx context.Context, vectors iter.Seq2[string, []float32], dim, workers int) (int, error) {
	count := 0
	var ids []byte
	for id := range vectors {
		if w.format.refuses != nil && strings.ContainsFunc(id, w.format.refuses) {
			return 0, fmt.Errorf("the id %s %s", event.Quote(id), w.format.refusal)
		}
		if count++; w.format.idsApart {
			ids = append(append(ids, id...), '\n')
		}
	}
	if w.format.idsApart {
		if _, err := w.files[1].Write(ids); err != nil {
			return 0, err
		}
	}
	if _, err := w.files[0].Write(w.format.header(count, dim)); err != nil {
		return 0, err
	}
	return count, w.writeRows(ctx, vectors, dim, workers)
}

// block is a run of rows, which a goroutine turns into bytes.
type block struct {
	ids    []string
	values []float32
	bytes  []byte
	done   chan struct{}
}

// writeRows formats blocks in parallel, and writes them in order.
func (w *Writer) writeRows(ctx context.Context, vectors iter.Seq2[string, []float32], dim, workers int) error {
	const blockValues = 32 << 10 // small enough to stay in cache
	blocks := 2 * min(workers, 16)
	free, started := make(chan *block, blocks), make(chan *block, blocks)
	for range blocks {
		free <- &block{done: make(chan struct{}, 1)}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		defer close(started)
		b := <-free
		start := func() {
			go b.format(w.format, dim)
			started <- b
			b = <-free
		}
		for id, values := range vectors {
			if b.ids, b.values = append(b.ids, id), append(b.values, values...); len(b.values) >= blockValues {
				if start(); ctx.Err() != nil {
					return
				}
			}
		}
		start()
	}()
	var err error
	for b := range started {
		if <-b.done; err == nil {
			if _, err = w.files[0].Write(b.bytes); err != nil {
				fail(err)
			}
		}
		b.ids, b.values, b.bytes = b.ids[:0], b.values[:0], b.bytes[:0]
		free <- b
	}
	return context.Cause(ctx)
}

func (b *block) format(f format, dim int) {
	for i, id := range b.ids {
		b.bytes = f.row(b.bytes, id, b.values[i*dim:(i+1)*dim])
	}
	b.done <- struct{}{}
}
