package children

// This file decides what a child's findings and health mean for Ready and for the waves after it.

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/kept"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

const (
	// grace is how long a new child that shows no status holds its wave, for a controller to find it.
	grace = 30 * time.Second
	// unwatched is how soon to look again at what no watch of the owner's dependents tells of.
	unwatched = 30 * time.Second

	whyOwnerDeleting = "the owner is being deleted"
)

func waiting(reason, message string) ChildStatus {
	return ChildStatus{Status: health.Status{State: health.Progressing, Reason: reason, Message: message}}
}

// judge sets a child's status, and reports whether it holds the later waves.
func judge(r *run, c *child) (holdsWave bool) {
	e, worst := c.spec.Entry, plan.Worst(c.findings)
	c.judged = worst == nil && c.kept == nil
	switch {
	case worst != nil:
		*c.status = waiting(worst.Reason, worst.About(e))
		if worst.Severity == plan.Blocked || worst.Err != nil {
			c.status.State = health.Failed
		} else if e.Deleting() && worst.Reason == object.ReasonTerminating {
			c.status.State = health.Terminating
		}
		return true
	case c.kept != nil:
		*c.status = ChildStatus{Ready: true, Status: health.Status{State: health.Healthy, Reason: pass.ReasonReady}}
		return false
	}
	status := c.status
	readHealth(c)
	if status.Ready = status.State == health.Healthy; status.Ready {
		return false
	}
	if c.spec.Tie != object.Owned {
		lookAgain(c, unwatched)
	}
	switch {
	case c.AwaitStatus:
	case status.Reason == health.ReasonNoStatus, status.Reason == health.ReasonNoAddress && e.Kind.Name == object.Ingress:
		left := graceLeft(e, r.view.Now)
		if status.Ready = true; c.Wave < r.children[len(r.children)-1].Wave {
			lookAgain(c, left)
		}
		return left > 0
	case status.Reason == health.ReasonUnbound:
		return bindsAtOnce(r.view, e)
	case status.Reason == health.ReasonFileSystemResizePending:
		return false
	}
	return true
}

func lookAgain(c *child, after time.Duration) {
	c.findings = append(c.findings, plan.Finding{Subject: c.spec.Entry, Requeue: after})
}

// readHealth sets the status of a child that is as desired.
func readHealth(c *child) {
	e, status := c.spec.Entry, &c.status.Status
	var err error
	switch *status, err = health.Of(e.Object, c.Health...); {
	case err != nil:
		*status = health.Status{State: health.Unknown, Reason: health.ReasonUnreadable, Message: err.Error()}
	case status.Reason == health.ReasonUnreadable:
		status.Message += ". The operator can say what that means by a health.Rule in the child's Health"
	case status.State == health.Suspended && len(c.Health) == 0 && restsAsDesired(c):
		status.State = health.Healthy
	}
	// The answer to a write has the status from before it, which not every kind lets one tell.
	if status.State == health.Healthy && e.SpecChanged() && status.Reason != health.ReasonExists && object.TemplatePath(e.Kind) != nil {
		lookAgain(c, plan.Poll/2)
		*status = health.Status{State: health.Progressing, Reason: health.ReasonUnobserved, Message: "it has just been changed"}
	}
}

// restsAsDesired reports whether Desired itself suspends a child that has no work left undone by that, unlike a Job.
func restsAsDesired(c *child) bool {
	switch c.spec.Entry.Kind.Name {
	case object.CronJob:
		desired, err := observe.Convert[batchv1.CronJob](c.Desired)
		return err == nil && ptr.Deref(desired.Spec.Suspend, false)
	case object.Deployment:
		desired, err := observe.Convert[appsv1.Deployment](c.Desired)
		live := observe.As[appsv1.Deployment](c.spec.Entry)
		return err == nil && desired.Spec.Paused && live != nil && live.Status.AvailableReplicas >= ptr.Deref(live.Spec.Replicas, 1)
	}
	return false
}

func graceLeft(e *observe.Entry, now time.Time) time.Duration {
	created := e.Object.GetCreationTimestamp()
	if created.IsZero() || now.IsZero() {
		return 0
	}
	return min(grace, created.Add(grace).Sub(now))
}

// bindsAtOnce reports whether Live shows that a claim does not wait for its first consumer.
func bindsAtOnce(view *observe.View, e *observe.Entry) bool {
	claim := ptr.Deref(observe.As[corev1.PersistentVolumeClaim](e), corev1.PersistentVolumeClaim{})
	entry := view.Find(observe.Key{Kind: object.StorageClass, Name: ptr.Deref(claim.Spec.StorageClassName, "")})
	if entry == nil {
		return false
	}
	class := observe.As[storagev1.StorageClass](entry)
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer
}

// firstUnready goes by wave and then as listed. A child that only waits for another of its wave gives way to that one.
func firstUnready(r *run) (first *child) {
	waits := func(c *child) bool {
		return c.status.Reason == pass.ReasonWaiting || c.kept != nil && waitsForOthers[c.status.Reason]
	}
	for _, c := range r.children {
		if !c.status.Ready && (first == nil || c.Wave == first.Wave && !waits(c) && (c.index < first.index || waits(first))) {
			first = c
		}
	}
	return first
}

// waitsForOthers has the reasons with which a Keeper says that it is another's turn.
var waitsForOthers = map[string]bool{kept.ReasonGroup: true, "Order": true}

// outcomeOf adds the children's findings to those of pruning.
func outcomeOf(r *run, pruning []plan.Finding) (pass.Outcome, error) {
	var findings []plan.Finding
	for _, c := range r.children {
		findings = append(findings, c.findings...)
		if c.kept != nil {
			if summary := c.kept.Close(); c.status.Ready {
				c.status.Message = summary
			}
		}
	}
	reason, message := pass.ReasonReady, "all children are ready"
	switch first, worst := firstUnready(r), plan.Worst(pruning); {
	case r.view.Owner.Deleting():
		reason, message = pass.ReasonOwnerDeleting, whyOwnerDeleting
	case first != nil:
		if reason, message = first.status.Reason, first.spec.Entry.String()+": "+first.status.Message; first.judged {
			reason = first.status.State.String()
		}
	case worst != nil:
		reason, message = worst.Reason, worst.String()
	}
	outcome, err := r.x.Outcome(append(findings, pruning...), reason, message)
	outcome.Written = outcome.Written && !r.view.Owner.Deleting()
	return outcome, err
}
