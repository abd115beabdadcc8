package trace

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Fields are an object's values by their paths.
type Fields map[string]string

// bookkeeping matches the paths that change with every write, or tell only how the object came to be as it is.
var bookkeeping = regexp.MustCompile(`^metadata\.(resourceVersion|generation|managedFields)\b|\.observedGeneration$`)

// FieldsOf takes an object apart. A nil object has no fields.
func FieldsOf(object pass.Object) Fields {
	var tree map[string]any
	text, _ := json.Marshal(object) // it was read from JSON
	_ = json.Unmarshal(text, &tree)
	fields := Fields{}
	fields.add("", tree)
	maps.DeleteFunc(fields, func(path, _ string) bool { return bookkeeping.MatchString(path) })
	return fields
}

func (f Fields) add(path string, value any) {
	switch v := value.(type) {
	case nil:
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
