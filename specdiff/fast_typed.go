package specdiff

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// typedScan is the fast path for two values of one Go type.
type typedScan struct{ scan }

// value compares a desired value that is set.
func (s *typedScan) value(p *plan, desired, live reflect.Value, c cursor) (digest uint64, ok bool) {
	switch p.op {
	case opString:
		return 0, desired.String() == live.String()
	case opBool:
		return 0, desired.Bool() == live.Bool()
	case opInt:
		return 0, desired.Int() == live.Int()
	case opComparable:
		return 0, desired.Equal(live)
	case opIntOrString:
		return 0, as[intstr.IntOrString](desired) == as[intstr.IntOrString](live)
	case opQuantity:
		return 0, quantity.Equal(as[resource.Quantity](desired), as[resource.Quantity](live))
	case opBytes:
		return 0, bytes.Equal(desired.Bytes(), live.Bytes())
	case opPointer:
		desired, live = desired.Elem(), live.Elem()
		if !desired.IsValid() || !live.IsValid() {
			return 0, false
		}
		return s.value(p.elem, desired, live, c)
	case opStruct:
		return s.structure(p, desired, live, c)
	case opList:
		return s.list(p, desired, live, c)
	case opStringMap:
		return scanMap(s, p, as[map[string]string](desired), as[map[string]string](live), c, func(a, b string) bool { return a == b })
	case opResourceList:
		return scanMap(s, p, as[corev1.ResourceList](desired), as[corev1.ResourceList](live), c, quantity.Equal)
	case opBytesMap:
		return scanMap(s, p, as[map[string][]byte](desired), as[map[string][]byte](live), c, bytes.Equal)
	case opMap:
		return s.mapping(p, desired, live, c)
	}
	return 0, false
}

func as[T any](v reflect.Value) T {
	value, _ := reflect.TypeAssert[T](v)
	return value
}

// structure is where the time goes: most fields are unset, and are passed over with one look at desired.
func (s *typedScan) structure(p *plan, desired, live reflect.Value, c cursor) (digest uint64, ok bool) {
	fields := p.fields
	if p.lacksRare != nil && desired.CanAddr() && p.lacksRare(desired) {
		fields = p.commonFields
	}
	for i := range fields {
		f := &fields[i]
		d := desired.Field(f.index)
		var unset bool
		switch f.op {
		case opPointer:
			unset = d.IsNil()
		case opString:
			unset = d.String() == ""
		case opList:
			unset = d.Len() == 0
		case opBool:
			unset = !d.Bool()
		case opInt:
			unset = d.Int() == 0
		case opStruct:
		default:
			unset = isUnset(f.op, d)
		}
		if unset && !f.strict {
			continue
		}
		next, ignored := c, false
		if c.rules != 0 && !f.inline {
			if next, ignored = s.field(c, f.name); ignored {
				continue
			}
		}
		l := live.Field(f.index)
		if unset {
			if !isUnset(f.op, l) || hasOtherRival(f, desired, live) {
				return 0, false
			}
			continue
		}
		var below uint64
		switch f.op { // the commonest are spared a call
		case opString:
			ok = d.String() == l.String()
		case opStruct:
			below, ok = s.structure(f.plan, d, l, next)
		default:
			below, ok = s.value(f.plan, d, l, next)
		}
		switch {
		case !ok:
			return 0, false
		case !s.tracking:
		case f.inline:
			digest += below
		case below != 0 || f.op < opStruct || f.op == opList && f.plan.keys == nil:
			digest += record.Entry(f.hash, below)
		}
	}
	return digest, true
}

func isUnset(op op, v reflect.Value) bool {
	switch op {
	case opString, opBytes, opList, opStringMap, opResourceList, opBytesMap, opMap:
		return v.Len() == 0
	case opQuantity:
		q := as[resource.Quantity](v)
		return q.IsZero()
	}
	return v.IsZero()
}

// hasOtherRival reports whether live holds a member of f's one-of that desired does not.
func hasOtherRival(f *fieldPlan, desired, live reflect.Value) bool {
	for _, rival := range f.rivals {
		if desired.Field(rival).IsZero() && !live.Field(rival).IsZero() {
			return true
		}
	}
	return false
}

