package apiserver

// This file has the rules that an operator most often breaks. A real server has many more.

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/pass"
)

var (
	metadataPath = field.NewPath("metadata")
	specPath     = field.NewPath("spec")
	templatePath = specPath.Child("template")
)

// validate checks a new object or, if old is not nil, a changed one.
func validate(object, old pass.Object) field.ErrorList {
	nameRule := nameRules[KeyOf(object).Kind]
	if nameRule == nil {
		nameRule = validation.NameIsDNSSubdomain
	}
	errs := validation.ValidateObjectMetaAccessor(object, object.GetNamespace() != "", nameRule, metadataPath)
	if old == nil {
		return append(errs, validateContent(object)...)
	}
	if old.GetDeletionTimestamp() != nil {
		errs = append(errs, validation.ValidateNoNewFinalizers(object.GetFinalizers(), old.GetFinalizers(), metadataPath.Child("finalizers"))...)
	} else if object.GetDeletionTimestamp() != nil {
		errs = append(errs, field.Invalid(metadataPath.Child("deletionTimestamp"), object.GetDeletionTimestamp(), "field is immutable"))
	}
	return slices.Concat(errs, validateContent(object), immutableChanges(object, old))
}

func validateContent(object pass.Object) field.ErrorList {
	switch o := object.(type) {
	case *corev1.Pod:
		return append(validatePodSpec(&o.Spec, specPath), validateMounts(&o.Spec, specPath)...)
	case *corev1.ConfigMap:
		return validateData(o.Data)
	case *corev1.Secret:
		return validateData(o.Data)
	case *corev1.Service:
		return validateService(&o.Spec)
	case *corev1.PersistentVolumeClaim:
		return validateClaim(&o.Spec)
	case *appsv1.StatefulSet:
		// The pod spec is not checked here, so a bad one shows only when the controller makes a pod.
		errs := validateWorkload(*o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template)
		if strategy := o.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && strategy.RollingUpdate != nil {
			errs = append(errs, field.Invalid(specPath.Child("updateStrategy", "rollingUpdate"), strategy.RollingUpdate, "only allowed for updateStrategy 'RollingUpdate'"))
		}
		return errs
	case *appsv1.Deployment:
		errs := append(validateWorkload(*o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template), validateTemplate(&o.Spec.Template)...)
		if o.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && o.Spec.Strategy.RollingUpdate != nil {
			errs = append(errs, field.Forbidden(specPath.Child("strategy", "rollingUpdate"), "may not be specified when strategy `type` is 'Recreate'"))
		}
		return errs
	case *appsv1.DaemonSet:
		return append(validateWorkload(0, o.Spec.Selector, &o.Spec.Template), validateTemplate(&o.Spec.Template)...)
	case *batchv1.Job:
		errs := validateTemplate(&o.Spec.Template)
		if o.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			errs = append(errs, field.Required(templatePath.Child("spec", "restartPolicy"), `valid values: "OnFailure", "Never"`))
		}
		if !*o.Spec.ManualSelector && o.Spec.Selector != nil && o.Spec.Selector.MatchLabels[batchv1.ControllerUidLabel] != string(o.UID) {
			errs = append(errs, field.Invalid(specPath.Child("selector"), o.Spec.Selector, "`selector` not auto-generated"))
		}
		return errs
	}
	return nil
}

func validateWorkload(replicas int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) field.ErrorList {
	errs := validation.ValidateNonnegativeField(int64(replicas), specPath.Child("replicas"))
	errs = append(errs, metavalidation.ValidateLabels(template.Labels, templatePath.Child("labels"))...)
	if selector == nil {
		errs = append(errs, field.Required(specPath.Child("selector"), ""))
	}
	if !Selects(selector, template.Labels) {
		errs = append(errs, field.Invalid(templatePath.Child("metadata", "labels"), template.Labels, "`selector` does not match template `labels`"))
	}
	if policy := template.Spec.RestartPolicy; policy != corev1.RestartPolicyAlways {
		errs = append(errs, field.NotSupported(templatePath.Child("spec", "restartPolicy"), policy, []corev1.RestartPolicy{corev1.RestartPolicyAlways}))
	}
	return errs
}

