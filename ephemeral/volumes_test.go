package ephemeral_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

var (
	reader    = corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: "data", ReadOnly: true}, {Name: "plain"}}}
	writer    = corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: "data"}}}
	rawDevice = corev1.Container{VolumeDevices: []corev1.VolumeDevice{{Name: "data"}}}
)

func TestVolumes(t *testing.T) {
	type containers = []corev1.Container
	debugger := []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon(writer)}}
	for _, tc := range []struct {
		name string
		spec corev1.PodSpec
		want ephemeral.Access
	}{
		{"no mount", corev1.PodSpec{Containers: containers{{}}}, ephemeral.Unmounted},
		{"only readers", corev1.PodSpec{Containers: containers{reader, reader}}, ephemeral.ReadOnly},
		{"a writer before a reader", corev1.PodSpec{Containers: containers{writer, reader}}, ephemeral.ReadWrite},
		{"an init container writes", corev1.PodSpec{InitContainers: containers{writer}, Containers: containers{reader}}, ephemeral.ReadWrite},
		{"a debugger writes", corev1.PodSpec{EphemeralContainers: debugger, Containers: containers{reader}}, ephemeral.ReadWrite},
		{"a device has no read-only switch", corev1.PodSpec{Containers: containers{rawDevice}}, ephemeral.ReadWrite},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.spec.Volumes = []corev1.Volume{claimVolume("plain", "x"), ephemeralVolume("data")}
			// The template is there to be counted before any claim exists or binds.
			assert.Equal(t, []ephemeral.Volume{{Name: "data", Access: tc.want, Template: newTemplate("1.5Gi")}}, ephemeral.Volumes(&tc.spec))
		})
	}
}

func TestClaimNamesListsBothKindsOnce(t *testing.T) {
	pod := newPod("db-0", claimVolume("a", "shared"), ephemeralVolume("data"), corev1.Volume{Name: "none"}, claimVolume("b", "shared"))
	assert.Equal(t, []string{"db-0-data", "shared"}, ephemeral.ClaimNames(pod))

	keys, err := ephemeral.IndexByClaim(pod)
	require.NoError(t, err)
	assert.Equal(t, []string{"shop/db-0-data", "shop/shared"}, keys)

	pod.Namespace = ""
	keys, err = ephemeral.IndexByClaim(pod)
	require.NoError(t, err)
	assert.Equal(t, []string{"db-0-data", "shared"}, keys, "a cache's keys have no slash without a namespace")

	_, err = ephemeral.IndexByClaim(&corev1.Secret{StringData: map[string]string{"password": "hidden"}})
	assertBadField(t, err, "object")
	assert.NotContains(t, err.Error(), "hidden")
}
