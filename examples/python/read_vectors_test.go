package python_test

import (
	"encoding/binary"
	"os"
	"os/exec"
	"testing"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/testbed"
)

func TestReadVectors(t *testing.T) {
	if exec.Command("python3", "-c", "import numpy, redis").Run() != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs python3 with numpy and redis")
	}
	server := testbed.AnyRedis(t)
	for id, values := range map[string][]float32{"ann": {3, 4}, "北京": {8, 6}} {
		data, _ := binary.Append(nil, binary.LittleEndian, values)
		testbed.Must(t, server.Client.HSet(t.Context(), "shop:vec:"+id, "vector", data, "space", "s").Err())
	}
	testbed.Must(t, server.Client.ZAdd(t.Context(), "shop:rec:ann", redis.Z{Score: 1, Member: "low"}, redis.Z{Score: 2, Member: "high"}).Err())
	testbed.Must(t, server.Client.ZAdd(t.Context(), "shop:popular", redis.Z{Score: 1, Member: "hit"}, redis.Z{Score: 2, Member: "北京"}).Err())

	script := exec.Command("python3", "read_vectors.py", "nobody", "ann", "北京")
	script.Env = append(os.Environ(), "TREELINE_REDIS_URL="+server.URL(), "TREELINE_REDIS_PREFIX=shop", "PYTHONUTF8=1")
	got, err := script.CombinedOutput()
	const want = "nobody: no vector\nann: cosine with ann 1.0000, recommended ['high', 'low']\n北京: cosine with ann 0.9600, recommended ['hit']\n"
	if err != nil || string(got) != want {
		t.Errorf("%v:\n%s", err, got)
	}
}
