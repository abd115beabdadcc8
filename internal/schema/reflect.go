package schema

import (
	"encoding"
	"encoding/json"
	"path"
	"reflect"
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
	if SerialisesItself(goType) {
		return Untyped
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
	case kind == reflect.Slice && goType.Elem().Kind() == reflect.Uint8:
		t.Kind, t.Sensitive = Bytes, true
	case kind == reflect.Slice || kind == reflect.Array:
		t.Kind, t.Atomic = List, true
		t.Elem = b.typeOf(goType.Elem())
		if usual, ok := usualLists[t.Elem.Name]; ok {
			t.Keys, t.Order = usual.keys, usual.order
		}
	case goType == reflect.TypeFor[corev1.ResourceList]():
		t.Kind, t.Elem = Map, &Type{Kind: Quantity, Rounded: true}
	case kind == reflect.Map:
		t.Kind = Map
		t.Elem = b.typeOf(goType.Elem())
	case kind == reflect.Struct:
		t.Kind, t.Name = Struct, builtinName(goType)
		b.addFields(t, goType, nil)
		markResource(t, goType)
		applyTables(t)
	}
}

// SerialisesItself reports whether values of a Go type have to be read through encoding/json.
func SerialisesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()) ||
		t == reflect.TypeFor[json.Number]() ||
		t.Kind() == reflect.Map && t.Key().Kind() != reflect.String
}

func builtinName(t reflect.Type) string {
	pkg := t.PkgPath()
	if !slices.ContainsFunc(builtinPackages, func(prefix string) bool { return strings.HasPrefix(pkg, prefix) }) {
		return ""
	}
	return path.Base(path.Dir(pkg)) + "/" + path.Base(pkg) + "." + t.Name()
}

// maxEmbedding ends a struct that embeds a pointer to itself.
const maxEmbedding = 8

func (b builder) addFields(t *Type, goType reflect.Type, prefix []int) {
	for i := range goType.NumField() {
		goField := goType.Field(i)
		tag := goField.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		index := append(slices.Clone(prefix), i)
		target := goField.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		switch {
		case tag == "-":
		case goField.Anonymous && name == "" && target.Kind() == reflect.Struct:
			if len(index) < maxEmbedding {
				b.addFields(t, target, index)
			}
		case goField.IsExported():
			f := b.field(goType, goField)
			f.Index = index
			if outer := t.Field(f.Name); outer == nil || len(outer.Index) > len(index) {
				t.put(f)
			}
		}
	}
}

func (b builder) field(owner reflect.Type, goField reflect.StructField) *Field {
	tag := strings.Split(goField.Tag.Get("json"), ",")
	f := &Field{
		Name:     tag[0],
		Type:     b.typeOf(goField.Type),
		Optional: goField.Type.Kind() == reflect.Pointer,
		Required: !slices.Contains(tag[1:], "omitempty") && !slices.Contains(tag[1:], "omitzero"),
	}
	if f.Name == "" {
		f.Name = goField.Name
	}
	ownerName := builtinName(owner)
	f.ZeroIsSet = ownerName == "" && f.Required && !f.Optional
	m, marked := markers[ownerName+"."+f.Name]
	if key := goField.Tag.Get("patchMergeKey"); !marked && key != "" {
		m, marked = marker{keys: []string{key}}, true
	}
	if marked {
		m.applyTo(f)
	}
	if _, usual := usualLists[f.Type.Items().Name]; usual && !marked && ownerName != "" {
		f.Type = f.Type.clone()
		f.Type.Keys = nil // upstream chose not to key this one
	}
	// Rules of an inlined struct, such as a probe's handler, hold wherever it is inlined.
	for _, r := range tableRules()[ownerName] {
		if len(r.path) == 1 && r.path[0].Name == f.Name {
			r.applyTo(f)
		}
	}
	return f
}

// markResource recognises a whole API object. A built-in template has metadata too, but no kind.
func markResource(t *Type, goType reflect.Type) {
	metadata := t.Field("metadata")
	if metadata == nil || metadata.Type.Name != "meta/v1.ObjectMeta" {
		return
	}
	isObject := reflect.PointerTo(goType).Implements(reflect.TypeFor[interface{ GetResourceVersion() string }]())
	t.Resource = t.Field("kind") != nil || t.Name == "" && isObject
	if status := t.Field("status"); t.Resource && status != nil {
		status.Skipped = true
	}
}
