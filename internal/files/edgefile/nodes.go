package edgefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats/scalar"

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
		return r.readNodesFirst(out)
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

// readNodesFirst warns where the two files seem to spell their ids differently, such as 12 and 12.0.
func (r *Reader) readNodesFirst(out *batcher) error {
	const mostIDs = 100_000
	var example string
	out.unmet = map[string]bool{}
	err := r.readNodes(func(e *event.Event) error {
		if len(out.unmet) < mostIDs {
			out.unmet[e.Src], example = true, e.Src
		}
		return out.addChecked(e)
	})
	if err == nil {
		err = r.readParts(out)
	}
	if len(out.unmet) > 0 && len(r.parts) > 0 {
		out.records.Warnings = append(out.records.Warnings, fmt.Sprintf("no edge has any of the first %d ids in the file of nodes, such as %s: "+
			"they must be written as in the edges, with their prefixes", len(out.unmet), event.Quote(example)))
	}
	return err
}

// nodeFile reads [Options.Nodes], in which each row is a node with all of its attributes.
type nodeFile struct {
	nodeTable
	builder  attribute.Builder
	idName   string // in the first object
	columns  []attributeColumn
	numbered bool // the ids are numbers
	added    int  // rows of the table
}

// attributeColumn is a column of a table.
type attributeColumn struct {
	index   int
	isJSON  bool               // it holds numbers, booleans or lists
	numbers *spelling[float64] // if those are written with commas
	sum     float64            // of its numbers so far
}

// readNodes gives a SetNode for each row, in the file's order.
func (r *Reader) readNodes(use func(*event.Event) error) error {
	// These say since when a row holds. A column such as date or created_at is about the node, and an attribute.
	since := []string{"ts", r.settings.Records.TimeField, "timestamp", "eventtime"}
	f := &nodeFile{nodeTable: nodeTable{opts: r.opts, valueNames: since, isTimed: true}}
	f.begin = f.findTypes
	err := f.read(r.ctx, r.opts.Nodes, func(id string, row *row) error {
		add := f.addCells
		if f.sep == members {
			add = f.addMembers
		}
		if err := add(row); err != nil {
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
	rows := f.sample(sampleRows)
	f.columns, f.idName, f.added, f.numbered = nil, "", 0, len(rows) > 2 && every(rows[:len(rows)-1], f.id, isInteger)
	for _, i := range slices.DeleteFunc(titled(f.header.fields), func(i int) bool { return i == f.id || i == f.value }) {
		c := attributeColumn{index: i, isJSON: f.typeOf(i).IsJSON()}
		if f.parquet == nil {
			values := slices.DeleteFunc(columnOf(rows, i), func(text string) bool { return text == "" || codec.IsNullWord(text) })
			c.isJSON = all(values, func(text string) bool { return cellAsJSON(text) != "" }) && (len(values) > 0 || every(rows, i, isMissing))
			if !c.isJSON && strings.Contains(strings.Join(values, ""), ",") && all(values, isSpelledNumber) {
				c.isJSON, c.numbers = true, newWeights(&f.opts, f.column(i))
			}
		}
		f.columns = append(f.columns, c)
	}
}

func isSpelledNumber(text string) bool {
	_, _, withPoint := readWeight(text, false)
	_, _, withComma := readWeight(text, true)
	return withPoint == nil || withComma == nil
}

func (f *nodeFile) addCells(r *row) error {
	if hasExponent(r.field(f.id)) {
		return fmt.Errorf("%s %s", list(r.fields), exponentFault)
	}
	var hasText, hasValue, hasSum bool
	for i := range f.columns {
		c := &f.columns[i]
		name, text := r.names[c.index], r.field(c.index)
		if text == "" || c.isJSON && codec.IsNullWord(text) || f.parquet == nil && isMissing(text) {
			continue
		}
		value, err := c.asJSON(text)
		switch {
		case err != nil:
			return fmt.Errorf("the column %q: %w", name, err)
		case value == "":
			f.builder.AddText(name, text)
			hasText = true
		default:
			f.builder.AddJSON(name, value)
			hasValue, hasSum = true, c.add(value) || hasSum
		}
	}
	// Among words, Total may be a node's name, so the rest of the row decides.
	isSummary := f.added > 1 && len(f.columns) > 0 && !hasText && hasSum == hasValue
	if (f.numbered || isSummary) && isTotal(r.field(f.id)) {
		return fmt.Errorf("%s looks like a row of totals: remove it", list(r.fields))
	}
	f.added++
	return nil
}

// asJSON returns nothing for a text.
func (c *attributeColumn) asJSON(text string) (string, error) {
	switch {
	case c.numbers != nil && isSpelledNumber(text):
		number, err := c.numbers.parse(text)
		return fmt.Sprint(number), err
	case c.isJSON:
		return cellAsJSON(text), nil
	}
	return "", nil
}

// add reports whether a value is the sum of those before it, but for a spreadsheet's rounding.
func (c *attributeColumn) add(value string) bool {
	number, err := strconv.ParseFloat(value, 64)
	isSum := err == nil && scalar.EqualWithinAbsOrRel(number, c.sum, 1e-9, 0.01)
	c.sum += number
	return isSum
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
