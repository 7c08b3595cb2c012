package event

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/config"
)

// Encoder writes edge events as the records that a [Decoder] with the same settings turns back into them.
type Encoder struct {
	cfg  *config.Config
	root slot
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

// NewEncoder lays out a record under the field settings.
func NewEncoder(cfg *config.Config) *Encoder {
	e := &Encoder{cfg: cfg}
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
		i, s.inside = len(s.inside), append(s.inside, slot{name: names[0]})
	}
	s.inside[i].place(names[1:], field)
}

// Encode returns the key and the value of an Insert's or a Delete's record. All records of one edge have one
// key, whichever way round an undirected edge is given. The ids lose their prefixes, which a decoder adds.
func (e *Encoder) Encode(event Event) (key, value []byte, err error) {
	src, dst, ok := e.bare(event.Src, event.Dst)
	if !ok && !e.cfg.Directed {
		src, dst, ok = e.bare(event.Dst, event.Src)
	}
	if !ok {
		return nil, nil, fmt.Errorf("the edge from %s to %s lacks the prefixes %q and %q", Quote(event.Src), Quote(event.Dst), e.cfg.SrcPrefix, e.cfg.DstPrefix)
	}
	var texts [fieldCount]string
	texts[fieldSrc], texts[fieldDst] = src, dst
	if event.Op == Delete {
		texts[fieldOp] = e.cfg.DeleteWords[0]
	} else if event.Weight != 1 {
		texts[fieldWeight] = strconv.FormatFloat(event.Weight, 'g', -1, 64)
	}
	if event.Time != 0 {
		texts[fieldTime] = FormatTime(event.Time)
	}

	first, second := event.Src, event.Dst
	if !e.cfg.Directed && second < first {
		first, second = second, first
	}
	buffer := make([]byte, 0, 2*(len(first)+len(second))+96)
	buffer = gjson.AppendJSONString(append(buffer, '['), first)
	key = append(gjson.AppendJSONString(append(buffer, ','), second), ']')
	return slices.Clip(key), e.root.write(key[len(key):], &texts), nil
}

func (e *Encoder) bare(src, dst string) (_, _ string, ok bool) {
	src, hasSrc := strings.CutPrefix(src, e.cfg.SrcPrefix)
	dst, hasDst := strings.CutPrefix(dst, e.cfg.DstPrefix)
	return src, dst, hasSrc && hasDst && src != "" && dst != ""
}

func (s *slot) write(out []byte, texts *[fieldCount]string) []byte {
	out = append(out, '{')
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
			out = inner.write(out, texts)
		case inner.field == fieldWeight:
			out = append(out, texts[fieldWeight]...)
		default:
			out = gjson.AppendJSONString(out, texts[inner.field])
		}
	}
	return append(out, '}')
}

// EncodeControl returns the value of a Track's or an Untrack's record. Its key is the node.
func EncodeControl(op Op, node string) []byte {
	value := []byte(`{"op":"track","node":`)
	if op == Untrack {
		value = []byte(`{"op":"untrack","node":`)
	}
	return append(gjson.AppendJSONString(value, node), '}')
}
