package edgefile

import (
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/codec"
)

// This file holds the signs that a row is no edge, or a column no id. A sign never changes how a file is
// read: it stops the reading, with the flag that settles the matter.

// manyRows are enough to show what a file's ids look like.
const manyRows = 5

// doubtFirstRow says why the first row of a file with no known header may not be an edge, or returns "".
func doubtFirstRow(rows []row) string {
	first, rest := rows[0], rows[1:]
	if len(rest) == 0 {
		if soundsLikeColumn(first.field(0)) && soundsLikeColumn(first.field(1)) && !hasDigit(first.field(0)) {
			return "it sounds like one"
		}
		return ""
	}
	uses := map[string]int{}
	for _, r := range rows {
		uses[r.field(0)]++
		uses[r.field(1)]++
	}
	alone := func(r row) bool { return uses[r.field(0)] == 1 && uses[r.field(1)] == 1 }
	src, dst := first.field(0), first.field(1)
	switch {
	case len(first.fields) == 1 && len(rest[0].fields) > 1 && !isNumber(src):
		return "it has one field"
	case len(rest) >= manyRows && hasSoleWord(first, rest):
		return "it has a word where all other ids are numbers"
	case len(rest) >= manyRows && alone(first) && hasSoleNumber(first, rest):
		return "it has digits, and no other id does"
	case !alone(first) || len(first.fields) == 1:
		return ""
	case src == "0" && dst == "1" && !slices.ContainsFunc(rest, func(r row) bool { return isNumber(r.field(0)) || isNumber(r.field(1)) }):
		return "it counts the columns, and no other id is a number"
	case isNumber(src) || isNumber(dst):
		return ""
	}
	for column, text := range first.fields[:min(len(first.fields), 100)] {
		if !isQuantity(text) && text != "" && every(rest, column, isQuantity) {
			return "it has a word where every other row has a number or a time"
		}
	}
	lonely := 0
	for _, r := range rest {
		if alone(r) {
			lonely++
		}
	}
	sameWidth := !slices.ContainsFunc(rest, func(r row) bool { return len(r.fields) != len(rest[0].fields) })
	switch {
	case len(first.fields) != len(rest[0].fields) && sameWidth, rest[0].afterGap && (len(rest) == 1 || !rest[1].afterGap):
		return "it is set apart from the rows below"
	case hasDigit(src) && hasDigit(dst) && resemblesIDs(first, [2]int{0, 1}, rows):
		return ""
	case soundsLikeColumn(src) || soundsLikeColumn(dst):
		return "it sounds like one"
	case hasDigit(src) || hasDigit(dst):
		return ""
	case len(rest) >= 3 && (every(rest, 0, hasDigit) || every(rest, 1, hasDigit)):
		return "it has no digit where every other row has one"
	case len(rest) >= 5 && lonely*20 < len(rest):
		return "no other edge touches it, unlike the rest"
	}
	return ""
}

// hasSoleWord knows a title such as "Export 2024" above numbered nodes.
func hasSoleWord(first row, rest []row) bool {
	return (!isNumber(first.field(0)) || !isNumber(first.field(1))) && every(rest, 0, isInteger) && every(rest, 1, isInteger)
}

// hasSoleNumber knows a title such as "Friends, May 2024" above named nodes.
func hasSoleNumber(first row, rest []row) bool {
	noDigit := func(text string) bool { return !hasDigit(text) }
	return hasDigit(first.field(0)+first.field(1)) && every(rest, 0, noDigit) && every(rest, 1, noDigit)
}

// resemblesIDs reports whether other rows hold ids like the words in these columns of header: node7 for node1.
func resemblesIDs(header row, columns [2]int, rows []row) bool {
	shape := func(text string) string {
		if len(text) == 1 && !hasDigit(text) {
			return "one letter"
		}
		return strings.TrimRight(text, "0123456789")
	}
	return slices.ContainsFunc(rows, func(r row) bool {
		return !slices.Equal(r.fields, header.fields) &&
			(shape(r.field(columns[0])) == shape(header.field(columns[0])) || shape(r.field(columns[1])) == shape(header.field(columns[1])))
	})
}

