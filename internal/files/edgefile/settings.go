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
func (c *converter) applySettings(width int) error {
	own := &c.own
	c.members = map[string]int{}
	var missing error
	lack := func(setting, field string) {
		cause := fmt.Errorf("no column is named %q, as %s%s has it: correct or unset that. The columns are [%s]", field, config.Prefix, setting, list(c.names))
		missing = cmp.Or(missing, cause)
	}
	for i, path := range pathsOf(own) {
		switch {
		case c.at.list()[i] == computed:
			maps.Copy(c.members, readBy(*path, c.names))
		case i < 2 || c.opts.flags()[i] != "" || !c.settings.IsSet(fieldSettings[i]):
		case config.IsExpression(*path) || len(named(c.names, *path)) == 0:
			lack(fieldSettings[i], *path)
		}
		if c.opts.flags()[i] == none {
			*path = ""
		} else if config.IsExpression(*path) && c.at.list()[i] != computed {
			*path = "treeline_" + roles[i]
		}
	}
	for _, field := range own.RowKeyFields() {
		read := readBy(field, c.names)
		maps.Copy(c.members, read)
		if found := named(c.names, field); len(read) == 0 && len(found) > 0 && !config.IsExpression(field) {
			c.members[field] = found[0]
		} else if len(read) == 0 && !slices.ContainsFunc(pathsOf(own)[:2], func(p *string) bool { return *p == field }) {
			lack("ROW_KEY", field)
		}
	}
	maps.Copy(c.members, readBy("="+own.Where, c.names))

	isForeign := len(c.names) == 0 || c.settings.IsSet("SRC_FIELD") && c.at.src != computed && len(named(c.names, c.settings.Records.SrcField)) == 0
	if len(c.spare(width)) == 0 && (isForeign || c.opts.ForTopic) {
		c.dropRules(append([]string{"src", "dst"}, slices.Collect(maps.Keys(c.members))...))
		missing = nil
	}
	c.asRecords = own.Where != "" || own.RowKey != "" || slices.Contains(c.at.list(), computed)
	return missing
}

// dropRules unsets the expressions that name none of a plain list's columns, and a ROW_KEY that it lacks.
func (r *Reader) dropRules(names []string) {
	lacks := func(field string) bool { return len(readBy(field, names)) == 0 && !slices.Contains(names, field) }
	if lacks("=" + r.own.Where) {
		r.own.Where = ""
	}
	if slices.ContainsFunc(r.own.RowKeyFields(), lacks) {
		r.own.RowKey = ""
	}
	for i, path := range pathsOf(&r.own) {
		if config.IsExpression(*path) && lacks(*path) {
			*path = "treeline_" + roles[i]
		}
	}
}

// spare returns the first columns that nothing reads.
func (c *converter) spare(width int) (columns []int) {
	const mostColumns = 100
	used := c.used()
	for column := range min(width, mostColumns) {
		if !c.opts.Adjacency && (!slices.Contains(used, column) || column == c.at.direction) {
			columns = append(columns, column)
		}
	}
	return columns
}

// shortenWhere lets WHERE see the rows themselves, if it is the only rule and reads only columns as they are written.
func (c *converter) shortenWhere() {
	if c.own.Where == "" || c.own.RowKey != "" || slices.Contains(c.at.list(), computed) || c.opts.Adjacency || c.weights.special || c.times != nil && c.times.special {
		return
	}
	where := expression.CompileCondition(c.own.Where)
	isPlain := func(name string) bool {
		_, isColumn := c.members[name]
		return isColumn || name == "src" || name == "dst"
	}
	if len(where.Fields) > 0 && all(where.Fields, isPlain) {
		c.where, c.asRecords = where, false
	}
}

func (c *converter) passes(out *batcher, r *row, src, dst string) (bool, error) {
	if c.where == nil {
		return true, nil
	}
	c.scope.Reset(func() string { return "null" }, nil)
	for _, name := range c.where.Fields {
		column, isColumn := c.members[name]
		switch text := r.field(column); {
		case !isColumn:
			c.scope.AddText("src", src)
			c.scope.AddText("dst", dst)
		case c.typeOf(column).IsJSON() && gjson.Valid(text):
			c.scope.Add(name, text)
		default:
			c.scope.AddText(name, text)
		}
	}
	counts, err := c.where.Test(&c.scope)
	if err != nil {
		return false, fmt.Errorf("%sWHERE: %w", config.Prefix, err)
	}
	if !counts {
		out.records.Skipped++
	}
	return counts, nil
}

