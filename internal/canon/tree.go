package canon

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// maxDepth counts pointers and interfaces too, so that every cycle meets it.
const maxDepth = 1000

var (
	errTooDeep = fmt.Errorf("is cyclic, or nested more than %d levels deep", maxDepth)

	quantityType      = reflect.TypeFor[resource.Quantity]()
	numberType        = reflect.TypeFor[json.Number]()
	marshalerType     = reflect.TypeFor[json.Marshaler]()
	textMarshalerType = reflect.TypeFor[encoding.TextMarshaler]()
)

// Tree returns the meaning of v as nil, bool, string, [Number], []any and map[string]any.
func Tree(v any) (any, error) {
	return reduce(reflect.ValueOf(v), 0)
}

func reduce(v reflect.Value, depth int) (any, error) {
	switch {
	case depth > maxDepth:
		return nil, errTooDeep
	case !v.IsValid():
		return nil, nil
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		return reduce(v.Elem(), depth+1)
	case v.Type() == numberType:
		return parseNumber(v.String())
	case v.Type() == quantityType:
		q, _ := reflect.TypeAssert[resource.Quantity](v)
		return amountOf(q), nil
	case v.CanInterface() && writesItself(v.Type()):
		return reduceWritten(v, depth)
	case v.CanInt():
		return Number(strconv.FormatInt(v.Int(), 10)), nil
	case v.CanUint():
		return Number(strconv.FormatUint(v.Uint(), 10)), nil
	case v.CanFloat():
		return parseNumber(strconv.FormatFloat(v.Float(), 'e', -1, v.Type().Bits()))
	}
	switch v.Kind() {
	case reflect.Bool:
		return v.Bool(), nil
	case reflect.String:
		return v.String(), nil
	case reflect.Slice, reflect.Array:
		return reduceList(v, depth+1)
	case reflect.Map:
		return reduceMap(v, depth+1)
	case reflect.Struct:
		return reduceStruct(v, depth+1)
	}
	return nil, fmt.Errorf("holds a %s, which JSON cannot", v.Kind())
}

func writesItself(t reflect.Type) bool {
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
		return true // as base64
	}
	t = reflect.PointerTo(t)
	return t.Implements(marshalerType) || t.Implements(textMarshalerType)
}

func reduceWritten(v reflect.Value, depth int) (any, error) {
	// The method may want a pointer, and may write through it.
	copied := reflect.New(v.Type())
	copied.Elem().Set(v)
	text, err := json.Marshal(copied.Interface())
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var content any
	if err := decoder.Decode(&content); err != nil {
		return nil, err
	}
	return reduce(reflect.ValueOf(content), depth+1)
}

func reduceList(v reflect.Value, depth int) (any, error) {
	items := make([]any, v.Len())
	for i := range items {
		var err error
		if items[i], err = reduce(v.Index(i), depth); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func reduceMap(v reflect.Value, depth int) (any, error) {
	untyped := v.Type().Elem().Kind() == reflect.Interface
	members := make(map[string]any, v.Len())
	for entries := v.MapRange(); entries.Next(); {
		key, err := reduce(entries.Key(), depth)
		if err != nil {
			return nil, err
		}
		member, err := reduce(entries.Value(), depth)
		if err != nil {
			return nil, err
		}
		if name := fmt.Sprint(key); !untyped || !saysNothing(name, member) {
			members[name] = member
		}
	}
	return members, nil
}

// saysNothing judges a member of untyped content, where an empty object may be a choice among alternatives.
func saysNothing(name string, member any) bool {
	if object, ok := member.(map[string]any); ok {
		return len(object) == 0 && (name == "metadata" || name == "labels" || name == "annotations")
	}
	return isEmpty(member)
}

func reduceStruct(v reflect.Value, depth int) (map[string]any, error) {
	members := map[string]any{}
	for i := range v.NumField() {
		field := v.Field(i)
		if field.IsZero() {
			continue
		}
		name, inline := jsonName(v.Type().Field(i))
		if name == "" && !inline {
			continue
		}
		member, err := reduce(field, depth)
		if err != nil {
			return nil, err
		}
		switch {
		case inline:
			promoted, _ := member.(map[string]any)
			addMissing(members, promoted)
		case !holdsNothing(field, member), member != nil && writtenWhenEmpty(v.Type(), i):
			members[name] = member
		}
	}
	return members, nil
}

// addMissing lets a struct's own fields hide those that it embeds.
func addMissing(members, promoted map[string]any) {
	for name, member := range promoted {
		if _, hidden := members[name]; !hidden {
			members[name] = member
		}
	}
}

// jsonName returns no name for a field that JSON skips or inlines.
func jsonName(f reflect.StructField) (name string, inline bool) {
	tag := f.Tag.Get("json")
	name, _, _ = strings.Cut(tag, ",")
	embedsStruct := f.Anonymous &&
		(f.Type.Kind() == reflect.Struct || f.Type.Kind() == reflect.Pointer && f.Type.Elem().Kind() == reflect.Struct)
	switch {
	case tag == "-" || !f.IsExported() && !embedsStruct:
		return "", false
	case name == "" && !embedsStruct:
		return f.Name, false
	}
	return name, name == ""
}

// holdsNothing judges a field that is not Go's zero value.
func holdsNothing(field reflect.Value, member any) bool {
	switch {
	case field.Kind() == reflect.Pointer || field.Kind() == reflect.Interface:
		return member == nil
	case field.Kind() == reflect.Slice && field.Len() == 0:
		return true
	case field.Type() == quantityType:
		return member == Number("0")
	}
	return isEmpty(member)
}

func isEmpty(tree any) bool {
	switch node := tree.(type) {
	case map[string]any:
		return len(node) == 0
	case []any:
		return len(node) == 0
	}
	return tree == nil
}
