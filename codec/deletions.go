package codec

import (
	"github.com/cespare/xxhash/v2"

	"example.com/treeline/event"
)

// A deleted node stays in the history, for the inserts that come late from other partitions.

func (h *history) addDeletedNode(id string, at position, lane uint32) {
	h.add(entry{hash: xxhash.Sum64String(id), at: at, latest: at, time: at.time, lane: lane, kind: h.kindNumber(event.Kind{}), op: event.DeleteNode})
}

// isOfDeletedNode reports whether an insert, which is or would be the entry of that number, belongs before the
// deletion of one of its ends.
func (h *history) isOfDeletedNode(e *event.Event, lane uint32, number int64) bool {
	if h.deletedNodes == 0 {
		return false
	}
	for _, id := range [...]string{e.Src, e.Dst} {
		n := h.newest(xxhash.Sum64String(id))
		for looked := 0; n >= h.first && looked < OrderEventsOfEdge; looked++ {
			deletion := h.entry(n)
			if e.Time <= deletion.time && (deletion.lane != lane || number < n) {
				return true
			}
			n = h.links(n).sameEdge
		}
	}
	return false
}

// A connector that restarts sends its last changes again. The history knows a repeated delete by its key.

func deletedRowHash(key string) uint64 { return ^xxhash.Sum64String(key) }

func (h *history) addDeletedRow(key string, stamp int64) {
	at := position{stamp, stamp}
	h.add(entry{hash: deletedRowHash(key), at: at, latest: at, time: stamp, kind: h.kindNumber(event.Kind{}), op: event.Delete})
}

func (h *history) hasDeletedRow(key string) bool { return h.newest(deletedRowHash(key)) != 0 }
