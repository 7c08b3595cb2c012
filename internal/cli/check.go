package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/treeline/internal/check"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check",
		GroupID: groupServe,
		Short:   "Try the settings against the servers and the newest records, and change nothing",
		Long: `Check is for the minute before a deployment. Give it the settings of the service. It reaches each
server, tries each ACL that it can without writing, shows the newest records of each input with the
edges that they would become, looks for a gap, and estimates the memory.

Each line starts with ok, warn, FAIL or skip. The exit status is 1 if any is FAIL.`,
		Example: "  treeline check && treeline run",
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			failures, err := check.Run(ctx, a.cfg, a.stdout)
			switch {
			case err != nil:
				return usageError{err}
			case ctx.Err() != nil:
				return ctx.Err()
			case failures > 0:
				return fmt.Errorf("checks that failed: %d", failures)
			}
			return nil
		}),
	}
}
