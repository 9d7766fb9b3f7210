package store

import (
	"context"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/apitesting"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	exampleinstall "k8s.io/apiserver/pkg/apis/example/install"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	"k8s.io/apiserver/pkg/storage"
	upstream "k8s.io/apiserver/pkg/storage/testing"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
)

// bound is a Storage tied to one DB, for the tests that bring their own context.
type bound struct {
	*Storage
	db *DB
}

func newPods(t testing.TB) bound {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, metav1.SchemeGroupVersion)
	exampleinstall.Install(scheme)
	db := NewDB(Options{})
	t.Cleanup(db.Close)
	return bound{&Storage{
		Resource: schema.GroupResource{Resource: "pods"}, Prefix: "/pods",
		Codec: apitesting.TestCodec(serializer.NewCodecFactory(scheme), examplev1.SchemeGroupVersion),
		New:   func() runtime.Object { return &example.Pod{} },
	}, db}
}

func (b bound) Create(ctx context.Context, key string, object, out runtime.Object, ttl uint64) error {
	return b.Storage.Create(NewContext(ctx, b.db), key, object, out, ttl)
}

func (b bound) Get(ctx context.Context, key string, opts storage.GetOptions, out runtime.Object) error {
	return b.Storage.Get(NewContext(ctx, b.db), key, opts, out)
}

func (b bound) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	return b.Storage.GetList(NewContext(ctx, b.db), key, opts, list)
}

func (b bound) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	return b.Storage.Watch(NewContext(ctx, b.db), key, opts)
}

func (b bound) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, cached runtime.Object, opts storage.DeleteOptions,
) error {
	return b.Storage.Delete(NewContext(ctx, b.db), key, out, preconditions, validate, cached, opts)
}

func (b bound) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	return b.Storage.GuaranteedUpdate(NewContext(ctx, b.db), key, out, ignoreNotFound, preconditions, update, cached)
}

func (b bound) Stats(ctx context.Context) (storage.Stats, error) {
	return b.Storage.Stats(NewContext(ctx, b.db))
}

func (b bound) GetCurrentResourceVersion(ctx context.Context) (uint64, error) {
	return b.Storage.GetCurrentResourceVersion(NewContext(ctx, b.db))
}

