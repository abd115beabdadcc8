package ephemeral_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

func TestClaimName(t *testing.T) {
	long := strings.Repeat("p", 253)
	assert.Equal(t, "db-0-data", ephemeral.ClaimName(newPod("db-0"), "data"))
	assert.Equal(t, long+"-data", ephemeral.ClaimName(newPod(long), "data"), "a name is never shortened")
	assert.Empty(t, ephemeral.ClaimName(nil, "data"))
}

func TestClaim(t *testing.T) {
	from := newTemplate("1.5Gi")
	from.ObjectMeta = metav1.ObjectMeta{
		Name: "ignored", Finalizers: []string{"a.io/ignored"},
		Labels: map[string]string{"tier": "fast"}, Annotations: map[string]string{"note": "kept"},
	}
	pod := newPod("db-0", ephemeralVolume("logs"), volumeFrom("data", from))
	pod.Labels = map[string]string{"of": "the-pod"}

	claim, err := ephemeral.Claim(pod, "data")
	require.NoError(t, err)
	assert.Equal(t, &pvc{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: "db-0-data",
			Labels: map[string]string{"tier": "fast"}, Annotations: map[string]string{"note": "kept"},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "v1", Kind: "Pod", Name: "db-0", UID: "uid-db-0", Controller: ptr.To(true), BlockOwnerDeletion: ptr.To(true)},
			},
		},
		Spec: newTemplate("1.5Gi").Spec,
	}, claim)
	assert.True(t, ephemeral.OwnedBy(claim, pod))
}

func TestClaimRefuses(t *testing.T) {
	for _, tc := range []struct {
		name string
		pod  *corev1.Pod
		path string
	}{
		{"no pod", nil, "pod"},
		{"a pod without a name", newPod("", ephemeralVolume("data")), "pod.metadata.name"},
		{"a pod that was not created yet", edited(newPod("db", ephemeralVolume("data")), func(p *corev1.Pod) { p.UID = "" }), "pod.metadata.uid"},
		{"an unknown volume", newPod("db", ephemeralVolume("logs")), "pod.spec.volumes"},
		{"a volume of another type", newPod("db", claimVolume("data", "x")), "pod.spec.volumes[0].ephemeral"},
		{"no template", newPod("db", ephemeralVolume("logs"), volumeFrom("data", nil)), "pod.spec.volumes[1].ephemeral.volumeClaimTemplate"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			claim, err := ephemeral.Claim(tc.pod, "data")
			assert.Nil(t, claim)
			assertBadField(t, err, tc.path)
		})
	}
}

func TestClaimFor(t *testing.T) {
	type call struct {
		owner    metav1.Object
		kind     schema.GroupVersionKind
		name     types.NamespacedName
		template *template
	}
	clusterScoped := &metav1.ObjectMeta{Name: "orders", UID: "uid"}
	for _, tc := range []struct {
		name            string
		edit            func(*call)
		namespace, path string
	}{
		{name: "the claim has its owner from the start, in the owner's namespace", namespace: "shop"},
		{name: "the owner's namespace may be spelled out", edit: func(c *call) { c.name.Namespace = "shop" }, namespace: "shop"},
		{name: "a cluster-scoped owner reaches any namespace", edit: func(c *call) { c.owner, c.name.Namespace = clusterScoped, "far" }, namespace: "far"},
		{name: "a cluster-scoped owner needs a namespace", edit: func(c *call) { c.owner = clusterScoped }, path: "name.namespace"},
		{name: "an owner in another namespace would lose the claim", edit: func(c *call) { c.name.Namespace = "far" }, path: "name.namespace"},
		{name: "no owner", edit: func(c *call) { c.owner = nil }, path: "owner"},
		{name: "a nil pointer as owner", edit: func(c *call) { c.owner = (*unstructured.Unstructured)(nil) }, path: "owner"},
		{name: "an owner without UID", edit: func(c *call) { c.owner.SetUID("") }, path: "owner.metadata.uid"},
		{name: "no kind, as in a typed object's TypeMeta", edit: func(c *call) { c.kind.Kind = "" }, path: "kind"},
		{name: "no version", edit: func(c *call) { c.kind.Version = "" }, path: "kind"},
		{name: "no template", edit: func(c *call) { c.template = nil }, path: "template"},
		{name: "a name that is too long", edit: func(c *call) { c.name.Name = strings.Repeat("a", 254) }, path: "name.name"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := edited(&call{
				&metav1.ObjectMeta{Namespace: "shop", Name: "orders", UID: "uid"},
				schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"},
				types.NamespacedName{Name: "backup"}, newTemplate("1Gi"),
			}, tc.edit)
			claim, err := ephemeral.ClaimFor(c.owner, c.kind, c.name, c.template)
			if tc.path != "" {
				assertBadField(t, err, tc.path)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, metav1.ObjectMeta{Namespace: tc.namespace, Name: "backup", OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "example.com/v1", Kind: "Database", Name: "orders", UID: "uid", Controller: ptr.To(true), BlockOwnerDeletion: ptr.To(true)},
			}}, claim.ObjectMeta)
			assert.Equal(t, c.template.Spec, claim.Spec)
		})
	}
}

func TestOwnedBy(t *testing.T) {
	for _, tc := range []struct {
		name string
		edit func(*pvc, *corev1.Pod)
		want bool
	}{
		{"the controller has the pod's UID", func(*pvc, *corev1.Pod) {}, true},
		{"name and kind are not compared", func(c *pvc, _ *corev1.Pod) { c.OwnerReferences[0].Name, c.OwnerReferences[0].Kind = "x", "X" }, true},
		{"other owners do no harm", func(c *pvc, _ *corev1.Pod) {
			c.OwnerReferences = append([]metav1.OwnerReference{{UID: "other"}}, c.OwnerReferences...)
		}, true},
		{"another namespace", func(c *pvc, _ *corev1.Pod) { c.Namespace = "far" }, false},
		{"an earlier pod of the same name", func(_ *pvc, p *corev1.Pod) { p.UID = "later" }, false},
		{"an owner that is not the controller", func(c *pvc, _ *corev1.Pod) { c.OwnerReferences[0].Controller = ptr.To(false) }, false},
		{"no owner", func(c *pvc, _ *corev1.Pod) { c.OwnerReferences = nil }, false},
		{"two empty UIDs are no match", func(c *pvc, p *corev1.Pod) { c.OwnerReferences[0].UID, p.UID = "", "" }, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			claim, pod := boundClaim("1Gi"), newPod("db-0")
			tc.edit(claim, pod)
			assert.Equal(t, tc.want, ephemeral.OwnedBy(claim, pod))
		})
	}
	assert.False(t, ephemeral.OwnedBy(nil, newPod("db-0")))
	assert.False(t, ephemeral.OwnedBy(boundClaim("1Gi"), nil))
}
