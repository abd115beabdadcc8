package object

// This file makes a Job run once, and never beside its predecessor.

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// ReasonStopping is the reason of a Job whose pods are ended before it is deleted.
const ReasonStopping = "Stopping"

var removeTTL = specdiff.Exact("spec.ttlSecondsAfterFinished")

// written returns desired as it is sent. A Job goes without its TTL, since it would be made again once that had removed it.
func written(s *Spec, desired pass.Object) pass.Object {
	if s.Entry.Kind.Name != Job {
		return desired
	}
	if job, typed := desired.(*batchv1.Job); typed {
		without := *job
		without.Spec.TTLSecondsAfterFinished = nil
		return &without
	}
	content, err := observe.Content(desired)
	if err != nil {
		return desired // specdiff names the fault
	}
	unstructured.RemoveNestedField(content, "spec", "ttlSecondsAfterFinished")
	return &unstructured.Unstructured{Object: content}
}

// MayHavePods reports whether an object is a Job that has pods, or that has started and may get more.
func MayHavePods(e *observe.Entry) bool {
	if e.Kind.Name != Job {
		return false
	}
	job := observe.As[batchv1.Job](e)
	if job == nil {
		return e.Exists()
	}
	atRest := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		ended := c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed
		return c.Status == corev1.ConditionTrue && (ended || c.Type == batchv1.JobSuspended && ptr.Deref(job.Spec.Suspend, false))
	})
	// Only a suspension of the pass's own may be news to the Job controller.
	atRest = atRest || ptr.Deref(job.Spec.Suspend, false) && job.Annotations[stoppedAnnotation] == ""
	return job.Status.Active > 0 || ptr.Deref(job.Status.Terminating, 0) > 0 || job.Status.StartTime != nil && !atRest
}

// hasStopped reports whether the target of a deletion has no pods, if it is a Job, and otherwise plans to end them. A
// deletion would remove the Job first, and leave nothing that tells when its pods are gone.
func hasStopped(p *plan.Plan, deletion plan.Step) bool {
	e := deletion.Target
	if !MayHavePods(e) {
		return true
	}
	if !p.Need(e) {
		return false
	}
	if job := observe.As[batchv1.Job](e); job != nil && !ptr.Deref(job.Spec.Suspend, false) {
		type content = map[string]any
		patch := content{
			"metadata": content{"resourceVersion": job.ResourceVersion, "annotations": content{stoppedAnnotation: "1"}},
			"spec":     content{"suspend": true},
		}
		p.Do(plan.Step{Target: e, Name: "stop", RestsOn: deletion.RestsOn, Owner: deletion.Owner, Event: corev1.EventTypeNormal, Call: pass.Call{
			Verb: pass.Patch, PatchType: types.MergePatchType, Patch: observe.JSON(patch),
			Reason: ReasonStopping, Message: "suspended " + e.String() + ", so that its pods are gone before it is deleted",
		}})
	}
	p.Wait(e, ReasonStopping, "it is deleted once its pods have ended", plan.Poll/2)
	return false
}

// resume lets the caller's own copy of a Job go on that was stopped for a deletion which is no longer wanted.
func resume(s *Spec, own pass.Object) {
	if own.GetAnnotations()[stoppedAnnotation] == "" {
		return
	}
	Annotate(own, stoppedAnnotation, "")
	if desired, err := observe.Convert[batchv1.Job](s.Desired); err != nil || ptr.Deref(desired.Spec.Suspend, false) {
		return
	}
	switch job := own.(type) {
	case *batchv1.Job:
		job.Spec.Suspend = ptr.To(false)
	case *unstructured.Unstructured:
		_ = unstructured.SetNestedField(job.Object, false, "spec", "suspend") // it has been read as a Job
	}
}
