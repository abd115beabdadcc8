package children

// This file finds a workload's pod template, and whether all its pods are from that.

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

// typedTemplate points to the pod template that a typed workload has in its own struct, or is nil.
func typedTemplate(o pass.Object) *corev1.PodTemplateSpec {
	switch o := o.(type) {
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.ReplicaSet:
		return &o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template
	case *batchv1.Job:
		return &o.Spec.Template
	}
	return nil
}

// templateOf returns an object's pod template, to read, or nil if it has none.
func templateOf(kind *observe.Kind, o pass.Object) (*corev1.PodTemplateSpec, error) {
	path := object.TemplatePath(kind)
	if path == nil {
		return nil, nil
	}
	if template := typedTemplate(o); template != nil {
		return template, nil
	}
	var part any
	if loose, ok := o.(*unstructured.Unstructured); ok {
		part, _, _ = unstructured.NestedFieldNoCopy(loose.Object, path...)
	}
	if part == nil { // a Go type is in the way, or there is none
		content, err := observe.Content(o)
		if err != nil {
			return nil, err
		}
		part, _, _ = unstructured.NestedFieldNoCopy(content, path...)
	}
	template := &corev1.PodTemplateSpec{}
	if err := observe.Recode(part, template); kind.Builtin {
		return template, err
	} else if err != nil || len(template.Spec.Containers) == 0 {
		return nil, nil // a custom resource's template of something else
	}
	return template, nil
}

// counts has the fields of any workload's status that tell of pods from an earlier template.
type counts struct {
	ObservedGeneration     int64 `json:"observedGeneration"`
	Replicas               int64 `json:"replicas"`
	UpdatedReplicas        int64 `json:"updatedReplicas"`
	TerminatingReplicas    int64 `json:"terminatingReplicas"`
	CurrentNumberScheduled int64 `json:"currentNumberScheduled"`
	UpdatedNumberScheduled int64 `json:"updatedNumberScheduled"`
}

// hasEarlierPods reports whether a workload may have pods that its template no longer describes.
func hasEarlierPods(e *observe.Entry) bool {
	content, err := observe.Content(e.Object)
	if err != nil {
		return true
	}
	edited := e.Object.GetGeneration() > 1
	switch e.Kind.Name {
	case object.Pod, object.Job:
		return false
	case object.CronJob:
		active, _, _ := unstructured.NestedSlice(content, "status", "active")
		return edited && len(active) > 0
	}
	if !e.Kind.Builtin {
		status, err := health.Of(e.Object)
		return err != nil || edited && status.State != health.Healthy && status.State != health.Unknown
	}
	var n counts
	if observe.Recode(content["status"], &n) != nil || edited && (n.ObservedGeneration < e.Object.GetGeneration() || n.TerminatingReplicas > 0) {
		return true
	}
	if e.Kind.Name == object.ReplicaSet || e.Kind.Name == object.Replication {
		return edited && n.Replicas > 0 // they replace no pod, and do not count the outdated ones
	}
	return n.UpdatedReplicas < n.Replicas || n.UpdatedNumberScheduled < n.CurrentNumberScheduled
}

// hasFinished reports whether a Job or a Pod will start no container again.
func hasFinished(e *observe.Entry) bool {
	if e.Kind.Name != object.Job && e.Kind.Name != object.Pod {
		return false
	}
	status, _ := health.Of(e.Object)
	return slices.Contains([]string{"Complete", "JobFailed", "Succeeded", "PodFailed"}, status.Reason)
}