// doubtEnds says why the columns that were taken for the ends may be something else, or returns "".
func doubtEnds(rows []row, at columns, hasHeader bool) string {
	src, dst := at.src, at.dst
	// Another column could be an end, unless the user has named the third.
	spare := len(rows[0].fields) > 2 && (hasHeader || !slices.Contains([]int{at.weight, at.time, at.op}, 2))
	for _, pair := range [][2]int{{src, dst}, {dst, src}} {
		column, other := pair[0], pair[1]
		which := "column " + strconv.Itoa(column+1)
		switch {
		case every(rows, column, isWholeFraction) && every(rows, other, isInteger):
			return which + " writes ids like 12.0, which is another node than 12"
		case slices.ContainsFunc(rows, func(r row) bool { return isRounded(r.field(column)) }):
			return which + " has ids like 1.23E+17, which is how a spreadsheet rounds long numbers"
		case every(rows, column, isArrow):
			return which + " holds arrows, and no ids"
		case !spare:
		case every(rows, column, isDate):
			return which + " holds times"
		case hasHeader:
		case every(rows, column, isEpoch) && !every(rows, other, isEpoch):
			return which + " may hold Unix times"
		case every(rows, column, isFraction) && !every(rows, other, isFraction):
			return which + " may hold weights"
		}
	}
	thirdMayBeID := !every(rows, 2, func(s string) bool { return isFraction(s) || isEpoch(s) || isDate(s) || s == "" || s[0] == '{' }) &&
		!every(rows, 2, func(s string) bool { return s == rows[0].field(2) })
	isChain := countsUp(rows[:len(rows)-1], dst) && rows[0].field(dst) == rows[min(1, len(rows)-1)].field(src) // or a ring
	if spare && !hasHeader && len(rows) >= 3 && countsUp(rows, src) && thirdMayBeID && !isChain {
		return "column 1 counts the rows, like an index"
	}
	return ""
}

// isPrinted knows rows that are a program's tuples, lists or dictionaries: (1, 2), [1,2], {'src': 1, 'dst': 2}.
func isPrinted(rows []row) bool {
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(r row) bool {
		first, last := r.fields[0], strings.TrimRight(r.fields[len(r.fields)-1], ",")
		return !slices.ContainsFunc([]string{"()", "[]", "{}"}, func(pair string) bool {
			return strings.HasPrefix(first, pair[:1]) && !strings.Contains(first, pair[1:]) && strings.HasSuffix(last, pair[1:])
		})
	})
}

func isArrow(text string) bool {
	return slices.Contains([]string{"->", "--", "=>", "<->", "-->", "→"}, text)
}

func countsUp(rows []row, column int) bool {
	for i, r := range rows {
		if start, err := strconv.Atoi(rows[0].field(column)); err != nil || r.field(column) != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}

func isQuantity(text string) bool { return isNumber(text) || isDate(text) }

func isFraction(text string) bool { return strings.Contains(text, ".") && isNumber(text) }

func isWholeFraction(text string) bool {
	whole, ok := strings.CutSuffix(text, ".0")
	return ok && isInteger(whole)
}

func isRounded(text string) bool {
	return strings.Contains(text, "E+") && strings.IndexAny(text, ".,") == 1 && isNumber(strings.Replace(text, ",", ".", 1))
}

func isDate(text string) bool {
	if len(text) < len("2006-01-02") || text[4] != '-' && text[4] != '/' {
		return false
	}
	_, err := codec.ParseTime(text)
	return err == nil
}

// isEpoch reports whether text is a number that, as Unix time, falls between 1990 and 2040.
func isEpoch(text string) bool {
	if len(text) < 9 || !isNumber(text) {
		return false
	}
	ms, err := codec.ParseTime(text)
	return err == nil && ms > 631e9 && ms < 2209e9
}
