package trace

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Fields are an object's values by their paths.
type Fields map[string]string

// isBookkeeping reports whether a path changes with every write, or tells only how the object came to be as it is.
func isBookkeeping(path string) bool {
	return path == "metadata.resourceVersion" || path == "metadata.generation" || path == "metadata.managedFields" ||
		strings.HasSuffix(path, ".observedGeneration")
}

// FieldsOf takes an object apart. A nil object has no fields.
func FieldsOf(object pass.Object) Fields {
	var tree map[string]any
	text, _ := json.Marshal(object) // it was read from JSON
	_ = json.Unmarshal(text, &tree)
	fields := Fields{}
	fields.add("", tree)
	return fields
}

func (f Fields) add(path string, value any) {
	if isBookkeeping(path) {
		return
	}
	switch v := value.(type) {
	case nil:
	case string:
		f[path] = v
	case map[string]any:
		for name, member := range v {
			if strings.ContainsAny(name, "./") {
				f.add(path+"["+name+"]", member)
			} else {
				f.add(strings.TrimPrefix(path+"."+name, "."), member)
			}
		}
	case []any:
		for i, item := range v {
			index := strconv.Itoa(i)
			if condition, ok := item.(map[string]any); ok && strings.HasSuffix(path, ".conditions") { // their order means nothing
				index = fmt.Sprint(condition["type"])
			}
			f.add(path+"["+index+"]", item)
		}
	default:
		f[path] = fmt.Sprint(v)
	}
}

// Differing returns the paths at which two objects differ, in order. The library's own annotations come last, since
// they only follow the others.
func (f Fields) Differing(other Fields) []string {
	if maps.Equal(f, other) {
		return nil
	}
	all := maps.Clone(f)
	maps.Copy(all, other)
	var paths, annotations []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		a, inA := f[path]
		b, inB := other[path]
		switch {
		case a == b && inA == inB:
		case strings.HasPrefix(path, "metadata.annotations[") && strings.Contains(path, "reconcilekit"):
			annotations = append(annotations, path)
		default:
			paths = append(paths, path)
		}
	}
	return append(paths, annotations...)
}
