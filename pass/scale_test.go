package pass_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func retention(set *appsv1.StatefulSet, whenDeleted, whenScaled appsv1.PersistentVolumeClaimRetentionPolicyType) *appsv1.StatefulSet {
	set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: whenDeleted, WhenScaled: whenScaled}
	return set
}

func startingAt(ordinal int32, set *appsv1.StatefulSet) *appsv1.StatefulSet {
	set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: ordinal}
	return set
}

// inPairs lets two pods be unavailable.
func inPairs(set *appsv1.StatefulSet, policy appsv1.PodManagementPolicyType) *appsv1.StatefulSet {
	set.Spec.PodManagementPolicy = policy
	set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: ptr.To(intstr.FromInt32(2))}
	return set
}

func TestScalingDown(t *testing.T) {
	// tooLate has begun to remove one of two pods, and After has refused to call that off.
	tooLate := func(t *testing.T, c *passtest.Cluster, ordinals *appsv1.StatefulSetOrdinals) *fleet {
		set := zone("a", 2)
		set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		f := newFleet(t, c, set).start()
		f.before, f.after = notYet, func(d statefulset.Disruption) error { return map[bool]error{true: statefulset.ErrTooLate}[d.CalledOff] }
		set.Spec.Ordinals = ordinals
		f.scale(1)
		f.rest(statefulset.ReasonPreparing)
		set.Spec.Ordinals = nil
		f.scale(2)
		f.rest(statefulset.ReasonPreparing)
		return f
	}
	scenarios(t, map[string]func(*testing.T, *passtest.Cluster){
		"one member after another is drained, to the end": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 4)).start()
			f.after = func(d statefulset.Disruption) error {
				assert.False(t, c.Get(&corev1.Pod{ObjectMeta: shop.Named(d.Pod.Name)}), "it is gone")
				assert.NotEmpty(t, d.Pod.UID)
				return nil
			}
			f.scale(1)
			f.settle()
			f.requireLog(around(remove, "a-3", "a-2", "a-1")...)
		},
		"a veto alone is asked for each": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3)).start()
			f.choices = statefulset.Request{Veto: func(pod *corev1.Pod, _ rollout.Action, _ []*corev1.Pod) string {
				return map[string]string{"a-1": "it holds data"}[pod.Name]
			}}
			f.scale(1)
			f.rest("Vetoed")
			assert.Equal(t, "a-0=db:1/1 a-1=db:1/1", f.pods())
			f.setImage("db:2")
			f.rest("Vetoed")
			assert.Equal(t, "a-0=db:2/1 a-1=db:1/1", f.pods(), "the pods that stay are updated meanwhile")
		},
		"without either, Kubernetes scales at once": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3)).start()
			f.choices = statefulset.Request{}
			f.start().scale(1)
			f.settle()
			assert.Len(t, slices.DeleteFunc(c.TakeCalls(), func(r passtest.Request) bool { return r.Verb != pass.Patch }), 1)
		},
		"an autoscaler's replicas are left to it": func(t *testing.T, c *passtest.Cluster) {
			f, live := newFleet(t, c, zone("a", 1)), zone("a", 1)
			f.choices.Options = []specdiff.Option{specdiff.Ignore("spec.replicas")}
			f.start()
			for _, replicas := range []int32{3, 2} {
				c.Edit(live, func() { live.Spec.Replicas = &replicas })
				f.settle()
			}
			assert.Equal(t, "a-0=db:1/1 a-1=db:1/1", f.pods())
			f.requireLog()
		},
		"a higher first ordinal adds pods first, and then removes the lowest": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3)).start()
			f.before = func(statefulset.Disruption) error {
				assert.True(t, c.Get(podOf("a", 4)))
				return nil
			}
			f.editAll(func(set *appsv1.StatefulSet) { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 2} })
			f.settle()
			f.requireLog(around(remove, "a-0", "a-1")...)
			assert.Equal(t, "a-2=db:1/1 a-3=db:1/1 a-4=db:1/1", f.pods())
		},
		"ordinals far away make no pod in between": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.editAll(func(set *appsv1.StatefulSet) { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 7} })
			f.settle()
			f.requireLog(around(remove, "a-0")...)
			assert.Len(t, f.uids(), 3, "one pod and two claims")
		},
		"a preparation holds for one pod and one disruption": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			for _, replicas := range []int32{1, 2, 1} {
				f.scale(replicas)
				f.settle()
			}
			f.requireLog(around(remove, "a-1", "a-1")...)
		},
		"a pod that is evicted while it is drained is prepared anew": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			first := f.uids()["a-1"]
			f.before = func(d statefulset.Disruption) error {
				assert.False(t, d.Broken)
				return map[bool]error{true: notYet(d)}[d.Pod.UID == first || !isServing(d.Pod)]
			}
			f.scale(1)
			f.rest(statefulset.ReasonPreparing)
			c.Delete(podOf("a", 1), metav1.DeletePropagationBackground)
			f.settle()
			f.requireLog(around(remove, "a-1")...)
		},
		"under OrderedReady it begins only when the lower pods are available": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3)).start()
			mend := c.Inject(passtest.Unready, "a-0")
			f.rest("NotReady")
			f.scale(2)
			f.rest("Order")
			assert.Contains(t, f.last.Ready.Message, "a-0 is not available")
			f.requireLog()
			mend()
			f.settle()
		},
		"a revert calls it off": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			uids := f.uids()
			f.before = notYet
			f.scale(1)
			f.rest(statefulset.ReasonPreparing)
			f.scale(2)
			f.settle()
			f.requireLog("Before Remove a-1", "After Remove a-1 called off")
			assert.Equal(t, uids, f.uids())
		},
		"unless it is too late, and the replicas rise only after After": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			f.before = notYet
			f.scale(1)
			f.rest(statefulset.ReasonPreparing)
			f.before, f.after = nil, func(d statefulset.Disruption) error {
				return map[bool]error{true: statefulset.ErrTooLate, false: notYet(d)}[d.CalledOff]
			}
			f.scale(3)
			f.rest(statefulset.ReasonFinishing)
			assert.Equal(t, "a-0=db:1/1", f.pods())
			f.after = nil
			f.settle()
			f.requireLog("Before Remove a-1", "After Remove a-1 called off", "Before Remove a-1", "After Remove a-1")
			assert.Equal(t, "a-0=db:1/1 a-1=db:1/1 a-2=db:1/1", f.pods())
		},
		"one that has begun at the lowest ordinal ends before another begins at the highest": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3)).start()
			f.before = notYet
			f.editAll(func(set *appsv1.StatefulSet) { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1} })
			f.scale(2)
			f.rest(statefulset.ReasonPreparing)
			f.before = nil
			f.scale(1)
			f.settle()
			f.requireLog(around(remove, "a-0", "a-2")...)
		},
		"a scale-up that has failed can be taken back": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			c.Inject(passtest.Unschedulable, "a-1")
			f.scale(3)
			f.rest("NotReady")
			f.scale(1)
			f.settle()
			f.requireLog("Before Remove a-1 broken", "After Remove a-1")
		},
		"also one whose pod the server refuses": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			c.Hook(func(r passtest.Request) error {
				_, isPod := r.Object.(*corev1.Pod)
				return map[bool]error{true: apierrors.NewBadRequest("no room")}[isPod && r.Old == nil && r.Verb != pass.Get]
			})
			f.scale(2)
			f.rest("NotReady")
			f.scale(1)
			f.settle()
			f.requireLog("Before Remove a-1 broken", "After Remove a-1")
		},
		"a revert does not call off the removal of a pod that is going": func(t *testing.T, c *passtest.Cluster) {
			f, end := newFleet(t, c, zone("a", 2)).start(), c.Inject(passtest.KeepsRunning, "a-1")
			f.scale(1)
			f.rest("Terminating")
			f.scale(2)
			f.rest("Terminating")
			end()
			f.settle()
			f.requireLog(around(remove, "a-1")...)
		},
		"the next removal waits until that pod is gone, also with only a veto": func(t *testing.T, c *passtest.Cluster) {
			f, live := newFleet(t, c, zone("a", 3)), zone("a", 0)
			f.choices = statefulset.Request{Veto: func(*corev1.Pod, rollout.Action, []*corev1.Pod) string { return "" }}
			f.start().scale(1)
			c.Inject(passtest.KeepsRunning, "a-2")
			f.rest("Order")
			assert.True(t, c.Get(live))
			assert.EqualValues(t, 2, *live.Spec.Replicas)
		},
		"it may be too late at the lowest ordinal too, and the pods above it stay and count": func(t *testing.T, c *passtest.Cluster) {
			f := tooLate(t, c, &appsv1.StatefulSetOrdinals{Start: 1})
			mend := c.Inject(passtest.Unready, "a-1")
			f.rest("Order")
			mend()
			f.before = nil
			f.settle()
			f.requireLog("Before Remove a-0", "After Remove a-0 called off", "Before Remove a-0", "After Remove a-0")
			assert.Equal(t, "a-0=db:1/1 a-1=db:1/1", f.pods())
		},
		"what is too late is past a veto": func(t *testing.T, c *passtest.Cluster) {
			f := tooLate(t, c, nil)
			f.before, f.choices.Veto = nil, func(*corev1.Pod, rollout.Action, []*corev1.Pod) string { return "it holds data" }
			f.settle()
		},
		"an operator that drops its hooks forgets what was open": func(t *testing.T, c *passtest.Cluster) {
			f := tooLate(t, c, nil)
			f.choices = statefulset.Request{}
			f.rest(pass.ReasonReady)
		},
		"none begins while the set cannot be written": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			refuse(c, pass.Patch, "a")
			f.scale(1)
			f.setImage("db:2")
			f.rest(pass.ReasonRefused)
			f.requireLog()
		},
		"a missing pod is not waited for above one that is not ready": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 3)).start()
			c.Inject(passtest.Unready, "a-1")
			f.rest("NotReady")
			c.Delete(podOf("a", 2), metav1.DeletePropagationBackground)
			f.rest("NotReady")
			f.scale(1)
			f.settle()
			f.requireLog("Before Remove a-2 broken", "After Remove a-2", "Before Remove a-1", "After Remove a-1")
		},
		"it waits for the disruption of a pod that stays": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			f.choices.Restart, f.before = func(pod string) string { return map[string]string{"a-0": "one"}[pod] }, notYet
			f.rest(statefulset.ReasonPreparing)
			f.scale(1)
			f.rest("Order")
			f.before = nil
			f.settle()
			f.requireLog(slices.Concat(around(replace, "a-0"), around(remove, "a-1"))...)
		},
		"and for the After of its own pod": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			f.choices.Restart, f.after = func(pod string) string { return map[string]string{"a-1": "one"}[pod] }, notYet
			f.rest(statefulset.ReasonFinishing)
			f.scale(1)
			f.rest(statefulset.ReasonFinishing)
			f.requireLog(around(replace, "a-1")...)
		},
		"a pod that is to go is not updated first": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			f.scale(1)
			f.setImage("db:2")
			f.settle()
			f.requireLog(slices.Concat(around(remove, "a-1"), around(replace, "a-0"))...)
		},
		"a Parallel set removes within its maxUnavailable": func(t *testing.T, c *passtest.Cluster) {
			set := zone("a", 3)
			set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			f := newFleet(t, c, set).start()
			c.Inject(passtest.Unready, "a-0")
			f.rest("NotReady")
			f.scale(2)
			f.rest("Order")
			f.requireLog()
			f.Edit(func() { inPairs(set, appsv1.ParallelPodManagement) })
			f.rest("NotReady")
			f.requireLog(around(remove, "a-2")...)
		},
		"no update begins beside a removal, whatever maxUnavailable allows": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, inPairs(zone("a", 2), appsv1.ParallelPodManagement)).start()
			f.before = notYet
			f.scale(1)
			f.setImage("db:2")
			f.rest(statefulset.ReasonPreparing)
			f.requireLog("Before Remove a-1")
		},
		"lower ordinals far away make none in between either": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, startingAt(7, zone("a", 1))).start()
			f.Edit(func() { startingAt(0, f.sets[0]) })
			f.settle()
			assert.Len(t, f.uids(), 3, "one pod and two claims")
		},
		"no pod is made for a first ordinal that is to have none": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, startingAt(1, zone("a", 1))).start()
			f.Edit(func() { f.sets[0] = zone("a", 0) })
			f.settle()
			f.requireLog(around(remove, "a-1")...)
		},
		"it stops at no replicas, also in the middle of a rollout": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.choices = statefulset.Request{Veto: func(*corev1.Pod, rollout.Action, []*corev1.Pod) string { return "" }}
			f.setImage("db:bad")
			f.rest("NotReady")
			f.scale(0)
			f.settle()
			assert.False(t, slices.ContainsFunc(c.TakeCalls(), func(r passtest.Request) bool { return apierrors.IsInvalid(r.Err) }))
		},
		"none begins while a pod that stays cannot be read": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 2)).start()
			refuse(c, pass.Get, "a-0")
			f.scale(1)
			f.rest(pass.ReasonRefused)
			f.requireLog()
		},
		"a pod that someone adds above one that is being drained goes first": func(t *testing.T, c *passtest.Cluster) {
			f, live := newFleet(t, c, zone("a", 2)).start(), zone("a", 0)
			f.before = notYet
			f.scale(1)
			f.rest(statefulset.ReasonPreparing)
			c.Edit(live, func() { *live.Spec.Replicas = 3 })
			f.rest(statefulset.ReasonPreparing)
			f.before = nil
			f.settle()
			assert.Equal(t, "a-0=db:1/1", f.pods())
		},
		"no veto is asked about a pod that has never run": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, zone("a", 1)).start()
			f.choices.Veto = func(pod *corev1.Pod, _ rollout.Action, _ []*corev1.Pod) string {
				return map[string]string{"a-2": "it does not answer"}[pod.Name]
			}
			c.Inject(passtest.Unschedulable, "a-1")
			f.scale(3)
			f.rest("NotReady")
			f.scale(1)
			f.settle()
		},
	})
}

