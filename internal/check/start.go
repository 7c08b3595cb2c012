package check

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"golang.org/x/sys/unix"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/pipeline"
)

// At most so much of the backlog is read, to see how the graph grows.
const (
	backlogRecords = 1_000_000
	backlogTime    = 10 * time.Second
)

var sourceNames = map[recovery.Source]string{
	recovery.Empty: "an empty graph", recovery.File: "the bootstrap file", recovery.Export: "the export", recovery.Checkpoint: "a checkpoint",
}

// checkBucket reports whether it can be listed. Writing cannot be tried without a write.
func (c *checker) checkBucket(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	store, err := checkpoint.Open(ctx, c.cfg)
	var entries []checkpoint.Entry
	if err == nil {
		entries, err = store.List(ctx)
	}
	if err != nil {
		c.fail("checkpoints", "%v\nCheck %sCHECKPOINT_URL and the AWS_ variables", err, config.Prefix)
		return false
	}
	c.ok("checkpoints", "%s holds %d", c.cfg.CheckpointURL, len(entries))
	if err := store.CanPurge(ctx); err != nil {
		c.fail("erasure", "old checkpoints would keep a deleted node's id:\n%v", err)
	} else {
		c.ok("erasure", "old checkpoints can be removed for good")
	}
	return true
}

// checkStateFolder reports whether it can be written.
func (c *checker) checkStateFolder() bool {
	folder := c.cfg.StateDir
	info, err := os.Stat(folder)
	for errors.Is(err, fs.ErrNotExist) && folder != filepath.Dir(folder) { // a member would create it
		folder = filepath.Dir(folder)
		info, err = os.Stat(folder)
	}
	switch {
	case err != nil:
	case !info.IsDir():
		err = unix.ENOTDIR
	default:
		err = unix.Access(folder, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		c.fail("checkpoints", "%s: %v\nSet %[3]sSTATE_DIR to a folder that this user can write, or set %[3]sCHECKPOINT_URL", folder, err, config.Prefix)
		return false
	}
	c.ok("checkpoints", "%s can be written", c.cfg.StateDir)
	return true
}

// checkStart goes through a member's start, and reads on from where that would.
func (c *checker) checkStart(ctx context.Context) {
	start, err := service.DryRun(ctx, c.cfg)
	if err != nil {
		c.fail("start", "%v", err)
		return
	}
	growth, err := c.readBacklog(ctx, start)
	switch {
	case errors.As(err, new(*consumer.GapError)):
		c.fail("start", "%v", service.WithRemedy(err))
		return
	case err != nil:
		c.fail("start", "%v", c.kafkaError(err))
		return
	case start.Replaces != "":
		c.warn("start", "a member would replace the published graph, which %s", start.Replaces)
	default:
		c.ok("start", "a member would begin with %s, and the topics have no gap after that; records to read: %d", sourceNames[start.Source], growth.read+growth.unread)
	}

	size, basis := growth.extrapolate(), "the graph has"
	if growth.unread > 0 {
		basis = "judging by the first records, the graph will have"
	}
	bytes, err := start.EstimateMemory(size)
	if err != nil && growth.unread == 0 {
		c.fail("memory", "%v", err)
		return
	}
	c.ok("memory", "about %d MB for each member: %s %d nodes and %d edges", bytes/1e6, basis, size.Nodes, size.Edges)
	if err != nil {
		c.warn("memory", "%v", err)
	}
}

// readBacklog applies the records that a member would read first.
func (c *checker) readBacklog(ctx context.Context, start *service.Start) (growth, error) {
	ctx, cancel := context.WithTimeout(ctx, backlogTime+stepTimeout)
	defer cancel()
	var sources []consumer.Source
	for _, topic := range c.cfg.KafkaTopics {
		sources = append(sources, consumer.Source{Topic: topic, ID: start.TopicIDs[topic], Offsets: start.Offsets[topic]})
	}
	stream := consumer.NewStream(c.kafka, sources)
	g := growth{first: start.Engine.Size()}
	var events []event.Event
	for started := time.Now(); ; {
		events = events[:0]
		err := stream.Poll(ctx, 10_000, func(record *consumer.Record) {
			g.read++
			events, _ = decode(start.Decoder, events, record) // bad records were reported before
		})
		if ctx.Err() != nil {
			err = cmp.Or(stream.LastError(), err)
		}
		if err != nil {
			return g, err
		}
		start.Engine.Apply(events)
		g.points = append(g.points, point{g.read, start.Engine.Size()})
		var known bool
		g.unread, known = stream.Lag()
		if known && (g.unread == 0 || g.read >= backlogRecords || time.Since(started) > backlogTime) {
			return g, nil
		}
	}
}

// growth is how a graph grew while a part of its backlog was read.
type growth struct {
	first        pipeline.Size
	points       []point
	read, unread int64
}

type point struct {
	records int64
	size    pipeline.Size
}

// extrapolate takes each count to grow as a power of the records, as distinct words do in a text (Heaps' law).
// The exponent is that of the second half of what was read.
func (g growth) extrapolate() pipeline.Size {
	last, middle := g.points[len(g.points)-1], g.points[0]
	for _, p := range g.points {
		if 2*p.records <= last.records {
			middle = p
		}
	}
	extend := func(first, atMiddle, atLast int64) int64 {
		if g.unread == 0 || atLast <= first {
			return atLast
		}
		exponent := 1.0
		if atMiddle > first && middle.records < last.records {
			exponent = math.Log(float64(atLast-first)/float64(atMiddle-first)) / math.Log(float64(last.records)/float64(middle.records))
		}
		factor := math.Pow(float64(g.read+g.unread)/float64(g.read), min(max(exponent, 0), 1))
		return first + int64(math.Round(float64(atLast-first)*factor))
	}
	var size pipeline.Size // all of its fields are counts
	first, atMiddle, atLast := reflect.ValueOf(g.first), reflect.ValueOf(middle.size), reflect.ValueOf(last.size)
	for i := range first.NumField() {
		reflect.ValueOf(&size).Elem().Field(i).SetInt(extend(first.Field(i).Int(), atMiddle.Field(i).Int(), atLast.Field(i).Int()))
	}
	return size
}
