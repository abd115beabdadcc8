// Package rewrite ends the loop of writes that cannot stick, because a webhook rewrites a value or an outdated CRD
// drops it. It does what a specdiff.Memo does, in digests that a pass stores in the cluster, so that the caller has
// nothing to hold. docs/children.md describes them.
package rewrite

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Notes name the differences from desired that the server itself has put into one object. The zero value has none.
type Notes struct {
	Digests sets.Set[string]
	// Key is that of the digests.
	Key string
	// Reveal, if it is not nil, puts into a change the values that specdiff hides.
	Reveal func(specdiff.Change) specdiff.Change
}

// Has reports whether the server is known to undo the change.
func (n Notes) Has(change specdiff.Change) bool {
	if len(n.Digests) == 0 {
		return false
	}
	change = n.reveal(change)
	return n.Digests.Has(n.digest(change, true)) || n.Digests.Has(n.digest(change, false))
}

// Next returns the digests to store for the changes that a write has left, up to a limit. With unsteady, those that
// are not noted yet get another value at every write, and so are noted for any live value.
func (n Notes) Next(left specdiff.Diff, limit int, unsteady bool) []string {
	var digests []string
	for _, change := range left[:min(len(left), limit)] {
		change = n.reveal(change)
		exact, anyLive := n.digest(change, true), n.digest(change, false)
		if !n.Digests.Has(exact) && (unsteady || n.Digests.Has(anyLive)) {
			exact = anyLive
		}
		digests = append(digests, exact)
	}
	return digests
}

func (n Notes) reveal(change specdiff.Change) specdiff.Change {
	if n.Reveal == nil {
		return change
	}
	return n.Reveal(change)
}

func (n Notes) digest(change specdiff.Change, withLive bool) string {
	parts := []string{string(change.Path), change.Desired, change.Live}
	if !withLive {
		parts = parts[:2]
	}
	return digest.Of(n.Key, parts...)[:11]
}
