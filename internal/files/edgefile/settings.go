package edgefile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// This file fits the record settings to a table's columns.

// findColumns chooses the columns of a table, and looks at their first values.
func (f *file) findColumns() (err error) {
	f.names = f.header.fields
	for i, name := range f.part.names {
		if column := cmp.Or(len(f.names), f.width); len(named(f.names, name)) == 0 {
			f.constants, f.width = slices.Concat(f.constants, make([]string, column-len(f.constants)), f.part.values[i:i+1]), column+1
			if len(f.names) > 0 {
				f.names = append(slices.Clip(f.names), name)
			}
		}
	}
	at := &f.cols
	if *at, err = chooseColumns(f.names, f.own, &f.opts, f.declared); err != nil {
		return err
	}
	if at.timeIsGuess && at.time >= f.width {
		at.time = absent
	}
	if last := max(at.src, at.dst, at.op, at.time); last >= f.width || at.weight >= f.width && f.opts.Weight != "" {
		return UsageError{fmt.Errorf("there is no column %d: check the flags, or pass --separator", max(last, at.weight)+1)}
	}
	if err := f.applySettings(); err != nil {
		return err
	}
	if f.declared.op != 0 {
		f.own.InsertWords, f.own.DeleteWords = slices.Concat(f.own.InsertWords, []string{"1", "+1"}), slices.Concat(f.own.DeleteWords, []string{"-1"})
	}
	f.ops, f.hasNodes = codec.NewOps(f.own), strings.EqualFold(field(f.names, at.src), "_start")
	f.weights = newWeights(&f.opts, f.column(at.weight))
	hasRemovals := at.op != absent || at.deleted != absent || f.own.RowKey != ""
	if f.times, err = f.findTimes(f.column(at.time), strconv.Itoa(at.time+1), at.timeIsGuess, hasRemovals); err != nil {
		return err
	}
	if f.times == nil {
		at.time = absent
	}
	rows := f.sample(sampleRows, append(f.spare(), at.src, at.dst)...)
	if err := f.watchSpareColumns(rows); err != nil {
		return err
	}
	for end, column := range at.list()[:2] {
		if !f.opts.NullIDs {
			f.ends[end] = newIDSample(columnOf(rows, column))
		}
	}
	f.direction = cmp.Or(columnOf(rows, at.direction)...)
	if !strings.EqualFold(f.direction, "directed") && !strings.EqualFold(f.direction, "undirected") {
		at.direction = absent
	}
	f.choosePath()
	f.declared.undirected = f.declared.undirected || strings.EqualFold(f.direction, "undirected")
	f.declared.twoKinds = cmp.Or(f.declared.twoKinds, twoKinds(field(f.names, at.src), field(f.names, at.dst)))
	return nil
}

// used returns the columns that are read, those of the roles first.
func (f *file) used() []int { return slices.AppendSeq(f.cols.list(), maps.Values(f.members)) }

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

// watched is a column that nothing reads, and that may say which rows are deletes.
type watched struct {
	column int
	says   func(text string) bool
	remedy string
}

// watchSpareColumns picks those that are named like a soft delete, or have a few words in their first rows.
func (f *file) watchSpareColumns(rows []row) error {
	const mostWords = 8
	if len(rows) == 0 || f.opts.Op == none {
		return nil
	}
	for _, column := range f.spare() {
		name, words := cmp.Or(field(f.names, column), strconv.Itoa(column+1)), slices.Collect(maps.Keys(count(columnOf(rows, column))))
		switch {
		case f.cols.deleted == absent && codec.NamesDeletion(name):
			f.watched = append(f.watched, watched{column, marksDeletion, fmt.Sprintf("set %sDELETED_FIELD=%s", config.Prefix, name)})
		case f.cols.op == absent && f.cols.deleted != computed && len(words) <= mostWords && slices.ContainsFunc(words, isWord):
			f.watched = append(f.watched, watched{column, f.removalAmong(words), fmt.Sprintf("pass --op %s or set %sOP_FIELD", name, config.Prefix)})
		}
	}
	return f.checkActions(f.cols, f.names, rows[0].fields)
}

// removalAmong returns a test for the removals in a column that has these words. D and - count only beside their like.
func (f *file) removalAmong(words []string) func(string) bool {
	mark := ""
	for _, marks := range []string{"dciru", "-+"} { // the removal first
		isMark := func(word string) bool { return len(word) == 1 && strings.Contains(marks, strings.ToLower(word)) }
		if all(words, isMark) && (len(words) > 1 || !strings.EqualFold(words[0], marks[:1])) {
			mark = marks[:1]
		}
	}
	return func(word string) bool {
		return word != "" && (f.ops.SaysRemoval(word) || strings.EqualFold(word, mark))
	}
}

func (f *file) checkWatched(r *row) error {
	for _, w := range f.watched {
		if text := r.field(w.column); text != "" && w.says(text) && !f.isDeleted(r) && !f.ops.SaysRemoval(r.field(f.cols.op)) {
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
