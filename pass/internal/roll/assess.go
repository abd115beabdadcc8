package roll

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// restartedAt is what kubectl rollout restart puts into a template.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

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
	if !m.Terminating && !m.Stopped && (m.Revision != r.Update || m.InFlight != nil) {
		m.Method = ro.method(a, m.Revision)
	}
	return m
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
		switch a := ro.pods[m.Name]; {
		case m.InFlight == nil:
			waiting = waiting || m.Revision != update && !m.Terminating
		case waiting && a.resize != nil && a.resize.From != nil && (m.InFlight.Target != update || m.Method == rollout.Recreate):
			back := *a.resize
			back.To, back.Revision = back.From, m.Revision
			if step, err := resize.Next(back); err == nil && step.Action != resize.NeedsRecreate && step.Action != resize.Blocked {
				a.resize, a.obstacle, m.Method = &back, "", rollout.InPlace
			}
		}
	}
}

func policyFor(policy resize.Policy, from, to *corev1.PodTemplateSpec) resize.Policy {
	switch {
	case from == nil:
	case from.Annotations[restartedAt] != to.Annotations[restartedAt]:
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
