package scenario_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// shop lacks only its expectation.
const shop = `version: 1
name: a
steps:
- apply:
    files: [testdata/version1/web.yaml]
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: theme, labels: {app.kubernetes.io/name: a}}, data: {colour: !!str 1, key1: !Ref a, a.conf: ! b}}
    - {apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}, stringData: {password: hunter22}}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{verbs: [get]}]}
    - {apiVersion: v1, kind: Service, metadata: {name: dns, finalizers: [a.io/hold]}, spec: {ports: [{port: 53, protocol: UDP}]}}
    - {apiVersion: a.io/v1, kind: Route, metadata: {name: front}, spec: {hosts: {"*.a.io": 1, "a b": 2}, rules: [{port: 80}]}}
  expect:
    `

var _ = DescribeTable("an expectation that cannot mean what its author meant is refused",
	func(expect, cause string) {
		Expect(refusal(shop + expect)).To(And(HavePrefix("s.yaml:1"), ContainSubstring(cause)))
	},
	Entry(nil, `objects: {ConfigMap/theme: {absent: ['.metadata.labels.app\.kubernetes\.io/name']}}`, "not a valid key of .metadata.labels; a path has no escapes"),
	Entry(nil, `objects: {ConfigMap/theme: {absent: ['{.data.colour}']}}`, "a path is not JSONPath"),
	Entry(nil, `objects: {ConfigMap/theme: {absent: ['.data.*']}}`, `"*" is not a valid key of .data; a path has no wildcards`),
	Entry(nil, `objects: {ConfigMap/theme: {absent: [.data.a .data.colour]}}`, "a comma may be missing"),
	Entry(nil, `objects: {ConfigMap/theme: {absent: [.data.color]}}`, `no step writes "color" there; did you mean "colour"?`),
	Entry(nil, `objects: {ConfigMap/theme: {absent: [.metadata.labels.app.kubernetes.io]}}`, `did you mean "app.kubernetes.io/name"?`),
	Entry(nil, `objects: {ConfigMap/theme: {owners: {.data.colour: [""]}}}`, "write [] for nobody"),
	Entry(nil, `objects: {Secret/shop/login: {absent: [.stringData.password]}}`, "stores the keys of stringData under .data"),
	Entry(nil, `objects: {Secret/shop/login: {absent: [.data.pasword]}}`, `did you mean "password"?`),
	Entry(nil, `objects: {Deployment/web: {absent: ['.spec.template.spec.containers[name="a*"].image']}}`, `no item has the name "a*"`),
	Entry(nil, `objects: {Deployment/web: {absent: ['.spec.template.spec.tolerations[="gpu"]']}}`, `cannot hold "gpu"`),
	Entry(nil, `objects: {Route/front: {absent: ['.spec.hosts["*"]']}}`, "a path has no wildcards, so name each key"),
	Entry(nil, `objects: {Route/front: {absent: [.spec.rules.port]}}`, ".spec.rules is a list"),
	Entry(nil, `objects: {Route/front: {absent: ['.spec.rules[port="80"]']}}`, "as a value of another type"),
	Entry(nil, `objects: {ConfigMap/theme: {absent: [.data.a.data.colour]}}`, `did you mean "colour"?`),
	Entry(nil, `objects: {Service/dns: {absent: ['.spec.ports[port=53]']}}`, `did you mean [port=53,protocol="UDP"]?`),
	Entry(nil, `objects: {Service/dns: {absent: ['.spec.ports[53]']}}`, `did you mean [port=53,protocol="UDP"]?`),
	Entry(nil, `objects: {Service/dns: {absent: ['.metadata.finalizers[="hold"]']}}`, `did you mean "a.io/hold"?`),

	Entry(nil, `objects: {Secret/login.shop: {exists: false}}`, `did you mean "Secret/shop/login"?`),
	Entry(nil, `objects: {Pod/web-*: {exists: false}}`, "no object can have that name"),
	Entry(nil, `objects: {ConfigMap/*/other: {exists: false}}`, "no object can have that name"),
	Entry(nil, `objects: {Pod/web: {exists: false}}`, "the pods of Deployment/web have longer names"),
	Entry(nil, `objects: {Secret/login/shop: {exists: false}}`, `did you mean "Secret/shop/login"?`),

	Entry(nil, "objects:\n      ConfigMap/theme:\n        cel:\n        - ! has(object.data.colour)", `YAML takes a leading "!" for a tag`),
	Entry(nil, "objects:\n      ! ConfigMap/theme: {exists: true}", `YAML takes a leading "!" for a tag`),
	Entry(nil, "objects: {ConfigMap/theme: {match: {data: {colour: !not blue}}}}", `YAML takes a leading "!" for a tag`),
	Entry(nil, "objects:\n      ConfigMap/theme:\n        cel:\n        - has(object.data) # && false", `YAML takes " #" for the start of a comment`),
	Entry(nil, "objects:\n      ConfigMap/theme:\n        cel:\n        - object.data.colour == 'a #b'", `YAML takes " #" for the start of a comment`),
	Entry(nil, "reason: try #2", `YAML takes " #" for the start of a comment`),
	Entry(nil, "objects: {ConfigMap/theme: {match: {data: {a: b}}, <<: {match: {kind: ConfigMap}}}}", `"match" is lost`),

	Entry(nil, `objects: {Deployment/web: {cel: ["!has(object.spec.replcas)"]}}`, `object.spec has no field "replcas"; did you mean "replicas"?`),
	Entry(nil, `objects: {Deployment/web: {cel: ["object.spec.template.spec.containers.all(c, c.?imag.orValue('') == '')"]}}`, `no field "imag"`),
	Entry(nil, `objects: {Deployment/web: {cel: ["!('image' in object.spec)"]}}`, `no field "image"`),
	Entry(nil, `objects: {Deployment/web: {cel: ["!('app' in object.spec.template.spec.containers)"]}}`, "never among them"),
	Entry(nil, `objects: {Deployment/web: {cel: ["object.spec.replicas != '2'"]}}`, `.spec.replicas is of another type than "2"`),
	Entry(nil, `objects: {Deployment/web: {cel: [object.metadata.uid == object.metadata.uid]}}`, "compares a value with itself"),
	Entry(nil, `objects: {Deployment/web: {cel: ["'object' != ''"]}}`, "checks nothing"),
	Entry(nil, `objects: {Secret/shop/login: {cel: ["object.data.password != 'hunter22'"]}}`, "stored in base64"),
	Entry(nil, `objects: {Secret/shop/login: {cel: ["!object.data.password.contains('hunter')"]}}`, "stored in base64"),
)

