package children

// This file knows what a workload's pods run on.

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

// templatePath is nil for a kind that has no pods.
func templatePath(k *kind) []string {
	if k.builtin {
		return templatePaths[k.GroupKind()]
	}
	return usualTemplatePath
}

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
func templateOf(o object) (*corev1.PodTemplateSpec, error) {
	path := templatePath(o.kind)
	if path == nil {
		return nil, nil
	}
	if template := typedTemplate(o.Object); template != nil {
		return template, nil
	}
	var part any
	if loose, ok := o.Object.(*unstructured.Unstructured); ok {
		part, _, _ = unstructured.NestedFieldNoCopy(loose.Object, path...)
	}
	if part == nil { // a Go type is in the way, or there is none
		content, err := contentOf(o.Object)
		if err != nil {
			return nil, err
		}
		part, _, _ = unstructured.NestedFieldNoCopy(content, path...)
	}
	template := &corev1.PodTemplateSpec{}
	if err := recode(part, template); o.kind.builtin {
		return template, err
	} else if err != nil || len(template.Spec.Containers) == 0 {
		return nil, nil // a custom resource's template of something else
	}
	return template, nil
}

// A use is a pod's reference to a ConfigMap, Secret or ServiceAccount.
type use struct {
	kind    schema.GroupKind
	name    string
	content bool     // a container sees what is in it
	keys    []string // of that content; none means all
}

func usesOf(spec *corev1.PodSpec) []use {
	uses := []use{{kind: serviceAccountKind, name: cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")}}
	for _, secret := range spec.ImagePullSecrets {
		uses = append(uses, use{kind: secretKind, name: secret.Name})
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, from := range container.EnvFrom {
			if ref := from.ConfigMapRef; ref != nil {
				uses = append(uses, use{configMapKind, ref.Name, true, nil})
			}
			if ref := from.SecretRef; ref != nil {
				uses = append(uses, use{secretKind, ref.Name, true, nil})
			}
		}
		for _, env := range container.Env {
			from := orZero(env.ValueFrom)
			if ref := from.ConfigMapKeyRef; ref != nil {
				uses = append(uses, use{configMapKind, ref.Name, true, []string{ref.Key}})
			}
			if ref := from.SecretKeyRef; ref != nil {
				uses = append(uses, use{secretKind, ref.Name, true, []string{ref.Key}})
			}
		}
	}
	for i := range spec.Volumes {
		uses = append(append(uses, mounted(&spec.Volumes[i])...), credentials(&spec.Volumes[i])...)
	}
	return uses
}

func mounted(volume *corev1.Volume) []use {
	var uses []use
	add := func(kind schema.GroupKind, name string, items []corev1.KeyToPath) {
		u := use{kind: kind, name: name, content: true}
		for _, item := range items {
			u.keys = append(u.keys, item.Key)
		}
		uses = append(uses, u)
	}
	if source := volume.ConfigMap; source != nil {
		add(configMapKind, source.Name, source.Items)
	}
	if source := volume.Secret; source != nil {
		add(secretKind, source.SecretName, source.Items)
	}
	for _, projection := range orZero(volume.Projected).Sources {
		if source := projection.ConfigMap; source != nil {
			add(configMapKind, source.Name, source.Items)
		}
		if source := projection.Secret; source != nil {
			add(secretKind, source.Name, source.Items)
		}
	}
	return uses
}

// credentials returns the Secrets that a volume's driver needs.
func credentials(volume *corev1.Volume) []use {
	var uses []use
	for _, ref := range []*corev1.LocalObjectReference{
		orZero(volume.CSI).NodePublishSecretRef, orZero(volume.CephFS).SecretRef, orZero(volume.Cinder).SecretRef,
		orZero(volume.FlexVolume).SecretRef, orZero(volume.ISCSI).SecretRef, orZero(volume.RBD).SecretRef,
		orZero(volume.ScaleIO).SecretRef, orZero(volume.StorageOS).SecretRef, {Name: orZero(volume.AzureFile).SecretName},
	} {
		if name := orZero(ref).Name; name != "" {
			uses = append(uses, use{kind: secretKind, name: name})
		}
	}
	return uses
}

func orZero[T any](pointer *T) T {
	var zero T
	return ptr.Deref(pointer, zero)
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
func hasEarlierPods(o object) bool {
	content, err := contentOf(o.Object)
	if err != nil {
		return true
	}
	edited := o.GetGeneration() > 1
	switch o.kind.GroupKind() {
	case podKind, jobKind:
		return false
	case cronJobKind:
		active, _, _ := unstructured.NestedSlice(content, "status", "active")
		return edited && len(active) > 0
	}
	if !o.kind.builtin {
		status, err := health.Of(o.Object)
		return err != nil || edited && status.State != health.Healthy && status.State != health.Unknown
	}
	var n counts
	if recode(content["status"], &n) != nil || edited && (n.ObservedGeneration < o.GetGeneration() || n.TerminatingReplicas > 0) {
		return true
	}
	if kind := o.kind.GroupKind(); kind == replicaSetKind || kind == controllerKind {
		return edited && n.Replicas > 0 // they replace no pod, and do not count the outdated ones
	}
	return n.UpdatedReplicas < n.Replicas || n.UpdatedNumberScheduled < n.CurrentNumberScheduled
}

// finished reports whether a Job or a Pod will start no container again.
func finished(o object) bool {
	if kind := o.kind.GroupKind(); kind != jobKind && kind != podKind {
		return false
	}
	status, _ := health.Of(o.Object)
	return slices.Contains([]string{"Complete", "JobFailed", "Succeeded", "PodFailed"}, status.Reason)
}
