package revision_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/revision"
)

func TestARevisionIsLostOnlyWhenTheServerSaysSo(t *testing.T) {
	type revisions = []appsv1.ControllerRevision
	made := func(name, data string) revisions {
		return revisions{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name, Labels: map[string]string{"controller-revision-hash": "hash"}},
			Data:       runtime.RawExtension{Raw: []byte(data)},
		}}
	}
	const sound = `{"spec":{"template":"old"}}`
	newer := made("db-1", sound)
	newer[0].Annotations = map[string]string{"reconcilekit/revision-format": "2"}
	for _, tc := range []struct {
		name, id         string
		cache, server    revisions
		noGet            bool
		generateName     string // of a pod, which is then the member
		failure          error
		asked            []string
		unreadable, lost bool
	}{
		{name: "the cache has it, so nobody is asked", id: "db-1", cache: made("db-1", sound)},
		{name: "the cache is behind", id: "db-1", server: made("db-1", sound), asked: []string{"db-1"}},
		{name: "a DaemonSet's is found by its hash", id: "hash", server: made("db-hash", sound), asked: []string{"hash", "db-hash"}},
		{name: "also if the DaemonSet had another name", id: "hash", generateName: "agent-", server: made("agent-hash", sound), asked: []string{"hash", "db-hash", "agent-hash"}},
		{name: "no name is asked for twice", id: "hash", generateName: "db-", asked: []string{"hash", "db-hash"}, unreadable: true, lost: true},
		{name: "a client refuses to ask for this name", id: "images/db-1", unreadable: true, lost: true},
		{name: "the server lacks it too", id: "db-1", asked: []string{"db-1"}, unreadable: true, lost: true},
		{name: "there is nobody to ask", id: "db-1", noGet: true, unreadable: true},
		{name: "a damaged one is still there", id: "db-1", cache: made("db-1", "{}"), unreadable: true},
		{name: "also if only the server has it", id: "db-1", server: made("db-1", "{}"), asked: []string{"db-1"}, unreadable: true},
		{name: "and so is one from a newer release", id: "db-1", cache: newer, unreadable: true},
		{name: "a failed read says nothing", id: "db-1", failure: context.DeadlineExceeded, asked: []string{"db-1"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var asked []string
			h := revision.History{
				Owner: &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "1"}, OwnerKind: appsv1.SchemeGroupVersion.WithKind("Database"),
				Template: "new", Revisions: tc.cache, Members: []revision.Member{{Revision: tc.id}},
			}
			if tc.generateName != "" {
				h.Members, h.Pods = nil, []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{
					GenerateName: tc.generateName, Labels: map[string]string{"controller-revision-hash": tc.id},
				}}}
			}
			var get func(string) (*appsv1.ControllerRevision, error)
			if !tc.noGet {
				get = func(name string) (*appsv1.ControllerRevision, error) {
					switch asked = append(asked, name); {
					case tc.failure != nil:
						return nil, tc.failure
					case len(tc.server) > 0 && tc.server[0].Name == name:
						return &tc.server[0], nil
					}
					return &appsv1.ControllerRevision{}, apierrors.NewNotFound(appsv1.Resource("controllerrevisions"), name)
				}
			}
			result, err := revision.SyncWith(h, get)
			require.ErrorIs(t, err, tc.failure)
			assert.Equal(t, tc.asked, asked)
			assert.Equal(t, tc.unreadable, len(result.Unreadable) > 0)
			assert.Equal(t, tc.lost, result.Lost(tc.id))
		})
	}
}

// The members that a partition holds back are rebuilt from the current revision, even when none of them shows.
func TestTheCurrentRevisionIsGoneOnlyWhenTheServerSaysSo(t *testing.T) {
	h := revision.History{
		Owner: &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "1"}, OwnerKind: appsv1.SchemeGroupVersion.WithKind("Database"),
		Template: "old",
	}
	first, err := revision.Sync(h)
	require.NoError(t, err)
	h.Template, h.Current = "new", first.Current

	for name, stored := range map[string]*appsv1.ControllerRevision{"the cache is behind": first.Steps[0].Revision, "it is gone": nil} {
		t.Run(name, func(t *testing.T) {
			result, err := revision.SyncWith(h, func(string) (*appsv1.ControllerRevision, error) { return stored, nil })
			require.NoError(t, err)
			assert.Equal(t, stored != nil, result.Current == first.Current)
			assert.Contains(t, result.Revisions, result.Current)
			assert.Empty(t, result.Unreadable)
		})
	}
}
