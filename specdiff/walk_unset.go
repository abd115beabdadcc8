package specdiff

import (
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// unset walks a field of a live object that desired does not set. It stays, unless we set it before or no
// addition is tolerated here.
func (w *walker) unset(at place, parent schema.Object, unwanted bool) (any, bool) {
	live := parent[at.name]
	if live == nil || at.ignored || w.isUntouchable(at) {
		return live, false
	}
	isDefault := at.field.IsDefault(parent, live)
	blank := !at.field.Optional && !at.field.KeepsZero && at.typ.IsZero(live)
	unwanted = (unwanted || at.tolerance.exact() && !isDefault) && !schema.IsServerKey(w.path)
	goes := unwanted || at.mine != nil && !blank
	if !goes && !at.expects(exacting) {
		return live, false
	}
	if goes && at.goesWhole(live) {
		if len(at.theirs) > 0 ||
			!w.report(finding{kind: Removed, live: live, at: at, byHistory: !unwanted, toDefault: isDefault && !at.field.Allocated}) {
			return live, false
		}
		return nil, true
	}

	merged, changed := live, false
	switch l := live.(type) {
	case schema.Object:
		merged, changed = w.object(at, nil, l)
	case []any:
		merged, changed = w.list(at, nil, l, goes && at.closed(l) && (at.listKeys() == nil || at.tolerance.exact()))
	}
	if changed && goes && len(at.theirs) == 0 && at.typ.IsZero(merged) {
		return nil, true
	}
	return merged, changed
}

// isUntouchable reports whether the field at the current path is never removed.
func (w *walker) isUntouchable(at place) bool {
	switch {
	case at.field.Skipped || at.field.Kept:
		return true
	case !w.resource:
		return false
	case len(w.path) == 2:
		return w.path[0].Name == "spec" && at.name == "replicas"
	}
	return len(w.path) == 3 && w.path[0].Name == "metadata" && w.path[1].Name == "annotations" &&
		isRecordKey(at.name)
}

// goesWhole reports whether a value is removed in one piece, and not member by member.
func (p place) goesWhole(live any) bool {
	switch l := live.(type) {
	case []any:
		return !p.expects(ignoring) && p.listKeys() == nil && (p.closed(l) || p.mine.IsLeaf() && !p.applied)
	case schema.Object:
		switch {
		case len(l) == 0:
			return true
		case len(p.theirs) > 0:
			return false
		case p.typ.Kind == schema.Any: // perhaps a map, with other people's keys
			return p.applied && p.mine.IsLeaf() && !p.holdsIgnored(l)
		}
		return p.typ.Kind == schema.Struct && p.field.Optional && (p.typ.HasMandatoryFields() || !p.holdsIgnored(l))
	}
	return true
}

// holdsIgnored reports whether an ignored path leads to something in the object.
func (p place) holdsIgnored(object schema.Object) bool {
	if !p.expects(ignoring) {
		return false
	}
	for name, value := range object {
		child := p.child(name)
		inner, _ := value.(schema.Object)
		_, isList := value.([]any)
		if child.ignored || child.holdsIgnored(inner) || isList && child.expects(ignoring) {
			return true
		}
	}
	return false
}
