package consumer

import (
	"context"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"example.com/treeline/kafkaclient"
)

// describe asks for the partitions of the sources and for their leaders.
func (s *Stream) describe(ctx context.Context) {
	names := make([]string, len(s.sources))
	for i, source := range s.sources {
		names[i] = source.Topic
	}
	s.inBackground(ctx, kafkaclient.AnyBroker, func() func() error {
		topics, err := s.client.Describe(ctx, names...)
		return func() error {
			if err != nil {
				return err
			}
			s.broker(kafkaclient.AnyBroker).notBefore = time.Now().Add(describeEvery)
			return s.applyMetadata(topics)
		}
	})
}

func (s *Stream) applyMetadata(topics map[string]kafkaclient.Topic) error {
	for _, source := range s.sources {
		if _, ok := topics[source.Topic]; !ok {
			return &MissingTopicError{source.Topic}
		}
	}
	var lastErr error
	for i := range s.sources {
		source, topic := &s.sources[i], topics[s.sources[i].Topic]
		if err := s.checkIdentity(source, topic); err != nil {
			return err
		}
		for index, leader := range topic.Leaders {
			if index == len(s.partitions[source.Topic]) {
				start := source.Offsets[index]
				s.partitions[source.Topic] = append(s.partitions[source.Topic],
					&partition{next: start, fetchFrom: start, end: -1, head: Record{Topic: source.Topic, Partition: index}})
				s.count++
			}
			p := s.partitions[source.Topic][index]
			p.leader, p.topicID = leader, topic.ID
			if leader < 0 {
				lastErr = fmt.Errorf("topic %s, partition %d: %w", source.Topic, index, kafka.LeaderNotAvailable)
			}
		}
	}
	s.described = true
	return lastErr
}

// checkIdentity makes sure that the topic is still the one that the source's offsets belong to.
func (s *Stream) checkIdentity(source *Source, topic kafkaclient.Topic) error {
	for index, offset := range source.Offsets {
		if index >= len(topic.Leaders) && offset > 0 && source.ID == "" && !source.BestEffort {
			return &GapError{Topic: source.Topic, Recreated: true} // a topic never loses partitions
		}
	}
	id := topic.ID.String()
	if id == "" {
		return nil
	}
	if source.ID != "" && source.ID != id {
		if !source.BestEffort {
			return &GapError{Topic: source.Topic, Recreated: true}
		}
		for _, p := range s.partitions[source.Topic] {
			if p.hasHead {
				return &MissingTopicError{source.Topic} // until what was fetched from the old one has been delivered
			}
		}
		s.count -= len(s.partitions[source.Topic])
		s.partitions[source.Topic], source.Offsets = nil, nil
	}
	source.ID = id
	return nil
}

// MissingTopicError says that a topic does not exist.
type MissingTopicError struct{ Topic string }

func (e *MissingTopicError) Error() string { return "topic " + e.Topic + " does not exist" }
