package observe

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
)

// ReadyIsNews reports whether a Ready that is True would replace one that says otherwise, or that is about an earlier
// spec. Only then is it worth asking the server, in case desired has gone back to what a lagging cache still shows.
// last is the Ready that the caller has handed in, or nil for the one in the owner's status.
func (o *Owner) ReadyIsNews(last *metav1.Condition) bool {
	if last == nil {
		last = meta.FindStatusCondition(conditionsOf(o.Object), pass.ConditionReady)
	}
	return last != nil && (last.Status != metav1.ConditionTrue || 0 < last.ObservedGeneration && last.ObservedGeneration < o.GetGeneration())
}

// conditionsOf finds an owner's status.conditions without converting all of it, which would cost more than the
// rest of a settled pass.
func conditionsOf(owner pass.Object) []metav1.Condition {
	if loose, ok := owner.(runtime.Unstructured); ok {
		var conditions []metav1.Condition
		if list, found, _ := unstructured.NestedFieldNoCopy(loose.UnstructuredContent(), "status", "conditions"); found {
			_ = Recode(list, &conditions) // any of another shape are not from a pass
		}
		return conditions
	}
	value := reflect.ValueOf(owner)
	for _, name := range []string{"Status", "Conditions"} {
		if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
			return nil
		}
		field, found := value.Type().FieldByName(name)
		if value, _ = value.FieldByIndexErr(field.Index); !found || !value.IsValid() {
			return nil
		}
	}
	if conditions, ok := value.Interface().([]metav1.Condition); ok {
		return conditions
	}
	var conditions []metav1.Condition
	_ = Recode(value.Interface(), &conditions) // many APIs have a type of their own with the same JSON
	return conditions
}
