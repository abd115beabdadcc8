package operator_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// TestOnAKubelet runs beside no other test: an emulated node that is short of CPU starts no pods.
func TestOnAKubelet(t *testing.T) {
	c := install(t, cluster.Shared(t))
	together(t, map[string]func(*testing.T){
		"resized, unless more than resources change": func(t *testing.T) { testChanges(newOperator(t, c, "")) },
		"flag off, and no subresource":               func(t *testing.T) { testNoResize(newOperator(t, c, "")) },
		"no RBAC rule, and over quota":               func(t *testing.T) { testRefusals(newOperator(t, c, "pods/resize")) },
		"infeasible":                                 func(t *testing.T) { testInfeasible(newOperator(t, c, "")) },
	})
}

func testChanges(o *operator) {
	s, t := o.newSet(func(s *spec) { s.Parallel = false }), o.t
	uids := s.uids()
	s.edit(cpu(20), func(s *spec) {
		s.MinReadySeconds = 1
		s.Template.Spec.Containers[0].Resources.Limits[corev1.ResourceMemory] = resource.MustParse("48Mi")
	})
	require.Equal(t, inPlace, s.settle())
	s.edit(cpu(30), func(s *spec) { s.Parallel, s.MaxUnavailable = true, 2 })
	require.Equal(t, outcome{Worst: 2}, s.settle())
	require.Equal(t, uids, s.uids())
	s.normal("NewTemplate", "Missing", "ResourcesOnly", "Done", "Complete")

	s.edit(func(s *spec) { s.MinReadySeconds, s.MaxUnavailable = 0, 1 })
	for i, beside := range []func(*spec){
		newImage,
		func(s *spec) { s.Template.Annotations = map[string]string{"restarted": "once"} },
		func(s *spec) { s.Template.Spec.Volumes = []corev1.Volume{{Name: "scratch"}} },
	} {
		s.edit(cpu(40+i), beside)
		require.Equal(t, recreated, s.settle(), "change %d", i)
	}
	s.normal("SpecChanged", "MetadataChanged", "Outdated")
}

func testNoResize(o *operator) {
	o.flags = []string{"--in-place-resize=false"}
	s, t := o.newSet(), o.t
	s.edit(cpu(20))
	require.Equal(t, recreated, s.settle())
	s.normal("Disabled")

	// The version promises the subresource, so that the operator learns only from the answer.
	o.flags = nil
	o.proxy.inject(func(r *http.Request) (f fault) {
		if strings.HasSuffix(r.URL.Path, "/resize") {
			f = fault{code: http.StatusNotFound, reason: metav1.StatusReasonNotFound, message: "the server could not find the requested resource"}
		}
		return f
	})
	o.start(0)
	s.edit(cpu(30))
	require.Equal(t, recreated, s.settle())
	s.warning("Unsupported")
}

func testRefusals(o *operator) {
	s, t := o.newSet(), o.t
	uids := s.uids()
	staysBlocked := func(reason, says string) {
		require.Contains(t, s.warning(reason), says)
		s.reconcile(10)
		require.Equal(t, reason, meta.FindStatusCondition(s.get().Status.Conditions, v1alpha1.Degraded).Reason)
		require.Equal(t, inPlace, s.sinceLast())
		require.Zero(t, s.get().Status.UpdatedReplicas)
	}
	s.edit(cpu(20))
	staysBlocked("NotAuthorized", "pods/resize")

	o.role.Rules = append(o.role.Rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/resize"}, Verbs: []string{"patch"}})
	require.NoError(t, o.Client.Update(t.Context(), o.role))
	o.start(0) // and not wait a minute for the next try
	require.Equal(t, inPlace, s.settle())

	s.quota(corev1.ResourceRequestsCPU, "70m")
	s.edit(cpu(50))
	staysBlocked("QuotaExceeded", "exceeded quota")
	s.edit(cpu(20))
	require.Empty(t, s.settle().Deleted)
	s.normal("RolledBack")

	s.edit(func(s *spec) {
		s.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("1Gi") // above the limit
	})
	require.Contains(t, s.warning("InvalidTarget"), "memory")
	s.reconcile(3)
	require.Equal(t, outcome{}, s.sinceLast())
	require.Equal(t, uids, s.uids())
}

func (o *operator) quota(name corev1.ResourceName, hard string) {
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "team"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: resource.MustParse(hard)}},
	}
	o.create(quota)
	cluster.Await(o.t, "the quota is in force", func() bool {
		require.NoError(o.t, o.Client.Get(o.t.Context(), client.ObjectKeyFromObject(quota), quota))
		return len(quota.Status.Used) > 0
	})
}

func testInfeasible(o *operator) {
	s, t := o.newSet(), o.t
	uids := s.uids()
	s.edit(cpu(1_000_000))
	s.warning("Infeasible")
	s.normal("InPlaceFailed")
	cluster.Await(t, "the scheduler has turned the new pod away", func() bool {
		pods := s.pods()
		return len(pods) == 3 && pods[2].UID != uids[2] && len(pods[2].Status.Conditions) > 0
	})
	s.reconcile(20)
	onlyTheLast := outcome{Worst: 1, Deleted: []string{"demo-2"}}
	require.Equal(t, onlyTheLast, s.sinceLast())
	require.Equal(t, "NotReady", meta.FindStatusCondition(s.get().Status.Conditions, v1alpha1.RolledOut).Reason)

	s.edit(cpu(10))
	require.Equal(t, onlyTheLast, s.settle())
	require.Equal(t, uids[:2], s.uids()[:2])
	s.normal("Broken")
}

func TestOnAServerWithoutTheSubresource(t *testing.T) {
	t.Parallel()
	s := newOperator(t, install(t, cluster.StartLab(t, cluster.LabOptions{Version: "1.32.3"}).Cluster), "").newSet(played)
	s.edit(cpu(20))
	require.Equal(t, recreated, s.settle())
	s.warning("Unsupported")
}

func TestPartitionRebuildsFromTheCurrentRevision(t *testing.T) {
	t.Parallel()
	s := newOperator(t, install(t, cluster.Shared(t)), "").newSet(played)
	s.edit(cpu(20), func(s *spec) { s.Partition = 2 })
	held := func() bool {
		c := meta.FindStatusCondition(s.get().Status.Conditions, v1alpha1.RolledOut)
		return c.Reason == "Partition" && len(s.pods()) == 3
	}
	cluster.Await(t, "the rollout has reached the partition", held)
	require.NoError(t, s.Client.Delete(t.Context(), &s.pods()[0]))
	cluster.Await(t, "the pod is back", held)
	var requests []string
	for _, pod := range s.pods() {
		requests = append(requests, pod.Spec.Containers[0].Resources.Requests.Cpu().String())
	}
	require.Equal(t, []string{"10m", "10m", "20m"}, requests)

	s.edit(func(s *spec) { s.Partition, s.Replicas = 0, ptr.To[int32](2) })
	require.Equal(t, []string{"demo-0", "demo-2"}, s.settle().Deleted)
}
