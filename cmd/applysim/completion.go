package main

import (
	"slices"
	"strings"

	"github.com/applysim/applysim/reports"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/scenario"
)

// addCompletions tells the shell the values of the flags that several commands share.
func addCompletions(root *cobra.Command) {
	var formats []string
	for _, format := range reports.JSON.Choices() {
		formats = append(formats, format+"=")
	}
	for _, command := range root.Commands() {
		backends, strategies := []string{"memory", "envtest", "both"}, scenario.Strategy("").Choices()
		switch command.Name() {
		case "serve":
			backends = backends[:2]
		case "upgrade":
			strategies = []string{string(scenario.ClientSide), string(scenario.ServerSide)}
		case "run", "lint", "list":
			command.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
		}
		for flag, complete := range map[string]cobra.CompletionFunc{
			"backend":       oneOf(cobra.ShellCompDirectiveNoFileComp, backends...),
			"strategy":      oneOf(cobra.ShellCompDirectiveNoFileComp, strategies...),
			"from-strategy": oneOf(cobra.ShellCompDirectiveNoFileComp, strategies...),
			"kubernetes":    oneOf(cobra.ShellCompDirectiveNoFileComp, backend.Latest.Choices()...),
			"allow":         oneOf(cobra.ShellCompDirectiveNoFileComp, allowable()...),
			"profile":       oneOf(cobra.ShellCompDirectiveNoFileComp, scenarios.Profile("").Choices()...),
			"subject":       oneOf(cobra.ShellCompDirectiveDefault, subjectNames()...),
			"report":        oneOf(cobra.ShellCompDirectiveNoSpace, formats...),
			"name":          fromScenarios(func(each listed) []string { return []string{each.Name + "\t" + oneLine(each.About)} }),
			"tag":           fromScenarios(func(each listed) []string { return append([]string{each.Level}, each.Tags...) }),
		} {
			if command.Flags().Lookup(flag) != nil {
				_ = command.RegisterFlagCompletionFunc(flag, complete) // It fails only where the command has its own.
			}
		}
	}
}

func oneOf(directive cobra.ShellCompDirective, values ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !strings.HasPrefix(value, typed) }), directive
	}
}

// fromScenarios offers words from the paths typed so far, or else from the catalogue.
func fromScenarios(wordsOf func(listed) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, paths []string, typed string) ([]string, cobra.ShellCompDirective) {
		cases, _ := new(selection).load(paths) // A file with faults offers nothing.
		var words []string
		for _, each := range byScenario(cases) {
			words = append(words, wordsOf(each)...)
		}
		// Completion scripts hand words back to the shell, so only plain ones are offered.
		words = slices.DeleteFunc(words, func(word string) bool {
			value, _, _ := strings.Cut(word, "\t")
			return shellQuote(value) != value
		})
		slices.Sort(words)
		return oneOf(cobra.ShellCompDirectiveNoFileComp, slices.Compact(words)...)(command, paths, typed)
	}
}
