package memory_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/envtest"
	"github.com/applysim/applysim/sim/memory/internal/baseline"
)

var _ = Describe("a new cluster", func() {
	for _, each := range allStories() {
		It("follows the story: "+each.Name, func(ctx SpecContext) {
			ours := callerOf(startMemory())
			ours.namespace = each.namespace
			for _, s := range each.Steps {
				ours.expect(ctx, s)
			}
		}, SpecTimeout(time.Minute))
	}
})

// longestLag is far above the five seconds at which the real server's slowest controllers poll.
const longestLag = time.Minute

// A pair sends each request to both servers and compares the replies.
type pair struct {
	ours, theirs *caller
	byClass      map[int]int
	// known counts the replies that differ as the docs say.
	known int
}

func (p *pair) compare(ctx SpecContext, s step) {
	GinkgoHelper()
	ours := p.ours.send(ctx, s)
	agree := func(g Gomega) {
		theirs := p.theirs.send(ctx, s)
		if known := knownDifference(s); known != "" {
			g.Expect(ours.comparable()).NotTo(Equal(theirs.comparable()), "%s is the same now: take it off the lists", known)
		} else if !reflect.DeepEqual(theirs, ours) {
			g.Expect(cmp.Diff(theirs.comparable(), ours.comparable())).To(BeEmpty(), "%s (-real +memory)", s.Send)
		}
		s.check(g, theirs)
	}
	if s.Lags {
		Eventually(ctx, agree).Within(longestLag).ProbeEvery(20 * time.Millisecond).Should(Succeed())
	} else {
		agree(Default)
	}
	if knownDifference(s) == "" {
		p.byClass[ours.Status/100]++
	} else {
		p.known++
	}
}

var _ = Describe("beside the real server", Ordered, ContinueOnFailure, func() {
	both := &pair{byClass: map[int]int{}}

	BeforeAll(func() {
		envtest.Require(GinkgoT())
		servers, err := envtest.New(envtest.Options{})
		Expect(err).NotTo(HaveOccurred())
		both.ours, both.theirs = callerOf(startMemory()), callerOf(start(servers, backend.Options{}))
	})

	AfterAll(func() {
		AddReportEntry("equal replies", fmt.Sprintf("%d accepted, %d refused with a 4xx, %d with a 5xx; %d differ as is known", both.byClass[2], both.byClass[4], both.byClass[5], both.known))
	})

	It("has the same baseline", func(ctx SpecContext) { checkBaseline(ctx, both.theirs) })

	It("serves the same discovery and version", func(ctx SpecContext) {
		for _, root := range []string{"/api", "/apis"} {
			both.compare(ctx, step{Send: "GET " + root, Status: 200})
			both.compare(ctx, step{Send: "GET " + root, Headers: accept("application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"), Status: 200, Lags: true})
		}
		for _, version := range baseline.Versions() {
			both.compare(ctx, step{Send: "GET " + pathOf(version.GroupVersion), Status: 200})
			if version.Group != "" {
				both.compare(ctx, step{Send: "GET /apis/" + version.Group, Status: 200})
			}
		}
		type release struct{ Major, Minor, EmulationMinor, MinCompatibilityMinor, GitVersion string }
		version := step{Send: "GET /version", Status: 200}
		Expect(decode[release](both.ours.expect(ctx, version))).To(Equal(decode[release](both.theirs.expect(ctx, version))))
	})

	It("serves the same OpenAPI v3 documents", func(ctx SpecContext) {
		for _, version := range baseline.Versions() {
			both.compare(ctx, step{Send: "GET /openapi/v3" + pathOf(version.GroupVersion), Status: 200})
		}
	})

	It("serves the same OpenAPI v2 definitions, and a subset of the paths", func(ctx SpecContext) {
		type document struct{ Definitions, Paths map[string]json.RawMessage }
		get := step{Send: "GET /openapi/v2", Status: 200}
		read := func(from *caller) document {
			return decode[document](reply{Body: withoutProse(from.expect(ctx, get).Body)})
		}
		ours, theirs := read(both.ours), read(both.theirs)
		Expect(ours.Paths).To(HaveKey("/apis/apps/v1/namespaces/{namespace}/deployments/{name}"))
		for name, definition := range theirs.Definitions {
			Expect([]byte(ours.Definitions[name])).To(MatchJSON([]byte(definition)), name)
		}
		for path, operations := range ours.Paths {
			Expect([]byte(theirs.Paths[path])).To(MatchJSON([]byte(operations)), path)
		}
	})

	for _, each := range allStories() {
		It("gives the same replies: "+each.Name, func(ctx SpecContext) {
			both.ours.namespace, both.theirs.namespace = each.namespace, each.namespace
			for _, s := range each.Steps {
				both.compare(ctx, s)
			}
		}, SpecTimeout(5*time.Minute))
	}
})

func decode[T any](r reply) T {
	GinkgoHelper()
	var value T
	Expect(json.Unmarshal([]byte(r.Body), &value)).To(Succeed())
	return value
}
