package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/scenarios"
	"github.com/applysim/applysim/sim/replay"
)

// listed is a scenario, with those of its strategies that the filters chose.
type listed struct {
	Name       string              `json:"name"`
	File       string              `json:"file"`
	Level      string              `json:"level"`
	Strategies []string            `json:"strategies"`
	Tags       []string            `json:"tags,omitempty"`
	Profiles   []scenarios.Profile `json:"profiles,omitempty"`
	About      string              `json:"about,omitempty"`
}

func listCommand() *cobra.Command {
	var chosen selection
	var asJSON bool
	command := &cobra.Command{
		Use:   "list [PATH...]",
		Short: "List the scenarios that run would replay",
		Long:  "List the scenarios that run would replay, given the same paths and filters. With no path, list the built-in catalogue.",
		RunE: func(command *cobra.Command, paths []string) error {
			cases, err := chosen.load(paths)
			if err != nil {
				return err
			}
			if asJSON {
				encoder := json.NewEncoder(command.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(byScenario(cases))
			}
			return printList(command.OutOrStdout(), byScenario(cases))
		},
	}
	chosen.addFlags(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each scenario's file, tags and profiles too")
	return command
}

func byScenario(cases []replay.Case) (list []listed) {
	for i, c := range cases {
		if scn := c.Scenario; i == 0 || scn != cases[i-1].Scenario {
			list = append(list, listed{Name: scn.Name, File: scn.File(), Level: string(scn.Level), Tags: scn.Tags, About: scn.About})
		}
		last := &list[len(list)-1]
		last.Strategies = append(last.Strategies, string(c.Strategy))
		if profile := scenarios.ProfileOf(c.Scenario, c.Strategy); profile != "" && !slices.Contains(last.Profiles, profile) {
			last.Profiles = append(last.Profiles, profile)
		}
	}
	return list
}

func printList(out io.Writer, list []listed) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tLEVEL\tSTRATEGIES\tABOUT")
	for _, each := range list {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", oneLine(each.Name), each.Level, strings.Join(each.Strategies, ","), strings.TrimSpace(oneLine(each.About)))
	}
	return table.Flush()
}
