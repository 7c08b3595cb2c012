package edgefile

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"example.com/treeline/internal/files/parquetfile"
)

// Rows is a file of nodes and times, with what it takes to write the times back as they were given.
type Rows struct {
	List     []Row
	TimeType parquet.Type // nil unless the file is Parquet
}

// Row is a node at a time, or a pair of nodes.
type Row struct {
	ID       string
	Dst      string // of a pair, whose src is ID; empty in all rows or in none
	Time     int64  // Unix milliseconds
	TimeText string // as it was given
	IsNumber bool   // and not as a string
}

// ReadRows reads a table or JSON with the columns id and ts, or src, dst and ts, in its order. The ids are taken as they
// are, so they must have their prefixes. Of the options, only Stdin and those about dates count.
func ReadRows(ctx context.Context, path string, opts Options) (*Rows, error) {
	file := &nodeList{valueNames: append([]string{"ts"}, timeNames...), pairs: true}
	rows := new(Rows)
	var texts []string
	var lines []int
	err := file.read(ctx, path, opts.Stdin, func(n listedNode) {
		text := strings.Clone(strings.Join(n.values, " "))
		isNumber := !n.quoted && isNumber(text) && json.Valid([]byte(text)) && (file.valueType == nil || parquetfile.IsNumber(file.valueType))
		rows.List = append(rows.List, Row{ID: n.id, Dst: n.dst, TimeText: text, IsNumber: isNumber})
		texts, lines = append(texts, text), append(lines, n.line)
	})
	if err != nil {
		return nil, err
	}
	if len(texts) == 0 {
		return nil, file.lines.at(0, errors.New("it holds no rows"))
	}
	rows.TimeType = file.valueType
	times, err := newTimes(&opts, slices.Values(texts), "COLUMN")
	if err != nil {
		return nil, file.lines.at(0, err)
	}
	for i, text := range texts {
		if (rows.List[i].Dst == "") != (rows.List[0].Dst == "") {
			return nil, file.lines.at(lines[i], errors.New("the rows must all have id, or all have src and dst"))
		}
		rows.List[i].Time, err = times.parse(text)
		if err != nil {
			return nil, file.lines.at(lines[i], err)
		}
	}
	return rows, nil
}
