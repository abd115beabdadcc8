package statefulset_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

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
	})
}