func TestASetThatIsNoLongerWanted(t *testing.T) {
	withNeighbours := func(t *testing.T, c *passtest.Cluster, set *appsv1.StatefulSet) *fleet {
		f := newFleet(t, c, zone("b", 1), set)
		shop.UseConfig(&set.Spec.Template)
		f.others = []children.Child{{Desired: shop.Config("on")}, {Desired: shop.Service("db")}}
		f.start().others = nil
		return f
	}
	neighboursStay := func(c *passtest.Cluster) bool { return c.Get(shop.Config("")) && c.Get(shop.Service("db")) }
	all := map[string]func(*testing.T, *passtest.Cluster){
		"one that is left out stays with its Service and config, and is reported": func(t *testing.T, c *passtest.Cluster) {
			f := withNeighbours(t, c, zone("a", 2))
			f.Edit(func() { f.sets = f.sets[:1] })
			f.settle()
			assert.Equal(t, "a-0=db:1/1 a-1=db:1/1 b-0=db:1/1", f.pods())
			assert.True(t, neighboursStay(c))
			assert.Equal(t, []string{children.ReasonRetained}, reasonsOf(f.last.Problems))
		},
		"also in the middle of its replacement": func(t *testing.T, c *passtest.Cluster) {
			f := withNeighbours(t, c, zone("a", 2))
			revision := &appsv1.ControllerRevision{ObjectMeta: shop.Named("a-rev1")}
			c.Edit(revision, func() { revision.Annotations = nil }) // as if it were older than the Before, so that only the record tells
			f.Edit(func() { shop.SetStorage(f.sets[1], "2Gi") })
			c.Until(f.Reconcile, func() bool { return !c.Get(zone("a", 2)) })
			a := f.sets[1]
			f.Edit(func() { f.sets = f.sets[:1] })
			f.settle()
			assert.Equal(t, "a-0=db:1/1 a-1=db:1/1 b-0=db:1/1", f.pods())
			assert.True(t, c.Get(&appsv1.ControllerRevision{ObjectMeta: shop.Named("a-reconcilekit")}), "its record stays")
			assert.Contains(t, reasonsOf(f.last.Problems), children.ReasonRetained)
			f.Edit(func() { f.sets, f.disabled["a"] = append(f.sets, a), true })
			f.settle()
			f.requireLog(around(remove, "a-1", "a-0")...)
		},
		"one that is being emptied counts in its group": func(t *testing.T, c *passtest.Cluster) {
			f := withNeighbours(t, c, zone("a", 2))
			f.before = notYet
			f.Edit(func() { f.disabled["a"] = true })
			f.rest(statefulset.ReasonPreparing)
			f.setImage("db:2")
			f.rest(statefulset.ReasonPreparing)
			f.requireLog("Before Remove a-1")
		},
		"its claims stay if only the live set says Delete, also those that are scaled away": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, retention(zone("a", 2), "Delete", "Retain")).start()
			f.scale(1)
			f.settle()
			f.Edit(func() { f.disabled["a"], f.sets[0] = true, zone("a", 1) })
			f.settle()
			assert.Empty(t, f.pods())
			assert.Len(t, passtest.List[*corev1.PersistentVolumeClaim](c), 2)
		},
		"one that is wanted again too late keeps the claim of the pod that goes": func(t *testing.T, c *passtest.Cluster) {
			f := newFleet(t, c, retention(zone("a", 1), "Retain", "Delete")).start()
			claim := f.uids()["data-a-0"]
			f.before, f.after = notYet, func(d statefulset.Disruption) error { return map[bool]error{true: statefulset.ErrTooLate}[d.CalledOff] }
			f.Edit(func() { f.disabled["a"] = true })
			f.rest(statefulset.ReasonPreparing)
			f.Edit(func() { f.disabled["a"], f.before = false, nil })
			f.settle()
			assert.Equal(t, claim, f.uids()["data-a-0"])
		},
	}
	for whenDeleted, claims := range map[appsv1.PersistentVolumeClaimRetentionPolicyType]int{"Retain": 3, "Delete": 1} {
		all["a disabled one is emptied first, and its claims follow whenDeleted: "+string(whenDeleted)] = func(t *testing.T, c *passtest.Cluster) {
			f := withNeighbours(t, c, retention(zone("a", 2), whenDeleted, "Delete"))
			f.after = func(statefulset.Disruption) error {
				assert.True(t, neighboursStay(c))
				assert.Len(t, passtest.List[*corev1.PersistentVolumeClaim](c), 3)
				return nil
			}
			f.Edit(func() { f.disabled["a"] = true })
			f.settle()
			f.requireLog(around(remove, "a-1", "a-0")...)
			assert.Len(t, passtest.List[*corev1.PersistentVolumeClaim](c), claims)
			assert.False(t, c.Get(zone("a", 2)) || c.Get(shop.Config("")) || c.Get(shop.Service("db")))
			assert.False(t, c.Get(&appsv1.ControllerRevision{ObjectMeta: shop.Named("a-reconcilekit")}))
		}
	}
	scenarios(t, all)
}

