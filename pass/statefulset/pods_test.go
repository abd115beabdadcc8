package statefulset_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

func (w *world) primary(name string) {
	w.Rank = func(pod *corev1.Pod) int32 { return int32(strings.Count(pod.Name, name)) }
}

func (w *world) vetoing(name string) {
	w.Veto = func(pod *corev1.Pod, _ rollout.Action, _ []*corev1.Pod) string {
		return map[string]string{name: "it leads"}[pod.Name]
	}
}

func (w *world) label(pod, revision string) {
	edit(w.cluster, pod, func(pod *corev1.Pod) { pod.Labels[appsv1.StatefulSetRevisionLabel] = revision })
}

func (w *world) unready(pod string) {
	w.Inject(passtest.Unready, pod)
	w.kubelet()
	w.control()
}

func (w *world) allAtOnce() {
	w.Desired.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	w.setStrategy(0, 3)
}

func (w *world) resized() (pods []string) {
	for _, call := range w.called("Patch Pod") {
		if name, ok := strings.CutSuffix(call, " resize"); ok {
			pods = append(pods, name)
		}
	}
	return pods
}

func TestRolling(t *testing.T) {
	t.Parallel()
	scenarios(t, map[string]func(*testing.T, *world){
		"more CPU is given in place, with the primary last": func(t *testing.T, w *world) {
			uids := w.start()
			w.primary("db-2")
			w.setCPU("2")
			w.until("Patch Pod")
			assert.Equal(t, statefulset.Counts{Replicas: 3, ReadyReplicas: 3, AvailableReplicas: 2, ResizingReplicas: 1}, w.last.Counts)
			w.settle()
			assert.Equal(t, []string{"db-1", "db-0", "db-2"}, w.resized())
			assert.Equal(t, uids, w.uids())
			assert.Equal(t, []string{"Updated db", "ResourcesOnly db-1", "Done db-1"}, w.events[:3])
			assert.JSONEq(t, `{"version":1}`, w.record())
			assert.Equal(t, map[string]string{"team": "a"}, w.objects()[revisionKind+"/"+recordName].GetLabels(), "the selector must not match it")
		},
		"ordinals may start elsewhere": func(t *testing.T, w *world) {
			w.Desired.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 5}
			w.start()
			w.setImage("v2")
			w.settle()
			assert.Equal(t, []string{"db-7", "db-6", "db-5"}, w.called("Delete Pod"))
		},
		"the pods of others do not count": func(_ *testing.T, w *world) {
			w.start()
			w.lag = func(r *statefulset.Request) {
				for _, change := range []func(*corev1.Pod){
					func(p *corev1.Pod) { p.Namespace = "test" },
					func(p *corev1.Pod) { p.Name = "db-03" },
					func(p *corev1.Pod) { p.Name = "db-1-3" },
					func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "ReplicaSet" },
					func(p *corev1.Pod) { p.OwnerReferences, p.Labels = nil, nil },
					func(p *corev1.Pod) { p.Name = "db-0" }, // listed twice
				} {
					pod := r.Pods[0].DeepCopy()
					pod.Name = "db-3"
					change(pod)
					r.Pods = append(r.Pods, *pod)
				}
				slices.Reverse(r.Pods)
			}
			w.settle()
		},
		"a resize soaks for minReadySeconds": func(t *testing.T, w *world) {
			w.start()
			w.Desired.Spec.MinReadySeconds = 5
			w.setCPU("2")
			w.rest("Soaking")
			assert.Equal(t, 5*time.Second, w.last.RequeueAfter)
			w.Now = w.Now.Add(5 * time.Second)
			w.rest("Soaking")
			assert.Equal(t, "v1/1 v1/2 v1/2", w.running())
		},
		"the veto sees who else is chosen, and a Parallel set tries the next": func(t *testing.T, w *world) {
			w.Desired.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			w.Desired.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: ptr.To(intstr.FromString("100%"))}
			w.start()
			w.Veto = func(pod *corev1.Pod, action rollout.Action, chosen []*corev1.Pod) string {
				if pod.Name == "db-1" && action == rollout.Delete && len(chosen) == 1 && chosen[0].Name == "db-2" {
					return "one of the two must stay"
				}
				return ""
			}
			w.setImage("v2")
			w.until("Delete")
			assert.Equal(t, []string{"db-2", "db-0"}, w.called("Delete Pod"))
			assert.Len(t, w.called("TryCreate"), 2)
		},
		"a veto is polled, and sends nothing": func(t *testing.T, w *world) {
			w.start()
			w.vetoing("db-2")
			w.setImage("v2")
			w.rest("Vetoed")
			w.requireQuiet()
			assert.Contains(t, w.last.Ready.Message, "it leads")
			assert.Positive(t, w.last.RequeueAfter)
		},
		"OnDelete is ready with outdated pods": func(t *testing.T, w *world) {
			w.Desired.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
			w.start()
			w.setCPU("2")
			w.settle()
			assert.Equal(t, "v1/1 v1/1 v1/1", w.running())
			assert.Zero(t, w.last.UpdatedReplicas)
		},
		"a restart is never patched in": func(t *testing.T, w *world) {
			w.Resize.PatchAnnotations = []string{"*"}
			w.start()
			for i, key := range []string{"note", "kubectl.kubernetes.io/restartedAt", "reconcilekit/checksum"} {
				edit(w.cluster, "db", func(set *appsv1.StatefulSet) { metav1.SetMetaDataAnnotation(&set.Spec.Template.ObjectMeta, key, "now") })
				w.settle()
				assert.Len(t, w.called("Delete"), 3*i)
			}
		},
		"one template under two names only relabels, even with resizing off": func(t *testing.T, w *world) {
			uids := w.start()
			w.Resize.Disabled = true
			twin := w.objects()[revisionKind+"/"+w.set().Status.UpdateRevision].(*appsv1.ControllerRevision)
			w.Create(&appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "db-twin"}, Data: twin.Data})
			w.label("db-1", "db-twin")
			w.settle()
			assert.EqualValues(t, 3, w.last.UpdatedReplicas)
			assert.Equal(t, uids, w.uids())
			w.setCPU("2")
			w.settle()
			assert.Len(t, w.called("Delete"), 3)
		},
		"a stopped pod is left to the controller": func(t *testing.T, w *world) {
			w.start()
			edit(w.cluster, "db-1", func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed })
			w.pass()
			assert.Equal(t, "NotReady", w.last.Ready.Reason)
			assert.Empty(t, w.calls)
		},
		"a step is taken only once it is recorded": func(t *testing.T, w *world) {
			w.start()
			w.failing("Create ControllerRevision", errForbidden)
			w.setImage("v2")
			w.rest(pass.ReasonRefused)
			assert.Empty(t, w.called("Delete"))
		},
		"a step that was never sent holds up no revert": func(t *testing.T, w *world) {
			uids := w.start()
			w.failing("Delete", errTimeout)
			w.setImage("v2")
			w.until("Create ControllerRevision")
			w.setImage("v1")
			w.settle()
			assert.Equal(t, uids, w.uids())
		},
		"one that was sent is taken back, though the cache does not show it": func(t *testing.T, w *world) {
			w.start()
			before := w.read().Pods
			w.lag = func(r *statefulset.Request) { r.Pods = before }
			w.setCPU("2")
			w.until("Patch Pod")
			w.setCPU("1")
			w.rest(pass.ReasonReady)
			assert.Equal(t, "v1/1 v1/1 v1/1", w.running())
			assert.Len(t, w.resized(), 2)
		},
		"a refused dry run leaves Ready as it is, though the server prints pointers": func(t *testing.T, w *world) {
			w.start()
			w.setImage("v2")
			var ready []metav1.Condition
			for _, pointer := range []string{"0xc001234560", "0xc009876540"} {
				w.failing("TryCreate", apierrors.NewBadRequest("Invalid value: (*int64)("+pointer+")"))
				w.rest(statefulset.ReasonTemplateRefused)
				ready = append(ready, w.last.Ready)
			}
			assert.Equal(t, ready[0], ready[1])
		},
		"a refused deletion is reported": func(t *testing.T, w *world) {
			w.start()
			w.failing("Delete", errForbidden)
			w.setImage("v2")
			w.rest(pass.ReasonRefused)
			assert.Equal(t, []string{"Refused db-2"}, w.problems())
		},
		"a resize that quota refuses is reported, and a timeout is an error": func(t *testing.T, w *world) {
			uids := w.start()
			w.failing("Patch Pod db-2 resize", apierrors.NewForbidden(corev1.Resource("pods"), "db-2", errors.New("exceeded quota: q")))
			w.setCPU("2")
			w.rest("QuotaExceeded")
			assert.Equal(t, []string{"QuotaExceeded db-2"}, w.problems())
			w.failing("Patch Pod db-2 resize", errTimeout)
			w.pass()
			require.ErrorIs(t, w.err, errTimeout)
			assert.Empty(t, w.problems())
			assert.Equal(t, uids, w.uids())
		},
		"resources that no pod could have delete none": func(t *testing.T, w *world) {
			uids := w.start()
			// The limit is the pod's alone, as from a LimitRange, so the server accepts the template.
			rewrite(w.cluster, "db-2", func(pod *corev1.Pod) {
				pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
			})
			w.setCPU("2")
			w.rest("InvalidTarget")
			assert.Equal(t, uids, w.uids())
		},
		"a replacement says that the resize has failed": func(t *testing.T, w *world) {
			w.start()
			w.Fits = func(*corev1.Pod, corev1.ResourceList) bool { return true }
			w.setCPU("100")
			w.until("Delete")
			assert.Contains(t, w.events, "InPlaceFailed db-2")
		},
		"a webhook that undoes the marker is reported": func(t *testing.T, w *world) {
			w.start()
			w.Hook(func(r passtest.Request) error {
				if r.Verb == pass.Patch && kindOf(r.Object) == podKind {
					r.Object.SetAnnotations(nil)
				}
				return nil
			})
			w.setCPU("2")
			w.rest("Rewritten")
			assert.Equal(t, []string{"Rewritten db-2"}, w.problems())
		},
		"a resize that is refused for no known reason needs a person": func(t *testing.T, w *world) {
			w.start()
			w.failing("Patch Pod db-2 resize", apierrors.NewBadRequest("no"))
			w.setCPU("2")
			w.rest(pass.ReasonRefused)
			assert.Equal(t, []string{"Refused db-2"}, w.problems())
		},
		"each pod that needs a person is listed": func(t *testing.T, w *world) {
			w.start()
			w.label("db-0", "db-lost")
			w.label("db-1", "db-lost")
			w.rest(statefulset.ReasonRevisionLost)
			assert.ElementsMatch(t, []string{"RevisionLost db-0", "RevisionLost db-1"}, w.problems())
		},
		"a template that is refused is reported once": func(t *testing.T, w *world) {
			w.allAtOnce()
			w.start()
			w.failing("TryCreate", errForbidden)
			w.setImage("v2")
			w.rest(statefulset.ReasonTemplateRefused)
			assert.Equal(t, []string{"TemplateRefused db-2"}, w.problems())
			assert.Contains(t, w.last.Ready.Message, "Mend the template")
		},
		"no pod goes while another cannot be read": func(t *testing.T, w *world) {
			w.start()
			w.SkipDryRun = true
			w.failing("Get Pod db-0", errTimeout)
			w.setImage("v2")
			w.rest(pass.ReasonCallFailed)
			assert.Empty(t, w.called("Delete"))
		},
		"nor while the revision of another cannot": func(t *testing.T, w *world) {
			w.start()
			w.label("db-0", "db-earlier")
			w.failing("Get ControllerRevision db-earlier", errTimeout)
			w.setImage("v2")
			w.rest(pass.ReasonCallFailed)
			assert.Empty(t, w.called("Delete"))
		},
		"nor before the set has adopted it": func(t *testing.T, w *world) {
			w.start()
			w.setImage("v2")
			w.step()
			edit(w.cluster, "db-2", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
			w.pass()
			assert.Equal(t, "StatefulSet db: pod db-2 has yet to be adopted", w.last.Ready.Message)
			assert.Empty(t, w.called("Delete"))
		},
		"nor while its claim is being deleted": func(t *testing.T, w *world) {
			w.start()
			claims := w.read().Claims
			w.lag = func(r *statefulset.Request) { r.Claims = claims }
			w.terminate(w.objects()[claimKind+"/data-db-2"])
			w.setImage("v2")
			w.rest(statefulset.ReasonClaimDeleting)
			assert.Empty(t, w.called("Delete"))
		},
		"a restart reads the revision that the cache lacks": func(t *testing.T, w *world) {
			w.start()
			w.lag, w.Restart = func(r *statefulset.Request) { r.Revisions = nil }, func(string) string { return "one" }
			w.until("Delete")
			assert.Equal(t, []string{"db-2"}, w.called("TryCreate Pod"))
		},
		"the set makes no pod before a token is recorded": func(t *testing.T, w *world) {
			w.start()
			w.Restart, w.Desired.Spec.Replicas = func(string) string { return "one" }, ptr.To[int32](4)
			w.failing("Create ControllerRevision", errTimeout)
			w.rest(pass.ReasonCallFailed)
			assert.Empty(t, w.called("Patch StatefulSet"))
		},
		"a pod that a restore brings back in the middle of its resize has not had it yet": func(t *testing.T, w *world) {
			w.start()
			w.After = func(d statefulset.Disruption) error {
				assert.Empty(t, w.objects()[podKind+"/"+d.Pod.Name].GetAnnotations())
				return nil
			}
			w.setCPU("2")
			w.until("Patch Pod db-2 resize")
			rewrite(w.cluster, "db-2", func(pod *corev1.Pod) { pod.UID = "restored" })
			w.settle()
		},
	})
}

