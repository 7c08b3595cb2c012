package redisstore

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"example.com/treeline/recommend"
)

// membersPerCommand lets a list's removal and its first ZADD share a call.
const membersPerCommand = 1000

// Command is a Redis command on one key.
type Command struct {
	key   string
	words []any // its name, and the arguments after the key
}

// size is how many arguments it adds to a script call.
func (c Command) size() int { return len(c.words) + 2 }

// Delete removes a key.
func Delete(key string) Command { return Command{key, []any{"DEL"}} }

func pack(values []float32) []byte {
	packed := make([]byte, 4*len(values))
	for i, x := range values {
		binary.LittleEndian.PutUint32(packed[4*i:], math.Float32bits(x))
	}
	return packed
}

// AppendSetList appends the commands that replace a sorted set. If it is too long for one call, a reader may for
// a moment see only its first items.
func AppendSetList(commands []Command, key string, list []recommend.Scored) []Command {
	commands = append(commands, Delete(key))
	for items := range slices.Chunk(list, membersPerCommand) {
		words := make([]any, 1, 1+2*len(items))
		words[0] = "ZADD"
		for _, item := range items {
			words = append(words, strconv.FormatFloat(float64(item.Score), 'g', -1, 32), item.ID)
		}
		commands = append(commands, Command{key, words})
	}
	return commands
}

// AddMember adds to a set.
func AddMember(key, member string) Command { return Command{key, []any{"SADD", member}} }

// RemoveMember removes from a set.
func RemoveMember(key, member string) Command { return Command{key, []any{"SREM", member}} }
