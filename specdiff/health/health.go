package health

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/internal/isnil"
)

// Of tells how an object stands. It may be typed, with or without its apiVersion and kind, or unstructured, and
// is not changed. The rules, in order:
//
//  1. An object that is being deleted is Terminating.
//  2. One whose status is from an older generation is Progressing.
//  3. A [Rule] for its Go type has the last word on all that follows.
//  4. A built-in kind, a volume snapshot or a kind of the Gateway API is judged by what its controller reports. A
//     workload is Healthy once it has exactly the pods that it should have, all available, and all updated that
//     its strategy will update. A Job is Healthy once it is complete. A kind without a status is Healthy when it exists.
//  5. A custom resource whose spec says suspend or paused is Suspended, even with a status from an older generation.
//  6. Otherwise its conditions, phase, switches and counts are read, and the worst of them stands. So are those
//     of the parts of its status, unless a summary such as Ready is true, or a run has ended well.
//  7. If they say nothing, a status with a field that could be a verdict is Unknown, with [ReasonUnreadable].
//     Any other is Healthy, with [ReasonNoComplaint], and an empty one is Unknown, with [ReasonNoStatus].
//
// It returns an error for a nil, a list, an unstructured object without a kind, and a built-in object whose
// fields have the wrong types.
func Of(object runtime.Object, opts ...Option) (Status, error) {
	for i, option := range opts {
		if option == nil || !option.valid() {
			return Status{}, invalid(field.NewPath("opts").Index(i), "is nil")
		}
	}
	status, err := general(object)
	if err != nil || status.State == Terminating || status.Reason == ReasonUnobserved {
		return status, err
	}
	for _, option := range opts {
		status = option.apply(object, status)
	}
	return status, nil
}

func general(object runtime.Object) (Status, error) {
	// The checks and the lookup below would cost the commonest kinds more than judging them.
	switch o := object.(type) {
	case *corev1.ConfigMap:
		if o != nil && o.DeletionTimestamp == nil {
			return exists, nil
		}
	case *corev1.Secret:
		if o != nil && o.DeletionTimestamp == nil {
			return exists, nil
		}
	case *corev1.ServiceAccount:
		if o != nil && o.DeletionTimestamp == nil {
			return exists, nil
		}
	case *corev1.Service:
		if o != nil && o.DeletionTimestamp == nil {
			return service(o), nil
		}
	case *appsv1.Deployment:
		if o != nil && o.DeletionTimestamp == nil {
			return deployment(o), nil
		}
	}
	return anyKind(object)
}

func anyKind(object runtime.Object) (Status, error) {
	if isnil.Pointer(object) {
		return Status{}, invalid(field.NewPath("object"), "is nil")
	}
	metadata, ok := object.(metav1.Object)
	if !ok {
		return Status{}, invalid(field.NewPath("object"), fmt.Sprintf("a %T is not one object with metadata", object))
	}
	if _, loose := object.(runtime.Unstructured); loose && object.GetObjectKind().GroupVersionKind().Kind == "" {
		return Status{}, invalid(field.NewPath("kind"), "an unstructured object needs its apiVersion and kind")
	}
	if metadata.GetDeletionTimestamp() != nil {
		return terminating, nil
	}
	kind := kindOf(object)
	judge, known := judges[kind]
	if !known {
		judge, known = addOnJudges[kind]
	}
	// A custom Go type need not state its kind, and its empty group is not the core group.
	if !known && (kind.Kind != "" && builtin.Is(kind) || addOnsWithoutStatus.Has(kind)) {
		return exists, nil
	}
	if _, partial := object.(*metav1.PartialObjectMetadata); partial {
		return Status{Unknown, ReasonMetadataOnly, "only its metadata was given"}, nil
	}
	if !known {
		judge = loosely(custom)
	}
	return judge(object)
}

func invalid(path *field.Path, detail string) error {
	return fmt.Errorf("health: %w", field.Invalid(path, field.OmitValueType{}, detail))
}

// An Option changes how [Of] judges. It can be made once and shared between goroutines.
type Option interface {
	valid() bool
	apply(runtime.Object, Status) Status
}

// Rule judges the objects of Go type T in your own way, and passes over others. It gets the status that the
// general rules give, to return where it has nothing to add. It must not change the object.
//
// T may be *unstructured.Unstructured, or runtime.Object for any type. Several rules apply in turn. A status
// without a Reason gets the name of its State.
func Rule[T runtime.Object](judge func(object T, general Status) Status) Option {
	return rule[T](judge)
}

type rule[T runtime.Object] func(T, Status) Status

func (r rule[T]) valid() bool { return r != nil }

func (r rule[T]) apply(object runtime.Object, status Status) Status {
	if typed, ok := object.(T); ok {
		status = r(typed, status)
		status.Reason = cmp.Or(status.Reason, status.State.String())
	}
	return status
}