var _ = DescribeTable("a sound expectation is read, however odd",
	func(expect string) { Expect(parse(shop + expect)).NotTo(BeNil()) },
	Entry(nil, `objects: {Route/front: {absent: ['.spec.hosts["*.a.io"]', '.spec.hosts["a b"]', '.spec.hosts.a b', '.spec.hosts["*.b.io"]', '.spec.hosts["c d"]']}}`),
	Entry(nil, `objects: {Service/dns: {absent: ['.spec.ports[port=53,protocol="TCP"]', '.spec.ports[port=80]', '.spec.ports[1]']}}`),
	Entry(nil, `objects: {Role/reader: {absent: ['.rules[0].verbs[="*"]', '.rules[1]']}}`),
	Entry(nil, `objects: {ConfigMap/theme: {absent: [.data.key2, .data.b.conf, .data..hidden, .metadata.labels.app, .metadata.annotations.a.io/B]}}`),
	Entry(nil, `objects: {ConfigMap/theme: {cel: ["!('color' in object.data)", !!str has(object.data)], match: {data: {colour: !!str 1}}}}`),
	Entry(nil, `objects: {Secret/shop/login: {absent: [.stringData], owners: {.stringData.password: []}, cel: ["object.data.password != 'b2xk'"]}}`),
	Entry(nil, `objects: {Deployment/web: {absent: ['.spec.template.spec.containers[name="sidecar"].image']}}`),
	Entry(nil, `objects: {Deployment/web: {cel: ["object.spec.strategy.rollingUpdate.maxSurge in [1, '25%']", "object.metadata.labels.all(k, k != 'a')"]}}`),
	Entry(nil, `objects: {Pod/web-0: {exists: false}, "ClusterRole/system:other": {exists: false}, Secret/theme: {exists: false}}`),
	Entry(nil, "objects:\n      ConfigMap/theme: # not ! a tag\n        cel:\n        - has(object.data) # it's there\n        - |\n          ! has(object.data.a)"),
	Entry(nil, "objects: {ConfigMap/theme: {<<: {match: {kind: ConfigMap}}, match: {data: {a: b}}}}"),
)

var _ = DescribeTable("a step that may fail for a misspelt name is refused", refusesStep,
	Entry(nil, "{wait: {objects: [Deployment/wbe]}, expect: {verdict: timeout}}", `no step writes Deployment/wbe; did you mean "Deployment/web"?`),
	Entry(nil, "{edit: {object: ConfigMap/spar, patch: {data: 1}}, expect: {error: {}}}", `no step writes ConfigMap/spar; did you mean "ConfigMap/spare"?`),
)

var _ = It("lets a wait time out on an object that is missing on purpose", func() {
	Expect(parse(withStep("{wait: {objects: [Deployment/db]}, expect: {verdict: timeout}}"))).NotTo(BeNil())
})
