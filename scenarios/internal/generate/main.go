// Generate writes the scenarios that are derived from the API server's schemas, and those that are too large to write by hand.
// Its argument is the folder of the catalogue. docs/catalogue.md explains the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

func main() {
	klog.SetLogger(logr.Discard())
	debug.SetGCPercent(800) // The heap is small, and nearly all garbage.
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: generate FOLDER")
		os.Exit(2)
	}
	made, gaps := generate(context.Background(), os.Args[1])
	if err := errors.Join(gaps, made.write(os.Args[1])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// generate returns the files even if some fields are not covered, which is an error.
func generate(ctx context.Context, folder string) (files, error) {
	given, err := readHints(filepath.Join(folder, "internal", "generate", "seeds.yaml"))
	if err != nil {
		return nil, err
	}
	d, err := deriveFields(ctx, folder, given)
	if err != nil {
		return nil, err
	}
	made, err := largeSets(d.oneOfEachKind(given.Topics))
	if err != nil {
		return nil, err
	}
	for _, each := range given.Topics {
		maps.Copy(made, filesOf(each, d.trips[each.Name]))
	}
	made[ledgerFile], err = d.ledger(given.origin)
	return made, err
}
