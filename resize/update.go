package resize

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/internal/poddefaults"
)

// update is one pod's way from one template to another, worked out for Assess and Next alike.
type update struct {
	pod      *corev1.Pod
	from, to *corev1.PodTemplateSpec
	policy   *Policy

	live      sizes   // in the pod's spec
	before    sizes   // live, with a marked resize undone
	templated sizes   // before, with the old template's values where the templates differ
	target    sizes   // to be sent
	deltas    []delta // from live to target
	edits     metadataEdits
	stale     []EnvVar

	templatesDiffer, resourcesDiffer bool

	obstacle *finding // why the pod needs recreating, or nil
}

func newUpdate(pod *corev1.Pod, from, to *corev1.PodTemplateSpec, p *Policy, m *marker.Marker) (*update, *field.Error) {
	if err := cmp.Or(validateSpec("pod", &pod.Spec), validateSpec("from", &from.Spec), validateSpec("to", &to.Spec)); err != nil {
		return nil, err
	}
	old, want := wanted(&from.Spec), wanted(&to.Spec)
	if err := validateTarget(&to.Spec, want, ""); err != nil {
		return nil, err
	}
	u := &update{pod: pod, from: from, to: to, policy: p, edits: editsBetween(&from.ObjectMeta, &to.ObjectMeta, p)}
	changed := u.templateChange()
	u.resourcesDiffer = !sameSizes(old, want)
	u.templatesDiffer = changed != nil || u.resourcesDiffer || !u.edits.empty()

	u.live = held(&pod.Spec)
	u.before = beforeResize(u.live, m)
	u.templated = merge(u.before, want, old)
	u.target = merge(u.before, old, want)
	// Rounding alone can change the pod's totals, and would make a resize of what is none.
	if u.resourcesDiffer || m != nil {
		resolveClashes(u.target, want)
		roundMemory(&pod.Spec, u.live, u.target, p.Features)
		u.deriveAgain(requests, totalRequest, old, want)
		coverContainers(&pod.Spec, &to.Spec, u.target)
		u.deriveAgain(limits, derivedLimit, old, want)
	}
	if err := validateNewPod(&to.Spec, want, u.target); err != nil {
		return nil, err
	}
	if !u.templatesDiffer && m == nil {
		return u, nil
	}
	u.deltas = deltasOf(u.live, u.target)

	if u.obstacle = ended(pod); u.obstacle != nil {
		return u, nil
	}
	if p.Disabled && (m == nil || len(u.deltas) > 0) {
		u.obstacle = disabled()
		return u, nil
	}
	// Whatever gave this pod a limit, such as a LimitRange, is likely to give it to its replacement too.
	if err := validateTarget(&pod.Spec, u.target, ", with the values that the pod has and the template does not set"); err != nil {
		return nil, err
	}
	if u.obstacle = cmp.Or(changed, u.missingOwner(), u.serverRefusal()); u.obstacle == nil {
		u.stale = u.staleEnv()
		u.obstacle = cmp.Or(u.unseenChange(), u.staleEnvRefusal())
	}
	return u, nil
}

func disabled() *finding {
	return found(ReasonDisabled, "Updates in place are turned off.")
}

// templateChange finds a difference between the templates that no running pod can take on. It names no value,
// since one may be secret.
func (u *update) templateChange() *finding {
	if path, ok := specDifference(&u.from.Spec, &u.to.Spec); ok {
		return found(ReasonSpecChanged, "The template changes at spec.%s.", path)
	}
	claims := map[string]*[]corev1.ResourceClaim{}
	for c := range containers(&u.from.Spec) {
		claims[c.Name] = &c.Resources.Claims
	}
	for c := range containers(&u.to.Spec) {
		if !equal.Values(claims[c.Name], &c.Resources.Claims) {
			return found(ReasonResourceClaims, "The resource claims of container %s change.", c.Name)
		}
	}
	if !equal.Values(&podResources(&u.from.Spec).Claims, &podResources(&u.to.Spec).Claims) {
		return found(ReasonResourceClaims, "The resource claims of the pod change.")
	}
	if path, ok := otherMetadata.Difference(&u.from.ObjectMeta, &u.to.ObjectMeta); ok {
		return found(ReasonMetadataChanged, "The template changes at metadata.%s.", path)
	}
	return u.edits.forbidden(u.policy)
}

// specDifference looks past the server's defaults, which a template has if it was read from a StatefulSet's
// revision. It copies the specs only if they differ as they are.
func specDifference(from, to *corev1.PodSpec) (path fieldpath.Path, differ bool) {
	if butResources.Equal(from, to) {
		return nil, false
	}
	defaulted := func(spec *corev1.PodSpec) *corev1.PodSpec {
		spec = spec.DeepCopy()
		poddefaults.Apply(spec)
		poddefaults.ApplyHostPorts(spec)
		return spec
	}
	return butResources.Difference(defaulted(from), defaulted(to))
}

// missingOwner finds a change to resources that the pod has no place for.
func (u *update) missingOwner() *finding {
	from, to := sizesOf(&u.from.Spec), sizesOf(&u.to.Spec)
	for _, owner := range keysOf(from, to) {
		_, present := u.live[owner]
		switch {
		case present || sameSize(from[owner], to[owner]):
		case owner == podLevel:
			return found(ReasonPodLevelResources, "Pod-level resources change, and the pod has none to resize.")
		default:
			return found(ReasonContainerMissing, "The pod has no container %s.", owner)
		}
	}
	return nil
}

func (u *update) serverRefusal() *finding {
	if len(u.deltas) == 0 {
		return nil
	}
	for _, rule := range serverRules {
		if f := rule(u); f != nil {
			return f
		}
	}
	return nil
}

func (u *update) staleEnvRefusal() *finding {
	if len(u.stale) == 0 || u.policy.AllowStaleEnv {
		return nil
	}
	return found(ReasonStaleEnv, "Variable %s of container %s would keep its old value.", u.stale[0].Name, u.stale[0].Container)
}

func (u *update) summary() *finding {
	switch {
	case u.obstacle != nil:
		return u.obstacle
	case len(u.deltas) > 0:
		return found(ReasonResourcesOnly, "The pod can be resized: %s.", summarize(u.deltas))
	case !u.edits.empty():
		return found(ReasonMetadataOnly, "Only labels and annotations that may be patched change.")
	}
	return found(ReasonUpToDate, "The pod has all that the template asks for.")
}

// readMarker also refuses a marker that does not start from the pod's revision, since its record of the
// resources before would then belong to another template.
func readMarker(pod *corev1.Pod, p *Policy) (*marker.Marker, error) {
	m, err := marker.Read(pod.Annotations)
	if revision := pod.Labels[p.revisionLabel()]; m != nil && m.From != revision {
		return nil, fmt.Errorf("the resize marker starts from revision %q, but the pod is labelled %q", m.From, revision)
	}
	return m, err
}
