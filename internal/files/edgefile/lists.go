package edgefile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"example.com/treeline/event"
)

var (
	idNames    = []string{"id", "nodeid", "node", "vertex", "userid", "user", "accountid", "ids", "nodes", "name"}
	labelNames = []string{"label", "labels", "class", "category", "community", "group", "target", "type"}
)

// ReadIDs reads a list of nodes, each once and in the order given: an id a line, or a table whose header
// names a column id or node. The ids are taken as they are, so they must have their prefixes.
func ReadIDs(ctx context.Context, path string) (ids []string, err error) {
	seen := map[string]bool{}
	err = new(nodeList).read(ctx, path, nil, func(n listedNode) {
		if !seen[n.id] {
			ids, seen[n.id] = append(ids, n.id), true
		}
	})
	return ids, err
}

// ReadLabels reads the classes of nodes: rows of an id and one or more classes, or a table whose header
// names the two columns. A node may have several rows.
func ReadLabels(ctx context.Context, path string) (map[string][]string, error) {
	labels := map[string][]string{}
	err := (&nodeList{valueNames: labelNames, anyName: true}).read(ctx, path, nil, func(n listedNode) {
		for _, class := range n.values {
			labels[n.id] = append(labels[n.id], strings.Clone(class))
		}
	})
	for id, classes := range labels {
		slices.Sort(classes)
		labels[id] = slices.Compact(classes)
	}
	return labels, err
}

// nodeList reads a table of ids, and perhaps of a value for each.
type nodeList struct {
	valueNames []string // what the values' column may be called; nil if there is none
	anyName    bool     // it may also be the only other column, or have no header
	pairs      bool     // where there are columns src and dst, those take the place of the id

	lines     *lines
	valueType parquet.Type // in a Parquet file
}

type listedNode struct {
	id     string
	dst    string // if the row is a pair, whose src is id
	isPair bool
	values []string // valid during the call
	quoted bool     // the value is a JSON string
	line   int
}

func (n *nodeList) read(ctx context.Context, path string, stdin io.Reader, use func(listedNode)) error {
	parts, err := listParts(path)
	for i := 0; err == nil && i < len(parts); i++ {
		err = n.readPart(ctx, parts[i], stdin, use)
	}
	return err
}

func (n *nodeList) readPart(ctx context.Context, p part, stdin io.Reader, use func(listedNode)) (err error) {
	n.lines, err = openLines(ctx, p, stdin, func(int64) {})
	if err != nil {
		return err
	}
	defer n.lines.stop()
	add := func(node listedNode) error {
		if err := event.CheckID(node.id); err != nil {
			return err
		}
		if node.isPair {
			if err := event.CheckID(node.dst); err != nil {
				return fmt.Errorf("dst: %w", err)
			}
			node.dst = strings.Clone(node.dst)
		}
		if n.valueNames != nil && field(node.values, 0) == "" {
			return fmt.Errorf("the node %s has no %s", event.Quote(node.id), n.valueNames[0])
		}
		node.id = strings.Clone(node.id)
		use(node)
		return nil
	}
	if first := n.table(wholeLine).sample(1); len(first) > 0 && startsJSON(first[0].field(0)) {
		return n.table(wholeLine).scan(nil, false, func(r *row) error { return n.readObject(r.fields[0], add) })
	}
	t, header, err := n.openTable()
	if err != nil {
		return err
	}
	id, value, err := n.chooseColumns(header.fields)
	if err != nil {
		return n.lines.at(header.line, err)
	}
	if file, ok := t.(*parquetTable); ok && value != absent {
		n.valueType = file.Columns[value].Type
	}
	_, dst := n.endColumns(header.fields)
	return t.scan([]int{id, value, dst}, false, func(r *row) error {
		switch {
		case len(r.fields) == 1 && strings.Trim(r.fields[0], ",; \t") == "" && n.lines.parquet == nil, slices.Equal(r.fields, header.fields):
			return nil
		case header.fields != nil && len(r.fields) > len(header.fields):
			return fmt.Errorf("the row has %d fields, and the header %d", len(r.fields), len(header.fields))
		case n.lines.parquet != nil && value != absent && t.(*parquetTable).Columns[value].IsList:
			node := listedNode{id: r.field(id), line: r.line}
			for _, item := range gjson.Parse(r.field(value)).Array() {
				node.values = append(node.values, textOf(item))
			}
			return add(node)
		case value == absent:
			return add(listedNode{id: r.field(id), values: r.fields[1:], line: r.line})
		}
		return add(listedNode{id: r.field(id), dst: r.field(dst), isPair: dst != absent, values: []string{r.field(value)}, line: r.line})
	})
}

