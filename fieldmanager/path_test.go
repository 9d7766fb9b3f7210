package fieldmanager_test

import (
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/fieldmanager"
)

const containers = ".spec.template.spec.containers"

var sampleWidget = object(`
metadata: {labels: {app.kubernetes.io/name: web}}
spec:
  size: null
  app.conf: dotted
  zones: [a, b]
  limits: {example.com/gpu: 1}
  ports: [{port: 53, name: tcp}, {port: 53.0, protocol: UDP, name: udp}]
  hosts: {a.example.com: {weight: 1, aliases: [x]}, b.weight: {weight: 2}, c.weigth: {weight: 3}}
  free: {a: {z: 0}, a.b: {c.d: [{name: item, value: 4}]}, "k[0]": 5}
`)

func describePath(_ *fieldmanager.Schema, text, _ string) string { return "`" + text + "`" }

var _ = Describe("a path", func() {
	DescribeTable("is written back as the server would write it", func(kind *fieldmanager.Schema, text, canonical string) {
		path, err := kind.ParsePath(text)
		Expect(err).NotTo(HaveOccurred())
		Expect(path.String()).To(Equal(canonical))
	},
		describePath,
		Entry(nil, deployments, containers+`[name="a\"]b"].image`, containers+`[name="a\"]b"].image`),
		Entry(nil, deployments, containers+`[0].resources.limits.example.com/gpu`, containers+`[0].resources.limits.example.com/gpu`),
		Entry(nil, deployments, `.metadata.finalizers[="example.com/a"]`, `.metadata.finalizers[="example.com/a"]`),
		Entry(nil, services, `.spec.ports[port=53]`, `.spec.ports[port=53,protocol="TCP"]`),
		Entry(nil, services, `.spec.ports[ protocol = "UDP", port=5.3e1 ]`, `.spec.ports[port=53,protocol="UDP"]`),
		Entry(nil, secrets, `.data..dockerconfigjson`, `.data..dockerconfigjson`),
		Entry(nil, secrets, `.data["tls.crt"]`, `.data.tls.crt`),
		Entry(nil, unknowns, `.spec.any[b=true,a=null][={"y":1,"x":2}][3]`, `.spec.any[a=null,b=true][={"x":2,"y":1}][3]`),
	)

	DescribeTable("is refused with its cause", func(kind *fieldmanager.Schema, text, cause string) {
		_, err := kind.ParsePath(text)
		Expect(err).To(BeAssignableToTypeOf(&fieldmanager.PathError{}))
		Expect(err).To(MatchError(ContainSubstring(cause)))
	},
		describePath,
		Entry(nil, deployments, "", "empty"),
		Entry(nil, deployments, "spec.replicas", `as in ".spec.replicas"`),
		Entry(nil, deployments, ".spec.", "a name is missing"),
		Entry(nil, deployments, ".spce", `the object has no field "spce"; try "spec"`),
		Entry(nil, deployments, ".spec.strategy.colour", "it has rollingUpdate, type"),
		Entry(nil, deployments, ".spec.replicas.count", ".spec.replicas is a single value"),
		Entry(nil, deployments, ".spec.strategy.rollingUpdate.maxSurge.intVal", "is a single value"),
		Entry(nil, deployments, ".metadata.labels[0]", "is not a list"),
		Entry(nil, deployments, containers+".image", "choose an item first, as in [name=...]"),
		Entry(nil, deployments, containers+"[name=app]", `needs double quotes, as in "app"`),
		Entry(nil, deployments, containers+`[nmae="app"]`, `try "name"`),
		Entry(nil, deployments, containers+`[image="app"]`, `"image" does not identify an item`),
		Entry(nil, deployments, containers+`[="app"]`, "cannot hold"),
		Entry(nil, deployments, containers+`[name="a",name="b"]`, "repeated"),
		Entry(nil, deployments, containers+`[name="app"`, `expected "]"`),
		Entry(nil, deployments, containers+`[name="app]`, "not closed"),
		Entry(nil, deployments, containers+`[name="app"]image`, `expected "." or "["`),
		Entry(nil, deployments, containers+`[-1]`, "selects nothing"),
		Entry(nil, deployments, containers+`[*]`, "is not JSONPath"),
		Entry(nil, deployments, ".metadata.finalizers[=1]", "cannot hold 1"),
		Entry(nil, services, `.spec.ports[port="53"]`, "is numeric"),
		Entry(nil, services, `.spec.ports[protocol="UDP"]`, `also needs the key "port"`),
		Entry(nil, widgets, ".spec.hosts.a.example.com.weigth", `try "weight"`),
		Entry(nil, widgets, ".spec.template.metadata.lables", `try "labels"`),
		Entry("too many segments", unknowns, strings.Repeat(".a", 300), "limit of 256 segments"),
		Entry("too many bytes", unknowns, "."+strings.Repeat("a", 5000), "limit of 4096 bytes"),
	)

	It("suggests the field that was meant", func() {
		_, err := deployments.ParsePath(".spec.strategy.rollingUpdat.maxSurge")
		Expect(err).To(MatchError(HaveSuffix(`.spec.strategy has no field "rollingUpdat"; try "rollingUpdate"`)))
	})

	DescribeTable("finds", func(text string, expected any) {
		Expect(valueAt(widgets, sampleWidget, text)).To(BeEquivalentTo(expected))
	},
		Entry(nil, ".metadata.labels.app.kubernetes.io/name", "web"),
		Entry(nil, ".spec.app.conf", "dotted"),
		Entry(nil, `.spec.zones[="b"]`, "b"),
		Entry(nil, ".spec.zones[1]", "b"),
		Entry(nil, ".spec.limits.example.com/gpu", 1),
		Entry(nil, ".spec.ports[port=53].name", "tcp"),
		Entry(nil, `.spec.ports[port=53,protocol="UDP"].name`, "udp"),
		Entry(nil, ".spec.hosts.a.example.com.weight", 1),
		Entry(nil, ".spec.hosts.a.example.com.aliases[0]", "x"),
		Entry(nil, ".spec.hosts.b.weight.weight", 2),
		Entry(nil, ".spec.hosts.b.weight", map[string]any{"weight": int64(2)}),
		Entry(nil, `.spec.hosts["c.weigth"].weight`, 3),
		Entry(nil, `.spec.free.a.b.c.d[name="item"].value`, 4),
		Entry(nil, `.spec.free["k[0]"]`, 5),
	)

	DescribeTable("tells null from absent", func(text string, exists bool) {
		value, found := must(widgets.ParsePath(text)).Lookup(sampleWidget.Object)
		Expect(value).To(BeNil())
		Expect(found).To(Equal(exists))
	},
		Entry(nil, ".spec.size", true),
		Entry(nil, ".spec.args", false),
		Entry(nil, ".spec.zones[2]", false),
		Entry(nil, `.spec.ports[port=53,protocol="SCTP"]`, false),
		Entry(nil, ".spec.free.a.z.deeper", false),
		Entry(nil, `.spec.free["a"].b`, false),
		Entry(nil, `.spec.free.a.b.c.d[other="item"]`, false),
	)
})

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{
		containers + `[name="app"].ports[containerPort=80,protocol="TCP"]`, ".metadata.labels.a.b/c", `.spec.zones[="a"]`, ".spec.args[0]",
		".spec.hosts.a.example.com.weight", `.spec.free["a"].b..c[={"a":[1]}]`, ".spec.ports[port=1e400]", `.a[="\x`, "[", ".]", "..", `[a=1,]`, "\xff",
	} {
		f.Add(seed)
	}
	fake := fieldmanager.New(widgets)
	if err := fake.Apply(named("example.com/v1", "Widget", "spec: {zones: [a], args: [a], ports: [{port: 53}], free: {a.b: {c: 1}}}"), "a", false); err != nil {
		f.Fatal(err)
	}
	live := fake.Live()
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []*fieldmanager.Schema{deployments, widgets, unknowns} {
			path, err := kind.ParsePath(text)
			if err != nil {
				if _, typed := errors.AsType[*fieldmanager.PathError](err); !typed || err.Error() == "" {
					t.Fatalf("%q: untyped error %v", text, err)
				}
				continue
			}
			path.Lookup(sampleWidget.Object)
			if _, err := fieldmanager.Owners(live, path); err != nil {
				t.Fatal(err)
			}
			// A quoted key is written back bare, which need not parse to the same thing.
			if strings.Contains(strings.ReplaceAll(text, " ", ""), `["`) || len(text) > 500 {
				continue
			}
			if again, err := kind.ParsePath(path.String()); err != nil || again.String() != path.String() {
				t.Fatalf("%q was written as %q, which reads as %q: %v", text, path, again, err)
			}
		}
	})
}
