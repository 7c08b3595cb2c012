package memlimit

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestGOMEMLIMITCountsAsAContainersLimit(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "90MB")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(90e6)) // the runtime reads the variable only as it starts
	limit := Find()
	if limit.IsNear(80e6) || !limit.IsNear(95e6) || limit.Check(120e6) != nil {
		t.Errorf("the limit is %+v", limit)
	}
	if err := limit.Check(200e6); err == nil || !strings.Contains(err.Error(), "GOMEMLIMIT is 90 MB") {
		t.Errorf("far past it, Check gives %v", err)
	}
}
