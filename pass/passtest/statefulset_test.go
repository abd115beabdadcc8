package passtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// podWrites lists, from now on, the pods that a controller creates, with their image, and those that it deletes.
func podWrites(c *passtest.Cluster) *[]string {
	var writes []string
	c.Hook(func(r passtest.Request) error {
		if pod, ok := r.Object.(*corev1.Pod); ok && r.User != "kubelet" && r.User != passtest.Administrator {
			switch r.Verb {
			case pass.Create:
				writes = append(writes, fmt.Sprint("+", pod.Name, "=", pod.Spec.Containers[0].Image))
			case pass.Delete:
				writes = append(writes, "-"+pod.Name)
			}
		}
		return nil
	})
	return &writes
}

func TestTheStatefulSetController(t *testing.T) {
	type set = appsv1.StatefulSet
	type cluster = passtest.Cluster
	nothing := func(*set) {}
	parallel := func(s *set) { s.Spec.PodManagementPolicy = appsv1.ParallelPodManagement }
	onDelete := func(s *set) { s.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType }
	partition := func(s *set) {
		s.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: ptr.To[int32](2)}
	}
	edit := func(c *cluster, change func(*set)) {
		s := shop.StatefulSet()
		c.Edit(s, func() { change(s) })
		rest(t, c)
	}
	newImage := func(c *cluster) { edit(c, func(s *set) { shop.SetImage(&s.Spec.Template, "db:2") }) }
	evicted := func(c *cluster) {
		newImage(c)
		c.Delete(pod("db-0"), background)
	}
	scaled := func(replicas int32) func(*cluster) {
		return func(c *cluster) {
			c.Inject(passtest.Unready, "db-0")
			rest(t, c)
			edit(c, func(s *set) { s.Spec.Replicas = &replicas })
		}
	}
	for _, tt := range []struct {
		name            string
		given           func(*set)
		act             func(*cluster)
		writes          []string
		current, update string
	}{
		{"it rolls from the top", nothing, newImage, []string{"-db-2", "+db-2=db:2", "-db-1", "+db-1=db:2", "-db-0", "+db-0=db:2"}, "db-rev2", "db-rev2"},
		{"a pod that does not start stops it", nothing, func(c *cluster) {
			c.Inject(passtest.BrokenImage, "db:2")
			newImage(c)
		}, []string{"-db-2", "+db-2=db:2"}, "db-rev1", "db-rev2"},
		{"and a revert does not heal that", nothing, func(c *cluster) {
			c.Inject(passtest.CrashingImage, "db:2")
			newImage(c)
			edit(c, func(s *set) { shop.SetImage(&s.Spec.Template, "db:1") })
		}, []string{"-db-2", "+db-2=db:2"}, "db-rev1", "db-rev1"},
		{"a pod below the partition comes back as it was", partition, evicted, []string{"-db-2", "+db-2=db:2", "+db-0=db:1"}, "db-rev1", "db-rev2"},
		{"under OnDelete it comes back updated", onDelete, evicted, []string{"+db-0=db:2"}, "db-rev1", "db-rev2"},
		{"under OnDelete the current revision stays behind", onDelete, func(c *cluster) {
			newImage(c)
			for _, pod := range passtest.List[*corev1.Pod](c) {
				c.Delete(pod, background)
			}
		}, []string{"+db-0=db:2", "+db-1=db:2", "+db-2=db:2"}, "db-rev1", "db-rev2"},
		{"OrderedReady does not scale up past an unready pod", nothing, scaled(4), nil, "db-rev1", "db-rev1"},
		{"nor down", nothing, scaled(1), nil, "db-rev1", "db-rev1"},
		{"Parallel scales up", parallel, scaled(4), []string{"+db-3=db:1"}, "db-rev1", "db-rev1"},
		{"and down", parallel, scaled(1), []string{"-db-2", "-db-1"}, "db-rev1", "db-rev1"},
		{"the first ordinal moves", nothing, func(c *cluster) {
			edit(c, func(s *set) { s.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1} })
		}, []string{"+db-3=db:1", "-db-0"}, "db-rev1", "db-rev1"},
		{"a new set adopts the pods and revisions of the old", nothing, func(c *cluster) {
			c.Delete(shop.StatefulSet(), orphan)
			rest(t, c)
			c.Create(shop.StatefulSet())
		}, nil, "db-rev1", "db-rev1"},
		{"no pod is made while its claim is being deleted", nothing, func(c *cluster) {
			held := claim("data-db-2")
			c.Edit(held, func() { held.Finalizers = append(held.Finalizers, "example.com/hold") })
			c.Delete(held, background)
			c.Delete(pod("db-2"), background)
		}, nil, "db-rev1", "db-rev1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := newCluster(t, with(shop.StatefulSet(), tt.given))
			rest(t, c)
			writes := podWrites(c)
			tt.act(c)
			rest(t, c)
			status := stored(t, c, shop.StatefulSet()).Status
			require.Equal(t, tt.writes, *writes)
			require.Equal(t, []string{tt.current, tt.update}, []string{status.CurrentRevision, status.UpdateRevision})
			require.Len(t, passtest.List[*corev1.Pod](c), int(status.Replicas))
		})
	}
}

