package statefulset

// This file says what the StatefulSet itself is to be.

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/partition"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/replace"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// wantedOver returns Desired, to read, as it is written over a set: with the update strategy that leaves the rolling to
// the pass, with the ordinals that the pass has yet to remove itself, and with the claim sizes that the set has, since
// only a replacement changes those.
func wantedOver(k *keeper, s *sts.Set, over *appsv1.StatefulSet) *appsv1.StatefulSet {
	set := *s.Desired
	if keeps, want := keptRange(k, s, over), sts.RangeOf(s.Desired); keeps != want {
		if set.Spec.Replicas = ptr.To(keeps.Len()); keeps.Start != want.Start {
			set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: keeps.Start}
		}
	}
	// A removal ends under the policy that it began with. A set that is wanted again would otherwise lose that pod's claims.
	if hasOpenRemoval(s) && sts.WhenScaled(&set) == sts.Delete && sts.WhenScaled(over) != sts.Delete {
		policy := *set.Spec.PersistentVolumeClaimRetentionPolicy
		policy.WhenScaled, set.Spec.PersistentVolumeClaimRetentionPolicy = sts.Retain, &policy
	}
	set.Spec.UpdateStrategy = partition.Strategy(s, partition.Closed(s, over, sts.RangeOf(&set).Start))
	sizes := sts.SizesOf(over)
	set.Spec.VolumeClaimTemplates = slices.Clone(set.Spec.VolumeClaimTemplates)
	for i := range set.Spec.VolumeClaimTemplates {
		resources := &set.Spec.VolumeClaimTemplates[i].Spec.Resources
		if size, ok := sizes[set.Spec.VolumeClaimTemplates[i].Name]; ok && resources.Requests != nil && !quantity.Equal(size, resources.Requests[corev1.ResourceStorage]) {
			resources.Requests = maps.Clone(resources.Requests)
			resources.Requests[corev1.ResourceStorage] = size
		}
	}
	return &set
}

// wanted is wantedOver for the live set. Its partition closes only for a write that could make the controller replace a pod.
func wanted(k *keeper, s *sts.Set) *appsv1.StatefulSet {
	set := wantedOver(k, s, s.Live)
	if s.Replacement() != nil {
		retainClaims(set)
	}
	if s.Partition() == 0 {
		return set
	}
	open, spec := *set, s.Spec
	open.Spec.UpdateStrategy, spec.Desired = partition.Strategy(s, partition.Kept(s)), &open
	if matches, _ := specdiff.Matches(&open, s.Live, s.Options...); matches {
		return &open
	}
	have, want := sts.RangeOf(s.Live), sts.RangeOf(set)
	takesPodsBack := want.End > have.End && max(s.Span(have.Start), s.Live.Status.Replicas) > have.Len()
	if edit, err := object.NewEdit(&spec); err == nil && !edit.ChangesPods(&spec) && want.Start == have.Start && !takesPodsBack {
		return &open
	}
	return set
}

func retainClaims(set *appsv1.StatefulSet) {
	if sts.WhenDeleted(set) == sts.Delete {
		policy := *set.Spec.PersistentVolumeClaimRetentionPolicy
		policy.WhenDeleted, set.Spec.PersistentVolumeClaimRetentionPolicy = sts.Retain, &policy
	}
}

func create(k *keeper, s *sts.Set) {
	p, set := s.Plan, wantedOver(k, s, s.Desired)
	start := sts.RangeOf(set).Start
	if s.Held != "" {
		p.Wait(s.Entry, pass.ReasonWaiting, s.Held, 0)
		return
	}
	left := []*observe.Entry{s.PodEntry(start)}
	if sts.WhenDeleted(set) == sts.Delete {
		left = append(left, s.ClaimEntries(start)...)
	}
	if !p.Need(left...) {
		return
	}
	// A set that takes over what an earlier one has left would take that along if the owner turned out to be gone. So it
	// retains the claims until the owner has been seen to outlive its creation.
	takesOver := len(s.Pods)+len(s.AllClaims()) > 0
	if takesOver {
		retainClaims(set)
	}
	s.Spec.Desired = set
	body, err := object.Body(&s.Spec)
	if err != nil {
		p.Invalid(s.Entry, err)
		return
	}
	if span := s.Span(start); set.Spec.Replicas == nil && span > 1 { // the default of 1 would delete the pods that are left
		_ = unstructured.SetNestedField(body.(*unstructured.Unstructured).Object, int64(span), "spec", "replicas") // a set has a spec
	}
	step := object.CreateFrom(&s.Spec, body)
	if takesOver {
		step.Owner = plan.OwnerCurrent
	}
	p.Do(step)
}

// noteAdmission plans to record what the server has done to this pass's writes of the set that would otherwise be
// mistaken for a change, and reports whether that is stored.
func noteAdmission(s *sts.Set) bool {
	typed := func(o pass.Object) *appsv1.StatefulSet {
		set, _ := observe.Convert[appsv1.StatefulSet](o) // it has been read before
		return set
	}
	return len(s.Entry.Answers) == 0 || s.Record.Foreign || s.Record.Unreadable || s.Remember(func(m *sts.Memory) {
		for _, a := range s.Entry.Answers {
			switch {
			case a.Stored == nil:
			case a.Step == object.CreateStep && a.Desired != nil:
				m.RewrittenSizes = sts.RewrittenSizes(typed(a.Desired), typed(a.Stored))
			case a.Before != nil && a.Step != replace.FinishStep:
				if before := &typed(a.Before).Spec.Template; a.Sent == nil || sts.Shape(before) == sts.Shape(&typed(a.Sent).Spec.Template) {
					m.NoteSame(before, &typed(a.Stored).Spec.Template)
				}
			}
		}
	})
}

// recreated returns the set that is to replace the live one for changes that it cannot get. If there is none, it reports them.
func recreated(k *keeper, s *sts.Set, immutable specdiff.Diff) *unstructured.Unstructured {
	if !k.request.Recreate || !object.SameClaimNames(s.Desired, s.Live) || slices.ContainsFunc(immutable, isBeyondReplacement) {
		object.ReportImmutable(s.Plan, s.Entry, immutable)
		return nil
	}
	if changesSelector, _ := immutable.Touches("spec.selector"); changesSelector {
		selector, _ := metav1.LabelSelectorAsSelector(s.Desired.Spec.Selector) // the request's check has taken it
		escapes := func(pod roll.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) }
		if !selector.Matches(labels.Set(s.Live.Spec.Template.Labels)) || slices.ContainsFunc(s.Pods, escapes) {
			s.Plan.Block(s.Entry, pass.ReasonImmutable, "its spec.selector can change only to one that its pods and its template match. Roll out the labels first", 0)
			return nil
		}
		if !s.Plan.Need(sts.PodEvidence(s)...) {
			return nil
		}
	}
	set, err := replace.Recreated(s, s.Spec.Desired.(*appsv1.StatefulSet))
	if err != nil {
		s.Plan.Invalid(s.Entry, err)
		return nil
	}
	s.Plan.Wait(s.Entry, ReasonReplacing, "it is to be replaced, for a change of "+object.Summary(immutable), plan.Poll)
	return set
}

// isBeyondReplacement reports whether a replacement cannot make an immutable change. The template counts as immutable only
// while it waits for the selector.
func isBeyondReplacement(change specdiff.Change) bool {
	return !slices.ContainsFunc(append([]string{"template"}, replace.FixedFields...), func(name string) bool {
		touches, _ := specdiff.Diff{change}.Touches("spec." + name)
		return touches
	})
}
