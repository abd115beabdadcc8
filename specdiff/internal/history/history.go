// Package history says who has set what, going by the records of Track, a previous desired object or
// managedFields. It also makes the record of a desired object.
package history

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// Cursor is the history of one path. The zero Cursor knows nothing.
type Cursor struct {
	Owned  *record.Node // what we set here before; nil unless the State is Changed
	Others []Other
	State  State

	// rearranged is set in a member that is written over another of the same list, which has not changed.
	rearranged bool

	apply  *apply // nil unless this is read from managedFields
	unsent bool   // an apply does not send this value, not even as a zero
}

// State says how what we set before stands to what desired sets.
type State uint8

// The states.
const (
	Unknown State = iota
	Settled       // the same paths, so that there is nothing to remove
	Changed       // perhaps other paths, or none
)

// Other is what another owner has set at a path.
type Other struct {
	Owner string
	Node  *record.Node
	// Senior is set if its name sorts before ours, which settles whose order a list has.
	Senior bool
}

func (o Other) at(node *record.Node) Other {
	o.Node = node
	return o
}

// Since returns h for an owner who has set the paths of before, and now sets those of wanted.
func (h Cursor) Since(before, wanted *record.Node) Cursor {
	if h.Owned, h.State = before, Changed; before != nil && before.Digest() == wanted.Digest() {
		h.Owned, h.State = nil, Settled
	}
	return h
}

// Forgotten returns h as if we had never set anything.
func (h Cursor) Forgotten() Cursor {
	h.Owned, h.State = nil, Unknown
	return h
}

// Child returns the history of a field, map key or keyed item. It tells at, the child's cursor, what only
// managedFields show: that an apply would replace the value whole, or the key of a list.
func (h Cursor) Child(name string, at *plan.Cursor) Cursor {
	return h.child(h.Owned.Union(name), name, at)
}

func (h Cursor) child(owned *record.Node, name string, at *plan.Cursor) Cursor {
	child := Cursor{Owned: owned, State: h.State, rearranged: h.rearranged, apply: h.apply, unsent: h.unsent}
	if h.apply != nil && child.Owned == nil {
		return child // in managedFields every addition has an owner, and that is no reason to keep it
	}
	for _, other := range h.Others {
		if node := other.Node.Child(name); node != nil {
			child.Others = append(child.Others, other.at(node))
		}
	}
	if h.apply != nil && h.apply.atomic[child.Owned] {
		at.Tolerance = at.Tolerance.Replaced(at.Type)
	}
	if h.apply != nil && h.apply.keys[child.Owned] != nil {
		at.KeyBy(h.apply.keys[child.Owned])
	}
	return child
}

// IsNew reports whether desired sets this path for the first time.
func (h Cursor) IsNew() bool { return h.State == Changed && h.Owned == nil && !h.rearranged }

// OthersSet reports whether another owner has recorded a field. In managedFields a default may have an owner too.
func (h Cursor) OthersSet(name string) bool {
	return h.apply == nil && slices.ContainsFunc(h.Others, func(other Other) bool { return other.Node.Child(name) != nil })
}

// IsApplied reports whether the write in question is a server-side apply.
func (h Cursor) IsApplied() bool { return h.apply != nil }

// IsReplaced reports whether an apply has set the value here as a whole.
func (h Cursor) IsReplaced() bool { return h.apply != nil && h.apply.atomic[h.Owned] }

// SendsZero reports whether an apply sends a zero or a null for f, which desired leaves unset.
func (h Cursor) SendsZero(f *schema.Field) bool {
	return h.apply != nil && !h.unsent && (h.apply.typed && f.SentWhenZero() || h.apply.zeros[h.Owned])
}

// Inside returns the history of what lies in the value of f, which desired leaves unset.
func (h Cursor) Inside(f *schema.Field) Cursor {
	h.unsent = !h.SendsZero(f) || f.Nullable || f.Type.Kind != schema.Struct
	return h
}
