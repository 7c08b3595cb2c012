package codec

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/config"
)

// A remembered row's name is its key, its table, and whatever else tells it from the key's other rows. That is nothing
// if the key is unique, as ROW_KEY is. But a connector may be told to key by other columns, and then it is the row's
// column id, or else its ends and its content. Checkpoints hold these names, so they must not change.

// These stand between the parts of a name, and before the number of a list's item. No key holds them.
const separator, itemSeparator = "\x00", "\x01"

const severalRows = "several rows have this key, and the change does not say which it is of"

// unknownRow is the cause for a change whose row cannot be told.
func (d *Decoder) unknownRow(cause string) error {
	return fmt.Errorf("%s. %sROW_KEY names the fields that identify a row, and REPLICA IDENTITY FULL makes Postgres send the old row", cause, d.in.settings)
}

func hashText(hash uint64) string { return strconv.FormatUint(hash, 36) }

func tablePart(table string) string {
	return separator + hashText(uint64(uint32(xxhash.Sum64String(table)))) + separator
}

// anyTable is the part of a row whose table is not known, as one of a file or of format 1.
var anyTable = tablePart("")

// idOutsideKey returns a row's column id, where that may tell the rows of one key apart.
func (d *Decoder) idOutsideKey(c *change, row *document) raw {
	id := row.get("id")
	if c.key.isUnique || d.in.idIsAnEnd() || isPlaceholder(id) {
		return ""
	}
	return id
}

// mayShareKey reports whether rows with no column id must be told apart by their content.
func (d *Decoder) mayShareKey(c *change) bool {
	return !c.key.isUnique && c.op != opUpsert && !d.isEdge(&c.key)
}

// endsPart and contentPart make up the end of the name of a row that only its content identifies.
func (d *Decoder) endsPart(row *document) string {
	src, dst := row.find(&d.in.columns.src), row.find(&d.in.columns.dst)
	return "~" + hashText(xxhash.Sum64String(string(src))*31+xxhash.Sum64String(string(dst))) + "~"
}

func contentPart(row *document) string {
	var hash uint64
	for _, m := range row.object {
		if !strings.HasPrefix(m.name, "__") && !config.IsExpression(m.name) { // those are about the change, or follow from the rest
			hash = hash*31 + xxhash.Sum64String(string(m.value))
		}
	}
	return hashText(hash)
}

// rowName is that of the change's new state.
func (d *Decoder) rowName(c *change) string {
	id := d.idOutsideKey(c, &d.value)
	if id != "" || !d.mayShareKey(c) {
		return c.key.text + tablePart(c.table) + string(id)
	}
	return c.key.text + tablePart(c.table) + d.endsPart(&d.value) + contentPart(&d.value)
}

// twinsName starts the names of all the rows that have no key, and make the same edges.
func (d *Decoder) twinsName(c *change, rows []Row) string {
	var edges []byte
	for _, row := range rows {
		edges = fmt.Appendf(edges, "%q %q %q %v", row.Src, row.Dst, row.Kind, row.Weight)
	}
	return d.topic.name + "/" + hashText(xxhash.Sum64(edges)) + tablePart(c.table)
}

// oldRow is what was known of a row before a change.
type oldRow struct {
	rows     []Row // its edges
	edgeless bool  // it has none, and a row of its key is known to make no edge
}

func (old oldRow) isKnown() bool { return len(old.rows) > 0 || old.edgeless }

// findOldRow looks for the row that a change is of.
func (d *Decoder) findOldRow(c *change) (old oldRow, err error) {
	key := c.key.text
	if key == "" || d.rows.byKey.Len() == 0 {
		return old, nil
	}
	tables := []string{key + tablePart(c.table), key + anyTable}
	if c.table == "" && c.key.isUnique { // as a tombstone, it may be of any
		tables = []string{key + separator}
	}
	first, count := d.rows.first(tables...)
	name := first.name()
	switch {
	case count == 0:
	case c.key.isUnique && count > 1:
		err = d.unknownRow(severalRows)
	case c.key.isUnique:
	case c.op != opCreate && c.op != opRead:
		name, err = d.changedName(c, &first, count)
	case count > 1 || !d.isRepeat(c, &first):
		name = d.rowName(c)
	}
	if name != "" && err == nil {
		old.rows = d.rows.named(name)
	}
	old.edgeless = len(old.rows) == 0 && d.rows.isEdgeless(key)
	return old, err
}

