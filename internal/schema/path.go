package schema

import (
	"errors"
	"fmt"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// Resolve returns the type at a path, or says why no value of type t can have that path. Where a wildcard
// stands for a struct's fields, it is enough that one of them fits.
func (t *Type) Resolve(path fieldpath.Path) (*Type, error) {
	for i, step := range path {
		if t.Kind == Struct && step.Kind == fieldpath.Wildcard && !t.Loose {
			for _, f := range t.Fields {
				if _, err := f.Type.Resolve(path[i+1:]); err == nil {
					return Untyped, nil
				}
			}
			return nil, fmt.Errorf("no field of %s has %s", describe(path[:i]), path[i+1:])
		}
		var err error
		if t, err = t.step(step); err != nil {
			return nil, fmt.Errorf("%s %w", describe(path[:i]), err)
		}
	}
	return t, nil
}

func describe(path fieldpath.Path) string {
	if len(path) == 0 {
		return "the object"
	}
	return path.String()
}

func (t *Type) step(step fieldpath.Step) (*Type, error) {
	switch {
	case t.Kind == Any:
		return t, nil
	case t.Kind > List:
		return nil, errors.New(`is a single value, with nothing below it; write a key with dots as ["a.b"]`)
	case t.Kind == List && step.Kind == fieldpath.Named:
		return nil, errors.New("is a list: choose items with [*], [name=value] or [0]")
	case t.Kind == List:
		for _, key := range step.Keys {
			if err := t.Elem.CheckKey(key.Name); err != nil {
				return nil, err
			}
		}
		return t.Elem, nil
	case step.Kind == fieldpath.Keyed || step.Kind == fieldpath.Indexed:
		return nil, errors.New("is not a list")
	case t.Kind == Struct && !t.Loose && t.Field(step.Name) == nil:
		return nil, fmt.Errorf("has no field %q", step.Name)
	}
	_, child := t.Child(step.Name)
	return child, nil
}

// CheckKey returns an error unless items of type t can be told apart by the field of that name. The empty
// name stands for the item itself.
func (t *Type) CheckKey(name string) error {
	key := t
	if name != "" {
		var err error
		if key, err = t.step(fieldpath.Field(name)); err != nil {
			return fmt.Errorf("has items without a field %q", name)
		}
	}
	if key.Kind == Struct || key.Kind == Map || key.Kind == List {
		return fmt.Errorf("has items whose key %q is not a single value", name)
	}
	return nil
}
