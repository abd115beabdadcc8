package poddefaults_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/dev/shareddata"
	"github.com/reconcilekit/reconcilekit/internal/poddefaults"
)

func load(t *testing.T, name string) *corev1.PodSpec {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	spec := &corev1.PodSpec{}
	require.NoError(t, yaml.UnmarshalStrict(text, spec))
	return spec
}

func TestApplyGivesWhatTheServerStored(t *testing.T) {
	spec := load(t, "bare.yaml")
	poddefaults.Apply(spec)
	require.Empty(t, cmp.Diff(load(t, "stored.yaml"), spec))
}

func TestApplyOnPublicManifests(t *testing.T) {
	type workload struct {
		Spec struct{ Template *corev1.PodTemplateSpec }
	}
	checked := 0
	for line := range bytes.Lines(shareddata.Read(t, "pairs.jsonl")) {
		var pair struct {
			Source        string
			Desired, Live workload
		}
		require.NoError(t, json.Unmarshal(line, &pair))
		if template := pair.Desired.Spec.Template; template != nil {
			poddefaults.Apply(&template.Spec)
			want, err := yaml.Marshal(pair.Live.Spec.Template.Spec)
			require.NoError(t, err)
			got, err := yaml.Marshal(template.Spec)
			require.NoError(t, err)
			require.Equal(t, string(want), string(got), pair.Source)
			checked++
		}
	}
	require.NotZero(t, checked)
	t.Log(checked, "templates")
}

func TestPullPolicy(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("ab", 32)
	for _, test := range []struct {
		why, image string
		want       corev1.PullPolicy
	}{
		{"no tag means latest", "app", corev1.PullAlways},
		{"a registry's port is no tag", "localhost:5000/app", corev1.PullAlways},
		{"a tag", "localhost:5000/app:1", corev1.PullIfNotPresent},
		{"a tag that only ends in latest", "app:not-latest", corev1.PullIfNotPresent},
		{"a digest pins", "app" + digest, corev1.PullIfNotPresent},
		{"latest wins over a digest", "app:latest" + digest, corev1.PullAlways},
		{"a placeholder does not parse", "$(IMAGE)", corev1.PullIfNotPresent},
		{"no image", "", corev1.PullIfNotPresent},
	} {
		spec := corev1.PodSpec{Containers: []corev1.Container{{Image: test.image}}}
		poddefaults.Apply(&spec)
		require.Equal(t, test.want, spec.Containers[0].ImagePullPolicy, test.why)
	}
}

func TestServiceAccountHasTwoNames(t *testing.T) {
	for want, spec := range map[string]corev1.PodSpec{
		"old": {DeprecatedServiceAccount: "old"},
		"new": {DeprecatedServiceAccount: "old", ServiceAccountName: "new"},
	} {
		poddefaults.Apply(&spec)
		require.Equal(t, []string{want, want}, []string{spec.ServiceAccountName, spec.DeprecatedServiceAccount})
	}
}

func TestHostPortsNeedTheHostNetwork(t *testing.T) {
	poddefaults.ApplyHostPorts(nil)
	for hostNetwork, want := range map[bool]int32{false: 0, true: 80} {
		ports := func() []corev1.Container {
			return []corev1.Container{{Ports: []corev1.ContainerPort{{ContainerPort: 80}}}}
		}
		spec := corev1.PodSpec{HostNetwork: hostNetwork, InitContainers: ports(), Containers: ports()}
		poddefaults.ApplyHostPorts(&spec)
		require.Equal(t, want, spec.Containers[0].Ports[0].HostPort)
		require.Equal(t, want, spec.InitContainers[0].Ports[0].HostPort)
	}
}

func TestApplyTwiceChangesNothing(t *testing.T) {
	poddefaults.Apply(nil)
	for seed := range int64(30) {
		var spec corev1.PodSpec
		randfill.NewWithSeed(seed).NilChance(0.3).NumElements(0, 2).Fill(&spec)
		poddefaults.Apply(&spec)
		once := spec.DeepCopy()
		poddefaults.Apply(&spec)
		require.Equal(t, once, &spec)
	}
}
