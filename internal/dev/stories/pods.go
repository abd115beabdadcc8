package stories

// This file has the stories in which a pod must keep running, or come back as it was.

import (
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

func vetoes(name string) func(*corev1.Pod, rollout.Action, []*corev1.Pod) string {
	return func(pod *corev1.Pod, _ rollout.Action, _ []*corev1.Pod) string {
		return map[bool]string{true: "it is the primary"}[pod.Name == name]
	}
}

func podStories() []story {
	return []story{
		{name: "a new image replaces each pod once, and ends at the current revision", passes: both, stops: true, tell: func(w *world) {
			w.start()
			w.edit(w.upgrade)
			w.settle()
			require.Equal(w.t, []string{"db-2", "db-1", "db-0"}, w.deletedPods())
			status := w.liveSet().Status
			require.Equal(w.t, status.UpdateRevision, status.CurrentRevision)
		}},
		{name: "a resize with a larger claim restarts no pod, and ends at the current revision", passes: both, stops: true, tell: func(w *world) {
			w.start()
			w.edit(func() { w.setCPU("2"); w.grow() })
			w.settle()
			w.requireGrown()
			status := w.liveSet().Status
			require.Equal(w.t, status.UpdateRevision, status.CurrentRevision)
		}},
		{name: "a revert between two calls of a resize with a larger claim restarts no pod", passes: both, sample: []string{afterOrphan}, tell: func(w *world) {
			w.setReplicas(2)
			w.start()
			w.edit(func() { w.setCPU("2"); w.grow() })
			w.stopAt()
			w.edit(func() { w.setCPU("1"); shop.SetStorage(w.set, "1Gi") })
			w.Settle(w.reconcile, func() bool { // what has grown stays so
				reverted := w.pod("db-0").Spec.Containers[0].Resources.Requests.Cpu().String() == "1"
				return reverted && (w.isReady() || w.outcome.Ready.Reason == "Shrink")
			})
			w.requireSame()
			w.edit(w.grow)
			w.settle()
			w.requireGrown()
		}},
		{name: "an emptyDir in place of a claim template is held back whole", passes: both, tell: func(w *world) {
			w.start()
			w.edit(func() {
				w.set.Spec.VolumeClaimTemplates = nil
				w.set.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
			})
			w.settleAs(pass.ReasonImmutable)
			w.requireSame()
			require.Empty(w.t, w.liveSet().Spec.Template.Spec.Volumes)
		}},
		{name: "a pod that is evicted before its turn under a partition does not fall back", passes: both, tell: func(w *world) {
			w.start()
			w.edit(func() { w.setPartition(1); w.upgrade() })
			w.settle()
			w.request.Veto = vetoes("db-1")
			w.edit(func() { w.setCPU("2") })
			w.settleAs(string(rollout.ReasonVetoed))
			w.evict("db-1")
			require.Equal(w.t, "db:2", w.pod("db-1").Spec.Containers[0].Image)
			w.request.Veto = nil
			w.settle()
			w.evict("db-0")
			w.settle()
			require.Equal(w.t, []string{"db:1", "db:2", "db:2"}, w.images())
		}},
		{name: "a pod below the partition that is evicted in the gap comes back as it was", passes: both, stops: true, tell: func(w *world) {
			w.start()
			w.edit(func() { w.setPartition(2); w.upgrade() })
			w.settle()
			w.noteUIDs()
			w.edit(w.grow)
			w.enterGap()
			w.Delete(w.pod("db-0"), background)
			w.Await(func() bool { return w.pod("db-0") == nil })
			w.settle()
			w.requireSame("db-1", "db-2")
			w.evict("db-1")
			w.settle()
			require.Equal(w.t, []string{"db:1", "db:1", "db:2"}, w.images())
		}},
		{name: "a scale-down that is called off under a partition gives Kubernetes no pod to replace", passes: both, tell: func(w *world) {
			w.setReplicas(5)
			w.setPartition(1)
			mend := w.Inject(passtest.KeepsRunning, "db-4")
			w.start()
			w.edit(func() { w.setCPU("2"); w.setReplicas(3) })
			w.idle()
			require.NotNil(w.t, w.pod("db-4").DeletionTimestamp)
			w.edit(func() { w.setReplicas(5) })
			w.until(func() bool { return *w.liveSet().Spec.Replicas == 5 })
			w.Rest()
			mend()
			w.Await(func() bool { pod := w.pod("db-4"); return pod != nil && pod.UID != w.uids["db-4"] })
			w.Rest()
			w.requireSame("db-0", "db-1", "db-2", "db-3")
			w.settle()
			w.requireSame("db-0", "db-1", "db-2", "db-3")
		}},
		{name: "an older copy of the owner rolls nothing back", passes: both, lastReady: true, tell: func(w *world) {
			w.start()
			release := w.freeze("App")
			old := w.frozen["App"]
			release()
			w.edit(w.upgrade)
			w.settle()
			w.writes, w.frozen["App"] = nil, old
			w.idle()
			require.Empty(w.t, w.writes)
			release()
			w.settle()
		}},
	}
}
