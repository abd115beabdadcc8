package ephemeral_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

func TestWarnings(t *testing.T) {
	type classes = []storagev1.StorageClass
	early, late, silent := newClass("early", false), newClass("late", false), newClass("silent", false)
	early.VolumeBindingMode, late.VolumeBindingMode = ptr.To(storagev1.VolumeBindingImmediate), ptr.To(storagev1.VolumeBindingWaitForFirstConsumer)
	marked := func(class storagev1.StorageClass, prefix, value string, created int64) storagev1.StorageClass {
		class.Annotations, class.CreationTimestamp = map[string]string{prefix + ".kubernetes.io/is-default-class": value}, metav1.Unix(created, 0)
		return class
	}
	byDefault := func(class storagev1.StorageClass, created int64) storagev1.StorageClass {
		return marked(class, "storageclass", "true", created)
	}
	named := func(class string) func(*template) { return func(t *template) { t.Spec.StorageClassName = &class } }
	block := func(t *template) {
		t.Spec.StorageClassName, t.Spec.VolumeMode = ptr.To(""), ptr.To(corev1.PersistentVolumeBlock)
	}

	for _, tc := range []struct {
		name      string
		edit      func(*template)
		classes   classes
		container corev1.Container
		want      ephemeral.Reason
		says      string
	}{
		{name: "a class that waits for the pod", edit: named("late"), classes: classes{byDefault(early, 1), late}},
		{name: "a class that binds at once", edit: named("early"), classes: classes{early, late}, want: ephemeral.ReasonImmediateBinding, says: `"early"`},
		{name: "no binding mode means at once", edit: named("silent"), classes: classes{silent}, want: ephemeral.ReasonImmediateBinding},
		{name: "the beta annotation overrules the field", classes: classes{early, late}, want: ephemeral.ReasonImmediateBinding, edit: func(t *template) {
			t.Annotations, t.Spec.StorageClassName = map[string]string{corev1.BetaStorageClassAnnotation: "early"}, ptr.To("late")
		}},
		{name: "a misspelled class", edit: named("lat"), classes: classes{byDefault(late, 1)}, want: ephemeral.ReasonClassNotFound, says: `"lat"`},
		{name: "no class, on purpose", edit: named(""), classes: classes{byDefault(early, 1)}},
		{name: "no default", classes: classes{marked(late, "storageclass", "false", 1)}, want: ephemeral.ReasonClassNotFound, says: "no default"},
		{name: "a default by the beta annotation", classes: classes{marked(early, "storageclass.beta", "true", 1)}, want: ephemeral.ReasonImmediateBinding},
		{name: "the newest default wins", classes: classes{byDefault(early, 1), byDefault(late, 2)}},
		{name: "then the first by name", classes: classes{byDefault(early, 1), byDefault(late, 1)}, want: ephemeral.ReasonImmediateBinding},
		{name: "a mounted file system", edit: named(""), container: writer},
		{name: "a block device", edit: block, container: rawDevice},
		{name: "a mounted block volume", edit: block, container: reader, want: ephemeral.ReasonVolumeModeMismatch, says: "volumeMounts"},
		{name: "a file system as a device", edit: named(""), container: rawDevice, want: ephemeral.ReasonVolumeModeMismatch, says: "volumeDevices"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			spec := &corev1.PodSpec{
				Containers: []corev1.Container{tc.container},
				Volumes:    []corev1.Volume{volumeFrom("invalid", nil), volumeFrom("data", edited(newTemplate("1Gi"), tc.edit))},
			}
			warnings := ephemeral.Warnings(spec, tc.classes)
			slices.Reverse(tc.classes)
			assert.Equal(t, warnings, ephemeral.Warnings(spec, tc.classes), "the order of the classes does not matter")
			if tc.want == "" {
				assert.Empty(t, warnings)
				return
			}
			require.Len(t, warnings, 1)
			assert.Equal(t, "data", warnings[0].Volume)
			assert.Equal(t, tc.want, warnings[0].Reason)
			assert.Regexp(t, `^Volume "data" .*`+tc.says, warnings[0].Message)
		})
	}
}
