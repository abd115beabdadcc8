package statefulset

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/exec"
	"github.com/reconcilekit/reconcilekit/pass/internal/kept"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// Run takes the set as far towards r.Desired as it can go now. Call it on every reconcile, and again after
// Result.RequeueAfter. It may be cut short after any write.
//
// While the cache shows nothing to do, it sends nothing. Otherwise it first reads from the server what a write rests on:
// the set and its record, and before a disruption the pods and the owner.
func Run(r Request, send pass.Send) (Result, error) {
	k, x, err := openAlone(&r, send)
	if err != nil {
		outcome, err := pass.Reject(r.Owner, err)
		return Result{Outcome: outcome}, err
	}
	findings := x.Run(func(p *plan.Plan) { k.Plan(p, "", false) }, nil)
	if plan.Worst(findings) == nil && k.View.Owner.ReadyIsNews(r.LastReady) {
		findings = x.Run(func(p *plan.Plan) { k.Plan(p, "", true) }, nil)
	}
	var result Result
	k.counts = &result.Counts
	reason, message := pass.ReasonReady, k.Close()
	if worst := plan.Worst(findings); worst != nil {
		reason, message = worst.Reason, worst.About(k.Entry)
	}
	result.Outcome, err = x.Outcome(findings, reason, k.Entry.String()+": "+message)
	return result, err
}

// openAlone begins a pass over a set that is no child.
func openAlone(r *Request, send pass.Send) (*keeper, *exec.Executor, error) {
	size := 16 // the lists may hold a whole namespace, of which little is the set's
	if r.Live != nil {
		size += min(len(r.Pods), max(int(r.Live.Status.Replicas), 0)) * (1 + len(r.Live.Spec.VolumeClaimTemplates))
	}
	view, err := observe.New(r.Owner, r.Scheme, r.Now, size)
	if err != nil {
		return nil, nil, err
	}
	x, err := exec.New(view, r.Manager, send)
	if err = cmp.Or(err, validateDesired(r.Desired, &view.Owner)); err != nil {
		return nil, nil, err
	}
	namespace, name := cmp.Or(r.Desired.Namespace, r.Owner.GetNamespace()), r.Desired.Name
	switch {
	case r.Group != "":
		return nil, nil, field.Forbidden(field.NewPath("Group"), "only children of one children.Run can share a budget: use Keeper")
	case r.Live != nil && (r.Live.Name != name || r.Live.Namespace != namespace):
		return nil, nil, field.Invalid(field.NewPath("Live"), r.Live.Namespace+"/"+r.Live.Name, "must be the set that Desired names, or nil if there is none")
	case r.Live != nil:
		view.Add(observe.StatefulSets, r.Live)
	}
	k, err := open(r, kept.Task{
		View: view, Entry: view.At(observe.StatefulSets, namespace, name), Manager: r.Manager, Adopt: r.Adopt,
		Marker: object.NewMarker(&view.Owner, object.OwnerAnnotation, r.Manager, ""), Desired: func() pass.Object { return r.Desired },
	})
	return k, x, err
}

// addObjects adds to a view those objects of a request that may be the set's.
func addObjects(view *observe.View, r *Request, set *observe.Entry) {
	addNamed[corev1.Pod](view, observe.Pods, r.Pods, set)
	addNamed[corev1.PersistentVolumeClaim](view, observe.Claims, r.Claims, set)
	addNamed[appsv1.ControllerRevision](view, observe.Revisions, r.Revisions, set)
	addNamed[storagev1.StorageClass](view, observe.StorageClasses, r.Classes, nil)
}

func addNamed[T any, P observe.Pointer[T]](view *observe.View, kind *observe.Kind, objects []T, set *observe.Entry) {
	for i := range objects {
		if o := P(&objects[i]); set == nil || o.GetNamespace() == set.Namespace && strings.Contains(o.GetName(), set.Name) {
			view.Add(kind, o)
		}
	}
}
