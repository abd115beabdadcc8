package scan

import (
	"reflect"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/itemkey"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// op is how the values of one Go type are compared.
type op uint8

const (
	opConvert op = iota // as trees
	opString
	opBool
	opInt
	opComparable // unsigned numbers, and durations
	opFloat
	opTime
	opIntOrString
	opQuantity
	opBytes
	opPointer
	opStruct // from here on, a value is recorded only for what it holds
	opList
	opStringMap
	opResourceList
	opBytesMap
	opMap
)

// Program is a Go type and its schema, worked out once so that a scan has nothing to look up. It holds nothing
// of a call's options.
type Program struct {
	id, lastID  int64 // the programs of its parts have the ids between these
	op          op
	typ         *schema.Type
	goType      *schema.Type // without what a CustomResourceDefinition adds
	elem        *Program
	key         itemkey.Typed
	impliedKeys []string // of the list that the struct is an item of

	fields   []field
	fieldIDs []int64 // the first id of each field
	children map[string]*Program
	implied  uint64 // a bit for each field that is part of the key of the list that the struct is an item of
	// rewritten is the index of the field that makes the server rewrite the struct, or -1.
	rewritten int

	sparse    bool   // a tree of the struct need not have the fields that match
	consulted uint64 // but it has those of these bits

	pointsToDirect bool   // it is a plain pointer to a struct that has a generated function
	slots          []slot // if the struct has a generated function
	unticked       uint64 // a bit for each field that needs a look unless that function has ticked it off

	// Fallible is set if a value of the type can be one that is an error, such as a cycle or an infinite number.
	Fallible bool
}

type field struct {
	index    int
	op       op   // as in its program, but at hand
	simple   bool // it has its parent's tolerance
	strict   bool // it needs a look even where desired is zero
	sent     bool // JSON shows it even then
	embedded bool
	implied  bool // it is part of its item's key
	program  *Program
	schema   *schema.Field // nil if it is embedded
	goField  *schema.Field // without what a CustomResourceDefinition adds
	hash     uint64
	oneOf    []int
}

var lastID atomic.Int64

// Compile returns the program for values of a Go type that t describes.
func Compile(t *schema.Type, goType reflect.Type) *Program { return compiler{}.compile(t, goType) }

// compiler holds the types that enclose the one being compiled. Where a type recurs, its values are converted,
// which counts their depth, so a typed scan never has to.
type compiler map[reflect.Type]bool

func (c compiler) compile(t *schema.Type, goType reflect.Type) *Program {
	p := &Program{id: lastID.Add(1), typ: t, goType: schema.Of(goType), rewritten: -1, Fallible: true}
	defer func() { p.lastID = lastID.Load() }()
	if c[goType] {
		return p
	}
	c[goType] = true
	defer delete(c, goType)
	p.op = opOf(t, goType)
	p.Fallible = p.op == opConvert || p.op == opFloat
	switch p.op {
	case opPointer:
		p.elem = c.compile(t, goType.Elem())
		p.pointsToDirect = p.elem.slots != nil && goType.Name() == ""
	case opMap, opList:
		p.elem = c.compile(t.Elem, goType.Elem())
	case opStruct:
		p.children = map[string]*Program{}
		c.compileFields(p, goType, t.Fields, 0)
		p.sparse = t.MayBeSparse() && len(p.fields) < 64 && !slices.ContainsFunc(p.fields, func(f field) bool { return f.embedded })
	}
	if p.elem != nil {
		p.Fallible = p.elem.Fallible
		if p.elem.op == opConvert || p.op == opList && !p.compileKey(goType.Elem()) {
			p.op = opConvert
		}
	}
	return p
}

var specialOps = map[reflect.Type]op{
	reflect.TypeFor[map[string]string]():   opStringMap,
	reflect.TypeFor[corev1.ResourceList](): opResourceList,
	reflect.TypeFor[map[string][]byte]():   opBytesMap,
	reflect.TypeFor[metav1.Time]():         opTime,
}

var opsByKind = map[schema.Kind]op{
	schema.String: opString, schema.Bool: opBool, schema.Number: opComparable, schema.Duration: opComparable,
	schema.IntOrString: opIntOrString, schema.Quantity: opQuantity, schema.Bytes: opBytes,
	schema.Struct: opStruct, schema.List: opList, schema.Map: opMap,
}

func opOf(t *schema.Type, goType reflect.Type) op {
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer:
		return opPointer
	case t.Kind != schema.Of(goType).Kind, kind == reflect.Array: // a definition describes what Go leaves open
		return opConvert
	case specialOps[goType] != opConvert:
		return specialOps[goType]
	case t.Kind == schema.Number && kind <= reflect.Int64:
		return opInt
	case t.Kind == schema.Number && kind >= reflect.Float32:
		return opFloat
	}
	return opsByKind[t.Kind]
}

