package systemtest

import (
	"bufio"
	"compress/gzip"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/internal/testbed"
)

func TestTheListsInRedisRecallHeldOutEdges(t *testing.T) {
	for name, least := range map[string]float64{"mathoverflow": 22, "facebook": 54} {
		t.Run(name, func(t *testing.T) {
			s, events := newCase(t, name, "false")
			s.Settings["WINDOW_TIME"] = "50ms"
			m := s.start(nil)
			for events := range slices.Chunk(events, 10000) {
				s.Send(events...)
				s.Await()
			}
			heldOut := readHeldOut(t, name)
			var recall, last float64
			// The lists follow in the background, so wait until they have stopped changing too.
			testbed.Eventually(t, func() error {
				last, recall = recall, 0
				for _, src := range slices.Sorted(maps.Keys(heldOut)) {
					for _, id := range s.Redis.ZRevRange(t.Context(), s.Key("rec:"+src), 0, 19).Val() {
						if slices.Contains(heldOut[src], id) {
							recall += 100 / float64(len(heldOut[src])*len(heldOut))
						}
					}
				}
				return testbed.Unless(recall >= least && recall == last, "recall@20 is %.1f, want %.1f", recall, least)
			})
			t.Logf("recall@20: %.1f", recall)
			m.stop()
		})
	}
}

func readHeldOut(t *testing.T, name string) map[string][]string {
	file, err := os.Open(filepath.Join(dataDir, "cases", name, "pairs.txt.gz"))
	testbed.Must(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	testbed.Must(t, err)
	heldOut := map[string][]string{}
	for lines := bufio.NewScanner(text); lines.Scan(); {
		if pair := strings.Fields(lines.Text()); pair[2] == "1" {
			heldOut[pair[0]] = append(heldOut[pair[0]], pair[1])
		}
	}
	return heldOut
}
