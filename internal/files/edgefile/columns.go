package edgefile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/config"
)

const (
	none   = "none" // as a flag: do not read such a column
	absent = -1
)

// columns is where each part of an event stands in a row, or absent.
type columns struct {
	src, dst, op, weight, time, deleted int
	direction                           int // Gephi's Type
}

// chooser finds columns among names: by a flag first, then by a field setting, then by the usual names.
type chooser struct {
	names []string
	taken []int
	err   error
}

func (c *chooser) choose(flag, value string, usual ...string) int {
	var found []int
	switch number, err := strconv.Atoi(value); {
	case value == none:
	case value == "":
		found = slices.DeleteFunc(named(c.names, usual...), func(i int) bool { return slices.Contains(c.taken, i) })
	case err == nil && number >= 1:
		found = []int{number - 1}
	case len(c.names) == 0:
		c.fail(UsageError{fmt.Errorf("%s %s: no header with that name was found; give the column's number, from 1", flag, value)})
	default:
		if found = named(c.names, value); len(found) == 0 {
			c.fail(UsageError{fmt.Errorf("%s %s: the columns are %s", flag, value, list(c.names))})
		}
	}
	switch {
	case len(found) == 0:
		return absent
	case len(found) > 1:
		c.fail(fmt.Errorf("several columns are named %q: pass %s with the number of one", c.names[found[0]], flag))
	case slices.Contains(c.taken, found[0]):
		c.fail(UsageError{fmt.Errorf("%s %s: that column has another use", flag, value)})
	}
	c.taken = append(c.taken, found[0])
	return found[0]
}

func (c *chooser) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *chooser) chooseEnds(cfg *config.Config, opts *Options) (src, dst int) {
	src, dst = c.choose("--src", opts.Src, cfg.SrcField), c.choose("--dst", opts.Dst, cfg.DstField)
	if src != absent && dst != absent {
		return src, dst
	}
	pairs, _ := endsByName(c.names)
	if titled := indexes(c.names, func(name string) bool { return !isIndexName(name) }); len(pairs) == 0 && len(titled) == 2 {
		pairs = [][2]int{{titled[0], titled[1]}, {titled[1], titled[0]}}
		if src == absent && dst == absent {
			pairs = pairs[:1]
		}
	} else if len(c.names) == 0 {
		pairs = [][2]int{{0, 1}}
	}
	pairs = slices.DeleteFunc(pairs, func(p [2]int) bool { return src != absent && p[0] != src || dst != absent && p[1] != dst })
	switch {
	case len(pairs) == 1:
		c.taken = append(c.taken, pairs[0][:]...)
		return pairs[0][0], pairs[0][1]
	case len(c.names) == 0:
		c.fail(UsageError{errors.New("pass both --src and --dst")})
	default:
		c.fail(fmt.Errorf("cannot tell which of the columns %s are the two ends: pass --src and --dst", list(c.names)))
	}
	return src, dst
}

// isIndexName knows what pandas and R call the column that counts the rows.
func isIndexName(name string) bool {
	return slices.Contains([]string{"", "index", "unnamed0", "row"}, normal(name))
}

// chooseColumns names the columns of a table, or the members of a JSON object, whose first rows are given.
func chooseColumns(names []string, rows []row, cfg *config.Config, opts *Options) (columns, error) {
	c := chooser{names: names}
	var at columns
	at.src, at.dst = c.chooseEnds(cfg, opts)
	at.weight = c.choose("--weight", opts.Weight, cfg.WeightField, "weight", "weights", "edgeweight")
	at.time = c.choose("--time", opts.Time, cfg.TimeField, "ts")
	at.op = c.choose("--op", opts.Op, append([]string{cfg.OpField}, opNames...)...)
	at.deleted = c.choose(config.Prefix+"DELETED_FIELD", "", cfg.DeletedField)
	if at.time == absent && opts.Time == "" {
		// A column that is only called a time may hold years, hours or durations.
		at.time = c.choose("--time", "", timeNames...)
		if at.time != absent && !every(rows, at.time, func(s string) bool { return s == "" || isDate(s) || isEpoch(s) }) {
			if cfg.EdgeTTL > 0 {
				c.fail(fmt.Errorf("the column %q holds neither ISO 8601 nor recent Unix times: pass --time with the column that edges expire by", names[at.time]))
			}
			at.time = absent
		}
	}
	at.direction = absent
	if found := named(names, "type"); len(found) == 1 && len(rows) > 0 && strings.HasSuffix(strings.ToLower(rows[0].field(found[0])), "directed") {
		at.direction = found[0]
	}
	return at, c.err
}

// describe says which column is what, and which are ignored.
func (at columns) describe(names []string, width int) string {
	label := func(i int) string {
		if name := field(names, i); name != "" {
			return fmt.Sprintf("'%.40s'", name)
		}
		return "column " + strconv.Itoa(i+1)
	}
	used := []int{at.src, at.dst, at.op, at.weight, at.time, at.deleted, at.direction}
	var parts, ignored []string
	for i, role := range []string{"src", "dst", "op", "weight", "time", "deleted"} {
		if used[i] != absent {
			parts = append(parts, role+" is "+label(used[i]))
		}
	}
	for i := 0; i < width && len(ignored) < 12; i++ {
		if !slices.Contains(used, i) {
			ignored = append(ignored, label(i))
		}
	}
	if len(ignored) > 0 {
		return strings.Join(parts, ", ") + "; ignoring " + strings.Join(ignored, ", ")
	}
	return strings.Join(parts, ", ")
}
