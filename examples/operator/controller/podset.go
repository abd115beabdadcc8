// Package controller is the operator's wiring: it reads objects, asks reconcilekit what to do, and writes.
package controller

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision"
)

// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=podsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=reconcilekit.example.com,resources=podsets/status;podsets/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=get;list;watch;create;patch;delete

var podSetKind = v1alpha1.GroupVersion.WithKind("PodSet")

// PodSets reconciles PodSets. Its Client must read them from the server, and everything else from the cache.
type PodSets struct {
	client.Client
	Server      client.Reader // reads past the cache
	Recorder    events.EventRecorder
	Resize      resize.Policy
	MaxCacheLag time.Duration
}

// setPass is one reconcile of one set.
type setPass struct {
	*PodSets
	set    *v1alpha1.PodSet
	stored *v1alpha1.PodSetStatus // as the server has it
	pods   []corev1.Pod
	now    time.Time

	problems []problem
	requeue  time.Duration
}

// Reconcile brings one set a step closer to its spec. It may be cut short after any write.
func (r *PodSets) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	set := &v1alpha1.PodSet{}
	if err := r.Get(ctx, request.NamespacedName, set); err != nil || set.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	p := &setPass{PodSets: r, set: set, stored: set.Status.DeepCopy(), now: time.Now()}
	if err := p.listPods(ctx); err != nil {
		return ctrl.Result{}, err
	}

	// A Service that cannot be written is no reason to leave a pod missing, so each part runs.
	var failed error
	stale := false
	for _, part := range []func(context.Context) error{p.keepDependents, p.checkVolumes, p.roll} {
		if err := part(ctx); isStale(err) {
			stale = true
		} else if err != nil {
			p.problem(nil, "Failed", err.Error())
			failed = errors.Join(failed, err)
		}
	}
	if stale && failed == nil {
		return retrySoon, nil
	}
	return result(p.requeue, errors.Join(failed, p.reportProblems(ctx)))
}

func (p *setPass) listPods(ctx context.Context) error {
	var list corev1.PodList
	err := p.List(ctx, &list, client.InNamespace(p.set.Namespace), client.MatchingFields{bySet: p.set.Name})
	for _, pod := range list.Items {
		if metav1.IsControlledBy(&pod, p.set) {
			p.pods = append(p.pods, pod)
		}
	}
	return err
}

// syncHistory stores the template as a ControllerRevision, and prunes those that nothing uses.
func (p *setPass) syncHistory(ctx context.Context) (revision.Result, error) {
	var list appsv1.ControllerRevisionList
	if err := p.List(ctx, &list, client.InNamespace(p.set.Namespace), client.MatchingFields{bySet: p.set.Name}); err != nil {
		return revision.Result{}, err
	}
	fromServer := func(name string) (*appsv1.ControllerRevision, error) {
		stored := &appsv1.ControllerRevision{}
		return stored, p.Server.Get(ctx, client.ObjectKey{Namespace: p.set.Namespace, Name: name}, stored)
	}
	history, err := revision.SyncWith(revision.History{
		Owner: p.set, OwnerKind: podSetKind, Labels: labelsOf(p.set), Template: &p.set.Spec.Template,
		Revisions: list.Items, Pods: p.pods, Replicas: p.set.Spec.Replicas, Current: p.set.Status.CurrentRevision,
	}, fromServer)
	for _, write := range history.Steps {
		switch write.Action {
		case revision.Create:
			err = p.Create(ctx, write.Revision)
		case revision.Adopt, revision.Renumber:
			err = p.Patch(ctx, write.Revision, client.RawPatch(types.MergePatchType, write.Patch))
		case revision.Delete:
			err = client.IgnoreNotFound(p.Delete(ctx, write.Revision, client.Preconditions(write.Preconditions)))
		}
		if err != nil {
			break
		}
		if write.Action == revision.Create || write.Action == revision.Renumber {
			p.event(write.Revision, corev1.EventTypeNormal, string(history.Reason), history.Message)
		}
	}
	return history, err
}

func labelsOf(set *v1alpha1.PodSet) map[string]string {
	return map[string]string{v1alpha1.SetLabel: set.Name}
}

// lookAgain asks for another pass after span at the latest. Zero asks for none.
func (p *setPass) lookAgain(span time.Duration) {
	if span > 0 && (p.requeue == 0 || span < p.requeue) {
		p.requeue = span
	}
}

// isStale says that a write was refused because it rested on an old read. That is routine, and no failure.
func isStale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

var retrySoon = ctrl.Result{RequeueAfter: time.Second}

// result returns either the error or RequeueAfter, since controller-runtime ignores the second beside the first.
func result(requeue time.Duration, err error) (ctrl.Result, error) {
	switch {
	case isStale(err):
		return retrySoon, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: requeue}, nil
}
