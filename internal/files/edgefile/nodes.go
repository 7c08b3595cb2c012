package edgefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/treeline/attribute"
	"example.com/treeline/codec"
	"example.com/treeline/event"
)

// NodesError marks a fault in the file of nodes.
type NodesError struct{ error }

func (e NodesError) Unwrap() error { return e.error }

// readWithNodes takes the nodes first. Beside an export they come last, and only if it says nothing of them.
func (r *Reader) readWithNodes(out *batcher) error {
	switch {
	case r.opts.Nodes == "":
		return r.readParts(out)
	case r.export == nil:
		if err := r.readNodes(out.addChecked); err != nil {
			return err
		}
		return r.readParts(out)
	}
	r.described = map[string]bool{}
	if err := r.readParts(out); err != nil {
		return err
	}
	return r.readNodes(func(e *event.Event) error {
		if r.described[e.Src] || r.described[codec.ClearedKey(e.Src)] || r.export.Erased.Has(e.Src) {
			return nil
		}
		return out.addChecked(e)
	})
}

// nodeFile reads [Options.Nodes], in which each row is a node with all of its attributes.
type nodeFile struct {
	nodeTable
	builder attribute.Builder
	idName  string       // in the first object
	isJSON  map[int]bool // for each column, whether it holds numbers, booleans or lists
}

// readNodes gives a SetNode for each row, in the file's order.
func (r *Reader) readNodes(use func(*event.Event) error) error {
	// These say since when a row holds. A column such as date or created_at is about the node, and an attribute.
	since := []string{"ts", r.settings.Records.TimeField, "timestamp", "eventtime"}
	f := &nodeFile{nodeTable: nodeTable{opts: r.opts, valueNames: since, isTimed: true}}
	f.begin = f.findTypes
	err := f.read(r.ctx, r.opts.Nodes, func(id string, row *row) error {
		if f.sep != members {
			f.addCells(row)
		} else if err := f.addMembers(row); err != nil {
			return err
		}
		set, err := f.builder.Set()
		e := event.Describing("", set, 0)
		if err == nil {
			e.Src, err = r.settings.NodeID(id)
		}
		if time := row.field(f.value); err == nil && time != "" {
			e.Time, err = f.times.parse(time)
		}
		if err != nil {
			return err
		}
		return use(&e)
	})
	if err != nil {
		return NodesError{err}
	}
	return nil
}

// findTypes lets a text's first rows decide for a whole column, so that a postcode which could be a number is text like the others.
func (f *nodeFile) findTypes() {
	f.isJSON, f.idName = map[int]bool{}, ""
	rows := f.sample(sampleRows)
	for _, i := range titled(f.names) {
		f.isJSON[i] = f.typeOf(i).IsJSON() || f.parquet == nil && every(rows, i, func(text string) bool { return isMissing(text) || cellAsJSON(text) != "" })
	}
}

func (f *nodeFile) addCells(r *row) {
	for i, name := range f.names {
		isJSON, isTitled := f.isJSON[i]
		switch text := r.field(i); {
		case !isTitled || i == f.id || i == f.value || isMissing(text) && (f.parquet == nil || isJSON || text == ""):
		case isJSON && cellAsJSON(text) != "":
			f.builder.AddJSON(name, cellAsJSON(text))
		default:
			f.builder.AddText(name, text)
		}
	}
}

func (f *nodeFile) addMembers(r *row) error {
	member := func(name string) string { return r.json(slices.Index(r.names, name)) }
	switch op, idName := member("op"), r.names[f.id]; {
	case op == `"delete_node"`:
		return errors.New("a delete_node belongs in the file of edges, which may hold set_node records too")
	case op == `"set_node"` && idName == "node":
		f.builder.AddObject(cmp.Or(member("attributes"), "{}"))
		return nil
	case f.idName != "" && idName != f.idName: // its name must not pass for its id
		return fmt.Errorf("the object lacks the member %q", f.idName)
	}
	f.idName = r.names[f.id]
	for i, name := range r.names {
		if i != f.id && i != f.value {
			f.builder.AddJSON(name, r.raw[i])
		}
	}
	return nil
}

// isMissing leaves out words such as None and NA, which may be a colour or a country.
func isMissing(text string) bool {
	return text == "" || text == `\N` || text == "NULL" || text == "NaN"
}

// cellAsJSON returns nothing for a text. It also reads booleans and lists as Python writes them.
func cellAsJSON(text string) string {
	const exactDigits = 15 // a longer integer is a code, which a float64 would round
	switch {
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return strings.ToLower(text)
	case strings.HasPrefix(text, "['") && !strings.ContainsAny(text, `"\`):
		text = strings.ReplaceAll(text, "'", `"`)
	case !strings.HasPrefix(text, "[") && (!isNumber(text) || isInteger(text) && len(text) > exactDigits):
		return ""
	}
	if !json.Valid([]byte(text)) {
		return ""
	}
	return text
}
