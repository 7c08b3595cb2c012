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
