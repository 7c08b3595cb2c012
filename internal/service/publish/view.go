package publish

import (
	"context"
	"iter"
	"time"

	"example.com/treeline/vectors"
)

// Terms shows the vectors of the shards that a member publishes, as Redis has them. While Redis is away it shows none.
// Any goroutine may use it.
type Terms []*Term

// Vector returns a node's vector.
func (ts Terms) Vector(id string) (vectors.Vector, bool) {
	for _, t := range ts {
		if t.shard.Owns(id) {
			stored, _ := t.read(id)
			return stored[0], stored[0].Values != nil
		}
	}
	return vectors.Vector{}, false
}

// Vectors yields every Vector, in no order.
func (ts Terms) Vectors() iter.Seq[vectors.Vector] {
	return func(yield func(vectors.Vector) bool) {
		for _, t := range ts {
			for ids, next := t.idsWith(&t.vectors, present, 0); len(ids) > 0; ids, next = t.idsWith(&t.vectors, present, next) {
				stored, err := t.read(ids...)
				for _, vector := range stored {
					if err != nil || vector.Values != nil && !yield(vector) {
						return
					}
				}
			}
		}
	}
}

func (t *Term) read(ids ...string) ([]vectors.Vector, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return t.publisher.store.ReadVectors(ctx, t.vectors.key, ids)
}
