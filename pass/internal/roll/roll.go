// Package roll brings pods to a revision, for any pass that keeps pods. It joins package resize, which says how a
// pod gets there, with package rollout, which says whose turn it is, and it knows nothing of the pods' controller.
//
// A pass calls [Next], stores [Rollout.State], and only then calls [Rollout.Send].
package roll

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// Poll is how soon to look again at what the caller may not be watching.
const Poll = 10 * time.Second

// The reasons that this package adds to those of resize and rollout.
const (
	ReasonRevisionLost    = "RevisionLost"
	ReasonTemplateRefused = "TemplateRefused"
)

// Request is what a rollout is decided from.
type Request struct {
	Strategy rollout.Strategy
	Replicas int32
	Pods     []*corev1.Pod
	// Update is the revision to roll to. Without one the pods are only counted.
	Update string
	State  State
	Now    time.Time

	// Template returns the template of a revision. If that is nil, lost says whether it is so for good.
	Template func(revision string) (template *corev1.PodTemplateSpec, lost bool)
	// NewPod returns the pod that would take old's place, for a dry run. If it is nil, none is made.
	NewPod func(old *corev1.Pod, template *corev1.PodTemplateSpec) *corev1.Pod
	// Hold is for a controller that can replace pods only from the highest ordinal down. It says why it is not a
	// member's turn, or "". ahead names the pods that need not be waited for. Pods must then be sorted by ordinal.
	Hold func(member rollout.Member, ahead []string) string

	// These are the choices of the pass's caller.
	Resize      resize.Policy
	Rank        func(*corev1.Pod) int32
	Veto        func(pod *corev1.Pod, action rollout.Action, chosen []*corev1.Pod) string
	Fits        func(pod *corev1.Pod, requests corev1.ResourceList) bool
	ReplaceLost bool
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

// A Rollout is what is to be done now.
type Rollout struct {
	Plan  rollout.Plan
	State State

	request Request
	journal *journal.Journal
	pods    map[string]*assessed
	deleted []string // by the plan so far
	trial   *string  // what the dry run has against a deletion, once it is made
}

// Next plans a pass. It reads from the server and makes a dry run where a decision needs it, and writes nothing.
func Next(j *journal.Journal, r Request) (*Rollout, error) {
	r.Resize.Soak = max(r.Resize.Soak, r.Strategy.MinReady)
	ro := &Rollout{request: r, journal: j, pods: make(map[string]*assessed, len(r.Pods))}
	members, all := make([]rollout.Member, len(r.Pods)), make([]assessed, len(r.Pods))
	replaced := r.State.replaced()
	for i, pod := range r.Pods {
		all[i].pod, ro.pods[pod.Name] = pod, &all[i]
		members[i] = ro.assess(&all[i], replaced)
	}
	if r.Hold != nil {
		ro.giveWay(members)
	}
	var err error
	ro.Plan, err = rollout.Next(rollout.Request{
		Strategy: r.Strategy, Replicas: &r.Replicas, Members: members, Update: r.Update, Now: r.Now,
		Pending: ro.withoutUnsent(r.State.Pending), Veto: ro.veto,
	})
	ro.State = ro.nextState()
	return ro, err
}

func (ro *Rollout) veto(m rollout.Member, action rollout.Action, chosen []rollout.Member) string {
	r, pod, deletes := &ro.request, ro.pods[m.Name].pod, action == rollout.Delete
	switch {
	case deletes && m.Stopped && r.Strategy.UpdateOnly:
		ro.pods[m.Name].waitsFor = rollout.ReasonNotReady
		return "it has stopped, and its controller replaces it"
	case r.Hold != nil:
		if why := r.Hold(m, ro.ahead(action, chosen)); why != "" {
			ro.pods[m.Name].waitsFor = rollout.ReasonOrder
			return why
		}
	}
	if r.Veto != nil {
		others := make([]*corev1.Pod, len(chosen))
		for i := range chosen {
			others[i] = ro.pods[chosen[i].Name].pod
		}
		if why := r.Veto(pod, action, others); why != "" {
			return why
		}
	}
	if deletes {
		if why := ro.tryNewPod(pod); why != "" {
			return why
		}
		ro.deleted = append(ro.deleted, m.Name)
	}
	return ""
}

// ahead names the pods that an action may go along with. For a deletion those are only the plan's other deletions: a
// pod that is chosen may yet be vetoed, and one that is deleted below it would come back as it was.
func (ro *Rollout) ahead(action rollout.Action, chosen []rollout.Member) []string {
	if action == rollout.Delete {
		return ro.deleted
	}
	names := make([]string, len(chosen))
	for i := range chosen {
		names[i] = chosen[i].Name
	}
	return names
}

// Resting reports whether nothing more is due: all pods are available, and any that is outdated is meant to be.
func (ro *Rollout) Resting() bool {
	due := func(wait rollout.Step) bool {
		// A pause hides that a pod would be left alone anyway.
		spared := wait.Reason == rollout.ReasonPaused && ro.spares(wait.Ordinal)
		return !spared && wait.Reason != rollout.ReasonPartition && wait.Reason != rollout.ReasonOnDelete
	}
	plan, want := &ro.Plan, ro.request.Replicas
	return ro.request.Update != "" && len(ro.pods) == int(want) && plan.Status.Available == want &&
		len(plan.Steps)+len(plan.Pending.Steps) == 0 && !slices.ContainsFunc(plan.Waits, due)
}

// Report notes what holds pods back, and why the rollout is not at rest. Call it last.
func (ro *Rollout) Report() {
	if ro.Resting() {
		return
	}
	reason, message, vetoed := ro.Plan.Reason, ro.Plan.Message, false
	for _, wait := range ro.Plan.Waits {
		switch a := ro.pods[wait.Name]; {
		case a == nil || wait.Reason == rollout.ReasonPartition || wait.Reason == rollout.ReasonOnDelete:
		case a.obstacle != "":
			ro.problem(a.pod, a.obstacleReason, a.obstacle)
		case wait.Reason == rollout.ReasonVetoed && ro.Plan.Reason == rollout.ReasonVetoed && !vetoed:
			// The planner takes this package's own holds for vetoes. One of the caller's says more.
			reason, message, vetoed = cmp.Or(a.waitsFor, wait.Reason), wait.Message, a.waitsFor == ""
		}
	}
	ro.journal.NotReady(string(reason), message)
	ro.journal.Requeue(ro.Plan.RequeueAfter)
	ro.journal.Requeue(Poll)
	if slices.ContainsFunc(ro.Plan.Pending.Steps, func(s rollout.PendingStep) bool { return s.WithheldAt != nil }) {
		ro.journal.Requeue(journal.AfterStale)
	}
}

func (ro *Rollout) problem(pod *corev1.Pod, reason, message string) {
	message = "Pod " + pod.Name + ": " + message
	ro.journal.Problem(identity.Reference(PodKind, pod), reason, message)
	ro.journal.NotReady(reason, message)
}

// PodKind is the kind of a pod.
var PodKind = corev1.SchemeGroupVersion.WithKind("Pod")

// Target returns an empty pod to address a call with.
func Target(namespace, name string) *corev1.Pod {
	return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// Guard returns the preconditions under which only this version of an object is deleted.
func Guard(object pass.Object) (p metav1.Preconditions) {
	if uid := object.GetUID(); uid != "" {
		p.UID = &uid
	}
	if version := object.GetResourceVersion(); version != "" {
		p.ResourceVersion = &version
	}
	return p
}

// uidOf stands in for the UID that a fake client does not give.
func uidOf(pod *corev1.Pod) types.UID { return cmp.Or(pod.UID, types.UID(pod.Name)) }
