package ephemeral_test

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

func withKubelet(l loop) {
	t, c := l.t, l.Cluster
	for _, name := range []string{"one", "two", "three"} {
		createVolume(t, c, name, "", "1Gi")
	}
	foreign := create(t, c, claimFrom(l.namespace, "blocked-data", newTemplate("", "1Gi")))
	cluster.Await(t, "the foreign claim is bound", func() bool { return refresh(t, c, foreign) && foreign.Status.Phase == corev1.ClaimBound })
	untouched := foreign.ResourceVersion

	writer, blocked, device := l.pod("writer", "data"), l.pod("blocked", "data"), l.pod("device", "data")
	writer.Spec.RestartPolicy = corev1.RestartPolicyNever
	writer.Spec.Containers[0].Command = []string{"sh", "-c", "echo written >/data/file && cat /data/file >/dev/termination-log"}
	device.Spec.Containers[0].VolumeMounts = nil
	device.Spec.Containers[0].VolumeDevices = []corev1.VolumeDevice{{Name: "data", DevicePath: "/dev/data"}}
	for _, pod := range []*corev1.Pod{writer, blocked, device} {
		create(t, c, pod)
	}
	assert.Equal(t, []ephemeral.Reason{ephemeral.ReasonClaimCreated}, l.reconcile(writer))
	l.await(writer, ephemeral.ReasonClaimBound)
	l.await(device, ephemeral.ReasonClaimBound)
	assert.Equal(t, []ephemeral.Reason{ephemeral.ReasonClaimConflict}, l.reconcile(blocked))

	cluster.Await(t, "the pod has run", func() bool { return refresh(t, c, writer) && writer.Status.Phase == corev1.PodSucceeded })
	assert.Equal(t, "written\n", writer.Status.ContainerStatuses[0].State.Terminated.Message)
	assert.Equal(t, []ephemeral.Reason{ephemeral.ReasonClaimBound}, l.reconcile(writer), "a finished pod keeps its claim")

	l.awaitEvent(blocked, "was not created for pod")
	assert.Equal(t, []ephemeral.Reason{ephemeral.ReasonClaimConflict}, l.reconcile(blocked))
	assert.Empty(t, blocked.Spec.NodeName)

	warnings := ephemeral.Warnings(&device.Spec, nil)
	require.Len(t, warnings, 1)
	assert.Equal(t, ephemeral.ReasonVolumeModeMismatch, warnings[0].Reason)
	l.awaitEvent(device, "has volumeMode Filesystem, but is specified in volumeDevices")

	require.NoError(t, c.Client.Delete(t.Context(), blocked))
	require.NoError(t, c.Client.Delete(t.Context(), writer))
	cluster.Await(t, "the claim has gone with its pod", func() bool { return !refresh(t, c, named(l.namespace, "writer-data")) })
	require.True(t, refresh(t, c, foreign))
	assert.Equal(t, untouched, foreign.ResourceVersion)
}

func earlierPod(l loop) {
	earlier := create(l.t, l.Cluster, l.pod("db", "data"))
	l.await(earlier, ephemeral.ReasonClaimPending)
	held := named(l.namespace, "db-data")
	release := hold(l.t, l.Cluster, held)
	require.NoError(l.t, l.Client.Delete(l.t.Context(), earlier))

	later := create(l.t, l.Cluster, l.pod("db", "data"))
	assert.Equal(l.t, []ephemeral.Reason{ephemeral.ReasonHeldByEarlierPod}, l.reconcile(later))
	release()
	l.await(later, ephemeral.ReasonClaimPending)
	require.True(l.t, refresh(l.t, l.Cluster, held))
	assert.Equal(l.t, later.UID, held.OwnerReferences[0].UID)
}

func deletedClaim(l loop) {
	pod := create(l.t, l.Cluster, l.pod("db", "data"))
	l.await(pod, ephemeral.ReasonClaimPending)
	held := named(l.namespace, "db-data")
	release := hold(l.t, l.Cluster, held)
	require.NoError(l.t, l.Client.Delete(l.t.Context(), held))
	assert.Equal(l.t, []ephemeral.Reason{ephemeral.ReasonClaimTerminating}, l.reconcile(pod))
	release()
	l.await(pod, ephemeral.ReasonClaimCreated)
}

func otherOwner(l loop) {
	owner := create(l.t, l.Cluster, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "owner"}})
	owned, err := ephemeral.ClaimFor(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"), types.NamespacedName{Name: "backup"}, newTemplate("", "1Gi"))
	require.NoError(l.t, err)
	create(l.t, l.Cluster, owned)
	require.NoError(l.t, l.Client.Delete(l.t.Context(), owner))
	cluster.Await(l.t, "the claim has gone with its owner", func() bool { return !refresh(l.t, l.Cluster, owned) })
}
