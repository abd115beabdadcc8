package tree

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// Origins says, for each list that a merge has made, which live item each of its items comes from.
type Origins map[*any][]int

// New is the origin of an item that live did not have.
const New = -1

// Note records the origins of a list's items.
func (o Origins) Note(list []any, origins []int) {
	if len(list) > 0 {
		o[&list[0]] = origins
	}
}

// of returns the origins of a list's items, or nil if it is new as a whole.
func (o Origins) of(list any) []int {
	if items, _ := list.([]any); len(items) > 0 {
		return o[&items[0]]
	}
	return nil
}

// Update returns a value like current, whose tree is before, changed so that its tree is after. It follows
// only the paths on which after does not share before's values. The result shares the rest with current,
// including what JSON does not show, and nothing is written to current.
func (o Origins) Update(current reflect.Value, before, after any) (reflect.Value, *Error) {
	t := current.Type()
	if identical(before, after) {
		return current, nil
	}
	if before = schema.Open(before); identical(before, after) {
		return current, nil
	}
	was, wasObject := before.(schema.Object)
	is, isObject := schema.Open(after).(schema.Object)
	switch kind := schema.Of(t).Kind; {
	case kind == schema.Struct && t.Kind() == reflect.Struct:
		private := addressable(current)
		return private, o.updateStruct(private, was, is)
	case after == nil || after == schema.Null:
		return reflect.Zero(t), nil
	case t == objectType && isObject, t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return reflect.ValueOf(o.updateDynamic(current.Interface(), before, after)), nil
	case t.Kind() == reflect.Pointer && !current.IsNil():
		target, err := o.Update(current.Elem(), before, after)
		if err != nil {
			return target, err
		}
		if target.CanAddr() && kind == schema.Struct && t == reflect.PointerTo(target.Type()) {
			return target.Addr(), nil // it is new
		}
		pointer := reflect.New(t.Elem())
		pointer.Elem().Set(target)
		return pointer, nil
	case kind == schema.Map && t.Kind() == reflect.Map && wasObject && isObject:
		return o.updateMap(current, was, is)
	case wasObject && isObject && schema.HasEncodedKeys(t):
		return o.updateEncodedMap(current, was, is)
	case kind == schema.List && t.Kind() != reflect.Pointer && o.of(after) != nil:
		return o.updateList(current, before, after)
	case kind == schema.String && t.Kind() == reflect.String:
		if text, ok := after.(string); ok {
			return reflect.ValueOf(text).Convert(t), nil
		}
	}
	return Decode(t, after)
}

// identical reports whether two values of a tree are the same one, and not merely equal.
func identical(a, b any) bool {
	switch a := a.(type) {
	case schema.Object:
		b, ok := b.(schema.Object)
		return ok && reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer()
	case []any:
		b, ok := b.([]any)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	}
	return a == b
}

// Decode returns a new Go value of type t that has the tree value.
func Decode(t reflect.Type, value any) (reflect.Value, *Error) {
	text, err := json.Marshal(value)
	if err != nil || !schema.HasSoundQuantities(t, value) {
		text = nil
	}
	return decodeText(t, text)
}

func decodeText(t reflect.Type, text []byte) (reflect.Value, *Error) {
	fresh := reflect.New(t)
	if utiljson.Unmarshal(text, fresh.Interface()) != nil {
		return fresh, &Error{Detail: fmt.Sprintf("cannot be held by a %s", t)}
	}
	return fresh.Elem(), nil
}

// updateStruct changes a struct that is a private copy.
func (o Origins) updateStruct(private reflect.Value, before, after schema.Object) *Error {
	t := schema.Of(private.Type())
	changed := make([]*schema.Field, 0, 4)
	kept := 0
	for name, value := range after {
		was, existed := before[name]
		if existed {
			kept++
		}
		if !identical(was, value) && t.Field(name) != nil {
			changed = append(changed, t.Field(name))
		}
	}
	if kept < len(before) {
		for name := range before {
			if _, stays := after[name]; !stays && t.Field(name) != nil {
				changed = append(changed, t.Field(name))
			}
		}
	}
	slices.SortFunc(changed, func(a, b *schema.Field) int { return strings.Compare(a.Name, b.Name) })
	for _, f := range changed {
		if err := o.updateField(private, f, before[f.Name], after[f.Name]); err != nil {
			return err.below(fieldpath.Field(f.Name))
		}
	}
	return nil
}

