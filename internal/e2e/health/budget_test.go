package health_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

func TestABudgetThatCannotCountFromTheStartHasFailed(t *testing.T) {
	c := cluster.Shared(t)
	namespace, labels := c.Namespace(t), map[string]string{"app": "a"}
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "has-no-scale"}}
	require.NoError(t, c.Client.Create(t.Context(), owner))
	require.NoError(t, c.Client.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "a", Labels: labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))},
		},
		Spec: corev1.PodSpec{NodeSelector: labels, Containers: []corev1.Container{{Name: "a", Image: cluster.Image("1")}}},
	}))
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "a"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: ptr.To(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: labels}},
	}
	require.NoError(t, c.Client.Create(t.Context(), budget))
	cluster.Await(t, "the sync has failed", func() bool {
		require.NoError(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(budget), budget))
		allowed := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition)
		return allowed != nil && allowed.Reason == policyv1.SyncFailedReason
	})
	t.Logf("generation %d, observed %d", budget.Generation, budget.Status.ObservedGeneration)
	status, err := health.Of(budget)
	require.NoError(t, err)
	require.Equal(t, health.Failed, status.State)
}
