package codec

import (
	"encoding/binary"
	"errors"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// registry reads JSON behind the wire format's five bytes. It knows the schema 1, and is away while down is set.
type registry struct {
	down  bool
	calls int
}

func (r *registry) AppendKey(dst []byte, topic string, data []byte) ([]byte, error) {
	json, _, err := r.AppendValue(dst, topic, data)
	return json, err
}

func (r *registry) AppendValue(dst []byte, _ string, data []byte) ([]byte, string, error) {
	r.calls++
	switch {
	case data[4] != 1:
		return dst, "", errors.New("no such schema")
	case r.down:
		return dst, "", Temporary(errors.New("the registry is away"))
	}
	return append(dst, data[5:]...), "db.follows.Value", nil
}

func framed(text string) []byte { return []byte("\x00\x00\x00\x00\x01" + text) }

func TestARecordWaitsForTheRegistry(t *testing.T) {
	schemas := &registry{down: true}
	options := OptionsOf(config.Default())
	options.Schemas = schemas
	decoder := NewDecoder(options)
	row := Record{Key: framed(`{"n":1}`), Value: framed(`{"n":1,"src":"a","dst":"b"}`)}
	tombstone := Record{Key: row.Key}
	for _, c := range []struct {
		record Record
		want   event.Op
	}{{row, event.Insert}, {tombstone, event.Delete}} {
		schemas.down = true
		if events, err := decoder.Decode(nil, c.record); len(events) > 0 || !IsTemporary(err) {
			t.Fatalf("with the registry away: %v, %v", events, err)
		}
		schemas.down = false
		if events, err := decoder.Decode(nil, c.record); err != nil || len(events) != 1 || events[0].Op != c.want || events[0].Dst != "b" {
			t.Fatalf("with the registry back: %v, %v", events, err)
		}
	}

	long := []byte{0, 0, 0, 0, 0, 0, 0, 7}
	if _, err := decoder.Decode(nil, Record{Key: long, Value: row.Value}); err != nil {
		t.Errorf("a key in binary gave %v", err)
	}
	if _, err := decoder.Decode(nil, Record{Value: long}); err == nil || IsTemporary(err) {
		t.Errorf("an unknown schema gave %v", err)
	}
}

func TestTheKeyOfAPlainEventIsNotLookedUp(t *testing.T) {
	schemas := &registry{down: true}
	options := OptionsOf(config.Default())
	options.Schemas = schemas
	key := binary.BigEndian.AppendUint64(nil, 1<<24+7)
	for _, value := range []string{`{"src":16777223,"dst":2}`, `{"src":16777223,"dst":2,"op":"delete"}`, `{"id":5,"src":16777223,"dst":2}`} {
		events, err := NewDecoder(options).Decode(nil, Record{Topic: "edges", Time: stampOfTests, Key: key, Value: []byte(value)})
		if err != nil || len(events) != 1 || schemas.calls > 0 {
			t.Errorf("%s gives %v, %v after %d look-ups", value, events, err, schemas.calls)
		}
	}
}
