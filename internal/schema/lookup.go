package schema

import "github.com/reconcilekit/reconcilekit/internal/fieldpath"

// Deferred stands in a tree for an object or a list that has not been converted, since nothing may need it.
// Table rows read their objects through [Lookup] and [Open], which convert it when something does.
type Deferred interface {
	Open() any             // the whole value, the same one every time
	Child(name string) any // one field or key, which may be deferred in turn
}

// Rest is the key under which a sparse object holds the whole struct that it was taken from, deferred. Such an
// object has only the fields that may change, and those that are [Field.Consulted]. [Lookup] finds the others.
const Rest = "\x00rest"

// Open returns a value, converted if it was deferred.
func Open(value any) any {
	if deferred, ok := value.(Deferred); ok {
		return deferred.Open()
	}
	return value
}

// Lookup returns the value below nested objects, or nil.
func Lookup(value any, names ...string) any {
	for _, name := range names {
		value = childOf(value, name)
	}
	return Open(value)
}

func childOf(value any, name string) any {
	switch v := value.(type) {
	case Object:
		if child, found := v[name]; found || len(v) == 0 {
			return child
		}
		if rest, isSparse := v[Rest].(Deferred); isSparse {
			return rest.Child(name)
		}
	case Deferred:
		return v.Child(name)
	}
	return nil
}

// Each calls visit with every value at a path of names, where a wildcard stands for a list's items.
func Each(value any, path fieldpath.Path, visit func(any)) {
	switch {
	case value == nil:
	case len(path) == 0:
		visit(Open(value))
	case path[0].Kind == fieldpath.Wildcard:
		items, _ := Open(value).([]any)
		for _, item := range items {
			Each(item, path[1:], visit)
		}
	default:
		Each(childOf(value, path[0].Name), path[1:], visit)
	}
}

// Null stands in a tree for a null that the server stores. Any other null is a nil, and means absence.
var Null any = null{}

type null struct{}

func (null) MarshalJSON() ([]byte, error) { return []byte("null"), nil }
func (null) String() string               { return "null" }
