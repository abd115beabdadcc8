package resize

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/internal/refusal"
)

// Next returns the one step that brings r.Pod closer to r.To. Send its patch, if it has one, and ask again
// with [Request.After], until a step has none. [Run] is that loop.
//
// All progress is kept in an annotation on the pod, so an operator may stop after any write, and the template
// may change or be reverted at any time. For that to work, call Next for every pod, also for one whose label
// is up to date: it may be halfway to a template that has since been reverted.
//
// Next never deletes. An error means bad input, such as a request above its limit: leave the pod running.
func Next(r Request) (Step, error) {
	if err := r.validate(); err != nil {
		return Step{}, badInput(err)
	}
	m, err := readMarker(r.Pod, &r.Policy)
	switch {
	case r.failed != nil:
		return r.afterFailure(m)
	case r.Pod.DeletionTimestamp != nil:
		return ended(r.Pod).step(Nothing), nil
	case err != nil:
		return found(ReasonMarkerBroken, "%s Check the pod's resources and remove the annotation %s, or delete the pod.",
			sentence("A resize is in flight that cannot be followed", err.Error()), marker.Annotation).step(Blocked), nil
	case m == nil && r.revision() == r.Revision:
		return found(ReasonUpToDate, "The pod is at revision %s.", r.Revision).step(Nothing), nil
	case r.revision() == r.Revision:
		r.From = r.To
	case r.From == nil && !r.FromLost:
		return Step{}, badInput(field.Required(field.NewPath("From"),
			"give the template of the pod's revision "+r.revision()+", or set FromLost if it no longer exists"))
	}
	if m != nil && m.To == r.Revision && !m.Done.IsZero() {
		return r.soak(m)
	}

	u, invalid := newUpdate(r.Pod, cmp.Or(r.From, r.To), r.To, &r.Policy, m)
	switch {
	case invalid != nil:
		return Step{}, badInput(invalid)
	case r.Policy.Disabled && m == nil:
		return r.recreate(disabled()), nil
	case r.From == nil:
		return r.recreate(found(ReasonUnknownRevision, "The template of the pod's revision %s is not known.", r.revision())), nil
	case u.obstacle != nil:
		return r.recreate(u.obstacle), nil
	case r.needsNoKubelet(u, m):
		return r.finish(u.summary().reason)
	}
	return r.advance(u, m)
}

// needsNoKubelet reports whether the pod can be relabelled at once, since there is nothing to send and nothing
// to wait for. That includes a revert before the resize was sent, or after it was refused.
func (r *Request) needsNoKubelet(u *update, m *marker.Marker) bool {
	if len(u.deltas) > 0 || m != nil && (m.To == r.Revision || !sameSizes(u.live, u.before)) {
		return false
	}
	return m == nil && !u.resourcesDiffer || StatusOf(r.Pod).State == Done || !reportsResources(r.Pod)
}

// advance makes the marker, then the spec, then the containers hold the target.
func (r *Request) advance(u *update, m *marker.Marker) (Step, error) {
	patch := u.specPatch()
	fresh := marker.Marker{From: r.revision(), To: r.Revision, Before: u.before, Sent: u.target, Began: r.Now}
	if m != nil && m.To == r.Revision {
		fresh.Began = m.Began
	}
	step := u.summary().step(Mark)
	step.Restarts = u.restarting()

	switch {
	case m == nil || m.To != r.Revision || !identical(m.Sent, u.target):
		return step.withMarker(r.Pod, fresh)
	case patch == nil:
		return r.awaitKubelet(*m)
	case !m.Waiting.IsZero():
		// Someone else has changed the spec since, so the clock must start anew.
		return step.withMarker(r.Pod, fresh)
	case m.Refused != nil && !r.Policy.NeverRecreate:
		return r.recreate(&finding{Reason(m.Refused.Reason), m.Refused.Message}), nil
	case r.sent == Resize:
		return found(ReasonRewritten, "The server accepted the resize but stored other resources. "+
			"A mutating webhook may have changed them: ask for values that it keeps.").step(Blocked), nil
	}
	step.Action, step.EventType = Resize, eventType(Resize, step.Reason)
	return step.withPatch(r.Pod, podPatch{Spec: patch})
}

// soak no longer looks at the spec, so that an autoscaler which has changed it since is not fought.
func (r *Request) soak(m *marker.Marker) (Step, error) {
	if left := r.left(m.Done, r.Policy.Soak); left > 0 {
		return found(ReasonSoaking, "The pod is resized, and soaks for %s.", r.Policy.Soak).wait(left), nil
	}
	return r.finish(ReasonDone)
}

// left returns what remains of span. A start in the future, from another machine's clock, counts as now.
func (r *Request) left(start time.Time, span time.Duration) time.Duration {
	return span - max(r.Now.Sub(start), 0)
}

func (r *Request) finish(reason Reason) (Step, error) {
	e := editsBetween(&cmp.Or(r.From, &corev1.PodTemplateSpec{}).ObjectMeta, &r.To.ObjectMeta, &r.Policy)
	e.labels[r.Policy.revisionLabel()] = &r.Revision
	e.annotations[marker.Annotation] = nil
	return found(reason, "The pod has reached revision %s in place.", r.Revision).step(Finish).
		withPatch(r.Pod, podPatch{Metadata: metadataPatch{Labels: e.labels, Annotations: e.annotations}})
}

func (r *Request) recreate(f *finding) Step {
	if r.Policy.NeverRecreate {
		return found(f.reason, "%s The policy forbids recreating the pod.", f.message).step(Blocked)
	}
	return f.step(NeedsRecreate)
}

func (r *Request) afterFailure(m *marker.Marker) (Step, error) {
	failure := Classify(r.failed)
	f := &finding{failure.Reason, failure.Message}
	switch {
	case failure.NeedsRecreate && r.sent == Resize && m != nil:
		step := r.recreate(f)
		if step.Action == Blocked {
			return step, nil
		}
		// Kept on the pod, the refusal outlasts this pass, and the pod can wait for its turn to be deleted.
		m.Refused = &marker.Refusal{Reason: string(f.reason), Message: f.message}
		return step.withMarker(r.Pod, *m)
	case failure.NeedsRecreate:
		// A refused label or annotation says nothing about the resize.
		f = &finding{ReasonTransient, sentence(failureSentences[ReasonTransient], r.failed.Error())}
	case f.reason == ReasonPodGone:
		return f.step(Nothing), nil
	case f.reason == ReasonConflict:
		return f.wait(afterConflict), nil
	case f.reason != ReasonTransient:
		return f.step(Blocked), nil
	}
	status, _ := refusal.Status(r.failed)
	seconds, _ := apierrors.SuggestsClientDelay(&apierrors.StatusError{ErrStatus: status})
	return f.wait(max(afterFailure, time.Duration(seconds)*time.Second)), nil
}
