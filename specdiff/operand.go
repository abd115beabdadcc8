package specdiff

import (
	"path"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/internal/tree"
)

// operand is an argument, read as a tree.
type operand struct {
	name   string // of the argument
	tree   any
	goType reflect.Type // what it is or stands for; nil if it is unstructured
	typed  bool         // it is a goType, and not an apply configuration for one
	object bool         // it is an Unstructured, or has a kind
}

func isNil(value any) bool {
	v := reflect.ValueOf(value)
	return value == nil || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Map) && v.IsNil()
}

// contentOf returns the map behind an unstructured argument that is not nil.
func contentOf(value any) (content schema.Object, isObject, ok bool) {
	switch v := value.(type) {
	case schema.Object:
		return v, false, true
	case *schema.Object:
		return *v, false, true
	case unstructured.Unstructured:
		return v.Object, true, true
	case runtime.Unstructured:
		return v.UnstructuredContent(), true, true
	}
	return nil, false, false
}

func readOperand(name string, value any, reading tree.Reading) (operand, error) {
	o := operand{name: name}
	// A nil map is an empty one.
	if isNil(value) && reflect.ValueOf(value).Kind() != reflect.Map {
		return o, invalid(name, "is nil")
	}
	content, isObject, isUnstructured := contentOf(value)
	if isUnstructured {
		value, o.object = content, isObject
	}
	var err *tree.Error
	if o.tree, err = tree.From(value, reading); err != nil {
		return o, treeError(name, err)
	}
	if o.tree == nil {
		return o, invalid(name, "is nil")
	}
	o.object = o.object || hasKind(o.tree)
	if isUnstructured {
		return o, nil
	}
	o.goType = reflect.TypeOf(value)
	for o.goType.Kind() == reflect.Pointer {
		o.goType = o.goType.Elem()
	}
	if o.typed = !schema.IsApplyConfiguration(o.goType); !o.typed {
		o.goType = schema.Configured(o.goType)
	}
	if o.typed && schema.IsScalar(o.tree) && o.goType.Kind() != reflect.Struct {
		return o, invalid(name, "is a %T, not an object or a part of one", value)
	}
	return o, nil
}

func treeError(operand string, err *tree.Error) error {
	if len(err.Path) > 0 {
		operand += "." + err.Path.String()
	}
	return invalid(operand, "%s", err.Detail)
}

// shape is what the values of one type are compared by. It is computed once.
type shape struct {
	root *schema.Type
	plan func() *plan // nil unless it has a Go type
}

func newShape(t *schema.Type, goType reflect.Type) *shape {
	s := &shape{root: t.AsRoot()}
	if goType != nil {
		s.plan = sync.OnceValue(func() *plan { return compile(s.root, goType) })
	}
	return s
}

var (
	goShapes      sync.Map // of reflect.Type to *shape
	untypedObject = sync.OnceValue(func() *shape { return newShape(schema.UntypedResource(), nil) })
	untypedPart   = newShape(schema.Untyped, nil)
)

// crd is the Schema option, with the shapes that it has been used for.
type crd struct {
	schemas schema.OpenAPI
	shapes  sync.Map // of crdUse to *shape
}

type crdUse struct {
	goType  reflect.Type
	version string
}

// shapeOf returns the shape of a Go type, or without one that of an unknown object or part.
func (s *settings) shapeOf(goType reflect.Type, isObject bool, apiVersion string) (*shape, error) {
	switch {
	case s.crd != nil:
		return s.crd.shapeOf(goType, apiVersion)
	case goType == nil && isObject:
		return untypedObject(), nil
	case goType == nil:
		return untypedPart, nil
	}
	known, ok := goShapes.Load(goType)
	if !ok {
		known, _ = goShapes.LoadOrStore(goType, newShape(schema.Of(goType), goType))
	}
	return known.(*shape), nil
}

func (c *crd) shapeOf(goType reflect.Type, apiVersion string) (*shape, error) {
	use := crdUse{goType: goType}
	if _, unversioned := c.schemas[""]; apiVersion != "" && !unversioned {
		use.version = path.Base(apiVersion)
	}
	if known, ok := c.shapes.Load(use); ok {
		return known.(*shape), nil
	}
	t := schema.UntypedResource()
	if goType != nil {
		t = schema.Of(goType)
	}
	if !t.Resource || t.Name != "" {
		return nil, invalid("Schema", "describes a whole custom resource, which a %s is not", goType)
	}
	t, err := c.schemas.Refine(t, use.version)
	if err != nil {
		return nil, invalid("Schema", "%v", err)
	}
	known, _ := c.shapes.LoadOrStore(use, newShape(t, goType))
	return known.(*shape), nil
}

// commonShape returns the shape that the operands share, or says how they differ.
func (s *settings) commonShape(operands ...operand) (*shape, error) {
	var (
		goType           reflect.Type
		apiVersion, kind string
		isObject         bool
	)
	for _, o := range operands {
		if !setOnce(&goType, o.goType) {
			return nil, invalid(o.name, "is a %s, which cannot be compared with a %s", o.goType, goType)
		}
		_, hasMetadata := schema.Lookup(o.tree, "metadata").(schema.Object)
		isObject = isObject || o.object || hasMetadata
	}
	if goType != nil && !schema.Of(goType).Resource {
		return s.shapeOf(goType, false, "")
	}
	for _, o := range operands {
		ownVersion, ownKind := typeMeta(o.tree)
		if (isObject || goType != nil) && (!setOnce(&kind, ownKind) || !setOnce(&apiVersion, ownVersion)) {
			return nil, invalid(o.name, "is a %s %s, which cannot be compared with a %s %s", ownVersion, ownKind, apiVersion, kind)
		}
	}
	if goType == nil {
		goType = schema.GoType(apiVersion, kind)
	} else if slices.ContainsFunc(operands, func(o operand) bool { return o.goType == nil }) && !schema.CanBe(goType, apiVersion, kind) {
		return nil, invalid("kind", "a %s %s cannot be compared with a %s", apiVersion, kind, goType)
	}
	return s.shapeOf(goType, isObject, apiVersion)
}

// hasKind reports whether a tree says that it is an API object. A reference to one has a name beside its kind.
func hasKind(value any) bool {
	apiVersion, kind := typeMeta(value)
	return apiVersion != "" && kind != "" && (schema.Lookup(value, "name") == nil || schema.Lookup(value, "metadata") != nil)
}

// isWhole reports whether the operand surely is an API object. A map with metadata alone may be a pod template.
func (o operand) isWhole() bool {
	if o.goType != nil {
		return schema.Of(o.goType).Resource
	}
	return o.object || hasIdentity(o.tree)
}

func typeMeta(value any) (apiVersion, kind string) {
	object, _ := value.(schema.Object)
	apiVersion, _ = object["apiVersion"].(string)
	kind, _ = object["kind"].(string)
	return apiVersion, kind
}
