package canon

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// writtenWhenEmpty reports whether field i of a struct is a list or map that JSON leaves out only when it is nil.
// Kubernetes' own types are exempt: the server stores them as protobuf, which has no empty list or map, and a tag
// that they gain must rename nothing.
func writtenWhenEmpty(owner reflect.Type, i int) bool {
	f := owner.Field(i)
	if kind := f.Type.Kind(); kind != reflect.Map && kind != reflect.Slice {
		return false
	}
	if pkg := owner.PkgPath(); strings.HasPrefix(pkg, "k8s.io/api/") || strings.HasPrefix(pkg, "k8s.io/apimachinery/") {
		return false
	}
	options := strings.Split(f.Tag.Get("json"), ",")[1:]
	return slices.Contains(options, "omitzero") && !slices.Contains(options, "omitempty")
}

var keepsEmpty sync.Map // reflect.Type to bool

// KeepsEmpty reports whether type t has, at any depth, a field in which nil and empty mean different things.
func KeepsEmpty(t reflect.Type) bool {
	keeps, known := keepsEmpty.Load(t)
	if !known {
		keeps, _ = keepsEmpty.LoadOrStore(t, findKeptEmpty(t, map[reflect.Type]bool{}))
	}
	return keeps.(bool)
}

func findKeptEmpty(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return findKeptEmpty(t.Elem(), seen)
	case reflect.Struct:
		for i := range t.NumField() {
			if writtenWhenEmpty(t, i) || findKeptEmpty(t.Field(i).Type, seen) {
				return true
			}
		}
	}
	return false
}
