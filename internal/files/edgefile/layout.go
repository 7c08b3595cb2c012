package edgefile

import (
	"fmt"
	"slices"
	"strings"
)

// findLayout looks for a header that names the ends, and else for the separator of a table that may have none.
// It sets the separator, the header, and the first rows under that.
func (f *file) findLayout() error {
	opts := &f.opts
	candidates, err := parseSeparator(opts.Separator)
	if err != nil {
		return err
	}
	if f.declared.format != "" && opts.Separator == "" {
		candidates = []separator{blanks, ","}
	}
	for _, f.sep = range candidates {
		i := slices.IndexFunc(f.sample(titleRows), func(r row) bool { return f.isHeader(r.fields) })
		if opts.NoHeader || i < 0 || i > 0 && opts.Header {
			continue
		}
		f.rows = f.sample(sampleRows)
		if found, err := f.takeHeader(i); found || err != nil {
			return err
		}
	}
	f.sep = f.likeliestSeparator(candidates)
	if f.rows = f.sample(sampleRows); len(f.rows) == 0 {
		return nil
	}
	first, commented := f.rows[0], row{line: f.number}
	err = (&table{sep: f.sep}).split(&commented, f.declared.lastComment)
	switch {
	case opts.NoHeader || opts.Comments == "" && !opts.Header && hasCommentSign(first.fields[0]): // checkRow asks about that
	case opts.Header || isPlainHeader(f.rows):
		f.header, f.rows = first, f.rows[1:]
	case err == nil && len(commented.fields) == len(first.fields) && f.isHeader(commented.fields):
		f.header = commented
	default:
		if cause := unlikeTheRest(f.rows); cause != "" {
			return f.ambiguous(first.line, fmt.Sprintf("%s may be a header or a title, as %s", list(first.fields), cause), "an edge", "--no-header",
				fmt.Sprintf("pass --header (with --src and --dst) if it names the columns, or --skip %d if it is a title", first.line))
		}
	}
	return nil
}

// isHeader reports whether a row holds the names of both ends, or a name that a flag gives.
func (f *file) isHeader(fields []string) bool {
	pairs, _ := endsByName(fields)
	has := func(field string) bool {
		return len(named(fields, field)) > 0 || len(fields) > 1 && len(readBy(field, fields)) > 0
	}
	if len(pairs) > 0 || idPair(fields) != nil || has(f.settings.Records.SrcField) && has(f.settings.Records.DstField) {
		return true
	}
	return len(fields) > 1 && slices.ContainsFunc([]string{f.opts.Src, f.opts.Dst, f.opts.Op, f.opts.Weight, f.opts.Time}, func(flag string) bool {
		return flag != none && !isInteger(flag) && len(named(fields, flag)) > 0
	})
}

// takeHeader makes rows[i], which has the names of a header, the header, unless its words are ids or a sentence.
func (f *file) takeHeader(i int) (found bool, err error) {
	header, above, below := f.rows[i], f.rows[:i], f.rows[i+1:]
	pairs, couldBeIDs := endsByName(header.fields)
	numbered := len(below) > 0 && every(below, 0, isNumber)
	switch {
	case f.opts.Header:
	case couldBeIDs && f.opts.Src == "" && resemblesIDs(header, pairs[0], f.rows):
		if i > 0 {
			return false, nil
		}
		return false, f.ambiguous(header.line, list(header.fields)+" may be a header or an edge, as the ids below look alike", "a header", "--header", "pass --no-header")
	case f.sep == blanks && len(header.fields) > 3 && len(below) > 0 && len(below[0].fields) != len(header.fields):
		return false, nil // a sentence with "from" and "to" in it
	case i == 0 || header.afterGap && len(above) < 10 && !isNumber(above[0].field(0)):
	case slices.ContainsFunc(above, func(r row) bool {
		return len(r.fields) == len(header.fields) && !slices.Contains(r.fields[1:], "") && (!numbered || isNumber(r.fields[0]))
	}):
		return false, f.ambiguous(header.line, list(header.fields)+" looks like a header, but the lines above it look like edges",
			"a header under a title", fmt.Sprint("--skip ", header.line-1), "pass --no-header if all are edges")
	}
	f.header, f.rows = header, below
	return true, nil
}

// spacedEnds matches a row whose commas or tabs come only after two ends with spaces between them.
var spacedEnds = pattern(`^\s*(\d+ +\d+(\s|$)|[^\s,;|]+ +[^\s,;|]+ +(\{|\d+,\d+(\s|$)|[\d,.]+,[\d.]+(\s|$)))`)

// likeliestSeparator is the first that cuts at least half of the first rows in two.
func (t *table) likeliestSeparator(candidates []separator) separator {
	if len(candidates) == 1 {
		return candidates[0]
	}
	if line, _ := t.peek(); spacedEnds().MatchString(line) {
		return blanks
	}
	for _, sep := range candidates {
		rows := t.cutAt(sep).sample(titleRows)
		cut := len(indexes(rows, func(r row) bool { return len(r.fields) > 1 }))
		if cut > 0 && (2*cut > len(rows) || len(rows[0].fields) > 1 && 2*cut == len(rows)) {
			return sep
		}
	}
	return blanks
}

// isPlainHeader knows two column names above nothing but numbers, and the header of pandas, whose index has no name.
func isPlainHeader(rows []row) bool {
	names, below := rows[0].fields, rows[1:]
	return len(names) > 2 && names[0] == "" && every(below, 0, isInteger) ||
		len(names) == 2 && len(below) > 0 && all(names, soundsLikeColumn) && every(below, 0, isNumber) && every(below, 1, isNumber)
}

// ambiguous is the error for a file that can be read in two ways. It shows the first rows as they were cut, the
// reading that was to be used with the flags that confirm it, and what to do if the other is right.
func (f *file) ambiguous(line int, cause, reading, confirm, otherwise string) error {
	var rows strings.Builder
	for _, r := range slices.Concat([]row{f.header}, f.rows[:min(len(f.rows), 3)]) {
		if r.fields != nil {
			fmt.Fprintf(&rows, "\n  line %d: %s", r.line, list(r.fields))
		}
	}
	return f.at(line, fmt.Errorf("%s: %s.%s\nIf it is right to read it as %s, pass %s", cause, otherwise, &rows, reading, confirm))
}
