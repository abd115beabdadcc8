// Package conditions reads and sets Ready in the status.conditions of an owner of any type.
package conditions

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
)

// A Field is where the owners of one type have their metav1 conditions.
type Field struct {
	index        []int
	unstructured bool
}

// Of finds the field by its JSON name.
func Of(owner pass.Object) Field {
	if _, is := owner.(runtime.Unstructured); is {
		return Field{unstructured: true}
	}
	var index []int
	t := reflect.TypeOf(owner)
	for _, name := range []string{"status", "conditions"} {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return Field{}
		}
		fields := reflect.VisibleFields(t)
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool {
			tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			return tag == name
		})
		if i < 0 {
			return Field{}
		}
		index, t = append(index, fields[i].Index...), fields[i].Type
	}
	if !t.ConvertibleTo(reflect.TypeFor[[]metav1.Condition]()) {
		return Field{}
	}
	return Field{index: index}
}

// Exists reports whether such an owner can store Ready.
func (f Field) Exists() bool { return f.unstructured || f.index != nil }

// Ready returns nil if the owner has none. The result is read-only.
func (f Field) Ready(owner pass.Object) *metav1.Condition {
	if f.unstructured {
		list, i := looseReady(owner)
		ready := &metav1.Condition{}
		if i < 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(list[i].(map[string]any), ready) != nil {
			return nil
		}
		return ready
	}
	if f.index == nil {
		return nil
	}
	value, err := reflect.ValueOf(owner).Elem().FieldByIndexErr(f.index)
	if err != nil { // the status is a nil pointer
		return nil
	}
	return meta.FindStatusCondition(*listAt(value), pass.ConditionReady)
}

// Holds reports whether the owner has this Ready, whatever its time.
func (f Field) Holds(owner pass.Object, ready metav1.Condition) bool {
	stored := f.Ready(owner)
	if stored == nil {
		return false
	}
	ready.LastTransitionTime = stored.LastTransitionTime
	return ready == *stored
}

// Set puts Ready into the caller's own copy of an owner, and leaves its other conditions as they are.
func (f Field) Set(owner pass.Object, ready metav1.Condition) error {
	if f.unstructured {
		return setLoose(owner, ready)
	}
	value := reflect.ValueOf(owner)
	for _, i := range f.index {
		if value.Kind() == reflect.Pointer && value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}
		value = reflect.Indirect(value).Field(i)
	}
	meta.SetStatusCondition(listAt(value), ready)
	return nil
}

// listAt also serves a slice type that has a name of its own.
func listAt(field reflect.Value) *[]metav1.Condition {
	return field.Addr().Convert(reflect.TypeFor[*[]metav1.Condition]()).Interface().(*[]metav1.Condition)
}

func looseReady(owner pass.Object) (list []any, index int) {
	value, _, _ := unstructured.NestedFieldNoCopy(owner.(runtime.Unstructured).UnstructuredContent(), "status", "conditions")
	list, _ = value.([]any)
	return list, slices.IndexFunc(list, func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["type"] == pass.ConditionReady
	})
}

func setLoose(owner pass.Object, ready metav1.Condition) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&ready)
	if err != nil {
		return err
	}
	list, i := looseReady(owner)
	if i < 0 {
		list = append(list, content)
	} else {
		list[i] = content
	}
	return unstructured.SetNestedSlice(owner.(runtime.Unstructured).UnstructuredContent(), list, "status", "conditions")
}
