package redisstore

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"example.com/treeline/recommend"
)

// membersPerCommand keeps a command within one call.
const membersPerCommand = 1000

// Command is a Redis command on one key.
type Command struct {
	key   string
	words []any // its name, and the arguments after the key
}

// Delete removes a key.
func Delete(key string) Command { return Command{key, []any{"DEL"}} }

func pack(out []byte, values []float32) []byte {
	for _, x := range values {
		out = binary.LittleEndian.AppendUint32(out, math.Float32bits(x))
	}
	return out
}

// AppendSetList appends the commands that replace a sorted set. If it is too long for one call, a reader may for
// a moment see only its first items.
func AppendSetList(commands []Command, key string, list []recommend.Scored) []Command {
	if len(list) == 0 {
		return append(commands, Delete(key))
	}
	name := "REPLACE"
	for items := range slices.Chunk(list, membersPerCommand) {
		words := make([]any, 1, 1+2*len(items))
		words[0], name = name, "ZADD"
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
