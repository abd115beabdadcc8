package stories_test

// This file tells from the objects when the controllers have nothing left to do, so that no story waits for a fixed time.

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/stories"
	"github.com/reconcilekit/reconcilekit/pass"
)

// poll lists the objects and plays the node until done holds. It tells done whether anything is still to come.
func (l *lab) poll(done func(atRest bool) bool) {
	l.t.Helper()
	var before, busy string
	err := wait.PollUntilContextTimeout(l.t.Context(), 20*time.Millisecond, *patience, true, func(context.Context) (bool, error) {
		for {
			l.objects = nil
			objects := l.Objects()
			var versions strings.Builder
			for _, o := range objects {
				versions.WriteString(o.GetResourceVersion() + " ")
			}
			unchanged := versions.String() == before
			before, busy = versions.String(), unfinished(objects)
			idle := !l.simulate(objects)
			if done(idle && unchanged && busy == "") {
				return true, nil
			} else if idle {
				return false, nil
			}
		}
	})
	require.NoError(l.t, err, "the controllers have yet to deal with: %s", busy)
}

func (l *lab) Await(reached func() bool) {
	l.t.Helper()
	if !reached() {
		l.poll(func(bool) bool { return reached() })
	}
	l.objects = nil
}

func (l *lab) Rest() { l.t.Helper(); l.poll(func(atRest bool) bool { return atRest }) }

func (l *lab) Until(reconcile stories.Reconcile, reached func() bool) {
	l.t.Helper()
	l.poll(func(bool) bool {
		if !reached() {
			_, _ = reconcile() // it is tried again, and the story shows the last error
		}
		return reached()
	})
}

// Settle lets an hour pass before it believes that an operator which is not ready has come to rest.
func (l *lab) Settle(reconcile stories.Reconcile, done func() bool) {
	l.t.Helper()
	waited := false
	l.poll(func(atRest bool) bool {
		writes := l.writes
		outcome, err := reconcile()
		switch {
		case !atRest || err != nil || l.writes > writes || !done():
			return false
		case outcome.Ready.Status == metav1.ConditionFalse && !waited:
			l.Advance(time.Hour)
			waited = true
			return false
		}
		return true
	})
}

// unfinished names an object that a controller has yet to deal with, or is "".
func unfinished(objects []pass.Object) string {
	for _, o := range objects {
		var pods []*corev1.Pod
		for _, other := range objects {
			if pod, ok := other.(*corev1.Pod); ok && pod.Namespace == o.GetNamespace() && pod.Labels["app"] == o.GetName() {
				pods = append(pods, pod)
			}
		}
		done := true
		switch o := o.(type) {
		case *appsv1.StatefulSet:
			done = setIsAtRest(o, pods)
		case *appsv1.Deployment:
			done = o.Status.ObservedGeneration == o.Generation && o.Status.AvailableReplicas == *o.Spec.Replicas
		case *batchv1.Job:
			done = jobIsAtRest(o, pods)
		case *corev1.PersistentVolumeClaim:
			done = o.Status.Phase == corev1.ClaimBound
		}
		if !done || isGarbage(o, objects) {
			return o.GetName()
		}
	}
	return ""
}

func isGarbage(o pass.Object, objects []pass.Object) bool {
	if o.GetDeletionTimestamp() != nil {
		return slices.Contains(o.GetFinalizers(), metav1.FinalizerOrphanDependents) || slices.Contains(o.GetFinalizers(), metav1.FinalizerDeleteDependents)
	}
	return slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return !slices.ContainsFunc(objects, func(other pass.Object) bool { return other.GetUID() == owner.UID })
	})
}

func setIsAtRest(set *appsv1.StatefulSet, pods []*corev1.Pod) bool {
	var ready int32
	held := false // a pod keeps the controller from going on
	for _, pod := range pods {
		if metav1.GetControllerOf(pod) == nil && pod.DeletionTimestamp == nil {
			return false
		}
		if isReady(pod) {
			ready++
		}
		held = held || !isReady(pod) || pod.DeletionTimestamp != nil
	}
	status := set.Status
	return status.ObservedGeneration == set.Generation && int(status.Replicas) == len(pods) && status.ReadyReplicas == ready &&
		(held || ready == *set.Spec.Replicas)
}

func jobIsAtRest(job *batchv1.Job, pods []*corev1.Pod) bool {
	has := func(condition batchv1.JobConditionType) bool {
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == condition && c.Status == corev1.ConditionTrue })
	}
	var active, terminating int32
	for _, pod := range pods {
		switch {
		case pod.Status.Phase != corev1.PodRunning:
		case pod.DeletionTimestamp == nil:
			active++
		default:
			terminating++
		}
	}
	counted := job.Status.Active == active && ptr.Deref(job.Status.Terminating, 0) == terminating
	if ptr.Deref(job.Spec.Suspend, false) {
		return counted && active == 0 && has(batchv1.JobSuspended)
	}
	return counted && (active > 0 || has(batchv1.JobComplete))
}
