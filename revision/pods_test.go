package revision_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/revision"
)

// midRollout has members at an old revision, a damaged one and a lost one.
func midRollout(t *testing.T) revision.History {
	h := historyOf(podTemplate(t, `{spec: {containers: [{name: db, image: "db:2"}]}}`),
		stored("broken", 1, damaged),
		stored("old", 2, holding(`{"metadata":{"name":"x","labels":{"app":"other","rev":"x","tier":"data"},"annotations":{"a":"b"},"finalizers":["a.io/b"]},
			"spec":{"containers":[{"name":"db","image":"db:1"}]}}`)))
	h.RevisionLabel, h.Members = "rev", []revision.Member{{Revision: "old"}, {Revision: "broken"}, {Revision: "lost"}}
	return h
}

func TestPodTemplatesHaveDefaultsAndLeaveOutTheUnreadable(t *testing.T) {
	result := mustSync(t, midRollout(t))
	templates := result.PodTemplates()
	require.Len(t, templates, 2)
	for id, image := range map[string]string{"old": "db:1", result.Update: "db:2"} {
		require.Equal(t, image, templates[id].Spec.Containers[0].Image)
		require.Equal(t, corev1.RestartPolicyAlways, templates[id].Spec.RestartPolicy)
	}
	require.Empty(t, revision.Result{}.PodTemplates())
}

func TestNewPodIsOfItsOwnRevisionAndSharesNothing(t *testing.T) {
	h := midRollout(t)
	result := mustSync(t, h)
	clear(h.Labels)
	for range 2 {
		pod, err := result.NewPod("db-0", "old")
		require.NoError(t, err)
		require.Equal(t, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "prod", Name: "db-0", Labels: map[string]string{"app": "db", "rev": "old", "tier": "data"},
				Annotations: map[string]string{"a": "b"}, Finalizers: []string{"a.io/b"}, OwnerReferences: stored("old", 2).OwnerReferences,
			},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db:1"}}},
		}, pod)
		scribble(reflect.ValueOf(pod))
	}
}

func TestNewPodRefuses(t *testing.T) {
	result := mustSync(t, midRollout(t))
	for _, id := range []string{"broken", "lost", ""} {
		_, err := result.NewPod("db-0", id)
		require.ErrorIs(t, err, revision.ErrUnreadable, id)
	}
	_, err := result.NewPod("", "old")
	require.ErrorContains(t, err, "name: Required")
	_, err = revision.Result{Revisions: result.Revisions}.NewPod("db-0", "old")
	require.ErrorContains(t, err, "one that Sync returned")
}
