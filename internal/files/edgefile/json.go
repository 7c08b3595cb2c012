package edgefile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/codec"
	"example.com/treeline/event"
)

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

// peekMember yields the text of a member, and leaves the objects unread. It gives up once many have had none.
func peekMember(objects textTable, path string, text func(gjson.Result) string) iter.Seq[string] {
	return func(yield func(string) bool) {
		missing := 0
		for object := range peekColumn(objects, 0) {
			value := text(gjson.Get(object, path))
			if value == "" {
				missing++
			}
			if missing > sampleRows || value != "" && !yield(value) {
				return
			}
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
	if !gjson.Get(first, records.OpField).Exists() {
		if err := r.checkActions(at, names, len(names), func(i int) string { return texts[i] }); err != nil {
			return r.lines.at(r.lines.number+1, err)
		}
	}
	pairs, _ := endsByName(names)
	flags := []string{r.opts.Src, r.opts.Dst, r.opts.Op, r.opts.Weight, r.opts.Time}
	paths := []*string{&records.SrcField, &records.DstField, &records.OpField, &records.WeightField, &records.TimeField}
	for i, path := range paths {
		switch found := at.list()[i]; {
		case flags[i] == none:
			*path = ""
		case flags[i] != "":
			*path = flags[i]
		case unknown == nil && found != absent && (len(pairs) > 0 || i > 1) && !gjson.Get(first, *path).Exists():
			*path = names[found]
		}
	}
	objects := textTable{r.lines, wholeLine, &r.opts}
	stringOf := func(value gjson.Result) string { return value.Str } // a JSON number has one spelling
	weights := newWeights(&r.opts, peekMember(objects, records.WeightField, stringOf))
	isGuess := at.timeIsGuess && records.TimeField != r.settings.Records.TimeField
	times, err := r.findTimes(peekMember(objects, records.TimeField, textOf), records.TimeField, isGuess)
	if err != nil {
		return r.lines.at(r.lines.number+1, err)
	}
	if times == nil {
		records.TimeField = r.settings.Records.TimeField
	}
	var parts []string
	for i, path := range paths {
		parts = append(parts, fmt.Sprintf("%s is '%s'", roles[i], cmp.Or(*path, none)))
	}
	r.description = "JSON; " + strings.Join(parts, ", ")
	r.declared.twoKinds = twoKinds(records.SrcField, records.DstField)
	r.read = func(out *batcher) error {
		decoder := codec.NewDecoder(options)
		defer func() { r.ignored = int(decoder.TakeCounts().Ignored) }()
		var value []byte
		var events []event.Event
		return objects.scan(nil, false, func(line *row) (err error) {
			if line.fields[0] == "null" { // the tombstone after a delete, in a dump of a Debezium topic
				return nil
			}
			object, weightErr := respell(line.fields[0], records.WeightField, stringOf, weights, func(weight float64) any { return weight })
			object, timeErr := respell(object, records.TimeField, textOf, times, func(ms int64) any { return event.FormatTime(ms) })
			value = append(value[:0], object...)
			events, err = decoder.Decode(events[:0], codec.Record{Value: value})
			err = cmp.Or(weightErr, timeErr, err)
			for i := 0; err == nil && i < len(events); i++ {
				err = out.add(&events[i])
			}
			return err
		})
	}
	return nil
}

// respell rewrites a member in a spelling that files may have and records may not.
func respell[T comparable](object, path string, text func(gjson.Result) string, s *spelling[T], plain func(T) any) (string, error) {
	if s == nil || !s.special {
		return object, nil
	}
	member := gjson.Get(object, path)
	if text(member) == "" || member.Index == 0 {
		return object, nil
	}
	value, err := s.parse(text(member))
	respelled, _ := json.Marshal(plain(value)) // a failed value is not used
	return object[:member.Index] + string(respelled) + object[member.Index+len(member.Raw):], err
}
