package statefulset_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

type pvc = corev1.PersistentVolumeClaim

func (w *world) scale(replicas int32) {
	w.Desired.Spec.Replicas = nil
	edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Spec.Replicas = &replicas })
}

func TestClaims(t *testing.T) {
	t.Parallel()
	const small = "1536Mi"
	unbind := func(w *world, name string) {
		rewrite(w.cluster, name, func(c *pvc) {
			c.Spec.VolumeName, c.Status = "", corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
		})
		w.Inject(passtest.UnboundClaim, name)
	}
	another := func(change func(*pvc)) func(*world) {
		return func(w *world) {
			claim := list[pvc](w.cluster)[0].DeepCopy()
			claim.Name, claim.OwnerReferences = "data-db-7", nil
			change(claim)
			w.add(claim)
		}
	}
	for _, tc := range []struct {
		name          string
		world         func(*world)
		reason, sizes string
		problems      []string
	}{
		{"they grow, and then the template", func(*world) {}, "Ready", "2Gi: 2Gi 2Gi 2Gi", nil},
		{"it is not ready before the volumes have", func(w *world) { w.noResize = true }, "Expanding", "2Gi: 2Gi 2Gi 2Gi", nil},
		{"one that is scaled away grows", another(func(*pvc) {}), "Ready", "2Gi: 2Gi 2Gi 2Gi 2Gi", nil},
		{"also if it was made by hand", another(func(c *pvc) { c.Labels = nil }), "Ready", "2Gi: 2Gi 2Gi 2Gi 2Gi", nil},
		{"not if its labels are another set's", another(func(c *pvc) { c.Labels["app"] = "web" }), "Ready", "2Gi: 2Gi 2Gi 2Gi " + small, nil},
		{"or its owner", func(w *world) {
			web := w.Desired.DeepCopy()
			web.Namespace, web.Name, *web.Spec.Replicas = "prod", "web", 0
			w.Create(web)
			another(func(c *pvc) {
				c.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(web, appsv1.SchemeGroupVersion.WithKind(setKind))}
			})(w)
		}, "Ready", "2Gi: 2Gi 2Gi 2Gi " + small, nil},
		{"or it is in another namespace", another(func(c *pvc) { c.Namespace = "test" }), "Ready", "2Gi: 2Gi 2Gi 2Gi " + small, nil},
		{"or being deleted", another(func(c *pvc) { c.DeletionTimestamp, c.Finalizers = &metav1.Time{Time: epoch}, []string{"example.com/a"} }), "Ready", "2Gi: 2Gi 2Gi 2Gi " + small, nil},
		{"one that a pod mounts grows whatever its labels", func(w *world) {
			edit(w.cluster, "data-db-0", func(c *pvc) { c.Labels = map[string]string{"restored": "yes"} })
			w.lag = func(r *statefulset.Request) { r.Claims = append(r.Claims, r.Claims[0]) }
		}, "Ready", "2Gi: 2Gi 2Gi 2Gi", nil},
		{"an unbound one is waited for", func(w *world) { unbind(w, "data-db-0") }, "NotBound", "2Gi: " + small + " 2Gi 2Gi", nil},
		{"unless it has no pod", func(w *world) { another(func(*pvc) {})(w); unbind(w, "data-db-7") }, "Ready", "2Gi: 2Gi 2Gi 2Gi " + small, nil},
		{"a class that cannot expand", func(w *world) { w.Classes[0].AllowVolumeExpansion = nil }, "NotExpandable", small + ": " + small + " " + small + " " + small,
			[]string{"NotExpandable data-db-0", "NotExpandable data-db-1", "NotExpandable data-db-2"}},
		{"a quota", func(w *world) { w.failing("Patch PersistentVolumeClaim data-db-1", errForbidden) }, "Refused", small + ": 2Gi " + small + " 2Gi",
			[]string{"Refused data-db-1"}},
		{"a timeout", func(w *world) { w.failing("Patch PersistentVolumeClaim data-db-1", errTimeout) }, "CallFailed", small + ": 2Gi " + small + " 2Gi", nil},
		{"a file system that waits", func(w *world) {
			w.Inject(passtest.StalledFileSystem, "data-db-0")
		}, "FileSystemResizePending", "2Gi: 2Gi 2Gi 2Gi", []string{"FileSystemResizePending data-db-0"}},
		{"those that the cache lacks are read", func(w *world) { w.lag = func(r *statefulset.Request) { r.Claims = r.Claims[:1] } }, "Ready", "2Gi: 2Gi 2Gi 2Gi", nil},
		{"and the template waits for that", func(w *world) {
			w.lag = func(r *statefulset.Request) { r.Claims = r.Claims[:2] }
			w.failing("Get PersistentVolumeClaim", errTimeout)
		}, "CallFailed", small + ": 2Gi 2Gi " + small, nil},
		{"a shrink", func(w *world) { w.setSize(0, "1Gi") }, "Shrink", small + ": " + small + " " + small + " " + small, []string{"Shrink db"}},
		{"also where the cache has no claims", func(w *world) { w.setSize(0, "1Gi"); w.lag = func(r *statefulset.Request) { r.Claims = nil } },
			"Shrink", small + ": " + small + " " + small + " " + small, []string{"Shrink db"}},
		{"one that was grown by hand is only noted", func(w *world) {
			edit(w.cluster, "data-db-1", func(c *pvc) { c.Spec.Resources.Requests, c.Status.Capacity = storage("5Gi"), storage("5Gi") })
		}, "Ready", "2Gi: 2Gi 5Gi 2Gi", []string{"Shrink data-db-1"}},
		{"another change to the template", func(w *world) { w.Desired.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = ptr.To("slow") },
			"Immutable", "2Gi: 2Gi 2Gi 2Gi", []string{"Immutable db"}},
		{"a new template", func(w *world) { w.addTemplate("wal", "1Gi") }, "Immutable", "2Gi: 2Gi 2Gi 2Gi", []string{"Immutable db"}},
		{"a size that no claim could have", func(w *world) { w.setSize(0, "1e30") }, "InvalidTemplate", small + ": " + small + " " + small + " " + small,
			[]string{"InvalidTemplate data-db-0"}},
		{"templates that are ignored", func(w *world) { w.Options = []specdiff.Option{specdiff.Ignore("spec.volumeClaimTemplates")} },
			"Ready", small + ": " + small + " " + small + " " + small, nil},
		{"an option about something else", func(w *world) { w.Options = []specdiff.Option{specdiff.Ignore("spec.replicas")} }, "Ready", "2Gi: 2Gi 2Gi 2Gi", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			uids := w.start()
			w.setCPU("2")
			w.setSize(0, "2Gi")
			tc.world(w)
			w.rest(tc.reason)
			assert.Equal(t, tc.sizes, w.sizes())
			assert.Equal(t, tc.problems, w.problems())
			assert.Equal(t, "v1/2 v1/2 v1/2", w.running(), "nothing holds up the pods")
			assert.Equal(t, uids, w.uids())
			if w.fail == nil {
				w.requireQuiet()
			}
		})
	}
}

