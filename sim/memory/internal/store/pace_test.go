package store

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/apis/example"
	"k8s.io/apiserver/pkg/storage"
)

func TestPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const commit, progress = time.Second, time.Minute
		g, pods := NewWithT(t), newPods(t)
		pods.db.options.Pace = Pace{Commit: commit, Progress: progress}
		create := func(name string) time.Duration {
			began := time.Now()
			g.Expect(pods.Create(t.Context(), "/pods/"+name, &example.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil, 0)).To(Succeed())
			return time.Since(began)
		}
		list := func(version string) (time.Duration, int) {
			began, found := time.Now(), &example.PodList{}
			g.Expect(pods.GetList(t.Context(), "/pods/", storage.ListOptions{ResourceVersion: version, Predicate: storage.Everything, Recursive: true}, found)).To(Succeed())
			return time.Since(began), len(found.Items)
		}
		listAfterOtherWrite := func(version string) time.Duration {
			newTable(pods.db, nil).swap("/other", nil, []byte("x"), 0)
			took, _ := list(version)
			return took
		}
		g.Expect([]time.Duration{create("a"), listAfterOtherWrite(""), listAfterOtherWrite("")}).To(HaveEach(BeZero()), "nobody watches")

		watcher, err := pods.Watch(t.Context(), "/pods/", storage.ListOptions{Predicate: storage.Everything, Recursive: true})
		g.Expect(err).NotTo(HaveOccurred())
		defer watcher.Stop()
		g.Expect(create("b")).To(Equal(commit))
		g.Expect(listAfterOtherWrite("")).To(BeZero(), "the cache may ask etcd at once")
		g.Expect(listAfterOtherWrite("0")).To(BeZero(), "the list need not be consistent")
		g.Expect(listAfterOtherWrite("")).To(Equal(progress))
		took, _ := list("")
		g.Expect(took).To(BeZero(), "nothing was written since")

		newTable(pods.db, nil).swap("/other", nil, []byte("x"), 0)
		go create("c")
		took, found := list("")
		g.Expect(took).To(Equal(commit), "a write to the resource ends the wait")
		g.Expect(found).To(Equal(3))
	})
}
