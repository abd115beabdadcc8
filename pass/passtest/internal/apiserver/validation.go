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
	errs = append(errs, validateSelector(object)...)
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
		return validateClaim(&o.Spec, specPath)
	case *appsv1.StatefulSet:
		return validateStatefulSet(&o.Spec)
	case *appsv1.Deployment:
		errs := append(validateWorkload(*o.Spec.Replicas, &o.Spec.Template), validateTemplate(&o.Spec.Template)...)
		if o.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && o.Spec.Strategy.RollingUpdate != nil {
			errs = append(errs, field.Forbidden(specPath.Child("strategy", "rollingUpdate"), "may not be specified when strategy `type` is 'Recreate'"))
		}
		return errs
	case *appsv1.DaemonSet:
		return append(validateWorkload(0, &o.Spec.Template), validateTemplate(&o.Spec.Template)...)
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

// validateSelector keeps a controller from making pods without end, none of which it takes for its own.
func validateSelector(object pass.Object) field.ErrorList {
	var selector *metav1.LabelSelector
	var labels map[string]string
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		selector, labels = o.Spec.Selector, o.Spec.Template.Labels
	case *appsv1.Deployment:
		selector, labels = o.Spec.Selector, o.Spec.Template.Labels
	case *appsv1.ReplicaSet:
		selector, labels = o.Spec.Selector, o.Spec.Template.Labels
	case *appsv1.DaemonSet:
		selector, labels = o.Spec.Selector, o.Spec.Template.Labels
	case *batchv1.Job:
		selector, labels = o.Spec.Selector, o.Spec.Template.Labels
	default:
		return nil
	}
	switch {
	case selector == nil:
		return field.ErrorList{field.Required(specPath.Child("selector"), "")}
	case !Selects(selector, labels):
		return field.ErrorList{field.Invalid(templatePath.Child("metadata", "labels"), labels, "`selector` does not match template `labels`")}
	}
	return nil
}

func validateStatefulSet(spec *appsv1.StatefulSetSpec) field.ErrorList {
	errs := validateWorkload(*spec.Replicas, &spec.Template)
	if strategy := spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && strategy.RollingUpdate != nil {
		errs = append(errs, field.Invalid(specPath.Child("updateStrategy", "rollingUpdate"), strategy.RollingUpdate, "only allowed for updateStrategy 'RollingUpdate'"))
	}
	template := spec.Template // as its pods will be, with a volume for each claim
	template.Spec.Volumes = slices.Clone(template.Spec.Volumes)
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		errs = append(errs, validateClaim(&claim.Spec, specPath.Child("volumeClaimTemplates").Index(i).Child("spec"))...)
		template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: claim.Name})
	}
	return append(errs, validateTemplate(&template)...)
}

func validateWorkload(replicas int32, template *corev1.PodTemplateSpec) field.ErrorList {
	errs := validation.ValidateNonnegativeField(int64(replicas), specPath.Child("replicas"))
	errs = append(errs, metavalidation.ValidateLabels(template.Labels, templatePath.Child("labels"))...)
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

func validateClaim(spec *corev1.PersistentVolumeClaimSpec, path *field.Path) (errs field.ErrorList) {
	if len(spec.AccessModes) == 0 {
		errs = append(errs, field.Required(path.Child("accessModes"), "at least 1 access mode is required"))
	}
	if spec.Resources.Requests.Storage().Sign() <= 0 {
		errs = append(errs, field.Required(path.Child("resources").Key("storage"), ""))
	}
	return errs
}
