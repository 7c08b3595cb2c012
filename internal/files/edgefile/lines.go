package edgefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"
)

const chunkBytes = 256 << 10

// chunk is whole lines, each ending in \n.
type chunk struct {
	text      string
	clean     bool         // all valid UTF-8
	err       error        // what ended the reading after them
	following func() chunk // gives the same one each time, and is nil after the last
}

// readAhead has the next few chunks unpacked while this one is parsed.
func (c chunk) readAhead() {
	for i := 0; i < 4 && c.following != nil; i++ {
		c = c.following()
	}
}

// chunksOf returns the first of a chain of chunks, each read when it is first asked for. read writes whole lines.
func chunksOf(read func(*bytes.Buffer) error) func() chunk {
	var buffer bytes.Buffer
	var next func() chunk
	next = func() (c chunk) {
		for buffer.Reset(); buffer.Len() < chunkBytes && c.err == nil; {
			c.err = read(&buffer)
		}
		c.text = strings.ReplaceAll(strings.ReplaceAll(buffer.String(), "\r\n", "\n"), "\r", "\n")
		c.clean = utf8.ValidString(c.text)
		if c.err == nil {
			c.following = sync.OnceValue(next)
		}
		return c
	}
	return sync.OnceValue(next)
}

// lines yields a file's lines as slices of large strings. A copy reads on by itself, and leaves the original where it is.
type lines struct {
	name, unit string // what the file and a line are called in messages
	chunk             // what is left of the present one
	number     int    // of the line last returned
	budget     int64  // no further chunk is taken once so many bytes have been
}

// fill makes sure that some text is at hand. It returns false at the end, or after an error.
func (l *lines) fill() bool {
	for l.text == "" && l.following != nil && l.budget > 0 {
		l.chunk = l.following()
		l.budget -= int64(len(l.text))
		go l.readAhead()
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

// at puts the file and the line before a cause. The number 0 is no line.
func (l *lines) at(number int, cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errors.New("the file is cut short")
	}
	if number == 0 {
		return fmt.Errorf("%s: %w", l.name, cause)
	}
	return fmt.Errorf("%s, %s %d: %w", l.name, l.unit, number, cause)
}
