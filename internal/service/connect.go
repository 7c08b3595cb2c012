package service

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/kafkaclient"
)

// connect waits for both servers and for the input topics. It creates Treeline's own topics only once Redis has
// shown that the name is not another deployment's.
func (s *Service) connect(ctx context.Context, publisher *publish.Publisher) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if _, err := s.readMeta(ctx, publisher); err != nil {
			return err
		}
		return s.await(ctx, partGroup, func() error { return s.kafkaError(s.ensureTopics(ctx)) })
	})
	tasks.Go(func() error {
		return s.await(ctx, partInput, func() error {
			_, err := s.describeInputs(ctx)
			return s.kafkaError(err)
		})
	})
	return tasks.Wait()
}

// await tries until it succeeds, or the fault is one that waiting will not cure.
func (s *Service) await(ctx context.Context, part part, try func() error) error {
	for failures := 1; ; failures++ {
		err := try()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if isFatal(err) || connect.Unauthenticated(err) || s.options.dryRun {
			return err
		}
		s.monitor.report(part, err)
		if err == nil {
			return nil
		}
		retry.Sleep(ctx, retry.Backoff(min(failures, 5)))
	}
}

func (s *Service) readMeta(ctx context.Context, publisher *publish.Publisher) (meta publish.Meta, err error) {
	err = s.await(ctx, partPublish, func() (err error) {
		meta, err = publisher.ReadMeta(ctx)
		return err
	})
	return meta, err
}

func (s *Service) describeInputs(ctx context.Context) (map[string]kafkaclient.Topic, error) {
	topics, err := s.kafka.Describe(ctx, s.cfg.KafkaTopics...)
	if err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(slices.Clone(s.cfg.KafkaTopics), func(name string) bool { return topics[name].Leaders != nil })
	if len(missing) > 0 {
		return nil, &consumer.MissingTopicError{Topic: strings.Join(missing, ", ")}
	}
	return topics, nil
}

func (s *Service) ensureTopics(ctx context.Context) error {
	for _, own := range connect.OwnTopics(s.cfg) {
		partitions := kafkaclient.DefaultPartitions
		if own.Name == s.cfg.OutputTopic && s.cfg.Shards > 1 {
			partitions = s.cfg.Shards
		}
		topic, err := s.kafka.EnsurePartitionedTopic(ctx, own.Name, own.Cleanup, partitions)
		if err != nil {
			return err
		}
		if partitions > 1 && len(topic.Leaders)%partitions != 0 {
			s.log.Warn("each member must read what the others write, since the output topic's partitions are no multiple of the shards",
				"topic", own.Name, "partitions", len(topic.Leaders), "shards", s.cfg.Shards)
		}
		// Now, and not at the first bad record or takeover.
		if err := topic.CheckACLs(own.Name, own.Operations...); err != nil {
			return err
		}
		if own.Cleanup == kafkaclient.Compact {
			s.checkCompacted(ctx, own.Name)
		}
	}
	return nil
}

func (s *Service) checkCompacted(ctx context.Context, topic string) {
	described, err := s.kafka.TopicConfig(ctx, topic)
	switch {
	case err != nil:
		s.log.Info("cannot tell whether the topic is compacted", "topic", topic, "error", err)
	case described.Cleanup != kafkaclient.Compact:
		s.log.Warn("the topic is not only compacted, so retention will delete records that still count: set its cleanup.policy to compact",
			"topic", topic, "cleanup.policy", described.Cleanup)
	}
}
