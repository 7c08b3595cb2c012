package edgefile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/expression"
)

// This file fits the record settings to a table's columns.

// applySettings stops where a setting names a column that is not there, unless the file is a plain list of edges: one
// with no column to spare, of which the settings evidently do not speak.
func (f *file) applySettings() error {
	own := &f.own
	f.members = map[string]int{}
	var missing error
	lack := func(setting, field string) {
		cause := fmt.Errorf("no column is named %q, as %s%s has it: correct or unset that. The columns are [%s]", field, config.Prefix, setting, list(f.names))
		missing = cmp.Or(missing, cause)
	}
	for i, path := range pathsOf(own) {
		switch {
		case f.cols.list()[i] == computed:
			maps.Copy(f.members, readBy(*path, f.names))
		case i < 2 || f.opts.flags()[i] != "" || !f.settings.IsSet(fieldSettings[i]):
		case config.IsExpression(*path) || len(named(f.names, *path)) == 0:
			lack(fieldSettings[i], *path)
		}
		if f.opts.flags()[i] == none {
			*path = ""
		} else if config.IsExpression(*path) && f.cols.list()[i] != computed {
			*path = "treeline_" + roles[i]
		}
	}
	for _, field := range own.RowKeyFields() {
		read := readBy(field, f.names)
		maps.Copy(f.members, read)
		if found := named(f.names, field); len(read) == 0 && len(found) > 0 && !config.IsExpression(field) {
			f.members[field] = found[0]
		} else if len(read) == 0 && !slices.ContainsFunc(pathsOf(own)[:2], func(p *string) bool { return *p == field }) {
			lack("ROW_KEY", field)
		}
	}
	maps.Copy(f.members, readBy("="+own.Where, f.names))

	isForeign := len(f.names) == 0 || f.settings.IsSet("SRC_FIELD") && f.cols.src != computed && len(named(f.names, f.settings.Records.SrcField)) == 0
	if len(f.spare()) == 0 && (isForeign || f.opts.ForTopic) {
		f.dropRules(append([]string{"src", "dst"}, slices.Collect(maps.Keys(f.members))...))
		missing = nil
	}
	return missing
}

// dropRules unsets the expressions that name none of a plain list's columns, and a ROW_KEY that it lacks.
func (f *file) dropRules(names []string) {
	lacks := func(field string) bool { return len(readBy(field, names)) == 0 && !slices.Contains(names, field) }
	if lacks("=" + f.own.Where) {
		f.own.Where = ""
	}
	if slices.ContainsFunc(f.own.RowKeyFields(), lacks) {
		f.own.RowKey = ""
	}
	for i, path := range pathsOf(&f.own) {
		if config.IsExpression(*path) && lacks(*path) {
			*path = "treeline_" + roles[i]
		}
	}
}

// spare returns the first columns that nothing reads.
func (f *file) spare() (columns []int) {
	const mostColumns = 100
	used := f.used()
	for column := range min(f.width, mostColumns) {
		if !f.opts.Adjacency && (!slices.Contains(used, column) || column == f.cols.direction) {
			columns = append(columns, column)
		}
	}
	return columns
}

// choosePath has rows become records for the codec, unless the settings say no more of them than which column is
// which, and perhaps a WHERE that reads only columns as they are written.
func (f *file) choosePath() {
	f.asRecords = f.own.RowKey != "" || slices.Contains(f.cols.list(), computed) || f.typeOf(f.cols.src).IsList || f.typeOf(f.cols.dst).IsList
	if f.own.Where != "" && !f.asRecords {
		where := expression.CompileCondition(f.own.Where)
		isPlain := func(name string) bool {
			_, isColumn := f.members[name]
			return isColumn || name == "src" || name == "dst"
		}
		isRespelled := f.weights.special || f.times != nil && f.times.special
		if f.asRecords = f.opts.Adjacency || isRespelled || len(where.Fields) == 0 || !all(where.Fields, isPlain); !f.asRecords {
			f.where = where
		}
	}
	f.endsOnly = slices.Max(f.cols.list()[2:]) <= absent && !f.opts.NeedOp && !f.asRecords && f.where == nil && f.watched == nil
}

func (f *file) passes(out *batcher, r *row, src, dst string) (bool, error) {
	if f.where == nil {
		return true, nil
	}
	f.scope.Reset(func() string { return "null" }, nil)
	for _, name := range f.where.Fields {
		column, isColumn := f.members[name]
		switch text := r.field(column); {
		case !isColumn:
			f.scope.AddText("src", src)
			f.scope.AddText("dst", dst)
		case r.json(column) != "":
			f.scope.Add(name, text)
		default:
			f.scope.AddText(name, text)
		}
	}
	counts, err := f.where.Test(&f.scope)
	if err != nil {
		return false, fmt.Errorf("%sWHERE: %w", config.Prefix, err)
	}
	if !counts {
		out.records.Skipped++
	}
	return counts, nil
}

