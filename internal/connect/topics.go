package connect

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic is what the cluster says of a topic at one moment.
type Topic struct {
	ID      TopicID
	Leaders []int32 // a broker's id for each partition, negative while it has no leader

	rights int32 // a bit for each operation that this client may do, where the broker tells
}

// Partitioner returns the function that gives a key the partition that the Java client would.
func (t Topic) Partitioner() func(key []byte) int {
	partitions := make([]int, len(t.Leaders))
	for i := range partitions {
		partitions[i] = i
	}
	return func(key []byte) int {
		return kafka.Murmur2Balancer{Consistent: true}.Balance(kafka.Message{Key: key}, partitions...)
	}
}

// Right is something that a client may be allowed to do with a topic.
type Right = kmsg.ACLOperation

// The rights that Treeline needs.
const (
	Read  = kmsg.ACLOperationRead
	Write = kmsg.ACLOperationWrite
)

// Allows fails if the broker has said that this client lacks one of the rights.
func (t Topic) Allows(name string, rights ...Right) error {
	for _, right := range rights {
		if t.rights&(1<<kmsg.ACLOperationDescribe) != 0 && t.rights&(1<<right) == 0 {
			return fmt.Errorf("no %s right on topic %s: %w", right, name, kafka.TopicAuthorizationFailed)
		}
	}
	return nil
}

// TopicID tells a topic from an earlier one of the same name. It is zero before Kafka 2.8.
type TopicID [16]byte

// String gives the id as Kafka's tools print it, and nothing for zero.
func (id TopicID) String() string {
	if id == (TopicID{}) {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// Describe asks the cluster about topics. Those that do not exist are left out, and are not created.
func (k *Kafka) Describe(ctx context.Context, names ...string) (map[string]Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout) // this is how a frozen broker is first noticed
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation, request.IncludeTopicAuthorizedOperations = false, true
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := k.Exchange(ctx, AnyBroker, request, 12)
	if err != nil {
		return nil, err
	}
	topics := map[string]Topic{}
	for _, answer := range response.(*kmsg.MetadataResponse).Topics {
		code := kafka.Error(answer.ErrorCode)
		if answer.Topic == nil || code == kafka.UnknownTopicOrPartition {
			continue
		}
		if code == 0 && len(answer.Partitions) == 0 {
			code = kafka.LeaderNotAvailable
		}
		if code != 0 {
			return nil, fmt.Errorf("describe topic %s: %w", *answer.Topic, code)
		}
		topic := Topic{ID: answer.TopicID, Leaders: make([]int32, len(answer.Partitions)), rights: answer.AuthorizedOperations}
		for _, partition := range answer.Partitions {
			if partition.Partition < 0 || int(partition.Partition) >= len(topic.Leaders) {
				return nil, fmt.Errorf("describe topic %s: %w", *answer.Topic, kafka.LeaderNotAvailable)
			}
			topic.Leaders[partition.Partition] = partition.Leader
		}
		topics[*answer.Topic] = topic
	}
	return topics, nil
}

// Cleanup is a topic's cleanup.policy.
type Cleanup string

// BrokerCleanup leaves the policy to the broker's default. Compact keeps the last record of every key for good.
const (
	BrokerCleanup Cleanup = ""
	Compact       Cleanup = "compact"
)

const cleanupPolicy = "cleanup.policy"

// Ensure creates a topic if it is missing, with the broker's default partitions and replication factor.
// For a topic that exists it needs no right to create.
func (k *Kafka) Ensure(ctx context.Context, name string, cleanup Cleanup) (Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	for created := false; ; created = true {
		topics, err := k.Describe(ctx, name)
		if topic, ok := topics[name]; ok || err != nil && !errors.Is(err, kafka.LeaderNotAvailable) {
			return topic, err
		}
		if created {
			Sleep(ctx, 100*time.Millisecond) // until every broker has heard of it
		} else if err := k.create(ctx, name, cleanup); err != nil {
			return Topic{}, fmt.Errorf("create topic %s: %w", name, err)
		}
	}
}

func (k *Kafka) create(ctx context.Context, name string, cleanup Cleanup) error {
	topic := kafka.TopicConfig{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	if cleanup != BrokerCleanup {
		topic.ConfigEntries = []kafka.ConfigEntry{{ConfigName: cleanupPolicy, ConfigValue: string(cleanup)}}
	}
	response, err := k.Client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
	if err != nil || errors.Is(response.Errors[name], kafka.TopicAlreadyExists) {
		return err
	}
	return response.Errors[name]
}

// CleanupOf reads a topic's policy, which takes the right to describe its configuration.
func (k *Kafka) CleanupOf(ctx context.Context, name string) (Cleanup, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{cleanupPolicy}},
	}
	response, err := k.Exchange(ctx, AnyBroker, request, 4)
	if err != nil {
		return "", err
	}
	for _, resource := range response.(*kmsg.DescribeConfigsResponse).Resources {
		if resource.ErrorCode != 0 {
			return "", fmt.Errorf("describe the configuration of topic %s: %w", name, kafka.Error(resource.ErrorCode))
		}
		for _, entry := range resource.Configs {
			if entry.Name == cleanupPolicy && entry.Value != nil {
				return Cleanup(*entry.Value), nil
			}
		}
	}
	return BrokerCleanup, nil
}
