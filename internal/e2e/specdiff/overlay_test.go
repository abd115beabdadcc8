package specdiff_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func overlaid[T any](t *testing.T, base, override string) T {
	t.Helper()
	var under T
	require.NoError(t, yaml.UnmarshalStrict([]byte(base), &under))
	raw, err := yaml.YAMLToJSON([]byte(override))
	require.NoError(t, err)
	result, err := specdiff.Overlay(under, runtime.RawExtension{Raw: raw})
	require.NoError(t, err)
	return result
}

func TestTheServerTakesAnOverlaidService(t *testing.T) {
	c := cluster.Shared(t)
	named := metav1.ObjectMeta{Namespace: c.Namespace(t), Name: "a"}
	accepted := func(base, override string) {
		service := &corev1.Service{ObjectMeta: named, Spec: overlaid[corev1.ServiceSpec](t, base, override)}
		require.NoError(t, c.Client.Create(t.Context(), service, client.DryRunAll), "%s over %s", override, base)
	}
	accepted("ports: [{name: b, port: 82}, {port: 81, protocol: UDP}]", "ports: [{name: b, port: 81, protocol: UDP}]")
	for _, base := range []string{
		"{clusterIP: None, ports: [{port: 80}]}",
		"{type: NodePort, externalTrafficPolicy: Local, ports: [{port: 80, nodePort: 30080}]}",
		`{type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30081, loadBalancerClass: a.io/b, ipFamilyPolicy: SingleStack,
		  allocateLoadBalancerNodePorts: true, loadBalancerSourceRanges: [10.0.0.0/8], ports: [{port: 80, nodePort: 30080}]}`,
		"{type: ExternalName, externalName: example.com, ports: [{port: 80}]}",
	} {
		for _, override := range []string{"type: null", "type: ClusterIP", "type: NodePort", "type: LoadBalancer", "{type: ExternalName, externalName: example.org}"} {
			accepted(base, override)
		}
	}
}

func TestTheServerTakesAPodWithLessInIt(t *testing.T) {
	c := cluster.Shared(t)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace(t), Name: "a"}, Spec: overlaid[corev1.PodSpec](t, `
securityContext: {runAsUser: 1}
containers: [{name: a, image: a, resources: {limits: {cpu: 1}}, livenessProbe: {tcpSocket: {port: 1}}}, {name: b, image: b}]`, `
securityContext: {runAsUser: null}
containers: [{name: a, resources: {limits: {cpu: null}}, livenessProbe: null}, {name: b, $patch: delete}]`)}
	require.NoError(t, c.Client.Create(t.Context(), pod, client.DryRunAll))
	require.Len(t, pod.Spec.Containers, 1)
	require.Nil(t, pod.Spec.SecurityContext.RunAsUser)
	require.Nil(t, pod.Spec.Containers[0].LivenessProbe)
	require.Empty(t, pod.Spec.Containers[0].Resources.Limits)
}
