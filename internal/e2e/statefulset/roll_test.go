package statefulset_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// withoutThePass waits until Kubernetes alone has nothing left to do.
func (w *world) withoutThePass() {
	cluster.Await(w.t, "Kubernetes has rolled the set out", func() bool {
		w.simulate(w.pods(), w.claims())
		set := w.set()
		return set.Status.ObservedGeneration == set.Generation && set.Status.ReadyReplicas == 3 && set.Status.CurrentRevision == set.Status.UpdateRevision &&
			!slices.ContainsFunc(w.claims(), func(c corev1.PersistentVolumeClaim) bool { return c.Status.Phase != corev1.ClaimBound })
	})
}

func (w *world) untilReason(reason string) {
	w.t.Helper()
	w.until("the reason is "+reason, func(r statefulset.Result) bool { return r.Ready.Reason == reason })
}

func (w *world) untilStuck() {
	w.container().Image = neverReady
	w.until("a pod is stuck", func(r statefulset.Result) bool { return r.UpdatedReplicas == 1 && r.Ready.Reason == "NotReady" })
}

func TestRolling(t *testing.T) {
	each(t, map[string]func(*testing.T, *world){
		"a takeover and the way back restart nothing": func(t *testing.T, w *world) {
			set := w.desired.DeepCopy()
			set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(w.owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
			require.NoError(t, w.Client.Create(t.Context(), set))
			w.withoutThePass()
			uids := w.uids()
			w.settle()
			require.Equal(t, 1, w.writes)
			w.setCPU("20m")
			w.settle()
			w.patchSet(`{"spec":{"updateStrategy":{"type":"RollingUpdate"}}}`)
			w.withoutThePass()
			w.requireWhole(uids)
		},
		// formancehq/ledger#1764
		"kubectl rollout restart restarts every pod once": func(t *testing.T, w *world) {
			w.request.Resize.PatchAnnotations = []string{"*"}
			w.start()
			w.patchSet(`{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"2026-01-02T15:04:05Z"}}}}}`)
			w.settle()
			require.Equal(t, []string{"Delete Pod db-2", "Delete Pod db-1", "Delete Pod db-0"}, w.called("Delete"))
		},
		"the primary goes last, and a veto holds": func(t *testing.T, w *world) {
			w.start()
			quorum := false
			w.request.Rank = func(pod *corev1.Pod) int32 { return int32(strings.Count(pod.Name, "-2")) }
			w.request.Veto = func(*corev1.Pod, rollout.Action, []*corev1.Pod) string {
				return map[bool]string{false: "no quorum"}[quorum]
			}
			w.container().Image = cluster.Image("2")
			w.rest("Vetoed")
			quorum = true
			w.settle()
			require.Equal(t, []string{"Delete Pod db-1", "Delete Pod db-0", "Delete Pod db-2"}, w.called("Delete"))
		},
		"maxUnavailable counts although the server drops it": func(_ *testing.T, w *world) {
			w.desired.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: ptr.To(intstr.FromInt32(2))}
			w.start()
			w.budget = 2
			w.setCPU("20m")
			w.until("two pods are resized at once", func(r statefulset.Result) bool { return r.ResizingReplicas == 2 })
			w.settle()
		},
		// pulumi/pulumi-kubernetes#1066, helm/helm#7424
		"OnDelete is ready, and says how many are up to date": func(t *testing.T, w *world) {
			w.desired.Spec.UpdateStrategy.Type = "OnDelete"
			uids := w.start()
			w.setCPU("20m")
			w.settle()
			w.requireWhole(uids)
			require.Contains(t, w.last.Ready.Message, "0 up to date")
			w.evict(1)
			w.settle()
			require.Equal(t, []string{"10m", "20m", "10m"}, w.cpus())
		},
		// helm/helm#13269
		"a scale-down is not ready while its pods run": func(t *testing.T, w *world) {
			w.start()
			pod := &w.pods()[2]
			finalize := func(list string) {
				require.NoError(t, w.Client.Patch(t.Context(), pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":`+list+`}}`))))
			}
			finalize(`["example.com/slow"]`)
			w.desired.Spec.Replicas = ptr.To[int32](2)
			w.rest("Terminating")
			finalize("null")
			w.settle()
		},
		"a revert heals a pod that never gets ready": func(t *testing.T, w *world) {
			w.start()
			w.untilStuck()
			w.container().Image = cluster.Image("1")
			w.settle()
			require.Equal(t, []string{"Delete Pod db-2", "Delete Pod db-2"}, w.called("Delete"))
		},
		"also under a partition": func(t *testing.T, w *world) {
			w.start()
			w.setPartition(2)
			w.untilStuck()
			w.container().Image = cluster.Image("1")
			w.settle()
			require.Equal(t, []string{"1", "1", "1"}, w.images())
		},
		"but not with NeverRecreate": func(t *testing.T, w *world) {
			w.start()
			w.untilStuck()
			w.request.Resize.NeverRecreate = true
			w.container().Image = cluster.Image("1")
			w.untilReason(string(resize.ReasonSpecChanged))
			require.Len(t, w.called("Delete"), 1)
		},
		"a template that is no valid pod deletes none": func(t *testing.T, w *world) {
			uids := w.start()
			w.container().VolumeMounts = append(w.container().VolumeMounts, corev1.VolumeMount{Name: "missing", MountPath: "/missing"})
			w.until("the template is refused", func(r statefulset.Result) bool { return len(r.Problems) > 0 })
			t.Log(w.last.Ready.Reason, w.last.Ready.Message)
			w.requireWhole(uids)
		},
		"nor does one that admission refuses": func(_ *testing.T, w *world) {
			uids := w.start()
			w.desired.Spec.Template.Spec.ServiceAccountName = "missing"
			w.untilReason(statefulset.ReasonTemplateRefused)
			w.requireWhole(uids)
		},
		"a cache without any revision": func(_ *testing.T, w *world) {
			uids := w.start()
			w.lag = func(r *statefulset.Request) { r.Revisions = nil }
			w.edit()
			w.settle()
			w.requireEdited(uids)
		},
		"a lost revision holds its pods until the caller opts in": func(t *testing.T, w *world) {
			uids := w.start()
			w.request.Veto = func(*corev1.Pod, rollout.Action, []*corev1.Pod) string { return "not yet" }
			w.setCPU("20m")
			w.rest("Vetoed")
			old := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.set().Status.CurrentRevision}}
			require.NoError(t, w.Client.Delete(t.Context(), old))
			w.request.Veto = nil
			w.untilReason(statefulset.ReasonRevisionLost)
			w.requireWhole(uids)
			w.request.ReplaceLost = true
			w.settle()
			require.Len(t, w.called("Delete"), 3)
		},
		"a canary is resized in place, and an evicted pod keeps its own revision": func(t *testing.T, w *world) {
			uids := w.start()
			w.setCPU("20m")
			w.settle()
			w.setPartition(1)
			w.setCPU("30m")
			w.settle()
			require.Equal(t, []string{"20m", "30m", "30m"}, w.cpus())
			w.requireWhole(uids)
			for _, ordinal := range []int{0, 1} {
				w.evict(ordinal)
				w.settle()
			}
			require.Equal(t, []string{"20m", "30m", "30m"}, w.cpus())
			require.Len(t, w.called("Patch Pod db-1 resize"), 2, "above the partition it comes back updated")
			uids = w.uids()
			w.setPartition(0)
			w.settle()
			require.Equal(t, []string{"30m", "30m", "30m"}, w.cpus())
			w.requireWhole(uids)
		},
		"a veto holds under a partition": func(t *testing.T, w *world) {
			w.start()
			w.request.Veto = func(pod *corev1.Pod, _ rollout.Action, _ []*corev1.Pod) string {
				return map[bool]string{true: "it is the primary"}[pod.Name == w.name+"-1"]
			}
			w.setPartition(1)
			w.container().Image = cluster.Image("2")
			w.rest("Vetoed")
			require.Equal(t, []string{"1", "1", "2"}, w.images())
			w.request.Veto = nil
			w.settle()
			require.Equal(t, []string{"1", "2", "2"}, w.images())
		},
		"a value that a webhook rewrites is written once": func(t *testing.T, w *world) {
			w.intercept = func(call pass.Call, send pass.Send) error {
				if set, ok := call.Object.(*appsv1.StatefulSet); ok {
					set.Spec.Template.Spec.Containers[0].Image = cluster.Image("2")
				}
				return send(call)
			}
			w.settle()
			require.Empty(t, w.called("Update StatefulSet"))
			require.LessOrEqual(t, len(w.called("Patch StatefulSet")), 1, "only the note is written")
		},
	})
}

func TestWithoutTheResizeGate(t *testing.T) {
	s := newSite(t, cluster.StartLab(t, cluster.LabOptions{Version: "1.32.3"}).Cluster)
	scenario := func(features resize.Features) func(*testing.T) {
		return func(t *testing.T) {
			w := s.newWorld(t, 3)
			w.request.Resize.Features = features
			w.start()
			w.edit()
			w.settle()
			require.Equal(t, []string{"20m", "20m", "20m"}, w.cpus())
			require.Equal(t, []string{"2Gi"}, sizes(w.set().Spec.VolumeClaimTemplates))
			require.Equal(t, []string{"Delete Pod db-2", "Delete Pod db-1", "Delete Pod db-0"}, w.called("Delete"))
		}
	}
	together(t, map[string]func(*testing.T){"the operator knows": scenario(s.features), "it finds out": scenario(resize.Features{})})
}
