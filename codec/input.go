package codec

import (
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/expression"
)

// input is one input's record settings, ready for use.
type input struct {
	config.Records
	kind          event.Kind // of a plain insert
	hash          uint64     // see inputHash
	settings      string     // what the names of its variables start with
	ops           *Ops
	oneTopic      bool
	hasBareEvents bool   // see readBareEdge
	named         uint8  // has a bit for each of fields.optional that the user has set
	own           *input // for the records that an [Encoder] has marked

	// A row's columns are looked up inside the wrapper and the envelope, whether or not the paths name those.
	plain, columns fields
	rowKey         []path

	config.Nodes
	node       path
	attributes []attributeField // nil for all columns

	where                *expression.Expression
	computed             []computed
	usesKey, usesHeaders bool
}

type fields struct {
	src, dst, op, weight, time, deleted path
	oldSrc, oldDst                      path // where a record of no known format would have its ends before an update
}

// optional returns the fields that a record may lack, in the order of optionalSettings.
func (f *fields) optional() [4]*path { return [4]*path{&f.op, &f.time, &f.weight, &f.deleted} }

var optionalSettings = [4]string{"OP_FIELD", "TIME_FIELD", "WEIGHT_FIELD", "DELETED_FIELD"}

// newInput takes what stands between [config.Prefix] and the names of the input's settings.
func newInput(options *Options, records config.Records, name, prefix string, topics int) *input {
	in := &input{Records: records, kind: event.NewKind(name, ""), hash: inputHash(name), settings: config.Prefix + prefix, oneTopic: topics <= 1}
	in.ops = newOps(&records, name, in.settings)
	in.plain, in.columns = newFields(&records, newPath), newFields(&records, newColumnPath)
	for _, field := range records.RowKeyFields() {
		in.rowKey = append(in.rowKey, newColumnPath(field))
	}
	for i, p := range in.plain.optional() {
		if p.whole != "" && options.IsSet != nil && options.IsSet(prefix+optionalSettings[i]) {
			in.named |= 1 << i
		}
	}
	in.compileExpressions()
	allFields := records.SrcField + records.DstField + records.OpField + records.WeightField + records.TimeField + records.DeletedField
	in.hasBareEvents = !strings.ContainsAny(allFields, ".=") && !strings.Contains(allFields, "__") && !records.KeyedRows && !in.usesKey
	if own, differs := ownLayout(records); differs {
		in.own = newInput(new(Options), own, name, prefix, topics)
	}
	return in
}

func newFields(r *config.Records, pathOf func(dotted string) path) fields {
	return fields{
		src: pathOf(r.SrcField), dst: pathOf(r.DstField), op: pathOf(r.OpField),
		weight: pathOf(r.WeightField), time: pathOf(r.TimeField), deleted: pathOf(r.DeletedField),
		oldSrc: pathOf(oldField(r.SrcField)), oldDst: pathOf(oldField(r.DstField)),
	}
}

func oldField(dotted string) string {
	for _, names := range [][2]string{{"NewImage", "OldImage"}, {"after", "before"}, {"new", "old"}, {"record", "old_record"}, {"fullDocument", "fullDocumentBeforeChange"}} {
		if outer, inner, found := strings.Cut("."+dotted, "."+names[0]+"."); found && !config.IsExpression(dotted) {
			return strings.TrimPrefix(outer+"."+names[1]+"."+inner, ".")
		}
	}
	return ""
}

// newColumnPath tries a path as it is, and then without the names of a wrapper and an envelope.
func newColumnPath(dotted string) path {
	first := newPath(dotted)
	last := &first
	for _, outer := range []string{"payload.", "after.", "data.", "0."} {
		if inner, found := strings.CutPrefix(last.whole, outer); found {
			last.otherwise = new(newPath(inner))
			last = last.otherwise
		}
	}
	return first
}

// reads reports whether a field may lead into a member.
func (f *fields) reads(member string) bool {
	return slices.ContainsFunc([]*path{&f.src, &f.dst, &f.op, &f.weight, &f.time, &f.deleted}, func(p *path) bool { return p.startsAt(member) })
}

// namesRows reports whether a setting says which row each record is of.
func (in *input) namesRows() bool { return in.rowKey != nil || in.hasNodes() }

// idIsAnEnd reports whether an end is the column id.
func (in *input) idIsAnEnd() bool {
	return in.columns.src.startsAt("id") || in.columns.dst.startsAt("id")
}

// canMirror reports whether a row from a to b and one from b to a can have the same two ends.
func (in *input) canMirror() bool {
	return strings.HasPrefix(in.SrcPrefix, in.DstPrefix) || strings.HasPrefix(in.DstPrefix, in.SrcPrefix)
}

// fields returns those of a plain event, which may have been in Kafka Connect's wrapper.
func (in *input) fields(wrapped bool) *fields {
	if wrapped {
		return &in.columns
	}
	return &in.plain
}
