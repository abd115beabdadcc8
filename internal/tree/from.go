// Package tree turns Go values into JSON trees and back. A tree is made of map[string]any, []any, string,
// bool, int64, nil, and float64 for numbers that are not whole.
package tree

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// The limits of what is converted. An object that etcd can hold has fewer values than MaxValues.
const (
	MaxDepth  = 200
	MaxValues = 2_000_000
)

// Error says what is wrong at a path. It never holds a value, which might be secret.
type Error struct {
	Path   fieldpath.Path
	Detail string
}

func (e *Error) Error() string { return e.Path.String() + ": " + e.Detail }

// below puts a step before the error's path, which is built as the error travels up.
func (e *Error) below(step fieldpath.Step) *Error {
	const longest = 12 // a cycle's path would fill the screen
	e.Path = slices.Insert(e.Path[:min(len(e.Path), longest-1)], 0, step)
	return e
}

// Reading says how a value is to be read.
type Reading struct {
	// Live leaves out a nil list or map even where, in a desired object, it would be the wish for an empty one.
	Live bool
	// ManagedFields keeps an object's managedFields, which are often its largest part.
	ManagedFields bool
}

// From returns value as a tree that shares nothing with it. A struct's unset fields are left out.
func From(value any, reading Reading) (any, *Error) {
	c := converter{Reading: reading}
	return c.dynamic(value, 0)
}

type converter struct {
	Reading
	inMetadata bool
	values     int
}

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

// passesOver reports whether the field of an object at this depth is left out.
func (c *converter) passesOver(name string, depth int) bool {
	if depth == 0 {
		c.inMetadata = name == "metadata"
	}
	return depth == 1 && c.inMetadata && name == "managedFields" && !c.ManagedFields
}

func (c *converter) dynamic(value any, depth int) (any, *Error) {
	if err := c.enter(depth); err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case nil, string, bool, int64:
		return value, nil
	case schema.Object:
		object := make(schema.Object, len(v))
		for name, child := range v {
			if c.passesOver(name, depth) {
				continue
			}
			converted, err := c.dynamic(child, depth+1)
			if err != nil {
				return nil, err.below(fieldpath.Field(name))
			}
			object[name] = converted
		}
		return object, nil
	}
	return c.typed(reflect.ValueOf(value), depth)
}

func (c *converter) typed(v reflect.Value, depth int) (any, *Error) {
	for hops := 0; v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface; hops++ {
		switch {
		case v.IsNil():
			return nil, nil
		case hops > MaxDepth:
			return nil, c.enter(hops)
		}
		v = v.Elem()
	}
	if v.Type() == reflect.TypeFor[schema.Object]() {
		return c.dynamic(v.Interface(), depth)
	}
	if err := c.enter(depth); err != nil {
		return nil, err
	}
	switch t := schema.Of(v.Type()); t.Kind {
	case schema.Struct:
		return c.structure(t, v, depth)
	case schema.Map:
		return c.mapping(v, depth)
	case schema.List:
		return c.list(v, depth)
	case schema.Bytes:
		return base64.StdEncoding.EncodeToString(v.Bytes()), nil
	case schema.String:
		return v.String(), nil
	case schema.Bool:
		return v.Bool(), nil
	case schema.Number:
		return number(v)
	}
	return c.marshalled(v, depth)
}

func (c *converter) structure(t *schema.Type, v reflect.Value, depth int) (any, *Error) {
	object := schema.Object{}
	var zeros []*schema.Field
	for _, f := range t.Fields {
		fieldValue, nilEmbedded := v.FieldByIndexErr(f.Index)
		if nilEmbedded != nil || c.passesOver(f.Name, depth) || !c.keepsZero(f) && fieldValue.IsZero() {
			continue
		}
		child, err := c.typed(fieldValue, depth+1)
		if err != nil {
			return nil, err.below(fieldpath.Field(f.Name))
		}
		zero := !f.Optional && fieldValue.Kind() != reflect.Interface && f.Type.Kind != schema.Any && f.Type.IsZero(child)
		if child != nil && (!zero || f.ZeroIsSet) {
			object[f.Name] = child
		}
		if zero && f.ZeroIsSet {
			zeros = append(zeros, f)
		}
	}
	for _, f := range zeros {
		if slices.ContainsFunc(f.Rivals, func(rival string) bool { return object[rival] != nil }) {
			delete(object, f.Name)
		}
	}
	return object, nil
}

func (c *converter) keepsZero(f *schema.Field) bool {
	isNull := f.Type.Kind == schema.List || f.Type.Kind == schema.Map
	return f.Type.Kind == schema.Struct || f.ZeroIsSet && (!c.Live || !isNull)
}

func (c *converter) mapping(v reflect.Value, depth int) (any, *Error) {
	object := make(schema.Object, v.Len())
	for key, value := range v.Seq2() {
		child, err := c.typed(value, depth+1)
		if err != nil {
			return nil, err.below(fieldpath.Field(key.String()))
		}
		object[key.String()] = child
	}
	return object, nil
}

func (c *converter) list(v reflect.Value, depth int) (any, *Error) {
	list := make([]any, v.Len())
	for i := range list {
		var err *Error
		if list[i], err = c.typed(v.Index(i), depth+1); err != nil {
			return nil, err.below(fieldpath.Index(i))
		}
	}
	return list, nil
}

// marshalled reads a value through encoding/json, from a copy: a Quantity would cache its text.
func (c *converter) marshalled(v reflect.Value, depth int) (any, *Error) {
	private := reflect.New(v.Type())
	private.Elem().Set(v)
	var decoded any
	text, err := json.Marshal(private.Interface())
	if err == nil {
		err = utiljson.Unmarshal(text, &decoded)
	}
	if err != nil {
		return nil, &Error{Detail: fmt.Sprintf("holds a %s that cannot be written as JSON", v.Type())}
	}
	return c.dynamic(decoded, depth)
}

func number(v reflect.Value) (any, *Error) {
	var f float64
	switch {
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint()), nil
	case v.CanUint():
		f = float64(v.Uint())
	case v.Kind() == reflect.Float32: // 0.1 stays 0.1, as in JSON
		f, _ = strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, 32), 64)
	default:
		f = v.Float()
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, &Error{Detail: "is not a finite number"}
	}
	return Float(f), nil
}

// Float returns a number as a tree holds it.
func Float(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return int64(f)
	}
	return f
}