// convertToRecord passes on a row as an object that has its columns under the names that the settings use.
func (f *file) convertToRecord(out *batcher, r *row, src, dst, weight string) (err error) {
	f.record = append(f.record[:0], '{')
	add := func(name string, column int, text, json string) {
		if !utf8.ValidString(text) {
			err = f.badText(column, text, fmt.Errorf("the text %s is not valid UTF-8", event.Quote(text)))
		}
		f.record = append(gjson.AppendJSONString(f.record, name), ':')
		json = cmp.Or(json, r.json(column))
		if f.record = append(f.record, json...); json == "" {
			f.record = gjson.AppendJSONString(f.record, text)
		}
		f.record = append(f.record, ',')
	}
	add("src", f.cols.src, src, "")
	add("dst", f.cols.dst, dst, "")
	for name, column := range f.members {
		add(name, column, r.field(column), "")
	}
	weight = cmp.Or(weight, r.field(f.cols.weight))
	weightJSON, weightErr := f.weights.respell(weight)
	timeJSON, timeErr := f.times.respell(r.field(f.cols.time))
	if weight == "" {
		weightJSON = "null"
	}
	texts, jsons := [...]string{src, dst, r.field(f.cols.op), weight, r.field(f.cols.time), r.field(f.cols.deleted)}, [6]string{3: weightJSON, 4: timeJSON}
	for i, path := range pathsOf(&f.own) {
		if column := f.cols.list()[i]; column >= 0 || column == absent && *path != "" && texts[i] != "" {
			add(*path, column, texts[i], jsons[i])
		}
	}
	if err != nil {
		return err
	}
	return out.addRecord(string(f.record[:len(f.record)-1])+"}", r.line, cmp.Or(weightErr, timeErr))
}

// watched is a column that nothing reads, and that may say which rows are deletes.
type watched struct {
	column int
	says   func(text string) bool
	remedy string
}

// watchSpareColumns picks those that are named like a soft delete, or have a few words in their first rows.
func (f *file) watchSpareColumns(rows []row) error {
	const mostWords = 8
	if len(rows) == 0 || f.opts.Op != "" {
		return nil
	}
	for _, column := range f.spare() {
		name, words := cmp.Or(field(f.names, column), strconv.Itoa(column+1)), slices.Collect(maps.Keys(count(columnOf(rows, column))))
		areLetters := len(words) > 1 && all(words, func(word string) bool { return len(word) == 1 && strings.ContainsAny(word, "cdiruCDIRU") })
		switch {
		case f.cols.deleted != absent:
		case codec.NamesDeletion(name):
			f.watched = append(f.watched, watched{column, codec.IsSet, fmt.Sprintf("set %sDELETED_FIELD=%s", config.Prefix, name)})
		case f.cols.op == absent && len(words) <= mostWords && slices.ContainsFunc(words, isWord):
			says := func(word string) bool { return f.ops.SaysRemoval(word) || areLetters && strings.EqualFold(word, "d") }
			f.watched = append(f.watched, watched{column, says, fmt.Sprintf("pass --op %s or set %sOP_FIELD", name, config.Prefix)})
		}
	}
	return f.checkActions(f.cols, f.names, rows[0].fields)
}

func (f *file) checkWatched(r *row) error {
	for _, w := range f.watched {
		if text := r.field(w.column); text != "" && w.says(text) {
			return fmt.Errorf("a column that is not read says %s, so the row may be a delete: %s, or else pass --op none", event.Quote(text), w.remedy)
		}
	}
	return nil
}

// checkActions stops where the settings have actions, no column is the op, and an unused one starts with an op.
func (f *file) checkActions(at columns, names, first []string) error {
	if at.op != absent || f.opts.Op != "" || config.IsExpression(f.own.OpField) || len(f.own.Actions)+len(f.own.UndoActions)+len(f.own.IgnoreActions) == 0 {
		return nil
	}
	ops := codec.NewOps(f.own)
	for column, word := range first {
		if ops.Knows(word) && !slices.Contains(at.list(), column) {
			return fmt.Errorf("a column that is not the op holds the action %s: pass --op %s or set %sOP_FIELD, or else pass --op none",
				event.Quote(word), cmp.Or(field(names, column), strconv.Itoa(column+1)), config.Prefix)
		}
	}
	return nil
}
