package publish

import (
	"context"
	"maps"
	"slices"

	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/vectors"
)

// maxSample bounds the vectors that a takeover reads to recover a space. It is far more than a rotation needs, so that
// many are of nodes that the engine can use.
const maxSample = 50_000

// Inherited is what was published when a term started.
type Inherited struct {
	Meta Meta
	// Unlisted is about how many of the shard's nodes have a vector and no list.
	Unlisted int
	// The rest is found only for the first shard. SpaceID is the newest space's, or empty if nothing is published.
	SpaceID string
	// SavedSpace is what SubmitSpace last stored for that space. If Redis has none, Vectors has a sample of the space's
	// vectors, from Redis, the output topic or this member's last term.
	SavedSpace []byte
	Vectors    map[string][]float32
	// HadVectors is false if the space was named for a graph in which no tracked node had an edge.
	HadVectors bool
}

// inheritance is what earlier terms left.
type inheritance struct {
	Inherited
	ids     redisstore.IDs // of this shard, that may have a key or a record
	version int64          // at which SpaceID was seen
	sample  map[string]vectors.Vector
}

// Inherited may be called until Begin.
func (t *Term) Inherited() Inherited { return t.inherited.Inherited }

// inherit finds what is published, now that the fence keeps it still. Of the output topic it reads only what follows
// the last place where that is known to have agreed with keys that are still at hand.
func (t *Term) inherit(ctx context.Context) error {
	p := t.publisher
	meta, err := p.ReadMeta(ctx)
	if err != nil {
		return err
	}
	h := &inheritance{Inherited: Inherited{Meta: meta, SpaceID: meta.Space}, version: meta.Version}
	all, err := p.store.ScanIDs(ctx)
	if err != nil {
		return p.redisError(err)
	}
	slices.Sort(all.Vectors)
	all.Vectors = slices.Compact(all.Vectors)
	keys := len(all.Vectors)
	h.HadVectors = keys > 0 || meta.Vectors > 0
	if slices.ContainsFunc(all.Vectors, func(id string) bool { return t.writer.FenceWasMissing(p.store.Keys.Vector(id)) }) {
		p.evictions.noteMissingFence()
		p.options.OnError(t.shard, p.evictionError())
	}
	if t.shard.IsFirst() {
		if err := h.readSpace(ctx, p.store, all.Vectors); err != nil {
			return p.redisError(err)
		}
	}
	foreign := func(id string) bool { return !t.shard.Owns(id) }
	h.ids.Vectors = slices.DeleteFunc(all.Vectors, foreign)
	h.ids.Targets = slices.DeleteFunc(all.Targets, foreign)
	h.ids.Lists = slices.DeleteFunc(all.Lists, foreign)
	h.Unlisted = max(len(h.ids.Vectors)-len(h.ids.Lists), 0)

	// A key that Redis has lost may still have a record, which only the whole topic or the last term shows.
	agreed, found := meta.Progress, keys
	if len(meta.Shards) == t.shard.Count && meta.Shards[t.shard.Index].Version > 0 {
		agreed, found = meta.Shards[t.shard.Index], len(h.ids.Vectors)
	}
	if agreed.Version == 0 || found < agreed.Vectors {
		agreed.Output = h.recall(t.previous)
	}
	if p.options.OutputTopic != "" {
		if err := t.inheritTopic(ctx, h, agreed.Output); err != nil {
			return p.kafkaError(err)
		}
	}
	h.finishSample(p.options.Dim)
	t.version = max(h.version, p.Newest()) + versionGap // other shards may have raised a deposed term's version until the claim
	p.Observe(t.version)
	t.inherited, t.metaSpace = h, meta.Space
	return nil
}

// readSpace reads the saved space or, if that is missing or outdated, starts a sample.
func (h *inheritance) readSpace(ctx context.Context, store *redisstore.Store, ids []string) error {
	saved, err := store.ReadSpace(ctx, 0)
	if err != nil {
		return err
	}
	h.see(saved.Version, saved.ID)
	if saved.Data != nil && saved.ID == h.SpaceID {
		h.SavedSpace = saved.Data
		return nil
	}
	h.sample = map[string]vectors.Vector{}
	var spread []string
	for i := 0; i < len(ids); i += 1 + len(ids)/(maxSample+1) {
		spread = append(spread, ids[i])
	}
	return store.ReadVectors(ctx, spread, h.addToSample)
}

