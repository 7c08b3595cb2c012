package edgefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/event"
)

// textEdges reads edge lists, adjacency lists, CSV and TSV.
type textEdges struct {
	layout
	converter *converter
	top       row  // the header, or else the first row
	numbered  bool // the ids are numbers
	openEnded bool // the header's last column stands for all further fields, as in JODIE's files
}

// headerless is the layout of a table with no header.
type headerless struct {
	sep      separator
	src, dst int
	width    int
}

func (r *Reader) openText() error {
	at, err := r.findLayout()
	if err != nil {
		return err
	}
	t := &textEdges{layout: at, top: at.header}
	r.description = fmt.Sprintf("fields between %s, a header in line %d", t.sep, t.header.line)
	if t.header.fields == nil {
		r.description = fmt.Sprintf("fields between %s, no header", t.sep)
		if len(t.rows) == 0 {
			r.description, r.read = "empty", func(*batcher) error { return t.scan(nil, false, func(*row) error { return nil }) }
			return nil
		}
		t.top = t.rows[0]
	}
	if t.sep == movieLens && len(t.top.fields) == 4 {
		r.declared.twoKinds = "MovieLens's users and movies"
	}
	t.lines.skipTo(t.header.line)
	t.rows = slices.DeleteFunc(t.rows, t.isRemark)
	width := max(2, len(t.top.fields))
	for _, row := range t.rows {
		width = max(width, len(row.fields))
	}
	t.converter, err = r.newConverter(t.textTable, t.header.fields, width)
	if err != nil {
		return t.lines.at(t.top.line, err)
	}
	if t.header.fields == nil {
		r.headerless = &headerless{t.sep, t.converter.at.src, t.converter.at.dst, width}
	}
	if r.opts.Adjacency {
		r.description, r.read = r.description+"; a node and its neighbours in each row", t.readAdjacency
		return nil
	}
	c := t.converter.at
	r.description += "; " + t.converter.describe(len(t.top.fields))
	if len(t.rows) > 0 && t.attributes(&t.rows[0]) != "" {
		r.description += ", but for any 'weight' in its braces"
	}
	if len(t.rows) >= 4 { // the first row may be a second header, and the last one totals
		ids := slices.Concat(columnOf(t.rows[1:len(t.rows)-1], c.src), columnOf(t.rows[1:len(t.rows)-1], c.dst))
		t.numbered = all(ids, func(id string) bool { return id == "" || isInteger(id) })
	}
	t.openEnded = strings.HasSuffix(field(t.header.fields, len(t.header.fields)-1), "features")
	onlyPairs := t.converter.endsOnly && len(t.top.fields) == 2 && c.src == 0 && len(t.sep) == 1 && r.settings.Records.SrcPrefix+r.settings.Records.DstPrefix == ""
	r.read = func(out *batcher) error {
		return t.scan(nil, false, func(row *row) error {
			if err := t.readRow(out, row); err != nil || !onlyPairs {
				return err
			}
			return t.readNumberedPairs(out, row)
		})
	}
	if r.declared.format != "" {
		r.description = r.declared.format + ": " + r.description
		return nil
	}
	return t.checkEnds(c, r.description)
}

// attributeWeight finds the weight in networkx's {'weight': 2.5} or {'weight': np.float64(2.5)}.
var attributeWeight = pattern(`['"]weight['"]: *(?:[\w.]+\()?([^,})]*)`)

// attributes returns networkx's braces, if the row has them and they are to be read.
func (t *textEdges) attributes(r *row) string {
	if len(r.fields) == 3 && r.fields[2][0] == '{' && t.converter.at.weight == absent && t.opts.Weight != none {
		return r.fields[2]
	}
	return ""
}

func (t *textEdges) readRow(out *batcher, r *row) error {
	at := &t.converter.at
	src, dst, weight := r.field(at.src), r.field(at.dst), ""
	// Most rows are two ends that start with a digit, and need no second look.
	if usual := len(r.fields) == len(t.top.fields) && at.src == 0 && src != "" && dst != "" && src[0]-'0' <= 9 && dst[0]-'0' <= 9; !usual {
		if skip, err := t.checkRow(r, src, dst); skip || err != nil {
			return err
		}
	}
	if braces := t.attributes(r); len(braces) > 2 {
		weight = field(attributeWeight().FindStringSubmatch(braces), 1)
	}
	r = t.converter.table.extend(r)
	return t.converter.convert(out, r, r.field(at.src), r.field(at.dst), weight)
}

