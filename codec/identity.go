package codec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// A remembered row's name is its key, its table, and whatever else tells it from the key's other rows. That is nothing
// if the key is unique, as ROW_KEY is. But a connector may be told to key by other columns, and then it is the row's
// column id, or else its ends and its content. A row with a list has a name for each item.

// These stand between the parts of a name, and before an item's number. No key holds them.
const separator, itemSeparator = "\x00", "\x01"

const severalRows = "several rows have this key, and the change does not say which it is of"

func itemName(name string, item int) string {
	if item == 0 {
		return name
	}
	return fmt.Sprintf("%s%s%06d", name, itemSeparator, item)
}

// identify sets the change's key, and fills d.key with its columns. It takes the result of readKey.
func (d *Decoder) identify(c *change, row *document, recordKey string) error {
	switch {
	case d.in.rowKey != nil:
		c.keyIsUnique, c.isState = true, true
		return d.identifyAsTold(c, row)
	case c.format.keyColumns != nil:
		c.key, c.keyIsUnique = d.keyOf(row, c.format.keyColumns(d)), true
		if c.key == "" && c.hasRowsKey {
			c.key = recordKey
		}
	case c.format != cockroach || c.hasRowsKey:
		c.key, c.keyIsUnique = recordKey, c.keyIsUnique || c.hasRowsKey || d.keyHasID()
	}
	return nil
}

// keyOf returns the key that some columns make, which is empty if one is missing. With none named, that is the column id.
func (d *Decoder) keyOf(row *document, columns []string) string {
	const mostColumns = 64
	if len(columns) == 0 {
		columns = []string{"id"}
	}
	d.key = document{object: d.key.object[:0], isRow: true}
	for _, name := range columns {
		if i := slices.IndexFunc(row.object, func(m member) bool { return strings.EqualFold(m.name, name) }); i >= 0 && row.get(name) == "" {
			name = row.object[i].name // Maxwell's key has them in lower case
		}
		if row.get(name).isNull() || len(columns) > mostColumns {
			d.key.object = d.key.object[:0]
			break
		}
		d.key.object = append(d.key.object, member{name, row.get(name)})
	}
	return d.rowKey()
}

// identifyAsTold looks for the fields of ROW_KEY in the row, the record's key and the envelope.
func (d *Decoder) identifyAsTold(c *change, row *document) error {
	isTombstone := len(row.object) == len(d.in.computed) && c.format == flat
	var columns object
	for i := range d.in.rowKey {
		p := &d.in.rowKey[i]
		value := row.idColumn(p)
		if c.format == debezium && c.op == opDelete && isPlaceholder(value) && !d.oldRowIsReal() {
			value = ""
		}
		value = cmp.Or(value, d.key.idColumn(p), d.envelope.find(p))
		if value == "" && isTombstone && d.topic.KeyIsRow {
			value = raw(d.keyText())
		}
		part, ok := keyPart(value)
		if !ok && c.op != opTruncate {
			return cmp.Or(row.faultOf(p, d.in.settings, "ROW_KEY"),
				fmt.Errorf("the record does not say which row it is of: %q (%sROW_KEY) is missing, null, empty or too long", p.whole, d.in.settings))
		}
		columns = append(columns, member{p.whole, part})
	}
	if !isTombstone && len(d.record.Key) > 0 {
		part, _ := keyPart(raw(d.keyText()))
		d.topic.KeyIsRow = len(columns) == 1 && part == columns[0].value
	}
	d.key = document{object: columns, isRow: true}
	c.key = d.rowKey()
	return nil
}

