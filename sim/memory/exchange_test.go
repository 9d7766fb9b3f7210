package memory_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/backend"
)

// A step is one request and what its reply must show on any server.
type step struct {
	// Send is a verb and a path. The verbs of patches are in patchTypes.
	Send    string
	Headers map[string]string
	Body    any
	Raw     string
	// Events is how many events of a watch to read; -1 reads to a deletion.
	Events int
	// Keep makes $version and $continue stand for this reply's.
	Keep bool
	// Lags says that the real server gets to this reply only after a while.
	Lags bool
	// Since and Until are the first and the last release that the step is for.
	Since, Until backend.Release

	Status     int // zero if the kind decides
	Has, Lacks string
}

var patchTypes = map[string]string{
	"APPLY":     "application/apply-patch+yaml",
	"MERGE":     "application/merge-patch+json",
	"STRATEGIC": "application/strategic-merge-patch+json",
	"JSONPATCH": "application/json-patch+json",
}

type reply struct {
	Status      int
	ContentType string
	Warnings    []string
	Body        string
}

// A caller sends steps to one cluster.
type caller struct {
	host   string
	client *http.Client

	namespace, version, token string
}

func callerOf(cluster backend.Cluster) *caller {
	GinkgoHelper()
	config := cluster.Config()
	config.UserAgent = "parity"
	client, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	return &caller{host: strings.TrimSuffix(config.Host, "/"), client: client, namespace: "default"}
}

var filler = regexp.MustCompile(`\$kilobytes\d+`)

func (c *caller) expand(text string) string {
	text = filler.ReplaceAllStringFunc(text, func(name string) string {
		size, _ := strconv.Atoi(strings.TrimPrefix(name, "$kilobytes"))
		return strings.Repeat("x", size<<10)
	})
	return strings.NewReplacer(
		"$ns", c.namespace, "$version", c.version, "$continue", c.token,
		"$core", "/api/v1/namespaces/"+c.namespace,
		"$apps", "/apis/apps/v1/namespaces/"+c.namespace,
		"$rbac", "/apis/rbac.authorization.k8s.io/v1/namespaces/"+c.namespace,
		"$policies", "/apis/admissionregistration.k8s.io/v1",
		"$crds", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
	).Replace(text)
}

func (c *caller) request(ctx context.Context, s step) *http.Request {
	GinkgoHelper()
	method, path, _ := strings.Cut(s.Send, " ")
	if method == "APPLY" {
		s.Body = named(s.Body.(object), c.expand(path))
	}
	contentType, isPatch := patchTypes[method]
	if isPatch {
		method = http.MethodPatch
	}
	if s.Body != nil {
		s.Raw = asJSON(s.Body)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.host+c.expand(path), strings.NewReader(c.expand(s.Raw)))
	Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Content-Type", cmp.Or(contentType, runtime.ContentTypeJSON))
	for name, value := range s.Headers {
		request.Header.Set(name, value)
	}
	return request
}

// named gives a manifest the name that its path has.
func named(manifest object, path string) object {
	path, _, _ = strings.Cut(path, "?")
	if manifest["kind"] == "Scale" {
		path = strings.TrimSuffix(path, "/scale")
	}
	metadata := object{"name": path[strings.LastIndex(path, "/")+1:]}
	if given, ok := manifest["metadata"].(object); ok {
		maps.Copy(metadata, given)
	}
	manifest = maps.Clone(manifest)
	manifest["metadata"] = metadata
	return manifest
}

func (c *caller) send(ctx context.Context, s step) reply {
	GinkgoHelper()
	response, err := c.client.Do(c.request(ctx, s))
	Expect(err).NotTo(HaveOccurred(), "%s", s.Send)
	defer response.Body.Close()
	r := reply{Status: response.StatusCode, ContentType: response.Header.Get("Content-Type"), Warnings: response.Header.Values("Warning")}
	if s.Events != 0 && r.Status == http.StatusOK {
		r.Body = readEvents(response.Body, s.Events)
		return r
	}
	body, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred(), "%s", s.Send)
	switch r.ContentType {
	case runtime.ContentTypeYAML:
		body, err = yaml.YAMLToJSON(body)
	case runtime.ContentTypeProtobuf:
		var object runtime.Object
		object, _, err = legacyscheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
		body = []byte(asJSON(object))
	}
	Expect(err).NotTo(HaveOccurred(), "%s", s.Send)
	if s.Keep {
		var kept struct {
			Metadata struct{ ResourceVersion, Continue string }
		}
		Expect(json.Unmarshal(body, &kept)).To(Succeed())
		c.version, c.token = kept.Metadata.ResourceVersion, kept.Metadata.Continue
	}
	r.Body = string(body)
	return r
}

