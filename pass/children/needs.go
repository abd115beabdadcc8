package children

// This file finds the ConfigMaps, Secrets and ServiceAccounts that must stay, since a pod may run on them.

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
)

type needs struct {
	named sets.Set[observe.Key]
	// anything has the namespaces with pods whose template is no longer known.
	anything sets.Set[string]
}

func newNeeds() *needs { return &needs{sets.New[observe.Key](), sets.New[string]()} }

func (n *needs) has(e *observe.Entry) bool {
	return n.anything.Has(e.Namespace) || n.named.Has(e.Key())
}

// add adds what an object needs, if it is a workload that exists.
func (n *needs) add(e *observe.Entry) {
	switch {
	case !e.Exists() || object.TemplatePath(e.Kind) == nil || hasFinished(e):
	case observe.Partial(e.Object):
		if e.Kind.Builtin && e.Kind.Name != object.Pod {
			n.anything.Insert(e.Namespace)
		}
	case n.addTemplate(e, e.Object) && hasEarlierPods(e):
		n.anything.Insert(e.Namespace)
	}
}

// addTemplate adds what one copy of an object names, and reports whether that has a pod template.
func (n *needs) addTemplate(e *observe.Entry, o pass.Object) bool {
	template, err := templateOf(e.Kind, o)
	if err != nil {
		n.anything.Insert(e.Namespace)
	}
	if template == nil {
		return false
	}
	for _, u := range usesOf(&template.Spec) {
		n.named.Insert(observe.Key{Kind: u.kind, Namespace: e.Namespace, Name: u.name})
	}
	return true
}

func isWorkload(c *child) bool {
	template, _ := templateOf(c.spec.Entry.Kind, c.Desired)
	return template != nil
}

func needsOf(g *pruning) *needs {
	n, owner := newNeeds(), &g.view.Owner
	if owner.Deleting() { // the owner's other workloads go only after its finalizer, so they cannot be waited for
		for _, u := range g.all {
			n.add(u.Entry)
		}
		return n
	}
	for _, c := range g.children {
		addChild(n, c, g.previewing)
	}
	for _, u := range g.all {
		if g.previewing && !mustBeDrained(u) {
			continue
		}
		if _, isCompanion := u.mark.Tie.Companion(); isCompanion && !accompaniesWanted(g, u) { // its pods may outlast their set
			n.anything.Insert(u.Namespace)
		}
		n.add(u.Entry)
	}
	for _, e := range g.view.All {
		if !e.Exists() || childAt(g.run, e) != nil || g.previewing && !staysToTheEnd(g.run, e) {
			continue
		}
		if e.Kind.Name == object.Pod || owner.Controls(e.Object) {
			n.add(e)
		}
	}
	return n
}

func addChild(n *needs, c *child, previewing bool) {
	e := c.spec.Entry
	isOurs := e.Exists() && object.IsOurs(&c.spec)
	if c.Disabled && c.status.Ready || isOurs && hasFinished(e) && c.status.Ready || !n.addTemplate(e, c.Desired) || previewing {
		return
	}
	// A Keeper may have pods while its object is gone, and counts them in its own way.
	if e.SpecChanged() || c.kept != nil && !c.status.Ready || c.confirmed && !e.Confirmed {
		n.anything.Insert(e.Namespace)
	}
	if isOurs && c.kept != nil && c.status.Ready { // its Keeper has seen all its pods, which speak for themselves
		n.addTemplate(e, e.Object)
	} else if isOurs {
		n.add(e)
	}
}

// isInUse reports whether a pod in Live, or one of the owner's workloads as it exists, names an object.
func isInUse(r *run, input *observe.Entry) bool {
	n := newNeeds()
	for _, e := range r.view.All {
		if e.Exists() && e.Namespace == input.Namespace && !observe.Partial(e.Object) && !hasFinished(e) &&
			(e.Kind.Name == object.Pod || childAt(r, e) != nil || r.view.Owner.Controls(e.Object)) && e.Last(object.CreateStep) == nil {
			n.addTemplate(e, e.Object)
		}
	}
	return n.named.Has(input.Key())
}
