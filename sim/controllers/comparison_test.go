package controllers_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
)

const (
	// tellings allows for the real controllers racing one another, which now and then ends a story
	// in another state. A fault of ours shows every time, since ours are deterministic.
	tellings = 3
	// realPatience is well above the longest real timer in a story, a Job's backoff of ten seconds.
	realPatience = time.Minute
)

// Each story is told on three clusters. Our controllers on the memory backend must
// match the same on envtest exactly, and the real controller manager in every settled state.
var _ = Describe("Beside the real controller manager", Ordered, ContinueOnFailure, Label("envtest"), func() {
	var theirs *rest.Config
	var onEnvtest *world
	var told, compared int

	BeforeAll(func() {
		envtest.Require(GinkgoT(), "kube-apiserver", "etcd", "kube-controller-manager")
		servers, err := envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(servers.Close)
		cluster, err := servers.Start(context.Background(), backend.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Close)
		theirs = cluster.Config()
		addNodes(newUser(theirs, ""))
		startControllerManager(theirs)
		onEnvtest = newWorld(servers)
		addNodes(onEnvtest.user)
	})

	AfterAll(func() { AddReportEntry("settled states compared", compared) })

	for _, s := range stories {
		It(s.name, func() {
			for range tellings {
				told++
				t := &telling{memory: inMemory(), envtest: onEnvtest, real: newUser(theirs, "")}
				t.begin(fmt.Sprintf("story-%d", told))
				s.tell(t)
				if t.parted == "" {
					compared += t.compared
					return
				}
				AddReportEntry("-ours +real", t.parted)
			}
			Fail(fmt.Sprintf("the real controllers differed from ours in all %d tellings", tellings))
		})
	}
})

func addNodes(u user) {
	for _, name := range []string{"a", "b", "c"} {
		u.create("Node/"+name, "metadata: {labels: {zone: "+name+"}}")
		u.patch("Node/"+name, "spec: {taints: null}")
	}
}

func startControllerManager(config *rest.Config) {
	GinkgoHelper()
	home := GinkgoT().TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, kubeconfig)).To(Succeed())
	binary, err := envtest.Binary("kube-controller-manager")
	Expect(err).NotTo(HaveOccurred())
	ctx, stop := context.WithCancel(context.Background())
	command := exec.CommandContext(ctx, binary, "--kubeconfig="+kubeconfig, "--bind-address=127.0.0.1", "--secure-port=0",
		"--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000", "--pvclaimbinder-sync-period=1s",
		"--flex-volume-plugin-dir="+home, "--controllers=deployment,replicaset,statefulset,daemonset,job,ttl-after-finished,"+
			"garbagecollector,namespace,resourcequota,persistentvolume-binder,pvc-protection,pv-protection")
	command.Env, command.Dir = []string{"HOME=" + home}, home
	command.Stdout, command.Stderr = GinkgoWriter, GinkgoWriter
	Expect(command.Start()).To(Succeed())
	DeferCleanup(func() {
		stop()
		_ = command.Wait() // It reports only that it was killed.
	})
}

// A telling is one story on all three clusters.
type telling struct {
	memory, envtest *world
	real            user
	kubelet         scriptedKubelet
	compared        int
	// parted is the first difference from the real controllers, after which the story goes on without them.
	parted string
}

func (t *telling) begin(namespace string) {
	t.memory.namespace, t.envtest.namespace, t.real.namespace = namespace, namespace, namespace
	t.memory.clock.SetTime(t.envtest.clock.Now())
	t.kubelet = scriptedKubelet{user: t.real}
	addNodes(t.memory.user)
	t.quietly(func(u user) { u.create("Namespace/" + namespace) })
}

// behave holds for the story's one workload.
func (t *telling) behave(name string, b behaviour) {
	t.memory.behave(name, b)
	t.envtest.behave(name, b)
	t.kubelet.behaviour = b
}

func (t *telling) quietly(act func(user)) {
	GinkgoHelper()
	for _, w := range []*world{t.memory, t.envtest} {
		act(w.user)
		w.settle()
	}
	if t.parted == "" {
		act(t.real)
	}
}

func (t *telling) do(act func(user)) {
	GinkgoHelper()
	t.quietly(act)
	t.compare()
}

func (t *telling) create(name string, overlays ...string) {
	GinkgoHelper()
	t.do(func(u user) { u.create(name, overlays...) })
}

func (t *telling) patch(name, patch string) {
	GinkgoHelper()
	t.do(func(u user) { u.patch(name, patch) })
}

// pass lets virtual time go by for the pods.
func (t *telling) pass(by time.Duration) {
	GinkgoHelper()
	t.memory.advance(by)
	t.envtest.advance(by)
	t.compare()
}

// play compares after each step of ten seconds, until no pod has anything to do.
func (t *telling) play() {
	GinkgoHelper()
	const step = 10 * time.Second
	for {
		if next, due := t.memory.set.Next(); !due || next.Sub(t.memory.clock.Now()) > step {
			return
		}
		t.pass(step)
	}
}

// outcome compares only the end of an act. It is for the real controllers' own
// timers, whose states between do not wait to be looked at.
func (t *telling) outcome(act func(user)) {
	GinkgoHelper()
	t.quietly(act)
	t.pass(time.Hour)
}

// awaitNextSecond makes the next pods younger than the last. The real controllers
// know ages in whole seconds, and break a tie by the pods' random names.
func awaitNextSecond() {
	Eventually(time.Now).Should(BeTemporally(">", time.Now().Truncate(time.Second).Add(time.Second)))
}

func (t *telling) compare() {
	GinkgoHelper()
	Expect(difference(picture(t.memory.user, exactly), picture(t.envtest.user, exactly))).To(BeEmpty(), "-memory +envtest")
	if t.parted != "" {
		return
	}
	ours, theirs := picture(t.memory.user, inOutline), ""
	err := wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, realPatience, true, func(context.Context) (bool, error) {
		t.kubelet.run(t.memory.clock.Now())
		theirs = picture(t.real, inOutline)
		return theirs == ours, nil
	})
	if err != nil {
		t.parted = difference(ours, theirs)
		return
	}
	// A pod made a moment ago matches already, and must be seen to before time moves on.
	t.kubelet.run(t.memory.clock.Now())
	t.compared++
}
