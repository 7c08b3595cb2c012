package gctune

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestThePaceFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	Start()
	await := func(want uint64) {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			runtime.GC()
			if metrics.Read(sample); sample[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the pace is %d%%, want %d%%", sample[0].Value.Uint64(), want)
	}
	numbers := make([]float32, 250<<20)
	await(10)
	runtime.KeepAlive(numbers)
	await(400)
}

func TestTheAllowanceOfGarbage(t *testing.T) {
	const megabyte = 1 << 20
	for name, c := range map[string]struct {
		live, scanned uint64
		percent       int
	}{
		"a small heap":        {48, 10, 200},
		"only numbers":        {4000, 1, 10},
		"a graph":             {1000, 25, 20},
		"a graph's old pages": {1000, 60, 25},
		"mostly pointers":     {1000, 500, 150},
	} {
		if got := percent(c.live*megabyte, c.scanned*megabyte); got != c.percent {
			t.Errorf("%s: %d%%, want %d%%", name, got, c.percent)
		}
	}
}
