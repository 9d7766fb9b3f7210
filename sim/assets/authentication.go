package assets

import (
	"crypto"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apiserver/pkg/authentication/token/tokenfile"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

type authenticationFlags struct {
	anonymous, bootstrapTokens              bool
	clientCAFile, tokenFile, signingKeyFile string
	issuers, audiences, keyFiles            []string
}

func (f *authenticationFlags) addFlags(set *pflag.FlagSet) {
	set.BoolVar(&f.anonymous, "anonymous-auth", true, "")
	set.BoolVar(&f.bootstrapTokens, "enable-bootstrap-token-auth", false, "")
	set.StringVar(&f.clientCAFile, "client-ca-file", "", "")
	set.StringVar(&f.tokenFile, "token-auth-file", "", "")
	set.StringVar(&f.signingKeyFile, "service-account-signing-key-file", "", "")
	set.StringArrayVar(&f.keyFiles, "service-account-key-file", nil, "")
	set.StringArrayVar(&f.issuers, "service-account-issuer", nil, "")
	set.StringSliceVar(&f.audiences, "api-audiences", nil, "")
}

// read opens the files that the flags name.
func (f *authenticationFlags) read(server backend.Server) (a memory.Authentication, err error) {
	a.Issuers, a.Audiences, a.BootstrapTokens = f.issuers, f.audiences, f.bootstrapTokens
	// kube-apiserver does not let just anyone do just anything.
	a.RefuseAnonymous = !f.anonymous || slices.Contains(server.Modes(), backend.AlwaysAllow)
	if f.clientCAFile != "" {
		if a.ClientCAs, err = cert.NewPool(f.clientCAFile); err != nil {
			return a, fmt.Errorf("--client-ca-file: %w", err)
		}
	}
	if f.tokenFile != "" {
		if a.StaticTokens, err = tokenfile.NewCSV(f.tokenFile); err != nil {
			return a, fmt.Errorf("--token-auth-file: %w", err)
		}
	}
	if f.signingKeyFile != "" {
		key, err := keyutil.PrivateKeyFromFile(f.signingKeyFile)
		if err != nil {
			return a, fmt.Errorf("--service-account-signing-key-file: %w", err)
		}
		a.SigningKey = key.(crypto.Signer) // as every private key of the standard library is
	}
	for _, file := range f.keyFiles {
		keys, err := keyutil.PublicKeysFromFile(file)
		if err != nil {
			return a, fmt.Errorf("--service-account-key-file: %w", err)
		}
		a.PublicKeys = append(a.PublicKeys, keys...)
	}
	return a, nil
}
