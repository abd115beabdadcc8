package tree

import (
	"encoding/json"
	"reflect"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// Deferred is an object or a list that has not been converted. In a desired tree it is a part that is known to
// match, which the walker passes over.
type Deferred struct {
	// Record is that of a desired part, where a record is being built.
	Record *record.Node

	value  reflect.Value
	typ    *schema.Type // of the Go value; nil if that is a tree's own object or list
	at     position
	opened any
}

// Defer returns an argument as a tree in which nothing is converted yet. That is a *Deferred, unless the
// argument is a scalar or writes its own JSON.
func Defer(value any) (any, *Error) {
	var c converter
	return c.dynamic(value, position{deferred: true})
}

// DeferPart is [Defer] for a value inside an argument, whose Go type t describes. It is nil if it is invalid.
func DeferPart(t *schema.Type, v reflect.Value) any {
	var c converter
	deferred, _ := c.typed(t, v, position{depth: 2, deferred: true})
	return deferred
}

// Go returns the value that d stands for.
func (d *Deferred) Go() reflect.Value { return d.value }

// Convert returns the whole tree of d.
func (d *Deferred) Convert() (any, *Error) { return d.convert(converter{}) }

// Split converts one level of d, and defers the objects and lists in it.
func (d *Deferred) Split() (any, *Error) { return d.convert(converter{shallow: true}) }

func (d *Deferred) convert(c converter) (any, *Error) {
	at := d.at
	if at.deferred = false; d.typ == nil {
		return c.dynamic(d.value.Interface(), at)
	}
	return c.typed(d.typ, d.value, at)
}

// Open implements [schema.Deferred]. What cannot be converted is nil.
func (d *Deferred) Open() any {
	if d.opened == nil {
		d.opened, _ = d.Convert()
	}
	return d.opened
}

// Child implements [schema.Deferred].
func (d *Deferred) Child(name string) (child any) {
	c := converter{shallow: true}
	switch {
	case d.opened != nil, d.typ != nil && d.typ.Kind != schema.Struct:
		return schema.Lookup(d.Open(), name)
	case d.typ == nil:
		object, _ := reflect.TypeAssert[schema.Object](d.value)
		child, _ = c.dynamic(object[name], c.child(d.at, name))
	default:
		if f := d.typ.Field(name); f != nil && !yieldsToOneOf(d.typ, f, d.value) {
			child = d.Field(f)
		}
	}
	return child
}

// Field returns a field of a Go struct, or nil if it is unset.
func (d *Deferred) Field(f *schema.Field) any {
	c := converter{shallow: true}
	value, _ := c.field(f, fieldOf(d.value, f), c.child(d.at, f.Name))
	return value
}

// MarshalJSON writes the tree of d.
func (d *Deferred) MarshalJSON() ([]byte, error) { return json.Marshal(d.Open()) }
