package statefulset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func newScheme(t testing.TB) *runtime.Scheme {
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(appsv1.AddToScheme, corev1.AddToScheme, storagev1.AddToScheme)
	require.NoError(t, builder.AddToScheme(scheme))
	return scheme
}

func TestAsAChild(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"typed", "unstructured"} {
		t.Run(form, func(t *testing.T) {
			w, scheme := newWorld(t), newScheme(t)
			w.reconcile = func(r statefulset.Request, send pass.Send) (result statefulset.Result, err error) {
				live := []runtime.Object{&storagev1.StorageClassList{Items: r.Classes}}
				for _, o := range w.objects() {
					if live = append(live, o); form == "unstructured" {
						whole := &unstructured.Unstructured{}
						whole.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(o)
						require.NoError(t, err)
						kinds, _, _ := scheme.ObjectKinds(o)
						whole.SetGroupVersionKind(kinds[0])
						live[len(live)-1] = whole
					}
				}
				keeper := statefulset.Keeper(statefulset.Request{Rank: r.Rank}, &result.Counts)
				all, err := children.Run(children.Request{
					Owner: r.Owner, Scheme: scheme, Manager: r.Manager, Now: r.Now, Live: live,
					Children: []children.Child{{Desired: r.Desired, Keeper: keeper}},
				}, send)
				result.Outcome = all.Outcome
				return result, err
			}
			uids := w.start()
			w.primary("db-2")
			w.setCPU("2")
			w.setSize(0, "2Gi")
			w.settle()
			assert.Equal(t, uids, w.uids())
			assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
			assert.Equal(t, []string{"db-1", "db-0", "db-2"}, w.resized())
			assert.EqualValues(t, 3, w.last.UpdatedReplicas)
			assert.Len(t, w.objects()[revisionKind+"/"+recordName].GetAnnotations(), 2, "the record has the set's mark")
			assert.Len(t, w.objects()[podKind+"/db-0"].GetAnnotations(), 1, "and so has a pod that was anchored")
		})
	}
}

func TestBadInputForAKeeper(t *testing.T) {
	t.Parallel()
	loose := func(apiVersion, kind, name string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": "prod", "name": name}, "spec": "none",
		}}
	}
	partial := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: claimKind}}
	partial.Namespace, partial.Name = "prod", "data-db-0"
	for says, spoil := range map[string]func(*children.Request){
		"must be a StatefulSet": func(r *children.Request) {
			r.Children[0].Desired = &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
		},
		"Desired: Invalid":           func(r *children.Request) { r.Children[0].Desired = loose("apps/v1", setKind, "db") },
		"selector: Required":         func(r *children.Request) { r.Children[0].Desired.(*appsv1.StatefulSet).Spec.Selector = nil },
		"cannot be read as a Pod":    func(r *children.Request) { r.Live = append(r.Live, loose("v1", podKind, "db-0")) },
		"the whole object is needed": func(r *children.Request) { r.Live = append(r.Live, partial) },
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t)
			r := children.Request{Owner: w.Owner, Scheme: newScheme(t), Manager: w.Manager, Now: w.Now}
			r.Children = []children.Child{{Desired: w.Desired, Keeper: statefulset.Keeper(statefulset.Request{}, nil)}}
			spoil(&r)
			_, err := children.Run(r, w.call)
			require.ErrorIs(t, err, pass.ErrInvalid)
			require.ErrorContains(t, err, says)
			assert.Empty(t, w.calls)
		})
	}
}

// hold makes the set a child whose wave does not come, since the child before it is another's.
func (w *world) hold() {
	w.Create(&appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "first"}})
	edit(w.cluster, "db", func(set *appsv1.StatefulSet) {
		set.Annotations["reconcilekit/child"] = set.Annotations["reconcilekit/owner"]
	})
	all, run := w.inSecondWave(w.Request), w.reconcile
	w.reconcile = func(r statefulset.Request, send pass.Send) (statefulset.Result, error) {
		result, err := run(r, send)
		status := all.Children[1]
		result.Ready.Reason, result.Ready.Message, result.Problems, result.RequeueAfter = status.Reason, status.Message, nil, 0
		if status.Ready {
			result.Ready.Status = metav1.ConditionTrue
		}
		return result, err
	}
}

