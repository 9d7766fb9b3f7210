package admit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/clock"

	"github.com/applysim/applysim/sim/memory/internal/store"
)

// A Stamper replaces what upstream takes from the wall clock and from random
// sources, neither of which has a hook. Admission is the one place that sees
// every object, custom or built in, stored or dry run, before it is encoded.
type Stamper struct {
	clock       clock.PassiveClock // nil for the wall clock
	uids, names atomic.Uint64
}

// NewStamper returns a stamper at the start of its sequences.
func NewStamper(c clock.PassiveClock) *Stamper { return &Stamper{clock: c} }

// A write is the stamper's memory of one request.
type write struct {
	began time.Time

	mu       sync.Mutex
	creating runtime.Object
	uid      types.UID
}

type writeKey struct{}

// Begin must make the context of every request that may write.
func Begin(ctx context.Context) context.Context {
	return context.WithValue(ctx, writeKey{}, &write{began: time.Now().Truncate(time.Second)})
}

func writeOf(ctx context.Context) *write { return ctx.Value(writeKey{}).(*write) }

// UID returns the UID of the object that the request is creating.
func (s *Stamper) UID(ctx context.Context) types.UID {
	w := writeOf(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.uid == "" {
		w.uid = types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012x", s.uids.Add(1)))
	}
	return w.uid
}

func (s *Stamper) admit(ctx context.Context, a admission.Attributes) {
	object, ok := a.GetObject().(metav1.Object)
	if !ok {
		return
	}
	w := writeOf(ctx)
	if a.GetOperation() == admission.Create && a.GetSubresource() == "" {
		w.mu.Lock()
		w.creating = a.GetObject()
		w.mu.Unlock()
		if base := object.GetGenerateName(); base != "" && object.GetName() == "" {
			object.SetName(base[:min(len(base), names.MaxGeneratedNameLength)] + suffix(s.names.Add(1)))
		}
	}
	if s.clock == nil {
		return
	}
	var before []metav1.ManagedFieldsEntry
	if old, ok := a.GetOldObject().(metav1.Object); ok {
		before = old.GetManagedFields()
	}
	if entries := object.GetManagedFields(); len(entries) > 0 {
		object.SetManagedFields(restamped(entries, before, w.began, time.Now(), s.clock.Now()))
	}
}

// validate runs once the registry has filled in a new object's system fields.
// It is shown a copy, so it also stamps the original that admit saw.
func (s *Stamper) validate(ctx context.Context, a admission.Attributes) {
	shown, ok := a.GetObject().(metav1.Object)
	if !ok || a.GetOperation() != admission.Create || a.GetSubresource() != "" || shown.GetCreationTimestamp().Time.IsZero() {
		return
	}
	w := writeOf(ctx)
	w.mu.Lock()
	original := w.creating
	w.mu.Unlock()
	if original == nil {
		return
	}
	uid, created := s.UID(ctx), shown.GetCreationTimestamp()
	if s.clock != nil {
		created = metav1.NewTime(s.clock.Now())
		store.RestampStatus(original, created.Time)
	}
	for _, object := range []metav1.Object{shown, original.(metav1.Object)} {
		object.SetUID(uid)
		object.SetCreationTimestamp(created)
	}
}

// suffix spells n in upstream's alphabet. The multiplier shares no factor with
// the number of suffixes, so none repeats, and names do not sort by age.
func suffix(n uint64) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	n *= 8_868_089
	var letters [5]byte
	for i := range letters {
		letters[len(letters)-1-i] = alphabet[n%uint64(len(alphabet))]
		n /= uint64(len(alphabet))
	}
	return string(letters[:])
}

// restamped moves to now the entries that the field manager stamped between
// from and to, and puts them in the order that it would then have chosen.
func restamped(entries, before []metav1.ManagedFieldsEntry, from, to, now time.Time) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if entry.Time == nil || entry.Time.Time.Before(from) || entry.Time.After(to) {
			continue
		}
		if !slices.ContainsFunc(before, func(old metav1.ManagedFieldsEntry) bool {
			return old.Manager == entry.Manager && old.Operation == entry.Operation && old.Subresource == entry.Subresource && old.Time.Equal(entry.Time)
		}) {
			entries[i].Time = &metav1.Time{Time: now.UTC()}
		}
	}
	seconds := func(entry metav1.ManagedFieldsEntry) int64 {
		if entry.Time == nil {
			return 0
		}
		return entry.Time.Unix()
	}
	slices.SortStableFunc(entries, func(a, b metav1.ManagedFieldsEntry) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(seconds(a), seconds(b)),
			cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Subresource, b.Subresource))
	})
	return entries
}
