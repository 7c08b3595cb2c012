package consumer

import (
	"context"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// describeShards works out a member's shards from what all members declared. kafka-go's assignments can carry only
// real partitions, and the member that made them may be of a release that knows no shards.
func (g *Group) describeShards(ctx context.Context, member string) (Assignment, error) {
	coordinator, err := g.coordinator(ctx)
	if err != nil {
		return Assignment{}, err
	}
	response, err := g.client.Request(ctx, coordinator, &kmsg.DescribeGroupsRequest{Groups: []string{g.options.Name}}, 4)
	if err != nil {
		return Assignment{}, err
	}
	var leader candidacy
	var others []candidacy
	for _, group := range response.(*kmsg.DescribeGroupsResponse).Groups {
		if group.ErrorCode != 0 {
			return Assignment{}, kafka.Error(group.ErrorCode)
		}
		if group.State != "Stable" {
			return Assignment{}, kafka.RebalanceInProgress
		}
		for _, described := range group.Members {
			c := readCandidacy(described.MemberID, userDataOf(described.ProtocolMetadata))
			if hasPartitions(described.MemberAssignment) {
				leader = c
			} else {
				others = append(others, c)
			}
		}
	}
	if leader.id == "" {
		return Assignment{}, fmt.Errorf("no member has a partition: %w", kafka.RebalanceInProgress)
	}
	assignment := Assignment{Member: member, Shards: divideShards(leader, others)[member]}
	if len(assignment.Shards) > 0 {
		assignment.Count = max(leader.Count, 1)
	}
	return assignment, nil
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