func TestWhatReadySaysOfAPod(t *testing.T) {
	t.Parallel()
	status := func(change func(*corev1.PodStatus)) func(*world) {
		return func(w *world) {
			edit(w.cluster, "db-2", func(pod *corev1.Pod) { pod.Status.Conditions = nil; change(&pod.Status) })
		}
	}
	stopped := status(func(s *corev1.PodStatus) { s.Phase = corev1.PodFailed })
	observed := func(w *world) {
		w.pass()
		edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Status.ObservedGeneration = set.Generation })
	}
	for _, tc := range []struct {
		says    string
		world   func(*world)
		written bool
		requeue time.Duration
	}{
		{"is starting", status(func(s *corev1.PodStatus) { s.Phase = corev1.PodPending }), true, 10 * time.Second},
		{"is not ready", func(w *world) { w.Advance(time.Minute); w.unready("db-2") }, true, 10 * time.Second},
		{"cannot run: container db waits with ErrImagePull", status(func(s *corev1.PodStatus) {
			s.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
		}), true, 10 * time.Second},
		{"has stopped, and its controller replaces it", stopped, false, 10 * time.Second},
		// A lost revision is no Problem for a pod that goes anyway.
		{"has stopped", func(w *world) { w.label("db-2", "db-lost"); stopped(w) }, false, 10 * time.Second},
		{"is being deleted", func(w *world) { w.label("db-2", "db-lost"); w.terminate(w.objects()[podKind+"/db-2"]) }, true, 10 * time.Second},
		{"has yet to be created", func(w *world) { w.evict("db-2") }, true, 10 * time.Second},
		{"has yet to be scaled away", func(w *world) { *w.Desired.Spec.Replicas = 2; observed(w) }, true, 10 * time.Second},
		{"waits: it has not been ready for 4s yet", func(w *world) { // the others are still to be updated
			w.setImage("v2")
			w.until("Delete")
			w.Desired.Spec.MinReadySeconds = 4
			w.Advance(time.Minute)
			w.Now = w.Cluster.Now()
			w.restAtAnyReason()
		}, false, 4 * time.Second},
	} {
		t.Run(tc.says, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			tc.world(w)
			w.pass()
			assert.Contains(t, w.last.Ready.Message, "pod db-2 "+tc.says)
			assert.Equal(t, tc.written, w.last.Written)
			assert.Equal(t, tc.requeue, w.last.RequeueAfter)
			assert.Empty(t, w.problems())
		})
	}
}