func TestReadyDoesNotRestOnClaimsThatTheCacheLacks(t *testing.T) {
	t.Parallel()
	shrink := func(w *world, name string) {
		rewrite(w.cluster, name, func(c *pvc) { c.Spec.Resources.Requests, c.Status.Capacity = storage("1Gi"), storage("1Gi") })
	}
	const grown = "1536Mi: 1536Mi 1536Mi 1536Mi"
	for _, tc := range []struct {
		name          string
		world         func(*world)
		reason, sizes string
	}{
		{"they are read once", func(*world) {}, "Ready", grown},
		{"volumes that have yet to grow", func(w *world) { w.settle(); w.noResize = true; w.setSize(0, "2Gi") }, "Expanding", "2Gi: 2Gi 2Gi 2Gi"},
		{"one that is smaller than the live template grows", func(w *world) { shrink(w, "data-db-1") }, "Ready", grown},
		{"also one that a scale-up brings back", func(w *world) { w.scale(2); w.settle(); shrink(w, "data-db-2"); w.scale(3) }, "Ready", grown},
		{"or that came with a new pod", func(w *world) { w.settle(); w.evict("db-1"); w.control(); shrink(w, "data-db-1") }, "Ready", grown},
		{"but not while the set is held", func(w *world) { shrink(w, "data-db-1"); w.hold() }, "Waiting", "1536Mi: 1536Mi 1Gi 1536Mi"},
		{"nor if it is being deleted", func(w *world) { shrink(w, "data-db-1"); w.terminate(w.objects()[claimKind+"/data-db-1"]) },
			"ClaimDeleting", "1536Mi: 1536Mi 1Gi 1536Mi"},
		{"one that cannot be read", func(w *world) { w.failing("Get PersistentVolumeClaim", errForbidden) }, "Refused", grown},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			w.lag = func(r *statefulset.Request) { r.Claims = nil }
			tc.world(w)
			w.rest(tc.reason)
			assert.Equal(t, tc.sizes, w.sizes())
			if tc.reason == pass.ReasonReady {
				w.requireQuiet()
			}
		})
	}
}

