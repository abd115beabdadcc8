package tree

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// Update returns a value like current, whose tree is before, changed so that its tree is after. The result
// shares with current what did not change, including what JSON does not show. Nothing is written to current.
func Update(current reflect.Value, before, after any) (reflect.Value, *Error) {
	t := current.Type()
	was, _ := before.(schema.Object)
	is, isObject := after.(schema.Object)
	switch {
	case schema.Of(t).Kind == schema.Struct && t.Kind() == reflect.Struct:
		return updateStruct(current, was, is)
	case after == nil:
		return reflect.Zero(t), nil
	case isObject && t == reflect.TypeFor[schema.Object]():
		return reflect.ValueOf(updateObject(current.Interface(), was, is)), nil
	case t.Kind() == reflect.Pointer && !current.IsNil():
		target, err := Update(current.Elem(), before, after)
		if err != nil {
			return target, err
		}
		pointer := reflect.New(t.Elem())
		pointer.Elem().Set(target)
		return pointer, nil
	}
	fresh := reflect.New(t)
	text, err := json.Marshal(after)
	if err == nil {
		err = utiljson.Unmarshal(text, fresh.Interface())
	}
	if err != nil {
		return fresh, &Error{Detail: fmt.Sprintf("cannot be held by a %s", t)}
	}
	return fresh.Elem(), nil
}

func updateStruct(current reflect.Value, before, after schema.Object) (reflect.Value, *Error) {
	result := reflect.New(current.Type()).Elem()
	result.Set(current)
	for _, f := range schema.Of(current.Type()).Fields {
		if reflect.DeepEqual(before[f.Name], after[f.Name]) {
			continue
		}
		target, ok := ownField(result, f.Index)
		if !ok {
			return result, &Error{Path: fieldpath.Path{fieldpath.Field(f.Name)}, Detail: "is behind an unexported embedded pointer"}
		}
		updated, err := Update(target, before[f.Name], after[f.Name])
		if err != nil {
			return result, err.below(fieldpath.Field(f.Name))
		}
		target.Set(updated)
	}
	return result, nil
}

// ownField returns a field of v that can be set, copying the structs that are embedded by pointer on its way.
func ownField(v reflect.Value, index []int) (reflect.Value, bool) {
	for _, i := range index {
		if v.Kind() == reflect.Pointer {
			if !v.CanSet() {
				return v, false
			}
			private := reflect.New(v.Type().Elem())
			if !v.IsNil() {
				private.Elem().Set(v.Elem())
			}
			v.Set(private)
			v = private.Elem()
		}
		v = v.Field(i)
	}
	return v, true
}

func updateObject(current any, before, after schema.Object) schema.Object {
	original, ok := current.(schema.Object)
	if !ok || original == nil {
		return after
	}
	result := maps.Clone(original)
	for name := range before {
		if _, stays := after[name]; !stays {
			delete(result, name)
		}
	}
	for name, value := range after {
		object, isObject := value.(schema.Object)
		switch was, _ := before[name].(schema.Object); {
		case reflect.DeepEqual(before[name], value):
		case isObject:
			result[name] = updateObject(original[name], was, object)
		default:
			result[name] = value
		}
	}
	return result
}

// With returns a copy of object that has value below the nested names, and shares the rest.
func With(object schema.Object, value any, names ...string) schema.Object {
	result := make(schema.Object, len(object)+1)
	maps.Copy(result, object)
	if len(names) > 1 {
		inner, _ := object[names[0]].(schema.Object)
		value = With(inner, value, names[1:]...)
	}
	result[names[0]] = value
	return result
}
