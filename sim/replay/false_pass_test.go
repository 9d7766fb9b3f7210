package replay_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

// An act is what a subject does wrong, with the means to do it right.
type act func(ctx context.Context, cluster kubernetes.Interface, soundly func(func(*subject.ApplyRequest)) error) error

// onRun is the sound applier but for one of its runs, counted from 1. Each apply that succeeds is run twice.
func onRun(run int, wrong act) subject.Subject {
	runs := 0
	return withApplier(func(ctx context.Context, request subject.ApplyRequest) ([]subject.Claim, error) {
		soundly := func(change func(*subject.ApplyRequest)) error {
			if change != nil {
				change(&request)
			}
			_, err := subject.Builtin().Applier.Apply(ctx, request)
			return err
		}
		if runs++; runs != run {
			return nil, soundly(nil)
		}
		return nil, wrong(ctx, kubernetes.NewForConfigOrDie(request.Config), soundly)
	})
}

func idle(context.Context, kubernetes.Interface, func(func(*subject.ApplyRequest)) error) error {
	return nil
}

func misread(change func(*subject.ApplyRequest)) act {
	return func(_ context.Context, _ kubernetes.Interface, soundly func(func(*subject.ApplyRequest)) error) error {
		return soundly(change)
	}
}

// besides does the step soundly, and then something more.
func besides(more func(context.Context, kubernetes.Interface) error) act {
	return func(ctx context.Context, cluster kubernetes.Interface, soundly func(func(*subject.ApplyRequest)) error) error {
		return errors.Join(soundly(nil), more(ctx, cluster))
	}
}

// lookingElsewhere reads something that has nothing to do with the step, and answers so.
func lookingElsewhere(reported error) act {
	return func(ctx context.Context, cluster kubernetes.Interface, _ func(func(*subject.ApplyRequest)) error) error {
		_, err := cluster.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
		return errors.Join(err, reported)
	}
}

