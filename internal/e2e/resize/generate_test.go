package resize_test

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// ladders hold amounts in rising order, with zeros, fractions and two spellings of one amount.
var ladders = map[corev1.ResourceName][]string{
	"cpu":               {"0", "1m", "100m", "100.1m", "0.25", "500m", "1", "1000m", "2"},
	"memory":            {"0", "64Mi", "0.1Gi", "107374183", "128M", "0.2Gi", "512Mi", "1Gi", "1.5Gi"},
	"ephemeral-storage": {"1Gi", "2Gi", "3Gi"},
}

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) resizable() corev1.ResourceName {
	return []corev1.ResourceName{"cpu", "memory"}[g.IntN(2)]
}

// pair returns a request and a limit that is no lower.
func (g generator) pair(name corev1.ResourceName) (request, limit string) {
	a, b := g.IntN(len(ladders[name])), g.IntN(len(ladders[name]))
	return ladders[name][min(a, b)], ladders[name][max(a, b)]
}

func (g generator) size(guaranteed bool) string {
	var text string
	for _, name := range []corev1.ResourceName{"cpu", "memory", "ephemeral-storage"} {
		request, limit := g.pair(name)
		shapes := []string{request + "/" + limit, request + "/" + limit, request + "/", "/" + limit, "/"}
		if guaranteed {
			shapes = []string{limit + "/" + limit, "/" + limit}
		}
		if name != "ephemeral-storage" || g.oneIn(8) {
			text += fmt.Sprintf(" %s=%s", name, shapes[g.IntN(len(shapes))])
		}
	}
	return text
}

func (g generator) template() *corev1.PodTemplateSpec {
	guaranteed, bestEffort := g.oneIn(4), g.oneIn(25)
	newContainer := func(name string, mayRestart bool) corev1.Container {
		c := container(name, g.size(guaranteed))
		if bestEffort {
			c.Resources = resources("")
		}
		if mayRestart && g.oneIn(4) {
			c.ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: g.resizable(), RestartPolicy: corev1.RestartContainer}}
		}
		if g.oneIn(20) {
			c.Env = []corev1.EnvVar{{Name: "LIMIT", ValueFrom: &corev1.EnvVarSource{
				ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits." + string(g.resizable())},
			}}}
		}
		return c
	}
	t := template("", unscheduled)
	spec := &t.Spec
	spec.Containers = nil
	for i := range 1 + g.IntN(3) {
		spec.Containers = append(spec.Containers, newContainer(fmt.Sprint("app", 3-i), true))
	}
	if g.oneIn(5) {
		spec.InitContainers = append(spec.InitContainers, newContainer("setup", false))
	}
	if g.oneIn(3) {
		proxy := newContainer("proxy", true)
		proxy.RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = append(spec.InitContainers, proxy)
	}
	switch g.IntN(40) {
	case 0:
		spec.OS = &corev1.PodOS{Name: corev1.Windows}
	case 1, 2:
		spec.Resources = ptr.To(resources([]string{"cpu=16/16 memory=16Gi/16Gi", "cpu=/16", ""}[g.IntN(3)]))
	case 3, 4:
		spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: ptr.To("gpu")}}
		g.resourcesIn(spec).Claims = []corev1.ResourceClaim{{Name: "gpu"}}
	}
	return t
}

func (g generator) resourcesIn(spec *corev1.PodSpec) *corev1.ResourceRequirements {
	if i := g.IntN(len(spec.Containers) + len(spec.InitContainers)); i < len(spec.InitContainers) {
		return &spec.InitContainers[i].Resources
	}
	return &spec.Containers[g.IntN(len(spec.Containers))].Resources
}

// change returns a copy of t with up to three edits, most of them to cpu and memory.
func (g generator) change(t *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	t = t.DeepCopy()
	for range 1 + g.IntN(2) + g.IntN(2) {
		r, name := g.resourcesIn(&t.Spec), g.resizable()
		switch roll := g.IntN(60); {
		case roll < 48:
			g.move(r, name)
		case roll < 52:
			fresh := resources(g.size(false))
			r.Requests, r.Limits = fresh.Requests, fresh.Limits
		case roll == 52:
			delete(r.Requests, name)
		case roll == 53:
			delete(r.Limits, name)
		case roll == 54:
			r.Requests[name] = resource.MustParse(ladders[name][len(ladders[name])-1])
		case roll == 55:
			r.Limits[name] = resource.MustParse(ladders[name][len(ladders[name])-1])
		case roll == 56:
			r.Limits["example.com/gpu"] = resource.MustParse("1")
		case roll == 57:
			t.Spec.Containers[0].Image += "-next"
		case roll == 58:
			metav1.SetMetaDataAnnotation(&t.ObjectMeta, "checksum", "next")
		default:
			t.Spec.Resources = ptr.To(resources("cpu=20/20"))
		}
	}
	return t
}

// move gives other amounts to the request and limit that r has, keeping them equal if they are.
func (g generator) move(r *corev1.ResourceRequirements, name corev1.ResourceName) {
	request, limit := g.pair(name)
	oldRequest, requested := r.Requests[name]
	oldLimit, limited := r.Limits[name]
	if requested && limited && oldRequest.Equal(oldLimit) {
		request = limit
	}
	if requested || !limited {
		r.Requests[name] = resource.MustParse(request)
	}
	if limited {
		r.Limits[name] = resource.MustParse(limit)
	}
}