// isRepeat reports whether a create or a read is of the only row that its key has. A connector sends changes again
// after a restart, and may take a new snapshot.
func (d *Decoder) isRepeat(c *change, only *Row) bool {
	hasID := d.idOutsideKey(c, &d.value) != ""
	switch {
	case !hasID && !d.mayShareKey(c):
		return true
	case d.topic.SharedKeys:
		return false
	case only.Key == c.key.text+anyTable: // format 1 kept one row for each key
		src, dst, _ := d.readEnds(&d.value, &d.in.columns)
		return c.op == opRead || only.Src == src && only.Dst == dst
	case hasID:
		return false
	case c.op == opRead:
		return only.Snapshot != c.snapshot
	}
	return c.time < only.Changed || c.time == only.Changed && only.Snapshot == updated
}

// changedName picks the row of an update or a delete among those of its key, by the most exact of what the record tells.
func (d *Decoder) changedName(c *change, first *Row, count int) (string, error) {
	table, ofFormat1 := c.key.text+tablePart(c.table), c.key.text+anyTable
	id := d.idOutsideKey(c, &d.before)
	if id == "" && c.op != opDelete {
		id = d.idOutsideKey(c, &d.value)
	}
	switch {
	case id != "" && d.rows.named(table+string(id)) != nil:
		return table + string(id), nil
	case id != "":
		return ofFormat1, nil
	case count == 1 && (!d.mayShareKey(c) || first.Key == ofFormat1):
		return first.name(), nil
	}

	was, told := d.oldEdge(c)
	state := c.row
	if told {
		state = &d.before
	}
	sameEnds := table + d.endsPart(state)
	switch row, found := d.rows.first(sameEnds+contentPart(state), sameEnds); {
	case found > 0:
		return row.name(), nil
	case told && (count > 1 || first.edge() != was), !told && d.rows.isEdgeless(c.key.text):
		return "", nil
	case count > 1:
		return "", d.unknownRow(severalRows)
	}
	return first.name(), nil
}

// isOvertakenRow reports whether another partition has had a later change to a row of ROW_KEY, whose records need
// not share a key.
func (d *Decoder) isOvertakenRow(c *change, old oldRow) bool {
	var last origin
	switch {
	case d.in.rowKey == nil || !d.isOrdered():
		return false
	case len(old.rows) > 0:
		last = origin{old.rows[0].Changed, old.rows[0].Stamp, old.rows[0].Lane}
	case d.history.deletionOf(c.key.text) != 0:
		last = d.history.stored(d.history.deletionOf(c.key.text)).origin()
	}
	own, wasDeleted := d.origin(c.time), len(old.rows) == 0
	isLost := own.compare(last) < 0
	if own.time == last.time && own.stamp == last.stamp && wasDeleted != (c.op == opDelete) {
		isLost = wasDeleted // a delete wins a tie
	}
	return isLost && last.stamp != 0 && last.lane != own.lane
}

// noteNewRow looks whether the key of a row that is about to be remembered stands for another row too.
func (d *Decoder) noteNewRow(c *change) {
	if d.topic.SharedKeys && d.in.rowKey == nil {
		return
	}
	_, others := d.rows.first(c.key.text + separator)
	d.topic.SharedKeys = others > 0 && d.in.rowKey == nil
	if others == 0 && (c.op != opCreate && c.op != opRead || !d.mayShareKey(c)) {
		d.rows.unmarkEdgeless(c.key.text)
	}
}
