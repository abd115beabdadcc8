// Package variation gives tests every object that differs from a manifest in one place.
package variation

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Variation is a manifest with one change. It shares the rest with the original.
type Variation struct {
	Path   string
	Value  any // the new one; nil for a removal
	Object map[string]any
}

// Edits yields the manifest with each of its scalars changed in turn.
func Edits(manifest map[string]any) iter.Seq[Variation] {
	return each(manifest, func(value any) (any, bool) {
		switch v := value.(type) {
		case bool:
			return !v, true
		case int64:
			return v + 1, true
		case float64:
			return v + 1, true
		case string:
			if _, err := resource.ParseQuantity(v); err == nil {
				return "1" + v, true
			}
			return "edit" + v, true // four letters, so that base64 stays valid
		}
		return nil, false
	})
}

// Removals yields the manifest without each of its fields, keys and items in turn.
func Removals(manifest map[string]any) iter.Seq[Variation] {
	return each(manifest, func(any) (any, bool) { return nil, true })
}

// fixed are the paths that identify an object, or that the server sets.
var fixed = []string{"apiVersion", "kind", "status", "metadata.name", "metadata.namespace", "metadata.generateName", "metadata.creationTimestamp"}

func each(manifest map[string]any, change func(any) (any, bool)) iter.Seq[Variation] {
	return func(yield func(Variation) bool) {
		more := true
		var last any
		noting := func(value any) (varied any, ok bool) {
			last, ok = change(value)
			return last, ok
		}
		visit(manifest, "", noting, func(path string, varied any) {
			if path = strings.TrimPrefix(path, "."); more && varied != nil && path != "metadata" {
				more = yield(Variation{path, last, varied.(map[string]any)})
			}
		})
	}
}

// visit calls emit with each variation of value; nil stands for its removal.
func visit(value any, path string, change func(any) (any, bool), emit func(path string, varied any)) {
	if slices.Contains(fixed, strings.TrimPrefix(path, ".")) {
		return
	}
	if varied, ok := change(value); ok {
		emit(path, varied)
	}
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			visit(v[name], path+"."+name, change, func(path string, child any) {
				varied := maps.Clone(v)
				if varied[name] = child; child == nil {
					delete(varied, name)
				}
				emit(path, varied)
			})
		}
	case []any:
		for i := range v {
			visit(v[i], path+"["+strconv.Itoa(i)+"]", change, func(path string, child any) {
				varied := slices.Clone(v)
				if varied[i] = child; child == nil {
					varied = slices.Delete(varied, i, i+1)
				}
				emit(path, varied)
			})
		}
	}
}
