package statefulset_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestBadInputIsRefusedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	type request = statefulset.Request
	rolling := func(s appsv1.RollingUpdateStatefulSetStrategy) func(*request) {
		return func(r *request) { r.Desired.Spec.UpdateStrategy.RollingUpdate = &s }
	}
	for says, spoil := range map[string]func(*request){
		"Owner":                  func(r *request) { r.Owner = nil },
		"Manager":                func(r *request) { r.Manager = "" },
		"Desired: Required":      func(r *request) { r.Desired = nil },
		"Desired.metadata.name:": func(r *request) { r.Desired.Name = "" },
		"the owner has none":     func(r *request) { r.Owner.SetNamespace("") },
		"another namespace":      func(r *request) { r.Desired.Namespace = "test" },
		"selector: Required":     func(r *request) { r.Desired.Spec.Selector = nil },
		"selector: Invalid":      func(r *request) { r.Desired.Spec.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{}} },
		"updateStrategy.type":    func(r *request) { r.Desired.Spec.UpdateStrategy.Type = "Recreate" },
		"Partition":              rolling(appsv1.RollingUpdateStatefulSetStrategy{Partition: ptr.To[int32](-1)}),
		"MaxUnavailable":         rolling(appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: ptr.To(intstr.FromString("some"))}),
		"Replicas":               func(r *request) { r.Desired.Spec.Replicas = ptr.To[int32](-1) },
		"Live":                   func(r *request) { r.Live = &appsv1.StatefulSet{} },
		"RevisionLabel":          func(r *request) { r.Resize.RevisionLabel = "revision" },
		"StuckTimeout":           func(r *request) { r.Resize.StuckTimeout = -1 },
		"at most 1000":           func(r *request) { r.Restart, *r.Desired.Spec.Replicas = func(string) string { return "" }, 1001 },
		"Now":                    func(r *request) { r.Now = time.Time{} },
		"spec.nonsense":          func(r *request) { r.Options = []specdiff.Option{specdiff.Ignore("spec.nonsense")} },
		"no controller but the o": func(r *request) {
			r.Desired.OwnerReferences = []metav1.OwnerReference{{UID: "x", Controller: ptr.To(true)}}
		},
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t)
			spoil(&w.Request)
			result, err := statefulset.Run(w.Request, w.call)
			require.ErrorIs(t, err, pass.ErrInvalid)
			assert.Contains(t, err.Error(), says)
			assert.Equal(t, pass.ReasonInvalidRequest, result.Ready.Reason)
			assert.Len(t, w.called("Get"), len(w.calls))
		})
	}
	_, err := statefulset.Run(newWorld(t).Request, nil)
	require.ErrorIs(t, err, pass.ErrInvalid)
}

// leftBehind makes a running set as something other than the pass would.
func (w *world) leftBehind(owners ...metav1.OwnerReference) {
	set := w.Desired.DeepCopy()
	set.Namespace, set.OwnerReferences = "prod", owners
	w.Create(set)
	w.run(func(r passtest.Request) bool { return r.User != "garbage-collector" })
}

func (w *world) anotherController() metav1.OwnerReference {
	other := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "other"}}
	w.Create(other)
	return *metav1.NewControllerRef(other, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
}

func hasApp() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpExists}}}
}

// rewriting is a webhook on the set.
func (w *world) rewriting(change func(*appsv1.StatefulSet)) { w.webhook = change }

