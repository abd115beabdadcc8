package revision_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/revision"
)

// operator keeps the history of one owner, for which a ConfigMap stands in.
type operator struct {
	*cluster.Cluster
	namespace string
	history   revision.History
}

func newOperator(t *testing.T, name string) *operator {
	t.Helper()
	o := &operator{Cluster: cluster.Shared(t)}
	o.namespace = o.Namespace(t)
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: name}}
	require.NoError(t, o.Client.Create(t.Context(), owner))
	o.history = revision.History{
		Owner: owner, OwnerKind: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Labels: map[string]string{"app": "db"},
	}
	return o
}

func (o *operator) revisions(t *testing.T) []appsv1.ControllerRevision {
	t.Helper()
	var list appsv1.ControllerRevisionList
	require.NoError(t, o.Client.List(t.Context(), &list, client.InNamespace(o.namespace)))
	return list.Items
}

func (o *operator) pods(t *testing.T) []corev1.Pod {
	t.Helper()
	var list corev1.PodList
	require.NoError(t, o.Client.List(t.Context(), &list, client.InNamespace(o.namespace)))
	return list.Items
}

func (o *operator) decide(t *testing.T, template any) revision.Result {
	t.Helper()
	o.history.Template, o.history.Revisions, o.history.Pods = template, o.revisions(t), o.pods(t)
	result, err := revision.Sync(o.history)
	require.NoError(t, err)
	return result
}

// sync makes one pass, and checks that the next has nothing to write.
func (o *operator) sync(t *testing.T, template any) revision.Result {
	t.Helper()
	result := o.decide(t, template)
	for _, write := range result.Steps {
		require.NoError(t, o.send(t, write), write.Action)
	}
	again := o.decide(t, template)
	require.Empty(t, again.Steps)
	require.Equal(t, result.Update, again.Update)
	return result
}

func (o *operator) send(t *testing.T, write revision.Step) error {
	switch write.Action {
	case revision.Create:
		return o.Client.Create(t.Context(), write.Revision)
	case revision.Delete:
		return o.Client.Delete(t.Context(), write.Revision, client.Preconditions(write.Preconditions))
	}
	return o.Client.Patch(t.Context(), write.Revision, client.RawPatch(types.MergePatchType, write.Patch))
}

func actions(result revision.Result) (all []revision.Action) {
	for _, write := range result.Steps {
		all = append(all, write.Action)
	}
	return all
}
