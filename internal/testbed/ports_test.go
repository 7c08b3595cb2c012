package testbed_test

import (
	"net"
	"os/exec"
	"sync"
	"testing"

	"example.com/treeline/internal/testbed"
)

// keepForking starts processes until the test ends, as parallel tests do.
func keepForking(t *testing.T) {
	program := testbed.Need(t, "true")
	var forkers sync.WaitGroup
	t.Cleanup(forkers.Wait)
	for range 4 {
		forkers.Go(func() {
			for t.Context().Err() == nil {
				_ = exec.Command(program).Run()
			}
		})
	}
}

func TestFreePortsAreFreeAndDistinctWhileProcessesStart(t *testing.T) {
	keepForking(t)
	given := map[int]bool{}
	for range 800 {
		port := testbed.FreePort(t)
		listener, err := net.Listen("tcp", testbed.Loopback(port))
		testbed.Must(t, err)
		testbed.Must(t, listener.Close())
		if given[port] {
			t.Fatalf("port %d was given twice", port)
		}
		given[port] = true
	}
}
