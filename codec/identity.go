package codec

import (
	"errors"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// A record's key need not identify a row: a connector may be told to key by other columns, or several databases may
// share a topic. So a remembered row's name is its key, its table, and whatever else tells it from the key's other rows:
// nothing if the key is unique, or else its column id, or else its ends and its content.

// separator stands between the parts of a name. No key holds it.
const separator = "\x00"

var errSeveralRows = errors.New("several rows have this key, and the change does not say which it is of " +
	"(REPLICA IDENTITY FULL makes Postgres send the old row)")

// readKey fills d.key, and returns the row's key, which does not depend on spacing or on the wrapper.
func (d *Decoder) readKey() string {
	key := d.record.Key
	d.key = document{object: d.key.object[:0]}
	if len(key) == 0 || len(key) > MaxRecordBytes || string(key) == "null" {
		return ""
	}
	text, err := parseObject(string(key))
	if err != nil || key[0] == '"' {
		return d.topic.name + "/" + strconv.Quote(string(key))
	}
	_, _ = d.key.open(text, &d.topic.keySchema) // with an error it is left in its wrapper
	d.key.isRow = true
	return d.rowKey()
}

func (d *Decoder) rowKey() string {
	if len(d.key.object) == 0 {
		return ""
	}
	key := append(append(make([]byte, 0, 64), d.topic.name...), '/')
	for _, m := range d.key.object {
		key = append(append(key, m.value...), ',')
	}
	return string(key[:len(key)-1])
}

// keyIsEdge reports whether the table's key is its two ends.
func (d *Decoder) keyIsEdge() bool {
	return len(d.key.object) == 2 && d.key.find(&d.in.columns.src) != "" && d.key.find(&d.in.columns.dst) != ""
}

func (d *Decoder) keyHasID() bool { return d.key.get("id") != "" || d.key.get("_id") != "" }

// idOutsideKey returns a row's column id, where that may tell the rows of one key apart.
func (d *Decoder) idOutsideKey(c *change, row *document) raw {
	id := row.get("id")
	if c.keyIsUnique || d.in.idIsAnEnd() || d.keyHasID() || isPlaceholder(id) {
		return ""
	}
	return id
}

// mayShareKey reports whether rows with no column id must be told apart by their content.
func (d *Decoder) mayShareKey(c *change) bool {
	return !c.keyIsUnique && c.op != opUpsert && !d.keyHasID() && !d.keyIsEdge()
}

func hashText(hash uint64) string { return strconv.FormatUint(hash, 36) }

func tablePart(table string) string {
	return separator + hashText(uint64(uint32(xxhash.Sum64String(table)))) + separator
}

// endsPart and contentPart make up the end of the name of a row that only its content identifies.
func (d *Decoder) endsPart(row *document) string {
	src, dst := row.find(&d.in.columns.src), row.find(&d.in.columns.dst)
	return "~" + hashText(xxhash.Sum64String(string(src))*31+xxhash.Sum64String(string(dst))) + "~"
}

func contentPart(row *document) string {
	var hash uint64
	for _, m := range row.object {
		if len(m.name) < 2 || m.name[:2] != "__" { // those are about the change
			hash = hash*31 + xxhash.Sum64String(string(m.value))
		}
	}
	return hashText(hash)
}

func (d *Decoder) rowName(c *change, row *document) string {
	id := d.idOutsideKey(c, row)
	if id != "" || !d.mayShareKey(c) {
		return c.key + tablePart(c.table) + string(id)
	}
	return c.key + tablePart(c.table) + d.endsPart(row) + contentPart(row)
}

// oldRow is what was known of a row before a change.
type oldRow struct {
	row      Row
	found    bool
	edgeless bool // it is not found, and a row of its key is known to make no edge
}

// findOldRow looks for the row that a change is of.
func (d *Decoder) findOldRow(c *change) (old oldRow, err error) {
	if c.key == "" || d.rows.byKey.Len() == 0 {
		return old, nil
	}
	if c.op == opCreate || c.op == opRead {
		old.row, old.found = d.findRepeated(c)
	} else {
		old.row, old.found, err = d.findChanged(c)
	}
	old.edgeless = !old.found && d.rows.isEdgeless(c.key)
	return old, err
}

// findRepeated finds the row that a create or a read repeats. A connector sends changes again after a restart, and
// may take a new snapshot.
func (d *Decoder) findRepeated(c *change) (Row, bool) {
	if row, found := d.rows.find(d.rowName(c, &d.value)); found {
		return row, true
	}
	row, count := d.rows.findUnder(c.key, c.key+tablePart(c.table))
	hasID := d.idOutsideKey(c, &d.value) != ""
	switch {
	case count != 1 || d.topic.SharedKeys && (hasID || d.mayShareKey(c)):
		return Row{}, false
	case row.Key == c.key: // from format 1, which kept one row for each key
		src, dst, _ := d.readEnds(&d.value, &d.in.columns)
		return row, c.op == opRead || !hasID && !d.mayShareKey(c) || row.Src == src && row.Dst == dst
	case hasID:
		return Row{}, false
	case !d.mayShareKey(c):
		return row, true
	case c.op == opRead:
		return row, row.Snapshot != c.snapshot
	}
	return row, c.time < row.Changed || c.time == row.Changed && row.Snapshot == updated
}

// findChanged finds the row of an update or a delete, by the most exact of what the record tells.
func (d *Decoder) findChanged(c *change) (row Row, found bool, err error) {
	table := c.key + tablePart(c.table)
	id := d.idOutsideKey(c, &d.before)
	if id == "" && c.op != opDelete {
		id = d.idOutsideKey(c, &d.value)
	}
	if id != "" {
		row, found = d.rows.find(table + string(id))
		if !found {
			row, found = d.rows.find(c.key)
		}
		return row, found, nil
	}
	only, count := d.rows.findUnder(c.key, table)
	if count == 0 || count == 1 && (!d.mayShareKey(c) || only.Key == c.key) {
		return only, count == 1, nil
	}

	was, told := d.oldEdge()
	state := &d.value
	if told || c.op == opDelete {
		state = &d.before
	}
	row, found = d.rows.find(table + d.endsPart(state) + contentPart(state))
	if found {
		return row, true, nil
	}
	row, sameEnds := d.rows.findUnder("", table+d.endsPart(state))
	switch {
	case sameEnds > 0:
		return row, true, nil
	case told:
		return only, count == 1 && only.edge() == was, nil
	case d.rows.isEdgeless(c.key):
		return Row{}, false, nil
	case count > 1:
		return Row{}, false, errSeveralRows
	}
	return only, true, nil
}

// noteNewRow looks whether the key of a row that is about to be remembered stands for another row too.
func (d *Decoder) noteNewRow(c *change) {
	if d.topic.SharedKeys {
		return
	}
	_, others := d.rows.findUnder(c.key, c.key+separator)
	d.topic.SharedKeys = others > 0
	if others == 0 && (c.op != opCreate && c.op != opRead || !d.mayShareKey(c)) {
		d.rows.unmarkEdgeless(c.key)
	}
}
