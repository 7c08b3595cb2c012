package edgefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/event"
)

// openText reads edge lists, adjacency lists, CSV and TSV.
func (f *file) openText() error {
	if err := f.findLayout(); err != nil {
		return err
	}
	switch {
	case f.header.fields != nil:
		f.top, f.description = f.header, fmt.Sprintf("fields between %s, a header in line %d", f.sep, f.header.line)
	case len(f.rows) > 0:
		f.top, f.description = f.rows[0], fmt.Sprintf("fields between %s, no header", f.sep)
	default:
		f.description, f.readRow = empty, func(*batcher, *row) error { return nil }
		return nil
	}
	if f.sep == movieLens && len(f.top.fields) == 4 {
		f.declared.twoKinds = "MovieLens's users and movies"
	}
	f.skipTo(f.header.line)
	f.rows, f.width = slices.DeleteFunc(f.rows, f.isRemark), max(2, len(f.top.fields))
	for _, row := range f.rows {
		f.width = max(f.width, len(row.fields))
	}
	if err := f.findColumns(); err != nil {
		return f.at(f.top.line, err)
	}
	if f.opts.Adjacency {
		f.description, f.readRow = f.description+"; a node and its neighbours in each row", f.adjacencyReader()
		return nil
	}
	c := f.cols
	f.description, f.readRow = f.description+"; "+f.describe(len(f.top.fields)), f.readText
	if len(f.rows) > 0 && f.attributes(&f.rows[0]) != "" {
		f.description += ", but for any 'weight' in its braces"
	}
	if len(f.rows) >= 4 { // the first row may be a second header, and the last one totals
		ids := slices.Concat(columnOf(f.rows[1:len(f.rows)-1], c.src), columnOf(f.rows[1:len(f.rows)-1], c.dst))
		f.numbered = all(ids, func(id string) bool { return id == "" || isInteger(id) })
	}
	f.onlyPairs = f.endsOnly && len(f.top.fields) == 2 && c.src == 0 && c.dst == 1 && len(f.sep) == 1 && f.own.SrcPrefix+f.own.DstPrefix == ""
	if f.declared.format != "" {
		f.description = f.declared.format + ": " + f.description
		return nil
	}
	return f.checkEnds(c, f.description)
}

// attributeWeight finds the weight in networkx's {'weight': 2.5} or {'weight': np.float64(2.5)}.
var attributeWeight = pattern(`['"]weight['"]: *(?:[\w.]+\()?([^,})]*)`)

// attributes returns networkx's braces, if the row has them and they are to be read.
func (f *file) attributes(r *row) string {
	if len(r.fields) == 3 && r.fields[2][0] == '{' && f.cols.weight == absent && f.opts.Weight != none {
		return r.fields[2]
	}
	return ""
}

func (f *file) readText(out *batcher, r *row) error {
	at := &f.cols
	src, dst, weight := r.field(at.src), r.field(at.dst), ""
	// Most rows are two ends that start with a digit, and need no second look.
	if usual := len(r.fields) == len(f.top.fields) && at.src == 0 && src != "" && dst != "" && src[0]-'0' <= 9 && dst[0]-'0' <= 9; !usual {
		if skip, err := f.checkRow(r, src, dst); skip || err != nil {
			return err
		}
	}
	if (hasExponent(src) || hasExponent(dst)) && !f.opts.namesEnds() {
		return fmt.Errorf("%s %s, or pass --src %d --dst %d if it is right", list(r.fields), exponentFault, at.src+1, at.dst+1)
	}
	if braces := f.attributes(r); len(braces) > 2 {
		weight = field(attributeWeight().FindStringSubmatch(braces), 1)
	}
	if err := f.convert(out, r, src, dst, weight); err != nil || !f.onlyPairs {
		return err
	}
	return f.readNumberedPairs(out, r)
}

// readNumberedPairs is a short cut for the rows of most large files. It reads on for as long as they are two numbers.
func (f *file) readNumberedPairs(out *batcher, last *row) (err error) {
	text, e := f.text, event.Event{Weight: 1}
	for text != "" && err == nil {
		gap := skipDigits(text, 0)
		if gap == 0 || text[gap] != f.sep[0] {
			break
		}
		end := skipDigits(text, gap+1)
		if end == gap+1 || text[end] != '\n' || end > event.MaxIDBytes {
			break
		}
		e.Src, e.Dst, text = text[:gap], text[gap+1:end], text[end+1:]
		f.number++
		err = out.add(&e)
	}
	f.text, last.line = text, f.number
	return err
}

// skipDigits needs no bound, as a chunk ends in a line break.
func skipDigits(text string, i int) int {
	for text[i]-'0' <= 9 {
		i++
	}
	return i
}

