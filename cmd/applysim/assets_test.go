package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	plain "sigs.k8s.io/controller-runtime/pkg/envtest"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/envtest"
)

// standIns runs "applysim assets" with a cache folder of its own.
func standIns(cache string, args ...string) (folder string) {
	GinkgoHelper()
	command := program(append([]string{"assets"}, args...)...)
	command.Env = append(command.Env, "HOME="+cache, "XDG_CACHE_HOME="+cache, "PATH=", "KUBEBUILDER_ASSETS=")
	done := finish(command)
	Expect(done).To(HaveField("Status", 0))
	return strings.TrimSuffix(done.Stdout, "\n")
}

// environmentIn is a suite's own, with the binaries of a folder and flags written as name=value.
func environmentIn(folder string, flags ...string) *plain.Environment {
	GinkgoT().Setenv(actAsProgram, "1")
	environment := &plain.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlane: plain.ControlPlane{
		APIServer: &plain.APIServer{Path: filepath.Join(folder, "kube-apiserver")}, Etcd: &plain.Etcd{Path: filepath.Join(folder, "etcd")},
	}}
	for _, flag := range append(flags, "advertise-address=127.0.0.1", "endpoint-reconciler-type=none") {
		name, value, _ := strings.Cut(flag, "=")
		environment.ControlPlane.APIServer.Configure().Set(name, value)
	}
	return environment
}

func started(environment *plain.Environment) *rest.Config {
	GinkgoHelper()
	config, err := environment.Start()
	DeferCleanup(environment.Stop)
	Expect(err).NotTo(HaveOccurred())
	return config
}

// ask sends a line such as "POST /path {a: b}", and gives the status and the body.
func ask(ctx context.Context, config *rest.Config, line string) string {
	GinkgoHelper()
	parts := append(strings.SplitN(line, " ", 3), "")
	body, err := yaml.YAMLToJSON([]byte(parts[2]))
	Expect(err).NotTo(HaveOccurred())
	request, err := http.NewRequestWithContext(ctx, parts[0], strings.TrimSuffix(config.Host, "/")+parts[1], strings.NewReader(strings.TrimPrefix(string(body), "null")))
	Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Content-Type", "application/json")
	client, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	reply, err := client.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	Expect(err).NotTo(HaveOccurred())
	return fmt.Sprintf("%d %s", reply.StatusCode, body)
}