func TestTheSet(t *testing.T) {
	t.Parallel()
	scenarios(t, map[string]func(*testing.T, *world){
		"it is created, and is ready when its pods are": func(t *testing.T, w *world) {
			w.pass()
			assert.Equal(t, statefulset.ReasonUnobserved, w.last.Ready.Reason)
			assert.Positive(t, w.last.RequeueAfter)
			assert.True(t, w.last.Written, "there is no pod that could need an update")
			w.settle()
			assert.Equal(t, []string{"Created db"}, w.events)
			assert.True(t, metav1.IsControlledBy(w.set(), w.Owner))
			assert.Equal(t, statefulset.Counts{Replicas: 3, ReadyReplicas: 3, AvailableReplicas: 3, UpdatedReplicas: 3}, w.last.Counts)
			assert.EqualValues(t, 4, w.last.Ready.ObservedGeneration)
		},
		"a cache that lacks it creates no second one": func(t *testing.T, w *world) {
			w.start()
			w.lag = func(r *statefulset.Request) { r.Live = nil }
			w.rest(pass.ReasonReady)
			assert.Len(t, w.called("Get"), len(w.calls))
		},
		"what Desired drops goes, and what others add stays": func(t *testing.T, w *world) {
			w.start()
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Labels["theirs"] = "x" })
			delete(w.Desired.Labels, "team")
			w.settle()
			assert.Equal(t, map[string]string{"app": "db", "theirs": "x"}, w.set().Labels)
		},
		"one without a controller is adopted only by choice, and restarts nothing": func(t *testing.T, w *world) {
			w.leftBehind()
			uids := w.uids()
			w.rest(pass.ReasonNotOurs)
			w.requireQuiet()
			assert.Zero(t, w.last.Counts)
			w.Adopt = true
			w.settle()
			assert.Equal(t, uids, w.uids())
		},
		"nor is it adopted for an owner that only the cache still has": func(t *testing.T, w *world) {
			w.leftBehind()
			w.Adopt = true
			w.Owner.SetResourceVersion("1")
			w.Delete(w.Owner, metav1.DeletePropagationBackground)
			w.rest(pass.ReasonStale)
			assert.Empty(t, w.set().OwnerReferences)
		},
		"another's is never adopted, also when the cache lacks it": func(t *testing.T, w *world) {
			w.leftBehind(w.anotherController())
			w.Adopt, w.lag = true, func(r *statefulset.Request) { r.Live = nil }
			w.rest(pass.ReasonNotOurs)
			assert.Contains(t, w.last.Ready.Message, "ConfigMap other")
			assert.Len(t, w.called("Get"), len(w.calls))
		},
		"an immutable change holds up nothing": func(t *testing.T, w *world) {
			w.start()
			w.Desired.Spec.ServiceName = "other"
			w.setCPU("2")
			w.rest(pass.ReasonImmutable)
			w.requireQuiet()
			assert.Contains(t, w.last.Ready.Message, "spec.serviceName")
			assert.Equal(t, "v1/2 v1/2 v1/2", w.running())
		},
		"a list that another manager sets too is left to it": func(t *testing.T, w *world) {
			w.Desired.Spec.Template.Spec.Containers[0].Args = []string{"a"}
			w.start()
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) {
				theirs := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Template: w.Desired.Spec.Template}}
				_, err := specdiff.MergeInto(theirs, set, specdiff.Track("them"))
				require.NoError(t, err)
			})
			w.Desired.Spec.Template.Spec.Containers[0].Args = []string{"b"}
			w.setImage("v2")
			w.rest(pass.ReasonContested)
			w.requireQuiet()
			assert.Equal(t, "v2/1 v2/1 v2/1", w.running())
		},
		"a changed selector is reported, and the old one still finds the claims": func(t *testing.T, w *world) {
			w.start()
			w.Desired.Spec.Replicas = ptr.To[int32](2)
			w.settle()
			w.Desired.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "other", "a": "b", "c": "d"}}
			w.Desired.Spec.ServiceName, w.Desired.Spec.PodManagementPolicy = "other", appsv1.ParallelPodManagement
			w.setSize(0, "2Gi")
			w.rest(pass.ReasonImmutable)
			assert.Contains(t, w.last.Ready.Message, "spec.selector")
			assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
		},
		"the old selector also finds the pods while the set is gone": func(t *testing.T, w *world) {
			w.start()
			w.Desired.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "other"}}
			w.setSize(0, "2Gi")
			w.until("Create StatefulSet")
			assert.EqualValues(t, 3, w.last.ReadyReplicas)
		},
		"a refused update begins no disruption": func(t *testing.T, w *world) {
			w.start()
			w.setImage("v2")
			w.until("Patch StatefulSet")
			w.setImage("v3")
			w.failing("Patch StatefulSet", errForbidden)
			w.rest(pass.ReasonRefused)
			assert.Equal(t, "v1/1 v1/1 v1/1", w.running())
		},
		"a failed read writes nothing, and still counts": func(t *testing.T, w *world) {
			w.start()
			w.setImage("v2")
			for _, kind := range []string{setKind, revisionKind} {
				w.failing("Get "+kind, errTimeout)
				w.rest(pass.ReasonCallFailed)
				require.ErrorIs(t, w.err, errTimeout)
				assert.EqualValues(t, 3, w.last.UpdatedReplicas)
			}
			assert.Len(t, w.called("Get"), len(w.calls))
		},
		"nothing is written for an owner that is being deleted": func(t *testing.T, w *world) {
			w.Owner.SetDeletionTimestamp(&metav1.Time{Time: epoch})
			w.rest(pass.ReasonOwnerDeleting)
			assert.Empty(t, w.objects())
		},
		"one that someone deletes is made again, with all its pods": func(t *testing.T, w *world) {
			uids := w.start()
			w.Desired.Spec.Replicas = nil
			w.terminate(w.set())
			w.pass()
			assert.Equal(t, statefulset.ReasonTerminating, w.last.Ready.Reason)
			w.settle()
			assert.Equal(t, uids, w.uids())
		},
		"a rewritten value is written once for each edit": func(t *testing.T, w *world) {
			w.rewriting(func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Image = "mirror" })
			w.start()
			w.setCPU("2")
			w.settle()
			assert.Equal(t, "mirror/2 mirror/2 mirror/2", w.running())
			assert.Equal(t, []string{"db", "db status"}, w.called("Patch StatefulSet"))
		},
		"a rewritten claim size replaces it once": func(t *testing.T, w *world) {
			w.addTemplate("wal", "1Gi")
			w.rewriting(func(set *appsv1.StatefulSet) {
				set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests = storage("2Gi")
			})
			w.start()
			for template := range 2 {
				w.setSize(template, "3Gi")
				w.settle()
				assert.Len(t, w.called("Orphan"), template+1)
			}
			assert.Equal(t, "2Gi 3Gi: 3Gi 3Gi 3Gi 3Gi 3Gi 3Gi", w.sizes())
		},
		"where the strategy is ignored, Kubernetes rolls alone": func(_ *testing.T, w *world) {
			w.leftBehind()
			w.Adopt, w.Options = true, []specdiff.Option{specdiff.Ignore("spec.updateStrategy")}
			w.start()
			w.setCPU("2")
			w.until("Patch StatefulSet")
			before := w.read().Pods
			w.lag = func(r *statefulset.Request) { r.Pods = before }
			w.rest("Paused")
		},
		"it is adopted also while its update is refused": func(t *testing.T, w *world) {
			w.leftBehind()
			w.Adopt, w.fail = true, func(_ string, call pass.Call) error {
				return map[bool]error{true: errForbidden}[strings.Contains(string(call.Patch), `"image":"v2"`)]
			}
			w.setImage("v2")
			w.rest(pass.ReasonRefused)
			assert.True(t, metav1.IsControlledBy(w.set(), w.Owner))
		},
		"one that is being deleted gets no write, and nor do its claims": func(t *testing.T, w *world) {
			w.start()
			w.terminate(w.set())
			w.setSize(0, "2Gi")
			w.pass()
			assert.Equal(t, statefulset.ReasonTerminating, w.last.Ready.Reason)
			assert.Len(t, w.called("Get"), len(w.calls))
		},
		"one that cannot be read as a StatefulSet is not taken for missing": func(t *testing.T, w *world) {
			w.start()
			r := w.read()
			r.Live = nil
			result, err := statefulset.Run(r, func(call pass.Call) error {
				err := w.call(call)
				if set, isSet := call.Object.(*unstructured.Unstructured); isSet {
					require.NoError(t, unstructured.SetNestedField(set.Object, "three", "spec", "replicas"))
				}
				return err
			})
			require.NoError(t, err)
			assert.Contains(t, result.Ready.Message, "it cannot be read as a StatefulSet")
			assert.Len(t, w.called("Get"), len(w.calls))
		},
		"a cache that never shows its pods is reported": func(t *testing.T, w *world) {
			w.start()
			w.lag = func(r *statefulset.Request) { r.Pods = nil }
			w.rest(pass.ReasonReady)
			assert.Equal(t, []string{"NotListed db"}, w.problems())
		},
		"the record has no label that a selector's expression names": func(t *testing.T, w *world) {
			w.Desired.Spec.Selector = hasApp()
			w.start()
			w.setCPU("2")
			w.settle()
			assert.Equal(t, map[string]string{"team": "a"}, w.objects()[revisionKind+"/"+recordName].GetLabels())
		},
		"one that takes over claims retains them at first, also where the cache lacks them": func(t *testing.T, w *world) {
			w.Desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = "Retain"
			w.start()
			w.Delete(w.set(), metav1.DeletePropagationBackground)
			w.runAs("garbage-collector", "kubelet")
			w.Desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = "Delete"
			w.lag = func(r *statefulset.Request) { r.Claims = nil }
			w.failing("Get "+claimKind, errTimeout)
			w.pass()
			require.Nil(t, w.set())
			var created string
			w.fail = func(line string, call pass.Call) error {
				if line == "Create StatefulSet db" {
					created = string(w.json(call.Object))
				}
				return nil
			}
			w.settle()
			assert.Contains(t, created, `"whenDeleted":"Retain"`)
			assert.EqualValues(t, "Delete", w.set().Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted)
		},
		"it gets no new selector while a pod that may not match cannot be read": func(t *testing.T, w *world) {
			w.start()
			w.Recreate, w.Desired.Spec.Selector = true, hasApp()
			w.failing("Get Pod db-1", errTimeout)
			w.rest(pass.ReasonCallFailed)
			assert.Empty(t, w.called("Create"))
		},
		"none is made over what is left for an owner that only the cache still has": func(t *testing.T, w *world) {
			w.start()
			w.Owner.SetResourceVersion("1")
			w.Delete(w.Owner, metav1.DeletePropagationOrphan)
			w.collect()
			w.terminate(w.set())
			w.collect()
			w.rest(pass.ReasonStale)
			assert.Nil(t, w.set())
		},
	})
}

