package edgefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
)

// lines yields a file's lines as slices of large strings. A copy reads on by itself, and leaves the original where it is.
type lines struct {
	name     string
	ctx      context.Context
	stop     context.CancelFunc
	chunk    // what is left of the present one
	progress func(done int64)
	number   int   // of the line last returned
	budget   int64 // no further chunk is taken once so many bytes have been
}

// openLines starts to read a part, which is stdin if its path is "-". progress is told how many bytes are read.
func openLines(ctx context.Context, p part, stdin io.Reader, progress func(done int64)) (_ *lines, err error) {
	in := &input{source: cmp.Or[io.Reader](stdin, os.Stdin), size: p.size, progress: progress, unit: "line", chunks: make(chan chunk, 4)}
	l := &lines{name: "standard input", chunk: chunk{following: in.receive}, budget: math.MaxInt64, progress: progress}
	var file *os.File
	if p.path != "-" {
		if file, err = os.Open(p.path); err != nil {
			return nil, err
		}
		l.name, in.source = p.path, file
	}
	l.ctx, l.stop = context.WithCancel(ctx)
	in.ctx = l.ctx
	go func() {
		err := in.run()
		_ = file.Close() // it was only read, and may be nil
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is cut short")
		}
		_ = in.send(chunk{err: err})
	}()
	if !l.fill() && l.failure() != nil {
		l.stop()
		return nil, l.failure()
	}
	return l, nil
}

// fill makes sure that some text is at hand. It returns false at the end, or after an error.
func (l *lines) fill() bool {
	for l.text == "" && l.err == nil && l.budget > 0 {
		l.chunk = l.following()
		l.budget -= int64(len(l.text))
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

// ahead returns a copy that ends after about so many bytes.
func (l lines) ahead(bytes int64) *lines {
	l.budget = min(l.budget, bytes)
	return &l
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
	if number == 0 {
		return fmt.Errorf("%s: %w", l.name, cause)
	}
	return fmt.Errorf("%s, %s %d: %w", l.name, l.unit, number, cause)
}
