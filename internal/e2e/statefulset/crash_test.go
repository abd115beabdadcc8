package statefulset_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// edit asks for more CPU and a larger claim at once.
func (w *world) edit() {
	w.setCPU("20m")
	w.setSize(0, "2Gi")
}

// requireEdited holds the end of that edit to all that must be so.
func (w *world) requireEdited(uids map[string]types.UID) {
	w.t.Helper()
	require.Equal(w.t, []string{"20m", "20m", "20m"}, w.cpus())
	require.Equal(w.t, []string{"2Gi", "2Gi", "2Gi"}, sizes(w.claims()))
	require.Equal(w.t, []string{"2Gi"}, sizes(w.set().Spec.VolumeClaimTemplates))
	require.Len(w.t, w.called("Orphan"), 1)
	require.Equal(w.t, statefulset.Counts{Replicas: 3, ReadyReplicas: 3, AvailableReplicas: 3, UpdatedReplicas: 3}, w.last.Counts)
	w.requireWhole(uids)
}

// requireWhole says that every pod and claim is the same one, and is the set's alone.
func (w *world) requireWhole(uids map[string]types.UID) {
	w.t.Helper()
	require.Equal(w.t, uids, w.uids())
	set := w.set()
	require.Equal(w.t, w.desired.Spec.PersistentVolumeClaimRetentionPolicy, set.Spec.PersistentVolumeClaimRetentionPolicy)
	for _, pod := range w.pods() {
		require.Len(w.t, pod.OwnerReferences, 1)
		require.True(w.t, metav1.IsControlledBy(&pod, set))
	}
}

// stopAfter lets no call through once n writes have been made in all.
func (w *world) stopAfter(n int) {
	w.intercept = func(call pass.Call, send pass.Send) error {
		if w.writes >= n {
			return errStopped
		}
		return send(call)
	}
}

// The garbage collector drops the reference to an owner that is gone from a pod that it has seen with its set, and
// may do so after the pass's last look. The finalizer keeps the owner until no pod has the set.
func TestAFinalizerLeavesNoPodWhenTheOwnerIsDeletedAsTheSetIsOrphaned(t *testing.T) {
	s, scenarios := newSite(t, cluster.Shared(t)), map[string]func(*testing.T){}
	for n := range 6 { // it is a race
		scenarios[fmt.Sprint(n)] = func(t *testing.T) {
			w := s.newWorld(t, 3)
			w.editUnderAFinalizer()
			w.intercept = func(call pass.Call, send pass.Send) error {
				err := send(call)
				if call.Verb == pass.Orphan && err == nil {
					require.NoError(t, w.Client.Delete(t.Context(), w.owner))
				}
				return err
			}
			w.until("the set is orphaned", func(statefulset.Result) bool { return len(w.called("Orphan")) > 0 })
			w.finalize()
		}
	}
	together(t, scenarios)
}

func (w *world) editUnderAFinalizer() {
	w.start()
	w.owner.Finalizers = []string{"example.com/pass"}
	require.NoError(w.t, w.Client.Update(w.t.Context(), w.owner))
	w.edit()
	w.budget = 0
}

// finalize does what the operator of a deleted owner does, and requires that the pods go.
func (w *world) finalize() {
	require.NoError(w.t, w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(w.owner), w.owner))
	w.until("the finalizer may go", func(r statefulset.Result) bool { return r.Ready.Reason == pass.ReasonOwnerDeleting })
	w.owner.Finalizers = nil
	require.NoError(w.t, w.Client.Update(w.t.Context(), w.owner))
	cluster.Await(w.t, "the pods are gone", func() bool { return len(w.pods()) == 0 })
}

// The pod stands for one that was made just before the set was deleted, and so has no anchor.
func TestAFinalizerOnTheOwnerLeavesNoPodWhereverTheOperatorStops(t *testing.T) {
	w := newSite(t, cluster.Shared(t)).newWorld(t, 3)
	w.editUnderAFinalizer()
	w.intercept = func(call pass.Call, send pass.Send) error {
		if len(w.called("Orphan")) > 0 {
			return errStopped
		}
		if call.Verb == pass.Orphan {
			unanchor := fmt.Sprintf(`{"metadata": {"ownerReferences": [{"$patch": "delete", "uid": %q}]}}`, w.owner.UID)
			require.NoError(t, w.Client.Patch(t.Context(), &w.pods()[2], client.RawPatch(types.StrategicMergePatchType, []byte(unanchor))))
		}
		return send(call)
	}
	w.until("the set is orphaned", func(statefulset.Result) bool { return len(w.called("Orphan")) > 0 })
	require.NoError(t, w.Client.Delete(t.Context(), w.owner))
	cluster.Await(t, "the set is gone", func() bool { return w.set() == nil })
	require.Empty(t, w.pods()[2].OwnerReferences)

	w.intercept, w.lag = nil, func(r *statefulset.Request) { r.Pods, r.Revisions = nil, nil }
	w.finalize()
}

func TestReadyWaitsForClaimsThatTheCacheNeverShows(t *testing.T) {
	w := newSite(t, cluster.Shared(t)).newWorld(t, 3)
	uids := w.start()
	w.lag, w.noResize = func(r *statefulset.Request) { r.Claims = nil }, true
	w.edit()
	w.until("only the volumes have yet to grow", func(r statefulset.Result) bool {
		require.Equal(t, metav1.ConditionFalse, r.Ready.Status)
		return r.Ready.Reason == "Expanding" && r.UpdatedReplicas == 3 && r.AvailableReplicas == 3
	})
	w.noResize = false
	w.until("the set is ready and sends nothing", func(r statefulset.Result) bool {
		calls := len(w.calls)
		return r.Ready.Reason == pass.ReasonReady && w.reconcile().Ready.Reason == pass.ReasonReady && len(w.calls) == calls
	})
	w.requireEdited(uids)
}

// lagApart makes each of four caches catch up only now and then.
func (w *world) lagApart(seed uint64) {
	random, cache := rand.New(rand.NewPCG(seed, 0)), w.read()
	var paces [4]int
	for i := range paces {
		paces[i] = []int{1, 2, 6}[random.IntN(3)]
	}
	w.lag = func(r *statefulset.Request) {
		for i, catchUp := range []func(){
			func() { cache.Live = r.Live }, func() { cache.Pods = r.Pods }, func() { cache.Claims = r.Claims }, func() { cache.Revisions = r.Revisions },
		} {
			if random.IntN(paces[i]) == 0 {
				catchUp()
			}
		}
		r.Live, r.Pods, r.Claims, r.Revisions = cache.Live, cache.Pods, cache.Claims, cache.Revisions
	}
}

func TestCachesThatLagApart(t *testing.T) {
	s, scenarios := newSite(t, cluster.Shared(t)), map[string]func(*testing.T){}
	for seed := range uint64(3) {
		scenarios[fmt.Sprint("seed ", seed)] = func(t *testing.T) {
			w := s.newWorld(t, 3)
			uids := w.start()
			w.edit()
			w.lagApart(seed)
			w.until("the set is ready", func(r statefulset.Result) bool { return r.Ready.Reason == pass.ReasonReady })
			require.Equal(t, []string{"20m", "20m", "20m"}, w.cpus(), "Ready came early")
			w.settle()
			w.requireEdited(uids)
		}
	}
	together(t, scenarios)
}
