package health

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// pods are a workload's counts.
type pods struct {
	wanted, existing, available, terminating int32
	updated, toUpdate                        int32 // toUpdate is less than wanted where the strategy leaves pods alone
}

func (p pods) status() Status {
	switch {
	case p.updated < p.toUpdate:
		return progressing("Updating", "%d of %d pods are up to date", p.updated, p.toUpdate)
	case p.existing > p.wanted:
		return progressing("ScalingDown", "it has %d pods, and should have %d", p.existing, p.wanted)
	case p.available < p.wanted:
		return progressing("Unavailable", "%d of %d pods are available", p.available, p.wanted)
	case p.terminating > 0: // on a dead node that takes for ever
		return Status{Healthy, ReasonTerminatingPods, fmt.Sprintf("all pods are up to date and available, and %d old ones are terminating", p.terminating)}
	case p.updated < p.wanted:
		return Status{Healthy, ReasonOutdatedPods, fmt.Sprintf(
			"all pods are available, and its update strategy leaves %d of %d outdated", p.wanted-p.updated, p.wanted)}
	}
	return Status{Healthy, "Available", "all pods are up to date and available"}
}

func deployment(d *appsv1.Deployment) Status {
	if d.Status.ObservedGeneration < d.Generation {
		return notObserved(d.Generation)
	}
	if d.Spec.Paused {
		return Status{Suspended, "Paused", "its rollout is paused"}
	}
	wanted := ptr.Deref(d.Spec.Replicas, 1)
	status := pods{
		wanted: wanted, existing: d.Status.Replicas, available: d.Status.AvailableReplicas,
		terminating: ptr.Deref(d.Status.TerminatingReplicas, 0), updated: d.Status.UpdatedReplicas, toUpdate: wanted,
	}.status()
	for _, c := range d.Status.Conditions {
		switch {
		case c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded":
			return Status{Failed, c.Reason, explain("its rollout has passed its deadline", c.Message)}
		case c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue && status.State != Healthy:
			status.Message = explain(status.Message, c.Message)
		}
	}
	return status
}

func statefulSet(s *appsv1.StatefulSet) Status {
	if s.Status.ObservedGeneration < s.Generation {
		return notObserved(s.Generation)
	}
	wanted := ptr.Deref(s.Spec.Replicas, 1)
	counts := pods{wanted: wanted, existing: s.Status.Replicas, available: s.Status.ReadyReplicas, updated: s.Status.UpdatedReplicas, toUpdate: wanted}
	if s.Spec.MinReadySeconds > 0 {
		counts.available = s.Status.AvailableReplicas
	}
	if strategy := s.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		counts.toUpdate = 0
	} else if strategy.RollingUpdate != nil {
		counts.toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	status := counts.status()
	// Only a whole rolling update ends with the controller making the two revisions one.
	if status.State == Healthy && wanted > 0 && counts.toUpdate == wanted && s.Status.CurrentRevision != s.Status.UpdateRevision {
		return progressing("Updating", "the rollout of revision %s has not ended", s.Status.UpdateRevision)
	}
	return status
}

// daemonSet passes over misscheduled pods: those on a node with a new NoSchedule taint stay for good.
func daemonSet(d *appsv1.DaemonSet) Status {
	if d.Status.ObservedGeneration < d.Generation {
		return notObserved(d.Generation)
	}
	wanted := d.Status.DesiredNumberScheduled
	if wanted == 0 && d.Status.ObservedGeneration == 0 { // a fake client gives no generation
		return progressing(ReasonUnobserved, "its controller has not counted its nodes yet")
	}
	counts := pods{
		wanted: wanted, existing: d.Status.CurrentNumberScheduled, available: d.Status.NumberAvailable,
		updated: d.Status.UpdatedNumberScheduled, toUpdate: wanted,
	}
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		counts.toUpdate = 0
	}
	return counts.status()
}

func replicaSet(r *appsv1.ReplicaSet) Status {
	if r.Status.ObservedGeneration < r.Generation {
		return notObserved(r.Generation)
	}
	for _, c := range r.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			return replicaFailure(c.Message)
		}
	}
	wanted := ptr.Deref(r.Spec.Replicas, 1)
	return pods{
		wanted: wanted, existing: r.Status.Replicas, available: r.Status.AvailableReplicas,
		terminating: ptr.Deref(r.Status.TerminatingReplicas, 0), updated: wanted,
	}.status()
}

func replicationController(r *corev1.ReplicationController) Status {
	if r.Status.ObservedGeneration < r.Generation {
		return notObserved(r.Generation)
	}
	for _, c := range r.Status.Conditions {
		if c.Type == corev1.ReplicationControllerReplicaFailure && c.Status == corev1.ConditionTrue {
			return replicaFailure(c.Message)
		}
	}
	wanted := ptr.Deref(r.Spec.Replicas, 1)
	return pods{wanted: wanted, existing: r.Status.Replicas, available: r.Status.AvailableReplicas, updated: wanted}.status()
}

func replicaFailure(message string) Status {
	return Status{Failed, "ReplicaFailure", explain("a pod cannot be created or deleted", message)}
}

func job(j *batchv1.Job) Status {
	for _, c := range j.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return Status{Healthy, "Complete", "it has completed"}
		case c.Type == batchv1.JobFailed, c.Type == batchv1.JobFailureTarget:
			return Status{Failed, "JobFailed", explain("it has failed", c.Reason, c.Message)}
		}
	}
	if ptr.Deref(j.Spec.Suspend, false) {
		return suspended
	}
	return progressing("Running", "it has not finished: %d pods are active, %d have succeeded and %d have failed",
		j.Status.Active, j.Status.Succeeded, j.Status.Failed)
}

// cronJob does not ask how the last run went: its status does not say, and a schedule is all that it was asked for.
func cronJob(c *batchv1.CronJob) Status {
	if ptr.Deref(c.Spec.Suspend, false) {
		return suspended
	}
	return exists
}
