package codec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// Encoder writes edge events as the records that a [Decoder] with the same settings turns back into them.
type Encoder struct {
	options Options
	ops     *Ops
	root    slot
	start   string // of each value
}

// slot is a member of the record: a field, or an object on the way to some.
type slot struct {
	name   string
	field  int
	inside []slot
}

const (
	fieldSrc = iota
	fieldDst
	fieldOp
	fieldWeight
	fieldTime
	fieldCount
)

// ownMark is a member of the records that are events as they stand, where the settings would skip them, take them for
// rows, or look for a field with an expression.
const ownMark = "treeline_event"

// ownLayout returns the settings of such a record, and whether they differ.
func ownLayout(r config.Records) (own config.Records, differs bool) {
	differs = r.Where != "" || r.RowKey != "" || r.KeyedRows || config.IsExpression(r.DeletedField)
	r.Where, r.RowKey, r.KeyedRows, r.DeletedField = "", "", false, ""
	for name, field := range map[string]*string{"src": &r.SrcField, "dst": &r.DstField, "op": &r.OpField, "weight": &r.WeightField, "ts": &r.TimeField} {
		if config.IsExpression(*field) {
			*field, differs = "treeline_"+name, true
		}
	}
	return r, differs
}

// NewEncoder lays out a record under the field settings.
func NewEncoder(options Options) *Encoder {
	e := &Encoder{options: options, ops: NewOps(options.Records), start: "{"}
	cfg, differs := ownLayout(options.Records)
	if differs {
		e.start = `{"` + ownMark + `":1`
	}
	for field, dotted := range [fieldCount]string{cfg.SrcField, cfg.DstField, cfg.OpField, cfg.WeightField, cfg.TimeField} {
		e.root.place(strings.Split(dotted, "."), field)
	}
	return e
}

func (s *slot) place(names []string, field int) {
	if len(names) == 1 {
		s.inside = append(s.inside, slot{name: names[0], field: field})
		return
	}
	i := slices.IndexFunc(s.inside, func(other slot) bool { return other.name == names[0] && other.inside != nil })
	if i < 0 {
		i = len(s.inside)
		s.inside = append(s.inside, slot{name: names[0]})
	}
	s.inside[i].place(names[1:], field)
}

// Encode returns the key and the value of an event's record. All records of one edge have one
// key, whichever way round an undirected edge is given. The ids lose their prefixes, which a decoder adds.
func (e *Encoder) Encode(ev event.Event) (key, value []byte, err error) {
	if ev.Op == event.SetNode {
		// Its key is not that of a delete_node, which compaction would then remove.
		key = append(gjson.AppendJSONString([]byte{'['}, ev.Src), ']')
		return key, e.encodeNode(ev, setNodeWord), nil
	}
	if e.options.PlainTopics == 0 && len(e.options.Inputs) > 0 {
		return nil, nil, errors.New("edges are written for the plain input, and " + config.Prefix + "KAFKA_TOPICS has no topic of it")
	}
	if ev.Op == event.DeleteNode {
		return []byte(ev.Src), e.encodeNode(ev, deleteNodeWord), nil
	}
	word, err := e.ops.wordFor(&ev)
	if err != nil {
		return nil, nil, err
	}
	src, dst, ok := e.bare(ev.Src, ev.Dst)
	if !ok && !e.options.Directed {
		src, dst, ok = e.bare(ev.Dst, ev.Src)
	}
	if !ok {
		return nil, nil, fmt.Errorf("the edge from %s to %s lacks the prefixes %q and %q", event.Quote(ev.Src), event.Quote(ev.Dst), e.options.Records.SrcPrefix, e.options.Records.DstPrefix)
	}
	var texts [fieldCount]string
	texts[fieldSrc], texts[fieldDst] = src, dst
	texts[fieldOp] = word.text
	if ev.Op == event.Insert {
		texts[fieldWeight], err = word.action.stated(ev.Weight)
		if err != nil {
			return nil, nil, err
		}
	}
	if ev.Time != 0 {
		texts[fieldTime] = event.FormatTime(ev.Time)
	}

	first, second := ev.Src, ev.Dst
	if !e.options.Directed && second < first {
		first, second = second, first
	}
	buffer := make([]byte, 0, 2*(len(first)+len(second))+96)
	buffer = gjson.AppendJSONString(append(buffer, '['), first)
	key = append(gjson.AppendJSONString(append(buffer, ','), second), ']')
	return slices.Clip(key), e.root.write(append(key[len(key):], e.start...), &texts), nil
}

// encodeNode returns the value of a record about one node, with its time under the settings' name.
func (e *Encoder) encodeNode(ev event.Event, op string) []byte {
	var texts [fieldCount]string
	if ev.Time != 0 {
		texts[fieldTime] = event.FormatTime(ev.Time)
	}
	value := e.root.write([]byte(e.start), &texts)
	value = value[:len(value)-1]
	if len(value) > 1 {
		value = append(value, ',')
	}
	return closeNode(value, ev, op)
}

// AppendSetNode appends the record of a SetNode with no time, which is the same under any settings.
func AppendSetNode(dst []byte, e event.Event) []byte {
	return closeNode(append(dst, '{'), e, setNodeWord)
}

// closeNode completes an object with the members of a record about one node.
func closeNode(value []byte, e event.Event, op string) []byte {
	value = gjson.AppendJSONString(append(value, `"op":"`+op+`","node":`...), e.Src)
	if e.Op == event.SetNode {
		value = e.Attributes().AppendJSON(append(value, `,"attributes":`...))
	}
	return append(value, '}')
}

func (e *Encoder) bare(src, dst string) (_, _ string, ok bool) {
	src, hasSrc := strings.CutPrefix(src, e.options.Records.SrcPrefix)
	dst, hasDst := strings.CutPrefix(dst, e.options.Records.DstPrefix)
	return src, dst, hasSrc && hasDst && src != "" && dst != ""
}

// write completes an object that has been opened.
func (s *slot) write(out []byte, texts *[fieldCount]string) []byte {
	for i := range s.inside {
		inner := &s.inside[i]
		if inner.inside == nil && texts[inner.field] == "" {
			continue
		}
		if out[len(out)-1] != '{' {
			out = append(out, ',')
		}
		out = append(gjson.AppendJSONString(out, inner.name), ':')
		switch {
		case inner.inside != nil:
			out = inner.write(append(out, '{'), texts)
		case inner.field == fieldWeight:
			out = append(out, texts[fieldWeight]...)
		default:
			out = gjson.AppendJSONString(out, texts[inner.field])
		}
	}
	return append(out, '}')
}
