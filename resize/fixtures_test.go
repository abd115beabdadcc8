package resize_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/resize"
)

const (
	revisionLabel = appsv1.ControllerRevisionHashLabelKey

	small = "cpu=100m/200m memory=64Mi/128Mi"
	large = "cpu=300m/500m memory=96Mi/256Mi"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// resources reads "cpu=100m/200m memory=64Mi/": a request and a limit for each resource, either of them empty.
func resources(text string) corev1.ResourceRequirements {
	var r corev1.ResourceRequirements
	set := func(list *corev1.ResourceList, name, amount string) {
		if amount == "" {
			return
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	for word := range strings.FieldsSeq(text) {
		name, amounts, _ := strings.Cut(word, "=")
		request, limit, _ := strings.Cut(amounts, "/")
		set(&r.Requests, name, request)
		set(&r.Limits, name, limit)
	}
	return r
}

// spell is the inverse of resources, for cpu and memory.
func spell(r corev1.ResourceRequirements) string {
	var words []string
	for _, name := range []corev1.ResourceName{"cpu", "memory"} {
		amounts := make([]string, 2)
		for i, list := range []corev1.ResourceList{r.Requests, r.Limits} {
			if q, ok := list[name]; ok {
				amounts[i] = q.String()
			}
		}
		if word := strings.Join(amounts, "/"); word != "/" {
			words = append(words, string(name)+"="+word)
		}
	}
	return strings.Join(words, " ")
}

// spellPod spells init containers, containers and pod-level resources, in that order.
func spellPod(pod *corev1.Pod) string {
	var parts []string
	for _, c := range append(pod.DeepCopy().Spec.InitContainers, pod.Spec.Containers...) {
		parts = append(parts, spell(c.Resources))
	}
	if pod.Spec.Resources != nil {
		parts = append(parts, spell(*pod.Spec.Resources))
	}
	return strings.Join(parts, "; ")
}

type edit = func(*corev1.PodTemplateSpec)

// template has one container, app, of this size.
func template(size string, edits ...edit) *corev1.PodTemplateSpec {
	t := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1", Resources: resources(size)}}}}
	for _, e := range edits {
		e(t)
	}
	return t
}

func second(size string) edit {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers = append(t.Spec.Containers, corev1.Container{Name: "second", Resources: resources(size)})
	}
}

func initContainer(size string) edit {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers = append(t.Spec.InitContainers, corev1.Container{Name: "setup", Resources: resources(size)})
	}
}

func sidecar(size string) edit {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers = append(t.Spec.InitContainers,
			corev1.Container{Name: "proxy", Resources: resources(size), RestartPolicy: ptr.To(corev1.ContainerRestartPolicyAlways)})
	}
}

func podLevel(size string) edit {
	return func(t *corev1.PodTemplateSpec) { t.Spec.Resources = ptr.To(resources(size)) }
}

func restartOn(name corev1.ResourceName) edit {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: name, RestartPolicy: corev1.RestartContainer}}
	}
}

func label(key, value string) edit {
	return func(t *corev1.PodTemplateSpec) { metav1.SetMetaDataLabel(&t.ObjectMeta, key, value) }
}

func annotation(key, value string) edit {
	return func(t *corev1.PodTemplateSpec) { metav1.SetMetaDataAnnotation(&t.ObjectMeta, key, value) }
}

func newImage(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = "app:2" }

// envOf gives app a variable with a resource of a container, or of its own for "".
func envOf(container, name, divisor string) edit {
	return env(corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{
		ContainerName: container, Resource: name, Divisor: resource.MustParse(divisor),
	}})
}

func envOfField(path string) edit {
	return env(corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}})
}

func env(source corev1.EnvVarSource) edit {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Env = append(t.Spec.Containers[0].Env, corev1.EnvVar{Name: "VALUE", ValueFrom: source.DeepCopy()})
	}
}

// running returns a pod at revision "a" that has exactly the resources of t, and whose kubelet says so.
func running(t *corev1.PodTemplateSpec) *corev1.Pod {
	t = t.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
	pod.Name, pod.UID, pod.ResourceVersion, pod.Generation = "db-0", "uid-1", "1", 1
	metav1.SetMetaDataLabel(&pod.ObjectMeta, revisionLabel, "a")
	actuate(pod)
	return pod
}

// actuate does what a kubelet does when a resize succeeds.
func actuate(pod *corev1.Pod) {
	statuses := func(containers []corev1.Container) (list []corev1.ContainerStatus) {
		for _, c := range containers {
			list = append(list, corev1.ContainerStatus{
				Name: c.Name, Resources: c.Resources.DeepCopy(), AllocatedResources: c.Resources.Requests.DeepCopy(),
				State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
			})
		}
		return list
	}
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, ObservedGeneration: pod.Generation, Resources: pod.Spec.Resources.DeepCopy(),
		InitContainerStatuses: statuses(pod.Spec.InitContainers), ContainerStatuses: statuses(pod.Spec.Containers),
	}
}

// resizeCondition returns the condition behind a state, as set at noon.
func resizeCondition(state resize.State, generation int64) corev1.PodCondition {
	c := corev1.PodCondition{Status: corev1.ConditionTrue, ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(noon)}
	switch state {
	case resize.Deferred, resize.Infeasible:
		c.Type, c.Reason = corev1.PodResizePending, state.String()
	case resize.Errored:
		c.Type, c.Reason = corev1.PodResizeInProgress, corev1.PodReasonError
	default:
		c.Type = corev1.PodResizeInProgress
	}
	return c
}

func featuresOf(t testing.TB, version string) resize.Features {
	features, err := resize.FeaturesOf(version)
	require.NoError(t, err)
	return features
}
