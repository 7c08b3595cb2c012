package cli

import (
	"context"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/connect"
	"example.com/treeline/kafkaclient"
)

func (a *app) trackCommand() *cobra.Command {
	return a.controlCommand(event.Track, &cobra.Command{
		Use:   "track ID...",
		Short: "Have the service publish these nodes' vectors",
		Long: `Track adds nodes to the subset, through the control topic. Each has its vector after the
next window, or as soon as it has an edge. This outlasts restarts and an edited subset file.
An id carries its prefix, if it has one.`,
		Example: "  treeline track alice bob\n  treeline track -- -17",
	})
}

func (a *app) untrackCommand() *cobra.Command {
	return a.controlCommand(event.Untrack, &cobra.Command{
		Use:   "untrack ID...",
		Short: "Have the service drop these nodes' vectors",
		Long: `Untrack takes nodes out of the subset, through the control topic, even if the subset file or
TREELINE_TRACK_MATCH names them. Their keys go after the next window; their edges stay in the graph.`,
		Example: "  treeline untrack alice",
	})
}

func (a *app) controlCommand(op event.Op, cmd *cobra.Command) *cobra.Command {
	cmd.GroupID, cmd.Args = groupServe, cobra.MinimumNArgs(1)
	cmd.RunE = a.action(func(ctx context.Context, ids []string) error {
		if a.cfg.ControlTopic == "" {
			return usagef("%s needs the control topic, and %sCONTROL_TOPIC is none", cmd.Name(), config.Prefix)
		}
		for _, id := range ids {
			if err := event.CheckID(id); err != nil {
				return usagef("%s: %w; nothing was sent", event.Quote(id), err)
			}
		}
		client, err := connect.NewKafka(a.cfg)
		if err != nil {
			return usageError{err}
		}
		defer client.Close()
		if err := a.sendControl(ctx, client, op, ids); err != nil {
			return connect.KafkaError(a.cfg, err)
		}
		_, err = fmt.Fprintf(a.stdout, "ids sent to %s to %s: %d\n", a.cfg.ControlTopic, cmd.Name(), len(ids))
		return err
	})
	return cmd
}

func (a *app) sendControl(ctx context.Context, client *kafkaclient.Client, op event.Op, ids []string) error {
	topic, err := client.EnsureTopic(ctx, a.cfg.ControlTopic, kafkaclient.Compact)
	if err != nil {
		return err
	}
	partitionOf, messages := topic.Partitioner(), map[int][]kafka.Message{}
	for _, id := range ids {
		partition := partitionOf([]byte(id))
		messages[partition] = append(messages[partition], kafka.Message{Key: codec.ControlKey(op, id), Value: codec.EncodeControl(op, id)})
	}
	for partition, messages := range messages {
		writer := client.NewPartitionWriter(a.cfg.ControlTopic, partition)
		writer.DuplicatesAreHarmless = true
		if _, err := writer.Write(ctx, messages); err != nil {
			return err
		}
	}
	return nil
}
