package event

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// MaxIDBytes is the length of the longest id, with its prefix.
const MaxIDBytes = 4096

// CheckID refuses an id that is empty, too long or not UTF-8.
func CheckID(id string) error {
	switch {
	case id == "":
		return errors.New("the id is empty")
	case len(id) > MaxIDBytes:
		return fmt.Errorf("the id has %d bytes, and the limit is %d", len(id), MaxIDBytes)
	case !utf8.ValidString(id):
		return fmt.Errorf("the id %s is not valid UTF-8", Quote(id))
	}
	return nil
}

// Quote makes a user's text fit for a message: quoted, escaped and short.
func Quote(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return strconv.Quote(text)
}

// CheckWeight refuses a weight that is not finite.
func CheckWeight(weight float64) error {
	if math.IsNaN(weight) || math.IsInf(weight, 0) {
		return fmt.Errorf("the weight is %v, but must be finite", weight)
	}
	return nil
}
