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

// This file holds the signs that a row is no edge, or a column no end. A sign never changes how a file is
// read: it stops the reading, with the flags that settle the matter.

// unlikeTheRest says why the first row of a file with no known header may not be an edge, or returns "".
func unlikeTheRest(rows []row) string {
	const many = 5 // rows, which show what a file's ids look like
	first, rest := rows[0], withoutNulls(rows[1:])
	src, dst := first.field(0), first.field(1)
	uses := count(slices.Concat(columnOf(rows, 0), columnOf(rows, 1)))
	alone := func(r row) bool { return uses[r.field(0)] == 1 && uses[r.field(1)] == 1 }
	ends := func(is func(string) bool) bool { return every(rest, 0, is) && every(rest, 1, is) }
	noDigit := func(text string) bool { return !hasDigit(text) }
	switch {
	case codec.IsNullWord(src) || codec.IsNullWord(dst):
		return ""
	case len(rest) == 0 && soundsLikeColumn(src) && soundsLikeColumn(dst) && noDigit(src):
		return "it sounds like one"
	case len(rest) == 0:
		return ""
	case len(first.fields) == 1 && len(rest[0].fields) > 1 && !isNumber(src):
		return "it has one field"
	case len(rest) >= many && (!isNumber(src) || !isNumber(dst)) && ends(isInteger):
		return "it has a word where all other ids are numbers"
	case !alone(first) && (src != dst || uses[src] > 2) || len(first.fields) == 1:
		return "" // another edge touches it
	case (len(rest) >= many || src+dst == "01") && hasDigit(src+dst) && ends(noDigit), src+dst == "01" && !slices.ContainsFunc(columnOf(rest, 0), isNumber):
		return "it has digits, unlike the other ids"
	case isNumber(src) || isNumber(dst):
		return ""
	}
	for column, text := range first.fields[:min(len(first.fields), 100)] {
		if text != "" && !isQuantity(text) && every(rest, column, isQuantity) {
			return "it has a word where every other row has a number or a time"
		}
	}
	sameWidth := all(rest, func(r row) bool { return len(r.fields) == len(rest[0].fields) })
	switch {
	case sameWidth && first.width != rest[0].width && len(first.fields) != len(rest[0].fields), rest[0].afterGap && (len(rest) == 1 || !rest[1].afterGap):
		return "it is set apart from the rows below"
	case hasDigit(src) && hasDigit(dst) && resemblesIDs(first, [2]int{0, 1}, rows):
	case soundsLikeColumn(src) || soundsLikeColumn(dst):
		return "it sounds like one"
	case hasDigit(src + dst):
	case len(rest) >= 3 && (every(rest, 0, hasDigit) || every(rest, 1, hasDigit)):
		return "it has no digit where every other row has one"
	case len(rest) >= many && 20*len(indexes(rest, alone)) < len(rest):
		return "no other edge touches it, unlike the rest"
	}
	return ""
}

func withoutNulls(rows []row) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return codec.IsNullWord(r.field(0)) || codec.IsNullWord(r.field(1)) })
}

// resemblesIDs reports whether other rows hold ids like the words in these columns of header: node7 for node1.
func resemblesIDs(header row, columns [2]int, rows []row) bool {
	alike := func(r row, column int) bool {
		a, b := r.field(column), header.field(column)
		return len(a) == 1 && len(b) == 1 && !hasDigit(a+b) || strings.TrimRight(a, digits) == strings.TrimRight(b, digits)
	}
	return slices.ContainsFunc(rows, func(r row) bool {
		return !slices.Equal(r.fields, header.fields) && (alike(r, columns[0]) || alike(r, columns[1]))
	})
}

// notIDs says why a column that was taken for an end may be something else, and what to do then.
func notIDs(rows []row, column, other int, hasHeader, hasSpare bool) (cause, otherwise string) {
	const choose = "say which columns are the ends with --src and --dst"
	only := func(is func(string) bool) bool { return every(rows, column, is) && !every(rows, other, is) }
	switch {
	case every(rows, column, wholeFraction().MatchString) && every(rows, other, isInteger):
		return "writes ids like 12.0 or 1.2E+01, which are other nodes than 12", "export the ids as integers"
	case most(columnOf(rows, column), hasUnpairedBracket):
		return "has brackets that are not paired, so its ids may be cut in two", "remove the brackets around a row, or put tabs between the ids, or pass --separator"
	case every(rows, column, arrow().MatchString):
		return "holds arrows, and no ids", choose
	case holdsLists(columnOf(rows, column), columnOf(rows, other), hasHeader, column > other):
		return "may hold lists of neighbours", adjacency
	case hasSpare && every(rows, column, isDate):
		return "holds times", choose
	case hasSpare && !hasHeader && only(isEpoch):
		return "may hold Unix times", choose
	case hasSpare && !hasHeader && only(isFraction):
		return "may hold weights", choose
	}
	return "", ""
}

