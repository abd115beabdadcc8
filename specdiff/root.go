package specdiff

import (
	"reflect"
	"sync"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/scan"
)

// root is what the arguments of one type are compared by. It is worked out once.
type root struct {
	typ     *schema.Type
	goType  reflect.Type         // nil if nothing is known but what a Schema says
	program func() *scan.Program // nil without a Go type

	standsIn   bool         // it is that of a stable version, and the arguments are of an alpha or beta one
	prerelease func() *root // returns such a one
}

func newRoot(t *schema.Type, goType reflect.Type) *root {
	r := &root{typ: t.AsRoot(), goType: goType}
	if goType != nil {
		r.program = sync.OnceValue(func() *scan.Program { return scan.Compile(r.typ, goType) })
		r.prerelease = sync.OnceValue(func() *root { return &root{typ: r.typ, goType: goType, program: r.program, standsIn: true} })
	}
	return r
}

func (r *root) isBuiltin() bool { return r.typ.Name != "" }

var (
	goForms       sync.Map // of reflect.Type to *goForm
	untypedObject = sync.OnceValue(func() *root { return newRoot(schema.UntypedResource(), nil) })
	untypedPart   = newRoot(schema.Untyped, nil)
)

type goForm struct {
	form form
	root *root
}

// formOf returns the form of a Go type, and the root of the type that it is, points to or configures.
func formOf(t reflect.Type) (form, *root) {
	known, ok := goForms.Load(t)
	if !ok {
		found := &goForm{form: typed}
		switch {
		case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer || t.Kind() == reflect.Pointer && t.Elem().Name() == "":
			found.form, found.root = formOf(t.Elem())
		case !schema.IsApplyConfiguration(t):
			found.root = newRoot(schema.Of(t), t)
		case schema.Configured(t) != nil:
			_, found.root = formOf(schema.Configured(t))
			fallthrough
		default:
			found.form = applyConfiguration
		}
		known, _ = goForms.LoadOrStore(t, found)
	}
	return known.(*goForm).form, known.(*goForm).root
}

// crds is the Schema option, with the roots that it has been used for.
type crds struct {
	definitions schema.Definitions
	roots       sync.Map // of crdUse to *root
}

type crdUse struct {
	goType     reflect.Type
	definition *schema.Definition
	version    string
}

// refine returns the root of a custom resource. Own is that of its Go type, or nil.
func (c *crds) refine(own *root, apiVersion, kind string) (*root, error) {
	var use crdUse
	goName := ""
	if own != nil {
		if use.goType, goName = own.goType, own.goType.Name(); !own.typ.Resource || own.isBuiltin() {
			return nil, invalid("Schema", "describes a whole custom resource, which a %s is not", own.goType)
		}
	}
	var err error
	if use.definition, use.version, err = c.definitions.Pick(apiVersion, kind, goName); err != nil {
		return nil, invalid("Schema", "%v", err)
	}
	known, ok := c.roots.Load(use)
	if !ok {
		t := schema.UntypedResource()
		if own != nil {
			t = schema.Of(own.goType)
		}
		known, _ = c.roots.LoadOrStore(use, newRoot(use.definition.Refine(t, use.version), use.goType))
	}
	return known.(*root), nil
}

// commonRoot returns the root that the operands share, or says how they differ.
func (s *settings) commonRoot(operands ...*operand) (*root, error) {
	var own *root
	hasUntyped := false
	for _, o := range operands {
		if !setOnce(&own, o.own) {
			return nil, invalid(o.name, "is a %s, which cannot be compared with a %s", o.own.goType, own.goType)
		}
		hasUntyped = hasUntyped || o.own == nil
	}
	isObject := own != nil && own.typ.Resource
	for _, o := range operands {
		isObject = isObject || own == nil && (o.saysItIsAnObject() || o.hasMetadata())
	}
	var apiVersion, kind string
	for _, o := range operands {
		if !isObject {
			break
		}
		if ownVersion, ownKind := o.typeMeta(); !setOnce(&kind, ownKind) || !setOnce(&apiVersion, ownVersion) {
			return nil, invalid(o.name, "is a %s %s, which cannot be compared with a %s %s", ownVersion, ownKind, apiVersion, kind)
		}
	}
	if own == nil {
		own = s.builtinRoot(apiVersion, kind)
	} else if isObject && hasUntyped && !schema.CanBe(own.goType, apiVersion, kind) {
		return nil, invalid("kind", "a %s %s cannot be compared with a %s", apiVersion, kind, own.goType)
	}
	switch {
	case s.crds != nil:
		return s.crds.refine(own, apiVersion, kind)
	case own != nil:
		return own, nil
	case isObject:
		return untypedObject(), nil
	}
	return untypedPart, nil
}

// builtinRoot returns the root of a built-in kind, or nil. An alpha or beta version goes by the stable one.
func (s *settings) builtinRoot(apiVersion, kind string) *root {
	if goType := schema.GoType(apiVersion, kind); goType != nil {
		_, r := formOf(goType)
		return r
	}
	if goType := schema.StableType(apiVersion, kind); goType != nil && s.crds == nil {
		_, r := formOf(goType)
		return r.prerelease()
	}
	return nil
}
