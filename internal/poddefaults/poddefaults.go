// Package poddefaults holds what the API server fills in when it stores a pod template.
//
// It leaves out what only a Pod gets (requests from limits, enableServiceLinks) and what admission adds.
package poddefaults

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Apply changes spec into what the server would store in a template. Give it a copy.
func Apply(spec *corev1.PodSpec) {
	if spec == nil {
		return
	}
	fill(&spec.DNSPolicy, corev1.DNSClusterFirst)
	fill(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	fill(&spec.SchedulerName, corev1.DefaultSchedulerName)
	fillPointer(&spec.SecurityContext, corev1.PodSecurityContext{})
	fillPointer(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)

	// The two are one field to the server, and the newer name wins.
	fill(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName

	round(spec.Overhead)
	ifSet(spec.Resources, resources)
	each(spec.InitContainers, container)
	each(spec.Containers, container)
	each(spec.EphemeralContainers, func(c *corev1.EphemeralContainer) {
		container((*corev1.Container)(&c.EphemeralContainerCommon))
	})
	each(spec.Volumes, volume)
}

// ApplyHostPorts fills in the host ports that a Pod on the host's network gets. Kubernetes before 1.28 also wrote them
// into templates, where they still are.
func ApplyHostPorts(spec *corev1.PodSpec) {
	if spec == nil || !spec.HostNetwork {
		return
	}
	hostPorts := func(c *corev1.Container) {
		each(c.Ports, func(p *corev1.ContainerPort) { fill(&p.HostPort, p.ContainerPort) })
	}
	each(spec.InitContainers, hostPorts)
	each(spec.Containers, hostPorts)
}

func container(c *corev1.Container) {
	fillPullPolicy(&c.ImagePullPolicy, c.Image)
	fill(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	fill(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	resources(&c.Resources)
	each(c.Ports, func(p *corev1.ContainerPort) { fill(&p.Protocol, corev1.ProtocolTCP) })
	each(c.Env, func(e *corev1.EnvVar) { ifSet(e.ValueFrom, envSource) })
	ifSet(c.LivenessProbe, probe)
	ifSet(c.ReadinessProbe, probe)
	ifSet(c.StartupProbe, probe)
	ifSet(c.Lifecycle, func(l *corev1.Lifecycle) {
		ifSet(l.PostStart, hook)
		ifSet(l.PreStop, hook)
	})
}

func resources(r *corev1.ResourceRequirements) {
	round(r.Limits)
	round(r.Requests)
}

func envSource(s *corev1.EnvVarSource) {
	ifSet(s.FieldRef, fieldRef)
	ifSet(s.FileKeyRef, func(f *corev1.FileKeySelector) { fillPointer(&f.Optional, false) })
}

func fieldRef(f *corev1.ObjectFieldSelector) { fill(&f.APIVersion, "v1") }

func probe(p *corev1.Probe) {
	fill(&p.TimeoutSeconds, 1)
	fill(&p.PeriodSeconds, 10)
	fill(&p.SuccessThreshold, 1)
	fill(&p.FailureThreshold, 3)
	ifSet(p.HTTPGet, httpGet)
	ifSet(p.GRPC, func(g *corev1.GRPCAction) { fillPointer(&g.Service, "") })
}

func hook(h *corev1.LifecycleHandler) { ifSet(h.HTTPGet, httpGet) }

func httpGet(h *corev1.HTTPGetAction) {
	fill(&h.Path, "/")
	fill(&h.Scheme, corev1.URISchemeHTTP)
}

func round(list corev1.ResourceList) {
	for name, q := range list {
		list[name] = quantity.Stored(q)
	}
}

func fill[T comparable](field *T, value T) {
	var unset T
	if *field == unset {
		*field = value
	}
}

func fillPointer[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

func ifSet[T any](field *T, apply func(*T)) {
	if field != nil {
		apply(field)
	}
}

func each[T any](list []T, apply func(*T)) {
	for i := range list {
		apply(&list[i])
	}
}
