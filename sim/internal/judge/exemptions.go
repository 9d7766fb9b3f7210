package judge

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/applysim/applysim/sim/internal/content"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/record"
	"github.com/applysim/applysim/sim/scenario"
)

// An exemption is a cause for a value that no manifest asks for.
type exemption struct {
	name   string
	covers func(*step, change) bool
}

// exemptions are all that a subject may add. The one that needs a dry run comes last.
var exemptions = []exemption{
	{"a label or annotation for tracking", func(s *step, c change) bool { return s.isApplied(c.of) && isTracking(c.Path) }},
	{"an owner reference, when reconciling", func(s *step, c change) bool {
		return s.Strategy == scenario.Reconcile && s.isApplied(c.of) && c.Path.Under("metadata", "ownerReferences")
	}},
	{"an operator's own status and finalizers", func(s *step, c change) bool { return s.isOperators(c) }},
	{"declared bookkeeping", func(s *step, c change) bool { return s.isDeclared(c.of, c.Path) }},
	{"the object's identity", func(_ *step, c change) bool { return c.Path.Under("kind") || c.Path.Under("metadata", "name") }},
	{"what the object held before it was recreated or changed", func(_ *step, c change) bool {
		return c.of.found != nil && content.Equal(c.Path.In(c.of.found.Object), c.After)
	}},
	{"what the last good release asked, in a rollback", (*step).isRolledBack},
	{"the server's, since the subject did not send it", func(_ *step, c change) bool {
		sent := c.Path.In(c.sent())
		return c.sent() != nil && (sent == nil || content.Equal(sent, c.Before) || !content.Equal(sent, c.After) && isZero(sent))
	}},
	{"the manifest's value, as the server spells it", func(_ *step, c change) bool {
		manifest := c.of.manifest()
		return manifest != nil && c.sent() != nil && content.Equal(c.Path.In(c.sent()), c.Path.In(content.Asked(manifest)))
	}},
	{"a default that the server would fill in anyway", func(s *step, c change) bool {
		manifest := c.of.manifest()
		if manifest == nil {
			return s.isAssumedNamespace(c.of) && (c.Path.Under("spec") || c.Path.Under("metadata", "labels", corev1.LabelMetadataName))
		}
		return content.Equal(c.Path.In(s.firstAccepted(c.of, content.Of(manifest), record.CreateAnother, record.Replace, record.ForceApply)), c.After)
	}},
}

func isZero(value any) bool {
	return slices.Contains([]string{`""`, "0", "false", "{}", "[]"}, content.Render(value))
}

// trackingKeys are the keys in Kubernetes' own domains that change no behaviour. One that ends in a slash is a prefix.
var trackingKeys = []string{
	"app.kubernetes.io/", "applyset.kubernetes.io/part-of", corev1.LastAppliedConfigAnnotation, "kubernetes.io/change-cause", "kubernetes.io/description",
	"config.k8s.io/owning-inventory", "config.kubernetes.io/", "internal.config.kubernetes.io/",
}

// isTracking says whether a path is a label or annotation of the object itself that Kubernetes does not act on.
func isTracking(path object.Path) bool {
	if len(path.Elements) != 3 || !path.Under("metadata", "labels") && !path.Under("metadata", "annotations") {
		return false
	}
	key := path.Names()[2]
	domain, _, prefixed := strings.Cut(key, "/")
	reserved := prefixed && (strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io"))
	return !reserved || slices.Contains(trackingKeys, key) || slices.Contains(trackingKeys, domain+"/")
}

// isApplied says whether an object is, or ever was, one of those that the subject was given.
func (s *step) isApplied(o *Object) bool {
	return o.Manifest != nil || o.found != nil && o.History.UID == o.found.GetUID() || o.History.Stored != nil ||
		s.isAssumedNamespace(o) || o.ID.GroupKind() == s.Subject.Reconciles
}

// isAssumedNamespace says whether the subject created a namespace that the step needs, and lets it create.
func (s *step) isAssumedNamespace(o *Object) bool {
	return s.Apply != nil && s.Apply.CreateNamespace && o.ID.GroupKind() == object.NamespaceKind && o.found == nil &&
		slices.ContainsFunc(s.objects, func(other *Object) bool { return other.Manifest != nil && other.ID.Namespace == o.ID.Name })
}

func (s *step) isOperators(c change) bool {
	kind := c.of.ID.GroupKind()
	isOwn := kind == s.Subject.Reconciles || !object.IsBuiltin(kind.Group) && slices.Contains(s.Subject.Owns, kind)
	return isOwn && (c.Path.Under("status") || c.Path.Under("metadata", "finalizers"))
}

func (s *step) isDeclared(o *Object, path object.Path) bool {
	return s.Subject.BookkeepingPath != nil &&
		slices.ContainsFunc(path.Prefixes(), func(prefix object.Path) bool { return s.Subject.BookkeepingPath(o.Ref(), prefix.String()) })
}

// ownsWhole says whether an object with no manifest is the subject's to write as it likes: its bookkeeping, or an operator's child.
func (s *step) ownsWhole(o *Object) bool {
	kind, own := o.ID.GroupKind(), s.Subject.Reconciles
	if o.manifest() != nil || own.Empty() {
		return o.IsBookkeeping
	}
	if o.IsBookkeeping || slices.Contains(s.Subject.Owns, kind) {
		return true
	}
	return slices.ContainsFunc(o.Writes, func(write record.Write) bool {
		if write.After == nil || !write.BySubject() {
			return false
		}
		// An adapter may store the operator's own resource, and its CRD, in place of the manifests.
		creator, known := o.Creator(write.After)
		return known && creator.BySubject() && (kind == own || kind == object.CRDKind && object.DefinedBy(write.After) == own) ||
			len(s.Subject.Owns) == 0 && slices.ContainsFunc(write.After.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
				return owner.Kind == own.Kind
			})
	})
}
