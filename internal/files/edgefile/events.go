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
)

// findColumns chooses the columns of a table, and looks at their first values.
func (f *file) findColumns() (err error) {
	f.names = f.header.fields
	for i, name := range f.part.names {
		if len(f.names) > 0 && len(named(f.names, name)) == 0 {
			f.constants = append(append(f.constants, make([]string, len(f.names)-len(f.constants))...), f.part.values[i])
			f.names, f.width = append(slices.Clip(f.names), name), len(f.names)+1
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
			f.endSamples[end] = slices.DeleteFunc(columnOf(rows, column), func(id string) bool { return id == "" || codec.IsNullWord(id) })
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

// convert passes on the row's event, if it has one. weight stands for the row's own where it is not empty.
func (f *file) convert(out *batcher, r *row, src, dst, weight string) error {
	e := event.Event{Src: src, Dst: dst, Weight: 1}
	if f.hasNodes && src == "" && dst == "" {
		return nil
	}
	if !f.endsOnly || weight != "" {
		if counts, err := f.passes(out, r, src, dst); !counts {
			return err
		}
		if err := f.checkWatched(r); err != nil {
			return err
		}
		if f.asRecords {
			return f.convertToRecord(out, r, src, dst, weight)
		}
		if keep, err := f.readDetails(out, r, weight, &e); !keep || err != nil {
			return err
		}
	}
	srcPrefix, dstPrefix := f.own.SrcPrefix, f.own.DstPrefix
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
			return f.badText(f.cols.list()[end], id, err)
		}
	}
	return out.add(&e)
}

func (f *file) badText(column int, text string, err error) error {
	if f.parquet != nil && !utf8.ValidString(text) {
		return fmt.Errorf("the column %q is binary: export it as text, such as a UUID's or in hex", field(f.names, column))
	}
	return fmt.Errorf("%w (a file must be UTF-8, or UTF-16 with a byte-order mark)", err)
}

// readDetails reads what a row holds besides its ends.
func (f *file) readDetails(out *batcher, r *row, weight string, e *event.Event) (keep bool, err error) {
	word := r.field(f.cols.op)
	if word == "" && f.opts.NeedOp {
		return false, fmt.Errorf("column %s is empty or missing in %s", f.opts.Op, list(r.fields))
	}
	action, err := f.ops.Parse(word)
	if err != nil {
		return false, fmt.Errorf("%w, or pass --op none", err)
	}
	if action.Ignored {
		out.records.Ignored++
		return false, nil
	}
	if f.cols.deleted != absent && codec.IsSet(r.field(f.cols.deleted)) {
		action = action.Deleted()
	}
	if text := cmp.Or(weight, r.field(f.cols.weight)); text != "" && action.Op == event.Insert {
		e.Weight, err = f.weights.parse(text)
		if err == nil {
			e.Weight, err = action.Relative(e.Weight)
		}
		if err != nil {
			return false, fmt.Errorf("%w (--weight none ignores weights)", err)
		}
	}
	if text := r.field(f.cols.time); text != "" {
		e.Time, err = f.times.parse(text)
		if err != nil {
			return false, fmt.Errorf("%w (--time none ignores times)", err)
		}
	}
	if text := r.field(f.cols.direction); text != "" && !strings.EqualFold(text, f.direction) && !f.settings.DirectedIsSet {
		return false, fmt.Errorf("this edge is %s, and the first is %s: set %sDIRECTED to read all one way", event.Quote(text), event.Quote(f.direction), config.Prefix)
	}
	return true, action.Apply(e)
}

func (f *file) openParquet() error {
	f.width = len(f.header.fields)
	if err := f.findColumns(); err != nil {
		return f.at(0, err)
	}
	f.description = "Parquet; " + f.describe(f.width)
	hasFloats := f.typeOf(f.cols.src).IsFloat() || f.typeOf(f.cols.dst).IsFloat()
	f.readRow = func(out *batcher, r *row) error {
		src, dst := r.field(f.cols.src), r.field(f.cols.dst)
		if hasFloats && (roundedNumber().MatchString(src) || roundedNumber().MatchString(dst)) {
			return errors.New("an id is stored as a float, and is too long to be exact: export the ids as integers or text")
		}
		return f.convert(out, r, src, dst, "")
	}
	return nil
}
