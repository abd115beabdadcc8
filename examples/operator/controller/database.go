package controller

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/resize"
)

// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=databases,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=databases/status,verbs=patch
// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=databases/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets;configmaps;services,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// What statefulset.Keeper needs:
// +kubebuilder:rbac:groups=apps,resources=statefulsets;controllerrevisions,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=apps,resources=statefulsets/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods/resize,verbs=patch
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses,verbs=list;watch

// Databases reconciles Databases.
type Databases struct {
	client.Client
	Recorder events.EventRecorder
	Resize   resize.Policy
	Kit      *controllerruntime.Kit
}

func (r *Databases) options() controllerruntime.Options {
	kinds := []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &appsv1.StatefulSet{}}
	return controllerruntime.Options{Manager: "database", Owner: &v1alpha1.Database{}, Kinds: kinds, Recorder: r.Recorder}
}

// Register adds the controller to a manager.
func (r *Databases) Register(manager ctrl.Manager) (err error) {
	if r.Kit, err = controllerruntime.New(manager, r.options()); err != nil {
		return err
	}
	return r.Kit.Watch(ctrl.NewControllerManagedBy(manager).For(&v1alpha1.Database{})).Complete(r)
}

// Reconcile brings one database a step closer to its spec. It may be cut short after any write.
func (r *Databases) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	db := &v1alpha1.Database{}
	if err := r.Get(ctx, request.NamespacedName, db); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	desired, err := r.desired(ctx, db)
	if errors.Is(err, errBadTemplate) {
		return r.Kit.Reject(ctx, db, err) // to go on without the sets would prune them
	} else if err != nil {
		return ctrl.Result{}, err
	}
	result, err := r.Kit.Run(ctx, children.Request{Owner: db, Children: desired.children})
	return r.Kit.Report(ctx, db, result.Outcome, err, func() { db.Status.Counts = statefulset.Sum(desired.sets...) })
}
