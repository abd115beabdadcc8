package resize

import (
	"cmp"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Policy holds an operator's choices. With the zero value a resize that is ineligible, unsupported or
// infeasible needs a new pod, and one that is deferred or stuck is waited for without end.
type Policy struct {
	Features Features

	// Disabled turns updates in place off: every outdated pod needs recreating. A resize that has already
	// been sent is still seen through.
	Disabled bool
	// NeverRecreate makes [Next] return [Blocked] wherever it would return [NeedsRecreate]. It does not stop
	// package rollout from deleting a member that is broken.
	NeverRecreate bool

	// RevisionLabel is the pod label that names its revision. The default is "controller-revision-hash".
	// A pod without it is an error.
	RevisionLabel string
	// PatchLabels and PatchAnnotations are the keys in a template that may be changed on a running pod. A
	// key that ends in "*" is a prefix. A change to any other key needs a new pod.
	PatchLabels, PatchAnnotations []string

	// AllowStaleEnv accepts that an environment variable from the downward API keeps its old value.
	AllowStaleEnv bool
	// NeedRestart names the resources, cpu or memory, that the workload reads only when it starts, as a JVM
	// sizes its heap. Changing one needs a new pod, unless the container's resizePolicy restarts it.
	NeedRestart []corev1.ResourceName

	// Soak is how long a pod stays in flight after the kubelet has resized it. It takes the place of
	// minReadySeconds, which never starts for a pod that stays Ready.
	Soak time.Duration
	// DeferredTimeout limits the wait for room on the node, and StuckTimeout any other wait for the kubelet,
	// or for a container to start with its new resources. After that the pod needs recreating. Both run only
	// once the pod's spec holds the target, and zero waits without end.
	// The Vertical Pod Autoscaler uses 5 minutes and 1 hour.
	DeferredTimeout, StuckTimeout time.Duration
	// ConditionGrace is how long a condition that does not name the pod's generation, as none does before
	// 1.34, may be about an earlier resize, and so leads to no recreating. It is also how long a kubelet that
	// says nothing of a resize gets to report a new cpu limit, which some never do. The default is 30 seconds.
	ConditionGrace time.Duration
}

func (p *Policy) revisionLabel() string {
	return cmp.Or(p.RevisionLabel, appsv1.ControllerRevisionHashLabelKey)
}

func (p *Policy) conditionGrace() time.Duration {
	return cmp.Or(p.ConditionGrace, 30*time.Second)
}

func (p *Policy) validate() *field.Error {
	path := field.NewPath("policy")
	if p.RevisionLabel != "" {
		if problems := validation.IsQualifiedName(p.RevisionLabel); len(problems) > 0 {
			return field.Invalid(path.Child("RevisionLabel"), p.RevisionLabel, problems[0])
		}
	}
	for i, name := range p.NeedRestart {
		if !isResizable(name) {
			return field.NotSupported(path.Child("NeedRestart").Index(i), name, resizable)
		}
	}
	return cmp.Or(
		validateKeys(path.Child("PatchLabels"), p.PatchLabels),
		validateKeys(path.Child("PatchAnnotations"), p.PatchAnnotations),
		validateSpan(path.Child("Soak"), p.Soak),
		validateSpan(path.Child("DeferredTimeout"), p.DeferredTimeout),
		validateSpan(path.Child("StuckTimeout"), p.StuckTimeout),
		validateSpan(path.Child("ConditionGrace"), p.ConditionGrace),
	)
}

func validateKeys(path *field.Path, keys []string) *field.Error {
	for i, key := range keys {
		if key == "" || strings.Contains(key[:len(key)-1], "*") {
			return field.Invalid(path.Index(i), key, `must be a key, or a prefix followed by "*"`)
		}
	}
	return nil
}

func validateSpan(path *field.Path, span time.Duration) *field.Error {
	if span < 0 {
		return field.Invalid(path, span.String(), "must not be negative")
	}
	return nil
}