func (n *nodeList) readObject(line string, add func(listedNode) error) error {
	if line[0] != '{' || !json.Valid([]byte(line)) {
		return errors.New("the line is not one JSON object")
	}
	names, texts, values := membersOf(line)
	found := named(names, idNames...)
	src, dst := n.endColumns(names)
	if src != absent {
		found = []int{src}
	}
	if len(found) == 0 || values[found[0]].Type != gjson.String && !isInteger(texts[found[0]]) {
		return errors.New(`the object needs a string or an integer as its member "id"`)
	}
	node := listedNode{id: texts[found[0]], dst: field(texts, dst), isPair: dst != absent, line: n.lines.number}
	if found := named(names, n.valueNames...); len(found) > 0 {
		node.quoted = values[found[0]].Type == gjson.String
		for _, value := range values[found[0]].Array() {
			node.values = append(node.values, textOf(value))
		}
	}
	return add(node)
}

func (n *nodeList) table(sep separator) textTable { return textTable{n.lines, sep, &Options{}} }

// openTable leaves the table under its header, which has no fields if there is none.
func (n *nodeList) openTable() (t table, header row, err error) {
	if n.lines.parquet != nil {
		file, err := openParquetTable(n.lines)
		if err != nil {
			return nil, row{}, err
		}
		return file, row{fields: file.names}, nil
	}
	sep, header, err := n.findLayout()
	n.lines.skipTo(header.line)
	return n.table(sep), header, err
}

func (n *nodeList) findLayout() (sep separator, header row, err error) {
	namesID := func(r row) bool { return n.idColumn(r.fields) != absent }
	for _, sep := range separators {
		rows := n.table(sep).sample(titleRows)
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
		sep = likeliestSeparator(n.lines, &Options{}, separators)
		if rows := n.table(sep).sample(sampleRows); len(rows) > 1 && !isNumber(rows[0].field(0)) && every(rows[1:], 0, isNumber) {
			err = n.lines.at(rows[0].line, fmt.Errorf("%s may be a header or a title: remove it, or name the columns id and %s", list(rows[0].fields), n.valueNames[0]))
		}
		return sep, row{}, err
	}
	// Each line is one id, unless every line is cut by the same separator.
	sep, whole := wholeLine, n.table(wholeLine).sample(titleRows)
	for _, other := range []separator{"\t", ";", ",", blanks} {
		rows := n.table(other).sample(titleRows)
		switch {
		case len(rows) == 0:
		case every(rows, 1, func(s string) bool { return s != "" }) && (other != blanks || every(rows, 0, isInteger)):
			return sep, row{}, n.lines.at(rows[0].line, fmt.Errorf("each line has several fields with %s between them: "+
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

// endColumns returns those of a pair, or absent twice.
func (n *nodeList) endColumns(names []string) (src, dst int) {
	sources, targets := named(names, "src"), named(names, "dst")
	if !n.pairs || len(sources) == 0 || len(targets) == 0 {
		return absent, absent
	}
	return sources[0], targets[0]
}

func (n *nodeList) idColumn(names []string) int {
	if src, _ := n.endColumns(names); src != absent {
		return src
	}
	if found := named(names, idNames...); len(found) > 0 {
		return found[0]
	}
	if len(names) == 2 && names[0] == "" { // pandas: an index and one column
		return 1
	}
	return absent
}

// chooseColumns gives no column of values where there is no header: they are then all fields after the first.
func (n *nodeList) chooseColumns(names []string) (id, value int, err error) {
	id = n.idColumn(names)
	switch {
	case len(names) <= 1 && (n.valueNames == nil || n.anyName):
		return 0, absent, nil
	case id == absent && n.valueNames == nil:
		return 0, 0, fmt.Errorf("none of the columns %s is named id", list(names))
	case n.valueNames == nil:
		return id, absent, nil
	}
	others := slices.DeleteFunc(titled(names), func(i int) bool { return i == id })
	if len(others) != 1 || !n.anyName {
		others = named(names, n.valueNames...)
	}
	if len(others) != 1 || id == absent {
		return 0, 0, fmt.Errorf("it needs a header with one column id and one column %s, and has the columns [%s]", n.valueNames[0], list(names))
	}
	return id, others[0], nil
}
