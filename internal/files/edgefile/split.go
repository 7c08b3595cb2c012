package edgefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// separator stands between fields.
type separator string

const (
	blanks    separator = " "    // any run of spaces and tabs
	movieLens separator = "::"   // as in MovieLens's ratings.dat
	wholeLine separator = "\x1f" // which no text holds
	members   separator = "\x00" // a line is a JSON object
)

// separators is the order in which they are tried: a file with semicolons may have decimal commas.
var separators = []separator{"\t", ";", ",", "|", blanks, movieLens}

func (s separator) String() string {
	names := map[separator]string{"\t": "tabs", ";": "semicolons", ",": "commas", blanks: "spaces"}
	return cmp.Or(names[s], "'"+string(s)+"'")
}

// parseSeparator returns the separators that the flag leaves to try.
func parseSeparator(text string) ([]separator, error) {
	names := map[string]string{"tab": "\t", `\t`: "\t", "space": " ", "comma": ",", "semicolon": ";"}
	switch {
	case text == "":
		return separators, nil
	case strings.ContainsAny(text, "\"\r\n\x00"):
		return nil, UsageError{fmt.Errorf("--separator cannot hold a quote or a line break, as %q does", text)}
	}
	return []separator{separator(cmp.Or(names[strings.ToLower(text)], text))}, nil
}

var (
	errOpenQuote  = errors.New("a quote is opened and never closed")
	errAfterQuote = errors.New("a field goes on after its closing quote")
)

// split sets the fields of the row that starts with line, and reads on while a quote is open. encoding/csv would
// copy each row, has no limit on its length, and takes neither runs of blanks nor spaces around a quoted field.
func (t *table) split(r *row, line string) (err error) {
	r.fields = r.fields[:0]
	if t.sep == members {
		return r.splitObject(trim(line))
	}
	for rest, more, room := line, true, MaxLineBytes; more && err == nil; {
		var text string
		start := rest
		text, rest, more = t.sep.cut(rest)
		if t.sep == blanks && (text == "" || len(r.fields) >= 2 && text[0] == '#') {
			break
		}
		switch {
		case t.sep == blanks && len(r.fields) >= 2 && text[0] == '{': // networkx's attributes
			text, more = trim(start), false
		case text != "" && text[0] == '"' && len(t.sep) == 1:
			text, rest, err = t.unquote(start[strings.IndexByte(start, '"')+1:], room)
			room, r.clean = room-len(text)-len(`""`), false
			stray, after, found := t.sep.cut(rest)
			switch {
			case t.sep == blanks && !strings.HasPrefix(rest, stray): // blanks have ended the field
				more = true
			case stray != "":
				err = errAfterQuote
			default:
				rest, more = after, found
			}
		}
		r.fields = append(r.fields, text)
	}
	if err != nil && strings.Contains(line, `\"`) {
		err = fmt.Errorf(`%w: the row has a backslash before a quote, where CSV doubles the quote: replace each \" with ""`, err)
	}
	r.width = len(r.fields)
	for len(r.fields) > 0 && r.fields[len(r.fields)-1] == "" {
		r.fields = r.fields[:len(r.fields)-1]
	}
	return err
}

// cut takes the first field off a text, with no regard for quotes.
func (s separator) cut(text string) (field, rest string, more bool) {
	if len(s) > 1 {
		field, rest, more = strings.Cut(text, string(s))
		return trim(field), rest, more
	}
	if s[0] != blanks[0] {
		if end := strings.IndexByte(text, s[0]); end >= 0 {
			return trim(text[:end]), text[end+1:], true
		}
		return trim(text), "", false
	}
	start := 0
	for start < len(text) && (text[start] == ' ' || text[start] == '\t') {
		start++
	}
	end := start
	for end < len(text) && text[end] != ' ' && text[end] != '\t' {
		end++
	}
	return text[start:end], text[end:], end < len(text)
}

// unquote reads a field of up to limit bytes, from after its opening quote to after its closing one.
func (l *lines) unquote(text string, limit int) (field, rest string, err error) {
	var joined []byte
	for ok := true; ok && len(joined) <= limit; {
		piece, after, hasQuote := strings.Cut(text, `"`)
		switch {
		case !hasQuote:
			joined = append(append(joined, piece...), '\n')
			text, ok = l.next()
		case strings.HasPrefix(after, `"`):
			joined, text = append(append(joined, piece...), '"'), after[1:]
		default:
			return string(joined) + piece, after, nil
		}
	}
	return "", "", errOpenQuote
}

// splitObject gives each member's value as text: a string's content, nothing for null, and any other as it is written.
func (r *row) splitObject(line string) error {
	const short = 1 << 14 // the quicker parser recurses without a limit, so it gets only texts too short to be deep
	isValid := len(line) < short && gjson.Valid(line) || json.Valid([]byte(line))
	if line != "" && (line[0] != '{' || !isValid) {
		return errors.New("the line is not one JSON object")
	}
	r.names, r.raw = r.names[:0], r.raw[:0]
	gjson.Parse(line).ForEach(func(name, value gjson.Result) bool {
		r.names, r.fields, r.raw = append(r.names, name.Str), append(r.fields, textOf(value)), append(r.raw, value.Raw)
		return true
	})
	return nil
}

// trim also drops the byte-order mark that joining two files leaves in the middle.
func trim(field string) string {
	if field != "" && field[0]-'!' < 'z'-' ' && field[len(field)-1]-'!' < 'z'-' ' {
		return field
	}
	return strings.TrimSpace(strings.TrimPrefix(field, "\uFEFF"))
}
