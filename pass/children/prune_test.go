package children_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

func TestPrunesOnlyWhatTheSetMade(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		s.request.Set = "other"
		s.run(of(config("other-set"))...)
		s.request.Set, s.request.Manager = "", "other"
		s.run(of(config("other-manager"))...)
		s.request.Manager = "op"
		s.run(of(config("c"), config("released"), widget(), role())...)
		s.put(config("unmarked", controlled))
		s.put(merged(s.get("ConfigMap c"), "metadata: {name: copy}"))
		s.put(merged(s.get("ConfigMap c"), "kind: Secret, data: null"))
		s.edit("ConfigMap released", "metadata: {ownerReferences: null}")

		result := s.writes(nil, "Delete ClusterRole reader", "Delete Widget w", "Delete ConfigMap c")
		requireReady(t, result)
		assert.Len(t, result.Events, 3)
		s.quiet()
	})
}

func TestADisabledChildIsPruned(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(config("ours"))...)
	s.put(config("before", controlled))
	s.put(config("theirs", inNamespace))
	s.writes(set{
		{Desired: config("ours"), Disabled: true}, {Desired: config("before"), Disabled: true}, {Desired: config("theirs"), Disabled: true},
		{Disabled: true}, {Desired: config("either"), Disabled: true}, {Desired: config("either")},
	}, "Create ConfigMap either", "Delete ConfigMap before", "Delete ConfigMap ours")
}

func TestPruningFromAStaleCopy(t *testing.T) {
	for _, tt := range []struct {
		name   string
		change func(*world)
		stays  bool
	}{
		{"its status has changed", func(s *world) { s.edit("Widget w", "status: {a: b}") }, false},
		{"it is gone", func(s *world) { s.remove("Widget w") }, false},
		{"it was given away", func(s *world) { s.edit("Widget w", "metadata: {ownerReferences: null}") }, true},
		{"another has taken its name", func(s *world) {
			o := s.get("Widget w")
			s.remove("Widget w")
			s.put(merged(o, "metadata: {annotations: null}"))
		}, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, false)
			s.run(of(widget())...)
			s.freeze()
			tt.change(s)
			requireReady(t, s.run())
			assert.Equal(t, tt.stays, s.objects()["Widget w"] != nil)
		})
	}
}

func TestADeletionHoldsOnlyForTheCopyThatItRestsOn(t *testing.T) {
	s := newWorld(t, false)
	s.run(of(widget())...)
	live := s.get("Widget w")
	s.cluster.TakeCalls()
	s.run()
	uid, version := live.GetUID(), live.GetResourceVersion()
	assert.Equal(t, metav1.Preconditions{UID: &uid, ResourceVersion: &version}, s.cluster.TakeCalls()[0].Preconditions)
}

func TestARefusedPruneIsNotReady(t *testing.T) {
	s := newWorld(t, false)
	s.run(of(widget())...)
	s.refuse = refusing(errForbidden, "Delete")
	requireNotReady(t, s.run(), pass.ReasonRefused, "Widget w: the server refused to delete it")
}

func TestDataStaysUnlessTheCallerSaysOtherwise(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(claim(), parse("v1 Namespace n1"), parse("v1 PersistentVolume v"), parse("apiextensions.k8s.io/v1 CustomResourceDefinition d"))...)
	result := s.quiet()
	requireReady(t, result)
	require.Len(t, result.Problems, 4)
	assert.Equal(t, children.ReasonRetained, result.Problems[0].Reason)
	s.request.MayPruneData = func(live pass.Object) bool { return live.GetName() == "data" }
	s.writes(nil, "Delete PersistentVolumeClaim data")
}

func TestAConfigStaysThroughARollout(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		s.run(of(config("old"), deployment("web", mounting("old")))...)
		s.rolledOut()
		all := of(config("new"), deployment("web", mounting("new")))
		assert.Positive(t, s.writes(all, "Create ConfigMap new", "Patch Deployment web").RequeueAfter)
		s.quiet(all...)
		s.edit("Deployment web", "status: {observedGeneration: 2, replicas: 2}")
		s.quiet(all...)
		s.edit("Deployment web", "status: {replicas: 1, terminatingReplicas: 1}")
		s.quiet(all...)
		s.edit("Deployment web", "status: {terminatingReplicas: 0, availableReplicas: 0}")
		s.writes(all, "Delete ConfigMap old")

		s.writes(nil, "Delete Deployment web")
		s.writes(nil, "Delete ConfigMap new")
	})
}

