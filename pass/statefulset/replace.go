package statefulset

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/internal/refusal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// This file makes the set anew with other claim sizes, while its pods keep running. docs/statefulset.md has the
// sequence. Each function reports whether the pass can go on with the live set, as it can after a refusal.

func (p *run) replacing(state string) {
	p.journal.NotReady(ReasonReplacing, "StatefulSet "+p.desired.Name+" is being replaced: "+state+".")
	p.journal.Requeue(journal.AfterStale)
}

func (p *run) beginReplacement(due sizes) bool {
	if !p.observed() || p.offline() {
		return true
	}
	next := p.newReplacement(due)
	if len(marshal(next)) > maxReplacement {
		p.problem(p.setReference(), ReasonTooLarge, "StatefulSet "+p.live.Name+" is too large to be stored while it is replaced, so its claim templates keep their size.")
		return true
	}
	if verdict := p.tryNewSet(next); verdict != journal.Done {
		return refused(verdict)
	}
	if !p.remember(func(m *memory) { m.Replacement = next }) {
		return true
	}
	return p.replace()
}

// tryNewSet asks whether the server would create the new set, before the old one is given up.
func (p *run) tryNewSet(next *replacement) journal.Verdict {
	answer := p.journal.Try(pass.Call{
		Verb: pass.TryCreate, Object: next.set(), Reason: "CheckSet", Message: "The set is deleted only if the server would create it again.",
	})
	excess := refusal.Excess(answer.Err)
	takesItsPlace := len(excess) == 1 && quantity.Equal(excess["count/statefulsets.apps"], *resource.NewQuantity(1, resource.DecimalSI))
	if apierrors.IsAlreadyExists(answer.Err) || takesItsPlace {
		return journal.Done
	}
	p.journal.Note(answer)
	return p.needed(answer)
}

// isBeingReplaced reports whether the live set is the one that the record replaces.
func (p *run) isBeingReplaced() bool {
	// Under a fake client, which gives no UID, only the sizes tell.
	return p.live != nil && p.live.UID == p.record.Replacement.UID && (p.live.UID != "" || len(rewrittenSizes(p.record.Replacement.typed(), p.live)) > 0)
}

// replace takes the recorded replacement one stage further.
func (p *run) replace() bool {
	switch {
	case p.live == nil:
		p.createAgain()
		return false
	case !p.isBeingReplaced():
		return p.endReplacement()
	case !p.refreshReplacement():
		return false
	case p.live.DeletionTimestamp != nil:
		p.anchorPods(released)
		if slices.ContainsFunc(p.live.Finalizers, func(name string) bool { return name != metav1.FinalizerOrphanDependents }) {
			p.problem(p.setReference(), ReasonReplacing, "The finalizers of StatefulSet "+p.live.Name+" hold up its replacement.")
			p.journal.Requeue(roll.Poll)
		} else {
			p.replacing("the old set is being deleted")
		}
		return false
	}
	return refused(p.orphan())
}

// refreshReplacement stores what has changed in the live set since, such as its replicas.
func (p *run) refreshReplacement() bool {
	return p.remember(func(m *memory) { m.Replacement = p.refreshed(m.Replacement) })
}

func (p *run) orphan() journal.Verdict {
	// The controller puts its reference back on a claim that lacks it. If that fell between the garbage collector's
	// removing it and the set's end, the claim would be deleted. So it must have seen Retain first.
	if whenDeleted(p.live) == deleteClaims {
		patch := object{"spec": object{"persistentVolumeClaimRetentionPolicy": object{"whenDeleted": retainClaims}}}
		if verdict := p.patchSet("", patch, "RetainClaims", "No claim must go with the old set."); verdict != journal.Done {
			return verdict
		}
	}
	if !p.observed() {
		p.replacing("the StatefulSet controller has yet to see the old set's spec")
		return journal.Stale
	}
	if verdict := p.anchorPods(holding); verdict != journal.Done {
		return verdict
	}
	p.anchorRevisions()
	verdict := p.write(pass.Call{
		Verb: pass.Orphan, Object: p.setTarget(), Preconditions: roll.Guard(p.live), Reason: ReasonReplacing,
		Message: "StatefulSet " + p.live.Name + " is deleted and made anew with other claim sizes. Its pods keep running.",
	})
	if verdict == journal.Done {
		p.anchorPods(released)
		p.replacing("the old set is being deleted")
	}
	return verdict
}

