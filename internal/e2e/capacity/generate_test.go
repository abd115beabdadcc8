package capacity_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

const (
	cpu       = corev1.ResourceCPU
	memory    = corev1.ResourceMemory
	disk      = corev1.ResourceEphemeralStorage
	hugePages = corev1.ResourceName("hugepages-2Mi")
	gpu       = corev1.ResourceName("example.com/gpu")
)

// amounts rise, and some have fractions that the server or the scheduler rounds. The last is for a whole pod.
var amounts = map[corev1.ResourceName][]string{
	cpu:       {"0", "100u", "50m", "0.2505", "1", "64"},
	memory:    {"0", "1500m", "100M", "0.1Gi", "1.5Gi", "64Gi"},
	disk:      {"0", "1", "1M", "0.3Gi", "1Gi"},
	hugePages: {"0", "2Mi", "2Mi", "4Mi", "8Mi", "128Mi"},
	gpu:       {"0", "1", "1", "2", "3"},
}

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// maybe sets a resource in some of the lists, to one of the amounts from position least up to before end. Each
// list has at least as much as the one before.
func (g generator) maybe(name corev1.ResourceName, least, end int, lists ...corev1.ResourceList) {
	for _, list := range lists {
		if g.oneIn(2) {
			least += g.IntN(end - least)
			list[name] = resource.MustParse(amounts[name][least])
		}
	}
}

func (g generator) container(name string) corev1.Container {
	r := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for _, name := range []corev1.ResourceName{cpu, memory, disk} {
		g.maybe(name, 0, 5, r.Requests, r.Limits)
	}
	for _, name := range []corev1.ResourceName{hugePages, gpu} {
		if len(r.Limits) > 1 && g.oneIn(2) {
			g.maybe(name, 0, 5, r.Limits)
		}
	}
	return corev1.Container{Name: name, Image: cluster.Image("1"), Resources: r}
}

func (g generator) pod(namespace string, a capacity.Admission) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "pod-"}}
	spec := &pod.Spec
	spec.AutomountServiceAccountToken = ptr.To(false)
	for i := range g.IntN(4) {
		c := g.container(fmt.Sprint("init-", i))
		if g.oneIn(2) {
			c.RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
		}
		spec.InitContainers = append(spec.InitContainers, c)
	}
	for i := range 1 + g.IntN(2) {
		spec.Containers = append(spec.Containers, g.container(fmt.Sprint("app-", i)))
	}
	if g.oneIn(3) {
		spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
		g.maybe(cpu, 4, 6, spec.Resources.Requests, spec.Resources.Limits)
		g.maybe(memory, 4, 6, spec.Resources.Requests, spec.Resources.Limits)
		g.maybe(hugePages, 5, 6, spec.Resources.Limits)
	}
	if g.oneIn(3) {
		spec.RuntimeClassName = &a.RuntimeClasses[g.IntN(len(a.RuntimeClasses))].Name
	}
	return pod
}

// admission creates a namespace's LimitRanges, one for each of some resources, and two runtime classes. It returns
// them as they were written, without the server's defaults.
func (g generator) admission(t *testing.T, c *cluster.Cluster, namespace string) capacity.Admission {
	a := capacity.Admission{RuntimeClasses: []nodev1.RuntimeClass{
		{ObjectMeta: metav1.ObjectMeta{Name: namespace + "-plain"}, Handler: "runc"},
		{ObjectMeta: metav1.ObjectMeta{Name: namespace + "-heavy"}, Handler: "runc", Overhead: &nodev1.Overhead{
			PodFixed: corev1.ResourceList{cpu: resource.MustParse("250500u"), memory: resource.MustParse("0.1Gi")},
		}},
	}}
	for i := range a.RuntimeClasses {
		create(t, c, a.RuntimeClasses[i].DeepCopy())
	}
	for _, name := range []corev1.ResourceName{cpu, memory, disk} {
		item := corev1.LimitRangeItem{
			Type: corev1.LimitTypeContainer,
			Min:  corev1.ResourceList{}, DefaultRequest: corev1.ResourceList{}, Default: corev1.ResourceList{}, Max: corev1.ResourceList{},
		}
		// Bounds that refuse few pods.
		g.maybe(name, 0, 2, item.Min)
		g.maybe(name, 1, 4, item.DefaultRequest)
		g.maybe(name, 3, 5, item.Default)
		g.maybe(name, 4, 5, item.Max)
		if len(item.Min)+len(item.DefaultRequest)+len(item.Default)+len(item.Max) == 0 || g.oneIn(3) {
			continue
		}
		a.LimitRanges = append(a.LimitRanges, corev1.LimitRange{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: string(name)}, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}},
		})
		create(t, c, a.LimitRanges[len(a.LimitRanges)-1].DeepCopy())
	}
	cluster.Await(t, "admission has seen them all", func() bool {
		probe := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe"},
			Spec:       corev1.PodSpec{RuntimeClassName: &a.RuntimeClasses[1].Name, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		}
		return c.Client.Create(t.Context(), probe, client.DryRunAll) == nil && len(probe.Spec.Containers[0].Resources.Requests) == len(a.LimitRanges)
	})
	return a
}

func create(t *testing.T, c *cluster.Cluster, object client.Object) {
	require.NoError(t, c.Client.Create(t.Context(), object))
}
