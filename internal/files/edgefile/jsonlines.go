package edgefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/codec"
	"example.com/treeline/event"
)

// startsJSON reports whether a line opens a JSON object or an array of them, and not an id such as {5A3F}.
func startsJSON(line string) bool {
	line = strings.Join(strings.Fields(line[:min(len(line), 64)]), "")
	return line == "{" || line == "[" || line == "[]" || strings.HasPrefix(line, `{"`) || strings.HasPrefix(line, `[{`)
}

func membersOf(object string) (names []string, values []gjson.Result) {
	gjson.Parse(object).ForEach(func(name, value gjson.Result) bool {
		names, values = append(names, name.Str), append(values, value)
		return true
	})
	return names, values
}

// textsOf gives a string's content, nothing for null, and any other value as it is written.
func textsOf(values ...gjson.Result) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		if texts[i] = value.Raw; value.Type == gjson.String || value.Type == gjson.Null {
			texts[i] = value.Str
		}
	}
	return texts
}

// openJSON reads each line as the service would read a record. The flags stand for the field settings, and
// where neither is given the first object's members are judged like a header.
func (r *Reader) openJSON(first string) error {
	if first = strings.TrimSpace(first); first[0] == '[' || first == "{" {
		return r.lines.at(r.lines.number+1, errors.New("this is one JSON document, and Treeline reads an object a line: convert it with jq -c '.[]'"))
	}
	names, members := membersOf(first)
	values := textsOf(members...)
	cfg := *r.cfg
	fields := []*string{&cfg.SrcField, &cfg.DstField, &cfg.OpField, &cfg.WeightField, &cfg.TimeField}
	flags := []string{r.opts.Src, r.opts.Dst, r.opts.Op, r.opts.Weight, r.opts.Time}
	at, unknown := chooseColumns(names, []row{{fields: values}}, r.cfg, &Options{Time: r.opts.Time, Src: r.opts.Src, Dst: r.opts.Dst})
	pairs, _ := endsByName(names)
	for i, found := range []int{at.src, at.dst, at.op, at.weight, at.time} {
		switch {
		case flags[i] == none:
			*fields[i] = ""
		case flags[i] != "":
			*fields[i] = flags[i]
		case unknown == nil && found != absent && (len(pairs) > 0 || i > 1) && !gjson.Get(first, *fields[i]).Exists():
			*fields[i] = names[found]
		}
	}
	r.decoder = codec.NewDecoder(codec.OptionsOf(&cfg))
	r.description = fmt.Sprintf("JSON Lines; src is '%s', dst is '%s'", cfg.SrcField, cfg.DstField)
	for i, role := range []string{"op", "weight", "time"} {
		if path := *fields[i+2]; path != "" {
			r.description += fmt.Sprintf(", %s is '%s'", role, path)
		}
	}
	r.read = r.readJSON
	return nil
}

func (r *Reader) readJSON(out *batcher) error {
	var value []byte
	var events []event.Event
	for {
		line, ok := r.lines.next()
		if !ok {
			return r.lines.failure()
		}
		// A dump of a Debezium topic has "null" for the tombstone after each delete.
		if line = strings.TrimSpace(line); line == "" || line == "null" || r.opts.isComment(line) {
			continue
		}
		var err error
		value = append(value[:0], line...)
		events, err = r.decoder.Decode(events[:0], codec.Record{Value: value})
		for i := 0; err == nil && i < len(events); i++ {
			err = out.add(events[i])
		}
		if err != nil {
			return r.lines.at(r.lines.number, err)
		}
	}
}

// readJSONList reads a list of nodes with an object a line, whose members are named as a header's columns are.
func readJSONList(l *lines, labelled bool, use func(id string, classes []string)) error {
	for {
		line, ok := l.next()
		if !ok {
			return l.failure()
		}
		if line = strings.TrimSpace(line); line == "" || (&Options{}).isComment(line) {
			continue
		}
		id, classes, err := parseNode(line)
		if err == nil {
			err = checkNode(id, classes, labelled)
		}
		if err != nil {
			return l.at(l.number, err)
		}
		use(strings.Clone(id), classes)
	}
}

func parseNode(line string) (id string, classes []string, err error) {
	if line[0] != '{' || !json.Valid([]byte(line)) {
		return "", nil, errors.New("the line is not one JSON object")
	}
	names, values := membersOf(line)
	found := named(names, idNames...)
	if len(found) == 0 || values[found[0]].Type != gjson.String && !isInteger(values[found[0]].Raw) {
		return "", nil, errors.New(`the object needs a string or an integer as its member "id"`)
	}
	if labels := named(names, labelNames...); len(labels) > 0 {
		classes = textsOf(values[labels[0]].Array()...)
	}
	return textsOf(values[found[0]])[0], classes, nil
}
