package children_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

func TestWavesHoldWritesAndNotPruning(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		s.run(of(config("old"), config("later"))...)
		all := set{{Desired: config("new"), Wave: 2}, {Desired: config("later", "data: {a: two}"), Wave: 1}, {Desired: deployment("web"), Wave: -1}}
		result := s.writes(all, "Create Deployment web", "Delete ConfigMap old")
		requireNotReady(t, result, "Progressing", "Deployment web")
		assert.Equal(t, "it waits for Deployment web", result.Children[0].Message)
		s.rolledOut()
		requireReady(t, s.writes(all, "Patch ConfigMap later", "Create ConfigMap new"))
	})
}

func TestReadyNamesTheFirstAsListed(t *testing.T) {
	s := newWorld(t, true)
	s.put(config("c", inNamespace))
	requireNotReady(t, s.run(of(deployment("web"), config("c"), deployment("api"))...), "Progressing", "Deployment web")
}

func TestAWaveRestsOnTheServersWord(t *testing.T) {
	for _, tt := range []struct {
		name   string
		change func(*world)
		holds  bool
	}{
		{"only its status was written again", func(s *world) { s.edit("Deployment web", "status: {collisionCount: 1}") }, false},
		{"it is no longer healthy", func(s *world) { s.edit("Deployment web", "status: {availableReplicas: 0}") }, true},
		{"it was changed", func(s *world) { s.edit("Deployment web", image("b")); s.rolledOut() }, true},
		{"a label of ours was changed, and is put back first", func(s *world) { s.edit("Deployment web", "metadata: {labels: {a: c}}") }, false},
		{"another's label was added", func(s *world) { s.edit("Deployment web", "metadata: {labels: {theirs: c}}") }, false},
		{"it is gone", func(s *world) { s.remove("Deployment web") }, true},
		{"it cannot be read", func(s *world) { s.refuse = refusing(errForbidden, "Get") }, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.run(of(deployment("web", labelled))...)
			s.rolledOut()
			s.freeze()
			tt.change(s)
			result := s.run(children.Child{Desired: deployment("web", labelled)}, children.Child{Desired: config("c"), Wave: 1})
			assert.Equal(t, tt.holds, s.objects()["ConfigMap c"] == nil)
			assert.Equal(t, tt.holds, result.RequeueAfter > 0)
		})
	}
}

func TestTheStatusFromBeforeAWriteDoesNotCount(t *testing.T) {
	s := newWorld(t, false)
	s.run(of(widget())...)
	s.edit("Widget w", "status: {phase: Ready}")
	requireNotReady(t, s.writes(set{{Desired: widget("spec: {size: 2}")}, {Desired: config("c"), Wave: 1}}, "Patch Widget w"), "Progressing", "just been changed")
}

func TestWhatHoldsAWave(t *testing.T) {
	class := func(mode string) []runtime.Object {
		return []runtime.Object{parse("storage.k8s.io/v1 StorageClass fast", "volumeBindingMode: "+mode)}
	}
	never := health.Rule(func(runtime.Object, health.Status) health.Status { return health.Status{} })
	tests := []struct {
		name                  string
		first                 children.Child
		live                  []runtime.Object
		atFirst, later, ready bool
	}{
		{"a resource without a status", children.Child{Desired: widget()}, nil, true, false, true},
		{"one whose status is awaited", children.Child{Desired: widget(), AwaitStatus: true}, nil, true, true, false},
		{"one that the caller's rule cannot judge", children.Child{Desired: widget(), Health: []health.Option{never}}, nil, true, true, false},
		{"an Ingress without an address", children.Child{Desired: parse("networking.k8s.io/v1 Ingress i")}, nil, true, false, true},
		{"a load balancer without one", children.Child{Desired: parse("v1 Service s", "spec: {type: LoadBalancer, ports: [{port: 80}]}")}, nil, true, true, false},
		{"a claim of an unknown class", children.Child{Desired: claim()}, nil, false, false, false},
		{"a claim that waits for its consumer", children.Child{Desired: claim()}, class("WaitForFirstConsumer"), false, false, false},
		{"a claim that binds at once", children.Child{Desired: claim()}, class("Immediate"), true, true, false},
		{"a Job that runs", children.Child{Desired: job()}, nil, true, true, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				s.request.Live = tt.live
				all := set{tt.first, {Desired: config("c"), Wave: 1}}
				result := s.run(all...)
				assert.Equal(t, tt.atFirst, s.objects()["ConfigMap c"] == nil)
				assert.Equal(t, tt.atFirst && !tt.later, result.RequeueAfter == 30*time.Second)
				s.request.Now = s.cluster.Now().Add(30 * time.Second)
				result = s.run(all...)
				assert.Equal(t, tt.later, s.objects()["ConfigMap c"] == nil)
				assert.Equal(t, tt.ready, result.Ready.Status == "True")
				s.request.Now = s.cluster.Now().Add(time.Hour)
				assert.Equal(t, result.Ready, s.quiet(all...).Ready)
			})
		})
	}
}