func TestAConfigStaysThoughTheCacheHidesTheRollout(t *testing.T) {
	s := newWorld(t, true)
	first := of(config("a"), deployment("web", mounting("a")))
	s.run(first...)
	s.rolledOut()
	old := s.get("Deployment web")
	s.run(of(config("a"), config("b"), deployment("web", mounting("b")))...)
	s.freeze()
	s.cache["Deployment web"] = old
	s.writes(first, "Patch Deployment web")
	s.refuse = refusing(errForbidden, "Get")
	s.writes(first)
}

func TestWhatKeepsAnInput(t *testing.T) {
	env := func(text string) string { return pods("initContainers: [{name: i, image: a, " + text + "}]") }
	edited := "metadata: {generation: 2}"
	tests := []struct {
		name        string
		input, user *loose
		stays       bool
	}{
		{"envFrom", config("x"), deployment("web", env("envFrom: [{configMapRef: {name: x}}]")), true},
		{"envFrom of a Secret", secret("x", "a"), deployment("web", env("envFrom: [{secretRef: {name: x}}]")), true},
		{"an env var", config("x"), deployment("web", env("env: [{name: A, valueFrom: {configMapKeyRef: {name: x, key: a}}}]")), true},
		{"a Secret volume", secret("x", "a"), deployment("web", pods("volumes: [{name: v, secret: {secretName: x}}]")), true},
		{"a projection", secret("x", "a"), deployment("web", pods("volumes: [{name: v, projected: {sources: [{configMap: {name: c}}, {secret: {name: x}}]}}]")), true},
		{"a projected config", config("x"), deployment("web", pods("volumes: [{name: v, projected: {sources: [{configMap: {name: x}}]}}]")), true},
		{"a driver's credentials", secret("x", "a"), deployment("web", pods("volumes: [{name: v, csi: {driver: d, nodePublishSecretRef: {name: x}}}]")), true},
		{"a pull secret", secret("x", "a"), deployment("web", pods("imagePullSecrets: [{name: x}]")), true},
		{"an account", parse("v1 ServiceAccount x"), deployment("web", pods("serviceAccountName: x")), true},
		{"the same name of another kind", secret("x", "a"), deployment("web", mounting("x")), false},
		{"a new workload that does not use it", config("x"), deployment("web"), false},
		{"a running Job", config("x"), job(mounting("x")), true},
		{"a finished Job", config("x"), job(mounting("x"), "status: {conditions: [{type: Complete, status: 'True'}]}"), false},
		{"a CronJob", config("x"), parse("batch/v1 CronJob c", "spec: {jobTemplate: {"+mounting("x")+"}}"), true},
		{"an earlier run of a CronJob", config("x"), parse("batch/v1 CronJob c", edited, "spec: {schedule: a}, status: {active: [{name: j}]}"), true},
		{"a pod", config("x"), parse("v1 Pod p", "spec: {volumes: [{name: v, configMap: {name: x}}]}"), true},
		{"outdated pods under OnDelete", config("x"), parse("apps/v1 StatefulSet s", selecting, image("a"), "status: {replicas: 2, updatedReplicas: 1}"), true},
		{"outdated daemons", config("x"), parse("apps/v1 DaemonSet s", selecting, image("a"), "status: {currentNumberScheduled: 1}"), true},
		{"an edited ReplicaSet", config("x"), parse("apps/v1 ReplicaSet s", selecting, edited, image("a"), "status: {observedGeneration: 2, replicas: 1}"), true},
		{"a ReplicaSet as it was made", config("x"), parse("apps/v1 ReplicaSet s", selecting, image("a"), "status: {replicas: 1}"), false},
		{"a custom workload", config("x"), widget(image("a"), mounting("x")), true},
		{"a custom workload may start pods after it has succeeded", config("x"), widget(image("a"), mounting("x"), "status: {phase: Succeeded}"), true},
		{"a custom workload that rolls", config("x"), widget(edited, image("a"), "status: {phase: Updating}"), true},
		{"a custom workload at rest", config("x"), widget(edited, image("a"), "status: {phase: Ready}"), false},
		{"a custom resource without pods", config("x"), widget(edited, "spec: {template: text}, status: {phase: Updating}"), false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				s = newWorld(t, s.typed, merged(tt.user, controlled))
				s.run(of(tt.input)...)
				s.run()
				assert.Equal(t, tt.stays, s.objects()[nameOf(tt.input)] != nil)
			})
		})
	}
}

