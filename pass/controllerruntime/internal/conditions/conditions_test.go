package conditions

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/pass"
)

type (
	List   []metav1.Condition
	Common struct {
		States List `json:"conditions"`
	}
	roundabout struct {
		corev1.ConfigMap
		State *struct{ Common } `json:"status,omitempty"`
	}
)

func TestWhereReadyIsStored(t *testing.T) {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Ready", ObservedGeneration: 2, LastTransitionTime: metav1.Unix(1, 0)}
	for name, row := range map[string]struct {
		owner  pass.Object
		stores bool
	}{
		"metav1 conditions": {&corev1.Service{}, true},
		"unstructured":      {&unstructured.Unstructured{Object: map[string]any{}}, true},
		"behind a pointer, embedded and under other Go names": {&roundabout{}, true},
		"a condition type of its own":                         {&appsv1.Deployment{}, false},
		"no status":                                           {&corev1.ConfigMap{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			field := Of(row.owner)
			require.Equal(t, row.stores, field.Exists())
			require.Nil(t, field.Ready(row.owner))
			if row.stores {
				require.NoError(t, field.Set(row.owner, ready))
			}
			require.Equal(t, row.stores, field.Holds(row.owner, ready))
		})
	}
}
