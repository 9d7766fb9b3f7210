package envtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	wipeTimeout = 30 * time.Second
	// wipeRounds allows for the server's own controllers, which may react to
	// one round by writing something.
	wipeRounds = 4
	// etcdBatch is etcd's default limit on operations in a transaction.
	etcdBatch = 128
	// informerGrace is for an event to travel from the server's watch cache to
	// its own admission plugins, which cannot be observed from outside.
	informerGrace = 100 * time.Millisecond
	wipePoll      = 2 * time.Millisecond
)

const (
	crdKeys        = "apiextensions.k8s.io/customresourcedefinitions/"
	apiServiceKeys = "apiregistration.k8s.io/apiservices/"
	// automanaged is the label on an APIService that the server made for a CRD.
	automanaged = `"kube-aggregator.kubernetes.io/automanaged":"true"`
)

// lingering resources outlive their deletion in the server's admission plugins:
// policies for a second, quotas and limit ranges for up to thirty. A server
// that has seen one is not used again.
var lingering = []string{
	"limitranges", "resourcequotas",
	"validatingadmissionpolicies", "validatingadmissionpolicybindings",
	"mutatingadmissionpolicies", "mutatingadmissionpolicybindings",
}

// informed maps the resources that admission and authorization read through
// informers to the path of their group.
var informed = map[string]string{
	"namespaces":                      "/api/v1",
	"serviceaccounts":                 "/api/v1",
	"storageclasses":                  "/apis/storage.k8s.io/v1",
	"priorityclasses":                 "/apis/scheduling.k8s.io/v1",
	"ingressclasses":                  "/apis/networking.k8s.io/v1",
	"servicecidrs":                    "/apis/networking.k8s.io/v1",
	"runtimeclasses":                  "/apis/node.k8s.io/v1",
	"mutatingwebhookconfigurations":   "/apis/admissionregistration.k8s.io/v1",
	"validatingwebhookconfigurations": "/apis/admissionregistration.k8s.io/v1",
	"rolebindings":                    "/apis/rbac.authorization.k8s.io/v1",
	"clusterrolebindings":             "/apis/rbac.authorization.k8s.io/v1",
}

var errTainted = errors.New("admission may remember an earlier cluster")

// lingersAt reports whether a URL path or an etcd key names a lingering resource.
func lingersAt(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return slices.Contains(lingering, part) })
}

// wipe returns nil only if the server again holds, byte for byte, what it held
// at start-up. It writes to etcd, where finalizers, terminating namespaces and
// immutable fields are no obstacle.
func (s *server) wipe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, wipeTimeout)
	defer cancel()
	var changed []string
	for range wipeRounds {
		stored, err := s.readStore(ctx)
		if err != nil {
			return err
		}
		changed = changedKeys(s.pristine.stored, stored)
		if s.tainted.Load() || slices.ContainsFunc(changed, lingersAt) {
			return errTainted
		}
		if len(changed) == 0 {
			return s.awaitGroups(ctx)
		}
		if err := s.awaitRegistered(ctx, stored, changed); err != nil {
			return err
		}
		if err := s.restore(ctx, stored, changed); err != nil {
			return err
		}
		if err := s.awaitUnregistered(ctx, stored, changed); err != nil {
			return err
		}
		if err := s.awaitInformers(ctx, changed); err != nil {
			return err
		}
	}
	return fmt.Errorf("the server keeps changing %s", strings.Join(changed, ", "))
}

// awaitRegistered waits for the server to make the APIService of each CRD that
// is about to go. One that it made later would appear in the next cluster.
func (s *server) awaitRegistered(ctx context.Context, stored map[string]string, keys []string) error {
	for _, key := range keys {
		if !strings.HasPrefix(key, crdKeys) {
			continue
		}
		var crd struct {
			Spec struct {
				Group    string
				Versions []struct {
					Name   string
					Served bool
				}
			}
		}
		if err := json.Unmarshal([]byte(stored[key]), &crd); err != nil {
			return fmt.Errorf("read %s: %w", key, err)
		}
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			if err := s.awaitKey(ctx, apiServiceKeys+version.Name+"."+crd.Spec.Group, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitUnregistered waits for the server to remove the APIServices of the CRDs
// that have gone. Discovery cannot tell: it may not have listed them yet.
func (s *server) awaitUnregistered(ctx context.Context, stored map[string]string, keys []string) error {
	for _, key := range keys {
		if _, pristine := s.pristine.stored[key]; pristine || !isAutomanaged(key, stored[key]) {
			continue
		}
		if err := s.awaitKey(ctx, key, false); err != nil {
			return err
		}
	}
	return nil
}

func isAutomanaged(key, value string) bool {
	return strings.HasPrefix(key, apiServiceKeys) && strings.Contains(value, automanaged)
}

func (s *server) awaitKey(ctx context.Context, key string, present bool) error {
	return wait.PollUntilContextCancel(ctx, wipePoll, true, func(ctx context.Context) (bool, error) {
		reply, err := s.etcd.Get(ctx, registry+key, clientv3.WithCountOnly())
		return err == nil && (reply.Count > 0) == present, err
	})
}

func (s *server) restore(ctx context.Context, stored map[string]string, keys []string) error {
	var crdDeletes, others []clientv3.Op
	for _, key := range keys {
		value, pristine := s.pristine.stored[key]
		switch {
		case pristine:
			others = append(others, clientv3.OpPut(registry+key, value))
		case isAutomanaged(key, stored[key]):
			// The server removes this once its CRD has gone. Were we first, it would make it again.
		case hasAnyPrefix(key, []string{crdKeys, apiServiceKeys}):
			// Last, so that no object outlives its CRD.
			crdDeletes = append(crdDeletes, clientv3.OpDelete(registry+key))
		default:
			others = append(others, clientv3.OpDelete(registry+key))
		}
	}
	for batch := range slices.Chunk(append(others, crdDeletes...), etcdBatch) {
		if _, err := s.etcd.Txn(ctx).Then(batch...).Commit(); err != nil {
			return fmt.Errorf("restore etcd: %w", err)
		}
	}
	return nil
}

// awaitInformers waits until the server's caches have seen keys restored.
func (s *server) awaitInformers(ctx context.Context, keys []string) error {
	listed := map[string]bool{}
	for _, key := range keys {
		resource, name, _ := strings.Cut(key, "/")
		_, pristine := s.pristine.stored[key]
		if resource == "namespaces" && !pristine {
			if err := s.awaitNamespaceGone(ctx, name); err != nil {
				return err
			}
		} else if group, read := informed[resource]; read && !listed[resource] {
			listed[resource] = true
			// A consistent list returns once the watch cache has caught up.
			if _, err := s.api.Discovery().RESTClient().Get().AbsPath(group, resource).DoRaw(ctx); err != nil {
				return err
			}
		}
	}
	if len(listed) > 0 {
		select {
		case <-time.After(informerGrace):
		case <-ctx.Done():
		}
	}
	return s.awaitGroups(ctx)
}

func (s *server) awaitNamespaceGone(ctx context.Context, name string) error {
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
	return wait.PollUntilContextCancel(ctx, wipePoll, true, func(ctx context.Context) (bool, error) {
		_, err := s.api.CoreV1().ConfigMaps(name).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsNotFound(err), nil
	})
}

func (s *server) awaitGroups(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, wipePoll, true, func(ctx context.Context) (bool, error) {
		groups, err := s.readGroups(ctx)
		return groups == s.pristine.groups, err
	})
}
