package operator_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

func TestEphemeralVolumeProblemsAreReported(t *testing.T) {
	t.Parallel()
	o := newOperator(t, install(t, cluster.Shared(t)), "")
	claim := corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: ptr.To("missing"),
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}
	foreign := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "demo-0-scratch"}, Spec: claim}
	o.create(foreign)
	s := o.beginSet(played, func(s *spec) {
		s.Replicas = ptr.To[int32](1)
		s.Template.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{
			Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim}},
		}}}
	})
	require.Contains(t, s.warning("ClassNotFound"), "missing")
	require.Contains(t, s.warning("ClaimConflict"), foreign.Name)
	s.writesNothing(10)
	require.NoError(t, s.Client.Delete(t.Context(), foreign))
	s.settle()

	s.edit(func(s *spec) { s.Template.Spec.Volumes[0].Ephemeral.VolumeClaimTemplate.Spec.AccessModes = nil })
	require.Contains(t, s.warning("InvalidTemplate"), "accessModes")
	s.reconcile(3)
	require.Equal(t, outcome{}, s.sinceLast(), "no pod is given up for one that the server would refuse")

	s.quota(corev1.ResourceRequestsStorage, "1Gi")
	s.edit(func(s *spec) {
		s.Replicas, s.Template.Spec.Volumes[0].Ephemeral.VolumeClaimTemplate.Spec = ptr.To[int32](3), claim
	})
	require.Contains(t, s.warning("QuotaExceeded"), "requests.storage")
}

func TestMachineTypeLearnsAndReportsDrift(t *testing.T) {
	t.Parallel()
	o := newOperator(t, install(t, cluster.Shared(t)), "")
	node, machine := o.Node(t), &v1alpha1.MachineType{}
	if node.Name != "n1" {
		t.Skip("the sample describes the lab's node")
	}
	read(t, "samples/machinetype.yaml", machine)
	o.create(machine)
	o.flags = []string{"--machine-types"}
	o.start(0)
	await := func(status metav1.ConditionStatus) {
		cluster.Await(t, "Drifted is "+string(status), func() bool {
			require.NoError(t, o.Client.Get(t.Context(), client.ObjectKeyFromObject(machine), machine))
			return meta.IsStatusConditionPresentAndEqual(machine.Status.Conditions, v1alpha1.Drifted, status)
		})
	}
	await(metav1.ConditionTrue)
	o.awaitEvent(metav1.NamespaceDefault, corev1.EventTypeNormal, "Learned")
	require.Contains(t, o.awaitEvent(metav1.NamespaceDefault, corev1.EventTypeWarning, "Misdeclared"), "256Mi")

	machine.Spec.Kubelet.KubeReserved = nil
	require.NoError(t, o.Client.Update(t.Context(), machine))
	await(metav1.ConditionFalse)
	require.Equal(t, "Measured", machine.Status.MemorySource)
	require.True(t, equality.Semantic.DeepEqual(*node.Status.Allocatable.Memory(), *machine.Status.Allocatable.Memory()))

	machine.Spec.Kubelet.KubeReserved = map[string]string{"memory": "plenty"}
	require.NoError(t, o.Client.Update(t.Context(), machine))
	await(metav1.ConditionUnknown)
	require.Empty(t, machine.Status.Allocatable)
}
