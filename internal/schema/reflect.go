package schema

import (
	"encoding"
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// scalars are the Go types that serialise themselves and whose meaning is known.
var scalars = map[reflect.Type]*Type{
	reflect.TypeFor[resource.Quantity]():  {Kind: Quantity},
	reflect.TypeFor[intstr.IntOrString](): {Kind: IntOrString},
	reflect.TypeFor[metav1.Duration]():    {Kind: Duration},
	reflect.TypeFor[metav1.Time]():        {Kind: Time},
	reflect.TypeFor[metav1.MicroTime]():   {Kind: Time},
}

// builtinPackages hold the types of Kubernetes itself. All others are custom.
var builtinPackages = []string{"k8s.io/api/", "k8s.io/apimachinery/", "k8s.io/apiextensions-apiserver/", "k8s.io/kube-aggregator/"}

var (
	finished sync.Map // of reflect.Type to *Type
	building sync.Mutex
)

// Of returns the type of Go values of type t, or of those that t points to.
func Of(t reflect.Type) *Type {
	if known, ok := finished.Load(t); ok {
		return known.(*Type)
	}
	building.Lock()
	defer building.Unlock()
	b := builder{}
	result := b.typeOf(t)
	for goType, built := range b {
		finished.Store(goType, built)
	}
	finished.Store(t, result)
	return result
}

// builder holds the types under construction, so that a recursive one ends.
type builder map[reflect.Type]*Type

func (b builder) typeOf(goType reflect.Type) *Type {
	if known, ok := finished.Load(goType); ok {
		return known.(*Type)
	}
	if t, ok := b[goType]; ok {
		return t
	}
	if goType.Kind() == reflect.Pointer {
		if goType.Name() != "" {
			b[goType] = Untyped // ends a pointer that leads only to itself
			defer delete(b, goType)
		}
		return b.typeOf(goType.Elem())
	}
	if t, ok := scalars[goType]; ok {
		return t
	}
	if SerialisesItself(goType) || goType.Kind() == reflect.Interface {
		return raw
	}
	t := &Type{Elem: Untyped}
	if goType.Name() != "" { // only a named type can lead back to itself
		b[goType] = t
	}
	b.describe(t, goType)
	return t
}

func (b builder) describe(t *Type, goType reflect.Type) {
	switch kind := goType.Kind(); {
	case kind == reflect.String:
		t.Kind = String
	case kind == reflect.Bool:
		t.Kind = Bool
	case kind >= reflect.Int && kind <= reflect.Float64:
		t.Kind = Number
	case kind == reflect.Slice && goType.Elem().Kind() == reflect.Uint8 && !SerialisesItself(goType.Elem()):
		t.Kind, t.Sensitive = Bytes, true
	case kind == reflect.Slice || kind == reflect.Array:
		t.Kind, t.Atomic = List, true
		t.Elem = b.typeOf(goType.Elem())
		if usual, ok := usualLists[t.Elem.Name]; ok {
			t.Keys, t.Order, t.SpareKeys = usual.keys, usual.order, spareKeys[t.Elem.Name]
		}
		t.OverrideKeys, t.Additive = additiveItems[t.Elem.Name]
	case goType == reflect.TypeFor[corev1.ResourceList]():
		t.Kind, t.Elem = Map, &Type{Kind: Quantity, Rounded: true}
	case kind == reflect.Map:
		t.Kind = Map
		t.Elem = b.typeOf(goType.Elem())
	case kind == reflect.Struct:
		t.Kind, t.Name = Struct, builtinName(goType)
		b.addFields(t, goType)
		markResource(t, goType)
		applyTables(t)
	}
}

// SerialisesItself reports whether values of a Go type have to be read through encoding/json.
func SerialisesItself(t reflect.Type) bool {
	return hasOwnJSON(t) || HasEncodedKeys(t)
}

// HasEncodedKeys reports whether t is a map whose keys are no strings, and is otherwise written like any other.
func HasEncodedKeys(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Key().Kind() != reflect.String && !hasOwnJSON(t)
}

func hasOwnJSON(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()) ||
		t == reflect.TypeFor[json.Number]()
}

func builtinName(t reflect.Type) string {
	pkg := t.PkgPath()
	if !slices.ContainsFunc(builtinPackages, func(prefix string) bool { return strings.HasPrefix(pkg, prefix) }) {
		return ""
	}
	return path.Base(path.Dir(pkg)) + "/" + path.Base(pkg) + "." + t.Name()
}

// tableName returns the name that the hand-kept tables know a built-in type by: that of its stable version.
func tableName(name string) string { return prerelease.ReplaceAllString(name, "$1") }

var prerelease = regexp.MustCompile(`(v\d+)(?:alpha|beta)\d+\b`)

// markResource recognises a whole API object. A built-in template has metadata too, but no kind.
func markResource(t *Type, goType reflect.Type) {
	metadata := t.Field("metadata")
	if metadata == nil || metadata.Type.Name != ObjectMeta {
		return
	}
	isObject := reflect.PointerTo(goType).Implements(reflect.TypeFor[interface{ GetResourceVersion() string }]())
	t.Resource = t.Field("kind") != nil || t.Name == "" && isObject
}