func scanMap[M ~map[K]V, K ~string, V any](s *typedScan, p *plan, desired, live M, c cursor, equal func(a, b V) bool) (digest uint64, ok bool) {
	if p.closed && (len(desired) != len(live) || c.rules != 0) {
		return 0, false
	}
	for key, d := range desired {
		if c.rules != 0 {
			if _, ignored := s.field(c, string(key)); ignored {
				continue
			}
		}
		if l, found := live[key]; !found || !equal(d, l) {
			return 0, false
		}
		if s.tracking {
			digest += record.Entry(record.Hash(string(key)), 0)
		}
	}
	return digest, true
}

func (s *typedScan) mapping(p *plan, desired, live reflect.Value, c cursor) (digest uint64, ok bool) {
	if c.rules != 0 || p.closed && desired.Len() != live.Len() {
		return 0, false
	}
	for entries := desired.MapRange(); entries.Next(); {
		key := entries.Key()
		l := live.MapIndex(key)
		if !l.IsValid() {
			return 0, false
		}
		below, ok := s.value(p.elem, entries.Value(), l, c)
		if !ok {
			return 0, false
		}
		digest += record.Entry(record.Hash(key.String()), below)
	}
	return digest, true
}

var stringsType = reflect.TypeFor[[]string]()

// list looks for the desired items in their order.
func (s *typedScan) list(p *plan, desired, live reflect.Value, c cursor) (digest uint64, ok bool) {
	if p.elem.op == opString && p.closed && c.rules == 0 && desired.Type() == stringsType {
		return 0, slices.Equal(as[[]string](desired), as[[]string](live))
	}
	n, j := live.Len(), 0
	if p.closed && desired.Len() != n {
		return 0, false
	}
	for i := range desired.Len() {
		d, next := desired.Index(i), c
		if c.rules != 0 {
			var ignored bool
			if next, ignored, ok = s.typedItem(p, d, c); !ok {
				return 0, false
			} else if ignored {
				continue
			}
		}
		var l reflect.Value
		if l, j = p.find(d, live, j); j > n {
			return 0, false
		}
		below, ok := s.value(p.elem, d, l, next)
		if !ok {
			return 0, false
		}
		if s.tracking && p.keys != nil {
			name, ok := p.keyHash(d)
			if !ok {
				return 0, false
			}
			digest += record.Entry(name, below)
		}
	}
	if s.tracking && p.keys == nil && (!p.closed || p.typ.Elem.Kind < schema.String) {
		return membersDigest(p.typ, p.tolerance, desired.Interface())
	}
	return digest, true
}

func (s *typedScan) typedItem(p *plan, item reflect.Value, c cursor) (next cursor, ignored, ok bool) {
	if len(p.keys) == 1 && p.keys[0].isString {
		return s.item(c, p.typ.Keys, p.keys[0].text(item), p.closed)
	}
	return s.item(c, p.typ.Keys[:0], "", p.closed) // keyed or not, but by nothing that a rule can be held against
}

// find returns the first live item from position j on that may be the desired one, and the position after it.
// Where there is none, that is past the end.
func (p *plan) find(desired, live reflect.Value, j int) (reflect.Value, int) {
	for n := live.Len(); j < n; j++ {
		if item := live.Index(j); p.sameItem(desired, item) {
			return item, j + 1
		}
	}
	return reflect.Value{}, j + 1
}

// sameItem reports whether a live item may be the desired one: by its keys, or in a list of strings by itself.
func (p *plan) sameItem(desired, live reflect.Value) bool {
	for i := range p.keys {
		if k := &p.keys[i]; k.isString && k.text(desired) != k.text(live) ||
			!k.isString && desired.Field(k.index).Int() != live.Field(k.index).Int() {
			return false
		}
	}
	return p.closed || p.elem.op != opString || desired.String() == live.String()
}

func (k *keyPlan) text(item reflect.Value) string {
	if text := item.Field(k.index).String(); text != "" {
		return text
	}
	return k.fallback
}

// keyHash returns the hash of what keyOf returns, unless that needs quoting.
func (p *plan) keyHash(item reflect.Value) (uint64, bool) {
	if len(p.keys) == 1 && p.keys[0].isString {
		return record.Hash(p.keys[0].text(item)), true
	}
	key := make([]byte, 0, 128)
	for i := range p.keys {
		if i > 0 {
			key = append(key, keySeparator...)
		}
		if k := &p.keys[i]; !k.isString {
			key = strconv.AppendInt(key, item.Field(k.index).Int(), 10)
		} else if text := k.text(item); strings.ContainsAny(text, keySyntax) {
			return 0, false
		} else {
			key = append(key, text...)
		}
	}
	return record.Hash(key), true
}
