package overlay

// This file parts what an override sets from what it takes away, with a null or with a $patch.

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

const directive = "$patch"

// otherDirectives begin the keys that kubectl computes for a strategic merge patch, and that people do not write.
var otherDirectives = []string{"$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"}

// An Override is a normalized tree of values, and what is to be taken away at the same places.
type Override struct {
	// Values keeps every list item at the position that the user gave it, which is what errors name.
	Values   any
	removals removals
}

type removals struct {
	remove  bool // the value here goes
	replace bool // nothing of the base's value here stays
	marker  bool // the item here only says that its list is replaced
	fields  map[string]removals
	items   map[int]removals
}

func (r removals) isZero() bool {
	return !r.remove && !r.replace && !r.marker && len(r.fields) == 0 && len(r.items) == 0
}

// ReadOptions say how an override is to be read.
type ReadOptions struct {
	Strict        bool // a field that the type does not have is an error
	NullsAreUnset bool // the tree is that of a Go struct, whose nils ask for nothing
}

// Read checks an override's tree against t, and takes it over.
func Read(t *schema.Type, given any, how ReadOptions) (Override, *tree.Error) {
	r := reader{ReadOptions: how}
	found := r.value(t, given)
	if found.remove {
		r.fail("cannot delete the whole", fieldpath.Field(directive))
	}
	if r.err != nil {
		return Override{}, r.err
	}
	return Override{given, found}, tree.Normalize(t, given, tree.NormalizeOptions{Strict: how.Strict})
}

type reader struct {
	ReadOptions
	overlay
}

func (r *reader) below(step fieldpath.Step, t *schema.Type, value any) removals {
	r.path = append(r.path, step)
	defer func() { r.path = r.path[:len(r.path)-1] }()
	return r.value(t, value)
}

func (r *reader) value(t *schema.Type, value any) removals {
	if t.Raw || t.Kind == schema.Map && t.Elem.Raw {
		return removals{} // it is for whoever reads the result, and may be a patch itself
	}
	switch v := value.(type) {
	case schema.Object:
		return r.object(t, v)
	case []any:
		return r.list(t, v)
	}
	return removals{}
}

func (r *reader) object(t *schema.Type, object schema.Object) removals {
	found := removals{fields: map[string]removals{}}
	if asked, has := object[directive]; has {
		if found.remove, found.replace = asked == "delete", asked == "replace"; !found.remove && !found.replace {
			r.fail("must be delete or replace", fieldpath.Field(directive))
		}
		delete(object, directive)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		f, child := t.Child(name)
		var inner removals
		switch {
		case slices.ContainsFunc(otherDirectives, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			r.fail("is not supported: use a null or $patch", fieldpath.Field(name))
		case f.Skipped:
		case object[name] != nil:
			inner = r.below(fieldpath.Field(name), child, object[name])
		case r.NullsAreUnset || tree.KeepsNull(f, name) || t.MarshalsNull(name):
		default:
			inner.remove = true
		}
		if inner.remove {
			if r.Strict && t.Lacks(name) {
				r.fail(tree.UnknownField, fieldpath.Field(name))
			}
			delete(object, name)
		}
		if !inner.isZero() {
			found.fields[name] = inner
		}
	}
	return found
}

func (r *reader) list(t *schema.Type, items []any) removals {
	found := removals{items: map[int]removals{}}
	for i, item := range items {
		if fields, _ := item.(schema.Object); len(fields) == 1 && fields[directive] == "replace" {
			found.replace, found.items[i], items[i] = true, removals{marker: true}, schema.Null
		} else if inner := r.below(fieldpath.Index(i), t.Items(), item); !inner.isZero() {
			found.items[i] = inner
		}
	}
	for i := range items {
		if found.items[i].remove && !found.replace && !addsUp(t) {
			r.fail("cannot delete from a list that is replaced: give the items that stay", fieldpath.Index(i), fieldpath.Field(directive))
		}
	}
	return found
}

func (o Override) field(name string) Override {
	return Override{o.Values.(schema.Object)[name], o.removals.fields[name]}
}

// setItems yields the items of a list that are to be in the result.
func (o Override) setItems() iter.Seq2[int, Override] {
	return func(yield func(int, Override) bool) {
		for i, item := range o.Values.([]any) {
			if r := o.removals.items[i]; !r.remove && !r.marker && !yield(i, Override{item, r}) {
				return
			}
		}
	}
}

func (o Override) deletedItems() iter.Seq2[int, any] {
	return func(yield func(int, any) bool) {
		for i, item := range o.Values.([]any) {
			if o.removals.items[i].remove && !yield(i, item) {
				return
			}
		}
	}
}

// onlyRemoves reports whether an object takes something away and sets nothing, so that it is no replacement.
func (o Override) onlyRemoves() bool {
	object, isObject := o.Values.(schema.Object)
	for name := range object {
		if !o.field(name).onlyRemoves() {
			return false
		}
	}
	return isObject && len(o.removals.fields) > 0
}
