// Package vectors is for the services downstream, and depends on nothing but go-redis. A [Reader] reads what Treeline
// publishes to Redis: to one server, a Sentinel group or a cluster. A [Client] calls its query API.
package vectors

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/rediskeys"
)

// ErrMixedSpaces means that some of the vectors are from before a change that makes them incomparable with the
// others. The service is replacing them all, so try again shortly.
var ErrMixedSpaces = errors.New("the vectors are of different spaces: the service is replacing them")

// Vector is a node's embedding. Only vectors of one Space can be compared.
type Vector struct {
	ID        string    `json:"id"`
	Version   int64     `json:"version"`
	Space     string    `json:"space"`
	EventTime time.Time `json:"event_time,omitzero"`
	Values    []float32 `json:"vector"`
	Standing  Standing  `json:"-"` // only Redis has it
}

// Standing says how far a node may be offered as similar to another. Most have none.
type Standing string

const (
	// Hidden is a node that `treeline hide` has named.
	Hidden Standing = "hidden"
	// Unproven is a node whose only edge leads to it, so that its vector rests on the word of one other node.
	Unproven Standing = "unproven"
)

// Scored is an entry of a ranked list.
type Scored struct {
	ID    string  `json:"id"`
	Score float64 `json:"score"`
}

// Reader reads one deployment's keys. It is safe for concurrent use.
type Reader struct {
	client redis.UniversalClient
	keys   rediskeys.Prefix
}

// NewReader reads under prefix, which is the service's TREELINE_REDIS_PREFIX: "treeline" by default.
func NewReader(client redis.UniversalClient, prefix string) *Reader {
	return &Reader{client, rediskeys.Prefix(prefix)}
}

// Get returns the vectors of the ids, with one round trip for each thousand. A node that is not tracked, or has
// no edge, is left out.
func (r *Reader) Get(ctx context.Context, ids ...string) (map[string]Vector, error) {
	return r.get(ctx, r.keys.Vector, ids)
}

// Targets is Get for the target-side vectors, which the service publishes under TREELINE_PUBLISH_TARGETS.
// The [Dot] of a node's vector and another's target vector is the score of a link between them.
func (r *Reader) Targets(ctx context.Context, ids ...string) (map[string]Vector, error) {
	return r.get(ctx, r.keys.Target, ids)
}

const batchSize = 1000

func (r *Reader) get(ctx context.Context, keyOf func(id string) string, ids []string) (map[string]Vector, error) {
	found := make(map[string]Vector, len(ids))
	var space string
	for batch := range slices.Chunk(ids, batchSize) {
		replies, err := r.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for _, id := range batch {
				pipe.HGetAll(ctx, keyOf(id))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for i, reply := range replies {
			fields := reply.(*redis.MapStringStringCmd).Val()
			if len(fields) == 0 {
				continue
			}
			v, err := Decode(batch[i], fields)
			if err != nil {
				return nil, fmt.Errorf("the key %q holds no vector: %w", keyOf(batch[i]), err)
			}
			if len(found) > 0 && v.Space != space {
				return nil, ErrMixedSpaces
			}
			found[v.ID], space = v, v.Space
		}
	}
	return found, nil
}

// Decode reads the fields of a vector's hash, for a program that fetches them itself.
func Decode(id string, fields map[string]string) (Vector, error) {
	data := []byte(fields["vector"])
	if len(data) == 0 || len(data)%4 != 0 {
		return Vector{}, fmt.Errorf("its field vector has %d bytes", len(data))
	}
	v := Vector{ID: id, Space: fields["space"], Standing: Standing(fields["standing"]), Values: make([]float32, len(data)/4)}
	for i := range v.Values {
		v.Values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	var versionErr, timeErr error
	v.Version, versionErr = strconv.ParseInt(fields["version"], 10, 64)
	v.EventTime, timeErr = parseTime(fields["event_time"])
	return v, errors.Join(versionErr, timeErr)
}

// FormatTime writes a time as the keys and the output topic hold it. The zero time is empty.
func FormatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	return time.Parse(time.RFC3339, text)
}

// Dot is the inner product of two vectors of one space.
func Dot(a, b []float32) float64 {
	var sum float64
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

// Cosine says how alike two nodes are, from -1 to 1.
func Cosine(a, b []float32) float64 {
	if norms := math.Sqrt(Dot(a, a) * Dot(b, b)); norms > 0 {
		return Dot(a, b) / norms
	}
	return 0
}
