package edgefile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/codec"
	"example.com/treeline/event"
)

// jsonDocument matches the start of an array of objects, or of objects that are spread over lines.
var jsonDocument = pattern(`^\s*(\[\s*(\{\s*"|\]\s*$)|\{\s*[\r\n]\s*")`)

// objectLines rewrites such a document with an object a line, as it is read.
type objectLines struct {
	source  io.LimitedReader // ends where an object would be too long
	decoder *json.Decoder
	inArray bool
	line    bytes.Buffer
}

func newObjectLines(source io.Reader, inArray bool) *objectLines {
	o := &objectLines{source: io.LimitedReader{R: source, N: MaxLineBytes}, inArray: inArray}
	o.decoder = json.NewDecoder(&o.source)
	if inArray {
		_, _ = o.decoder.Token() // the bracket, which has been seen
	}
	return o
}

func (o *objectLines) Read(p []byte) (int, error) {
	if o.line.Len() == 0 {
		o.source.N = MaxLineBytes
		err := o.nextObject()
		if o.source.N == 0 && err != nil {
			return 0, errLongLine
		}
		if err != nil {
			return 0, err
		}
	}
	return o.line.Read(p)
}

func (o *objectLines) nextObject() error {
	if o.inArray && !o.decoder.More() {
		if _, err := o.decoder.Token(); err != nil {
			return io.ErrUnexpectedEOF
		}
		o.inArray = false
	}
	var object json.RawMessage
	err := o.decoder.Decode(&object)
	if o.inArray && errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	return cmp.Or(json.Compact(&o.line, object), o.line.WriteByte('\n'))
}

var objectStart = pattern(`^\s*\{\s*"`)

// startsJSON reports whether a line opens a JSON object, and not an id such as {5A3F}.
func startsJSON(line string) bool { return objectStart().MatchString(line) }

// membersOf gives each member's value as text: a string's content, nothing for null, and any other as it is written.
func membersOf(object string) (names, texts []string, values []gjson.Result) {
	gjson.Parse(object).ForEach(func(name, value gjson.Result) bool {
		names, texts, values = append(names, name.Str), append(texts, textOf(value)), append(values, value)
		return true
	})
	return names, texts, values
}

func textOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// eachObject calls use with each line that is neither empty nor a comment. A dump of a Debezium topic has "null"
// for the tombstone after each delete.
func eachObject(l *lines, opts *Options, use func(line string) error) error {
	for {
		line, ok := l.next()
		if !ok {
			return l.failure()
		}
		line = strings.TrimSpace(line)
		if line == "" || line == "null" || opts.isComment(line) {
			continue
		}
		if err := use(line); err != nil {
			return l.at(l.number, err)
		}
	}
}

// openJSON reads each object as the service would read a record. The flags stand for the field settings, and
// where neither is given the first object's members are judged like a header.
func (r *Reader) openJSON(first string) error {
	names, texts, _ := membersOf(first)
	options := r.settings.Options
	records := &options.Records
	at, unknown := chooseColumns(names, *records, &Options{Time: r.opts.Time, Src: r.opts.Src, Dst: r.opts.Dst}, declarations{})
	if text := field(texts, at.time); at.timeIsGuess && text != "" {
		if _, err := newTimes(&r.opts, nil).parse(text); (err != nil || !isEpoch(text) && !isDate(text)) && options.TTL == 0 {
			at.time = absent
		}
	}
	if !gjson.Get(first, records.OpField).Exists() {
		if err := r.checkActions(at, names, len(names), func(i int) string { return texts[i] }); err != nil {
			return r.lines.at(r.lines.number+1, err)
		}
	}
	pairs, _ := endsByName(names)
	flags := []string{r.opts.Src, r.opts.Dst, r.opts.Op, r.opts.Weight, r.opts.Time}
	var parts []string
	for i, path := range []*string{&records.SrcField, &records.DstField, &records.OpField, &records.WeightField, &records.TimeField} {
		switch found := at.list()[i]; {
		case flags[i] == none:
			*path = ""
			continue
		case flags[i] != "":
			*path = flags[i]
		case unknown == nil && found != absent && (len(pairs) > 0 || i > 1) && !gjson.Get(first, *path).Exists():
			*path = names[found]
		}
		parts = append(parts, fmt.Sprintf("%s is '%s'", []string{"src", "dst", "op", "weight", "time"}[i], *path))
	}
	r.description = "JSON; " + strings.Join(parts, ", ")
	r.declared.twoKinds = twoKinds(records.SrcField, records.DstField)
	weights := newRespeller(r, records.WeightField, newWeights(&r.opts), func(weight float64) any { return weight })
	times := newRespeller(r, records.TimeField, newTimes(&r.opts, nil), func(ms int64) any { return event.FormatTime(ms) })
	decoder := codec.NewDecoder(options)
	var value []byte
	var events []event.Event
	r.read = func(out *batcher) error {
		defer func() { r.ignored = int(decoder.TakeCounts().Ignored) }()
		return eachObject(r.lines, &r.opts, func(line string) (err error) {
			for _, respell := range []func(string) (string, error){weights, times} {
				line, err = respell(line)
				if err != nil {
					return err
				}
			}
			value = append(value[:0], line...)
			events, err = decoder.Decode(events[:0], codec.Record{Value: value})
			for i := 0; err == nil && i < len(events); i++ {
				err = out.add(events[i])
			}
			return err
		})
	}
	return nil
}

// newRespeller returns what rewrites a member that is a string in a spelling that files may have and records may not.
// It leaves the objects alone unless the first ones have such a string.
func newRespeller[T comparable](r *Reader, path string, s *spelling[T], plain func(T) any) func(object string) (string, error) {
	texts := func(yield func(string) bool) {
		_ = eachObject(r.lines.ahead(searchBytes), &r.opts, func(object string) error {
			if !yield(gjson.Get(object, path).Str) {
				return errEnough
			}
			return nil
		})
	}
	isSpelled := func(text string) bool {
		_, notPlain := codec.ParseTime(text) // a number is a time too
		_, _, first := s.read(text, false)
		_, _, second := s.read(text, true)
		return notPlain != nil && (first == nil || second == nil)
	}
	if path == "" || !slices.ContainsFunc(firstValues(texts, sampleRows), isSpelled) {
		return func(object string) (string, error) { return object, nil }
	}
	s.settle(texts)
	return func(object string) (string, error) {
		member := gjson.Get(object, path)
		if member.Str == "" || member.Index == 0 {
			return object, nil
		}
		value, err := s.parse(member.Str)
		text, _ := json.Marshal(plain(value)) // a failed value is not used
		return object[:member.Index] + string(text) + object[member.Index+len(member.Raw):], err
	}
}
