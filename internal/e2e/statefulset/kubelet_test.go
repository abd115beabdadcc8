package statefulset_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func onNode(t *testing.T, replicas int32) *world {
	c := cluster.Shared(t)
	node := c.Node(t).Name
	w := newSite(t, c).newWorld(t, replicas)
	w.node, w.desired.Spec.Template.Spec.NodeName = node, node
	w.desired.Spec.PodManagementPolicy = "Parallel"
	return w
}

func (w *world) containerIDs() (ids []string) {
	for _, pod := range w.pods() {
		require.Zero(w.t, pod.Status.ContainerStatuses[0].RestartCount)
		ids = append(ids, pod.Status.ContainerStatuses[0].ContainerID)
	}
	return ids
}

func TestMoreCPUAndALargerClaimOnAKubelet(t *testing.T) {
	w := onNode(t, 3)
	w.desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled = "Delete"
	uids := w.start()
	containers := w.containerIDs()
	w.edit()
	w.settle()
	w.requireEdited(uids)
	require.Equal(t, containers, w.containerIDs())
	for _, pod := range w.pods() {
		require.Equal(t, "20m", pod.Status.ContainerStatuses[0].AllocatedResources.Cpu().String())
	}

	t.Log("again, with a stop after every write and caches that lag apart")
	w.setCPU("30m")
	w.setSize(0, "3Gi")
	w.lagApart(1)
	w.stopAfter(w.writes + 1)
	w.until("the edit is made", func(r statefulset.Result) bool {
		w.stopAfter(w.writes + 1)
		return r.Ready.Reason == pass.ReasonReady
	})
	w.intercept = nil
	w.settle()
	require.Equal(t, []string{"30m", "30m", "30m"}, w.cpus())
	require.Equal(t, []string{"3Gi"}, sizes(w.set().Spec.VolumeClaimTemplates))
	require.Equal(t, containers, w.containerIDs())
	w.requireWhole(uids)
}

func TestAnInfeasibleResizeOnAKubelet(t *testing.T) {
	w := onNode(t, 1)
	var asked corev1.ResourceList
	w.request.Fits = func(_ *corev1.Pod, requests corev1.ResourceList) bool { asked = requests; return false }
	uids := w.start()
	w.setCPU("500")
	w.until("the caller is asked", func(r statefulset.Result) bool { return asked != nil && r.Ready.Reason == "Infeasible" })
	require.Equal(t, "500", asked.Cpu().String())
	w.setCPU("10m")
	w.settle()
	w.requireWhole(uids)
}
