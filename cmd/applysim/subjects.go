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

const subjectUsage = "what to test: builtin, kubectl, helm or helm3 (also with -wait or -atomic), plain (the applier of upgrade), or the path of a subject file"

func isSubjectFile(name string) bool {
	prefix, _, _ := strings.Cut(name, "=")
	return prefix != upgrade.PlainSubject && !slices.Contains([]string{"builtin", "kubectl", "helm", "helm-wait", "helm-atomic", "helm3", "helm3-wait", "helm3-atomic"}, name)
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
	case "helm-wait", "helm3-wait":
		helm, err := openSubject(ctx, strings.TrimSuffix(name, "-wait"))
		return subject.HelmWait(helm), err
	case "helm-atomic", "helm3-atomic":
		helm, err := openSubject(ctx, strings.TrimSuffix(name, "-atomic"))
		return subject.HelmAtomic(helm), err
	}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return subject.Subject{}, fmt.Errorf("--subject %q is not builtin, kubectl, helm, helm3 or plain, and there is no such file", name)
	}
	return subject.Load(ctx, name)
}
