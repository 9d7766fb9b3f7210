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
	var script string
	command := &cobra.Command{
		Use:   "init [FOLDER | NAME.scenario.yaml]",
		Short: "Write a small scenario to start from",
		Long: "Write a small scenario that passes, by default to first.scenario.yaml. With --script, write a subject file for\n" +
			"a deploy script and a scenario of three releases, both named after the script. No file is ever overwritten.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("script") {
				return initScript(command.OutOrStdout(), script, filepath.Join(args...))
			}
			path := scenarioPath(filepath.Join(args...), "first")
			if err := writeScenario(path, firstScenario); err != nil {
				return err
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "Wrote a scenario. Replay it with:\n  applysim run %s\n", quotedPath(path))
			return err
		},
	}
	command.Flags().StringVar(&script, "script", "", "also write a subject file for the deploy script in this `file`, which is read and not run")
	return command
}

func scenarioPath(fileOrFolder, name string) string {
	if yamlFile.MatchString(fileOrFolder) {
		return fileOrFolder
	}
	return filepath.Join(fileOrFolder, name+".scenario.yaml")
}

func quotedPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellQuote(path)
}

// writeScenario names a scenario called "first" after its file.
func writeScenario(path, text string) error {
	name := scenarioFile.FindStringSubmatch(filepath.Base(path))
	if name == nil {
		return &scenario.Error{File: path, Cause: "a search of its folder would miss this file; name it as in web.scenario.yaml"}
	}
	text = strings.Replace(text, "name: first\n", "name: "+strconv.Quote(name[1])+"\n", 1)
	if _, err := scenario.Parse(path, []byte(text)); err != nil {
		return err
	}
	return writeNew(path, text)
}

func writeNew(path, text string) error {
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
