package redisstore

import (
	"context"
	"strconv"
	"strings"
)

// The fence in the slot of the meta hash also has these fields, so that one script can keep them in step with it:
//
//	progress:N  what shard N has written
//	version     the newest version of any shard
//	sequence    how often progress was written

// progressScript takes the sequence that its caller saw, the next, the version, the shard's progress, and the fields of
// the meta hash KEYS[2], if it is to be written. If another shard came between, it returns the fence instead.
const progressScript = checkFence + `
if (fence[4] or '0') ~= ARGV[5] then return call('HGETALL', KEYS[1]) end
call('HSET', KEYS[1], write, ARGV[4], 'sequence', ARGV[6], 'version', ARGV[7], 'progress:' .. ARGV[1], ARGV[8])
if ARGV[9] then call('HSET', KEYS[2], unpack(ARGV, 9)) end
return 1`

// State is the meta hash and the fence beside it.
type State struct {
	Meta map[string]string

	Owner    string
	Epoch    int64          // of the newest claim
	Shards   int            // 0 if the newest claim is of release 0.1.0, or there is none
	Progress map[int]string // by shard, of those that have written any since the count of shards was set
	Version  int64          // the newest that came with it
	Sequence int64          // rises whenever a shard writes its progress

	layout int64
	terms  map[int]int64
}

// ReadState reads what is published now.
func (s *Store) ReadState(ctx context.Context) (State, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	pipe := s.client.Pipeline()
	fence := pipe.HGetAll(ctx, s.fences[s.fences.index(s.Keys.Meta())])
	meta := pipe.HGetAll(ctx, s.Keys.Meta())
	if _, err := pipe.Exec(ctx); err != nil {
		return State{}, err
	}
	state := decodeFence(fence.Val())
	state.Meta = meta.Val()
	return state, nil
}

func decodeFence(fields map[string]string) State {
	state := State{Owner: fields["owner"], Epoch: integer(fields["epoch"]), Progress: map[int]string{}, terms: map[int]int64{}}
	if fields["sharded"] != fields["epoch"] {
		return state
	}
	state.Shards = int(integer(fields["shards"]))
	state.Version = integer(fields["version"])
	state.Sequence = integer(fields["sequence"])
	state.layout = integer(fields["layout"])
	for name, value := range fields {
		kind, number, _ := strings.Cut(name, ":")
		index, _ := strconv.Atoi(number)
		switch kind {
		case "term":
			state.terms[index] = integer(value)
		case "progress":
			state.Progress[index] = value
		}
	}
	return state
}

// Merge makes the meta hash from the progress of all shards and the newest version so far. It returns the next version,
// and no fields if the hash should stay as it is.
type Merge func(progress map[int]string, version int64) (next int64, meta map[string]string)

// WriteProgress stores the shard's progress and the meta hash that follows from it, atomically. It calls merge again
// if another shard came between.
func (w *Writer) WriteProgress(ctx context.Context, progress string, merge Merge) error {
	metaKey := w.store.Keys.Meta()
	fence := w.store.fences.index(metaKey)
	if w.state.Progress == nil {
		w.state = decodeFence(nil)
	}
	for {
		w.state.Progress[w.shard.Index] = progress
		version, meta := merge(w.state.Progress, w.state.Version)
		w.writes++
		call := w.newCall(fence)
		args := append(call.args, w.state.Sequence, w.state.Sequence+1, version, progress) //nolint:gocritic // call is not used again
		for field, value := range meta {
			args = append(args, field, value)
		}
		answer, err := w.store.client.Eval(ctx, progressScript, append(call.keys, metaKey), args...).Result()
		if err != nil {
			return err
		}
		if fields, conflict := answer.([]any); conflict {
			w.state = decodeFence(pairs(fields))
			continue
		}
		if answer == int64(0) {
			return ErrFenced
		}
		w.acknowledge(fence)
		w.state.Version = version
		w.state.Sequence++
		return nil
	}
}

func pairs(flat []any) map[string]string {
	fields := make(map[string]string, len(flat)/2)
	for i := 0; i+1 < len(flat); i += 2 {
		name, _ := flat[i].(string)
		fields[name], _ = flat[i+1].(string)
	}
	return fields
}
