package object

import (
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// The names of this package's steps.
const (
	CreateStep = "create"
	UpdateStep = "update"
	deleteStep = "delete"
)

const whyUnusable = "it cannot be brought to what is desired: "

// Keep plans the next write to an object. It reports whether the object has all of Desired that it can get, and returns
// the changes that it cannot get, for [ReportImmutable].
func Keep(p *plan.Plan, s *Spec) (kept bool, immutable specdiff.Diff) {
	e := s.Entry
	deleting, readable := e.Deleting(), e.Readable()
	recreating := deleting && e.Last(deleteStep) != nil
	if (e.Exists() && !readable || recreating) && !p.Need(e) {
		return false, nil
	}
	if !e.Exists() {
		create(p, s)
		return false, nil
	}
	o := ownershipOf(s)
	switch {
	case !o.permits(p, s):
	case recreating:
		p.Wait(e, ReasonRecreating, "it has been deleted, and will be made anew once it is gone", plan.Poll/2)
	case deleting:
		p.Wait(e, ReasonTerminating, "it is being deleted, and will be made anew", plan.Poll/2)
	case !readable:
		p.Stale(e, "the cache does not show all of it, and Send gave no answer to a Get")
	case !noteRewrites(p, s):
	case o.marked && isSettled(p, s):
		return true, nil
	default:
		return update(p, s, o)
	}
	return false, nil
}

// ReportImmutable adds the Problem for changes that cannot be made, if there are any.
func ReportImmutable(p *plan.Plan, e *observe.Entry, immutable specdiff.Diff) {
	if len(immutable) > 0 {
		p.Block(e, pass.ReasonImmutable, "the server does not allow a change of "+Summary(immutable)+". Take that change back", 0)
	}
}

// isSettled reports, without a copy of the object, that it differs from desired by nothing but what the server rewrites.
func isSettled(p *plan.Plan, s *Spec) bool {
	diff, err := s.compare()
	if err != nil || !isStamped(s, diff) || len(s.Once) > 0 && lacksOnce(s) {
		return false
	}
	if len(diff) == 0 {
		return true
	}
	known := notesOf(s, s.Desired, s.Entry.Object)
	unknown := func(change specdiff.Change) bool { return change.OtherOwner != "" || !known.has(change) }
	return !slices.ContainsFunc(diff, unknown) && !retriesDropped(p, s, diff)
}

func isHeld(p *plan.Plan, s *Spec) bool {
	if s.Held != "" {
		p.Wait(s.Entry, pass.ReasonWaiting, s.Held, 0)
	}
	return s.Held != ""
}

// CreateFrom returns the step that creates the object. It rests on the object's absence, since a quota is charged also
// for a Create that fails on the name.
func CreateFrom(s *Spec, body pass.Object) plan.Step {
	return plan.Step{
		Target: s.Entry, Name: CreateStep, RestsOn: []*observe.Entry{s.Entry}, Desired: s.Desired, Event: corev1.EventTypeNormal,
		Call: pass.Call{Verb: pass.Create, Object: body, Reason: ReasonCreated, Message: "created " + s.Entry.String()},
	}
}

func create(p *plan.Plan, s *Spec) {
	if isHeld(p, s) {
		return
	}
	body, err := Body(s)
	if err != nil {
		p.Invalid(s.Entry, err)
		return
	}
	step := CreateFrom(s, body)
	if len(s.Once) > 0 {
		step.Warning = regenerated(s, strings.Join(s.Once, ", "))
	}
	p.Do(step)
}

func update(p *plan.Plan, s *Spec, o ownership) (kept bool, immutable specdiff.Diff) {
	e, err := NewEdit(s)
	if err == nil && len(e.Changes) == 0 && retriesDropped(p, s, e.rewritten) {
		e, err = newEdit(s, true, nil)
	}
	switch {
	case err != nil:
		p.Block(s.Entry, pass.ReasonRefused, whyUnusable+err.Error(), plan.Later)
		return false, nil
	case e.fills() != "" && !p.Need(s.Entry): // a cache may strip what the server has
		return false, nil
	case len(e.Immutable) > 0 && isFromDesired(s): // the pass that created it stopped before it could note the rewrites
		note(p, s, notesOf(s, s.Desired, s.Entry.Object), slices.Concat(e.Immutable, e.rewritten), false)
		return false, nil
	case len(e.Immutable) > 0 && MayRecreate(s) && o.marked:
		recreate(p, s, "the server cannot change "+Summary(e.Immutable))
		return false, nil
	case len(e.Changes) > 0 || !o.marked || !isStamped(s, e.rewritten) || e.retries:
		if !isHeld(p, s) && !patchOrAdapt(p, s, o, e) {
			return false, nil
		}
	default:
		kept = true
	}
	if len(e.contested) > 0 {
		p.Block(s.Entry, pass.ReasonContested, fmt.Sprintf("manager %q sets %s too. One of the two has to stop", e.contested[0].OtherOwner, Summary(e.contested)), 0)
	}
	return kept, e.Immutable
}

// TakeOver plans just the mark and the references of an object that [MayWrite] allows, and leaves its content for later.
func TakeOver(p *plan.Plan, s *Spec) {
	if !isHeld(p, s) {
		p.Do(patchStep(p, s, ownershipOf(s), &Edit{}, markOnly))
	}
}

// patchStep returns the step that makes an edit. It is a patch, since an update from a Go type would drop the fields
// that are newer than the type, and so roll a workload's pods.
func patchStep(p *plan.Plan, s *Spec, o ownership, e *Edit, variant int) plan.Step {
	live, name := s.Entry.Object, s.Entry.String()
	merged, _ := observe.Clone(e.mergedOr(live)) // it has been read
	Stamp(s, merged)
	if lacksKey(s, e.rewritten) {
		Annotate(merged, keyAnnotation, keyPrefix+DigestKey(live))
	}
	renewNotes(merged, e, p.View.Now)
	resume(s, merged)

	step := plan.Step{
		Target: s.Entry, Name: UpdateStep, Variant: variant, Repeats: true, Desired: s.Desired, Result: merged, Event: corev1.EventTypeNormal,
		Call: pass.Call{Verb: pass.Patch, PatchType: types.MergePatchType, Patch: patchBetween(live, merged), Reason: ReasonUpdated},
	}
	step.ChangesSpec = slices.ContainsFunc(e.Changes, func(change specdiff.Change) bool {
		return change.Kind != specdiff.RecordOnly && !strings.HasPrefix(string(change.Path), "metadata.")
	})
	if o.adopting || s.Tie == Owned && !s.Marker.Owner.Controls(live) {
		step.Owner = plan.OwnerAlive
	}
	if step.ChangesSpec && (s.InPlace || e.ChangesPods(s)) {
		step.Owner = plan.OwnerCurrent
	}
	if filled := e.fills(); filled != "" {
		step.Warning = regenerated(s, filled)
	}
	switch changed := Summary(e.Changes); {
	case o.adopting:
		step.Call.Reason, step.Call.Message = ReasonAdopted, "adopted "+name
	case changed != "":
		step.Call.Message = "updated " + name + ": " + changed
	case o.marked:
		step.Call.Message, step.Event = "changed only the operator's own annotations on "+name, ""
	default:
		step.Call.Message = "marked " + name
	}
	return step
}

// patchBetween returns a merge patch that holds only for the version that it was made from. Both copies have been read.
func patchBetween(before, after pass.Object) []byte {
	unversioned, _ := observe.Clone(before)
	unversioned.SetResourceVersion("")
	patch, _ := jsonpatch.CreateMergePatch(observe.JSON(unversioned), observe.JSON(after))
	return patch
}

// Summary lists where a diff changes something. It names no values, since they may be passwords.
func Summary(diff specdiff.Diff) string {
	const most = 5
	paths := Paths(diff)
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}

// Paths lists all those places.
func Paths(diff specdiff.Diff) (paths []string) {
	for _, change := range diff {
		if change.Kind != specdiff.RecordOnly {
			paths = append(paths, string(change.Path))
		}
	}
	return paths
}
