package controllers

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

func syncJob(c *client, job *batchv1.Job) bool {
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) {
			ttl := job.Spec.TTLSecondsAfterFinished
			return ttl != nil && job.DeletionTimestamp == nil && c.reached(condition.LastTransitionTime.Add(seconds(*ttl))) &&
				c.send(apiserver.Request{Call: pass.Call{Verb: pass.Delete, Object: job}, Foreground: true})
		}
	}
	pods, changed := adopt(c, job, selectedBy[*corev1.Pod](job.Spec.Selector))
	if changed {
		return true
	}
	status := countJobPods(job, pods)
	failed := status.Failed > *job.Spec.BackoffLimit
	wanted := min(*job.Spec.Parallelism, ptr.Deref(job.Spec.Completions, 0)-status.Succeeded)
	complete := wanted <= 0 && status.Succeeded >= ptr.Deref(job.Spec.Completions, 1)
	switch {
	case failed, *job.Spec.Suspend:
		wanted = 0
	case job.Spec.Completions == nil && status.Succeeded > 0:
		wanted = status.Active
	case job.Spec.Completions == nil:
		wanted = *job.Spec.Parallelism
	}
	if *job.Spec.PodReplacementPolicy == batchv1.Failed && wanted > status.Active {
		wanted = max(wanted-*status.Terminating, status.Active)
	}
	if job.DeletionTimestamp == nil && scalePods(c, slices.DeleteFunc(pods, isInactive), wanted, func() *corev1.Pod { return podFrom(job, &job.Spec.Template) }) {
		return true
	}
	setJobConditions(c, job, &status, failed, complete)
	return !same(status, job.Status) && update(c, job, "status", func(j *batchv1.Job) { j.Status = status })
}

func countJobPods(job *batchv1.Job, pods []*corev1.Pod) batchv1.JobStatus {
	var active, ready, terminating, succeeded, failed int32
	for _, pod := range pods {
		deleted := pod.DeletionTimestamp != nil
		active += count(!isInactive(pod))
		ready += count(!isInactive(pod) && apiserver.Ready(pod))
		terminating += count(deleted && !apiserver.Ended(pod))
		succeeded += count(!deleted && pod.Status.Phase == corev1.PodSucceeded)
		failed += count(!deleted && pod.Status.Phase == corev1.PodFailed)
	}
	status := *job.Status.DeepCopy()
	status.Active, status.Ready, status.Terminating = active, &ready, &terminating
	status.Succeeded, status.Failed = max(status.Succeeded, succeeded), max(status.Failed, failed)
	return status
}

func setJobConditions(c *client, job *batchv1.Job, status *batchv1.JobStatus, failed, complete bool) {
	set := func(kind batchv1.JobConditionType, holds bool, reason string) {
		condition := batchv1.JobCondition{Type: kind, Status: conditionStatus(holds), Reason: reason, LastProbeTime: c.now(), LastTransitionTime: c.now()}
		switch at := slices.IndexFunc(status.Conditions, func(other batchv1.JobCondition) bool { return other.Type == kind }); {
		case at < 0 && holds:
			status.Conditions = append(status.Conditions, condition)
		case at >= 0 && status.Conditions[at].Status != condition.Status:
			status.Conditions[at] = condition
		}
	}
	if status.StartTime == nil && !*job.Spec.Suspend {
		status.StartTime = ptr.To(c.now())
	}
	switch idle := status.Active+*status.Terminating == 0; {
	case failed:
		set(batchv1.JobFailureTarget, true, batchv1.JobReasonBackoffLimitExceeded)
		set(batchv1.JobFailed, idle, batchv1.JobReasonBackoffLimitExceeded)
	case complete && idle:
		set(batchv1.JobSuccessCriteriaMet, true, batchv1.JobReasonCompletionsReached)
		set(batchv1.JobComplete, true, batchv1.JobReasonCompletionsReached)
		status.CompletionTime = ptr.To(c.now())
	case *job.Spec.Suspend:
		set(batchv1.JobSuspended, true, "JobSuspended")
	default:
		set(batchv1.JobSuspended, false, "JobResumed")
	}
}