// chosenByServer matches the values that two real servers would not agree on either.
var chosenByServer = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:]+Z|"resourceVersion":"\d+"|127\.0\.0\.1:\d+|X509SHA256=\w+|eyJ[\w.-]+`)

const (
	inDefault = "/api/v1/namespaces/default"
	whoAmI    = "POST /apis/authentication.k8s.io/v1/selfsubjectreviews {}"
	listPods  = "GET " + inDefault + "/pods"
)

// A conversation is what a suite asks of a server, and what each reply must hold on any.
type conversation struct {
	ctx     context.Context
	replies []string
}

// expect waits, since the real server's caches lag.
func (c *conversation) expect(config *rest.Config, line, holds string) (body []byte) {
	GinkgoHelper()
	var reply string
	Eventually(func() string { reply = ask(c.ctx, config, line); return reply }).Within(20*time.Second).Should(MatchRegexp("(?s)^"+holds), line)
	c.replies = append(c.replies, strings.Split(chosenByServer.ReplaceAllString(line+" => "+reply, "*"), ",")...)
	return []byte(reply[len("200 "):])
}

func (c *conversation) aboutUsers(environment *plain.Environment) {
	admin, nobody := environment.Config, rest.AnonymousClientConfig(environment.Config)
	bearing := func(token string) *rest.Config {
		config := rest.CopyConfig(nobody)
		config.BearerToken = token
		return config
	}
	user := func(name string, groups ...string) *rest.Config {
		added, err := environment.AddUser(plain.User{Name: name, Groups: groups}, nil)
		Expect(err).NotTo(HaveOccurred())
		return added.Config()
	}
	c.expect(nobody, "GET /healthz", "200 ok")
	c.expect(nobody, listPods, "403 .*system:anonymous")
	c.expect(nobody, "GET /api", "403")
	c.expect(bearing("guess"), "GET /healthz", "401")
	c.expect(bearing("static"), whoAmI, "201 .*from-file")

	developer := user("ada", "developers")
	c.expect(admin, whoAmI, "201 .*system:masters")
	c.expect(developer, whoAmI, "201 .*developers")
	c.expect(developer, listPods, "403 .*ada")
	c.expect(admin, "POST /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings {metadata: {name: view}, "+
		"roleRef: {kind: ClusterRole, name: 'system:aggregate-to-view'}, subjects: [{kind: Group, name: developers}]}", "201")
	c.expect(developer, listPods, "200")

	c.expect(admin, "POST "+inDefault+"/serviceaccounts {metadata: {name: robot}}", "201")
	token := func(spec string) string {
		var issued struct{ Status struct{ Token string } }
		Expect(json.Unmarshal(c.expect(admin, "POST "+inDefault+"/serviceaccounts/robot/token {spec: "+spec+"}", "201"), &issued)).To(Succeed())
		return issued.Status.Token
	}
	own, foreign := token("{}"), token("{audiences: [vault]}")
	c.expect(bearing(own), whoAmI, "201 .*system:serviceaccount:default:robot")
	c.expect(bearing(own), listPods, "403")
	c.expect(bearing(foreign), whoAmI, "401")
	const review = "POST /apis/authentication.k8s.io/v1/tokenreviews "
	c.expect(admin, review+"{spec: {token: "+own+"}}", `201 .*"authenticated":true`)
	c.expect(admin, review+"{spec: {audiences: [vault], token: "+foreign+"}}", `201 .*"authenticated":true`)
	c.expect(admin, review+"{spec: {token: "+foreign+"}}", "201 .*invalid bearer token")

	c.expect(admin, "POST "+inDefault+"/configmaps {metadata: {name: mounted}}", "201")
	c.expect(admin, "POST "+inDefault+"/pods {metadata: {name: web}, spec: {nodeName: one, "+
		"containers: [{name: web, image: 'web:1'}], volumes: [{name: v, configMap: {name: mounted}}]}}", `201 .*"imagePullPolicy":"Always"`)
	c.expect(user("system:node:one", "system:nodes"), "GET "+inDefault+"/configmaps/mounted", "200")
	c.expect(user("system:node:two", "system:nodes"), "GET "+inDefault+"/configmaps/mounted", "403 .*no relationship")
}

var suiteFlags = []string{
	"authorization-mode=Node,RBAC", "allow-privileged=false", "enable-admission-plugins=AlwaysPullImages,NodeRestriction",
	"service-cluster-ip-range=10.96.0.0/12", "service-node-port-range=20000-20100", "v=2",
	"feature-gates=GenericWorkload=true,EvictionRequestAPI=true", "runtime-config=api/all=true,autoscaling/v1=false,/v1/podtemplates=false",
}

func (c *conversation) aboutFlags(admin *rest.Config) {
	var served struct {
		Groups []struct {
			Versions []struct{ GroupVersion string }
		}
	}
	Expect(json.Unmarshal(c.expect(admin, "GET /apis", "200 .*lifecycle.k8s.io/v1alpha1"), &served)).To(Succeed())
	for _, group := range served.Groups {
		for _, version := range group.Versions {
			c.expect(admin, "GET /apis/"+version.GroupVersion, "200")
		}
	}
	c.expect(admin, "GET /api/v1", "200")
	c.expect(admin, "GET "+inDefault+"/podtemplates", "404")
	c.expect(admin, "GET /apis/autoscaling/v1/horizontalpodautoscalers", "404")
	c.expect(admin, "POST /apis/resource.k8s.io/v1beta2/deviceclasses {metadata: {name: gpu}}", "201")
	c.expect(admin, "GET /apis/resource.k8s.io/v1/deviceclasses/gpu", "200")
	c.expect(admin, "POST /apis/scheduling.k8s.io/v1beta1/namespaces/default/podgroups {metadata: {name: gang}, spec: {schedulingPolicy: {gang: {minCount: 2}}}}", "201")
	c.expect(admin, "POST "+inDefault+"/pods {metadata: {name: root}, spec: {containers: [{name: a, image: a, securityContext: {privileged: true}}]}}", "422 .*cluster policy")
	c.expect(admin, "POST "+inDefault+"/services {metadata: {name: web}, spec: {type: NodePort, clusterIP: 10.100.0.1, ports: [{port: 80, nodePort: 20001}]}}", "201")
	c.expect(admin, "POST "+inDefault+"/services {metadata: {name: far}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30001}]}}", "422 .*20000-20100")
}

func converse(ctx context.Context, folder string) []string {
	tokens := filepath.Join(GinkgoT().TempDir(), "tokens.csv")
	Expect(os.WriteFile(tokens, []byte("static,from-file,1\n"), 0o600)).To(Succeed())
	environment, c := environmentIn(folder, append([]string{"token-auth-file=" + tokens}, suiteFlags...)...), &conversation{ctx: ctx}
	c.aboutFlags(started(environment))
	c.aboutUsers(environment)
	return c.replies
}

var _ = Describe("applysim assets", Ordered, ContinueOnFailure, func() {
	var cache, folder string
	BeforeAll(func() {
		controllerlog.SetLogger(logr.Discard())
		cache = GinkgoT().TempDir()
		folder = standIns(cache)
	})

	It("prints the same folder again, and repairs it", func() {
		Expect(os.Remove(filepath.Join(folder, "etcd"))).To(Succeed())
		Expect(standIns(cache)).To(Equal(folder))
		Expect(filepath.Glob(filepath.Join(folder, "*"))).To(ConsistOf(HaveSuffix("etcd"), HaveSuffix("kube-apiserver"), HaveSuffix("options.json")))
	})

	It("knows a suite's users and honours its flags, as the real binaries do", func(ctx SpecContext) {
		ours := converse(ctx, folder)
		envtest.Require(GinkgoT())
		apiServer, err := envtest.Binary("kube-apiserver")
		Expect(err).NotTo(HaveOccurred())
		Expect(cmp.Diff(converse(ctx, filepath.Dir(apiServer)), ours)).To(BeEmpty(), "-real +assets")
	})

	It("has controllers only if asked", func(ctx SpecContext) {
		const job = "POST /apis/batch/v1/namespaces/default/jobs {metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
		without, with := started(environmentIn(folder)), started(environmentIn(standIns(cache, "--controllers")))
		c := &conversation{ctx: ctx}
		c.expect(without, job, "201")
		c.expect(with, job, "201")
		c.expect(with, listPods, "200 .*Succeeded")
		c.expect(without, listPods, `200 .*"items":\[\]`)
	})

	DescribeTable("starts, and then refuses requests with the reason", func(ctx SpecContext, flag, reason string) {
		config := started(environmentIn(folder, flag))
		Expect(ask(ctx, config, listPods)).To(And(HavePrefix("501"), ContainSubstring(reason)))
		Expect(ask(ctx, config, "DELETE "+inDefault)).To(ContainSubstring(reason))
	},
		EntryDescription("%s: %s"),
		Entry(nil, "audit-log-path=-", "the flag --audit-log-path is not modelled"),
		Entry(nil, "max-requests-inflight=1", "a limit below the default"),
		Entry(nil, "feature-gates=Teleport=true", "unrecognized feature gate: Teleport"),
		Entry(nil, "feature-gates=GenericWorkload", "is not NAME=true or NAME=false"),
		Entry(nil, "runtime-config=api/v1/podtemplates=false", "turns off the core API"),
		Entry(nil, "enable-admission-plugins=EventRateLimit", "EventRateLimit is not modelled"),
		Entry(nil, "token-auth-file=/dev/null/tokens", "--token-auth-file: open /dev/null/tokens"),
	)

	It("fails the start of a suite with CRDs, and says that etcd has a flag that is not modelled", func() {
		environment := environmentIn(folder)
		environment.ControlPlane.Etcd.Configure().Set("max-request-bytes", "9000000")
		environment.CRDDirectoryPaths = []string{GinkgoT().TempDir()}
		Expect(os.WriteFile(filepath.Join(environment.CRDDirectoryPaths[0], "crd.yaml"),
			[]byte("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.b.c}, spec: {group: b.c, names: {kind: A}}}"), 0o600)).To(Succeed())
		_, err := environment.Start()
		DeferCleanup(environment.Stop)
		Expect(err).To(MatchError(ContainSubstring("etcd's flag --max-request-bytes is not modelled")))
	})

	It("does not hide that a restarted server has lost its objects", func(ctx SpecContext) {
		environment := environmentIn(folder)
		environment.ControlPlane.APIServer.CertDir = GinkgoT().TempDir()
		config := started(environment)
		Expect(environment.ControlPlane.APIServer.Stop()).To(Succeed())
		Expect(environment.ControlPlane.APIServer.Start()).To(Succeed())
		Expect(ask(ctx, config, listPods)).To(ContainSubstring("a second server on the same etcd data is not modelled"))
	})

	DescribeTable("is never taken for the real server", func(backend string) {
		command := program("run", "--backend", backend)
		command.Env = append(command.Env, "KUBEBUILDER_ASSETS="+folder)
		Expect(finish(command)).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring(`is a stand-in from "applysim assets"`))))
	}, Entry(nil, "envtest"), Entry(nil, "both"))
})
