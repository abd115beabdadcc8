package ephemeral

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// What the API server allows in a claim template.
var (
	metadataFields = []string{"labels", "annotations"}
	accessModes    = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod}
	volumeModes    = []corev1.PersistentVolumeMode{corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem}
)

// ValidateClaimTemplate returns what the API server would object to in template, which lies at path in your
// resource. Its metadata may hold only labels and annotations. Its spec needs an access mode and a storage request,
// and whatever else it sets must be well formed.
func ValidateClaimTemplate(template *corev1.PersistentVolumeClaimTemplate, path *field.Path) field.ErrorList {
	if template == nil {
		return missingTemplate(path)
	}
	errs := append(validateMetadata(&template.ObjectMeta, path.Child("metadata")), validateSpec(&template.Spec, path.Child("spec"))...)
	// Errors in labels and annotations come in the order of their maps.
	slices.SortFunc(errs, func(a, b *field.Error) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.ErrorBody(), b.ErrorBody()))
	})
	return errs
}

func validateMetadata(meta *metav1.ObjectMeta, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	errs = append(errs, metavalidation.ValidateLabels(meta.Labels, path.Child("labels"))...)
	errs = append(errs, apivalidation.ValidateAnnotations(meta.Annotations, path.Child("annotations"))...)
	// Reflection also covers the fields of later API versions.
	fields := reflect.ValueOf(meta).Elem()
	for i := range fields.NumField() {
		name, _, _ := strings.Cut(fields.Type().Field(i).Tag.Get("json"), ",")
		value := fields.Field(i)
		unsent := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
		if !unsent && !slices.Contains(metadataFields, name) {
			errs = append(errs, field.Forbidden(path.Child(name), "a claim template has only labels and annotations"))
		}
	}
	return errs
}

func validateSpec(spec *corev1.PersistentVolumeClaimSpec, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		validateAccessModes(spec.AccessModes, path.Child("accessModes")),
		metavalidation.ValidateLabelSelector(spec.Selector, metavalidation.LabelSelectorValidationOptions{}, path.Child("selector")),
		validateOptional(spec.StorageClassName, path.Child("storageClassName"), validation.IsDNS1123Subdomain),
		validateOptional(spec.VolumeAttributesClassName, path.Child("volumeAttributesClassName"), validation.IsDNS1123Subdomain),
		validateDataSources(spec, path),
	)
	if err := validateRequest(spec, path); err != nil {
		errs = append(errs, err)
	}
	if mode := volumeMode(spec); !slices.Contains(volumeModes, mode) {
		errs = append(errs, field.NotSupported(path.Child("volumeMode"), mode, volumeModes))
	}
	return errs
}

func validateRequest(spec *corev1.PersistentVolumeClaimSpec, path *field.Path) *field.Error {
	path = path.Child("resources", "requests", "storage")
	switch request, ok := spec.Resources.Requests[corev1.ResourceStorage]; {
	case !ok:
		return field.Required(path, "")
	case request.Sign() <= 0:
		return field.Invalid(path, field.OmitValueType{}, "must be more than zero")
	}
	return nil
}

func validateAccessModes(modes []corev1.PersistentVolumeAccessMode, path *field.Path) field.ErrorList {
	if len(modes) == 0 {
		return field.ErrorList{field.Required(path, "")}
	}
	var errs field.ErrorList
	shared := false
	for _, mode := range modes {
		if !slices.Contains(accessModes, mode) {
			errs = append(errs, field.NotSupported(path, mode, accessModes))
		} else if mode != corev1.ReadWriteOncePod {
			shared = true
		}
	}
	if shared && slices.Contains(modes, corev1.ReadWriteOncePod) {
		errs = append(errs, field.Forbidden(path, "ReadWriteOncePod excludes the other modes"))
	}
	return errs
}

func validateDataSources(spec *corev1.PersistentVolumeClaimSpec, path *field.Path) field.ErrorList {
	source, ref := asReference(spec.DataSource), spec.DataSourceRef
	errs := append(validateDataSource(source, path.Child("dataSource")), validateDataSource(ref, path.Child("dataSourceRef"))...)
	switch {
	case source == nil || ref == nil:
	case ptr.Deref(ref.Namespace, "") != "":
		errs = append(errs, field.Invalid(path, field.OmitValueType{}, "dataSource cannot be set beside a dataSourceRef with a namespace"))
	case !ptr.Equal(source.APIGroup, ref.APIGroup) || source.Kind != ref.Kind || source.Name != ref.Name:
		errs = append(errs, field.Invalid(path, field.OmitValueType{}, "dataSource and dataSourceRef must be the same"))
	}
	return errs
}

func validateDataSource(source *corev1.TypedObjectReference, path *field.Path) field.ErrorList {
	if source == nil {
		return nil
	}
	errs := append(
		validateOptional(source.APIGroup, path.Child("apiGroup"), validation.IsDNS1123Subdomain),
		validateOptional(source.Namespace, path.Child("namespace"), validation.IsDNS1123Label)...)
	if source.Name == "" {
		errs = append(errs, field.Required(path.Child("name"), ""))
	}
	if source.Kind == "" {
		errs = append(errs, field.Required(path.Child("kind"), ""))
	}
	if origin := originOf(source); origin.Group == "" && origin.GroupKind != claimKind {
		errs = append(errs, field.Invalid(path, source.Kind, "without an apiGroup, the kind must be PersistentVolumeClaim"))
	}
	return errs
}

func validateOptional(value *string, path *field.Path, check func(string) []string) field.ErrorList {
	if ptr.Deref(value, "") == "" {
		return nil
	}
	return invalid(path, *value, check)
}
