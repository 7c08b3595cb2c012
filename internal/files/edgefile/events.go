package edgefile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/expression"
	"example.com/treeline/internal/files/parquetfile"
)

// converter turns the rows of a table into events.
type converter struct {
	*Reader
	table   *partitioned
	names   []string
	at      columns
	ops     *codec.Ops
	watched []watched

	// Rows become records where the settings have more to say of them than which column is which.
	asRecords bool
	where     *expression.Expression // set where that is all, so that rows need not become records
	scope     expression.Scope
	members   map[string]int // the columns that expressions and ROW_KEY read
	parquet   []parquetfile.Column
	record    []byte

	direction string // what the first row's Type says
	hasNodes  bool   // APOC's export has the nodes in rows with no ends
	endsOnly  bool   // no other column is read
}

// newConverter chooses the columns of a table of that width, and looks at their first values.
func (r *Reader) newConverter(inner table, names []string, width int) (c *converter, err error) {
	t := &partitioned{table: inner, width: max(width, len(names))}
	for i, name := range r.part.names {
		if len(names) > 0 && len(named(names, name)) == 0 {
			names, t.values = append(slices.Clip(names), name), append(t.values, r.part.values[i])
			t.width, width = len(names)-len(t.values), len(names)
		}
	}
	c = &converter{Reader: r, table: t, names: names}
	at := &c.at
	if *at, err = chooseColumns(names, r.own, &r.opts, r.declared); err != nil {
		return nil, err
	}
	if at.timeIsGuess && at.time >= width {
		at.time = absent
	}
	if last := max(at.src, at.dst, at.op, at.time); last >= width || at.weight >= width && r.opts.Weight != "" {
		return nil, UsageError{fmt.Errorf("there is no column %d: check the flags, or pass --separator", max(last, at.weight)+1)}
	}
	if err := c.applySettings(width); err != nil {
		return nil, err
	}
	if r.declared.op != 0 {
		r.own.InsertWords, r.own.DeleteWords = slices.Concat(r.own.InsertWords, []string{"1", "+1"}), slices.Concat(r.own.DeleteWords, []string{"-1"})
	}
	c.ops, c.hasNodes = codec.NewOps(r.own), strings.EqualFold(field(names, at.src), "_start")
	r.weights = newWeights(&r.opts, peekColumn(t, at.weight))
	hasRemovals := at.op != absent || at.deleted != absent || r.own.RowKey != ""
	if r.times, err = r.findTimes(peekColumn(t, at.time), strconv.Itoa(at.time+1), at.timeIsGuess, hasRemovals); err != nil {
		return nil, err
	}
	if r.times == nil {
		at.time = absent
	}
	spare, top := c.spare(width), *t
	if text, isText := inner.(textTable); isText {
		top.table = textTable{text.lines.ahead(sampleBytes), text.sep, text.opts}
	}
	rows := sampleOf(&top, append([]int{at.src, at.dst}, spare...), sampleRows)
	if err := c.watchSpareColumns(spare, rows); err != nil {
		return nil, err
	}
	for end, column := range at.list()[:2] {
		if !r.opts.NullIDs {
			r.endSamples[end] = slices.DeleteFunc(columnOf(rows, column), func(id string) bool { return id == "" || codec.IsNullWord(id) })
		}
	}
	c.direction = cmp.Or(columnOf(rows, at.direction)...)
	if !strings.EqualFold(c.direction, "directed") && !strings.EqualFold(c.direction, "undirected") {
		at.direction = absent
	}
	c.shortenWhere()
	c.endsOnly = slices.Max(at.list()[2:]) <= absent && !r.opts.NeedOp && !c.asRecords && c.where == nil && c.watched == nil
	r.declared.undirected = r.declared.undirected || strings.EqualFold(c.direction, "undirected")
	r.declared.twoKinds = cmp.Or(r.declared.twoKinds, twoKinds(field(names, at.src), field(names, at.dst)))
	return c, nil
}

// used returns the columns that are read, those of the roles first.
func (c *converter) used() []int { return slices.AppendSeq(c.at.list(), maps.Values(c.members)) }

