package capacity_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

const (
	mi     = 1 << 20
	header = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type pairs = map[string]string

// list reads "cpu=2 memory=4Gi disk=10Gi", where disk is short for ephemeral-storage.
func list(text string) corev1.ResourceList {
	resources := corev1.ResourceList{}
	for item := range strings.FieldsSeq(strings.ReplaceAll(text, "disk=", "ephemeral-storage=")) {
		name, amount, _ := strings.Cut(item, "=")
		resources[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return resources
}

func requireList(t *testing.T, want, got corev1.ResourceList) {
	t.Helper()
	spell := func(resources corev1.ResourceList) map[corev1.ResourceName]string {
		spelled := map[corev1.ResourceName]string{}
		for name, q := range resources {
			q = q.DeepCopy()
			spelled[name] = quantity.String(*resource.NewDecimalQuantity(*q.AsDec(), resource.DecimalSI))
		}
		return spelled
	}
	require.Equal(t, spell(want), spell(got))
}

func requireAmount(t *testing.T, want string, got *resource.Quantity) {
	t.Helper()
	require.True(t, quantity.Equal(resource.MustParse(want), *got), "want %s, got %s", want, got)
}

func requireField(t *testing.T, want string, err error) {
	t.Helper()
	var fieldErr *field.Error
	require.ErrorAs(t, err, &fieldErr)
	require.Equal(t, want, fieldErr.Field, err.Error())
	require.True(t, strings.HasPrefix(err.Error(), "capacity: "), err.Error())
	require.Less(t, len(err.Error()), 1000)
}

func machine(advertised string, images ...string) capacity.Machine {
	return capacity.Machine{Type: "m", Images: images, Advertised: list(advertised)}
}

func readyNode(reported corev1.ResourceList) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n1"},
		Status: corev1.NodeStatus{
			Capacity:   reported,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func calculator(t testing.TB, opts ...capacity.Option) *capacity.Calculator {
	t.Helper()
	c, err := capacity.NewCalculator(opts...)
	require.NoError(t, err)
	return c
}

func predict(t *testing.T, c *capacity.Calculator, m capacity.Machine, k *capacity.Kubelet) capacity.Prediction {
	t.Helper()
	p, err := c.Predict(m, k)
	require.NoError(t, err)
	return p
}

// observe shows c a Ready node of m with two CPUs and the reported sizes.
func observe(t testing.TB, c *capacity.Calculator, m capacity.Machine, reported string, now time.Time) capacity.Observation {
	t.Helper()
	o, err := c.Observe(readyNode(list("cpu=2 "+reported)), m, now)
	require.NoError(t, err)
	return o
}
