package serve

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	// entryName names the cluster, the user and the context.
	entryName   = "applysim"
	tokenPrefix = "applysim-"
	// largestKubeconfig is far above the size of any file that we write.
	largestKubeconfig = 64 << 10
)

var errForeignFile = errors.New("applysim overwrites only a kubeconfig that it wrote; choose another path")

// Kubeconfig returns a kubeconfig for the server, token included.
func (s *Server) Kubeconfig() []byte { return bytes.Clone(s.kubeconfig) }

// WriteKubeconfig writes Kubeconfig to path, whole or not at all, with mode
// 0600. It replaces only a file that a Server wrote, and never writes
// ~/.kube/config. The file outlasts Close; its token does not.
func (s *Server) WriteKubeconfig(path string) error {
	err := checkWritable(path)
	if err == nil {
		err = replaceFile(path, s.kubeconfig)
	}
	if err != nil {
		return fmt.Errorf("write the kubeconfig %s: %w", path, err)
	}
	return nil
}

// KubeconfigIn is Kubeconfig with a namespace in its context.
func (s *Server) KubeconfigIn(namespace string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{entryName: {Server: s.url, CertificateAuthorityData: s.certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{entryName: {Token: s.token}},
		Contexts:       map[string]*clientcmdapi.Context{entryName: {Cluster: entryName, AuthInfo: entryName, Namespace: namespace}},
		CurrentContext: entryName,
	})
}

func checkWritable(path string) error {
	if isHomeKubeconfig(path) {
		return fmt.Errorf("it is the user's own: %w", errForeignFile)
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() && info.Size() <= largestKubeconfig {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if isOurs(content) {
			return nil
		}
	}
	return fmt.Errorf("it exists: %w", errForeignFile)
}

func isHomeKubeconfig(path string) bool {
	home, err := os.UserHomeDir()
	if err != nil || filepath.Base(path) != clientcmd.RecommendedFileName {
		return false
	}
	own, ownErr := os.Stat(filepath.Join(home, clientcmd.RecommendedHomeDir))
	given, givenErr := os.Stat(filepath.Dir(path))
	return ownErr == nil && givenErr == nil && os.SameFile(own, given)
}

// isOurs goes by content, not by a comment, which "kubectl config set-context"
// would drop. A file that has gained any other entry is no longer ours.
func isOurs(content []byte) bool {
	config, err := clientcmd.Load(content)
	if err != nil || len(config.Clusters) != 1 || len(config.AuthInfos) != 1 || len(config.Contexts) != 1 {
		return false
	}
	user := config.AuthInfos[entryName]
	return config.Clusters[entryName] != nil && user != nil && strings.HasPrefix(user.Token, tokenPrefix)
}

func replaceFile(path string, content []byte) error {
	// The new file gets the permissions of the one that it replaces.
	err := os.Chmod(path, 0o600)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = maybe.WriteFile(path, content, 0o600)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err // the temporary name would only confuse
	}
	return err
}
