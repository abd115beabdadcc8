package operator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

const (
	marker        = "reconcilekit/resize"
	revisionLabel = appsv1.ControllerRevisionHashLabelKey
	nobody        = "nobody" // as a scheduler's name, it leaves the kubelet's part to the test
)

type spec = v1alpha1.PodSetSpec

// set is one PodSet with its operator, and a witness of every state that its pods go through.
type set struct {
	*operator
	key client.ObjectKey

	mu      sync.Mutex
	seen    map[string]*corev1.Pod
	worst   int // the most pods that were down or in flight at once
	deleted []string
}

// sample is the README's set, as small and quick as can be.
func sample(t *testing.T, edits ...func(*spec)) *v1alpha1.PodSet {
	s := &v1alpha1.PodSet{}
	read(t, "samples/podset.yaml", s)
	s.Spec.Parallel, s.Spec.MinReadySeconds = true, 0
	pod := &s.Spec.Template.Spec
	pod.Containers[0].Image, pod.AutomountServiceAccountToken = cluster.Image("1"), new(bool)
	for _, edit := range append([]func(*spec){cpu(10)}, edits...) {
		edit(&s.Spec)
	}
	return s
}

func cpu(millis int) func(*spec) {
	return func(s *spec) {
		s.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(fmt.Sprint(millis, "m"))
	}
}

func played(s *spec)   { s.Template.Spec.SchedulerName = nobody }
func newImage(s *spec) { s.Template.Spec.Containers[0].Image = cluster.Image("2") }

// newSet starts the operator, and returns once the set has rolled out.
func (o *operator) newSet(edits ...func(*spec)) *set {
	o.t.Helper()
	s := o.beginSet(edits...)
	s.settle()
	return s
}

func (o *operator) beginSet(edits ...func(*spec)) *set {
	o.t.Helper()
	object := sample(o.t, edits...)
	if object.Spec.Template.Spec.SchedulerName != nobody {
		o.Node(o.t)
	}
	object.Namespace = o.namespace
	s := &set{operator: o, key: client.ObjectKeyFromObject(object), seen: map[string]*corev1.Pod{}}
	o.watchPods(func(kind watch.EventType, pod *corev1.Pod) { s.witness(kind, pod, int(*object.Spec.Replicas)) })
	o.create(object)
	o.start(0)
	return s
}

// watchPods shows see every change to a pod, in the server's order, and plays the kubelet where there is none.
func (o *operator) watchPods(see func(watch.EventType, *corev1.Pod)) {
	pods := o.Clientset.CoreV1().Pods(o.namespace)
	events, err := pods.Watch(o.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(o.t, err)
	var group sync.WaitGroup
	group.Go(func() {
		for event := range events.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				break
			}
			see(event.Type, pod)
			if pod.Spec.SchedulerName == nobody && pod.DeletionTimestamp == nil && !reported(pod) {
				_, _ = pods.UpdateStatus(o.t.Context(), running(pod), metav1.UpdateOptions{}) // after a conflict comes another event
			}
		}
		assert.Error(o.t, o.t.Context().Err(), "the watch ended before the test")
	})
	o.t.Cleanup(func() {
		group.Wait()
		o.stop()
		require.NoError(o.t, pods.DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{FieldSelector: "spec.schedulerName!=" + nobody}))
	})
}

// reported says whether the status shows the resources of the spec.
func reported(pod *corev1.Pod) bool {
	statuses := pod.Status.ContainerStatuses
	return len(statuses) > 0 && equality.Semantic.DeepEqual(statuses[0].Resources, &pod.Spec.Containers[0].Resources)
}

func running(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	c := pod.Spec.Containers[0]
	pod.Status.Phase, pod.Status.ObservedGeneration = corev1.PodRunning, pod.Generation
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: c.Name, Image: c.Image, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		Resources: &c.Resources, AllocatedResources: c.Resources.Requests,
	}}
	return pod
}

func ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// witness checks, without the library, that a pod which bears no marker has the resources of its label's revision.
func (s *set) witness(kind watch.EventType, pod *corev1.Pod, replicas int) {
	if len(pod.OwnerReferences) > 0 && pod.Annotations[marker] == "" && pod.DeletionTimestamp == nil && kind != watch.Deleted {
		var stored appsv1.ControllerRevision
		var data struct{ Spec spec }
		err := s.Client.Get(context.Background(), client.ObjectKey{Namespace: s.namespace, Name: pod.Labels[revisionLabel]}, &stored)
		if assert.NoError(s.t, err) && assert.NoError(s.t, json.Unmarshal(stored.Data.Raw, &data)) {
			want, got := data.Spec.Template.Spec.Containers[0].Resources, pod.Spec.Containers[0].Resources
			assert.True(s.t, equality.Semantic.DeepEqual(want, got), "%s is labelled for %v and has %v", pod.Name, want, got)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if before := s.seen[pod.Name]; before != nil && before.Annotations[marker] != "" && pod.Annotations[marker] == "" {
		assert.True(s.t, reported(pod), "%s lost its marker before the kubelet had finished", pod.Name)
	}
	if s.seen[pod.Name] = pod; kind == watch.Deleted {
		delete(s.seen, pod.Name)
		s.deleted = append(s.deleted, pod.Name)
	}
	down := replicas
	for _, pod := range s.seen {
		if ready(pod) && pod.Annotations[marker] == "" {
			down--
		}
	}
	s.worst = max(s.worst, down)
}

func (s *set) get() *v1alpha1.PodSet {
	object := &v1alpha1.PodSet{}
	require.NoError(s.t, s.Client.Get(s.t.Context(), s.key, object))
	return object
}

func (s *set) pods() []corev1.Pod {
	var list corev1.PodList
	require.NoError(s.t, s.Client.List(s.t.Context(), &list, client.InNamespace(s.namespace)))
	return list.Items
}

// change edits the object that has the set's name.
func change[T client.Object](s *set, object T, edit func(T)) {
	s.t.Helper()
	require.NoError(s.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		require.NoError(s.t, s.Client.Get(s.t.Context(), s.key, object))
		edit(object)
		return s.Client.Update(s.t.Context(), object)
	}))
}

