package controllers

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// A progress is what came of one part of a sync.
type progress int8

const (
	blocked  progress = iota // the parts after it have to wait
	wrote                    // the step is over
	finished                 // it has nothing to do
)

// attempt is the progress of a write that the rest of the sync depends on.
func attempt(changed bool) progress {
	if changed {
		return wrote
	}
	return blocked
}

// A statefulSet is one sync of a StatefulSet.
type statefulSet struct {
	*appsv1.StatefulSet
	client     *client
	history    history
	pods       map[int]*corev1.Pod // by ordinal
	start, end int                 // the ordinals that are wanted; end is not among them
	ordered    bool
}

func syncStatefulSet(c *client, set *appsv1.StatefulSet) bool {
	h, changed := syncHistory(c, set)
	if changed || h.update == nil {
		return changed
	}
	pods, changed := adopt(c, set, func(pod *corev1.Pod) bool {
		return ordinalOf(set, pod) >= 0 && apiserver.Selects(set.Spec.Selector, pod.Labels)
	})
	if changed {
		return true
	}
	s := &statefulSet{StatefulSet: set, client: c, history: h, pods: map[int]*corev1.Pod{}, ordered: set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement}
	s.start = int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	s.end = s.start + int(*set.Spec.Replicas)
	for _, pod := range pods {
		s.pods[ordinalOf(set, pod)] = pod
	}
	return set.DeletionTimestamp == nil && s.syncPods() == wrote || s.syncStatus() || truncateHistory(c, set, h, pods)
}

// ordinalOf is negative for a pod whose name is not one of the set's.
func ordinalOf(set *appsv1.StatefulSet, pod *corev1.Pod) int {
	digits, named := strings.CutPrefix(pod.Name, set.Name+"-")
	if ordinal, err := strconv.Atoi(digits); named && err == nil {
		return ordinal
	}
	return -1
}

func (s *statefulSet) syncPods() progress {
	result := finished
	for ordinal := s.start; ordinal < s.end; ordinal++ {
		switch p := s.syncReplica(ordinal); {
		case p == wrote, p == blocked && s.ordered:
			return p
		case p == blocked:
			result = blocked
		}
	}
	if result == finished {
		result = s.scaleDown()
	}
	if result == finished && s.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		result = s.roll()
	}
	return result
}

func (s *statefulSet) syncReplica(ordinal int) progress {
	pod := s.pods[ordinal]
	switch {
	case pod == nil:
		pod = s.newPod(ordinal)
		if p := s.createClaims(pod); p != finished {
			return p
		}
		return attempt(s.client.create(pod))
	case apiserver.Ended(pod):
		return attempt(pod.DeletionTimestamp == nil && s.client.delete(pod))
	case pod.Status.Phase == corev1.PodPending:
		// Kubernetes gives a new pod's claims their owners in the sync that creates it.
		if s.createClaims(pod) == wrote || s.syncClaimOwners(pod, false) == wrote {
			return wrote
		}
	}
	switch {
	case s.ordered && !s.isHealthy(pod):
		return blocked
	case !s.mountsClaims(pod):
		// Kubernetes makes the claims, and then tries to add volumes to the pod, which the server refuses.
		return attempt(s.createClaims(pod) == wrote)
	case pod.Labels[appsv1.StatefulSetPodNameLabel] != pod.Name:
		return attempt(update(s.client, pod, "", func(p *corev1.Pod) { p.Labels = labels.Merge(p.Labels, identityLabels(p.Name, ordinal)) }))
	}
	return s.syncClaimOwners(pod, false)
}

func (s *statefulSet) isHealthy(pod *corev1.Pod) (healthy bool) {
	return pod.DeletionTimestamp == nil && s.client.isAvailable(pod, s.Spec.MinReadySeconds)
}

func (s *statefulSet) scaleDown() progress {
	condemned := slices.DeleteFunc(slices.Sorted(maps.Keys(s.pods)), func(ordinal int) bool { return s.start <= ordinal && ordinal < s.end })
	for _, ordinal := range condemned {
		if p := s.syncClaimOwners(s.pods[ordinal], true); p != finished {
			return p
		}
	}
	firstUnhealthy := slices.IndexFunc(condemned, func(ordinal int) bool { return !s.isHealthy(s.pods[ordinal]) })
	for i, ordinal := range slices.Backward(condemned) {
		switch pod := s.pods[ordinal]; {
		case s.ordered && (pod.DeletionTimestamp != nil || !s.isHealthy(pod) && i != firstUnhealthy):
			return blocked
		case pod.DeletionTimestamp == nil:
			return attempt(s.client.delete(pod))
		}
	}
	return finished
}

func (s *statefulSet) roll() progress {
	lowest := s.start
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		lowest += max(int(*rolling.Partition), 0)
	}
	for ordinal := s.end - 1; ordinal >= lowest; ordinal-- {
		switch pod := s.pods[ordinal]; {
		case revisionOf(pod) != s.history.update.Name && pod.DeletionTimestamp == nil:
			return attempt(s.client.delete(pod))
		case !s.isHealthy(pod):
			return blocked
		}
	}
	return finished
}

func (s *statefulSet) newPod(ordinal int) *corev1.Pod {
	spared := 0
	if strategy := s.Spec.UpdateStrategy; strategy.RollingUpdate != nil {
		spared = int(*strategy.RollingUpdate.Partition)
	} else if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
		spared = int(s.Status.CurrentReplicas)
	}
	revision := s.history.update
	if ordinal < s.start+spared {
		revision = s.history.current
	}
	pod := podFrom(s.StatefulSet, templateOf(revision))
	pod.Name = s.Name + "-" + strconv.Itoa(ordinal)
	pod.Labels = labels.Merge(pod.Labels, identityLabels(pod.Name, ordinal))
	pod.Labels[appsv1.StatefulSetRevisionLabel] = revision.Name
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, s.Spec.ServiceName
	var claims []corev1.Volume
	for _, template := range s.Spec.VolumeClaimTemplates {
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
		claims = append(claims, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: template.Name + "-" + pod.Name},
		}})
	}
	pod.Spec.Volumes = append(claims, pod.Spec.Volumes...)
	return pod
}

func identityLabels(name string, ordinal int) labels.Set {
	return labels.Set{appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: strconv.Itoa(ordinal)}
}

func (s *statefulSet) syncStatus() bool {
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: s.Generation, CurrentRevision: s.history.current.Name, UpdateRevision: s.history.update.Name,
		CollisionCount: ptr.To[int32](0), Conditions: s.Status.Conditions,
	}
	for _, pod := range s.pods {
		status.Replicas++
		status.ReadyReplicas += count(apiserver.Ready(pod))
		status.AvailableReplicas += count(s.client.isAvailable(pod, s.Spec.MinReadySeconds))
		status.CurrentReplicas += count(pod.DeletionTimestamp == nil && revisionOf(pod) == status.CurrentRevision)
		status.UpdatedReplicas += count(pod.DeletionTimestamp == nil && revisionOf(pod) == status.UpdateRevision)
	}
	// Under OnDelete the current revision stays behind for good.
	if s.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && min(status.UpdatedReplicas, status.ReadyReplicas) >= *s.Spec.Replicas {
		status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, status.UpdatedReplicas
	}
	return !same(status, s.Status) && update(s.client, s.StatefulSet, "status", func(set *appsv1.StatefulSet) { set.Status = status })
}
