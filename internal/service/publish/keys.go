package publish

import (
	"strconv"
	"strings"
)

// Keys names the Redis keys of one deployment. Its value is the prefix.
type Keys string

// Vector is the hash of a tracked node's vector.
func (k Keys) Vector(id string) string { return string(k) + ":vec:" + id }

// Target is the hash of a node's target-side vector.
func (k Keys) Target(id string) string { return string(k) + ":tgt:" + id }

// List is the sorted set of a node's recommendations.
func (k Keys) List(id string) string { return string(k) + ":rec:" + id }

// Meta is the hash that says what the other keys reflect.
func (k Keys) Meta() string { return string(k) + ":meta" }

// Tracked is the set of the ids that are tracked by name, whether or not they have an edge.
func (k Keys) Tracked() string { return string(k) + ":tracked" }

const clusterSlots = 16384

// fences returns the keys that guard writes. A script may touch only one slot of a cluster, so there each slot that
// the keys can fall in has a fence of its own, at the slot's index.
func (k Keys) fences(cluster bool) []string {
	base := string(k) + ":fence"
	if !cluster || hashTag(base) != base {
		return []string{base}
	}
	fences := make([]string, clusterSlots)
	for n, missing := 0, clusterSlots; missing > 0; n++ {
		key := base + ":" + strconv.Itoa(n)
		if slot := slotOf(key); fences[slot] == "" {
			fences[slot] = key
			missing--
		}
	}
	return fences
}

// pattern matches every key of the deployment, whatever signs the prefix holds.
func (k Keys) pattern() string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`).Replace(string(k)) + ":*"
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