func TestWhatAPolicyAddsToTheTemplate(t *testing.T) {
	t.Parallel()
	small := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}}
	// adding makes a policy add a container with the next write of the set.
	adding := func(w *world, name string) {
		w.rewriting(func(set *appsv1.StatefulSet) {
			if spec := &set.Spec.Template.Spec; spec.Containers[len(spec.Containers)-1].Name != name {
				spec.Containers = append(spec.Containers, corev1.Container{Name: name, Image: name, Resources: small})
			}
		})
	}
	relabel := func(w *world, team string) { w.Desired.Labels["team"] = team; w.settle() }
	for _, tc := range []struct {
		name    string
		world   func(*world)
		deletes int
	}{
		{"it replaces no pod", func(w *world) { relabel(w, "b") }, 0},
		{"nor does what a second one adds in the middle of that", func(w *world) {
			w.Desired.Labels["team"] = "b"
			w.step()
			adding(w, "logs")
			relabel(w, "c")
		}, 0},
		{"a new image in the middle of that does", func(w *world) { w.Desired.Labels["team"] = "b"; w.step(); w.setImage("v2") }, 3},
		{"a size that someone has given to one pod stays", func(w *world) {
			rewrite(w.cluster, "db-0", func(pod *corev1.Pod) {
				pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("3")
			})
			relabel(w, "b")
			assert.Equal(w.t, "v1/3 v1/1 v1/1", w.running())
		}, 0},
		{"more CPU in the same write is given in place", func(w *world) {
			w.setCPU("2")
			w.settle()
			assert.Equal(w.t, "v1/2 v1/2 v1/2", w.running())
		}, 0},
		{"a new image in the same write replaces them", func(w *world) { w.setImage("v2") }, 3},
		{"the record forgets it once all pods have the revision", func(w *world) { relabel(w, "b"); assert.JSONEq(w.t, `{"version":1}`, w.record()) }, 0},
		{"a replacement replaces no pod, though the operator stops after the first write of the set", func(w *world) {
			w.fail = func(string, pass.Call) error {
				return map[bool]error{true: errTimeout}[len(w.called("Patch StatefulSet")) > 0]
			}
			w.setSize(0, "2Gi")
			w.until("Patch StatefulSet")
			w.fail = nil
		}, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			adding(w, "mesh")
			tc.world(w)
			w.settle()
			assert.Len(t, w.called("Delete"), tc.deletes)
		})
	}
}

