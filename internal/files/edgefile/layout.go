package edgefile

import (
	"fmt"
	"slices"
	"strings"
)

// layout is where a text table starts and how its rows are cut.
type layout struct {
	textTable
	header row   // with no fields where there is none
	rows   []row // the first ones under it
}

// findLayout looks for a header that names the ends, and else for the separator of a table that may have none.
func (r *Reader) findLayout() (layout, error) {
	opts := &r.opts
	candidates, err := parseSeparator(opts.Separator)
	if err != nil {
		return layout{}, err
	}
	if r.declared.format != "" && opts.Separator == "" {
		candidates = []separator{blanks, ","}
	}
	for _, sep := range candidates {
		at := layout{textTable: textTable{r.lines, sep, opts}}
		i := slices.IndexFunc(at.sample(titleRows), func(row row) bool { return r.isHeader(row.fields) })
		if opts.NoHeader || i < 0 || i > 0 && opts.Header {
			continue
		}
		at.rows = at.sample(sampleRows)
		found, err := at.takeHeader(i)
		if found || err != nil {
			return at, err
		}
	}
	at := layout{textTable: textTable{r.lines, likeliestSeparator(r.lines, opts, candidates), opts}}
	at.rows = at.sample(sampleRows)
	if len(at.rows) == 0 {
		return at, nil
	}
	first := at.rows[0]
	commented := row{line: r.lines.number}
	err = (&splitter{sep: at.sep}).split(&commented, r.declared.lastComment, new(lines))
	switch {
	case opts.NoHeader || opts.Comments == "" && !opts.Header && hasCommentSign(first.fields[0]): // checkRow asks about that
	case opts.Header || isPlainHeader(at.rows):
		at.header, at.rows = first, at.rows[1:]
	case err == nil && len(commented.fields) == len(first.fields) && r.isHeader(commented.fields):
		at.header = commented
	default:
		if cause := unlikeTheRest(at.rows); cause != "" {
			return at, at.ambiguous(first.line, fmt.Sprintf("%s may be a header or a title, as %s", list(first.fields), cause), "an edge", "--no-header",
				fmt.Sprintf("pass --header (with --src and --dst) if it names the columns, or --skip %d if it is a title", first.line))
		}
	}
	return at, nil
}

// isHeader reports whether a row holds the names of both ends, or a name that a flag gives.
func (r *Reader) isHeader(fields []string) bool {
	pairs, _ := endsByName(fields)
	has := func(field string) bool {
		return len(named(fields, field)) > 0 || len(fields) > 1 && len(readBy(field, fields)) > 0
	}
	if len(pairs) > 0 || idPair(fields) != nil || has(r.settings.Records.SrcField) && has(r.settings.Records.DstField) {
		return true
	}
	return len(fields) > 1 && slices.ContainsFunc([]string{r.opts.Src, r.opts.Dst, r.opts.Op, r.opts.Weight, r.opts.Time}, func(flag string) bool {
		return flag != none && !isInteger(flag) && len(named(fields, flag)) > 0
	})
}

// takeHeader makes rows[i], which has the names of a header, the header, unless its words are ids or a sentence.
func (at *layout) takeHeader(i int) (found bool, err error) {
	header, above, below := at.rows[i], at.rows[:i], at.rows[i+1:]
	pairs, couldBeIDs := endsByName(header.fields)
	numbered := len(below) > 0 && every(below, 0, isNumber)
	switch {
	case at.opts.Header:
	case couldBeIDs && at.opts.Src == "" && resemblesIDs(header, pairs[0], at.rows):
		if i > 0 {
			return false, nil
		}
		return false, at.ambiguous(header.line, list(header.fields)+" may be a header or an edge, as the ids below look alike", "a header", "--header", "pass --no-header")
	case at.sep == blanks && len(header.fields) > 3 && len(below) > 0 && len(below[0].fields) != len(header.fields):
		return false, nil // a sentence with "from" and "to" in it
	case i == 0 || header.afterGap && len(above) < 10 && !isNumber(above[0].field(0)):
	case slices.ContainsFunc(above, func(r row) bool {
		return len(r.fields) == len(header.fields) && !slices.Contains(r.fields[1:], "") && (!numbered || isNumber(r.fields[0]))
	}):
		return false, at.ambiguous(header.line, list(header.fields)+" looks like a header, but the lines above it look like edges",
			"a header under a title", fmt.Sprint("--skip ", header.line-1), "pass --no-header if all are edges")
	}
	at.header, at.rows = header, below
	return true, nil
}

// spacedEnds matches a row whose commas or tabs come only after two ends with spaces between them.
var spacedEnds = pattern(`^\s*(\d+ +\d+(\s|$)|[^\s,;|]+ +[^\s,;|]+ +(\{|\d+,\d+(\s|$)|[\d,.]+,[\d.]+(\s|$)))`)

// likeliestSeparator is the first that cuts at least half of the first rows in two.
func likeliestSeparator(l *lines, opts *Options, candidates []separator) separator {
	if len(candidates) == 1 {
		return candidates[0]
	}
	if line, _ := l.peek(); spacedEnds().MatchString(line) {
		return blanks
	}
	for _, sep := range candidates {
		rows := textTable{l, sep, opts}.sample(titleRows)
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
func (at *layout) ambiguous(line int, cause, reading, confirm, otherwise string) error {
	var rows strings.Builder
	for _, r := range slices.Concat([]row{at.header}, at.rows[:min(len(at.rows), 3)]) {
		if r.fields != nil {
			fmt.Fprintf(&rows, "\n  line %d: %s", r.line, list(r.fields))
		}
	}
	return at.lines.at(line, fmt.Errorf("%s: %s.%s\nIf it is right to read it as %s, pass %s", cause, otherwise, &rows, reading, confirm))
}