func TestNoPodIsGivenUpOnAGuess(t *testing.T) {
	t.Parallel()
	lose := func(w *world) { w.remove(revisionKind + "/" + w.set().Status.CurrentRevision) }
	for _, tc := range []struct {
		name    string
		world   func(*world)
		reason  string
		deletes int
	}{
		{"the cache lacks all revisions", func(w *world) { w.lag = func(r *statefulset.Request) { r.Revisions = nil } }, "Ready", 0},
		{"and the server does not answer", func(w *world) {
			w.ReplaceLost, w.lag = true, func(r *statefulset.Request) { r.Revisions = nil }
			w.failing("Get ControllerRevision "+w.set().Status.CurrentRevision, errTimeout)
		}, "CallFailed", 0},
		{"the pods' revision is lost", lose, "RevisionLost", 0},
		{"the caller opts in", func(w *world) { lose(w); w.ReplaceLost = true }, "Ready", 3},
		{"but never recreates", func(w *world) { lose(w); w.ReplaceLost, w.Resize.NeverRecreate = true, true }, "RevisionLost", 0},
		{"it is unreadable", func(w *world) {
			rewrite(w.cluster, w.set().Status.CurrentRevision, func(r *appsv1.ControllerRevision) { r.Data.Raw = []byte("{}") })
		}, "RevisionLost", 0},
		{"a pod names no revision", func(w *world) {
			edit(w.cluster, "db-2", func(pod *corev1.Pod) { delete(pod.Labels, appsv1.StatefulSetRevisionLabel) })
		}, "RevisionLost", 0},
		{"and the caller opts in", func(w *world) {
			edit(w.cluster, "db-2", func(pod *corev1.Pod) { delete(pod.Labels, appsv1.StatefulSetRevisionLabel) })
			w.ReplaceLost = true
		}, "Ready", 1},
		{"a resize is infeasible, and there is nobody to ask", func(w *world) { w.setCPU("100") }, "Infeasible", 0},
		{"no node could hold it", func(w *world) {
			w.setCPU("100")
			w.Fits = func(*corev1.Pod, corev1.ResourceList) bool { return false }
		}, "Infeasible", 0},
		{"another node could", func(w *world) {
			w.setCPU("100")
			w.Fits = func(_ *corev1.Pod, requests corev1.ResourceList) bool { return requests.Cpu().Value() == 100 }
		}, "Ready", 3},
		{"the server finds it infeasible, so the pod never has the new size", func(w *world) {
			infeasible := apierrors.NewForbidden(corev1.Resource("pods"), "db", errors.New("too large"))
			infeasible.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: "NodeCapacity"}}
			w.fail = func(_ string, call pass.Call) error { return map[string]error{"resize": infeasible}[call.Subresource] }
			w.Fits = func(_ *corev1.Pod, requests corev1.ResourceList) bool { return requests.Cpu().Value() == 2 }
		}, "Ready", 3},
		{"NeverRecreate holds a new image", func(w *world) { w.setImage("v2"); w.Resize.NeverRecreate = true }, "SpecChanged", 0},
		{"the server refuses the new pod", func(w *world) { w.setImage("v2"); w.failing("TryCreate", errForbidden) }, "TemplateRefused", 0},
		{"the caller skips that", func(w *world) { w.setImage("v2"); w.failing("TryCreate", errForbidden); w.SkipDryRun = true }, "Ready", 3},
		{"the dry run times out", func(w *world) { w.setImage("v2"); w.failing("TryCreate", errTimeout) }, "CallFailed", 0},
		{"a successor that needs no more fits into a full quota", func(w *world) {
			overQuota("count/pods=1,requests.cpu=1", "count/pods=3,requests.cpu=3", "count/pods=3,requests.cpu=3")(w)
			w.setCPU("1")
		}, "Ready", 3},
		{"one that needs more may meet another quota", overQuota("count/pods=1", "count/pods=3", "count/pods=3"), "TemplateRefused", 0},
		{"nor does it fit into the one that is named", overQuota("cpu=2", "cpu=3", "cpu=3900m"), "TemplateRefused", 0},
		{"and none for a limit that it lacks", overQuota("limits.cpu=1", "limits.cpu=3", "limits.cpu=3"), "TemplateRefused", 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			w.setCPU("2")
			w.pass()
			tc.world(w)
			w.rest(tc.reason)
			assert.Len(t, w.called("Delete"), tc.deletes)
			assert.Equal(t, tc.reason != "Ready" && tc.reason != "CallFailed", len(w.last.Problems) > 0)
		})
	}
}

