package publish

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// heritage is what earlier terms left in Redis and in the output topic.
type heritage struct {
	meta           Meta
	vectors        map[string]*Vector // the newest of each id; nil where only the id is known
	targets, lists []string
	newest         Stamp
}

// Inherited is what was published when the term started. It may be called until Begin.
func (t *Term) Inherited() Meta { return t.heritage.meta }

// inherit reads the heritage, now that the fence keeps it still. Of the output topic it reads only what follows the
// last place where it is known to have agreed with vectors that are still at hand.
func (t *Term) inherit(ctx context.Context, previous *Term) (err error) {
	p := t.publisher
	h := &heritage{vectors: map[string]*Vector{}}
	if h.meta, err = p.ReadMeta(ctx); err != nil {
		return err
	}
	h.newest = Stamp{Version: h.meta.Version, Space: h.meta.Space}
	if err := h.readRedis(ctx, p); err != nil {
		return p.redisError(err)
	}
	var agreed cursor
	switch {
	case h.meta.Version > 0 && len(h.vectors) >= h.meta.vectors:
		agreed = h.meta.output
	case previous != nil:
		agreed = h.recall(previous)
	}
	if p.cfg.OutputTopic != "" {
		if t.output, err = openOutput(ctx, p.options.Kafka, p.cfg.OutputTopic, agreed); err != nil {
			return p.kafkaError(err)
		}
		records, err := t.output.catchUp(ctx)
		if err != nil {
			return p.kafkaError(err)
		}
		for id, value := range records {
			if value != nil || h.vectors[id] != nil {
				h.add(id, decodeRecord(id, value))
			}
		}
	}
	p.Observe(h.newest.Version)
	t.heritage = h
	return nil
}

func (h *heritage) add(id string, vector *Vector) {
	if old := h.vectors[id]; old == nil || vector != nil && vector.Version > old.Version {
		h.vectors[id] = vector
	}
	if vector != nil && vector.Version > h.newest.Version {
		h.newest = *vector.Stamp
	}
}

// recall adds what a term of this member published, or may have.
func (h *heritage) recall(previous *Term) (agreed cursor) {
	previous.mu.Lock()
	defer previous.mu.Unlock()
	for id := range previous.vectors.dirty {
		h.add(id, nil)
	}
	for id, vector := range previous.vectors.entries {
		h.add(id, vector)
	}
	if previous.latest.Version > h.newest.Version {
		h.newest = Stamp{Version: previous.latest.Version, Space: previous.latest.Space}
	}
	return previous.latest.output
}

func (h *heritage) readRedis(ctx context.Context, p *Publisher) error {
	keys, err := scan(ctx, p.redis, p.keys.pattern())
	if err != nil {
		return err
	}
	var ids []string
	for _, key := range keys {
		if id, ok := strings.CutPrefix(key, p.keys.Vector("")); ok {
			ids = append(ids, id)
		} else if id, ok := strings.CutPrefix(key, p.keys.Target("")); ok {
			h.targets = append(h.targets, id)
		} else if id, ok := strings.CutPrefix(key, p.keys.List("")); ok {
			h.lists = append(h.lists, id)
		}
	}
	for ids := range slices.Chunk(ids, pipelineSize) {
		pipe := p.redis.Pipeline()
		for _, id := range ids {
			pipe.HGetAll(ctx, p.keys.Vector(id))
		}
		answers, err := pipe.Exec(ctx)
		if err != nil {
			return err
		}
		for i, answer := range answers {
			h.add(ids[i], decodeHash(ids[i], answer.(*redis.MapStringStringCmd).Val()))
		}
	}
	return nil
}

// scan lists the keys that fit a pattern, on every node of a cluster.
func scan(ctx context.Context, client redis.UniversalClient, pattern string) (keys []string, err error) {
	var mu sync.Mutex
	scanNode := func(ctx context.Context, node redis.Cmdable) error {
		found := node.Scan(ctx, 0, pattern, 5000).Iterator()
		for key := range found.Vals(ctx) {
			mu.Lock()
			keys = append(keys, key)
			mu.Unlock()
		}
		return found.Err()
	}
	if cluster, ok := client.(*redis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return scanNode(ctx, node) })
	} else {
		err = scanNode(ctx, client)
	}
	return keys, err
}

// comparable returns the newest space and its vectors, or nothing if other settings shaped it.
func (h *heritage) comparable(p *Publisher) (space string, vectors map[string][]float32) {
	if !strings.HasPrefix(h.newest.Space, p.shape()) {
		return "", nil
	}
	vectors = map[string][]float32{}
	for id, vector := range h.vectors {
		if vector != nil && vector.Space == h.newest.Space && len(vector.Values) == p.cfg.Dim && finite(vector.Values) {
			vectors[id] = vector.Values
		}
	}
	return h.newest.Space, vectors
}

// neverHadVectors reports that a space was named for a graph in which no tracked node had an edge.
func (h *heritage) neverHadVectors() bool { return len(h.vectors) == 0 && h.meta.vectors == 0 }
