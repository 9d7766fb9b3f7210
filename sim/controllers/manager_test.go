package controllers_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/envtest"
)

// A controllerManager is the real one, with the controllers that are simulated here.
type controllerManager struct {
	client  *http.Client
	metrics string
}

func startControllerManager(config *rest.Config) *controllerManager {
	GinkgoHelper()
	home := GinkgoT().TempDir()
	kubeconfig, key := filepath.Join(home, "kubeconfig"), filepath.Join(home, "key.pem")
	Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, kubeconfig)).To(Succeed())
	Expect(os.WriteFile(key, must(keyutil.MakeEllipticPrivateKeyPEM()), 0o600)).To(Succeed())
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	port := listener.Addr().(*net.TCPAddr).Port
	Expect(listener.Close()).To(Succeed())

	ctx, stop := context.WithCancel(context.Background())
	command := exec.CommandContext(ctx, must(envtest.Binary("kube-controller-manager")), "--kubeconfig="+kubeconfig,
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--authorization-always-allow-paths=/metrics",
		"--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000", "--flex-volume-plugin-dir="+home,
		"--pvclaimbinder-sync-period=1s", "--horizontal-pod-autoscaler-sync-period=1s", "--service-account-private-key-file="+key,
		"--controllers="+strings.Join(controllers.Simulated(), ","))
	command.Env, command.Dir = []string{"HOME=" + home}, home
	command.Stdout, command.Stderr = GinkgoWriter, GinkgoWriter
	Expect(command.Start()).To(Succeed())
	DeferCleanup(func() {
		stop()
		_ = command.Wait() // It reports only that it was killed.
	})
	// It signs its own certificate, and keeps that in memory.
	client := must(rest.HTTPClientFor(&rest.Config{DisableCompression: true, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}))
	return &controllerManager{client: client, metrics: fmt.Sprintf("https://127.0.0.1:%d/metrics", port)}
}

var queueCounter = regexp.MustCompile(`^workqueue_(adds_total|work_duration_seconds_count)\{.*\} (\S+)`)

// idle reports whether every item that was ever queued has been seen to.
func (m *controllerManager) idle() bool {
	response, err := m.client.Get(m.metrics)
	if err != nil {
		return false // It is still starting.
	}
	defer response.Body.Close()
	totals := map[string]float64{}
	for line := range strings.Lines(string(must(io.ReadAll(response.Body)))) {
		if match := queueCounter.FindStringSubmatch(line); match != nil {
			totals[match[1]] += must(strconv.ParseFloat(match[2], 64))
		}
	}
	return totals["adds_total"] > 0 && totals["adds_total"] == totals["work_duration_seconds_count"]
}
