package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrLost ends a term: another member has taken over, or what was published is no longer there.
var ErrLost = errors.New("what was published has been lost or taken over")

// Scripts go by EVAL. Their text is small beside a batch of vectors, and EVALSHA has no fallback inside a pipeline.
const (
	// claimScript raises a fence to the epoch ARGV[1], for the owner ARGV[2], and returns the epoch that it then
	// has. With ARGV[3], it does so only if that is the present one.
	claimScript = `
local epoch = redis.call('HGET', KEYS[1], 'epoch') or '0'
if tonumber(epoch) >= tonumber(ARGV[1]) or ARGV[3] and ARGV[3] ~= epoch then return epoch end
redis.call('HSET', KEYS[1], 'epoch', ARGV[1], 'write', '0', 'owner', ARGV[2])
return ARGV[1]`

	// writeScript runs a command on each key after the fence KEYS[1]. ARGV holds the epoch, the number of the last
	// write that Redis acknowledged, this write's number, and for each command its length, name and arguments.
	// An older number at the fence means that Redis has gone back in time. A newer one means that this write was
	// given up, and held up on the way.
	writeScript = `
local fence = redis.call('HMGET', KEYS[1], 'epoch', 'write')
if fence[1] ~= ARGV[1] or tonumber(fence[2]) < tonumber(ARGV[2]) then return 0 end
if tonumber(fence[2]) > tonumber(ARGV[3]) then return 0 end
redis.call('HSET', KEYS[1], 'write', ARGV[3])
local call, at = redis.call, 4
for k = 2, #KEYS do
  local last = at + tonumber(ARGV[at])
  call(ARGV[at + 1], KEYS[k], unpack(ARGV, at + 2, last))
  at = last + 1
end
return 1`
)

const (
	// scriptArgs ends a script call, which keeps readers waiting, after about a millisecond's work.
	scriptArgs = 3000
	// pipelineSize bounds the commands in one round trip, so that each stays well within the client's timeouts.
	pipelineSize = 2048
	// answerWithin bounds the small requests of each heartbeat, by which a frozen Redis is noticed.
	answerWithin = 3 * time.Second
)

// command is a Redis command on one key. Its words are its name and the arguments after the key.
type command struct {
	key   string
	words []any
}

// fence is one leader's right to write. One goroutine at a time may use it.
type fence struct {
	client redis.UniversalClient
	keys   []string
	epoch  int64
	writes int64
	acked  []int64 // for each key
}

// fenceIndex finds the fence that guards a key.
func fenceIndex(fences []string, key string) int {
	if len(fences) == 1 {
		return 0
	}
	return slotOf(key)
}

// raise takes the fence beside the key first, if it still has the epoch seen, and then all others. Where it fails
// with ErrLost it returns the epoch that was in the way.
func (f *fence) raise(ctx context.Context, first string, seen int64, owner string) (int64, error) {
	epoch, err := f.client.Eval(ctx, claimScript, f.keys[fenceIndex(f.keys, first):][:1], f.epoch, owner, seen).Int64()
	if err != nil {
		return 0, err
	}
	if epoch != f.epoch {
		return epoch, ErrLost
	}
	for keys := range slices.Chunk(f.keys, pipelineSize) {
		pipe := f.client.Pipeline()
		for _, key := range keys {
			pipe.Eval(ctx, claimScript, []string{key}, f.epoch, owner)
		}
		if epoch, err := expect(ctx, pipe, f.epoch); err != nil {
			return epoch, err
		}
	}
	return f.epoch, nil
}

// check fails with ErrLost if a write beside the key would.
func (f *fence) check(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return f.write(ctx, []command{{key, []any{"EXISTS"}}})
}

// write runs commands in order, those in a row on one key atomically. Each must be safe to run twice, since
// go-redis repeats a pipeline whose answer it lost.
func (f *fence) write(ctx context.Context, commands []command) error {
	for len(commands) > 0 {
		n := min(len(commands), pipelineSize)
		for n < len(commands) && commands[n].key == commands[n-1].key {
			n++
		}
		if err := f.writePipeline(ctx, commands[:n]); err != nil {
			return err
		}
		commands = commands[n:]
	}
	return nil
}

type scriptCall struct {
	keys []string
	args []any
}

func (f *fence) writePipeline(ctx context.Context, commands []command) error {
	f.writes++
	var calls []*scriptCall
	open := map[int]*scriptCall{}
	for _, c := range commands {
		index := fenceIndex(f.keys, c.key)
		call := open[index]
		if call == nil || len(call.args) >= scriptArgs && call.keys[len(call.keys)-1] != c.key {
			call = &scriptCall{[]string{f.keys[index]}, []any{f.epoch, f.acked[index], f.writes}}
			calls, open[index] = append(calls, call), call
		}
		call.keys = append(call.keys, c.key)
		call.args = append(append(call.args, len(c.words)), c.words...)
	}
	pipe := f.client.Pipeline()
	for _, call := range calls {
		pipe.Eval(ctx, writeScript, call.keys, call.args...)
	}
	if _, err := expect(ctx, pipe, 1); err != nil {
		return err
	}
	for index := range open {
		f.acked[index] = f.writes
	}
	return nil
}

// expect runs a pipeline of scripts, and fails with ErrLost and the answer if one does not answer want.
func expect(ctx context.Context, pipe redis.Pipeliner, want int64) (int64, error) {
	answers, err := pipe.Exec(ctx)
	for _, answer := range answers {
		if got, err := answer.(*redis.Cmd).Int64(); err == nil && got != want {
			return got, fmt.Errorf("%w: Redis was flushed or restarted, or has a newer leader", ErrLost)
		}
	}
	return want, err
}
