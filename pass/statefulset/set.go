package statefulset

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/pass/internal/rewrite"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// This file creates and updates the StatefulSet itself.

func (p *run) options() []specdiff.Option {
	return slices.Concat(p.Options, []specdiff.Option{specdiff.Track(p.Manager), specdiff.SkipImmutable()})
}

func (p *run) invalid(err error) {
	p.journal.Fail(fmt.Errorf("%w: %w", pass.ErrInvalid, err))
}

// wanted returns Desired as it is written over a live set: with the update strategy that leaves the rolling to the
// pass, and with the claim sizes that the set has, since only a replacement changes those.
func (p *run) wanted(live *appsv1.StatefulSet, livePartition int32) *appsv1.StatefulSet {
	set := p.desired.DeepCopy()
	set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: onDelete}
	if partitionOf(p.desired) > 0 {
		set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{
			Type: rollingUpdate, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &livePartition},
		}
	}
	sizes := sizesOf(live)
	for i := range set.Spec.VolumeClaimTemplates {
		template := &set.Spec.VolumeClaimTemplates[i]
		if size, ok := sizes[template.Name]; ok && template.Spec.Resources.Requests != nil {
			template.Spec.Resources.Requests[corev1.ResourceStorage] = size.DeepCopy()
		}
	}
	if p.record.Replacement != nil && p.isBeingReplaced() && whenDeleted(set) == deleteClaims {
		set.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = retainClaims
	}
	return set
}

func (p *run) create() {
	switch {
	case p.held:
		p.journal.NotReady(pass.ReasonWaiting, "StatefulSet "+p.desired.Name+" waits to be created.")
		return
	case p.record.faultReason == ReasonRecordUnreadable && !p.recordIsUsable(): // it may hold the set
		return
	}
	wanted, set := p.wanted(p.desired, p.closedPartition(p.desired)), &appsv1.StatefulSet{}
	if _, err := specdiff.MergeInto(wanted, set, p.options()...); err != nil {
		p.invalid(err)
		return
	}
	if span := p.span(set); set.Spec.Replicas == nil && span > 1 {
		set.Spec.Replicas = ptr.To(span) // the default of 1 would delete the pods that an earlier set has left
	}
	set.TypeMeta = setType
	message := "StatefulSet " + set.Name + " is created."
	if p.write(pass.Call{Verb: pass.Create, Object: set, Reason: "Created", Message: message}) == journal.Done {
		p.wait(ReasonUnobserved, message)
		p.live = set
		p.noteRewritten(wanted, rewrittenSizes(wanted, set))
	}
}

// keep updates the live set, and reports whether it has all of Desired that can be written.
func (p *run) keep() bool {
	if !p.held && !p.pinCurrentRevision() {
		return false
	}
	wanted := p.wanted(p.live, p.keptPartition())
	diff, err := specdiff.Compare(wanted, p.live, p.options()...)
	if err != nil {
		p.invalid(err)
		return false
	}
	if immutable := diff.Immutable(); len(immutable) > 0 {
		p.problem(p.setReference(), pass.ReasonImmutable, "StatefulSet "+p.live.Name+" cannot change at "+pathsOf(immutable)+".")
	}
	if i := slices.IndexFunc(diff, func(c specdiff.Change) bool { return c.OtherOwner != "" }); i >= 0 {
		p.problem(p.setReference(), pass.ReasonContested, "Manager "+diff[i].OtherOwner+" sets "+pathsOf(diff[i:i+1])+" of StatefulSet "+p.live.Name+" too.")
	}
	known := p.rewrites()
	due := slices.DeleteFunc(diff, func(c specdiff.Change) bool { return !isWritten(c) || known.Has(c) })
	switch {
	case len(due) == 0:
		return !p.held
	case p.held:
		p.journal.NotReady(pass.ReasonWaiting, "StatefulSet "+p.live.Name+" waits to be updated.")
		return false
	case p.offline():
		return false
	}
	rolls, _ := due.Touches("spec.template")
	if shifts, _ := due.Touches("spec.ordinals"); rolls || shifts {
		wanted = p.wanted(p.live, p.closedForUpdate(p.live))
	}
	whole := p.whole.DeepCopy()
	if _, err := specdiff.MergeInto(wanted, whole, p.options()...); err != nil {
		p.invalid(err)
		return false
	}
	verdict := p.write(pass.Call{
		Verb: pass.Update, Object: whole, Reason: "Updated", Message: "StatefulSet " + p.live.Name + " is updated at " + pathsOf(due) + ".",
	})
	before := p.live
	if p.takeAnswer(whole, verdict) != journal.Done {
		return false
	}
	if p.live.Generation == before.Generation && !sameSpec(before, p.live) {
		// Only a stand-in for the server leaves the generation behind. Its status is still about the old spec.
		p.wait(ReasonUnobserved, "StatefulSet "+p.live.Name+" has been updated.")
		return false
	}
	return p.noteRewritten(wanted, p.record.RewrittenSizes)
}

// noteRewritten remembers what a write did not change, as where a webhook rewrites an image, so that it is not
// written on every pass.
func (p *run) noteRewritten(wanted *appsv1.StatefulSet, claimSizes sizes) bool {
	left, err := specdiff.Compare(wanted, p.live, p.options()...)
	if err != nil {
		p.invalid(err)
		return false
	}
	digests := p.rewrites().Next(slices.DeleteFunc(left, func(c specdiff.Change) bool { return !isWritten(c) }), maxRewritten, false)
	return p.remember(func(m *memory) { m.Rewritten, m.RewrittenSizes = digests, claimSizes })
}

const maxRewritten = 250

// rewrites have no key, since they must hold for the set that replaces this one too.
func (p *run) rewrites() rewrite.Notes {
	return rewrite.Notes{Digests: sets.New(p.record.Rewritten...)}
}

// isWritten reports whether a merge makes a change, and does not only report it.
func isWritten(c specdiff.Change) bool { return !c.Immutable && c.OtherOwner == "" }

// pathsOf names no values, since a template may hold a password.
func pathsOf(diff specdiff.Diff) string {
	const shown = 3
	var paths []string
	for _, change := range diff[:min(len(diff), shown)] {
		paths = append(paths, string(change.Path))
	}
	if len(diff) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(paths, ", "), len(diff)-shown)
	}
	return strings.Join(paths, ", ")
}

func sameSpec(a, b *appsv1.StatefulSet) bool { return equal.Values(&a.Spec, &b.Spec) }

// observed reports whether the live set's status is about its spec.
func (p *run) observed() bool {
	return p.live.Status.ObservedGeneration >= p.live.Generation && p.live.Status.UpdateRevision != ""
}
