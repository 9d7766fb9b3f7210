package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/applysim/applysim/cmd/applysim/internal/script"
	"github.com/applysim/applysim/sim/scenario"
)

//go:embed init_script.tmpl
var scriptTemplates string

// scriptFiles is what the templates are filled from.
type scriptFiles struct {
	script.Traits
	Name    string
	Command []string
	// Copy is the script's path if it must run from a copy.
	Copy string
}

func initScript(out io.Writer, path, where string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return &scenario.Error{File: path, Cause: "--script takes the file of a script"}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return &scenario.Error{File: path, Cause: errors.Unwrap(err).Error()}
	}
	name := filepath.Base(path)
	scenarioFilePath := scenarioPath(where, cmp.Or(strings.TrimLeft(strings.TrimSuffix(name, filepath.Ext(name)), "."), "deploy"))
	subjectFile := filepath.Join(filepath.Dir(scenarioFilePath), scenarioFile.ReplaceAllString(filepath.Base(scenarioFilePath), "${1}.subject.yaml"))
	relative, err := relativeTo(filepath.Dir(scenarioFilePath), path)
	if err != nil {
		return err
	}
	files := describeScript(string(text), relative, info.Mode()&0o100 != 0)
	templates := template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(scriptTemplates))
	var scenarioText, subjectText strings.Builder
	if err := errors.Join(templates.ExecuteTemplate(&scenarioText, "scenario", files), templates.ExecuteTemplate(&subjectText, "subject", files)); err != nil {
		return err
	}
	if err := writeScenario(scenarioFilePath, scenarioText.String()); err != nil {
		return err
	}
	if err := writeNew(subjectFile, subjectText.String()); err != nil {
		return errors.Join(err, os.Remove(scenarioFilePath))
	}
	_, err = fmt.Fprintf(out, "Wrote a scenario, and a subject file with guesses about the script. Check the subject file, then run the script with:\n  applysim run %s --subject %s\n",
		quotedPath(scenarioFilePath), quotedPath(subjectFile))
	return err
}

func relativeTo(folder, path string) (string, error) {
	from, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	to, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(from, to)
	return filepath.ToSlash(relative), err
}

// describeScript takes the script's path from the subject file's folder.
func describeScript(text, path string, executable bool) scriptFiles {
	files := scriptFiles{Traits: script.Read(text, path), Name: filepath.Base(path)}
	program := "{folder}/" + path
	if files.LooksBesideItself && filepath.IsLocal(path) {
		files.Copy, program = path, path
	}
	if files.Command = []string{files.Interpreter, program}; executable && strings.HasPrefix(text, "#!") {
		files.Command = []string{"./" + path}
	}
	files.Command = append(files.Command, files.Arguments...)
	return files
}
