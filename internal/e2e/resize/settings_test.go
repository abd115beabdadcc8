package resize_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/resize"
)

// This pod's status never comes to repeat its spec. ContainerRestartRules is on by default from 1.35.
func TestKubeletWithOtherSettings(t *testing.T) {
	if os.Getenv("E2E_NODE") == "off" {
		t.Skip("E2E_NODE=off, and this test boots a node")
	}
	lab := cluster.StartLab(t, cluster.LabOptions{Flags: []string{"--feature-gates=ContainerRestartRules=true"}})
	lab.StartNode(t, cluster.NodeOptions{
		Name: "unthrottled", MemoryMiB: 2048, CPUs: 2, Config: "cpuCFSQuota: false\nfeatureGates: {ContainerRestartRules: true}\n",
	})
	namespace := lab.Namespace(t)

	// Starting a pod is the slow part, so one has a container for each case.
	const higher = "cpu=50m/1500m memory=32Mi/64Mi"
	three := func(plain, others string) *corev1.PodTemplateSpec {
		restarted, ended := container("restarted", others), container("stopped", others)
		restarted.ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "cpu", RestartPolicy: corev1.RestartContainer}}
		ended.Command, ended.RestartPolicy = []string{"true"}, ptr.To(corev1.ContainerRestartPolicyNever)
		return template(plain, func(spec *corev1.PodSpec) { spec.Containers = append(spec.Containers, restarted, ended) })
	}
	o := newOperator(t, lab.Cluster, namespace, three(small, small), three(higher, higher))
	cluster.Await(t, "the last container has ended", func() bool {
		s := o.read().Status.ContainerStatuses
		return len(s) == 3 && s[0].State.Running != nil && s[1].State.Running != nil && s[2].State.Terminated != nil
	})

	// Without a quota the status keeps the old cpu limit, until the container restarts.
	o.finish("b", small, 0)
	assertRuns(t, o.pod.Status.ContainerStatuses[1], higher, 1)
	o.finish(o.add(three(large, higher)), "cpu=100m/1 memory=48Mi/128Mi", 0)
}

func TestEmptyPodLevelResources(t *testing.T) {
	c := cluster.Shared(t)
	empty := func(spec *corev1.PodSpec) { spec.Resources = &corev1.ResourceRequirements{} }
	o := newOperator(t, c, c.Namespace(t), template(small, empty, unscheduled), template(large, empty, unscheduled))
	t.Log("the server calls the pod", o.pod.Status.QOSClass)
	o.driveUntil("b", action(resize.Resize))
	assert.Equal(t, "128Mi", o.pod.Spec.Containers[0].Resources.Limits.Memory().String())
}
