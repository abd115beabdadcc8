package stories

// This file has the stories in which an owner finds the objects of an earlier one.

import (
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

func restoreStories() []story {
	return slices.Concat(takingBack("a restore", (*world).restore), takingBack("a new owner", (*world).renewOwner), []story{
		{name: "a new owner prunes what is Disabled, and reports what is left out", passes: childrenOnly, tell: func(w *world) {
			add(w, config("disabled"), children.Child{})
			add(w, config("left-out"), children.Child{})
			w.start()
			w.children = w.children[:1]
			w.children[0].Disabled = true
			w.renewOwner()
			w.settleWith(children.ReasonRetained)
			require.Equal(w.t, []string{"ConfigMap disabled"}, w.written("Delete"))
		}},
		{name: "a new owner leaves what another controller has taken", passes: both, tell: func(w *world) {
			w.start()
			w.orphanOwner()
			other, set := &corev1.ConfigMap{ObjectMeta: w.named("other")}, w.liveSet()
			w.Create(other)
			w.Edit(set, func() {
				set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(other, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
			})
			w.upgrade()
			w.createOwner()
			w.settleAs(pass.ReasonNotOurs)
			w.requireSame()
			require.True(w.t, metav1.IsControlledBy(w.liveSet(), other))
		}},
		{name: "a new owner leaves a copy under another name", passes: childrenOnly, tell: func(w *world) {
			add(w, config("config"), children.Child{})
			w.start()
			copied := &corev1.ConfigMap{ObjectMeta: w.named("copy")}
			copied.Annotations = get[corev1.ConfigMap](w, "config").Annotations
			w.Create(copied)
			add(w, config("copy"), children.Child{})
			w.renewOwner()
			w.settleAs(pass.ReasonNotOurs)
			require.Equal(w.t, []string{"Patch ConfigMap config"}, w.writes)
		}},
		{name: "a new owner needs Adopt for a child with Outlive", passes: childrenOnly, tell: func(w *world) {
			w.children = []children.Child{credentials()}
			w.children[0].Outlive = true
			w.start()
			password := w.password()
			w.renewOwner()
			w.settleAs(pass.ReasonNotOurs)
			w.edit(func() { w.children[0].Adopt = true })
			w.settle()
			require.Equal(w.t, password, w.password())
		}},
		{name: "a restore into another namespace takes nothing of the original", passes: both, tell: func(w *world) {
			w.finalizers = []string{finalizer}
			w.useCredentials()
			add(w, w.role(), children.Child{})
			w.start()
			other := newWorld(w.t, w.Cluster, w.pass)
			other.specs = w.specs
			other.restoreFrom(w.backUp())
			other.settleAs(pass.ReasonNotOurs)
			other.Delete(other.app(), background)
			other.finalize()
			require.Empty(w.t, other.written("Delete"))
			other.requireSame()
			w.settle()
			require.Empty(w.t, w.writes)
			w.requireSame()
		}},
	})
}

func takingBack(how string, renew func(*world)) []story {
	// keepsPassword returns the check that the Secret, if there is one, still has its value.
	keepsPassword := func(w *world) func() {
		if w.pass != Kept {
			return func() {}
		}
		password := w.password()
		return func() { require.Equal(w.t, password, w.password()) }
	}
	pinned := func(onUpdate bool) func(*world) {
		return func(w *world) {
			moveTags := w.pinTags(onUpdate)
			w.useCredentials()
			w.start()
			renew(w) // a restore goes through the webhook too
			moveTags()
			w.settle()
			w.edit(func() { w.setCPU("2") })
			w.settle()
			w.requireSame()
		}
	}
	return []story{
		{name: how + " restarts no pod and keeps the password", passes: both, stops: true, tell: func(w *world) {
			w.useCredentials()
			w.deleteClaimsWithTheSet()
			add(w, shop.Service("db"), children.Child{})
			w.start()
			w.edit(func() { w.setCPU("2") }) // so that the new owner has a lower generation than the old
			w.settle()
			check := keepsPassword(w)
			renew(w)
			w.settle()
			w.requireSame()
			check()
		}},
		{name: how + " in a replacement finishes it", passes: both, sample: []string{afterOrphan, afterCreate}, tell: func(w *world) {
			w.useCredentials()
			w.beginReplacement()
			check := keepsPassword(w)
			w.stopAt()
			renew(w)
			w.settle()
			w.requireGrown()
			check()
		}},
		{name: how + " in a rollout replaces each pod once", passes: both, sample: []string{"after Delete Pod db-1"}, tell: func(w *world) {
			w.useCredentials()
			w.start()
			w.edit(w.upgrade)
			w.stopAt()
			renew(w)
			w.settle()
			require.Equal(w.t, []string{"db-2", "db-1", "db-0"}, w.deletedPods())
		}},
		{name: how + " under a partition keeps the old revision", passes: both, tell: func(w *world) {
			w.start()
			w.edit(func() { w.setPartition(2); w.upgrade() })
			w.settle()
			renew(w)
			w.settle()
			w.requireSame()
			w.evict("db-0")
			w.settle()
			require.Equal(w.t, []string{"db:1", "db:1", "db:2"}, w.images())
		}},
		{name: how + " restarts no pod behind a webhook that pins tags on creation", passes: both, tell: pinned(false)},
		{name: how + " restarts no pod behind a webhook that pins tags on every write", passes: both, tell: pinned(true)},
		{name: how + " in the gap restarts no pod behind a webhook that pins tags", passes: both, tell: func(w *world) {
			moveTags := w.pinTags(true)
			w.beginReplacement()
			w.enterGap()
			moveTags()
			renew(w)
			w.settle()
			w.requireGrown()
		}},
	}
}
