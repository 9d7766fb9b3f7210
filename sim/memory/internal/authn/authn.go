// Package authn puts upstream's authenticators together as kube-apiserver does, with no cache.
package authn

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/anonymous"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/union"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/token/tokenfile"
	tokenunion "k8s.io/apiserver/pkg/authentication/token/union"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	accountcontroller "k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/serviceaccount"
	"k8s.io/kubernetes/plugin/pkg/auth/authenticator/token/bootstrap"
)

// Config holds what kube-apiserver's flags on authentication name.
type Config struct {
	// ClientCAs are those of --client-ca-file.
	ClientCAs *x509.CertPool
	// RefuseAnonymous is --anonymous-auth=false.
	RefuseAnonymous bool
	// StaticTokens are those of --token-auth-file.
	StaticTokens authenticator.Token
	// BootstrapTokens is --enable-bootstrap-token-auth.
	BootstrapTokens bool
	// Issuers are accepted in a ServiceAccount's token, and the first is named in new ones. Default: the server's address.
	Issuers []string
	// Audiences is --api-audiences. Default: the issuers.
	Audiences []string
	// SigningKey signs those tokens. Default: a new key for each cluster.
	SigningKey crypto.Signer
	// PublicKeys verify them. Default: that of SigningKey.
	PublicKeys []any
}

// An Authority issues one cluster's tokens, and says who sent a request.
type Authority struct {
	Issuer        serviceaccount.TokenGenerator
	Audiences     authenticator.Audiences
	Authenticator authenticator.Request
}

// New returns the authority of the cluster at address.
func (c Config) New(address string, client kubernetes.Interface, stored informers.SharedInformerFactory) (_ *Authority, err error) {
	if len(c.Issuers) == 0 {
		c.Issuers = []string{address}
	}
	if len(c.Audiences) == 0 {
		c.Audiences = c.Issuers
	}
	if c.SigningKey == nil {
		if c.SigningKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, err
		}
	}
	if len(c.PublicKeys) == 0 {
		c.PublicKeys = []any{c.SigningKey.Public()}
	}
	issuer, err := serviceaccount.JWTTokenGenerator(c.Issuers[0], c.SigningKey)
	if err != nil {
		return nil, err
	}
	tokens, err := c.tokens(client, stored)
	if err != nil {
		return nil, err
	}
	var requests []authenticator.Request
	if c.ClientCAs != nil {
		options := x509request.DefaultVerifyOptions()
		options.Roots = c.ClientCAs
		requests = append(requests, x509request.New(options, x509request.CommonNameUserConversion))
	}
	all := group.NewAuthenticatedGroupAdder(union.New(append(requests, bearertoken.New(tokens))...))
	if !c.RefuseAnonymous {
		all = union.NewFailOnError(all, anonymous.NewAuthenticator(nil))
	}
	// kube-apiserver tries the token of its own client first, and a TokenReview shows that refusal too.
	all = union.New(bearertoken.New(tokenfile.New(nil)), all)
	return &Authority{Issuer: issuer, Audiences: c.Audiences, Authenticator: all}, nil
}

func (c Config) tokens(client kubernetes.Interface, stored informers.SharedInformerFactory) (authenticator.Token, error) {
	keys, err := serviceaccount.StaticPublicKeysGetter(c.PublicKeys)
	if err != nil {
		return nil, err
	}
	core, hooks := stored.Core().V1(), stored.Admissionregistration().V1()
	objects := accountcontroller.NewGetterFromClient(client, core.Secrets().Lister(), core.ServiceAccounts().Lister(), core.Pods().Lister(), core.Nodes().Lister(),
		hooks.ValidatingWebhookConfigurations().Lister(), hooks.MutatingWebhookConfigurations().Lister())
	legacy, err := serviceaccount.NewLegacyValidator(true, objects, client.CoreV1())
	if err != nil {
		return nil, err
	}
	var tokens []authenticator.Token
	if c.StaticTokens != nil {
		tokens = append(tokens, authenticator.WrapAudienceAgnosticToken(c.Audiences, c.StaticTokens))
	}
	tokens = append(tokens,
		serviceaccount.JWTTokenAuthenticator([]string{serviceaccount.LegacyIssuer}, keys, c.Audiences, legacy),
		serviceaccount.JWTTokenAuthenticator(c.Issuers, keys, c.Audiences, serviceaccount.NewValidator(objects)))
	if c.BootstrapTokens {
		tokens = append(tokens, authenticator.WrapAudienceAgnosticToken(c.Audiences, bootstrap.NewTokenAuthenticator(core.Secrets().Lister().Secrets(metav1.NamespaceSystem))))
	}
	return tokenunion.New(tokens...), nil
}
