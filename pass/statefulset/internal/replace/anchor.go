package replace

// An anchor is an owner reference from a pod, a claim or a revision to the set's owner. While the set is gone it is their
// only one, so that they go if the owner is deleted just then, and stay if that is done with the Orphan policy.

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
)

// anchor has two explicit falses, which tell it from a reference that someone else has added.
func anchor(s *sts.Set) metav1.OwnerReference {
	anchor := s.Marker.Owner.ControllerReference()
	anchor.Controller, anchor.BlockOwnerDeletion = ptr.To(false), ptr.To(false)
	return anchor
}

func isAnchored(s *sts.Set, o metav1.Object) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool {
		return !ptr.Deref(r.Controller, true) && !ptr.Deref(r.BlockOwnerDeletion, true) && s.Marker.Owner.Is(r)
	})
}

func hasOwner(o metav1.Object, uid types.UID) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == uid })
}

// changeOwners returns the step that adds references to an object and removes others. An anchor is added only to the
// version that was read: were it put back after the garbage collector had taken it, the object would be deleted.
func changeOwners(s *sts.Set, e *observe.Entry, message string, add []metav1.OwnerReference, remove ...types.UID) plan.Step {
	references := make([]any, 0, len(add)+len(remove))
	for _, reference := range add {
		references = append(references, reference)
	}
	for _, uid := range remove {
		references = append(references, sts.Content{"$patch": "delete", "uid": uid})
	}
	metadata := sts.Content{"uid": e.Object.GetUID(), "ownerReferences": references}
	if slices.ContainsFunc(add, s.Marker.Owner.Is) {
		metadata["resourceVersion"] = e.Object.GetResourceVersion()
		var marked metav1.ObjectMeta
		if s.MarkCompanion(&marked, e); marked.Annotations != nil && e.Kind.Name != observe.Claims.Name { // so that it also goes if the child is dropped just then
			metadata["annotations"] = marked.Annotations
		}
	}
	return plan.Step{Target: e, Name: "change owners", Repeats: true, Independent: true, Call: pass.Call{
		Verb: pass.Patch, PatchType: types.StrategicMergePatchType, Patch: observe.JSON(sts.Content{"metadata": metadata}),
		Reason: "ChangeOwners", Message: e.String() + " " + message,
	}}
}

// addAnchor is for an object that the old set still owns, so that it outlasts a reference to an owner that is gone.
func addAnchor(s *sts.Set, e *observe.Entry) plan.Step {
	step := changeOwners(s, e, "must go with the owner while the set is gone", []metav1.OwnerReference{anchor(s)})
	step.Owner = plan.OwnerAlive
	return step
}

// settled plans the steps, of which a refusal holds up nothing, and reports whether all have been tried.
func settled(s *sts.Set, steps []plan.Step) bool {
	known := len(s.Plan.Findings)
	for _, step := range steps {
		s.Plan.Try(step)
	}
	return !s.Plan.Busy() && plan.Worst(s.Plan.Findings[known:]) == nil
}

// anchorPods plans an anchor for each pod, and reports whether all have one. It asks the server for them, since one that
// is missed would run for ever.
//
// The garbage collector drops the reference to a deleted owner from a pod that has another. So once the old set is
// released, the same patch that restores the anchor removes the reference to that set.
func anchorPods(s *sts.Set, old types.UID, released bool) (done bool) {
	if done = s.Plan.Need(sts.PodEvidence(s)...); !done {
		return false
	}
	for _, pod := range s.Pods {
		lacks, held := !s.Marker.Owner.Owns(pod.Pod), released && hasOwner(pod.Pod, old)
		switch {
		case pod.DeletionTimestamp != nil, !lacks && (!held || !isAnchored(s, pod.Pod)):
			continue
		case !released:
			s.Plan.Do(addAnchor(s, pod.Entry))
		case !isOrphaning(s):
			s.Plan.Do(changeOwners(s, pod.Entry, "must go with the owner while the set is gone", []metav1.OwnerReference{anchor(s)}, old))
		}
		done = false
	}
	return done
}

// isOrphaning reports whether the owner may have been deleted with the Orphan policy. The garbage collector removes the
// owner's finalizer only after its references, so from then on the record tells.
func isOrphaning(s *sts.Set) bool {
	owner, record := s.Marker.Owner, s.Record.Entry
	if owner.Alive() && !s.Plan.Need(owner.Entry) || owner.Orphaning() {
		return true
	}
	return !owner.Alive() && (!s.Plan.Need(record) || record.Exists() && !owner.Owns(record.Object))
}

// Rescue plans the anchors of the pods that the old set has left, also for an owner that is being deleted. It reports
// whether there is nothing more to do for them.
func Rescue(s *sts.Set) bool {
	if stage := StageOf(s); stage == Releasing || stage == Gap {
		return anchorPods(s, s.Replacement().UID, true) && (stage == Gap || s.Marker.Owner.Alive() || releaseRevisions(s))
	}
	// The record may have gone with the owner since.
	orphaned := s.Entry.Last(orphanStep)
	return !orphaned.IsDone() || anchorPods(s, orphaned.Before.GetUID(), true)
}

