package edgefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/expression"
)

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
	if codec.IsSet(texts[5]) && !f.isDeleted(r) {
		jsons[5] = "null"
	}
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

func (f *file) isDeleted(r *row) bool {
	return f.cols.deleted >= 0 && marksDeletion(r.field(f.cols.deleted))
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
	if f.isDeleted(r) {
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
		if hasFloats && (hasExponent(src) || hasExponent(dst)) {
			return errors.New("an id is stored as a float, and is too long to be exact: export the ids as integers or text")
		}
		return f.convert(out, r, src, dst, "")
	}
	return nil
}