// The controller makes another revision at its next turn.
func TestAnUnreadableUpdateRevisionReplacesNoPod(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start()
	w.setCPU("2")
	w.step()
	w.ReplaceLost = true
	rewrite(w.cluster, w.set().Status.UpdateRevision, func(r *appsv1.ControllerRevision) { r.Data.Raw = []byte("{}") })
	w.pass()
	assert.Equal(t, statefulset.ReasonRevisionLost, w.last.Ready.Reason)
	assert.Empty(t, w.called("Delete"))
}

func overQuota(requested, used, limited string) func(*world) {
	return func(w *world) {
		w.setImage("v2")
		w.failing("TryCreate", apierrors.NewForbidden(corev1.Resource("pods"), "db",
			errors.New("exceeded quota: q, requested: "+requested+", used: "+used+", limited: "+limited)))
	}
}

// crossNamespaces puts a pod into another scope of quotas.
func crossNamespaces(s *corev1.PodSpec) {
	s.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
		{Weight: 1, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: "zone", Namespaces: []string{"test"}}},
	}}}
}

func TestWhichSuccessorFitsIntoAFullQuota(t *testing.T) {
	t.Parallel()
	type spec = corev1.PodSpec
	cpu := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
	same, limited := func(*spec) {}, func(s *spec) { s.Containers[0].Resources.Limits = cpu("2") }
	for _, tc := range []struct {
		name     string
		from, to func(*spec)
		exceeds  string
		fits     bool
	}{
		{"the old pod frees its limit", limited, same, "limits.cpu=2", true},
		{"but no more than that, whatever admission adds", limited, same, "limits.cpu=3", false},
		{"a limit that is dropped may get any default", limited, func(s *spec) { s.Containers[0].Resources.Limits = nil }, "pods=1", false},
		{"and so may a new container", same, func(s *spec) { s.Containers = append(s.Containers, corev1.Container{Name: "new", Image: "v1"}) }, "pods=1", false},
		{"a pod that asks for nothing counts in other quotas", same, func(s *spec) { s.Containers[0].Resources.Requests = cpu("0") }, "pods=1", false},
		{"so does one that looks into other namespaces", same, crossNamespaces, "pods=1", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			*w.Desired.Spec.Replicas = 1
			tc.from(&w.Desired.Spec.Template.Spec)
			w.start()
			// What admission has added to the old pod, it will add to the new one.
			rewrite(w.cluster, "db-0", func(pod *corev1.Pod) {
				pod.Spec.Containers[0].Resources.Requests[corev1.ResourceEphemeralStorage] = resource.MustParse("1Gi")
			})
			tc.to(&w.Desired.Spec.Template.Spec)
			overQuota(tc.exceeds, tc.exceeds, tc.exceeds)(w)
			w.rest(map[bool]string{true: pass.ReasonReady, false: statefulset.ReasonTemplateRefused}[tc.fits])
		})
	}
}

