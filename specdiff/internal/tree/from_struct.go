package tree

import (
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// This file decides which fields of a Go struct are set.

func (c *converter) structure(t *schema.Type, v reflect.Value, at position) (any, *Error) {
	object := schema.Object{}
	for _, f := range t.Fields {
		value := fieldOf(v, f)
		if isUnset(f, value) || at.omits(f.Name) || yieldsToOneOf(t, f, v) {
			continue
		}
		child, err := c.field(f, value, c.child(at, f.Name))
		if err != nil {
			return nil, err.below(fieldpath.Field(f.Name))
		}
		if child != nil {
			object[f.Name] = child
		}
	}
	return object, nil
}

// fieldOf returns the zero Value for a field behind a nil embedded pointer.
func fieldOf(v reflect.Value, f *schema.Field) reflect.Value {
	if len(f.Index) == 1 {
		return v.Field(f.Index[0])
	}
	field, _ := v.FieldByIndexErr(f.Index)
	return field
}

// yieldsToOneOf reports whether a zero that counts as a value does not, since another member of its one-of is set.
func yieldsToOneOf(t *schema.Type, f *schema.Field, parent reflect.Value) bool {
	return f.ZeroIsSet && f.OneOf != nil && fieldOf(parent, f).IsZero() && slices.ContainsFunc(f.OneOf, func(name string) bool {
		return !isUnset(t.Field(name), fieldOf(parent, t.Field(name)))
	})
}

func (c *converter) field(f *schema.Field, v reflect.Value, at position) (any, *Error) {
	switch {
	case isUnset(f, v):
		return nil, nil
	case f.Quoted:
		text, err := json.Marshal(v.Interface())
		if err != nil {
			return nil, &Error{Detail: "is not a finite number"}
		}
		return string(text), nil
	case f.Type.Kind == schema.Any && v.Kind() == reflect.Struct:
		return c.marshalledField(f, v, at)
	}
	return c.typed(f.Type, v, at)
}

// isUnset reports whether a field's Go value stands for absence.
func isUnset(f *schema.Field, v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Pointer, reflect.Interface:
		return v.IsNil()
	case reflect.Slice, reflect.Map:
		return v.Len() == 0 && (!f.ZeroIsSet || v.IsNil())
	case reflect.String:
		return v.Len() == 0 && !f.ZeroIsSet
	case reflect.Struct:
		return !f.ZeroIsSet && (f.OmitsZero && omitted(v) || isEmptyStruct(f.Type, v))
	}
	return !f.ZeroIsSet && (v.IsZero() || f.OmitsZero && omitted(v))
}

// omitted reports whether the JSON option omitzero leaves a value out.
func omitted(v reflect.Value) bool {
	if v.IsZero() {
		return true
	}
	if !v.CanAddr() {
		v = addressable(v)
	}
	own, ok := v.Addr().Interface().(interface{ IsZero() bool })
	return ok && own.IsZero()
}

func isEmptyStruct(t *schema.Type, v reflect.Value) bool {
	switch t.Kind {
	case schema.Struct:
		for _, f := range t.Fields {
			if !isUnset(f, fieldOf(v, f)) {
				return false
			}
		}
		return true
	case schema.Quantity:
		q := As[resource.Quantity](v)
		return q.IsZero()
	case schema.IntOrString:
		value := As[intstr.IntOrString](v)
		return value.Type == intstr.Int && value.IntVal == 0 || value.Type == intstr.String && value.StrVal == ""
	}
	return v.IsZero()
}
