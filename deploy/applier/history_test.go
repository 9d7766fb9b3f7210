package applier_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/deploy/applier"
)

// randomRelease varies every kind of field that merging treats differently.
func randomRelease(random *rand.Rand) []object {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	some := func(choices ...string) string {
		var chosen []string
		for _, i := range random.Perm(len(choices))[:random.IntN(len(choices)+1)] {
			chosen = append(chosen, choices[i])
		}
		return strings.Join(chosen, ", ")
	}
	containerNamed := func(name string) string {
		return `{` + some(
			`env: [`+some(`{name: A, value: `+oneOf("x", "z")+`}`, `{name: B, `+oneOf(`value: b`, `valueFrom: {fieldRef: {fieldPath: metadata.name}}`)+`}`)+`]`,
			`ports: [`+some(`{containerPort: 53}`, `{containerPort: 53, protocol: UDP}`, `{name: web, containerPort: `+oneOf("80", "81")+`}`)+`]`,
			`livenessProbe: {`+oneOf(`httpGet: {port: 80}`, `tcpSocket: {port: 80}`, `exec: {command: [ok]}`)+`}`,
			`resources: {limits: {cpu: `+oneOf("0.5", "2000m")+`}}`,
		) + `, name: ` + name + `, image: "web:` + oneOf("1", "2") + `"}`
	}
	containers := strings.ReplaceAll(containerNamed("app")+oneOf("", ", "+containerNamed("log")), "{, ", "{")
	return []object{
		deployment(
			`{metadata: {labels: {`+some("a: x", "b: x")+`}}}`,
			`{spec: {strategy: `+oneOf("null", "{type: Recreate}", "{rollingUpdate: {maxSurge: 2}}")+`}}`,
			podSpec(`containers: [`+containers+`], volumes: [`+some(`{name: v`+oneOf("", ", emptyDir: {}", ", configMap: {name: c}")+`}`, `{name: w, hostPath: {path: /w}}`)+`]`),
			oneOf("{}", "{}", "{}", newSelector),
		),
		service(`{spec: {type: ` + oneOf("ClusterIP", "NodePort") + `, selector: {` + some("a: x", "b: x") + `}, ports: [{name: http, port: ` + oneOf("80", "81") + `}` +
			oneOf("", ", {name: udp, port: 80, protocol: UDP}") + `]}}`),
	}
}

// essence leaves out what the server draws by lot, and the order of keyed lists,
// which server-side apply keeps from the live object.
func essence(o object) []string {
	var leaves []string
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, child := range value {
				if name != "nodePort" && !strings.HasPrefix(name, "clusterIP") {
					walk(path+"."+name, child)
				}
			}
		case []any:
			for _, item := range value {
				fields, _ := item.(map[string]any)
				walk(fmt.Sprintf("%s[%v %v]", path, fields["name"], fields["protocol"]), item)
			}
		default:
			leaves = append(leaves, fmt.Sprint(path, "=", value))
		}
	}
	walk("", map[string]any{"spec": o.Object["spec"], "labels": o.Object["metadata"].(map[string]any)["labels"]})
	return leaves
}

var _ = Describe("any history of releases and strategies", func() {
	for seed := range uint64(12) {
		It(fmt.Sprint("ends where a first apply would, as its dry run said, with seed ", seed), func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 6 {
				with, release := recreating(options{Strategy: strategies[random.IntN(len(strategies))]}), randomRelease(random)
				By(fmt.Sprintf("%s: %s %s", with.Strategy, toJSON(release[0]), toJSON(release[1])))
				planned := apply(dry(with), release...)
				Expect(summary(apply(with, release...))).To(Equal(summary(planned)))
				for i, fresh := range apply(options{Strategy: applier.Replace, DryRun: true, Namespace: "kube-public"}, release...) {
					Expect(essence(live(release[i]))).To(ConsistOf(essence(fresh.Live)))
				}
				Expect(summary(apply(with, release...))).To(HaveEach(HaveSuffix("unchanged")))
			}
		})
	}
})
