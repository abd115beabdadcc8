package passtest_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

func TestAPodWithAFaultIsReadyOnceItIsMended(t *testing.T) {
	for _, tt := range []struct {
		fault         passtest.Fault
		name, waiting string
		phase         corev1.PodPhase
	}{
		{passtest.Unready, "db-0", "", corev1.PodRunning},
		{passtest.Unschedulable, "db-*", "", corev1.PodPending},
		{passtest.UnboundClaim, "data-db-0", "", corev1.PodPending},
		{passtest.BrokenImage, "db:1", "ImagePullBackOff", corev1.PodPending},
		{passtest.CrashingImage, "db:1", "CrashLoopBackOff", corev1.PodRunning},
	} {
		t.Run(tt.fault.String(), func(t *testing.T) {
			c := newCluster(t, shop.StatefulSet())
			mend := c.Inject(tt.fault, tt.name)
			rest(t, c)
			first := stored(t, c, pod("db-0"))
			require.False(t, isReady(first))
			require.Equal(t, tt.phase, first.Status.Phase)
			if tt.waiting != "" {
				require.Equal(t, tt.waiting, first.Status.ContainerStatuses[0].State.Waiting.Reason)
			}
			mend()
			rest(t, c)
			require.True(t, isReady(stored(t, c, first)))
		})
	}
}

func TestAPodWaitsForItsConfig(t *testing.T) {
	template := shop.Template("db")
	shop.UseConfig(&template)
	template.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "init:1"}}
	c := newCluster(t, &corev1.Pod{ObjectMeta: shop.Named("one"), Spec: template.Spec})
	rest(t, c)
	require.Equal(t, "CreateContainerConfigError", stored(t, c, pod("one")).Status.ContainerStatuses[0].State.Waiting.Reason)
	c.Create(shop.Config("a"))
	rest(t, c)
	require.True(t, isReady(stored(t, c, pod("one"))))
}

func TestResize(t *testing.T) {
	for _, tt := range []struct {
		name          string
		fault         passtest.Fault
		policy        corev1.ResourceResizeRestartPolicy
		pending, runs string
		restarts      int32
	}{
		{name: "in place", runs: "2"},
		{name: "with a restart", policy: corev1.RestartContainer, runs: "2", restarts: 1},
		{name: "too large for the node", fault: passtest.InfeasibleResize, pending: "Infeasible", runs: "1"},
		{name: "no room now", fault: passtest.DeferredResize, pending: "Deferred", runs: "1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			one := pod("one")
			one.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "cpu", RestartPolicy: tt.policy}}
			c := newCluster(t, one)
			if tt.fault != 0 {
				c.Inject(tt.fault, "one")
			}
			rest(t, c)
			require.NoError(t, c.Send(resize(`{"requests":{"cpu":"2"}}`)))
			rest(t, c)
			status, pending := stored(t, c, one).Status, ""
			for _, condition := range status.Conditions {
				if condition.Type == corev1.PodResizePending || condition.Type == corev1.PodResizeInProgress {
					pending += condition.Reason
				}
			}
			require.Equal(t, tt.pending, pending)
			require.Equal(t, tt.runs, status.ContainerStatuses[0].Resources.Requests.Cpu().String())
			require.Equal(t, tt.restarts, status.ContainerStatuses[0].RestartCount)
			require.Equal(t, one.Generation, status.ObservedGeneration)
			require.True(t, isReady(one))
		})
	}
}

const larger = `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`

func TestClaimsGrow(t *testing.T) {
	c := newCluster(t, shop.StatefulSet(), claim("unmounted"))
	c.Inject(passtest.StalledGrowth, "data-db-1")
	c.Inject(passtest.StalledFileSystem, "data-db-2")
	rest(t, c)
	for _, claim := range passtest.List[*corev1.PersistentVolumeClaim](c) {
		require.NoError(t, c.Send(merge(claim, larger)))
	}
	rest(t, c)
	var states []string
	for _, claim := range passtest.List[*corev1.PersistentVolumeClaim](c) {
		states = append(states, claim.Status.Capacity.Storage().String()+string(claim.Status.AllocatedResourceStatuses["storage"]))
	}
	require.Equal(t, []string{"2Gi", "1GiControllerResizeInProgress", "1GiNodeResizePending", "1GiNodeResizePending"}, states)
}

func TestAClassSaysWhenAClaimBindsAndWhetherItGrows(t *testing.T) {
	class := shop.Class()
	class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	class.VolumeBindingMode, class.AllowVolumeExpansion = ptr.To(storagev1.VolumeBindingWaitForFirstConsumer), nil
	c, data := passtest.New(t, nil, class), claim("data-db-0")
	data.Spec.StorageClassName = nil
	c.Create(data)
	rest(t, c)
	require.Equal(t, corev1.ClaimPending, stored(t, c, data).Status.Phase)
	c.Create(shop.StatefulSet())
	rest(t, c)
	require.Equal(t, corev1.ClaimBound, stored(t, c, data).Status.Phase)
	require.True(t, apierrors.IsForbidden(c.Send(merge(data, larger))))
}
