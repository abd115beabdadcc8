package roll

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/internal/refusal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
)

// tryNewPod says why the server would not make the pod that is to take old's place, or "". One dry run serves a pass.
func (ro *Rollout) tryNewPod(old *corev1.Pod) string {
	if ro.request.NewPod == nil {
		return ""
	}
	if ro.trial == nil {
		why := ro.dryRun(old)
		ro.trial = &why
	}
	return *ro.trial
}

func (ro *Rollout) dryRun(old *corev1.Pod) string {
	template, _ := ro.request.Template(ro.request.Update)
	answer := ro.journal.Try(pass.Call{
		Verb: pass.TryCreate, Object: ro.request.NewPod(old, template.DeepCopy()),
		Reason: "CheckTemplate", Message: "Pod " + old.Name + " is deleted only if the server would make its replacement.",
	})
	switch {
	// The name is the last thing that the server checks.
	case answer.Verdict == journal.Done, apierrors.IsAlreadyExists(answer.Err), makesRoom(old, refusal.Excess(answer.Err)):
		return ""
	case answer.Verdict == journal.Invalid, answer.Verdict == journal.Refused:
		ro.problem(old, ReasonTemplateRefused, "It keeps running, since the server refuses its replacement. "+answer.Message)
	default:
		ro.journal.Note(answer)
		ro.journal.NotReady(answer.Reason, answer.Message)
	}
	return "the server has not accepted its replacement in a dry run"
}

// makesRoom reports whether deleting the pod frees all that its replacement exceeds a quota by.
func makesRoom(pod *corev1.Pod, excess corev1.ResourceList) bool {
	requests, limits := podtotal.Requests(&pod.Spec), podtotal.Limits(&pod.Spec)
	for name, amount := range excess {
		freed := requests[corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix))]
		if limited, ok := strings.CutPrefix(string(name), "limits."); ok {
			freed = limits[corev1.ResourceName(limited)]
		} else if name == corev1.ResourcePods || name == "count/pods" {
			freed = *resource.NewQuantity(1, resource.DecimalSI)
		}
		if quantity.Cmp(amount, freed) > 0 {
			return false
		}
	}
	return len(excess) > 0
}
