package applier

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A dry run misjudges a Service in both directions. It refuses the node ports
// that the Service itself holds, and lets pass an address that is taken or a
// node port that is out of range.

const headless = corev1.ClusterIPNone

// An allocation is an address or a node port, and the field that asks for it.
type allocation struct {
	field string
	value any
}

func allocationsOf(service *object) []allocation {
	spec := asMap(service.Object["spec"])
	var all []allocation
	add := func(field string, value any) {
		if value != nil && value != "" && value != headless && value != int64(0) {
			all = append(all, allocation{field, value})
		}
	}
	add(".spec.clusterIPs", spec["clusterIP"]) // The server reports both under this name.
	for _, address := range asList(spec["clusterIPs"]) {
		add(".spec.clusterIPs", address)
	}
	for i, port := range asList(spec["ports"]) {
		add(fmt.Sprintf(".spec.ports[%d].nodePort", i), asMap(port)["nodePort"])
	}
	add(".spec.healthCheckNodePort", spec["healthCheckNodePort"])
	return all
}

func holds(service *object, value any) bool {
	for _, held := range allocationsOf(service) {
		if fmt.Sprint(held.value) == fmt.Sprint(value) {
			return true
		}
	}
	return false
}

// dropHeldNodePorts keeps those of a type that can have none, for the server to refuse.
func dropHeldNodePorts(body, live *object) {
	spec := asMap(body.Object["spec"])
	if spec["type"] != string(corev1.ServiceTypeNodePort) && spec["type"] != string(corev1.ServiceTypeLoadBalancer) {
		return
	}
	for _, port := range asList(spec["ports"]) {
		if holds(live, asMap(port)["nodePort"]) {
			delete(asMap(port), "nodePort")
		}
	}
	if holds(live, spec["healthCheckNodePort"]) {
		delete(spec, "healthCheckNodePort")
	}
}

// checkNewAddresses does what the dry run leaves out, before the Service is deleted.
func (t *task) checkNewAddresses(ctx context.Context, live *object) error {
	var wanted []allocation
	for _, asked := range allocationsOf(t.manifest) {
		if holds(live, asked.value) {
			continue
		}
		if port, isPort := asked.value.(int64); isPort && !t.config.NodePorts.Contains(int(port)) {
			return invalid(fmt.Errorf("node port %d is outside %s, the range in Config.NodePorts", port, t.config.NodePorts.String()), asked.field)
		}
		wanted = append(wanted, asked)
	}
	if len(wanted) == 0 {
		return nil
	}
	services, err := t.findAll(ctx, t.ref.GroupVersionKind, nil, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		t.warn("could not check that its new addresses are free: %v", err)
		return nil
	}
	for _, other := range services {
		for _, asked := range wanted {
			if holds(other, asked.value) {
				return invalid(fmt.Errorf("%v is taken by %s", asked.value, refOf(other)), asked.field)
			}
		}
	}
	return err
}
