package edgefile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"example.com/treeline/event"
)

// ReadIDs reads a list of nodes, each once and in the order given: an id a line, or a table whose header
// names a column id or node. The ids are taken as they are, so they must have their prefixes.
func ReadIDs(ctx context.Context, path string) (ids []string, err error) {
	seen, n := map[string]bool{}, &nodeTable{}
	err = n.read(ctx, path, func(id string, _ *row) error {
		if !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
		return nil
	})
	return ids, err
}

// ReadLabels reads the classes of nodes: rows of an id and one or more classes, or a table whose header
// names the two columns. A node may have several rows.
func ReadLabels(ctx context.Context, path string) (map[string][]string, error) {
	labels := map[string][]string{}
	n := &nodeTable{valueNames: []string{"label", "labels", "class", "category", "community", "group", "target", "type"}, anyName: true}
	err := n.read(ctx, path, func(id string, r *row) error {
		classes := []string{r.field(n.value)}
		if items := r.json(n.value); items != "" {
			classes = nil
			for _, item := range gjson.Parse(items).Array() {
				classes = append(classes, textOf(item))
			}
		} else if len(r.names) <= 1 {
			classes = r.fields[1:]
		}
		if field(classes, 0) == "" {
			return fmt.Errorf("the node %s has no label", event.Quote(id))
		}
		for _, class := range classes {
			labels[id] = append(labels[id], strings.Clone(class))
		}
		return nil
	})
	for id, classes := range labels {
		slices.Sort(classes)
		labels[id] = slices.Compact(classes)
	}
	return labels, err
}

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
	n := &nodeTable{opts: opts, valueNames: append([]string{"ts"}, timeNames...), pairs: true, isTimed: true}
	var rows []Row
	err := n.read(ctx, path, func(id string, r *row) (err error) {
		dst, text := strings.Clone(r.field(n.dst)), strings.Clone(r.field(n.value))
		switch err := event.CheckID(dst); {
		case n.dst != absent && err != nil:
			return fmt.Errorf("dst: %w", err)
		case text == "":
			return fmt.Errorf("the node %s has no ts", event.Quote(id))
		case len(rows) > 0 && (dst == "") != (rows[0].Dst == ""):
			return errors.New("the rows must all have id, or all have src and dst")
		}
		time, err := n.times.parse(text)
		rows = append(rows, Row{id, dst, time, text, isNumber(text) && json.Valid([]byte(text)) && (!n.isTyped() || r.json(n.value) == text)})
		return err
	})
	if err == nil && len(rows) == 0 {
		err = n.at(0, errors.New("it holds no rows"))
	}
	if err != nil {
		return nil, err
	}
	return &Rows{rows, n.typeOf(n.value).Type}, nil
}
