package systemtest

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

func TestHidingOutlastsCompactionAndAnExport(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.Settings["DIRECTED"] = "true"
	for _, item := range []string{"hat", "cap", "fan"} {
		s.Send(event.Event{Src: "bob", Dst: item, Weight: 1})
	}
	s.Send(event.Event{Src: "ann", Dst: "fan", Weight: 1})
	output(t, s.command(nil, "hide", "hat", "cap"))
	output(t, s.command(nil, "track", "hat", "ann"))
	output(t, s.command(nil, "unhide", "cap"))

	// A deployment of another name gets only what compaction would leave of the commands.
	last := map[string]*kgo.Record{}
	s.Kafka.Read(s.Topic("control"), func(r *kgo.Record) {
		last[string(r.Key)] = &kgo.Record{Topic: "compacted-control", Partition: -1, Key: r.Key, Value: r.Value}
	})
	s.Settings["NAME"] = "compacted"
	output(t, s.command(nil, "track", "bob")) // makes the topic
	s.Kafka.Produce(slices.Collect(maps.Values(last))...)

	expect := func() {
		t.Helper()
		s.Await()
		testbed.Eventually(t, func() error {
			list := s.Redis.ZRevRange(t.Context(), s.Key("rec:ann"), 0, -1).Val()
			popular := s.Redis.ZRevRange(t.Context(), s.Key("popular"), 0, -1).Val()
			got := fmt.Sprint(list, popular, s.IDs("vec"))
			return testbed.Unless(got == "[cap] [fan cap] [ann bob hat]", "the list, the popular list and the vectors are %s", got)
		})
	}
	m := s.start(settings{"TRACK_MATCH": "ann"})
	expect()
	m.stop()

	file := filepath.Join(t.TempDir(), "graph.jsonl")
	output(t, s.command(m.settings, "export", "--out", file))
	s.Settings["NAME"] = "copy"
	s.start(settings{"BOOTSTRAP_FILE": file, "TRACK_MATCH": "ann"})
	expect()
}

// The page's commands run as they are written, but for the servers' addresses and the waits.
func TestTheShopExample(t *testing.T) {
	t.Parallel()
	bash, s := testbed.Need(t, "bash"), newSystem(t)
	testbed.Need(t, "redis-cli")
	page, err := os.ReadFile("../docs/shop.md")
	testbed.Must(t, err)
	var blocks []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(block[1]))
	}
	folder := t.TempDir()
	setup, _, _ := strings.Cut(blocks[1], "treeline send")
	shell := func(script string) *exec.Cmd {
		prelude := `set -e; treeline() { "$BINARY" "$@"; }; redis-cli() { command redis-cli -u "$TREELINE_REDIS_URL" "$@"; }; `
		cmd := s.commandOf(bash, nil, "-c", prelude+setup+script)
		cmd.Dir, cmd.Env = folder, append(cmd.Env, "BINARY="+binary, "PATH="+os.Getenv("PATH"))
		return cmd
	}
	output(t, shell(blocks[0]+strings.TrimSuffix(blocks[1], "treeline run &\n")))
	own := settings{}
	for _, setting := range regexp.MustCompile(`TREELINE_(\w+)=(\S+)`).FindAllStringSubmatch(setup, -1) {
		own[setting[1]] = setting[2]
	}
	s.start(own)

	// Each pattern is for the items that the next reading command names, in order.
	wanted := []string{"stove map", "(knife whisk|whisk knife)", `\w+ \w+ \w+`, `map \w+`, "stove map", `map \w+`}
	for line := range strings.Lines(strings.Join(blocks[2:], "")) {
		line = strings.TrimPrefix(line, "sleep 3; ")
		if strings.Contains(line, "hide") || strings.Contains(line, "send") {
			output(t, shell(line))
			continue
		}
		testbed.Eventually(t, func() error {
			text, _ := shell(line).Output()
			items := strings.ReplaceAll(strings.Join(regexp.MustCompile(`item:\w+`).FindAllString(string(text), -1), " "), "item:", "")
			return testbed.Unless(regexp.MustCompile("^"+wanted[0]+"$").MatchString(items), "%s gives %q, want %s", line, text, wanted[0])
		})
		wanted = wanted[1:]
	}
}
