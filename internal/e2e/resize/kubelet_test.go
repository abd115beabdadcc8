package resize_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/resize"
)

const (
	small = "cpu=50m/1 memory=32Mi/64Mi"
	large = "cpu=100m/1500m memory=48Mi/128Mi"
	huge  = "cpu=500/500 memory=32Mi/64Mi"
)

// finish drives the pod to a revision, and checks that it is the same pod, unmarked, with this many restarts,
// and that the kubelet reports this size for its main container.
func (o *operator) finish(revision, size string, restarts int32) {
	uid := o.pod.UID
	o.driveUntil(revision, action(resize.Nothing))
	assert.Equal(o.t, uid, o.pod.UID)
	assert.Equal(o.t, revision, o.pod.Labels[revisionLabel])
	assert.Empty(o.t, o.pod.Annotations)
	assertRuns(o.t, o.pod.Status.ContainerStatuses[0], size, restarts)
}

func assertRuns(t *testing.T, status corev1.ContainerStatus, size string, restarts int32) {
	assert.True(t, equality.Semantic.DeepEqual(resources(size), *status.Resources), "want %s, got %v", size, status.Resources)
	assert.Equal(t, restarts, status.RestartCount)
	assert.NotNil(t, status.State.Running)
}

// Starting a pod is the slow part on an emulated node, so two pods go through all scenarios side by side.
func TestKubelet(t *testing.T) {
	c := cluster.Shared(t)
	memory, namespace := c.Node(t).Status.Allocatable.Memory().Value(), c.Namespace(t)
	plain := newOperator(t, c, namespace, template(small), template(large))
	mixed := newOperator(t, c, namespace, mixedTemplate("cpu=50m/ memory=0.1Gi/0.2Gi", small), nil)

	concurrently(t, map[string]func(*testing.T){
		"a plain pod": func(t *testing.T) { plainScenarios(t, plain) },
		"a mixed pod": func(t *testing.T) { mixedScenarios(t, mixed) },
	})

	most := fmt.Sprintf("cpu=50m/1 memory=%dMi/%[1]dMi", memory*6/10>>20)
	t.Run("Deferred waits, times out if asked, and goes through once there is room", func(t *testing.T) {
		blocker, o := plain.in(t), mixed.in(t)
		blocker.finish(blocker.add(template(most)), most, 0)
		next := o.add(mixedTemplate("cpu=60m/ memory=64Mi/128Mi", most))
		assert.Equal(t, resize.Wait, o.driveUntil(next, reason(resize.ReasonDeferred)).Action)
		o.policy.DeferredTimeout = time.Second
		assert.Equal(t, resize.ReasonTimedOut, o.driveUntil(next, action(resize.NeedsRecreate)).Reason)
		o.policy.DeferredTimeout = 0
		require.NoError(t, c.Client.Delete(t.Context(), blocker.pod))
		o.finish(next, "cpu=60m/ memory=64Mi/128Mi", 1)
		assertRuns(t, o.pod.Status.InitContainerStatuses[0], most, 0)
	})
	t.Run("a revert that would remove a limit needs recreating", func(t *testing.T) {
		o := mixed.in(t)
		last := o.pod.Labels[revisionLabel]
		o.driveUntil(o.add(mixedTemplate("cpu=60m/1 memory=64Mi/128Mi", most)), action(resize.Resize))
		assert.Equal(t, resize.ReasonResourceRemoved, o.driveUntil(last, action(resize.NeedsRecreate)).Reason)
	})
}

// in returns the operator for use in a subtest, with a freshly read pod.
func (o *operator) in(t *testing.T) *operator {
	inner := *o
	inner.t = t
	inner.read()
	return &inner
}

// add returns a new revision for a template.
func (o *operator) add(t *corev1.PodTemplateSpec) string {
	revision := fmt.Sprint("r", len(o.templates))
	o.templates[revision] = t
	return revision
}

func plainScenarios(t *testing.T, pod *operator) {
	pod.in(t).awaitReady()
	t.Run("grow, soak and shrink", func(t *testing.T) {
		o := pod.in(t)
		o.policy.Soak = time.Second
		o.driveUntil("b", reason(resize.ReasonSoaking))
		assert.Equal(t, "a", o.pod.Labels[revisionLabel])
		o.finish("b", large, 0)
		o.finish("a", small, 0)
	})
	t.Run("Infeasible needs recreating, and a revert heals it", func(t *testing.T) {
		o := pod.in(t)
		next := o.add(template(huge))
		assert.Equal(t, resize.ReasonInfeasible, o.driveUntil(next, action(resize.NeedsRecreate)).Reason)

		// The kubelet leaves the condition at its generation when the spec changes in another way.
		deadline := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"activeDeadlineSeconds":86400}}`))
		require.NoError(t, o.admin.Patch(t.Context(), o.pod, deadline))
		o.policy.ConditionGrace = time.Second
		assert.Equal(t, resize.ReasonInfeasible, o.driveUntil(next, action(resize.NeedsRecreate)).Reason)
		o.finish("a", small, 0)
	})
	for _, last := range []resize.Action{resize.Mark, resize.Resize, resize.StampDone} {
		t.Run("a revert after "+last.String(), func(t *testing.T) {
			o := pod.in(t)
			o.driveUntil("b", action(last))
			o.finish("a", small, 0)
		})
	}
	t.Run("a limit below usage waits, and a third template with 0.1Gi finishes", func(t *testing.T) {
		o := pod.in(t)
		assert.Equal(t, resize.Wait, o.driveUntil(o.add(template("cpu=50m/1 memory=10Ki/20Ki")), reason(resize.ReasonErrored)).Action)
		o.finish(o.add(template("cpu=50m/1 memory=0.1Gi/0.2Gi")), "cpu=50m/1 memory=107374183/214748365", 0)
	})
}

// mixedTemplate has a sidecar, and a main container that restarts when its memory changes.
func mixedTemplate(main, sidecar string) *corev1.PodTemplateSpec {
	return template(main, func(spec *corev1.PodSpec) {
		spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "memory", RestartPolicy: corev1.RestartContainer}}
		spec.InitContainers = []corev1.Container{container("proxy", sidecar)}
		spec.InitContainers[0].RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
	})
}

func mixedScenarios(t *testing.T, pod *operator) {
	const fractional, whole = "cpu=60m/ memory=0.1Gi/0.2Gi", "cpu=60m/ memory=107374183/214748365"
	pod.in(t).awaitReady()
	t.Run("cpu alone, in a pod made with 0.1Gi", func(t *testing.T) {
		o := pod.in(t)
		o.finish(o.add(mixedTemplate(fractional, small)), whole, 0)
	})
	t.Run("a sidecar, up and then below the kubelet's floors", func(t *testing.T) {
		o := pod.in(t)
		for _, size := range []string{large, "cpu=1m/5m memory=32Mi/64Mi"} {
			o.finish(o.add(mixedTemplate(fractional, size)), whole, 0)
			assertRuns(t, o.pod.Status.InitContainerStatuses[0], size, 0)
		}
	})
	t.Run("RestartContainer", func(t *testing.T) {
		o := pod.in(t)
		next := o.add(mixedTemplate("cpu=60m/ memory=64Mi/128Mi", small))
		assert.Equal(t, []string{"app"}, o.driveUntil(next, action(resize.Resize)).Restarts)
		o.finish(next, "cpu=60m/ memory=64Mi/128Mi", 1)
	})
}
