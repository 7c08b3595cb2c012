package edgefile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/config"
)

// idSample is what the first rows show of the ids at one end.
type idSample struct {
	ids                            []string
	haveDigits, areAlike, areCodes bool // leaving out the words for NULL: u1 and i2, u1 and u2, DE and FR
}

func newIDSample(ids []string) *idSample {
	others := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" || codec.IsNullWord(id) })
	return &idSample{
		ids:        ids,
		haveDigits: len(others) > 1 && all(others, hasDigit),
		areAlike:   all(others, func(id string) bool { return strings.TrimRight(id, digits) == strings.TrimRight(others[0], digits) }),
		areCodes:   all(others, func(id string) bool { return len(id) == 2 && id == strings.ToUpper(id) }),
	}
}

// nullWords counts, at each end and over all parts, the ids that may be a word for NULL.
type nullWords map[string][2]int

// check refuses an id that is a word for NULL, unless the other ids of its column may be words too.
func (n nullWords) check(f *file, end int, id string) error {
	id, sample := strings.TrimPrefix(id, []string{f.own.SrcPrefix, f.own.DstPrefix}[end]), f.ends[end]
	if sample == nil || len(id) > len("undefined") || !codec.IsNullWord(id) {
		return nil
	}
	isNull := id == "NULL" || strings.ContainsAny(id, `\<(#[`) || sample.haveDigits && (id != "NA" || sample.areAlike) // NA is also Namibia
	if isProgramsNull(id) && (id != "NA" || !sample.areCodes) {
		uses := n[id]
		uses[end]++
		n[strings.Clone(id)] = uses
		isNull = isNull || uses[end] > 1 && uses[1-end] == 0 && !slices.Contains(f.ends[1-end].ids, id)
	}
	if isNull {
		return fmt.Errorf("the id %s looks like a word for NULL: skip such rows with %sWHERE='value.%s != %s', or pass --null-ids if it is a node",
			id, config.Prefix, roles[end], strconv.Quote(id))
	}
	return nil
}

// isProgramsNull minds the case, since Nat and Nan are names.
func isProgramsNull(id string) bool {
	return slices.Contains([]string{"NA", "N/A", "NaN", "nan", "NaT", "None", "null", "undefined"}, id)
}

func (n nullWords) warnings() (warnings []string) {
	for _, word := range slices.Sorted(maps.Keys(n)) {
		warnings = append(warnings, fmt.Sprintf("the id %s was read as a node: if it is a word for NULL, skip its rows with %sWHERE", word, config.Prefix))
	}
	return warnings
}