// readNumberedPairs is a short cut for the rows of most large files. It reads on for as long as they are two numbers.
func (t *textEdges) readNumberedPairs(out *batcher, last *row) (err error) {
	text, e := t.lines.text, event.Event{Weight: 1}
	for text != "" && err == nil {
		gap := skipDigits(text, 0)
		if gap == 0 || text[gap] != t.sep[0] {
			break
		}
		end := skipDigits(text, gap+1)
		if end == gap+1 || text[end] != '\n' || end > event.MaxIDBytes {
			break
		}
		e.Src, e.Dst, text = text[:gap], text[gap+1:end], text[end+1:]
		t.lines.number++
		err = out.add(&e)
	}
	t.lines.text, last.line = text, t.lines.number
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
func (t *textEdges) isRemark(r row) bool {
	return hasCommentSign(r.fields[0]) && t.opts.Comments == "" && len(r.fields) != len(t.top.fields) && (t.sep == blanks || len(r.fields) == 1)
}

// checkRow looks at a row that may be no edge.
func (t *textEdges) checkRow(r *row, src, dst string) (skip bool, err error) {
	fields, width := r.fields, len(t.top.fields)
	hasHeader, confirmed := t.header.fields != nil, t.opts.Header || t.opts.NoHeader
	switch {
	case t.isRemark(*r):
		return true, nil
	case hasCommentSign(fields[0]) && t.opts.Comments == "" && (!hasHeader || t.numbered && t.converter.at.src == 0):
		return false, fmt.Errorf("%s may be a comment or an edge: pass --comments '%c' or --comments none", list(fields), fields[0][0])
	case hasHeader && slices.Equal(fields, t.header.fields): // files were joined
		return true, nil
	case hasHeader && len(fields) == width && all(fields, func(name string) bool { return slices.Contains(t.header.fields, name) }) && src != dst && !confirmed:
		return false, fmt.Errorf("%s looks like the header of a joined file, in another order: give the files one by one, or pass --header if it is an edge", list(fields))
	case r.width == 1 && width > 1 || r.width == 1 && t.converter.at.src >= 0:
		return false, fmt.Errorf("an edge needs two ends with %s between them, but the line is %s: pass --separator if something else "+
			"stands between them, or %s", t.sep, list(fields), adjacency)
	case t.numbered && !confirmed && (isTotal(src) || isTotal(fields[0]) && isNumber(t.rows[0].field(0))):
		return false, fmt.Errorf("%s looks like a row of totals: remove it, or pass --header or --no-header if it is an edge", list(fields))
	case !confirmed && hasHeader && len(t.rows) > 0 && r.line == t.rows[0].line && src != "" &&
		(t.numbered && len(t.rows) >= 10 && !hasDigit(src+dst) || src == dst && normal(src) == ""):
		return false, fmt.Errorf("%s may be a second header, as it is unlike the other ids: remove it, or pass --header if it is an edge", list(fields))
	case t.sep == blanks && len(fields) > 3 && fields[len(fields)-1][0] == '{' && !t.opts.namesEnds():
		return false, errors.New("there are more than two fields before the braces: an id holds a space, so save the file with tabs or commas")
	case len(fields) == width || r.width == t.top.width && !hasHeader:
	case hasHeader && (len(fields) > width && !t.openEnded || len(fields) < width && t.sep == blanks),
		// Only a weight and a time may come and go. Anything else is the pieces of an id, or more neighbours.
		!hasHeader && !t.opts.namesEnds() && (len(fields) > 4 || slices.ContainsFunc(fields[min(2, len(fields)):], isWord)):
		return false, fmt.Errorf("the row has %d fields with %s between them, where the first has %d: put quotes around an id that holds one, "+
			"or pass --separator; or %s", r.width, t.sep, t.top.width, adjacency)
	}
	return false, nil
}

// readAdjacency takes all fields after the first for neighbours. The first may end in a colon. A field that is a list
// of numbers is cut too, and so is the second of two fields if it holds commas, or no row has more fields.
func (t *textEdges) readAdjacency(out *batcher) error {
	var ids []string
	arePairs := all(t.rows, func(r row) bool { return len(r.fields) <= 2 })
	return t.scan(nil, false, func(r *row) error {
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
			if err := t.converter.convert(out, t.converter.table.extend(r), ids[0], neighbour, ""); err != nil {
				return err
			}
		}
		return nil
	})
}
