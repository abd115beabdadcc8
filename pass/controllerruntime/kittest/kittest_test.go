package kittest_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/kittest"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

func pod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name, Labels: map[string]string{"name": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
	}
}

func newClient(t *testing.T) (*passtest.Cluster, client.Client) {
	c := passtest.New(t, scheme.Scheme, pod("a"), pod("b"))
	return c, kittest.New(t, c, scheme.Scheme, controllerruntime.Options{Manager: "test", Owner: &corev1.Service{}}).Client
}

func TestTheClientsWritesReachTheCluster(t *testing.T) {
	ctx, patch := t.Context(), client.RawPatch("application/merge-patch+json", []byte("{}"))
	for name, row := range map[string]struct {
		write func(client.Client) error
		call  string // none if it is not supported
	}{
		"create":        {func(c client.Client) error { return c.Create(ctx, pod("c")) }, "Create Pod c"},
		"its dry run":   {func(c client.Client) error { return c.Create(ctx, pod("c"), client.DryRunAll) }, "TryCreate Pod c"},
		"patch":         {func(c client.Client) error { return c.Patch(ctx, pod("a"), patch) }, "Patch Pod a"},
		"status update": {func(c client.Client) error { return c.Status().Update(ctx, pod("a")) }, "Update Pod a/status"},
		"status patch":  {func(c client.Client) error { return c.Status().Patch(ctx, pod("a"), patch) }, "Patch Pod a/status"},
		"delete":        {func(c client.Client) error { return c.Delete(ctx, pod("a")) }, "Delete Pod a"},
		"orphan":        {func(c client.Client) error { return c.Delete(ctx, pod("a"), client.PropagationPolicy("Orphan")) }, "Orphan Pod a"},
		"evict": {func(c client.Client) error {
			return c.SubResource("eviction").Create(ctx, pod("a"), &policyv1.Eviction{})
		}, "Evict Pod a"},

		"a dry run must not become a write": {write: func(c client.Client) error { return c.Delete(ctx, pod("a"), client.DryRunAll) }},
		"nor may a write be dropped":        {write: func(c client.Client) error { return c.DeleteAllOf(ctx, &corev1.Pod{}) }},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, c := newClient(t)
			err, calls := row.write(c), cluster.TakeCalls()
			if row.call == "" {
				require.ErrorIs(t, err, errors.ErrUnsupported)
				require.Empty(t, calls)
				return
			}
			require.NoError(t, err)
			require.Equal(t, row.call+" (Client)", calls[0].String())
		})
	}
}

func TestTheClientReadsTheCache(t *testing.T) {
	cluster, c := newClient(t)
	cluster.Freeze(&corev1.Pod{})
	cluster.Create(pod("c"))
	require.True(t, apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKeyFromObject(pod("c")), &corev1.Pod{})))

	typed, loose := &corev1.PodList{}, &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "PodList"}}
	require.NoError(t, c.List(t.Context(), typed, client.InNamespace("prod")))
	require.Len(t, typed.Items, 2)
	require.NoError(t, c.List(t.Context(), loose, client.MatchingLabels{"name": "b"}))
	require.Len(t, loose.Items, 1)
	require.Equal(t, "b", loose.Items[0].GetName())
}
