package children

// This file finds the ConfigMaps, Secrets and ServiceAccounts that must stay, since a pod may run on them.

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

type needs struct {
	named sets.Set[need]
	// anything has the namespaces with pods whose template is no longer known.
	anything sets.Set[string]
}

type need struct {
	kind            schema.GroupKind
	namespace, name string
}

func newNeeds() needs { return needs{sets.New[need](), sets.New[string]()} }

func (n needs) has(o object) bool {
	return n.anything.Has(o.GetNamespace()) || n.named.Has(need{o.kind.GroupKind(), o.GetNamespace(), o.GetName()})
}

// add adds what a live object needs, if it is a workload.
func (n needs) add(o object) {
	switch {
	case templatePath(o.kind) == nil || finished(o):
	case o.partial():
		if o.kind.builtin && o.kind.GroupKind() != podKind {
			n.anything.Insert(o.GetNamespace())
		}
	case n.addTemplate(o, o.GetNamespace()) && hasEarlierPods(o):
		n.anything.Insert(o.GetNamespace())
	}
}

// addTemplate reports whether the object has a pod template.
func (n needs) addTemplate(o object, namespace string) bool {
	template, err := templateOf(o)
	if err != nil {
		n.anything.Insert(namespace)
	}
	if template == nil {
		return false
	}
	for _, u := range usesOf(&template.Spec) {
		n.named.Insert(need{u.kind, namespace, u.name})
	}
	return true
}

// needs goes by what the pass knows so far.
func (s *set) needs() needs {
	n := newNeeds()
	for _, c := range s.children {
		done := c.live.exists() && !c.foreign && finished(c.live) && c.standing.Ready
		if done || !n.addTemplate(object{c.desired, c.kind}, c.key.namespace) {
			continue
		}
		// Another pass may have pods while its object is gone, and may count them in its own way.
		if c.changed || c.Keeper != nil && !c.standing.Ready {
			n.anything.Insert(c.key.namespace)
		}
		if c.live.exists() && !c.foreign {
			n.add(c.live)
		}
	}
	for _, o := range s.others {
		m, member := s.member(o)
		switch {
		case member && m.companion() && !s.accompanies(m):
			n.anything.Insert(o.GetNamespace())
		case member || s.Owner.Controls(o) || o.kind.GroupKind() == podKind:
			n.add(o)
		}
	}
	return n
}

// confirmedNeeds goes by the server's word on the wanted workloads. The cache may show one as it was before a
// rollout began, or not at all.
func (s *set) confirmedNeeds() needs {
	if s.confirmed != nil {
		return *s.confirmed
	}
	var unanswered []string
	for _, c := range s.children {
		if template, _ := templateOf(object{c.desired, c.kind}); template != nil && !s.ascertain(c) {
			unanswered = append(unanswered, c.key.namespace)
		}
	}
	n := s.needs()
	n.anything.Insert(unanswered...)
	s.confirmed = &n
	return n
}