// see takes note of something published. Once there is a saved space, that decides.
func (h *inheritance) see(version int64, space string) {
	if version > h.version && h.SavedSpace == nil {
		h.SpaceID = space
	}
	h.version = max(h.version, version)
}

func (h *inheritance) addToSample(vector vectors.Vector) {
	h.see(vector.Version, vector.Space)
	old, found := h.sample[vector.ID]
	if found && vector.Version > old.Version || !found && len(h.sample) < maxSample {
		h.sample[vector.ID] = vector
	}
}

func (h *inheritance) finishSample(dim int) {
	if h.sample == nil {
		return
	}
	h.Vectors = map[string][]float32{}
	for id, vector := range h.sample {
		if vector.Space == h.SpaceID && len(vector.Values) == dim && finite(vector.Values) {
			h.Vectors[id] = vector.Values
		}
	}
	h.sample = nil
}

// recall adds what a term of this member published, or may have, and returns up to where the topic agreed with that.
func (h *inheritance) recall(previous *Term) outputtopic.Cursor {
	if previous == nil {
		return outputtopic.Cursor{}
	}
	previous.mu.Lock()
	defer previous.mu.Unlock()
	table := &previous.vectors
	h.ids.Vectors = slices.AppendSeq(h.ids.Vectors, maps.Keys(table.slots))
	h.HadVectors = h.HadVectors || len(table.slots) > 0
	h.see(previous.latest.Version, previous.latest.Space)
	for _, slot := range table.slots {
		if h.sample == nil || len(h.sample) == maxSample {
			break
		}
		if table.rows[slot].present {
			h.addToSample(table.view(slot)) // the term has stopped, so its numbers stay as they are
		}
	}
	return previous.agreed
}

func (t *Term) inheritTopic(ctx context.Context, h *inheritance, agreed outputtopic.Cursor) (err error) {
	options := &t.publisher.options
	t.topic, err = outputtopic.Open(ctx, outputtopic.Options{Kafka: options.Kafka, Name: options.OutputTopic, Shard: t.shard}, agreed)
	if err != nil {
		return err
	}
	var observe func(key, value []byte)
	records := map[string][]byte{} // decoding is slow, so it waits until the last of each key is known
	if h.sample != nil {
		observe = func(key, value []byte) {
			version, space := outputtopic.Peek(value)
			h.see(version, space)
			old, found := records[string(key)]
			if version == 0 {
				delete(records, string(key))
			} else if found || len(records) < maxSample {
				records[string(key)] = append(old[:0], value...)
			}
		}
	}
	last, err := t.topic.CatchUp(ctx, observe)
	if err != nil {
		return err
	}
	for id, version := range last {
		if version != outputtopic.Tombstone {
			h.ids.Vectors = append(h.ids.Vectors, id)
			h.HadVectors = true
			h.version = max(h.version, version)
		}
	}
	for id, value := range records {
		if vector, err := outputtopic.Decode(id, value); err == nil {
			h.addToSample(vector)
			h.HadVectors = true
		}
	}
	return nil
}

// removeInherited has every key removed that the first window does not replace. A list stays until its node gets a new one.
func (t *Term) removeInherited() {
	ids := t.inherited.ids
	for _, id := range ids.Vectors {
		if _, found := t.vectors.find(id); !found {
			t.remove(&t.vectors, id)
		}
	}
	for _, id := range ids.Targets {
		if _, found := t.targets.find(id); !found {
			t.targets.remove(id)
		}
	}
	for _, id := range ids.Lists {
		if _, found := t.vectors.find(id); !found || !t.publisher.options.Lists {
			t.lists.delete(id)
		} else {
			t.oldLists.unread = append(t.oldLists.unread, id)
		}
	}
	if t.shard.IsFirst() && !t.publisher.options.Lists {
		t.popular.delete("")
	}
}

// forget frees the memory of a term that has stopped.
func (t *Term) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emptyTables()
	t.agreed = outputtopic.Cursor{}
}
