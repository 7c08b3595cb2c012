package testbed

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

func init() { logging.Disable() } // it would print every connection that a test breaks

// Redis is a Redis server.
type Redis struct {
	Addr   string
	Client *redis.Client // with no credentials

	t      testing.TB
	port   int
	server *Server // nil for miniredis
}

// NewRedis starts a real redis-server, which saves only when told to.
func NewRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	return newRedis(t, nil, append([]string{"--save", ""}, args...))
}

func newRedis(t testing.TB, before, after []string) *Redis {
	t.Helper()
	program, port := Need(t, "redis-server"), FreePort(t)
	args := slices.Concat(before, []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--dir", t.TempDir(), "--loglevel", "warning"}, after)
	r := &Redis{t: t, port: port, Addr: Loopback(port)}
	r.server = startServer(t, "Redis at "+r.Addr, func() *exec.Cmd { return exec.Command(program, args...) })
	r.Client = redis.NewClient(&redis.Options{Addr: r.Addr, DialerRetries: 1})
	t.Cleanup(func() { _ = r.Client.Close() })
	r.Start()
	return r
}

// NewMiniRedis starts the in-process server that the demo uses. It cannot be killed or started again.
func NewMiniRedis(t testing.TB) *Redis {
	t.Helper()
	r := &Redis{t: t, Addr: miniredis.RunT(t).Addr()}
	r.Client = redis.NewClient(&redis.Options{Addr: r.Addr})
	t.Cleanup(func() { _ = r.Client.Close() })
	return r
}

// AnyRedis starts a real server if one is installed or this is CI, and otherwise miniredis.
func AnyRedis(t testing.TB) *Redis {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CI") != "true" {
		return NewMiniRedis(t)
	}
	return NewRedis(t)
}

// URL is the server's value for REDIS_URL.
func (r *Redis) URL() string { return "redis://" + r.Addr }

// Start starts the server again after Kill, with what it last saved, and waits until it listens.
func (r *Redis) Start() {
	r.t.Helper()
	r.server.Start()
	r.server.await(r.t, func() error {
		conn, err := net.Dial("tcp", r.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Kill ends the server at once.
func (r *Redis) Kill() { r.server.Kill() }

// NewRedisCluster starts three masters that share the slots.
func NewRedisCluster(t testing.TB) (nodes []*Redis, client *redis.ClusterClient) {
	t.Helper()
	const count, slots = 3, 16384
	for i := range count {
		bus := FreePort(t)
		node := NewRedis(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(bus))
		Must(t, node.Client.ClusterAddSlotsRange(t.Context(), i*slots/count, (i+1)*slots/count-1).Err())
		for _, other := range nodes {
			Must(t, other.Client.Do(t.Context(), "CLUSTER", "MEET", "127.0.0.1", node.port, bus).Err())
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		Eventually(t, func() error {
			info := node.Client.ClusterInfo(t.Context()).Val()
			return Unless(strings.Contains(info, "cluster_state:ok"), "the cluster is not formed: %s", info)
		})
	}
	client = redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Addr}})
	t.Cleanup(func() { _ = client.Close() })
	return nodes, client
}

// NewSentinelOf starts a sentinel with these lines in its configuration file.
func NewSentinelOf(t testing.TB, settings string, args ...string) *Redis {
	t.Helper()
	return newRedis(t, []string{WriteFile(t, settings), "--sentinel"}, args)
}

// NewSentinel starts a master of the given name, its replica, and a sentinel that is ready to fail over.
func NewSentinel(t testing.TB, name string) (sentinel, master, replica *Redis) {
	t.Helper()
	master = NewRedis(t, "--repl-diskless-sync-delay", "0")
	replica = NewRedis(t, "--replicaof", "127.0.0.1", strconv.Itoa(master.port))
	Eventually(t, func() error {
		info := replica.Client.Info(t.Context(), "replication").Val()
		return Unless(strings.Contains(info, "master_link_status:up"), "the replica is not linked: %s", info)
	})
	settings := fmt.Sprintf("sentinel monitor %[1]s 127.0.0.1 %[2]d 1\nsentinel down-after-milliseconds %[1]s 1500\nsentinel failover-timeout %[1]s 5000\n", name, master.port)
	sentinel = NewSentinelOf(t, settings)
	Eventually(t, func() error {
		known := fmt.Sprint(sentinel.Client.Do(t.Context(), "SENTINEL", "REPLICAS", name).Val())
		return Unless(strings.Contains(known, "master-link-status:ok"), "the sentinel knows no replica: %s", known)
	})
	return sentinel, master, replica
}
