package edgefile

import (
	"slices"
	"strconv"
	"strings"
)

const digits = "0123456789"

func hasDigit(text string) bool { return strings.ContainsAny(text, digits) }

func isInteger(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// wholeNumber is a short cut for the digits that most weights and times are.
func wholeNumber(text string) (n int64, ok bool) {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return 0, false
		}
		n = 10*n + int64(text[i]-'0')
	}
	return n, text != "" && len(text) <= 15
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && hasDigit(text)
}

func isFraction(text string) bool { return strings.Contains(text, ".") && isNumber(text) }

var (
	wholeFraction = pattern(`^-?\d+(\.0+|(\.\d+)?[eE]\+\d\d)$`)
	exponentForm  = pattern(`^-?\d([.,]\d*)?[eE]\+\d\d$`)
	arrow         = pattern(`^(->|--|=>|<->|-->|→)$`)
)

const exponentFault = "has an id like 1.23E+17 or 1e+05, which is how a spreadsheet or R writes a long number: export the ids as text"

// hasExponent knows a whole number that was written as a float, like 1.23E+17 or 1e+05. It is quick to say no.
func hasExponent(id string) bool {
	return len(id) > 3 && id[len(id)-3] == '+' && exponentForm().MatchString(id)
}

func isQuantity(text string) bool {
	return isNumber(strings.Replace(text, ",", ".", 1)) || isDate(text)
}

// isWord reports whether text is neither empty, a number, a time nor networkx's attributes.
func isWord(text string) bool { return text != "" && text[0] != '{' && !isQuantity(text) }

func isTotal(text string) bool { return len(text) >= 5 && strings.HasSuffix(normal(text), "total") }

func hasUnpairedBracket(text string) bool {
	return slices.ContainsFunc([]string{"()", "[]", "{}"}, func(pair string) bool {
		return strings.Count(text, pair[:1]) != strings.Count(text, pair[1:])
	})
}
