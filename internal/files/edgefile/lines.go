package edgefile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/treeline/codec"
)

// MaxLineBytes is the length of the longest line, or quoted CSV row, that is read.
const MaxLineBytes = codec.MaxRecordBytes

const chunkBytes = 256 << 10

var errLongLine = fmt.Errorf("the line is longer than the limit of %d bytes", MaxLineBytes)

// chunk is whole lines, each ending in \n, or the error that ended the reading.
type chunk struct {
	text  string
	clean bool // all valid UTF-8
	err   error
}

// lines yields a file's lines as slices of large strings. A goroutine reads and unpacks ahead.
type lines struct {
	name   string
	chunks <-chan chunk
	ctx    context.Context
	stop   context.CancelFunc

	chunk      // what is left of the present one
	number int // of the line last returned
}

// openLines starts to read path, or stdin if it is "-".
func openLines(ctx context.Context, path string, stdin io.Reader, progress func(done, total int64)) (*lines, error) {
	name, source, size := "standard input", io.NopCloser(stdin), int64(-1)
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
		name, source = path, file
	} else if stdin == nil {
		source = io.NopCloser(os.Stdin)
	}
	ctx, stop := context.WithCancel(ctx)
	chunks := make(chan chunk, 4)
	send := func(c chunk) bool {
		select {
		case chunks <- c:
			return true
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		err := readChunks(&meter{Reader: source, total: size, report: progress}, send)
		_ = source.Close() // it was only read
		send(chunk{err: err})
	}()
	return &lines{name: name, chunks: chunks, ctx: ctx, stop: stop}, nil
}

// meter reports how much has been read.
type meter struct {
	io.Reader
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.done += int64(n); m.report != nil {
		m.report(m.done, m.total)
	}
	return n, err
}

// asText unpacks gzip, and follows a byte-order mark.
func asText(source io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(source, 64<<10)
	source = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		source = unpacked
	}
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop)), nil
}

// readChunks returns io.EOF once it has sent everything.
func readChunks(source io.Reader, send func(chunk) bool) error {
	text, err := asText(source)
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
			if !send(newChunk(string(buffer[:end]))) {
				return context.Canceled
			}
			buffer = buffer[:copy(buffer, buffer[end:])]
		case len(buffer) > MaxLineBytes:
			return errLongLine
		default:
			buffer = append(make([]byte, 0, min(2*cap(buffer), MaxLineBytes+2)), buffer...)
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the compressed file is cut short")
	}
	return err
}

func newChunk(text string) chunk {
	if strings.IndexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	return chunk{text: text, clean: utf8.ValidString(text)}
}

// fill makes sure that some text is at hand. It returns false at the end, or after an error.
func (l *lines) fill() bool {
	for l.text == "" && l.err == nil {
		select {
		case l.chunk = <-l.chunks:
		case <-l.ctx.Done():
			l.err = l.ctx.Err()
		}
	}
	return l.text != ""
}

func (l *lines) next() (line string, ok bool) {
	if l.text == "" && !l.fill() {
		return "", false
	}
	end := strings.IndexByte(l.text, '\n')
	line, l.text = l.text[:end], l.text[end+1:]
	l.number++
	return line, true
}

// peek returns the next line and leaves it unread.
func (l *lines) peek() (line string, ok bool) {
	ok = l.fill()
	line, _, _ = strings.Cut(l.text, "\n")
	return line, ok
}

// ahead returns a reader of the lines that are at hand, which leaves l where it is.
func (l *lines) ahead() *lines {
	l.fill()
	copied := *l
	copied.err = io.EOF
	return &copied
}

// skipTo passes over lines until the one last returned is number.
func (l *lines) skipTo(number int) {
	for ok := true; ok && l.number < number; {
		_, ok = l.next()
	}
}

// failure is the reason that next returned false, or nil at the end of the file.
func (l *lines) failure() error {
	if l.err == nil || errors.Is(l.err, io.EOF) {
		return nil
	}
	return l.at(l.number+1, l.err)
}

// at puts the file and the line before a cause.
func (l *lines) at(number int, cause error) error {
	return fmt.Errorf("%s, line %d: %w", l.name, number, cause)
}

// checkText refuses what is plainly no text, before its bytes are taken for ids.
func (l *lines) checkText() error {
	l.fill()
	if strings.IndexByte(l.text[:min(len(l.text), 512)], 0) >= 0 {
		return fmt.Errorf("%s holds NUL bytes, so it is not text: save it as CSV in UTF-8, or in UTF-16 with a byte-order mark; "+
			"unpack any archive but gzip", l.name)
	}
	return l.failure()
}
