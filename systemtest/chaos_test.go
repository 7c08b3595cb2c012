package systemtest

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/testbed"
)

func TestKilledWhilePublishing(t *testing.T) {
	t.Parallel()
	r := newStream(newSystem(t))
	r.Watch()
	m := r.start(nil)
	unpublished := 0
	for _, share := range r.moments(8) {
		r.advance(share)
		before := r.Meta()["version"]
		r.interrupt()
		m.kill()
		if r.Meta()["version"] == before {
			unpublished++
		}
		m.start()
	}
	t.Logf("%d of 8 kills came between a window's first write and its meta", unpublished)
	r.verify()
	m.stop()
}

func TestFrozenInTurn(t *testing.T) {
	t.Parallel()
	r := newStream(newSystem(t))
	if long {
		delete(r.Settings, "KAFKA_SESSION_TIMEOUT")
	}
	r.Watch()
	leader := r.start(nil)
	r.Await()
	standby := r.start(nil)
	for _, share := range r.moments(2) {
		r.advance(share)
		leader, standby = inRoles(leader, standby)
		r.interrupt()
		leader.signal(syscall.SIGSTOP)
		frozen := time.Now()
		r.sendWindow()
		r.Await()
		t.Logf("with a session of %v, the takeover took %v", r.Config(nil).KafkaSessionTimeout, time.Since(frozen).Round(time.Millisecond))
		standby.awaitPage("/readyz", "ready: leader")
		r.sendWindow()
		r.Await()

		leader.signal(syscall.SIGCONT)
		inRoles(leader, standby)
		r.AwaitTopicEqualsRedis()
	}
	r.verify()
}

func TestRedisKilledAndFlushed(t *testing.T) {
	t.Parallel()
	r := newStream(newSystem(t))
	r.Watch()
	m := r.start(nil)
	flush := func() { testbed.Must(t, r.Redis.FlushAll(t.Context()).Err()) }
	faults := []func(){
		func() {
			r.redis.Kill()
			r.sendWindow()
			m.awaitPage("/readyz", "not ready: Redis at")
			m.awaitPage("/healthz", "ok")
			r.redis.Start()
		},
		flush,
		func() {
			m.kill()
			flush()
			m.start()
		},
	}
	for i, share := range r.moments(len(faults)) {
		r.advance(share)
		r.interrupt()
		faults[i]()
	}
	r.advance(1)
	flush() // and no event follows
	r.verify()
}

func TestBrokerRestartedAndConnectionsCut(t *testing.T) {
	t.Parallel()
	r := newStream(newSystemOn(t, testbed.NewDurableKafka(t)))
	toRedis := testbed.NewProxy(t, r.redis.Addr)
	r.Watch()
	m := r.start(settings{"REDIS_URL": "redis://" + toRedis.Addr})
	restart := func() {
		r.Kafka.Close()
		m.awaitPage("/readyz", "not ready: Kafka at")
		r.Kafka.Start()
	}
	partition := func() {
		toRedis.SetDown(true)
		r.Kafka.Proxy.SetDown(true)
		m.awaitPage("/readyz", "Redis at")
		m.awaitPage("/readyz", "Kafka at")
		toRedis.SetDown(false)
		r.Kafka.Proxy.SetDown(false)
	}
	faults := []func(){r.Kafka.Proxy.Cut, toRedis.Cut, restart, partition, r.Kafka.Proxy.Cut, toRedis.Cut}
	for i, share := range r.moments(len(faults)) {
		r.advance(share)
		r.interrupt()
		faults[i]()
	}
	r.verify()
	m.stop()
}

func TestCheckpointTruncatedAndInputDeleted(t *testing.T) {
	t.Parallel()
	r := newStream(newSystem(t))
	r.Watch()
	m := r.start(nil)
	shares := r.moments(3)
	r.advance(shares[0])
	m.stop()
	m.start()
	r.advance(shares[1])
	r.interrupt()
	m.stop()
	store := checkpoint.InFolder(m.settings["STATE_DIR"])
	entries, err := store.List(t.Context())
	testbed.Must(t, err)
	path := store.Blobs.Locate(entries[0].Name)
	info, err := os.Stat(path)
	testbed.Must(t, err)
	testbed.Must(t, os.Truncate(path, info.Size()/2))
	m.start()
	m.awaitLog("passing over a damaged checkpoint")

	r.advance(shares[2])
	r.interrupt()
	m.kill()
	newest, _, err := store.Load(t.Context(), nil)
	testbed.Must(t, err)
	r.Kafka.Truncate("edges", newest.Offsets["edges"])

	before := r.Meta()
	r.start(nil).exits(1, "gap in topic edges", "TREELINE_START_FROM", "TREELINE_BOOTSTRAP_FILE", "treeline export")
	if after := r.Meta(); after["updated_at"] != before["updated_at"] {
		t.Errorf("a member with no checkpoint and no history changed meta to %v", after)
	}
	m.start()
	r.verify()
	m.stop() // while it saves, it has one more
	if kept, _ := store.List(t.Context()); len(kept) > checkpoint.Keep || strings.Count(m.log.String(), "restored a checkpoint") != 3 {
		t.Errorf("the checkpoints are %v", kept)
	}
}

// Here the faults overlap, and nothing waits for a window.
func TestEverythingAtOnce(t *testing.T) {
	t.Parallel()
	r := newStream(newSystemOn(t, testbed.NewDurableKafka(t)))
	r.Watch()
	members := []*member{r.start(nil), r.start(nil)}
	r.Await()
	anyone := func() *member { return members[r.random.IntN(len(members))] }
	faults := []func(){
		func() { anyone().crash() },
		func() { anyone().signal(syscall.SIGSTOP) },
		func() { anyone().signal(syscall.SIGCONT) },
		func() { anyone().signal(syscall.SIGCONT) },
		func() { _ = r.Redis.FlushAll(t.Context()) },
		func() { r.redis.Kill(); r.redis.Start() },
		func() { r.Kafka.Close(); r.Kafka.Start() },
		r.Kafka.Proxy.Cut,
	}
	for r.sent < len(r.events) {
		r.sendWindow()
		time.Sleep(time.Duration(r.random.IntN(400)) * time.Millisecond)
		if i := r.random.IntN(2 * len(faults)); i < len(faults) {
			faults[i]()
		}
	}
	for _, m := range members {
		m.signal(syscall.SIGCONT)
	}
	for _, m := range members {
		m.awaitPage("/metrics", "treeline_ready 1")
	}
	r.verify()
}
