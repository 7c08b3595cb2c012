package consumer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/mailbox"
	"example.com/treeline/internal/retry"
	"example.com/treeline/kafkaclient"
)

// ErrNotElected says that the coordinator does not, at this moment, know the member in the role that it believes it has.
var ErrNotElected = errors.New("the group has not elected this member")

// GroupOptions describes one member of a group.
type GroupOptions struct {
	Name           string
	Topics         []string
	SessionTimeout time.Duration
	// Shards is how many shards the group has while this member leads. A member that asks for at most one never takes
	// a shard from another leader, and neither does one whose Profile differs from the leader's.
	Shards  int
	Profile string
	// Fitness is asked at each rebalance. Among the fittest members, the leader stays.
	Fitness func() Fitness
	// OnJoin is told the outcome of each rebalance, and OnError why a join failed that will be tried again.
	OnJoin  func(Assignment)
	OnError func(error)
}

// Group elects a leader by giving all partitions to one member and keeping them there, and divides shards among the
// members. An assignment may have been replaced since, so what a member writes must be fenced. A Group is safe for
// concurrent use.
type Group struct {
	client  *kafkaclient.Client
	options GroupOptions
	rejoin  mailbox.Signal
	token   string
	failed  bool // a join has failed since the last assignment; only Run uses it

	mu         sync.Mutex
	elected    *kafka.Generation // the last generation, if this member led it
	assignment Assignment        // the last that is known
	assignedIn int32             // its generation
}

// NewGroup returns a member that has not joined yet.
func NewGroup(client *kafkaclient.Client, options GroupOptions) *Group {
	return &Group{client: client, options: options, rejoin: mailbox.NewSignal(), token: rand.Text()}
}

// Run keeps the member in the group until ctx ends, and then leaves. It fails only if the broker refuses it for good.
func (g *Group) Run(ctx context.Context) error {
	session := g.options.SessionTimeout
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: g.options.Name, Topics: g.options.Topics, Brokers: g.client.Brokers(), Dialer: g.client.Dialer(),
		GroupBalancers: []kafka.GroupBalancer{balancer{g.declare}},
		SessionTimeout: session,
		// A heartbeat's answer is how a standby learns that the leader has gone.
		HeartbeatInterval: min(session/4, 500*time.Millisecond),
		// A rebalance waits this long for a member that died before it could rejoin.
		RebalanceTimeout: session,
		JoinGroupBackoff: 250 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	defer leave(group)
	for {
		generation, err := group.Next(ctx)
		g.failed = g.failed || err != nil
		switch {
		case ctx.Err() != nil:
			return nil
		case kafkaclient.Refused(err):
			return fmt.Errorf("join group %s: %w", g.options.Name, err)
		case err == nil:
			attended := make(chan struct{})
			generation.Start(func(running context.Context) {
				defer close(attended)
				running, cancel := context.WithCancel(running)
				defer cancel()
				defer context.AfterFunc(ctx, cancel)()
				g.attend(running, generation)
			})
			<-attended
		case !errors.Is(err, kafka.RebalanceInProgress):
			g.options.OnError(fmt.Errorf("join group %s: %w", g.options.Name, err))
		}
	}
}

// leave does not wait long: Close sits out a whole rebalance, or the timeouts of a broker that is away.
func leave(group *kafka.ConsumerGroup) {
	left := make(chan struct{})
	go func() {
		_ = group.Close() // it never fails
		close(left)
	}()
	select {
	case <-left:
	case <-time.After(2 * time.Second):
	}
}

// Rejoin has the member declare its fitness anew, which starts a rebalance if that has changed.
func (g *Group) Rejoin() { g.rejoin.Raise() }

