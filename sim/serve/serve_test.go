package serve_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/applysim/applysim/sim/serve"
)

func TestServe(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "serve")
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) { return t(request) }

func reply(body io.Reader) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Warning": {`299 - "old"`}}, Body: io.NopCloser(body), ContentLength: -1}
}

func start(cluster transport) *serve.Server {
	GinkgoHelper()
	server, err := serve.Start(&rest.Config{
		Host: "https://cluster.invalid/prefix", BearerToken: "the-cluster's-own", Transport: cluster,
		WrapTransport: func(next http.RoundTripper) http.RoundTripper {
			return transport(func(request *http.Request) (*http.Response, error) {
				request.Header.Set("Wrapped", "yes")
				return next.RoundTrip(request)
			})
		},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	return server
}

func send(ctx context.Context, config *rest.Config, method, path, body string) (*http.Response, error) {
	GinkgoHelper()
	client, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	request, err := http.NewRequestWithContext(ctx, method, config.Host+path, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	return client.Do(request)
}

var _ = Describe("a server", func() {
	unreachable := func(*http.Request) (*http.Response, error) { return nil, errors.New("the reply was dropped") }

	It("forwards through the configuration's wrappers, with its credentials and the client's name", func(ctx SpecContext) {
		seen := make(chan *http.Request, 1)
		server := start(func(request *http.Request) (*http.Response, error) {
			seen <- request
			body, err := io.ReadAll(request.Body)
			return reply(strings.NewReader("got " + string(body))), err
		})
		config, err := clientcmd.RESTConfigFromKubeConfig(server.Kubeconfig())
		Expect(err).NotTo(HaveOccurred())
		Expect(config.Host).To(HavePrefix("https://127.0.0.1:"))
		config.UserAgent = "deployer/1"

		response, err := send(ctx, config, "PATCH", "/api/a%2Fb?dryRun=All", "a patch")
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		Expect(response).To(And(HaveHTTPBody("got a patch"), HaveHTTPHeaderWithValue("Warning", `299 - "old"`)))
		request := <-seen
		Expect(request.Method + " " + request.URL.String()).To(Equal("PATCH https://cluster.invalid/prefix/api/a%2Fb?dryRun=All"))
		Expect(request.Header).To(Equal(http.Header{
			"Authorization": {"Bearer the-cluster's-own"}, "User-Agent": {"deployer/1"}, "Wrapped": {"yes"}, "Content-Length": {"7"},
		}))
	})

	It("turns away a client with no token, or with another server's", func(ctx SpecContext) {
		config := start(unreachable).Config()
		for _, config.BearerToken = range []string{"", start(unreachable).Config().BearerToken} {
			response, err := send(ctx, config, "GET", "/version", "")
			Expect(err).NotTo(HaveOccurred())
			Expect(response).To(And(HaveHTTPStatus(401), HaveHTTPBody(ContainSubstring(`"reason":"Unauthorized"`))))
			Expect(response.Body.Close()).To(Succeed())
		}
	})

	It("says why the cluster did not reply", func(ctx SpecContext) {
		response, err := send(ctx, start(unreachable).Config(), "GET", "/version", "")
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		Expect(response).To(And(HaveHTTPStatus(502), HaveHTTPBody(ContainSubstring("the reply was dropped"))))
	})

	It("passes on each watch event as it comes, and ends the watch on Close", func(ctx SpecContext) {
		stream, events := io.Pipe()
		server := start(func(request *http.Request) (*http.Response, error) {
			context.AfterFunc(request.Context(), func() { events.CloseWithError(context.Canceled) })
			return reply(stream), nil
		})
		response, err := send(ctx, server.Config(), "GET", "/api/v1/pods?watch=1", "")
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		lines := bufio.NewReader(response.Body)
		for _, event := range []string{"ADDED\n", "DELETED\n"} {
			Expect(io.WriteString(events, event)).To(Equal(len(event)))
			Expect(lines.ReadString('\n')).To(Equal(event))
		}
		Expect(server.Close()).To(Succeed())
		Expect(lines.ReadString('\n')).Error().To(HaveOccurred())
	}, SpecTimeout(time.Minute))

	Describe("writing its kubeconfig", func() {
		var (
			server *serve.Server
			path   string
		)
		BeforeEach(func() {
			server = start(unreachable)
			path = filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		})
		edit := func(change func(*clientcmdapi.Config)) {
			GinkgoHelper()
			Expect(start(unreachable).WriteKubeconfig(path)).To(Succeed())
			config, err := clientcmd.LoadFromFile(path)
			Expect(err).NotTo(HaveOccurred())
			change(config)
			Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
		}

		It("replaces an earlier server's, leaving one private file", func() {
			edit(func(config *clientcmdapi.Config) { config.Contexts["applysim"].Namespace = "shop" })
			Expect(os.Chmod(path, 0o644)).To(Succeed())
			Expect(server.WriteKubeconfig(path)).To(Succeed())
			Expect(os.ReadFile(path)).To(Equal(server.Kubeconfig()))
			Expect(os.ReadDir(filepath.Dir(path))).To(HaveLen(1))
			if runtime.GOOS != "windows" {
				Expect(os.Stat(path)).To(HaveField("Mode()", os.FileMode(0o600)))
			}
		})

		DescribeTable("leaves alone", func(prepare func()) {
			prepare()
			before, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			Expect(server.WriteKubeconfig(path)).To(MatchError(ContainSubstring("overwrites only a kubeconfig that it wrote")))
			Expect(os.ReadFile(path)).To(Equal(before))
		},
			Entry("an empty file", func() { Expect(os.WriteFile(path, nil, 0o600)).To(Succeed()) }),
			Entry("some other text", func() { Expect(os.WriteFile(path, []byte("notes"), 0o600)).To(Succeed()) }),
			Entry("its own file, once another cluster was added", func() {
				edit(func(config *clientcmdapi.Config) { config.Clusters["work"] = clientcmdapi.NewCluster() })
			}),
			Entry("a kubeconfig that merely shares its names", func() {
				edit(func(config *clientcmdapi.Config) { config.AuthInfos["applysim"].Token = "mine" })
			}),
			Entry("a symbolic link", func() {
				Expect(server.WriteKubeconfig(path + ".real")).To(Succeed())
				Expect(os.Symlink(path+".real", path)).To(Succeed())
			}),
		)

		It("never becomes the user's default kubeconfig", func() {
			home := filepath.Dir(path)
			GinkgoT().Setenv("HOME", home)
			GinkgoT().Setenv("USERPROFILE", home)
			Expect(os.Mkdir(filepath.Join(home, ".kube"), 0o700)).To(Succeed())
			Expect(server.WriteKubeconfig(filepath.Join(home, ".kube", "config"))).To(MatchError(ContainSubstring("overwrites only a kubeconfig that it wrote")))
		})

		It("names the path when its folder is missing", func() {
			path = filepath.Join(path, "nested")
			Expect(server.WriteKubeconfig(path)).To(And(MatchError(os.ErrNotExist), MatchError(ContainSubstring(path))))
		})
	})
})