// convertToRecord passes on a row as an object that has its columns under the names that the settings use.
func (c *converter) convertToRecord(out *batcher, r *row, src, dst, weight string) (err error) {
	c.record = append(c.record[:0], '{')
	add := func(name string, column int, text, json string) {
		if !utf8.ValidString(text) {
			err = c.badText(column, text, fmt.Errorf("the text %s is not valid UTF-8", event.Quote(text)))
		}
		c.record = append(gjson.AppendJSONString(c.record, name), ':')
		if json == "" && c.typeOf(column).IsJSON() && gjson.Valid(text) {
			json = text
		}
		if c.record = append(c.record, json...); json == "" {
			c.record = gjson.AppendJSONString(c.record, text)
		}
		c.record = append(c.record, ',')
	}
	add("src", c.at.src, src, "")
	add("dst", c.at.dst, dst, "")
	for name, column := range c.members {
		add(name, column, r.field(column), "")
	}
	weight = cmp.Or(weight, r.field(c.at.weight))
	weightJSON, weightErr := c.weights.respell(weight)
	timeJSON, timeErr := c.times.respell(r.field(c.at.time))
	if weight == "" {
		weightJSON = "null"
	}
	texts, jsons := [...]string{src, dst, r.field(c.at.op), weight, r.field(c.at.time), r.field(c.at.deleted)}, [6]string{3: weightJSON, 4: timeJSON}
	for i, path := range pathsOf(&c.own) {
		if column := c.at.list()[i]; column >= 0 || column == absent && *path != "" && texts[i] != "" {
			add(*path, column, texts[i], jsons[i])
		}
	}
	if err != nil {
		return err
	}
	return out.addRecord(string(c.record[:len(c.record)-1])+"}", r.line, cmp.Or(weightErr, timeErr))
}

// watched is a column that nothing reads, and that may say which rows are deletes.
type watched struct {
	column int
	says   func(text string) bool
	remedy string
}

// watchSpareColumns picks those that are named like a soft delete, or have a few words in their first rows.
func (c *converter) watchSpareColumns(spare []int, rows []row) error {
	const mostWords = 8
	if len(rows) == 0 || c.opts.Op != "" {
		return nil
	}
	for _, column := range spare {
		name, words := cmp.Or(field(c.names, column), strconv.Itoa(column+1)), slices.Collect(maps.Keys(count(columnOf(rows, column))))
		areLetters := len(words) > 1 && all(words, func(word string) bool { return len(word) == 1 && strings.ContainsAny(word, "cdiruCDIRU") })
		switch {
		case c.at.deleted != absent:
		case codec.NamesDeletion(name):
			c.watched = append(c.watched, watched{column, codec.IsSet, fmt.Sprintf("set %sDELETED_FIELD=%s", config.Prefix, name)})
		case c.at.op == absent && len(words) <= mostWords && slices.ContainsFunc(words, isWord):
			says := func(word string) bool { return c.ops.SaysRemoval(word) || areLetters && strings.EqualFold(word, "d") }
			c.watched = append(c.watched, watched{column, says, fmt.Sprintf("pass --op %s or set %sOP_FIELD", name, config.Prefix)})
		}
	}
	return c.checkActions(c.at, c.names, rows[0].fields)
}

func (c *converter) checkWatched(r *row) error {
	for _, w := range c.watched {
		if text := r.field(w.column); text != "" && w.says(text) {
			return fmt.Errorf("a column that is not read says %s, so the row may be a delete: %s, or else pass --op none", event.Quote(text), w.remedy)
		}
	}
	return nil
}

// checkActions stops where the settings have actions, no column is the op, and an unused one starts with an op.
func (r *Reader) checkActions(at columns, names, first []string) error {
	if at.op != absent || r.opts.Op != "" || config.IsExpression(r.own.OpField) || len(r.own.Actions)+len(r.own.UndoActions)+len(r.own.IgnoreActions) == 0 {
		return nil
	}
	ops := codec.NewOps(r.own)
	for column, word := range first {
		if ops.Knows(word) && !slices.Contains(at.list(), column) {
			return fmt.Errorf("a column that is not the op holds the action %s: pass --op %s or set %sOP_FIELD, or else pass --op none",
				event.Quote(word), cmp.Or(field(names, column), strconv.Itoa(column+1)), config.Prefix)
		}
	}
	return nil
}