// compileFields plans the fields of a struct that is embedded that many levels deep in the one that they are of.
func (c compiler) compileFields(p *Program, goType reflect.Type, fields []*schema.Field, level int) {
	for i := range goType.NumField() {
		here := slices.DeleteFunc(slices.Clone(fields), func(f *schema.Field) bool { return f.Skipped || f.Index[level] != i })
		if len(here) == 0 {
			continue
		}
		var compiled field
		p.fieldIDs = append(p.fieldIDs, lastID.Add(1))
		if fieldType := goType.Field(i).Type; len(here[0].Index) > level+1 {
			compiled = c.compileEmbedded(p, fieldType, here, level)
		} else {
			compiled = c.compileField(p, fieldType, here[0], level)
		}
		compiled.index, compiled.op = i, compiled.program.op
		if !compiled.embedded && compiled.schema.Rewritten {
			p.rewritten = len(p.fields)
		}
		if !compiled.embedded && compiled.schema.Consulted {
			p.consulted |= 1 << len(p.fields)
		}
		p.fields, p.Fallible = append(p.fields, compiled), p.Fallible || compiled.program.Fallible
	}
	p.linkDirect(goType)
}

func (c compiler) compileEmbedded(outer *Program, goType reflect.Type, fields []*schema.Field, level int) field {
	p := &Program{op: opStruct, typ: outer.typ, goType: outer.goType, children: outer.children, rewritten: -1}
	if goType.Kind() != reflect.Pointer {
		c.compileFields(p, goType, fields, level+1)
		return field{program: p, embedded: true, strict: true}
	}
	c.compileFields(p, goType.Elem(), fields, level+1)
	return field{program: &Program{op: opPointer, elem: p, Fallible: p.Fallible}, embedded: true, strict: true}
}

func (c compiler) compileField(p *Program, goType reflect.Type, f *schema.Field, level int) field {
	compiled := field{
		schema: f, goField: p.goType.Field(f.Name), hash: record.Hash(f.Name), program: c.compile(f.Type, goType),
		simple: !f.Type.Exact, sent: f.SentWhenZero(), strict: f.ZeroIsSet || f.Rewritten && !f.Filled() && p.typ.Rewrite != nil,
	}
	if f.Quoted || f.OmitsZero && f.Type.Name == "" && f.Type.Kind == schema.Struct {
		compiled.program = &Program{typ: f.Type, Fallible: true}
	}
	for _, other := range f.OneOf {
		if f.ZeroIsSet {
			compiled.oneOf = append(compiled.oneOf, p.typ.Field(other).Index[level])
		}
	}
	p.children[f.Name] = compiled.program
	return compiled
}

// compileKey reports whether the list's key, if it has one, can be read from its items.
func (p *Program) compileKey(itemType reflect.Type) bool {
	key := itemkey.Of(p.typ, nil)
	if key.Fields == nil {
		return true
	}
	if p.key = key.Typed(itemType); p.key == nil {
		return false
	}
	// Pairing has compared them, and the item's name in the record implies them.
	for i := range p.elem.fields {
		if f := &p.elem.fields[i]; !f.embedded && history.IsImplied(f.schema, f.schema.Name, key.Fields) {
			f.implied, p.elem.implied = true, p.elem.implied|1<<i
		}
	}
	p.elem.impliedKeys = key.Fields
	p.elem.linkDirect(itemType)
	return true
}

// IsComposite reports whether the program is for a struct, a list or a map.
func (p *Program) IsComposite() bool { return p.op >= opStruct }

// holdsStructs reports whether a value can have a struct in it, or something that only a tree can show.
func (p *Program) holdsStructs() bool {
	for p.elem != nil {
		p = p.elem
	}
	return p.op == opStruct || p.op == opConvert || p.op == opFloat
}

// target returns the program of what p points to.
func (p *Program) target() *Program {
	for p != nil && p.op == opPointer {
		p = p.elem
	}
	return p
}
