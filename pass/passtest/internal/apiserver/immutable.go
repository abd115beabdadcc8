package apiserver

// This file says what an update may not change, in the server's own words, since callers read them.

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
)

func immutable(now, before any, path *field.Path) field.ErrorList {
	if same(now, before) {
		return nil
	}
	return field.ErrorList{field.Invalid(path, now, validation.FieldImmutableErrorMsg)}
}

func forbidChange(now, before any, path *field.Path, detail string) field.ErrorList {
	if same(now, before) {
		return nil
	}
	return field.ErrorList{field.Forbidden(path, detail)}
}

func immutableChanges(object, stored pass.Object) field.ErrorList {
	switch o := object.(type) {
	case *corev1.ConfigMap:
		old := stored.(*corev1.ConfigMap)
		return slices.Concat(sealed(old.Immutable, "immutable", o.Immutable, old.Immutable), sealed(old.Immutable, "data", o.Data, old.Data),
			sealed(old.Immutable, "binaryData", o.BinaryData, old.BinaryData))
	case *corev1.Secret:
		old := stored.(*corev1.Secret)
		return slices.Concat(immutable(o.Type, old.Type, field.NewPath("type")),
			sealed(old.Immutable, "immutable", o.Immutable, old.Immutable), sealed(old.Immutable, "data", o.Data, old.Data))
	case *corev1.Service:
		if before := stored.(*corev1.Service).Spec.ClusterIP; before != "" && o.Spec.ClusterIP != "" && o.Spec.ClusterIP != before {
			return field.ErrorList{field.Invalid(specPath.Child("clusterIPs").Index(0), o.Spec.ClusterIPs, "may not change once set")}
		}
	case *corev1.PersistentVolumeClaim:
		return claimChanges(o, stored.(*corev1.PersistentVolumeClaim))
	case *appsv1.StatefulSet:
		fixed := func(s *appsv1.StatefulSetSpec) []any {
			return []any{s.Selector, s.ServiceName, s.PodManagementPolicy, s.VolumeClaimTemplates}
		}
		return forbidChange(fixed(&o.Spec), fixed(&stored.(*appsv1.StatefulSet).Spec), specPath, "updates to statefulset spec for fields other than "+
			"'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	case *appsv1.Deployment:
		return immutable(o.Spec.Selector, stored.(*appsv1.Deployment).Spec.Selector, specPath.Child("selector"))
	case *appsv1.ReplicaSet:
		return immutable(o.Spec.Selector, stored.(*appsv1.ReplicaSet).Spec.Selector, specPath.Child("selector"))
	case *appsv1.DaemonSet:
		return immutable(o.Spec.Selector, stored.(*appsv1.DaemonSet).Spec.Selector, specPath.Child("selector"))
	case *appsv1.ControllerRevision:
		return immutable(string(o.Data.Raw), string(stored.(*appsv1.ControllerRevision).Data.Raw), field.NewPath("data"))
	case *batchv1.Job:
		return jobChanges(o, stored.(*batchv1.Job))
	case *rbacv1.RoleBinding:
		return roleChange(o.RoleRef, stored.(*rbacv1.RoleBinding).RoleRef)
	case *rbacv1.ClusterRoleBinding:
		return roleChange(o.RoleRef, stored.(*rbacv1.ClusterRoleBinding).RoleRef)
	case *storagev1.StorageClass:
		old := stored.(*storagev1.StorageClass)
		return slices.Concat(
			forbidChange(o.Parameters, old.Parameters, field.NewPath("parameters"), "updates to parameters are forbidden."),
			forbidChange(o.Provisioner, old.Provisioner, field.NewPath("provisioner"), "updates to provisioner are forbidden."),
			forbidChange(o.ReclaimPolicy, old.ReclaimPolicy, field.NewPath("reclaimPolicy"), "updates to reclaimPolicy are forbidden."),
			immutable(o.VolumeBindingMode, old.VolumeBindingMode, field.NewPath("volumeBindingMode")))
	}
	return nil
}

func sealed(isSealed *bool, name string, now, before any) field.ErrorList {
	if !ptr.Deref(isSealed, false) {
		return nil
	}
	return forbidChange(now, before, field.NewPath(name), "field is immutable when `immutable` is set")
}

func roleChange(now, before rbacv1.RoleRef) field.ErrorList {
	if now == before {
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath("roleRef"), now, "cannot change roleRef")}
}

