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

func TestOnlyAWatchedWriteTakesTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, pods := NewWithT(t), newPods(t)
		pods.db.options.WatchedWriteTime = time.Second
		create := func(name string) time.Duration {
			began := time.Now()
			g.Expect(pods.Create(t.Context(), "/pods/"+name, &example.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil, 0)).To(Succeed())
			return time.Since(began)
		}
		watcher, err := pods.Watch(t.Context(), "/pods/watched", storage.ListOptions{Predicate: storage.Everything})
		g.Expect(err).NotTo(HaveOccurred())
		defer watcher.Stop()
		began, heard := time.Now(), make(chan time.Duration, 1)
		go func() {
			<-watcher.ResultChan()
			heard <- time.Since(began)
		}()
		g.Expect(create("other")).To(BeZero())
		g.Expect(create("watched")).To(Equal(time.Second))
		g.Expect(<-heard).To(BeZero(), "the watch hears of the write before its writer does")
	})
}
