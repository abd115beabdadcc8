package tree

import (
	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// UnknownField is the Detail of the error that Strict asks for.
const UnknownField = "is an unknown field"

// NormalizeOptions say how a desired tree is to be read.
type NormalizeOptions struct {
	Strict  bool // a field that the type does not have is an error
	Builtin bool // the server rewrites it, as it does no custom resource
	// Creating keeps the uid and its like in the metadata of a custom struct inside the object. The server sets
	// none of them there, but it may prune them, so they are sent once and never compared.
	Creating bool

	nested bool // the value lies inside the object
}

// keeps reports whether a value in a struct of type t stays although its field is skipped.
func (how NormalizeOptions) keeps(t *schema.Type, f *schema.Field, value any) bool {
	return how.Creating && how.nested && (t.Name == "" || t.Name == schema.ObjectMeta) && !f.Type.IsZero(value)
}

// inside returns the options for a field of a struct of type t.
func (how NormalizeOptions) inside(t *schema.Type, name string) NormalizeOptions {
	how.Creating = how.Creating && t.Name == "" && (how.nested || name != "metadata")
	how.nested = true
	return how
}

// Normalize changes a desired tree into what it asks for: it is checked against t, rewritten as the server
// would, and rid of server-set fields, the zeros that the server fills and the nulls that it drops.
func Normalize(t *schema.Type, value any, how NormalizeOptions) *Error {
	if _, matches := value.(*Deferred); matches {
		return nil
	}
	if err := t.Check(value); err != nil {
		return &Error{Detail: err.Error()}
	}
	switch v := value.(type) {
	case schema.Object:
		return normalizeObject(t, v, how)
	case []any:
		for i, item := range v {
			if kind := t.Items().Kind; item == nil && (t.NullItems || kind == schema.List || kind == schema.Map) {
				continue // Go writes a nil list or map so
			}
			if err := Normalize(t.Items(), item, how); err != nil {
				return err.below(fieldpath.Index(i))
			}
		}
	}
	return nil
}

// KeepsNull reports whether a null under that name is a value. Go writes one for a time that is unset.
func KeepsNull(f *schema.Field, name string) bool { return f.KeepsNull && name != "creationTimestamp" }

func normalizeObject(t *schema.Type, object schema.Object, how NormalizeOptions) (first *Error) {
	for name, value := range object {
		f, childType := t.Child(name)
		var err *Error
		switch {
		case name == schema.Rest:
		case value == nil && KeepsNull(f, name):
			object[name] = schema.Null
		case value == nil || f.Skipped && !how.keeps(t, f, value) || f.Filled() && isZero(childType, value):
			delete(object, name)
		case how.Strict && t.Lacks(name):
			err = &Error{Detail: UnknownField}
		default:
			err = Normalize(childType, value, how.inside(t, name))
		}
		// Of several faults the same one is reported every time.
		if err != nil && (first == nil || name < first.Path[0].Name) {
			first = err.below(fieldpath.Field(name))
		}
	}
	if how.Builtin && t.Rewrite != nil {
		t.Rewrite(object)
	}
	if how.Builtin && t.Discard != nil {
		t.Discard(object)
	}
	return first
}

// isZero spares a deferred value, which is none, from being opened.
func isZero(t *schema.Type, value any) bool {
	_, isDeferred := value.(*Deferred)
	return !isDeferred && t.IsZero(value)
}

// WithNulls returns a new object of unknown type with the nulls that were given for it. A plain create sends
// them, and the server keeps those that it has no schema for.
func WithNulls(t *schema.Type, merged, given any) any {
	switch m := merged.(type) {
	case schema.Object:
		fields, _ := given.(schema.Object)
		result := make(schema.Object, len(m))
		for name, value := range m {
			_, child := t.Child(name)
			result[name] = WithNulls(child, value, fields[name])
		}
		for name, value := range fields {
			if _, taken := m[name]; value == nil && !taken && t.Field(name) == nil && (t.Kind == schema.Any || t.Loose) {
				result[name] = schema.Null
			}
		}
		return result
	case []any:
		items, _ := given.([]any)
		if len(items) != len(m) {
			return merged
		}
		result := make([]any, len(m))
		for i := range m {
			result[i] = WithNulls(t.Items(), m[i], items[i])
		}
		return result
	}
	return merged
}
