package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	"k8s.io/apiserver/pkg/storage"
)

func TestStore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "store")
}

var _ = Describe("history", func() {
	var (
		pods bound
		ctx  context.Context
	)
	BeforeEach(func() { pods, ctx = newPods(GinkgoTB()), GinkgoTB().Context() })

	create := func(name string, padding int) (resourceVersion string) {
		pod, out := &example.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, &example.Pod{}
		pod.Spec.Hostname = strings.Repeat("x", padding)
		Expect(pods.Create(ctx, "/pods/"+name, pod, out, 0)).To(Succeed())
		return out.ResourceVersion
	}
	remove := func(name string) {
		Expect(pods.Delete(ctx, "/pods/"+name, &example.Pod{}, nil, storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{})).To(Succeed())
	}
	churn := func(changes, padding int) {
		for i := range changes / 2 {
			create(strconv.Itoa(i), padding)
			remove(strconv.Itoa(i))
		}
	}
	watchFrom := func(key, resourceVersion string) <-chan watch.Event {
		watcher, err := pods.Watch(ctx, key, storage.ListOptions{ResourceVersion: resourceVersion, Predicate: storage.Everything, Recursive: strings.HasSuffix(key, "/")})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(watcher.Stop)
		return watcher.ResultChan()
	}
	expired := HaveField("Object", HaveField("Reason", metav1.StatusReasonExpired))
	const patience = "30s"

	It("is given back once its resource is retired and the last watch has had it", func() {
		events := watchFrom("/pods/", create("first", 0))
		churn(2, 1000)
		pods.db.EndWatches("/pods")
		pods.db.Retire("/pods")
		Eventually(events, patience).Should(Receive(HaveField("Type", watch.Added)))
		Eventually(events, patience).Should(Receive(HaveField("Type", watch.Deleted)))
		Eventually(func() []change {
			pods.db.mu.Lock()
			defer pods.db.mu.Unlock()
			return pods.db.tables["/pods"].history
		}, patience).Should(BeEmpty())
	})

	It("gives each reader of a large object a copy of its latest state", func() {
		get := func(name string) *example.Pod {
			pod := &example.Pod{}
			Expect(pods.Get(ctx, "/pods/"+name, storage.GetOptions{}, pod)).To(Succeed())
			return pod
		}
		create("other", slowToDecode)
		version := create("large", slowToDecode)
		get("large").Spec.Hostname = "changed by a reader"
		Expect(get("large")).To(And(HaveField("Spec.Hostname", HaveLen(slowToDecode)), HaveField("ResourceVersion", version)))
		Expect(get("other").Name).To(Equal("other"))
		remove("other")
		create("other", slowToDecode+1)
		Expect(get("other").Spec.Hostname).To(HaveLen(slowToDecode + 1))
	})

	DescribeTable("is bounded, and says so to a client that is further behind", func(changes, padding int) {
		old := create("first", 0)
		churn(changes, padding)
		Eventually(watchFrom("/pods/", old), patience).Should(Receive(expired))
		err := pods.GetList(ctx, "/pods/", storage.ListOptions{
			ResourceVersion: old, ResourceVersionMatch: metav1.ResourceVersionMatchExact, Predicate: storage.Everything, Recursive: true,
		}, &example.PodList{})
		Expect(err).To(MatchError(apierrors.IsResourceExpired, "IsResourceExpired"))
	},
		Entry("in changes", historyChanges+2, 0),
		Entry("in bytes", 2*(historyBytes>>20+1), 1<<20),
	)

	It("reaches back as far as its bound", func() {
		old := create("first", 0)
		churn(historyChanges, 0)
		Eventually(watchFrom("/pods/", old), patience).Should(Receive(HaveField("Object", HaveField("Name", "0"))))
	})

	It("does not expire the watch of a quiet object", func() {
		events := watchFrom("/pods/quiet", create("quiet", 0))
		churn(historyChanges+2, 0)
		remove("quiet")
		Eventually(events, patience).Should(Receive(HaveField("Type", watch.Deleted)))
	})

	It("does not make a writer wait for a watch that nobody reads", func() {
		events := watchFrom("/pods/", create("first", 0))
		churn(3*historyChanges, 0)
		var last watch.Event
		for event := range events {
			last = event
		}
		Expect(last).To(expired)
	})

	It("keeps an informer right, even one that it has left behind", func() {
		informer := NewInformer(pods.db, func() *Storage { return pods.Storage })
		names := func() (all []string) {
			for _, pod := range informer.GetIndexer().List() {
				all = append(all, pod.(*example.Pod).Name)
			}
			return all
		}
		for round, changes := range []int{0, historyChanges + 2} {
			gone, kept := fmt.Sprint("gone", round), fmt.Sprint("kept", round)
			create(gone, 0)
			Expect(names()).To(ContainElement(gone))
			remove(gone)
			create(kept, 0)
			churn(changes, 0)
			Expect(names()).To(And(HaveLen(round+1), ContainElement(kept)))
		}
	})
})
