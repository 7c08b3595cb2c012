package edgefile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/treeline/codec"
	"example.com/treeline/internal/files/parquetfile"
	"example.com/treeline/internal/files/timesort"
)

// MaxLineBytes is the length of the longest line, quoted CSV row or JSON object that is read.
const MaxLineBytes = codec.MaxRecordBytes

var errLongLine = fmt.Errorf("it is longer than the limit of %d bytes", MaxLineBytes)

// meter tells how many bytes are read, and ends the reading with its context.
type meter struct {
	ctx      context.Context
	source   io.Reader
	done     int64
	progress func(done int64)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.done += int64(n)
	m.progress(m.done)
	return n, cmp.Or(m.ctx.Err(), err)
}

// openTable opens a part, which is stdin if its path is "-", until ctx ends. The rows of a text are whole lines at first.
func openTable(ctx context.Context, p part, stdin io.Reader, progress func(done int64)) (*table, error) {
	t := &table{lines: lines{name: p.path, unit: "line", budget: math.MaxInt64}, ctx: ctx, sep: wholeLine, progress: progress}
	var source io.ReadCloser
	var err error
	if p.path == "-" {
		t.name, source = "standard input", closable(cmp.Or[io.Reader](stdin, os.Stdin))
	} else if source, err = os.Open(p.path); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = source.Close() }) // it was only read
	if err := t.unpack(source, p.size); err != nil {
		return nil, t.at(0, err)
	}
	return t, nil
}

// closable lets Close end a Read that waits.
func closable(source io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, source)
		w.CloseWithError(err)
	}()
	return r
}

// unpack knows gzip, Parquet and a JSON document by their first bytes.
func (t *table) unpack(source io.Reader, size int64) error {
	content := bufio.NewReaderSize(&meter{ctx: t.ctx, source: source, progress: t.progress}, 64<<10)
	if startsWith(content, "\x1f\x8b") {
		unpacked, err := gzip.NewReader(content)
		if err != nil {
			return err
		}
		content, size = bufio.NewReader(unpacked), -1
	}
	if startsWith(content, parquetfile.Magic+"\x15") { // the byte after the magic tells it from an id
		if size < 0 {
			return t.copyParquet(content)
		}
		return t.openParquet(source.(io.ReaderAt), size)
	}
	text := bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	top, err := text.Peek(text.Size())
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.IndexByte(top[:min(len(top), 512)], 0) >= 0:
		return errors.New("it holds NUL bytes, so it is neither text nor Parquet: save it as CSV in UTF-8, " +
			"or in UTF-16 with a byte-order mark, and unpack any archive but gzip")
	case jsonDocument().Match(top):
		t.unit, t.following = "object", chunksOf(objectsOf(text, bytes.TrimSpace(top)[0] == '['))
	default:
		t.following = chunksOf(func(out *bytes.Buffer) error { return copyLines(out, text) })
	}
	return nil
}

func startsWith(r *bufio.Reader, magic string) bool {
	top, _ := r.Peek(len(magic))
	return string(top) == magic
}

// copyParquet is for a stream, since Parquet is read from its end.
func (t *table) copyParquet(content io.Reader) error {
	file, err := timesort.TempFile()
	if err != nil {
		return err
	}
	context.AfterFunc(t.ctx, func() { _ = file.Close() })
	size, err := io.Copy(file, content)
	if err != nil {
		return err
	}
	return t.openParquet(file, size)
}

// jsonDocument matches the start of an array of objects, or of objects that are spread over lines.
var jsonDocument = pattern(`^\s*(\[\s*(\{\s*"|\]\s*$)|\{\s*[\r\n]\s*")`)

// objectsOf returns a function that writes such a document's next object as a line.
func objectsOf(text io.Reader, inArray bool) func(*bytes.Buffer) error {
	limited := &io.LimitedReader{R: text, N: MaxLineBytes}
	decoder := json.NewDecoder(limited)
	if inArray {
		_, _ = decoder.Token() // the bracket, which has been seen
	}
	var object json.RawMessage
	return func(out *bytes.Buffer) (err error) {
		limited.N = MaxLineBytes
		if inArray && !decoder.More() {
			_, err = decoder.Token()
			inArray = err != nil
		} else if err = decoder.Decode(&object); err == nil {
			err = cmp.Or(json.Compact(out, object), out.WriteByte('\n'))
		}
		switch {
		case limited.N == 0:
			return errLongLine
		case inArray && errors.Is(err, io.EOF):
			return io.ErrUnexpectedEOF
		}
		return err
	}
}

// copyLines writes a chunk's worth of text, and then the rest of the line that this ends in.
func copyLines(out *bytes.Buffer, text *bufio.Reader) error {
	_, err := io.CopyN(out, text, chunkBytes)
	start := bytes.LastIndexAny(out.Bytes(), "\r\n") + 1
	for err == nil {
		var c byte
		switch c, err = text.ReadByte(); {
		case err != nil:
		case c == '\n' || c == '\r' && !startsWith(text, "\n"):
			return out.WriteByte(c)
		case out.Len()-start > MaxLineBytes:
			err = errLongLine
		default:
			out.WriteByte(c)
		}
	}
	if !errors.Is(err, io.EOF) {
		out.Truncate(start)
	} else if out.Len() > start {
		out.WriteByte('\n')
	}
	return err
}