// An owner with a finalizer gets another pass, however long the operator was away.
func TestAPodWithoutAnAnchorGetsOneFromAnOwnerThatIsGoing(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name   string
		world  func(w *world, before statefulset.Request)
		reason string
		owners int
	}{
		{"though the cache lacks the pod", func(w *world, _ statefulset.Request) {
			w.lag = func(r *statefulset.Request) { r.Pods = nil }
		}, pass.ReasonOwnerDeleting, 1},
		{"or shows nothing of the replacement", func(w *world, before statefulset.Request) {
			w.lag = func(r *statefulset.Request) { r.Live, r.Revisions = before.Live, before.Revisions }
		}, pass.ReasonOwnerDeleting, 1},
		{"a call that fails is the reason, so that the finalizer stays", func(w *world, _ statefulset.Request) {
			w.failing("Patch Pod", errTimeout)
		}, pass.ReasonCallFailed, 0},
		{"not from one that is to leave its dependents", func(w *world, _ statefulset.Request) {
			w.Owner.SetFinalizers([]string{metav1.FinalizerOrphanDependents})
		}, pass.ReasonOwnerDeleting, 0},
	} {
		for _, asChild := range []bool{false, true} {
			t.Run(fmt.Sprint(tc.name, "/as a child: ", asChild), func(t *testing.T) {
				w, reason, all := newWorld(t), tc.reason, &children.Result{}
				if asChild {
					reason, all = pass.ReasonOwnerDeleting, w.inSecondWave(statefulset.Request{})
				}
				w.start()
				before := w.read()
				w.setSize(0, "2Gi")
				w.until("Orphan")
				w.collect()
				edit(w.cluster, "db-2", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
				w.Owner.SetDeletionTimestamp(&metav1.Time{Time: epoch})
				tc.world(w, before)
				w.pass()
				assert.Equal(t, reason, w.last.Ready.Reason)
				assert.Len(t, w.objects()[podKind+"/db-2"].GetOwnerReferences(), tc.owners)
				assert.Equal(t, asChild && w.err == nil, all.Finalized)
			})
		}
	}
}

