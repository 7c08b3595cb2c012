package kafkaclient

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/retry"
)

// Topic is what the cluster says of a topic at one moment.
type Topic struct {
	ID      TopicID
	Leaders []int32 // a broker's id for each partition, negative while it has no leader

	authorized int32 // a bit for each operation that this client may do, where the broker tells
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

// Operation is what an ACL allows on a topic.
type Operation = kmsg.ACLOperation

// The operations that Treeline needs.
const (
	Read  = kmsg.ACLOperationRead
	Write = kmsg.ACLOperationWrite
)

// CheckACLs fails if the broker has said that this client may not do one of the operations.
func (t Topic) CheckACLs(name string, operations ...Operation) error {
	for _, operation := range operations {
		if t.authorized&(1<<kmsg.ACLOperationDescribe) != 0 && t.authorized&(1<<operation) == 0 {
			return fmt.Errorf("no ACL allows %s on topic %s: %w", operation, name, kafka.TopicAuthorizationFailed)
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
func (c *Client) Describe(ctx context.Context, names ...string) (map[string]Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout) // this is how a frozen broker is first noticed
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation, request.IncludeTopicAuthorizedOperations = false, true
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := c.Request(ctx, AnyBroker, request, 12)
	if err != nil {
		return nil, err
	}
	metadata := response.(*kmsg.MetadataResponse)
	c.dialer.discover(metadata.Brokers)
	topics := map[string]Topic{}
	for _, answer := range metadata.Topics {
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
		topic := Topic{ID: answer.TopicID, Leaders: make([]int32, len(answer.Partitions)), authorized: answer.AuthorizedOperations}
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

// CleanupPolicy is a topic's cleanup.policy.
type CleanupPolicy string

// DefaultCleanup leaves the policy to the broker's default. Compact keeps the last record of every key for good.
const (
	DefaultCleanup CleanupPolicy = ""
	Compact        CleanupPolicy = "compact"
)

// Compacts reports whether compaction runs, alone or beside retention.
func (p CleanupPolicy) Compacts() bool { return strings.Contains(string(p), string(Compact)) }

const (
	cleanupPolicy   = "cleanup.policy"
	deleteRetention = "delete.retention.ms"
)

// EnsureTopic creates a topic if it is missing, with the broker's default partitions and replication factor.
// For a topic that exists it needs no Create ACL.
func (c *Client) EnsureTopic(ctx context.Context, name string, cleanup CleanupPolicy) (Topic, error) {
	return c.EnsurePartitionedTopic(ctx, name, cleanup, DefaultPartitions)
}

// DefaultPartitions leaves the number of a new topic's partitions to the broker.
const DefaultPartitions = -1

// EnsurePartitionedTopic is EnsureTopic with so many partitions for a new topic. One that exists stays as it is.
func (c *Client) EnsurePartitionedTopic(ctx context.Context, name string, cleanup CleanupPolicy, partitions int) (Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	created := false
	for {
		topics, err := c.Describe(ctx, name)
		if timedOut(err) && ctx.Err() == nil {
			continue // a broker that has just started can be slow
		}
		topic, exists := topics[name]
		if exists || err != nil && !errors.Is(err, kafka.LeaderNotAvailable) {
			return topic, err
		}
		if created {
			retry.Sleep(ctx, 100*time.Millisecond) // until every broker has heard of it
		} else if err := c.create(ctx, name, cleanup, partitions); err != nil {
			return Topic{}, fmt.Errorf("create topic %s: %w", name, err)
		}
		created = true
	}
}

// CanCreate asks whether [Client.EnsureTopic] could create a topic, and creates nothing.
func (c *Client) CanCreate(ctx context.Context, name string, cleanup CleanupPolicy) error {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	if cleanup != DefaultCleanup {
		topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: cleanupPolicy, Value: new(string(cleanup))}}
	}
	metadata, err := c.Request(ctx, AnyBroker, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}, 12)
	if err != nil {
		return err
	}
	// kafka-go's own request would then wait for the topic to appear.
	request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}, TimeoutMillis: int32(requestTimeout.Milliseconds()), ValidateOnly: true}
	response, err := c.Request(ctx, metadata.(*kmsg.MetadataResponse).ControllerID, request, 5)
	if err != nil {
		return err
	}
	for _, validated := range response.(*kmsg.CreateTopicsResponse).Topics {
		err = errorOf(validated.ErrorCode)
	}
	return err
}

func (c *Client) create(ctx context.Context, name string, cleanup CleanupPolicy, partitions int) error {
	topic := kafka.TopicConfig{Topic: name, NumPartitions: partitions, ReplicationFactor: -1}
	if cleanup != DefaultCleanup {
		topic.ConfigEntries = []kafka.ConfigEntry{{ConfigName: cleanupPolicy, ConfigValue: string(cleanup)}}
	}
	response, err := c.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
	if err != nil || errors.Is(response.Errors[name], kafka.TopicAlreadyExists) {
		return err
	}
	return response.Errors[name]
}

// TopicConfig is the part of a topic's configuration that decides what a reader can miss.
type TopicConfig struct {
	Cleanup CleanupPolicy
	// DeleteRetention is delete.retention.ms: how long compaction keeps a tombstone. It is negative if unknown.
	DeleteRetention time.Duration
}

// TopicConfig reads a topic's configuration, which takes the DescribeConfigs ACL.
func (c *Client) TopicConfig(ctx context.Context, name string) (TopicConfig, error) {
	config := TopicConfig{DeleteRetention: -1}
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{cleanupPolicy, deleteRetention}},
	}
	response, err := c.Request(ctx, AnyBroker, request, 4)
	if err != nil {
		return config, err
	}
	for _, resource := range response.(*kmsg.DescribeConfigsResponse).Resources {
		if resource.ErrorCode != 0 {
			return config, fmt.Errorf("describe the configuration of topic %s: %w", name, kafka.Error(resource.ErrorCode))
		}
		for _, entry := range resource.Configs {
			switch {
			case entry.Value == nil:
			case entry.Name == cleanupPolicy:
				config.Cleanup = CleanupPolicy(*entry.Value)
			case entry.Name == deleteRetention:
				millis, err := strconv.ParseInt(*entry.Value, 10, 64)
				if err != nil {
					return config, fmt.Errorf("%s of topic %s: %w", deleteRetention, name, err)
				}
				config.DeleteRetention = time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
			}
		}
	}
	return config, nil
}
