package publish

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/publish/redisstore"
)

// kind is a table, and the way that its entries are written.
type kind interface {
	entries() *table
	batchSize() int
	// load copies their content into changes. It and probe run under the term's lock.
	load(changes []change)
	appendCommands(commands []redisstore.Command, c *change) []redisstore.Command
	// probe returns the question that shows whether an entry is in Redis, if there is one.
	probe(slot int32) (redisstore.Probe, bool)
}

const kinds = 6

func (t *Term) kinds() [kinds]kind {
	return [...]kind{&t.vectors, &t.targets, &t.lists, &t.popular, &t.tracked, &t.set}
}

// tally adds up the batches of one flush.
type tally struct {
	checked      bool // the fence was checked just now
	written      int  // vectors and target vectors, and their removals
	redis, topic time.Duration
}

// drain writes the first n places of a queue, a batch at a time, so that a million entries take no more memory
// than a window's.
func (t *Term) drain(ctx context.Context, k kind, p priority, n int, done *tally) error {
	for n > 0 {
		if !done.checked && k.entries().targets&toTopic != 0 {
			if err := t.checkFence(ctx); err != nil {
				return err
			}
		}
		done.checked = false
		size := min(n, k.batchSize())
		n -= size

		t.mu.Lock()
		t.assignVersion()
		changes := k.entries().take(p, size)
		k.load(changes)
		t.mu.Unlock()

		err := t.writeBatch(ctx, k, changes, done)

		t.mu.Lock()
		k.entries().finish(changes)
		t.mu.Unlock()
		if err != nil {
			return err
		}
		if _, isVectors := k.(*vectorTable); isVectors {
			done.written += len(changes)
			t.publisher.options.OnWritten(len(changes))
		}
	}
	return nil
}

// writeBatch notes in each change where it has arrived, so that a retry repeats only the rest. A key leaves Redis only
// after its tombstone is in the topic, so that a successor finds every key that needs one.
func (t *Term) writeBatch(ctx context.Context, k kind, changes []change, done *tally) error {
	var records []outputtopic.Record
	for i := range changes {
		if changes[i].due&toTopic != 0 {
			records = append(records, outputtopic.Record{Vector: &changes[i].Vector})
		}
	}
	var topicErr error
	var writing sync.WaitGroup
	if len(records) > 0 {
		writing.Go(func() {
			started := time.Now()
			topicErr = t.publisher.kafkaError(t.topic.Write(ctx, records, t.label()))
			done.topic += time.Since(started)
		})
	}
	putErr := t.writeRedis(ctx, k, changes, true, done)
	writing.Wait()
	for i := range changes {
		if changes[i].due&toTopic == 0 {
			continue
		}
		if records[0].Written {
			changes[i].due &^= toTopic
		}
		records = records[1:]
	}
	return errors.Join(putErr, topicErr, t.writeRedis(ctx, k, changes, false, done))
}

func (t *Term) label() outputtopic.Label {
	t.mu.Lock()
	defer t.mu.Unlock()
	return outputtopic.Label{Version: t.version, Space: t.latest.Space, Origin: t.latest.Origin}
}

// writeRedis writes the changes that are present, or else the removals that have no tombstone to wait for.
func (t *Term) writeRedis(ctx context.Context, k kind, changes []change, present bool, done *tally) error {
	started := time.Now()
	defer func() { done.redis += time.Since(started) }()
	var commands []redisstore.Command
	var sent []*change
	for i := range changes {
		c := &changes[i]
		if c.present == present && c.due&toRedis != 0 && (present || c.due&toTopic == 0) {
			commands = k.appendCommands(commands, c)
			sent = append(sent, c)
		}
	}
	write := t.writer.Remove
	if present {
		write = t.writer.Put
	}
	err := write(ctx, commands)
	if redisstore.IsSetMismatch(err) {
		err = errors.Join(err, t.dropSet(ctx))
	}
	if err != nil {
		return t.publisher.redisError(err)
	}
	for _, c := range sent {
		c.due &^= toRedis
	}
	return nil
}
