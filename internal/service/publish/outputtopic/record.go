package outputtopic

import (
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/tidwall/gjson"

	"example.com/treeline/internal/floattext"
	"example.com/treeline/vectors"
)

// buffers lends out the memory of the batches that the broker has taken.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// encodeRecords puts the values in a buffer, which it makes large enough.
func encodeRecords(records []*Record, buffer *[]byte) []kafka.Message {
	size := 0
	for _, record := range records {
		size += 17*len(record.Values) + 256
	}
	messages, out := make([]kafka.Message, len(records)), slices.Grow((*buffer)[:0], size)
	for i, record := range records {
		messages[i].Key = []byte(record.ID)
		if start := len(out); record.Values != nil {
			out = appendVector(out, record.Vector)
			messages[i].Value = out[start:]
		}
	}
	*buffer = out
	return messages
}

// appendVector appends the value of a vector's record.
func appendVector(out []byte, v *vectors.Vector) []byte {
	out = gjson.AppendJSONString(append(out, `{"id":`...), v.ID)
	out = strconv.AppendInt(append(out, `,"version":`...), v.Version, 10)
	out = gjson.AppendJSONString(append(out, `,"space":`...), v.Space)
	out = gjson.AppendJSONString(append(out, `,"event_time":`...), vectors.FormatTime(v.EventTime))
	out = floattext.AppendJSON(append(out, `,"vector":`...), v.Values)
	return append(out, '}')
}

func versionOf(value []byte) int64 {
	if value == nil {
		return Tombstone
	}
	return max(gjson.GetBytes(value, "version").Int(), 0)
}

// Peek reads no further into a record's value than its version and its space. They are zero if it is no vector.
func Peek(value []byte) (version int64, space string) {
	version = versionOf(value)
	if version <= 0 {
		return 0, ""
	}
	return version, gjson.GetBytes(value, "space").String()
}

// Decode reads the value of a vector's record, all but its event time.
func Decode(id string, value []byte) (vectors.Vector, error) {
	var record struct {
		Version int64
		Space   string
		Vector  []float32
	}
	err := json.Unmarshal(value, &record)
	return vectors.Vector{ID: id, Version: record.Version, Space: record.Space, Values: record.Vector}, err
}
