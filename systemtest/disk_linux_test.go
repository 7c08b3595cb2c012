package systemtest

import (
	"testing"

	"golang.org/x/sys/unix"

	"example.com/treeline/internal/testbed"
)

// A limit on the size of files stands in for a full disk, which takes privileges to make: writes fail part way.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	r := newStream(newSystem(t))
	r.Watch()
	m := r.start(nil)
	limit := func(bytes uint64) {
		testbed.Must(t, unix.Prlimit(m.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	shares := r.moments(3)
	r.advance(shares[0])
	m.stop()
	m.start()
	limit(1000)
	r.advance(shares[1])
	m.awaitLog("going on without a new checkpoint")
	m.awaitPage("/readyz", "ready: leader")

	r.interrupt()
	m.crash()
	limit(1000)
	r.advance(shares[2])
	limit(unix.RLIM_INFINITY)
	r.verify()
	m.stop()
	r.Kafka.Truncate("edges", r.Kafka.Ends("edges"))
	m.start()
	m.awaitPage("/readyz", "ready: leader")
	r.verify()
}