// anchorClaims plans an anchor for each claim that is to go with the set, while the old set still owns it, and takes it
// back if Desired has changed its mind. It reports whether that is done.
func anchorClaims(s *sts.Set, wanted Wanted) bool {
	deletes := deletesClaims(s, wanted)
	if (!deletes || StageOf(s) == Holding) && s.Replacement().RetainAt != 0 && !s.Plan.Need(sts.ClaimEvidence(s)...) {
		return false
	}
	var steps []plan.Step
	for _, c := range s.AllClaims() {
		switch {
		case !deletes && isAnchored(s, c.PersistentVolumeClaim):
			steps = append(steps, changeOwners(s, c.Entry, "is to be retained", nil, s.Marker.Owner.GetUID()))
		case deletes && StageOf(s) == Holding && hasOwner(c.PersistentVolumeClaim, s.Live.UID) && !s.Marker.Owner.Owns(c.PersistentVolumeClaim) && c.DeletionTimestamp == nil:
			steps = append(steps, addAnchor(s, c.Entry))
		}
	}
	return settled(s, steps)
}

// revisionsInUse are those that the set's status and its pods name. The cache may lack them.
func revisionsInUse(s *sts.Set) (entries []*observe.Entry) {
	names := []string{s.Live.Status.CurrentRevision, s.Live.Status.UpdateRevision}
	for _, pod := range s.Pods {
		if !slices.Contains(names, pod.Revision()) {
			names = append(names, pod.Revision())
		}
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
		entries = append(entries, s.Revision(name))
	}
	return entries
}

// revisionsWhere returns those of the live set's revisions that pass a test, by name.
func revisionsWhere(s *sts.Set, test func(metav1.Object) bool) (entries []*observe.Entry) {
	for _, e := range s.Plan.View.WithStem(observe.Revisions, s.Entry.Namespace, s.Entry.Name) {
		if e.Exists() && s.Controls(e.Object) && test(e.Object) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *observe.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

func anchorRevisions(s *sts.Set) bool {
	if !s.Plan.Need(revisionsInUse(s)...) {
		return false
	}
	var steps []plan.Step
	for _, e := range revisionsWhere(s, func(o metav1.Object) bool { return !s.Marker.Owner.Owns(o) }) {
		steps = append(steps, addAnchor(s, e))
	}
	return settled(s, steps)
}

// releaseRevisions plans to take the old set's reference from its revisions before the owner's finalizer goes. The
// garbage collector would otherwise drop their anchors first, and then leave them without an owner.
func releaseRevisions(s *sts.Set) bool {
	if !s.Plan.Need(revisionsInUse(s)...) {
		return false
	}
	var steps []plan.Step
	for _, e := range revisionsWhere(s, func(o metav1.Object) bool { return isAnchored(s, o) }) {
		steps = append(steps, changeOwners(s, e, "must go with the owner while the set is gone", nil, s.Live.UID))
	}
	return settled(s, steps)
}

func removeAnchor(s *sts.Set, e *observe.Entry) plan.Step {
	return changeOwners(s, e, "has its StatefulSet again", nil, s.Marker.Owner.GetUID())
}

// freePods plans to remove the anchors of the pods that the live set has adopted, so that deleting the set deletes them
// again. It reports whether none is left.
func freePods(s *sts.Set) (done bool) {
	done = true
	for _, pod := range s.Pods {
		if len(pod.OwnerReferences) > 1 && isAnchored(s, pod.Pod) && s.Controls(pod.Pod) {
			done = false
			s.Plan.Do(removeAnchor(s, pod.Entry))
		}
	}
	return done
}

func freeRevisions(s *sts.Set) bool {
	var steps []plan.Step
	for _, e := range revisionsWhere(s, func(o metav1.Object) bool { return isAnchored(s, o) }) {
		steps = append(steps, removeAnchor(s, e))
	}
	return settled(s, steps)
}

// freeClaims plans to remove the claims' anchors. Those claims, and the listed ones, then go with the live set if its
// policy says so: its controller sees only to those that have a pod. It returns the listed claims that the server refuses to change.
func freeClaims(s *sts.Set, listed []string) (refused []string, done bool) {
	var steps []plan.Step
	for _, template := range s.Live.Spec.VolumeClaimTemplates {
		for _, c := range s.Claims(template.Name) {
			anchored, isListed := isAnchored(s, c.PersistentVolumeClaim), slices.Contains(listed, c.Name)
			if !anchored && !isListed {
				continue
			}
			step := removeAnchor(s, c.Entry)
			if sts.WhenDeleted(s.Live) == sts.Delete && observe.ControllerOf(c.PersistentVolumeClaim) == nil {
				step = changeOwners(s, c.Entry, "belongs to the new set", []metav1.OwnerReference{s.AsController()}, s.Marker.Owner.GetUID())
			} else if !anchored {
				continue
			}
			if steps = append(steps, step); isListed && step.Answer().IsRefusal() {
				refused = append(refused, c.Name)
			}
		}
	}
	return refused, settled(s, steps)
}

// DisownClaims plans to take the live set's reference from the claims that it is to retain, and reports whether none has
// one. Its controller sees only to those that have a pod, so the others would still go with the set.
func DisownClaims(s *sts.Set) (done bool) {
	if sts.WhenDeleted(s.Live) == sts.Delete || !s.Observed() { // until then the controller may put it back
		return s.Observed()
	}
	done = true
	for _, c := range s.AllClaims() {
		if hasOwner(c.PersistentVolumeClaim, s.Live.UID) && c.DeletionTimestamp == nil {
			done = false
			s.Plan.Do(changeOwners(s, c.Entry, "is to be retained", nil, s.Live.UID))
		}
	}
	return done
}
