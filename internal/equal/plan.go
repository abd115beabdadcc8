package equal

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// plan is what a comparison needs to know of one type, worked out once.
type plan struct {
	kind   reflect.Kind
	leaf   func(a, b reflect.Value) bool // for a type with an equality of its own
	elem   *plan
	fields []fieldPlan
}

type fieldPlan struct {
	index int
	name  string // in JSON; empty when inlined
	plan  *plan
}

var plans sync.Map // reflect.Type to *plan

func planFor(t reflect.Type) *plan {
	p, ok := plans.Load(t)
	if !ok {
		p, _ = plans.LoadOrStore(t, compile(t, nil))
	}
	return p.(*plan)
}

func compile(t reflect.Type, skip []Field) *plan {
	return compiler{skip: skip, seen: map[reflect.Type]*plan{}}.plan(t)
}

type compiler struct {
	skip []Field
	seen map[reflect.Type]*plan
}

func (c compiler) plan(t reflect.Type) *plan {
	if p, ok := c.seen[t]; ok {
		return p
	}
	p := &plan{kind: t.Kind(), leaf: leaves[t]}
	c.seen[t] = p
	switch p.kind {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		p.elem = c.plan(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if f := t.Field(i); !slices.Contains(c.skip, Field{t, f.Name}) {
				p.fields = append(p.fields, fieldPlan{index: i, name: jsonName(f), plan: c.plan(f.Type)})
			}
		}
	}
	return p
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	if name == "" && !f.Anonymous {
		return f.Name
	}
	return name
}
