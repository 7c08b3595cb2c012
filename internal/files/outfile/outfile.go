// Package outfile writes a result whole or not at all.
package outfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/pgzip"
)

// File is a result in the making. It takes its name, in place of any file that had it, only on Commit.
type File struct {
	io.Writer
	path      string
	temporary string // empty where the target is no regular file, and is written directly
	closers   []io.Closer
}

// Create starts the file. A name that ends in .gz is compressed, in parallel. The path "-" is stdout, and like a pipe or
// a device is written directly.
func Create(path string, stdout io.Writer) (*File, error) {
	if path == "-" {
		return &File{Writer: stdout, path: "standard output"}, nil
	}
	f := &File{path: path}
	file, err := f.open()
	if err != nil {
		return nil, f.explain(err)
	}
	f.Writer, f.closers = file, []io.Closer{file}
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		packer, _ := pgzip.NewWriterLevel(file, pgzip.BestSpeed) // it fails only on an unknown level
		f.Writer, f.closers = packer, []io.Closer{packer, file}
	}
	return f, nil
}

// Check reports early whether [Create] is likely to work. It leaves nothing on the disk during long work, where
// a killed process would leave it for good.
func Check(path string) error {
	if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // opening and closing a pipe would end its reader
	}
	f, err := Create(path, nil)
	if err == nil {
		f.Discard()
	}
	return err
}

func (f *File) open() (*os.File, error) {
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(f.path); err == nil {
		// /dev/stdout may lead to a regular file, which the shell has open.
		if !info.Mode().IsRegular() || f.path == "/dev/stdout" || strings.HasPrefix(f.path, "/dev/fd/") {
			return os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
		}
		if f.path, err = filepath.EvalSymlinks(f.path); err != nil {
			return nil, err
		}
		mode = info.Mode().Perm()
	}
	f.temporary = filepath.Join(filepath.Dir(f.path), ".treeline-"+rand.Text()[:10]+".tmp")
	return os.OpenFile(f.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// Write names the result, and not the temporary file, in its error.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.Writer.Write(p)
	return n, f.explain(err)
}

// Commit finishes the files, and only if that succeeds for all of them gives them their names.
func Commit(files ...*File) error {
	for _, f := range files {
		if err := f.close(); err != nil {
			return f.explain(err)
		}
	}
	for _, f := range files {
		if f.temporary != "" {
			if err := os.Rename(f.temporary, f.path); err != nil {
				return f.explain(err)
			}
			f.temporary = ""
		}
	}
	return nil
}

// Discard removes what was written. After Commit it does nothing.
func (f *File) Discard() {
	_ = f.close()
	if f.temporary != "" {
		_ = os.Remove(f.temporary)
	}
}

func (f *File) close() (err error) {
	for _, closer := range f.closers {
		err = errors.Join(err, closer.Close())
	}
	f.closers = nil
	return err
}

func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	if inner := new(fs.PathError); errors.As(err, &inner) {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w", f.path, err)
}
