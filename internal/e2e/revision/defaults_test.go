package revision_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/internal/poddefaults"
)

var record = flag.Bool("record", false, "write what the server stores to internal/poddefaults/testdata")

const defaultsData = "../../poddefaults/testdata/"

// The lab has the gates on that would otherwise drop fields of bare.yaml.
func TestDefaultsAreTheServers(t *testing.T) {
	t.Parallel()
	lab := cluster.StartLab(t, cluster.LabOptions{Flags: []string{"--feature-gates=ImageVolume=true,EnvFiles=true," +
		"ContainerRestartRules=true,ClusterTrustBundle=true,ClusterTrustBundleProjection=true,PodCertificateRequest=true"}})
	stored := func(t *testing.T, bare corev1.PodSpec) corev1.PodSpec {
		t.Helper()
		object := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "bare"}}
		object.Template.Spec = *bare.DeepCopy()
		require.NoError(t, lab.Client.Create(t.Context(), object, client.DryRunAll))
		poddefaults.Apply(&bare)
		require.Empty(t, cmp.Diff(object.Template.Spec, bare), "-server +ours")
		return object.Template.Spec
	}

	t.Run("every struct", func(t *testing.T) {
		text, err := os.ReadFile(defaultsData + "bare.yaml")
		require.NoError(t, err)
		var bare corev1.PodSpec
		require.NoError(t, yaml.UnmarshalStrict(text, &bare))
		text, err = yaml.Marshal(stored(t, bare))
		require.NoError(t, err)
		if *record {
			header := "# What Kubernetes " + lab.Version(t) + " made of bare.yaml. The cluster test of revision writes it with -record.\n"
			require.NoError(t, os.WriteFile(defaultsData+"stored.yaml", append([]byte(header), text...), 0o600))
		}
	})

	t.Run("images", func(t *testing.T) {
		var bare corev1.PodSpec
		for _, registry := range []string{"", "a.io/", "localhost:5000/", "A.io:1/team/", "[::1]:5000/"} {
			for _, name := range []string{"app", "latest", "my_app", "a__b", "a--b.c", "App", "a..b", "-a", "$(IMAGE)", "{{image}}"} {
				for _, tag := range []string{"", ":latest", ":1", ":Latest", ":not-latest", ":latest-1", ":"} {
					for _, digest := range []string{"", "@sha256:" + strings.Repeat("ab", 32)} {
						bare.Containers = append(bare.Containers, corev1.Container{
							Name: fmt.Sprint("c", len(bare.Containers)), Image: registry + name + tag + digest,
						})
					}
				}
			}
		}
		stored(t, bare)
	})

	t.Run("host ports", func(t *testing.T) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "bare"}}
		pod.Spec.HostNetwork = true
		pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app", Ports: []corev1.ContainerPort{{ContainerPort: 80}}}}
		ours := pod.Spec.DeepCopy()
		poddefaults.Apply(ours)
		poddefaults.ApplyHostPorts(ours)
		require.NoError(t, lab.Client.Create(t.Context(), pod, client.DryRunAll))
		require.Equal(t, pod.Spec.Containers[0].Ports, ours.Containers[0].Ports)
	})

	t.Run("the rest", func(t *testing.T) {
		containers := func() []corev1.Container {
			return []corev1.Container{{Name: "app", Image: "app", Ports: []corev1.ContainerPort{{ContainerPort: 80}}}}
		}
		stored(t, corev1.PodSpec{Containers: containers(), DeprecatedServiceAccount: "old"})
		stored(t, corev1.PodSpec{Containers: containers(), DeprecatedServiceAccount: "old", ServiceAccountName: "new"})
		stored(t, corev1.PodSpec{Containers: containers(), HostNetwork: true})
		stored(t, corev1.PodSpec{Containers: containers(), SecurityContext: &corev1.PodSecurityContext{
			Sysctls: []corev1.Sysctl{{Name: "a.b", Value: "1"}}, WindowsOptions: &corev1.WindowsSecurityContextOptions{},
		}})
	})
}
