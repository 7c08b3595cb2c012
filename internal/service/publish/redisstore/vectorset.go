package redisstore

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// AddToSet puts a vector in the vector set, or moves it there.
func (s *Store) AddToSet(id string, values []float32) Command {
	return Command{s.Keys.VectorSet(), []any{"VADD", "FP32", pack(nil, values), id}}
}

// RemoveFromSet takes an id out of the vector set.
func (s *Store) RemoveFromSet(id string) Command {
	return Command{s.Keys.VectorSet(), []any{"VREM", id}}
}

// IsSetMismatch reports that the vector set was made for other vectors, and takes none until it is deleted.
func IsSetMismatch(err error) bool {
	return redis.HasErrorPrefix(err, "Vector dimension mismatch") || redis.HasErrorPrefix(err, "asked quantization mismatch")
}

// CheckVectorSets fails if the server has no vector sets.
func (s *Store) CheckVectorSets(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	err := s.client.VCard(ctx, s.Keys.VectorSet()).Err()
	if redis.HasErrorPrefix(err, "unknown command") {
		return fmt.Errorf("VECTOR_SET needs vector sets, which came with Redis 8: %w", err)
	}
	return err
}

// SampleSet returns up to n different ids of the vector set.
func (s *Store) SampleSet(ctx context.Context, n int) ([]string, error) {
	return s.client.VRandMemberCount(ctx, s.Keys.VectorSet(), n).Result()
}
