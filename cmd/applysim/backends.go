package main

import (
	"errors"
	"fmt"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory"
)

const backendUsage = "memory, envtest (a real kube-apiserver), or both to compare them"

// openBackends puts the real server last, which makes it the authority.
func openBackends(name string) ([]backend.Backend, error) {
	if name == "memory" {
		return []backend.Backend{memory.New()}, nil
	}
	if name != "envtest" && name != "both" {
		return nil, fmt.Errorf("--backend %q is not memory, envtest or both", name)
	}
	server, err := envtest.New(envtest.Options{})
	if err != nil {
		return nil, err
	}
	if name == "both" {
		return []backend.Backend{memory.New(), server}, nil
	}
	return []backend.Backend{server}, nil
}

func closeBackends(backends []backend.Backend) error {
	var faults []error
	for _, each := range backends {
		faults = append(faults, each.Close())
	}
	return errors.Join(faults...)
}
