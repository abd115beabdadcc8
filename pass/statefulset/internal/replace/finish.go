package replace

// This file ends a replacement, in an order that loses nothing if the owner or the new set is deleted in between.

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// FinishStep is the write that gives the new set what it could not be created with.
const FinishStep = "finish"

func finish(s *sts.Set, wanted Wanted) {
	// While the pods have a second owner, a deletion of the set would take the claims from under them.
	if !s.Plan.Need(sts.PodEvidence(s)...) || !freePods(s) {
		return
	}
	if set, changed := lastVersion(s, wanted); changed {
		s.Plan.Do(plan.Step{Target: s.Entry, Name: FinishStep, Owner: plan.OwnerAlive, ChangesSpec: true, Call: pass.Call{
			Verb: pass.Update, Object: set, Reason: "FinishSet", Message: "the new set gets what it could not be created with",
		}})
		return
	}
	if !s.Plan.Need(sts.ClaimEvidence(s)...) || !s.Plan.Need(revisionsInUse(s)...) {
		return
	}
	refused, done := freeClaims(s, s.Replacement().Claims)
	if !done || !freeRevisions(s) || !noteRewritten(s, wanted) {
		return
	}
	s.Remember(func(m *sts.Memory) {
		sent := m.Replacement.Typed()
		sizes := sts.RewrittenSizes(sent, s.Live)
		for name, size := range m.RewrittenSizes {
			if _, again := sizes[name]; !again && quantity.EqualStored(size, sts.SizesOf(s.Desired)[name]) {
				sizes[name] = size
			}
		}
		m.NoteSame(&sent.Spec.Template, &s.Live.Spec.Template)
		m.Replacement, m.RewrittenSizes, m.ClaimsToOwn = nil, sizes, refused
	})
}

// lastVersion returns the live set with what [firstVersion] held back, and reports whether there was anything.
func lastVersion(s *sts.Set, wanted Wanted) (set *unstructured.Unstructured, changed bool) {
	set = whole(s)
	if isRecord := func(r metav1.OwnerReference) bool { return r.UID == s.Record.Entry.Object.GetUID() }; slices.ContainsFunc(s.Live.OwnerReferences, isRecord) {
		set.SetOwnerReferences(slices.DeleteFunc(set.GetOwnerReferences(), isRecord))
		changed = true
	}
	if sts.WhenDeleted(s.Live) != sts.Delete && deletesClaims(s, wanted) {
		put(set.Object, string(sts.Delete), "spec", retention, "whenDeleted")
		changed = true
	}
	if _, staged := s.Live.Annotations[stagedAnnotation]; staged {
		template, _, _ := unstructured.NestedMap(s.Replacement().Whole().Object, "spec", "template")
		put(set.Object, template, "spec", "template")
		object.Annotate(set, stagedAnnotation, "")
		changed = true
	}
	return set, changed
}

// noteRewritten notes the values of Desired that the new set was sent with and does not have. To send them again would
// restart the pods, or replace the set without end.
func noteRewritten(s *sts.Set, wanted Wanted) bool {
	s.Spec.Desired = wanted(s.Live)
	sent, _ := specdiff.Compare(s.Spec.Desired, stored(s.Replacement()), s.Options...) // a fault shows when the set is kept
	return object.NoteRewritten(s.Plan, &s.Spec, func(change specdiff.Change) bool {
		inTemplate, _ := specdiff.Diff{change}.Touches("spec.template")
		return (change.Immutable || inTemplate) && !slices.Contains(object.Paths(sent), string(change.Path))
	})
}

// Tidy plans to remove the anchors that outlast a replacement because the cache did not show them, or the server refused.
// It reports whether none of the pods has one.
func Tidy(s *sts.Set) bool {
	if s.Replacement() != nil {
		return true
	}
	refused, done := freeClaims(s, s.Record.Memory.ClaimsToOwn)
	if done && !slices.Equal(refused, s.Record.Memory.ClaimsToOwn) {
		s.Remember(func(m *sts.Memory) { m.ClaimsToOwn = refused })
	}
	freeRevisions(s)
	return freePods(s)
}

// Inherit returns the replacement that an earlier owner has recorded, if it has to be seen through.
func Inherit(s *sts.Set) *sts.Replacement {
	r := s.Replacement()
	switch {
	case r == nil, s.Live == nil && len(s.Pods) == 0: // nothing is left that it could be for
		return nil
	case s.Live != nil && s.Live.UID != r.UID && differInFixedFields(r, s.Live):
		return nil // a restore has brought the old set back, and a new replacement begins with a dry run if one is still wanted
	}
	return r
}

func differInFixedFields(r *sts.Replacement, live *appsv1.StatefulSet) bool {
	sent := r.Typed()
	return !slices.Equal(observe.JSON([]any{sent.Spec.VolumeClaimTemplates, sent.Spec.Selector, sent.Spec.ServiceName, sent.Spec.PodManagementPolicy}),
		observe.JSON([]any{live.Spec.VolumeClaimTemplates, live.Spec.Selector, live.Spec.ServiceName, live.Spec.PodManagementPolicy}))
}
