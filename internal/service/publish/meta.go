package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/vectors"
)

// format is the version of the layout of the keys and of the output topic's records.
const format = 1

// Progress is what one shard has written, or all of them.
type Progress struct {
	Version   int64            `json:"version"`
	Space     string           `json:"space"`
	Origin    string           `json:"origin"`
	Offsets   consumer.Offsets `json:"offsets"`
	UpdatedAt time.Time        `json:"updated_at"`

	Nodes     int       `json:"nodes"`
	Edges     int       `json:"edges"`
	Unseen    int       `json:"unseen"`
	OverLimit int       `json:"over_limit"`
	EventTime time.Time `json:"event_time,omitzero"`

	Vectors int                `json:"vectors"` // how many vec keys there are
	Output  outputtopic.Cursor `json:"output"`  // up to where the output topic agrees with them
	// Fields is [Options.MetaFields]. In a [Meta] that was read, it is every field of the hash.
	Fields map[string]string `json:"fields"`

	// These are not part of the meta hash.
	Lists   int    `json:"lists"` // how many nodes have one
	Profile string `json:"profile"`
	Holder  Holder `json:"holder,omitzero"`
}

// Meta is what the meta hash says. Its Progress is zero where nothing is published.
type Meta struct {
	Progress
	// Shards has an entry for each shard of the newest claim, which is zero until the shard has written. It is empty
	// where release 0.1.0 published last.
	Shards []Progress
}

// owner is the deployment that a prefix belongs to.
type owner struct {
	Group  string   `json:"group"`
	Topics []string `json:"topics"`
}

// succeeds reports whether o is the deployment found, perhaps with more topics.
func (o owner) succeeds(found string) bool {
	var other owner
	if json.Unmarshal([]byte(found), &other) != nil || other.Group != o.Group {
		return false
	}
	return !slices.ContainsFunc(other.Topics, func(topic string) bool { return !slices.Contains(o.Topics, topic) })
}

// ForeignError says that the keys under the prefix are not this deployment's to write.
type ForeignError struct{ Key, Reason string }

func (e *ForeignError) Error() string { return e.Key + " " + e.Reason }

// ReadMeta reads what is published now. It fails with a [*ForeignError] if that belongs to another deployment.
func (p *Publisher) ReadMeta(ctx context.Context) (Meta, error) {
	meta, _, err := p.readMeta(ctx)
	return meta, err
}

func (p *Publisher) readMeta(ctx context.Context) (Meta, redisstore.State, error) {
	state, err := p.store.ReadState(ctx)
	if err != nil {
		return Meta{}, state, p.redisError(err)
	}
	if p.options.VectorSet && !p.hasVectorSets.Load() {
		if err := p.store.CheckVectorSets(ctx); err != nil {
			return Meta{}, state, p.redisError(err)
		}
		p.hasVectorSets.Store(true)
	}
	key := p.store.Keys.Meta()
	for _, found := range []string{state.Meta["owner"], state.Owner} {
		if found != "" && !p.owner.succeeds(found) {
			return Meta{}, state, &ForeignError{key, fmt.Sprintf("has the owner %s, and this deployment is %s", found, encodeJSON(p.owner))}
		}
	}
	if integer(state.Meta["format"]) > format {
		return Meta{}, state, &ForeignError{key, "was written by a newer release of Treeline, in format " + state.Meta["format"]}
	}
	meta := Meta{Progress: decodeMeta(state.Meta), Shards: decodeShards(state.Progress, state.Shards)}
	p.Observe(max(meta.Version, state.Version, state.Epoch))
	return meta, state, nil
}

