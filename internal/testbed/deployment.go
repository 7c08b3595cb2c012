package testbed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// Settings are variables without their prefix.
type Settings map[string]string

// Deployment is one NAME on a broker and a Redis, as its users see it.
type Deployment struct {
	Kafka    *Kafka
	Redis    redis.UniversalClient
	Settings Settings // of every member; the testbed reads NAME, REDIS_PREFIX and KAFKA_TOPICS

	t testing.TB
}

// NewDeployment has short windows and sessions, and does not create the input topic.
func NewDeployment(t testing.TB, kafka *Kafka, server *Redis) *Deployment {
	return &Deployment{t: t, Kafka: kafka, Redis: server.Client, Settings: Settings{
		"NAME": "treeline", "KAFKA_TOPICS": "edges", "KAFKA_BROKERS": kafka.Addr, "REDIS_URL": server.URL(),
		"KAFKA_SESSION_TIMEOUT": "2s", "WINDOW_TIME": "20ms", "HTTP_ADDR": Loopback(0),
	}}
}

// Environ returns the variables of a member that has these settings too.
func (d *Deployment) Environ(own Settings) map[string]string {
	environ := map[string]string{}
	for _, settings := range []Settings{d.Settings, own} {
		for name, value := range settings {
			environ[config.Prefix+name] = value
		}
	}
	return environ
}

// Config parses what Environ returns.
func (d *Deployment) Config(own Settings) *config.Config {
	d.t.Helper()
	cfg, err := config.Load(d.Environ(own))
	Must(d.t, err)
	return cfg
}

// WriteFile writes lines to a new file, and returns its path.
func WriteFile(t testing.TB, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lines.txt")
	Must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return path
}

// Key is the name of a Redis key, such as that of "vec:alice".
func (d *Deployment) Key(name string) string {
	return cmp.Or(d.Settings["REDIS_PREFIX"], d.Settings["NAME"]) + ":" + name
}

// Topic is the name of one of the deployment's own topics, such as that of "embeddings".
func (d *Deployment) Topic(name string) string { return d.Settings["NAME"] + "-" + name }

func (d *Deployment) inputs() []string { return strings.Split(d.Settings["KAFKA_TOPICS"], ",") }

// Send produces events to the first input topic, keyed by their edge or node, and commands to the control topic.
func (d *Deployment) Send(events ...event.Event) {
	d.t.Helper()
	records := make([]*kgo.Record, len(events))
	for i, e := range events {
		record := &kgo.Record{Topic: d.inputs()[0], Partition: -1, Key: []byte(min(e.Src, e.Dst) + " " + max(e.Src, e.Dst))}
		if e.Op.IsControl() {
			records[i] = &kgo.Record{Topic: d.Topic("control"), Partition: -1, Key: codec.ControlKey(e.Op, e.Src), Value: codec.EncodeControl(e.Op, e.Src)}
			continue
		}
		if e.Op == event.SetNode || e.Op == event.DeleteNode {
			record.Key, record.Value, _ = codec.NewEncoder(codec.OptionsOf(config.Default())).Encode(e) // which takes any node
			records[i] = record
			continue
		}
		op := [...]string{"insert", "delete"}[e.Op]
		fields := map[string]any{"src": e.Src, "dst": e.Dst}
		if e.Op != event.Insert {
			fields["op"] = op
		}
		if e.Weight != 0 && e.Weight != 1 {
			fields["weight"] = e.Weight
		}
		if e.Time != 0 {
			fields["ts"] = time.UnixMilli(e.Time).UTC().Format(time.RFC3339Nano)
		}
		record.Value, _ = json.Marshal(fields)
		records[i] = record
	}
	d.Kafka.Produce(records...)
}

// Meta is the meta hash.
type Meta map[string]string

// Int reads a field as a number.
func (m Meta) Int(field string) int {
	n, _ := strconv.Atoi(m[field])
	return n
}

// Offsets reads the field of that name.
func (m Meta) Offsets() (offsets map[string]map[int]int64) {
	_ = json.Unmarshal([]byte(m["offsets"]), &offsets)
	return offsets
}

// Meta is empty while Redis is away.
func (d *Deployment) Meta() Meta { return d.Redis.HGetAll(d.t.Context(), d.Key("meta")).Val() }

// Await returns the meta hash once it covers every record produced so far.
func (d *Deployment) Await() (meta Meta) {
	d.t.Helper()
	var offsets string
	var behind error
	Eventually(d.t, func() error {
		meta = d.Meta()
		if behind != nil && meta["offsets"] == offsets && d.Kafka.Admin != nil {
			return behind // asking real brokers so often would slow them
		}
		offsets = meta["offsets"]
		for _, topic := range append(d.inputs(), d.Topic("control")) {
			ends := d.Kafka.Ends(topic)
			for partition, end := range ends {
				if len(meta) == 0 || meta.Offsets()[topic][partition] != end {
					behind = fmt.Errorf("the meta hash has offsets %q, and %s ends at %v", offsets, topic, ends)
					return behind
				}
			}
		}
		return nil
	})
	return meta
}

