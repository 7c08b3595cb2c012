package publish

import (
	"context"
	"math"
	"slices"

	"example.com/treeline/internal/compute/dense"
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
	// Unlisted is at most how many of the shard's nodes have a vector and no list.
	Unlisted int
	// The rest is found only for the first shard. SpaceID is the newest space's, or empty if nothing is published.
	SpaceID string
	// SavedSpace is what SubmitSpace last stored for that space. If Redis has none, Vectors has a sample of the space's
	// vectors, from Redis or the output topic.
	SavedSpace []byte
	Vectors    map[string][]float32
	// HadVectors is false if the space was named for a graph in which no tracked node had an edge.
	HadVectors bool
}

// inheritance is what earlier terms left.
type inheritance struct {
	Inherited
	progress Progress // of this shard
	agrees   bool     // the output topic has what Redis has, but for the unsure
	intact   bool     // and nothing says that the progress is of other settings, or no longer holds
	unsure   []string // ids that may have a record which differs from their key
	version  int64    // at which SpaceID was seen
	sample   map[string]vectors.Vector
}

// Inherited may be called until Begin.
func (t *Term) Inherited() Inherited { return t.inherited.Inherited }

// inherit finds what is published, now that the fence keeps it still. It reads no more than the progress, the space
// and what follows that progress in the output topic, unless one of them is lost.
func (t *Term) inherit(ctx context.Context, previous *Term) error {
	p := t.publisher
	meta, err := p.ReadMeta(ctx)
	if err != nil {
		return err
	}
	h := &inheritance{Inherited: Inherited{Meta: meta, SpaceID: meta.Space, HadVectors: meta.Vectors > 0}, version: meta.Version}
	h.Unlisted, h.progress = math.MaxInt32, Progress{Output: meta.Output}
	if len(meta.Shards) == t.shard.Count && meta.Shards[t.shard.Index].Version > 0 {
		h.progress = meta.Shards[t.shard.Index]
		h.Unlisted = max(h.progress.Vectors-h.progress.Lists, 0)
	}
	h.agrees = h.progress.Profile != "" // release 0.2.0 names none, and could write a key before its record
	if t.shard.IsFirst() {
		if err := h.readSpace(ctx, p.store); err != nil {
			return p.redisError(err)
		}
	}
	if previous != nil {
		h.recall(previous)
	}
	if p.options.OutputTopic != "" {
		if err := t.inheritTopic(ctx, h); err != nil {
			return p.kafkaError(err)
		}
	}
	h.intact = h.agrees && previous == nil && h.progress.Profile == p.options.Profile && !t.writer.AnyFenceWasMissing()
	h.finishSample(p.options.Dim)
	t.version = max(h.version, p.Newest()) + versionGap // other shards may have raised a deposed term's version until the claim
	p.Observe(t.version)
	t.inherited, t.metaSpace = h, meta.Space
	return nil
}

// readSpace reads the saved space or, if that is missing or outdated, starts a sample.
func (h *inheritance) readSpace(ctx context.Context, store *redisstore.Store) error {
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
	return store.SampleVectors(ctx, maxSample, h.addToSample)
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
	h.HadVectors = true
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
		if vector.Space == h.SpaceID && len(vector.Values) == dim && dense.IsFinite(vector.Values) {
			h.Vectors[id] = vector.Values
		}
	}
	h.sample = nil
}

// recall adds what a term of this member published, or may have. Where Redis has lost the progress, that saves reading
// the whole topic.
func (h *inheritance) recall(previous *Term) {
	previous.mu.Lock()
	defer previous.mu.Unlock()
	previous.source = nil // it would keep an old graph in memory
	h.see(previous.version, previous.open.Space)
	h.HadVectors = h.HadVectors || previous.vectors.count > 0
	if h.progress.Version > 0 {
		return
	}
	h.progress.Output = previous.published.Output
	for slot, r := range previous.vectors.rows {
		if r.has(inUse) {
			h.unsure = append(h.unsure, previous.ids.ids[slot])
		}
	}
}

func (t *Term) inheritTopic(ctx context.Context, h *inheritance) (err error) {
	options := &t.publisher.options
	t.topic, err = outputtopic.Open(ctx, outputtopic.Options{Kafka: options.Kafka, Name: options.OutputTopic, Shard: t.shard}, h.progress.Output)
	if err != nil {
		return err
	}
	h.agrees = h.agrees && t.topic.Resumed()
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
		if version != outputtopic.Tombstone || h.agrees {
			h.unsure = append(h.unsure, id)
		}
		h.HadVectors = h.HadVectors || version != outputtopic.Tombstone
		h.version = max(h.version, version)
	}
	for id, value := range records {
		if vector, err := outputtopic.Decode(id, value); err == nil {
			h.addToSample(vector)
		}
	}
	return nil
}

// takeOver follows the first window, and has all written again of which the topic may have something else than Redis.
func (t *Term) takeOver(h *inheritance, resumes bool) {
	for _, id := range slices.DeleteFunc(h.unsure, func(id string) bool { return id == "" }) {
		if slot := t.ids.slot(id); h.agrees || !t.vectors.has(slot, present) { // or else all are written anyway
			t.vectors.rewrite(slot, t.open.number)
		}
	}
	if !t.publisher.options.Lists {
		t.popular.due = t.shard.IsFirst()
	}
	t.scan = scan{due: true, awaited: !resumes || t.vectors.count <= quickScan, expected: h.progress.Vectors, lists: h.progress.Lists}
	t.inherited = nil
}
