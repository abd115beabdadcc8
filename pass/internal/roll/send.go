package roll

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// Send makes the writes of one step of the plan. Creating a pod is left to the caller.
func (ro *Rollout) Send(step rollout.Step) {
	switch step.Action {
	case rollout.UpdateInPlace:
		ro.resize(ro.pods[step.Name])
	case rollout.Delete:
		ro.delete(ro.pods[step.Name], step)
	case rollout.Create, rollout.Wait:
	}
}

func (ro *Rollout) resize(a *assessed) {
	last, err := resize.Run(*a.resize, func(step resize.Step) (*corev1.Pod, error) {
		stored, message := Target(a.pod.Namespace, a.pod.Name), "Pod "+a.pod.Name+": "+step.Message
		answer := ro.journal.Try(pass.Call{
			Verb: pass.Patch, Object: stored, Subresource: step.Subresource, Patch: step.Patch, PatchType: step.PatchType,
			Reason: string(step.Reason), Message: message,
		})
		switch {
		case answer.Verdict == journal.Failed:
			ro.journal.Note(answer) // any other failure is for package resize to read
		case answer.Verdict == journal.Done && stored.ResourceVersion == "" && stored.UID == "":
			return nil, errNoAnswer
		case answer.Verdict == journal.Done && step.EventType != "":
			ro.journal.Event(step.EventType, answer.Object, string(step.Reason), message)
		}
		return stored, answer.Err
	})
	switch {
	case err != nil:
		ro.problem(a.pod, string(resize.ReasonInvalidTarget), err.Error())
	case last.Action == resize.NeedsRecreate:
		ro.journal.Requeue(journal.AfterStale) // the next plan decides
	case last.EventType == corev1.EventTypeWarning && last.Reason != resize.ReasonTransient:
		ro.problem(a.pod, string(last.Reason), last.Message)
	}
	ro.journal.Requeue(last.RequeueAfter)
}

// errNoAnswer ends a resize under a Send that only records, as in a unit test.
var errNoAnswer = errors.New("the patch had no answer")

func (ro *Rollout) delete(a *assessed, step rollout.Step) {
	answer := ro.journal.Send(pass.Call{
		Verb: pass.Delete, Object: Target(a.pod.Namespace, a.pod.Name), Preconditions: Guard(a.pod),
		Reason: string(step.Reason), Message: strings.TrimSpace("Pod " + step.Message + " " + a.cause),
	})
	if answer.Verdict == journal.Refused || answer.Verdict == journal.Invalid {
		ro.journal.NotReady(answer.Reason, answer.Message)
	}
}
