// Package capacity_test holds the capacity package to a real kubelet and scheduler.
package capacity_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// The node's settings come from all three sources, and are those of no recording.
const (
	header = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	config = `
kubeReserved: {cpu: 130m, memory: 0.2Gi, ephemeral-storage: 300M}
systemReserved: {cpu: "1", memory: 1Gi}
evictionHard: {imagefs.available: "5%"}
mergeDefaultEvictionSettings: true
podsPerCore: 17
`
	dropIn = header + `
kubeReserved: {cpu: 170m}
evictionHard: {memory.available: "3.3%"}
`
	flags = "--system-reserved memory=77Mi --system-reserved=pid=100 --max-pods=40"
)

func TestNodeIsPredictedThenLearned(t *testing.T) {
	if os.Getenv("E2E_NODE") == "off" {
		t.Skip("E2E_NODE=off, and this test boots a node")
	}
	lab := cluster.StartLab(t, cluster.LabOptions{})

	kubelet, err := capacity.ParseKubelet([]byte(header+config), [][]byte{[]byte(dropIn)}, []string{flags})
	require.NoError(t, err)
	machine := capacity.Machine{Type: "qemu", Images: []string{"lab"}, Advertised: corev1.ResourceList{
		"cpu": resource.MustParse("2"), "memory": resource.MustParse("3Gi"), "ephemeral-storage": resource.MustParse("4Gi"),
		"hugepages-2Mi": resource.MustParse("128Mi"),
	}}
	var calculator capacity.Calculator
	estimated, err := calculator.Predict(machine, kubelet)
	require.NoError(t, err)

	dropInFile := filepath.Join(t.TempDir(), "drop-in.conf")
	require.NoError(t, os.WriteFile(dropInFile, []byte(dropIn), 0o600))
	lab.StartNode(t, cluster.NodeOptions{Name: "predicted", MemoryMiB: 3072, CPUs: 2, Config: config, Env: []string{
		"LAB_KUBELET_DROPIN=" + dropInFile, "LAB_KUBELET_FLAGS=" + flags, "LAB_KERNEL_ARGS=hugepages=64",
	}})
	node := lab.Node(t)

	t.Run("the estimate is never above", func(t *testing.T) {
		require.Len(t, estimated.Allocatable, len(node.Status.Allocatable))
		for name, actual := range node.Status.Allocatable {
			require.GreaterOrEqual(t, actual.Cmp(estimated.Allocatable[name]), 0, name)
		}
		drift, err := calculator.CheckDrift(node, estimated, kubelet)
		require.NoError(t, err)
		require.Equal(t, capacity.ReasonUnderstated, drift.Reason, drift.Message)
		t.Log(drift.Message)
	})

	observation, err := calculator.Observe(node, machine, time.Now())
	require.NoError(t, err)
	require.Equal(t, capacity.ReasonLearned, observation.Reason, observation.Message)
	measured, err := calculator.Predict(machine, kubelet)
	require.NoError(t, err)

	t.Run("once observed it is exact", func(t *testing.T) {
		require.True(t, equality.Semantic.DeepEqual(node.Status.Capacity, measured.Capacity), "%v\n%v", node.Status.Capacity, measured.Capacity)
		require.True(t, equality.Semantic.DeepEqual(node.Status.Allocatable, measured.Allocatable), "%v\n%v", node.Status.Allocatable, measured.Allocatable)
		drift, err := calculator.CheckDrift(node, measured, kubelet)
		require.NoError(t, err)
		require.Equal(t, capacity.ReasonExact, drift.Reason, drift.Message)
	})

	t.Run("a declaration that is 1Mi short is drift", func(t *testing.T) {
		wrong := kubelet.DeepCopy()
		wrong.SystemReserved["memory"] = "76Mi"
		prediction, err := calculator.Predict(machine, wrong)
		require.NoError(t, err)
		drift, err := calculator.CheckDrift(node, prediction, wrong)
		require.NoError(t, err)
		require.True(t, drift.Overstated && drift.Misdeclared)
		require.Equal(t, "On node predicted, memory was predicted 1Mi too high, due to the declared kubelet.", drift.Message)
	})

	t.Run("a pod of the predicted size fits, and one byte more does not", func(t *testing.T) {
		namespace, bytes := lab.Namespace(t), measured.Allocatable.Memory().Value()
		cluster.Await(t, "the node has no taint", func() bool { return len(lab.Node(t).Spec.Taints) == 0 })
		tooLarge := schedule(t, lab.Cluster, namespace, bytes+1)
		require.Contains(t, tooLarge.Message, "Insufficient memory")
		require.Equal(t, corev1.ConditionTrue, schedule(t, lab.Cluster, namespace, bytes).Status)
		for extra := range int64(2) {
			fit, err := measured.Fit(corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(bytes+extra, resource.BinarySI)})
			require.NoError(t, err)
			require.Equal(t, extra, fit.Short.Memory().Value())
		}
	})
}

// schedule creates a pod that asks for so much memory, and returns the scheduler's verdict.
func schedule(t *testing.T, c *cluster.Cluster, namespace string, bytes int64) (verdict corev1.PodCondition) {
	requests := corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(bytes, resource.BinarySI)}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "fit-"},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "app", Image: cluster.Image("1"), Resources: corev1.ResourceRequirements{Requests: requests}},
		}},
	}
	require.NoError(t, c.Client.Create(t.Context(), pod))
	cluster.Await(t, "the scheduler has judged the pod", func() bool {
		require.NoError(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
		for _, verdict = range pod.Status.Conditions {
			// The scheduler may not have seen the taints go yet.
			if verdict.Type == corev1.PodScheduled && !strings.Contains(verdict.Message, "taint") {
				return true
			}
		}
		return false
	})
	return verdict
}
