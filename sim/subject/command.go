package subject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/scenario"
)

// A command is the applier and the waiter of a subject file.
type command struct {
	launcher
	name, folder      string
	recipes           map[scenario.Strategy]recipe
	wholeSet          bool
	workspace         workspace
	wait, waitDeleted argv
}

func (c *command) Apply(ctx context.Context, request ApplyRequest) ([]Claim, error) {
	r, known := c.recipes[request.Strategy]
	if !known {
		return nil, fmt.Errorf("%s has no %s apply: %w", c.name, request.Strategy, errors.ErrUnsupported)
	}
	objects := request.Objects
	if _, prunes := r.Options[prune]; c.wholeSet && prunes && !request.Prune && (request.Inventory != "" || len(r.Options[prune]) == 0) {
		objects, request.Prune = slices.Concat(request.Earlier, objects), true
	}
	extra, err := r.argumentsFor(request)
	if err != nil {
		return nil, fmt.Errorf("%s %w", c.name, err)
	}
	given := values{
		"namespace": {request.Namespace}, "fieldManager": {request.FieldManager},
		"strategy": {string(request.Strategy)}, "inventory": {cmp.Or(request.Inventory, Inventory)},
	}
	var missing []*unstructured.Unstructured
	if r.Create != nil {
		if objects, missing, err = splitByExistence(ctx, request.Cluster, objects); err != nil {
			return nil, err
		}
	}
	if len(missing) > 0 {
		if err := c.run(ctx, request.Cluster, slices.Concat(r.Create, extra), given, missing); err != nil || len(objects) == 0 {
			return nil, err
		}
	}
	return nil, c.run(ctx, request.Cluster, slices.Concat(r.Apply, extra), given, objects)
}

func (r recipe) argumentsFor(request ApplyRequest) (extra argv, err error) {
	asked := map[option]bool{
		force: request.Force, recreate: request.Recreate, allowDataLoss: request.AllowDataLoss,
		prune: request.Prune, dryRun: request.DryRun, createNamespace: request.CreateNamespace,
	}
	for _, name := range allOptions {
		if arguments, offered := r.Options[name]; asked[name] && !offered {
			return nil, fmt.Errorf("has no %s with %s: %w", name, request.Strategy, errors.ErrUnsupported)
		} else if asked[name] {
			extra = append(extra, arguments...)
		}
	}
	for _, set := range r.Incompatible {
		if !slices.ContainsFunc(set, func(name option) bool { return !asked[name] }) {
			return nil, fmt.Errorf("cannot combine %v with %s: %w", set, request.Strategy, errors.ErrUnsupported)
		}
	}
	return extra, nil
}

// Wait runs the command once for each namespace, since few tools take objects from several.
func (c *command) Wait(ctx context.Context, request WaitRequest) error {
	line := c.wait
	if request.Deleted {
		line = c.waitDeleted
	}
	if line == nil {
		return fmt.Errorf("%s has no command for this wait: %w", c.name, errors.ErrUnsupported)
	}
	byNamespace := map[string][]Target{}
	for _, target := range request.Objects {
		namespace := cmp.Or(target.Namespace, request.Namespace)
		byNamespace[namespace] = append(byNamespace[namespace], target)
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		given := values{"namespace": {namespace}}
		for _, target := range byNamespace[namespace] {
			given["objects"] = append(given["objects"], strings.ToLower(target.GroupKind().String())+"/"+target.Name)
		}
		if err := c.run(ctx, request.Cluster, line, given, manifestsOf(byNamespace[namespace])); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) run(ctx context.Context, cluster Cluster, line argv, given values, objects []*unstructured.Unstructured) error {
	return c.within(cluster, func(box sandbox) error {
		if err := c.workspace.fill(box, objects); err != nil {
			return err
		}
		all := values{"manifest": {box.path(c.workspace.manifest)}, "kubeconfig": {box.path(kubeconfigName)}, "folder": {c.folder}}
		maps.Copy(all, given)
		args := line.expand(all)
		args[0], box.env = c.workspace.copyOf(args[0], box), expandValues(c.env, all)
		_, err := box.run(ctx, args)
		return err
	})
}

// manifestsOf gives each target as it was applied, or else no more than names it.
func manifestsOf(targets []Target) []*unstructured.Unstructured {
	manifests := make([]*unstructured.Unstructured, len(targets))
	for i, target := range targets {
		manifest := cmp.Or(target.Manifest.DeepCopy(), &unstructured.Unstructured{})
		if target.Manifest == nil {
			manifest.SetGroupVersionKind(target.GroupVersionKind)
			manifest.SetName(target.Name)
		}
		manifest.SetNamespace(target.Namespace)
		manifests[i] = manifest
	}
	return manifests
}

// splitByExistence counts an object of an unknown kind as missing, and leaves the refusal to the tool.
func splitByExistence(ctx context.Context, cluster Cluster, objects []*unstructured.Unstructured) (existing, missing []*unstructured.Unstructured, err error) {
	mapper, err := object.NewMapper(cluster.Config)
	if err != nil {
		return nil, nil, &HarnessError{err}
	}
	for _, each := range objects {
		resource, served := mapper.ByKind(each.GroupVersionKind())
		if err = mapper.Err(); served {
			id := mapper.Identify(each.GroupVersionKind(), each.GetNamespace(), each.GetName(), cluster.Namespace)
			_, err = mapper.Client(resource, id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
		}
		switch {
		case err != nil && !apierrors.IsNotFound(err):
			return nil, nil, err
		case err == nil && served:
			existing = append(existing, each)
		default:
			missing = append(missing, each)
		}
	}
	return existing, missing, nil
}
