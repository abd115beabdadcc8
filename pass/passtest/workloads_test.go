package passtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

func TestTheDeploymentController(t *testing.T) {
	for _, tt := range []struct {
		name, image        string
		spec               func(*appsv1.DeploymentSpec)
		fewestReady        int
		replicas, updated  int32
		progressingBecause string
	}{
		{"it surges, and keeps its pods available", "web:2", func(*appsv1.DeploymentSpec) {}, 2, 2, 2, "NewReplicaSetAvailable"},
		{"a broken image passes the deadline", "web:bad", func(*appsv1.DeploymentSpec) {}, 2, 3, 1, "ProgressDeadlineExceeded"},
		{"Recreate stops all first", "web:2", func(s *appsv1.DeploymentSpec) { s.Strategy = appsv1.DeploymentStrategy{Type: "Recreate"} }, 0, 2, 2, "NewReplicaSetAvailable"},
		{"a paused one only scales", "web:2", func(s *appsv1.DeploymentSpec) { s.Paused, s.Replicas = true, ptr.To[int32](3) }, 2, 3, 0, "DeploymentPaused"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			web := shop.Deployment()
			c := newCluster(t, web)
			c.Inject(passtest.BrokenImage, "web:bad")
			rest(t, c)
			fewest := 2
			c.Invariant(func() error {
				ready := 0
				for _, pod := range passtest.List[*corev1.Pod](c) {
					if isReady(pod) && pod.DeletionTimestamp == nil {
						ready++
					}
				}
				fewest = min(fewest, ready)
				return nil
			})
			c.Edit(web, func() {
				shop.SetImage(&web.Spec.Template, tt.image)
				tt.spec(&web.Spec)
			})
			rest(t, c)
			c.Advance(10 * time.Minute)
			rest(t, c)
			status := stored(t, c, web).Status
			require.Equal(t, tt.fewestReady, fewest)
			require.Equal(t, []int32{tt.replicas, tt.updated}, []int32{status.Replicas, status.UpdatedReplicas})
			require.Equal(t, tt.progressingBecause, status.Conditions[1].Reason)
		})
	}
}

func jobState(t *testing.T, c *passtest.Cluster) string {
	status := stored(t, c, shop.Job()).Status
	state := fmt.Sprintf("%d active, %d terminating, %d succeeded, %d failed", status.Active, *status.Terminating, status.Succeeded, status.Failed)
	for _, condition := range status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			state += ", " + string(condition.Type)
		}
	}
	return state
}

func TestTheJobController(t *testing.T) {
	for _, tt := range []struct {
		name, want string
		spec       func(*batchv1.JobSpec)
	}{
		{"it completes", "0 active, 0 terminating, 1 succeeded, 0 failed, SuccessCriteriaMet, Complete", func(*batchv1.JobSpec) {}},
		{"as often as asked", "0 active, 0 terminating, 3 succeeded, 0 failed, SuccessCriteriaMet, Complete", func(s *batchv1.JobSpec) {
			s.Completions, s.Parallelism = ptr.To[int32](3), ptr.To[int32](2)
		}},
		{"it gives up", "0 active, 0 terminating, 0 succeeded, 2 failed, FailureTarget, Failed", func(s *batchv1.JobSpec) {
			s.BackoffLimit, s.Template.Spec.Containers[0].Image = ptr.To[int32](1), "bad"
		}},
		{"a suspended one makes no pod", "0 active, 0 terminating, 0 succeeded, 0 failed, Suspended", func(s *batchv1.JobSpec) { s.Suspend = ptr.To(true) }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := newCluster(t, with(shop.Job(), func(j *batchv1.Job) { tt.spec(&j.Spec) }))
			c.Inject(passtest.CrashingImage, "bad")
			rest(t, c)
			require.Equal(t, tt.want, jobState(t, c))
		})
	}
}

func TestSuspendingAJobEndsItsPod(t *testing.T) {
	job := shop.Job()
	c := newCluster(t, job)
	mend := c.Inject(passtest.KeepsRunning, "migrate-*")
	rest(t, c)
	require.Equal(t, "1 active, 0 terminating, 0 succeeded, 0 failed", jobState(t, c))
	c.Edit(job, func() { job.Spec.Suspend = ptr.To(true) })
	rest(t, c)
	require.Equal(t, "0 active, 1 terminating, 0 succeeded, 0 failed, Suspended", jobState(t, c))
	mend()
	rest(t, c)
	require.Equal(t, "0 active, 0 terminating, 0 succeeded, 0 failed, Suspended", jobState(t, c))
}

func TestAJobGoesAfterItsTTL(t *testing.T) {
	c := newCluster(t, with(shop.Job(), func(j *batchv1.Job) { j.Spec.TTLSecondsAfterFinished = ptr.To[int32](60) }))
	rest(t, c)
	require.Len(t, passtest.List[*corev1.Pod](c), 1)
	c.Advance(time.Minute)
	rest(t, c)
	require.False(t, c.Get(shop.Job()))
	require.Empty(t, passtest.List[*corev1.Pod](c))
}