func TestASmallerTemplate(t *testing.T) {
	t.Parallel()
	scenarios(t, map[string]func(*testing.T, *world){
		"it follows claims that could take an expansion back": func(t *testing.T, w *world) {
			w.start()
			w.noResize = true
			w.setSize(0, "100Ti")
			w.rest("Expanding")
			w.setSize(0, "2Gi")
			w.rest("Expanding")
			assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
		},
		"it does not follow a cache that has missed their growth": func(t *testing.T, w *world) {
			w.start()
			before := w.read().Claims
			w.setSize(0, "2Gi")
			w.settle()
			w.lag = func(r *statefulset.Request) { r.Claims = before }
			w.setSize(0, "1.5Gi")
			w.rest("Shrink")
			assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
		},
		"it keeps its size while another grows": func(t *testing.T, w *world) {
			w.addTemplate("wal", "2Gi")
			w.start()
			w.setSize(0, "3Gi")
			w.setSize(1, "1Gi")
			w.rest("Shrink")
			assert.Equal(t, "3Gi 2Gi: 3Gi 3Gi 3Gi 2Gi 2Gi 2Gi", w.sizes())
		},
	})
}

func TestTheReplacement(t *testing.T) {
	t.Parallel()
	for name, scenario := range map[string]func(*testing.T, *world){
		"nothing is lost, not even a change at the last moment": func(t *testing.T, w *world) {
			w.scale(2)
			w.until("Create ControllerRevision")
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) {
				set.Annotations["theirs"], set.Finalizers = "x", []string{"example.com/a"}
			})
			w.rest(statefulset.ReasonReplacing)
			assert.Equal(t, []string{"Replacing db"}, w.problems())
			assert.EqualValues(t, "Retain", w.set().Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted)
			w.scale(1)
			w.pass()
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Finalizers = set.Finalizers[1:] })
			w.collect()
			w.settle()
			set := w.set()
			assert.EqualValues(t, 1, *set.Spec.Replicas)
			assert.EqualValues(t, "Delete", set.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted)
			assert.Equal(t, "x", set.Annotations["theirs"])
			assert.Equal(t, []string{"example.com/a"}, set.Finalizers)
			assert.True(t, metav1.IsControlledBy(w.objects()[claimKind+"/data-db-2"], set), "it was scaled away, and the old set owned it")
		},
		"a claim that the old set did not own is not given to the new": func(t *testing.T, w *world) {
			w.scale(2)
			w.control()
			w.kubelet()
			edit(w.cluster, "data-db-2", func(c *pvc) { c.OwnerReferences = nil })
			w.settle()
			assert.Empty(t, w.objects()[claimKind+"/data-db-2"].GetOwnerReferences())
		},
		"the controller sees Retain before the set goes": func(t *testing.T, w *world) {
			w.until("Patch StatefulSet")
			w.pass()
			assert.Empty(t, w.called("Orphan"))
		},
		"a change to Retain holds from the start": func(t *testing.T, w *world) {
			w.until("Orphan")
			w.Desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = "Retain"
			w.until("Create StatefulSet")
			assert.EqualValues(t, "Retain", w.set().Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted)
		},
		"in the gap all has an owner, also what the cache lacks, and the counts hold": func(t *testing.T, w *world) {
			w.lag = func(r *statefulset.Request) { r.Pods = r.Pods[:2] }
			w.failing("Create StatefulSet", errTimeout)
			w.rest(pass.ReasonCallFailed)
			require.Nil(t, w.set())
			for key, o := range w.objects() {
				if kindOf(o) != claimKind {
					require.Len(t, o.GetOwnerReferences(), 1, key)
					assert.EqualValues(t, "owner", o.GetOwnerReferences()[0].UID, key)
				}
			}
			assert.EqualValues(t, 3, w.last.AvailableReplicas)
			w.lag, w.fail = nil, nil
			w.settle()
			for key, o := range w.objects() {
				assert.LessOrEqual(t, len(o.GetOwnerReferences()), 1, key)
			}
			assert.JSONEq(t, `{"version":1}`, w.record())
			assert.Subset(t, w.events, []string{"Expandable data-db-0", "Replacing db", "Replaced db"})
		},
		"a pod's own reference to the owner stays": func(t *testing.T, w *world) {
			edit(w.cluster, "db-0", func(pod *corev1.Pod) {
				pod.OwnerReferences = append(pod.OwnerReferences, metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Database", Name: "db", UID: "owner"})
			})
			w.settle()
			assert.Len(t, w.objects()[podKind+"/db-0"].GetOwnerReferences(), 2)
		},
		"a pod that lost its anchor gets it back, even for an owner that is going": func(t *testing.T, w *world) {
			w.until("Orphan")
			w.collect()
			edit(w.cluster, "db-0", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
			w.Owner.SetDeletionTimestamp(&metav1.Time{Time: epoch})
			w.rest(pass.ReasonOwnerDeleting)
			assert.Len(t, w.objects()[podKind+"/db-0"].GetOwnerReferences(), 1)
			assert.Nil(t, w.set())
		},
		"the set lets go of its pods at once": func(t *testing.T, w *world) {
			w.until("Orphan")
			assert.Nil(t, metav1.GetControllerOf(w.objects()[podKind+"/db-0"]))
		},
		"a quota of sets that is full is no obstacle": func(_ *testing.T, w *world) {
			const one = "count/statefulsets.apps=1"
			w.failing("TryCreate", apierrors.NewForbidden(appsv1.Resource("statefulsets"), "db",
				errors.New("exceeded quota: q, requested: "+one+", used: "+one+", limited: "+one)))
			w.settle()
		},
		"a policy that comes in the gap is met by an edit": func(t *testing.T, w *world) {
			w.until("Orphan")
			w.fail = func(line string, call pass.Call) error {
				return map[bool]error{true: errForbidden}[line == "Create StatefulSet db" && call.Object.GetLabels()["approved"] == ""]
			}
			w.rest(pass.ReasonRefused)
			w.Desired.Labels["approved"] = "yes"
			w.settle()
			assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
		},
		"one replacement serves two templates, also after a timeout": func(t *testing.T, w *world) {
			w.removeAll()
			w.addTemplate("wal", "1Gi")
			w.start()
			w.setSize(0, "3Gi")
			w.setSize(1, "3Gi")
			w.failing("Patch PersistentVolumeClaim wal", errTimeout)
			w.rest(pass.ReasonCallFailed)
			assert.Empty(t, w.called("Orphan"))
			w.fail = nil
			w.settle()
			assert.Len(t, w.called("Orphan"), 1)
		},
		"the set stays while it would take its claims along": func(t *testing.T, w *world) {
			w.failing("Patch StatefulSet", errTimeout)
			w.rest(pass.ReasonCallFailed)
			assert.Empty(t, w.called("Orphan"))
		},
		"a claim that is scaled away waits for its new owner": func(t *testing.T, w *world) {
			w.scale(2)
			w.until("Orphan")
			w.failing("Patch PersistentVolumeClaim", errTimeout)
			w.rest(pass.ReasonCallFailed)
			w.fail = nil
			w.settle()
			assert.True(t, metav1.IsControlledBy(w.objects()[claimKind+"/data-db-2"], w.set()))
		},
		"but gets none after a change to Retain": func(t *testing.T, w *world) {
			w.scale(2)
			w.until("Orphan")
			w.Desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = "Retain"
			w.settle()
			assert.Empty(t, w.objects()[claimKind+"/data-db-2"].GetOwnerReferences())
		},
		"a new set that someone deletes at once comes from the record again": func(t *testing.T, w *world) {
			w.Desired.Spec.Replicas = nil
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Labels["theirs"] = "x" })
			w.until("Create StatefulSet")
			w.terminate(w.set())
			w.settle()
			assert.Equal(t, "x", w.set().Labels["theirs"])
		},
		"no pod is touched before the new set has adopted it": func(t *testing.T, w *world) {
			w.setImage("v2")
			w.until("Orphan")
			w.collect()
			w.pass()
			edit(w.cluster, "db", func(set *appsv1.StatefulSet) { set.Status.ObservedGeneration, set.Status.UpdateRevision = 1, "new" })
			w.pass()
			assert.Equal(t, statefulset.ReasonReplacing, w.last.Ready.Reason)
			assert.Empty(t, w.called("TryCreate Pod"))
		},
		"a change to Retain in the gap takes the claims from the owner at once": func(t *testing.T, w *world) {
			w.until("Orphan")
			w.Desired.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = "Retain"
			w.failing("Create StatefulSet", errTimeout)
			w.rest(pass.ReasonCallFailed)
			w.Delete(w.Owner, metav1.DeletePropagationBackground)
			w.run(func(passtest.Request) bool { return true })
			assert.Empty(t, w.uids())
			assert.Len(t, w.read().Claims, 3)
		},
		"a claim that the server will not give to the new set is remembered until it does": func(t *testing.T, w *world) {
			w.scale(2)
			w.fail = func(line string, call pass.Call) error {
				return map[bool]error{true: errForbidden}[strings.HasPrefix(line, "Patch "+claimKind) && call.Reason == "ChangeOwners"]
			}
			w.rest(pass.ReasonReady)
			assert.Equal(t, []string{"Refused data-db-2"}, w.problems())
			w.fail = nil
			w.settle()
			assert.True(t, metav1.IsControlledBy(w.objects()[claimKind+"/data-db-2"], w.set()))
			assert.JSONEq(t, `{"version":1}`, w.record())
		},
		"the new set retains its claims until it is known to stay": func(t *testing.T, w *world) {
			w.until("Create StatefulSet")
			assert.EqualValues(t, "Retain", w.set().Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted)
		},
		"a template whose claims are refused holds up no other": func(t *testing.T, w *world) {
			w.removeAll()
			w.addTemplate("wal", "1Gi")
			w.start()
			w.setSize(0, "3Gi")
			w.setSize(1, "3Gi")
			w.failing("Patch PersistentVolumeClaim wal", errForbidden)
			w.rest(pass.ReasonRefused)
			assert.Equal(t, "3Gi 1Gi: 3Gi 3Gi 3Gi 1Gi 1Gi 1Gi", w.sizes())
		},
		"a child that is held is not ready while only its template is behind": func(t *testing.T, w *world) {
			w.failing("TryCreate", errForbidden)
			w.rest(pass.ReasonRefused)
			w.hold()
			w.rest(pass.ReasonWaiting)
			assert.Equal(t, "1536Mi: 2Gi 2Gi 2Gi", w.sizes())
		},
		"in the gap the record says which pods there are, where neither Desired nor the cache does": func(t *testing.T, w *world) {
			w.scale(3)
			w.until("Orphan")
			w.collect()
			edit(w.cluster, "db-2", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
			w.lag = func(r *statefulset.Request) { r.Pods = nil }
			w.pass()
			assert.Len(t, w.objects()[podKind+"/db-2"].GetOwnerReferences(), 1)
		},
		"a pod that is going needs no anchor": func(t *testing.T, w *world) {
			w.Inject(passtest.KeepsRunning, "db-2")
			w.terminate(w.objects()[podKind+"/db-2"])
			w.until("Create StatefulSet")
			assert.Empty(t, w.called("Patch Pod db-2"))
		},
		"a set that is too large to record stays": func(t *testing.T, w *world) {
			w.Desired.Spec.Template.Spec.Containers[0].Args = []string{strings.Repeat("x", 160<<10)}
			w.rest(statefulset.ReasonTooLarge)
			assert.Empty(t, w.called("Orphan"))
			assert.Len(t, w.called("Delete"), 3)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			w.setSize(0, "2Gi")
			scenario(t, w)
		})
	}
}

