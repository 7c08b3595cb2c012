package redisstore

import (
	"strconv"
	"strings"

	"example.com/treeline/internal/rediskeys"
)

const clusterSlots = 16384

// fences is the keys that guard writes. A script may touch only one slot of a cluster, so there each slot that
// the keys can fall in has a fence of its own, at the slot's index.
type fences []string

func newFences(keys rediskeys.Prefix, cluster bool) fences {
	base := keys.Fence()
	if !cluster || hashTag(base) != base {
		return fences{base}
	}
	all := make(fences, clusterSlots)
	for n, missing := 0, clusterSlots; missing > 0; n++ {
		key := base + ":" + strconv.Itoa(n)
		if slot := slotOf(key); all[slot] == "" {
			all[slot] = key
			missing--
		}
	}
	return all
}

// index finds the fence that guards a key.
func (f fences) index(key string) int {
	if len(f) == 1 {
		return 0
	}
	return slotOf(key)
}

// slotOf is Redis's CRC16 (XMODEM) of a key, which go-redis keeps to itself.
func slotOf(key string) int {
	var crc uint16
	for _, b := range []byte(hashTag(key)) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return int(crc) % clusterSlots
}

// hashTag is the part of a key that decides its slot.
func hashTag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}
