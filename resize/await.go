package resize

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/marker"
)

// awaitKubelet returns the step for a pod whose spec holds the target.
func (r *Request) awaitKubelet(m marker.Marker) (Step, error) {
	status := lastingStatus(r.Pod)
	presumed := status.State == InProgress && onlyCPULimitsLag(r.Pod)
	if presumed && !m.Waiting.IsZero() && !m.Deferred && r.left(m.Waiting, r.Policy.conditionGrace()) <= 0 {
		status, presumed = newStatus(Done, ""), false
	}
	if name, ok := starting(r.Pod); ok && status.State == Done {
		// It may never start, as with too little memory, so this wait is timed like any other.
		status = Status{State: InProgress, Reason: ReasonNotRunning, Message: "Container " + name + " has not yet started with its new resources."}
	}
	f := &finding{status.Reason, status.Message}
	m.Refused = nil
	if status.State == Done {
		m.Done = r.Now
		return f.step(StampDone).withMarker(r.Pod, m)
	}

	patience, limited := r.Policy.patience(status)
	if presumed {
		patience, limited = r.Policy.conditionGrace(), true
	}
	if limited && patience == 0 {
		return r.recreate(f), nil
	}
	// The clock is our own: the marker may be much older than the resize, and a condition's time may belong
	// to an earlier one. It costs a write, and so is kept only where it is needed.
	deferred := status.State == Deferred
	if limited && m.Waiting.IsZero() || !m.Waiting.IsZero() && m.Deferred != deferred {
		m.Waiting, m.Deferred = r.Now, deferred
		return f.step(Mark).withMarker(r.Pod, m)
	}
	switch left := r.left(m.Waiting, patience); {
	case !limited:
		return f.wait(whileWaiting), nil
	case left > 0:
		return f.wait(min(left, whileWaiting)), nil
	case status.State == Infeasible:
		return r.recreate(f), nil
	}
	return r.recreate(found(ReasonTimedOut, "The resize has not finished within %s. %s", patience, f.message)), nil
}

// onlyCPULimitsLag reports whether the kubelet says nothing of a resize, and all that is amiss are cpu limits which
// it may never report. Only time tells those from a status that is late.
func onlyCPULimitsLag(pod *corev1.Pod) bool {
	l := allLimits
	if pod.Status.ObservedGeneration == 0 { // before 1.34, so it may not have seen the spec, and a restart may be to come
		l = runningLimits
	}
	return silent(pod) && reportedStatus(pod, l).State == Done
}

// lastingStatus is StatusOf, but for one case that would be waited for without end. A kubelet does not look at
// an infeasible resize again, so after another change to the spec, such as a toleration, the condition keeps
// its old generation. It still holds if the kubelet has seen the spec and neither applies it nor says more.
func lastingStatus(pod *corev1.Pod) Status {
	status := StatusOf(pod)
	if status.State == Done || !status.Since.IsZero() || stale(pod, pod.Status.ObservedGeneration) {
		return status
	}
	for _, c := range pod.Status.Conditions {
		if c.Status == corev1.ConditionTrue && stateOf(&c) == Infeasible {
			status = newStatus(Infeasible, c.Message)
			status.MaybeStale = true
		}
	}
	return status
}

// patience returns how long a pod may stay in this status, and whether there is a limit.
func (p *Policy) patience(s Status) (span time.Duration, limited bool) {
	switch s.State {
	case Infeasible:
		limited = true
	case Deferred:
		span, limited = p.DeferredTimeout, p.DeferredTimeout > 0
	default:
		span, limited = p.StuckTimeout, p.StuckTimeout > 0
	}
	if s.MaybeStale {
		span = max(span, p.conditionGrace())
	}
	return span, limited
}

// starting finds a container that is between two runs. It reports its new resources although no process has
// had them, and the pod may not yet show as unready.
func starting(pod *corev1.Pod) (name string, ok bool) {
	statuses := containerStatuses(pod)
	for c, role := range containers(&pod.Spec) {
		if s := statuses[c.Name]; s != nil && role != initOnly &&
			(s.State.Waiting != nil || s.State.Terminated != nil && !endedForGood(pod, c, s)) {
			return c.Name, true
		}
	}
	return "", false
}