func TestChildrenWithoutAReference(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		all := append(of(config("near"), config("far", "metadata: {namespace: far}"), merged(role(), inNamespace), parse("example.com/v1 Global g")),
			children.Child{Desired: config("lasting"), Outlive: true})
		assert.False(t, s.run(all...).Finalized)
		for _, name := range []string{"ConfigMap far", "ClusterRole reader", "Global g", "ConfigMap lasting"} {
			assert.Empty(t, s.get(name).GetOwnerReferences(), name)
			kind, owner, ok := children.OwnerOf(s.form(s.get(name)))
			assert.Equal(t, fmt.Sprint(schema.GroupKind{Group: "example.com", Kind: "App"}, types.NamespacedName{Namespace: "ns", Name: "shop"}, true), fmt.Sprint(kind, owner, ok))
		}
		_, _, ok := children.OwnerOf(merged(s.get("Global g"), "metadata: {name: copy}"))
		assert.False(t, ok)
		s.quiet(all...)

		s.request.Owner.SetDeletionTimestamp(&metav1.Time{Time: s.request.Now})
		s.remove("ConfigMap near")
		s.edit("Global g", "metadata: {finalizers: [a.io/b]}")
		s.freeze()
		delete(s.cache, "ClusterRole reader")
		result := s.writes(all, "Delete ClusterRole reader", "Delete Global g", "Delete ConfigMap far")
		requireNotReady(t, result, pass.ReasonOwnerDeleting, "being deleted")
		assert.False(t, result.Finalized)
		assert.False(t, s.writes(all).Finalized, "one is still terminating")
		s.remove("Global g")
		s.refuse = refusing(errForbidden, "Get ClusterRole")
		assert.False(t, s.run(all...).Finalized, "one cannot be read")
		s.refuse, s.cache = nil, nil
		assert.True(t, s.writes(all).Finalized)
		assert.True(t, s.writes(nil).Finalized, "what outlives says so itself")
	})
}

// The garbage collector has taken the reference from the child, and the cache still shows the owner alive.
func TestAnOrphanIsNotTiedToADeletedOwner(t *testing.T) {
	for _, tt := range []struct {
		name   string
		change func(*world)
		reason string
	}{
		{"the owner lives", func(*world) {}, pass.ReasonReady},
		{"it is being deleted", func(s *world) { s.cluster.Delete(s.get("App shop"), metav1.DeletePropagationOrphan) }, pass.ReasonStale},
		{"it is gone", func(s *world) { s.remove("App shop") }, pass.ReasonStale},
		{"another has its name", func(s *world) { s.remove("App shop"); s.put(s.request.Owner.(*loose)) }, pass.ReasonStale},
		{"the read fails", func(s *world) { s.refuse = refusing(assert.AnError, "Get App") }, pass.ReasonCallFailed},
		{"the operator may not get it", func(s *world) { s.refuse = refusing(errForbidden, "Get App") }, pass.ReasonReady},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.request.Owner = s.put(s.request.Owner.(*loose))
			s.run(of(config("c"))...)
			s.edit("ConfigMap c", "metadata: {ownerReferences: null}")
			tt.change(s)
			result, err := s.try(of(config("c"))...)
			assert.Equal(t, tt.reason, result.Ready.Reason)
			assert.Equal(t, tt.reason == pass.ReasonCallFailed, err != nil)
			assert.Equal(t, tt.reason == pass.ReasonReady, len(s.get("ConfigMap c").GetOwnerReferences()) == 1)
		})
	}
}

func TestOutliveCanBeSwitched(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(config("c"))...)
	s.writes(set{{Desired: config("c"), Outlive: true}}, "Patch ConfigMap c")
	assert.Empty(t, s.get("ConfigMap c").GetOwnerReferences())
	s.writes(of(config("c")), "Patch ConfigMap c")
	assert.Len(t, s.get("ConfigMap c").GetOwnerReferences(), 1)
}

func TestAClusterScopedOwnerOwnsAnywhere(t *testing.T) {
	s := newWorld(t, true)
	s.request.Owner.SetNamespace("")
	s.run(of(config("c", inNamespace), role())...)
	for _, o := range s.objects() {
		assert.True(t, metav1.IsControlledBy(o, s.request.Owner))
	}
}

func TestADamagedOrNewerMarkPrunesNothing(t *testing.T) {
	const rest = ";App.example.com/ns/shop;owner-1;op;;ConfigMap/ns/c"
	for mark, pruned := range map[string]bool{
		"1;1;owned" + rest: true, "2;1;owned" + rest: false, "1;owned" + rest: false, "1;x;owned" + rest: false, "1;1;other" + rest: false, "1;1;owned;a": false,
	} {
		s := newWorld(t, true)
		s.put(config("c", controlled, "metadata: {annotations: {"+markKey+": '"+mark+"'}}"))
		s.run()
		assert.Equal(t, pruned, len(s.objects()) == 0, mark)
	}
	_, _, ok := children.OwnerOf(nil)
	assert.False(t, ok)
}

func TestAWorkloadThatIsCachedAsMetadataMayUseAnything(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(config("c"))...)
	s.request.Live = []runtime.Object{&metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "web", OwnerReferences: s.get("ConfigMap c").GetOwnerReferences()},
	}}
	s.quiet()
}

