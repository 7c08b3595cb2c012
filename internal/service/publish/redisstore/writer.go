package redisstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/service/shard"
	"example.com/treeline/vectors"
)

// Scripts go by EVAL. Their text is small beside a batch of vectors, and EVALSHA has no fallback inside a pipeline.
const (
	// checkFence starts every script. KEYS[1] is the fence, and ARGV starts with the shard, its epoch, the number of
	// the last write that Redis acknowledged, and this write's number. An older number at the fence means that Redis
	// has gone back in time. A newer one means that this write was given up, and held up on the way.
	checkFence = `
local call, write = redis.call, 'write:' .. ARGV[1]
local fence = call('HMGET', KEYS[1], 'term:' .. ARGV[1], write, 'version', 'sequence')
if fence[1] ~= ARGV[2] then return 0 end
if tonumber(fence[2]) < tonumber(ARGV[3]) or tonumber(fence[2]) > tonumber(ARGV[4]) then return 0 end`

	countWrite = `
call('HSET', KEYS[1], write, ARGV[4])`

	// runCommands runs a command on each further key. ARGV goes on with each one's length, name and arguments.
	// REPLACE is a DEL and a ZADD that no reader comes between.
	runCommands = `
local at = 5
for k = 2, #KEYS do
  local name, last = ARGV[at + 1], at + tonumber(ARGV[at])
  if name == 'REPLACE' then call('DEL', KEYS[k]) name = 'ZADD' end
  call(name, KEYS[k], unpack(ARGV, at + 2, last))
  at = last + 1
end`

	// A full Redis refuses a script whose first write takes memory, and lets any other run to its end. So the order
	// decides: what adds is refused, even a list that starts by deleting the old one, and what removes goes through.
	putScript    = checkFence + countWrite + runCommands + "\nreturn 1"
	removeScript = checkFence + runCommands + countWrite + "\nreturn 1"

	// Redis spends more on passing an argument to a script than on storing it, so vectors share all that they can.
	// ARGV goes on with the version, the space, the event time, the standing and where a key's id starts, and then has each key's numbers.
	vectorScript = checkFence + countWrite + `
local version, space, time, standing, start, sub = ARGV[5], ARGV[6], ARGV[7], ARGV[8], tonumber(ARGV[9]), string.sub
for k = 2, #KEYS do
  local key = KEYS[k]
  call('HSET', key, 'id', sub(key, start), 'vector', ARGV[k + 8], 'version', version, 'space', space, 'event_time', time, 'standing', standing)
end
return 1`

	checkScript = checkFence + "\nreturn tonumber(fence[3] or 1)"

	fixedArguments = 3 // EVAL, the script, and the count of keys
)

const (
	// A heartbeat checks the fences that were written last, which show a rollback at once unless nearly all writes
	// went to other nodes, and some more in turn, which show it in any case.
	recentFences, fencesInTurn = 128, 512
)

// Writer is one member's right to write a shard's keys. One goroutine at a time may use it.
type Writer struct {
	store  *Store
	shard  shard.Shard
	epoch  int64
	writes int64

	acked      []int64 // for each fence, its last write that Redis acknowledged
	wasMissing []bool  // for each fence
	recent     []int   // fences, the last written last
	nextInTurn int

	packed []byte // the numbers of the vectors that are being written
	state  State  // as of the last progress that it wrote
}

func newWriter(store *Store, own shard.Shard, epoch int64) *Writer {
	n := len(store.fences)
	return &Writer{store: store, shard: own, epoch: epoch, acked: make([]int64, n), wasMissing: make([]bool, n)}
}

// Check fails with [ErrFenced] if a write of the meta hash would. It returns the newest version that any shard has
// reported.
func (w *Writer) Check(ctx context.Context) (version int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	call := w.newCall(w.store.fences.index(w.store.Keys.Meta()))
	version, err = w.store.client.Eval(ctx, checkScript, call.keys, call.args...).Int64()
	if err == nil && version == 0 {
		return 0, ErrFenced
	}
	return version, err
}

