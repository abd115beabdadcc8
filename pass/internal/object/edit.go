package object

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// An Edit is what an update would do to an object.
type Edit struct {
	Merged    pass.Object
	Changes   specdiff.Diff // that can be written
	Immutable specdiff.Diff // that cannot

	contested specdiff.Diff // that are left to another manager
	rewritten specdiff.Diff // that the server is known to undo
	filled    specdiff.Diff // those of all these that add a value of Once
	retries   bool          // it sends again what the server has dropped
}

// NewEdit merges Desired into a copy of an object that is readable.
func NewEdit(s *Spec, more ...specdiff.Option) (*Edit, error) { return newEdit(s, false, more) }

func newEdit(s *Spec, retries bool, more []specdiff.Option) (*Edit, error) {
	e, err := merge(s, more)
	if err == nil && isHalfOfImmutable(s, e) {
		more = append(slices.Clone(more), specdiff.Immutable("spec.template"))
		e, err = merge(s, more)
	}
	if err != nil {
		return nil, err
	}
	// A webhook may rewrite a value otherwise this time, as when it pins a tag, and that would restart the pods.
	e.retries = retries
	kept := slices.DeleteFunc(slices.Clone(e.rewritten), func(change specdiff.Change) bool { return retries && isDropped(change) })
	switch template := podPart(s.Entry.Kind); {
	case len(kept) > 0 && Summary(e.Changes) == "" && !retries: // a patch of the notes alone brings nothing along
		annotations := e.Merged.GetAnnotations()
		if e.Merged, err = observe.Clone(s.Entry.Object); err == nil && len(e.Changes) > 0 {
			e.Merged.SetAnnotations(annotations)
		}
		return e, err
	case !touches(kept, template):
	case !touches(e.Changes, template) && !retries:
		return e, e.omit(s, more, template)
	case s.InPlace, retries:
		paths := slices.DeleteFunc(Paths(kept), func(path string) bool { return !strings.HasPrefix(path, template) || touches(e.Changes, path) })
		return e, e.omit(s, more, paths...)
	}
	return e, nil
}

func merge(s *Spec, more []specdiff.Option) (*Edit, error) {
	merged, err := observe.Clone(s.Entry.Object)
	if err != nil {
		return nil, err
	}
	// MergeInto takes an object without a version for a new one, and would set the ignored paths.
	defer merged.SetResourceVersion(merged.GetResourceVersion())
	merged.SetResourceVersion("any")
	filled, err := fillOnce(s, merged)
	if err != nil {
		return nil, err
	}
	diff, err := specdiff.MergeInto(written(s, s.Desired), merged, slices.Concat(s.Options, more, []specdiff.Option{specdiff.SkipImmutable()})...)
	e, known := &Edit{Merged: merged, filled: filled}, notesOf(s, s.Desired, s.Entry.Object)
	for _, change := range slices.Concat(filled, diff) {
		switch {
		case change.OtherOwner != "":
			e.contested = append(e.contested, change)
		case known.has(change):
			e.rewritten = append(e.rewritten, change)
		case change.Immutable:
			e.Immutable = append(e.Immutable, change)
		default:
			e.Changes = append(e.Changes, change)
		}
	}
	return e, err
}

// omit leaves the paths as they are. The record of specdiff.Track stays that of the whole merge.
func (e *Edit) omit(s *Spec, more []specdiff.Option, paths ...string) error {
	rest, err := merge(s, append(slices.Clone(more), specdiff.Ignore(paths...)))
	if err == nil {
		rest.Merged.SetAnnotations(e.Merged.GetAnnotations())
		e.Merged = rest.Merged
	}
	return err
}

func (e *Edit) mergedOr(live pass.Object) pass.Object {
	if e.Merged == nil {
		return live
	}
	return e.Merged
}

// ChangesPods reports whether the edit changes what a workload's pods are made from.
func (e *Edit) ChangesPods(s *Spec) bool { return touches(e.Changes, podPart(s.Entry.Kind)) }

// fills lists the values of Once that the edit writes.
func (e *Edit) fills() string {
	return Summary(slices.DeleteFunc(slices.Clone(e.filled), func(change specdiff.Change) bool { return !slices.Contains(e.Changes, change) }))
}

// isHalfOfImmutable reports whether the pod template changes for the sake of a change that the server refuses. The
// pods would be replaced for nothing, or would lose their volume.
func isHalfOfImmutable(s *Spec, e *Edit) bool {
	if len(e.Immutable) == 0 || !s.Entry.Kind.Builtin {
		return false
	}
	if touches(e.Immutable, "spec.selector") && touches(e.Changes, "spec.template.metadata.labels") {
		return true
	}
	desired, err := observe.Convert[appsv1.StatefulSet](s.Desired)
	if s.Entry.Kind.Name != StatefulSet || err != nil || !touches(e.Immutable, "spec.volumeClaimTemplates") {
		return false
	}
	return !SameClaimNames(desired, observe.As[appsv1.StatefulSet](s.Entry)) &&
		slices.ContainsFunc(volumePaths, func(path string) bool { return touches(e.Changes, path) })
}

// SameClaimNames reports whether two StatefulSets have claim templates of the same names, in the same order.
func SameClaimNames(a, b *appsv1.StatefulSet) bool {
	return slices.EqualFunc(a.Spec.VolumeClaimTemplates, b.Spec.VolumeClaimTemplates, func(x, y corev1.PersistentVolumeClaim) bool { return x.Name == y.Name })
}

// touches reports whether a change lies at, below or above a path that is well formed. Nothing touches the empty path.
func touches(diff specdiff.Diff, path string) bool {
	return path != "" && slices.ContainsFunc(diff, func(change specdiff.Change) bool {
		does, _ := specdiff.Diff{change}.Touches(path)
		return does && change.Kind != specdiff.RecordOnly
	})
}
