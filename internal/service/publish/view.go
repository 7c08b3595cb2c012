package publish

import (
	"context"
	"iter"
	"time"

	"example.com/treeline/vectors"
)

// readWithin bounds each request of a [Terms].
const readWithin = 2 * time.Second

// Terms shows the vectors of the shards that a member publishes, as Redis has them. While Redis is away it shows none.
// Any goroutine may use it.
type Terms []*Term

// Vector returns a node's vector.
func (ts Terms) Vector(id string) (vector vectors.Vector, found bool) {
	for _, t := range ts {
		if t.shard.Owns(id) {
			t.read([]string{t.vectors.key(id)}, func(stored vectors.Vector) bool {
				vector, found = stored, true
				return false
			})
		}
	}
	return vector, found
}

// Vectors yields every Vector, in no order.
func (ts Terms) Vectors() iter.Seq[vectors.Vector] {
	return func(yield func(vectors.Vector) bool) {
		for _, t := range ts {
			for keys, next := t.keysFrom(0); len(keys) > 0; keys, next = t.keysFrom(next) {
				if !t.read(keys, yield) {
					return
				}
			}
		}
	}
}

func (t *Term) keysFrom(slot int32) (keys []string, next int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; int(slot) < len(t.vectors.rows) && len(keys) < batchSize; slot++ {
		if t.vectors.has(slot, present) {
			keys = append(keys, t.vectors.key(t.ids.ids[slot]))
		}
	}
	return keys, slot
}

func (t *Term) read(keys []string, yield func(vectors.Vector) bool) (more bool) {
	ctx, cancel := context.WithTimeout(context.Background(), readWithin)
	defer cancel()
	stored, err := t.publisher.store.ReadVectors(ctx, keys)
	for _, vector := range stored {
		if vector.Values != nil && !yield(vector) {
			return false
		}
	}
	return err == nil
}
