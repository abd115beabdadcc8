package operator_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// database is the sample with its operator. The test plays the kubelet, the provisioner and the volume resizer.
type database struct {
	*operator
	*v1alpha1.Database

	mu      sync.Mutex
	deleted []string // pods, in order
}

func (o *operator) newDatabase() *database {
	return o.newDatabaseOf("samples/database.yaml", playedPods)
}

func playedPods(d *database) {
	d.Spec.PodTemplate = &runtime.RawExtension{Raw: []byte(`{"spec": {"schedulerName": "` + nobody + `"}}`)}
}

func (o *operator) newDatabaseOf(sample string, edit func(*database)) *database {
	d := &database{operator: o}
	o.create(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: o.namespace}, Provisioner: "example.com/none", AllowVolumeExpansion: ptr.To(true)})
	o.watchPods(func(kind watch.EventType, pod *corev1.Pod) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if kind == watch.Deleted {
			d.deleted = append(d.deleted, pod.Name)
		}
	})
	d.createSample(sample, edit)
	o.t.Cleanup(func() { // no operator is left to remove it, and the namespace would never go
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))
		o.stop()
		require.NoError(o.t, client.IgnoreNotFound(o.Client.Patch(context.Background(), d.Database, patch)))
	})
	o.flags = []string{"--databases"}
	return d
}

func (d *database) createSample(sample string, edit func(*database)) {
	d.Database = &v1alpha1.Database{}
	read(d.t, sample, d.Database)
	d.Database.Namespace, d.Spec.StorageClassName = d.namespace, &d.namespace
	edit(d)
	d.create(d.Database)
}