func TestClaimRetention(t *testing.T) {
	all := []string{"data-db-0", "data-db-1", "data-db-2"}
	for _, tt := range []struct {
		whenScaled, whenDeleted     appsv1.PersistentVolumeClaimRetentionPolicyType
		afterScaling, afterDeleting []string
	}{
		{"Retain", "Retain", all, all},
		{"Retain", "Delete", all, nil},
		{"Delete", "Retain", all[:2], all[:2]},
		{"Delete", "Delete", all[:2], nil},
	} {
		t.Run(fmt.Sprint(tt.whenScaled, " when scaled, ", tt.whenDeleted, " when deleted"), func(t *testing.T) {
			set := shop.StatefulSet()
			set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: tt.whenScaled, WhenDeleted: tt.whenDeleted}
			c := newCluster(t, set)
			rest(t, c)
			c.Edit(set, func() { set.Spec.Replicas = ptr.To[int32](2) })
			rest(t, c)
			require.Equal(t, tt.afterScaling, names[*corev1.PersistentVolumeClaim](c))
			c.Delete(set, background)
			rest(t, c)
			require.Equal(t, tt.afterDeleting, names[*corev1.PersistentVolumeClaim](c))
		})
	}
}

func TestADeletedClaimLastsAsLongAsItsPod(t *testing.T) {
	c := newCluster(t, shop.StatefulSet())
	rest(t, c)
	old := stored(t, c, claim("data-db-0")).UID
	c.Delete(claim("data-db-0"), background)
	rest(t, c)
	require.Equal(t, old, stored(t, c, claim("data-db-0")).UID)
	c.Delete(pod("db-0"), background)
	rest(t, c)
	require.NotEqual(t, old, stored(t, c, claim("data-db-0")).UID)
	require.True(t, isReady(stored(t, c, pod("db-0"))))
}

func TestMinReadySecondsTakeTime(t *testing.T) {
	c := newCluster(t, with(shop.StatefulSet(), func(s *appsv1.StatefulSet) { s.Spec.MinReadySeconds = 60 }))
	start := c.Now()
	c.Settle(func() (pass.Outcome, error) { return ready, nil })
	require.Equal(t, int32(3), stored(t, c, shop.StatefulSet()).Status.AvailableReplicas)
	require.Equal(t, 3*time.Minute, c.Now().Sub(start))
}

func TestUnusedRevisionsAreTruncated(t *testing.T) {
	set := with(shop.StatefulSet(), func(s *appsv1.StatefulSet) { s.Spec.RevisionHistoryLimit = ptr.To[int32](1) })
	c := newCluster(t, set)
	for _, image := range []string{"db:2", "db:3", "db:4"} {
		c.Edit(set, func() { shop.SetImage(&set.Spec.Template, image) })
		rest(t, c)
	}
	require.Equal(t, []string{"db-rev2", "db-rev3"}, names[*appsv1.ControllerRevision](c))
}
