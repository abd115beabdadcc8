package resize

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Request is all that [Next] decides from.
type Request struct {
	// Pod is as the server or a cache gave it. A patch needs its UID or resourceVersion as a guard.
	Pod *corev1.Pod
	// From is the template of the revision in the pod's own label, which stays until the resize is finished.
	// It is not the owner's current revision: after a second change or a rollback the two differ. It is
	// required for an outdated pod, so that forgetting it deletes nothing.
	From *corev1.PodTemplateSpec
	// FromLost says that From is nil because that revision no longer exists. An outdated pod then needs
	// recreating. Take it from revision.Result.Lost, never from a cache's lack. It has no effect beside a From.
	FromLost bool
	// To is the template that the pod should have, and Revision the label value that stands for it.
	To       *corev1.PodTemplateSpec
	Revision string

	Policy Policy
	Now    time.Time

	sent   Action // the step before, if any
	failed error  // and its error
}

// After returns the request that follows r once step's patch has been sent. Give it the server's answer: the
// pod as stored, or else the error.
func (r Request) After(step Step, stored *corev1.Pod, err error) Request {
	r.sent, r.failed = step.Action, err
	if err == nil {
		r.Pod = stored
	}
	return r
}

// revision returns the revision that the pod is labelled with.
func (r *Request) revision() string {
	return r.Pod.Labels[r.Policy.revisionLabel()]
}

func (r *Request) validate() *field.Error {
	if err := cmp.Or(required("Pod", r.Pod), required("To", r.To), r.Policy.validate()); err != nil {
		return err
	}
	problems := validation.IsValidLabelValue(r.Revision)
	switch {
	case r.Revision == "":
		return field.Required(field.NewPath("Revision"), "")
	case len(problems) > 0:
		return field.Invalid(field.NewPath("Revision"), r.Revision, problems[0])
	case r.Now.IsZero():
		return field.Required(field.NewPath("Now"), "")
	case r.revision() == "":
		// Were this pod called outdated, a misspelt Policy.RevisionLabel would replace pods without end.
		return field.Required(field.NewPath("Pod", "metadata", "labels").Key(`"`+r.Policy.revisionLabel()+`"`),
			"must name the pod's revision")
	}
	return nil
}