func TestSuccessorsThatNeedMoreAreAdmittedTogether(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name    string
		edit    func(*world)
		room    int64 // for so many CPUs
		deleted []string
	}{
		{"there is room for all", func(w *world) { w.setCPU("2") }, 6, []string{"db-2", "db-1", "db-0"}},
		{"or for two", func(w *world) { w.setCPU("2") }, 4, []string{"db-2", "db-1"}},
		{"those that need no more take each other's place", func(*world) {}, 1, []string{"db-2", "db-1", "db-0"}},
		{"a quota of another scope may count pods, which no dry run multiplies", func(w *world) { crossNamespaces(&w.Desired.Spec.Template.Spec) }, 6, []string{"db-2"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.allAtOnce()
			w.start()
			w.fail = func(line string, call pass.Call) error {
				pod, _ := call.Object.(*corev1.Pod)
				return map[bool]error{true: errForbidden}[strings.HasPrefix(line, "TryCreate Pod") && pod.Spec.Containers[0].Resources.Requests.Cpu().Value() > tc.room]
			}
			w.setImage("v2")
			tc.edit(w)
			w.until("Delete")
			w.pass() // the successors have yet to be made
			assert.Equal(t, tc.deleted, w.called("Delete Pod"))
			w.settle()
		})
	}
}

func TestTheDryRunIsOfThePodThatTheControllerWouldMake(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Desired.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data"}, {Name: "tmp"}}
	w.start()
	w.setImage("v2")
	var pod *corev1.Pod
	w.fail = func(_ string, call pass.Call) error {
		if call.Verb == pass.TryCreate {
			pod = call.Object.(*corev1.Pod)
		}
		return nil
	}
	w.until("Delete")
	assert.Equal(t, []string{"v2", "db-2", "db", "db", "2"},
		[]string{pod.Spec.Containers[0].Image, pod.Spec.Hostname, pod.Spec.Subdomain, pod.Labels["app"], pod.Labels[appsv1.PodIndexLabel]})
	require.Len(t, pod.Spec.Volumes, 2)
	assert.Equal(t, "data-db-2", pod.Spec.Volumes[1].PersistentVolumeClaim.ClaimName)
}

