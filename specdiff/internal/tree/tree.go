// Package tree turns Go values into JSON trees, and writes a changed tree back.
//
// A tree is made of map[string]any, []any, string, bool, int64, nil, and float64 for numbers that are not
// whole. It may also hold [schema.Null], and a [Deferred] in place of a part that has not been converted.
package tree

import (
	"maps"
	"slices"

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
	const longest = 20 // a cycle's path would fill the screen
	e.Path = slices.Insert(e.Path[:min(len(e.Path), longest-1)], 0, step)
	return e
}

// With returns a copy of object that has value below the nested names, or lacks it if value is nil. It shares
// the rest.
func With(object, value any, names ...string) schema.Object {
	fields, _ := object.(schema.Object)
	if deferred, ok := object.(*Deferred); ok {
		fields, _ = deferred.Open().(schema.Object)
	}
	result := make(schema.Object, len(fields)+1)
	maps.Copy(result, fields)
	if len(names) > 1 {
		value = With(schema.Lookup(fields, names[0]), value, names[1:]...)
	}
	if result[names[0]] = value; value == nil {
		delete(result, names[0])
	}
	return result
}

// Plain returns a copy of a tree that is made only of what JSON decodes to.
func Plain(value any) any {
	switch v := schema.Open(value).(type) {
	case schema.Object:
		object := make(schema.Object, len(v))
		for name, child := range v {
			object[name] = Plain(child)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = Plain(item)
		}
		return list
	default:
		if v == schema.Null {
			return nil
		}
		return v
	}
}
