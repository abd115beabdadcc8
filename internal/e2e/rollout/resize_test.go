package rollout_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

var cpuOf = map[string]string{"A": "100m", "B": "200m"}

func sized(revision string) corev1.PodTemplateSpec {
	t := template("")
	t.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpuOf[revision])}
	return t
}

// operator joins the planner with package resize, and is killed after each write. All that it keeps is what an
// owner's status would.
type operator struct {
	*set
	rollout.Request
	policy resize.Policy
	writes int
}

// TestWithResizeKilledAfterEveryWrite resizes three pods from a cache that is up to two passes old, and reverts
// the template after each possible number of writes.
func TestWithResizeKilledAfterEveryWrite(t *testing.T) {
	t.Parallel()
	const never = -1
	for revertAfter := never; revertAfter < 18; revertAfter++ {
		t.Run(fmt.Sprint("revert after ", revertAfter), func(t *testing.T) {
			t.Parallel()
			o := &operator{set: newSet(t), Request: rollout.Request{Name: "db", Replicas: ptr.To[int32](3), Current: "A", Update: "B", Now: time.Now()}}
			var err error
			o.policy.Features, err = resize.FeaturesOf(o.Version(t))
			require.NoError(t, err)
			o.Strategy.MinReady, o.policy.Soak = 10*time.Second, 10*time.Second
			for i := range 3 {
				o.create(rollout.Step{Name: fmt.Sprint("db-", i), Revision: "A"}, sized("A"))
			}
			cache := o.pods()
			uids := uidsOf(cache)

			for pass := 0; !o.reconcile(cache).Status.Complete; pass++ {
				require.Less(t, pass, 300, "the rollout does not end")
				if o.Now = o.Now.Add(5 * time.Second); o.writes == revertAfter {
					o.Update = "A"
				}
				pods := o.pods()
				require.LessOrEqual(t, inFlight(t, pods), 1)
				if pass%2 == 0 {
					cache = pods
					o.kubelet()
				}
			}
			pods := o.pods()
			require.Equal(t, revertAfter != never, o.Update == "A")
			require.Equal(t, uids, uidsOf(pods))
			require.Zero(t, inFlight(t, pods))
			for _, pod := range pods {
				require.Equal(t, o.Update, pod.Labels["controller-revision-hash"])
				require.Equal(t, cpuOf[o.Update], pod.Spec.Containers[0].Resources.Requests.Cpu().String())
			}
		})
	}
}

func (o *operator) reconcile(cache []corev1.Pod) rollout.Plan {
	resizes := map[string]resize.Step{}
	o.Members = nil
	for _, pod := range cache {
		member, err := rollout.FromPod(&pod, "")
		step, resizeErr := resize.Next(resize.Request{
			Pod: &pod, From: ptr.To(sized(member.Revision)), To: ptr.To(sized(o.Update)), Revision: o.Update, Policy: o.policy, Now: o.Now,
		})
		require.NoError(o.t, errors.Join(err, resizeErr))
		require.NotContains(o.t, []resize.Action{resize.NeedsRecreate, resize.Blocked}, step.Action, step.Message)
		member.Method = rollout.InPlace
		o.Members, resizes[pod.Name] = append(o.Members, member), step
	}
	plan, err := rollout.Next(o.Request)
	require.NoError(o.t, err)
	if !equality.Semantic.DeepEqual(plan.Pending, o.Pending) {
		o.Pending = plan.Pending
		o.writes++
		return plan
	}
	for _, step := range plan.Steps {
		require.Equal(o.t, rollout.UpdateInPlace, step.Action, step.Message)
		if write := resizes[step.Name]; write.Patch != nil {
			_, err := o.Clientset.CoreV1().Pods(o.namespace).Patch(o.t.Context(), step.Name, write.PatchType, write.Patch, metav1.PatchOptions{}, write.Subresource)
			require.NoError(o.t, ignoreStale(err))
			if err == nil {
				o.writes++
			}
			break
		}
	}
	return plan
}

func uidsOf(pods []corev1.Pod) (uids []types.UID) {
	for _, pod := range pods {
		uids = append(uids, pod.UID)
	}
	return uids
}

func inFlight(t *testing.T, pods []corev1.Pod) (n int) {
	t.Helper()
	for _, pod := range pods {
		member, err := rollout.FromPod(&pod, "")
		require.NoError(t, err)
		if member.InFlight != nil {
			n++
		}
	}
	return n
}
