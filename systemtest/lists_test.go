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

func TestSimilarLeavesOutJunkAndHiddenNodes(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.Settings["DIRECTED"] = "true"
	for user := range 100 {
		for item := range 4 {
			s.Send(event.Event{Src: fmt.Sprint("user", user), Dst: fmt.Sprint("item", user%5, "-", (user/5+item)%6)})
		}
	}
	s.Send(event.Event{Src: "stranger", Dst: "item0-0"}, event.Event{Src: "stranger", Dst: "item-junk"})
	s.start(nil)
	expect := func(want string) {
		t.Helper()
		s.Await()
		text := output(t, s.command(nil, "similar", "item0-0", "--match", "item*", "-k", "4"))
		standings := fmt.Sprint(s.Redis.HGet(t.Context(), s.Key("vec:item-junk"), "standing").Val(), ",", s.Redis.HGet(t.Context(), s.Key("vec:item0-1"), "standing").Val())
		if got := fmt.Sprint(standings, " ", strings.Count(string(text), "item0-"), strings.Contains(string(text), "item0-1")); got != want {
			t.Errorf("got %s, want %s, with\n%s", got, want, text)
		}
	}
	expect("unproven, 4 true")
	output(t, s.command(nil, "hide", "item0-1"))
	expect("unproven,hidden 4 false")
	output(t, s.command(nil, "unhide", "item0-1"))
	expect("unproven, 4 true")
}

func TestLowRatingsAreKeptButNotWalkedOrListed(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.Settings["DIRECTED"], s.Settings["NEUTRAL_WEIGHT"], s.Settings["RECOMMEND_REPEATS"] = "true", "3", "true"
	ratings := testbed.WriteFile(t, "src,dst,weight", "bob,hat,5", "bob,cap,4", "bob,fan,4", "ann,hat,4", "ann,hat,5", "ann,cap,1", "cy,rug,3")
	output(t, s.command(nil, "send", ratings))
	expect := func() {
		t.Helper()
		meta := s.Await()
		testbed.Eventually(t, func() error {
			got := fmt.Sprint(s.top("ann", 5), s.IDs("vec"), meta.Int("nodes"), meta.Int("edges"))
			return testbed.Unless(got == "[hat fan] [ann bob cap fan hat] 7 6", "the list, the vectors and the counts are %s", got)
		})
	}
	m := s.start(nil)
	expect()
	m.stop()

	file := filepath.Join(t.TempDir(), "graph.jsonl")
	output(t, s.command(m.settings, "export", "--out", file))
	s.Settings["NAME"] = "signed-copy"
	s.start(settings{"BOOTSTRAP_FILE": file})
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
	own["HTTP_ADDR"] = testbed.Loopback(testbed.FreePort(t))
	s.Settings["HTTP_ADDR"] = own["HTTP_ADDR"]
	s.start(own)

	// Each pattern is for the items that the next reading command names, in order.
	wanted := []string{"stove map", "(knife whisk|whisk knife)", `\w+ \w+ \w+`, `map \w+`, "stove map", `map \w+`,
		"(pan|knife|whisk) (pan|knife|whisk) (pan|knife|whisk)", "pan", "(pan|knife|whisk) (pan|knife|whisk)", "wok"}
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