// Desired has gone back to what the cache still shows, while the server is in the middle of the change between.
func TestReadyIsConfirmedBeforeItReplacesAnother(t *testing.T) {
	for _, tt := range []struct {
		name      string
		stored    metav1.Condition
		confirmed bool
	}{
		{"of an older generation", metav1.Condition{Status: "True", ObservedGeneration: 1}, true},
		{"that names a child", metav1.Condition{Status: "False", ObservedGeneration: 2, Message: "Deployment web: it rolls"}, true},
		{"also one of another pass, which may hide this one's", metav1.Condition{Status: "False", ObservedGeneration: 2, Message: "the backup has failed"}, true},
		{"not one that stands", metav1.Condition{Status: "True", ObservedGeneration: 2}, false},
		{"whatever that says", metav1.Condition{Status: "True", ObservedGeneration: 2, Message: "Deployment web: it runs"}, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				tt.stored.Type = "Ready"
				s.request.Owner = s.form(parse("v1 Service owner", "metadata: {namespace: ns, uid: owner-1, generation: 2}",
					"status: {conditions: [{type: Other}, "+string(must(json.Marshal(tt.stored)))+"]}"))
				s.run(of(deployment("web"))...)
				s.rolledOut()
				requireReady(t, s.run(of(deployment("web"))...))
				assert.Equal(t, tt.confirmed, len(s.calls) > 0)
				s.freeze()
				s.run(of(deployment("web", image("b")))...)
				assert.Equal(t, tt.confirmed, s.run(of(deployment("web"))...).Ready.Status == "False")
			})
		})
	}
}

func TestAStoredReadyIsFoundInAnyGoType(t *testing.T) {
	type condition struct {
		Type               string `json:"type"`
		ObservedGeneration int64  `json:"observedGeneration"`
	}
	type conditions []metav1.Condition
	type owner[T any] struct {
		corev1.ConfigMap
		Status struct{ Conditions T }
	}
	plain := corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "a.io/v1", Kind: "A"}, ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a", UID: "owner-1", Generation: 2}}
	named, own := &owner[conditions]{ConfigMap: plain}, &owner[[]condition]{ConfigMap: plain}
	named.Status.Conditions, own.Status.Conditions = conditions{{Type: "Ready", ObservedGeneration: 1}}, []condition{{"Ready", 1}}
	for name, o := range map[string]pass.Object{"a named list": named, "a condition of the API's own": own} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, true)
			s.request.Owner = o
			s.run(of(config("c"))...)
			s.run(of(config("c"))...)
			assert.Equal(t, []string{"Get ConfigMap c"}, s.calls)
		})
	}
}

// Both owners have been edited twice. The edits touched no child of the first, whose set is settled and so must send
// nothing. They changed the second's child and changed it back. Only a stored Ready gives a pass cause to ask.
func TestARevertUnderALaggingCacheLooksLikeASettledSet(t *testing.T) {
	history := func(between *loose, storeReady bool) (s *world, inputs string, last children.Result) {
		s = newWorld(t, true)
		s.run(of(deployment("web"))...)
		s.rolledOut()
		s.freeze()
		s.request.Owner.SetGeneration(2)
		if ready := s.run(of(between)...).Ready; storeReady {
			s.request.Owner = merged(s.request.Owner.(*loose), "status: {conditions: ["+string(must(json.Marshal(ready)))+"]}")
		}
		s.request.Owner.SetGeneration(3)
		return s, string(must(json.Marshal([]any{s.request.Owner, s.cache}))), s.run(of(deployment("web"))...)
	}
	untouched, settledInputs, _ := history(deployment("web"), false)
	_, revertedInputs, _ := history(deployment("web", image("b")), false)
	assert.Empty(t, untouched.calls)
	assert.Equal(t, settledInputs, revertedInputs)

	_, _, result := history(deployment("web", image("b")), true)
	requireNotReady(t, result, "Progressing", "Deployment web")
}

func TestAnOwnerNeedsNoConditions(t *testing.T) {
	type withText struct {
		corev1.ConfigMap
		Status string
	}
	type withPointer struct {
		corev1.ConfigMap
		Status *corev1.ServiceStatus
	}
	type withNilEmbedded struct {
		corev1.ConfigMap
		Status struct{ *corev1.ServiceStatus }
	}
	plain := corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "a.io/v1", Kind: "A"}, ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a", UID: "owner-1"}}
	for _, owner := range []pass.Object{&plain, &withNilEmbedded{ConfigMap: plain}, &withText{ConfigMap: plain}, &withPointer{ConfigMap: plain}, &corev1.Pod{ObjectMeta: plain.ObjectMeta}} {
		s := newWorld(t, true)
		s.request.Owner = owner
		requireReady(t, s.run(of(config("c"))...))
	}
}

func TestAClaimThatNeedsAPodToGrowHoldsNoWave(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(claim())...)
	all := set{{Desired: claim()}, {Desired: deployment("web"), Wave: 1}}
	s.edit("PersistentVolumeClaim data", "status: {phase: Bound, capacity: {storage: 1Mi}}")
	s.writes(all)
	s.edit("PersistentVolumeClaim data", "status: {conditions: [{type: FileSystemResizePending, status: 'True'}]}")
	s.writes(all, "Create Deployment web")
}

func TestWithoutATimeThereIsNoGrace(t *testing.T) {
	s := newWorld(t, false)
	s.run(of(widget())...)
	s.request.Now = time.Time{}
	s.writes(set{{Desired: widget()}, {Desired: config("c"), Wave: 1}}, "Create ConfigMap c")
}

func TestAHealthyChildThatIsNotWatchedIsNotPolled(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(role())...)
	assert.Zero(t, s.quiet(of(role())...).RequeueAfter)
}
