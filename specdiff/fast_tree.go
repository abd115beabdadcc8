package specdiff

import (
	"math"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/internal/tree"
)

// treeScan is the fast path for two unstructured objects. It gives up on any Go type that JSON does not decode to.
type treeScan struct {
	ignorer
	depth, values int
}

func (s *treeScan) value(t *schema.Type, desired, live any, tolerance tolerance, c cursor) bool {
	switch d := desired.(type) {
	case string:
		if t.Kind == schema.String || t.Kind == schema.Any {
			l, ok := live.(string)
			return ok && d == l
		}
	case schema.Object:
		l, ok := live.(schema.Object)
		return ok && t.Kind <= schema.Map && s.object(t, d, l, tolerance.within(t), c)
	case []any:
		l, ok := live.([]any)
		return ok && (t.Kind == schema.List || t.Kind == schema.Any) && s.list(t.For(desired), d, l, tolerance, c)
	}
	d, l := plainScalar(desired), plainScalar(live)
	return d != nil && l != nil && t.Check(d) == nil && t.Equal(d, l)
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

func (s *treeScan) object(t *schema.Type, desired, live schema.Object, tolerance tolerance, c cursor) bool {
	if !s.enter(len(desired)) || t.Resource && t.Rewrite != nil && live["stringData"] != nil {
		return false
	}
	found := 0
	for name, d := range desired {
		f, childType := t.Child(name)
		next, ignored := cursor{}, false
		if c.rules != 0 {
			next, ignored = s.field(c, name)
		}
		if d == nil || f.Skipped || ignored {
			continue
		}
		l := live[name]
		switch {
		case l != nil && !f.Rewritten && s.value(childType, d, l, tolerance, next):
			found++
			if f.ZeroIsSet && d == "" && holdsRival(f, live) {
				return false
			}
		case !meansAbsence(f, childType, d), l != nil && !f.Filled(), f.ZeroIsSet && holdsRival(f, live):
			return false
		}
	}
	s.depth--
	return found == len(live) || !tolerance.exact() && (t.Kind != schema.Map || !tolerance.closes(t))
}

// meansAbsence reports whether a desired value is a zero that matches a live object without the field.
func meansAbsence(f *schema.Field, t *schema.Type, desired any) bool {
	value := desired
	if object, isObject := desired.(schema.Object); isObject && (t.Kind == schema.Any || len(object) > 0) {
		return false
	} else if schema.IsScalar(desired) {
		value = plainScalar(desired)
	}
	return !f.Optional && value != nil && t.IsZero(value) && (f.Filled() || t.Check(value) == nil)
}

func holdsRival(f *schema.Field, live schema.Object) bool {
	return slices.ContainsFunc(f.Rivals, func(rival string) bool { return live[rival] != nil })
}

// list looks for the desired items in their order.
func (s *treeScan) list(t *schema.Type, desired, live []any, tolerance tolerance, c cursor) bool {
	closed := tolerance.closes(t)
	if !s.enter(len(desired)) || closed && len(desired) != len(live) {
		return false
	}
	j := 0
	for _, d := range desired {
		next := cursor{}
		if c.rules != 0 {
			var key string
			var ignored, ok bool
			if len(t.Keys) == 1 {
				key = keyValue(t.Elem, d, t.Keys[0])
			}
			if next, ignored, ok = s.item(c, t.Keys, key); !ok || ignored && closed {
				return false
			} else if ignored {
				continue
			}
		}
		for j < len(live) && !sameItem(t, d, live[j]) {
			j++
		}
		if j == len(live) || !s.value(t.Elem, d, live[j], tolerance, next) {
			return false
		}
		j++
	}
	s.depth--
	return true
}

// sameItem reports whether a live item may be the desired one: by its keys, or in a list of strings by itself.
func sameItem(list *schema.Type, desired, live any) bool {
	if d, isString := desired.(string); isString && list.Elem.Kind == schema.String {
		return live == d
	}
	d, _ := desired.(schema.Object)
	l, _ := live.(schema.Object)
	for _, key := range list.Keys {
		if text, isString := d[key].(string); isString && l[key] == text {
			continue
		}
		a, b := plainScalar(d[key]), plainScalar(l[key])
		if d[key] == nil {
			f, _ := list.Elem.Child(key)
			a = f.Default
		}
		if a == nil || !schema.IsScalar(a) || a != b {
			return false
		}
	}
	return true
}
