package registry

import (
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/applysim/applysim/sim/memory/internal/store"
)

// listed is what the server itself reads.
var listed = map[schema.GroupResource]runtime.Object{
	admissionv1.Resource("mutatingadmissionpolicies"):         &admissionv1.MutatingAdmissionPolicy{},
	admissionv1.Resource("mutatingadmissionpolicybindings"):   &admissionv1.MutatingAdmissionPolicyBinding{},
	admissionv1.Resource("mutatingwebhookconfigurations"):     &admissionv1.MutatingWebhookConfiguration{},
	admissionv1.Resource("validatingadmissionpolicies"):       &admissionv1.ValidatingAdmissionPolicy{},
	admissionv1.Resource("validatingadmissionpolicybindings"): &admissionv1.ValidatingAdmissionPolicyBinding{},
	admissionv1.Resource("validatingwebhookconfigurations"):   &admissionv1.ValidatingWebhookConfiguration{},
	flowcontrolv1.Resource("flowschemas"):                     &flowcontrolv1.FlowSchema{},
	flowcontrolv1.Resource("prioritylevelconfigurations"):     &flowcontrolv1.PriorityLevelConfiguration{},

	corev1.Resource("limitranges"):            &corev1.LimitRange{},
	corev1.Resource("namespaces"):             &corev1.Namespace{},
	corev1.Resource("nodes"):                  &corev1.Node{},
	corev1.Resource("pods"):                   &corev1.Pod{},
	corev1.Resource("resourcequotas"):         &corev1.ResourceQuota{},
	corev1.Resource("persistentvolumeclaims"): &corev1.PersistentVolumeClaim{},
	corev1.Resource("persistentvolumes"):      &corev1.PersistentVolume{},
	corev1.Resource("secrets"):                &corev1.Secret{},
	corev1.Resource("services"):               &corev1.Service{},
	corev1.Resource("serviceaccounts"):        &corev1.ServiceAccount{},
	networkingv1.Resource("ingressclasses"):   &networkingv1.IngressClass{},
	networkingv1.Resource("ipaddresses"):      &networkingv1.IPAddress{},
	networkingv1.Resource("servicecidrs"):     &networkingv1.ServiceCIDR{},
	nodev1.Resource("runtimeclasses"):         &nodev1.RuntimeClass{},
	rbacv1.Resource("clusterrolebindings"):    &rbacv1.ClusterRoleBinding{},
	rbacv1.Resource("clusterroles"):           &rbacv1.ClusterRole{},
	rbacv1.Resource("rolebindings"):           &rbacv1.RoleBinding{},
	rbacv1.Resource("roles"):                  &rbacv1.Role{},
	resourcev1.Resource("deviceclasses"):      &resourcev1.DeviceClass{},
	resourcev1.Resource("resourceclaims"):     &resourcev1.ResourceClaim{},
	resourcev1.Resource("resourceslices"):     &resourcev1.ResourceSlice{},
	schedulingv1.Resource("priorityclasses"):  &schedulingv1.PriorityClass{},
	storagev1.Resource("csidrivers"):          &storagev1.CSIDriver{},
	storagev1.Resource("storageclasses"):      &storagev1.StorageClass{},
	storagev1.Resource("volumeattachments"):   &storagev1.VolumeAttachment{},

	certificatesv1.Resource("podcertificaterequests"): &certificatesv1.PodCertificateRequest{},
}

// Informers is a factory that is never started: its informers read a DB.
type Informers struct {
	informers.SharedInformerFactory
	byResource map[schema.GroupResource]*store.Informer
}

// NewInformers returns the informers of one cluster.
func NewInformers(db *store.DB) Informers {
	all := Informers{informers.NewSharedInformerFactory(nil, 0), map[schema.GroupResource]*store.Informer{}}
	for resource, example := range listed {
		informer := store.NewInformer(db, func() *store.Storage { return Reader(resource, example) })
		all.byResource[resource] = informer
		all.InformerFor(example, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return informer })
	}
	return all
}

// Sync brings a resource's informer up to date, and returns a number that
// grows when its objects change and is zero if there have never been any.
func (i Informers) Sync(resource schema.GroupResource) uint64 { return i.byResource[resource].Sync() }