// keyPart writes a value so that 7 and "7" are one key, as they are one node, whatever the escapes and the spacing.
func keyPart(value raw) (_ raw, ok bool) {
	var parts []string
	ok = len(value) <= event.MaxIDBytes
	for _, item := range value.items(nil) {
		text := item.text()
		ok = ok && text != "" && text != `\N`
		switch {
		case item.isObject() || item.isArray():
			text = gjson.Get(text, `@pretty:{"sortKeys":true}|@ugly`).Raw
		case !raw(text).isInteger():
			text = string(quoted(text))
		}
		parts = append(parts, text)
	}
	return raw(strings.Join(parts, ",")), ok && parts != nil
}

// describeKey writes a change's key for people.
func (d *Decoder) describeKey(c *change) string {
	var parts []string
	for _, m := range d.key.object {
		if !config.IsExpression(m.name) {
			parts = append(parts, m.name+"="+string(m.value))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), c.key[len(d.topic.name)+1:])
}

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
	d.key.split(text)
	_, _ = d.key.unwrap(&d.topic.keySchema) // with an error it is left in its wrapper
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
	if c.keyIsUnique || d.in.idIsAnEnd() || isPlaceholder(id) {
		return ""
	}
	return id
}

// mayShareKey reports whether rows with no column id must be told apart by their content.
func (d *Decoder) mayShareKey(c *change) bool {
	return !c.keyIsUnique && c.op != opUpsert && !d.keyIsEdge()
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
		if !strings.HasPrefix(m.name, "__") && !config.IsExpression(m.name) { // those are about the change, or follow from the rest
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
	rows     []Row // its edges
	edgeless bool  // it has none, and a row of its key is known to make no edge
}

// findOldRow looks for the row that a change is of.
func (d *Decoder) findOldRow(c *change) (old oldRow, err error) {
	var row Row
	var found bool
	switch {
	case c.key == "" || d.rows.byKey.Len() == 0:
		return old, nil
	case c.keyIsUnique:
		old.rows, err = d.findUnique(c)
	case c.op == opCreate || c.op == opRead:
		row, found = d.findRepeated(c)
	default:
		row, found, err = d.findChanged(c)
	}
	if found {
		old.rows = []Row{row}
	}
	old.edgeless = len(old.rows) == 0 && d.rows.isEdgeless(c.key)
	return old, err
}

// findUnique takes a change or a row that names no table, as a tombstone or a file's row, to be of any.
func (d *Decoder) findUnique(c *change) ([]Row, error) {
	rows := d.rows.collect(c.key+separator, func(row Row) bool { return c.table == "" || row.isOf(c.table) })
	if row, found := d.rows.byKey.Get(c.key); found { // from format 1
		rows = append(rows, row)
	}
	rows = slices.DeleteFunc(rows, func(row Row) bool { return d.rows.live(row.edge()) == nil })
	if len(rows) > 1 && c.table == "" {
		name, _, _ := strings.Cut(rows[0].Key, itemSeparator)
		if last, _, _ := strings.Cut(rows[len(rows)-1].Key, itemSeparator); last != name {
			return nil, d.unknownRow(severalRows)
		}
	}
	return rows, nil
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
	case d.history.deletionOf(c.key) != 0:
		last = d.history.stored(d.history.deletionOf(c.key)).origin()
	}
	order := position{c.time, d.stamp.time}.compare(position{last.time, last.stamp})
	isTieLost := order == 0 && len(old.rows) == 0 // a delete wins
	return last.stamp != 0 && last.lane != d.lane() && (order < 0 || isTieLost)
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
		return Row{}, false, d.unknownRow(severalRows)
	}
	return only, true, nil
}

// noteNewRow looks whether the key of a row that is about to be remembered stands for another row too.
func (d *Decoder) noteNewRow(c *change) {
	if d.topic.SharedKeys && d.in.rowKey == nil {
		return
	}
	_, others := d.rows.findUnder(c.key, c.key+separator)
	d.topic.SharedKeys = others > 0 && d.in.rowKey == nil
	if others == 0 && (c.op != opCreate && c.op != opRead || !d.mayShareKey(c)) {
		d.rows.unmarkEdgeless(c.key)
	}
}
