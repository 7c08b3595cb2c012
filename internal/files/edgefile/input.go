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
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/treeline/codec"
	"example.com/treeline/internal/files/parquetfile"
	"example.com/treeline/internal/files/timesort"
)

// MaxLineBytes is the length of the longest line, quoted CSV row or JSON object that is read.
const MaxLineBytes = codec.MaxRecordBytes

const chunkBytes = 256 << 10

var errLongLine = fmt.Errorf("it is longer than the limit of %d bytes", MaxLineBytes)

// chunk is whole lines, each ending in \n, or the error that ended the reading.
type chunk struct {
	text      string
	clean     bool   // all valid UTF-8
	unit      string // what a line is called in messages
	parquet   *io.SectionReader
	err       error
	following func() chunk // gives the same one each time
}

// input unpacks a file and cuts it into chunks, on a goroutine of its own.
type input struct {
	ctx        context.Context
	source     io.Reader
	done, size int64 // size is -1 unless source is a regular file
	progress   func(done int64)
	unit       string
	chunks     chan chunk
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.source.Read(p)
	in.done += int64(n)
	in.progress(in.done)
	return n, err
}

func (in *input) send(c chunk) error {
	c.unit = in.unit
	select {
	case in.chunks <- c:
		return nil
	case <-in.ctx.Done():
		return in.ctx.Err()
	}
}

func (in *input) receive() chunk {
	select {
	case c := <-in.chunks:
		c.following = sync.OnceValue(in.receive)
		return c
	case <-in.ctx.Done():
		return chunk{unit: "line", err: in.ctx.Err()}
	}
}

// run returns io.EOF once it has sent everything.
func (in *input) run() error {
	content := bufio.NewReaderSize(in, 64<<10)
	packed := startsWith(content, "\x1f\x8b")
	if packed {
		unpacked, err := gzip.NewReader(content)
		if err != nil {
			return err
		}
		content = bufio.NewReader(unpacked)
	}
	if startsWith(content, parquetfile.Magic+"\x15") { // the byte after the magic tells it from an id
		return in.sendParquet(content, !packed && in.size >= 0)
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
		return in.sendObjects(text, bytes.TrimSpace(top)[0] == '[')
	}
	return in.sendText(text)
}

func startsWith(r *bufio.Reader, magic string) bool {
	top, _ := r.Peek(len(magic))
	return string(top) == magic
}

// sendParquet lends the file until the reading is stopped. Parquet is read from its end, so a stream is copied first.
func (in *input) sendParquet(content io.Reader, inPlace bool) error {
	in.unit = "row"
	file, _ := in.source.(*os.File)
	if !inPlace {
		temporary, err := timesort.TempFile()
		if err != nil {
			return err
		}
		defer temporary.Close()
		file = temporary
		in.size, err = io.Copy(temporary, content)
		if err != nil {
			return err
		}
	}
	_ = in.send(chunk{parquet: io.NewSectionReader(file, 0, in.size), err: io.EOF})
	<-in.ctx.Done()
	return io.EOF
}

// jsonDocument matches the start of an array of objects, or of objects that are spread over lines.
var jsonDocument = pattern(`^\s*(\[\s*(\{\s*"|\]\s*$)|\{\s*[\r\n]\s*")`)

// sendObjects rewrites such a document with an object a line.
func (in *input) sendObjects(text io.Reader, inArray bool) (err error) {
	in.unit = "object"
	limited := &io.LimitedReader{R: text, N: MaxLineBytes}
	decoder := json.NewDecoder(limited)
	if inArray {
		_, _ = decoder.Token() // the bracket, which has been seen
	}
	var object json.RawMessage
	var out bytes.Buffer
	for err == nil {
		limited.N = MaxLineBytes
		if inArray && !decoder.More() {
			_, err = decoder.Token()
			inArray = err != nil
			continue
		}
		err = decoder.Decode(&object)
		if err == nil {
			err = cmp.Or(json.Compact(&out, object), out.WriteByte('\n'))
		}
		if out.Len() >= chunkBytes {
			err = in.send(newChunk(string(out.Next(out.Len()))))
		}
	}
	if limited.N == 0 {
		err = errLongLine
	} else if inArray && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return cmp.Or(in.send(newChunk(out.String())), err)
}

func (in *input) sendText(text io.Reader) (err error) {
	buffer := make([]byte, 0, chunkBytes)
	for err == nil {
		for len(buffer) < cap(buffer) && err == nil {
			var n int
			n, err = text.Read(buffer[len(buffer):cap(buffer)])
			buffer = buffer[:len(buffer)+n]
		}
		end := bytes.LastIndexByte(buffer, '\n') + 1
		if end == 0 && len(buffer) > 0 { // a final \r may be half of \r\n
			end = bytes.LastIndexByte(buffer[:len(buffer)-1], '\r') + 1
		}
		if errors.Is(err, io.EOF) && end < len(buffer) {
			buffer = append(buffer, '\n')
			end = len(buffer)
		}
		switch {
		case end > 0:
			if err := in.send(newChunk(string(buffer[:end]))); err != nil {
				return err
			}
			buffer = buffer[:copy(buffer, buffer[end:])]
		case len(buffer) > MaxLineBytes:
			return errLongLine
		default:
			buffer = append(make([]byte, 0, min(2*cap(buffer), MaxLineBytes+2)), buffer...)
		}
	}
	return err
}

func newChunk(text string) chunk {
	if strings.IndexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	return chunk{text: text, clean: utf8.ValidString(text)}
}
