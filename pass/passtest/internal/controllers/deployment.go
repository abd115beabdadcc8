package controllers

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// A deployment is one sync of a Deployment.
type deployment struct {
	*appsv1.Deployment
	client             *client
	all, old           []*appsv1.ReplicaSet
	current            *appsv1.ReplicaSet // nil until the template has one
	surge, unavailable int32
}

func syncDeployment(c *client, stored *appsv1.Deployment) bool {
	sets, changed := adopt(c, stored, selectedBy[*appsv1.ReplicaSet](stored.Spec.Selector))
	if changed {
		return true
	}
	d := &deployment{Deployment: stored, client: c, all: sets}
	for _, set := range sets {
		if c.encoded[set] == "" {
			template := set.Spec.Template.DeepCopy()
			delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
			c.encode(set, template)
		}
		if d.current == nil && c.encoded[set] == c.encode(stored, &stored.Spec.Template) {
			d.current = set
		} else {
			d.old = append(d.old, set)
		}
	}
	if rolling := stored.Spec.Strategy.RollingUpdate; rolling != nil {
		surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, int(*stored.Spec.Replicas), true) // what is no number counts as none
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, int(*stored.Spec.Replicas), false)
		d.surge, d.unavailable = int32(surge), max(int32(unavailable), count(surge == 0))
	}
	return stored.DeletionTimestamp == nil && d.roll() || d.syncStatus()
}

func (d *deployment) roll() bool {
	wanted := *d.Spec.Replicas
	active := slices.DeleteFunc(slices.Clone(d.all), func(set *appsv1.ReplicaSet) bool { return *set.Spec.Replicas == 0 })
	switch {
	case d.Spec.Paused:
		if len(active) == 0 && d.current != nil {
			return d.scale(d.current, wanted)
		}
		return len(active) == 1 && d.scale(active[0], wanted)
	case d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		if slices.ContainsFunc(d.old, func(set *appsv1.ReplicaSet) bool { return d.scale(set, 0) }) {
			return true
		}
		if slices.ContainsFunc(d.old, func(set *appsv1.ReplicaSet) bool { return len(dependentsOf(d.client, set)) > 0 }) {
			return false
		}
	}
	var total, have int32
	for _, set := range d.all {
		total += *set.Spec.Replicas
	}
	if d.current != nil {
		have = *d.current.Spec.Replicas
	}
	next := min(wanted, have+max(wanted+d.surge-total, 0))
	if d.current == nil {
		return d.client.create(d.newReplicaSet(next))
	}
	return d.scale(d.current, next) || d.scaleDownOld(total) || d.truncateHistory()
}

// scaleDownOld takes away old pods that are not available, and then as many others as the strategy can spare.
func (d *deployment) scaleDownOld(total int32) bool {
	needed := *d.Spec.Replicas - d.unavailable
	room := total - needed - max(*d.current.Spec.Replicas-d.current.Status.AvailableReplicas, 0)
	spare := -needed
	for _, set := range d.all {
		spare += min(set.Status.AvailableReplicas, *set.Spec.Replicas)
	}
	return room > 0 && slices.ContainsFunc(d.old, func(set *appsv1.ReplicaSet) bool {
		replicas := *set.Spec.Replicas
		return d.scale(set, replicas-min(replicas, room, max(replicas-set.Status.AvailableReplicas, spare, 0)))
	})
}

func (d *deployment) truncateHistory() bool {
	unused := slices.DeleteFunc(slices.Clone(d.old), func(set *appsv1.ReplicaSet) bool { return *set.Spec.Replicas+set.Status.Replicas > 0 })
	return len(unused) > max(int(*d.Spec.RevisionHistoryLimit), 0) && d.client.delete(unused[0])
}

func (d *deployment) scale(set *appsv1.ReplicaSet, replicas int32) bool {
	return *set.Spec.Replicas != replicas && update(d.client, set, "", func(s *appsv1.ReplicaSet) { s.Spec.Replicas = &replicas })
}

func (d *deployment) newReplicaSet(replicas int32) *appsv1.ReplicaSet {
	hash := d.client.hash(d.Deployment, &d.Spec.Template)
	for apiserver.Find[*appsv1.ReplicaSet](d.client.store, d.Namespace, d.Name+"-"+hash) != nil {
		hash += "x"
	}
	spec, unique := d.Spec.DeepCopy(), labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	spec.Template.Labels, spec.Selector.MatchLabels = labels.Merge(spec.Template.Labels, unique), labels.Merge(spec.Selector.MatchLabels, unique)
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: d.Namespace, Name: d.Name + "-" + hash, Labels: spec.Template.Labels, OwnerReferences: []metav1.OwnerReference{controllerReference(d.Deployment)},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template},
	}
}

func (d *deployment) syncStatus() bool {
	status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation}
	for _, set := range d.all {
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
		status.AvailableReplicas += set.Status.AvailableReplicas
		status.UnavailableReplicas += max(*set.Spec.Replicas-set.Status.AvailableReplicas, 0)
	}
	if d.current != nil {
		status.UpdatedReplicas = d.current.Status.Replicas
	}
	available := d.condition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable")
	if status.AvailableReplicas < *d.Spec.Replicas-d.unavailable {
		available = d.condition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable")
	}
	status.Conditions = []appsv1.DeploymentCondition{available, d.progressing(status)}
	return !same(status, d.Status) && update(d.client, d.Deployment, "status", func(o *appsv1.Deployment) { o.Status = status })
}

func (d *deployment) progressing(status appsv1.DeploymentStatus) appsv1.DeploymentCondition {
	const kind, complete = appsv1.DeploymentProgressing, "NewReplicaSetAvailable"
	before := d.Status
	before.Conditions = nil
	rolling := d.condition(kind, corev1.ConditionTrue, "ReplicaSetUpdated")
	wasComplete := slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == complete })
	wasExceeded := slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == kind && c.Status == corev1.ConditionFalse })
	switch wanted := *d.Spec.Replicas; {
	case d.Spec.Paused:
		return d.condition(kind, corev1.ConditionUnknown, "DeploymentPaused")
	case status.Replicas == status.UpdatedReplicas && (wasComplete || status.Replicas == wanted && status.AvailableReplicas == wanted):
		return d.condition(kind, corev1.ConditionTrue, complete)
	case !same(before, status):
		rolling.LastUpdateTime = d.client.now()
	case wasExceeded || d.client.reached(rolling.LastUpdateTime.Add(seconds(ptr.Deref(d.Spec.ProgressDeadlineSeconds, 0)))):
		return d.condition(kind, corev1.ConditionFalse, "ProgressDeadlineExceeded")
	}
	return rolling
}

// condition returns the stored condition if that says the same, so that its times stay.
func (d *deployment) condition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason string) appsv1.DeploymentCondition {
	for _, stored := range d.Status.Conditions {
		if stored.Type == kind && stored.Reason == reason {
			return stored
		}
	}
	return appsv1.DeploymentCondition{Type: kind, Status: status, Reason: reason, LastUpdateTime: d.client.now(), LastTransitionTime: d.client.now()}
}