const adjacency = "pass --adjacency if a row is a node and its neighbours (with " + config.Prefix + "SRC_PREFIX and " + config.Prefix +
	"DST_PREFIX if those are another kind of node, such as a user's items)"

// holdsLists knows values like "2,3,4" or "hat cap": their pieces are like the ids at the other end, or like each other.
func holdsLists(values, ids []string, hasHeader, isLast bool) bool {
	if slices.ContainsFunc(ids, func(id string) bool { return len(splitList(id)) > 1 }) {
		return false
	}
	known, numbered := count(ids), all(ids, isInteger)
	var pieces []string
	distinct := count(values)
	for value := range distinct {
		own, isArray := splitList(value), strings.HasPrefix(value, "[") && strings.Index(value, "]") == len(value)-1 && strings.Contains(value, ",")
		if len(own) > 1 && (isArray || all(own, func(piece string) bool { return known[piece] > 0 || numbered && isInteger(piece) })) {
			return true
		}
		pieces = append(pieces, own...)
	}
	if !isLast || len(pieces) <= len(distinct) || most(values, isDate) {
		return false
	}
	recur, oneRowEach := 3*len(count(pieces)) <= 2*len(pieces), len(known) == len(ids) && len(ids) > 1
	areNames := slices.ContainsFunc(pieces, func(piece string) bool { return !hasDigit(piece) && piece != strings.ToLower(piece) })
	return all(pieces, hasDigit) && (oneRowEach || recur) || !areNames && (oneRowEach && recur || !hasHeader && (oneRowEach || recur))
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t,;|[]{}'", r) })
}

// moreIDs says why, in a table with no header, the third column may hold ids too, and what to do then.
func moreIDs(rows []row, sep separator) (cause, otherwise string) {
	sources, second, third := count(columnOf(rows, 0)), count(columnOf(rows, 1)), count(columnOf(rows, 2))
	hasWords := func(column int) bool { return most(columnOf(rows, column), isWord) }
	// likeTargets reports whether a column's values are of the second column's kind, and not all the same.
	likeTargets := func(column int) bool {
		values := slices.DeleteFunc(columnOf(rows, column), func(value string) bool { return value == "" })
		if len(values) == 0 || len(values) > 1 && len(count(values)) == 1 {
			return false
		}
		if !slices.ContainsFunc(columnOf(rows, 1), isWord) {
			return all(values, isInteger) && (!all(values, isEpoch) || slices.ContainsFunc(columnOf(rows, 1), isEpoch))
		}
		return all(values, isWord)
	}
	holdsNodes := func(column int) bool {
		values := count(columnOf(rows, column))
		return likeTargets(column) && shared(values, sources)+shared(values, second) > 0
	}
	narrowest := slices.MinFunc(rows, func(a, b row) int { return a.width - b.width }).width
	ragged := likeTargets(max(2, narrowest)) && (sep == blanks || !isWord(rows[0].field(1)) || holdsNodes(2))
	isChain := countsUp(rows[:len(rows)-1], 1) && rows[0].field(1) == rows[min(1, len(rows)-1)].field(0) // or a ring
	// A label or a rating has fewer values than an end. Numbers compete only with an end of words beside one of numbers.
	isID := func(text string) bool {
		return isWord(text) || hasWords(0) != hasWords(1) && isInteger(text) && !isEpoch(text)
	}
	isRowID := len(third) == len(rows) && shared(third, sources) == 0 && (every(rows, 0, hasDigit) && every(rows, 1, hasDigit) || min(len(sources), len(second)) > 20)
	isRival := isID(rows[0].field(2)) && !isRowID && most(columnOf(rows, 2), func(text string) bool { return isWord(text) == isWord(rows[0].field(2)) }) &&
		(len(third) > min(len(sources), len(second)) || hasWords(2) && shared(third, sources) > shared(second, sources))
	switch {
	case isMatrix(rows):
		return "the rows look like those of a dense matrix", "save its entries as a list of rows, columns and values"
	case sep == blanks && narrowest > 3 && hasWords(2) && hasWords(3) && shared(second, sources) == 0 && (isRival || len(third) >= len(second) || len(third) > 20):
		return "the rows have more words than two ends, so the ids may hold spaces",
			"put tabs or commas between the ids, or quotes around them; or pass --dst 3 for triples; or " + adjacency
	case len(sources) == len(rows) && len(rows) > 1 && (ragged || holdsNodes(2) && holdsNodes(3)):
		return "each row starts with another node and has more than two ids, like an adjacency list", adjacency + ", or put quotes around ids that hold " + sep.String()
	case len(rows) >= 3 && countsUp(rows, 0) && !isChain && len(third) > 1 &&
		!every(rows, 2, func(s string) bool { return s == "" || s[0] == '{' || isFraction(s) || isEpoch(s) || isDate(s) }):
		return "column 1 counts the rows, like an index", "pass --src 2 --dst 3 if it is one"
	case isRival:
		return "column 3 looks more like nodes than an end does", "pass --dst 3 for triples of a subject, a relation and an object, or --src 2 --dst 3 if column 1 is a label"
	}
	return "", ""
}

