package edgefile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/event"
)

var idNames = []string{"id", "nodeid", "node", "vertex", "userid", "user", "accountid", "ids", "nodes", "name"}

// nodeTable reads a file or a folder in which each row is a node, perhaps with a value: as text, JSON or Parquet.
type nodeTable struct {
	opts       Options
	valueNames []string // what the values' column may be called; nil if there is none
	anyName    bool     // it may also be the only other column, or have no header
	isTimed    bool     // the values are times
	pairs      bool     // where there are columns src and dst, those take the place of the id
	begin      func()   // if set, it is called for each file, all columns are read, and the values may be missing

	*table
	id, dst, value int               // the columns of the present row
	layouts        map[string][3]int // those three, by an object's members
	times          *spelling[int64]
}

// read calls use with each row, and a copy of its id.
func (n *nodeTable) read(ctx context.Context, path string, use func(id string, r *row) error) error {
	parts, err := listParts(path)
	for i := 0; err == nil && i < len(parts); i++ {
		err = n.readPart(ctx, parts[i], use)
	}
	return err
}

func (n *nodeTable) readPart(ctx context.Context, p part, use func(id string, r *row) error) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if n.table, err = openTable(ctx, p, n.opts.Stdin, func(int64) {}); err != nil {
		return err
	}
	if err := n.findLayout(); err != nil {
		return err
	}
	columns := []int{n.id, n.dst, n.value}
	if n.begin != nil {
		columns = append(titled(n.header.fields), n.id)
		n.begin()
	}
	if n.isTimed {
		n.times.tell(&n.opts.DayFirst, &n.opts.MonthFirst)
		times := n.column(n.value)
		if n.sep == members {
			times = n.values(func(r *row) string { return r.field(n.columnsOf(r).value) })
		}
		if n.times, err = newTimes(&n.opts, times, "COLUMN"); err != nil {
			return n.at(0, err)
		}
	}
	return n.scan(columns, func(r *row) error {
		id := r.field(n.columnsOf(r).id)
		switch {
		case n.sep == members && !strings.HasPrefix(r.json(n.id), `"`) && !isInteger(id):
			return errors.New(`the object needs a string or an integer as its member "id"`)
		case n.isTyped():
		case len(r.fields) == 1 && strings.Trim(r.fields[0], ",; \t") == "", slices.Equal(r.fields, r.names): // files were joined
			return nil
		case len(r.fields) == 1 && strings.HasPrefix(r.fields[0], "```"): // pasted from Markdown
			return nil
		case r.names != nil && len(r.fields) > len(r.names):
			return fmt.Errorf("the row has %d fields, and the header %d", len(r.fields), len(r.names))
		}
		if err := event.CheckID(id); err != nil {
			return err
		}
		return use(strings.Clone(id), r)
	})
}

func (n *nodeTable) isTyped() bool { return n.parquet != nil || n.sep == members }

// columnsOf finds the columns anew for an object, unless one with the same members has been met.
func (n *nodeTable) columnsOf(r *row) *nodeTable {
	const mostLayouts = 4096
	if n.sep != members {
		return n
	}
	key := strings.Join(r.names, "\xff") // which no name holds
	if at, isKnown := n.layouts[key]; isKnown {
		n.id, n.dst, n.value = at[0], at[1], at[2]
	} else if n.findColumns(r.names); len(n.layouts) < mostLayouts && len(key) < mostLayouts {
		n.layouts[strings.Clone(key)] = [3]int{n.id, n.dst, n.value}
	}
	return n
}

func (n *nodeTable) findColumns(names []string) {
	n.id, n.dst, n.value = firstNamed(names, idNames...), absent, firstNamed(names, n.valueNames...)
	if n.pairs && firstNamed(names, "src") != absent && firstNamed(names, "dst") != absent {
		n.id, n.dst = firstNamed(names, "src"), firstNamed(names, "dst")
	} else if n.id == absent && len(names) == 2 && names[0] == "" { // pandas: an index and one column
		n.id = 1
	}
}

// findLayout leaves the table under its header, if it has one, and chooses the columns.
func (n *nodeTable) findLayout() (err error) {
	if first := n.sample(1); n.parquet == nil && len(first) > 0 && startsJSON(first[0].field(0)) {
		n.sep, n.layouts = members, map[string][3]int{}
		return nil
	}
	if n.parquet == nil {
		if n.sep, n.header, err = n.findHeader(); err != nil {
			return err
		}
		n.skipTo(n.header.line)
	}
	names := n.header.fields
	n.findColumns(names)
	values := slices.DeleteFunc(titled(names), func(i int) bool { return i == n.id })
	if len(values) != 1 || !n.anyName {
		values = named(names, n.valueNames...)
	}
	switch {
	case len(names) <= 1 && (n.valueNames == nil || n.anyName):
		n.id = 0
	case len(names) == 0 && n.begin != nil:
		return n.at(0, errors.New("it needs a header with a column id and a column for each attribute"))
	case n.valueNames == nil || n.begin != nil:
		if n.id == absent {
			return n.at(n.header.line, fmt.Errorf("it needs a header with a column id, and has the columns [%s]", list(names)))
		}
	case len(values) != 1 || n.id == absent:
		return n.at(n.header.line, fmt.Errorf("it needs a header with one column id and one column %s, and has the columns [%s]", n.valueNames[0], list(names)))
	default:
		n.value = values[0]
	}
	return nil
}

func (n *nodeTable) findHeader() (sep separator, header row, err error) {
	namesID := func(r row) bool {
		n.findColumns(r.fields)
		return n.id != absent
	}
	for _, sep := range separators {
		rows := n.cutAt(sep).sample(titleRows)
		i := slices.IndexFunc(rows, namesID)
		if i < 0 || len(rows[i].fields) == 1 || n.valueNames == nil && (sep == blanks || sep == movieLens) {
			continue
		}
		// A header stands first, or under a title that is set apart or does not fill its row.
		if i == 0 || rows[i].afterGap || len(rows[i-1].fields) < len(rows[i].fields) {
			return sep, rows[i], nil
		}
	}
	if n.valueNames != nil {
		sep = n.likeliestSeparator(separators)
		if rows := n.cutAt(sep).sample(sampleRows); len(rows) > 1 && !isNumber(rows[0].field(0)) && every(rows[1:], 0, isNumber) {
			err = n.at(rows[0].line, fmt.Errorf("%s may be a header or a title: remove it, or name the columns id and %s", list(rows[0].fields), n.valueNames[0]))
		}
		return sep, row{}, err
	}
	// Each line is one id, unless every line is cut by the same separator.
	sep, whole := wholeLine, n.cutAt(wholeLine).sample(titleRows)
	for _, other := range []separator{"\t", ";", ",", blanks} {
		rows := n.cutAt(other).sample(titleRows)
		switch {
		case len(rows) == 0:
		case every(rows, 1, func(s string) bool { return s != "" }) && (other != blanks || every(rows, 0, isInteger)):
			return sep, row{}, n.at(rows[0].line, fmt.Errorf("each line has several fields with %s between them: "+
				"give one id a line, in quotes if it holds that sign, or add a header that names a column id", other))
		case every(whole, 0, func(s string) bool { return strings.HasSuffix(s, string(other)) }):
			sep, whole = other, rows
		}
	}
	i := slices.IndexFunc(whole, namesID)
	if i == 0 || i > 0 && (whole[i].afterGap || i == 1 && len(whole) > 2 && strings.Contains(whole[0].field(0), " ") && every(whole[2:], 0, isInteger)) {
		header = whole[i]
	}
	return sep, header, nil
}
