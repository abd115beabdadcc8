package ephemeral_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// create creates object, and deletes it after the test.
func create[T client.Object](t *testing.T, c *cluster.Cluster, object T) T {
	t.Helper()
	require.NoError(t, c.Client.Create(t.Context(), object))
	t.Cleanup(func() { require.NoError(t, client.IgnoreNotFound(c.Client.Delete(context.Background(), object))) })
	return object
}

// createVolume creates a PersistentVolume that is ready to be bound.
func createVolume(t *testing.T, c *cluster.Cluster, name, class, size string) {
	t.Helper()
	volume := create(t, c, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:               storage(size),
			AccessModes:            modes{corev1.ReadWriteOnce, corev1.ReadOnlyMany},
			StorageClassName:       class,
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp/" + name}},
		},
	})
	// A claim that comes before the binder knows its volume waits for the next resync.
	cluster.Await(t, "the volume is available", func() bool { return refresh(t, c, volume) && volume.Status.Phase == corev1.VolumeAvailable })
}

// refresh reads object again, and reports whether it still exists.
func refresh(t *testing.T, c *cluster.Cluster, object client.Object) bool {
	t.Helper()
	err := c.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	require.NoError(t, client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func named(namespace, name string) *claim {
	return &claim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func claimFrom(namespace, name string, from *template) *claim {
	from = from.DeepCopy()
	from.Namespace, from.Name = namespace, name
	return &claim{ObjectMeta: from.ObjectMeta, Spec: from.Spec}
}

// hold keeps a claim from going away, until it is released or the test ends.
func hold(t *testing.T, c *cluster.Cluster, held *claim) (release func()) {
	t.Helper()
	finalizers := func(list string) error {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":`+list+`}}`))
		return c.Client.Patch(context.Background(), named(held.Namespace, held.Name), patch)
	}
	require.NoError(t, finalizers(`["example.com/hold","kubernetes.io/pvc-protection"]`))
	release = sync.OnceFunc(func() { require.NoError(t, client.IgnoreNotFound(finalizers("null"))) })
	t.Cleanup(release)
	return release
}
