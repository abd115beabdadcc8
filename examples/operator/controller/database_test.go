package controller

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/pass"
)

// recorder is a server that is empty, and accepts every write.
type recorder struct {
	writes  []string
	created []runtime.Object
}

func (r *recorder) send(call pass.Call) error {
	kind, name := call.Object.GetObjectKind().GroupVersionKind().Kind, call.Object.GetName()
	switch call.Verb {
	case pass.Get:
		return apierrors.NewNotFound(schema.GroupResource{Resource: kind}, name)
	case pass.Create:
		call.Object.SetUID("uid")
		call.Object.SetResourceVersion("1")
		r.created = append(r.created, call.Object.DeepCopyObject())
	}
	r.writes = append(r.writes, fmt.Sprint(call.Verb, " ", kind, " ", name))
	return nil
}

func newDatabase(t *testing.T) (*Databases, *v1alpha1.Database) {
	scheme := runtime.NewScheme()
	require.NoError(t, clientgoscheme.AddToScheme(scheme))
	require.NoError(t, v1alpha1.AddToScheme(scheme))
	return &Databases{Scheme: scheme}, &v1alpha1.Database{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop", UID: "6b1f"},
		Spec:       v1alpha1.DatabaseSpec{Image: "db:1", Storage: resource.MustParse("1Gi"), Metrics: true},
	}
}

func TestANewDatabaseGetsItsSetLast(t *testing.T) {
	r, db := newDatabase(t)
	var server recorder
	outcome, err := r.keep(db, nil, nil, server.send)
	require.NoError(t, err)
	require.Equal(t, metav1.ConditionFalse, outcome.Ready.Status)
	require.Equal(t, []string{
		"Create Secret shop-credentials", "Create ConfigMap shop", "Create Service shop-peers", "Create Service shop",
		"Create Service shop-metrics", "Create StatefulSet shop",
	}, server.writes)
}

func TestMetricsAreSwitchedOff(t *testing.T) {
	r, db := newDatabase(t)
	var first, second recorder
	_, err := r.keep(db, nil, nil, first.send)
	require.NoError(t, err)

	db.Spec.Metrics = false
	_, err = r.keep(db, first.created, nil, second.send)
	require.NoError(t, err)
	require.Equal(t, []string{"Delete Service shop-metrics"}, second.writes)
}

func TestAMistypedOverrideWritesNothing(t *testing.T) {
	r, db := newDatabase(t)
	db.Spec.PodTemplate = &runtime.RawExtension{Raw: []byte(`{"spec": {"containers": "database"}}`)}
	var server recorder
	outcome, err := r.keep(db, nil, nil, server.send)
	require.ErrorIs(t, err, pass.ErrInvalid)
	require.Contains(t, outcome.Ready.Message, "spec.containers")
	require.Empty(t, server.writes)
}

func TestAnOverrideKeepsTheSelectorsLabel(t *testing.T) {
	_, db := newDatabase(t)
	db.Spec.PodTemplate = &runtime.RawExtension{Raw: []byte(`{"metadata": {"labels": {"team": "a", "` + v1alpha1.DatabaseLabel + `": "other"}}}`)}
	set, err := statefulSetOf(db)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"team": "a", v1alpha1.DatabaseLabel: "shop"}, set.Spec.Template.Labels)
}
