package tree

import (
	"maps"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// Wishing says how a desired tree is to be read.
type Wishing struct {
	Strict  bool // a field that the type does not have is an error
	Builtin bool // the server rewrites it, as it does no custom resource
}

// Wish returns what a desired tree asks for: it is checked against t, rewritten as the server would, and rid
// of nulls, server-set fields and the zeros that the server fills. The argument is not changed.
func Wish(t *schema.Type, value any, how Wishing) (any, *Error) {
	if err := t.Check(value); err != nil {
		return nil, &Error{Detail: err.Error()}
	}
	switch v := value.(type) {
	case schema.Object:
		return wishObject(t, v, how)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			var err *Error
			if list[i], err = Wish(t.Items(), item, how); err != nil {
				return nil, err.below(fieldpath.Index(i))
			}
		}
		return list, nil
	}
	return value, nil
}

func wishObject(t *schema.Type, given schema.Object, how Wishing) (any, *Error) {
	object := make(schema.Object, len(given))
	// Sorted, so that of several faults the same one is reported every time.
	for _, name := range slices.Sorted(maps.Keys(given)) {
		f, childType := t.Child(name)
		if given[name] == nil || f.Skipped || f.Filled() && childType.IsZero(given[name]) {
			continue
		}
		child, err := Wish(childType, given[name], how)
		if how.Strict && t.Kind == schema.Struct && !t.Loose && t.Field(name) == nil {
			err = &Error{Detail: "is not a field of the live object's Go type; if it is newer than that, pass both as unstructured"}
		}
		if err != nil {
			return nil, err.below(fieldpath.Field(name))
		}
		object[name] = child
	}
	if how.Builtin && t.Rewrite != nil {
		t.Rewrite(object)
	}
	if how.Builtin && t.Discard != nil {
		t.Discard(object)
	}
	return object, nil
}