func TestAChildThatIsHeld(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*world){
		"is not created":       func(w *world) { w.removeAll() },
		"is not updated":       func(w *world) { w.setCPU("2") },
		"does not grow":        func(w *world) { w.setSize(0, "2Gi") },
		"begins no disruption": func(w *world) { w.setImage("v2"); w.step() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			change(w)
			w.hold()
			version := w.version
			w.rest(map[bool]string{true: "Paused", false: pass.ReasonWaiting}[name == "begins no disruption"])
			assert.Equal(t, version, w.version)
		})
	}
	scenarios(t, map[string]func(*testing.T, *world){
		"ends a resize": func(t *testing.T, w *world) {
			w.start()
			w.setCPU("2")
			w.until("Patch Pod")
			w.hold()
			w.rest("Paused")
			assert.Equal(t, "v1/1 v1/1 v1/2", w.running())
			assert.Empty(t, w.objects()[podKind+"/db-2"].GetAnnotations())
		},
		"ends a replacement": func(t *testing.T, w *world) {
			w.start()
			w.setSize(0, "2Gi")
			w.until("Orphan")
			w.hold()
			w.rest(pass.ReasonWaiting)
			assert.Equal(t, "2Gi: 2Gi 2Gi 2Gi", w.sizes())
		},
		"is not ready while its volumes grow": func(_ *testing.T, w *world) {
			w.start()
			w.noResize = true
			w.setSize(0, "2Gi")
			w.rest("Expanding")
			w.hold()
			w.rest("Expanding")
		},
		"is ready with outdated pods below its partition": func(_ *testing.T, w *world) {
			w.setPartition(1)
			w.start()
			w.setCPU("2")
			w.settle()
			w.hold()
			w.settle()
		},
		"is ready if nothing is due": func(_ *testing.T, w *world) {
			w.start()
			w.hold()
			w.settle()
		},
	})
}

// inSecondWave makes the set a child that comes after a ControllerRevision, the simplest kind that the server has.
func (w *world) inSecondWave(own statefulset.Request) *children.Result {
	scheme, all := newScheme(w.t), &children.Result{}
	w.reconcile = func(r statefulset.Request, send pass.Send) (_ statefulset.Result, err error) {
		live := []runtime.Object{
			&storagev1.StorageClassList{Items: r.Classes}, &corev1.PodList{Items: r.Pods},
			&corev1.PersistentVolumeClaimList{Items: r.Claims}, &appsv1.ControllerRevisionList{Items: r.Revisions},
		}
		if r.Live != nil {
			live = append(live, r.Live)
		}
		*all, err = children.Run(children.Request{
			Owner: r.Owner, Scheme: scheme, Manager: r.Manager, Now: r.Now, Live: live, Children: []children.Child{
				{Desired: &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Name: "first"}}},
				{Desired: r.Desired, Wave: 1, Keeper: statefulset.Keeper(own, nil)},
			},
		}, func(call pass.Call) error {
			call.Reason, call.Message = "Any", "The set of children gives none for a Get."
			return send(call)
		})
		return statefulset.Result{Outcome: all.Outcome}, err
	}
	return all
}

func TestASettledChildOfALaterWaveSendsNothing(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name    string
		options []specdiff.Option
		webhook func(*appsv1.StatefulSet)
	}{
		{"a webhook rewrites its template", nil, func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Image = "mirror" }},
		{"or a claim's size", nil, func(set *appsv1.StatefulSet) {
			set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests = storage("2Gi")
		}},
		{"its Keeper ignores a field", []specdiff.Option{specdiff.Ignore("spec.replicas")}, func(set *appsv1.StatefulSet) { *set.Spec.Replicas = 2 }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.inSecondWave(statefulset.Request{Options: tc.options})
			w.rewriting(tc.webhook)
			w.settle()
		})
	}
}

func TestNoChangeToAChildGoesAheadOfItsWave(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*world){
		"a new value": func(w *world) { w.setImage("v2") },
		"a removal":   func(w *world) { delete(w.Desired.Labels, "team") },
		"a partition": func(w *world) { w.setPartition(1) },
		"a claim that is small": func(w *world) {
			rewrite(w.cluster, "data-db-0", func(c *pvc) { c.Spec.Resources.Requests, c.Status.Capacity = storage("1Gi"), storage("1Gi") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.inSecondWave(statefulset.Request{})
			w.start()
			revisions := w.read().Revisions
			w.lag = func(r *statefulset.Request) { r.Revisions = revisions }
			w.remove(revisionKind + "/first")
			change(w)
			version := w.version
			w.failing("Create ControllerRevision first", errForbidden)
			w.rest(pass.ReasonRefused)
			assert.Equal(t, version, w.version)
		})
	}
}

func TestAnOlderCopyOfTheOwnerTakesNothingBack(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name  string
		cache func(r *statefulset.Request, before *appsv1.StatefulSet)
	}{
		{"the cache shows the later write", func(*statefulset.Request, *appsv1.StatefulSet) {}},
		{"it shows an earlier one", func(r *statefulset.Request, before *appsv1.StatefulSet) { r.Live = before }},
		{"it lacks the set", func(r *statefulset.Request, _ *appsv1.StatefulSet) { r.Live = nil }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			w.inSecondWave(statefulset.Request{})
			w.start()
			before := w.set()
			w.Owner.SetGeneration(6)
			w.setImage("v3")
			w.start()
			w.Owner.SetGeneration(5)
			w.setImage("v2")
			w.lag = func(r *statefulset.Request) { tc.cache(r, before) }
			w.rest(pass.ReasonStale)
			assert.Len(t, w.called("Get"), len(w.calls))
		})
	}
}
