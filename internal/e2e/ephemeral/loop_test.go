package ephemeral_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// loop stands in for the built-in controller in one namespace.
type loop struct {
	*cluster.Cluster
	t         *testing.T
	namespace string
}

func TestLoopReplacesTheController(t *testing.T) {
	t.Parallel()
	lab := cluster.StartLab(t, cluster.LabOptions{Controllers: "*,-ephemeral-volume"})
	run := func(name string, scenario func(loop)) {
		t.Run(name, func(t *testing.T) { scenario(loop{lab.Cluster, t, lab.Namespace(t)}) })
	}
	run("a quota refusal is reported, and heals", quota)
	run("a claim of an earlier pod is waited for", earlierPod)
	run("a deleted claim is created again", deletedClaim)
	run("each refusal of the server has its reason", refusals)
	run("a claim goes with an owner of another kind", otherOwner)
	run("the default class is the server's", defaultClass)
	run("with a kubelet", func(l loop) {
		if os.Getenv("E2E_NODE") == "off" {
			l.t.Skip("E2E_NODE is off")
		}
		lab.StartNode(l.t, cluster.NodeOptions{Name: "n1", MemoryMiB: 1024, CPUs: 1})
		withKubelet(l)
	})
}

// plan returns what Next makes of the pod and its claims as they are now.
func (l loop) plan(pod *corev1.Pod) ephemeral.Plan {
	l.t.Helper()
	require.True(l.t, refresh(l.t, l.Cluster, pod))
	plan, err := ephemeral.Next(pod, func(name string) (*claim, error) {
		return l.Clientset.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(l.t.Context(), name, metav1.GetOptions{})
	})
	require.NoError(l.t, err)
	return plan
}

// reconcile follows the plan, Events included, and returns the reasons that it ends with.
func (l loop) reconcile(pod *corev1.Pod) []ephemeral.Reason {
	l.t.Helper()
	var reasons []ephemeral.Reason
	for _, step := range l.plan(pod).Steps {
		if step.Action == ephemeral.Create {
			step = step.AfterCreate(l.Client.Create(l.t.Context(), step.Claim))
		}
		if step.EventType != "" {
			l.report(pod, step)
		}
		reasons = append(reasons, step.Reason)
	}
	return reasons
}

func (l loop) report(pod *corev1.Pod, step ephemeral.Step) {
	l.t.Helper()
	require.NoError(l.t, l.Client.Create(l.t.Context(), &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, GenerateName: "event-"},
		EventTime:  metav1.NowMicro(), ReportingController: "example.com/loop", ReportingInstance: "test",
		Regarding: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name},
		Action:    step.Action.String(), Type: step.EventType, Reason: string(step.Reason), Note: step.Message,
	}))
}

func (l loop) await(pod *corev1.Pod, want ...ephemeral.Reason) {
	l.t.Helper()
	cluster.Await(l.t, fmt.Sprint("the reasons are ", want), func() bool { return slices.Equal(want, l.reconcile(pod)) })
}

// pod returns a pod that mounts an ephemeral volume of each name.
func (l loop) pod(name string, volumes ...string) *corev1.Pod {
	pod := newPod(l.namespace, name)
	for _, volume := range volumes {
		pod.Spec.Volumes = append(pod.Spec.Volumes, ephemeralVolume(volume, newTemplate("", "1Gi")))
		pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/" + volume})
	}
	return pod
}

// awaitEvent waits until the pod has an Event with these words.
func (l loop) awaitEvent(pod *corev1.Pod, words string) {
	l.t.Helper()
	cluster.Await(l.t, "an Event says "+words, func() bool {
		var events corev1.EventList
		require.NoError(l.t, l.Client.List(l.t.Context(), &events, client.InNamespace(pod.Namespace), client.MatchingFields{"involvedObject.name": pod.Name}))
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Type+" "+e.Reason+" "+e.Message, words) })
	})
}
