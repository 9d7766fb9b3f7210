package main

import (
	"context"
	"fmt"

	"github.com/applysim/applysim/sim/subject"
)

const subjectUsage = "what to test: builtin"

func openSubject(_ context.Context, name string) (subject.Subject, error) {
	if name != "builtin" {
		return subject.Subject{}, fmt.Errorf("--subject %q is not builtin", name)
	}
	return subject.Builtin(), nil
}
