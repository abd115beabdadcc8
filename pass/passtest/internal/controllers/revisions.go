package controllers

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// history is a StatefulSet's revisions, the oldest first. Update is nil if the server refuses to store it.
type history struct {
	all             []*appsv1.ControllerRevision
	current, update *appsv1.ControllerRevision
}

// syncHistory makes the set's template its newest revision.
func syncHistory(c *client, set *appsv1.StatefulSet) (h history, changed bool) {
	if h.all, changed = adopt(c, set, selectedBy[*appsv1.ControllerRevision](set.Spec.Selector)); changed {
		return h, true
	}
	slices.SortStableFunc(h.all, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	var newest int64
	for _, revision := range h.all {
		newest = revision.Revision
		if revision.Name == set.Status.CurrentRevision {
			h.current = revision
		}
		if c.encoded[revision] == "" {
			c.encode(revision, templateOf(revision))
		}
		if c.encoded[revision] == c.encode(set, &set.Spec.Template) {
			h.update = revision
		}
	}
	h.current = cmp.Or(h.current, h.update)
	switch {
	case set.DeletionTimestamp != nil:
		return h, false
	case h.update == nil:
		return h, c.create(newRevision(c, set, newest+1))
	case h.update != h.all[len(h.all)-1]:
		return h, update(c, h.update, "", func(r *appsv1.ControllerRevision) { r.Revision = newest + 1 })
	}
	return h, false
}

func newRevision(c *client, set *appsv1.StatefulSet, number int64) *appsv1.ControllerRevision {
	hash := c.hash(set, &set.Spec.Template)
	for apiserver.Find[*appsv1.ControllerRevision](c.store, set.Namespace, set.Name+"-"+hash) != nil {
		hash += "x"
	}
	// The data goes through a map, so that its keys are sorted and a patch of the revision leaves its bytes alone.
	var template map[string]any
	_ = json.Unmarshal([]byte(c.encode(set, &set.Spec.Template)), &template) // it has just been encoded
	template["$patch"] = "replace"
	data, _ := json.Marshal(map[string]any{"spec": map[string]any{"template": template}})
	return &appsv1.ControllerRevision{Revision: number, Data: runtime.RawExtension{Raw: data}, ObjectMeta: metav1.ObjectMeta{
		Namespace: set.Namespace, Name: set.Name + "-" + hash, OwnerReferences: []metav1.OwnerReference{controllerReference(set)},
		Labels: labels.Merge(set.Spec.Template.Labels, labels.Set{"controller.kubernetes.io/hash": hash}), Annotations: maps.Clone(set.Annotations),
	}}
}

// templateOf is empty for a damaged revision, so the server refuses a pod that is made from it.
func templateOf(revision *appsv1.ControllerRevision) *corev1.PodTemplateSpec {
	var set appsv1.StatefulSet
	_ = json.Unmarshal(revision.Data.Raw, &set)
	return &set.Spec.Template
}

// truncateHistory deletes the oldest of the revisions that nothing uses, if there are too many.
func truncateHistory(c *client, set *appsv1.StatefulSet, h history, pods []*corev1.Pod) bool {
	unused := slices.DeleteFunc(slices.Clone(h.all), func(r *appsv1.ControllerRevision) bool {
		return r == h.current || r == h.update || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return revisionOf(pod) == r.Name })
	})
	limit := int(*set.Spec.RevisionHistoryLimit)
	return limit >= 0 && len(unused) > limit && c.delete(unused[0])
}

func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }
