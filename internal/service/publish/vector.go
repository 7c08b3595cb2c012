package publish

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"

	"github.com/tidwall/gjson"

	"example.com/treeline/internal/floattext"
)

// Vector is a published vector. It never changes.
type Vector struct {
	ID     string
	Values []float32
	*Stamp
}

// Stamp is what the vectors of one window share.
type Stamp struct {
	Version   int64
	Space     string
	EventTime string
}

// moved reports whether values should replace the vector.
func (v *Vector) moved(values []float32, epsilon float64) bool {
	var distance, norm float64
	for i, old := range v.Values {
		d := float64(values[i]) - float64(old)
		distance, norm = distance+d*d, norm+float64(old)*float64(old)
	}
	return distance != 0 && !(distance < epsilon*epsilon*norm)
}

func finite(values []float32) bool {
	var sum float32
	for _, x := range values {
		sum += x * 0
	}
	return sum == 0
}

func (v *Vector) command(key string) command {
	packed := make([]byte, 4*len(v.Values))
	for i, x := range v.Values {
		binary.LittleEndian.PutUint32(packed[4*i:], math.Float32bits(x))
	}
	return command{key, []any{"HSET", "id", v.ID, "vector", packed, "version", v.Version, "space", v.Space, "event_time", v.EventTime}}
}

// decodeHash returns nil if the fields are not those of a vector.
func decodeHash(id string, fields map[string]string) *Vector {
	packed := []byte(fields["vector"])
	v := &Vector{id, make([]float32, len(packed)/4), &Stamp{Version: integer(fields["version"]), Space: fields["space"]}}
	if _, err := binary.Decode(packed, binary.LittleEndian, v.Values); err != nil || v.Version == 0 {
		return nil
	}
	return v
}

// appendRecord appends the value of the vector's record.
func (v *Vector) appendRecord(out []byte) []byte {
	out = gjson.AppendJSONString(append(out, `{"id":`...), v.ID)
	out = strconv.AppendInt(append(out, `,"version":`...), v.Version, 10)
	out = gjson.AppendJSONString(append(out, `,"space":`...), v.Space)
	out = gjson.AppendJSONString(append(out, `,"event_time":`...), v.EventTime)
	out = floattext.AppendJSON(append(out, `,"vector":`...), v.Values)
	return append(out, '}')
}

// recordVersion reads no further into a record's value than it must. It is 0 for a tombstone.
func recordVersion(value []byte) int64 { return gjson.GetBytes(value, "version").Int() }

// decodeRecord returns nil if the value is not that of a vector's record.
func decodeRecord(id string, value []byte) *Vector {
	var record struct {
		Version int64
		Space   string
		Vector  []float32
	}
	if json.Unmarshal(value, &record) != nil || record.Version == 0 {
		return nil
	}
	return &Vector{id, record.Vector, &Stamp{Version: record.Version, Space: record.Space}}
}
