// Package publish keeps Redis and the output topic equal to what the engine last computed.
//
// A leader publishes in a [Term]. It starts by raising a fence in Redis, which every write checks, and by reading
// what earlier leaders left. The engine's goroutine then hands it windows without waiting: the term records what
// ought to be published, and its own goroutine writes whatever differs, retries, and repairs.
package publish

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/kafkaclient"
	"example.com/treeline/pipeline"
)

// Options holds what a Publisher needs beyond the settings. The hooks are called on the goroutine of [Term.Run].
type Options struct {
	Redis redis.UniversalClient
	Kafka *kafkaclient.Client
	Log   *slog.Logger
	// ImpliedMatch is the pattern of the ids that are tracked when TRACK_MATCH is not set.
	ImpliedMatch string

	OnMeta     func(Meta)      // the meta hash was written
	OnWindow   func(Report)    // and it covers a new window
	OnParked   func(count int) // dead letters were written
	OnRepaired func(count int) // keys were found missing or stale
	OnTrouble  func(error)     // a fault that is being retried; nil once it has passed
}

// Report describes a published window, or several that were written as one.
type Report struct {
	Meta
	Written int       // vectors and removals
	Oldest  time.Time // the earliest Window.Oldest
	Stages  []pipeline.StageTime
}

// Publisher is one member's access to what its deployment publishes.
type Publisher struct {
	// Letters holds the dead letters that no leader is known to have written.
	Letters *Letters

	cfg     *config.Config
	options Options
	redis   redis.UniversalClient
	keys    Keys
	fences  []string
	owner   owner
	newest  atomic.Int64 // the highest version or epoch seen
}

// New returns a publisher that has read and written nothing.
func New(cfg *config.Config, options Options) *Publisher {
	keys := Keys(cfg.RedisPrefix)
	return &Publisher{
		Letters: newLetters(), cfg: cfg, options: options, redis: options.Redis, keys: keys, fences: keys.fences(cfg.RedisCluster),
		owner: owner{Group: cfg.KafkaGroup, Topics: slices.Sorted(slices.Values(cfg.KafkaTopics))},
	}
}

// Observe makes every later term publish versions above this one. It is safe for concurrent use, as is Newest.
func (p *Publisher) Observe(version int64) {
	old := p.newest.Load()
	for old < version && !p.newest.CompareAndSwap(old, version) {
		old = p.newest.Load()
	}
}

// Newest is the highest version that was observed or published.
func (p *Publisher) Newest() int64 { return p.newest.Load() }

// nextEpoch starts a run of versions above all that were seen, with room for those that a deposed leader may yet
// write. The clock, in microseconds, keeps it above those that have left no trace, and below 2⁵³ until the year 2255.
func (p *Publisher) nextEpoch() int64 {
	const room = 1000
	epoch := max(time.Now().UnixMilli(), p.Newest()/room+2) * room
	p.Observe(epoch)
	return epoch
}

// Claim starts a term, and shuts out every earlier one. It shows what is published to confirm, which must ask the
// group whether this member leads, and gives up if another has claimed since. What previous published, if there is
// such a term and it has stopped running, saves reading the whole output topic when Redis has lost it.
func (p *Publisher) Claim(ctx context.Context, previous *Term, confirm func(Meta) error) (*Term, error) {
	meta, err := p.ReadMeta(ctx)
	if err != nil {
		return nil, err
	}
	if err := confirm(meta); err != nil {
		return nil, err
	}
	guard := &fence{client: p.redis, keys: p.fences, epoch: p.nextEpoch(), acked: make([]int64, len(p.fences))}
	if epoch, err := guard.raise(ctx, p.keys.Meta(), meta.epoch, encodeJSON(p.owner)); err != nil {
		p.Observe(epoch)
		return nil, p.redisError(err)
	}
	term := newTerm(p, guard)
	if err := term.inherit(ctx, previous); err != nil {
		return nil, err
	}
	term.version = p.nextEpoch()
	return term, nil
}

// shape is the first half of a space's name. It changes with the settings that make vectors incomparable.
func (p *Publisher) shape() string {
	c := p.cfg
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %g %g %t %s %q %q", c.Method, c.Dim, c.Alpha, c.RMax, c.Directed, c.Repeats, c.SrcPrefix, c.DstPrefix))
	return fmt.Sprintf("%x-", sum[:4])
}

func (p *Publisher) newSpace() string { return p.shape() + strings.ToLower(rand.Text()[:8]) }

func (p *Publisher) redisError(err error) error { return connect.RedisError(p.cfg, err) }
func (p *Publisher) kafkaError(err error) error { return connect.KafkaError(p.cfg, err) }
