package edgefile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// lines yields a file's lines as slices of large strings.
type lines struct {
	name string
	ctx  context.Context
	stop context.CancelFunc

	chunk                // what is left of the present one
	queue   []chunk      // those that were looked at ahead
	receive func() chunk // the one after these
	number  int          // of the line last returned
}

// openLines starts to read path, or stdin if it is "-".
func openLines(ctx context.Context, path string, stdin io.Reader, progress func(done, total int64)) (*lines, error) {
	in := &input{source: stdin, size: -1, progress: progress, unit: "line", chunks: make(chan chunk, 4)}
	l := &lines{name: "standard input"}
	var file *os.File
	if path != "-" {
		var err error
		file, err = os.Open(path)
		if err != nil {
			return nil, err
		}
		switch info, err := file.Stat(); {
		case err != nil:
		case info.IsDir():
			return nil, errors.Join(fmt.Errorf("%s is a folder: join its parts into one file", path), file.Close())
		case info.Mode().IsRegular():
			in.size = info.Size()
		}
		l.name, in.source = path, file
	} else if stdin == nil {
		in.source = os.Stdin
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
	l.receive = func() chunk {
		select {
		case c := <-in.chunks:
			return c
		case <-in.ctx.Done():
			return chunk{unit: "line", err: in.ctx.Err()}
		}
	}
	if !l.fill() && l.failure() != nil {
		l.stop()
		return nil, l.failure()
	}
	return l, nil
}

// fill makes sure that some text is at hand. It returns false at the end, or after an error.
func (l *lines) fill() bool {
	for l.text == "" && l.err == nil {
		if len(l.queue) == 0 {
			l.chunk = l.receive()
			continue
		}
		l.chunk, l.queue[0] = l.queue[0], chunk{}
		l.queue = l.queue[1:]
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

// ahead returns a reader of about so many bytes of the coming lines, which leaves l where it is.
func (l *lines) ahead(bytes int) *lines {
	taken := 0
	return &lines{name: l.name, chunk: l.chunk, number: l.number, receive: func() chunk {
		if bytes <= 0 {
			return chunk{err: io.EOF}
		}
		if taken == len(l.queue) {
			l.queue = append(l.queue, l.receive())
		}
		bytes -= len(l.queue[taken].text)
		taken++
		return l.queue[taken-1]
	}}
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
