package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/kafkaclient"
)

func (c *checker) kafkaError(err error) error {
	return unreachable(connect.KafkaError(c.cfg, err), "KAFKA_BROKERS")
}

// checkBrokers reports whether the cluster answers. It tries each broker at the address that it advertises.
func (c *checker) checkBrokers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	response, err := c.kafka.Request(ctx, kafkaclient.AnyBroker, request, 12)
	if err != nil {
		c.fail("Kafka", "%v", c.kafkaError(err))
		return false
	}
	brokers := response.(*kmsg.MetadataResponse).Brokers
	for _, broker := range brokers {
		if _, err := c.kafka.Request(ctx, broker.NodeID, request, 12); err != nil {
			c.fail("Kafka", "broker %d does not answer at %s:%d: %v\nThat address is from its advertised.listeners, and must work from here",
				broker.NodeID, broker.Host, broker.Port, err)
			return false
		}
	}
	c.ok("Kafka", "every broker answers (%d)", len(brokers))
	return true
}

// describe reports a topic that cannot be described or lacks an ACL, and then returns false.
func (c *checker) describe(ctx context.Context, name string, operations ...kafkaclient.Operation) (topic kafkaclient.Topic, exists, ok bool) {
	topics, err := c.kafka.Describe(ctx, name)
	topic, exists = topics[name]
	if err == nil && exists {
		err = topic.CheckACLs(name, operations...)
	}
	switch {
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		var words []string
		for _, operation := range operations {
			words = append(words, operation.String())
		}
		c.fail("topic "+name, "an ACL is missing: allow this user %s on the topic", strings.Join(words, " and "))
	case err != nil:
		c.fail("topic "+name, "%v", c.kafkaError(err))
	case slices.Contains(topic.Leaders, -1):
		c.fail("topic "+name, "partition %d has no leader: bring its brokers back", slices.Index(topic.Leaders, -1))
	default:
		return topic, exists, true
	}
	return topic, exists, false
}

// checkInputTopics returns those that can be read.
func (c *checker) checkInputTopics(ctx context.Context) map[string]kafkaclient.Topic {
	readable := map[string]kafkaclient.Topic{}
	for _, name := range c.cfg.KafkaTopics {
		topic, exists, ok := c.describe(ctx, name, kafkaclient.Read)
		if !ok {
			continue
		}
		if !exists {
			setting := "KAFKA_TOPICS"
			if prefix := c.settingsPrefix(name); prefix != "" {
				setting = prefix + "TOPIC"
			}
			c.fail("topic "+name, "it does not exist: create it, or correct its name in %s%s", config.Prefix, setting)
			continue
		}
		readable[name] = topic
		if _, err := c.kafka.TopicConfig(ctx, name); kafkaclient.Refused(err) {
			c.warn("topic "+name, "Treeline cannot tell whether it is compacted: allow this user DESCRIBE_CONFIGS on the topic")
			continue
		}
		c.ok("topic "+name, "it may be read; partitions: %d", len(topic.Leaders))
	}
	return readable
}

func (c *checker) checkOwnTopics(ctx context.Context) {
	for _, own := range connect.OwnTopics(c.cfg) {
		subject := "topic " + own.Name
		_, exists, ok := c.describe(ctx, own.Name, own.Operations...)
		if !ok {
			continue
		}
		if !exists {
			c.checkCreation(ctx, own)
			continue
		}
		described, err := c.kafka.TopicConfig(ctx, own.Name)
		if err == nil && own.Cleanup == kafkaclient.Compact && described.Cleanup != kafkaclient.Compact {
			c.warn(subject, "retention will delete records that still count: set its cleanup.policy to compact")
			continue
		}
		c.ok(subject, "it exists, and no ACL is missing")
	}
}

func (c *checker) checkCreation(ctx context.Context, own connect.OwnTopic) {
	subject := "topic " + own.Name
	switch err := c.kafka.CanCreate(ctx, own.Name, own.Cleanup); {
	case errors.Is(err, kafka.TopicAuthorizationFailed) || errors.Is(err, kafka.ClusterAuthorizationFailed):
		c.fail(subject, "it does not exist, and an ACL is missing: create it, or allow this user CREATE on the topic")
	case err != nil:
		c.fail(subject, "it does not exist, and cannot be created: %v\nCreate it yourself", err)
	default:
		c.ok(subject, "it will be created")
	}
}

// checkGroup sends the heartbeat of a member that does not exist, which takes the same ACL as joining. Some brokers
// look for the group before the ACL, so it asks for the group's offsets too.
func (c *checker) checkGroup(ctx context.Context) {
	group := c.cfg.KafkaGroup
	heartbeat, heartbeatErr := c.kafka.Request(ctx, kafkaclient.AnyBroker, &kmsg.HeartbeatRequest{Group: group, MemberID: "check"}, 4)
	offsets, offsetsErr := c.kafka.Request(ctx, kafkaclient.AnyBroker, &kmsg.OffsetFetchRequest{Group: group}, 5)
	const denied = int16(kafka.GroupAuthorizationFailed)
	switch err := cmp.Or(heartbeatErr, offsetsErr); {
	case err != nil:
		c.fail("group "+group, "%v", c.kafkaError(err))
	case heartbeat.(*kmsg.HeartbeatResponse).ErrorCode == denied || offsets.(*kmsg.OffsetFetchResponse).ErrorCode == denied:
		c.fail("group "+group, "an ACL is missing: allow this user READ on the group")
	default:
		c.ok("group "+group, "it may be joined")
	}
}
