package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/pipeline"
)

// Meta is what the meta hash says of the last published window. It is zero where nothing is published.
type Meta struct {
	Version   int64
	Space     string
	Offsets   consumer.Offsets
	Stats     pipeline.Stats // only the counts and EventTime are stored
	Origin    string
	UpdatedAt time.Time

	vectors int    // how many vec keys there are
	output  cursor // up to where the output topic agrees with them
	epoch   int64  // of the fence, which is a key of its own
}

// format is the version of the layout of the keys and of the output topic's records.
const format = 1

// owner is the deployment that a prefix belongs to.
type owner struct {
	Group  string   `json:"group"`
	Topics []string `json:"topics"`
}

// ForeignError says that the keys under the prefix are not this deployment's to write.
type ForeignError struct{ Key, Reason string }

func (e *ForeignError) Error() string { return e.Key + " " + e.Reason }

// ReadMeta reads what is published now. It fails with a [*ForeignError] if that belongs to another deployment.
func (p *Publisher) ReadMeta(ctx context.Context) (Meta, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	pipe := p.redis.Pipeline()
	fence := pipe.HGetAll(ctx, p.fences[fenceIndex(p.fences, p.keys.Meta())])
	hash := pipe.HGetAll(ctx, p.keys.Meta())
	if _, err := pipe.Exec(ctx); err != nil {
		return Meta{}, p.redisError(err)
	}
	fields := hash.Val()
	for _, found := range []string{fields["owner"], fence.Val()["owner"]} {
		if found != "" && !p.owner.succeeds(found) {
			return Meta{}, &ForeignError{p.keys.Meta(), fmt.Sprintf("has the owner %s, and this deployment is %s", found, encodeJSON(p.owner))}
		}
	}
	if integer(fields["format"]) > format {
		return Meta{}, &ForeignError{p.keys.Meta(), "was written by a newer release of Treeline, in format " + fields["format"]}
	}
	meta := decodeMeta(fields)
	meta.epoch = integer(fence.Val()["epoch"])
	p.Observe(max(meta.Version, meta.epoch))
	return meta, nil
}

// succeeds reports whether o is the deployment found, perhaps with more topics.
func (o owner) succeeds(found string) bool {
	var other owner
	return json.Unmarshal([]byte(found), &other) == nil && other.Group == o.Group &&
		!slices.ContainsFunc(other.Topics, func(topic string) bool { return !slices.Contains(o.Topics, topic) })
}

// decodeMeta takes a field that it cannot read as missing: the next window writes them all again.
func decodeMeta(fields map[string]string) Meta {
	count := func(name string) int { return int(integer(fields[name])) }
	meta := Meta{
		Version: integer(fields["version"]), Space: fields["space"], Origin: fields["origin"], vectors: count("vectors"),
		Stats: pipeline.Stats{
			Nodes: count("nodes"), Edges: count("edges"), Tracked: count("tracked"), Unseen: count("unseen"), OverLimit: count("over_limit"),
		},
	}
	_ = json.Unmarshal([]byte(fields["offsets"]), &meta.Offsets)
	_ = json.Unmarshal([]byte(fields["output"]), &meta.output)
	meta.UpdatedAt, _ = time.Parse(time.RFC3339, fields["updated_at"])
	if at, err := time.Parse(time.RFC3339, fields["event_time"]); err == nil {
		meta.Stats.EventTime = at.UnixMilli()
	}
	return meta
}

func (p *Publisher) metaCommand(meta *Meta) command {
	words := []any{
		"HSET", "format", format, "version", meta.Version, "space", meta.Space, "owner", encodeJSON(p.owner), "origin", meta.Origin,
		"nodes", meta.Stats.Nodes, "edges", meta.Stats.Edges, "tracked", meta.Stats.Tracked,
		"unseen", meta.Stats.Unseen, "over_limit", meta.Stats.OverLimit, "vectors", meta.vectors,
		"offsets", encodeJSON(meta.Offsets), "output", encodeJSON(meta.output),
		"event_time", formatTime(meta.Stats.EventTime), "updated_at", formatTime(meta.UpdatedAt.UnixMilli()),
		"dim", p.cfg.Dim, "method", string(p.cfg.Method), "targets", strconv.FormatBool(p.cfg.PublishTargets),
		"recommend_k", p.cfg.RecommendK, "track_match", cmp.Or(p.cfg.TrackMatch.String(), p.options.ImpliedMatch),
	}
	return command{p.keys.Meta(), words}
}

// formatTime gives nothing for the time of a graph that has had no event.
func formatTime(unixMilli int64) string {
	if unixMilli == 0 {
		return ""
	}
	return event.FormatTime(unixMilli)
}

func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// encodeJSON is for values that cannot fail to encode.
func encodeJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
