package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/kafkaclient"
)

// connect waits for both servers and for the input topics. It creates Treeline's own topics only once Redis has
// shown that the name is not another deployment's.
func (s *Service) connect(ctx context.Context, publisher *publish.Publisher) (inputs map[string]kafkaclient.Topic, published publish.Meta, err error) {
	readMeta := func(ctx context.Context) error {
		return s.await(ctx, partPublish, func() (err error) {
			published, err = publisher.ReadMeta(ctx)
			return err
		})
	}
	group, both := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := readMeta(both); err != nil {
			return err
		}
		return s.await(both, partGroup, func() error { return connect.KafkaError(s.cfg, s.ensureTopics(both)) })
	})
	group.Go(func() error {
		return s.await(both, partInput, func() (err error) {
			inputs, err = s.describeInputs(both)
			return connect.KafkaError(s.cfg, err)
		})
	})
	if err := group.Wait(); err != nil {
		return nil, published, err
	}
	err = readMeta(ctx) // the wait for Kafka may have been long
	return inputs, published, err
}

// await tries until it succeeds, or the fault is one that waiting will not cure.
func (s *Service) await(ctx context.Context, part string, try func() error) error {
	for failures := 1; ; failures++ {
		err := try()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if final(err) || connect.Unauthenticated(err) {
			return err
		}
		if s.monitor.report(part, err); err == nil {
			return nil
		}
		retry.Sleep(ctx, retry.Backoff(min(failures, 5)))
	}
}

// final reports that a member must stop. Credentials that worked once may work again, so they are not among these.
func final(err error) bool {
	return connect.Refused(err) || errors.As(err, new(*publish.ForeignError)) || errors.As(err, new(*consumer.GapError)) ||
		errors.As(err, new(*originError))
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
	for _, own := range []struct {
		name    string
		cleanup kafkaclient.CleanupPolicy
		rights  []kafkaclient.Operation
	}{
		{s.cfg.OutputTopic, kafkaclient.Compact, []kafkaclient.Operation{kafkaclient.Read, kafkaclient.Write}},
		{s.cfg.ControlTopic, kafkaclient.Compact, []kafkaclient.Operation{kafkaclient.Read}},
		{s.cfg.DeadLetterTopic, kafkaclient.DefaultCleanup, []kafkaclient.Operation{kafkaclient.Write}},
	} {
		if own.name == "" {
			continue
		}
		topic, err := s.kafka.EnsureTopic(ctx, own.name, own.cleanup)
		if err == nil {
			err = topic.CheckACLs(own.name, own.rights...) // now, and not at the first bad record or takeover
		}
		if err != nil {
			return err
		}
		if own.cleanup == kafkaclient.Compact {
			s.checkCompacted(ctx, own.name)
		}
	}
	return nil
}

func (s *Service) checkCompacted(ctx context.Context, topic string) {
	switch topicConfig, err := s.kafka.TopicConfig(ctx, topic); {
	case err != nil:
		s.log.Info("cannot tell whether the topic is compacted", "topic", topic, "error", err)
	case topicConfig.Cleanup != kafkaclient.Compact:
		s.log.Warn("the topic is not only compacted, so retention will delete records that still count: set its cleanup.policy to compact",
			"topic", topic, "cleanup.policy", topicConfig.Cleanup)
	}
}

// withRemedy adds the ways out to an error that stops the member.
func withRemedy(cfg *config.Config, err error) error {
	switch {
	case errors.As(err, new(*consumer.GapError)):
		return fmt.Errorf(`%[1]w. The graph would be incomplete, so Treeline stops. The ways out:
  - copy a checkpoint from past the gap, if another member has one, into %[3]s
  - start from a dump of the edges: set %[2]sBOOTSTRAP_FILE
  - keep the graph as it was before the gap: run "treeline export --out graph.jsonl", then set %[2]sBOOTSTRAP_FILE=graph.jsonl and %[2]sSTART_FROM=earliest
  - keep only what the topics still hold: set %[2]sSTART_FROM to earliest, latest or a time, other than the value that the graph began with
For all but the first, stop every member and remove its checkpoints`, err, config.Prefix, cfg.StateDir)
	case errors.As(err, new(*publish.ForeignError)):
		return fmt.Errorf("%w. Give this deployment its own %sNAME; or, if the other is gone for good, delete its keys", err, config.Prefix)
	case connect.Refused(err):
		return fmt.Errorf("%w. docs/security.md lists the rights that Treeline needs", err)
	default:
		return err
	}
}