func (o Origins) updateField(private reflect.Value, f *schema.Field, before, after any) (err *Error) {
	target, ok := ownField(private, f.Index)
	var updated reflect.Value
	switch text, isText := after.(string); {
	case !ok:
		return &Error{Detail: "is behind an unexported embedded pointer"}
	case f.Type.Kind == schema.Struct && target.Kind() == reflect.Struct:
		return o.updateStruct(target, fieldsOf(before), fieldsOf(after))
	case f.Quoted && isText:
		updated, err = decodeText(target.Type(), []byte(text))
	default:
		updated, err = o.Update(target, before, after)
	}
	if err == nil {
		target.Set(updated)
	}
	return err
}

func fieldsOf(value any) schema.Object {
	object, _ := schema.Open(value).(schema.Object)
	return object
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

func (o Origins) updateMap(current reflect.Value, before, after schema.Object) (reflect.Value, *Error) {
	t := current.Type()
	result := reflect.MakeMapWithSize(t, len(after))
	for name, value := range after {
		key := reflect.ValueOf(name).Convert(t.Key())
		member := current.MapIndex(key)
		if !member.IsValid() {
			member = reflect.Zero(t.Elem())
		}
		updated, err := o.Update(member, before[name], value)
		if err != nil {
			return result, err.below(fieldpath.Field(name))
		}
		result.SetMapIndex(key, updated)
	}
	return result, nil
}

// updateEncodedMap is updateMap where only encoding/json can read the keys. Nothing has checked such a map's
// tree against its type, so it is decoded whole, and the members that stay are then put back.
func (o Origins) updateEncodedMap(current reflect.Value, before, after schema.Object) (reflect.Value, *Error) {
	result, err := Decode(current.Type(), after)
	if err != nil {
		return result, err
	}
	keySet := reflect.MapOf(current.Type().Key(), reflect.TypeFor[bool]())
	for _, name := range slices.Sorted(maps.Keys(before)) {
		value, stays := after[name]
		keys, err := Decode(keySet, schema.Object{name: true})
		if !stays || err != nil {
			continue
		}
		key := keys.MapKeys()[0]
		if member := current.MapIndex(key); member.IsValid() {
			if member, err = o.Update(member, before[name], value); err != nil {
				return result, err.below(fieldpath.Field(name))
			}
			result.SetMapIndex(key, member)
		}
	}
	return result, nil
}

// updateList updates a slice or an array. As in JSON, an array drops the items that it has no room for.
func (o Origins) updateList(current reflect.Value, before, after any) (reflect.Value, *Error) {
	was, _ := before.([]any)
	is, _ := after.([]any)
	var result reflect.Value
	if current.Kind() == reflect.Array {
		result = reflect.New(current.Type()).Elem()
	} else {
		result = reflect.MakeSlice(current.Type(), len(is), len(is))
	}
	for i, origin := range o.of(after)[:min(len(is), result.Len())] {
		var item reflect.Value
		var err *Error
		if origin == New {
			item, err = Decode(current.Type().Elem(), is[i])
		} else {
			item, err = o.Update(current.Index(origin), was[origin], is[i])
		}
		if err != nil {
			return result, err.below(fieldpath.Index(i))
		}
		result.Index(i).Set(item)
	}
	return result, nil
}

// updateDynamic is Update for unstructured content.
func (o Origins) updateDynamic(current, before, after any) any {
	if identical(before, after) {
		return current
	}
	before = schema.Open(before)
	switch original := current.(type) {
	case schema.Object:
		is, isObject := after.(schema.Object)
		if !isObject || original == nil {
			break
		}
		was, _ := before.(schema.Object)
		result := maps.Clone(original)
		for name := range was {
			if _, stays := is[name]; !stays {
				delete(result, name)
			}
		}
		for name, value := range is {
			result[name] = o.updateDynamic(original[name], was[name], value)
		}
		return result
	case []any:
		was, _ := before.([]any)
		is, _ := after.([]any)
		origins := o.of(after)
		if origins == nil {
			break
		}
		result := make([]any, len(is))
		for i, origin := range origins {
			if origin == New {
				result[i] = Plain(is[i])
			} else {
				result[i] = o.updateDynamic(original[origin], was[origin], is[i])
			}
		}
		return result
	}
	return Plain(after)
}
