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

func textOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// member yields the text of a member of each object, and leaves them unread.
func (t *table) member(path string, text func(gjson.Result) string) iter.Seq[string] {
	return t.values(func(r *row) string { return text(gjson.Get(r.fields[0], path)) })
}

// withMember adds a member, which goes before any of the same name.
func withMember(object, name, json string) string {
	return fmt.Sprintf("%s,%s:%s}", strings.TrimSuffix(object, "}"), gjson.AppendJSONString(nil, name), json)
}

// openJSON reads each object as the service would read a record. The flags stand for the field settings, and
// where neither is given the first object's members are judged like a header.
func (f *file) openJSON(first string) error {
	complete := func(object string) string {
		for i, name := range f.part.names {
			object = withMember(object, name, string(gjson.AppendJSONString(nil, f.part.values[i])))
		}
		return object
	}
	isGuess, err := f.chooseMembers(complete(f.withLaterMembers(strings.TrimSpace(first))))
	own := &f.own
	stringOf := func(value gjson.Result) string { return value.Str } // a JSON number has one spelling
	f.weights = newWeights(&f.opts, f.member(own.WeightField, stringOf))
	if err == nil {
		f.times, err = f.findTimes(f.member(own.TimeField, textOf), own.TimeField, isGuess, firstValues(f.member(own.OpField, textOf), 1) != nil || own.RowKey != "")
	}
	if err != nil {
		return f.at(f.number+1, err)
	}
	if f.times == nil {
		own.TimeField = f.settings.Records.TimeField
	}
	var parts []string
	for i, path := range pathsOf(own)[:5] {
		parts = append(parts, fmt.Sprintf("%s is '%s'", roles[i], cmp.Or(*path, none)))
	}
	f.description = "JSON; " + strings.Join(parts, ", ")
	if !config.IsExpression(own.SrcField) && !config.IsExpression(own.DstField) {
		f.declared.twoKinds = twoKinds(own.SrcField, own.DstField)
	}
	f.readRow = func(out *batcher, line *row) error {
		if line.fields[0] == "null" { // the tombstone after a delete, in a dump of a Debezium topic
			return nil
		}
		object, weightErr := respell(complete(line.fields[0]), own.WeightField, stringOf, f.weights)
		object, timeErr := respell(object, own.TimeField, textOf, f.times)
		return out.addRecord(object, line.line, cmp.Or(weightErr, timeErr))
	}
	return nil
}

// withLaterMembers adds a time and a weight that only later objects have, since exports leave out nulls.
func (f *file) withLaterMembers(first string) string {
	rows := f.sample(sampleRows)
	for _, wanted := range [][]string{append([]string{"ts"}, timeNames...), weightNames} {
		for _, r := range rows {
			var object row
			_ = object.splitObject(strings.TrimSpace(r.fields[0])) // the codec will report a fault
			if i := firstNamed(object.names, wanted...); i != absent {
				if r.line != rows[0].line {
					first = withMember(first, object.names[i], "null")
				}
				break
			}
		}
	}
	return first
}

// chooseMembers sets the fields in r.own, and reports whether the time's is only called one.
func (f *file) chooseMembers(first string) (timeIsGuess bool, err error) {
	var object row
	_ = object.splitObject(first) // the codec will report a fault
	names := object.names
	has := func(path string) bool { return gjson.Get(first, path).Exists() || len(readBy(path, names)) > 0 }
	ends := config.Records{SrcField: f.own.SrcField, DstField: f.own.DstField} // as in a topic, the others must be spelled exactly
	at, unknown := chooseColumns(names, ends, &Options{Time: f.opts.Time, Src: f.opts.Src, Dst: f.opts.Dst}, declarations{})
	pairs, _ := endsByName(names)
	isUsed := func(name string) bool {
		return slices.Contains(at.list(), slices.Index(names, name)) || slices.ContainsFunc(pathsOf(&f.own), func(p *string) bool { return *p == name })
	}
	isPlainList := unknown == nil && all(names, isUsed)
	if isPlainList && f.settings.IsSet("SRC_FIELD") && !has(f.own.SrcField) {
		f.dropRules(names)
	} else if !f.opts.ForTopic {
		isPlainList = false
	}
	f.mustHave = map[string]bool{}
	for i, path := range pathsOf(&f.own) {
		flag, found := f.opts.flags()[i], at.list()[i]
		f.mustHave[fieldSettings[i]] = flag != "" || f.settings.IsSet(fieldSettings[i]) && !isPlainList
		mayGuess := i < 2 && len(pairs) > 0 || i >= 2 && !f.mustHave[fieldSettings[i]]
		switch {
		case flag == none:
			*path = ""
		case flag != "":
			*path = flag
		case mayGuess && unknown == nil && found >= 0 && !has(*path) && !config.IsExpression(*path):
			*path, timeIsGuess = names[found], timeIsGuess || found == at.time && at.timeIsGuess
		}
	}
	if has(f.own.OpField) {
		return timeIsGuess, nil
	}
	return timeIsGuess, f.checkActions(at, names, object.fields)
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
