package health

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// fields is an object, or a part of one, in unstructured form. What is missing or of another type reads as unset.
type fields map[string]any

func (f fields) at(name string) fields {
	inner, _ := f[name].(map[string]any)
	return inner
}

func (f fields) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f fields) list(name string) []fields {
	var found []fields
	switch items := f[name].(type) {
	case []any:
		for _, item := range items {
			if inner, ok := item.(map[string]any); ok {
				found = append(found, inner)
			}
		}
	case []map[string]any:
		for _, item := range items {
			found = append(found, item)
		}
	}
	return found
}

// text also reads the booleans that YAML makes of an unquoted True or False.
func (f fields) text(name string) string {
	switch value := f[name].(type) {
	case string:
		return value
	case bool:
		return strconv.FormatBool(value)
	}
	return ""
}

func (f fields) number(name string) (int64, bool) {
	switch value := f[name].(type) {
	case int64:
		return value, true
	case int32:
		return int64(value), true
	case int:
		return int64(value), true
	case float64:
		return int64(value), true
	case string:
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	}
	return 0, false
}

func (f fields) generation() int64 {
	generation, _ := f.at("metadata").number("generation")
	return generation
}

// written reports whether anything in f is more than the zero that a Go type leaves there.
func (f fields) written() bool { return written(map[string]any(f), 4) }

func written(value any, depth int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			if depth == 0 || written(inner, depth-1) {
				return true
			}
		}
		return false
	case []any:
		return len(value) > 0
	case []map[string]any:
		return len(value) > 0
	}
	return value != nil && !reflect.ValueOf(value).IsZero()
}