func (s *set) edit(edits ...func(*spec)) {
	s.t.Helper()
	change(s, &v1alpha1.PodSet{}, func(object *v1alpha1.PodSet) {
		for _, edit := range edits {
			edit(&object.Spec)
		}
	})
}

// reconcile makes the operator run n whole passes, one after the other.
func (s *set) reconcile(n int) {
	s.t.Helper()
	for range n + 1 { // a pass has ended when the next begins
		before := s.proxy.counts().passes
		poke := fmt.Appendf(nil, `{"metadata":{"annotations":{"poke":"%d"}}}`, time.Now().UnixNano())
		require.NoError(s.t, s.Client.Patch(s.t.Context(), s.get(), client.RawPatch(types.MergePatchType, poke)))
		require.Eventually(s.t, func() bool { return s.proxy.counts().passes > before }, time.Minute, 5*time.Millisecond)
	}
}

// quiet waits until the operator's Events have been sent too, and returns how many writes it has made.
func (o *operator) quiet() (writes int) {
	for writes = -1; writes != len(o.proxy.counts().writes); time.Sleep(time.Second) {
		writes = len(o.proxy.counts().writes)
	}
	return writes
}

func rolledOut(s *v1alpha1.PodSet) bool {
	c := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.RolledOut)
	return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == s.Generation &&
		meta.IsStatusConditionFalse(s.Status.Conditions, v1alpha1.Degraded)
}

// outcome is what a rollout did to the pods.
type outcome struct {
	Worst   int
	Deleted []string
}

var (
	inPlace   = outcome{Worst: 1}
	recreated = outcome{Worst: 1, Deleted: []string{"demo-2", "demo-1", "demo-0"}}
)

// settle waits for the rollout, checks the pods against the template, and returns what has happened since the last call.
func (s *set) settle() outcome {
	s.t.Helper()
	cluster.Await(s.t, "the set has rolled out", func() bool { return rolledOut(s.get()) })
	object, pods := s.get(), s.pods()
	require.Len(s.t, pods, int(*object.Spec.Replicas))
	require.Equal(s.t, object.Status.UpdateRevision, object.Status.CurrentRevision)
	require.Zero(s.t, object.Status.Pending)
	for _, pod := range pods {
		want, got := object.Spec.Template.Spec.Containers[0], pod.Spec.Containers[0]
		require.Equal(s.t, object.Status.UpdateRevision, pod.Labels[revisionLabel])
		require.Equal(s.t, object.Spec.Template.Annotations, pod.Annotations, "no marker is left")
		require.Equal(s.t, want.Image, got.Image)
		require.Len(s.t, pod.Spec.Volumes, len(object.Spec.Template.Spec.Volumes))
		require.True(s.t, equality.Semantic.DeepEqual(want.Resources, got.Resources) && reported(&pod) && ready(&pod), "%v", pod)
		require.Zero(s.t, pod.Status.ContainerStatuses[0].RestartCount)
	}
	return s.sinceLast()
}

func (s *set) sinceLast() (o outcome) {
	s.t.Helper()
	cluster.Await(s.t, "the witness has seen all", func() bool {
		pods := s.pods()
		s.mu.Lock()
		defer s.mu.Unlock()
		if slices.ContainsFunc(pods, func(p corev1.Pod) bool {
			return s.seen[p.Name] == nil || s.seen[p.Name].ResourceVersion != p.ResourceVersion
		}) {
			return false
		}
		o, s.worst, s.deleted = outcome{s.worst, s.deleted}, 0, nil
		return true
	})
	return o
}

func (s *set) uids() (uids []types.UID) {
	for _, pod := range s.pods() {
		uids = append(uids, pod.UID)
	}
	return uids
}

func (s *set) warning(reason string) string {
	s.t.Helper()
	return s.awaitEvent(s.namespace, corev1.EventTypeWarning, reason)
}

func (s *set) normal(reasons ...string) {
	s.t.Helper()
	for _, reason := range reasons {
		s.awaitEvent(s.namespace, corev1.EventTypeNormal, reason)
	}
}
