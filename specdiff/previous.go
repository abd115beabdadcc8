package specdiff

// This file reads a [Previous] that was written for another API version.

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	apischema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// formerGroup is where Ingress, Deployment and others were before they got the groups that they have now.
const formerGroup = "extensions"

// isOtherVersion reports whether previous is an object of the kind that is compared, whatever its version.
func (c *call) isOtherVersion() bool {
	was, wasInGroup := c.earlier.groupKind()
	is, isInGroup := c.desired.groupKind()
	if !isInGroup {
		live, inGroup := c.live.groupKind()
		is, isInGroup = apischema.GroupKind{Group: live.Group, Kind: cmp.Or(live.Kind, is.Kind)}, inGroup
	}
	return is.Kind != "" && was.Kind == is.Kind && (was.Group == is.Group || was.Group == formerGroup || !wasInGroup || !isInGroup)
}

// groupKind goes by the Go type's name where an object does not state its kind. Of a custom one that shows no group.
func (o *operand) groupKind() (_ apischema.GroupKind, hasGroup bool) {
	if apiVersion, kind := o.typeMeta(); apiVersion != "" && kind != "" {
		return apischema.FromAPIVersionAndKind(apiVersion, kind).GroupKind(), true
	}
	if o.own == nil || !o.own.typ.Resource {
		return apischema.GroupKind{}, false
	}
	if object, ok := reflect.New(o.own.goType).Interface().(runtime.Object); ok && o.own.isBuiltin() {
		if kind := builtin.KindOf(object); kind.Kind != "" {
			return kind, true
		}
	}
	return apischema.GroupKind{Kind: o.own.goType.Name()}, false
}

// carryOver makes an object of another version a tree with only what fits the type t.
func (o *operand) carryOver(t *schema.Type) error {
	converted, err := tree.From(o.value)
	if err != nil {
		return treeError(o.name, err)
	}
	dropMisfits(t, converted)
	*o = operand{name: o.name, value: converted}
	return nil
}

// dropMisfits reports whether a value cannot be a t, and otherwise removes such values from inside it.
func dropMisfits(t *schema.Type, value any) (misfit bool) {
	switch v := value.(type) {
	case schema.Object:
		maps.DeleteFunc(v, func(name string, inner any) bool {
			_, child := t.Child(name)
			return t.Lacks(name) || inner != nil && dropMisfits(child, inner)
		})
	case []any:
		misfit = slices.ContainsFunc(v, func(item any) bool { return dropMisfits(t.Items(), item) })
	}
	return misfit || t.Check(value) != nil
}
