package controllers

// This file has what the StatefulSet controller does about claims.

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

const deleteClaims = appsv1.DeletePersistentVolumeClaimRetentionPolicyType

func (s *statefulSet) claimOf(template string, pod *corev1.Pod) *corev1.PersistentVolumeClaim {
	return apiserver.Find[*corev1.PersistentVolumeClaim](s.client.store, s.Namespace, template+"-"+pod.Name)
}

func (s *statefulSet) mountsClaims(pod *corev1.Pod) (mounts bool) {
	return !slices.ContainsFunc(s.Spec.VolumeClaimTemplates, func(template corev1.PersistentVolumeClaim) bool {
		return !slices.Contains(claimNames(pod), template.Name+"-"+pod.Name)
	})
}

// createClaims is blocked by a claim that is being deleted, or that is about to go with an earlier pod of this name.
func (s *statefulSet) createClaims(pod *corev1.Pod) progress {
	ofEarlierPod := func(r metav1.OwnerReference) bool { return r.Kind == "Pod" && r.Name == pod.Name && r.UID != pod.UID }
	for _, template := range s.Spec.VolumeClaimTemplates {
		switch claim := s.claimOf(template.Name, pod); {
		case claim == nil:
			claim = template.DeepCopy()
			claim.Namespace, claim.Name = s.Namespace, template.Name+"-"+pod.Name
			claim.Labels = labels.Merge(claim.Labels, s.Spec.Selector.MatchLabels)
			return attempt(s.client.create(claim))
		case claim.DeletionTimestamp != nil,
			s.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled == deleteClaims && slices.ContainsFunc(claim.OwnerReferences, ofEarlierPod):
			return blocked
		}
	}
	return finished
}

// syncClaimOwners gives a pod's claims the owner that the retention policy calls for: the set, the pod or none.
func (s *statefulSet) syncClaimOwners(pod *corev1.Pod, condemned bool) progress {
	var wanted []metav1.OwnerReference
	if policy := s.Spec.PersistentVolumeClaimRetentionPolicy; condemned && policy.WhenScaled == deleteClaims {
		wanted = append(wanted, controllerReference(pod))
	} else if policy.WhenDeleted == deleteClaims {
		wanted = append(wanted, controllerReference(s.StatefulSet))
	}
	// A reference to an earlier set or pod of the same name is left for the garbage collector.
	isStale := func(r metav1.OwnerReference) bool {
		return r.Kind == s.Kind && r.Name == s.Name || r.Kind == pod.Kind && r.Name == pod.Name
	}
	for _, template := range s.Spec.VolumeClaimTemplates {
		claim := s.claimOf(template.Name, pod)
		if claim == nil {
			continue
		}
		references := without(claim.OwnerReferences, s.UID, pod.UID)
		if slices.ContainsFunc(references, isStale) {
			continue
		}
		if !slices.ContainsFunc(references, func(r metav1.OwnerReference) bool { return ptr.Deref(r.Controller, false) }) {
			references = append(references, wanted...)
		}
		if !slices.EqualFunc(references, claim.OwnerReferences, func(a, b metav1.OwnerReference) bool { return a.UID == b.UID }) {
			return attempt(update(s.client, claim, "", func(c *corev1.PersistentVolumeClaim) {
				c.OwnerReferences = append([]metav1.OwnerReference(nil), references...)
			}))
		}
	}
	return finished
}
