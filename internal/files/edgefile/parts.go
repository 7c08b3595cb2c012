package edgefile

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/config"
)

// part is one file of an input.
type part struct {
	path, folder string
	size         int64
	// Spark and Hive leave a column that they partition by out of the files, and name the folders column=value.
	names, values []string
}

// listParts replaces each folder with the files in it, in order of their names, less those that exports write about themselves.
func listParts(paths ...string) (parts []part, err error) {
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() || root == "-" {
			parts = append(parts, part{path: root, size: sizeOf(root)})
			continue
		}
		before := len(parts)
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || path == "." {
				return err
			}
			p, name := part{path: filepath.Join(root, path), folder: root}, entry.Name()
			isHidden := name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") || strings.HasSuffix(name, "manifest")
			switch p.size = sizeOf(p.path); {
			case name == "_delta_log" || name == ".hoodie" || name == "_temporary":
				return fmt.Errorf("it has %s, so some of its files may be outdated or unfinished: export the table to a new folder", name)
			case isHidden && entry.IsDir():
				return fs.SkipDir
			case !isHidden && !entry.IsDir() && p.size != 0:
				p.readPartition(filepath.Dir(path))
				parts = append(parts, p)
			}
			return nil
		})
		if err == nil && len(parts) == before {
			err = errors.New("the folder holds no file with data")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}
	}
	return parts, nil
}

// sizeOf is -1 for all but a regular file.
func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && path != "-" {
		return info.Size()
	}
	return -1
}

func (p *part) readPartition(folders string) {
	for folder := range strings.SplitSeq(filepath.ToSlash(folders), "/") {
		name, escaped, found := strings.Cut(folder, "=")
		if value, err := url.PathUnescape(escaped); found && err == nil {
			p.names, p.values = append(p.names, name), append(p.values, strings.TrimPrefix(value, "__HIVE_DEFAULT_PARTITION__"))
		}
	}
}

// partitioned is a table of some width, followed by its part's columns.
type partitioned struct {
	table
	width  int
	values []string
	row    row
}

func (t *partitioned) scan(columns []int, peek bool, use func(*row) error) error {
	columns = slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return i >= t.width })
	return t.table.scan(columns, peek, func(r *row) error { return use(t.extend(r)) })
}

func (t *partitioned) extend(r *row) *row {
	if len(t.values) == 0 {
		return r
	}
	t.row.line, t.row.fields = r.line, t.row.fields[:0]
	for i := range t.width {
		t.row.fields = append(t.row.fields, r.field(i))
	}
	t.row.fields = append(t.row.fields, t.values...)
	return &t.row
}

// readParts reads the part that is open, and then the others.
func (r *Reader) readParts(out *batcher) error {
	for _, p := range r.parts[1:] {
		if err := out.part.read(out); err != nil {
			return err
		}
		last := out.part
		last.lines.stop()
		next := &Reader{ctx: r.ctx, settings: r.settings, opts: r.opts, parts: r.parts, done: last.done + last.part.size}
		isSibling := p.folder != "" && p.folder == last.part.folder && last.description != "empty"
		if isSibling {
			next.opts = last.optionsOfSibling()
		}
		if err := next.open(p); err != nil {
			return err
		}
		switch out.part = next; {
		case next.description == "empty":
			next.opts = last.optionsOfSibling()
		case next.Directed() != r.Directed():
			return next.lines.at(0, fmt.Errorf("only some of the files are undirected: set %sDIRECTED to read all one way", config.Prefix))
		case isSibling && next.headerless != nil && last.headerless == nil:
			return next.lines.at(0, errors.New("it has no header, unlike the file before it: give each part one, or join them"))
		case isSibling && next.headerless != nil && !next.resembles(last):
			return next.lines.at(0, errors.New("its columns or its extension differ from those of the file before it: move it out of the folder"))
		}
	}
	return out.part.read(out)
}

// resembles is all that tells a part with no header from a stray file.
func (r *Reader) resembles(other *Reader) bool {
	extension := func(p part) string {
		return strings.Trim(filepath.Ext(strings.TrimSuffix(p.path, ".gz")), ".0123456789")
	}
	return extension(r.part) == extension(other.part) && (r.opts.Adjacency || r.headerless.width == other.headerless.width)
}

// optionsOfSibling has a folder's next part read as this one was, since it may be too short to show its own layout.
func (r *Reader) optionsOfSibling() Options {
	opts := r.opts
	if at := r.headerless; at != nil && r.declared.format == "" && !opts.Adjacency {
		opts.NoHeader, opts.Separator, opts.Src, opts.Dst = true, string(at.sep), strconv.Itoa(at.src+1), strconv.Itoa(at.dst+1)
	}
	if r.weights != nil && r.weights.settled {
		opts.DecimalPoint, opts.DecimalComma = !r.weights.second, r.weights.second
	}
	if r.times != nil && r.times.settled {
		opts.DayFirst, opts.MonthFirst = !r.times.second, r.times.second
	}
	return opts
}
