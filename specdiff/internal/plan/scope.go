package plan

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/itemkey"
)

// Scope is the effect of the options at one path. Off the options' paths it holds no rule, and costs nothing.
type Scope struct {
	rules    []Rule // those whose paths go on below
	listKeys *Rule
	equate   *Rule
	depth    int32
	here     Effect // of the rules that end here, and of those above that are inherited
	below    Effect // of rules

	Tolerance Tolerance
}

const inherited = Immutable | RequireZeros

// RootScope returns the scope of a whole argument of type t.
func RootScope(t *schema.Type, rules []Rule) Scope {
	above := Scope{rules: rules, depth: -1}
	return above.descend(t, nil)
}

// descend returns the scope of a child, given which steps of a rule's path lead to it.
func (s *Scope) descend(t *schema.Type, leadsThere func(*Rule, *fieldpath.Step) bool) Scope {
	child := Scope{depth: s.depth + 1, here: s.here & inherited, Tolerance: s.Tolerance.within(t)}
	inPlace, first := true, 0
	for i := range s.rules {
		r := &s.rules[i]
		if s.depth >= 0 && r.Path[s.depth].Kind != fieldpath.Wildcard && !leadsThere(r, &r.Path[s.depth]) {
			continue
		}
		if len(r.Path) == int(child.depth) {
			child.apply(r)
			continue
		}
		// While the rules that go on stand side by side, they need no slice of their own.
		if child.below |= r.Effect; child.rules == nil {
			first = i
		}
		if inPlace = inPlace && first+len(child.rules) == i; inPlace {
			child.rules = s.rules[first : i+1 : i+1]
		} else {
			child.rules = append(child.rules, *r)
		}
	}
	return child
}

func (s *Scope) apply(r *Rule) {
	s.here |= r.Effect
	switch r.Effect {
	case Exact:
		s.Tolerance = ExactByOption
	case AllowAdditions:
		s.Tolerance = AllAdditions
	case ListKeys:
		s.listKeys = r
	case Equate:
		s.equate = r
	}
}

// Field returns the scope of a field or map key whose value has type t.
func (s *Scope) Field(name string, t *schema.Type) Scope {
	return s.descend(t, func(r *Rule, step *fieldpath.Step) bool {
		if r.Among != nil && int(s.depth) == len(r.Path)-1 {
			_, found := r.Among[name]
			return found
		}
		return step.Kind == fieldpath.Named && step.Name == name
	})
}

// Item returns the scope of a list's item of type t. It is the nth with its key, counting from 0.
func (s *Scope) Item(t *schema.Type, item any, index, nth int) Scope {
	return s.descend(t, func(_ *Rule, step *fieldpath.Step) bool {
		if step.Kind != fieldpath.Keyed {
			return step.Kind == fieldpath.Indexed && step.Index == index
		}
		return (step.Index == 0 || step.Index == nth+1) && !slices.ContainsFunc(step.Keys, func(k fieldpath.Key) bool {
			return itemkey.Value(t, item, k.Name) != k.Value
		})
	})
}

// ChoosesItems reports whether a rule picks this list's items by their fields, and whether one counts repeats.
func (s *Scope) ChoosesItems() (byField, byRepeat bool) {
	for i := range s.rules {
		step := &s.rules[i].Path[s.depth]
		byField = byField || step.Kind == fieldpath.Keyed
		byRepeat = byRepeat || step.Kind == fieldpath.Keyed && step.Index > 0
	}
	return byField, byRepeat
}

// IsQuiet reports whether a child's scope is this one again, unless its type is exact.
func (s *Scope) IsQuiet() bool { return s.below == 0 && s.here&^inherited&^(Exact|AllowAdditions) == 0 }

// Has reports whether a rule with one of the effects holds here.
func (s *Scope) Has(effects Effect) bool { return s.here&effects != 0 }

// Expects reports whether a rule with one of the effects holds somewhere below.
func (s *Scope) Expects(effects Effect) bool { return s.below&effects != 0 }

// Ignored reports whether this path is left to others.
func (s *Scope) Ignored() bool { return s.Has(Ignore) }

// Lift takes away the effects here, and leaves the rules below as they are.
func (s *Scope) Lift(effects Effect) { s.here &^= effects }

// Equal asks the function that Equate has put here.
func (s *Scope) Equal(desired, live any) (bool, error) { return s.equate.Equal(desired, live) }

// Key returns what identifies the items of the list here, which has type t.
func (s *Scope) Key(t *schema.Type) itemkey.Key {
	if s.listKeys != nil {
		return itemkey.Of(t, s.listKeys.Keys)
	}
	return itemkey.Of(t, nil)
}

// KeyBy makes the list here one with those keys, as ListKeys does.
func (s *Scope) KeyBy(keys []string) { s.apply(&Rule{Effect: ListKeys, Keys: keys}) }

// Closes reports whether the list or map here, which has type t, may have no members but the desired ones.
func (s *Scope) Closes(t *schema.Type) bool {
	if s.listKeys != nil {
		return s.Tolerance.IsExact()
	}
	return s.Tolerance.Closes(t)
}

// Order returns what order means in the list here, which has that name and type.
func (s *Scope) Order(name string, t *schema.Type) schema.Order {
	if s.listKeys != nil && t.Keys == nil {
		return schema.OrderOfKeyed(name, t)
	}
	return t.Order
}
