package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	registrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/applysim/applysim/sim/memory/internal/baseline"
	"github.com/applysim/applysim/sim/memory/internal/registry"
	"github.com/applysim/applysim/sim/memory/internal/store"
)

var apiServiceResource = registrationv1.Resource("apiservices")

// automanaged is "true" on the APIServices that stand for custom resources.
const automanaged = "kube-aggregator.kubernetes.io/automanaged"

type apiServices struct {
	mu       sync.Mutex
	informer *store.Informer
}

func apiServiceName(version schema.GroupVersion) string { return version.Version + "." + version.Group }

// refuseAggregated fails a request that the real server would pass to another.
func (s *Server) refuseAggregated(version schema.GroupVersion) error {
	if !s.db.Touched(registry.GroupedPrefix(apiServiceResource)) {
		return nil
	}
	found, exists, err := s.apiServices.informer.GetIndexer().GetByKey(apiServiceName(version))
	if exists && found.(*registrationv1.APIService).Spec.Service != nil {
		return notModelledError(fmt.Sprintf("the aggregated server behind APIService %q", apiServiceName(version)))
	}
	return err
}

// keepAPIServices registers each custom group version, as kube-apiserver does.
// Few clients look, so it runs only in a cluster where one has.
func (s *Server) keepAPIServices(w http.ResponseWriter) {
	s.apiServices.mu.Lock()
	defer s.apiServices.mu.Unlock()
	client := s.dynamic().Resource(apiServiceResource.WithVersion("v1"))
	versions := s.crds.Catalogue().Versions()
	present := map[string]bool{}
	var errs []error
	for _, each := range s.apiServices.informer.GetIndexer().List() {
		service := each.(*registrationv1.APIService)
		present[service.Name] = true
		wanted := slices.ContainsFunc(versions, func(v baseline.Version) bool { return apiServiceName(v.GroupVersion) == service.Name })
		if service.Labels[automanaged] == "true" && service.DeletionTimestamp == nil && !wanted {
			errs = append(errs, client.Delete(s.base, service.Name, metav1.DeleteOptions{}))
		}
	}
	for _, version := range versions {
		if name := apiServiceName(version.GroupVersion); !present[name] {
			_, err := client.Create(s.base, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": registrationv1.SchemeGroupVersion.String(), "kind": "APIService",
				"metadata": map[string]any{"name": name, "labels": map[string]any{automanaged: "true"}},
				"spec":     map[string]any{"group": version.Group, "version": version.Version, "groupPriorityMinimum": 1000, "versionPriority": 100},
			}}, metav1.CreateOptions{})
			errs = append(errs, err)
		}
	}
	warn(w, errors.Join(errs...))
}
