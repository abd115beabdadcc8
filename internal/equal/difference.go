package equal

import (
	"reflect"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// maxPath ends the search for a difference in a cyclic value.
const maxPath = 32

// Difference returns the path of the first field in which *a and *b differ, and whether there is one. It
// stops at a map, and at a list whose length differs.
func (c Comparer[T]) Difference(a, b *T) (fieldpath.Path, bool) {
	p, x, y := c.plan(), reflect.ValueOf(a), reflect.ValueOf(b)
	if p.equal(x, y, 0) {
		return nil, false
	}
	return p.locate(x, y, nil, maxPath), true
}

// locate descends into a and b, which differ.
func (p *plan) locate(a, b reflect.Value, path fieldpath.Path, steps int) fieldpath.Path {
	switch {
	case p.leaf != nil || steps == 0:
	case p.kind == reflect.Pointer && !a.IsNil() && !b.IsNil():
		return p.elem.locate(a.Elem(), b.Elem(), path, steps-1)
	case p.kind == reflect.Slice && a.Len() == b.Len():
		for i := range a.Len() {
			if x, y := a.Index(i), b.Index(i); !p.elem.equal(x, y, 0) {
				return p.elem.locate(x, y, path.Child(fieldpath.Index(i)), steps-1)
			}
		}
	case p.kind == reflect.Struct:
		for _, f := range p.fields {
			if x, y := a.Field(f.index), b.Field(f.index); !f.plan.equal(x, y, 0) {
				if f.name != "" {
					path = path.Child(fieldpath.Field(f.name))
				}
				return f.plan.locate(x, y, path, steps-1)
			}
		}
	}
	return path
}
