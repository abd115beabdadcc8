package sts

// This file keeps pods from being replaced for what a policy has added to the template, when the pass wrote the set for
// another reason. Such a value reaches a pod the next time that it is made, as one does that a policy adds to pods.

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/canon"
	"github.com/reconcilekit/reconcilekit/internal/poddefaults"
	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

// Shape is the digest of a template, apart from its resources and the annotations that ask for a restart.
func Shape(template *corev1.PodTemplateSpec) string {
	bare := withSizesOf(template, &corev1.PodTemplateSpec{})
	poddefaults.Apply(&bare.Spec)
	meaning, _ := canon.Bytes(bare) // a pod template always has some. Unlike its JSON, they stay the same with a newer k8s.io/api.
	return digest.Of("", string(meaning))
}

// withSizesOf returns a copy of a template that has those parts from another. A container that only it has keeps none.
func withSizesOf(template, other *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	mixed := template.DeepCopy()
	mixed.Spec.Resources = other.Spec.Resources
	for container := range podtotal.Containers(&mixed.Spec) {
		container.Resources = corev1.ResourceRequirements{}
		if theirs := containerNamed(&other.Spec, container.Name); theirs != nil {
			container.Resources = theirs.Resources
		}
	}
	for _, key := range roll.RestartKeys {
		object.Annotate(mixed, key, other.Annotations[key])
	}
	return mixed
}

// NoteSame notes that two templates differ only by what admission has added.
func (m *Memory) NoteSame(before, after *corev1.PodTemplateSpec) {
	switch from, to := Shape(before), Shape(after); {
	case from == to:
	case !slices.Contains(m.SameTemplates, from):
		m.SameTemplates = []string{from, to}
	case !slices.Contains(m.SameTemplates, to):
		m.SameTemplates = append(slices.Clone(m.SameTemplates), to)
	}
}

// Equated returns the template that a pod comes from as if admission had added to it what it has added to the other.
func (m *Memory) Equated(from, to *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	if len(m.SameTemplates) == 0 || from == nil || to == nil || !slices.Contains(m.SameTemplates, Shape(from)) || !slices.Contains(m.SameTemplates, Shape(to)) {
		return from
	}
	equated := withSizesOf(to, from)
	for container := range podtotal.Containers(&equated.Spec) {
		if added := containerNamed(&from.Spec, container.Name) == nil; added {
			container.Resources = containerNamed(&to.Spec, container.Name).Resources
		}
	}
	return equated
}

func containerNamed(spec *corev1.PodSpec, name string) *corev1.Container {
	for container := range podtotal.Containers(spec) {
		if container.Name == name {
			return container
		}
	}
	return nil
}
