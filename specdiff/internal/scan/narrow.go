package scan

import (
	"reflect"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Narrow returns two arguments as trees in which every part that is proven to match stays a [tree.Deferred].
// It converts one level at a time, and only along the paths that lead to a miss.
//
// Owned is what was recorded or applied before, or nil if that is known to have the paths that desired has. A part
// is then proven only if it still has the same paths.
//
// It reports false where it meets bad input, for which a whole conversion gives the error.
func (s *Scanner) Narrow(root *plan.Cursor, desired, live *Value, owned *record.Node) (desiredTree, liveTree any, ok bool) {
	n := narrower{Scanner: Scanner{Builtin: s.Builtin, Strict: s.Strict, typed: desired.Program != nil, values: s.values}}
	if owned != nil {
		n.Digest = s.Digest
	}
	n.known = s.misses
	n.safe = n.typed && !desired.Program.Fallible
	desiredTree, liveTree = n.split(root, desired.Program.target(), owned, n.deferred(desired), n.deferred(live))
	return desiredTree, liveTree, !n.failed
}

type narrower struct {
	Scanner
	safe   bool // no part can be bad input, so what only live has need not be read
	failed bool
	known  misses // of the first scan; a part that matches all the same is only converted in vain
}

func (n *narrower) deferred(v *Value) any {
	argument := v.Tree
	if v.Program != nil && v.Go.CanAddr() {
		argument = v.Go.Addr().Interface()
	} else if v.Program != nil {
		argument = v.Go.Interface()
	}
	return n.check(tree.Defer(argument))
}

func (n *narrower) check(value any, err *tree.Error) any {
	n.failed = n.failed || err != nil
	return value
}

// whole converts a part, if it is deferred.
func (n *narrower) whole(part any) any {
	if deferred, ok := part.(*tree.Deferred); ok && !n.failed {
		return n.check(deferred.Convert())
	}
	return part
}

// unpaired returns a part that only live has.
func (n *narrower) unpaired(live any) any {
	if n.safe {
		return live
	}
	return n.whole(live)
}

// part narrows two parts. Keys are those of the list that they are items of.
func (n *narrower) part(at *plan.Cursor, p *Program, owned *record.Node, desired, live any, keys []string) (any, any) {
	d, desiredDeferred := desired.(*tree.Deferred)
	l, liveDeferred := live.(*tree.Deferred)
	switch {
	case !desiredDeferred || !liveDeferred || at.Ignored() || n.typed && (p == nil || p.op == opConvert):
		return n.whole(desired), n.unpaired(live)
	case n.proves(at, p, owned, d, l, keys):
		d.Record = owned
		return d, l
	case at.Has(plan.Equate):
		return n.whole(desired), n.whole(live)
	}
	return n.split(at, p, owned, desired, live)
}

func (n *narrower) proves(at *plan.Cursor, p *Program, owned *record.Node, desired, live *tree.Deferred, keys []string) (ok bool) {
	if n.Digest != NoDigest && owned.Digest() == 0 || n.typed && at.Has(plan.ListKeys) {
		return false // whether a part with nothing recorded below it is recorded is the walker's to say
	}
	var digest uint64
	if n.depth, n.LacksZero = 0, false; n.typed {
		digest, ok = n.value(p, desired.Go(), live.Go(), &at.Scope)
	} else {
		d, desiredOK := n.plain(desired.Go().Interface())
		l, liveOK := n.plain(live.Go().Interface())
		if ok = desiredOK && liveOK; ok {
			digest, ok = n.tree(at.Type, at.Name, d, l, &at.Scope, keys)
		}
	}
	// A zero that live lacks goes along with the write.
	return ok && !n.LacksZero && (n.Digest == NoDigest || digest == owned.Digest())
}

// split converts one level of two parts, and narrows what lies in them.
func (n *narrower) split(at *plan.Cursor, p *Program, owned *record.Node, desired, live any) (any, any) {
	d, desiredDeferred := desired.(*tree.Deferred)
	l, liveDeferred := live.(*tree.Deferred)
	if n.failed || !desiredDeferred || !liveDeferred || at.Has(plan.Equate|plan.Ignore) || at.Type.Kind == schema.List && !at.IsKeyed() {
		return n.whole(desired), n.whole(live)
	}
	if n.maySkipFields(at, p, d) {
		return n.sparse(at, p, d, l)
	}
	desiredLevel, liveLevel := n.check(d.Split()), n.check(l.Split())
	switch desiredLevel := desiredLevel.(type) {
	case schema.Object:
		if liveLevel, ok := liveLevel.(schema.Object); ok {
			n.level(at, p, owned, desiredLevel, liveLevel)
			return desiredLevel, liveLevel
		}
	case []any:
		if liveLevel, ok := liveLevel.([]any); ok && at.IsKeyed() && n.items(at, p, owned, desiredLevel, liveLevel) {
			return desiredLevel, liveLevel
		}
	}
	return n.whole(desired), n.whole(live)
}

// maySkipFields reports whether the walker would look at no field of a struct but those that desired sets.
func (n *narrower) maySkipFields(at *plan.Cursor, p *Program, desired *tree.Deferred) bool {
	return n.safe && p != nil && p.sparse && n.Digest == NoDigest && !at.Tolerance.IsExact() && !at.Expects(plan.Exact) &&
		!n.isRewritten(p, desired.Go())
}

// sparse narrows two structs, and leaves out the fields that match.
func (n *narrower) sparse(at *plan.Cursor, p *Program, desired, live *tree.Deferred) (any, any) {
	desiredLevel, liveLevel := schema.Object{schema.Rest: desired}, schema.Object{schema.Rest: live}
	chosen := n.unprovenFields(at, p, desired.Go(), live.Go()) | p.consulted | p.implied
	for i := nextField(chosen, 0); i < len(p.fields); i = nextField(chosen, i+1) {
		f := &p.fields[i]
		name := f.schema.Name
		desiredChild, liveChild := desired.Field(f.goField), live.Field(f.goField)
		if _, isDeferred := desiredChild.(*tree.Deferred); isDeferred {
			desiredChild, liveChild = n.splitField(at, f, desiredChild, liveChild)
		}
		if desiredChild != nil {
			desiredLevel[name] = desiredChild
		}
		if liveChild != nil {
			liveLevel[name] = liveChild
		}
	}
	return desiredLevel, liveLevel
}

// unprovenFields returns, as bits, the fields of two structs that may not match.
func (n *narrower) unprovenFields(at *plan.Cursor, p *Program, desired, live reflect.Value) uint64 {
	unproven := n.known.fieldsOf(p)
	if n.known.complete {
		return unproven
	}
	candidates := allFields
	if !at.Expects(plan.Equate) {
		candidates = p.setFields(desired, live)
	}
	candidates &^= unproven | p.consulted | p.implied
	for i := nextField(candidates, 0); i < len(p.fields); i = nextField(candidates, i+1) {
		f := &p.fields[i]
		unset := f.op != opStruct && isUnset(f.op, desired.Field(f.index))
		if unset && !f.strict {
			continue
		}
		n.depth, n.LacksZero = 0, false
		if _, ok := n.field(f, unset, desired, live, &at.Scope); !ok || n.LacksZero {
			unproven |= 1 << i
		}
	}
	return unproven
}

func (n *narrower) splitField(parent *plan.Cursor, f *field, desired, live any) (any, any) {
	at := parent.Child(f.schema.Name)
	return n.split(&at, f.program.target(), nil, desired, live)
}

func (n *narrower) level(at *plan.Cursor, p *Program, owned *record.Node, desired, live schema.Object) {
	rewritten := at.Type.HasRewritten(desired) || at.Type.NeedsRewrite(live)
	var child plan.Cursor
	for name, d := range desired {
		if _, isDeferred := d.(*tree.Deferred); !isDeferred {
			continue
		}
		var l any
		switch child = at.Child(name); {
		case child.Field.Skipped:
			continue
		case rewritten && child.Type.Kind == schema.Map, child.Field.Filled() && !n.typed, len(owned.Named(name)) > 1:
			desired[name], l = n.whole(d), n.whole(live[name]) // normalizing may change or drop it
		default:
			desired[name], l = n.part(&child, p.child(name), owned.Child(name), d, live[name], nil)
		}
		if l != nil {
			live[name] = l
		}
	}
	for name, l := range live {
		if _, isDeferred := l.(*tree.Deferred); isDeferred && !n.safe {
			_, isProven := desired[name].(*tree.Deferred)
			if f, _ := at.Type.Child(name); !isProven && !f.Skipped {
				live[name] = n.whole(l)
			}
		}
	}
}

// items narrows the items of a keyed list, and reports false if a repeated key leaves their pairing to the walker.
func (n *narrower) items(at *plan.Cursor, p *Program, owned *record.Node, desired, live []any) bool {
	ours, theirs := at.Items(desired), at.Items(live)
	if len(desired) == 1 && len(live) == 1 && ours.Keys[0] == theirs.Keys[0] && owned == nil && p.child("") != nil {
		item := ours.At(0) // the list has not been proven, so there is no use in scanning its only item again
		desired[0], live[0] = n.split(&item, p.child(""), nil, desired[0], live[0])
		return true
	}
	if ours.RepeatsKeys() || theirs.RepeatsKeys() {
		return false
	}
	positions := make(map[string]int, len(live))
	for j, key := range theirs.Keys {
		positions[key] = j
	}
	var item plan.Cursor
	for i, key := range ours.Keys {
		j, paired := positions[key]
		if item = ours.At(i); paired && len(owned.Named(key)) < 2 {
			desired[i], live[j] = n.part(&item, p.child(""), owned.Child(key), desired[i], live[j], at.Key().Fields)
			delete(positions, key)
		} else {
			desired[i] = n.whole(desired[i])
		}
	}
	for _, j := range positions {
		live[j] = n.unpaired(live[j])
	}
	return true
}

// child returns the program of what a field, key or item holds, or nil if there is none.
func (p *Program) child(name string) *Program {
	switch {
	case p == nil:
		return nil
	case p.op == opStruct:
		return p.children[name].target()
	}
	return p.elem.target()
}