// compact forgets the history up to a revision.
func (b bound) compact(_ context.Context, t *testing.T, resourceVersion string) {
	revision, err := strconv.ParseUint(resourceVersion, 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	b.db.mu.Lock()
	defer b.db.mu.Unlock()
	b.db.revision++ // as etcd's compactor does, by writing its own key
	table := b.db.tables[b.Prefix]
	for len(table.history) > 0 && table.history[0].revision <= revision {
		table.forgetOldest()
	}
	table.compacted = revision
}

// writeElsewhere moves the revision as a write to another resource would.
func (b bound) writeElsewhere(context.Context, *testing.T) int64 {
	b.db.mu.Lock()
	defer b.db.mu.Unlock()
	b.db.revision++
	return int64(b.db.revision)
}

// stored checks that an object is kept without its resourceVersion.
func (b bound) stored(_ context.Context, t *testing.T, key string) {
	found, _ := b.db.tables[b.Prefix].get(etcdRoot + key)
	if found == nil {
		t.Fatalf("nothing is stored at %s", key)
	}
	if object, err := runtime.Decode(b.Codec, found.data); err != nil || object.(*example.Pod).ResourceVersion != "" {
		t.Fatalf("stored at %s: %v, %v", key, object, err)
	}
}

// TestUpstream runs the tests that Kubernetes holds its own stores to. They
// need a *testing.T. Those left out need a hook into the stored bytes, etcd's
// progress notifications, compaction reports or a watch cache's own timers.
func TestUpstream(t *testing.T) {
	type plain = func(context.Context, *testing.T, storage.Interface)
	tests := map[string]plain{
		"CreateWithTTL":                              upstream.RunTestCreateWithTTL,
		"CreateWithKeyExist":                         upstream.RunTestCreateWithKeyExist,
		"Get":                                        upstream.RunTestGet,
		"UnconditionalDelete":                        upstream.RunTestUnconditionalDelete,
		"ConditionalDelete":                          upstream.RunTestConditionalDelete,
		"DeleteWithSuggestion":                       upstream.RunTestDeleteWithSuggestion,
		"DeleteWithSuggestionAndConflict":            upstream.RunTestDeleteWithSuggestionAndConflict,
		"DeleteWithConflict":                         upstream.RunTestDeleteWithConflict,
		"DeleteWithSuggestionOfDeletedObject":        upstream.RunTestDeleteWithSuggestionOfDeletedObject,
		"ValidateDeletionWithSuggestion":             upstream.RunTestValidateDeletionWithSuggestion,
		"ValidateDeletionWithOnlySuggestionValid":    upstream.RunTestValidateDeletionWithOnlySuggestionValid,
		"PreconditionalDeleteWithSuggestion":         upstream.RunTestPreconditionalDeleteWithSuggestion,
		"PreconditionalDeleteWithOnlySuggestionPass": upstream.RunTestPreconditionalDeleteWithOnlySuggestionPass,
		"GetListRecursivePrefix":                     upstream.RunTestGetListRecursivePrefix,
		"GuaranteedUpdateWithTTL":                    upstream.RunTestGuaranteedUpdateWithTTL,
		"GuaranteedUpdateWithConflict":               upstream.RunTestGuaranteedUpdateWithConflict,
		"GuaranteedUpdateWithSuggestionAndConflict":  upstream.RunTestGuaranteedUpdateWithSuggestionAndConflict,
		"ListPaging":                                 upstream.RunTestListPaging,
		"NamespaceScopedList":                        upstream.RunTestNamespaceScopedList,
		"KeySchema":                                  upstream.RunTestKeySchema,
		"Watch":                                      upstream.RunTestWatch,
		"DeleteTriggerWatch":                         upstream.RunTestDeleteTriggerWatch,
		"WatchFromNonZero":                           upstream.RunTestWatchFromNonZero,
		"DelayedWatchDelivery":                       upstream.RunTestDelayedWatchDelivery,
		"WatchContextCancel":                         upstream.RunTestWatchContextCancel,
		"WatcherTimeout":                             upstream.RunTestWatcherTimeout,
		"WatchDeleteEventObjectHaveLatestRV":         upstream.RunTestWatchDeleteEventObjectHaveLatestRV,
		"WatchInitializationSignal":                  upstream.RunTestWatchInitializationSignal,
		"ClusterScopedWatch":                         upstream.RunTestClusterScopedWatch,
		"NamespaceScopedWatch":                       upstream.RunTestNamespaceScopedWatch,
		"SendInitialEventsBackwardCompatibility":     upstream.RunSendInitialEventsBackwardCompatibility,
		"WatchSemantics":                             upstream.RunWatchSemantics,
		"WatchSemanticInitialEventsExtended":         upstream.RunWatchSemanticInitialEventsExtended,
		"WatchListMatchSingle":                       upstream.RunWatchListMatchSingle,
		"Create": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestCreate(ctx, t, s, s.(bound).stored)
		},
		"List": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestList(ctx, t, s, s.(bound).compact, true, upstream.NewKubernetesRecorder(nil))
		},
		"ConsistentList": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestConsistentList(ctx, t, s, s.(bound).writeElsewhere, false, true, false)
		},
		"GetListNonRecursive": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestGetListNonRecursive(ctx, t, s.(bound).writeElsewhere, s)
		},
		"ListContinuation": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestListContinuation(ctx, t, s, nil)
		},
		"ListPaginationRareObject": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestListPaginationRareObject(ctx, t, s, nil)
		},
		"ListContinuationWithFilter": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestListContinuationWithFilter(ctx, t, s, nil)
		},
		"ListInconsistentContinuation": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestListInconsistentContinuation(ctx, t, s, s.(bound).compact)
		},
		"WatchFromZero": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestWatchFromZero(ctx, t, s, s.(bound).compact)
		},
		"Stats": func(ctx context.Context, t *testing.T, s storage.Interface) {
			upstream.RunTestStats(ctx, t, s, s.(bound).Codec, identity.NewEncryptCheckTransformer(), false)
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			pods := newPods(t)
			switch name {
			case "Get": // gives its object a second to live, which a busy machine outlasts
				pods.db.second = time.Hour
			case "KeySchema":
				pods.Prefix += "/"
			case "ListInconsistentContinuation": // pages at resourceVersion 0, as only an uncached resource does
				pods.Resource.Resource = "events"
			}
			test(t.Context(), t, pods)
		})
	}
}
