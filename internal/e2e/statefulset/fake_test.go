package statefulset_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// The fake client gives no UIDs and has no controllers, so the set is kept and never gets ready.
func TestOnTheFakeClient(t *testing.T) {
	c, named := fake.NewClientBuilder().Build(), metav1.ObjectMeta{Namespace: "prod", Name: "db"}
	r := statefulset.Request{Owner: &corev1.ConfigMap{ObjectMeta: named}, Scheme: c.Scheme(), Manager: "test", Now: time.Now()}
	r.Desired = &appsv1.StatefulSet{ObjectMeta: named, Spec: appsv1.StatefulSetSpec{Selector: &metav1.LabelSelector{}}}
	var writes []pass.Verb
	for _, image := range []string{"a", "a", "b", "b"} {
		r.Desired.Spec.Template.Spec.Containers = []corev1.Container{{Name: "db", Image: image}}
		result, err := statefulset.Run(r, func(call pass.Call) error {
			if isWrite(call) {
				writes = append(writes, call.Verb)
			}
			return cluster.Send(t.Context(), c)(call)
		})
		require.NoError(t, err)
		require.Equal(t, statefulset.ReasonUnobserved, result.Ready.Reason, result.Ready.Message)
		r.Live = &appsv1.StatefulSet{}
		require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(r.Desired), r.Live))
		require.Equal(t, image, r.Live.Spec.Template.Spec.Containers[0].Image)
	}
	require.Equal(t, []pass.Verb{pass.Create, pass.Patch}, writes)
}
