package specdiff_test

import (
	"encoding/json"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestAppliedSkipsOnlyWhatChangesNothing(t *testing.T) {
	c := cluster.Shared(t)
	installWidgets(t, c)
	var applies, skipped atomic.Int64
	eachSubject(t, c, kinds, func(s *subject) {
		s.opts = append(s.opts, specdiff.Applied("e2e"))
		for step := range 9 {
			if step%3 != 2 {
				s.wander()
			}
			before := s.blank()
			require.NoError(s.t, client.IgnoreNotFound(s.client.Get(s.t.Context(), client.ObjectKeyFromObject(before), before)))
			skip, err := specdiff.Matches(s.desired(), before, s.opts...)
			require.NoError(s.t, err)
			after, err := s.apply()
			if err != nil { // immutable, a repeated key, or a switch that apply cannot make
				require.False(s.t, skip, err)
				s.remove()
				continue
			}
			applies.Add(1)
			if skip {
				skipped.Add(1)
				require.Empty(s.t, cmp.Diff(content(s.t, before), content(s.t, after)))
			}
			diff, err := specdiff.Compare(s.desired(), after, s.opts...)
			require.NoError(s.t, err)
			require.Empty(s.t, diff, "applying %s again would change nothing", s.render(s.choice))
		}
	})
	t.Logf("%d applies, of which %d could be skipped", applies.Load(), skipped.Load())
	require.Positive(t, skipped.Load())
}

func (s *subject) apply() (client.Object, error) {
	body, err := json.Marshal(s.desired())
	require.NoError(s.t, err)
	applied := s.blank()
	err = s.client.Patch(s.t.Context(), applied, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner("e2e"), client.ForceOwnership)
	require.False(s.t, apierrors.IsBadRequest(err) || apierrors.IsNotFound(err), err)
	return applied, err
}

func TestApplyConfigurations(t *testing.T) {
	c := cluster.Shared(t)
	namespace, labels := c.Namespace(t), map[string]string{"app": "a"}
	container := coreapply.Container().WithName("app").WithImage("db").WithStdin(false).WithTTY(true).
		WithPorts(coreapply.ContainerPort().WithContainerPort(80)).
		WithResources(coreapply.ResourceRequirements().WithLimits(corev1.ResourceList{"memory": resource.MustParse("0.5Gi")}))
	podSpec := coreapply.PodSpec().WithContainers(container)
	desired := appsapply.Deployment("a", namespace).WithSpec(appsapply.DeploymentSpec().WithReplicas(0).
		WithSelector(metaapply.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(coreapply.PodTemplateSpec().WithLabels(labels).WithSpec(podSpec)))
	live, err := c.Clientset.AppsV1().Deployments(namespace).Apply(t.Context(), desired, metav1.ApplyOptions{FieldManager: "e2e"})
	require.NoError(t, err)
	compare := func(desired, live any, opts ...specdiff.Option) string {
		diff, err := specdiff.Compare(desired, live, opts...)
		require.NoError(t, err)
		return diff.String()
	}
	assert.Empty(t, compare(desired, live, specdiff.Applied("e2e")))
	assert.Empty(t, compare(podSpec, &live.Spec.Template.Spec))
	podSpec.Containers[0].TTY = nil
	assert.Equal(t, "spec.template.spec.containers[name=app].tty: remove true", compare(desired, live, specdiff.Applied("e2e")))
	podSpec.Containers[0].WithTTY(false)
	assert.Equal(t, "containers[name=app].tty: true -> false", compare(podSpec, &live.Spec.Template.Spec))
}
