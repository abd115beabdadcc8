package roll

// This file finds how each pod gets to the update revision.

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// RestartKeys are the annotations that are put into a template to restart its pods: by kubectl rollout restart, and by
// RollOnConfigChange of package children.
var RestartKeys = []string{"kubectl.kubernetes.io/restartedAt", digest.Annotation}

// These stand in for a pod's revision. They are no label values, and so no real revisions.
const (
	unlabelled = "(none)"
	toRestart  = "(restart)"
)

// A candidate is a pod, and how it gets to the update revision.
type candidate struct {
	Pod
	member *rollout.Member
	rank   int32
	ready  bool
	// cannotRun is what the pod's status shows. The member is also broken if it has merely never been ready.
	cannotRun bool

	resize *resize.Request
	cause  string        // why it needs replacing
	hold   *plan.Finding // why it does not get there now
	// prepared is the kind of its open disruption, if that has yet to happen.
	prepared Kind
}

// due reports whether the pod has an update ahead of it that nothing rules out.
func (c *candidate) due() bool {
	return c.member.Method == rollout.InPlace || c.member.Method == rollout.Recreate
}

func (c *candidate) blocked(reason, message string) rollout.Method {
	c.hold = &plan.Finding{Severity: plan.Blocked, Subject: c.Entry, Reason: reason, Message: message}
	return rollout.Blocked
}

// Member describes a pod to package rollout.
func Member(pod Pod) rollout.Member {
	m, err := rollout.FromPod(pod.Pod, pod.revisionLabel())
	if err != nil {
		labelled := *pod.Pod
		labelled.Labels = map[string]string{appsv1.ControllerRevisionHashLabelKey: unlabelled}
		m, _ = rollout.FromPod(&labelled, "")
	}
	m.UID = cmp.Or(m.UID, types.UID(m.Name)) // package rollout requires one
	return m
}

func assess(ro *Rollout, c *candidate) {
	m := c.member
	*m = Member(c.Pod)
	c.ready, c.cannotRun = m.Ready, m.Broken
	if ro.Rank != nil {
		c.rank = ro.Rank(c.Pod.Pod)
	}
	if ro.Strategy.Partition == 0 { // under a partition the ordinals are the only order
		m.Rank = c.rank
	}
	// A pod that a disruption of ours brought and that has never been ready has cost its share of the budget already.
	if !m.Ready && m.InFlight == nil && isSuccessor(&ro.State, c) {
		m.Broken = true
	}
	if ro.Resize.NeverRecreate {
		m.Broken = false
	}
	spared, restart := Spares(&ro.Strategy, c.Ordinal), ro.Controller.Restart(c.Pod)
	switch {
	case m.Terminating, m.Stopped:
	case m.InFlight == nil && !m.Broken && ro.Controller.Leaves(c.Ordinal):
		m.Revision = ro.Update // it is not worth an update, and must not hold up those of others
	case restart != "" && !spared && m.InFlight == nil:
		m.Revision, m.Method, c.cause = toRestart, rollout.Recreate, restart
		if ro.Resize.NeverRecreate {
			m.Method = c.blocked(string(rollout.ReasonBlocked), "it has to be replaced, and the operator deletes no pod. "+restart+" "+deleteByHand)
		}
	case m.Revision == ro.Update && m.InFlight == nil:
	case spared && m.Revision != ro.Update && m.InFlight == nil:
		m.Method = rollout.Blocked // it is to stay, so its revision is not read and nothing is in its way
	default:
		if m.Method = method(ro, c); spared && m.Revision != ro.Update && strays(ro, m) {
			endResize(ro, c)
		}
	}
}

const deleteByHand = "Delete the pod when that is safe"

func isSuccessor(s *State, c *candidate) bool {
	open := s.Open(c.Name)
	return open != nil && open.UID != c.UID && open.Kind != Remove ||
		slices.ContainsFunc(s.Replaced, func(r Replaced) bool { return r.Name == c.Name && r.UID != c.UID })
}

// strays reports whether a resize in flight will not bring its pod to the update revision.
func strays(ro *Rollout, m *rollout.Member) bool {
	return m.InFlight.Target != ro.Update || m.Method == rollout.Recreate
}

