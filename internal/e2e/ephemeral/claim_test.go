package ephemeral_test

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

func TestClaimsEqualTheControllers(t *testing.T) {
	t.Parallel()
	const pods = 200
	c := cluster.Shared(t)
	namespace := c.Namespace(t)
	claims := c.Clientset.CoreV1().PersistentVolumeClaims(namespace)

	// The watch shows each claim as it was created, before the binder writes to it.
	none, err := claims.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	events, err := claims.Watch(t.Context(), metav1.ListOptions{ResourceVersion: none.ResourceVersion, TimeoutSeconds: ptr.To[int64](240)})
	require.NoError(t, err)
	defer events.Stop()
	theirs := map[string]*claim{}
	await := func(name string) *claim {
		for theirs[name] == nil {
			event, open := <-events.ResultChan()
			require.True(t, open, "the controller never created %s", name)
			if event.Type == watch.Added {
				created := event.Object.(*claim)
				theirs[created.Name] = created
			}
		}
		return theirs[name]
	}

	r := rand.New(rand.NewPCG(1, 1))
	for n := range pods {
		written := randomPod(r, namespace, n)
		pod := written.DeepCopy()
		require.NoError(t, c.Client.Create(t.Context(), pod))
		// Ours are built from the pod as it was written, so the server's defaults come from the dry run alone.
		written.UID = pod.UID
		for _, volume := range ephemeral.Volumes(&written.Spec) {
			ours, err := ephemeral.Claim(written, volume.Name)
			require.NoError(t, err)
			actual := await(ours.Name)

			// Even a dry run is refused under a name that is taken.
			ours.Name += "-twin"
			ours, err = claims.Create(t.Context(), ours, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			require.NoError(t, err)
			require.Empty(t, cmp.Diff(actual, ours,
				cmpopts.IgnoreFields(metav1.ObjectMeta{}, "Name", "UID", "ResourceVersion", "CreationTimestamp", "ManagedFields")))

			expansion, err := ephemeral.Expand(actual, volume.Template, nil)
			require.NoError(t, err)
			require.Equal(t, ephemeral.ReasonUpToDate, expansion.Reason, "the server's defaults are no change: %s", expansion.Message)
		}
		plan, err := ephemeral.Next(pod, func(name string) (*corev1.PersistentVolumeClaim, error) { return theirs[name], nil })
		require.NoError(t, err)
		for _, step := range plan.Steps {
			require.Equal(t, ephemeral.Use, step.Action, step.Message)
		}
	}
	t.Logf("%d claims of %d pods are equal", len(theirs), pods)
}
