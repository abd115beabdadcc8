package walk

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
)

// unset walks a field of a live object that desired does not set. It stays, unless we set it before or no
// addition is tolerated here.
func (w *walker) unset(parent *objectMerge, at *position, given any) (any, bool) {
	f := at.Field
	sendsZero := at.past.SendsZero(f) && f.Type.Kind != schema.Struct
	exact := at.Tolerance == plan.ExactByOption || at.Tolerance.IsExact() && parent.at.Tolerance.IsExact()
	newKey := slices.Contains(parent.at.unsetKeys, at.Name)
	if given == nil || at.Ignored() || w.isNeverRemoved(at) ||
		!parent.closed && !exact && !newKey && !sendsZero && at.past.Owned == nil && !at.Expects(plan.Exact) {
		return given, false
	}
	live := schema.Open(given)
	isDefault := w.isDefault(parent, at, live)
	if isDefault && sendsZero || parent.at.filled != nil && at.Type.Equal(parent.at.filled[at.Name], live) && at.past.Owned == nil {
		return given, false
	}
	overwritten := sendsZero && !f.Nullable && schema.IsScalar(live) && f.Type.Kind != schema.Time
	if overwritten {
		at.past.Others = nil // the apply takes it from them
	}
	unwanted := (parent.closed || (exact || newKey || overwritten) && !isDefault) && !w.isServerKey()
	blank := !f.Nullable && !f.KeepsZero && at.Type.IsZero(live)
	goes := unwanted || at.past.Owned != nil && !blank
	if !goes && !at.Expects(plan.Exact) {
		return given, false
	}
	if goes && at.isRemovedWhole(live) {
		if len(at.past.Others) > 0 || !w.report(at, Change{Kind: Removed, Live: live, ByHistory: !unwanted, ToDefault: isDefault && !f.Allocated}) {
			return given, false
		}
		return nil, true
	}
	merged, changed := w.inside(at, live, goes)
	switch {
	case !changed:
		return given, false
	case goes && len(at.past.Others) == 0 && at.isEmptied(merged):
		return nil, true
	}
	return merged, true
}

// isDefault reports whether the server would fill in a live value again. What an apply leaves out of a custom
// resource is gone, unless its definition has that default.
func (w *walker) isDefault(parent *objectMerge, at *position, live any) bool {
	if at.past.IsApplied() && !w.builtin {
		return parent.at.Type.IsCustomDefault(at.Name, live)
	}
	return at.Field.IsDefault(parent.live, live)
}

// isEmptied reports whether what is left of a value after our removals is not worth keeping.
func (at *position) isEmptied(rest any) bool {
	return at.Type.IsZero(rest) || at.Field.KeepsZero && !at.Expects(plan.Ignore) && holdsNothing(at.Name, rest)
}

// holdsNothing reports whether a value is made only of nulls, empty lists and plain containers, which a record may lack.
func holdsNothing(name string, value any) bool {
	switch v := schema.Open(value).(type) {
	case nil:
		return true
	case []any:
		return len(v) == 0
	case schema.Object:
		for name, child := range v {
			if !holdsNothing(name, child) {
				return false
			}
		}
		return len(v) > 0 || schema.IsPlainContainer(name)
	}
	return false
}

// inside looks for removals in an object or a list that desired does not set.
func (w *walker) inside(at *position, live any, goes bool) (any, bool) {
	at.past = at.past.Inside(at.Field)
	switch l := live.(type) {
	case schema.Object:
		return w.object(at, nil, l)
	case []any:
		return w.list(at, nil, l, goes && at.IsClosed(l) && (!at.IsKeyed() || at.Tolerance.IsExact()))
	}
	return live, false
}

// isNeverRemoved judges the field at the current path.
func (w *walker) isNeverRemoved(at *position) bool {
	switch {
	case at.Field.Skipped || at.Field.Kept:
		return true
	case !w.resource:
		return false
	case len(w.path) == 2:
		return w.path[0].name == "spec" && at.Name == "replicas"
	}
	return len(w.path) == 3 && w.path[0].name == "metadata" && w.path[1].name == "annotations" && history.IsRecordKey(at.Name)
}

func (w *walker) isServerKey() bool {
	n := len(w.path)
	return n >= 3 && schema.IsServerKey(w.path[n-3].name, w.path[n-1].name)
}

// isRemovedWhole reports whether a value goes in one piece, and not member by member.
func (at *position) isRemovedWhole(live any) bool {
	switch l := live.(type) {
	case []any:
		if len(at.past.Others) > 0 && at.past.Owned != nil && !at.past.IsApplied() && !plan.AllScalars(l) {
			return false // some members may be ours alone
		}
		// A record that names no member was made of a closed list, or where the server keeps one, of an empty list.
		wasClosed := at.past.Owned.IsLeaf() && !at.past.IsApplied() && !at.Field.KeepsZero
		return len(l) == 0 || !at.Expects(plan.Ignore) && !at.IsKeyed() && (at.IsClosed(l) || wasClosed)
	case schema.Object:
		switch {
		case len(l) == 0:
			return true
		case len(at.past.Others) > 0:
			return false
		case at.Type.Kind == schema.Any: // perhaps a map, with other people's keys
			return at.past.IsReplaced() && !at.Reaches(plan.Ignore, l)
		}
		return at.Type.Kind == schema.Struct && at.Field.Nullable && (at.Type.HasMandatoryFields() || !at.Reaches(plan.Ignore, l))
	}
	return true
}
