package codec

import (
	"github.com/cespare/xxhash/v2"

	"example.com/treeline/event"
)

// A connector that restarts sends its last changes again. The history knows a repeated delete by its key.

func deletedRowHash(key string) uint64 { return ^xxhash.Sum64String(key) }

func (h *history) addDeletedRow(key string, stamp int64) {
	at := position{stamp, stamp}
	h.add(entry{
		hash: deletedRowHash(key), at: at, latest: at, origin: origin{time: stamp, stamp: stamp},
		kind: h.kindNumber(event.Kind{}), op: event.Delete,
	})
}

func (h *history) hasDeletedRow(key string) bool { return h.newest(deletedRowHash(key)) != 0 }