func (p *run) createAgain() {
	// A refusal must not keep the pods without their set.
	if verdict := p.anchorPods(released); verdict != journal.Done && !refused(verdict) {
		return
	}
	set, ok := p.firstVersion()
	if !ok {
		return
	}
	call := pass.Call{Verb: pass.Create, Object: set.DeepCopy(), Reason: "Replaced", Message: "StatefulSet " + set.GetName() + " is created again with its new claim sizes."}
	answer := p.journal.Try(call)
	if refused(answer.Verdict) && !p.held && p.mergeDesired(set) {
		// A policy that is newer than the dry run may refuse the old set, and Desired is what a person can mend.
		call.Object = set
		answer = p.journal.Try(call)
	}
	p.journal.Note(answer)
	if p.needed(answer) == journal.Done {
		p.journal.Event(corev1.EventTypeNormal, answer.Object, call.Reason, call.Message)
		p.replacing("the new set has yet to adopt its pods")
	}
}

func (p *run) mergeDesired(set *unstructured.Unstructured) bool {
	stored, err := typed(set)
	if err != nil {
		return false
	}
	// With a version it counts as an object that exists, whose ignored paths stay.
	set.SetResourceVersion("1")
	diff, err := specdiff.MergeInto(p.wanted(stored, p.closedForUpdate(stored)), set, p.options()...)
	set.SetResourceVersion("")
	return err == nil && slices.ContainsFunc(diff, isWritten)
}

// endReplacement gives the new set what it could not be created with, and forgets the old one.
func (p *run) endReplacement() bool {
	if p.live.DeletionTimestamp != nil {
		return true // the record serves again once it is gone
	}
	if _, staged := p.live.Annotations[stagedAnnotation]; staged {
		if !p.observed() {
			p.replacing("the StatefulSet controller has yet to see the new set")
			return false
		}
		set := p.lastVersion()
		verdict := p.writeQuietly(pass.Call{Verb: pass.Update, Object: set, Reason: "RestoreTemplate", Message: "The new set gets the template that was being rolled out."})
		if p.takeAnswer(set, verdict) != journal.Done {
			return refused(verdict)
		}
	}
	return p.reownClaims() && p.remember(func(m *memory) {
		kept := rewrittenSizes(m.Replacement.typed(), p.live)
		for name, size := range m.RewrittenSizes {
			if _, again := kept[name]; !again && quantity.EqualStored(size, sizesOf(p.desired)[name]) {
				kept[name] = size
			}
		}
		m.Replacement, m.RewrittenSizes = nil, kept
	})
}

// reownClaims lets the claims of ordinals that are scaled away go with the new set, as they would have with the old.
// The controller sees only to those that have a pod.
func (p *run) reownClaims() bool {
	if whenDeleted(p.live) != deleteClaims {
		return true
	}
	listed := sets.New(p.record.Replacement.Claims...)
	for _, c := range p.scaledAwayClaims() {
		controller := metav1.GetControllerOfNoCopy(c)
		if !listed.Has(c.Name) || controller != nil && controller.UID != p.record.Replacement.UID {
			continue
		}
		answer := p.patchOwners(p.claimTarget(c.Name), c.UID, []metav1.OwnerReference{p.setAsController()}, nil, "Claim "+c.Name+" belongs to the new set.")
		if answer.Verdict == journal.Failed {
			return false
		}
	}
	return true
}
