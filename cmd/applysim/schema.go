package main

import (
	"github.com/spf13/cobra"

	"github.com/applysim/applysim/sim/scenario"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenario files, for editors",
		Long: `Print the JSON Schema of scenario files. An editor with the YAML language server then
completes and explains keys in any file that starts with this line:

  # yaml-language-server: $schema=scenario.schema.json`,
		Example:           "  applysim schema > scenario.schema.json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := command.OutOrStdout().Write(scenario.JSONSchema())
			return err
		},
	}
}