// writeProgress stores a shard's progress, and the meta hash if every shard has reported in one space. It returns
// that hash, or one with no version. news says that the shard has written something since its last report.
func (t *Term) writeProgress(ctx context.Context, own Progress, news bool) (Meta, error) {
	var meta Meta
	err := t.writer.WriteProgress(ctx, encodeJSON(own), func(stored map[int]string, version int64) (int64, map[string]string) {
		if news {
			version++ // another shard may have taken the same version at the same time
		}
		version = max(version, own.Version)
		meta = Meta{Shards: decodeShards(stored, t.shard.Count)}
		if slices.ContainsFunc(meta.Shards, func(other Progress) bool { return other.Space != own.Space }) {
			return version, nil
		}
		meta.Progress = merge(meta.Shards)
		meta.Version = version
		return version, t.publisher.encodeMeta(&meta.Progress)
	})
	return meta, t.publisher.redisError(err)
}

// merge gives what holds for all shards: the least offsets and the oldest heartbeat, with the graph of the shard
// that is furthest behind.
func merge(shards []Progress) Progress {
	first := shards[0]
	all := slices.MinFunc(shards, func(a, b Progress) int { return cmp.Compare(a.Offsets.Total(), b.Offsets.Total()) })
	all.Origin, all.Fields = first.Origin, first.Fields
	all.Offsets, all.Vectors = consumer.Offsets{}, 0
	var cursors []outputtopic.Cursor
	for _, one := range shards {
		all.Vectors += one.Vectors
		cursors = append(cursors, one.Output)
		if one.UpdatedAt.Before(all.UpdatedAt) {
			all.UpdatedAt = one.UpdatedAt
		}
		for topic, partitions := range one.Offsets {
			if all.Offsets[topic] == nil {
				all.Offsets[topic] = map[int]int64{}
			}
			for partition, least := range partitions {
				for _, other := range shards {
					least = min(least, other.Offsets[topic][partition])
				}
				all.Offsets.Set(topic, partition, least)
			}
		}
	}
	all.Output = outputtopic.Earliest(cursors)
	return all
}

func decodeShards(stored map[int]string, count int) []Progress {
	shards := make([]Progress, max(count, 0))
	for index := range shards {
		if json.Unmarshal([]byte(stored[index]), &shards[index]) != nil {
			shards[index] = Progress{}
		}
	}
	return shards
}

// decodeMeta takes a field that it cannot read as missing: the next window writes them all again.
func decodeMeta(fields map[string]string) Progress {
	count := func(name string) int { return int(integer(fields[name])) }
	meta := Progress{
		Version: integer(fields["version"]), Space: fields["space"], Origin: fields["origin"], Fields: fields,
		Nodes: count("nodes"), Edges: count("edges"), Unseen: count("unseen"), OverLimit: count("over_limit"), Vectors: count("vectors"),
	}
	_ = json.Unmarshal([]byte(fields["offsets"]), &meta.Offsets)
	_ = json.Unmarshal([]byte(fields["output"]), &meta.Output)
	meta.UpdatedAt, _ = time.Parse(time.RFC3339, fields["updated_at"])
	meta.EventTime, _ = time.Parse(time.RFC3339, fields["event_time"])
	return meta
}

func (p *Publisher) encodeMeta(meta *Progress) map[string]string {
	fields := map[string]string{
		"format":     strconv.Itoa(format),
		"version":    strconv.FormatInt(meta.Version, 10),
		"space":      meta.Space,
		"dim":        strconv.Itoa(p.options.Dim),
		"owner":      encodeJSON(p.owner),
		"origin":     meta.Origin,
		"nodes":      strconv.Itoa(meta.Nodes),
		"edges":      strconv.Itoa(meta.Edges),
		"tracked":    strconv.Itoa(meta.Vectors),
		"vectors":    strconv.Itoa(meta.Vectors),
		"unseen":     strconv.Itoa(meta.Unseen),
		"over_limit": strconv.Itoa(meta.OverLimit),
		"vector_set": strconv.FormatBool(p.options.VectorSet),
		"offsets":    encodeJSON(meta.Offsets),
		"output":     encodeJSON(meta.Output),
		"event_time": vectors.FormatTime(meta.EventTime),
		"updated_at": vectors.FormatTime(meta.UpdatedAt),
	}
	maps.Copy(fields, meta.Fields)
	return fields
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