func TestAReplacementWaitsForWhatItCannotConfirm(t *testing.T) {
	t.Parallel()
	recorded := func(w *world) { w.until("Create ControllerRevision") }
	for _, tc := range []struct {
		name        string
		world       func(*world)
		fails, held string
	}{
		{"a claim may lack its anchor", recorded, "Get " + claimKind, "Orphan"},
		{"so may a pod", recorded, "Get Pod db-1", "Orphan"},
		{"or a revision that the cache lacks", func(w *world) { recorded(w); w.label("db-0", "db-earlier") }, "Get ControllerRevision db-earlier", "Orphan"},
		{"the record lacks an autoscaler's replicas", func(w *world) { recorded(w); w.scale(4) }, "Update ControllerRevision", "Orphan"},
		{"a pod has no owner in the gap", func(w *world) {
			w.until("Orphan")
			w.collect()
			edit(w.cluster, "db-0", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
		}, "Patch Pod", "Create StatefulSet"},
		{"a claim may still have its anchor at the end", func(w *world) { w.until("Create StatefulSet"); w.calls = nil }, "Get " + claimKind, "Update ControllerRevision"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			w.setSize(0, "2Gi")
			tc.world(w)
			w.failing(tc.fails, errTimeout)
			w.rest(pass.ReasonCallFailed)
			assert.Empty(t, w.called(tc.held))
		})
	}
}

