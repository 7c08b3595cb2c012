package edgefile

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// separator stands between fields.
type separator string

const (
	blanks    separator = " "    // any run of spaces and tabs
	movieLens separator = "::"   // as in MovieLens's ratings.dat
	wholeLine separator = "\x1f" // which no text holds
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

var errOpenQuote = errors.New("a quote is opened and never closed")

// row is a row of a table.
type row struct {
	line     int
	fields   []string // without the empty ones at the end
	width    int      // with them
	afterGap bool     // an empty row stands above it
	clean    bool     // it is valid UTF-8, and shorter than an id may be
}

func (r *row) field(i int) string { return field(r.fields, i) }

func field(fields []string, i int) string {
	if i < 0 || i >= len(fields) {
		return ""
	}
	return fields[i]
}

// splitter cuts rows into fields. encoding/csv copies each row and has no limit on its length, so it gets only the
// rows that have a quoted field, one at a time.
type splitter struct {
	sep    separator
	fields []string // reused
	quoted strings.Reader
	parser *csv.Reader
}

// split sets the fields of the row that starts with line. Where quotes are still open it reads on from more.
// The fields are valid until the next call.
func (s *splitter) split(r *row, line string, more *lines) (err error) {
	plain := s.sep == blanks && s.splitAtBlanks(line) || s.sep != blanks && s.splitPlain(line)
	if !plain {
		r.clean = false
		err = s.splitQuoted(line, more)
	}
	if err != nil && strings.Contains(line, `\"`) {
		err = fmt.Errorf(`%w: the row has a backslash before a quote, where CSV doubles the quote: replace each \" with ""`, err)
	}
	r.fields, r.width = s.fields, len(s.fields)
	for len(r.fields) > 0 && r.fields[len(r.fields)-1] == "" {
		r.fields = r.fields[:len(r.fields)-1]
	}
	return err
}

// splitAtBlanks keeps a networkx {...} whole, drops a comment at the end, and gives up at a quoted field.
func (s *splitter) splitAtBlanks(line string) bool {
	fields := s.fields[:0]
	for i := 0; i < len(line); i++ {
		c := line[i]
		if c == ' ' || c == '\t' {
			continue
		}
		if c == '"' {
			return false
		}
		if len(fields) >= 2 && (c == '{' || c == '#') {
			if c == '{' {
				fields = append(fields, line[i:])
			}
			break
		}
		start := i
		for i < len(line) && (line[i] > ' ' || line[i] != ' ' && line[i] != '\t') {
			i++
		}
		fields = append(fields, line[start:i])
	}
	s.fields = fields
	return true
}

// splitPlain gives up at a quoted field, unless the separator is longer than CSV's can be.
func (s *splitter) splitPlain(line string) bool {
	s.fields = s.fields[:0]
	for more := true; more; {
		var field string
		field, line, more = strings.Cut(line, string(s.sep))
		field = trim(field)
		if field != "" && field[0] == '"' && len(s.sep) == 1 {
			return false
		}
		s.fields = append(s.fields, field)
	}
	return true
}

func (s *splitter) splitQuoted(line string, more *lines) error {
	if quotes := strings.Count(line, `"`); quotes%2 == 1 {
		joined := []byte(line)
		for quotes%2 == 1 {
			next, ok := more.next()
			if !ok || len(joined) > MaxLineBytes {
				return errOpenQuote
			}
			joined = append(append(joined, '\n'), next...)
			quotes += strings.Count(next, `"`)
		}
		line = string(joined)
	}
	s.quoted.Reset(s.trimOutsideQuotes(line))
	if s.parser == nil {
		s.parser = csv.NewReader(&s.quoted)
		s.parser.Comma, s.parser.TrimLeadingSpace = rune(s.sep[0]), s.sep == blanks
		s.parser.FieldsPerRecord, s.parser.ReuseRecord = -1, true
	}
	fields, err := s.parser.Read()
	if misplaced, ok := errors.AsType[*csv.ParseError](err); ok {
		s.parser = nil // it may hold the rest of the row
		return misplaced.Err
	}
	s.fields = append(s.fields[:0], fields...)
	return err
}

// trimOutsideQuotes drops the spaces around fields, which encoding/csv keeps or refuses.
func (s *splitter) trimOutsideQuotes(row string) string {
	if s.sep == blanks || !strings.ContainsFunc(row, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }) {
		return trim(row)
	}
	pieces := strings.Split(row, `"`)
	for outside := 0; outside < len(pieces); outside += 2 {
		fields := strings.Split(pieces[outside], string(s.sep))
		for i, field := range fields {
			fields[i] = trim(field)
		}
		if len(fields) > 1 || outside == 0 || outside == len(pieces)-1 { // "a" "b" must not become "a""b"
			pieces[outside] = strings.Join(fields, string(s.sep))
		}
	}
	return strings.Join(pieces, `"`)
}

// trim also drops the byte-order mark that joining two files leaves in the middle.
func trim(field string) string {
	if field != "" && field[0]-'!' < 'z'-' ' && field[len(field)-1]-'!' < 'z'-' ' {
		return field
	}
	return strings.TrimSpace(strings.TrimPrefix(field, "\uFEFF"))
}
