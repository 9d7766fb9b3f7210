package applier

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// memoLifetime bounds how long a stray that another process made can go unseen.
	memoLifetime = 10 * time.Minute
	memoOwners   = 10_000
)

// A memo is what earlier passes of Reconcile learnt about one owner. It makes
// an idle pass cheap; losing it costs only requests.
type memo struct {
	// scope and since say when the memo has lapsed.
	scope string
	since time.Time
	// searched says that every guessed kind has been listed, so that only those in occupied can hold a child.
	searched bool
	occupied sets.Set[string]
	settled  map[Ref]fingerprint
}

// A fingerprint stands for one request about one version of a live object.
type fingerprint [sha256.Size]byte

// recall returns a copy of the owner's memo, or an empty one.
func (a *Applier) recall(owner client.Object, options ReconcileOptions) *memo {
	scope := fmt.Sprint(owner.GetGeneration(), options.PruneSelector)
	held, _ := a.memos.Get(owner.GetUID())
	if last, ok := held.(*memo); ok && last.scope == scope && a.config.Clock.Since(last.since) < memoLifetime {
		return &memo{scope: scope, since: last.since, searched: last.searched, occupied: last.occupied.Clone(), settled: maps.Clone(last.settled)}
	}
	return &memo{scope: scope, since: a.config.Clock.Now(), occupied: sets.New[string](), settled: map[Ref]fingerprint{}}
}

// learn notes how a call ended.
func (m *memo) learn(c *call) {
	clear(m.settled)
	for _, result := range c.results {
		m.occupied.Insert(result.Ref.GroupKind().String())
		// A child with a warning is gone through again, so that the warning is repeated.
		if t := c.members[result.Ref.identity()]; t != nil && result.Live != nil && len(result.Warnings) == 0 && !c.options.DryRun {
			m.settled[t.ref] = t.fingerprint(result.Live)
		}
	}
}

// isAsLeft says that the last pass left the object as it now is, for the same
// manifest. A caller's rule may depend on anything, so it always has to run.
func (t *task) isAsLeft(live *object) bool {
	if t.owner == nil || live == nil || len(t.owner.options.Rules[t.ref.GroupKind()]) > 0 || t.options.RecreateUnchanged {
		return false
	}
	last, known := t.owner.memo.settled[t.ref]
	return known && last == t.fingerprint(live)
}

func (t *task) fingerprint(live *object) fingerprint {
	ruled := len(t.owner.options.Rules[t.ref.GroupKind()]) > 0
	encoded, _ := json.Marshal([]any{live.GetUID(), live.GetResourceVersion(), t.strategy, t.options.Force, t.options.TakeOver, ruled, t.manifest.Object}) // It was decoded from JSON.
	return sha256.Sum256(encoded)
}
