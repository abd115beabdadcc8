package operator_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

func TestZonesKeepTheirQuorumOnARealKubelet(t *testing.T) {
	c := install(t, cluster.Shared(t))
	c.Node(t)
	d := newOperator(t, c, "").newDatabaseOf("samples/zones.yaml", func(d *database) {
		d.Spec.Zones, d.Spec.Image = []string{"a", "b", "c", "d"}, cluster.Image("1")
	})

	// A member is down from the first sign of its disruption until it, or its successor, is ready. One that is drained
	// for good is no member any more.
	var mu sync.Mutex
	var worst int
	down, members := sets.New[string](), sets.New[string]()
	d.watchPods(func(kind watch.EventType, pod *corev1.Pod) {
		mu.Lock()
		defer mu.Unlock()
		switch _, resizing := pod.Annotations[marker]; {
		case kind == watch.Deleted && !members.Has(pod.Name), kind != watch.Deleted && ready(pod) && !resizing:
			down.Delete(pod.Name)
		default:
			down.Insert(pod.Name)
		}
		worst = max(worst, len(down))
	})
	change := func(spec string, remaining ...string) (uids []types.UID) {
		cluster.Await(t, "the watch has caught up", func() bool {
			mu.Lock()
			defer mu.Unlock()
			worst, members = 0, sets.New(remaining...)
			return len(down) == 0
		})
		d.edit(spec)
		d.await("Ready")
		mu.Lock()
		defer mu.Unlock()
		require.Equal(t, 1, worst, "the most members that were down at once after %s", spec)
		require.EqualValues(t, len(remaining), d.Status.UpdatedReplicas)
		for _, name := range remaining {
			pod := &corev1.Pod{}
			require.True(t, d.has(name, pod))
			require.Zero(t, pod.Status.ContainerStatuses[0].RestartCount)
			uids = append(uids, pod.UID)
		}
		return uids
	}
	leads := func(name string) {
		service, state := &corev1.Service{}, &corev1.ConfigMap{}
		require.True(t, d.has("ledger", service) && d.has("ledger-members", state))
		require.Equal(t, name, service.Spec.Selector[appsv1.StatefulSetPodNameLabel])
		require.Equal(t, map[string]string{"primary": name}, state.Data, "every Before has had its After")
	}
	d.start(0)
	d.await("Ready")
	leads("ledger-a-0")

	three := []string{"ledger-b-0", "ledger-c-0", "ledger-d-0"}
	uids := change(`{"zones": ["b", "c", "d"]}`, three...)
	require.False(t, d.has("ledger-a", &appsv1.StatefulSet{}))
	leads("ledger-b-0")

	require.Equal(t, uids, change(`{"resources": {"requests": {"cpu": "150m"}}}`, three...))
	leads("ledger-b-0")

	change(fmt.Sprintf(`{"image": %q}`, cluster.Image("2")), three...)
	leads("ledger-c-0")
	d.mu.Lock()
	defer d.mu.Unlock()
	require.Equal(t, []string{"ledger-a-0", "ledger-c-0", "ledger-d-0", "ledger-b-0"}, d.deleted)
	require.ErrorContains(t, d.Client.Patch(t.Context(), d.Database, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"zones": null}}`))), "from the start")
}