func TestWhatNoWatchCoversIsPolled(t *testing.T) {
	s := newWorld(t, true)
	all := of(deployment("web", "metadata: {namespace: far}"))
	assert.Positive(t, s.run(all...).RequeueAfter)
	s.edit("Deployment web", "metadata: {finalizers: [a.io/b]}")
	s.request.Owner.SetDeletionTimestamp(&metav1.Time{Time: s.request.Now})
	assert.Positive(t, s.run(all...).RequeueAfter)
}

func TestOnlyAWholeMarkOfItsOwnPrunesAnObject(t *testing.T) {
	const head = "1;1;owned;App.example.com/ns/shop;owner-1;op;;"
	for _, tt := range []struct {
		name, mark string
		pruned     bool
	}{
		{"its own", head + "ConfigMap/ns/c", true},
		{"not one for a kind of the same length", head + "Endpoints/ns/c", false},
		{"or for another namespace", head + "ConfigMap/nz/c", false},
		{"or with another separator", head + "ConfigMap/ns.c", false},
		{"or one that is cut short", head + "ConfigMap", false},
		{"or has no version", "0" + head[3:] + "ConfigMap/ns/c", false},
		{"or too few parts", "1;1;owned;", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.put(config("c", controlled, "metadata: {annotations: {"+markKey+": '"+tt.mark+"'}}"))
			s.run()
			assert.Equal(t, tt.pruned, len(s.objects()) == 0)
		})
	}
}

func TestAKindThatTheServerLacksIsNotWaitedFor(t *testing.T) {
	for _, tt := range []struct {
		name   string
		answer error
		waits  bool
	}{
		{"its CRD is not installed", &meta.NoKindMatchError{}, false},
		{"one that may not be read may exist", errForbidden, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.run(of(config("old"))...)
			s.refuse = refusing(tt.answer, "Get Widget", "Create Widget")
			all := of(widget(image("a"), "metadata: {namespace: far}"), widget(image("a")))
			s.run(all...)
			assert.Equal(t, tt.waits, s.objects()["ConfigMap old"] != nil, "by pruning")
			s.request.Owner.SetDeletionTimestamp(&metav1.Time{Time: s.request.Now})
			assert.Equal(t, tt.waits, !s.run(all...).Finalized, "by the finalizer")
		})
	}
}

func TestASecretWithValuesThatWereNotRenderedStays(t *testing.T) {
	fill := func(s *world) { s.edit("Secret s", "data: {token: eA==}") }
	strip := func(s *world) { s.freeze(); delete(s.cache["Secret s"].Object, "data") }
	for _, tt := range []struct {
		name   string
		change func(*world)
		stays  bool
	}{
		{"one that has only what was rendered goes", func(*world) {}, false},
		{"a controller has generated a value into it", fill, true},
		{"the cache strips the values", func(s *world) { fill(s); strip(s) }, true},
		{"and the server cannot be asked", func(s *world) { fill(s); strip(s); s.refuse = refusing(errForbidden, "Get") }, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.run(of(secret("s", "x"))...)
			tt.change(s)
			assert.Equal(t, tt.stays, len(s.run().Problems) == 1)
			assert.Equal(t, tt.stays, s.objects()["Secret s"] != nil)
		})
	}
}

// A workload that holds data stays for good, and the config that it runs on must not be left without a word.
func TestTheFinalizerWaitsForAConfigThatAPodStillNeeds(t *testing.T) {
	const far = "metadata: {namespace: far}"
	s, all := newWorld(t, true), set{{Desired: config("c", far)}, {Desired: deployment("web", far, mounting("c")), Once: []string{"spec.replicas"}}}
	s.run(all...)
	s.deleteOwner()
	assert.False(t, s.writes(all).Finalized)
}

func TestFinalizingDeletesAConfigAfterItsWorkload(t *testing.T) {
	const far = "metadata: {namespace: far}"
	s, all := newWorld(t, true), of(config("c", far), deployment("web", far, mounting("c")))
	s.run(all...)
	s.edit("Deployment web", "metadata: {finalizers: [a.io/b]}")
	s.deleteOwner()
	assert.False(t, s.writes(all, "Delete Deployment web").Finalized)
	s.remove("Deployment web")
	s.writes(all, "Delete ConfigMap c")
	assert.True(t, s.writes(all).Finalized)
}

func TestAnOwnerThatIsBeingDeletedIsNotReadyEvenWithoutChildren(t *testing.T) {
	s := newWorld(t, true)
	s.deleteOwner()
	requireNotReady(t, s.quiet(), pass.ReasonOwnerDeleting, "being deleted")
}
