package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/applysim/applysim/sim/scenario"
)

//go:embed init.yaml
var firstScenario string

var (
	scenarioFile = regexp.MustCompile(`(?i)^([^.].*)\.scenario\.ya?ml$`)
	yamlFile     = regexp.MustCompile(`(?i)\.ya?ml$`)
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER | NAME.scenario.yaml]",
		Short: "Write a small scenario that passes, to start from",
		Long:  "Write a small scenario that passes, by default to first.scenario.yaml. No file is ever overwritten.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := filepath.Join(args...)
			if !yamlFile.MatchString(path) {
				path = filepath.Join(path, "first.scenario.yaml")
			}
			if err := writeFirstScenario(path); err != nil {
				return err
			}
			if strings.HasPrefix(path, "-") {
				path = "./" + path
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "Wrote a scenario. Replay it with:\n  applysim run %s\n", shellWord(path))
			return err
		},
	}
}

func writeFirstScenario(path string) error {
	name := scenarioFile.FindStringSubmatch(filepath.Base(path))
	if name == nil {
		return &scenario.Error{File: path, Cause: "a search of its folder would miss this file; name it as in web.scenario.yaml"}
	}
	text := strings.Replace(firstScenario, "name: first\n", "name: "+strconv.Quote(name[1])+"\n", 1)
	if _, err := scenario.Parse(path, []byte(text)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return &scenario.Error{File: path, Cause: "the file exists; give another name, as in applysim init web.scenario.yaml"}
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