// isRemark knows a comment like "#to do", with no space after its sign, by its number of fields.
func (f *file) isRemark(r row) bool {
	return hasCommentSign(r.fields[0]) && f.opts.Comments == "" && len(r.fields) != len(f.top.fields) && (f.sep == blanks || len(r.fields) == 1)
}

// checkRow looks at a row that may be no edge.
func (f *file) checkRow(r *row, src, dst string) (skip bool, err error) {
	fields, width := r.fields, len(f.top.fields)
	hasHeader, confirmed := f.header.fields != nil, f.opts.Header || f.opts.NoHeader
	isOpenEnded := strings.HasSuffix(field(f.header.fields, width-1), "features") && f.constants == nil // it stands for all further fields, as in JODIE's files
	isNames := hasHeader && slices.Contains(f.header.fields, fields[0])
	switch {
	case f.isRemark(*r):
		return true, nil
	case hasCommentSign(fields[0]) && f.opts.Comments == "" && (!hasHeader || f.numbered && f.cols.src == 0):
		return false, fmt.Errorf("%s may be a comment or an edge: pass --comments '%c' or --comments none", list(fields), fields[0][0])
	case isNames && slices.Equal(fields, f.header.fields): // files were joined
		return true, nil
	case isNames && len(fields) == width && all(fields, func(name string) bool { return slices.Contains(f.header.fields, name) }) && src != dst && !confirmed:
		return false, fmt.Errorf("%s looks like the header of a joined file, in another order: give the files one by one, or pass --header if it is an edge", list(fields))
	case r.width == 1 && width > 1 || r.width == 1 && f.cols.src >= 0:
		return false, fmt.Errorf("an edge needs two ends with %s between them, but the line is %s: pass --separator if something else "+
			"stands between them, or %s", f.sep, list(fields), adjacency)
	case f.numbered && !confirmed && (isTotal(src) || isTotal(fields[0]) && isNumber(f.rows[0].field(0))):
		return false, fmt.Errorf("%s looks like a row of totals: remove it, or pass --header or --no-header if it is an edge", list(fields))
	case !confirmed && hasHeader && len(f.rows) > 0 && r.line == f.rows[0].line && src != "" &&
		(f.numbered && len(f.rows) >= 10 && !hasDigit(src+dst) || src == dst && normal(src) == ""):
		return false, fmt.Errorf("%s may be a second header, as it is unlike the other ids: remove it, or pass --header if it is an edge", list(fields))
	case f.sep == blanks && len(fields) > 3 && fields[len(fields)-1][0] == '{' && !f.opts.namesEnds():
		return false, errors.New("there are more than two fields before the braces: an id holds a space, so save the file with tabs or commas")
	case len(fields) == width || r.width == f.top.width && !hasHeader:
	case hasHeader && (len(fields) > width && !isOpenEnded || len(fields) < width && f.sep == blanks),
		// Only a weight and a time may come and go. Anything else is the pieces of an id, or more neighbours.
		!hasHeader && !f.opts.namesEnds() && (len(fields) > 4 || slices.ContainsFunc(fields[min(2, len(fields)):], isWord)):
		return false, fmt.Errorf("the row has %d fields with %s between them, where the first has %d: put quotes around an id that holds one, "+
			"or pass --separator; or %s", r.width, f.sep, f.top.width, adjacency)
	}
	return false, nil
}

// adjacencyReader takes all fields after the first for neighbours. The first may end in a colon. A field that is a list
// of numbers is cut too, and so is the second of two fields if it holds commas, or no row has more fields.
func (f *file) adjacencyReader() func(*batcher, *row) error {
	var ids []string
	arePairs := all(f.rows, func(r row) bool { return len(r.fields) <= 2 })
	return func(out *batcher, r *row) error {
		ids = ids[:0]
		for i, text := range r.fields {
			if i == 0 {
				node, rest, _ := strings.Cut(text+" ", ": ")
				ids = append(ids, strings.TrimSpace(node))
				text = strings.TrimSpace(rest)
			}
			pieces := splitList(text)
			switch {
			case all(pieces, isInteger):
				ids = append(ids, pieces...)
			case i == 1 && len(r.fields) == 2 && strings.ContainsAny(text, ",["):
				for piece := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
					ids = append(ids, strings.Trim(piece, ` '"`))
				}
			case i == 1 && arePairs:
				ids = append(ids, pieces...)
			default:
				ids = append(ids, text)
			}
		}
		for _, neighbour := range ids[1:] {
			if err := f.convert(out, r, ids[0], neighbour, ""); err != nil {
				return err
			}
		}
		return nil
	}
}
