package admit

import (
	"context"
	"hash/fnv"
	"strings"

	"k8s.io/apiserver/pkg/admission"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
)

// accounts is the ServiceAccount plugin, which names a pod's token volume at
// random and has no hook for it. Here the name follows from the pod's.
type accounts struct{ *serviceaccount.Plugin }

func newAccounts(cluster Cluster) (admission.Interface, error) {
	plugin := serviceaccount.NewServiceAccount()
	initializerOf(cluster).Initialize(plugin)
	return accounts{plugin}, plugin.ValidateInitialization()
}

func (p accounts) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	pod, isPod := a.GetObject().(*api.Pod)
	if !isPod {
		return nil
	}
	before := len(pod.Spec.Volumes)
	if err := p.Plugin.Admit(ctx, a, o); err != nil || len(pod.Spec.Volumes) == before {
		return err
	}
	hash := fnv.New32a()
	hash.Write([]byte(strings.Join([]string{a.GetNamespace(), pod.GenerateName, pod.Name}, "/")))
	volume := &pod.Spec.Volumes[before]
	random, steady := volume.Name, serviceaccount.ServiceAccountVolumeName+"-"+suffix(uint64(hash.Sum32()))
	volume.Name = steady
	for container := range podutil.ContainerIter(&pod.Spec, podutil.InitContainers|podutil.Containers) {
		for i := range container.VolumeMounts {
			if container.VolumeMounts[i].Name == random {
				container.VolumeMounts[i].Name = steady
			}
		}
	}
	return nil
}
