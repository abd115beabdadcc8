package specdiff

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// op is how the fast path compares the values of one Go type.
type op uint8

const (
	opAsk op = iota // only the walker can
	opString
	opBool
	opInt
	opComparable // other numbers, and durations
	opIntOrString
	opQuantity
	opBytes
	opPointer
	opStruct
	opList
	opStringMap
	opResourceList
	opBytesMap
	opMap
)

// plan is a Go type and its schema, worked out once so that a comparison has nothing to look up.
type plan struct {
	op        op
	typ       *schema.Type
	tolerance tolerance
	closed    bool
	elem      *plan
	fields    []fieldPlan
	keys      []keyPlan

	lacksRare    func(reflect.Value) bool
	commonFields []fieldPlan // all that need a look where lacksRare holds
}

type fieldPlan struct {
	index  int
	op     op   // as in plan, but at hand
	strict bool // where desired is zero, live has to be too
	inline bool
	plan   *plan
	name   string
	hash   uint64
	rivals []int
}

type keyPlan struct {
	index    int
	isString bool
	fallback string // the server's default
}

func compile(t *schema.Type, goType reflect.Type) *plan {
	if schema.IsApplyConfiguration(goType) {
		return &plan{} // its pointers do not mean what those of the real type do
	}
	return compiler{}.compile(t, goType, usual)
}

// compiler holds the types that enclose the one being compiled. A recursive type is left to the walker,
// which counts its depth, so the fast path never has to.
type compiler map[reflect.Type]bool

func (c compiler) compile(t *schema.Type, goType reflect.Type, inherited tolerance) *plan {
	p := &plan{typ: t, tolerance: inherited.within(t)}
	if c[goType] {
		return p
	}
	c[goType] = true
	defer delete(c, goType)
	p.op, p.closed = opOf(t, goType), p.tolerance.closes(t)
	switch p.op {
	case opPointer:
		p.elem = c.compile(t, goType.Elem(), inherited)
	case opMap:
		p.elem = c.compile(t.Elem, goType.Elem(), p.tolerance)
	case opList:
		p.elem = c.compile(t.Elem, goType.Elem(), p.tolerance)
		if !p.compileKeys(goType.Elem()) {
			p.op = opAsk
		}
	case opStruct:
		c.compileFields(p, goType, t.Fields, 0)
	}
	return p
}

var specialMaps = map[reflect.Type]op{
	reflect.TypeFor[map[string]string]():   opStringMap,
	reflect.TypeFor[corev1.ResourceList](): opResourceList,
	reflect.TypeFor[map[string][]byte]():   opBytesMap,
}

func opOf(t *schema.Type, goType reflect.Type) op {
	kind := goType.Kind()
	switch {
	case kind == reflect.Pointer:
		return opPointer
	case t.Kind != schema.Of(goType).Kind: // a CRD describes what Go leaves open
		return opAsk
	case t.Kind == schema.Map && specialMaps[goType] != opAsk:
		return specialMaps[goType]
	case t.Kind == schema.Number && kind <= reflect.Int64:
		return opInt
	case t.Kind == schema.Number && kind >= reflect.Float32: // may be infinite, which is an error
		return opAsk
	}
	return map[schema.Kind]op{
		schema.String: opString, schema.Bool: opBool, schema.Number: opComparable, schema.Duration: opComparable,
		schema.IntOrString: opIntOrString, schema.Quantity: opQuantity, schema.Bytes: opBytes,
		schema.Struct: opStruct, schema.List: opList, schema.Map: opMap,
	}[t.Kind]
}

// compileFields plans the fields of a struct that is embedded that many levels deep in the one that they are of.
func (c compiler) compileFields(p *plan, goType reflect.Type, fields []*schema.Field, level int) {
	for i := range goType.NumField() {
		here := slices.DeleteFunc(slices.Clone(fields), func(f *schema.Field) bool { return f.Skipped || f.Index[level] != i })
		if len(here) == 0 {
			continue
		}
		f, fieldType := here[0], goType.Field(i).Type
		if len(f.Index) > level+1 {
			embedded := &plan{typ: p.typ, tolerance: p.tolerance}
			if fieldType.Kind() == reflect.Struct {
				embedded.op = opStruct
				c.compileFields(embedded, fieldType, here, level+1)
			}
			p.fields = append(p.fields, fieldPlan{index: i, op: embedded.op, inline: true, strict: true, plan: embedded})
			continue
		}
		field := fieldPlan{
			index: i, name: f.Name, hash: record.Hash(f.Name), plan: c.compile(f.Type, fieldType, p.tolerance),
			strict: p.tolerance.exact() || f.ZeroIsSet || f.Rewritten && !f.Filled(),
		}
		if f.Rewritten {
			field.plan = &plan{}
		}
		for _, rival := range f.Rivals {
			if f.ZeroIsSet {
				field.rivals = append(field.rivals, p.typ.Field(rival).Index[level])
			}
		}
		field.op = field.plan.op
		p.fields = append(p.fields, field)
	}
	p.setRareFieldsApart(goType)
}

// compileKeys reports whether the list's keys, if it has any, are plain strings and integers of its items.
func (p *plan) compileKeys(itemType reflect.Type) bool {
	for _, name := range p.typ.Keys {
		f := p.typ.Elem.Field(name)
		if f == nil || p.elem.op != opStruct || len(f.Index) > 1 {
			return false
		}
		i := slices.IndexFunc(p.elem.fields, func(field fieldPlan) bool { return field.name == name })
		fallback, _ := f.Default.(string)
		if i < 0 || p.elem.fields[i].op != opString && (p.elem.fields[i].op != opInt || f.Default != nil) {
			return false
		}
		if f.Default == nil { // pairing has compared it, and the item's name in the record implies it
			p.elem.fields = slices.Delete(p.elem.fields, i, i+1)
			p.elem.setRareFieldsApart(itemType)
		}
		p.keys = append(p.keys, keyPlan{f.Index[0], itemType.Field(f.Index[0]).Type.Kind() == reflect.String, fallback})
	}
	return true
}
