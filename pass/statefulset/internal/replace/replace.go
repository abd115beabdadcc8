// Package replace plans how a StatefulSet is made anew around its running pods, for the fields that cannot be updated.
// docs/statefulset.md has the sequence.
package replace

import (
	"fmt"
	"hash/crc32"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/internal/refusal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
)

// The reasons of findings and Events.
const (
	ReasonReplacing = "Replacing"
	ReasonReplaced  = "Replaced"
	ReasonTooLarge  = "TooLarge"
)

const (
	orphanStep = "orphan"
	// maxSize leaves room in the record for the most steps that can be pending.
	maxSize = apivalidation.TotalAnnotationSizeLimitB - 96<<10
)

// A Stage is how far a replacement has come. It follows from what is observed, so the pass may stop after any write.
type Stage int8

// The stages, in order.
const (
	None      Stage = iota // the record has no replacement
	Holding                // the old set has its pods, which get a second owner
	Releasing              // the old set is being deleted, and leaves its pods
	Gap                    // there is no set
	Adopting               // the new set has yet to take its pods
	Finishing              // it gets what it could not be created with
	Lost                   // someone is deleting the new set, and the record serves again once it is gone
)

// StageOf returns the stage of a set.
func StageOf(s *sts.Set) Stage {
	r := s.Replacement()
	unadopted := func(pod roll.Pod) bool { return pod.DeletionTimestamp == nil && !s.Controls(pod.Pod) }
	switch {
	case r == nil:
		return None
	case s.Live == nil:
		return Gap
	case s.Live.UID == r.UID && s.Live.DeletionTimestamp == nil:
		return Holding
	case s.Live.UID == r.UID:
		return Releasing
	case s.Live.DeletionTimestamp != nil:
		return Lost
	case !s.Observed() && s.Entry.Last(FinishStep) == nil, slices.ContainsFunc(s.Pods, unadopted):
		return Adopting
	}
	return Finishing
}

// Begin plans to record a replacement, once a dry run has shown that the server would create the new set.
func Begin(s *sts.Set, change Change) {
	if s.Replacement() != nil || !s.Observed() || !s.Plan.Need(s.Entry, s.Record.Entry) {
		return
	}
	next := newReplacement(s, change)
	if len(observe.JSON(next)) > maxSize {
		s.Plan.Block(s.Entry, ReasonTooLarge, fmt.Sprintf("it is too large to be stored while it is replaced, so its claim templates stay as they are. "+
			"Bring it below %d KiB", maxSize>>10), 0)
		return
	}
	answer := s.Plan.Ask(plan.Step{Target: s.Entry, Name: "try new set", Owner: plan.OwnerCurrent, Call: pass.Call{
		Verb: pass.TryCreate, Object: next.Whole(), Reason: "CheckSet", Message: "the set is deleted only if the server would create it again",
	}})
	if answer == nil {
		return
	}
	excess := refusal.Excess(answer.Err)
	takesItsPlace := len(excess) == 1 && quantity.Equal(excess["count/statefulsets.apps"], *resource.NewQuantity(1, resource.DecimalSI))
	if !answer.WouldCreate() && !takesItsPlace {
		s.Plan.Report(s.Entry, answer)
		return
	}
	s.Remember(func(m *sts.Memory) {
		m.Replacement = next
		if old := s.Live.Spec.ServiceName; next.Typed().Spec.ServiceName != old && !slices.Contains(m.OldSubdomains, old) {
			m.OldSubdomains = append(slices.Clone(m.OldSubdomains), old)
		}
	})
}

// Advance plans the next write of a recorded replacement. It reports whether the pass can go on with the live set, as it
// can when the server refuses a step: that must not hold up the pods. wanted returns Desired as it is written over a set.
func Advance(s *sts.Set, wanted Wanted) bool {
	p, stage, known := s.Plan, StageOf(s), len(s.Plan.Findings)
	switch stage {
	case None, Lost:
		return true
	case Holding:
		hold(s, wanted)
	case Releasing:
		release(s, wanted)
		return false
	case Gap:
		createAgain(s, wanted)
		return false
	case Adopting:
		if p.Need(sts.PodEvidence(s)...) {
			replacing(s, "the new set has yet to adopt its pods")
		}
	case Finishing:
		finish(s, wanted)
	}
	worst := plan.Worst(p.Findings[known:])
	return !p.Busy() && worst != nil && worst.Severity == plan.Blocked
}

func replacing(s *sts.Set, state string) {
	s.Plan.Wait(s.Entry, ReasonReplacing, "it is being replaced: "+state, plan.Soon)
}

func hold(s *sts.Set, wanted Wanted) {
	p := s.Plan
	if !refresh(s, wanted) || !anchorClaims(s, wanted) {
		return
	}
	// The controller puts its reference back on a claim that lacks it. If that fell between the garbage collector's
	// removing it and the set's end, the claim would be deleted. So it must have seen Retain first.
	if sts.WhenDeleted(s.Live) == sts.Delete {
		p.Do(s.Patch("", sts.Content{"spec": sts.Content{retention: sts.Content{"whenDeleted": sts.Retain}}}, "RetainClaims", "no claim must go with the old set"))
		return
	}
	if !s.Observed() {
		replacing(s, "the StatefulSet controller has yet to see the old set's spec")
		return
	}
	if !anchorPods(s, s.Live.UID, false) || !anchorRevisions(s) {
		return
	}
	p.Do(plan.Step{
		Target: s.Entry, Name: orphanStep, Owner: plan.OwnerAlive, Event: corev1.EventTypeNormal, Disturbs: append(sts.PodEvidence(s), s.Record.Entry),
		Call: pass.Call{Verb: pass.Orphan, Reason: ReasonReplacing, Message: "deleted " + s.Entry.String() + " to make it anew. Its pods keep running"},
	})
}

func release(s *sts.Set, wanted Wanted) {
	if !refresh(s, wanted) || !Rescue(s) || !anchorClaims(s, wanted) {
		return
	}
	if slices.ContainsFunc(s.Live.Finalizers, func(name string) bool { return name != metav1.FinalizerOrphanDependents }) {
		s.Plan.Block(s.Entry, ReasonReplacing, "its finalizers hold up its replacement. Have whoever set them remove them", plan.Poll)
	} else {
		replacing(s, "the old set is being deleted")
	}
}

func createAgain(s *sts.Set, wanted Wanted) {
	p := s.Plan
	Rescue(s) // a refusal there must not keep the pods without their set
	if worst := plan.Worst(p.Findings); p.Busy() || worst != nil && worst.Severity > plan.Blocked || !anchorClaims(s, wanted) {
		return
	}
	set := firstVersion(s)
	if set == nil {
		return
	}
	step := object.CreateFrom(&s.Spec, set)
	step.Desired, step.Owner, step.Variant = nil, plan.OwnerAlive, int(crc32.ChecksumIEEE(s.Replacement().Set)>>1)
	step.Call.Reason, step.Call.Message = ReasonReplaced, "created "+s.Entry.String()+" again"
	if step.Answer().IsRefusal() && s.Held == "" {
		// A policy that is newer than the dry run may refuse the old set, and Desired is what a person can mend.
		if mended, changed := merged(s, wanted); changed {
			s.Remember(func(m *sts.Memory) { m.Replacement = m.Replacement.WithSet(mended) })
		}
	}
	p.Do(step)
}