func (d *database) edit(spec string) {
	require.NoError(d.t, d.Client.Patch(d.t.Context(), d.Database, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`))))
}

func (d *database) has(name string, object client.Object) bool {
	err := d.Client.Get(d.t.Context(), client.ObjectKey{Namespace: d.namespace, Name: name}, object)
	require.NoError(d.t, client.IgnoreNotFound(err))
	return err == nil
}

func (d *database) await(reason string) *metav1.Condition {
	d.t.Helper()
	var ready *metav1.Condition
	cluster.Await(d.t, "the database is "+reason, func() bool {
		d.playStorage()
		require.True(d.t, d.has(d.Name, d.Database))
		ready = meta.FindStatusCondition(d.Status.Conditions, "Ready")
		return ready != nil && ready.Reason == reason && ready.ObservedGeneration == d.Generation
	})
	return ready
}

func (d *database) claims() []corev1.PersistentVolumeClaim {
	var list corev1.PersistentVolumeClaimList
	require.NoError(d.t, d.Client.List(d.t.Context(), &list, client.InNamespace(d.namespace)))
	return list.Items
}

func (d *database) playStorage() {
	for _, claim := range d.claims() {
		volume, size := &corev1.PersistentVolume{}, claim.Spec.Resources.Requests
		if name := "pv-" + string(claim.UID); !d.has(name, volume) {
			volume.Name, volume.Spec = name, corev1.PersistentVolumeSpec{
				Capacity: size, AccessModes: claim.Spec.AccessModes, StorageClassName: d.namespace,
				ClaimRef:               &corev1.ObjectReference{Namespace: d.namespace, Name: claim.Name, UID: claim.UID},
				PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp/" + name, Type: ptr.To(corev1.HostPathDirectoryOrCreate)}},
			}
			d.create(volume)
		} else if claim.Status.Phase == corev1.ClaimBound && !claim.Status.Capacity.Storage().Equal(*size.Storage()) {
			claim.Status.Capacity, claim.Status.Conditions = size, nil
			_ = d.Client.Status().Update(d.t.Context(), &claim) // after a conflict comes another round
		}
	}
}

// pods returns the pods' UIDs, and requires that they request cpu.
func (d *database) pods(cpu string) (uids []types.UID) {
	var list corev1.PodList
	require.NoError(d.t, d.Client.List(d.t.Context(), &list, client.InNamespace(d.namespace)))
	require.Len(d.t, list.Items, 3)
	for _, pod := range list.Items {
		require.Equal(d.t, cpu, pod.Spec.Containers[0].Resources.Requests.Cpu().String())
		uids = append(uids, pod.UID)
	}
	return uids
}

func (d *database) password() string {
	secret := &corev1.Secret{}
	require.True(d.t, d.has("shop-credentials", secret))
	require.NotEmpty(d.t, secret.Data["password"])
	return string(secret.Data["password"])
}

func TestADatabase(t *testing.T) {
	t.Parallel()
	d := newOperator(t, install(t, cluster.Shared(t)), "").newDatabase()
	d.start(0)
	d.await("Ready")
	require.EqualValues(t, 3, d.Status.AvailableReplicas)
	require.True(t, d.has("shop-metrics", &corev1.Service{}))
	uids, password := d.pods("100m"), d.password()

	t.Log("the Secret has no owner reference, and is watched all the same")
	secret := &corev1.Secret{}
	require.True(t, d.has("shop-credentials", secret))
	require.NoError(t, d.Client.Patch(t.Context(), secret, client.RawPatch(types.MergePatchType, []byte(`{"data": {"username": null}}`))))
	cluster.Await(t, "the username is back", func() bool {
		return d.has("shop-credentials", secret) && string(secret.Data["username"]) == "admin"
	})

	t.Log("more CPU and a larger claim keep the pods")
	d.edit(`{"storage": "2Gi", "resources": {"requests": {"cpu": "200m"}}}`)
	d.await("Ready")
	require.Equal(t, uids, d.pods("200m"))
	set := &appsv1.StatefulSet{}
	require.True(t, d.has("shop", set))
	require.Len(t, d.claims(), 3)
	for _, claim := range append(d.claims(), set.Spec.VolumeClaimTemplates...) {
		require.Equal(t, "2Gi", claim.Spec.Resources.Requests.Storage().String())
	}

	t.Log("a bad override prunes nothing, and a shrink is reported")
	d.edit(`{"podTemplate": {"spec": {"containers": "database"}}}`)
	require.Contains(t, d.await("InvalidRequest").Message, "spec.podTemplate")
	d.edit(`{"podTemplate": {"spec": {"containers": null}}, "storage": "1Gi"}`)
	d.await("Shrink")
	d.awaitEvent(d.namespace, corev1.EventTypeWarning, "Shrink")
	require.Equal(t, uids, d.pods("200m"))

	t.Log("a new config rolls the pods, the primary last, and the optional Service is pruned")
	d.edit(`{"storage": "2Gi", "config": {"database.conf": "max_connections = 200"}, "metrics": false}`)
	d.await("Ready")
	d.mu.Lock()
	deleted := slices.Clone(d.deleted)
	d.mu.Unlock()
	require.Equal(t, []string{"shop-2", "shop-1", "shop-0"}, deleted)
	require.False(t, d.has("shop-metrics", &corev1.Service{}))
	d.awaitEvent(d.namespace, corev1.EventTypeNormal, "Pruned")

	t.Log("the password and the claims outlive the database, and serve the next")
	require.NoError(t, d.Client.Delete(t.Context(), d.Database))
	cluster.Await(t, "the children and the pods are gone", func() bool {
		return !d.has("shop", set) && !d.has("shop-0", &corev1.Pod{}) && !d.has("shop-1", &corev1.Pod{}) && !d.has("shop-2", &corev1.Pod{})
	})
	d.stop()
	d.createSample("samples/database.yaml", playedPods)
	d.edit(`{"storage": "2Gi"}`)
	cluster.Await(t, "the last child is gone", func() bool {
		return !d.has("shop", &corev1.Service{}) && !d.has("shop-peers", &corev1.Service{}) && !d.has("shop", &corev1.ConfigMap{}) &&
			!d.has("shop-reconcilekit", &appsv1.ControllerRevision{})
	})
	d.start(0)
	d.await("Ready")
	require.Equal(t, password, d.password())
}

func TestOnlyTheLeaderWrites(t *testing.T) {
	t.Parallel()
	c := install(t, cluster.Shared(t))
	d := newOperator(t, c, "").newDatabase()
	d.flags = append(d.flags, "--leader-elect")
	d.start(0)
	d.await("Ready")
	holder := func() string {
		lease := &coordinationv1.Lease{}
		require.True(t, d.has("reconcilekit-operator", lease))
		return ptr.Deref(lease.Spec.HolderIdentity, "")
	}
	first := holder()

	second := newOperator(t, c, "")
	second.flags = append(slices.Clone(d.flags), "--namespace", d.namespace)
	second.start(0)
	cluster.Await(t, "the second copy has asked for the Lease", func() bool { return second.proxy.counts().leases > 0 })
	d.edit(`{"metrics": false}`)
	d.await("Ready")
	require.Empty(t, second.proxy.counts().writes)

	require.NoError(t, d.process.Process.Signal(syscall.SIGTERM))
	cluster.Await(t, "the second copy leads", func() bool { return holder() != first && holder() != "" })
	d.edit(`{"metrics": true}`)
	d.await("Ready")
	writes := slices.DeleteFunc(slices.Clone(second.proxy.counts().writes), func(write string) bool {
		return strings.Contains(write, "/leases") || strings.Contains(write, "/events") || strings.HasSuffix(write, "/status")
	})
	require.Equal(t, []string{"POST /api/v1/namespaces/" + d.namespace + "/services"}, slices.Compact(writes), "what is settled is not written again")
}