// CheckSlots fails with [ErrFenced] if it finds that a node of a cluster has gone back in time. That may have brought
// back keys which were removed, and which nothing else would look for.
func (w *Writer) CheckSlots(ctx context.Context) error {
	if len(w.acked) == 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	var calls []*scriptCall
	for _, index := range w.recent {
		calls = append(calls, w.newCall(index))
	}
	for range fencesInTurn {
		calls = append(calls, w.newCall(w.nextInTurn))
		w.nextInTurn = (w.nextInTurn + 1) % len(w.acked)
	}
	return w.run(ctx, checkScript, calls, func(int) {})
}

// Put runs commands that may take memory, in order. Each must be safe to run twice, since go-redis repeats a pipeline
// whose answer it lost.
func (w *Writer) Put(ctx context.Context, commands []Command) error {
	return w.write(ctx, putScript, commands)
}

// PutVectors is Put for the hashes of vectors, under the keys that key gives their ids, which must end in them.
func (w *Writer) PutVectors(ctx context.Context, key func(id string) string, all []*vectors.Vector) error {
	slices.SortStableFunc(all, func(a, b *vectors.Vector) int { return cmp.Compare(a.Standing, b.Standing) })
	commands := make([]Command, 0, len(all))
	for i, v := range all {
		start := len(w.packed)
		w.packed = pack(w.packed, v.Values)
		commands = append(commands, Command{key(v.ID), []any{w.packed[start:]}})
		if i+1 < len(all) && all[i+1].Version == v.Version && all[i+1].Space == v.Space && all[i+1].Standing == v.Standing && all[i+1].EventTime.Equal(v.EventTime) {
			continue
		}
		err := w.write(ctx, vectorScript, commands, v.Version, v.Space, vectors.FormatTime(v.EventTime), string(v.Standing), len(key(""))+1)
		if commands, w.packed = commands[:0], w.packed[:0]; err != nil {
			return err
		}
	}
	return nil
}

// Remove is Put for commands that only free memory. They go through when Redis is full.
func (w *Writer) Remove(ctx context.Context, commands []Command) error {
	return w.write(ctx, removeScript, commands)
}

// write divides commands among as few calls as [MaxArguments] and the slots allow. Each starts with the shared arguments.
func (w *Writer) write(ctx context.Context, script string, commands []Command, shared ...any) error {
	if len(commands) == 0 {
		return nil
	}
	w.writes++
	var calls []*scriptCall
	open := map[int]*scriptCall{}
	for _, command := range commands {
		fence := w.store.fences.index(command.key)
		call := open[fence]
		if call == nil || fixedArguments+len(call.keys)+len(call.args)+len(command.words)+2 > MaxArguments {
			call = w.newCall(fence)
			call.args = append(call.args, shared...)
			calls, open[fence] = append(calls, call), call
		}
		call.keys = append(call.keys, command.key)
		if script != vectorScript { // whose commands are all of one length
			call.args = append(call.args, len(command.words))
		}
		call.args = append(call.args, command.words...)
	}
	return w.run(ctx, script, calls, w.acknowledge)
}

// scriptCall is one EVAL, which stays within one slot.
type scriptCall struct {
	fence int
	keys  []string
	args  []any
}

func (w *Writer) newCall(fence int) *scriptCall {
	return &scriptCall{fence, []string{w.store.fences[fence]}, []any{w.shard.Index, w.epoch, w.acked[fence], w.writes}}
}

// run makes calls in one pipeline, and passes the fence of each that succeeded to done.
func (w *Writer) run(ctx context.Context, script string, calls []*scriptCall, done func(fence int)) error {
	pipe := w.store.client.Pipeline()
	for _, call := range calls {
		pipe.Eval(ctx, script, call.keys, call.args...)
	}
	answers, err := pipe.Exec(ctx)
	for i, answer := range answers {
		result, failure := answer.(*redis.Cmd).Int64()
		if failure != nil {
			continue
		}
		if result == 0 {
			return ErrFenced
		}
		done(calls[i].fence)
	}
	return err
}

func (w *Writer) acknowledge(fence int) {
	w.acked[fence] = w.writes
	if at := slices.Index(w.recent, fence); at >= 0 {
		w.recent = slices.Delete(w.recent, at, at+1)
	} else if len(w.recent) == recentFences {
		w.recent = slices.Delete(w.recent, 0, 1)
	}
	w.recent = append(w.recent, fence)
}
