package specdiff_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// The code of the README and the manual.

func keep(ctx context.Context, c client.Client, desired *corev1.Service) error {
	live := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: desired.Namespace, Name: desired.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, live, func() error {
		_, err := specdiff.MergeInto(desired, live, specdiff.Track("my-operator"))
		return err
	})
	return err
}

func keepDespiteWebhooks(ctx context.Context, c client.Client, memo *specdiff.Memo, desired, live client.Object) error {
	opts := []specdiff.Option{specdiff.Track("my-operator"), specdiff.Remembering(memo)}
	result, err := controllerutil.CreateOrUpdate(ctx, c, live, func() error {
		_, err := specdiff.MergeInto(desired, live, opts...)
		return err
	})
	if err != nil || result == controllerutil.OperationResultNone {
		return err
	}
	lost, err := memo.Remember(desired, live, opts...)
	if len(lost) > 0 {
		log.FromContext(ctx).Info("the server did not keep all of the write", "diff", lost)
	}
	return err
}

func mergeAfterLastApplied(desired, live client.Object) (specdiff.Diff, error) {
	var previous map[string]any
	if text := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; text != "" {
		if err := json.Unmarshal([]byte(text), &previous); err != nil {
			return nil, err
		}
	}
	return specdiff.MergeInto(desired, live, specdiff.Track("my-operator"), specdiff.Previous(previous))
}

func TestTheManualsCode(t *testing.T) {
	c := cluster.Shared(t)
	desired := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace(t), Name: "db"},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
	}
	first, second := desired.DeepCopy(), desired.DeepCopy()
	require.NoError(t, keep(t.Context(), c.Client, desired))
	require.NoError(t, keepDespiteWebhooks(t.Context(), c.Client, &specdiff.Memo{}, desired, first))
	require.NoError(t, keep(t.Context(), c.Client, desired))
	require.NoError(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(second), second))
	assert.Equal(t, first.ResourceVersion, second.ResourceVersion)

	second.Labels = map[string]string{"old": "x"}
	second.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: `{"metadata":{"labels":{"old":"x"}}}`}
	diff, err := mergeAfterLastApplied(desired, second)
	require.NoError(t, err)
	assert.Equal(t, `metadata.labels.old: remove "x"`, diff.String())
}