func TestAStuckRollout(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, image     string
		partition       int32
		never           bool
		reason, running string
	}{
		{"a revert heals it", "v1", 0, false, "Ready", "v1/1 v1/1 v1/1"},
		{"and so does a fix", "v2", 0, false, "Ready", "v2/1 v2/1 v2/1"},
		{"a revert under a partition", "v1", 1, false, "Ready", "v1/1 v1/1 v1/1"},
		{"a fix under a partition", "v2", 1, false, "Ready", "v1/1 v2/1 v2/1"},
		{"never means never", "v1", 0, true, "SpecChanged", "v1/1 v1/1 broken/1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			w.setPartition(tc.partition)
			w.setImage("broken")
			w.rest("NotReady")
			w.setImage(tc.image)
			w.Resize.NeverRecreate = tc.never
			w.rest(tc.reason)
			assert.Equal(t, tc.running, w.running())
		})
	}
	t.Run("a pod that has been ready is not taken for broken", func(t *testing.T) {
		w := newWorld(t)
		w.start()
		w.setImage("v2")
		w.settle()
		edit(w.cluster, "db-2", func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "broken" })
		w.setImage("v3")
		w.rest("NotReady")
		assert.Equal(t, "v2/1 v2/1 broken/1", w.running())
	})
	t.Run("a crashing pod that could be resized is kept under NeverRecreate", func(t *testing.T) {
		w := newWorld(t)
		w.start()
		w.Resize.NeverRecreate = true
		w.setCPU("2")
		w.step()
		edit(w.cluster, "db-2", func(pod *corev1.Pod) {
			pod.Status.Conditions = nil
			pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		})
		w.pass()
		assert.Empty(t, w.called("Delete"))
	})
}