// isMatrix knows rows of numbers that are mostly 0 or all 0 and 1, and a square of them that is wide or has one value on its diagonal.
func isMatrix(rows []row) bool {
	var cells, diagonal []string
	for i, r := range rows {
		cells, diagonal = append(cells, r.fields...), append(diagonal, r.field(i))
	}
	width := len(rows[0].fields)
	isSquare := len(rows) == width && (width > 5 || len(count(diagonal)) == 1)
	isSparse := most(cells, func(cell string) bool { return strings.Trim(cell, "0.e+") == "" }) || len(count(cells)) <= 2
	return width > 2 && len(rows) > 2 && len(cells) == width*len(rows) && all(cells, isNumber) && (isSquare || isSparse || every(rows, 0, isFraction))
}

// holdsOps knows a few words that are never at the other end, with a removal among them.
func (f *file) holdsOps(values, ids []string) bool {
	const mostOps = 4
	uses := count(values)
	words := slices.Collect(maps.Keys(uses))
	return len(words) > 1 && len(words) <= mostOps && shared(uses, count(ids)) == 0 && slices.ContainsFunc(words, f.removalAmong(words))
}

// checkEnds stops where the columns that were taken for the ends may not be.
func (f *file) checkEnds(c columns, reading string) error {
	rows := withoutNulls(f.rows)
	if len(rows) == 0 || f.opts.namesEnds() || c.src < 0 || c.dst < 0 {
		return nil
	}
	hasHeader := f.header.fields != nil
	thirdIsSpare := !hasHeader && !slices.Contains(c.list(), 2)
	hasSpare := len(rows[0].fields) > 2 && (hasHeader || thirdIsSpare)
	var cause, otherwise string
	for _, pair := range [][2]int{{c.src, c.dst}, {c.dst, c.src}} {
		why, advice := notIDs(rows, pair[0], pair[1], hasHeader, hasSpare)
		if thirdIsSpare && hasSpare && f.holdsOps(columnOf(rows, pair[0]), columnOf(rows, pair[1])) {
			why, advice = "may say which rows are deletes", fmt.Sprintf("pass --op %d, and name the ends with --src and --dst", pair[0]+1)
		}
		if why != "" && cause == "" {
			cause, otherwise = fmt.Sprintf("column %d %s", pair[0]+1, why), advice
		}
	}
	if cause == "" && thirdIsSpare {
		cause, otherwise = moreIDs(rows, f.sep)
	}
	if cause == "" {
		return nil
	}
	return f.ambiguous(f.rows[0].line, cause, reading, fmt.Sprintf("--src %d --dst %d", c.src+1, c.dst+1), otherwise)
}

func count(values []string) map[string]int {
	counts := map[string]int{}
	for _, value := range values {
		counts[value]++
	}
	return counts
}

// shared counts the values that both have.
func shared(a, b map[string]int) (n int) {
	for value := range a {
		if value != "" && b[value] > 0 {
			n++
		}
	}
	return n
}

func countsUp(rows []row, column int) bool {
	for i, r := range rows {
		if start, err := strconv.Atoi(rows[0].field(column)); err != nil || r.field(column) != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}
