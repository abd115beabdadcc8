package resize

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// State is how far the kubelet has come with the resources in a pod's spec.
type State int8

// The states.
const (
	Unobserved State = iota // the kubelet has not reported on this spec, or never will
	InProgress              // the node has made room, and the kubelet is applying it
	Deferred                // the node has no room now; the kubelet tries again
	Infeasible              // the node can never hold it; the kubelet does not try again
	Errored                 // applying it failed, as for a memory limit below usage; the kubelet tries again
	Done                    // the containers have what the spec asks for
)

var stateNames = []string{"Unobserved", "InProgress", "Deferred", "Infeasible", "Errored", "Done"}

// String returns the state's name.
func (s State) String() string { return enum.Name("State", s, stateNames...) }

// MarshalText returns the same name, for JSON and logs.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (s *State) UnmarshalText(text []byte) error { return enum.Read("State", s, text, stateNames...) }

// Status is the answer of [StatusOf].
type Status struct {
	State   State
	Reason  Reason
	Message string // ends with the kubelet's own, if it gave one

	// Since is the last transition of the condition behind State, or zero. A kubelet keeps that time while
	// the reason stays the same, so it can be older than the current resize.
	Since time.Time
	// MaybeStale is set when that condition names no generation, as before 1.34. For some seconds after a
	// resize it can then be about the previous one.
	MaybeStale bool
}

var stateFindings = map[State]finding{
	Unobserved: {ReasonUnobserved, "The kubelet has not yet seen the pod's current spec"},
	InProgress: {ReasonInProgress, "The kubelet is resizing the pod"},
	Deferred:   {ReasonDeferred, "The node has no room for the resize now"},
	Infeasible: {ReasonInfeasible, "The resize is not possible on this node"},
	Errored:    {ReasonErrored, "The kubelet failed to resize the pod, and will try again"},
	Done:       {ReasonDone, "The containers have the resources in the pod's spec"},
}

// legacyStates translates status.resize, which conditions replaced in 1.33. Any other value is Unobserved.
var legacyStates = map[string]State{"InProgress": InProgress, "Deferred": Deferred, "Infeasible": Infeasible}

// StatusOf says whether the kubelet has applied the cpu and memory in pod's spec, to sidecars too. It ignores
// conditions from an earlier generation, allows for the kubelet's floors and rounding, and never takes a
// missing status for Done. A nil, terminating or finished pod is Unobserved.
//
// Done is about the spec that pod holds, so a pod read from before a resize is Done with its old resources.
// Nor is Done ready: a container that is restarting reports what it will start with. A limit that only the
// status has does not count: no resize can remove a limit, so waiting for it to go would never end. Nor
// does an old cpu limit once the kubelet has seen the spec and reports no resize: with cpuCFSQuota off it stays.
func StatusOf(pod *corev1.Pod) Status {
	if pod == nil {
		return Status{Reason: ReasonPodGone, Message: "There is no pod."}
	}
	if f := ended(pod); f != nil {
		return Status{Reason: f.reason, Message: f.message}
	}
	if stale(pod, pod.Status.ObservedGeneration) {
		return newStatus(Unobserved, "")
	}
	// Beside a pending resize, one in progress is the older of the two.
	if c := cmp.Or(condition(pod, corev1.PodResizePending), condition(pod, corev1.PodResizeInProgress)); c != nil {
		s := newStatus(stateOf(c), c.Message)
		s.Since, s.MaybeStale = c.LastTransitionTime.Time, c.ObservedGeneration == 0
		return s
	}
	if legacy := string(pod.Status.Resize); legacy != "" {
		s := newStatus(legacyStates[legacy], "")
		s.MaybeStale = true
		return s
	}
	// At the first generation there was no resize to be through with.
	if pod.Status.ObservedGeneration > 1 && silent(pod) {
		return reportedStatus(pod, runningLimits)
	}
	return reportedStatus(pod, noLimits)
}

// silent reports whether the kubelet says nothing of a resize, not even of an earlier one.
func silent(pod *corev1.Pod) bool {
	return pod.Status.Resize == "" && !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return (c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress) && c.Status == corev1.ConditionTrue
	})
}

func stale(pod *corev1.Pod, observed int64) bool {
	return observed != 0 && observed < pod.Generation
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == kind && c.Status == corev1.ConditionTrue && !stale(pod, c.ObservedGeneration) {
			return c
		}
	}
	return nil
}

func stateOf(c *corev1.PodCondition) State {
	switch {
	case c.Type == corev1.PodResizePending && c.Reason == corev1.PodReasonInfeasible:
		return Infeasible
	case c.Type == corev1.PodResizePending:
		return Deferred
	case c.Reason == corev1.PodReasonError:
		return Errored
	}
	return InProgress
}

func newStatus(state State, detail string) Status {
	f := stateFindings[state]
	return Status{State: state, Reason: f.reason, Message: sentence(f.message, detail)}
}

// sentence joins our words and someone else's. Of theirs it keeps what fits an Event, and only the first
// line: after that the server may print a diff of the pod, environment and all.
func sentence(ours, theirs string) string {
	const most = 512
	theirs, _, _ = strings.Cut(strings.TrimSpace(theirs), "\n")
	if len(theirs) > most {
		theirs = strings.ToValidUTF8(theirs[:most], "") + "…"
	}
	if theirs == "" {
		return ours + "."
	}
	return ours + ": " + strings.TrimSuffix(theirs, ".") + "."
}