// endResize ends the resize of a pod that the strategy has come to spare: at the revision that it was heading for, or
// else at its own. It would otherwise stay in flight for good, or get an update that it is not to have.
func endResize(ro *Rollout, c *candidate) {
	m := c.member
	if !redirect(ro, c, m.InFlight.Target) && !redirect(ro, c, m.Revision) {
		if m.Method != rollout.Blocked {
			m.Method = c.blocked(string(rollout.ReasonBlocked), "its resize can be neither finished nor taken back, and the update "+
				"strategy leaves it as it is. "+deleteByHand)
		}
	} else if ro.Strategy.OnDelete {
		// Package rollout lets only a resize to the update revision go on. Package resize sees to the soak.
		m.InFlight = &rollout.InFlight{Target: ro.Update, Began: m.InFlight.Began}
	}
}

// redirect gives a resize in flight another revision to end at, if it can get there in place.
func redirect(ro *Rollout, c *candidate, revision string) bool {
	if c.resize == nil || c.resize.From == nil || revision == "" {
		return false
	}
	other := *c.resize
	if other.To, _ = ro.Controller.Template(revision); other.To == nil {
		return false
	}
	other.Revision, other.Policy = revision, PolicyFor(ro.Resize, c.Pod, other.From, other.To)
	if step, err := resize.Next(other); err != nil || step.Action == resize.NeedsRecreate || step.Action == resize.Blocked {
		return false
	}
	c.resize, c.hold, c.member.Method = &other, nil, rollout.InPlace
	return true
}

// method asks package resize about a pod, and blocks it wherever a replacement would rest on a guess.
func method(ro *Rollout, c *candidate) rollout.Method {
	revision := c.member.Revision
	to, toLost := ro.Controller.Template(ro.Update)
	from, lost := (*corev1.PodTemplateSpec)(nil), true
	if revision != unlabelled {
		from, lost = ro.Controller.Template(revision)
	}
	switch {
	case to == nil && toLost:
		return c.blocked(ReasonRevisionLost, fmt.Sprintf("it is to get revision %s, which is gone or cannot be read. "+
			"Delete what is left of that ControllerRevision, to have it made again", ro.Update))
	case to == nil, from == nil && !lost:
		ro.unread = true
		return rollout.Blocked
	case from == nil && (!ro.ReplaceLost || ro.Resize.NeverRecreate):
		return c.blocked(ReasonRevisionLost, fmt.Sprintf("its revision %s is gone or cannot be read, so nothing says whether it is "+
			"outdated. %s", revision, deleteByHand))
	case revision == unlabelled:
		return rollout.Recreate
	}
	c.resize = &resize.Request{
		Pod: c.Pod.Pod, From: from, FromLost: lost, To: to, Revision: ro.Update, Policy: PolicyFor(ro.Resize, c.Pod, from, to), Now: ro.plan.View.Now,
	}
	switch finding, err := resize.Next(*c.resize); {
	case err != nil:
		return c.blocked(string(resize.ReasonInvalidTarget), err.Error())
	case finding.Action == resize.Blocked:
		return c.blocked(string(finding.Reason), finding.Message)
	case finding.Action != resize.NeedsRecreate:
		return rollout.InPlace
	case finding.Reason == resize.ReasonInfeasible && ro.Fits == nil:
		return c.blocked(string(finding.Reason), finding.Message+" Nothing says that another node could hold the pod, so it keeps running.")
	case finding.Reason == resize.ReasonInfeasible && !ro.Fits(c.Pod.Pod, newRequests(c.resize)):
		return c.blocked(string(finding.Reason), finding.Message+" No other node could hold the pod either, so it keeps running.")
	default:
		c.cause = finding.Message
		return rollout.Recreate
	}
}

// giveWay takes back the resize of a pod that is in flight out of turn, as after a second edit. Should it need
// replacing, it would wait for the pods above it while it holds the share of the budget that they need.
func giveWay(ro *Rollout) {
	waiting := false
	for i := range slices.Backward(ro.candidates) {
		switch c := &ro.candidates[i]; {
		case c.member.InFlight == nil:
			waiting = waiting || c.member.Revision != ro.Update && !c.member.Terminating
		case waiting && strays(ro, c.member):
			redirect(ro, c, c.member.Revision)
		}
	}
}

// PolicyFor fits the caller's policy to one pod and the templates that it goes between.
func PolicyFor(policy resize.Policy, pod Pod, from, to *corev1.PodTemplateSpec) resize.Policy {
	policy.RevisionLabel = pod.revisionLabel()
	switch {
	case from == nil:
	case slices.ContainsFunc(RestartKeys, func(key string) bool { return from.Annotations[key] != to.Annotations[key] }):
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
