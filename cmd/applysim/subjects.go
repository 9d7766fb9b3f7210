package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/applysim/applysim/sim/subject"
	"github.com/applysim/applysim/sim/upgrade"
)

const subjectUsage = "what to test: builtin, kubectl, helm, helm3, plain (the applier of upgrade), or the path of a subject file"

func isSubjectFile(name string) bool {
	prefix, _, _ := strings.Cut(name, "=")
	return prefix != upgrade.PlainSubject && !slices.Contains([]string{"builtin", "kubectl", "helm", "helm3"}, name)
}

func openSubject(ctx context.Context, name string) (subject.Subject, error) {
	if prefix, manager, _ := strings.Cut(name, "="); prefix == upgrade.PlainSubject {
		return upgrade.Plain(manager), nil
	}
	switch name {
	case "builtin":
		return subject.Builtin(), nil
	case "kubectl":
		return subject.Kubectl(ctx)
	case "helm":
		return subject.Helm(ctx)
	case "helm3":
		return subject.Helm3(ctx)
	}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return subject.Subject{}, fmt.Errorf("--subject %q is not builtin, kubectl, helm, helm3 or plain, and there is no such file", name)
	}
	return subject.Load(ctx, name)
}
