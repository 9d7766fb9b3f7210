package journal_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/applysim/applysim/sim/journal"
)

func TestJournal(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "journal")
}

// server answers every request alike.
type server struct {
	code     int
	body     string
	requests int
}

func (s *server) RoundTrip(*http.Request) (*http.Response, error) {
	s.requests++
	header := http.Header{"Content-Type": {"application/json"}, "Warning": {`299 - "take care"`}}
	return &http.Response{StatusCode: s.code, Header: header, Body: io.NopCloser(strings.NewReader(s.body))}, nil
}

func connect(recorder *journal.Journal) (*server, *corev1client.CoreV1Client) {
	backend := &server{code: http.StatusOK, body: `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"theme"}}`}
	config := &rest.Config{Host: "http://127.0.0.1:0", Transport: backend, QPS: -1, WarningHandlerWithContext: rest.NoWarnings{}}
	config.Wrap(recorder.Wrap)
	return backend, corev1client.NewForConfigOrDie(config)
}

func Example() {
	recorder := journal.New()
	recorder.PrependReactor("delete", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewServiceUnavailable("not today")
	})
	_, client := connect(recorder)

	fmt.Println(client.ConfigMaps("shop").Delete(context.Background(), "theme", metav1.DeleteOptions{}))
	for _, entry := range recorder.Take() {
		fmt.Println(entry.Action.GetVerb(), journal.Name(entry.Action), entry.Code)
	}
	// Output:
	// not today
	// delete theme 503
}

var _ = Describe("a journal", func() {
	var (
		recorder *journal.Journal
		backend  *server
		core     *corev1client.CoreV1Client
		maps     corev1client.ConfigMapInterface
		theme    = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "theme"}}
		dry      = []string{metav1.DryRunAll}
	)
	BeforeEach(func() {
		recorder = journal.New()
		backend, core = connect(recorder)
		maps = core.ConfigMaps("shop")
	})
	reactWith := func(object runtime.Object, err error) {
		recorder.PrependReactor("*", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, object, err })
	}

	It("records each request as an Action, from JSON or protobuf", func(ctx SpecContext) {
		Expect(maps.Get(ctx, "theme", metav1.GetOptions{})).To(HaveField("Name", "theme"))
		Expect(maps.Create(ctx, theme, metav1.CreateOptions{DryRun: dry})).NotTo(BeNil())
		Expect(maps.Update(ctx, theme, metav1.UpdateOptions{})).NotTo(BeNil())
		Expect(maps.Apply(ctx, corev1apply.ConfigMap("theme", "shop"), metav1.ApplyOptions{FieldManager: "me", DryRun: dry})).NotTo(BeNil())
		Expect(maps.Delete(ctx, "theme", metav1.DeleteOptions{DryRun: dry})).To(Succeed())
		Expect(maps.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "a b c"})).To(Succeed())
		Expect(core.Namespaces().Delete(ctx, "shop", metav1.DeleteOptions{})).To(Succeed())

		Expect(recorder.Actions()).To(HaveLen(7))
		var lines []string
		for _, entry := range recorder.Take() {
			action := entry.Action
			lines = append(lines, fmt.Sprint(journal.Verb(action), " ", action.GetNamespace(), "/", journal.Name(action), " ", journal.IsWrite(action), journal.IsDryRun(action)))
		}
		Expect(lines).To(Equal([]string{
			"get shop/theme false false", "create shop/theme true true", "update shop/theme true false", "apply shop/theme true true",
			"delete shop/theme true true", "delete-collection shop/ true false", "delete /shop true false",
		}))
		Expect(recorder.Take()).To(BeEmpty())
	})

	It("keeps a write's reply, its warnings, and a refusal", func(ctx SpecContext) {
		Expect(maps.Create(ctx, theme, metav1.CreateOptions{})).NotTo(BeNil())
		backend.code, backend.body = http.StatusConflict, `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"AlreadyExists","code":409}`
		_, err := maps.Create(ctx, theme, metav1.CreateOptions{})
		Expect(err).To(MatchError(apierrors.IsAlreadyExists, "already exists"))

		entries := recorder.Take()
		Expect(entries[0]).To(And(HaveField("Served", true), HaveField("Warnings", ConsistOf("take care")), HaveField("Reply().GetName()", "theme")))
		Expect(entries[1]).To(And(HaveField("Served", false), HaveField("Refusal.Reason", metav1.StatusReasonAlreadyExists), HaveField("Reply()", BeNil())))
	})

	It("holds an entry as soon as the server has replied", func(ctx SpecContext) {
		var meanwhile []journal.Entry
		recorder.Intercept = func(_ context.Context, _ journal.Entry, serve func() journal.Entry) {
			serve()
			meanwhile = recorder.Take()
		}
		Expect(maps.Create(ctx, theme, metav1.CreateOptions{})).NotTo(BeNil())
		Expect(meanwhile).To(ConsistOf(HaveField("Served", true)))
		Expect(recorder.Take()).To(BeEmpty())
	})

	It("lets a reactor answer with an object, which the server never sees", func(ctx SpecContext) {
		reactWith(&corev1.ConfigMap{Data: map[string]string{"from": "reactor"}}, nil)
		Expect(maps.Get(ctx, "theme", metav1.GetOptions{})).To(HaveField("Data", HaveKeyWithValue("from", "reactor")))
		Expect(backend.requests).To(BeZero())
		Expect(recorder.Take()).To(ConsistOf(HaveField("Injected", true)))
	})

	It("loses a reply after the server has served the request", func(ctx SpecContext) {
		reactWith(nil, &journal.Fault{Name: "lost", LoseReply: true})
		_, err := maps.Create(ctx, theme, metav1.CreateOptions{})
		Expect(err).To(MatchError(syscall.ECONNRESET))
		Expect(backend.requests).To(Equal(1))
		Expect(recorder.Take()).To(ConsistOf(And(HaveField("Served", true), HaveField("Code", 0), HaveField("Fault", "lost"))))
	})

	It("breaks the connection for an error that is no API status", func(ctx SpecContext) {
		reactWith(nil, errors.New("cable cut"))
		_, err := maps.Create(ctx, theme, metav1.CreateOptions{})
		Expect(err).To(MatchError(ContainSubstring("cable cut")))
		Expect(backend.requests).To(BeZero())
	})

	It("streams a watch reactor's events, and drops a watch", func(ctx SpecContext) {
		events := watch.NewRaceFreeFake()
		events.Add(theme)
		recorder.PrependWatchReactor("configmaps", clienttesting.DefaultWatchReactor(events, nil))
		recorder.PrependWatchReactor("secrets", clienttesting.DefaultWatchReactor(nil, &journal.Fault{DropWatch: true}))

		streamed, err := maps.Watch(ctx, metav1.ListOptions{})
		Expect(err).NotTo(HaveOccurred())
		Eventually(ctx, streamed.ResultChan()).Should(Receive(HaveField("Object", HaveField("Name", "theme"))))
		streamed.Stop()
		Expect(events.IsStopped()).To(BeTrue())

		dropped, err := core.Secrets("shop").Watch(ctx, metav1.ListOptions{})
		Expect(err).NotTo(HaveOccurred())
		Eventually(ctx, dropped.ResultChan()).Should(BeClosed())
		Expect(backend.requests).To(BeZero())
	})
})
