package statefulset_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// each runs scenarios together, each with a set of three that is yet to be started.
func each(t *testing.T, scenarios map[string]func(*testing.T, *world)) {
	s, all := newSite(t, cluster.Shared(t)), map[string]func(*testing.T){}
	for name, scenario := range scenarios {
		all[name] = func(t *testing.T) { scenario(t, s.newWorld(t, 3)) }
	}
	together(t, all)
}

// intoTheGap reconciles until the old set is gone, and stops before the new one is made.
func (w *world) intoTheGap() {
	w.intercept = func(call pass.Call, send pass.Send) error {
		if len(w.called("Orphan")) > 0 {
			return errStopped
		}
		return send(call)
	}
	w.until("the set is gone", func(statefulset.Result) bool { return w.set() == nil })
	w.intercept = nil
}

func TestClaims(t *testing.T) {
	each(t, map[string]func(*testing.T, *world){
		// rabbitmq/cluster-operator#782
		"a template that has grown does not hide claims that have not": func(t *testing.T, w *world) {
			uids := w.start()
			require.NoError(t, cluster.Send(t.Context(), w.Client)(pass.Call{Verb: pass.Orphan, Object: w.set()}))
			cluster.Await(t, "the set is gone", func() bool { return w.set() == nil })
			w.setSize(0, "2Gi")
			w.settle()
			require.Equal(t, []string{"2Gi", "2Gi", "2Gi"}, sizes(w.claims()))
			require.Empty(t, w.called("Orphan"))
			w.requireWhole(uids)
		},
		// formancehq/ledger#1634
		"one template grows and another shrinks": func(t *testing.T, w *world) {
			w.addClaimTemplate("wal", w.namespace, "2Gi")
			uids := w.start()
			w.edit()
			w.setSize(1, "1Gi")
			w.rest("Shrink")
			require.Equal(t, []string{"2Gi", "2Gi"}, sizes(w.set().Spec.VolumeClaimTemplates))
			require.Equal(t, slices.Repeat([]string{"2Gi"}, 6), sizes(w.claims()))
			require.Equal(t, []string{"20m", "20m", "20m"}, w.cpus())
			w.requireWhole(uids)
		},
		// elastic/cloud-on-k8s#3752, kubernetes/kubernetes#68737
		"nothing is lost across the gap": func(t *testing.T, w *world) {
			w.desired.Spec.Replicas = nil
			w.settle()
			w.patchSet(`{"spec":{"replicas":3}}`)
			w.settle()
			w.patchSet(`{"metadata":{"labels":{"team":"a"}},"spec":{"replicas":2,"template":{"metadata":{"annotations":{"mesh":"on"}}}}}`)
			w.settle()
			uids := w.uids()
			w.setSize(0, "2Gi")
			w.intoTheGap()
			w.settle()
			set := w.set()
			require.EqualValues(t, 2, *set.Spec.Replicas)
			require.Equal(t, "a", set.Labels["team"])
			require.Equal(t, "on", set.Spec.Template.Annotations["mesh"])
			require.Equal(t, []string{"2Gi", "2Gi", "2Gi"}, sizes(w.claims()), "also the one that is scaled away")
			w.requireWhole(uids)
			cluster.Await(t, "every claim goes with the new set", func() bool {
				return !slices.ContainsFunc(w.claims(), func(c corev1.PersistentVolumeClaim) bool { return !metav1.IsControlledBy(&c, set) })
			})
		},
		// open-telemetry/opentelemetry-operator#5329
		"another change to a claim template stops no pod and holds up no growth": func(t *testing.T, w *world) {
			uids := w.start()
			w.edit()
			w.desired.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = ptr.To("other")
			w.rest(pass.ReasonImmutable)
			w.requireEdited(uids)
			require.Equal(t, w.namespace, *w.set().Spec.VolumeClaimTemplates[0].Spec.StorageClassName)
		},
		"a class that cannot expand": func(t *testing.T, w *world) {
			w.desired.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = ptr.To(w.namespace + "-fixed")
			uids := w.start()
			w.edit()
			w.rest("NotExpandable")
			require.Equal(t, []string{"20m", "20m", "20m"}, w.cpus())
			require.Equal(t, []string{"1Gi"}, sizes(w.set().Spec.VolumeClaimTemplates))
			w.requireWhole(uids)
		},
		"a file system that waits for a restart": func(t *testing.T, w *world) {
			uids := w.start()
			w.noResize = true
			w.edit()
			w.rest("Expanding")
			for _, claim := range w.claims() {
				patch := `{"status":{"conditions":[{"type":"FileSystemResizePending","status":"True"}]}}`
				require.NoError(t, w.Client.Status().Patch(t.Context(), &claim, client.RawPatch(types.MergePatchType, []byte(patch))))
			}
			w.rest("FileSystemResizePending")
			require.Len(t, w.last.Problems, 3)
			w.requireEdited(uids)
		},
		"a pod below the partition that is evicted in the gap": func(t *testing.T, w *world) {
			w.start()
			w.setPartition(2)
			w.container().Image = cluster.Image("2")
			w.settle()
			canary := w.pods()[2].UID
			w.setSize(0, "2Gi")
			w.intoTheGap()
			w.evict(0)
			w.budget = 0
			w.settle()
			require.Equal(t, []string{"1", "1", "2"}, w.images())
			require.Equal(t, canary, w.pods()[2].UID)
			require.Equal(t, []string{"2Gi"}, sizes(w.set().Spec.VolumeClaimTemplates))
			w.evict(1)
			w.settle()
			require.Equal(t, []string{"1", "1", "2"}, w.images())
		},
	})
}

// quota creates one, and waits until it counts.
func (w *world) quota(hard map[corev1.ResourceName]string) {
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "quota"}}
	quota.Spec.Hard = corev1.ResourceList{}
	for name, amount := range hard {
		quota.Spec.Hard[name] = resource.MustParse(amount)
	}
	require.NoError(w.t, w.Client.Create(w.t.Context(), quota))
	cluster.Await(w.t, "the quota counts", func() bool {
		require.NoError(w.t, w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(quota), quota))
		return len(quota.Status.Used) == len(hard)
	})
}

func TestAQuotaThatIsFull(t *testing.T) {
	w := newSite(t, cluster.Shared(t)).newWorld(t, 2)
	w.start()
	w.quota(map[corev1.ResourceName]string{"pods": "2", "requests.cpu": "20m", "count/statefulsets.apps": "1"})
	w.container().Image = cluster.Image("2")
	w.setSize(0, "2Gi")
	w.settle()
	require.Equal(t, []string{"2", "2"}, w.images(), "each new pod takes the old one's share")
	require.Equal(t, []string{"2Gi"}, sizes(w.set().Spec.VolumeClaimTemplates), "and so does the new set")

	uids := w.uids()
	w.container().Image = cluster.Image("1")
	w.setCPU("15m")
	w.until("the template is refused", func(r statefulset.Result) bool { return r.Ready.Reason == statefulset.ReasonTemplateRefused })
	w.requireWhole(uids)
}
