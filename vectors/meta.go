package vectors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// ErrNotPublished means that no service has published under the prefix, or that Redis was flushed since.
var ErrNotPublished = errors.New("nothing is published")

// Meta is the state of what is published. It is written after the vectors that it covers.
type Meta struct {
	Version    int64  `redis:"version"`
	Space      string `redis:"space"`
	Dim        int    `redis:"dim"`
	Nodes      int64  `redis:"nodes"`
	Edges      int64  `redis:"edges"`
	Tracked    int64  `redis:"tracked"`
	TrackMatch string `redis:"track_match"`
	Unseen     int64  `redis:"unseen"`     // ids that are tracked by name and have no edge
	OverLimit  int64  `redis:"over_limit"` // nodes that are not tracked because of TREELINE_MAX_TRACKED
	RecommendK int    `redis:"recommend_k"`
	VectorSet  bool   `redis:"vector_set"` // the service keeps an index, under TREELINE_VECTOR_SET

	// Offsets holds, for each partition of each topic, the first offset that the vectors do not yet reflect.
	Offsets   map[string]map[int]int64
	EventTime time.Time // of the newest event reflected
	UpdatedAt time.Time // the leader's heartbeat
}

// Meta reads the state of what is published.
func (r *Reader) Meta(ctx context.Context) (Meta, error) {
	var meta Meta
	key := r.keys.Meta()
	reply := r.client.HGetAll(ctx, key)
	fields, err := reply.Result()
	if err != nil {
		return meta, err
	}
	if fields["version"] == "" {
		return meta, fmt.Errorf("%w at %s", ErrNotPublished, key)
	}
	var eventErr, updateErr error
	meta.EventTime, eventErr = parseTime(fields["event_time"])
	meta.UpdatedAt, updateErr = parseTime(fields["updated_at"])
	if err := errors.Join(reply.Scan(&meta), json.Unmarshal([]byte(fields["offsets"]), &meta.Offsets), eventErr, updateErr); err != nil {
		return meta, fmt.Errorf("cannot read %s: %w", key, err)
	}
	return meta, nil
}

// Listed reports whether id is tracked by name, through the subset file or the control topic. Such a node
// has a vector as soon as it has an edge.
func (r *Reader) Listed(ctx context.Context, id string) (bool, error) {
	return r.client.SIsMember(ctx, r.keys.Tracked(), id).Result()
}
