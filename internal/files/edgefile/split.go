package edgefile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// separator stands between fields. A space means any run of spaces and tabs.
type separator byte

const blanks separator = ' '

// separators is the order in which they are tried: a file with semicolons may have decimal commas.
var separators = []separator{'\t', ';', ',', '|', blanks}

func (s separator) String() string {
	names := map[separator]string{'\t': "tabs", ';': "semicolons", ',': "commas", blanks: "spaces"}
	if name, ok := names[s]; ok {
		return name
	}
	return fmt.Sprintf("%q", rune(s))
}

func parseSeparator(text string) ([]separator, error) {
	names := map[string]string{"tab": "\t", `\t`: "\t", "space": " ", "comma": ",", "semicolon": ";"}
	if named, ok := names[strings.ToLower(text)]; ok {
		text = named
	}
	switch {
	case text == "":
		return separators, nil
	case len(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00") || text[0] > '~':
		return nil, fmt.Errorf("--separator must be tab, space or one ASCII character other than a quote, not %q", text)
	}
	return []separator{separator(text[0])}, nil
}

var errOpenQuote = errors.New("a quote is opened and never closed")

// splitter cuts rows into fields. Only a row with quotes needs the CSV parser.
type splitter struct {
	sep    separator
	fields []string // reused
	buffer *bufio.Reader
}

// split returns the fields of the row that starts with line, less any empty ones at its end. Where quotes
// are still open it reads on from more. The result is valid until the next call.
func (s *splitter) split(line string, more *lines) ([]string, error) {
	if s.sep == blanks && s.splitAtBlanks(line) || s.sep != blanks && s.splitPlain(line) {
		return trimEnd(s.fields), nil
	}
	if quotes := strings.Count(line, `"`); quotes%2 == 1 {
		joined := []byte(line)
		for ; quotes%2 == 1; quotes += strings.Count(line, `"`) {
			var ok bool
			if line, ok = more.next(); !ok || len(joined) > MaxLineBytes {
				return nil, errOpenQuote
			}
			joined = append(append(joined, '\n'), line...)
		}
		line = string(joined)
	}
	return s.splitQuoted(line)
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

// splitPlain gives up at a quoted field.
func (s *splitter) splitPlain(line string) bool {
	s.fields = s.fields[:0]
	for start, i := 0, 0; i <= len(line); i++ {
		if i < len(line) && line[i] != byte(s.sep) {
			continue
		}
		field := trim(line[start:i])
		if field != "" && field[0] == '"' {
			return false
		}
		s.fields, start = append(s.fields, field), i+1
	}
	return true
}

func (s *splitter) splitQuoted(row string) ([]string, error) {
	if s.buffer == nil {
		s.buffer = bufio.NewReader(nil)
	}
	row = s.closeUp(row)
	s.buffer.Reset(strings.NewReader(row))
	parser := csv.NewReader(s.buffer)
	parser.Comma, parser.TrimLeadingSpace = rune(s.sep), s.sep != '\t'
	fields, err := parser.Read()
	if misplaced := new(csv.ParseError); errors.As(err, &misplaced) {
		return nil, misplaced.Err
	}
	rows := strings.Split(row, "\n")
	for i := range fields { // spaces count only inside quotes
		if line, column := parser.FieldPos(i); !strings.HasPrefix(rows[line-1][min(column-1, len(rows[line-1])):], `"`) {
			fields[i] = trim(fields[i])
		}
	}
	return trimEnd(fields), err
}

// closeUp drops the spaces after a closing quote, which the CSV parser refuses.
func (s *splitter) closeUp(row string) string {
	row = strings.TrimRight(row, " ")
	if s.sep == blanks || !strings.Contains(row, `" `) {
		return row
	}
	pieces := strings.Split(row, `"`)
	for outside := 2; outside < len(pieces); outside += 2 {
		if rest := strings.TrimLeft(pieces[outside], " "); rest != "" && rest[0] == byte(s.sep) {
			pieces[outside] = rest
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

func trimEnd(fields []string) []string {
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// row is a row of the sample from which a file's layout is judged.
type row struct {
	line     int
	fields   []string
	afterGap bool // an empty row stands above it
}

func (r row) field(i int) string { return field(r.fields, i) }

func field(fields []string, i int) string {
	if i < 0 || i >= len(fields) {
		return ""
	}
	return fields[i]
}

// sample splits the first rows that are at hand, without empty rows and comments, and leaves them unread.
func sample(l *lines, sep separator, isComment func(string) bool, most int) []row {
	var rows []row
	ahead, s, gap := l.ahead(), splitter{sep: sep}, false
	for len(rows) < most {
		line, ok := ahead.next()
		if !ok {
			break
		}
		if isComment(line) {
			continue
		}
		number := ahead.number
		fields, err := s.split(line, ahead)
		if err != nil {
			fields = []string{line}
		}
		if len(fields) > 0 {
			rows = append(rows, row{number, slices.Clone(fields), gap})
		}
		gap = len(fields) == 0
	}
	return rows
}
