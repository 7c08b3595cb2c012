package edgefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// converter turns the rows of a table into events.
type converter struct {
	*Reader
	at      columns
	ops     *codec.Ops
	weights *spelling[float64]
	times   *spelling[int64]

	direction string // what the first row's Type says
	hasNodes  bool   // APOC's export has the nodes in rows with no ends
	endsOnly  bool   // no other column is read
}

// newConverter chooses the columns of a table of that width, and looks at their first values.
func (r *Reader) newConverter(t table, names []string, width int) (*converter, error) {
	at, err := chooseColumns(names, r.settings.Records, &r.opts, r.declared)
	if err != nil {
		return nil, err
	}
	if at.timeIsGuess && at.time >= width {
		at.time = absent
	}
	if last := max(at.src, at.dst, at.op, at.time); last >= width || at.weight >= width && r.opts.Weight != "" {
		return nil, UsageError{fmt.Errorf("there is no column %d: check the flags, or pass --separator", max(last, at.weight)+1)}
	}
	records := r.settings.Records
	if r.declared.op != 0 {
		records.InsertWords, records.DeleteWords = slices.Concat(records.InsertWords, []string{"1", "+1"}), slices.Concat(records.DeleteWords, []string{"-1"})
	}
	c := &converter{Reader: r, ops: codec.NewOps(records), hasNodes: strings.EqualFold(field(names, at.src), "_start")}
	c.weights = newWeights(&r.opts, peekColumn(t, at.weight))
	c.times, err = r.findTimes(peekColumn(t, at.time), strconv.Itoa(at.time+1), at.timeIsGuess)
	if err != nil {
		return nil, err
	}
	if c.times == nil {
		at.time = absent
	}
	if err := r.checkActions(at, names, width, func(column int) string { return field(firstValues(peekColumn(t, column), 1), 0) }); err != nil {
		return nil, err
	}
	c.direction = field(firstValues(peekColumn(t, at.direction), 1), 0)
	if !strings.EqualFold(c.direction, "directed") && !strings.EqualFold(c.direction, "undirected") {
		at.direction = absent
	}
	c.at, c.endsOnly = at, slices.Max(at.list()[2:]) == absent && !r.opts.NeedOp
	r.declared.undirected = r.declared.undirected || strings.EqualFold(c.direction, "undirected")
	r.declared.twoKinds = cmp.Or(r.declared.twoKinds, twoKinds(field(names, at.src), field(names, at.dst)))
	return c, nil
}

// checkActions stops where the settings have actions, no column is the op, and an unused one starts with an op.
func (r *Reader) checkActions(at columns, names []string, width int, firstValue func(column int) string) error {
	const maxColumns = 100
	records := r.settings.Records
	if at.op != absent || r.opts.Op != "" || len(records.Actions)+len(records.UndoActions)+len(records.IgnoreActions) == 0 {
		return nil
	}
	ops := codec.NewOps(records)
	for column := range min(width, maxColumns) {
		word := firstValue(column)
		if _, err := ops.Parse(word); err == nil && word != "" && !slices.Contains(at.list(), column) {
			return fmt.Errorf("a column that is not the op holds the action %s: pass --op %s or set %sOP_FIELD, or else pass --op none",
				event.Quote(word), cmp.Or(field(names, column), strconv.Itoa(column+1)), config.Prefix)
		}
	}
	return nil
}

// convert passes on the row's event, if it has one. weight stands for the row's own where it is not empty.
func (c *converter) convert(out *batcher, r *row, src, dst, weight string) error {
	e := event.Event{Src: src, Dst: dst, Weight: 1}
	if c.hasNodes && src == "" && dst == "" {
		return nil
	}
	if !c.endsOnly || weight != "" {
		if keep, err := c.readDetails(r.fields, weight, &e); !keep || err != nil {
			return err
		}
	}
	srcPrefix, dstPrefix := c.settings.Records.SrcPrefix, c.settings.Records.DstPrefix
	var err error
	switch {
	case e.Op == event.DeleteNode && src != "":
		e.Src = srcPrefix + src
		err = event.CheckID(e.Src)
	case e.Op == event.DeleteNode && dst != "":
		e.Src = dstPrefix + dst
		err = event.CheckID(e.Src)
	case src == "" || dst == "":
		return fmt.Errorf("an end is empty or missing in %s", list(r.fields))
	case !r.clean || srcPrefix != "" || dstPrefix != "":
		e.Src, e.Dst = srcPrefix+src, dstPrefix+dst
		err = cmp.Or(event.CheckID(e.Src), event.CheckID(e.Dst))
	}
	if err != nil {
		return fmt.Errorf("%w (a file must be UTF-8, or UTF-16 with a byte-order mark)", err)
	}
	return out.add(&e)
}

// readDetails reads what a row holds besides its ends.
func (c *converter) readDetails(fields []string, weight string, e *event.Event) (keep bool, err error) {
	word := field(fields, c.at.op)
	if word == "" && c.opts.NeedOp {
		return false, fmt.Errorf("column %s is empty or missing in %s", c.opts.Op, list(fields))
	}
	action, err := c.ops.Parse(word)
	if err != nil {
		return false, fmt.Errorf("%w, or pass --op none", err)
	}
	if action.Ignored {
		c.ignored++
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
	r.description = "Parquet; " + c.at.describe(t.names, len(t.names))
	hasFloats := t.Columns[c.at.src].IsFloat() || t.Columns[c.at.dst].IsFloat()
	r.read = func(out *batcher) error {
		return t.scan(c.at.list(), false, func(row *row) error {
			src, dst := row.fields[c.at.src], row.fields[c.at.dst]
			if hasFloats && (roundedNumber().MatchString(src) || roundedNumber().MatchString(dst)) {
				return errors.New("an id is stored as a float, and is too long to be exact: export the ids as integers or text")
			}
			if r.opts.Progress != nil && row.line%(1<<16) == 0 {
				r.opts.Progress(int64(float64(row.line)/float64(t.Rows())*float64(r.lines.parquet.Size())), r.lines.parquet.Size())
			}
			return c.convert(out, row, src, dst, "")
		})
	}
	return nil
}