// A Send that only records answers nothing, and the cache's word stands.
func TestARecordingSend(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name  string
		world func(*world)
		want  []string
	}{
		{"creation", func(*world) {}, []string{"Create db"}},
		{"an edit", func(w *world) { w.start(); w.setCPU("2") }, []string{"Patch db"}},
		{"a resize", func(w *world) { w.start(); w.setCPU("2"); w.step() }, []string{"Create " + recordName, "Patch db-2"}},
		{"a new image", func(w *world) { w.start(); w.setImage("v2"); w.step() }, []string{"TryCreate db-2", "Create " + recordName, "Delete db-2"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			tc.world(w)
			var calls []string
			result, err := statefulset.Run(w.read(), func(call pass.Call) error {
				if call.Verb != pass.Get {
					calls = append(calls, call.Verb.String()+" "+call.Object.GetName())
				}
				return nil
			})
			require.NoError(t, err)
			assert.Equal(t, tc.want, calls)
			assert.Equal(t, metav1.ConditionFalse, result.Ready.Status)
			assert.Empty(t, result.Problems)
		})
	}
}

func TestFieldsThatTheGoTypesLackSurvive(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start()
	w.setCPU("2")
	w.setSize(0, "2Gi")
	var kept string
	w.reconcile = func(r statefulset.Request, send pass.Send) (statefulset.Result, error) {
		return statefulset.Run(r, func(call pass.Call) error {
			set, isSet := call.Object.(*unstructured.Unstructured)
			if isSet && call.Verb == pass.Create {
				kept, _, _ = unstructured.NestedString(set.Object, "spec", "template", "spec", "future")
			}
			assert.NotContains(t, string(call.Patch), "future")
			err := send(call)
			if isSet && err == nil {
				require.NoError(t, unstructured.SetNestedField(set.Object, "kept", "spec", "template", "spec", "future"))
			}
			return err
		})
	}
	w.until("Create StatefulSet")
	assert.Equal(t, "kept", kept)
}

func TestSumAddsEveryCount(t *testing.T) {
	one := statefulset.Counts{Replicas: 5, ReadyReplicas: 4, AvailableReplicas: 3, UpdatedReplicas: 2, ResizingReplicas: 1}
	assert.Equal(t, statefulset.Counts{Replicas: 10, ReadyReplicas: 8, AvailableReplicas: 6, UpdatedReplicas: 4, ResizingReplicas: 2}, statefulset.Sum(one, one))
}
