package roll

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// restartKeys are the annotations that are put into a template to restart its pods: by kubectl rollout restart, and by
// RollOnConfigChange of package children.
var restartKeys = []string{"kubectl.kubernetes.io/restartedAt", digest.Annotation}

// unlabelled is the revision of a pod that names none. It is no label value, and so no real revision.
const unlabelled = "(none)"

// assessed is a pod, and how it gets to the update revision.
type assessed struct {
	pod      *corev1.Pod
	ready    bool
	resize   *resize.Request
	cause    string         // why it needs replacing
	waitsFor rollout.Reason // what holds it, other than the caller's veto

	obstacleReason, obstacle string // what a person has to clear away
}

func (a *assessed) blocked(reason, message string) rollout.Method {
	a.obstacleReason, a.obstacle = reason, message
	return rollout.Blocked
}

func (ro *Rollout) assess(a *assessed, replaced map[string]types.UID) rollout.Member {
	r := &ro.request
	m, err := rollout.FromPod(a.pod, r.Resize.RevisionLabel)
	if err != nil {
		labelled := *a.pod
		labelled.Labels = map[string]string{appsv1.ControllerRevisionHashLabelKey: unlabelled}
		m, _ = rollout.FromPod(&labelled, "")
	}
	m.UID, a.ready = uidOf(a.pod), m.Ready
	if r.Update == "" {
		return m
	}
	if r.Rank != nil {
		m.Rank = r.Rank(a.pod)
	}
	// A pod that a deletion of ours brought and that has never been ready has cost its share of the budget already.
	if old, ok := replaced[m.Name]; ok && old != m.UID && !m.Ready && m.InFlight == nil {
		m.Broken = true
	}
	if r.Resize.NeverRecreate {
		m.Broken = false
	}
	switch spared := m.Revision != r.Update && ro.spares(m.Ordinal); {
	case m.Terminating, m.Stopped, m.Revision == r.Update && m.InFlight == nil:
	case spared && m.InFlight == nil:
		m.Method = rollout.Blocked // it is to stay, so its revision is not read and nothing is in its way
	default:
		if m.Method = ro.method(a, m.Revision); spared && ro.strays(&m) {
			ro.endResize(a, &m)
		}
	}
	return m
}

// spares reports whether the strategy leaves the pod with this ordinal as it is.
func (ro *Rollout) spares(ordinal int32) bool {
	s := &ro.request.Strategy
	return s.OnDelete || ordinal-s.StartOrdinal < s.Partition
}

// strays reports whether a resize in flight will not bring its pod to the update revision.
func (ro *Rollout) strays(m *rollout.Member) bool {
	return m.InFlight.Target != ro.request.Update || m.Method == rollout.Recreate
}

// endResize ends the resize of a pod that the strategy has come to spare: at the revision that it was heading for, or
// else at its own. It would otherwise stay in flight for good, or get an update that it is not to have.
func (ro *Rollout) endResize(a *assessed, m *rollout.Member) {
	if !ro.redirect(a, m, m.InFlight.Target) && !ro.redirect(a, m, m.Revision) {
		if m.Method != rollout.Blocked {
			m.Method = a.blocked(string(rollout.ReasonBlocked), "Its resize can be neither finished nor taken back, and the update "+
				"strategy leaves it as it is. Delete the pod when that is safe.")
		}
	} else if ro.request.Strategy.OnDelete {
		// The planner lets only a resize to the update revision go on. Package resize sees to the soak.
		m.InFlight = &rollout.InFlight{Target: ro.request.Update, Began: m.InFlight.Began}
	}
}