// convert passes on the row's event, if it has one. weight stands for the row's own where it is not empty.
func (c *converter) convert(out *batcher, r *row, src, dst, weight string) error {
	e := event.Event{Src: src, Dst: dst, Weight: 1}
	if c.hasNodes && src == "" && dst == "" {
		return nil
	}
	if !c.endsOnly || weight != "" {
		if counts, err := c.passes(out, r, src, dst); !counts {
			return err
		}
		if err := c.checkWatched(r); err != nil {
			return err
		}
		if c.asRecords {
			return c.convertToRecord(out, r, src, dst, weight)
		}
		if keep, err := c.readDetails(out, r.fields, weight, &e); !keep || err != nil {
			return err
		}
	}
	srcPrefix, dstPrefix := c.own.SrcPrefix, c.own.DstPrefix
	switch {
	case e.Op == event.DeleteNode && src != "":
		e.Src = srcPrefix + src
	case e.Op == event.DeleteNode && dst != "":
		e.Src = dstPrefix + dst
	case src == "" || dst == "":
		return fmt.Errorf("an end is empty or missing in %s: skip such rows with %sWHERE='value.src != \"\" && value.dst != \"\"'", list(r.fields), config.Prefix)
	case r.clean && srcPrefix == "" && dstPrefix == "":
		return out.add(&e)
	default:
		e.Src, e.Dst = srcPrefix+src, dstPrefix+dst
	}
	for end, id := range [2]string{e.Src, cmp.Or(e.Dst, e.Src)} {
		if err := event.CheckID(id); err != nil {
			return c.badText(c.at.list()[end], id, err)
		}
	}
	return out.add(&e)
}

func (c *converter) badText(column int, text string, err error) error {
	if c.parquet != nil && !utf8.ValidString(text) {
		return fmt.Errorf("the column %q is binary: export it as text, such as a UUID's or in hex", field(c.names, column))
	}
	return fmt.Errorf("%w (a file must be UTF-8, or UTF-16 with a byte-order mark)", err)
}

// readDetails reads what a row holds besides its ends.
func (c *converter) readDetails(out *batcher, fields []string, weight string, e *event.Event) (keep bool, err error) {
	word := field(fields, c.at.op)
	if word == "" && c.opts.NeedOp {
		return false, fmt.Errorf("column %s is empty or missing in %s", c.opts.Op, list(fields))
	}
	action, err := c.ops.Parse(word)
	if err != nil {
		return false, fmt.Errorf("%w, or pass --op none", err)
	}
	if action.Ignored {
		out.records.Ignored++
		return false, nil
	}
	if c.at.deleted != absent && codec.IsSet(field(fields, c.at.deleted)) {
		action = action.Deleted()
	}
	if text := cmp.Or(weight, field(fields, c.at.weight)); text != "" && action.Op == event.Insert {
		e.Weight, err = c.weights.parse(text)
		if err == nil {
			e.Weight, err = action.Relative(e.Weight)
		}
		if err != nil {
			return false, fmt.Errorf("%w (--weight none ignores weights)", err)
		}
	}
	if text := field(fields, c.at.time); text != "" {
		e.Time, err = c.times.parse(text)
		if err != nil {
			return false, fmt.Errorf("%w (--time none ignores times)", err)
		}
	}
	if text := field(fields, c.at.direction); text != "" && !strings.EqualFold(text, c.direction) && !c.settings.DirectedIsSet {
		return false, fmt.Errorf("this edge is %s, and the first is %s: set %sDIRECTED to read all one way", event.Quote(text), event.Quote(c.direction), config.Prefix)
	}
	return true, action.Apply(e)
}

// openParquet reads the columns' names as a header.
func (r *Reader) openParquet() error {
	t, err := openParquetTable(r.lines)
	if err != nil {
		return err
	}
	c, err := r.newConverter(t, t.names, len(t.names))
	if err != nil {
		return r.lines.at(0, err)
	}
	c.parquet, r.description = t.Columns, "Parquet; "+c.describe(len(t.names))
	columns := c.used()
	for _, w := range c.watched {
		columns = append(columns, w.column)
	}
	srcColumn, dstColumn := c.typeOf(c.at.src), c.typeOf(c.at.dst)
	hasFloats := srcColumn.IsFloat() || dstColumn.IsFloat()
	if srcColumn.IsList || dstColumn.IsList {
		c.asRecords, c.where = true, nil
	}
	c.endsOnly = c.endsOnly && !c.asRecords
	r.read = func(out *batcher) error {
		return c.table.scan(columns, false, func(row *row) error {
			src, dst := row.field(c.at.src), row.field(c.at.dst)
			if hasFloats && (roundedNumber().MatchString(src) || roundedNumber().MatchString(dst)) {
				return errors.New("an id is stored as a float, and is too long to be exact: export the ids as integers or text")
			}
			if row.line%(1<<16) == 0 {
				r.lines.progress(int64(float64(row.line) / float64(t.Rows()) * float64(r.lines.parquet.Size())))
			}
			return c.convert(out, row, src, dst, "")
		})
	}
	return nil
}

// typeOf is zero for all but a column of a Parquet file.
func (c *converter) typeOf(column int) (t parquetfile.Column) {
	if column >= 0 && column < len(c.parquet) {
		t = c.parquet[column]
	}
	return t
}
