// Package savedspace is the form in which a leader stores its space in Redis, for the other members and for
// `treeline space`: one line of JSON with the offsets that it was made at, and then the space's own encoding.
package savedspace

import (
	"bytes"
	"encoding/json"
	"fmt"

	"example.com/treeline/consumer"
	"example.com/treeline/space"
)

// Saved is a space, and how far its maker had read. Its basis fits a graph best at those offsets.
type Saved struct {
	Space   *space.Space     `json:"-"`
	Offsets consumer.Offsets `json:"offsets"`
}

// MarshalBinary encodes both.
func (s Saved) MarshalBinary() ([]byte, error) {
	header, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	body, err := s.Space.MarshalBinary()
	return bytes.Join([][]byte{header, body}, []byte("\n")), err
}

// Parse reads what MarshalBinary wrote.
func Parse(data []byte) (s Saved, err error) {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	err = json.Unmarshal(header, &s)
	if err == nil {
		s.Space, err = space.Parse(body)
	}
	if err != nil {
		return Saved{}, fmt.Errorf("the space that is saved in Redis: %w", err)
	}
	return s, nil
}
