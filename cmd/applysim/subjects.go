package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade"
)

type opener func(context.Context) (subject.Subject, error)

func adjusted(open opener, adjust func(subject.Subject) subject.Subject) opener {
	return func(ctx context.Context) (subject.Subject, error) {
		opened, err := open(ctx)
		return adjust(opened), err
	}
}

// namedSubjects are what --subject takes in place of a file. The applier of upgrade also takes "=MANAGER".
var namedSubjects = map[string]opener{
	"builtin":            func(context.Context) (subject.Subject, error) { return subject.Builtin(), nil },
	upgrade.PlainSubject: func(context.Context) (subject.Subject, error) { return upgrade.Plain(""), nil },
	"kubectl":            subject.Kubectl,
	"helm":               subject.Helm,
	"helm-wait":          adjusted(subject.Helm, subject.HelmWait),
	"helm-atomic":        adjusted(subject.Helm, subject.HelmAtomic),
	"helm3":              subject.Helm3,
	"helm3-wait":         adjusted(subject.Helm3, subject.HelmWait),
	"helm3-atomic":       adjusted(subject.Helm3, subject.HelmAtomic),
}

func subjectNames() []string { return slices.Sorted(maps.Keys(namedSubjects)) }

var subjectUsage = "what to test: " + strings.Join(subjectNames(), ", ") + " (the applier of upgrade), or the path of a subject file"

func isSubjectFile(name string) bool {
	return namedSubjects[name] == nil && !strings.HasPrefix(name, upgrade.PlainSubject+"=")
}

func openSubject(ctx context.Context, name string) (subject.Subject, error) {
	if manager, isPlain := strings.CutPrefix(name, upgrade.PlainSubject+"="); isPlain {
		return upgrade.Plain(manager), nil
	}
	if open := namedSubjects[name]; open != nil {
		return open(ctx)
	}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return subject.Subject{}, fmt.Errorf("--subject %q is not one of %s, and there is no such file", name, strings.Join(subjectNames(), ", "))
	}
	return subject.Load(ctx, name)
}