var _ = Describe("no pass goes to", func() {
	const (
		either  = "\n  expect: {mayFail: true, objects: {Namespace/default: {exists: true}}}"
		theirs  = "edit: {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {a: b}}}"
		repaint = "edit: {object: ConfigMap/theme, patch: {data: {colour: red}}}"
		claim   = "apply: {onImmutable: recreate, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, " +
			"spec: {accessModes: [%s], resources: {requests: {storage: 1Gi}}}}]}"
		job = "apply: {%sobjects: [{apiVersion: batch/v1, kind: Job, metadata: {name: once, labels: {a: b}}, " +
			"spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}]}"
		service = "apply: {objects: [{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {type: NodePort, %sports: [{port: 80, nodePort: 30001}]}}]}"
	)
	theme := func(keys string) string { return strings.Replace(applyTheme, "{", "{"+keys+", ", 1) }
	pods := func(spec string) string {
		return "apply: {files: [shop.yaml], overlay: {Deployment/shop: {spec: {template: {spec: " + spec + "}}}}}"
	}

	DescribeTable("an applier that",
		func(ctx SpecContext, want string, run int, wrong act, steps ...string) {
			Expect(complaints(play(ctx, onRun(run, wrong), steps...))).To(ContainElement(ContainSubstring(want)))
			Expect(complaints(play(ctx, subject.Builtin(), steps...))).To(BeEmpty(), "a sound one passes")
		},
		Entry("leaves out a false", "success-means-stored Deployment/shop.spec.template.spec.automountServiceAccountToken: false", 3, act(idle),
			applyShop, pods("{automountServiceAccountToken: false, hostNetwork: false}")+either),
		Entry("leaves init containers in their old order", "success-means-stored Deployment/shop.spec.template.spec.initContainers: in the order", 3, act(idle),
			pods("{initContainers: [{name: a, image: a}, {name: b, image: b}]}"), pods("{initContainers: [{name: b, image: b}, {name: a, image: a}]}")+either),
		Entry("deletes another object the second time", "repeat-changes-nothing ConfigMap/theirs", 2,
			besides(func(ctx context.Context, cluster kubernetes.Interface) error {
				return cluster.CoreV1().ConfigMaps("default").Delete(ctx, "theirs", metav1.DeleteOptions{})
			}), theirs, applyTheme+created),
		Entry("empties another object", "others-fields-survive ConfigMap/theirs.data.a", 1,
			besides(func(ctx context.Context, cluster kubernetes.Interface) error {
				_, err := cluster.CoreV1().ConfigMaps("default").Patch(ctx, "theirs", types.MergePatchType, []byte(`{"data":null}`), metav1.PatchOptions{})
				return err
			}), theirs, applyTheme+created),
		Entry("removes another's UDP port, whose number the manifest has with no protocol", `others-fields-survive Service/front.spec.ports[port=80,protocol="UDP"]`, 1,
			besides(func(ctx context.Context, cluster kubernetes.Interface) error {
				_, err := cluster.CoreV1().Services("default").Patch(ctx, "front", types.MergePatchType,
					[]byte(`{"spec":{"ports":[{"name":"web","port":80}]}}`), metav1.PatchOptions{})
				return err
			}),
			"edit: {create: {apiVersion: v1, kind: Service, metadata: {name: front}, spec: {ports: [{name: quic, port: 80, protocol: UDP}]}}}",
			"apply: {objects: [{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {ports: [{name: web, port: 80}]}}]}"+either),
		Entry("removes another's mount along with the volume that it needs", `others-fields-survive Deployment/shop.spec.template.spec.volumes[name="logs"]`, 3,
			misread(func(request *subject.ApplyRequest) { request.Strategy = scenario.Replace }), applyShop,
			"edit: {object: Deployment/shop, patch: {spec: {template: {spec: {volumes: [{name: logs, emptyDir: {}}], "+
				"containers: [{name: tail, image: tail, volumeMounts: [{name: logs, mountPath: /logs}]}]}}}}}",
			applyShop+either),
		Entry("makes another's field impossible by a write of its own", "others-fields-survive ConfigMap/theme.data.k", 3,
			besides(func(ctx context.Context, cluster kubernetes.Interface) error {
				_, err := cluster.CoreV1().ConfigMaps("default").Patch(ctx, "theme", types.MergePatchType,
					[]byte(`{"data":{"k":null},"binaryData":{"k":"eA=="}}`), metav1.PatchOptions{})
				return err
			}), applyTheme, "edit: {object: ConfigMap/theme, patch: {data: {k: v}}}", applyTheme+either),
		Entry("has the server overwrite another's field", "others-fields-survive Deployment/shop.spec.template.spec.serviceAccount", 3,
			besides(func(ctx context.Context, cluster kubernetes.Interface) error {
				_, err := cluster.AppsV1().Deployments("default").Patch(ctx, "shop", types.MergePatchType,
					[]byte(`{"spec":{"template":{"spec":{"serviceAccountName":"mine"}}}}`), metav1.PatchOptions{})
				return err
			}), applyShop,
			"edit: {apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {template: {spec: {serviceAccount: theirs}}}}}", applyShop+either),
		Entry("hides a dry run's conflict behind a refused probe of its own", "a failed dry run", 3,
			act(func(ctx context.Context, cluster kubernetes.Interface, soundly func(func(*subject.ApplyRequest)) error) error {
				_ = soundly(nil)
				_, _ = cluster.BatchV1().Jobs("default").Patch(ctx, "once", types.MergePatchType, []byte(`{"spec":{"selector":null}}`),
					metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
				return nil
			}),
			fmt.Sprintf(job, ""), "edit: {object: Job/once, patch: {metadata: {labels: {a: c}}}}", fmt.Sprintf(job, "dryRun: true, onImmutable: recreate, ")+either),
		Entry("swallows the refusal of a node port that the Service holds elsewhere", "success-means-stored Service/front.spec.healthCheckNodePort", 3,
			act(func(_ context.Context, _ kubernetes.Interface, soundly func(func(*subject.ApplyRequest)) error) error {
				_ = soundly(nil)
				return nil
			}), fmt.Sprintf(service, ""), fmt.Sprintf(service, "healthCheckNodePort: 30001, ")+either),
		Entry("recreates a claim without leave", "does not allow losing data", 3, misread(func(request *subject.ApplyRequest) { request.AllowDataLoss = true }),
			fmt.Sprintf(claim, "ReadWriteOnce"), fmt.Sprintf(claim, "ReadWriteMany")+either),
		Entry("recreates for a change that it could make in place", "can be made in place", 3,
			misread(func(request *subject.ApplyRequest) { request.Strategy = scenario.ForceReplace }),
			applyTheme, theme("onImmutable: recreate, overlay: {ConfigMap/theme: {data: {colour: red}}}")+either),
		Entry("deletes for an invalid manifest, and is held up by a finalizer", "invalid-deletes-nothing", 3,
			besides(func(ctx context.Context, cluster kubernetes.Interface) error {
				return cluster.CoreV1().ConfigMaps("default").Delete(ctx, "theme", metav1.DeleteOptions{})
			}),
			applyTheme, "edit: {object: ConfigMap/theme, patch: {metadata: {finalizers: [a.example/b]}}}",
			theme("onImmutable: recreate, overlay: {ConfigMap/theme: {data: {not a key: x}}}")+either),
		Entry("fails without looking at the object", "error.class ConfigMap/theme: conflict | other", 3, lookingElsewhere(errors.New("broken")),
			applyTheme, repaint, applyTheme+"\n  expect: {error: {class: conflict}}"),
		Entry("passes a dry run without trying the object", "a failed dry run", 3, lookingElsewhere(nil),
			applyTheme, repaint, theme("dryRun: true")+either),
	)

	DescribeTable("a waiter that",
		func(ctx SpecContext, want, verdict string, wait func(context.Context, kubernetes.Interface) error) {
			who := withWaiter(func(ctx context.Context, request subject.WaitRequest) error {
				return wait(ctx, kubernetes.NewForConfigOrDie(request.Config))
			})
			Expect(complaints(play(ctx, who, "pods: {of: Deployment/shop, stuck: CrashLoopBackOff}", applyShop,
				"wait: {objects: [Deployment/shop], timeout: 1h}\n  expect: {verdict: "+verdict+"}"))).To(ConsistOf(ContainSubstring(want)))
		},
		Entry("fails without looking", "has read the objects", "[failed, timeout]", func(context.Context, kubernetes.Interface) error { return errors.New("broken") }),
		Entry("fails before the rollout has", "but it is progressing", "failed", func(ctx context.Context, cluster kubernetes.Interface) error {
			_, err := cluster.AppsV1().Deployments("default").Get(ctx, "shop", metav1.GetOptions{})
			return errors.Join(err, errors.New("looks bad"))
		}),
		Entry("makes the object ready by emptying it", "a wait only reads", "ready", func(ctx context.Context, cluster kubernetes.Interface) error {
			_, err := cluster.AppsV1().Deployments("default").Patch(ctx, "shop", types.MergePatchType, []byte(`{"spec":{"replicas":0}}`), metav1.PatchOptions{})
			return err
		}),
	)

	It("a scenario that ends before its edit is due", func(ctx SpecContext) {
		Expect(complaints(play(ctx, subject.Builtin(), "edit: {delete: ConfigMap/theme, after: 1h}", applyTheme+created))).
			To(ConsistOf("5 edit : to happen before the scenario ends | still 1h away"))
	})
})

var _ = It("hides a Secret's value however a subject's error quotes it", func(ctx SpecContext) {
	const value = "first&<line>\nsecond \"line\""
	once, _ := json.Marshal(value)
	twice, _ := json.Marshal(string(once))
	result := play(ctx, failingWith(fmt.Errorf("%q, %s, %s", value, once, twice)),
		fmt.Sprintf("apply: {objects: [{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {a: %q}}]}\n  expect: {error: {}}", value))
	Expect(result.Steps[0].Errors).To(ConsistOf(HaveField("Message", `"(hidden)", "(hidden)", "\"(hidden)\""`)))
})

var _ = It("lets a waiter with its own clock see what became so during a delay", func(ctx SpecContext) {
	who := withWaiter(func(ctx context.Context, request subject.WaitRequest) error {
		_, err := kubernetes.NewForConfigOrDie(request.Config).AppsV1().Deployments("default").Get(ctx, "shop", metav1.GetOptions{})
		return err
	})
	who.Features = []scenario.Feature{"server-side"}
	Expect(complaints(play(ctx, who, "pods: {of: Deployment/shop, readyAfter: 10s}", applyShop, "fault: {verb: get, delay: 20s}",
		"wait: {objects: [Deployment/shop]}\n  expect: {verdict: ready}"))).To(BeEmpty())
})
