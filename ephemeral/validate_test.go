package ephemeral_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

// faults returns the path and type of each error.
func faults(errs field.ErrorList) string {
	var texts []string
	for _, err := range errs {
		texts = append(texts, err.Field+" "+strings.TrimPrefix(string(err.Type), "FieldValue"))
	}
	return strings.Join(texts, ", ")
}

func TestValidatePod(t *testing.T) {
	data := ephemeralVolume("data")
	twoSources := ephemeralVolume("data")
	twoSources.EmptyDir = &corev1.EmptyDirVolumeSource{}
	for _, tc := range []struct {
		name string
		pod  *corev1.Pod
		want string
	}{
		{"no pod", nil, "pod Required"},
		{"a claim name of 253 characters", newPod(strings.Repeat("p", 248), data), ""},
		{"a claim name of 254 characters", newPod(strings.Repeat("p", 249), data), "spec.volumes[0].name Invalid"},
		{"a name that is yet to be generated", newPod("", data, claimVolume("plain", "-data")), ""},
		{"no volume name", newPod("db", ephemeralVolume("")), "spec.volumes[0].name Required"},
		{"a volume name with a dot", newPod("db", ephemeralVolume("a.b")), "spec.volumes[0].name Invalid"},
		{"a later volume has the name too", newPod("db", data, claimVolume("data", "x")), "spec.volumes[1].name Duplicate"},
		{"an earlier volume has the name too", newPod("db", claimVolume("data", "x"), data), "spec.volumes[1].name Duplicate"},
		{"other volumes are not our concern", newPod("db", claimVolume("A", ""), claimVolume("A", "db-A")), ""},
		{"two sources", newPod("db", twoSources), "spec.volumes[0].ephemeral Forbidden"},
		{"the volumeClaimTemplate level is left out", newPod("db", volumeFrom("data", nil)), "spec.volumes[0].ephemeral.volumeClaimTemplate Required"},
		{"a reference to the generated claim", newPod("db", claimVolume("plain", "db-data"), data), "spec.volumes[0].persistentVolumeClaim.claimName Invalid"},
		{"every volume is reported", newPod("db", volumeFrom("a", newTemplate("0")), ephemeralVolume("B")),
			"spec.volumes[0].ephemeral.volumeClaimTemplate.spec.resources.requests.storage Invalid, spec.volumes[1].name Invalid"},
	} {
		t.Run(tc.name, func(t *testing.T) { assert.Equal(t, tc.want, faults(ephemeral.ValidatePod(tc.pod))) })
	}
}

func TestValidateTemplate(t *testing.T) {
	from := &corev1.PodTemplateSpec{Spec: newPod("", ephemeralVolume("data"), claimVolume("first", "db-0-data")).Spec}
	long := strings.Repeat("p", 246)
	for _, tc := range []struct {
		name     string
		podNames []string
		want     string
	}{
		{"generated names", nil, ""},
		{"ten replicas fit", []string{long + "-9"}, ""},
		{"the eleventh does not, which is said once", []string{long + "-9", long + "-10", long + "-11"}, "template.spec.volumes[0].name Invalid"},
		{"one replica refers to its own claim", []string{"db-0", "db-10"}, "template.spec.volumes[1].persistentVolumeClaim.claimName Invalid"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, faults(ephemeral.ValidateTemplate(from, field.NewPath("template"), tc.podNames...)))
		})
	}
	assert.Equal(t, "template Required", faults(ephemeral.ValidateTemplate(nil, nil)))
	assert.Equal(t, "spec.pod Required", faults(ephemeral.ValidateTemplate(nil, field.NewPath("spec", "pod"))))
}

