package replace_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/replace"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
)

// A state is a set of one pod in the middle of its replacement.
type state struct {
	set      types.UID // of the live set, if there is one
	deleting bool
	change   func(*appsv1.StatefulSet)
	// The pod has a reference to the set with this UID, if any, and maybe one to the owner.
	controller types.UID
	anchored   bool
	forgotten  bool // the record has no replacement
}

// planFor plans from a view in which the server has confirmed all. It makes no call.
func planFor(t *testing.T, at state) (stage replace.Stage, p *plan.Plan, goesOn bool) {
	app, desired := shop.NewApp(), shop.StatefulSet()
	app.UID, *desired.Spec.Replicas, desired.Spec.VolumeClaimTemplates = "app", 1, nil
	desired.SetGroupVersionKind(observe.StatefulSets.GroupVersionKind)
	desired.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: sts.Delete}
	view, err := observe.New(app, shop.Scheme, time.Unix(1, 0), 0)
	require.NoError(t, err)
	view.Owner.TakeControl(desired)

	live := desired.DeepCopy()
	live.UID, live.ResourceVersion, live.Status.UpdateRevision = at.set, "1", "db-1"
	live.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = sts.Retain
	if at.deleting {
		live.DeletionTimestamp = &metav1.Time{Time: view.Now}
	}
	if at.change != nil {
		at.change(live)
	}
	stored := desired.DeepCopy()
	stored.Spec = *live.Spec.DeepCopy()
	stored.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = sts.Delete
	if at.set != "" {
		view.Add(observe.StatefulSets, live)
	}

	pod := &corev1.Pod{ObjectMeta: shop.Named("db-0")}
	pod.Labels = desired.Spec.Template.Labels
	if at.controller != "" {
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{Name: "db", UID: at.controller}, desired.GroupVersionKind())}
	}
	if at.anchored {
		pod.OwnerReferences = append(pod.OwnerReferences, metav1.OwnerReference{UID: app.UID, Controller: new(bool), BlockOwnerDeletion: new(bool)})
	}
	view.Add(observe.Pods, pod)

	content, err := observe.Content(stored)
	require.NoError(t, err)
	delete(content, "status")
	memory := sts.Memory{Version: 1}
	if !at.forgotten {
		memory.Replacement = &sts.Replacement{UID: "old", Set: observe.JSON(content)}
		if at.set == "old" && sts.WhenDeleted(live) == sts.Delete {
			memory.Replacement.RetainAt = 1
		}
	}
	record := &appsv1.ControllerRevision{ObjectMeta: shop.Named(sts.RecordName("db"))}
	record.UID, record.Annotations = "record", map[string]string{"reconcilekit/statefulset": string(observe.JSON(memory))}
	view.Owner.TakeControl(record)
	view.Add(observe.Revisions, record)

	spec := object.Spec{Entry: view.At(observe.StatefulSets, shop.Namespace, "db"), Policy: &object.Policy{}}
	spec.Marker = object.NewMarker(&view.Owner, object.OwnerAnnotation, "op", "")
	for p == nil || len(p.Needs) > 0 {
		if p != nil {
			for _, e := range p.Needs {
				e.Confirmed = true
			}
		}
		p = &plan.Plan{View: view}
		s := sts.Observe(p, spec, desired, false)
		stage, goesOn = replace.StageOf(s), replace.Advance(s, func(*appsv1.StatefulSet) *appsv1.StatefulSet { return desired })
	}
	return stage, p, goesOn
}

func TestEachStageHasItsNextWrite(t *testing.T) {
	deletes := func(set *appsv1.StatefulSet) { set.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = sts.Delete }
	unobserved := func(set *appsv1.StatefulSet) { set.Generation = 2 }
	for _, tc := range []struct {
		name  string
		at    state
		stage replace.Stage
		next  string // the first write, or else the reason of the finding; empty if the pass goes on
	}{
		{"nothing is recorded", state{set: "old", controller: "old", forgotten: true}, replace.None, ""},
		{"the claims are retained first", state{set: "old", controller: "old", change: deletes}, replace.Holding, "Patch StatefulSet db"},
		{"the controller has to see that", state{set: "old", controller: "old", change: unobserved}, replace.Holding, "Replacing"},
		{"the pods get a second owner", state{set: "old", controller: "old"}, replace.Holding, "Patch Pod db-0"},
		{"and then the set is deleted without them", state{set: "old", controller: "old", anchored: true}, replace.Holding, "Orphan StatefulSet db"},
		{"the pods leave the old set at once", state{set: "old", deleting: true, controller: "old", anchored: true}, replace.Releasing, "Patch Pod db-0"},
		{"its end is waited for", state{set: "old", deleting: true, anchored: true}, replace.Releasing, "Replacing"},
		{"a pod without an owner gets one before all else", state{}, replace.Gap, "Patch Pod db-0"},
		{"the set is created", state{anchored: true}, replace.Gap, "Create StatefulSet db"},
		{"its controller has to see it", state{set: "new", controller: "new", anchored: true, change: unobserved}, replace.Adopting, "Replacing"},
		{"and to adopt the pods", state{set: "new", anchored: true}, replace.Adopting, "Replacing"},
		{"they lose their second owner before the claims are at stake", state{set: "new", controller: "new", anchored: true}, replace.Finishing, "Patch Pod db-0"},
		{"the set gets its policy back", state{set: "new", controller: "new"}, replace.Finishing, "Update StatefulSet db"},
		{"the record forgets the old one last", state{set: "new", controller: "new", change: deletes}, replace.Finishing, "Update ControllerRevision db-reconcilekit"},
		{"a new set that someone deletes is waited for like any", state{set: "new", deleting: true, anchored: true}, replace.Lost, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			stage, p, goesOn := planFor(t, tc.at)
			next := ""
			if len(p.Steps) > 0 {
				next = fmt.Sprint(p.Steps[0].Call.Verb, " ", p.Steps[0].Target)
			} else if worst := plan.Worst(p.Findings); worst != nil {
				next = worst.Reason
			}
			assert.Equal(t, tc.stage, stage)
			assert.Equal(t, tc.next, next)
			assert.Equal(t, tc.next == "", goesOn)
		})
	}
}
