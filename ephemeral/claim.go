package ephemeral

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
	"github.com/reconcilekit/reconcilekit/internal/isnil"
)

var podKind = corev1.SchemeGroupVersion.WithKind("Pod")

// ClaimName returns the name of the claim for an ephemeral volume of pod, or "" for a nil pod. It does not
// check that the pod has such a volume.
func ClaimName(pod *corev1.Pod, volume string) string {
	if pod == nil {
		return ""
	}
	return claimName(pod.Name, volume)
}

func claimName(pod, volume string) string {
	return pod + "-" + volume
}

// Claim returns the claim that Kubernetes would create for an ephemeral volume of pod, before the server's
// defaults. The pod must have its name and UID, so it has to be created first.
func Claim(pod *corev1.Pod, volume string) (*corev1.PersistentVolumeClaim, error) {
	if err := checkOwner(pod, field.NewPath("pod")); err != nil {
		return nil, badInput(err)
	}
	volumes := field.NewPath("pod", "spec", "volumes")
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume })
	if i < 0 {
		return nil, badInput(field.NotFound(volumes, volume))
	}
	source, path := pod.Spec.Volumes[i].Ephemeral, volumes.Index(i).Child("ephemeral")
	if source == nil {
		return nil, badInput(field.Required(path, fmt.Sprintf("volume %q is of another type", volume)))
	}
	if source.VolumeClaimTemplate == nil {
		return nil, badInput(field.Required(path.Child("volumeClaimTemplate"), ""))
	}
	return build(pod, podKind, podClaimKey(pod, volume), source.VolumeClaimTemplate), nil
}

// ClaimFor is [Claim] for an owner of any kind: the claim goes when the owner goes. Its namespace may be left
// out of name, unless the owner is cluster-scoped. Before you use an existing claim of that name, check it with
// [metav1.IsControlledBy].
func ClaimFor(
	owner metav1.Object, kind schema.GroupVersionKind, name types.NamespacedName, template *corev1.PersistentVolumeClaimTemplate,
) (*corev1.PersistentVolumeClaim, error) {
	if err := checkOwner(owner, field.NewPath("owner")); err != nil {
		return nil, badInput(err)
	}
	if kind.Version == "" || kind.Kind == "" {
		return nil, badInput(field.Required(field.NewPath("kind"), "an owner reference needs a version and a kind"))
	}
	if template == nil {
		return nil, badInput(field.Required(field.NewPath("template"), ""))
	}
	if errs := invalid(field.NewPath("name", "name"), name.Name, validation.IsDNS1123Subdomain); errs != nil {
		return nil, badInput(errs[0])
	}
	switch home, path := owner.GetNamespace(), field.NewPath("name", "namespace"); {
	case name.Namespace == "" && home == "":
		return nil, badInput(field.Required(path, "the owner has no namespace"))
	case name.Namespace == "":
		name.Namespace = home
	case home != "" && name.Namespace != home:
		// The garbage collector would find no owner there, and delete the claim.
		return nil, badInput(field.Invalid(path, name.Namespace, fmt.Sprintf("must be the owner's namespace, %q", home)))
	}
	return build(owner, kind, name, template), nil
}

// OwnedBy reports whether claim was created for pod: it is in the same namespace, and its controller reference
// has the pod's UID. A pod without a UID owns nothing.
func OwnedBy(claim *corev1.PersistentVolumeClaim, pod *corev1.Pod) bool {
	return claim != nil && pod != nil && pod.UID != "" &&
		claim.Namespace == pod.Namespace && metav1.IsControlledBy(claim, pod)
}

func podClaimKey(pod *corev1.Pod, volume string) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: claimName(pod.Name, volume)}
}

func build(
	owner metav1.Object, kind schema.GroupVersionKind, name types.NamespacedName, template *corev1.PersistentVolumeClaimTemplate,
) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       name.Namespace,
			Name:            name.Name,
			Labels:          maps.Clone(template.Labels),
			Annotations:     maps.Clone(template.Annotations),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)},
		},
		Spec: *template.Spec.DeepCopy(),
	}
}

// checkOwner says why an owner reference cannot point at owner.
func checkOwner(owner metav1.Object, path *field.Path) *field.Error {
	switch {
	case isnil.Pointer(owner):
		return field.Required(path, "")
	case owner.GetName() == "":
		return field.Required(path.Child("metadata", "name"), "")
	case owner.GetUID() == "":
		return field.Required(path.Child("metadata", "uid"), "create the owner before its claims")
	}
	return nil
}

func badInput(err *field.Error) error {
	return fmt.Errorf("ephemeral: %w", excerpt.Error(err))
}
