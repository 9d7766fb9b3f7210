package fieldmanager

import (
	"fmt"
	"maps"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
)

// A Fake holds one object and tracks its fields as an API server would. It is safe
// for concurrent use, never keeps or changes an argument, and stays as it was
// after an error.
//
// It knows ownership and nothing else: it sets no defaults, UID, generation or
// resourceVersion, and refuses only what the schema does.
type Fake struct {
	schema *Schema

	mutex sync.Mutex
	// live is nil until the first write. It has no managed fields; entries does.
	live    *unstructured.Unstructured
	entries []metav1.ManagedFieldsEntry
}

// An Option changes how [New] builds a [Fake].
type Option func(*Fake)

// WithStatusSubresource overrides whether the kind has a status subresource, which
// a [Schemaless] schema cannot know.
func WithStatusSubresource(enabled bool) Option {
	return func(f *Fake) {
		changed := *f.schema
		changed.versions = maps.Clone(changed.versions)
		own := changed.versions[changed.gvk.Version]
		own.hasStatus = enabled
		changed.versions[changed.gvk.Version] = own
		f.schema = &changed
	}
}

// An UnsupportedVersionError says that the answer depends on a conversion between
// API versions, which a [Fake] cannot do. It is no prediction that a server would refuse.
type UnsupportedVersionError struct {
	Kind schema.GroupVersionKind
	// APIVersion is the other version, of the object or of one of its managers.
	APIVersion string
}

func (e *UnsupportedVersionError) Error() string {
	return fmt.Sprintf("unsupported: the fake field manager cannot convert %s between %s and %s", e.Kind.Kind, e.APIVersion, e.Kind.GroupVersion())
}

// New returns a fake whose object does not exist yet. It panics on a nil schema.
func New(schema *Schema, options ...Option) *Fake {
	if schema == nil {
		panic("fieldmanager.New: the schema is nil")
	}
	fake := &Fake{schema: schema}
	for _, option := range options {
		option(fake)
	}
	return fake
}

// Apply is a server-side apply, and creates the object if need be. Without force,
// changing another manager's field is a [*ConflictError].
func (f *Fake) Apply(object runtime.Object, manager string, force bool) error {
	return f.write(object, write{manager: manager, apply: true, force: force})
}

// ApplyStatus is Apply on the status subresource. It answers NotFound if the kind
// has none, or if the object does not exist.
func (f *Fake) ApplyStatus(object runtime.Object, manager string, force bool) error {
	return f.write(object, write{manager: manager, apply: true, force: force, subresource: statusSubresource})
}

// Update creates or replaces the object. It never conflicts: the manager takes
// every field that it adds or changes.
func (f *Fake) Update(object runtime.Object, manager string) error {
	return f.write(object, write{manager: manager})
}

// UpdateStatus is Update on the status subresource, and fails as ApplyStatus does.
func (f *Fake) UpdateStatus(object runtime.Object, manager string) error {
	return f.write(object, write{manager: manager, subresource: statusSubresource})
}

// Load replaces the fake's state with an object from elsewhere, such as a cluster,
// managed fields included. Nil stands for an object that does not exist.
func (f *Fake) Load(live runtime.Object) error {
	if isNil(live) {
		f.Reset()
		return nil
	}
	loaded, err := f.admit(live)
	if err != nil {
		return err
	}
	entries, err := entriesOf(loaded)
	if err != nil {
		return err
	}
	if err := managedfields.ValidateManagedFields(entries); err != nil {
		return fmt.Errorf("reading metadata.managedFields: %w", err)
	}
	if err := f.checkVersions(entries); err != nil {
		return err
	}
	loaded.SetManagedFields(nil)
	if loaded, err = f.schema.stored(loaded); err != nil {
		return err
	}
	rebaseTimes(entries)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.live, f.entries = loaded, entries
	return nil
}

// Reset forgets the object.
func (f *Fake) Reset() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.live, f.entries = nil, nil
}

// Live returns a copy of the object, with its managed fields. Before the first
// write it holds only apiVersion and kind.
func (f *Fake) Live() *unstructured.Unstructured {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.snapshot()
}

// ManagedFields returns a copy of the object's managed fields. Their times count
// writes from the start of the year 2000, and so are the same in every run.
func (f *Fake) ManagedFields() []metav1.ManagedFieldsEntry {
	return f.Live().GetManagedFields()
}

// apiVersion returns the one version that the fake holds.
func (f *Fake) apiVersion() string { return f.schema.gvk.GroupVersion().String() }

func (f *Fake) snapshot() *unstructured.Unstructured {
	if f.live == nil {
		empty := &unstructured.Unstructured{}
		empty.SetGroupVersionKind(f.schema.gvk)
		return empty
	}
	live := f.live.DeepCopy()
	if len(f.entries) > 0 {
		live.SetManagedFields(f.entries)
	}
	return live
}

// admit copies an argument, and refuses one of another kind or version.
func (f *Fake) admit(object runtime.Object) (*unstructured.Unstructured, error) {
	admitted, err := f.schema.copyOf(object)
	if err != nil {
		return nil, err
	}
	switch gvk := admitted.GroupVersionKind(); {
	case gvk.GroupKind() != f.schema.gvk.GroupKind() || gvk.Version == "":
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the object has apiVersion %q and kind %q, but this fake holds %s %s",
			admitted.GetAPIVersion(), admitted.GetKind(), f.apiVersion(), f.schema.gvk.Kind))
	case gvk.Version != f.schema.gvk.Version:
		return nil, &UnsupportedVersionError{Kind: f.schema.gvk, APIVersion: admitted.GetAPIVersion()}
	case gvk.Group == "" && gvk.Kind == "Secret":
		return admitted, checkSecret(admitted.Object)
	}
	return admitted, nil
}

func (f *Fake) checkVersions(entries []metav1.ManagedFieldsEntry) error {
	for _, entry := range entries {
		if entry.APIVersion != f.apiVersion() && entry.APIVersion != "" && !f.schema.allVersions {
			return &UnsupportedVersionError{Kind: f.schema.gvk, APIVersion: entry.APIVersion}
		}
	}
	return nil
}

func (f *Fake) notFound(name string) error {
	resource, _ := meta.UnsafeGuessKindToResource(f.schema.gvk)
	return apierrors.NewNotFound(resource.GroupResource(), name)
}
