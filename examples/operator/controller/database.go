package controller

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/examples/operator/send"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/resize"
)

// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=databases,verbs=get;list;watch
// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=databases/status;databases/finalizers,verbs=update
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
	Scheme   *runtime.Scheme
	Server   client.Reader // reads past the cache
	Recorder events.EventRecorder
	Resize   resize.Policy
}

// Reconcile brings one database a step closer to its spec. It may be cut short after any write.
func (r *Databases) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	db := &v1alpha1.Database{}
	if err := r.Get(ctx, request.NamespacedName, db); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	live, err := r.live(ctx, db.Namespace)
	if err != nil {
		return ctrl.Result{}, err
	}
	counts := db.Status.Counts
	outcome, err := r.keep(db, live, time.Now(), &counts, send.Client(ctx, r.Client, r.Server))
	return r.report(ctx, db, counts, outcome, err)
}

// keep makes every decision, and has no effect but through send.
func (r *Databases) keep(db *v1alpha1.Database, live []runtime.Object, now time.Time, counts *statefulset.Counts, send pass.Send) (pass.Outcome, error) {
	set, err := statefulSetOf(db)
	if err != nil {
		return pass.Reject(db, err) // to go on without the set would prune it
	}
	keeper := statefulset.Keeper(statefulset.Request{Resize: r.Resize, Rank: primaryLast}, counts)
	kept, err := children.Run(children.Request{
		Owner: db, Scheme: r.Scheme, Manager: "database", Now: now, Live: live,
		Children: []children.Child{
			{Desired: secretOf(db), Once: []string{"data.password"}, Outlive: true, Adopt: true},
			{Desired: configOf(db)},
			{Desired: peersOf(db)},
			{Desired: primaryOf(db)},
			{Desired: metricsOf(db), Wave: 1, Disabled: !db.Spec.Metrics},
			{Desired: set, Wave: 1, RollOnConfigChange: true, Keeper: keeper},
		},
	}, send)
	return kept.Outcome, err
}

// live lists the kinds of the children, and those that the StatefulSet's keeper reads.
func (r *Databases) live(ctx context.Context, namespace string) ([]runtime.Object, error) {
	live, err := listAll(ctx, r, []client.ListOption{client.InNamespace(namespace)},
		&corev1.SecretList{}, &corev1.ConfigMapList{}, &corev1.ServiceList{}, &appsv1.StatefulSetList{},
		&corev1.PodList{}, &corev1.PersistentVolumeClaimList{}, &appsv1.ControllerRevisionList{})
	classes := &storagev1.StorageClassList{} // in no namespace, so a cache that is asked for one finds none
	return append(live, classes), errors.Join(err, r.List(ctx, classes))
}

// report turns the outcome of a pass into Events, the status and the answer for the queue.
func (r *Databases) report(ctx context.Context, db *v1alpha1.Database, counts statefulset.Counts, outcome pass.Outcome, failed error) (ctrl.Result, error) {
	for _, event := range outcome.Events {
		r.Recorder.Eventf(db, &event.Object, event.Type, event.Reason, "Reconcile", "%s", event.Message)
	}
	changed := meta.SetStatusCondition(&db.Status.Conditions, outcome.Ready)
	if changed || counts != db.Status.Counts {
		db.Status.Counts = counts
		if err := r.Status().Update(ctx, db); client.IgnoreNotFound(err) != nil {
			return result(0, err)
		}
	}
	if changed { // problems are listed for as long as they last
		for _, problem := range outcome.Problems {
			r.Recorder.Eventf(db, &problem.Object, corev1.EventTypeWarning, problem.Reason, "Reconcile", "%s", problem.Message)
		}
	}
	if errors.Is(failed, pass.ErrInvalid) {
		failed = reconcile.TerminalError(failed)
	}
	return result(outcome.RequeueAfter, failed)
}
