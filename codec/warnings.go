package codec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// warn notes, once, a sign that records are misread though none is bad. The text's verb stands for what the names
// of the input's variables start with.
func (d *Decoder) warn(text string) { d.warnOnce(fmt.Sprintf(text, d.in.settings)) }

func (d *Decoder) warnOnce(text string) {
	const mostWarnings = 100 // they may quote a record
	if !d.warned[text] && len(d.warned) < mostWarnings {
		d.warned[text] = true
		d.warnings = append(d.warnings, text)
	}
}

// TakeWarnings returns the warnings since it was last called.
func (d *Decoder) TakeWarnings() (warnings []string) {
	warnings, d.warnings = d.warnings, nil
	return warnings
}

// noteSoftDelete only warns, since the record's op says insert. The field __deleted is a flattened row's own op.
func (d *Decoder) noteSoftDelete(members object) {
	for _, m := range members {
		if m.marksDeletion() && m.name != "__deleted" {
			d.warnOnce(fmt.Sprintf("a record whose field %q is set is read as an insert: if it is a soft delete, set %sDELETED_FIELD=%[1]s", m.name, d.in.settings))
		}
	}
}

// noteFields looks for the fields that the user has named, and for those to which the schema gives a default.
func (d *Decoder) noteFields(names *fields) {
	t := d.topic
	t.hasRecords = true
	if d.in.named == t.seen && d.value.schema == nil {
		return
	}
	for i, p := range names.optional() {
		// An envelope has its own op and time.
		if (d.in.named&^t.seen)>>i&1 == 1 && (d.value.find(p) != "" || d.value.faultOf(p, "", "") != nil || i < 2 && d.envelope.find(p) != "") {
			t.seen |= 1 << i
		}
	}
	if d.value.schema == nil {
		return
	}
	for _, column := range d.value.schema.defaults {
		if names.reads(column) || len(d.in.computed) > 0 || d.in.where != nil && strings.Contains(d.in.Where, column) {
			d.warnOnce(fmt.Sprintf("the column %q may be NULL and has a default, which Kafka Connect sends in place of NULL "+
				"unless the connector has value.converter.replace.null.with.default=false", column))
		}
	}
}

// warnOfUpdates is for an input whose plain events include updates.
func (d *Decoder) warnOfUpdates(in *input) {
	for _, word := range in.InsertWords {
		if in.rowKey == nil && !in.KeyedRows && (opNamed(word) == opUpdate || strings.EqualFold(word, "modify")) {
			d.warnOnce(fmt.Sprintf("the op %q is read as an insert, so an update that changes an end leaves the old edge: set %sROW_KEY", word, in.settings))
		}
	}
}

// MissingField is one that a setting names, and that no record of a topic has had.
type MissingField struct{ Topic, Variable, Path string }

func (f MissingField) Error() string {
	return fmt.Sprintf("no record has the field %q: correct or unset %s", f.Path, f.Variable)
}

// MissingFields goes by the records that this decoder has read.
func (d *Decoder) MissingFields() (missing []MissingField) {
	for _, name := range slices.Sorted(maps.Keys(d.topics)) {
		t := d.topics[name]
		for i, p := range t.input.plain.optional() {
			if t.hasRecords && (t.input.named&^t.seen)>>i&1 == 1 {
				missing = append(missing, MissingField{name, t.input.settings + optionalSettings[i], p.whole})
			}
		}
	}
	return missing
}
