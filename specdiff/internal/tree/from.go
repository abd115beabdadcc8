package tree

import (
	"encoding/base64"
	"fmt"
	"reflect"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// From returns value as a tree that shares nothing with it. A struct's unset fields are left out, and so are
// the managedFields in its metadata, which are often its largest part.
func From(value any) (any, *Error) {
	var c converter
	return c.dynamic(value, position{})
}

// FromObject is [From] for an API object. Its status is deferred, since that is never compared.
func FromObject(value any) (any, *Error) {
	c := converter{defersStatus: true}
	return c.dynamic(value, position{})
}

// FromPart is [From] for a value that lies somewhere inside an argument.
func FromPart(v reflect.Value) (any, *Error) {
	var c converter
	return c.typed(schema.Of(v.Type()), v, position{depth: 2})
}

// FromField returns the value of a struct's field as a tree, or nil if it is unset.
func FromField(f *schema.Field, v reflect.Value) (any, *Error) {
	var c converter
	return c.field(f, v, position{depth: 2})
}

type converter struct {
	shallow      bool // the objects and lists inside the value are deferred
	defersStatus bool
	values       int
}

// position is where a value lies in an argument.
type position struct {
	depth      int
	isMetadata bool // it is the argument's own
	deferred   bool // and is not to be converted yet, unless it is a scalar
}

func (c *converter) child(at position, name string) position {
	root := at.depth == 0
	return position{at.depth + 1, root && name == "metadata", c.shallow || root && c.defersStatus && name == "status"}
}

func (at position) omits(name string) bool { return at.isMetadata && name == "managedFields" }

func (c *converter) enter(depth int) *Error {
	c.values++
	switch {
	case depth > MaxDepth:
		return &Error{Detail: fmt.Sprintf("is cyclic, or nested more than %d levels deep", MaxDepth)}
	case c.values > MaxValues:
		return &Error{Detail: fmt.Sprintf("makes more than %d values", MaxValues)}
	}
	return nil
}

// dynamic converts a value of any type, and is quick for those that JSON decodes to.
func (c *converter) dynamic(value any, at position) (any, *Error) {
	switch v := value.(type) {
	case nil, string, bool, int64, *Deferred:
		return value, c.enter(at.depth)
	case schema.Object:
		if at.deferred {
			return &Deferred{value: reflect.ValueOf(value), at: at}, nil
		}
		return c.object(v, at)
	case []any:
		if at.deferred {
			return &Deferred{value: reflect.ValueOf(value), at: at}, nil
		}
		return c.items(v, at)
	}
	v := reflect.ValueOf(value)
	return c.typed(schema.Of(v.Type()), v, at)
}

func (c *converter) object(given schema.Object, at position) (any, *Error) {
	if err := c.enter(at.depth); err != nil {
		return nil, err
	}
	object := make(schema.Object, len(given))
	for name, child := range given {
		if at.omits(name) {
			continue
		}
		converted, err := c.dynamic(child, c.child(at, name))
		if err != nil {
			return nil, err.below(fieldpath.Field(name))
		}
		object[name] = converted
	}
	return object, nil
}

func (c *converter) items(given []any, at position) (any, *Error) {
	if err := c.enter(at.depth); err != nil {
		return nil, err
	}
	list := make([]any, len(given))
	for i, item := range given {
		var err *Error
		if list[i], err = c.dynamic(item, c.child(at, "")); err != nil {
			return nil, err.below(fieldpath.Index(i))
		}
	}
	return list, nil
}

var objectType = reflect.TypeFor[schema.Object]()

// typed converts a value whose Go type t describes.
func (c *converter) typed(t *schema.Type, v reflect.Value, at position) (any, *Error) {
	for hops := 0; v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface; hops++ {
		switch {
		case v.IsNil():
			return nil, nil
		case hops > MaxDepth:
			return nil, c.enter(hops)
		case v.Kind() == reflect.Interface:
			t = schema.Of(v.Elem().Type())
		}
		v = v.Elem()
	}
	if t.Kind == schema.Map && v.Type() == objectType {
		return c.dynamic(v.Interface(), at)
	}
	if err := c.enter(at.depth); err != nil {
		return nil, err
	}
	if at.deferred && t.Kind >= schema.Struct && t.Kind <= schema.List {
		return &Deferred{value: v, typ: t, at: at}, nil
	}
	switch t.Kind {
	case schema.Struct:
		return c.structure(t, v, at)
	case schema.Map:
		return c.mapping(t, v, at)
	case schema.List:
		return c.list(t, v, at)
	case schema.Bytes:
		return base64.StdEncoding.EncodeToString(v.Bytes()), nil
	case schema.String:
		return v.String(), nil
	case schema.Bool:
		return v.Bool(), nil
	case schema.Number:
		return number(v)
	}
	return c.marshalled(v, at)
}

var stringMapType = reflect.TypeFor[map[string]string]()

func (c *converter) mapping(t *schema.Type, v reflect.Value, at position) (any, *Error) {
	object := make(schema.Object, v.Len())
	if v.Type() == stringMapType { // the commonest is spared reflection
		c.values += v.Len()
		for key, value := range As[map[string]string](v) {
			object[key] = value
		}
		return object, nil
	}
	key := reflect.New(v.Type().Key()).Elem()
	for entries := v.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		child, err := c.member(t.Elem, entries.Value(), c.child(at, ""))
		if err != nil {
			return nil, err.below(fieldpath.Field(key.String()))
		}
		object[key.String()] = child
	}
	return object, nil
}

func (c *converter) list(t *schema.Type, v reflect.Value, at position) (any, *Error) {
	list := make([]any, v.Len())
	for i := range list {
		var err *Error
		if list[i], err = c.member(t.Elem, v.Index(i), c.child(at, "")); err != nil {
			return nil, err.below(fieldpath.Index(i))
		}
	}
	return list, nil
}

// member converts a list's item or a map's value. One that is a nil list or map is a null, as in JSON.
func (c *converter) member(t *schema.Type, v reflect.Value, at position) (any, *Error) {
	if (v.Kind() == reflect.Slice && t.Kind == schema.List || v.Kind() == reflect.Map && t.Kind == schema.Map) && v.IsNil() {
		return nil, nil
	}
	return c.typed(t, v, at)
}

// As returns v, which is known to be a T, without allocating.
func As[T any](v reflect.Value) T {
	value, _ := reflect.TypeAssert[T](v)
	return value
}
