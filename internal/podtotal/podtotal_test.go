package podtotal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/podtotal"
)

func TestTotals(t *testing.T) {
	type list = []corev1.Container
	cpu := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
	plain := func(amount string) corev1.Container {
		return corev1.Container{Resources: corev1.ResourceRequirements{Requests: cpu(amount), Limits: cpu(amount)}}
	}
	sidecar := plain("1")
	sidecar.RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
	for _, tc := range []struct {
		name           string
		spec           corev1.PodSpec
		request, limit string
	}{
		{"containers add up", corev1.PodSpec{Containers: list{plain("1"), plain("500m")}}, "1500m", "1500m"},
		{"an init container runs alone", corev1.PodSpec{InitContainers: list{plain("3")}, Containers: list{plain("1")}}, "3", "3"},
		{"or beside an earlier sidecar", corev1.PodSpec{InitContainers: list{sidecar, plain("3")}, Containers: list{plain("1")}}, "4", "4"},
		{"but not a later one", corev1.PodSpec{InitContainers: list{plain("3"), sidecar}, Containers: list{plain("1")}}, "3", "3"},
		{"the pod's own amount wins", corev1.PodSpec{Containers: list{plain("1")}, Resources: &corev1.ResourceRequirements{Requests: cpu("2")}}, "2", "1"},
		{"overhead comes on top", corev1.PodSpec{Containers: list{plain("1")}, Overhead: cpu("100m")}, "1100m", "1100m"},
		{"and makes no limit", corev1.PodSpec{Containers: list{{}}, Overhead: cpu("100m")}, "100m", "0"},
	} {
		requests, limits := podtotal.Requests(&tc.spec), podtotal.Limits(&tc.spec)
		assert.Equal(t, []string{tc.request, tc.limit}, []string{requests.Cpu().String(), limits.Cpu().String()}, tc.name)
	}
}
