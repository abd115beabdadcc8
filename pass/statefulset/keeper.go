package statefulset

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

// child is what a set of children adds to a request.
type child struct {
	held   bool
	enlist func(pass.Object)
}

// Keeper returns [Run] for a StatefulSet that is one of the children of package pass/children. The set of children
// supplies Owner, Scheme, Manager, Desired, Live and Now, and the pods, claims, revisions and classes that are among
// its live objects. The rest comes from r, which may be the zero Request.
//
// So list those four kinds into the set's Live, beside the StatefulSets. The Keeper cannot tell a kind that you
// forgot from one that has no objects. To prune the StatefulSet, the set also needs delete on controllerrevisions.
//
// If counts is not nil, it is set whenever the Keeper runs.
func Keeper(r Request, counts *Counts) pass.Keeper {
	return func(task pass.Task, send pass.Send) (pass.Outcome, error) {
		var result Result
		request, err := r.with(task)
		if err != nil {
			result, err = reject(request, err)
		} else {
			result, err = runAs(request, child{held: task.Held, enlist: task.Enlist}, send)
		}
		if counts != nil {
			*counts = result.Counts
		}
		return result.Outcome, err
	}
}

func (r Request) with(task pass.Task) (*Request, error) {
	r.Owner, r.Scheme, r.Manager, r.Now = task.Owner, task.Scheme, task.Manager, task.Now
	r.Options = slices.Concat(r.Options, task.Options)
	var errs [6]error
	r.Desired, errs[0] = oneSet("Desired", task.Desired)
	r.Live, errs[1] = oneSet("Live", task.Live)
	if r.Desired == nil {
		return &r, errs[0]
	}
	// Each of an owner's sets is given the objects of all, and must not pay for copying or converting those.
	name := r.Desired.Name
	prefix := name + "-"
	named := func(o pass.Object) bool { return strings.Contains(o.GetName(), prefix) }
	namedOrAdopted := func(o pass.Object) bool {
		return named(o) || slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Name == name })
	}
	r.Pods, errs[2] = appendAll(r.Pods, task.Cache, roll.PodKind, named)
	r.Claims, errs[3] = appendAll(r.Claims, task.Cache, claimType.GroupVersionKind(), named)
	r.Revisions, errs[4] = appendAll(r.Revisions, task.Cache, revisionType.GroupVersionKind(), namedOrAdopted)
	r.Classes, errs[5] = appendAll(r.Classes, task.Cache, storagev1.SchemeGroupVersion.WithKind("StorageClass"), every)
	return &r, cmp.Or(errs[:]...)
}

func every(pass.Object) bool { return true }

func oneSet(name string, object pass.Object) (*appsv1.StatefulSet, error) {
	if isnil.Pointer(object) {
		return nil, nil
	}
	sets, err := appendAll[appsv1.StatefulSet](nil, []pass.Object{object}, setKind, every)
	if len(sets) == 0 {
		return nil, cmp.Or[error](err, field.Invalid(field.NewPath(name), object.GetName(), "must be a StatefulSet"))
	}
	return &sets[0], nil
}

// appendAll returns list and the wanted objects of one kind, typed or unstructured. It leaves list's memory alone.
func appendAll[T any](list []T, objects []pass.Object, kind schema.GroupVersionKind, wanted func(pass.Object) bool) ([]T, error) {
	list = slices.Clip(list)
	for _, object := range objects {
		switch o := any(object).(type) {
		case *T:
			if o != nil && wanted(object) {
				list = append(list, *o)
			}
		case *unstructured.Unstructured:
			if o == nil || o.GetKind() != kind.Kind || !wanted(o) || o.GroupVersionKind() != kind {
				continue
			}
			var item T
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &item); err != nil {
				return nil, field.Invalid(field.NewPath(kind.Kind).Key(o.GetName()), field.OmitValueType{}, err.Error())
			}
			list = append(list, item)
		case *metav1.PartialObjectMetadata:
			if o != nil && o.GroupVersionKind() == kind {
				return nil, field.Invalid(field.NewPath(kind.Kind).Key(o.Name), field.OmitValueType{}, "the whole object is needed, not only its metadata")
			}
		}
	}
	return list, nil
}
