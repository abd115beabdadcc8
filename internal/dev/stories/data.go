package stories

// This file has the stories about claims, generated values and Jobs.

import (
	"slices"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func dataStories() []story {
	return []story{
		{name: "the pod of a claim that is being deleted stays", passes: both, tell: func(w *world) {
			w.start()
			w.Delete(get[corev1.PersistentVolumeClaim](w, "data-db-0"), background)
			w.settleWith(statefulset.ReasonClaimDeleting)
			w.edit(w.upgrade)
			w.settleWith(statefulset.ReasonClaimDeleting)
			w.requireSame("db-0")
			require.Equal(w.t, w.uids["data-db-0"], get[corev1.PersistentVolumeClaim](w, "data-db-0").UID)
		}},
		{name: "a claim that is deleted in the gap keeps its pod", passes: both, stops: true, tell: func(w *world) {
			w.start()
			w.edit(w.grow)
			w.enterGap()
			w.Delete(get[corev1.PersistentVolumeClaim](w, "data-db-2"), background)
			w.edit(w.upgrade)
			w.settleWith(statefulset.ReasonClaimDeleting)
			w.requireSame("db-2")
			require.NotNil(w.t, w.liveSet())
		}},
		{name: "a password outlasts being disabled", passes: childrenOnly, tell: switchesOffAndOn(false, func(w *world) { w.children[0].Disabled = true })},
		{name: "a password outlasts being left out", passes: childrenOnly, tell: switchesOffAndOn(false, func(w *world) { w.children = nil })},
		{name: "a password with Outlive outlasts being left out", passes: childrenOnly, tell: switchesOffAndOn(true, func(w *world) { w.children = nil })},
		{name: "a password is pruned when MayPruneData agrees", passes: childrenOnly, tell: func(w *world) {
			w.children, w.mayPruneData = []children.Child{credentials()}, true
			w.start()
			w.edit(func() { w.children = nil })
			w.settle()
			require.Nil(w.t, get[corev1.Secret](w, "credentials"))
		}},
		{name: "a password outlasts a cache that strips Secrets", passes: childrenOnly, tell: func(w *world) {
			w.children = []children.Child{credentials()}
			w.start()
			password := w.password()
			w.transform = func(o pass.Object) pass.Object {
				if secret, ok := o.(*corev1.Secret); ok {
					secret.Data = nil
				}
				return o
			}
			w.settle()
			w.edit(func() { w.children[0].Desired.SetLabels(map[string]string{"team": "a"}) })
			w.settle()
			require.Equal(w.t, password, w.password())
		}},
		{name: "a password that is lost under running pods is generated with a Warning", passes: keptOnly, tell: func(w *world) {
			w.children = []children.Child{credentials()}
			shop.UseSecret(&w.set.Spec.Template)
			w.start()
			password := w.password()
			w.Delete(get[corev1.Secret](w, "credentials"), background)
			w.settle()
			require.NotEqual(w.t, password, w.password())
			require.True(w.t, slices.ContainsFunc(w.events, func(e pass.Event) bool {
				return e.Reason == children.ReasonRegenerated && e.Type == corev1.EventTypeWarning
			}), w.events)
		}},
		{name: "a Job with a TTL of zero runs once", passes: childrenOnly, tell: func(w *world) {
			add(w, shop.Job(), children.Child{}).Spec.TTLSecondsAfterFinished = ptr.To[int32](0)
			w.createOwner()
			w.settle()
			require.Len(w.t, w.written("Create Job"), 1)
			require.Nil(w.t, get[batchv1.Job](w, "migrate").Spec.TTLSecondsAfterFinished)
		}},
		{name: "a Job never runs beside its predecessor", passes: childrenOnly, stops: true, tell: func(w *world) {
			job, mend := w.startLongJob()
			w.edit(func() { shop.SetImage(&job.Spec.Template, "migrate:2") })
			w.settleAs(children.ReasonStopping)
			require.Equal(w.t, []string{"migrate:1"}, w.images())
			w.afterPass = func() { require.LessOrEqual(w.t, w.runningPods(), 1) }
			mend()
			w.settle()
			require.Len(w.t, w.written("Create Job"), 2)
		}},
		{name: "a Job that was stopped for a change goes on after a revert", passes: childrenOnly, tell: func(w *world) {
			job, mend := w.startLongJob()
			w.edit(func() { shop.SetImage(&job.Spec.Template, "migrate:2") })
			w.settleAs(children.ReasonStopping)
			w.edit(func() { shop.SetImage(&job.Spec.Template, "migrate:1") })
			mend()
			w.settle()
			require.Empty(w.t, w.written("Delete Job"))
		}},
	}
}

func switchesOffAndOn(outlive bool, switchOff func(*world)) func(*world) {
	return func(w *world) {
		secret := credentials()
		secret.Outlive = outlive
		w.children = []children.Child{secret}
		w.start()
		password := w.password()
		w.edit(func() { switchOff(w) })
		w.settleWith(children.ReasonRetained)
		w.edit(func() { w.children = []children.Child{secret} })
		w.settle()
		require.Equal(w.t, password, w.password())
	}
}

// startLongJob returns a Job with Recreate whose pod neither completes nor ends before mend is called.
func (w *world) startLongJob() (job *batchv1.Job, mend func()) {
	job, mend = add(w, shop.Job(), children.Child{Recreate: true}), w.Inject(passtest.KeepsRunning, "migrate-*")
	w.createOwner()
	w.Settle(w.reconcile, func() bool { return w.runningPods() == 1 })
	return job, mend
}

func (w *world) runningPods() int {
	return len(slices.DeleteFunc(list[*corev1.Pod](w), func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning }))
}
