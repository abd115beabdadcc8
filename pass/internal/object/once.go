package object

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
func oncePaths(s *Spec) []string {
	asWritten := func(path string) bool { return strings.HasPrefix(path, "stringData") }
	if s.Entry.Kind.Name != Secret || !slices.ContainsFunc(s.Once, asWritten) {
		return s.Once
	}
	paths := slices.Clone(s.Once)
	for i, path := range paths {
		if asWritten(path) {
			paths[i] = "data" + strings.TrimPrefix(path, "stringData")
		}
	}
	return paths
}

// onceOptions make any value at the paths of Once match.
func onceOptions(s *Spec) []specdiff.Option {
	options := append(slices.Clone(s.Own), specdiff.SkipImmutable(), ignoreOwn, ignoreReferences)
	for _, path := range oncePaths(s) {
		options = append(options, specdiff.Equate(path, func(_, _ json.RawMessage) bool { return true }))
	}
	return options
}

func touchesOnce(s *Spec, change specdiff.Change) bool {
	return slices.ContainsFunc(oncePaths(s), func(path string) bool { return touches(specdiff.Diff{change}, path) })
}

// fills reports whether a change adds a value of Once, or what holds one.
func fills(s *Spec, change specdiff.Change) bool {
	return change.Kind == specdiff.Added && touchesOnce(s, change)
}

// missingOnce returns the values of Once that a copy lacks, and if there may be any, its other differences.
func missingOnce(s *Spec, live pass.Object) (missing, others specdiff.Diff, err error) {
	if !slices.ContainsFunc(s.Once, func(path string) bool { return !hasEntry(live, path) }) {
		return nil, nil, nil
	}
	diff, err := specdiff.Compare(written(s, s.Desired), live, onceOptions(s)...)
	for _, change := range diff {
		if fills(s, change) {
			missing = append(missing, change)
		} else {
			others = append(others, change)
		}
	}
	return missing, others, err
}

func lacksOnce(s *Spec) bool {
	missing, _, _ := missingOnce(s, s.Entry.Object) // a fault shows in the merge
	return len(missing) > 0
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

// fillOnce writes the values that the object lacks into the caller's own copy of it.
func fillOnce(s *Spec, own pass.Object) (specdiff.Diff, error) {
	missing, others, err := missingOnce(s, s.Entry.Object)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	// The rest is left to the merge that follows, which alone has Track and cannot remove a value of Once.
	var rest []string
	for _, change := range others {
		mayMakeWay := change.Kind == specdiff.Removed && !touchesOnce(s, change) // as valueFrom does for value
		if change.Kind != specdiff.RecordOnly && !touches(missing, string(change.Path)) && !mayMakeWay {
			rest = append(rest, string(change.Path))
		}
	}
	diff, err := specdiff.MergeInto(written(s, s.Desired), own, append(onceOptions(s), specdiff.Ignore(rest...))...)
	// That merge finds the other immutable changes again.
	return slices.DeleteFunc(diff, func(change specdiff.Change) bool { return !slices.Contains(missing, change) }), err
}

// regenerated returns the warning for values of Once that are written while pods may still run on the lost ones, or nil.
func regenerated(s *Spec, paths string) *pass.Event {
	if s.InUse == nil || !s.InUse() {
		return nil
	}
	return &pass.Event{Reason: ReasonRegenerated, Message: s.Entry.String() + " lacked " + paths + ", which has been generated anew. " +
		"Pods that use it may still have the old value, and so may their data: put the old one back, or tell them of the new one"}
}
