package ephemeral

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidatePod returns what the API server would object to in the ephemeral volumes of pod:
//
//   - a volume name that is no DNS label, or that another volume has too;
//   - a second source in the same volume;
//   - whatever [ValidateClaimTemplate] finds;
//   - a claim name that is not valid, which mostly means longer than 253 characters;
//   - a persistentVolumeClaim volume that refers to a claim generated for this pod.
//
// The last two need the pod's name. One from generateName is always short enough.
func ValidatePod(pod *corev1.Pod) field.ErrorList {
	if pod == nil {
		return field.ErrorList{field.Required(field.NewPath("pod"), "")}
	}
	return validateVolumes(&pod.Spec, field.NewPath("spec", "volumes"), []string{pod.Name})
}

// ValidateTemplate is [ValidatePod] for the pods that will be made from template, which lies at path in your
// resource. The API server does not check a template for the rules that need a name.
//
// The longest pod name is enough to check lengths. Give all the names to find every reference to a generated
// claim, and none if they come from generateName.
func ValidateTemplate(template *corev1.PodTemplateSpec, path *field.Path, podNames ...string) field.ErrorList {
	if template == nil {
		return missingTemplate(path)
	}
	return validateVolumes(&template.Spec, path.Child("spec", "volumes"), podNames)
}

func validateVolumes(spec *corev1.PodSpec, path *field.Path, podNames []string) field.ErrorList {
	podNames = slices.DeleteFunc(slices.Clone(podNames), func(name string) bool { return name == "" })
	ephemeralNames, generated := sets.New[string](), sets.New[string]()
	for _, volume := range ephemeralVolumes(spec) {
		ephemeralNames.Insert(volume.Name)
		for _, pod := range podNames {
			generated.Insert(claimName(pod, volume.Name))
		}
	}

	var errs field.ErrorList
	seen := sets.New[string]()
	for i := range spec.Volumes {
		volume, path := &spec.Volumes[i], path.Index(i)
		if volume.Ephemeral != nil {
			errs = append(errs, validateName(volume.Name, path.Child("name"), podNames)...)
			errs = append(errs, validateSource(volume.VolumeSource, path.Child("ephemeral"))...)
		}
		if seen.Has(volume.Name) && ephemeralNames.Has(volume.Name) {
			errs = append(errs, field.Duplicate(path.Child("name"), volume.Name))
		}
		seen.Insert(volume.Name)
		if source := volume.PersistentVolumeClaim; source != nil && generated.Has(source.ClaimName) {
			errs = append(errs, field.Invalid(path.Child("persistentVolumeClaim", "claimName"), source.ClaimName,
				"this claim is generated for an ephemeral volume of the same pod"))
		}
	}
	return errs
}

func validateName(volume string, path *field.Path, podNames []string) field.ErrorList {
	if volume == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	if errs := invalid(path, volume, validation.IsDNS1123Label); errs != nil {
		return errs
	}
	for _, pod := range podNames {
		name := claimName(pod, volume)
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
			// One pod is enough to show it; a thousand replicas would bury the other errors.
			return field.ErrorList{field.Invalid(path, volume, fmt.Sprintf("claim name %q: %s", name, problems[0]))}
		}
	}
	return nil
}

func validateSource(source corev1.VolumeSource, path *field.Path) field.ErrorList {
	if source != (corev1.VolumeSource{Ephemeral: source.Ephemeral}) {
		return field.ErrorList{field.Forbidden(path, "a volume has only one source")}
	}
	return ValidateClaimTemplate(source.Ephemeral.VolumeClaimTemplate, path.Child("volumeClaimTemplate"))
}

func missingTemplate(path *field.Path) field.ErrorList {
	if path == nil {
		path = field.NewPath("template")
	}
	return field.ErrorList{field.Required(path, "")}
}

// invalid returns an error for each problem that check finds in value.
func invalid(path *field.Path, value string, check func(string) []string) field.ErrorList {
	var errs field.ErrorList
	for _, problem := range check(value) {
		errs = append(errs, field.Invalid(path, value, problem))
	}
	return errs
}
