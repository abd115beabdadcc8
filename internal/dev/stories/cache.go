package stories

// This file has the stories in which the operator's cache lags, or lacks a kind.

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func cacheStories() []story {
	stories := []story{
		{name: "old pods in the cache bring no early Ready or wave after a scale-down and back", passes: both, lastReady: true, tell: func(w *world) {
			w.start()
			release := w.freeze(podKind)
			w.edit(func() { w.setReplicas(2) })
			w.until(func() bool { return w.pod("db-2") == nil })
			w.requireHeldBack(func() { w.setReplicas(3) }, release, w.Inject(passtest.Unready, "db-2"))
		}},
		{name: "old pods in the cache bring no early Ready or wave after a revert", passes: both, lastReady: true, tell: func(w *world) {
			w.start()
			release := w.freeze(podKind)
			w.edit(w.upgrade)
			w.untilWritten("Delete Pod db-2")
			w.requireHeldBack(func() { w.setImage("db:1") }, release, w.Inject(passtest.Unready, "db-2"))
		}},
		{name: "an old set in the cache brings no early Ready after a revert", passes: both, lastReady: true, tell: func(w *world) {
			w.start()
			release := w.freeze(setKind)
			w.edit(w.upgrade)
			w.until(func() bool { return w.liveSet().Spec.Template.Spec.Containers[0].Image == "db:2" })
			w.afterPass = w.requireReadyIsTrue
			w.edit(func() { w.setImage("db:1") })
			w.idle()
			release()
			w.settle()
		}},
		{name: "old pods in the cache break no budget after a bad image and a revert", passes: both, lastReady: true, tell: func(w *world) {
			w.set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			w.start()
			release := w.freeze(podKind)
			w.Inject(passtest.CrashingImage, "db:2")
			w.edit(w.upgrade)
			w.untilWritten("Delete Pod db-2")
			w.Rest()
			w.edit(func() { w.setImage("db:3") })
			mend := w.Inject(passtest.Unready, "db-2")
			w.Advance(90 * time.Second)
			w.idle()
			w.requireSame("db-0", "db-1")
			w.edit(func() { w.setImage("db:1") })
			w.idle()
			mend()
			release()
			w.settle()
			w.requireSame("db-0", "db-1")
		}},
		{name: "a lost revision below the partition is a Problem that costs no calls", passes: both, lastReady: true, tell: func(w *world) {
			w.start()
			w.edit(func() { w.setPartition(2); w.upgrade() })
			w.settle()
			w.Delete(get[appsv1.ControllerRevision](w, w.pod("db-0").Labels[appsv1.StatefulSetRevisionLabel]), background)
			pod := w.pod("db-1") // the StatefulSet controller watches no revisions, and finds out with a pod's next change
			w.Edit(pod, func() { pod.Labels["team"] = "a" })
			w.settleWith(statefulset.ReasonRevisionLost)
			calls := len(w.calls)
			_, err := w.reconcile()
			require.NoError(w.t, err)
			require.Empty(w.t, w.calls[calls:])
			w.requireSame("db-0", "db-1")
		}},
		{name: "old revisions in the cache leave none when the owner is deleted in the gap", passes: both, lastReady: true, tell: func(w *world) {
			w.finalizers = []string{finalizer}
			w.deleteClaimsWithTheSet()
			w.start()
			w.freeze(revisionKind)
			w.edit(func() { w.setCPU("2"); w.grow() })
			w.enterGap()
			w.Delete(w.app(), background)
			w.requireCollected()
		}},
		{name: "pods that are never listed are a Problem", passes: both, lastReady: true, tell: func(w *world) {
			w.freeze(podKind)
			w.createOwner()
			w.idle()
			w.Advance(10 * time.Minute)
			w.settleWith(statefulset.ReasonNotListed)
			require.Empty(w.t, w.deletedPods())
		}},
		{name: "a child in another namespace that the cache never showed goes with the owner", passes: childrenOnly, lastReady: true, tell: func(w *world) {
			w.finalizers = []string{finalizer}
			far := config("far")
			w.start()
			w.freeze("ConfigMap")
			w.edit(func() { add(w, far, children.Child{}).Namespace = w.Namespace() })
			w.untilWritten("Create ConfigMap")
			w.edit(func() { w.children[0].Disabled = true })
			w.Delete(w.app(), background)
			w.finalize()
			require.False(w.t, w.Get(far))
		}},
	}
	for _, kind := range []string{"App", setKind, podKind, claimKind, revisionKind, "Secret"} {
		passes := map[bool][]Pass{false: both, true: keptOnly}[kind == "Secret"]
		stories = append(stories, story{name: "a cache of " + kind + " that stands still in a rollout does no harm", passes: passes, lastReady: true, tell: func(w *world) {
			w.setReplicas(2)
			w.useCredentials()
			w.start()
			w.edit(func() {
				w.upgrade()
				w.grow()
				for _, child := range w.children {
					child.Desired.SetLabels(map[string]string{"team": "a"})
				}
			})
			release := w.freeze(kind)
			w.afterPass = func() {
				w.requireReadyIsTrue()
				require.True(w.t, isAvailable(w.pod("db-0")) || isAvailable(w.pod("db-1")), "both pods are down")
			}
			w.idle()
			release()
			w.settle()
			require.Equal(w.t, []string{"db-1", "db-0"}, w.deletedPods())
			w.requireSame("data-db-0", "data-db-1")
		}})
	}
	return stories
}

// requireHeldBack makes an edit, which also adds a Job of a later wave, while db-2 is down and the cache does not show it.
func (w *world) requireHeldBack(edit, release, mend func()) {
	w.edit(func() { edit(); add(w, shop.Job(), children.Child{Wave: 1}) })
	w.afterPass = func() {
		require.False(w.t, w.isReady(), "Ready is early")
		require.Empty(w.t, w.written("Create Job"), "the wave is early")
	}
	w.idle()
	w.afterPass = nil
	release()
	mend()
	w.settle()
	w.requireSame("db-0", "db-1")
}

func isAvailable(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// requireReadyIsTrue holds a Ready that is True to what the server has.
func (w *world) requireReadyIsTrue() {
	if w.outcome.Ready.Reason != pass.ReasonReady {
		return
	}
	set, image := w.liveSet(), w.set.Spec.Template.Spec.Containers[0].Image
	require.NotNil(w.t, set, "Ready is early")
	require.Equal(w.t, image, set.Spec.Template.Spec.Containers[0].Image, "Ready is early")
	for _, name := range []string{"db-0", "db-1", "db-2"}[:*w.set.Spec.Replicas] {
		pod, claim := w.pod(name), get[corev1.PersistentVolumeClaim](w, "data-"+name)
		require.True(w.t, isAvailable(pod), "Ready is early for %s", name)
		require.Equal(w.t, image, pod.Spec.Containers[0].Image, "Ready is early for %s", name)
		require.Equal(w.t, sizeOf(&w.set.Spec.VolumeClaimTemplates[0]), claim.Status.Capacity.Storage().String(), "Ready is early for %s", claim.Name)
	}
}
