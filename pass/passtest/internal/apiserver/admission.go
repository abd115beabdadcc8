package apiserver

// This file has the admission plugins that are on by default, apart from the quota.

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
)

// ClaimProtection is the finalizer that keeps a claim while a pod uses it.
const ClaimProtection = "kubernetes.io/pvc-protection"

// TokenVolume is the volume with a pod's service account token.
const TokenVolume = "kube-api-access-00000"

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount"

func admitNew(store *Store, object pass.Object) error {
	if namespace := Find[*corev1.Namespace](store, "", object.GetNamespace()); namespace != nil && namespace.DeletionTimestamp != nil {
		err := forbidden(KeyOf(object), "unable to create new content in namespace %s because it is being terminated", namespace.Name)
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace"}}
		return err
	}
	switch o := object.(type) {
	case *corev1.Pod:
		addToken(&o.Spec)
		addTolerations(&o.Spec)
		return addPriority(store, o)
	case *corev1.PersistentVolumeClaim:
		if !slices.Contains(o.Finalizers, ClaimProtection) {
			o.Finalizers = append(o.Finalizers, ClaimProtection)
		}
		for _, class := range List[*storagev1.StorageClass](store, "") {
			if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
				fillPointer(&o.Spec.StorageClassName, class.Name)
			}
		}
	}
	return nil
}

func addToken(spec *corev1.PodSpec) {
	fill(&spec.ServiceAccountName, "default")
	if !ptr.Deref(spec.AutomountServiceAccountToken, true) || slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == TokenVolume }) {
		return
	}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: TokenVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}}},
	}}})
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if mounts := &containers[i].VolumeMounts; !slices.ContainsFunc(*mounts, func(m corev1.VolumeMount) bool { return m.MountPath == tokenPath }) {
				*mounts = append(*mounts, corev1.VolumeMount{Name: TokenVolume, ReadOnly: true, MountPath: tokenPath})
			}
		}
	}
}

func addTolerations(spec *corev1.PodSpec) {
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == taint || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: ptr.To[int64](300),
			})
		}
	}
}

var systemPriorities = map[string]int32{"": 0, "system-cluster-critical": 2000000000, "system-node-critical": 2000001000}

func addPriority(store *Store, pod *corev1.Pod) error {
	name := pod.Spec.PriorityClassName
	priority, known := systemPriorities[name]
	if class := Find[*schedulingv1.PriorityClass](store, "", name); class != nil {
		priority = class.Value
	} else if !known {
		return forbidden(KeyOf(pod), "no PriorityClass with name %s was found", name)
	}
	pod.Spec.Priority = &priority
	fillPointer(&pod.Spec.PreemptionPolicy, corev1.PreemptLowerPriority)
	return nil
}

// admitGrowth refuses a larger claim unless its class allows that.
func admitGrowth(store *Store, object, old pass.Object) error {
	before, ok := old.(*corev1.PersistentVolumeClaim)
	if !ok || object.(*corev1.PersistentVolumeClaim).Spec.Resources.Requests.Storage().Cmp(*before.Spec.Resources.Requests.Storage()) <= 0 {
		return nil
	}
	if class := Find[*storagev1.StorageClass](store, "", ptr.Deref(before.Spec.StorageClassName, "")); class != nil && ptr.Deref(class.AllowVolumeExpansion, false) {
		return nil
	}
	return forbidden(KeyOf(old), "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize")
}
