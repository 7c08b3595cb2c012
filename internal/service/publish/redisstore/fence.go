package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/service/shard"
)

// A fence is a hash with these fields. All numbers but the count of shards and of writes are epochs.
//
//	epoch      the newest claim, of any shard
//	sharded    the same, as release 0.2.0 demands. Without it, release 0.1.0 left the fence, and it has no layout.
//	owner      the deployment
//	layout     the claim that set the count of shards. A newer layout starts from an empty hash, which ends all terms.
//	shards     that count
//	term:N     the claim that holds shard N
//	write:N    the number of its last write here, by which it notices that Redis has gone back in time
//
// The fence in the slot of the meta hash has further fields: see state.go.

// ErrFenced says that a writer's fence is no longer as it left it.
var ErrFenced = errors.New("the fence in Redis is gone, is from an older snapshot, or belongs to a newer leader")

// claimScript gives the shard ARGV[1] to the epoch ARGV[2], under the layout ARGV[3] of ARGV[4] shards, for the owner
// ARGV[5]. With ARGV[6], it does so only if that is the claim that it replaces. It returns whether it did, whether
// there was a fence, and the layout and the epoch that it found.
//
// It starts by deleting the fence, because a full Redis lets a script go on once it has written: a new leader must
// get in to remove keys.
const claimScript = `
local fence, fields = {}, redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do fence[fields[i]] = fields[i + 1] end
local epoch = fence.epoch or '0'
local layout = fence.sharded == epoch and fence.layout or epoch
local replaced = epoch
if layout == ARGV[3] then replaced = fence['term:' .. ARGV[1]] or '0' else fence = {} end
local function answer(claimed) return {claimed, math.min(#fields, 1), tonumber(layout), tonumber(epoch)} end
if replaced == ARGV[2] then return answer(1) end
if tonumber(layout) > tonumber(ARGV[3]) or tonumber(replaced) > tonumber(ARGV[2]) then return answer(0) end
if ARGV[6] and ARGV[6] ~= replaced then return answer(0) end
fence.epoch = tonumber(epoch) > tonumber(ARGV[2]) and epoch or ARGV[2]
fence.sharded, fence.layout, fence.shards, fence.owner = fence.epoch, ARGV[3], ARGV[4], ARGV[5]
fence['term:' .. ARGV[1]], fence['write:' .. ARGV[1]] = ARGV[2], '0'
local flat = {}
for field, value in pairs(fence) do
  flat[#flat + 1] = field
  flat[#flat + 1] = value
end
redis.call('DEL', KEYS[1])
redis.call('HSET', KEYS[1], unpack(flat))
return answer(1)`

// ConflictError says that another claim was in the way.
type ConflictError struct {
	Epoch int64 // of the newest claim
}

func (e *ConflictError) Error() string { return "another member has claimed the fence in Redis" }

// Claim takes a shard for an epoch above all that were seen, unless another has claimed it since seen was read.
// If the count of shards is not the one in seen, the writers of all shards are fenced out.
func (s *Store) Claim(ctx context.Context, seen State, own shard.Shard, epoch int64, owner string) (*Writer, error) {
	layout, replaced := seen.layout, seen.terms[own.Index]
	if seen.Shards != own.Count || layout < s.minLayout.Load() {
		layout, replaced = epoch, seen.Epoch
	}
	w := newWriter(s, own, epoch)
	args := []any{own.Index, epoch, layout, own.Count, owner}

	// The fence beside the meta hash decides between rivals, so it goes first.
	first := s.fences.index(s.Keys.Meta())
	if err := w.raise(ctx, []int{first}, append(args, replaced)); err != nil {
		return nil, err
	}
	others := make([]int, 0, len(s.fences))
	for index := range s.fences {
		if index != first {
			others = append(others, index)
		}
	}
	for indexes := range slices.Chunk(others, pipelineSize) {
		if err := w.raise(ctx, indexes, args); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *Writer) raise(ctx context.Context, indexes []int, args []any) error {
	pipe := w.store.client.Pipeline()
	for _, index := range indexes {
		pipe.Eval(ctx, claimScript, w.store.fences[index:index+1], args...)
	}
	answers, err := pipe.Exec(ctx)
	if err != nil {
		return err
	}
	for i, answer := range answers {
		fields, err := answer.(*redis.Cmd).Int64Slice()
		if err != nil {
			return fmt.Errorf("claim %s: %w", w.store.fences[indexes[i]], err)
		}
		claimed, existed, layout, epoch := fields[0] == 1, fields[1] == 1, fields[2], fields[3]
		if !claimed {
			w.store.minLayout.Store(layout)
			return &ConflictError{Epoch: epoch}
		}
		w.wasMissing[indexes[i]] = !existed
	}
	return nil
}

// FenceWasMissing reports that the claim found no fence for a key. If the key is there, Redis has lost the fence alone.
func (w *Writer) FenceWasMissing(key string) bool { return w.wasMissing[w.store.fences.index(key)] }

// AnyFenceWasMissing reports that Redis, or a node of its cluster, has lost what an earlier claim wrote.
func (w *Writer) AnyFenceWasMissing() bool { return slices.Contains(w.wasMissing, true) }
