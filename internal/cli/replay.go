package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/replay"
)

func (a *app) deadLettersCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "dead-letters",
		GroupID: groupServe,
		Short:   "List the bad records, to correct and replay",
		Long: `Dead-letters prints the dead-letter topic as JSON Lines: where each record stood, why it
could not be used, and its value. "treeline replay" takes these lines.`,
		Example: `  treeline dead-letters > letters.jsonl`,
		Args:    cobra.NoArgs,
		RunE:    a.action(func(ctx context.Context, _ []string) error { return a.listDeadLetters(ctx) }),
	}
}

func (a *app) listDeadLetters(ctx context.Context) error {
	if a.cfg.DeadLetterTopic == "" {
		return usagef("%sDEAD_LETTER_TOPIC is none", config.Prefix)
	}
	client, err := connect.NewKafka(a.cfg)
	if err != nil {
		return usageError{err}
	}
	defer client.Close()
	return connect.KafkaError(a.cfg, replay.List(ctx, client, a.cfg.DeadLetterTopic, a.stdout))
}

func (a *app) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "replay FILE",
		GroupID: groupServe,
		Short:   "Apply corrected dead letters",
		Long: `Replay produces the letters of FILE, as "treeline dead-letters" prints them, to the input
topics again. Correct their values first, or the settings that could not read them.

It reads the input topics from each letter's record on, and skips a letter that would undo
a later change or was replayed before. Give it the settings of the service. The exit status
is 1 if a letter is still bad, or if retention has removed its record.`,
		Example: `  treeline replay letters.jsonl
  treeline dead-letters | treeline replay -`,
		Args: cobra.ExactArgs(1),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would happen, and produce nothing")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error { return a.replayLetters(ctx, args[0], *dryRun) })
	return cmd
}

func (a *app) replayLetters(ctx context.Context, path string, dryRun bool) error {
	letters, err := a.readLetters(path)
	if err != nil {
		return fmt.Errorf("%s: %w; nothing was sent", path, err)
	}
	client, err := connect.NewKafka(a.cfg)
	if err != nil {
		return usageError{err}
	}
	defer client.Close()
	decoding, err := connect.CodecOptions(ctx, a.cfg)
	if err != nil {
		return usageError{err}
	}
	options := replay.Options{Kafka: client, Topics: a.cfg.KafkaTopics, Codec: decoding, DryRun: dryRun}
	outcomes, err := replay.Run(ctx, options, letters)
	if err != nil {
		return connect.KafkaError(a.cfg, err)
	}
	refused := 0
	for _, outcome := range outcomes {
		verdict := "replayed"
		switch {
		case outcome.Err != nil:
			verdict = "refused: " + outcome.Err.Error()
			refused++
		case outcome.Skipped != "":
			verdict = "skipped: " + outcome.Skipped
		case dryRun:
			verdict = "would be replayed"
		}
		if _, err := fmt.Fprintln(a.stdout, outcome.Origin, verdict); err != nil {
			return err
		}
	}
	if refused > 0 {
		return fmt.Errorf("%d of %d letters were refused", refused, len(outcomes))
	}
	return nil
}

func (a *app) readLetters(path string) ([]replay.Letter, error) {
	if path == "-" {
		return replay.ReadLetters(a.stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return replay.ReadLetters(file)
}
