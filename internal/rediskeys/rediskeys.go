// Package rediskeys names the Redis keys of a deployment, and finds them. The service and its readers share it,
// so it depends on nothing but go-redis.
package rediskeys

import (
	"context"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Prefix is a deployment's REDIS_PREFIX.
type Prefix string

// Vector is the hash of a tracked node's vector.
func (p Prefix) Vector(id string) string { return string(p) + ":vec:" + id }

// Target is the hash of a node's target-side vector.
func (p Prefix) Target(id string) string { return string(p) + ":tgt:" + id }

// List is the sorted set of a node's recommendations.
func (p Prefix) List(id string) string { return string(p) + ":rec:" + id }

// Popular is the sorted set of the recommendations for someone who has none.
func (p Prefix) Popular() string { return string(p) + ":popular" }

// VectorSet is the index of the vectors, under VECTOR_SET.
func (p Prefix) VectorSet() string { return string(p) + ":index" }

// Meta is the hash that says what the other keys reflect.
func (p Prefix) Meta() string { return string(p) + ":meta" }

// Tracked is the set of the ids that are tracked by name, whether or not they have an edge.
func (p Prefix) Tracked() string { return string(p) + ":tracked" }

// Space is the hash that holds the saved space.
func (p Prefix) Space() string { return string(p) + ":space" }

// Fence is the hash that says who may write. In a cluster it is the start of the name of one for each slot.
func (p Prefix) Fence() string { return string(p) + ":fence" }

// All is the start of every key's name.
func (p Prefix) All() string { return string(p) + ":" }

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// Scan visits the keys that start with some text, on every master of a cluster. It may visit a key twice, but never
// two keys at once.
func Scan(ctx context.Context, client redis.UniversalClient, start string, visit func(key string)) error {
	const keysPerCall = 2000
	var mu sync.Mutex
	scanNode := func(ctx context.Context, node redis.Cmdable) error {
		keys := node.Scan(ctx, 0, escapeGlob.Replace(start)+"*", keysPerCall).Iterator()
		for key := range keys.Vals(ctx) {
			mu.Lock()
			visit(key)
			mu.Unlock()
		}
		return keys.Err()
	}
	cluster, ok := client.(*redis.ClusterClient)
	if !ok {
		return scanNode(ctx, client)
	}
	return cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return scanNode(ctx, node) })
}