func TestAPartition(t *testing.T) {
	t.Parallel()
	scenarios(t, map[string]func(*testing.T, *world){
		"each evicted pod comes back at its own revision": func(t *testing.T, w *world) {
			uids := w.start()
			w.setCPU("2")
			w.settle()
			w.setPartition(2)
			w.setCPU("3")
			w.settle()
			assert.Equal(t, uids, w.uids())
			for _, name := range []string{"db-0", "db-1", "db-2"} {
				w.evict(name)
				w.control()
				assert.Equal(t, "v1/2 v1/2 v1/3", w.running())
				w.settle()
			}
		},
		"also if all below it are missing when it is set": func(t *testing.T, w *world) {
			w.start()
			w.setCPU("2")
			w.settle()
			w.evict("db-0")
			w.setPartition(1)
			w.setCPU("3")
			w.settle()
			assert.Equal(t, "v1/2 v1/3 v1/3", w.running())
		},
		"the template waits for the current revision to be right": func(t *testing.T, w *world) {
			w.start()
			w.failing("Patch StatefulSet db status", errForbidden)
			w.setCPU("2")
			w.rest(pass.ReasonReady)
			w.calls = nil
			w.setPartition(1)
			w.setCPU("3")
			w.rest(pass.ReasonRefused)
			assert.Empty(t, w.called("Patch StatefulSet"))
		},
		"a second edit is not left to Kubernetes": func(t *testing.T, w *world) {
			w.setPartition(1)
			uids := w.start()
			w.primary("db-2")
			for _, cpu := range []string{"2", "3"} {
				w.setCPU(cpu)
				w.settle()
			}
			assert.Equal(t, []string{"db-2", "db-1", "db-2", "db-1"}, w.resized())
			assert.Equal(t, uids, w.uids())
		},
		"replacement goes from the top whatever the rank, and a veto stops it": func(t *testing.T, w *world) {
			w.Desired.Spec.PodManagementPolicy, w.Desired.Spec.Replicas = appsv1.ParallelPodManagement, ptr.To[int32](5)
			w.setPartition(1)
			w.start()
			w.primary("db-4")
			w.vetoing("db-3")
			w.setImage("v2")
			w.rest("Vetoed")
			assert.Equal(t, "v1/1 v1/1 v1/1 v1/1 v2/1", w.running())
			w.Veto = nil
			w.settle()
			assert.Equal(t, "v1/1 v2/1 v2/1 v2/1 v2/1", w.running())
			assert.Equal(t, []string{"db-4", "db-3", "db-2", "db-1"}, w.called("Delete Pod"))
		},
		"a resize that a second edit has put out of turn is taken back": func(t *testing.T, w *world) {
			w.setPartition(1)
			w.start()
			w.setCPU("2")
			w.until("Patch Pod db-1 resize")
			w.setImage("v2")
			w.settle()
			assert.Equal(t, "v1/1 v2/2 v2/2", w.running())
			assert.Equal(t, []string{"db-2", "db-1", "db-1"}, w.resized())
		},
		"a resize keeps the order too, since it may prove infeasible": func(t *testing.T, w *world) {
			w.Desired.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			w.setPartition(1)
			w.start()
			w.Fits = func(*corev1.Pod, corev1.ResourceList) bool { return true }
			w.vetoing("db-2")
			w.setCPU("100")
			w.rest("Vetoed")
			assert.Empty(t, w.resized())
			w.Veto = nil
			w.settle()
			assert.Equal(t, "v1/1 v1/100 v1/100", w.running())
		},
		"a current revision that only pods above it have is corrected": func(t *testing.T, w *world) {
			w.start()
			w.vetoing("db-2")
			w.primary("db-2")
			w.setCPU("2")
			w.rest("Vetoed")
			w.setPartition(1)
			w.rest("Vetoed")
			w.evict("db-0")
			w.control()
			assert.Equal(t, "v1/2 v1/2 v1/1", w.running())
		},
		"a revision that is lost is not made the current one": func(t *testing.T, w *world) {
			w.setPartition(1)
			w.start()
			w.setCPU("2")
			w.settle()
			w.remove(revisionKind + "/" + w.set().Status.CurrentRevision)
			w.rest(pass.ReasonReady)
			assert.Empty(t, w.called("Patch StatefulSet db status"))
		},
		"one that is set in the middle of a rollout replaces no pod": func(t *testing.T, w *world) {
			uids := w.start()
			w.setCPU("2")
			w.until("Patch Pod")
			w.setPartition(1)
			w.pass()
			w.control()
			w.settle()
			assert.Equal(t, uids, w.uids())
		},
		"a fix heals a broken pod below an outdated one": func(t *testing.T, w *world) {
			w.setPartition(1)
			w.start()
			w.setImage("v2")
			w.until("Patch StatefulSet")
			w.rest(pass.ReasonReady)
			w.setImage("v3")
			w.step()
			edit(w.cluster, "db-1", func(pod *corev1.Pod) {
				pod.Status.Conditions = nil
				pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
			})
			w.calls = nil
			for range 3 {
				w.pass()
				w.control()
			}
			assert.Equal(t, []string{"db-1"}, w.called("Delete Pod"))
			w.settle()
			assert.Equal(t, "v1/1 v3/1 v3/1", w.running())
		},
		"it does not come down past a pod that the cache lacks": func(t *testing.T, w *world) {
			w.Desired.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			w.setPartition(1)
			w.Desired.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable = ptr.To(intstr.FromInt32(2))
			uids := w.start()
			w.lag = func(r *statefulset.Request) { r.Pods = r.Pods[:2] }
			w.vetoing("db-2")
			w.setImage("v2")
			w.rest("Vetoed")
			assert.Equal(t, uids, w.uids())
		},
		"nor when that is refused": func(t *testing.T, w *world) {
			w.setPartition(1)
			uids := w.start()
			w.failing("Patch StatefulSet", errForbidden)
			w.setImage("v2")
			w.rest(pass.ReasonRefused)
			assert.Equal(t, uids, w.uids())
		},
		"a restart by someone else still waits for the veto": func(t *testing.T, w *world) {
			w.setPartition(1)
			uids := w.start()
			w.vetoing("db-2")
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Spec.Template.Annotations = map[string]string{"restart": "now"} })
			w.control()
			w.rest("Vetoed")
			assert.Equal(t, uids, w.uids())
		},
		"a pod that is evicted while the set is replaced keeps its revision": func(t *testing.T, w *world) {
			w.setPartition(2)
			w.start()
			w.setImage("v2")
			canary := w.start()[2]
			w.setSize(0, "2Gi")
			w.until("Orphan")
			w.evict("db-0")
			w.lag = func(r *statefulset.Request) { r.Revisions = nil }
			w.failing("Get ControllerRevision "+w.set().Status.CurrentRevision, errTimeout)
			w.rest(pass.ReasonCallFailed)
			require.Nil(t, w.set(), "it waits for the older template")
			w.lag = nil
			w.failing("Update StatefulSet", errTimeout)
			w.until("Create StatefulSet")
			w.pass()
			assert.Equal(t, statefulset.ReasonReplacing, w.last.Ready.Reason)
			w.rest(pass.ReasonCallFailed)
			assert.Contains(t, w.record(), "replacement")
			w.fail = nil
			w.settle()
			assert.Equal(t, "v1/1 v1/1 v2/1", w.running())
			assert.Equal(t, canary, w.uids()[2])
			assert.NotContains(t, w.set().Annotations, "reconcilekit/staged")
		},
		"a broken pod at a third revision heals below one that has not been passed": func(t *testing.T, w *world) {
			w.start()
			w.primary("db-2")
			w.setImage("broken")
			w.rest("NotReady")
			assert.Equal(t, "v1/1 broken/1 v1/1", w.running())
			w.setPartition(1)
			w.setImage("v3")
			w.settle()
			assert.Equal(t, "v1/1 v3/1 v3/1", w.running())
		},
		"a current revision that has fallen behind is taken from a pod above it, if none is below": func(t *testing.T, w *world) {
			w.start()
			w.failing("Patch StatefulSet db status", errForbidden)
			w.setCPU("2")
			w.rest(pass.ReasonReady)
			w.fail = nil
			w.evict("db-0")
			w.setPartition(1)
			w.setCPU("3")
			w.settle()
			assert.Equal(t, "v1/2 v1/3 v1/3", w.running())
		},
		"a set whose current revision is lost while it is replaced is still created": func(t *testing.T, w *world) {
			w.setPartition(2)
			w.start()
			w.setImage("v2")
			uids, current := w.start(), w.set().Status.CurrentRevision
			w.setSize(0, "2Gi")
			w.until("Orphan")
			w.remove(revisionKind + "/" + current)
			w.rest(pass.ReasonReady)
			assert.Equal(t, uids, w.uids())
			assert.Equal(t, []string{"RevisionLost db-0"}, w.problems())
		},
		"a pod below it that is seen going comes back at its own revision, though a lower one has another": func(t *testing.T, w *world) {
			w.setPartition(1)
			w.start()
			w.setCPU("2")
			w.settle()
			w.setPartition(2)
			w.setCPU("3")
			w.settle()
			w.terminate(w.objects()[podKind+"/db-1"])
			w.pass()
			w.kubelet()
			w.pass()
			w.settle()
			assert.Equal(t, "v1/1 v1/2 v1/3", w.running())
		},
		"a scale-down alone leaves the live one closed": func(t *testing.T, w *world) {
			w.setPartition(1)
			w.start()
			*w.Desired.Spec.Replicas = 2
			w.settle()
			assert.Len(t, w.called("Patch StatefulSet"), 1)
		},
	})
}

