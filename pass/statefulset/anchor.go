package statefulset

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

// An anchor is an owner reference from a pod or a revision to the set's owner. While the set is being replaced it is
// their only one, so that they go if the owner is deleted just then. The two explicit falses tell it from a reference
// that someone else has added.
func (p *run) anchor() metav1.OwnerReference {
	anchor := p.journal.Owner.ControllerReference()
	anchor.Controller, anchor.BlockOwnerDeletion = ptr.To(false), ptr.To(false)
	return anchor
}

func (p *run) isAnchor(r metav1.OwnerReference) bool {
	return !ptr.Deref(r.Controller, true) && !ptr.Deref(r.BlockOwnerDeletion, true) && p.journal.Owner.Is(&r)
}

func (p *run) refersToOwner(o metav1.Object) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return p.journal.Owner.Is(&r) })
}

// patchOwners adds references to the target and removes others. It is guarded by the UID alone, since it is right for
// any version of the object.
func (p *run) patchOwners(target pass.Object, uid types.UID, add []metav1.OwnerReference, remove []types.UID, message string) journal.Answer {
	references := make([]any, 0, len(add)+len(remove))
	for _, reference := range add {
		references = append(references, reference)
	}
	for _, uid := range remove {
		references = append(references, object{"$patch": "delete", "uid": uid})
	}
	metadata := object{"uid": uid, "ownerReferences": references}
	if p.enlist != nil && slices.ContainsFunc(add, p.isAnchor) { // so that it also goes if the child is dropped just then
		p.enlist(target)
		metadata["annotations"] = target.GetAnnotations()
	}
	answer := p.journal.Try(pass.Call{
		Verb: pass.Patch, Object: target, Patch: marshal(object{"metadata": metadata}),
		PatchType: types.StrategicMergePatchType, Reason: "ChangeOwners", Message: message,
	})
	p.journal.Note(answer)
	return answer
}

// ordinals returns those that have a pod, or should.
func (p *run) ordinals() []int32 {
	var ordinals []int32
	for _, m := range p.pods {
		ordinals = append(ordinals, m.ordinal)
	}
	set := p.live
	if set == nil {
		set = p.record.Replacement.typed() // only a replacement asks without one
	}
	// The status bounds the search in a set that has been asked for far more pods than it has.
	for i := range min(replicasOf(set), max(set.Status.Replicas, int32(len(p.pods)))+maxUnseen) {
		ordinals = append(ordinals, startOf(set)+i)
	}
	slices.Sort(ordinals)
	return slices.Compact(ordinals)
}

// maxUnseen is the most pods that the StatefulSet controller creates in one batch.
const maxUnseen = 500

// A stage says whether the set that is being replaced still holds its pods.
type stage bool

const holding, released stage = false, true

// anchorPods gives each pod its anchor. It asks the server for them, since one that is missed would run for ever.
//
// The garbage collector drops the reference to a deleted owner from a pod that has another. So once the set is
// deleted, the same patch that restores the anchor removes the reference to the set.
func (p *run) anchorPods(at stage) journal.Verdict {
	belongs := p.belongs()
	for _, ordinal := range p.ordinals() {
		pod := roll.Target(p.desired.Namespace, p.desired.Name+"-"+strconv.Itoa(int(ordinal)))
		switch verdict := p.ask(pod, "Every pod needs an owner while the set is gone."); {
		case verdict != journal.Done && verdict != journal.Missing:
			return verdict
		case !answered(pod) || !belongs(pod) || pod.DeletionTimestamp != nil:
			continue
		}
		var add []metav1.OwnerReference
		var remove []types.UID
		if controller := metav1.GetControllerOfNoCopy(pod); at == released && controller != nil && controller.UID == p.record.Replacement.UID {
			remove = append(remove, controller.UID)
		}
		if !p.refersToOwner(pod) || remove != nil && slices.ContainsFunc(pod.OwnerReferences, p.isAnchor) {
			add = append(add, p.anchor())
		}
		if add == nil {
			continue
		}
		answer := p.patchOwners(roll.Target(pod.Namespace, pod.Name), pod.UID, add, remove, "Pod "+pod.Name+" must go with the owner while the set is gone.")
		if p.needed(answer) != journal.Done {
			return answer.Verdict
		}
	}
	return journal.Done
}

// anchorRevisions goes by the cache, and holds up nothing: a revision that is missed is only litter.
func (p *run) anchorRevisions() {
	for _, r := range p.revisionsWhere(func(r metav1.Object) bool { return !p.refersToOwner(r) }) {
		p.patchOwners(p.revisionTarget(r.GetName()), r.GetUID(), []metav1.OwnerReference{p.anchor()}, nil,
			"Revision "+r.GetName()+" must go with the owner while the set is gone.")
	}
}

// revisionsWhere returns those of the live set's revisions that pass a test, by name.
func (p *run) revisionsWhere(test func(metav1.Object) bool) (revisions []metav1.Object) {
	for i := range p.Revisions {
		if r := &p.Revisions[i]; r.Namespace == p.live.Namespace && p.adopted(r) && test(r) {
			revisions = append(revisions, r)
		}
	}
	slices.SortFunc(revisions, func(a, b metav1.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	return revisions
}

// removeAnchors frees what the new set has adopted, so that deleting the set deletes it again.
func (p *run) removeAnchors() (patchedPods bool) {
	anchored := func(o metav1.Object) bool { return slices.ContainsFunc(o.GetOwnerReferences(), p.isAnchor) }
	free := func(target pass.Object, uid types.UID) bool {
		return p.needed(p.patchOwners(target, uid, nil, []types.UID{p.Owner.GetUID()}, target.GetName()+" has its StatefulSet again.")) == journal.Done
	}
	for _, m := range p.pods {
		if anchored(m.Pod) && p.adopted(m.Pod) {
			patchedPods = free(roll.Target(m.Namespace, m.Name), m.UID) || patchedPods
		}
	}
	for _, r := range p.revisionsWhere(anchored) {
		free(p.revisionTarget(r.GetName()), r.GetUID())
	}
	return patchedPods
}
