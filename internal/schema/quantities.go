package schema

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// HasSoundQuantities reports whether decoding a JSON value into a Go type parses no quantity that takes without end.
func HasSoundQuantities(goType reflect.Type, value any) bool {
	if !holdsEndlessNumber(value) || !holdsQuantity(goType, map[reflect.Type]bool{}) {
		return true
	}
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if pointer := reflect.PointerTo(goType); pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return false // it may read any part as its quantity
	}
	switch v := Open(value).(type) {
	case Object:
		for name, child := range v {
			if slices.ContainsFunc(typesUnder(goType, name), func(t reflect.Type) bool { return !HasSoundQuantities(t, child) }) {
				return false
			}
		}
	case []any:
		isList := goType.Kind() == reflect.Slice || goType.Kind() == reflect.Array
		return !isList || !slices.ContainsFunc(v, func(item any) bool { return !HasSoundQuantities(goType.Elem(), item) })
	}
	return true
}

// typesUnder returns the types that encoding/json may decode the value under a name into.
func typesUnder(t reflect.Type, name string) (types []reflect.Type) {
	if t.Kind() == reflect.Map {
		return []reflect.Type{t.Elem()}
	}
	if t.Kind() == reflect.Struct {
		for _, f := range goFields(t, nil) {
			if strings.EqualFold(f.name, name) {
				types = append(types, f.Type)
			}
		}
	}
	return types
}

func holdsQuantity(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsQuantity(t.Elem(), seen)
	case reflect.Struct:
		return t.ConvertibleTo(reflect.TypeFor[resource.Quantity]()) ||
			slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return holdsQuantity(f.Type, seen) })
	}
	return false
}

func holdsEndlessNumber(value any) bool {
	switch v := Open(value).(type) {
	case Object:
		for _, child := range v {
			if holdsEndlessNumber(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, holdsEndlessNumber)
	case string:
		text := strings.TrimSpace(v)
		return strings.Trim(text, "+-.0123456789eEinumkKMGTP") == "" && isOutOfRange(text)
	}
	return false
}

// isOutOfRange holds for a quantity such as 1e999999999, on which arithmetic would not end.
func isOutOfRange(text string) bool {
	i := strings.LastIndexAny(text, "eE")
	return len(text) > 100 || i >= 0 && len(text)-i > len("e+100")
}
