package service

import (
	"errors"
	"fmt"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/service/blob"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/recovery"
)

// isFatal reports that a member must stop. Credentials that worked once may work again, so they are not among these.
func isFatal(err error) bool {
	return connect.Refused(err) || isGap(err) || errors.Is(err, blob.ErrDenied) || errors.Is(err, checkpoint.ErrTooNew) ||
		errors.As(err, new(*publish.ForeignError)) || errors.As(err, new(*recovery.OriginError))
}

func isGap(err error) bool {
	return errors.As(err, new(*consumer.GapError)) || errors.As(err, new(*intake.MissedDeletesError))
}

// WithRemedy adds the ways out to an error that stops the member.
func WithRemedy(err error) error {
	switch {
	case isGap(err):
		if errors.As(err, new(*intake.MissedDeletesError)) {
			err = fmt.Errorf("%w (if every input is only compacted, removing this member's checkpoints is enough: it then reads them anew)", err)
		}
		return fmt.Errorf(`%[1]w. The graph would be incomplete, so Treeline stops. The ways out:
  - copy a checkpoint from past the gap, if another member has one, into %[2]sSTATE_DIR
  - start from a dump of the edges: set %[2]sBOOTSTRAP_FILE
  - keep the graph as it was before the gap: run "treeline export --out graph.jsonl", then set %[2]sBOOTSTRAP_FILE=graph.jsonl and %[2]sSTART_FROM=earliest
  - keep only what the topics still hold: set %[2]sSTART_FROM to a time, or to earliest or latest if the graph did not begin with that
For all but the first, stop every member and remove its checkpoints`, err, config.Prefix)
	case errors.As(err, new(*recovery.OriginError)):
		return fmt.Errorf("%[1]w. To join it, replace the checkpoints in %[2]sSTATE_DIR with one of another member, and use that member's settings. "+
			"To replace it, stop all members, remove their checkpoints, and set %[2]sSTART_FROM or %[2]sBOOTSTRAP_FILE", err, config.Prefix)
	case errors.As(err, new(*publish.ForeignError)):
		return fmt.Errorf("%w. Give this deployment its own %sNAME; or, if the other is gone for good, delete its keys", err, config.Prefix)
	case connect.Refused(err):
		return fmt.Errorf("%w. docs/security.md lists the ACLs that Treeline needs", err)
	default:
		return err
	}
}
