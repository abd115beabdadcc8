package resize

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/enum"
	"github.com/reconcilekit/reconcilekit/internal/marker"
)

// Verdict says how a pod gets to a new template.
type Verdict int8

// The verdicts. The zero value is none of them: it comes only with an error, and prints as Undecided.
const (
	Unchanged Verdict = iota + 1 // the pod's spec already has all that the new template asks for
	InPlace                      // the running pod can be updated
	Recreate                     // only a new pod can have the new template
)

var verdictNames = []string{"Undecided", "Unchanged", "InPlace", "Recreate"}

// String returns the verdict's name.
func (v Verdict) String() string { return enum.Name("Verdict", v, verdictNames...) }

// MarshalText returns the same name, for JSON and logs.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (v *Verdict) UnmarshalText(text []byte) error {
	return enum.Read("Verdict", v, text, verdictNames...)
}

// Assessment is the answer of [Assess].
type Assessment struct {
	Verdict Verdict
	Reason  Reason
	Message string

	// Resized is the body for an update of pods/resize, with InPlace. The server takes only resources from
	// it, so labels and annotations need a patch of their own, and with ReasonMetadataOnly nothing else.
	Resized *corev1.Pod
	// Restarts names the containers that their resizePolicy will restart, with InPlace.
	Restarts []string
	// StaleEnv lists the variables that would keep their old value in the running pod.
	StaleEnv []EnvVar
}

// Assess says whether pod, which was made from the template from, can be brought to the template to without
// being replaced. Either template may be bare or have the server's defaults.
//
// In order:
//
//  1. A target that no pod could have, such as a request above its limit or a misspelt resource, is an error.
//  2. A pod that is terminating or has finished is not updated.
//  3. The templates may differ only in resources, and in labels and annotations that the policy lists.
//  4. What differs between them is applied to the pod's own resources. All else stays: injected containers,
//     and values from a LimitRange, a webhook or an autoscaler. A missing request counts as its limit.
//  5. The result must pass the server's rules for [Policy.Features].
//  6. The pod's processes must notice the change: see [Policy.AllowStaleEnv] and [Policy.NeedRestart].
//
// The other errors of rule 1 are a template without containers, an extended resource or huge pages without a limit
// that equals the request, a fraction of either, and huge pages without cpu or memory. A request is also held against a
// limit that the pod has and the template does not set. The rest of the template, such as its images, is not validated.
//
// The server may work out a pod-level request or limit from the containers, as 1.37 does for limits. It does so only
// once, so the resize works it out again: when two containers go from 1Gi to 2Gi each, the pod's limit goes to 4Gi. A
// value that no template has and that does not follow from the containers is only ever raised.
//
// InPlace means that the server's validation will accept the resize. Quota, admission and the node may still
// refuse it: see [Classify] and [StatusOf], or let [Next] handle them.
func Assess(pod *corev1.Pod, from, to *corev1.PodTemplateSpec, p Policy) (Assessment, error) {
	if err := cmp.Or(required("pod", pod), required("from", from), required("to", to), p.validate()); err != nil {
		return Assessment{}, badInput(err)
	}
	m, err := readMarker(pod, &p)
	if err != nil {
		return Assessment{}, badInput(field.Invalid(
			field.NewPath("pod", "metadata", "annotations").Key(`"`+marker.Annotation+`"`), field.OmitValueType{}, err.Error()))
	}
	u, invalid := newUpdate(pod, from, to, &p, m)
	if invalid != nil {
		return Assessment{}, badInput(invalid)
	}
	summary := u.summary()
	a := Assessment{Verdict: InPlace, Reason: summary.reason, Message: summary.message, StaleEnv: u.stale}
	switch {
	case u.obstacle != nil:
		a.Verdict = Recreate
	case summary.reason == ReasonUpToDate:
		a.Verdict = Unchanged
	default:
		a.Restarts, a.Resized = u.restarting(), pod.DeepCopy()
		applySizes(&a.Resized.Spec, u.target)
	}
	return a, nil
}

func required[T any](name string, value *T) *field.Error {
	if value == nil {
		return field.Required(field.NewPath(name), "")
	}
	return nil
}
