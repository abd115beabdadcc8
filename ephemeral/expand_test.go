package ephemeral_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

var expandClasses = []storagev1.StorageClass{newClass("fixed", false), newClass("fast", true), {ObjectMeta: metav1.ObjectMeta{Name: "silent"}}}

func TestExpand(t *testing.T) {
	class := func(name string) func(*pvc) { return func(c *pvc) { c.Spec.StorageClassName = &name } }
	capacity := func(size string) func(*pvc) { return func(c *pvc) { c.Status.Capacity = storage(size) } }
	state := func(state corev1.ClaimResourceStatus) func(*pvc) {
		return func(c *pvc) {
			c.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: state}
		}
	}
	fileSystemPending := func(status corev1.ConditionStatus) func(*pvc) {
		return func(c *pvc) {
			c.Status.Conditions = []corev1.PersistentVolumeClaimCondition{
				{Type: corev1.PersistentVolumeClaimResizing, Status: corev1.ConditionTrue},
				{Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: status},
			}
		}
	}
	failed := func(kind corev1.PersistentVolumeClaimConditionType, status corev1.ConditionStatus) func(*pvc) {
		return func(c *pvc) {
			c.Status.Conditions = append(c.Status.Conditions, corev1.PersistentVolumeClaimCondition{Type: kind, Status: status, Message: "over quota."})
		}
	}
	allocated := func(size string) func(*pvc) { return func(c *pvc) { c.Status.AllocatedResources = storage(size) } }
	pending := func(c *pvc) { c.Status.Phase = corev1.ClaimPending }
	behind := capacity("1Gi")
	type edits = []func(*pvc)

	// The claim requests and has 2Gi.
	for _, tc := range []struct {
		name, size           string
		claim                edits
		want                 ephemeral.Reason
		event, patched, says string
	}{
		{"more", "2.5Gi", nil, ephemeral.ReasonExpandable, "Normal", "2560Mi", "from 2Gi to 2560Mi"},
		{"more, as the server rounds it", "2147483648000001u", nil, ephemeral.ReasonExpandable, "Normal", "2147483648001m", ""},
		{"the most there is", "8Ei", nil, ephemeral.ReasonExpandable, "Normal", "9223372036854775807", ""},
		{"more, during an expansion", "3Gi", edits{behind}, ephemeral.ReasonExpandable, "Normal", "3Gi", ""},
		{"more, for a terminating claim that is still in use", "3Gi", edits{func(c *pvc) { c.DeletionTimestamp = &metav1.Time{} }}, ephemeral.ReasonExpandable, "Normal", "3Gi", ""},
		{"the beta annotation names the class", "3Gi", edits{class("fixed"), func(c *pvc) {
			c.Annotations = map[string]string{corev1.BetaStorageClassAnnotation: "fast"}
		}}, ephemeral.ReasonExpandable, "Normal", "3Gi", ""},
		{"the same, spelled differently", "2048Mi", nil, ephemeral.ReasonUpToDate, "", "", ""},
		{"the same, before it is bound", "2Gi", edits{pending, capacity("0")}, ephemeral.ReasonUpToDate, "", "", ""},
		{"less", "2G", nil, ephemeral.ReasonShrink, "Warning", "", "from 2Gi to 2G"},
		{"less, before it is bound", "1.5Gi", edits{pending, behind}, ephemeral.ReasonShrink, "Warning", "", ""},
		{"less, while the capacity is unknown", "1Gi", edits{func(c *pvc) { c.Status.Capacity = nil }}, ephemeral.ReasonShrink, "Warning", "", ""},
		{"less, and more than the volume has", "1.5Gi", edits{behind, class("fixed")}, ephemeral.ReasonReduceExpansion, "Normal", "1536Mi", ""},
		{"all the way back is refused by the server", "1Gi", edits{behind}, ephemeral.ReasonShrink, "Warning", "", ""},
		{"not bound", "3Gi", edits{pending}, ephemeral.ReasonNotBound, "", "", ""},
		{"a class that says no", "3Gi", edits{class("fixed")}, ephemeral.ReasonNotExpandable, "Warning", "", "does not allow"},
		{"a class that says nothing", "3Gi", edits{class("silent")}, ephemeral.ReasonNotExpandable, "Warning", "", "does not allow"},
		{"a class that is gone", "3Gi", edits{class("gone")}, ephemeral.ReasonNotExpandable, "Warning", "", "not found"},
		{"no class", "3Gi", edits{class("")}, ephemeral.ReasonNotExpandable, "Warning", "", "no storage class"},
		{"a fixed volume that is large enough", "3Gi", edits{class("fixed"), capacity("3Gi")}, ephemeral.ReasonUpToDate, "", "", "holds 3Gi"},
		{"the volume is growing", "2Gi", edits{behind, fileSystemPending(corev1.ConditionFalse)}, ephemeral.ReasonExpanding, "", "", "from 1Gi to 2Gi"},
		{"the file system waits, by its condition", "2Gi", edits{behind, fileSystemPending(corev1.ConditionTrue)}, ephemeral.ReasonFileSystemResizePending, "", "", ""},
		{"the file system waits, by its status", "2Gi", edits{behind, state("NodeResizePending")}, ephemeral.ReasonFileSystemResizePending, "", "", ""},
		{"the controller failed", "2Gi", edits{behind, state("ControllerResizeInProgress"), failed("ControllerResizeError", "True")}, ephemeral.ReasonExpansionError, "Warning", "", ": over quota"},
		{"the node failed", "2Gi", edits{behind, fileSystemPending("True"), failed("NodeResizeError", "True")}, ephemeral.ReasonExpansionError, "Warning", "", "NodeResizeError.: over quota"},
		{"a failure that is over", "2Gi", edits{behind, failed("NodeResizeError", "False")}, ephemeral.ReasonExpanding, "", "", ""},
		{"a failure left on a volume that has grown", "2Gi", edits{failed("NodeResizeError", "True")}, ephemeral.ReasonUpToDate, "", "", ""},
		{"a failure of an earlier, larger request", "2Gi", edits{behind, state("ControllerResizeInfeasible"), allocated("2Ti"), failed("ControllerResizeError", "True")}, ephemeral.ReasonExpanding, "", "", ""},
		{"the driver says why it gave up", "2Gi", edits{behind, state("ControllerResizeInfeasible"), failed("ControllerResizeError", "True")}, ephemeral.ReasonExpansionInfeasible, "Warning", "", ": over quota"},
		{"less, while the controller is at work", "1.5Gi", edits{behind, state("ControllerResizeInProgress"), allocated("2Gi")}, ephemeral.ReasonReduceExpansion, "Normal", "1536Mi", ""},
		{"less, once the disk has grown", "1.5Gi", edits{behind, state("NodeResizePending"), allocated("2Gi")}, ephemeral.ReasonShrink, "Warning", "", "has grown"},
		{"less, while the node is at work", "1.5Gi", edits{behind, state("NodeResizeInProgress")}, ephemeral.ReasonShrink, "Warning", "", "has grown"},
		{"less, after the node gave up", "1.5Gi", edits{behind, state("NodeResizeInfeasible")}, ephemeral.ReasonShrink, "Warning", "", "has grown"},
		{"less, where only a condition shows the growth", "1.5Gi", edits{behind, fileSystemPending("True")}, ephemeral.ReasonShrink, "Warning", "", "has grown"},
		{"less, down to what the disk has grown to", "1.5Gi", edits{behind, state("NodeResizePending"), allocated("1.5Gi")}, ephemeral.ReasonReduceExpansion, "Normal", "1536Mi", ""},
		{"the controller gave up", "2Gi", edits{behind, state("ControllerResizeInfeasible")}, ephemeral.ReasonExpansionInfeasible, "Warning", "", ""},
		{"the node gave up", "2Gi", edits{behind, state("NodeResizeInfeasible")}, ephemeral.ReasonExpansionInfeasible, "Warning", "", ""},
		{"the driver gave up on an earlier, larger request", "2Gi", edits{behind, state("ControllerResizeInfeasible"), func(c *pvc) {
			c.Status.AllocatedResources = storage("2Ti")
		}}, ephemeral.ReasonExpanding, "", "", ""},
		{"the driver gave up on this very request", "2Gi", edits{behind, state("ControllerResizeInfeasible"), func(c *pvc) {
			c.Status.AllocatedResources = storage("2Gi")
		}}, ephemeral.ReasonExpansionInfeasible, "Warning", "", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expansion, err := ephemeral.Expand(edited(boundClaim("2Gi"), tc.claim...), newTemplate(tc.size), expandClasses)
			require.NoError(t, err)
			assert.Equal(t, tc.want, expansion.Reason)
			assert.Equal(t, tc.event, expansion.EventType)
			assert.Regexp(t, `^Claim "db-0-data" .*`+tc.says+`.*\.$`, expansion.Message)
			if tc.patched == "" {
				assert.Nil(t, expansion.Patch)
				return
			}
			assert.JSONEq(t, `{"metadata":{"uid":"uid-claim","resourceVersion":"7"},"spec":{"resources":{"requests":{"storage":"`+tc.patched+`"}}}}`, string(expansion.Patch))
		})
	}
}

