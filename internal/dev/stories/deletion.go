package stories

// This file has the stories in which the owner or its StatefulSet is deleted.

import (
	"slices"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

const (
	afterOrphan  = "after Orphan StatefulSet db"
	beforeCreate = "before Create StatefulSet db"
	afterCreate  = "after Create StatefulSet db"
)

// beginReplacement asks for larger claims of a set that takes its claims with it. Two pods show all that three would.
func (w *world) beginReplacement(finalizers ...string) {
	w.finalizers = finalizers
	w.setReplicas(2)
	w.deleteClaimsWithTheSet()
	w.start()
	w.edit(w.grow)
}

// requireOrphaned ends an orphaning deletion, and lets a new owner finish the replacement.
func (w *world) requireOrphaned() {
	w.finalize()
	w.requireSame()
	w.createOwner()
	w.settle()
	w.requireGrown()
}

// requireCollected waits until the namespace has nothing of the owner's.
func (w *world) requireCollected() {
	w.finalize()
	w.Await(w.isEmpty)
}

func (w *world) isEmpty() bool {
	return !slices.ContainsFunc(list[pass.Object](w), func(o pass.Object) bool { return o.GetName() != "kube-root-ca.crt" })
}

func deletionStories() []story {
	return []story{
		{name: "a claim grows, and the pods run on through the gap", passes: both, stops: true, tell: func(w *world) {
			w.beginReplacement()
			w.settle()
			w.requireGrown()
			require.Len(w.t, w.written("Orphan"), 1)
		}},
		{name: "an owner that is orphaned between two calls of a replacement leaves all", passes: both, sample: []string{afterOrphan, beforeCreate}, tell: func(w *world) {
			w.beginReplacement()
			w.at(w.orphanOwner)
			w.requireOrphaned()
		}},
		{name: "an orphaning that races with a replacement leaves all", passes: both, sample: []string{beforeCreate, afterCreate}, tell: func(w *world) {
			w.beginReplacement()
			w.at(func() { w.Delete(w.app(), orphan) })
			w.requireOrphaned()
		}},
		{name: "an owner with a finalizer that is orphaned in a replacement leaves all", passes: both, sample: []string{beforeCreate}, tell: func(w *world) {
			w.beginReplacement(finalizer)
			w.at(w.orphanOwner)
			w.requireOrphaned()
		}},
		{name: "an owner with a finalizer that is deleted in a replacement leaves nothing", passes: both, sample: []string{afterOrphan, afterCreate}, tell: func(w *world) {
			w.beginReplacement(finalizer)
			w.at(func() { w.Delete(w.app(), background) })
			w.requireCollected()
		}},
		{name: "an owner that is deleted while its operator is down in a replacement leaves nothing", passes: both, sample: []string{afterOrphan, afterCreate}, tell: func(w *world) {
			w.beginReplacement()
			w.stopAt()
			w.Delete(w.app(), background)
			w.requireCollected()
		}},
		{name: "an owner that is deleted between two calls of a replacement leaves no pod and no data", passes: both, sample: []string{beforeCreate}, tell: func(w *world) {
			w.beginReplacement()
			w.at(func() { w.Rest(); w.Delete(w.app(), background); w.Rest() })
			w.finalize()
			// A set that is created just too late may make an empty claim before it is collected.
			w.Await(func() bool {
				for _, claim := range list[*corev1.PersistentVolumeClaim](w) {
					if claim.UID != w.uids[claim.Name] && claim.DeletionTimestamp == nil {
						w.Delete(claim, background)
					}
				}
				return w.isEmpty()
			})
		}},
		{name: "an owner that is deleted in the gap leaves the claims that are to be retained", passes: both, stops: true, tell: func(w *world) {
			w.start()
			w.edit(w.grow)
			w.enterGap()
			w.Delete(w.app(), background)
			w.finalize()
			w.Await(func() bool { return len(list[*corev1.Pod](w))+len(list[*appsv1.ControllerRevision](w)) == 0 })
			w.requireSame("data-db-0", "data-db-1", "data-db-2")
		}},
		{name: "a new set that is deleted in the foreground is made again", passes: both, stops: true, tell: func(w *world) {
			w.beginReplacement()
			w.untilWritten("Create StatefulSet")
			w.Rest()
			require.True(w.t, metav1.IsControlledBy(w.pod("db-0"), w.liveSet()))
			w.Delete(w.liveSet(), foreground)
			w.settle()
			w.requireSame("data-db-0", "data-db-1")
			require.Len(w.t, w.written("Create StatefulSet"), 2)
		}},
		{name: "an orphaning deletion leaves a ClusterRole", passes: childrenOnly, tell: func(w *world) {
			w.startWithRole()
			w.Delete(w.app(), orphan)
			w.finalize()
			require.Empty(w.t, w.written("Delete"))
			require.True(w.t, w.Get(w.role()))
		}},
		{name: "an orphaning that is over before the operator looks leaves a ClusterRole", passes: childrenOnly, tell: func(w *world) {
			w.startWithRole()
			w.orphanOwner()
			w.finalize()
			require.Empty(w.t, w.written("Delete"))
			require.True(w.t, w.Get(w.role()))
		}},
		{name: "an ordinary deletion takes a ClusterRole", passes: childrenOnly, tell: func(w *world) {
			w.startWithRole()
			w.Delete(w.app(), background)
			w.requireCollected()
			require.False(w.t, w.Get(w.role()))
		}},
	}
}

func (w *world) startWithRole() {
	w.finalizers = []string{finalizer}
	add(w, config("config"), children.Child{})
	add(w, w.role(), children.Child{})
	w.start()
}
