package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// set is the pods of one namespace. No scheduler takes them, and the test plays their kubelet.
type set struct {
	*cluster.Cluster
	t         *testing.T
	namespace string
	events    watch.Interface
}

func newSet(t *testing.T) *set {
	t.Helper()
	s := &set{Cluster: cluster.Shared(t), t: t}
	s.namespace = s.Namespace(t)
	var err error
	s.events, err = s.Clientset.CoreV1().Pods(s.namespace).Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)
	t.Cleanup(s.events.Stop)
	return s
}

// history returns what has happened to the pods, in the API server's order. It ends the set's use.
func (s *set) history() (trace []string) {
	const last = "end-of-history"
	s.create(rollout.Step{Name: last}, template(""))
	for event := range s.events.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		require.True(s.t, ok, "the watch failed: %v", event.Object)
		switch {
		case pod.Name == last:
			return trace
		case event.Type == watch.Added:
			trace = append(trace, fmt.Sprintf("create %s at %s", pod.Name, pod.Annotations["version"]))
		case event.Type == watch.Deleted:
			trace = append(trace, "delete "+pod.Name)
		case pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning:
			trace = append(trace, "ready "+pod.Name)
		}
	}
	s.t.Fatal("the watch ended early")
	return nil
}

func (s *set) pods() []corev1.Pod {
	var list corev1.PodList
	require.NoError(s.t, s.Client.List(s.t.Context(), &list, client.InNamespace(s.namespace)))
	return list.Items
}

// kubelet reports every pod as ready, and as having the resources of its spec.
func (s *set) kubelet() {
	for _, pod := range s.pods() {
		if pod.Status.ObservedGeneration == pod.Generation && pod.Status.Phase == corev1.PodRunning {
			continue
		}
		c := pod.Spec.Containers[0]
		pod.Status.Phase, pod.Status.ObservedGeneration = corev1.PodRunning, pod.Generation
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: c.Name, Image: c.Image, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
			Resources: &c.Resources, AllocatedResources: c.Resources.Requests,
		}}
		require.NoError(s.t, ignoreStale(s.Client.Status().Update(s.t.Context(), &pod)))
	}
}

func template(version string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "db"}, Annotations: map[string]string{"version": version}},
		Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "db", Image: cluster.Image("1")}}},
	}
}

func (s *set) create(step rollout.Step, from corev1.PodTemplateSpec) {
	pod := &corev1.Pod{ObjectMeta: from.ObjectMeta, Spec: from.Spec}
	pod.Namespace, pod.Name, pod.Labels[appsv1.ControllerRevisionHashLabelKey] = s.namespace, step.Name, step.Revision
	require.NoError(s.t, client.IgnoreAlreadyExists(s.Client.Create(s.t.Context(), pod)))
}

func (s *set) delete(pod *corev1.Pod) {
	require.NoError(s.t, ignoreStale(s.Client.Delete(s.t.Context(), pod, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})))
}

func ignoreStale(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// reconcile is one pass of an operator that replaces pods.
func (s *set) reconcile(r *rollout.Request) rollout.Plan {
	pods := map[string]*corev1.Pod{}
	r.Members, r.Now = nil, time.Now()
	for _, pod := range s.pods() {
		member, err := rollout.FromPod(&pod, "")
		require.NoError(s.t, err)
		r.Members, pods[pod.Name] = append(r.Members, member), &pod
	}
	plan, err := rollout.Next(*r)
	require.NoError(s.t, err)
	r.Pending = plan.Pending
	for _, step := range plan.Steps {
		if step.Action == rollout.Create {
			s.create(step, template(step.Revision))
		} else {
			s.delete(pods[step.Name])
		}
	}
	return plan
}
