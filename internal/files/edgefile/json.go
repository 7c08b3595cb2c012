package edgefile

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/config"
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

// withMember adds a member, which goes before any of the same name.
func withMember(object, name, json string) string {
	return fmt.Sprintf("%s,%s:%s}", strings.TrimSuffix(object, "}"), gjson.AppendJSONString(nil, name), json)
}

// openJSON reads each object as the service would read a record. The flags stand for the field settings, and
// where neither is given the first object's members are judged like a header.
func (r *Reader) openJSON(first string) error {
	complete := func(object string) string {
		for i, name := range r.part.names {
			object = withMember(object, name, string(gjson.AppendJSONString(nil, r.part.values[i])))
		}
		return object
	}
	isGuess, err := r.chooseMembers(complete(strings.TrimSpace(first)))
	objects, own := textTable{r.lines, wholeLine, &r.opts}, &r.own
	stringOf := func(value gjson.Result) string { return value.Str } // a JSON number has one spelling
	r.weights = newWeights(&r.opts, peekMember(objects, own.WeightField, stringOf))
	if err == nil {
		r.times, err = r.findTimes(peekMember(objects, own.TimeField, textOf), own.TimeField, isGuess, gjson.Get(first, own.OpField).Exists() || own.RowKey != "")
	}
	if err != nil {
		return r.lines.at(r.lines.number+1, err)
	}
	if r.times == nil {
		own.TimeField = r.settings.Records.TimeField
	}
	var parts []string
	for i, path := range pathsOf(own)[:5] {
		parts = append(parts, fmt.Sprintf("%s is '%s'", roles[i], cmp.Or(*path, none)))
	}
	r.description = "JSON; " + strings.Join(parts, ", ")
	if !config.IsExpression(own.SrcField) && !config.IsExpression(own.DstField) {
		r.declared.twoKinds = twoKinds(own.SrcField, own.DstField)
	}
	r.read = func(out *batcher) error {
		return objects.scan(nil, false, func(line *row) error {
			if line.fields[0] == "null" { // the tombstone after a delete, in a dump of a Debezium topic
				return nil
			}
			object, weightErr := respell(complete(line.fields[0]), own.WeightField, stringOf, r.weights)
			object, timeErr := respell(object, own.TimeField, textOf, r.times)
			return out.addRecord(object, line.line, cmp.Or(weightErr, timeErr))
		})
	}
	return nil
}

// chooseMembers sets the fields in r.own, and reports whether the time's is only called one.
func (r *Reader) chooseMembers(first string) (timeIsGuess bool, err error) {
	names, texts, _ := membersOf(first)
	has := func(path string) bool { return gjson.Get(first, path).Exists() || len(readBy(path, names)) > 0 }
	ends := config.Records{SrcField: r.own.SrcField, DstField: r.own.DstField} // as in a topic, the others must be spelled exactly
	at, unknown := chooseColumns(names, ends, &Options{Time: r.opts.Time, Src: r.opts.Src, Dst: r.opts.Dst}, declarations{})
	pairs, _ := endsByName(names)
	isUsed := func(name string) bool {
		return slices.Contains(at.list(), slices.Index(names, name)) || slices.ContainsFunc(pathsOf(&r.own), func(p *string) bool { return *p == name })
	}
	isPlainList := unknown == nil && all(names, isUsed)
	if isPlainList && r.settings.IsSet("SRC_FIELD") && !has(r.own.SrcField) {
		r.dropRules(names)
	} else if !r.opts.ForTopic {
		isPlainList = false
	}
	r.mustHave = map[string]bool{}
	for i, path := range pathsOf(&r.own) {
		flag, found := r.opts.flags()[i], at.list()[i]
		r.mustHave[fieldSettings[i]] = flag != "" || r.settings.IsSet(fieldSettings[i]) && !isPlainList
		mayGuess := i < 2 && len(pairs) > 0 || i >= 2 && !r.mustHave[fieldSettings[i]]
		switch {
		case flag == none:
			*path = ""
		case flag != "":
			*path = flag
		case mayGuess && unknown == nil && found >= 0 && !has(*path) && !config.IsExpression(*path):
			*path, timeIsGuess = names[found], timeIsGuess || found == at.time && at.timeIsGuess
		}
	}
	if has(r.own.OpField) {
		return timeIsGuess, nil
	}
	return timeIsGuess, r.checkActions(at, names, texts)
}

// respell rewrites a member in a spelling that files may have and records may not.
func respell[T comparable](object, path string, text func(gjson.Result) string, s *spelling[T]) (string, error) {
	if s == nil || !s.special {
		return object, nil
	}
	member := gjson.Get(object, path)
	json, err := s.respell(text(member))
	if json == "" || member.Index == 0 {
		return object, err
	}
	return object[:member.Index] + json + object[member.Index+len(member.Raw):], nil
}
