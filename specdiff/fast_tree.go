package specdiff

import (
	"math"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/internal/tree"
)

// treeScan is the fast path for two unstructured objects. It gives up on any Go type that JSON does not decode to.
type treeScan struct {
	scan
	depth, values int
}

// value compares a desired value that is set. Keys are those of the list that it is an item of.
func (s *treeScan) value(t *schema.Type, desired, live any, tolerance tolerance, c cursor, keys []string) (digest uint64, ok bool) {
	switch d := desired.(type) {
	case string:
		if t.Kind == schema.String || t.Kind == schema.Any {
			return 0, live == d
		}
	case schema.Object:
		if l, ok := live.(schema.Object); ok && t.Kind <= schema.Map {
			return s.object(t, d, l, tolerance.within(t), c, keys)
		}
	case []any:
		if l, ok := live.([]any); ok && (t.Kind == schema.List || t.Kind == schema.Any) {
			return s.list(t.For(desired), d, l, tolerance, c)
		}
	}
	d, l := plainScalar(desired), plainScalar(live)
	return 0, d != nil && l != nil && t.Check(d) == nil && t.Equal(d, l)
}

// plainScalar returns a value as a tree has it, or nil if it is not a plain scalar.
func plainScalar(value any) any {
	switch v := value.(type) {
	case string, bool, int64:
		return value
	case int:
		return int64(v)
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return tree.Float(v)
		}
	}
	return nil
}

func (s *treeScan) enter(values int) bool {
	s.depth++
	s.values += values
	return s.depth < tree.MaxDepth && s.values < tree.MaxValues/2
}

func (s *treeScan) object(t *schema.Type, desired, live schema.Object, tolerance tolerance, c cursor, keys []string) (digest uint64, ok bool) {
	if !s.enter(len(desired)) || t.Resource && t.Rewrite != nil && live["stringData"] != nil {
		return 0, false
	}
	found := 0
	for name, d := range desired {
		f, childType := t.Child(name)
		next, ignored := s.field(c, name)
		if d == nil || f.Skipped || ignored {
			continue
		}
		l := live[name]
		below, same := s.value(childType, d, l, tolerance, next, nil)
		if same && !f.Rewritten {
			found++
		} else if !meansAbsence(f, childType, d) || l != nil && !f.Filled() {
			return 0, false
		}
		if f.ZeroIsSet && d == "" && holdsRival(f, live) {
			return 0, false
		}
		if s.tracking && (below != 0 || isRecordedAlone(f, childType, name, d)) && !isImplied(f, name, keys) {
			digest += record.Entry(record.Hash(name), below)
		}
	}
	s.depth--
	return digest, found == len(live) || !tolerance.exact() && (t.Kind != schema.Map || !tolerance.closes(t))
}

// meansAbsence reports whether a desired value is a zero that matches a live object without the field.
func meansAbsence(f *schema.Field, t *schema.Type, desired any) bool {
	if _, isObject := desired.(schema.Object); isObject && t.Kind == schema.Any {
		return false
	}
	if schema.IsScalar(desired) {
		desired = plainScalar(desired)
	}
	return !f.Optional && desired != nil && t.IsZero(desired) && (f.Filled() || t.Check(desired) == nil)
}

func isRecordedAlone(f *schema.Field, t *schema.Type, name string, desired any) bool {
	if schema.IsScalar(desired) {
		desired = plainScalar(desired)
	}
	return place{name: name, field: f, typ: t}.recordsLeaf(desired)
}

func holdsRival(f *schema.Field, live schema.Object) bool {
	return slices.ContainsFunc(f.Rivals, func(rival string) bool { return live[rival] != nil })
}

// list looks for the desired items in their order.
func (s *treeScan) list(t *schema.Type, desired, live []any, tolerance tolerance, c cursor) (digest uint64, ok bool) {
	closed := tolerance.closes(t)
	if !s.enter(len(desired)) || closed && len(desired) != len(live) {
		return 0, false
	}
	rest := live
	for _, d := range desired {
		var key string
		if t.Keys != nil && (s.tracking || c.rules != 0) {
			key = keyOf(t.Elem, d, t.Keys)
		}
		next, ignored, ok := s.item(c, t.Keys, key, closed)
		if !ok {
			return 0, false
		} else if ignored {
			continue
		}
		j := slices.IndexFunc(rest, func(l any) bool { return sameItem(t, d, l) })
		if j < 0 {
			return 0, false
		}
		below, ok := s.value(t.Elem, d, rest[j], tolerance, next, t.Keys)
		if !ok {
			return 0, false
		}
		rest = rest[j+1:]
		if s.tracking && t.Keys != nil {
			digest += record.Entry(record.Hash(key), below)
		}
	}
	s.depth--
	if s.tracking && t.Keys == nil && (!closed || !allScalars(desired)) {
		return membersDigest(t, tolerance, desired)
	}
	return digest, true
}

// sameItem reports whether a live item may be the desired one: by its keys, or in a list of strings by itself.
func sameItem(list *schema.Type, desired, live any) bool {
	if d, isString := desired.(string); isString && list.Elem.Kind == schema.String {
		return live == d
	}
	d, _ := desired.(schema.Object)
	l, _ := live.(schema.Object)
	return !slices.ContainsFunc(list.Keys, func(key string) bool {
		wanted, actual := plainScalar(d[key]), plainScalar(l[key])
		if d[key] == nil {
			f, _ := list.Elem.Child(key)
			wanted = plainScalar(f.Default)
			if l[key] == nil {
				actual = wanted
			}
		}
		return wanted == nil || wanted != actual
	})
}
