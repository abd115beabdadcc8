// Package resize_test checks package resize against real API servers and kubelets.
package resize_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/resize"
)

const (
	revisionLabel = appsv1.ControllerRevisionHashLabelKey
	noScheduler   = "nobody" // keeps a pod off the shared node
)

// resources reads "cpu=100m/200m memory=64Mi/": a request and a limit for each resource, either of them empty.
func resources(text string) corev1.ResourceRequirements {
	r := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for word := range strings.FieldsSeq(text) {
		name, amounts, _ := strings.Cut(word, "=")
		request, limit, _ := strings.Cut(amounts, "/")
		if request != "" {
			r.Requests[corev1.ResourceName(name)] = resource.MustParse(request)
		}
		if limit != "" {
			r.Limits[corev1.ResourceName(name)] = resource.MustParse(limit)
		}
	}
	return r
}

func container(name, size string) corev1.Container {
	return corev1.Container{Name: name, Image: cluster.Image("1"), Resources: resources(size)}
}

func template(size string, edits ...func(*corev1.PodSpec)) *corev1.PodTemplateSpec {
	t := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers:                    []corev1.Container{container("app", size)},
		TerminationGracePeriodSeconds: ptr.To[int64](1),
		AutomountServiceAccountToken:  ptr.To(false),
	}}
	for _, edit := range edits {
		edit(&t.Spec)
	}
	return t
}

func unscheduled(spec *corev1.PodSpec) { spec.SchedulerName = noScheduler }

func podFrom(t *corev1.PodTemplateSpec, namespace string) *corev1.Pod {
	t = t.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
	pod.Namespace, pod.GenerateName = namespace, "pod-"
	metav1.SetMetaDataLabel(&pod.ObjectMeta, revisionLabel, "a")
	return pod
}

func policyFor(t *testing.T, c *cluster.Cluster) resize.Policy {
	features, err := resize.FeaturesOf(c.Version(t))
	require.NoError(t, err)
	return resize.Policy{Features: features}
}

// concurrently runs scenarios that mostly wait, and so should not be limited to one for each core.
func concurrently(t *testing.T, scenarios map[string]func(*testing.T)) {
	var group sync.WaitGroup
	for name, scenario := range scenarios {
		group.Go(func() { t.Run(name, scenario) })
	}
	group.Wait()
}

// operator owns one pod, which begins at revision "a". It remembers nothing between steps.
type operator struct {
	t         *testing.T
	admin     client.Client
	writer    client.Client
	pod       *corev1.Pod
	templates map[string]*corev1.PodTemplateSpec
	policy    resize.Policy
}

func newOperator(t *testing.T, c *cluster.Cluster, namespace string, a, b *corev1.PodTemplateSpec) *operator {
	o := &operator{
		t: t, admin: c.Client, writer: c.Client, pod: podFrom(a, namespace),
		templates: map[string]*corev1.PodTemplateSpec{"a": a, "b": b}, policy: policyFor(t, c),
	}
	require.NoError(t, c.Client.Create(t.Context(), o.pod))
	t.Cleanup(o.deletePod)
	return o
}

func (o *operator) deletePod() {
	require.NoError(o.t, client.IgnoreNotFound(o.admin.Delete(context.Background(), o.pod, client.GracePeriodSeconds(0))))
}

func (o *operator) read() *corev1.Pod {
	fresh := &corev1.Pod{}
	require.NoError(o.t, o.admin.Get(o.t.Context(), client.ObjectKeyFromObject(o.pod), fresh))
	o.pod = fresh
	return fresh
}

func (o *operator) awaitReady() *operator {
	cluster.Await(o.t, "the pod is ready", func() bool {
		for _, c := range o.read().Status.Conditions {
			if c.Type == corev1.PodReady {
				return c.Status == corev1.ConditionTrue
			}
		}
		return false
	})
	return o
}

func (o *operator) request(revision string) resize.Request {
	return resize.Request{
		Pod: o.pod, From: o.templates[o.pod.Labels[revisionLabel]], To: o.templates[revision], Revision: revision,
		Policy: o.policy, Now: time.Now(),
	}
}

func (o *operator) next(r resize.Request) resize.Step {
	step, err := resize.Next(r)
	require.NoError(o.t, err)
	return step
}

func (o *operator) send(step resize.Step) (*corev1.Pod, error) {
	stored := o.pod.DeepCopy()
	err := o.writer.SubResource(step.Subresource).Patch(o.t.Context(), stored, client.RawPatch(step.PatchType, step.Patch))
	if err == nil {
		o.pod = stored
	}
	return stored, err
}

// reconcile sends steps, starting from the pod as last read, until one has nothing to send.
func (o *operator) reconcile(revision string) resize.Step {
	r := o.request(revision)
	for range 10 {
		step := o.next(r)
		if step.Patch == nil {
			return step
		}
		stored, err := o.send(step)
		r = r.After(step, stored, err)
	}
	require.FailNow(o.t, "the steps do not end")
	return resize.Step{}
}

// driveUntil takes one step at a time, each from a fresh read as after a restart, and returns the first that
// is wanted, once it has been sent. Any other end is a failure.
func (o *operator) driveUntil(revision string, wanted func(resize.Step) bool) (step resize.Step) {
	cluster.Await(o.t, "the wanted step comes", func() bool {
		o.read()
		r := o.request(revision)
		if step = o.next(r); step.Patch != nil {
			if _, err := o.send(step); err != nil {
				require.Equal(o.t, resize.ReasonConflict, resize.Classify(err).Reason, "%v", err)
				return false
			}
		}
		if wanted(step) {
			return true
		}
		require.NotContains(o.t, []resize.Action{resize.NeedsRecreate, resize.Blocked, resize.Nothing}, step.Action, step.Message)
		return false
	})
	return step
}

func action(a resize.Action) func(resize.Step) bool {
	return func(s resize.Step) bool { return s.Action == a }
}

func reason(r resize.Reason) func(resize.Step) bool {
	return func(s resize.Step) bool { return s.Reason == r }
}
