package edgefile

import (
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/codec"
)

const digits = "0123456789"

func hasDigit(text string) bool { return strings.ContainsAny(text, digits) }

func isInteger(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return text != "" && strings.TrimLeft(text, digits) == ""
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && hasDigit(text)
}

func isFraction(text string) bool { return strings.Contains(text, ".") && isNumber(text) }

func isWholeFraction(text string) bool {
	whole, ok := strings.CutSuffix(text, ".0")
	return ok && isInteger(whole)
}

func isRounded(text string) bool {
	return strings.Contains(text, "E+") && strings.IndexAny(text, ".,") == 1 && isNumber(strings.Replace(text, ",", ".", 1))
}

func isDate(text string) bool {
	if len(text) < len("1/2/06") || !hasDigit(text) || isNumber(text) {
		return false
	}
	_, _, dayFirst := readTime(text, false)
	_, _, monthFirst := readTime(text, true)
	return dayFirst == nil || monthFirst == nil
}

// isEpoch reports whether text is a number that, as Unix time, falls between 1990 and 2040.
func isEpoch(text string) bool {
	if len(text) < 9 || !isNumber(text) {
		return false
	}
	ms, err := codec.ParseTime(text)
	return err == nil && ms > 631e9 && ms < 2209e9
}

func isQuantity(text string) bool {
	return isNumber(strings.Replace(text, ",", ".", 1)) || isDate(text)
}

// isWord reports whether text is neither empty, a number, a time nor networkx's attributes.
func isWord(text string) bool { return text != "" && text[0] != '{' && !isQuantity(text) }

func isArrow(text string) bool {
	return slices.Contains([]string{"->", "--", "=>", "<->", "-->", "→"}, text)
}

func hasOpenBracket(text string) bool {
	return slices.ContainsFunc([]string{"()", "[]", "{}"}, func(pair string) bool {
		return strings.Count(text, pair[:1]) > strings.Count(text, pair[1:])
	})
}

// isSpreadsheetDate reports whether text is a number that, as a spreadsheet's days, falls between 2000 and 2040.
func isSpreadsheetDate(text string) bool {
	days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return err == nil && days >= 36526 && days < 51136
}
