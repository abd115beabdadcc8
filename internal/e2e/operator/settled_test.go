package operator_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// writesNothing fails unless n reconciles make no write, not even an Event.
func (s *set) writesNothing(n int) {
	s.t.Helper()
	before := s.quiet()
	s.reconcile(n)
	s.quiet()
	require.Empty(s.t, s.proxy.counts().writes[before:])
}

func TestASettledSet(t *testing.T) {
	t.Parallel()
	s := newOperator(t, install(t, cluster.Shared(t)), "").newSet(func(s *spec) {
		s.Ports = append(s.Ports, corev1.ServicePort{Name: "metrics", Port: 9100})
		s.Config["obsolete"] = "soon"
		s.Template.Labels = map[string]string{"tier": "data"}
	})
	require.Equal(t, "data", s.pods()[0].Labels["tier"], "the CRD prunes no label of the template")
	s.writesNothing(100)

	service, config, budget := &corev1.Service{}, &corev1.ConfigMap{}, &policyv1.PodDisruptionBudget{}
	await := func(what string, done func() bool) {
		cluster.Await(t, what, func() bool {
			service, config, budget = &corev1.Service{}, &corev1.ConfigMap{}, &policyv1.PodDisruptionBudget{}
			return s.Client.Get(t.Context(), s.key, service) == nil && s.Client.Get(t.Context(), s.key, config) == nil &&
				s.Client.Get(t.Context(), s.key, budget) == nil && done()
		})
	}
	change(s, service, func(o *corev1.Service) {
		o.Labels, o.OwnerReferences, o.Spec.Selector = map[string]string{"team": "theirs"}, nil, map[string]string{"app": "other"}
		o.Spec.Ports = append(o.Spec.Ports, corev1.ServicePort{Name: "mesh", Port: 15000})
	})
	change(s, config, func(o *corev1.ConfigMap) { o.Data["greeting"], o.Data["theirs"] = "goodbye", "stays" })
	change(s, budget, func(o *policyv1.PodDisruptionBudget) {
		o.Spec.MinAvailable, o.Spec.MaxUnavailable = nil, ptr.To(intstr.FromInt32(3))
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, "theirs", "stays")
	})
	await("the hand edits are put back", func() bool {
		return len(service.OwnerReferences) == 1 && config.Data["greeting"] == "hello" && budget.Spec.MaxUnavailable == nil
	})
	require.Equal(t, map[string]string{v1alpha1.SetLabel: "demo"}, service.Spec.Selector)
	require.Equal(t, 2, budget.Spec.MinAvailable.IntValue())
	s.normal("Created", "Updated")

	s.edit(func(s *spec) { s.Ports, s.Config = s.Ports[:1], map[string]string{"greeting": "hello"} })
	await("what the set has dropped is gone", func() bool { return len(service.Spec.Ports) == 2 && len(config.Data) == 2 })
	require.Equal(t, []string{"db", "mesh"}, []string{service.Spec.Ports[0].Name, service.Spec.Ports[1].Name})
	require.Equal(t, map[string]string{"greeting": "hello", "theirs": "stays"}, config.Data)
	require.Equal(t, "theirs", service.Labels["team"])
	require.Equal(t, "stays", budget.Annotations["theirs"])

	deleted := service.UID
	require.NoError(t, s.Client.Delete(t.Context(), service))
	await("the Service is back", func() bool { return service.UID != deleted })
	require.Equal(t, outcome{}, s.settle())

	before := s.quiet()
	s.start(0)
	s.writesNothing(100)
	require.Len(t, s.proxy.counts().writes, before, "nor does a new process write")
}

func TestAPodThatIsNotTheSetsIsLeftAlone(t *testing.T) {
	t.Parallel()
	o := newOperator(t, install(t, cluster.Shared(t)), "")
	foreign := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "demo-1"}, Spec: sample(t, played).Spec.Template.Spec}
	foreign.Spec.SchedulerName = "theirs"
	o.create(foreign)
	s := o.beginSet(played)
	require.Contains(t, s.warning("NameTaken"), "demo-1")
	require.NoError(t, s.Client.Delete(t.Context(), foreign, client.Preconditions{ResourceVersion: &foreign.ResourceVersion}))
	s.reconcile(1)
	s.settle()
}
