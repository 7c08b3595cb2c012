package edgefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/internal/expression"
)

const (
	none     = "none" // as a flag: do not read such a column
	absent   = -1
	computed = -2 // by an expression, or by a path into a column
)

// columns is where each part of an event stands in a row, or absent.
type columns struct {
	src, dst, op, weight, time, deleted int
	direction                           int  // Gephi's Type
	timeIsGuess                         bool // the column is only called a time, and may hold years, hours or durations
}

// roles names the columns in the order of list.
var roles = []string{"src", "dst", "op", "weight", "time", "deleted"}

// fieldSettings and pathsOf are in that order too.
var fieldSettings = []string{"SRC_FIELD", "DST_FIELD", "OP_FIELD", "WEIGHT_FIELD", "TIME_FIELD", "DELETED_FIELD"}

func pathsOf(r *config.Records) []*string {
	return []*string{&r.SrcField, &r.DstField, &r.OpField, &r.WeightField, &r.TimeField, &r.DeletedField}
}

func (o *Options) flags() []string { return []string{o.Src, o.Dst, o.Op, o.Weight, o.Time, ""} }

// readBy returns the columns that an expression names, or that a path leads into, each with the name to give it.
func readBy(field string, names []string) map[string]int {
	first, _, isPath := strings.Cut(field, ".")
	wanted := []string{first}
	switch {
	case config.IsExpression(field):
		wanted = expression.Compile(field).Fields
	case !isPath || len(named(names, field)) > 0:
		return nil
	}
	found := map[string]int{}
	for _, want := range wanted {
		for i, name := range names {
			if name == want || strings.HasPrefix(name, want+".") && config.IsExpression(field) {
				found[name] = i
			}
		}
		if alike := named(names, want); len(alike) > 0 {
			found[want] = alike[0]
		} else if number, err := strconv.Atoi(want); err == nil && number > 0 && len(names) == 0 {
			found[want] = number - 1
		}
	}
	return found
}

func (c columns) list() []int {
	return []int{c.src, c.dst, c.op, c.weight, c.time, c.deleted, c.direction}
}

// chooser finds columns among names: by a flag first, then by a field setting, then by the usual names.
type chooser struct {
	names []string
	taken []int
	err   error // the first
}

func (c *chooser) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *chooser) choose(flag, value string, usual ...string) int {
	var found []int
	switch number, err := strconv.Atoi(value); {
	case value == none:
	case value == "" && len(readBy(usual[0], c.names)) > 0:
		return computed
	case value == "":
		usual = slices.DeleteFunc(slices.Clone(usual), config.IsExpression)
		found = slices.DeleteFunc(named(c.names, usual...), func(i int) bool { return slices.Contains(c.taken, i) })
	case err == nil && number >= 1:
		found = []int{number - 1}
	case len(c.names) == 0:
		c.fail(UsageError{fmt.Errorf("%s %s: no header with that name was found; give the column's number, from 1", flag, value)})
	default:
		found = named(c.names, value)
		if len(found) == 0 {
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

func (c *chooser) chooseEnds(records config.Records, opts *Options) (src, dst int) {
	src, dst = c.choose("--src", opts.Src, records.SrcField), c.choose("--dst", opts.Dst, records.DstField)
	if src != absent && dst != absent {
		return src, dst
	}
	pairs, _ := endsByName(c.names)
	titled := titled(c.names)
	switch {
	case len(c.names) == 0 && dst > 0 || opts.Adjacency:
		pairs = [][2]int{{0, max(dst, 1)}}
	case len(c.names) == 0:
		pairs = [][2]int{{0, 1}}
	case len(pairs) == 0 && idPair(c.names) != nil:
		pairs = [][2]int{[2]int(idPair(c.names))}
	case len(pairs) == 0 && len(titled) == 2 && (src == titled[1] || dst == titled[0]):
		pairs = [][2]int{{titled[1], titled[0]}}
	case len(pairs) == 0 && len(titled) == 2:
		pairs = [][2]int{[2]int(titled)}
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

// chooseColumns finds the columns among those of a header, which may be empty, or the members of a JSON object.
func chooseColumns(names []string, records config.Records, opts *Options, d declarations) (at columns, err error) {
	c := chooser{names: names}
	orDeclared := func(chosen int, flag string, number int) int {
		if flag == "" && len(names) == 0 && !slices.Contains(c.taken, number-1) {
			return number - 1
		}
		return chosen
	}
	at.src, at.dst = c.chooseEnds(records, opts)
	at.weight = c.choose("--weight", opts.Weight, append([]string{records.WeightField}, weightNames...)...)
	at.time = c.choose("--time", opts.Time, records.TimeField, "ts")
	at.op = c.choose("--op", opts.Op, append([]string{records.OpField}, opNames...)...)
	at.deleted = c.choose(config.Prefix+"DELETED_FIELD", "", records.DeletedField)
	at.weight, at.op = orDeclared(at.weight, opts.Weight, d.weight), orDeclared(at.op, opts.Op, d.op)
	if at.time == absent && opts.Time == "" {
		at.time, at.timeIsGuess = orDeclared(c.choose("--time", "", timeNames...), "", d.time), true
	}
	pairs, _ := endsByName(names)
	if dates := indexes(names, dateName().MatchString); at.time == absent && opts.Time == "" && pairs == nil && idPair(names) != nil && len(dates) == 1 {
		at.time = c.choose("--time", "", names[dates[0]])
	}
	at.direction = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, "type") })
	return at, c.err
}

// describe says which column is what, and which are ignored.
func (f *file) describe(width int) string {
	names := f.names
	label := func(i int) string {
		if i == computed {
			return "computed"
		}
		if name := field(names, i); name != "" {
			return fmt.Sprintf("'%.40s'", name)
		}
		return "column " + strconv.Itoa(i+1)
	}
	used := f.used()
	var parts, ignored []string
	for i, role := range roles {
		if used[i] != absent {
			parts = append(parts, role+" is "+label(used[i]))
		}
	}
	for i := 0; i < max(width, len(names)) && len(ignored) < 12; i++ {
		if !slices.Contains(used, i) {
			ignored = append(ignored, label(i))
		}
	}
	if len(ignored) > 0 {
		return strings.Join(parts, ", ") + "; ignoring " + strings.Join(ignored, ", ")
	}
	return strings.Join(parts, ", ")
}
