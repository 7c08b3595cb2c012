package consumer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/kafkaclient"
)

// ErrNotElected says that the coordinator does not, at this moment, know the member as the leader.
var ErrNotElected = errors.New("this member is not the group's leader")

// GroupOptions describes one member of a group.
type GroupOptions struct {
	Name           string
	Topics         []string
	SessionTimeout time.Duration
	// Warm is asked at each rebalance. A member that could lead at once is elected before one that could not.
	Warm func() bool
	// OnJoin is told the outcome of each rebalance, and OnError why a join failed that will be tried again.
	OnJoin  func(member string, elected bool)
	OnError func(error)
}

// Group elects a leader by giving all partitions to one member and keeping them there. A member that was elected
// may have been replaced since, so what it writes must be fenced. A Group is safe for concurrent use.
type Group struct {
	client  *kafkaclient.Client
	options GroupOptions

	mu      sync.Mutex
	elected *kafka.Generation // the last generation, if this member led it
}

// NewGroup returns a member that has not joined yet.
func NewGroup(client *kafkaclient.Client, options GroupOptions) *Group {
	return &Group{client: client, options: options}
}

// Run keeps the member in the group until ctx ends, and then leaves. It fails only if the broker refuses it for good.
func (g *Group) Run(ctx context.Context) error {
	session := g.options.SessionTimeout
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: g.options.Name, Topics: g.options.Topics, Brokers: g.client.Brokers(), Dialer: g.client.Dialer(),
		GroupBalancers: []kafka.GroupBalancer{balancer{g}},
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
		switch {
		case ctx.Err() != nil:
			return nil
		case kafkaclient.Refused(err):
			return fmt.Errorf("join group %s: %w", g.options.Name, err)
		case err == nil:
			g.joined(generation)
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

func (g *Group) joined(generation *kafka.Generation) {
	var elected *kafka.Generation
	for _, partitions := range generation.Assignments {
		if len(partitions) > 0 {
			elected = generation
		}
	}
	g.mu.Lock()
	g.elected = elected
	g.mu.Unlock()
	g.options.OnJoin(generation.MemberID, elected != nil)
}

func (g *Group) lastElected() *kafka.Generation {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.elected
}

// Confirm asks the coordinator whether this member leads the present generation.
func (g *Group) Confirm(ctx context.Context) error {
	generation := g.lastElected()
	if generation == nil {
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
	heartbeat := &kmsg.HeartbeatRequest{Group: g.options.Name, Generation: generation.ID, MemberID: generation.MemberID}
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

// balancer runs on whichever member the coordinator picks, so it judges only by what the members declare.
type balancer struct{ group *Group }

// memberMetadata is what a member declares.
type memberMetadata struct {
	Warm bool  `json:"warm"`
	Led  int32 `json:"led"` // the generation that it led when it last heard, or 0: a leader back from a pause has an old one
}

func (balancer) ProtocolName() string { return "treeline-leader" }

func (b balancer) UserData() ([]byte, error) {
	own := memberMetadata{Warm: b.group.options.Warm()}
	if generation := b.group.lastElected(); generation != nil {
		own.Led = generation.ID
	}
	return json.Marshal(own)
}

func (balancer) AssignGroups(members []kafka.GroupMember, partitions []kafka.Partition) kafka.GroupMemberAssignments {
	rank := func(member kafka.GroupMember) int64 {
		var declared memberMetadata
		if json.Unmarshal(member.UserData, &declared) != nil {
			return -1
		}
		if declared.Warm {
			return 1<<32 + int64(declared.Led)
		}
		return int64(declared.Led)
	}
	leader := slices.MaxFunc(members, func(a, b kafka.GroupMember) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID))
	})
	assignments := kafka.GroupMemberAssignments{}
	for _, member := range members {
		assignments[member.ID] = map[string][]int{}
	}
	for _, partition := range partitions {
		assignments[leader.ID][partition.Topic] = append(assignments[leader.ID][partition.Topic], partition.ID)
	}
	if len(partitions) == 0 {
		// kafka-go passes none while a topic is missing, and that must not leave the group without a leader.
		assignments[leader.ID][leader.Topics[0]] = []int{0}
	}
	return assignments
}
