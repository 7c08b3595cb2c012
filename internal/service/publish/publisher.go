// Package publish keeps Redis and the output topic equal to what the engine last computed.
//
// A member publishes each shard that it holds in a [Term]. A term starts by raising the shard's fence in Redis, which
// every write checks. The engine then hands it windows without waiting, and the term's own goroutine writes them,
// retries, and repairs.
//
// A term keeps ids, and no vectors. It has a [Source] compute each just before it is written, and reads Redis to know
// whether it has moved.
package publish

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/kafkaclient"
	"example.com/treeline/pipeline"
)

// ErrLost ends a term: another member has taken over, or what was published is no longer there.
var ErrLost = errors.New("what was published has been lost or taken over")

// Options says where and what to publish. All fields are needed, unless they say otherwise.
type Options struct {
	Redis        redis.UniversalClient
	RedisPrefix  string
	RedisCluster bool
	Kafka        *kafkaclient.Client
	OutputTopic  string // empty for none
	// Group and InputTopics identify the deployment, so that two never share a prefix.
	Group       string
	InputTopics []string

	Dim       int
	Epsilon   float64 // how far a vector must move, as a share of its length, to be written again
	Targets   bool    // target vectors are published
	Lists     bool    // lists are
	VectorSet bool    // the vectors are also kept in a vector set
	// MetaFields are further fields of the meta hash. Those of the first shard count.
	MetaFields map[string]string
	// Profile differs between members that would publish other nodes, or other vectors for them. It is not empty.
	Profile string
	// Holder describes the member, each time that one of its shards writes its progress.
	Holder func(shard.Shard) Holder
	// DeadLetters are written by the first shard, before the meta hash that covers them.
	DeadLetters DeadLetters

	Log *slog.Logger
	// RedisError and KafkaError add the server's name and a remedy to an error, and leave nil as it is.
	RedisError, KafkaError func(error) error
	Hooks
}

// Hooks are called on the goroutines of [Term.Run], and so at the same time.
type Hooks struct {
	OnMeta     func(Meta)      // the meta hash was written
	OnWindow   func(Report)    // a shard has written a window
	OnWritten  func(count int) // vectors were written or removed, for a window or not
	OnRepaired func(count int) // keys were found missing or stale
	// OnWriting is called as a term starts to write a window, or between windows, and its result when that has ended.
	OnWriting func(isWindow bool) (done func())
	// OnError tells of a fault that is being retried, or of [ErrEvicted], and with nil that the shard has none.
	OnError func(shard.Shard, error)
}

// DeadLetters is a queue of records that could not be used.
type DeadLetters interface {
	Len() int
	Added() <-chan struct{}
	Flush(context.Context) error
}

// Report describes a window that a shard has written, or several that it wrote as one.
type Report struct {
	Meta    // of all shards, so it may not cover the window yet; zero until all have reported
	Shard   shard.Shard
	Own     Progress  // what this shard has written
	Written int       // vectors and removals
	Oldest  time.Time // the earliest Window.Oldest
	Stages  []pipeline.StageTime
}

// Publisher is one member's access to what its deployment publishes. It is safe for concurrent use.
type Publisher struct {
	options       Options
	store         *redisstore.Store
	owner         owner
	newest        atomic.Int64 // the highest version or epoch seen
	evictions     evictions
	hasVectorSets atomic.Bool // the server was seen to have them
}

// New returns a publisher that has read and written nothing.
func New(options Options) *Publisher {
	return &Publisher{
		options: options,
		store:   redisstore.New(redisstore.Options{Client: options.Redis, Prefix: options.RedisPrefix, Cluster: options.RedisCluster}),
		owner:   owner{Group: options.Group, Topics: slices.Sorted(slices.Values(options.InputTopics))},
	}
}

// SetMetaField changes one of [Options.MetaFields], before the first term.
func (p *Publisher) SetMetaField(name, value string) { p.options.MetaFields[name] = value }

// Observe makes every later term publish versions above this one.
func (p *Publisher) Observe(version int64) {
	old := p.newest.Load()
	for old < version && !p.newest.CompareAndSwap(old, version) {
		old = p.newest.Load()
	}
}

// Newest is the highest version that was observed or published.
func (p *Publisher) Newest() int64 { return p.newest.Load() }

// versionGap is the room that a term leaves for the versions that a deposed leader may yet write.
const versionGap = 1000

// nextEpoch starts a run of versions above all that were seen. The clock, in microseconds, keeps it above those that
// have left no trace, and below 2⁵³ until the year 2255. Its last digits tell apart two claims of the same moment.
func (p *Publisher) nextEpoch() int64 {
	epoch := max(time.Now().UnixMilli()*1000, p.Newest()+versionGap) + rand.Int64N(1000)
	p.Observe(epoch)
	return epoch
}

// Claim starts a term for a shard, and shuts out the shard's earlier ones. If the count of shards is new, it shuts out
// those of all shards. It shows what is published to confirm, which must ask the group whether this member holds the
// shard, and fails with [ErrLost] if another has claimed it since.
//
// previous may be this member's last term for the same shard, if that has stopped running. It saves reading the whole
// output topic when Redis has lost its data.
func (p *Publisher) Claim(ctx context.Context, own shard.Shard, previous *Term, confirm func(Meta) error) (*Term, error) {
	meta, state, err := p.readMeta(ctx)
	if err != nil {
		return nil, err
	}
	if err := confirm(meta); err != nil {
		return nil, err
	}
	epoch := p.nextEpoch()
	writer, err := p.store.Claim(ctx, state, own, epoch, encodeJSON(p.owner))
	if conflict, ok := errors.AsType[*redisstore.ConflictError](err); ok {
		p.Observe(conflict.Epoch)
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	if err != nil {
		return nil, p.redisError(err)
	}
	term := newTerm(p, own, writer, epoch)
	if err := term.inherit(ctx, previous); err != nil {
		return nil, err
	}
	return term, nil
}

// SavedSpace is a serialised space, as the first shard stores it.
type SavedSpace = redisstore.SavedSpace

// ReadSpace reads the saved space. If its Version is the known one, or there is none, it costs one small request
// and Data is nil.
func (p *Publisher) ReadSpace(ctx context.Context, known int64) (SavedSpace, error) {
	space, err := p.store.ReadSpace(ctx, known)
	return space, p.redisError(err)
}

// Recalled is what the output topic says was published.
type Recalled struct {
	Published bool
	Space     string
	Origin    string // empty if release 0.1.0 wrote the records
}

// Recall reads the end of the output topic, for when Redis has no meta hash. It needs no claim.
func (p *Publisher) Recall(ctx context.Context) (Recalled, error) {
	if p.options.OutputTopic == "" {
		return Recalled{}, nil
	}
	label, err := outputtopic.ReadLabel(ctx, p.options.Kafka, p.options.OutputTopic)
	p.Observe(label.Version)
	return Recalled{Published: label.Version > 0, Space: label.Space, Origin: label.Origin}, p.options.KafkaError(err)
}

func (p *Publisher) redisError(err error) error {
	if errors.Is(err, redisstore.ErrFenced) {
		err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	return p.options.RedisError(err)
}

func (p *Publisher) kafkaError(err error) error {
	if errors.Is(err, outputtopic.ErrChanged) {
		err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	return p.options.KafkaError(err)
}