func validateTemplate(template *corev1.PodTemplateSpec) field.ErrorList {
	path := templatePath.Child("spec")
	return append(validatePodSpec(&template.Spec, path), validateMounts(&template.Spec, path)...)
}

func validatePodSpec(spec *corev1.PodSpec, path *field.Path) (errs field.ErrorList) {
	if len(spec.Containers) == 0 {
		errs = append(errs, field.Required(path.Child("containers"), ""))
	}
	names := sets.New[string]()
	for i := range spec.Containers {
		container, at := &spec.Containers[i], path.Child("containers").Index(i)
		for _, problem := range utilvalidation.IsDNS1123Label(container.Name) {
			errs = append(errs, field.Invalid(at.Child("name"), container.Name, problem))
		}
		if names.Has(container.Name) {
			errs = append(errs, field.Duplicate(at.Child("name"), container.Name))
		}
		names.Insert(container.Name)
		if container.Image == "" {
			errs = append(errs, field.Required(at.Child("image"), ""))
		}
		for _, name := range slices.Sorted(maps.Keys(container.Resources.Limits)) {
			if request, limit := container.Resources.Requests[name], container.Resources.Limits[name]; request.Cmp(limit) > 0 {
				errs = append(errs, field.Invalid(at.Child("resources", "requests"), request.String(),
					fmt.Sprintf("must be less than or equal to %s limit of %s", name, limit.String())))
			}
		}
	}
	return errs
}

func validateMounts(spec *corev1.PodSpec, path *field.Path) (errs field.ErrorList) {
	volumes := sets.New[string]()
	for i := range spec.Volumes {
		if volumes.Has(spec.Volumes[i].Name) {
			errs = append(errs, field.Duplicate(path.Child("volumes").Index(i).Child("name"), spec.Volumes[i].Name))
		}
		volumes.Insert(spec.Volumes[i].Name)
	}
	for i := range spec.Containers {
		for j, mount := range spec.Containers[i].VolumeMounts {
			if !volumes.Has(mount.Name) {
				errs = append(errs, field.NotFound(path.Child("containers").Index(i).Child("volumeMounts").Index(j).Child("name"), mount.Name))
			}
		}
	}
	return errs
}

func validateData[V string | []byte](data map[string]V) (errs field.ErrorList) {
	size := 0
	for _, key := range slices.Sorted(maps.Keys(data)) {
		size += len(data[key])
		for _, problem := range utilvalidation.IsConfigMapKey(key) {
			errs = append(errs, field.Invalid(field.NewPath("data").Key(key), key, problem))
		}
	}
	if size > corev1.MaxSecretSize {
		errs = append(errs, field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
	}
	return errs
}

func validateService(spec *corev1.ServiceSpec) (errs field.ErrorList) {
	if len(spec.Ports) == 0 && spec.ClusterIP != corev1.ClusterIPNone && spec.Type != corev1.ServiceTypeExternalName {
		errs = append(errs, field.Required(specPath.Child("ports"), ""))
	}
	for i, port := range spec.Ports {
		at := specPath.Child("ports").Index(i)
		for _, problem := range utilvalidation.IsValidPortNum(int(port.Port)) {
			errs = append(errs, field.Invalid(at.Child("port"), port.Port, problem))
		}
		if port.Name == "" && len(spec.Ports) > 1 {
			errs = append(errs, field.Required(at.Child("name"), ""))
		}
		if port.NodePort != 0 && spec.Type == corev1.ServiceTypeClusterIP {
			errs = append(errs, field.Forbidden(at.Child("nodePort"), "may not be used when `type` is 'ClusterIP'"))
		}
	}
	return errs
}

func validateClaim(spec *corev1.PersistentVolumeClaimSpec) (errs field.ErrorList) {
	if len(spec.AccessModes) == 0 {
		errs = append(errs, field.Required(specPath.Child("accessModes"), "at least 1 access mode is required"))
	}
	if spec.Resources.Requests.Storage().Sign() <= 0 {
		errs = append(errs, field.Required(specPath.Child("resources").Key("storage"), ""))
	}
	return errs
}
