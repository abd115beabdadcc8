package resize_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/resize"
)

const (
	small = "cpu=50m/200m memory=32Mi/64Mi"
	large = "cpu=100m/400m memory=48Mi/128Mi"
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

func TestKubelet(t *testing.T) {
	c := cluster.Shared(t)
	memory, namespace := c.Node(t).Status.Allocatable.Memory().Value(), c.Namespace(t)
	start := func(t *testing.T, a, b *corev1.PodTemplateSpec) *operator {
		return newOperator(t, c, namespace, a, b).awaitReady()
	}
	concurrently(t, map[string]func(*testing.T){
		"grow, soak and shrink": func(t *testing.T) {
			o := start(t, template(small), template(large))
			o.policy.Soak = 2 * time.Second
			o.driveUntil("b", reason(resize.ReasonSoaking))
			assert.Equal(t, "a", o.pod.Labels[revisionLabel])
			o.finish("b", large, 0)
			o.finish("a", small, 0)
		},
		"sidecar": func(t *testing.T) {
			with := func(size string) *corev1.PodTemplateSpec {
				return template(small, func(spec *corev1.PodSpec) {
					spec.InitContainers = []corev1.Container{container("proxy", size)}
					spec.InitContainers[0].RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
				})
			}
			o := start(t, with(small), with(large))
			o.finish("b", small, 0)
			assertRuns(t, o.pod.Status.InitContainerStatuses[0], large, 0)
		},
		"RestartContainer": func(t *testing.T) {
			restart := func(spec *corev1.PodSpec) {
				spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "memory", RestartPolicy: corev1.RestartContainer}}
			}
			o := start(t, template(small, restart), template(large, restart))
			assert.Equal(t, []string{"app"}, o.driveUntil("b", action(resize.Resize)).Restarts)
			o.finish("b", large, 1)
		},
		"Infeasible needs recreating, and a revert heals it": func(t *testing.T) {
			o := start(t, template(small), template(huge))
			assert.Equal(t, resize.ReasonInfeasible, o.driveUntil("b", action(resize.NeedsRecreate)).Reason)
			o.finish("a", small, 0)
		},
		"Deferred waits, times out if asked, and goes through once there is room": func(t *testing.T) {
			most := fmt.Sprintf("cpu=50m/200m memory=%dMi/%[1]dMi", memory*6/10>>20)
			blocker := start(t, template(most), nil)
			o := start(t, template(small), template(most))
			assert.Equal(t, resize.Wait, o.driveUntil("b", reason(resize.ReasonDeferred)).Action)
			o.policy.DeferredTimeout = time.Second
			assert.Equal(t, resize.ReasonTimedOut, o.driveUntil("b", action(resize.NeedsRecreate)).Reason)
			o.policy.DeferredTimeout = 0
			require.NoError(t, c.Client.Delete(t.Context(), blocker.pod))
			o.finish("b", most, 0)
		},
		"to 0.1Gi": func(t *testing.T) {
			o := start(t, template(small), template("cpu=50m/200m memory=0.1Gi/0.2Gi"))
			o.finish("b", "cpu=50m/200m memory=107374183/214748365", 0)
		},
		"cpu alone in a pod made with 0.1Gi, down to the kubelet's floors": func(t *testing.T) {
			o := start(t, template("cpu=50m/200m memory=0.1Gi/0.2Gi"), template("cpu=1m/5m memory=0.1Gi/0.2Gi"))
			o.finish("b", "cpu=1m/5m memory=107374183/214748365", 0)
		},
		"revert after each write": func(t *testing.T) {
			o := start(t, template(small), template(large))
			o.policy.Soak = time.Second
			for _, last := range []resize.Action{resize.Mark, resize.Resize, resize.StampDone} {
				o.driveUntil("b", action(last))
				o.finish("a", small, 0)
			}
		},
		"revert of an added limit needs recreating": func(t *testing.T) {
			o := start(t, template("cpu=50m/ memory=32Mi/64Mi"), template(small))
			o.driveUntil("b", action(resize.Resize))
			assert.Equal(t, resize.ReasonResourceRemoved, o.driveUntil("a", action(resize.NeedsRecreate)).Reason)
		},
		"a limit below usage waits, and a third template gets through": func(t *testing.T) {
			o := start(t, template(small), template("cpu=50m/200m memory=10Ki/20Ki"))
			assert.Equal(t, resize.Wait, o.driveUntil("b", reason(resize.ReasonErrored)).Action)
			o.templates["c"] = template("cpu=60m/200m memory=32Mi/64Mi")
			o.finish("c", "cpu=60m/200m memory=32Mi/64Mi", 0)
		},
	})
}
