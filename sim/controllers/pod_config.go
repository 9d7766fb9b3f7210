package controllers

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"k8s.io/utils/ptr"
)

// A lack is a ConfigMap, Secret or key without which a pod cannot start.
type lack struct {
	// reason is the containers' reason for waiting. It is empty for a volume, which leaves them being created.
	reason, message string
}

// A need is a ConfigMap or Secret, and the keys of it, that a pod has not marked as optional.
type need struct {
	resource *resource
	name     string
	keys     []string
	reason   string
}

// needsOf gives volumes before variables, in the kubelet's order. It mounts only volumes that a container uses.
func needsOf(pod *corev1.Pod) []need {
	var needs []need
	add := func(r *resource, name string, optional *bool, reason string, items ...corev1.KeyToPath) {
		if ptr.Deref(optional, false) {
			return
		}
		n := need{resource: r, name: name, reason: reason}
		for _, item := range items {
			n.keys = append(n.keys, item.Key)
		}
		needs = append(needs, n)
	}
	mounted, _, _ := volumeutil.GetPodVolumeNames(pod, false)
	for _, volume := range pod.Spec.Volumes {
		switch {
		case !mounted.Has(volume.Name):
		case volume.ConfigMap != nil:
			add(configMaps, volume.ConfigMap.Name, volume.ConfigMap.Optional, "", volume.ConfigMap.Items...)
		case volume.Secret != nil:
			add(secrets, volume.Secret.SecretName, volume.Secret.Optional, "", volume.Secret.Items...)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if from := source.ConfigMap; from != nil {
					add(configMaps, from.Name, from.Optional, "", from.Items...)
				}
				if from := source.Secret; from != nil {
					add(secrets, from.Name, from.Optional, "", from.Items...)
				}
			}
		}
	}
	const reason = "CreateContainerConfigError"
	for container := range podutil.ContainerIter(&pod.Spec, podutil.InitContainers|podutil.Containers) {
		for _, source := range container.EnvFrom {
			if from := source.ConfigMapRef; from != nil {
				add(configMaps, from.Name, from.Optional, reason)
			}
			if from := source.SecretRef; from != nil {
				add(secrets, from.Name, from.Optional, reason)
			}
		}
		for _, variable := range container.Env {
			source := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if from := source.ConfigMapKeyRef; from != nil {
				add(configMaps, from.Name, from.Optional, reason, corev1.KeyToPath{Key: from.Key})
			}
			if from := source.SecretKeyRef; from != nil {
				add(secrets, from.Name, from.Optional, reason, corev1.KeyToPath{Key: from.Key})
			}
		}
	}
	return needs
}

// missingConfig gives the first thing that keeps a pod from starting, and has the pod looked at when that changes.
func (s *Set) missingConfig(ctx context.Context, e *entry, pod *corev1.Pod) (lack, error) {
	if pod.Status.Phase != corev1.PodPending {
		return lack{}, nil
	}
	for _, n := range needsOf(pod) {
		if !s.defaultAccounts && n.resource == configMaps && n.name == rootCertificate {
			continue // A real cluster has it.
		}
		has, err := s.keysOf(ctx, pod.Namespace, n)
		if err != nil {
			return lack{}, err
		}
		message := ""
		if has == nil {
			message = fmt.Sprintf("%s %q not found", strings.ToLower(n.resource.kind), n.name)
		} else if absent := filter(n.keys, func(key string) bool { return !has(key) }); len(absent) > 0 {
			message = fmt.Sprintf("couldn't find key %s in %s %s/%s", absent[0], n.resource.kind, pod.Namespace, n.name)
		}
		if message != "" {
			s.await(e, n.resource.ref(pod.Namespace, n.name))
			return lack{n.reason, message}, nil
		}
	}
	return lack{}, nil
}

// keysOf is nil if the object does not exist. Only a volume can use a ConfigMap's binary data.
func (s *Set) keysOf(ctx context.Context, namespace string, n need) (has func(key string) bool, err error) {
	if n.resource == secrets {
		secret, err := lookUp[*corev1.Secret](ctx, s, namespace, n.name)
		if secret == nil {
			return nil, err
		}
		return func(key string) bool { return hasKey(secret.Data, key) }, nil
	}
	configMap, err := lookUp[*corev1.ConfigMap](ctx, s, namespace, n.name)
	if configMap == nil {
		return nil, err
	}
	return func(key string) bool {
		return hasKey(configMap.Data, key) || n.reason == "" && hasKey(configMap.BinaryData, key)
	}, nil
}

func hasKey[V any](values map[string]V, key string) bool {
	_, found := values[key]
	return found
}
