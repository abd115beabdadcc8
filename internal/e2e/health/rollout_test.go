package health_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

const workload = `
apiVersion: apps/v1
kind: %s
metadata: {name: app}
spec:
  minReadySeconds: 1
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      containers: [{name: app, image: %q, command: [sleep, "3600"]}]
`

// Each step is watched until the workload is Healthy, and every state on the way is put to kubectl's own code.
func TestNeverHealthyBeforeKubectlWouldReturn(t *testing.T) {
	c := cluster.Shared(t)
	c.Node(t)
	image := func(which string) string {
		return "template: {spec: {containers: [{name: app, image: '" + cluster.Image(which) + "'}]}}"
	}
	partition := func(at int) string { return fmt.Sprintf("updateStrategy: {rollingUpdate: {partition: %d}}", at) }
	for _, tt := range []struct {
		kind, resource string
		steps          []string
	}{
		{"Deployment", "deployments", []string{"replicas: 2", image("2"), "replicas: 1", "replicas: 0"}},
		{"StatefulSet", "statefulsets", []string{"replicas: 2", partition(1) + ", " + image("2"), partition(0), "replicas: 1", "replicas: 0"}},
		{"DaemonSet", "daemonsets", []string{image("2")}},
	} {
		t.Run(tt.kind, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			objects := dynamic.NewForConfigOrDie(c.Config).
				Resource(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: tt.resource}).Namespace(c.Namespace(t))
			kubectl, err := polymorphichelpers.StatusViewerFor(schema.GroupKind{Group: "apps", Kind: tt.kind})
			require.NoError(t, err)
			written := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, workload, tt.kind, cluster.Image("1")), written))
			watch, err := objects.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
			require.NoError(t, err)
			defer watch.Stop()

			states, later := 0, 0
			awaitHealthy := func() {
				for event := range watch.ResultChan() {
					state, ok := event.Object.(*unstructured.Unstructured)
					require.True(t, ok, event.Object)
					healthy := judge(t, state).State == health.Healthy
					_, done, err := kubectl.Status(state, 0)
					require.NoError(t, err)
					assert.True(t, done || !healthy, "Healthy before kubectl returns: %v", state.Object["status"])
					if states++; done && !healthy {
						later++
					}
					if healthy && state.GetGeneration() >= written.GetGeneration() {
						return
					}
				}
				t.Fatal("it never became Healthy")
			}
			written, err = objects.Create(ctx, written, metav1.CreateOptions{})
			require.NoError(t, err)
			awaitHealthy()
			for _, step := range tt.steps {
				patch, err := yaml.YAMLToJSON([]byte("spec: {" + step + "}"))
				require.NoError(t, err)
				written, err = objects.Patch(ctx, "app", types.StrategicMergePatchType, patch, metav1.PatchOptions{})
				require.NoError(t, err)
				awaitHealthy()
			}
			t.Logf("%d states; in %d kubectl would have returned while health still waits", states, later)
		})
	}
}

// judge requires the same answer for both forms.
func judge(t *testing.T, state *unstructured.Unstructured) health.Status {
	typed, err := scheme.Scheme.New(state.GroupVersionKind())
	require.NoError(t, err)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(state.Object, typed))
	status, err := health.Of(state)
	require.NoError(t, err)
	again, err := health.Of(typed)
	require.NoError(t, err)
	require.Equal(t, status, again)
	return status
}