func TestExpandComparesImmutableFields(t *testing.T) {
	type edit = func(have, want *pvcSpec)
	snapshot := func(name string) *corev1.TypedLocalObjectReference {
		return &corev1.TypedLocalObjectReference{APIGroup: ptr.To("snapshot.storage.k8s.io"), Kind: "VolumeSnapshot", Name: name}
	}
	selectors := func(have, want metav1.LabelSelectorRequirement) edit {
		return func(h, w *pvcSpec) {
			h.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{have}}
			w.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{want}, MatchLabels: map[string]string{}}
		}
	}
	term := func(key string, operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
	}
	for _, tc := range []struct {
		name string
		edit edit
		path string
	}{
		{"the server's defaults are no change", func(_, _ *pvcSpec) {}, ""},
		{"what the template leaves out is no change", func(h, w *pvcSpec) {
			h.DataSource, h.Resources.Limits, w.AccessModes = snapshot("a"), storage("1Ti"), nil
			h.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}
		}, ""},
		{"the attributes class can change", func(_, w *pvcSpec) { w.VolumeAttributesClassName = ptr.To("gold") }, ""},
		{"access modes in another order", func(h, w *pvcSpec) { h.AccessModes, w.AccessModes = modes{"A", "B"}, modes{"B", "A"} }, ""},
		{"other access modes", func(_, w *pvcSpec) { w.AccessModes = modes{corev1.ReadWriteMany} }, "spec.accessModes"},
		{"the same class and volume", func(_, w *pvcSpec) { w.StorageClassName, w.VolumeName = ptr.To("fast"), "pv-1" }, ""},
		{"another class and volume", func(_, w *pvcSpec) { w.StorageClassName, w.VolumeName = ptr.To(""), "pv-2" }, "spec.storageClassName, spec.volumeName"},
		{"no volume mode means Filesystem", func(h, _ *pvcSpec) { h.VolumeMode = ptr.To(corev1.PersistentVolumeBlock) }, "spec.volumeMode"},
		{"a limit, as the server rounds it", func(h, w *pvcSpec) { h.Resources.Limits, w.Resources.Limits = storage("2m"), storage("1500u") }, ""},
		{"a limit that grows too", func(h, w *pvcSpec) { h.Resources.Limits, w.Resources.Limits = storage("2Gi"), storage("3Gi") }, "spec.resources.limits"},
		{"another request", func(_, w *pvcSpec) { w.Resources.Requests["iops"] = resource.Quantity{} }, "spec.resources.requests"},
		{"an empty selector is none", func(_, w *pvcSpec) { w.Selector = &metav1.LabelSelector{} }, ""},
		{"a new selector", func(_, w *pvcSpec) { w.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}} }, "spec.selector"},
		{"empty labels are none, and values a set", selectors(term("k", "In", "a", "b"), term("k", "In", "b", "a")), ""},
		{"another key", selectors(term("k", "In", "a"), term("l", "In", "a")), "spec.selector"},
		{"another operator", selectors(term("k", "In", "a"), term("k", "NotIn", "a")), "spec.selector"},
		{"other values", selectors(term("k", "In", "a"), term("k", "In", "b")), "spec.selector"},
		{"a source in the other field", func(h, w *pvcSpec) {
			h.DataSourceRef = &corev1.TypedObjectReference{APIGroup: snapshot("a").APIGroup, Kind: "VolumeSnapshot", Name: "a"}
			w.DataSource = snapshot("a")
		}, ""},
		{"another snapshot", func(h, w *pvcSpec) { h.DataSource, w.DataSource = snapshot("a"), snapshot("b") }, "spec.dataSource"},
		{"a new clone", func(_, w *pvcSpec) {
			w.DataSource = &corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: "a"}
		}, "spec.dataSource"},
		{"a source of a kind that the server drops", func(_, w *pvcSpec) {
			w.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ptr.To("a.io"), Kind: "Seed", Name: "a"}
		}, ""},
		{"a far source that the server dropped", func(_, w *pvcSpec) {
			w.DataSourceRef = &corev1.TypedObjectReference{Name: "a", Namespace: ptr.To("far")}
		}, ""},
		{"a far source in place of a local one", func(h, w *pvcSpec) {
			h.DataSourceRef, w.DataSourceRef = &corev1.TypedObjectReference{Name: "a"}, &corev1.TypedObjectReference{Name: "a", Namespace: ptr.To("far")}
		}, "spec.dataSource"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for size, otherwise := range map[string]ephemeral.Reason{"2Gi": ephemeral.ReasonUpToDate, "3Gi": ephemeral.ReasonExpandable} {
				claim, want := boundClaim("2Gi"), newTemplate(size)
				claim.Labels, want.Labels = map[string]string{"added": "later"}, map[string]string{}
				tc.edit(&claim.Spec, &want.Spec)
				expansion, err := ephemeral.Expand(claim, want, expandClasses)
				require.NoError(t, err)
				if tc.path == "" {
					assert.Equal(t, otherwise, expansion.Reason, expansion.Message)
					continue
				}
				assert.Equal(t, ephemeral.Expansion{
					Reason: ephemeral.ReasonImmutableField, EventType: "Warning",
					Message: `Claim "db-0-data" differs from its template in ` + tc.path + ", which only a new claim can change.",
				}, expansion)
			}
		})
	}
}

func TestExpandRefuses(t *testing.T) {
	claim := boundClaim("2Gi")
	for _, tc := range []struct {
		name     string
		claim    *pvc
		template *template
		path     string
	}{
		{"no claim", nil, newTemplate("1Gi"), "claim"},
		{"a claim that nothing would guard", edited(boundClaim("2Gi"), func(c *pvc) { c.UID, c.ResourceVersion = "", "" }), newTemplate("3Gi"), "claim.metadata.resourceVersion"},
		{"no template", claim, nil, "template"},
		{"no size", claim, &template{}, "template.spec.resources.requests.storage"},
		{"a size of zero", claim, newTemplate("0"), "template.spec.resources.requests.storage"},
		{"a size past the limit", claim, newTemplate("10E"), "template.spec.resources"},
		{"a size that would take minutes to compare", claim, newTemplate("1e999999999"), "template.spec.resources"},
		{"such a limit", claim, edited(newTemplate("3Gi"), func(t *template) { t.Spec.Resources.Limits = storage("-1e999999999") }), "template.spec.resources"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expansion, err := ephemeral.Expand(tc.claim, tc.template, expandClasses)
			assert.Zero(t, expansion)
			assertBadField(t, err, tc.path)
		})
	}
}