func claimChanges(claim, old *corev1.PersistentVolumeClaim) field.ErrorList {
	allowed := old.Spec.DeepCopy()
	fill(&allowed.VolumeName, claim.Spec.VolumeName)
	fill(&allowed.StorageClassName, claim.Spec.StorageClassName)
	if old.Status.Phase == corev1.ClaimBound {
		allowed.Resources.Requests, allowed.VolumeAttributesClassName = claim.Spec.Resources.Requests, claim.Spec.VolumeAttributesClassName
	}
	errs := forbidChange(&claim.Spec, allowed, specPath, "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	if size := claim.Spec.Resources.Requests.Storage(); size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0 {
		errs = append(errs, field.Forbidden(specPath.Child("resources", "requests", "storage"), "field can not be less than status.capacity"))
	}
	return errs
}

func jobChanges(job, old *batchv1.Job) field.ErrorList {
	now, allowed := &job.Spec.Template, old.Spec.Template.DeepCopy()
	if *old.Spec.Suspend && old.Status.StartTime == nil { // a queue may still say where it is to run
		allowed.Labels, allowed.Annotations = now.Labels, now.Annotations
		allowed.Spec.NodeSelector, allowed.Spec.Affinity = now.Spec.NodeSelector, now.Spec.Affinity
		allowed.Spec.Tolerations, allowed.Spec.SchedulingGates = now.Spec.Tolerations, now.Spec.SchedulingGates
	}
	return slices.Concat(
		immutable(job.Spec.Completions, old.Spec.Completions, specPath.Child("completions")),
		immutable(job.Spec.Selector, old.Spec.Selector, specPath.Child("selector")),
		immutable(now, allowed, templatePath),
		immutable(job.Spec.CompletionMode, old.Spec.CompletionMode, specPath.Child("completionMode")),
		immutable(job.Spec.PodFailurePolicy, old.Spec.PodFailurePolicy, specPath.Child("podFailurePolicy")))
}

// podRules say, by subresource, what may change in a pod's spec.
var podRules = map[string]func(pod, old *corev1.Pod) field.ErrorList{"": podChanges, "resize": resizeChanges}

func podChanges(pod, old *corev1.Pod) field.ErrorList {
	allowed := old.Spec.DeepCopy()
	for i := range min(len(allowed.Containers), len(pod.Spec.Containers)) {
		allowed.Containers[i].Image = pod.Spec.Containers[i].Image
	}
	for i := range min(len(allowed.InitContainers), len(pod.Spec.InitContainers)) {
		allowed.InitContainers[i].Image = pod.Spec.InitContainers[i].Image
	}
	allowed.ActiveDeadlineSeconds = pod.Spec.ActiveDeadlineSeconds
	if len(pod.Spec.Tolerations) > len(allowed.Tolerations) {
		allowed.Tolerations = pod.Spec.Tolerations
	}
	if len(pod.Spec.SchedulingGates) < len(allowed.SchedulingGates) {
		allowed.SchedulingGates = pod.Spec.SchedulingGates
	}
	return forbidChange(&pod.Spec, allowed, specPath, "pod updates may not change fields other than `spec.containers[*].image`,"+
		"`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),"+
		"`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)")
}

func resizeChanges(pod, old *corev1.Pod) (errs field.ErrorList) {
	if class := qosClass(&pod.Spec); class != qosClass(&old.Spec) {
		errs = append(errs, field.Invalid(specPath, class, "Pod QOS Class may not change as a result of resizing"))
	}
	for i, before := range old.Spec.InitContainers {
		if before.RestartPolicy == nil {
			errs = append(errs, forbidChange(pod.Spec.InitContainers[i].Resources, before.Resources, specPath, "resources for non-sidecar init containers are immutable")...)
		}
	}
	for i, before := range old.Spec.Containers {
		now, path := pod.Spec.Containers[i].Resources, specPath.Child("containers").Index(i).Child("resources")
		errs = append(errs, resizedAmounts(now.Requests, before.Resources.Requests, path, "requests")...)
		errs = append(errs, resizedAmounts(now.Limits, before.Resources.Limits, path, "limits")...)
	}
	return errs
}

func resizedAmounts(now, before corev1.ResourceList, path *field.Path, side string) field.ErrorList {
	for name := range before {
		if _, kept := now[name]; !kept {
			return field.ErrorList{field.Forbidden(path.Child(side), "resource "+side+" cannot be removed")}
		}
	}
	for name, amount := range now {
		if !slices.Contains(computeResources, name) && amount.Cmp(before[name]) != 0 {
			return field.ErrorList{field.Forbidden(specPath, "only cpu and memory resources are mutable")}
		}
	}
	return nil
}
