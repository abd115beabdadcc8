package apiserver

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
)

func admitEviction(store *Store, object pass.Object) error {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return failure(404, metav1.StatusReasonNotFound, "the server could not find the requested resource")
	}
	budgets := slices.DeleteFunc(List[*policyv1.PodDisruptionBudget](store, pod.Namespace), func(b *policyv1.PodDisruptionBudget) bool {
		return !Selects(b.Spec.Selector, pod.Labels)
	})
	switch {
	case len(budgets) == 0, Ended(pod), pod.Status.Phase == corev1.PodPending, pod.DeletionTimestamp != nil:
		return nil
	case len(budgets) > 1:
		return failure(500, "", "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.")
	}
	budget := budgets[0]
	status := BudgetStatus(store, budget)
	sparesUnready := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") != policyv1.AlwaysAllow &&
		(status.CurrentHealthy < status.DesiredHealthy || status.DesiredHealthy == 0)
	if status.DisruptionsAllowed > 0 || !Ready(pod) && !sparesUnready {
		return nil
	}
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type:    policyv1.DisruptionBudgetCause,
		Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy),
	}}
	return err
}

// BudgetStatus counts a budget's pods as they are now.
func BudgetStatus(store *Store, budget *policyv1.PodDisruptionBudget) policyv1.PodDisruptionBudgetStatus {
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation}
	var pods int32
	scales := map[types.UID]int32{}
	for _, pod := range List[*corev1.Pod](store, budget.Namespace) {
		if !Selects(budget.Spec.Selector, pod.Labels) {
			continue
		}
		pods++
		if pod.DeletionTimestamp == nil && Ready(pod) {
			status.CurrentHealthy++
		}
		if uid, replicas := scaleOf(store, pod); uid != "" {
			scales[uid] = replicas
		}
	}
	for _, replicas := range scales {
		status.ExpectedPods += replicas
	}
	scaled := func(amount *intstr.IntOrString) int32 {
		value, _ := intstr.GetScaledValueFromIntOrPercent(amount, int(status.ExpectedPods), true) // what is no number counts as none
		return int32(value)
	}
	switch spec := budget.Spec; {
	case spec.MaxUnavailable != nil:
		status.DesiredHealthy = max(status.ExpectedPods-scaled(spec.MaxUnavailable), 0)
	case spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int:
		status.ExpectedPods, status.DesiredHealthy = pods, spec.MinAvailable.IntVal
	case spec.MinAvailable != nil:
		status.DesiredHealthy = scaled(spec.MinAvailable)
	}
	if status.ExpectedPods > 0 {
		status.DisruptionsAllowed = max(status.CurrentHealthy-status.DesiredHealthy, 0)
	}
	return status
}

// scaleOf returns the topmost workload above an object, and its replicas.
func scaleOf(store *Store, object pass.Object) (types.UID, int32) {
	reference := metav1.GetControllerOfNoCopy(object)
	if reference == nil {
		return "", 0
	}
	switch owner := store.ByUID(reference.UID).(type) {
	case *appsv1.StatefulSet:
		return owner.UID, *owner.Spec.Replicas
	case *appsv1.Deployment:
		return owner.UID, *owner.Spec.Replicas
	case *appsv1.ReplicaSet:
		if uid, replicas := scaleOf(store, owner); uid != "" {
			return uid, replicas
		}
		return owner.UID, *owner.Spec.Replicas
	}
	return "", 0
}