func TestValidateClaimTemplate(t *testing.T) {
	const claimKind = "PersistentVolumeClaim"
	type (
		local = corev1.TypedLocalObjectReference
		ref   = corev1.TypedObjectReference
	)
	sources := func(source *local, ref *ref) func(*template) {
		return func(t *template) { t.Spec.DataSource, t.Spec.DataSourceRef = source, ref }
	}
	access := func(m ...corev1.PersistentVolumeAccessMode) func(*template) {
		return func(t *template) { t.Spec.AccessModes = m }
	}
	clone := &local{Kind: claimKind, Name: "a"}
	for _, tc := range []struct {
		name string
		edit func(*template)
		want string
	}{
		{"labels and annotations", func(t *template) {
			t.Labels, t.Annotations = map[string]string{"a": "b"}, map[string]string{"a": "b c"}
		}, ""},
		{"labels that a CRD pruned", func(t *template) { t.ObjectMeta = metav1.ObjectMeta{} }, ""},
		{"a bad label", func(t *template) { t.Labels = map[string]string{"a": "b c"} }, "metadata.labels Invalid"},
		{"a bad annotation", func(t *template) { t.Annotations = map[string]string{"a b": ""} }, "metadata.annotations Invalid"},
		{"a name, as in a StatefulSet's template", func(t *template) { t.Name = "data" }, "metadata.name Forbidden"},
		{"a finalizer", func(t *template) { t.Finalizers = []string{"a.io/b"} }, "metadata.finalizers Forbidden"},
		{"an empty list is never sent", func(t *template) { t.Finalizers = []string{} }, ""},
		{"an empty spec", func(t *template) { t.Spec = pvcSpec{} }, "spec.accessModes Required, spec.resources.requests.storage Required"},
		{"an abbreviated mode", access("RWO", corev1.ReadWriteOncePod), "spec.accessModes NotSupported"},
		{"ReadWriteOncePod alone", access(corev1.ReadWriteOncePod, corev1.ReadWriteOncePod), ""},
		{"ReadWriteOncePod with another", access(corev1.ReadWriteOncePod, corev1.ReadOnlyMany), "spec.accessModes Forbidden"},
		{"a negative size", func(t *template) { t.Spec.Resources.Requests = storage("-1") }, "spec.resources.requests.storage Invalid"},
		{"no class", func(t *template) { t.Spec.StorageClassName = ptr.To("") }, ""},
		{"a bad class", func(t *template) { t.Spec.StorageClassName = ptr.To("Fast") }, "spec.storageClassName Invalid"},
		{"a bad attributes class", func(t *template) { t.Spec.VolumeAttributesClassName = ptr.To("Gold") }, "spec.volumeAttributesClassName Invalid"},
		{"an empty volume mode", func(t *template) { t.Spec.VolumeMode = new(corev1.PersistentVolumeMode) }, "spec.volumeMode NotSupported"},
		{"a selector without values", func(t *template) {
			t.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "In"}}}
		}, "spec.selector.matchExpressions[0].values Required"},
		{"an empty source", sources(&local{}, nil), "spec.dataSource Invalid, spec.dataSource.kind Required, spec.dataSource.name Required"},
		{"a snapshot without its group", sources(nil, &ref{Kind: "VolumeSnapshot", Name: "a"}), "spec.dataSourceRef Invalid"},
		{"a bad group and namespace", sources(nil, &ref{APIGroup: ptr.To("a/v1"), Kind: "A", Name: "a", Namespace: ptr.To("a.b")}),
			"spec.dataSourceRef.apiGroup Invalid, spec.dataSourceRef.namespace Invalid"},
		{"the same source twice", sources(clone, &ref{Kind: claimKind, Name: "a"}), ""},
		{"sources of two names", sources(clone, &ref{Kind: claimKind, Name: "b"}), "spec Invalid"},
		{"sources of two kinds", sources(&local{APIGroup: ptr.To("g"), Kind: "A", Name: "a"}, &ref{APIGroup: ptr.To("g"), Kind: "B", Name: "a"}), "spec Invalid"},
		{"the server tells no group from an empty one", sources(clone, &ref{APIGroup: ptr.To(""), Kind: claimKind, Name: "a"}), "spec Invalid"},
		{"a local source beside a far one", sources(clone, &ref{Kind: claimKind, Name: "a", Namespace: ptr.To("far")}), "spec Invalid"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, faults(ephemeral.ValidateClaimTemplate(edited(newTemplate("1.5Gi"), tc.edit), nil)))
		})
	}
}
