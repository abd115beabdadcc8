// Package equal compares two API values by meaning. It is symmetric, and neither copies nor changes them.
//
//   - A nil slice or map equals an empty one. Order in a slice counts.
//   - Quantities and times compare by value, embedded JSON and numbers inside interfaces by content.
//   - A nil pointer differs from a pointer to zero: "emptyDir: {}" and "enabled: false" both say something.
//   - No defaults are applied.
//   - Values nested deeper than any API object, as cyclic ones are, count as different.
package equal

import (
	"reflect"
	"sync"
)

const maxDepth = 1000

// Values reports whether *a and *b mean the same. A nil pointer equals only another.
func Values[T any](a, b *T) bool {
	return planFor(reflect.TypeFor[*T]()).equal(reflect.ValueOf(a), reflect.ValueOf(b), 0)
}

// Field names a field of a struct type, wherever that type occurs outside an interface.
type Field struct {
	Of   reflect.Type
	Name string // in Go
}

// Comparer compares values of one type, with some fields set aside. It is safe for concurrent use.
type Comparer[T any] struct {
	plan func() *plan
}

// Except returns a Comparer that passes over the given fields.
func Except[T any](skip ...Field) Comparer[T] {
	return Comparer[T]{sync.OnceValue(func() *plan { return compile(reflect.TypeFor[*T](), skip) })}
}

// Equal reports whether *a and *b mean the same.
func (c Comparer[T]) Equal(a, b *T) bool {
	return c.plan().equal(reflect.ValueOf(a), reflect.ValueOf(b), 0)
}

func (p *plan) equal(a, b reflect.Value, depth int) bool {
	if depth > maxDepth {
		return false
	}
	// The content of an unexported field cannot be handed to a typed function.
	if p.leaf != nil && a.CanInterface() {
		return p.leaf(a, b)
	}
	switch p.kind {
	case reflect.Struct:
		return p.equalFields(a, b, depth+1)
	case reflect.Pointer:
		if a.IsNil() || b.IsNil() {
			return a.IsNil() == b.IsNil()
		}
		return p.elem.equal(a.Elem(), b.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		return p.equalItems(a, b, depth+1)
	case reflect.Map:
		return p.equalEntries(a, b, depth+1)
	case reflect.Interface:
		return equalDynamic(a.Elem(), b.Elem(), depth+1)
	case reflect.Func:
		return a.IsNil() && b.IsNil()
	case reflect.String:
		return a.String() == b.String()
	case reflect.Int32, reflect.Int64:
		return a.Int() == b.Int()
	case reflect.Bool:
		return a.Bool() == b.Bool()
	}
	return a.Equal(b)
}

// equalFields settles strings and unset fields without a call: they are most of an API object.
func (p *plan) equalFields(a, b reflect.Value, depth int) bool {
	for i := range p.fields {
		f := &p.fields[i]
		x, y := a.Field(f.index), b.Field(f.index)
		switch f.plan.kind {
		case reflect.String:
			if x.String() != y.String() {
				return false
			}
			continue
		case reflect.Pointer, reflect.Slice, reflect.Map:
			if x.IsNil() && y.IsNil() {
				continue
			}
		}
		if !f.plan.equal(x, y, depth) {
			return false
		}
	}
	return true
}

func (p *plan) equalItems(a, b reflect.Value, depth int) bool {
	if a.Len() != b.Len() {
		return false
	}
	for i := range a.Len() {
		if !p.elem.equal(a.Index(i), b.Index(i), depth) {
			return false
		}
	}
	return true
}

func (p *plan) equalEntries(a, b reflect.Value, depth int) bool {
	if a.Len() != b.Len() {
		return false
	}
	for entries := a.MapRange(); entries.Next(); {
		other := b.MapIndex(entries.Key())
		if !other.IsValid() || !p.elem.equal(entries.Value(), other, depth) {
			return false
		}
	}
	return true
}

func equalDynamic(a, b reflect.Value, depth int) bool {
	switch {
	case !a.IsValid() || !b.IsValid():
		return a.IsValid() == b.IsValid()
	case a.Type() == b.Type():
		return planFor(a.Type()).equal(a, b, depth)
	}
	x, y := number(a), number(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}
