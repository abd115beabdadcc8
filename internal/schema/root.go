package schema

import (
	"reflect"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apischema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// AsRoot returns t as the thing that is compared, and not as a part of it. An object's identity and status are
// then no part of its content, and a list of containers or volumes is the keyed list that it was taken from.
func (t *Type) AsRoot() *Type {
	if t.Kind == List && t.Keys != nil {
		t = t.clone()
		t.Atomic = false
	}
	status := fieldpath.MustParse("status")
	switch items := t.Field("items"); {
	case t.Elem != nil && t.Elem.Resource:
		return t.with(rule{append(fieldpath.MustParse("[*]"), status...), skip})
	case !t.Resource && items != nil && items.Type.Items().Resource:
		return t.with(rule{append(fieldpath.MustParse("items[*]"), status...), skip})
	case !t.Resource:
		return t
	}
	t = t.with(rule{status, skip})
	for _, path := range Identity {
		t = t.with(rule{fieldpath.MustParse(path), skip})
	}
	if spec := t.Field("spec"); spec != nil {
		t = t.with(rule{fieldpath.MustParse("spec"), func(f *Field) { f.Nullable = false }})
	}
	return t
}

// UntypedResource returns the type of an API object of which only the metadata is known.
var UntypedResource = sync.OnceValue(func() *Type {
	t := Of(reflect.TypeFor[metav1.PartialObjectMetadata]()).clone()
	t.Name, t.Loose = "", true
	t.put(&Field{Name: "status", Type: Untyped, Skipped: true})
	return t
})

var kindTypes = sync.OnceValue(func() map[apischema.GroupVersionKind]reflect.Type {
	scheme := runtime.NewScheme()
	for _, add := range builtinGroups {
		_ = add(scheme) // registering generated types cannot fail
	}
	return scheme.AllKnownTypes()
})

// GoType returns the Go type of a stable built-in kind, or nil.
func GoType(apiVersion, kind string) reflect.Type {
	group, version := SplitAPIVersion(apiVersion)
	return kindTypes()[apischema.GroupVersionKind{Group: group, Version: version, Kind: kind}]
}

// StableType returns the Go type that an alpha or beta version of a built-in kind has become, or nil.
func StableType(apiVersion, kind string) reflect.Type {
	group, version := SplitAPIVersion(apiVersion)
	if i := strings.IndexAny(version, "ab"); i > 0 {
		return kindTypes()[apischema.GroupVersionKind{Group: group, Version: version[:i], Kind: kind}]
	}
	return nil
}

// SplitAPIVersion returns the group and the version of an apiVersion.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, grouped := strings.Cut(apiVersion, "/"); grouped {
		return group, version
	}
	return "", apiVersion
}

// CanBe reports whether an object of that kind, which may be unknown and empty, can have the Go type t.
func CanBe(t reflect.Type, apiVersion, kind string) bool {
	if named := GoType(apiVersion, kind); named != nil {
		return named == t || t == reflect.TypeFor[metav1.PartialObjectMetadata]()
	}
	return kind == "" || kind == t.Name() || !strings.HasPrefix(t.PkgPath(), "k8s.io/api/")
}

// namedTypes holds every struct that a built-in kind is made of.
var namedTypes = sync.OnceValue(func() map[string]reflect.Type {
	named := map[string]reflect.Type{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(t.Elem())
		case reflect.Struct:
			if name := builtinName(t); name != "" && named[name] == nil {
				named[name] = t
				for i := range t.NumField() {
					visit(t.Field(i).Type)
				}
			}
		}
	}
	for _, t := range kindTypes() {
		visit(t)
	}
	return named
})

const applySuffix = "ApplyConfiguration"

// IsApplyConfiguration reports whether t is one of the generated types for server-side apply.
func IsApplyConfiguration(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && strings.HasSuffix(t.Name(), applySuffix)
}

// Configured returns the built-in type that an apply configuration of client-go stands for, or nil.
func Configured(t reflect.Type) reflect.Type {
	groupVersion, ok := strings.CutPrefix(t.PkgPath(), "k8s.io/client-go/applyconfigurations/")
	if !ok {
		return nil
	}
	return namedTypes()[groupVersion+"."+strings.TrimSuffix(t.Name(), applySuffix)]
}
