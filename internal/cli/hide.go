package cli

import (
	"github.com/spf13/cobra"

	"example.com/treeline/event"
)

func (a *app) hideCommand() *cobra.Command {
	return a.controlCommand(event.Hide, &cobra.Command{
		Use:   "hide ID...",
		Short: "Keep these nodes out of every list",
		Long: `Hide takes nodes out of all recommendation lists and the popular list, through the control
topic. Their edges still count, and they keep their own vectors and lists. This outlasts restarts.
An id carries its prefix, if it has one.`,
		Example: "  treeline hide item:hat item:boots",
	})
}

func (a *app) unhideCommand() *cobra.Command {
	return a.controlCommand(event.Unhide, &cobra.Command{
		Use:     "unhide ID...",
		Short:   "Let hidden nodes back into the lists",
		Example: "  treeline unhide item:hat",
	})
}