func TestNoPodIsDeletedBelowOneThatStays(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, until string
		policy      appsv1.PodManagementPolicyType
		edit        func(*world)
	}{
		{"the higher one is being resized", "Patch Pod db-2 resize", appsv1.OrderedReadyPodManagement, func(w *world) { w.setCPU("2") }},
		{"its deletion was planned before the veto came", "Patch StatefulSet", appsv1.ParallelPodManagement, func(w *world) { w.setImage("v2") }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.setPartition(1)
			w.Desired.Spec.PodManagementPolicy = tc.policy
			w.Desired.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable = ptr.To(intstr.FromInt32(2))
			uids := w.start()
			w.vetoing("db-1")
			tc.edit(w)
			w.until(tc.until)
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Status.ObservedGeneration = set.Generation })
			w.vetoing("db-2")
			w.setImage("v2")
			w.pass()
			w.rest("Vetoed")
			assert.Equal(t, uids, w.uids())
		})
	}
}

func TestALowerFirstOrdinalLeavesNoPodToKubernetes(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name     string
		before   string // the image that is being rolled out by then
		ordinals *appsv1.StatefulSetOrdinals
	}{
		{"in one edit with the template", "v1", &appsv1.StatefulSetOrdinals{Start: 1}},
		{"in the middle of a rollout", "v2", &appsv1.StatefulSetOrdinals{Start: 1}},
		{"by dropping the field", "v2", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.Desired.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 2}
			w.setPartition(1)
			uids := w.start()
			w.vetoing("db-4")
			w.setImage(tc.before)
			w.step()
			w.Desired.Spec.Ordinals = tc.ordinals
			w.Desired.Spec.Replicas = ptr.To(5 - ptr.Deref(tc.ordinals, appsv1.StatefulSetOrdinals{}).Start)
			w.setImage("v2")
			w.rest("Vetoed")
			assert.Subset(t, w.uids(), uids)
		})
	}
}

func TestPodsThatTheStrategySpares(t *testing.T) {
	t.Parallel()
	resizing := func(w *world, cpu string) { w.setCPU(cpu); w.until("Patch Pod db-2 resize") }
	const old, one = "v1/1 v1/1 v1/1", "v1/1 v1/1 v1/2"
	for _, tc := range []struct {
		name            string
		world           func(*world)
		reason, running string
	}{
		{"a resize ends where it was heading, not at a later size", func(w *world) { resizing(w, "2"); w.setCPU("3") }, "Ready", one},
		{"nor in a new pod", func(w *world) { resizing(w, "2"); w.setImage("v2") }, "Ready", one},
		{"it is taken back if that revision is lost", func(w *world) {
			resizing(w, "2")
			w.remove(revisionKind + "/" + w.set().Status.UpdateRevision)
			w.setCPU("3")
		}, "Ready", old},
		{"or if it has failed", func(w *world) {
			resizing(w, "100")
			w.Fits = func(*corev1.Pod, corev1.ResourceList) bool { return true }
		}, "Ready", old},
		{"one that can end nowhere is reported", func(w *world) {
			resizing(w, "2")
			edit(w.cluster, "db-2", func(pod *corev1.Pod) { delete(pod.Labels, appsv1.StatefulSetRevisionLabel) })
			w.ReplaceLost = true
		}, "Blocked", one},
		{"their revision is not read", func(w *world) {
			w.setCPU("2")
			w.lag = func(r *statefulset.Request) { r.Revisions = nil }
		}, "Ready", old},
		{"one that is not ready is not blamed on the template", func(w *world) {
			w.Resize.NeverRecreate = true
			w.setImage("v2")
			edit(w.cluster, "db-0", func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "broken" })
		}, "NotReady", "broken/1 v1/1 v1/1"},
	} {
		for strategy, spare := range map[string]func(*world){
			"partition": func(w *world) { w.setPartition(3) },
			"OnDelete":  func(w *world) { w.Desired.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType },
		} {
			t.Run(tc.name+"/"+strategy, func(t *testing.T) {
				w := newWorld(t)
				uids := w.start()
				tc.world(w)
				spare(w)
				w.rest(tc.reason)
				w.requireQuiet()
				assert.Equal(t, tc.running, w.running())
				assert.Equal(t, uids, w.uids())
			})
		}
	}
}

func TestAScaleThatIsTakenBackBeforeThePodsShow(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name     string
		replicas int32
	}{{"a pod too many is still there", 4}, {"a pod is still missing", 2}} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			pods := w.read().Pods
			w.Desired.Spec.Replicas = &tc.replicas
			w.settle()
			w.Desired.Spec.Replicas = ptr.To[int32](3)
			w.lag = func(r *statefulset.Request) { r.Pods = pods }
			w.pass()
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Status.ObservedGeneration = set.Generation })
			w.pass()
			assert.Equal(t, metav1.ConditionFalse, w.last.Ready.Status)
			assert.Positive(t, w.last.RequeueAfter)
			w.lag = nil
			w.settle()
		})
	}
}