// expect sends a step and checks what it says of the reply.
func (c *caller) expect(ctx context.Context, s step) reply {
	GinkgoHelper()
	r := c.send(ctx, s)
	s.check(Default, r)
	return r
}

func (s step) check(g Gomega, r reply) {
	GinkgoHelper()
	text := strings.Join(r.Warnings, "\n") + "\n" + r.Body
	if s.Status != 0 {
		g.Expect(r.Status).To(Equal(s.Status), "%s: %.600s", s.Send, text)
	}
	g.Expect(text).To(ContainSubstring(s.Has), "%s", s.Send)
	if s.Lacks != "" {
		g.Expect(text).NotTo(ContainSubstring(s.Lacks), "%s", s.Send)
	}
}

func readEvents(stream io.Reader, count int) string {
	GinkgoHelper()
	var events []string
	for lines := bufio.NewReader(stream); len(events) != count; {
		event, err := lines.ReadString('\n')
		Expect(err).NotTo(HaveOccurred(), "after the events %v", events)
		events = append(events, event)
		if count < 0 && (strings.Contains(event, `"type":"DELETED"`) || strings.Contains(event, "deletionTimestamp")) {
			break
		}
	}
	return "[" + strings.Join(events, ",") + "]"
}

func asJSON(value any) string {
	GinkgoHelper()
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}

// generated matches the values that two real servers would not agree on either.
var generated = regexp.MustCompile(strings.Join([]string{
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
	`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`,
	`"(resourceVersion|continue|token)": ?"[^"]+"`,
	`ResourceVersion in (record \(|object meta: )\d+`,
	`127\.0\.0\.1:\d+`,
	`generated-\w{5}`,
	`"\d+s"`, // an age in a Table
	// Addresses and ports are chosen above the few that the stories pin.
	`10\.0\.0\.(1\d\d|2[0-4]\d|25[0-4]|[1-9]\d)\b`,
}, "|"))

// oneSided matches the fingerprint of envtest's client certificate, and a kind
// that importing envtest adds to a process-wide scheme.
var oneSided = regexp.MustCompile(`,?"extra":\{"authentication.kubernetes.io/credential-id":\["X509SHA256=\w+"\]\}` +
	`|,\{"group":"apiextensions.k8s.io","kind":"DeleteOptions","version":"v1"\}`)

var nodePort = regexp.MustCompile(`(odePort":|80:)3(00[1-9]\d|0[1-9]\d\d|[12]\d{3})`)

// masked is the reply without generated values, laid out for a diff.
func (r reply) masked() reply {
	r.Body = oneSided.ReplaceAllString(r.Body, "")
	r.Body = generated.ReplaceAllStringFunc(nodePort.ReplaceAllString(r.Body, "${1}0"), func(value string) string {
		if name, _, isField := strings.Cut(value, `":`); isField {
			return name + `":"*"`
		}
		if strings.HasPrefix(value, `"`) {
			return `"*"`
		}
		return "*"
	})
	var content any
	if json.Unmarshal([]byte(r.Body), &content) == nil {
		sortUnordered(content)
		laidOut, _ := json.MarshalIndent(content, "", " ") // it has just been decoded
		r.Body = string(laidOut)
	}
	return r
}

// sortUnordered sorts the lists whose order the real server takes from its
// clock, from a map, or from a race between its controllers.
func sortUnordered(content any) {
	switch content := content.(type) {
	case []any:
		for _, item := range content {
			sortUnordered(item)
		}
	case map[string]any:
		unordered := []string{"managedFields", "resourceRules", "nonResourceRules"}
		if content["acceptedNames"] != nil {
			unordered = append(unordered, "conditions")
		}
		for name, value := range content {
			sortUnordered(value)
			if list, ok := value.([]any); ok && slices.Contains(unordered, name) {
				slices.SortFunc(list, func(a, b any) int { return strings.Compare(asJSON(a), asJSON(b)) })
			}
		}
	}
}
