package statefulset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// requireSafe holds after every call: at most one pod is unavailable, and none is without an owner.
func (w *world) requireSafe() {
	available := 0
	for _, pod := range list[corev1.Pod](w.cluster) {
		if _, resizing := pod.Annotations["reconcilekit/resize"]; !resizing && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
			available++
		}
		require.True(w.t, len(pod.OwnerReferences) > 0 || pod.DeletionTimestamp != nil, "%s has no owner", pod.Name)
	}
	require.GreaterOrEqual(w.t, available, 2, "%q", w.calls)
}

// others gives each controller a turn with a chance of one in n.
func (w *world) others(random *rand.Rand, n int) {
	for _, controller := range []func(){w.collect, w.control, w.kubelet, w.resizer} {
		if random.IntN(n) == 0 {
			controller()
			w.requireSafe()
		}
	}
}

// round makes one pass for that spec, and gives the other controllers their chance.
func (w *world) round(random *rand.Rand, cpu, image, size int) {
	w.setCPU(fmt.Sprint(cpu))
	w.setImage(fmt.Sprint("v", image))
	w.setSize(0, fmt.Sprint(size, "Gi"))
	w.pass()
	w.others(random, 2)
}

// disturb lets controllers act between calls, makes calls fail, some after they have taken effect, and lets each cache lag on its own.
func (w *world) disturb(random *rand.Rand) {
	w.reconcile = func(r statefulset.Request, send pass.Send) (statefulset.Result, error) {
		stopped := false
		return statefulset.Run(r, func(call pass.Call) error {
			if stopped = stopped || random.IntN(25) == 0; stopped || random.IntN(25) == 0 {
				return errTimeout
			}
			w.others(random, 8)
			err := send(call)
			if w.requireSafe(); random.IntN(25) == 0 {
				return errTimeout
			}
			return err
		})
	}
	cache := w.read()
	paces := []int{1 + random.IntN(4), 1 + random.IntN(4), 1 + random.IntN(4), 1 + random.IntN(8)}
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

func TestRandomEditsUnderFailuresAndCachesThatLagApart(t *testing.T) {
	t.Parallel()
	seeds := uint64(96)
	if testing.Short() {
		seeds = 8 // one for each mix of the three choices below
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 0))
			newImages, partition := seed&1 != 0, int32(seed>>1&1)
			if seed&4 != 0 {
				w.Desired.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			}
			w.setPartition(partition)
			w.setSize(0, "1Gi")
			uids, cpu, image, size := w.start(), 1, 1, 1
			w.disturb(random)
			for range 60 {
				switch n := random.IntN(40); {
				case n < 4:
					cpu = 1 + random.IntN(3)
				case n < 6 && newImages:
					image = 1 + random.IntN(2)
				case n == 6:
					size++
				}
				w.round(random, cpu, image, size)
			}
			w.reconcile, w.lag = statefulset.Run, nil
			w.settle()

			want := slices.Repeat([]string{fmt.Sprint("v", image, "/", cpu)}, 3)
			if partition > 0 {
				want[0] = "v1/1"
			}
			require.Equal(t, strings.Join(want, " "), w.running())
			require.Equal(t, fmt.Sprintf("%dGi: %[1]dGi %[1]dGi %[1]dGi", size), w.sizes())
			require.EqualValues(t, "Delete", w.set().Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted)
			for i, pod := range list[corev1.Pod](w.cluster) {
				require.True(t, len(pod.OwnerReferences) == 1 && metav1.IsControlledBy(&pod, w.set()))
				require.True(t, pod.UID == uids[i] || newImages && i >= int(partition), "%s was replaced", pod.Name)
			}
		})
	}
}

// setStrategy takes -1 for OnDelete.
func (w *world) setStrategy(partition, maxUnavailable int32) {
	w.Desired.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	if partition >= 0 {
		w.Desired.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{
			Partition: &partition, MaxUnavailable: ptr.To(intstr.FromInt32(maxUnavailable)),
		}}
	}
}

func TestRandomStrategiesAroundAVetoedPod(t *testing.T) {
	t.Parallel()
	seeds := uint64(64)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 1))
			if seed&1 != 0 {
				w.Desired.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			}
			w.Desired.Spec.Replicas = ptr.To[int32](4) // two may be unavailable, and requireSafe wants two more
			w.setSize(0, "1Gi")
			uids, vetoed, cpu, image, size := w.start(), random.IntN(4), 1, 1, 1
			w.vetoing(fmt.Sprint("db-", vetoed))
			w.disturb(random)
			for range 60 {
				switch n := random.IntN(40); {
				case n < 3:
					cpu = 1 + random.IntN(3)
				case n < 5:
					image = 1 + random.IntN(2)
				case n == 5 && seed&2 != 0:
					size++
				case n == 6:
					w.Desired.Spec.Replicas = ptr.To(4 + random.Int32N(2))
				case n < 10:
					w.setStrategy(random.Int32N(5)-1, 1+random.Int32N(2))
				}
				w.round(random, cpu, image, size)
			}
			w.reconcile, w.lag = statefulset.Run, nil
			w.restAtAnyReason()
			w.Now = w.Now.Add(time.Hour) // steps that were withheld expire
			w.restAtAnyReason()
			require.Equal(t, uids[vetoed], w.uids()[vetoed], "the vetoed pod was replaced")
			require.Equal(t, "v1/1", strings.Fields(w.running())[vetoed], "the vetoed pod was resized")

			w.Veto = nil
			w.settle()
			w.setStrategy(0, 1)
			w.settle()
			want := slices.Repeat([]string{fmt.Sprint("v", image, "/", cpu)}, int(*w.Desired.Spec.Replicas))
			require.Equal(t, strings.Join(want, " "), w.running())
		})
	}
}
