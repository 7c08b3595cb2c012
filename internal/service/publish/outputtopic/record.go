package outputtopic

import (
	"encoding/json"
	"strconv"

	"github.com/segmentio/kafka-go"
	"github.com/tidwall/gjson"

	"example.com/treeline/internal/floattext"
	"example.com/treeline/vectors"
)

func encodeRecords(records []*Record) []kafka.Message {
	messages := make([]kafka.Message, len(records))
	var buffer []byte
	for i, record := range records {
		messages[i].Key = []byte(record.ID)
		if record.Values == nil {
			continue
		}
		if size := 14*len(record.Values) + 128 + len(record.ID); cap(buffer) < size {
			buffer = make([]byte, 0, size*(len(records)-i))
		}
		messages[i].Value = appendVector(buffer, record.Vector)
		buffer = messages[i].Value[len(messages[i].Value):]
	}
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