// redirect gives a resize in flight another revision to end at, if it can get there in place.
func (ro *Rollout) redirect(a *assessed, m *rollout.Member, revision string) bool {
	if a.resize == nil || a.resize.From == nil || revision == "" {
		return false
	}
	other := *a.resize
	if other.To, _ = ro.request.Template(revision); other.To == nil {
		return false
	}
	other.Revision, other.Policy = revision, policyFor(ro.request.Resize, other.From, other.To)
	if step, err := resize.Next(other); err != nil || step.Action == resize.NeedsRecreate || step.Action == resize.Blocked {
		return false
	}
	a.resize, a.obstacle, m.Method = &other, "", rollout.InPlace
	return true
}

// method asks package resize about a pod, and blocks it wherever a replacement would rest on a guess.
func (ro *Rollout) method(a *assessed, revision string) rollout.Method {
	r := &ro.request
	to, toLost := r.Template(r.Update)
	from, lost := (*corev1.PodTemplateSpec)(nil), true
	if revision != unlabelled {
		from, lost = r.Template(revision)
	}
	switch {
	case to == nil && toLost:
		return a.blocked(ReasonRevisionLost, fmt.Sprintf("Revision %s, which it is to get, is gone or cannot be read.", r.Update))
	case to == nil, from == nil && !lost:
		return rollout.Blocked // the failed read is the error of the pass
	case from == nil && (!r.ReplaceLost || r.Resize.NeverRecreate):
		return a.blocked(ReasonRevisionLost, fmt.Sprintf("Its revision %s is gone or cannot be read, so nothing says whether it is "+
			"outdated. Delete the pod when that is safe.", revision))
	case revision == unlabelled:
		return rollout.Recreate
	}
	a.resize = &resize.Request{Pod: a.pod, From: from, FromLost: lost, To: to, Revision: r.Update, Policy: policyFor(r.Resize, from, to), Now: r.Now}
	switch finding, err := resize.Next(*a.resize); {
	case err != nil:
		return a.blocked(string(resize.ReasonInvalidTarget), err.Error())
	case finding.Action == resize.Blocked:
		return a.blocked(string(finding.Reason), finding.Message)
	case finding.Action != resize.NeedsRecreate:
		return rollout.InPlace
	case finding.Reason == resize.ReasonInfeasible && r.Fits == nil:
		return a.blocked(string(finding.Reason), finding.Message+" Nothing says that another node could hold the pod, so it keeps running.")
	case finding.Reason == resize.ReasonInfeasible && !r.Fits(a.pod, newRequests(a.resize)):
		return a.blocked(string(finding.Reason), finding.Message+" No other node could hold the pod either, so it keeps running.")
	default:
		a.cause = finding.Message
		return rollout.Recreate
	}
}

// giveWay takes back the resize of a pod that is in flight out of turn, as after a second edit. Should it need
// replacing, it would wait for the pods above it while it holds the share of the budget that they need.
func (ro *Rollout) giveWay(members []rollout.Member) {
	update, waiting := ro.request.Update, false
	for i := range slices.Backward(members) {
		m := &members[i]
		switch {
		case m.InFlight == nil:
			waiting = waiting || m.Revision != update && !m.Terminating
		case waiting && ro.strays(m):
			ro.redirect(ro.pods[m.Name], m, m.Revision)
		}
	}
}

func policyFor(policy resize.Policy, from, to *corev1.PodTemplateSpec) resize.Policy {
	switch {
	case from == nil:
	case slices.ContainsFunc(restartKeys, func(key string) bool { return from.Annotations[key] != to.Annotations[key] }):
		policy.PatchAnnotations = nil // to patch it in would be no restart
	case policy.Disabled && equal.Values(from, to):
		policy.Disabled = false // one template under two names, as after an upgrade of Kubernetes, needs only a new label
	}
	return policy
}

// newRequests takes the resized pod for the new one, since that has all that admission added.
func newRequests(r *resize.Request) corev1.ResourceList {
	if assessment, err := resize.Assess(r.Pod, r.From, r.To, r.Policy); err == nil && assessment.Resized != nil {
		return podtotal.Requests(&assessment.Resized.Spec)
	}
	return podtotal.Requests(&r.Pod.Spec)
}