func TestASetTooLargeToRead(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name    string
		world   func(*statefulset.Request)
		reason  string
		befores int
	}{
		{"one pass prepares only its share of the pods", func(*statefulset.Request) {}, statefulset.ReasonPreparing, 50},
		{"none while its controller counts fewer ready pods than the cache shows", func(r *statefulset.Request) { r.Live.Status.ReadyReplicas-- }, statefulset.ReasonUnobserved, 0},
		{"claims that the cache lacks are too many to read", func(r *statefulset.Request) { r.Restart, r.Claims = nil, nil }, statefulset.ReasonNotListed, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, r := largeSet(t, 65)
			r.Live.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			r.Desired.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: ptr.To(intstr.FromString("100%"))}
			for i := range r.Pods {
				r.Pods[i].UID = types.UID(r.Pods[i].Name)
			}
			befores := 0
			r.Restart, r.Before = func(string) string { return "one" }, func(d statefulset.Disruption) error { befores++; return notYet(d) }
			tc.world(&r)
			result, err := statefulset.Run(r, func(call pass.Call) error {
				if _, isRevision := call.Object.(*appsv1.ControllerRevision); isRevision {
					return c.Send(call)
				}
				return nil
			})
			require.NoError(t, err)
			assert.Equal(t, tc.reason, result.Ready.Reason, result.Ready.Message)
			assert.Equal(t, tc.befores, befores)
		})
	}
}

func reasonsOf(problems []pass.Problem) (reasons []string) {
	for _, problem := range problems {
		reasons = append(reasons, problem.Reason)
	}
	return reasons
}
