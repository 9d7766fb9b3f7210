package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/sim/scenario"
)

func lintCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lint PATH...",
		Short: "Check scenario files without running them",
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("give the scenario files or folders to check, as in: applysim lint scenarios")
			}
			return nil
		},
		RunE: func(command *cobra.Command, paths []string) error {
			loaded, err := scenario.Load(paths...)
			if err != nil {
				return err
			}
			for _, each := range loaded {
				if each.ChecksOnlyInvariants() {
					fmt.Fprintf(command.OutOrStdout(), "%s: note: every result is accepted, so only the invariants are checked\n", oneLine(each.File()))
				}
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "%d scenario(s), no faults\n", len(loaded))
			return err
		},
	}
}
