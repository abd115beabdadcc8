package children

// This file plans the deletion of what is no longer wanted.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// An unwanted is an object that exists, and that has to do with these children but is not listed as wanted.
type unwanted struct {
	*observe.Entry
	mark     object.Mark
	relation object.Relation
	disabled *child // if it, or the child that it accompanies, is listed so
	// isOurs says that the pass made it or took it over, and that nobody has taken it away since.
	isOurs bool
}

// unwantedAt returns nil for an object that is wanted, missing or none of the pass's business.
func unwantedAt(r *run, e *observe.Entry) *unwanted {
	if c := childAt(r, e); !e.Exists() || c != nil && !c.Disabled {
		return nil
	}
	if u := classify(r, e); u.isOurs || u.isSetFree() {
		return &unwanted{e, u.mark, u.relation, u.disabled, u.isOurs}
	}
	return nil
}

func classify(r *run, e *observe.Entry) unwanted {
	owner, controller := &r.view.Owner, observe.ControllerOf(e.Object)
	u := unwanted{Entry: e, disabled: childAt(r, e)}
	u.mark, u.relation = r.marker.Read(e)
	of, isCompanion := u.mark.Tie.Companion()
	if isCompanion {
		u.disabled = childAt(r, r.view.Find(of))
	}
	if u.disabled != nil && !u.disabled.Disabled {
		u.disabled = nil
	}
	switch {
	case controller != nil && !owner.Is(*controller):
	case u.relation == object.Ours:
		u.isOurs = controller != nil || !u.mark.Tie.HasReference() || isCompanion && owner.Owns(e.Object)
	case u.disabled == nil:
	case u.relation == object.Predecessor:
		u.isOurs = u.mark.Tie != object.Outlive || u.disabled.Adopt
	default: // it is from before this library
		u.isOurs = controller != nil && e.Object.GetAnnotations()[object.ChildAnnotation] == ""
	}
	return u
}

// isSetFree reports whether an earlier owner of this name has left the object behind, perhaps on purpose.
func (u *unwanted) isSetFree() bool {
	return u.relation == object.Predecessor && !u.isOurs && (u.mark.Tie == object.Owned || u.mark.Tie == object.Marked) &&
		observe.ControllerOf(u.Object) == nil
}

// A pruning is one plan's look at the unwanted objects.
type pruning struct {
	*run
	plan *plan.Plan
	all  []*unwanted
	why  string

	needs *needs // once a rule has asked
}

// newPruning orders the objects so that what others need goes last.
func newPruning(r *run, p *plan.Plan, all []*unwanted, why string) *pruning {
	slices.SortFunc(all, func(a, b *unwanted) int {
		return cmp.Or(cmp.Compare(orderOfKind(b.Kind.Name), orderOfKind(a.Kind.Name)), strings.Compare(a.Key().String(), b.Key().String()))
	})
	return &pruning{run: r, plan: p, all: all, why: why}
}

func findUnwanted(r *run) (all []*unwanted) {
	for _, e := range r.view.All {
		if u := unwantedAt(r, e); u != nil {
			all = append(all, u)
		}
	}
	return all
}

// doomed returns the objects that no rule keeps.
func (g *pruning) doomed() []*unwanted {
	return slices.DeleteFunc(slices.Clone(g.all), func(u *unwanted) bool {
		return slices.ContainsFunc(reasonsToStay, func(stays func(*pruning, *unwanted) bool) bool { return stays(g, u) })
	})
}

func (g *pruning) deletion(u *unwanted) plan.Step {
	step := object.Deletion(u.Entry, ReasonPruned, "deleted "+u.String()+", since "+g.why)
	step.Independent = true
	return step
}

const whyUnwanted = "the owner no longer wants it"

// planPruning reports whether it deletes something that a pod could need.
func planPruning(r *run, p *plan.Plan) (deletesInput bool) {
	all := findUnwanted(r)
	if len(all) == 0 {
		return false
	}
	g := newPruning(r, p, all, whyUnwanted)
	for _, u := range g.doomed() {
		step := g.deletion(u)
		step.Owner = plan.OwnerCurrent
		object.Delete(p, step)
		deletesInput = deletesInput || slices.Contains(object.InputKinds, u.Kind.Name)
	}
	return deletesInput
}

// newFinalizing finds the children that the garbage collector cannot find.
func newFinalizing(r *run, p *plan.Plan) *pruning {
	var owned []*observe.Entry
	for _, c := range r.children {
		if c.spec.Tie == object.Owned && !c.Disabled {
			owned = append(owned, c.spec.Entry)
		}
	}
	if isOrphaning(r, owned) {
		return newPruning(r, p, nil, whyOwnerDeleting)
	}
	p.Basis = owned // any of them may show the sign
	for _, c := range slices.Concat(r.children, r.disabled) {
		if c.spec.Tie == object.Marked { // the cache may not show it yet
			p.Need(c.spec.Entry)
		}
	}
	var all []*unwanted
	for _, e := range r.view.All {
		if c := childAt(r, e); e.Exists() && (c == nil || !c.Outlive) {
			if u := classify(r, e); u.isOurs && u.mark.Tie == object.Marked {
				all = append(all, &u)
			}
		}
	}
	return newPruning(r, p, all, whyOwnerDeleting)
}

// planFinalizing deletes them, and has a finding for as long as one may be left.
func planFinalizing(r *run, p *plan.Plan) {
	g := newFinalizing(r, p)
	for _, u := range g.doomed() {
		object.Delete(p, g.deletion(u))
	}
	for _, u := range g.all {
		if u.Deleting() {
			p.Wait(u.Entry, pass.ReasonOwnerDeleting, "it is not gone yet", plan.Poll/2)
		}
	}
}

// isOrphaning reports whether there is a sign that the owner is deleted with the Orphan policy: its finalizer, or once
// the garbage collector has removed that, a child that has lost its reference.
func isOrphaning(r *run, owned []*observe.Entry) bool {
	return r.view.Owner.Orphaning() || slices.ContainsFunc(owned, func(e *observe.Entry) bool {
		if !e.Exists() {
			return false
		}
		mark, relation := r.marker.Read(e)
		return relation == object.Ours && mark.Tie == object.Owned && !r.view.Owner.Owns(e.Object)
	})
}
