package specdiff_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestAConfigMapNearTheServersLimitIsKept(t *testing.T) {
	c := cluster.Shared(t)
	desired := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace(t), Name: "a"}, Data: map[string]string{"dropped": ""}}
	for i := range 20_000 {
		desired.Data[fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))] = "x"
	}
	live := &corev1.ConfigMap{}
	merge := func() specdiff.Diff {
		diff, err := specdiff.MergeInto(desired, live, specdiff.Track("e2e"))
		require.NoError(t, err)
		return diff
	}
	merge()
	live.Data["theirs"] = ""
	require.NoError(t, c.Client.Create(t.Context(), live))
	require.Empty(t, merge())
	delete(desired.Data, "dropped")
	require.Equal(t, `data.dropped: remove ""`, merge().String())
	require.NoError(t, c.Client.Update(t.Context(), live))
	require.Empty(t, merge())
}

func TestAppliedSeesADroppedBuiltInDefaultInACustomResource(t *testing.T) {
	w := newWorld(t, cluster.Shared(t))
	apply := func(container corev1.Container) (desired, live *Gadget) {
		desired = &Gadget{
			TypeMeta:   metav1.TypeMeta{APIVersion: "specdiff.example.com/v1", Kind: "Gadget"},
			ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "a"},
			Spec:       gadgetSpec{Hosts: []string{"a"}, Pod: &corev1.PodSpec{Containers: []corev1.Container{container}}},
		}
		body, err := json.Marshal(desired)
		require.NoError(t, err)
		live = &Gadget{ObjectMeta: desired.ObjectMeta}
		require.NoError(t, w.client.Patch(t.Context(), live, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner("e2e")))
		return desired, live
	}
	matches := func(desired, live *Gadget) bool {
		matches, err := specdiff.Matches(desired, live, specdiff.Applied("e2e"))
		require.NoError(t, err)
		return matches
	}
	for name, spellOut := range map[string]func(*corev1.Container){
		"a constant":    func(c *corev1.Container) { c.TerminationMessagePath = corev1.TerminationMessagePathDefault },
		"a derived one": func(c *corev1.Container) { c.ImagePullPolicy = corev1.PullIfNotPresent },
		"part of a key": func(c *corev1.Container) {
			c.Ports = []corev1.ContainerPort{{ContainerPort: 1, Protocol: corev1.ProtocolTCP}}
		},
	} {
		plain := corev1.Container{Name: "a", Image: "a:1", Ports: []corev1.ContainerPort{{ContainerPort: 1}}}
		spelled := plain
		spellOut(&spelled)
		_, before := apply(spelled)
		desired, after := apply(plain)
		require.NotEqual(t, before.ResourceVersion, after.ResourceVersion, name)
		require.False(t, matches(desired, before), name)
		require.True(t, matches(desired, after), name)
	}
}