func (g *Group) declare() candidacy {
	g.rejoin.Clear()
	fitness := g.options.Fitness()
	c := candidacy{
		Warm: fitness.Warm && !fitness.CutOff, CutOff: fitness.CutOff,
		Count: g.options.Shards, Profile: g.options.Profile, Token: g.token,
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	c.Held = g.assignment.Shards
	if g.elected != nil {
		c.Led = g.elected.ID
	}
	return c
}

// attend runs until the generation ends. Its return ends the generation, and so makes the member join again.
func (g *Group) attend(ctx context.Context, generation *kafka.Generation) {
	if g.failed {
		if g.evictAbandoned(ctx, generation.MemberID); ctx.Err() != nil {
			return
		}
		g.failed = false
	}
	var elected *kafka.Generation
	for _, partitions := range generation.Assignments {
		if len(partitions) > 0 {
			elected = generation
		}
	}
	g.mu.Lock()
	g.elected = elected
	g.mu.Unlock()

	assignment, ok := g.awaitAssignment(ctx, generation.MemberID, elected != nil)
	if !ok {
		return
	}
	g.mu.Lock()
	g.assignment, g.assignedIn = assignment, generation.ID
	g.mu.Unlock()
	g.options.OnJoin(assignment)
	select {
	case <-ctx.Done():
	case <-g.rejoin:
	}
}

// awaitAssignment reports false if the generation ends first.
func (g *Group) awaitAssignment(ctx context.Context, member string, elected bool) (Assignment, bool) {
	if g.options.Shards <= 1 { // such a member has all or nothing, whatever the others declared
		if elected {
			return Assignment{Member: member, Count: 1, Shards: []int{0}}, true
		}
		return Assignment{Member: member}, true
	}
	for failures := 1; ; failures++ {
		assignment, err := g.describeShards(ctx, member)
		if err == nil {
			return assignment, true
		}
		if ctx.Err() == nil && !errors.Is(err, kafka.RebalanceInProgress) {
			g.options.OnError(fmt.Errorf("describe group %s: %w", g.options.Name, err))
		}
		if !retry.Sleep(ctx, retry.Backoff(failures)) {
			return Assignment{}, false
		}
	}
}

func (g *Group) lastElected() *kafka.Generation {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.elected
}

// Confirm asks the coordinator whether this member has the shard, of so many, in the present generation.
func (g *Group) Confirm(ctx context.Context, shard, count int) error {
	g.mu.Lock()
	assignment, generation := g.assignment, g.assignedIn
	g.mu.Unlock()
	if assignment.Count != count || !slices.Contains(assignment.Shards, shard) {
		return ErrNotElected
	}
	coordinator, err := g.coordinator(ctx)
	if err != nil {
		return err
	}
	if err := g.checkLoaded(ctx, coordinator); err != nil {
		return err
	}
	// kafka-go's Client.Heartbeat takes the throttle time for the error code, and so always succeeds.
	heartbeat := &kmsg.HeartbeatRequest{Group: g.options.Name, Generation: generation, MemberID: assignment.Member}
	response, err := g.client.Request(ctx, coordinator, heartbeat, 4)
	if err != nil {
		return err
	}
	if code := response.(*kmsg.HeartbeatResponse).ErrorCode; code != 0 {
		return fmt.Errorf("%w: %w", ErrNotElected, kafka.Error(code))
	}
	return nil
}

// checkLoaded fails while the coordinator loads its groups. Kafka then answers every heartbeat with success,
// whoever sends it, but refuses to tell offsets.
func (g *Group) checkLoaded(ctx context.Context, coordinator int32) error {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = g.options.Name
	request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: g.options.Topics[0], Partitions: []int32{0}}}
	response, err := g.client.Request(ctx, coordinator, request, 5)
	if err != nil {
		return err
	}
	if code := response.(*kmsg.OffsetFetchResponse).ErrorCode; code != 0 {
		return fmt.Errorf("%w: %w", ErrNotElected, kafka.Error(code))
	}
	return nil
}

// Commit stores offsets for lag monitors. Nothing reads them back. It fails during a rebalance.
func (g *Group) Commit(offsets Offsets) error {
	if generation := g.lastElected(); generation != nil {
		return generation.CommitOffsets(offsets)
	}
	return ErrNotElected
}

// Evict removes a member that is known to be dead, so that nobody waits for its session to run out.
func (g *Group) Evict(ctx context.Context, member string) error {
	coordinator, err := g.coordinator(ctx)
	if err != nil {
		return err
	}
	request := &kmsg.LeaveGroupRequest{Group: g.options.Name, MemberID: member, Members: []kmsg.LeaveGroupRequestMember{{MemberID: member}}}
	_, err = g.client.Request(ctx, coordinator, request, 4)
	return err
}

// coordinator returns the id of the broker that keeps the group.
func (g *Group) coordinator(ctx context.Context) (int32, error) {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKey = g.options.Name
	response, err := g.client.Request(ctx, kafkaclient.AnyBroker, request, 3)
	if err != nil {
		return 0, err
	}
	found := response.(*kmsg.FindCoordinatorResponse)
	if found.ErrorCode != 0 {
		return 0, kafka.Error(found.ErrorCode)
	}
	return found.NodeID, nil
}
