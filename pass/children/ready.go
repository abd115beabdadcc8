package children

// This file makes one Ready condition of the children's standings.

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass"
)

// report names the first child that is not ready, by wave and then as listed. A child that only waits for
// another of its wave gives way to that one.
func (s *set) report() {
	var first *child
	for _, c := range s.children {
		if !c.standing.Ready && (first == nil || c.Wave == first.Wave && c.index < first.index && c.standing.Reason != pass.ReasonWaiting) {
			first = c
		}
	}
	if first == nil && s.readyIsNews() {
		if i := slices.IndexFunc(s.children, func(c *child) bool { return !s.confirm(c) }); i >= 0 {
			first = s.children[i]
			s.record(first, waiting(pass.ReasonStale, "the server does not confirm what the cache shows"))
		}
	}
	if first != nil {
		reason := first.standing.Reason
		if first.judged {
			reason = first.standing.State.String()
		}
		s.NotReady(reason, fmt.Sprintf("%s: %s", first, first.standing.Message))
	}
}

// readyIsNews reports whether a Ready that is True would replace a stored one that says otherwise of this set.
// Only then is it worth reading every child, in case desired has gone back to what a lagging cache still shows.
func (s *set) readyIsNews() bool {
	stored := meta.FindStatusCondition(conditionsOf(s.request.Owner), pass.ConditionReady)
	switch {
	case stored == nil:
		return false
	case 0 < stored.ObservedGeneration && stored.ObservedGeneration < s.Owner.GetGeneration():
		return true
	}
	if stored.Status == metav1.ConditionTrue {
		return false
	}
	// The child that it names may be one that the revert has dropped.
	named, _, _ := strings.Cut(stored.Message, ": ")
	kind, name, _ := strings.Cut(named, " ")
	return slices.ContainsFunc(s.children, func(c *child) bool { return c.key.name == name && c.kind.Kind == kind }) ||
		slices.ContainsFunc(s.disabled, func(k key) bool { return k.name == name && schema.ParseGroupKind(k.group.name).Kind == kind }) ||
		slices.ContainsFunc(s.others, func(o object) bool { return o.GetName() == name && o.kind.Kind == kind && s.markOf(o).set == s.name })
}

// conditionsOf finds an owner's status.conditions without converting all of it, which would cost more than the
// rest of a settled pass.
func conditionsOf(owner pass.Object) []metav1.Condition {
	if loose, ok := owner.(runtime.Unstructured); ok {
		var conditions []metav1.Condition
		if list, found, _ := unstructured.NestedFieldNoCopy(loose.UnstructuredContent(), "status", "conditions"); found {
			_ = recode(list, &conditions) // any of another shape are not from a pass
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
	_ = recode(value.Interface(), &conditions) // many APIs have a type of their own with the same JSON
	return conditions
}
