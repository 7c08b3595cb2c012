package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/term"

	"example.com/treeline/config"
	"example.com/treeline/internal/rediskeys"
	"example.com/treeline/internal/service"
	"example.com/treeline/vectors"
)

const (
	reportEvery = time.Second
	// At a terminal this many lines are rewritten in place, so that the addresses stay in sight.
	linesInSight = 6
	// The node that moved most is sought among this many.
	maxCompared = 5000
	lineFormat  = "%7v %7v  %-12s %-21s  %s"
)

// reporter writes what the user sees in the terminal.
type reporter struct {
	out      io.Writer
	terminal bool
	member   *service.Service

	at     time.Time
	newest int64                // version
	seen   map[string][]float32 // of up to maxCompared nodes
	lines  []string
	ended  bool // it has said that the feed has
}

func newReporter(out io.Writer, member *service.Service) *reporter {
	file, isFile := out.(*os.File)
	return &reporter{out: out, member: member, terminal: isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
}

func (r *reporter) welcome(ctx context.Context, cfg *config.Config, redisPort string) error {
	address := *r.member.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	broker, program, id := cfg.KafkaBrokers[0], shellWord(os.Args[0]), "ID"
	r.look(ctx)
	for _, known := range slices.Sorted(maps.Keys(r.seen)) {
		if !strings.ContainsFunc(known, unprintable) && !strings.HasPrefix(known, "-") {
			id = known
			break
		}
	}
	request, _ := json.Marshal(vectors.RecommendRequest{Node: id, Explain: true, Selection: vectors.Selection{K: new(3)}})
	_, err := fmt.Fprintf(r.out, `Treeline is running, with a broker and a Redis of its own. Ctrl-C ends it.

  page   http://%s
  API    curl http://%[1]s/v1/recommend -d %[2]s

  Kafka  %s
         kcat -C -b %[3]s -t %s -o -3 -c 3 -e
  Redis  127.0.0.1:%s
         redis-cli -p %[5]s hgetall %s
         %sREDIS_URL=%s %s similar %s

`+lineFormat+"\n", &address, shellWord(string(request)), broker, cfg.KafkaTopics[0], redisPort, shellWord(rediskeys.Prefix(cfg.RedisPrefix).Meta()),
		config.Prefix, cfg.RedisURL.Reveal(), program, shellWord(id), "edges", "changed", "watching", "its vector begins", "most like it")
	return err
}

// update adds a line now and then, if vectors have changed. With no node to watch it takes the one that moved most.
func (r *reporter) update(ctx context.Context, watch string, more bool) error {
	if time.Since(r.at) < reportEvery {
		return nil
	}
	changed, moverID := r.look(ctx)
	if changed == 0 {
		if more || r.ended {
			return nil
		}
		r.ended = true
		return r.add("All of the file is sent. The service stays up for more events.")
	}
	published, _ := r.member.Vectors(ctx, watch, moverID)
	mover, found := published[watch]
	if !found {
		mover, found = published[moverID]
	}
	if !found {
		return nil
	}
	var like []string
	for _, v := range r.member.Similar(mover.ID, 2) {
		like = append(like, shown(v.ID))
	}
	values := strings.Trim(fmt.Sprintf("%+.3f", mover.Values[:min(3, len(mover.Values))]), "[]")
	return r.add(fmt.Sprintf(lineFormat, r.member.Status().Stats.Edges, changed, shown(mover.ID), values, strings.Join(like, ", ")))
}

// look compares the published vectors with those that it saw last.
func (r *reporter) look(ctx context.Context) (changed int, mover string) {
	seen, before, farthest := map[string][]float32{}, r.newest, -1.0
	for v := range r.published(ctx) {
		if len(seen) < maxCompared {
			seen[v.ID] = slices.Clone(v.Values)
		}
		if v.Version <= before {
			continue
		}
		changed++
		r.newest = max(r.newest, v.Version)
		var moved float64
		for i, old := range r.seen[v.ID] {
			moved += math.Abs(float64(v.Values[i] - old))
		}
		if moved > farthest {
			mover, farthest = v.ID, moved
		}
	}
	r.seen, r.at = seen, time.Now()
	return changed, mover
}

// published yields the vectors in Redis, in the order in which their nodes came.
func (r *reporter) published(ctx context.Context) iter.Seq[vectors.Vector] {
	return func(yield func(vectors.Vector) bool) {
		tracked, err := r.member.TrackedIDs()
		if err != nil {
			return
		}
		for ids := range slices.Chunk(slices.Collect(tracked), maxCompared) {
			stored, _ := r.member.Vectors(ctx, ids...) // the next look makes up for any that are missing
			for _, id := range ids {
				if v, found := stored[id]; found && !yield(v) {
					return
				}
			}
		}
	}
}

func (r *reporter) add(line string) error {
	if r.terminal {
		// Up over the old lines, and with wrapping off so that each takes one row.
		const up, erase, wrapOff, wrapOn = "\x1b[A", "\r\x1b[J", "\x1b[?7l", "\x1b[?7h"
		back := strings.Repeat(up, len(r.lines))
		r.lines = append(r.lines[max(len(r.lines)+1-linesInSight, 0):], line)
		line = back + erase + wrapOff + strings.Join(r.lines, "\n") + wrapOn
	}
	_, err := fmt.Fprintln(r.out, line)
	return err
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) }

// shown quotes an id that could steer the terminal.
func shown(id string) string {
	if strings.ContainsFunc(id, unprintable) {
		return strconv.Quote(id)
	}
	return id
}

// shellWord quotes text that a shell would not take as it is.
func shellWord(text string) string {
	if plain, _ := regexp.MatchString(`^[\w@%+:,./-]+$`, text); plain {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
