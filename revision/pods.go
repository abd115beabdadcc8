package revision

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// podStamp is what every pod of an owner gets beside its template.
type podStamp struct {
	namespace, revisionLabel string
	labels                   map[string]string
	owner                    metav1.OwnerReference
}

func stampOf(h *History) podStamp {
	return podStamp{h.Namespace, h.RevisionLabel, maps.Clone(h.Labels), *metav1.NewControllerRef(h.Owner, h.OwnerKind)}
}

// PodTemplates returns the [PodTemplate] of each of r.Revisions by ID, ready to be compared with one another. One
// that cannot be read is left out, so that looking it up gives nil. [Result.Lost] says whether it is gone.
func (r Result) PodTemplates() map[string]*corev1.PodTemplateSpec {
	templates := make(map[string]*corev1.PodTemplateSpec, len(r.Revisions))
	for id, revision := range r.Revisions {
		if template, err := PodTemplate(revision); err == nil {
			templates[id] = template
		}
	}
	return templates
}

// NewPod returns the pod to create under a name, from the revision with that ID. That is not always the owner's
// template: a pod that a partition or a pause holds back is rebuilt from [Result.Current].
//
// The pod has the template as it was stored, without defaults. It is controlled by the owner, and labelled with
// [History.Labels] and the ID whatever the template says. A revision that is not among r.Revisions, or cannot be
// read, is [ErrUnreadable].
func (r Result) NewPod(name, id string) (*corev1.Pod, error) {
	var template corev1.PodTemplateSpec
	switch err := Decode(r.Revisions[id], &template); {
	case err != nil:
		return nil, err
	case name == "":
		return nil, badInput(field.Required(field.NewPath("name"), ""))
	case r.stamp.revisionLabel == "":
		return nil, badInput(field.Required(field.NewPath("Result"), "it must be one that Sync returned"))
	}
	labels := map[string]string{}
	maps.Copy(labels, template.Labels)
	maps.Copy(labels, r.stamp.labels)
	labels[r.stamp.revisionLabel] = id
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: r.stamp.namespace, Name: name, Labels: labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
		OwnerReferences: []metav1.OwnerReference{*r.stamp.owner.DeepCopy()},
	}}, nil
}
