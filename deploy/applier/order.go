package applier

import (
	"github.com/applysim/applysim/deploy/internal/kinds"
)

// A tier holds the kinds that later tiers depend on. Deleting goes in reverse.
type tier int

const (
	namespaceTier tier = iota
	crdTier
	ordinaryTier
)

func tierOf(ref Ref) tier {
	switch ref.GroupKind() {
	case kinds.Namespace:
		return namespaceTier
	case kinds.CRD:
		return crdTier
	}
	return ordinaryTier
}
