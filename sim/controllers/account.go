package controllers

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
)

const (
	defaultAccount  = "default"
	rootCertificate = rootcacertpublisher.RootCACertConfigMapName
	// rootCA stands for the certificate. No pod runs, so nothing reads it.
	rootCA = "a certificate simulated by applysim\n"
)

// furnish keeps the default ServiceAccount and the root certificate in a namespace.
func (s *Set) furnish(ctx context.Context, ns *entry) error {
	if !s.defaultAccounts {
		return nil
	}
	name := ns.ref.Name
	s.await(ns, accounts.ref(name, defaultAccount))
	s.await(ns, configMaps.ref(name, rootCertificate))
	if cached[*corev1.ServiceAccount](s, name, defaultAccount) == nil {
		if err := save(ctx, s, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: defaultAccount}}); err != nil {
			return err
		}
	}
	data := map[string]string{corev1.ServiceAccountRootCAKey: rootCA}
	published := cached[*corev1.ConfigMap](s, name, rootCertificate).DeepCopy()
	if published == nil {
		published = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: rootCertificate}}
	}
	if maps.Equal(published.Data, data) && published.Annotations[rootcacertpublisher.DescriptionAnnotation] != "" {
		return nil
	}
	published.Data = data
	metav1.SetMetaDataAnnotation(&published.ObjectMeta, rootcacertpublisher.DescriptionAnnotation, rootcacertpublisher.Description)
	return save(ctx, s, published)
}

// syncToken fills in a token Secret, or deletes it if its ServiceAccount does not exist.
func (s *Set) syncToken(ctx context.Context, e *entry, stored *corev1.Secret) error {
	if stored.Type != corev1.SecretTypeServiceAccountToken || deleting(stored) {
		return nil
	}
	name := stored.Annotations[corev1.ServiceAccountNameKey]
	s.await(e, accounts.ref(stored.Namespace, name))
	account, err := lookUp[*corev1.ServiceAccount](ctx, s, stored.Namespace, name)
	switch {
	case err != nil:
		return err
	case account == nil && name == defaultAccount && stored.Annotations[corev1.ServiceAccountUIDKey] == "":
		return nil // A real cluster has this account.
	case account == nil || !serviceaccount.IsServiceAccountToken(stored, account):
		return deleteAll(ctx, s, stored)
	}
	secret := stored.DeepCopy()
	secret.Data = map[string][]byte{
		corev1.ServiceAccountNamespaceKey: []byte(secret.Namespace),
		corev1.ServiceAccountTokenKey:     fmt.Appendf(nil, "simulated-%x", digest(e.ref.String())),
	}
	for key, value := range stored.Data {
		if len(value) > 0 || !hasKey(secret.Data, key) {
			secret.Data[key] = value
		}
	}
	secret.Data[corev1.ServiceAccountRootCAKey] = []byte(rootCA)
	if equality.Semantic.DeepEqual(secret.Data, stored.Data) {
		return nil
	}
	secret.Annotations[corev1.ServiceAccountUIDKey] = string(account.UID)
	return save(ctx, s, secret)
}
