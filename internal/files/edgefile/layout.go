package edgefile

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	titleRows  = 30   // a header is looked for this far down
	sampleRows = 1000 // the layout is judged from this many
)

// layout is where a table starts and how its rows are cut.
type layout struct {
	sep    separator
	header row   // with no fields where there is none
	rows   []row // the first ones under it
}

// findLayout looks for a header that it knows, and else takes the file for one without.
func (t *table) findLayout(p preamble) error {
	candidates, err := parseSeparator(t.opts.Separator)
	if err != nil {
		return UsageError{err}
	}
	if p.konect && t.opts.Separator == "" {
		candidates = []separator{blanks}
	}
	if !t.opts.NoHeader {
		for _, sep := range candidates {
			top := sample(t.lines, sep, t.opts.isComment, titleRows)
			i := slices.IndexFunc(top, func(r row) bool { return t.namesEnds(r.fields) })
			if i == 0 || i > 0 && !t.opts.Header {
				t.sep, t.rows = sep, sample(t.lines, sep, t.opts.isComment, sampleRows)
				if isHeader, err := t.judgeHeader(i); isHeader || err != nil {
					t.header, t.rows = t.rows[i], t.rows[i+1:]
					return err
				}
			}
		}
	}
	t.sep = t.likeliest(candidates)
	if t.rows = sample(t.lines, t.sep, t.opts.isComment, sampleRows); len(t.rows) == 0 {
		return nil
	}
	first := t.rows[0]
	names, _ := (&splitter{sep: t.sep}).split(p.last, &lines{chunk: chunk{err: io.EOF}})
	switch {
	case t.opts.NoHeader || t.opts.Comments == "" && !t.opts.Header && strings.IndexAny(first.fields[0], "#%") == 0: // checkRow asks about that
	case t.opts.Header || hasIndexHeader(t.rows) || isPlainHeader(t.rows):
		t.header, t.rows = first, t.rows[1:]
	case len(names) == len(first.fields) && t.namesEnds(names):
		t.header = row{line: t.lines.number, fields: names}
	default:
		if doubt := doubtFirstRow(t.rows); doubt != "" {
			return t.lines.at(first.line, fmt.Errorf("%s may be a header or a title, as %s: pass --header (with --src and --dst) if it names the columns, "+
				"--skip %d if it is a title, or --no-header if it is an edge", list(first.fields), doubt, first.line))
		}
	}
	return nil
}

// namesEnds reports whether a row holds the names of both ends.
func (t *table) namesEnds(fields []string) bool {
	pairs, _ := endsByName(fields)
	if len(pairs) > 0 || len(named(fields, t.cfg.SrcField)) > 0 && len(named(fields, t.cfg.DstField)) > 0 {
		return true
	}
	return len(fields) > 1 && slices.ContainsFunc([]string{t.opts.Src, t.opts.Dst, t.opts.Op, t.opts.Weight, t.opts.Time}, func(flag string) bool {
		return flag != none && !isInteger(flag) && flag != "" && len(named(fields, flag)) > 0
	})
}

// judgeHeader decides whether rows[i], which has the names of a header, is one: the words may be ids.
func (t *table) judgeHeader(i int) (bool, error) {
	header, above, below := t.rows[i], t.rows[:i], t.rows[i+1:]
	if t.opts.Header {
		return true, nil
	}
	pairs, doubtful := endsByName(header.fields)
	if doubtful && t.opts.Src == "" && resemblesIDs(header, pairs[0], t.rows) {
		if i > 0 {
			return false, nil
		}
		return false, t.lines.at(header.line, fmt.Errorf("%s may be a header or an edge, as the ids below look alike: pass --header or --no-header", list(header.fields)))
	}
	if t.sep == blanks && len(header.fields) > 3 && len(below) > 0 && len(below[0].fields) != len(header.fields) {
		return false, nil // a sentence with "from" and "to" in it
	}
	if i == 0 || header.afterGap && len(above) < 10 && !isNumber(above[0].field(0)) {
		return true, nil
	}
	numeric := len(below) > 0 && every(below, 0, isNumber)
	if slices.ContainsFunc(above, func(r row) bool {
		return len(r.fields) == len(header.fields) && !slices.Contains(r.fields[1:], "") && (!numeric || isNumber(r.fields[0]))
	}) {
		return false, t.lines.at(header.line, fmt.Errorf("%s looks like a header, but the lines above it look like edges: "+
			"pass --skip %d if they are a title, or --no-header if all are edges", list(header.fields), header.line-1))
	}
	return true, nil
}

// spaced matches a row whose commas or tabs come only after two ends with spaces between them.
var spaced = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(\d+ +\d+(\s|$)|[^\s,;|]+ +[^\s,;|]+ +(\{|\d+,\d+(\s|$)))`)
})

// likeliest is the first separator that cuts at least half of the first rows in two.
func (t *table) likeliest(candidates []separator) separator {
	if line, _ := t.lines.peek(); len(candidates) > 1 && spaced().MatchString(line) {
		return blanks
	}
	for _, sep := range candidates {
		rows, cut := sample(t.lines, sep, t.opts.isComment, titleRows), 0
		for _, r := range rows {
			if len(r.fields) > 1 {
				cut++
			}
		}
		if cut > 0 && (2*cut > len(rows) || len(rows[0].fields) > 1 && 2*cut == len(rows)) {
			return sep
		}
	}
	return candidates[len(candidates)-1]
}

// hasIndexHeader knows the header that pandas writes, whose first column, the index, has no name.
func hasIndexHeader(rows []row) bool {
	return rows[0].fields[0] == "" && len(rows[0].fields) > 2 && every(rows[1:], 0, isInteger)
}

// isPlainHeader knows two column names above nothing but numbers.
func isPlainHeader(rows []row) bool {
	names := rows[0].fields
	return len(names) == 2 && len(rows) > 1 && soundsLikeColumn(names[0]) && soundsLikeColumn(names[1]) &&
		every(rows[1:], 0, isNumber) && every(rows[1:], 1, isNumber)
}

func every(rows []row, column int, is func(string) bool) bool {
	return !slices.ContainsFunc(rows, func(r row) bool { return !is(r.field(column)) })
}

func isInteger(text string) bool {
	return text != "" && strings.TrimLeft(strings.TrimPrefix(text, "-"), "0123456789") == ""
}

func isNumber(text string) bool {
	if !hasDigit(text) {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }
