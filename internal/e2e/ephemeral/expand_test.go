package ephemeral_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// specEdits are what else a template may change beside its size.
var specEdits = map[string]func(*corev1.PersistentVolumeClaimSpec){
	"nothing":     func(*corev1.PersistentVolumeClaimSpec) {},
	"accessModes": func(s *corev1.PersistentVolumeClaimSpec) { s.AccessModes = modes{corev1.ReadOnlyMany} },
	"volumeMode":  func(s *corev1.PersistentVolumeClaimSpec) { s.VolumeMode = ptr.To(corev1.PersistentVolumeBlock) },
	"class":       func(s *corev1.PersistentVolumeClaimSpec) { s.StorageClassName = ptr.To("another") },
	"volumeName":  func(s *corev1.PersistentVolumeClaimSpec) { s.VolumeName = "another" },
	"limits":      func(s *corev1.PersistentVolumeClaimSpec) { s.Resources.Limits = storage("1Ti") },
	"selector": func(s *corev1.PersistentVolumeClaimSpec) {
		s.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"disk": "ssd"}}
	},
	"dataSource": func(s *corev1.PersistentVolumeClaimSpec) {
		s.DataSourceRef = &corev1.TypedObjectReference{Kind: "PersistentVolumeClaim", Name: "origin"}
	},
}

func TestExpandAgreesWithTheServer(t *testing.T) {
	t.Parallel()
	c := cluster.Shared(t)
	namespace := c.Namespace(t)
	var classes []storagev1.StorageClass
	class := func(name string, allow *bool) string {
		classes = append(classes, *create(t, c, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: namespace + "-" + name}, Provisioner: "kubernetes.io/no-provisioner", AllowVolumeExpansion: allow,
		}))
		return namespace + "-" + name
	}
	silent, fixed, growing := class("silent", nil), class("fixed", ptr.To(false)), class("growing", ptr.To(true))

	cases := []struct {
		name, class, capacity string
		annotated, deleted    bool
		expandedTo            string
	}{
		{name: "expanding", class: growing, capacity: "2Gi", expandedTo: "4Gi"},
		{name: "growing", class: growing, capacity: "2Gi"},
		{name: "roomy", class: growing, capacity: "4Gi"},
		{name: "annotated", class: growing, capacity: "2Gi", annotated: true},
		{name: "terminating", class: growing, capacity: "2Gi", deleted: true},
		{name: "pending", class: growing},
		{name: "fixed", class: fixed, capacity: "2Gi"},
		{name: "fixed-and-roomy", class: fixed, capacity: "4Gi"},
		{name: "silent", class: silent, capacity: "2Gi"},
		{name: "class-missing", class: namespace + "-missing", capacity: "2Gi"},
		{name: "classless", capacity: "2Gi"},
	}
	// All are created first, since the binder may need a resync for any of them.
	templates := make([]*template, len(cases))
	for i, tc := range cases {
		from := newTemplate(tc.class, "2Gi")
		from.Spec.VolumeName = namespace + "-" + tc.name
		if tc.annotated {
			from.Annotations, from.Spec.StorageClassName = map[string]string{corev1.BetaStorageClassAnnotation: tc.class}, nil
		}
		if tc.capacity != "" {
			createVolume(t, c, from.Spec.VolumeName, tc.class, tc.capacity)
		}
		create(t, c, claimFrom(namespace, tc.name, from))
		templates[i] = from
	}

	reasons := map[ephemeral.Reason]int{}
	for i, tc := range cases {
		from, live := templates[i], named(namespace, tc.name)
		cluster.Await(t, "the claim is bound, if it has a volume", func() bool {
			return refresh(t, c, live) && (tc.capacity == "" || live.Status.Phase == corev1.ClaimBound)
		})
		if tc.deleted {
			hold(t, c, live)
			require.NoError(t, c.Client.Delete(t.Context(), live))
			cluster.Await(t, "only our finalizer is left", func() bool { return refresh(t, c, live) && len(live.Finalizers) == 1 })
		}
		if tc.expandedTo != "" {
			expandAndOutdate(t, c, live, newTemplate(tc.class, tc.expandedTo), classes)
		}

		for _, size := range []string{"1Gi", "2147483647", "2Gi", "2048Mi", "2147483648001m", "2.5Gi", "4Gi", "5G", "1Ti"} {
			for edited, edit := range specEdits {
				if edited == "class" && tc.annotated {
					continue // the annotation overrules the field
				}
				want := from.DeepCopy()
				want.Spec.Resources.Requests = storage(size)
				edit(&want.Spec)
				reasons[checkExpansion(t, c, live, want, classes, fmt.Sprintf("%s to %s, changing %s", tc.name, size, edited))]++
			}
		}
	}
	t.Log(reasons)
	assert.Len(t, reasons, 8, "every reason that needs no driver")
}

// checkExpansion holds that a patch is offered exactly when the server lets the template be written to the claim.
func checkExpansion(t *testing.T, c *cluster.Cluster, live *claim, want *template, classes []storagev1.StorageClass, name string) ephemeral.Reason {
	t.Helper()
	expansion, err := ephemeral.Expand(live, want, classes)
	require.NoError(t, err)

	updated := live.DeepCopy()
	updated.Spec = *want.Spec.DeepCopy()
	updated.Spec.VolumeMode = ptr.To(ptr.Deref(want.Spec.VolumeMode, corev1.PersistentVolumeFilesystem))
	unchanged := equality.Semantic.DeepEqual(updated.Spec, live.Spec)
	err = c.Client.Update(t.Context(), updated, client.DryRunAll)

	switch {
	case unchanged:
		assert.Nil(t, expansion.Patch, name)
	case expansion.Patch == nil:
		assert.True(t, apierrors.IsInvalid(err) || apierrors.IsForbidden(err), "%s: we say %q, and the server %v", name, expansion.Message, err)
	default:
		require.NoError(t, err, name)
		patched := live.DeepCopy()
		require.NoError(t, c.Client.Patch(t.Context(), patched, client.RawPatch(types.MergePatchType, expansion.Patch), client.DryRunAll), name)
		assert.True(t, equality.Semantic.DeepEqual(updated.Spec, patched.Spec), name)
	}
	return expansion.Reason
}

// expandAndOutdate expands live, and holds that a decision on its earlier state can no longer be written.
func expandAndOutdate(t *testing.T, c *cluster.Cluster, live *claim, want *template, classes []storagev1.StorageClass) {
	t.Helper()
	stale := live.DeepCopy()
	expansion, err := ephemeral.Expand(live, want, classes)
	require.NoError(t, err)
	cluster.Await(t, "admission has seen the class", func() bool {
		err = c.Client.Patch(t.Context(), live, client.RawPatch(types.MergePatchType, expansion.Patch))
		return !apierrors.IsForbidden(err)
	})
	require.NoError(t, err)

	less := want.DeepCopy()
	less.Spec.Resources.Requests = storage("3Gi")
	expansion, err = ephemeral.Expand(stale, less, classes)
	require.NoError(t, err)
	err = c.Client.Patch(t.Context(), stale, client.RawPatch(types.MergePatchType, expansion.Patch))
	require.True(t, apierrors.IsConflict(err), "%v", err)
}
