package controllerruntime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/rbac"
)

var noPass = pass.Join().Ready

// Report ends a reconcile, with the Outcome and the error of [Kit.Run] or a [pass.Join] of several:
//
//  1. It stores Ready in the owner's status.conditions, if those are metav1 conditions, and patches nothing else.
//  2. status may be nil. Otherwise it is called to set the rest of the owner's status, which is stored in the same write.
//     It is not called where no pass has run.
//  3. It records each Event, and each Problem when it appears.
//  4. It answers the queue. An error around [pass.ErrInvalid] becomes terminal.
//
// Your copy of the owner then has the new status and resourceVersion.
func (k *Kit) Report(ctx context.Context, owner client.Object, outcome pass.Outcome, failed error, status func()) (reconcile.Result, error) {
	if err := k.check(owner); err != nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	k.reported(outcome)
	ready, problems := outcome.Ready, slices.Clip(outcome.Problems)
	hasPassed := ready.Status != "" && ready.Reason != noPass.Reason
	// A Ready that was stored before the operator started counts its Problems, which were recorded then.
	wasStored := k.conditions.Holds(owner, ready)
	if ready.Reason == pass.ReasonInvalidRequest {
		problems = append(problems, pass.Problem{Reason: ready.Reason, Message: ready.Message})
	}

	var unstored error
	if isGone := owner.GetDeletionTimestamp() != nil && len(owner.GetFinalizers()) == 0; hasPassed && !isGone {
		ready.LastTransitionTime = metav1.NewTime(k.now())
		unstored = client.IgnoreNotFound(k.writer(k.send(ctx)).storeStatus(owner, ready, status))
	}
	if rule, missing := rbac.Missing(unstored); missing {
		unstored, problems = rule, append(problems, pass.Problem{Reason: ReasonMissingPermission, Message: rule.Error()})
	}

	for _, event := range outcome.Events {
		k.record(owner, event)
	}
	isComplete := hasPassed && failed == nil && unstored == nil && ready.Reason != pass.ReasonStale
	for _, problem := range k.memory.newProblems(owner, problems, wasStored && unstored == nil, isComplete) {
		k.record(owner, pass.Event{Type: corev1.EventTypeWarning, Object: problem.Object, Reason: problem.Reason, Message: problem.Message})
	}
	return answer(outcome, failed, unstored)
}

func (k *Kit) writer(send pass.Send) ownerWriter {
	return ownerWriter{send: send, manager: k.manager, kind: k.ownerKind, conditions: k.conditions}
}

// record names the related object, since Events that differ only in their message are folded into one.
func (k *Kit) record(owner client.Object, event pass.Event) {
	var related runtime.Object
	if event.Object.Kind != "" {
		related = &event.Object
	}
	k.recorder.Eventf(owner, related, event.Type, event.Reason, "Reconcile", "%s", event.Message)
}

// answer gives either an error or a time, since controller-runtime ignores the second beside the first.
func answer(outcome pass.Outcome, failed, unstored error) (reconcile.Result, error) {
	isTerminal := errors.Is(failed, pass.ErrInvalid)
	switch {
	case apierrors.IsConflict(unstored) && (failed == nil || isTerminal): // the cache is behind, which is routine
		return reconcile.Result{RequeueAfter: afterConflict}, nil
	case unstored != nil:
		return reconcile.Result{}, errors.Join(failed, fmt.Errorf("storing the owner's status: %w", unstored))
	case isTerminal:
		return reconcile.Result{}, reconcile.TerminalError(failed)
	case failed != nil:
		return reconcile.Result{}, failed
	}
	return reconcile.Result{RequeueAfter: outcome.RequeueAfter}, nil
}
