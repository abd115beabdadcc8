package pass_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func TestWhatReadyAndWrittenSay(t *testing.T) {
	t.Parallel()
	later := func(f *fleet) { f.others = append(f.others, children.Child{Desired: shop.Service("late"), Wave: 1}) }
	for _, tc := range []struct {
		name    string
		world   func(*fleet)
		written bool
		message string
	}{
		{"all is well", func(*fleet) {}, true, "all children are ready"},
		{"a new pod is starting", func(f *fleet) { f.Cluster.Inject(passtest.Unready, "a-1"); f.scale(2) }, true, "StatefulSet a: pod a-1 is starting"},
		{"an old one is not ready", func(f *fleet) { f.Cluster.Advance(time.Hour); f.Cluster.Inject(passtest.Unready, "a-0") }, true, "StatefulSet a: pod a-0 is not ready"},
		{"one cannot run", func(f *fleet) { f.choices = statefulset.Request{}; f.setImage("db:bad") }, true,
			"StatefulSet a: pod a-0 cannot run: container db waits with ImagePullBackOff. Mend the spec, or take the last change back"},
		{"a wave is held", func(f *fleet) { f.Cluster.Inject(passtest.Unready, "a-0"); f.rest("NotReady"); later(f) }, false, "StatefulSet a: pod a-0 is starting"},
		{"a change is refused", func(f *fleet) { f.sets[0].Spec.ServiceName = "peers" }, false,
			"StatefulSet a: the server does not allow a change of spec.serviceName. Take that change back"},
		{"a status cannot be read", func(f *fleet) {
			widget := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}}
			widget.SetNamespace(shop.Namespace)
			widget.SetName("w")
			f.others = []children.Child{{Desired: widget.DeepCopy()}}
			f.settle()
			f.Cluster.Edit(widget, func() { widget.Object["status"] = map[string]any{"phase": "Zorbling"} })
			later(f)
		}, false, "by a health.Rule in the child's Health"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFleet(t, newCluster(t), zone("a", 1)).start()
			tc.world(f)
			outcome := f.Cluster.Settle(f.Reconcile)
			assert.Contains(t, outcome.Ready.Message, tc.message)
			assert.Equal(t, tc.written, outcome.Written)
		})
	}
}

func TestJoinIsWrittenIfAllAre(t *testing.T) {
	outcome := func(written bool) pass.Outcome {
		return pass.Outcome{Ready: metav1.Condition{Status: "False"}, Written: written}
	}
	assert.True(t, pass.Join(outcome(true), pass.Outcome{}, outcome(true)).Written)
	assert.False(t, pass.Join(outcome(true), outcome(false)).Written)
	assert.False(t, pass.Join().Written)
}

// largeSet returns a settled set of n pods as the cache shows it, and a cluster that has all but its pods and claims.
func largeSet(t *testing.T, n int32) (*passtest.Cluster, statefulset.Request) {
	c, r := newCluster(t), statefulset.Request{Desired: zone("a", 1), Owner: shop.NewApp(), Scheme: shop.Scheme, Manager: shop.Manager}
	c.Settle((&shop.Operator{Cluster: c, Set: r}).Reconcile)
	r.Live = zone("a", 1)
	c.Edit(r.Live, func() {
		r.Live.Spec.Replicas, r.Desired.Spec.Replicas = &n, &n
		r.Live.Status.ObservedGeneration++
		r.Live.Status.Replicas, r.Live.Status.ReadyReplicas, r.Live.Status.UpdatedReplicas = n, n, n
	})
	require.True(t, c.Get(r.Owner))
	live := c.Live()
	r.Now, r.Classes, r.Revisions = c.Now(), append(r.Classes, *shop.Class()), shop.Only[appsv1.ControllerRevision](live)
	for i := range n {
		pod, claim := shop.Only[corev1.Pod](live)[0], shop.Only[corev1.PersistentVolumeClaim](live)[0]
		pod.Name, claim.Name = fmt.Sprint("a-", i), fmt.Sprint("data-a-", i)
		r.Pods, r.Claims = append(r.Pods, pod), append(r.Claims, claim)
	}
	return c, r
}

func TestOnePassMakesABoundedNumberOfCalls(t *testing.T) {
	t.Parallel()
	t.Run("growing the claims of 10,000 pods", func(t *testing.T) {
		c, r := largeSet(t, 10000)
		shop.SetStorage(r.Desired, "2Gi")
		calls := 0
		result, err := statefulset.Run(r, func(call pass.Call) error {
			calls++
			if claim, ok := call.Object.(*corev1.PersistentVolumeClaim); ok {
				name := claim.Name
				r.Claims[0].DeepCopyInto(claim)
				claim.Name, claim.Spec.Resources = name, r.Desired.Spec.VolumeClaimTemplates[0].Spec.Resources
				return nil
			}
			return c.Send(call)
		})
		require.NoError(t, err)
		assert.Equal(t, 103, calls, "100 claims, the set, its record and the owner")
		assert.Equal(t, pass.ReasonUnfinished, result.Ready.Reason)
		assert.Equal(t, time.Second, result.RequeueAfter)
	})
	t.Run("creating 600 children", func(t *testing.T) {
		c, r := newCluster(t), children.Request{Owner: shop.NewApp(), Scheme: shop.Scheme, Manager: shop.Manager}
		require.True(t, c.Get(r.Owner))
		for i := range 600 {
			r.Children = append(r.Children, children.Child{Desired: &corev1.ConfigMap{ObjectMeta: shop.Named(fmt.Sprint("c", i))}})
		}
		for _, calls := range []int{500, 500, 200, 0} {
			r.Live = c.Live()
			result, err := children.Run(r, c.Send)
			require.NoError(t, err)
			assert.Len(t, c.TakeCalls(), calls)
			assert.Equal(t, calls < 500, result.Written)
			assert.Equal(t, calls == 500, result.RequeueAfter == time.Second)
		}
	})
}

func TestASetTooLargeToReadIsRolledAndReplaced(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs 66 pods")
	}
	t.Parallel()
	c, set := newCluster(t), retention(zone("a", 66), "Delete", "Retain")
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	operator := &shop.Operator{Cluster: c, Set: statefulset.Request{Desired: set}}
	// The controllers come to rest between two passes, which keeps the number of passes small.
	settle := func() {
		for range 40 {
			outcome, err := operator.Reconcile()
			require.NoError(t, err)
			if outcome.Ready.Status == metav1.ConditionTrue {
				return
			}
			for c.Step() {
				continue
			}
		}
		require.Fail(t, "the set does not get ready")
	}
	settle()
	f := fleet{Operator: *operator}
	uids := f.uids()
	operator.Edit(func() {
		shop.SetStorage(set, "2Gi")
		shop.SetCPU(&set.Spec.Template, "2")
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: ptr.To(intstr.FromString("100%"))}
	})
	settle()
	assert.Equal(t, uids, f.uids())
	assert.NotContains(t, f.pods(), "db:1/1")
	for _, o := range passtest.List[*corev1.PersistentVolumeClaim](c) {
		assert.Len(t, o.OwnerReferences, 1, o.Name)
	}
}
