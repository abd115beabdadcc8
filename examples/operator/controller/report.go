package controller

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/revision"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// The server refuses an Event or a condition with a longer message.
const maxEventNote, maxConditionMessage = 1024, 32768

// problem is something that lasts, unlike an event. about may be nil.
type problem struct {
	about           runtime.Object
	reason, message string
}

func (p *setPass) problem(about client.Object, reason, message string) {
	if about != nil {
		message = about.GetName() + ": " + message
	}
	p.problems = append(p.problems, problem{about, reason, message})
}

// event records a decision on the set. Events that differ only in their message are folded into one, which
// naming the related object prevents.
func (p *setPass) event(related runtime.Object, eventType, reason, message string) {
	p.Recorder.Eventf(p.set, related, eventType, reason, "Reconcile", "%s", cut(message, maxEventNote))
}

func (p *setPass) reportPlan(ctx context.Context, history revision.Result, plan rollout.Plan) error {
	status := &p.set.Status
	status.ObservedGeneration, status.Pending = p.set.Generation, plan.Pending
	status.CurrentRevision, status.UpdateRevision = history.Current, history.Update
	status.Replicas, status.AvailableReplicas = plan.Status.Replicas, plan.Status.Available
	status.UpdatedReplicas, status.ResizingReplicas = plan.Status.Updated, plan.Status.InFlight

	finished := plan.Status.Complete && !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.RolledOut)
	meta.SetStatusCondition(&status.Conditions, condition(p.set, v1alpha1.RolledOut, plan.Status.Complete, string(plan.Reason), plan.Message))
	err := p.writeStatus(ctx)
	if err == nil && finished {
		p.event(nil, corev1.EventTypeNormal, string(plan.Reason), plan.Message)
	}
	return err
}

// reportProblems keeps the Degraded condition, and records an Event for each problem that it did not hold yet.
func (p *setPass) reportProblems(ctx context.Context) error {
	known, reason, lines := "", "Healthy", []string{}
	if before := meta.FindStatusCondition(p.stored.Conditions, v1alpha1.Degraded); before != nil {
		known = before.Message
	}
	for _, problem := range p.problems {
		reason, lines = p.problems[0].reason, append(lines, problem.message)
		if !strings.Contains(known, problem.message) {
			p.event(problem.about, corev1.EventTypeWarning, problem.reason, problem.message)
		}
	}
	meta.SetStatusCondition(&p.set.Status.Conditions, condition(p.set, v1alpha1.Degraded, len(lines) > 0, reason, strings.Join(lines, "\n")))
	return p.writeStatus(ctx)
}

// writeStatus writes only what is news. It fails if the set has changed since this pass read it.
func (p *setPass) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(&p.set.Status, p.stored) {
		return nil
	}
	err := p.Status().Update(ctx, p.set)
	if err != nil {
		p.stored.DeepCopyInto(&p.set.Status)
	}
	p.stored = p.set.Status.DeepCopy()
	return err
}

func condition(of client.Object, kind string, holds bool, reason, message string) metav1.Condition {
	c := metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, ObservedGeneration: of.GetGeneration(),
		Reason: reason, Message: cut(message, maxConditionMessage),
	}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

func cut(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
