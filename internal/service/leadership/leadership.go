// Package leadership keeps a member in the consumer group, and runs a publishing term for each shard that the group
// gives it. The member with the first shard is the leader, and one with none is a standby.
package leadership

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/mailbox"
	"example.com/treeline/internal/service/blob"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/kafkaclient"
)

// Options describes the member. All fields are needed.
type Options struct {
	Kafka          *kafkaclient.Client
	Group          string
	InputTopics    []string
	ControlTopic   string // empty for none
	SessionTimeout time.Duration
	StateDir       string
	// Shards is the count that the member asks for. The leader's holds for all.
	Shards int
	// Profile stands for the settings that members must share if they are to publish side by side.
	Profile string

	// SpaceVersion is that of the saved space which the loop already follows, or 0.
	SpaceVersion int64

	Publisher   *publish.Publisher
	Guard       *recovery.Guard
	DeadLetters *deadletter.Queue

	Warm       func() bool       // the member could publish at once
	IsFatal    func(error) bool  // waiting will not cure the fault
	KafkaError func(error) error // adds the brokers' names and a remedy, and leaves nil as it is
	Log        *slog.Logger
	Hooks
}

// Hooks may be called at the same time, from several goroutines. An error is being retried, and nil says that it has passed.
type Hooks struct {
	OnAssigned   func([]shard.Shard) // after each rebalance, once the terms of other shards have stopped
	OnClaiming   func(shard.Shard)   // the shard has no term, and the member is starting one
	OnClaimed    func(shard.Shard)
	OnMeta       func(publish.Meta)       // what another member has published
	OnShards     func([]publish.Progress) // what every shard last wrote, at each heartbeat
	OnEnds       func(consumer.Offsets)   // where the topics end, at each heartbeat
	OnGroupError func(error)
	OnRedisError func(error)
	OnShardError func(shard.Shard, error)
}

// Member is one member's part in the group.
type Member struct {
	options Options
	group   *consumer.Group
	lock    *memberLock
	fitness fitness
	started time.Time

	assignments *mailbox.Mailbox[consumer.Assignment]
	commits     *mailbox.Mailbox[consumer.Offsets] // the newest that are published and not committed
	roles       *mailbox.Mailbox[loop.Role]
	spaces      *mailbox.Mailbox[savedspace.Saved]
	progress    mailbox.Signal

	mu     sync.Mutex
	shards []shard.Shard
	claims []claim
}

// New returns a member that has not joined yet.
func New(options Options) *Member {
	m := &Member{
		options:     options,
		started:     time.Now(),
		assignments: mailbox.New[consumer.Assignment](),
		commits:     mailbox.New[consumer.Offsets](),
		roles:       mailbox.New[loop.Role](),
		spaces:      mailbox.New[savedspace.Saved](),
		progress:    mailbox.NewSignal(),
	}
	m.group = consumer.NewGroup(options.Kafka, consumer.GroupOptions{
		Name: options.Group, Topics: m.topics(), SessionTimeout: options.SessionTimeout,
		Shards: options.Shards, Profile: options.Profile,
		Fitness: func() consumer.Fitness { return m.fitness.declare(options.Warm()) },
		OnJoin:  m.joined,
		OnError: func(err error) { options.OnGroupError(options.KafkaError(err)) },
	})
	return m
}

// Roles tells the loop of each change in what the member publishes.
func (m *Member) Roles() <-chan loop.Role { return m.roles.C() }

// Progress fires when one of the terms has written something.
func (m *Member) Progress() <-chan struct{} { return m.progress }

// Run joins the group. It leaves when ctx ends, after the terms have stopped and their offsets are committed.
func (m *Member) Run(ctx context.Context) error {
	m.lock = acquireLock(m.options.StateDir)
	defer m.lock.release()
	if m.lock.file != nil {
		blob.Folder(m.options.StateDir).RemovePartial(time.Since(m.started)) // what the dead holder left
	}
	if dead := m.lock.previousMember(); dead != "" {
		_ = m.group.Evict(ctx, dead) // otherwise its session runs out
	}

	inGroup, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	committing, stopCommitting := context.WithCancel(inGroup)
	defer stopCommitting()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return m.options.KafkaError(m.group.Run(inGroup)) })
	tasks.Go(func() error { return m.watch(ctx) })
	tasks.Go(func() error {
		m.followSpace(ctx)
		return nil
	})
	tasks.Go(func() error {
		m.watchEnds(ctx)
		return nil
	})
	tasks.Go(func() error {
		defer stopCommitting()
		return m.holdShards(ctx)
	})
	tasks.Go(func() error {
		defer leave()
		m.commit(committing)
		return nil
	})
	return tasks.Wait()
}

func (m *Member) topics() []string {
	if m.options.ControlTopic == "" {
		return m.options.InputTopics
	}
	return append(slices.Clone(m.options.InputTopics), m.options.ControlTopic)
}

func (m *Member) joined(assignment consumer.Assignment) {
	m.lock.record(assignment.Member)
	m.options.OnGroupError(nil)
	m.assignments.Put(assignment)
}

// NewestOrigin is that of the leader's shard, which the meta hash shows only once the other shards have followed.
func NewestOrigin(meta publish.Meta) string {
	if len(meta.Shards) > 0 && meta.Shards[0].Origin != "" {
		return meta.Shards[0].Origin
	}
	return meta.Origin
}

// Observe takes note of what is published, and fails if that is not this member's graph.
func (m *Member) Observe(meta publish.Meta) error {
	if err := m.options.Guard.Check(NewestOrigin(meta)); err != nil {
		return err
	}
	if m.options.Guard.IsOwn(meta.Origin) {
		m.options.DeadLetters.MarkWritten(meta.Offsets)
	}
	return nil
}

// Published is told of each meta hash that one of the member's terms writes.
func (m *Member) Published(meta publish.Meta) {
	if m.Observe(meta) == nil {
		m.commits.Put(meta.Offsets)
	}
}
