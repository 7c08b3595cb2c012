package edgefile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/event"
)

var (
	idNames    = []string{"id", "nodeid", "node", "vertex", "userid", "user", "accountid", "ids", "nodes", "name"}
	labelNames = []string{"label", "labels", "class", "category", "community", "group", "target", "type"}
)

// wholeLine is a separator that no text holds.
const wholeLine separator = 0x1f

// ReadIDs reads a list of nodes, each once and in the order given: an id a line, or a table whose header
// names a column id or node. The ids are taken as they are, so they must have their prefixes.
func ReadIDs(ctx context.Context, path string) ([]string, error) {
	var ids []string
	seen := map[string]bool{}
	err := readList(ctx, path, false, func(id string, _ []string) {
		if !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	})
	return ids, err
}

// ReadLabels reads the classes of nodes: rows of an id and one or more classes, or a table whose header
// names the two columns. A node may have several rows.
func ReadLabels(ctx context.Context, path string) (map[string][]string, error) {
	labels := map[string][]string{}
	err := readList(ctx, path, true, func(id string, classes []string) {
		for _, class := range classes {
			labels[id] = append(labels[id], strings.Clone(class))
		}
	})
	for id, classes := range labels {
		slices.Sort(classes)
		labels[id] = slices.Compact(classes)
	}
	return labels, err
}

// nodeList is the layout of a list.
type nodeList struct {
	layout
	id, label int
}

func readList(ctx context.Context, path string, labelled bool, use func(id string, classes []string)) error {
	l, err := openLines(ctx, path, nil, nil)
	if err != nil {
		return err
	}
	defer l.stop()
	if err := l.checkText(); err != nil {
		return err
	}
	if first := sample(l, wholeLine, (&Options{}).isComment, 1); len(first) > 0 && startsJSON(first[0].field(0)) {
		return readJSONList(l, labelled, use)
	}
	nodes, err := findListLayout(l, labelled)
	if err != nil {
		return err
	}
	l.skipTo(nodes.header.line)
	s, opts := splitter{sep: nodes.sep}, &Options{}
	for {
		line, ok := l.next()
		if !ok {
			return l.failure()
		}
		if opts.isComment(line) || strings.Trim(line, ",; \t") == "" {
			continue
		}
		number := l.number
		fields, err := s.split(line, l)
		if err != nil {
			return l.at(number, err)
		}
		id, classes := field(fields, nodes.id), fields[min(1, len(fields)):]
		if nodes.label != absent {
			classes = []string{field(fields, nodes.label)}
		}
		if nodes.header.fields != nil && len(fields) > len(nodes.header.fields) {
			return l.at(number, fmt.Errorf("the row has %d fields, and the header %d", len(fields), len(nodes.header.fields)))
		}
		if err := checkNode(id, classes, labelled); err != nil {
			return l.at(number, err)
		}
		use(strings.Clone(id), classes)
	}
}

func checkNode(id string, classes []string, labelled bool) error {
	err := event.CheckID(id)
	if err == nil && labelled && field(classes, 0) == "" {
		err = fmt.Errorf("the node %s has no label", event.Quote(id))
	}
	return err
}

func findListLayout(l *lines, labelled bool) (nodeList, error) {
	isComment := (&Options{}).isComment
	for _, sep := range separators {
		rows := sample(l, sep, isComment, titleRows)
		i := slices.IndexFunc(rows, func(r row) bool { return idColumn(r.fields) != absent })
		if i < 0 || len(rows[i].fields) == 1 || sep == blanks && !labelled {
			continue
		}
		// A header stands first, or under a title that is set apart or does not fill its row.
		if i == 0 || rows[i].afterGap || len(rows[i-1].fields) < len(rows[i].fields) {
			return withHeader(l, layout{sep: sep, header: rows[i]}, labelled)
		}
	}
	if labelled {
		nodes := nodeList{layout{sep: (&table{lines: l, opts: &Options{}}).likeliest(separators)}, 0, absent}
		if rows := sample(l, nodes.sep, isComment, sampleRows); len(rows) > 1 && !isNumber(rows[0].field(0)) && every(rows[1:], 0, isNumber) {
			return nodes, l.at(rows[0].line, fmt.Errorf("%s may be a header or a title: remove it, or name the columns id and label", list(rows[0].fields)))
		}
		return nodes, nil
	}
	return findSingleColumn(l, isComment)
}

func idColumn(names []string) int {
	if found := named(names, idNames...); len(found) > 0 {
		return found[0]
	}
	if len(names) == 2 && names[0] == "" { // pandas: an index and one column
		return 1
	}
	return absent
}

func withHeader(l *lines, at layout, labelled bool) (nodeList, error) {
	names := at.header.fields
	nodes := nodeList{at, idColumn(names), absent}
	if !labelled {
		return nodes, nil
	}
	others := slices.DeleteFunc(indexes(names, func(name string) bool { return !isIndexName(name) }), func(i int) bool { return i == nodes.id })
	if len(others) != 1 {
		others = named(names, labelNames...)
	}
	if len(others) != 1 {
		return nodes, l.at(at.header.line, fmt.Errorf("cannot tell which of the columns %s holds the class: name it label", list(names)))
	}
	nodes.label = others[0]
	return nodes, nil
}

// findSingleColumn takes each line for one id, unless every line is cut by the same separator.
func findSingleColumn(l *lines, isComment func(string) bool) (nodeList, error) {
	nodes := nodeList{layout{sep: wholeLine}, 0, absent}
	whole := sample(l, wholeLine, isComment, titleRows)
	for _, sep := range separators[:3] {
		rows := sample(l, sep, isComment, titleRows)
		switch {
		case len(rows) > 0 && every(rows, 1, func(s string) bool { return s != "" }):
			return nodes, l.at(rows[0].line, errors.New("each line has several fields with "+sep.String()+" between them: "+
				"give one id a line, in quotes if it holds that sign, or add a header that names a column id"))
		case len(whole) > 0 && every(whole, 0, func(s string) bool { return strings.HasSuffix(s, string(rune(sep))) }):
			nodes.sep, whole = sep, rows
		}
	}
	if rows := sample(l, blanks, isComment, titleRows); len(rows) > 0 && every(rows, 0, isInteger) && every(rows, 1, func(s string) bool { return s != "" }) {
		return nodes, l.at(rows[0].line, errors.New("each line has a number and more after a space: give one id a line, in quotes if it holds a space"))
	}
	i := slices.IndexFunc(whole, func(r row) bool { return idColumn(r.fields) == 0 })
	if i == 0 || i > 0 && (whole[i].afterGap || i == 1 && len(whole) > 2 && strings.Contains(whole[0].field(0), " ") && every(whole[2:], 0, isInteger)) {
		nodes.header = whole[i]
	}
	return nodes, nil
}