func TestAReplacementThatIsRefusedLeavesTheSetAndHoldsUpNoPod(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"TryCreate StatefulSet", "Patch Pod db-0 ChangeOwners", "Orphan"} {
		t.Run(call, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			uid := w.set().UID
			w.fail = func(line string, sent pass.Call) error {
				return map[bool]error{true: errForbidden}[strings.HasPrefix(line+" "+sent.Reason, call)]
			}
			w.setSize(0, "2Gi")
			w.rest(pass.ReasonRefused)
			w.setCPU("2")
			w.rest(pass.ReasonRefused)
			assert.Equal(t, "v1/2 v1/2 v1/2", w.running())
			assert.Equal(t, uid, w.set().UID)
			assert.Equal(t, time.Minute, w.last.RequeueAfter)
			w.fail = nil
			w.settle()
			assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
			assert.Equal(t, "v1/2 v1/2 v1/2", w.running())
		})
	}
}

func TestARetentionPolicyThatChangesDuringAReplacement(t *testing.T) {
	t.Parallel()
	type policy = appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy
	for _, tc := range []struct {
		name    string
		theirs  bool // someone else has set Delete
		desired *policy
		deletes bool
	}{
		{"Delete is dropped", false, nil, false},
		{"or only its field", false, &policy{WhenScaled: "Retain"}, false},
		{"it becomes Retain", false, &policy{WhenDeleted: "Retain"}, false},
		{"another's Delete stays", true, nil, true},
	} {
		for _, refused := range []string{"Orphan", "Create StatefulSet"} {
			t.Run(tc.name+"/while waiting for "+refused, func(t *testing.T) {
				w := newWorld(t)
				w.start()
				if tc.theirs {
					w.Desired.Spec.PersistentVolumeClaimRetentionPolicy = nil
					w.settle()
					edit(w.cluster, "db", func(set *appsv1.StatefulSet) {
						set.Spec.PersistentVolumeClaimRetentionPolicy = &policy{WhenDeleted: "Delete"}
					})
					w.control()
				}
				w.scale(2)
				w.failing(refused, errForbidden)
				w.setSize(0, "2Gi")
				w.rest(pass.ReasonRefused)
				w.Desired.Spec.PersistentVolumeClaimRetentionPolicy = tc.desired
				w.rest(pass.ReasonRefused)
				w.fail = nil
				w.settle()
				assert.Equal(t, tc.deletes, ptr.Deref(w.set().Spec.PersistentVolumeClaimRetentionPolicy, policy{}).WhenDeleted == "Delete")
				assert.Equal(t, tc.deletes, metav1.IsControlledBy(w.objects()[claimKind+"/data-db-2"], w.set()), "it is scaled away")
			})
		}
	}
}
