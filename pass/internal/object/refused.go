package object

// This file deals with a patch that the server refuses for a rule which specdiff does not know, such as a CRD's.

import (
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/refusal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// The variants of the update step, in the order in which they are tried.
const (
	whole            = iota
	withoutRewritten // what a webhook set at the creation may be fixed since
	withoutRefused   // all but the fields that the refusal names
	markOnly
)

// patchOrAdapt plans the patch, and after a refusal what can be done in its place. It reports whether the edit's own
// findings still stand.
func patchOrAdapt(p *plan.Plan, s *Spec, o ownership, e *Edit) bool {
	step := patchStep(p, s, o, e, whole)
	if mayBeImmutable(step.Answer()) {
		if paths := rewrittenPaths(e); len(paths) > 0 && e.omit(s, nil, paths...) == nil {
			step = patchStep(p, s, o, e, withoutRewritten)
		}
	}
	answer := step.Answer()
	switch {
	case !mayBeImmutable(answer):
		p.Do(step)
		return true
	case MayRecreate(s) && o.marked:
		recreate(p, s, "the server refuses the change")
		return false
	}
	// Where the server refuses as an update what it would accept as a new object, the change is immutable.
	trial := tryAnew(p, s)
	switch {
	case trial == nil:
	case !trial.WouldCreate():
		p.Report(s.Entry, answer)
	default:
		p.Block(s.Entry, pass.ReasonImmutable, answer.Message, plan.Later)
		patchRest(p, s, o, answer)
	}
	return false
}

// mayBeImmutable tells a field that cannot change from a policy that forbids updates for now. A webhook can be either,
// so it has to name the field and call it immutable.
func mayBeImmutable(a *observe.Answer) bool {
	switch {
	case !a.IsRefusal(), refusal.Policy.In(a.Err):
		return false
	case refusal.Admission.In(a.Err):
		return refusal.Immutable.In(a.Err) && len(refusal.Fields(a.Err)) > 0
	}
	return a.Verdict == observe.Invalid || refusal.Immutable.In(a.Err)
}

// rewrittenPaths returns the paths at which a patch would only put back rewritten values. The metadata stay, since the mark goes there.
func rewrittenPaths(e *Edit) (paths []string) {
	for _, change := range e.rewritten {
		if path := string(change.Path); !change.Immutable && !strings.HasPrefix(path, "metadata") && !touches(e.Changes, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// refusedPaths returns the fields that a refusal names. One in the pod template stands for all of it, since the pods
// are not to be replaced for half of a change.
func refusedPaths(s *Spec, a *observe.Answer) []string {
	paths := slices.Clone(refusal.Fields(a.Err))
	for i, path := range paths {
		if template := podPart(s.Entry.Kind); template != "" && strings.HasPrefix(path, template) {
			paths[i] = template
		}
	}
	return paths
}

// patchRest makes the changes that a refusal does not name. If it names none, only the mark is written.
func patchRest(p *plan.Plan, s *Spec, o ownership, refused *observe.Answer) {
	paths := refusedPaths(s, refused)
	rest, err := NewEdit(s, specdiff.Ignore(paths...))
	variant := withoutRefused
	if err != nil || len(paths) == 0 {
		rest, variant = &Edit{}, markOnly
	}
	if step := patchStep(p, s, o, rest, variant); (!o.marked || Summary(rest.Changes) != "") && !step.Answer().IsRefusal() {
		p.Do(step)
	}
}

// leftOut reports whether a write did not carry a change, so that its absence is no rewrite.
func leftOut(s *Spec, write *observe.Answer, change specdiff.Change) bool {
	switch {
	case write.Step == CreateStep:
		return false
	case change.Immutable, write.Variant == markOnly:
		return true
	case write.Variant == withoutRefused:
		return slices.ContainsFunc(s.Entry.Answers, func(a observe.Answer) bool {
			return a.IsRefusal() && slices.ContainsFunc(refusedPaths(s, &a), func(path string) bool { return touches(specdiff.Diff{change}, path) })
		})
	}
	return false
}
