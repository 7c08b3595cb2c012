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
	size, offset int64 // the latter is the size of the parts before it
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
		slices.SortStableFunc(parts[before:], func(a, b part) int { return strings.Compare(padNumbers(a.path), padNumbers(b.path)) })
	}
	for i := 1; i < len(parts); i++ {
		parts[i].offset = parts[i-1].offset + parts[i-1].size
	}
	return parts, nil
}

var numberInName = pattern(`\d+`)

// padNumbers makes part-2 sort before part-10.
func padNumbers(name string) string {
	return numberInName().ReplaceAllStringFunc(name, func(number string) string { return fmt.Sprintf("%020s", number) })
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

// readParts reads the part that is open, and then the others.
func (r *Reader) readParts(out *batcher) (err error) {
	if r.export != nil {
		return r.readExport(out)
	}
	last := r.first
	for i := range r.parts {
		if i > 0 {
			if out.part, err = r.openNext(i, last); err != nil {
				return err
			}
		}
		if err := out.part.read(out); err != nil {
			return err
		}
		if out.part.description != empty {
			last = out.part
		}
	}
	return nil
}

// openNext has a folder's next part read as the last one was, since it may be too short to show its own layout.
func (r *Reader) openNext(i int, last *file) (*file, error) {
	opts, folder := r.opts, r.parts[i].folder
	isSibling := folder != "" && folder == last.part.folder && last.description != empty
	if isSibling {
		opts = last.opts
		last.weights.tell(&opts.DecimalPoint, &opts.DecimalComma)
		last.times.tell(&opts.DayFirst, &opts.MonthFirst)
	}
	if isSibling && last.isHeaderless() && last.declared.format == "" && !opts.Adjacency {
		opts.NoHeader, opts.Separator, opts.Src, opts.Dst = true, string(last.sep), strconv.Itoa(last.cols.src+1), strconv.Itoa(last.cols.dst+1)
	}
	// These are all that tell a part with no header from a stray file.
	extension := func(f *file) string {
		return strings.Trim(filepath.Ext(strings.TrimSuffix(f.name, ".gz")), ".0123456789")
	}
	next, err := r.open(i, opts)
	switch {
	case err != nil:
		return nil, err
	case next.description == empty:
	case next.directed() != r.Directed():
		err = fmt.Errorf("only some of the files are undirected: set %sDIRECTED to read all one way", config.Prefix)
	case !isSibling || !next.isHeaderless():
	case !last.isHeaderless():
		err = errors.New("it has no header, unlike the file before it: give each part one, or join them")
	case extension(next) != extension(last) || !opts.Adjacency && next.width != last.width:
		err = errors.New("its columns or its extension differ from those of the file before it: move it out of the folder")
	}
	if err != nil {
		return nil, next.at(0, err)
	}
	return next, nil
}
