package stories

// This file has the stories of a database whose members are prepared before they are disrupted.

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// members is the database, as the hooks see it. A member is unready from its Before until its After, and Before says
// done only once that shows.
type members struct {
	w        *world
	prepared map[string]func() // ends the maintenance
	log      []string          // each disruption, when its Before is first called
	stalled  string            // the member whose Before never says done
	tooLate  bool
}

func (w *world) useHooks() *members {
	m := &members{w: w, prepared: map[string]func(){}}
	w.request.Before, w.request.After = m.before, m.after
	return m
}

func (m *members) before(d statefulset.Disruption) error {
	name := d.Pod.Name
	if m.prepared[name] == nil {
		m.prepared[name], m.log = m.w.Inject(passtest.Unready, name), append(m.log, d.Kind.String()+" "+name)
	}
	if name == m.stalled || slices.ContainsFunc(d.Pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Ready }) {
		return pass.Wait("it is being drained", time.Second)
	}
	return nil
}

func (m *members) after(d statefulset.Disruption) error {
	if d.CalledOff && m.tooLate {
		return statefulset.ErrTooLate
	}
	if end := m.prepared[d.Pod.Name]; end != nil {
		end()
		delete(m.prepared, d.Pod.Name)
	}
	return nil
}

// requireLog also says that each Before has had its After.
func (m *members) requireLog(disruptions ...string) {
	m.w.t.Helper()
	require.Equal(m.w.t, disruptions, m.log)
	require.Empty(m.w.t, m.prepared)
}

func (w *world) setRetention(whenDeleted, whenScaled appsv1.PersistentVolumeClaimRetentionPolicyType) {
	w.set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: whenDeleted, WhenScaled: whenScaled}
}

func (w *world) disable() { w.kept.Disabled = true }
func (w *world) enable()  { w.kept.Disabled = false }

// budget creates a PodDisruptionBudget for the set's pods, and returns when it has been counted.
func (w *world) budget(maxUnavailable int32) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: w.named("db"), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: w.set.Spec.Selector, MaxUnavailable: ptr.To(intstr.FromInt32(maxUnavailable)),
	}}
	w.Create(budget)
	w.Await(func() bool { return w.Get(budget) && budget.Status.CurrentHealthy == *w.set.Spec.Replicas })
	return budget
}

func (w *world) startAt(ordinal int32) {
	w.set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: ordinal}
}

func memberStories() []story {
	return []story{
		{name: "a set that is wanted again while a drained pod ends keeps that pod's claim", passes: keptOnly, tell: func(w *world) {
			m := w.useHooks()
			w.setReplicas(1)
			w.setRetention("Retain", "Delete")
			w.start()
			mend := w.Inject(passtest.KeepsRunning, "db-0")
			w.edit(w.disable)
			w.until(func() bool { return w.pod("db-0").DeletionTimestamp != nil })
			w.edit(w.enable)
			w.idle()
			mend()
			w.settle()
			m.requireLog("Remove db-0")
			w.requireSame("data-db-0")
			require.EqualValues(w.t, "Delete", w.liveSet().Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled)
		}},
		{name: "a set that is wanted again too late for a drain keeps that pod's claim", passes: keptOnly, tell: func(w *world) {
			m := w.useHooks()
			w.setReplicas(1)
			w.setRetention("Retain", "Delete")
			w.start()
			m.stalled, m.tooLate = "db-0", true
			w.edit(w.disable)
			w.settleAs(statefulset.ReasonPreparing)
			w.edit(w.enable)
			m.stalled = ""
			w.settle()
			m.requireLog("Remove db-0")
			w.requireSame("data-db-0")
		}},
		{name: "a change to Retain while a set is emptied also keeps the claims of pods that are gone", passes: keptOnly, stops: true, tell: func(w *world) {
			m := w.useHooks()
			w.setReplicas(2)
			w.setRetention("Delete", "Delete")
			w.start()
			m.stalled = "db-0"
			w.edit(w.disable)
			w.until(func() bool { return len(m.log) == 2 })
			w.edit(func() { w.setRetention("Retain", "Delete") })
			m.stalled = ""
			w.settle()
			m.requireLog("Remove db-1", "Remove db-0")
			w.requireSame("data-db-0", "data-db-1")
		}},
		{name: "no more pods are prepared than a disruption budget lets go", passes: keptOnly, tell: func(w *world) {
			m := w.useHooks()
			w.request.Evict, w.set.Spec.PodManagementPolicy = true, appsv1.ParallelPodManagement
			w.set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: ptr.To(intstr.FromInt32(2))}
			w.setReplicas(2)
			w.start()
			w.budget(1)
			w.edit(w.upgrade)
			w.settle()
			m.requireLog("Replace db-1", "Replace db-0")
			require.Equal(w.t, []string{"db-1", "db-0"}, w.written("Evict Pod "))
		}},
		{name: "a prepared pod does not wait for a budget that needs a pod which it holds up", passes: keptOnly, tell: func(w *world) {
			m := w.useHooks()
			w.request.Evict = true
			w.setReplicas(2)
			w.start()
			budget := w.budget(1)
			m.stalled = "db-0"
			w.edit(w.upgrade)
			w.settleAs(statefulset.ReasonPreparing)
			w.Delete(w.pod("db-1"), background)
			w.Await(func() bool { return w.pod("db-1") == nil && w.Get(budget) && budget.Status.CurrentHealthy == 0 })
			m.stalled = ""
			w.settle()
			m.requireLog("Replace db-1", "Replace db-0")
		}},
		{name: "a higher first ordinal removes an unready pod that holds up the new one", passes: keptOnly, tell: func(w *world) {
			m := w.useHooks()
			w.setReplicas(1)
			w.start()
			w.Inject(passtest.Unready, "db-0")
			w.settleAs("NotReady")
			w.edit(func() { w.startAt(1) })
			w.settle()
			m.requireLog("Remove db-0")
			w.requireSame("data-db-0")
		}},
		{name: "a new service name with fewer replicas replaces only the pods that stay", passes: keptOnly, tell: func(w *world) {
			m := w.useHooks()
			w.request.Recreate = true
			w.setReplicas(2)
			w.setRetention("Delete", "Retain")
			w.start()
			w.edit(func() { w.set.Spec.ServiceName = "members"; w.setReplicas(1) })
			w.settle()
			m.requireLog("Remove db-1", "Replace db-0")
			w.requireSame("data-db-0", "data-db-1")
			require.Equal(w.t, "members", w.pod("db-0").Spec.Subdomain)
		}},
	}
}
