package ownership

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// beforeFirstApply is the owner that the server makes up for every field when it applies to an object without
// managedFields. It never applies, so none of them can be removed.
const beforeFirstApply = "before-first-apply"

// Repair mends an object whose managedFields were lost, as happens when a conversion webhook is down. It starts an
// empty list with an entry for manager that owns nothing. If an apply came first, it drops the
// "before-first-apply" entry that the server made up. Either way, a field has an owner again once it is applied.
//
// The apiVersion is the one that manager applies, such as "apps/v1". If the object only looks empty because a cache
// stripped it, the server refuses the patch.
func Repair(object metav1.Object, manager, apiVersion string) (Edit, error) {
	if err := checkManager(field.NewPath("manager"), manager); err != nil {
		return Edit{}, err
	}
	if parsed, err := schema.ParseGroupVersion(apiVersion); err != nil || parsed.Version == "" {
		return Edit{}, badInput(field.Invalid(field.NewPath("apiVersion"), apiVersion, `must be like "v1" or "apps/v1"`))
	}
	l, err := open(object, beforeFirstApply)
	if errors.Is(err, ErrUntracked) {
		return seed(object, manager, apiVersion)
	}
	if err != nil {
		return Edit{}, err
	}
	for _, e := range l.of(beforeFirstApply) {
		e.fields, e.changed = &smd.Set{}, true
		// Should the list end up empty, its seed is made from this entry.
		e.Manager, e.APIVersion = manager, apiVersion
	}
	return l.close(
		because(ReasonDropped, "The made-up manager %q gives up its fields.", beforeFirstApply),
		because(ReasonUpToDate, "The managedFields need no repair."))
}

func seed(object metav1.Object, manager, apiVersion string) (Edit, error) {
	resourceVersion, err := resourceVersionOf(object)
	if err != nil {
		return Edit{}, err
	}
	edit := Edit{PatchType: types.JSONPatchType, Reason: ReasonRepaired}
	edit.Message = fmt.Sprintf("The object has no managedFields, and gets an entry for manager %q.", manager)
	first, err := seedEntry(manager, apiVersion)
	if err == nil {
		edit.Patch, err = seedPatch(resourceVersion, first)
	}
	return edit, err
}
