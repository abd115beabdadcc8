package revision_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/revision"
)

var ownerKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"}

func historyOf(template any, revisions ...appsv1.ControllerRevision) revision.History {
	return revision.History{
		Owner:     &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "owner"},
		OwnerKind: ownerKind,
		Labels:    map[string]string{"app": "db"},
		Template:  template,
		Revisions: revisions,
	}
}

func mustSync(t testing.TB, h revision.History) revision.Result {
	t.Helper()
	result, err := revision.Sync(h)
	require.NoError(t, err)
	return result
}

func podTemplate(t testing.TB, text string) *corev1.PodTemplateSpec {
	t.Helper()
	template := &corev1.PodTemplateSpec{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), template))
	return template
}

type option = func(*appsv1.ControllerRevision)

// stored returns a revision of the owner. Unless an option says otherwise, its template is its name as a string.
func stored(name string, number int64, options ...option) appsv1.ControllerRevision {
	r := appsv1.ControllerRevision{Revision: number, ObjectMeta: metav1.ObjectMeta{
		Namespace: "prod", Name: name, UID: types.UID("uid-" + name), ResourceVersion: "7", Labels: map[string]string{"app": "db"},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(historyOf(nil).Owner, ownerKind)},
	}}
	holding(`"` + name + `"`)(&r)
	for _, apply := range options {
		apply(&r)
	}
	return r
}

func holding(template string) option {
	return func(r *appsv1.ControllerRevision) { r.Data.Raw = []byte(`{"spec":{"template":` + template + `}}`) }
}

func orphan(r *appsv1.ControllerRevision)      { r.OwnerReferences = nil }
func foreign(r *appsv1.ControllerRevision)     { r.OwnerReferences[0].UID = "another" }
func unlabelled(r *appsv1.ControllerRevision)  { r.Labels = nil }
func damaged(r *appsv1.ControllerRevision)     { r.Data.Raw = []byte(`{"spec":`) }
func terminating(r *appsv1.ControllerRevision) { r.DeletionTimestamp = &metav1.Time{} }
func newerFormat(r *appsv1.ControllerRevision) {
	r.Annotations = map[string]string{"reconcilekit/revision-format": "2"}
}

func ready(ids ...string) (members []revision.Member) {
	for _, id := range ids {
		members = append(members, revision.Member{Revision: id, Ready: true})
	}
	return members
}

// describe steps a result's steps as "Action name #number".
func describe(result revision.Result) (steps []string) {
	for _, step := range result.Steps {
		switch step.Action {
		case revision.Create:
			steps = append(steps, fmt.Sprint("Create #", step.Revision.Revision))
		case revision.Renumber:
			var patch struct{ Revision int64 }
			_ = json.Unmarshal(step.Patch, &patch)
			steps = append(steps, fmt.Sprint("Renumber ", step.Revision.Name, " #", patch.Revision))
		default:
			steps = append(steps, fmt.Sprint(step.Action, " ", step.Revision.Name))
		}
	}
	return steps
}

// send returns the revisions as they are after the steps. A write that a server would refuse ends them.
func send(t testing.TB, revisions []appsv1.ControllerRevision, steps []revision.Step) []appsv1.ControllerRevision {
	t.Helper()
	revisions = slices.Clone(revisions)
	for _, step := range steps {
		i := slices.IndexFunc(revisions, func(r appsv1.ControllerRevision) bool { return r.Name == step.Revision.Name })
		switch {
		case (i < 0) != (step.Action == revision.Create):
			return revisions
		case step.Action == revision.Create:
			revisions = append(revisions, *step.Revision)
		case step.Action == revision.Delete:
			revisions = slices.Delete(revisions, i, i+1)
		default:
			metadata, err := json.Marshal(appsv1.ControllerRevision{ObjectMeta: revisions[i].ObjectMeta, Revision: revisions[i].Revision})
			require.NoError(t, err)
			metadata, err = jsonpatch.MergePatch(metadata, step.Patch)
			require.NoError(t, err)
			patched := appsv1.ControllerRevision{Data: revisions[i].Data}
			require.NoError(t, json.Unmarshal(metadata, &patched))
			revisions[i] = patched
		}
	}
	return revisions
}
