package children

// This file has the values that are written when they are missing and never again. Every other merge ignores them.

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// oncePaths returns Once, with a Secret's values where the server stores them.
func (c *child) oncePaths() []string {
	written := func(path string) bool { return strings.HasPrefix(path, "stringData") }
	if c.kind.GroupKind() != secretKind || !slices.ContainsFunc(c.Once, written) {
		return c.Once
	}
	paths := slices.Clone(c.Once)
	for i, path := range paths {
		if written(path) {
			paths[i] = "data" + strings.TrimPrefix(path, "stringData")
		}
	}
	return paths
}

// onceOptions make any value at the paths of Once match.
func (c *child) onceOptions() []specdiff.Option {
	options := append(slices.Clone(c.Options), specdiff.SkipImmutable(), ownAnnotations, ownReferences)
	for _, path := range c.oncePaths() {
		options = append(options, specdiff.Equate(path, func(_, _ json.RawMessage) bool { return true }))
	}
	return options
}

// touchesOnce reports whether a change lies at, below or above a path of Once.
func (c *child) touchesOnce(change specdiff.Change) bool {
	return slices.ContainsFunc(c.oncePaths(), func(path string) bool {
		touches, _ := specdiff.Diff{change}.Touches(path) // Compare has checked the path
		return touches
	})
}

// fills reports whether a change adds a value of Once, or what holds one.
func (c *child) fills(change specdiff.Change) bool {
	return change.Kind == specdiff.Added && c.touchesOnce(change)
}

// missingOnce returns the values of Once that live lacks, and if there may be any, its other differences.
func (c *child) missingOnce() (missing, others specdiff.Diff, err error) {
	if !slices.ContainsFunc(c.Once, func(path string) bool { return !hasEntry(c.live.Object, path) }) {
		return nil, nil, nil
	}
	diff, err := specdiff.Compare(c.desired, c.live.Object, c.onceOptions()...)
	for _, change := range diff {
		if c.fills(change) {
			missing = append(missing, change)
		} else {
			others = append(others, change)
		}
	}
	return missing, others, err
}

// unfilled returns the values of Once that this pass has sent and live still lacks, apart from those in its diff.
func (c *child) unfilled() specdiff.Diff {
	if len(c.filled) == 0 {
		return nil
	}
	missing, _, _ := c.missingOnce() // compare has failed on all that it could
	return slices.DeleteFunc(missing, func(change specdiff.Change) bool { return !lists(c.filled, change) || lists(c.diff, change) })
}

// hasEntry spares the usual case a comparison: the path names one key of a typed Secret, and that has a value.
func hasEntry(live pass.Object, text string) bool {
	secret, ok := live.(*corev1.Secret)
	if !ok {
		return false
	}
	path, _ := fieldpath.Parse(text) // specdiff has checked it
	return len(path) == 2 && (path[0].Name == "data" || path[0].Name == "stringData") && len(secret.Data[path[1].Name]) > 0
}

// fillOnce writes the values that live lacks into the caller's own copy of it.
func (c *child) fillOnce(own pass.Object) (specdiff.Diff, error) {
	missing, others, err := c.missingOnce()
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	// The rest is left to the merge that follows, which alone has Track and cannot remove a value of Once.
	var rest []string
	for _, change := range others {
		holds, _ := missing.Touches(string(change.Path))
		mayMakeWay := change.Kind == specdiff.Removed && !c.touchesOnce(change) // as valueFrom does for value
		if !holds && !mayMakeWay && change.Kind != specdiff.RecordOnly {
			rest = append(rest, string(change.Path))
		}
	}
	diff, err := specdiff.MergeInto(c.desired, own, append(c.onceOptions(), specdiff.Ignore(rest...))...)
	// That merge finds the other immutable changes again.
	return slices.DeleteFunc(diff, func(change specdiff.Change) bool { return change.Immutable && !slices.Contains(missing, change) }), err
}
