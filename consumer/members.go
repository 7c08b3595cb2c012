package consumer

import (
	"context"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/retry"
)

// describe returns what each member declared. It fails during a rebalance.
func (g *Group) describe(ctx context.Context) (members []candidacy, _ error) {
	coordinator, err := g.coordinator(ctx)
	if err != nil {
		return nil, err
	}
	response, err := g.client.Request(ctx, coordinator, &kmsg.DescribeGroupsRequest{Groups: []string{g.options.Name}}, 4)
	if err != nil {
		return nil, err
	}
	for _, group := range response.(*kmsg.DescribeGroupsResponse).Groups {
		if group.ErrorCode != 0 {
			return nil, kafka.Error(group.ErrorCode)
		}
		if group.State != "Stable" {
			return nil, kafka.RebalanceInProgress
		}
		for _, described := range group.Members {
			c := readCandidacy(described.MemberID, userDataOf(described.ProtocolMetadata))
			c.leads = hasPartitions(described.MemberAssignment)
			members = append(members, c)
		}
	}
	return members, nil
}

// describeShards works out a member's shards from what all members declared. kafka-go's assignments can carry only
// real partitions, and the member that made them may be of a release that knows no shards.
func (g *Group) describeShards(ctx context.Context, member string) (Assignment, error) {
	members, err := g.describe(ctx)
	if err != nil {
		return Assignment{}, err
	}
	at := slices.IndexFunc(members, func(c candidacy) bool { return c.leads })
	if at < 0 {
		return Assignment{}, fmt.Errorf("no member has a partition: %w", kafka.RebalanceInProgress)
	}
	leader := members[at]
	assignment := Assignment{Member: member, Shards: divideShards(leader, slices.Delete(members, at, at+1))[member]}
	if len(assignment.Shards) > 0 {
		assignment.Count = max(leader.Count, 1)
	}
	return assignment, nil
}

// evictAbandoned removes the member's earlier ids, and returns once the group has none or ctx ends. kafka-go takes a
// new id after a failed join. If the coordinator had the request, the old id stays for a session, with the same claim
// to lead and to hold shards.
func (g *Group) evictAbandoned(ctx context.Context, member string) {
	ctx, cancel := context.WithTimeout(ctx, g.options.SessionTimeout)
	defer cancel()
	for tries := 1; ; tries++ {
		members, err := g.describe(ctx)
		abandoned := slices.DeleteFunc(members, func(c candidacy) bool { return c.Token != g.token || c.id == member })
		for _, c := range abandoned {
			_ = g.Evict(ctx, c.id) // the next look shows whether it is gone
		}
		if err == nil && len(abandoned) == 0 || !retry.Sleep(ctx, retry.Backoff(tries)) {
			return
		}
	}
}

// userDataOf reads a subscription as kafka-go writes it: as version 1, but without the field that version 1 adds.
func userDataOf(subscription []byte) []byte {
	r := kbin.Reader{Src: subscription}
	r.Int16()
	for range r.ArrayLen() {
		_ = r.String()
	}
	return r.NullableBytes()
}

func hasPartitions(assignment []byte) bool {
	var decoded kmsg.ConsumerMemberAssignment
	return decoded.ReadFrom(assignment) == nil && len(decoded.Topics) > 0
}
