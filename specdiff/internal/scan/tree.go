package scan

import (
	"maps"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// This file and tree_list.go scan unstructured content. Desired is read as it was given, and not normalized.

// plain returns a value whose outermost level is as a tree has it, and false if it cannot be.
func (s *Scanner) plain(value any) (any, bool) {
	switch v := value.(type) {
	case nil, string, schema.Object, []any, bool, int64:
		return value, true
	case int:
		return int64(v), true
	}
	if value == schema.Null {
		return value, true
	}
	if s.values >= tree.MaxValues/2 {
		return nil, false
	}
	converted, err := tree.From(value)
	if err != nil {
		s.values = tree.MaxValues
	}
	return schema.Open(converted), err == nil
}

// tree scans a desired value that is set, and plain. Keys are those of the list that it is an item of.
func (s *Scanner) tree(t *schema.Type, name string, desired, live any, at *plan.Scope, keys []string) (digest uint64, ok bool) {
	if at.Has(plan.Equate) {
		if live == nil {
			return 0, false
		}
		return s.equate(t, name, desired, live, at, keys)
	}
	switch d := desired.(type) {
	case string:
		if live == d && (t.Kind == schema.String || t.Kind == schema.Any || t.Kind == schema.IntOrString) {
			return 0, true
		}
	case schema.Object:
		if l, ok := live.(schema.Object); ok && t.Kind <= schema.Map {
			return s.object(t, d, l, at, keys)
		}
	case []any:
		if l, ok := live.([]any); ok && (t.Kind == schema.List || t.Kind == schema.Any) {
			return s.treeList(t.For(desired), name, d, l, at)
		}
	}
	return 0, live != nil && schema.IsScalar(desired) && t.Check(desired) == nil && t.Equal(desired, live)
}

func (s *Scanner) object(t *schema.Type, desired, live schema.Object, at *plan.Scope, keys []string) (digest uint64, ok bool) {
	if !s.enter(len(desired)) || s.Digest == Claimed && s.hidesClaims(t, desired, keys) {
		return 0, false
	}
	if s.Builtin && t.HasRewritten(desired) {
		if desired, ok = s.normalized(t, desired); !ok {
			return 0, false
		}
	}
	if s.self {
		live = desired
	} else if s.Builtin && t.NeedsRewrite(live) {
		return 0, false
	}
	checksLive := at.Tolerance.IsExact() || at.Expects(plan.Exact) || t.Kind == schema.Map && at.Closes(t)
	plain, left := s.Digest != Claimed && at.IsQuiet(), len(desired)
	for name, value := range desired {
		var share uint64
		f, childType := t.Child(name)
		decided := plain && !f.Skipped && !childType.Exact && (!s.Strict || !t.Lacks(name))
		if decided {
			share, ok, decided = s.plainEntry(f, childType, name, value, live, at)
		}
		if !decided {
			share, ok = s.entry(t, f, childType, name, value, live, at)
		}
		if !ok {
			return 0, false
		}
		if share != 0 && (keys == nil || !history.IsImplied(f, name, keys)) {
			digest += share
		}
		if left--; left == 0 {
			break // which spares the search for another key
		}
	}
	s.depth--
	return digest, !checksLive || s.toleratesExtras(t, desired, live, at)
}

// hidesClaims reports whether an object's digest might not show what applying it claims. A tree lacks the zeros that
// a Go struct sends, and an item's name in the digest stands for key fields that it may leave out.
func (s *Scanner) hidesClaims(t *schema.Type, item schema.Object, keys []string) bool {
	return s.typed && t.Kind == schema.Struct || slices.ContainsFunc(keys, func(name string) bool {
		f, _ := t.Child(name)
		return item[name] == nil && history.IsImplied(f, name, keys)
	})
}

// plainEntry decides the commonest entries, where no option has a say: an equal scalar that is no zero, and an
// object or a list that both sides have.
func (s *Scanner) plainEntry(f *schema.Field, t *schema.Type, name string, desired any, live schema.Object, at *plan.Scope) (share uint64, ok, decided bool) {
	var below uint64
	switch d := desired.(type) {
	case string:
		l, _ := live[name].(string)
		decided = d != "" && d == l && (t.Kind == schema.String || t.Kind == schema.Any || t.Kind == schema.IntOrString ||
			t.Kind == schema.Quantity && d[0] != '0' && schema.IsPlainQuantity(desired))
	case bool:
		l, _ := live[name].(bool)
		decided = d && l && (t.Kind == schema.Bool || t.Kind == schema.Any)
	case int64:
		l, _ := live[name].(int64)
		decided = d != 0 && d == l && (t.Kind == schema.Number || t.Kind == schema.IntOrString || t.Kind == schema.Any)
	case schema.Object:
		if l, isObject := live[name].(schema.Object); isObject && len(d) > 0 && t.Kind <= schema.Map {
			below, ok = s.object(t, d, l, at, nil)
			share, ok = s.treeShare(f, t, name, desired, at, below, ok, false)
			return share, ok, true
		}
	case []any:
		if l, isList := live[name].([]any); isList && len(d) > 0 && t.Kind == schema.List {
			below, ok = s.treeList(t, name, d, l, at)
			share, ok = s.treeShare(f, t, name, desired, at, below, ok, false)
			return share, ok, true
		}
	}
	if decided && s.Digest == Recorded {
		share = record.Entry(record.Hash(name), 0)
	}
	return share, true, decided
}

// entry scans a field or key that desired has, and returns its share of the object's digest.
func (s *Scanner) entry(
	t *schema.Type, f *schema.Field, childType *schema.Type, name string, desired any, live schema.Object, at *plan.Scope,
) (share uint64, ok bool) {
	if f.Skipped {
		return 0, true
	}
	if desired, ok = s.desiredValue(f, childType, name, desired); !ok || s.Strict && t.Lacks(name) {
		return 0, false
	}
	value := liveValue(f, live, name)
	if desired == nil {
		return 0, s.Digest != Claimed && s.unsetEntry(f, childType, name, value, live, t, at)
	}
	share, ok = s.treeField(f, childType, name, desired, value, at)
	return share, ok && (!f.ZeroIsSet || desired != "" || !hasOtherChoice(f, live))
}

// normalized returns a desired object as the server would rewrite it. Where the table says which fields that
// concerns, the others are left as they were given.
func (s *Scanner) normalized(t *schema.Type, desired schema.Object) (_ schema.Object, ok bool) {
	concerned, rest := desired, schema.Object(nil)
	if t.RewritesOnlyConsulted() {
		concerned, rest = schema.Object{}, maps.Clone(desired)
		for name, value := range desired {
			if f, _ := t.Child(name); f.Consulted {
				concerned[name] = value
				delete(rest, name)
			}
		}
	}
	converted, err := tree.From(concerned)
	if err != nil || s.Digest == Claimed || tree.Normalize(t, converted, tree.NormalizeOptions{Builtin: true, Strict: s.Strict}) != nil {
		return nil, false
	}
	if desired, ok = converted.(schema.Object); rest == nil {
		return desired, ok
	}
	maps.Copy(rest, desired)
	return rest, ok
}

func liveValue(f *schema.Field, live schema.Object, name string) any {
	value, present := live[name]
	if value == nil && present && tree.KeepsNull(f, name) {
		return schema.Null
	}
	return value
}

// desiredValue returns what a field asks for, which is nil for a null or a zero that the server fills.
func (s *Scanner) desiredValue(f *schema.Field, t *schema.Type, name string, value any) (_ any, ok bool) {
	switch value, ok = s.plain(value); {
	case value == nil && tree.KeepsNull(f, name):
		return schema.Null, ok
	case value != nil && f.Filled() && t.IsZero(value):
		return nil, ok
	}
	return value, ok
}

func hasOtherChoice(f *schema.Field, live schema.Object) bool {
	for _, other := range f.OneOf {
		if live[other] != nil {
			return true
		}
	}
	return false
}

// treeField scans a field or key that desired sets, and returns its share of its parent's digest.
func (s *Scanner) treeField(f *schema.Field, t *schema.Type, name string, desired, live any, parent *plan.Scope) (share uint64, ok bool) {
	// An apply replaces an atomic value whole, and where the type is unknown that may be any list or empty object.
	object, isObject := desired.(schema.Object)
	replaced := s.Digest == Claimed && (t.For(desired).Atomic || t.Kind == schema.Any && isObject && len(object) == 0)
	at := parent
	var own plan.Scope
	if replaced || !s.mayShare(parent, t) {
		if own, at = parent.Field(name, t), &own; own.Ignored() {
			return 0, true
		}
		if replaced {
			own.Tolerance = own.Tolerance.Replaced(t)
		}
	}
	if live, ok = s.plain(live); !ok {
		return 0, false
	}
	var below uint64
	if live == nil {
		below, ok = s.absent(f, t, name, desired, at)
	} else {
		below, ok = s.tree(t, name, desired, live, at, nil)
	}
	return s.treeShare(f, t, name, desired, at, below, ok, replaced)
}

// treeShare turns the outcome of scanning a value into that of the field or key which holds it.
func (s *Scanner) treeShare(f *schema.Field, t *schema.Type, name string, desired any, at *plan.Scope, below uint64, ok, replaced bool) (uint64, bool) {
	if !ok || s.Digest == NoDigest {
		return 0, ok
	}
	if below != 0 {
		return s.share(f, name, record.Hash(name), below, replaced, true), true
	}
	// An object of nothing but nulls is an empty one, which may count.
	object, _ := desired.(schema.Object)
	leaf := plan.Cursor{Scope: *at, Name: name, Field: f, Type: t}
	return s.share(f, name, record.Hash(name), 0, replaced, leaf.RecordsLeaf(desired)), len(object) == 0 || !f.KeepsZero
}

// absent scans a value that live lacks. It matches if it holds nothing but zeros.
func (s *Scanner) absent(f *schema.Field, t *schema.Type, name string, desired any, at *plan.Scope) (digest uint64, ok bool) {
	leaf := plan.Cursor{Name: name, Field: f, Type: t}
	switch object, isObject := desired.(schema.Object); {
	case leaf.ZeroIsValue(desired) || t.Check(desired) != nil:
		return 0, false
	case t.IsZero(desired):
		s.LacksZero = s.LacksZero || f.KeepsZero
		return 0, !f.KeepsZero || !at.Has(plan.RequireZeros) && s.Digest != Claimed
	case isObject && !at.Has(plan.Equate):
		for _, value := range object {
			if value == nil {
				return 0, false
			}
		}
		return s.object(t, object, nil, at, nil)
	}
	return 0, false
}

// toleratesExtras scans the fields that only live has.
func (s *Scanner) toleratesExtras(t *schema.Type, desired, live schema.Object, at *plan.Scope) bool {
	for name := range live {
		if _, seen := desired[name]; !seen {
			f, childType := t.Child(name)
			if !s.unsetEntry(f, childType, name, liveValue(f, live, name), live, t, at) {
				return false
			}
		}
	}
	return true
}

// unsetEntry scans a field or key that desired does not set.
func (s *Scanner) unsetEntry(f *schema.Field, t *schema.Type, name string, live any, siblings schema.Object, parentType *schema.Type, parent *plan.Scope) bool {
	if live == nil || f.Skipped {
		return true
	}
	at := parent.Field(name, t)
	switch {
	case at.Ignored():
		return true
	case parentType.Kind == schema.Map && parent.Closes(parentType):
		return false
	case s.isTolerated(f, parent, &at):
		return true
	case live == schema.Null:
		return false
	}
	value, err := tree.From(live)
	return err == nil && !at.Expects(plan.Exact) && f.IsDefault(siblings, value)
}

// isTolerated reports whether live may have any value in a struct's field that desired does not set.
func (s *Scanner) isTolerated(f *schema.Field, parent, at *plan.Scope) bool {
	exact := at.Tolerance == plan.ExactByOption || at.Tolerance.IsExact() && parent.Tolerance.IsExact()
	return f.Kept || !exact && !at.Expects(plan.Exact)
}