// IDs lists the ids that have a key of a kind, such as "vec", in order.
func (d *Deployment) IDs(kind string) []string {
	d.t.Helper()
	var ids []string
	nodes := []redis.Cmdable{d.Redis}
	if cluster, ok := d.Redis.(*redis.ClusterClient); ok {
		var mu sync.Mutex
		nodes = nil
		Must(d.t, cluster.ForEachMaster(d.t.Context(), func(_ context.Context, node *redis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			nodes = append(nodes, node)
			return nil
		}))
	}
	for _, node := range nodes {
		keys, err := node.Keys(d.t.Context(), "*:"+kind+":*").Result()
		Must(d.t, err)
		for _, key := range keys {
			if id, ok := strings.CutPrefix(key, d.Key(kind+":")); ok {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// Vector is a vector as a reader finds it in Redis or in the output topic.
type Vector struct {
	ID        string    `json:"id"`
	Version   int64     `json:"version"`
	Space     string    `json:"space"`
	EventTime string    `json:"event_time"`
	Values    []float32 `json:"vector"`
}

// Vectors reads every key of the kind "vec" or "tgt".
func (d *Deployment) Vectors(kind string) map[string]Vector {
	d.t.Helper()
	pipe, hashes := d.Redis.Pipeline(), map[string]*redis.MapStringStringCmd{}
	for _, id := range d.IDs(kind) {
		hashes[id] = pipe.HGetAll(d.t.Context(), d.Key(kind+":"+id))
	}
	_, err := pipe.Exec(d.t.Context())
	Must(d.t, err)
	vectors := map[string]Vector{}
	for id, hash := range hashes {
		fields := Meta(hash.Val())
		v := Vector{fields["id"], int64(fields.Int("version")), fields["space"], fields["event_time"], make([]float32, len(fields["vector"])/4)}
		Must(d.t, binary.Read(bytes.NewReader([]byte(fields["vector"])), binary.LittleEndian, v.Values))
		vectors[id] = v
	}
	return vectors
}

// Values returns the numbers of every "vec" key.
func (d *Deployment) Values() map[string][]float32 {
	d.t.Helper()
	values := map[string][]float32{}
	for id, vector := range d.Vectors("vec") {
		values[id] = vector.Values
	}
	return values
}

// Compact folds the values of the output topic's records, given in order, into what compaction would leave.
func Compact(t testing.TB, each func(visit func(key, value []byte))) map[string]Vector {
	t.Helper()
	last := map[string][]byte{}
	each(func(key, value []byte) { last[string(key)] = value })
	vectors := map[string]Vector{}
	for id, value := range last {
		if len(value) > 0 {
			var v Vector
			Must(t, json.Unmarshal(value, &v))
			vectors[id] = v
		}
	}
	return vectors
}

// AwaitTopicEqualsRedis waits until the output topic, were it compacted, would hold exactly the "vec" keys.
func (d *Deployment) AwaitTopicEqualsRedis() {
	d.t.Helper()
	Eventually(d.t, func() error {
		topic := Compact(d.t, func(visit func(key, value []byte)) {
			d.Kafka.Read(d.Topic("embeddings"), func(r *kgo.Record) { visit(r.Key, r.Value) })
		})
		stored := d.Vectors("vec")
		for _, id := range slices.Concat(slices.Collect(maps.Keys(topic)), slices.Collect(maps.Keys(stored))) {
			if !reflect.DeepEqual(topic[id], stored[id]) || stored[id].ID != id {
				return fmt.Errorf("%q is at version %d in the topic and %d in Redis", id, topic[id].Version, stored[id].Version)
			}
		}
		return nil
	})
}

// Watch fails the test if, while it runs, the meta hash ever shows another space, or a version or an offset goes back.
func (d *Deployment) Watch() {
	var watcher sync.WaitGroup
	d.t.Cleanup(watcher.Wait)
	watcher.Go(func() {
		var last Meta
		for ; d.t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			meta := d.Meta()
			if len(meta) == 0 {
				continue
			}
			back := last != nil && (meta.Int("version") < last.Int("version") || meta["space"] != last["space"])
			for topic, partitions := range last.Offsets() {
				for partition, offset := range partitions {
					back = back || meta.Offsets()[topic][partition] < offset
				}
			}
			if back {
				d.t.Errorf("the meta hash went from %v to %v", last, meta)
			}
			last = meta
		}
	})
}

// MeanCosine compares the vectors of the ids that both sides have. What is undefined counts as 0, since a NaN
// would pass every check of the form cosine < least.
func MeanCosine(a, b map[string][]float32) float64 {
	var sum, count float64
	for id, x := range a {
		if y, ok := b[id]; ok {
			var xy, xx, yy float64
			for i := range x {
				xy, xx, yy = xy+float64(x[i]*y[i]), xx+float64(x[i]*x[i]), yy+float64(y[i]*y[i])
			}
			if cosine := xy / math.Sqrt(xx*yy); !math.IsNaN(cosine) {
				sum += cosine
			}
			count++
		}
	}
	return sum / max(count, 1)
}
