package statefulset

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
)

// maxRestarts is how many pods' tokens fit into the record.
const maxRestarts = 1000

// validateDesired finds the faults of a set that has not been looked for yet.
func validateDesired(set *appsv1.StatefulSet, owner *observe.Owner) error {
	path := field.NewPath("Desired")
	if set == nil {
		return field.Required(path, "")
	}
	_, selectorErr := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	namespace, controller, strategy := cmp.Or(set.Namespace, owner.GetNamespace()), observe.ControllerOf(set), set.Spec.UpdateStrategy.Type
	switch {
	case set.Name == "":
		return field.Required(path.Child("metadata", "name"), "")
	case namespace == "":
		return field.Required(path.Child("metadata", "namespace"), "the owner has none")
	case owner.GetNamespace() != "" && namespace != owner.GetNamespace():
		return field.Invalid(path.Child("metadata", "namespace"), namespace, "an owner cannot own objects in another namespace")
	case controller != nil && !owner.Is(*controller):
		return field.Invalid(path.Child("metadata", "ownerReferences"), controller.Name, "must name no controller but the owner")
	case set.Spec.Selector == nil:
		return field.Required(path.Child("spec", "selector"), "")
	case selectorErr != nil:
		return field.Invalid(path.Child("spec", "selector"), field.OmitValueType{}, selectorErr.Error())
	case strategy != "" && strategy != sts.RollingUpdate && strategy != sts.OnDelete:
		return field.NotSupported(path.Child("spec", "updateStrategy", "type"), strategy, []appsv1.StatefulSetUpdateStrategyType{sts.RollingUpdate, sts.OnDelete})
	}
	return nil
}

// validate finds the faults of the choices, and of the objects that the pass is going to read.
func validate(k *keeper, desired *appsv1.StatefulSet) error {
	replicas := sts.RangeOf(desired).Len()
	switch label := k.request.Resize.RevisionLabel; {
	case label != "" && label != appsv1.StatefulSetRevisionLabel:
		return field.Invalid(field.NewPath("Resize", "RevisionLabel"), label, "must be empty: a StatefulSet has its own")
	case k.request.Restart != nil && replicas > maxRestarts:
		return field.Invalid(field.NewPath("Desired", "spec", "replicas"), replicas, "must be at most 1000 beside Restart")
	}
	view, namespace, name := k.View, k.Entry.Namespace, k.Entry.Name
	err := cmp.Or(allRead[corev1.Pod](view.WithStem(observe.Pods, namespace, name)), allRead[appsv1.ControllerRevision](view.WithStem(observe.Revisions, namespace, name)))
	for _, template := range desired.Spec.VolumeClaimTemplates {
		err = cmp.Or(err, allRead[corev1.PersistentVolumeClaim](view.WithStem(observe.Claims, namespace, template.Name+"-"+name)))
	}
	return cmp.Or(err, roll.Validate((&sts.Set{Desired: desired}).Strategy(), replicas, k.request.Resize, view.Now))
}

func allRead[T any, P observe.Pointer[T]](entries []*observe.Entry) error {
	for _, e := range entries {
		if e.Exists() && observe.As[T, P](e) == nil {
			why := "it cannot be read as a " + e.Kind.Kind
			if observe.Partial(e.Object) {
				why = "the whole object is needed, not only its metadata"
			}
			return field.Invalid(field.NewPath(e.Kind.Kind).Key(e.Name), field.OmitValueType{}, why)
		}
	}
	return nil
}
