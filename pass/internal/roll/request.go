// Package roll plans how pods get to a revision, for any pass that keeps pods. It joins package resize, which says how a
// pod gets there, with package rollout, which says whose turn it is, and it knows nothing of the pods' controller.
//
// A pass calls [Assess], then [Rollout.Finish], and then [Rollout.Advance].
package roll

import (
	"cmp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// The reasons that this package adds to those of resize and rollout.
const (
	ReasonRevisionLost    = "RevisionLost"
	ReasonTemplateRefused = "TemplateRefused"
	ReasonPreparing       = "Preparing"
	ReasonFinishing       = "Finishing"
)

// Request is what a rollout is decided from.
type Request struct {
	Strategy rollout.Strategy
	Replicas int32
	// Pods are sorted by ordinal.
	Pods []Pod
	// Update is the revision to roll to.
	Update string
	State  State
	// InOrder says that the controller can replace pods only from the highest ordinal down.
	InOrder bool

	Controller Controller
	*Choices
}

// A Controller is what a pass knows about the controller of its pods. Its methods add to the plan what they need read.
type Controller interface {
	// Locate returns the entry of a pod, which may be missing, and its ordinal.
	Locate(pod string) (*observe.Entry, int32)
	// Missing returns the entry of the first pod that should exist and does not, or nil.
	Missing() *observe.Entry
	// Template returns that of a revision. If it is nil, lost says whether that is so for good.
	Template(revision string) (template *corev1.PodTemplateSpec, lost bool)
	// NewPod returns the pod that would take old's place, for a dry run.
	NewPod(old *corev1.Pod, template *corev1.PodTemplateSpec) *corev1.Pod
	// Restart says why a pod has to be replaced whatever its revision, or "".
	Restart(Pod) string
	// Leaves reports whether an ordinal is to be scaled away.
	Leaves(ordinal int32) bool

	// Hold says why it is not a pod's turn, or is nil. Evidence is what the server has to confirm before it is.
	Hold(Turn) *plan.Finding
	Evidence(Turn) []*observe.Entry
	// Release reports whether a pod that is deleted now comes back updated, and otherwise plans to make it so.
	Release(Pod) bool
	// Remember reports whether the state is stored, and otherwise plans to store it.
	Remember(State) bool
}

// A Turn is a disruption that the budget allows.
type Turn struct {
	Pod
	Kind Kind
	// Serving says that the pod is ready, and Broken that it will not be as it is.
	Serving, Broken bool
	// Begun says that a hook has been told of the disruption already.
	Begun bool
	Rank  int32
	// Ahead names the pods that it may go along with.
	Ahead []string
}

// Choices are those of the pass's caller. They last for one pass.
type Choices struct {
	Resize resize.Policy
	Rank   func(*corev1.Pod) int32
	Veto   func(pod *corev1.Pod, action rollout.Action, chosen []*corev1.Pod) string
	Fits   func(pod *corev1.Pod, requests corev1.ResourceList) bool
	Hooks  Hooks

	ReplaceLost, SkipDryRun, Evict bool

	vetoes map[string]vetoAnswer // by pod
}

// RevisionLabel holds a pod's revision while controller-revision-hash shows its controller another.
const RevisionLabel = "reconcilekit/revision"

// A Pod is one that exists.
type Pod struct {
	*corev1.Pod
	Entry   *observe.Entry
	Ordinal int32
}

// Revision is the one that the pod was made from or has been brought to.
func (p Pod) Revision() string {
	return cmp.Or(p.Labels[RevisionLabel], p.Labels[appsv1.ControllerRevisionHashLabelKey])
}

func (p Pod) revisionLabel() string {
	if p.Labels[RevisionLabel] != "" {
		return RevisionLabel
	}
	return appsv1.ControllerRevisionHashLabelKey
}

// Resizing reports whether the pod is between the first and the last write of a resize.
func (p Pod) Resizing() bool {
	_, resizing := p.Annotations[marker.Annotation]
	return resizing
}

// Ready reports whether the pod is ready and stays, and since when.
func (p Pod) Ready() (ready bool, since time.Time) {
	ended := p.Status.Phase == corev1.PodFailed || p.Status.Phase == corev1.PodSucceeded
	for i := range p.Status.Conditions {
		if c := &p.Status.Conditions[i]; c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue && !ended && p.DeletionTimestamp == nil, c.LastTransitionTime.Time
		}
	}
	return false, since
}

// Available reports whether the pod has been ready for long enough, and is not being resized.
func (p Pod) Available(minReady time.Duration, now time.Time) bool {
	ready, since := p.Ready()
	return ready && !p.Resizing() && (minReady == 0 || !since.IsZero() && !now.Before(since.Add(minReady)))
}

// Spares reports whether the strategy leaves the pod with this ordinal as it is.
func Spares(s *rollout.Strategy, ordinal int32) bool {
	return s.OnDelete || ordinal-s.StartOrdinal < s.Partition && s.Partition > 0
}

// Validate finds the faults of a strategy and a policy before there are pods to show them.
func Validate(strategy rollout.Strategy, replicas int32, policy resize.Policy, now time.Time) error {
	strategy.UpdateOnly = true
	if _, err := rollout.Next(rollout.Request{Strategy: strategy, Replicas: &replicas, Update: "any", Now: now}); err != nil {
		return err
	}
	settled := &corev1.Pod{}
	settled.Labels = map[string]string{cmp.Or(policy.RevisionLabel, appsv1.ControllerRevisionHashLabelKey): "any"}
	_, err := resize.Next(resize.Request{Pod: settled, To: &corev1.PodTemplateSpec{}, Revision: "any", Policy: policy, Now: now})
	return err
}
