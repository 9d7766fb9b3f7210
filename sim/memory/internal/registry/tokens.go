package registry

import (
	"context"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	authenticationrest "k8s.io/kubernetes/pkg/registry/authentication/rest"
	"k8s.io/kubernetes/pkg/registry/authentication/tokenreview"
	accountstore "k8s.io/kubernetes/pkg/registry/core/serviceaccount/storage"
	"k8s.io/kubernetes/pkg/serviceaccount"
)

func addTokens(all storageMap, _ generic.RESTOptionsGetter) error {
	all["serviceaccounts/token"] = tenantTokens{&accountstore.TokenREST{}, all["pods"].(rest.Getter), all["secrets"].(rest.Getter), all["nodes"].(rest.Getter)}
	return nil
}

// tenantTokens signs with the key of the cluster being served.
type tenantTokens struct {
	*accountstore.TokenREST
	pods, secrets, nodes rest.Getter
}

func (t tenantTokens) Create(ctx context.Context, name string, request runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	own, err := tenantOf(ctx).Authority()
	if err != nil {
		return nil, err
	}
	accounts, err := accountstore.NewREST(builtInOptions(), own.Issuer, own.Audiences, Authorizer, 0, t.pods, t.secrets, t.nodes,
		validatingWebhooks{}, mutatingWebhooks{}, true, serviceaccount.ExpirationExtensionSeconds*time.Second)
	if err != nil {
		return nil, err
	}
	return accounts.Token.Create(ctx, name, request, validate, options)
}

type (
	validatingWebhooks struct{}
	mutatingWebhooks   struct{}
)

func (validatingWebhooks) Get(ctx context.Context, name string, options metav1.GetOptions) (*admissionregistrationv1.ValidatingWebhookConfiguration, error) {
	return tenantOf(ctx).Client().AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, name, options)
}

func (mutatingWebhooks) Get(ctx context.Context, name string, options metav1.GetOptions) (*admissionregistrationv1.MutatingWebhookConfiguration, error) {
	return tenantOf(ctx).Client().AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, name, options)
}

func authenticationGroup(enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (groupInfo, error) {
	info, err := authenticationrest.RESTStorageProvider{}.NewRESTStorage(enabled, options)
	for _, resources := range info.VersionedResourcesStorageMap {
		if reviews, served := resources["tokenreviews"].(*tokenreview.REST); served {
			resources["tokenreviews"] = tenantReviews{reviews}
		}
	}
	return info, err
}

// tenantReviews asks the authenticator of the cluster being served.
type tenantReviews struct{ *tokenreview.REST }

func (tenantReviews) Create(ctx context.Context, review runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	own, err := tenantOf(ctx).Authority()
	if err != nil {
		return nil, err
	}
	return tokenreview.NewREST(own.Authenticator, own.Audiences).Create(ctx, review, validate, options)
}
