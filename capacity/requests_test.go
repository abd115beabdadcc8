package capacity_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/capacity"
)

// podSpec reads parts such as "init: cpu=1 | cpu=2", with requests before the bar and limits after it.
func podSpec(parts ...string) *corev1.PodSpec {
	spec := &corev1.PodSpec{}
	for _, part := range parts {
		role, text, _ := strings.Cut(part, ":")
		if role == "class" {
			spec.RuntimeClassName = &text
			continue
		}
		requests, limits, _ := strings.Cut(text, "|")
		c := corev1.Container{Resources: corev1.ResourceRequirements{Requests: list(requests), Limits: list(limits)}}
		switch role {
		case "app":
			spec.Containers = append(spec.Containers, c)
		case "sidecar":
			c.RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
			fallthrough
		case "init":
			spec.InitContainers = append(spec.InitContainers, c)
		case "pod":
			spec.Resources = &c.Resources
		case "overhead":
			spec.Overhead = c.Resources.Requests
		}
	}
	return spec
}

type limitItem = corev1.LimitRangeItem

// admission has a LimitRange for each item, and the runtime classes kata and runc.
func admission(items ...limitItem) capacity.Admission {
	a := capacity.Admission{RuntimeClasses: []nodev1.RuntimeClass{
		{ObjectMeta: metav1.ObjectMeta{Name: "runc"}},
		{ObjectMeta: metav1.ObjectMeta{Name: "kata"}, Overhead: &nodev1.Overhead{PodFixed: list("cpu=250m memory=0.5Gi")}},
	}}
	for _, item := range items {
		if item.Type == "" {
			item.Type = corev1.LimitTypeContainer
		}
		a.LimitRanges = append(a.LimitRanges, corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []limitItem{item}}})
	}
	return a
}

func TestRequests(t *testing.T) {
	quarter := []limitItem{{DefaultRequest: list("cpu=250m")}}
	for _, tc := range []struct {
		name   string
		spec   *corev1.PodSpec
		ranges []limitItem
		want   string
	}{
		{"nothing", podSpec("app:"), nil, ""},
		{"a limit without a request", podSpec("app: | memory=500Mi"), nil, "memory=500Mi"},
		{"a request of zero is one", podSpec("app: cpu=0 | cpu=1"), quarter, "cpu=0"},
		{"a zero with any exponent", podSpec("app: cpu=0e-999999999", "app: cpu=1"), nil, "cpu=1"},
		{"containers add up", podSpec("init: cpu=300m", "app: cpu=50m", "app: cpu=1260m", "app: cpu=300m"), nil, "cpu=1610m"},
		{"each is rounded as it is stored", podSpec("app: cpu=100u", "app: cpu=100u"), nil, "cpu=2m"},
		{"each resource has its own peak", podSpec("init: cpu=2 memory=1Gi", "app: cpu=1 memory=1.5Gi"), nil, "cpu=2 memory=1.5Gi"},
		{"a sidecar before an init container", podSpec("sidecar: cpu=1", "init: cpu=3", "app: cpu=1"), nil, "cpu=4"},
		{"a sidecar after it", podSpec("init: cpu=3", "sidecar: cpu=1", "app: cpu=1"), nil, "cpu=3"},
		{"extended resources and huge pages", podSpec("app: | a.io/gpu=1 hugepages-2Mi=4Mi", "app: | a.io/gpu=2"), nil, "a.io/gpu=3 hugepages-2Mi=4Mi"},

		{"a default for each container", podSpec("sidecar:", "app:", "app:"), quarter, "cpu=750m"},
		{"a limit comes before the default", podSpec("app: | cpu=1"), quarter, "cpu=1"},
		{"defaultRequest before default", podSpec("app:"), []limitItem{{DefaultRequest: list("cpu=2"), Default: list("cpu=3")}}, "cpu=2"},
		{"default before max", podSpec("app:"), []limitItem{{Default: list("cpu=3"), Max: list("cpu=4")}}, "cpu=3"},
		{"max before min", podSpec("app:"), []limitItem{{Max: list("cpu=4"), Min: list("cpu=1 memory=1Mi")}}, "cpu=4 memory=1Mi"},
		{"a range for pods has no defaults", podSpec("app:"), []limitItem{{Type: corev1.LimitTypePod, Max: list("cpu=4")}}, ""},
		{"the largest of several", podSpec("app:"), []limitItem{{Default: list("cpu=1 memory=2")}, {Default: list("cpu=2 memory=1")}}, "cpu=2 memory=2"},

		{"the pod's request", podSpec("pod: cpu=2 | cpu=4", "app: cpu=1 memory=1Gi"), nil, "cpu=2 memory=1Gi"},
		{"the pod's limit alone", podSpec("pod: | cpu=4", "app:"), nil, "cpu=4"},
		{"the containers before the pod's limit", podSpec("pod: | cpu=4", "app: | cpu=1"), nil, "cpu=1"},
		{"the pod's limit before a default", podSpec("pod: | cpu=4", "app:"), quarter, "cpu=4"},
		{"the pod's limit for huge pages", podSpec("pod: | hugepages-2Mi=8Mi", "app: | hugepages-2Mi=2Mi"), nil, "hugepages-2Mi=8Mi"},
		{"the pod has no say in other resources", podSpec("pod: disk=9Gi", "app: disk=1Gi"), nil, "disk=1Gi"},

		{"a class's overhead", podSpec("class:kata", "pod: cpu=1", "app:"), nil, "cpu=1250m memory=0.5Gi"},
		{"a class without one", podSpec("class:runc", "app: cpu=1"), nil, "cpu=1"},
		{"a stored overhead counts once", podSpec("class:kata", "overhead: cpu=100m", "app: cpu=1"), nil, "cpu=1100m"},
		{"and needs no class", podSpec("class:gone", "overhead: cpu=100m", "app:"), nil, "cpu=100m"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			before, a := tc.spec.DeepCopy(), admission(tc.ranges...)
			got, err := capacity.Requests(tc.spec, a)
			require.NoError(t, err)
			requireList(t, list(tc.want), got)

			for _, q := range got {
				q.Add(resource.MustParse("1")) // writes to a decimal that is shared
			}
			require.Equal(t, before, tc.spec)
			require.Equal(t, admission(tc.ranges...), a)
		})
	}
}

func TestRequestsRefuses(t *testing.T) {
	badClass := admission()
	badClass.RuntimeClasses[1].Overhead.PodFixed = list("cpu=-1")
	for path, tc := range map[string]struct {
		spec *corev1.PodSpec
		a    capacity.Admission
	}{
		"spec": {},
		"spec.containers[1].resources.requests[cpu]":      {spec: podSpec("app:", "app: cpu=-1")},
		"spec.initContainers[0].resources.limits[memory]": {spec: podSpec("init: | memory=1e999999999")},
		"spec.resources.limits[cpu]":                      {spec: podSpec("pod: | cpu=-1")},
		"spec.overhead[cpu]":                              {spec: podSpec("overhead: cpu=-1")},
		"spec.runtimeClassName":                           {spec: podSpec("class:gone"), a: admission()},
		"RuntimeClasses[1].overhead.podFixed[cpu]":        {spec: podSpec("class:kata"), a: badClass},
		"LimitRanges[0].spec.limits[0].max[cpu]":          {spec: podSpec(), a: admission(limitItem{Max: list("cpu=-1")})},
	} {
		t.Run(path, func(t *testing.T) {
			_, err := capacity.Requests(tc.spec, tc.a)
			requireField(t, path, err)
		})
	}
}
