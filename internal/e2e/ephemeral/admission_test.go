package ephemeral_test

import (
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

func quota(l loop) {
	limit := create(l.t, l.Cluster, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "storage"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceRequestsStorage: resource.MustParse("2Gi")}},
	})
	cluster.Await(l.t, "the quota is enforced", func() bool {
		return apierrors.IsForbidden(l.Client.Create(l.t.Context(), claimFrom(l.namespace, "probe", newTemplate("", "3Gi")), client.DryRunAll))
	})
	pod := l.pod("db", "large", "small")
	pod.Spec.Volumes[0].Ephemeral.VolumeClaimTemplate = newTemplate("", "3Gi")
	create(l.t, l.Cluster, pod)
	l.await(pod, ephemeral.ReasonQuotaExceeded, ephemeral.ReasonClaimPending)
	l.awaitEvent(pod, `Warning QuotaExceeded Claim "db-large" could not be created`)

	require.NoError(l.t, l.Client.Delete(l.t.Context(), limit))
	l.await(pod, ephemeral.ReasonClaimPending, ephemeral.ReasonClaimPending)
}

func refusals(l loop) {
	t := l.t
	pod := create(t, l.Cluster, l.pod("db", "data"))
	step := l.plan(pod).Steps[0]
	try := func(as client.Client, edit func(*claim)) ephemeral.Step {
		edited := step.Claim.DeepCopy()
		edit(edited)
		return step.AfterCreate(as.Create(t.Context(), edited, client.DryRunAll))
	}
	asIs := func(*claim) {}

	tooMany := try(l.Client, func(c *claim) { c.Spec.AccessModes = modes{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"} })
	assert.Equal(t, ephemeral.ReasonInvalidTemplate, tooMany.Reason)
	l.report(pod, tooMany) // its long text has to fit in an Event
	assert.Equal(t, ephemeral.ReasonNamespaceTerminating, try(l.Client, func(c *claim) { c.Namespace = "gone" }).Reason)

	config := rest.CopyConfig(l.Config)
	config.Impersonate.UserName = "operator-without-a-role"
	unbound, err := client.New(config, client.Options{})
	require.NoError(t, err)
	assert.Equal(t, ephemeral.ReasonForbidden, try(unbound, asIs).Reason)

	l.denyByPolicy("denied")
	var denied ephemeral.Step
	cluster.Await(t, "the policy is enforced", func() bool {
		denied = try(l.Client, func(c *claim) { c.Name = "denied" })
		return denied.Reason != ephemeral.ReasonClaimCreated
	})
	assert.Equal(t, ephemeral.ReasonForbidden, denied.Reason, denied.Message)

	l.reconcile(pod)
	assert.Equal(t, ephemeral.ReasonAlreadyExists, try(l.Client, asIs).Reason)

	hold(t, l.Cluster, step.Claim.DeepCopy())
	require.NoError(t, l.Clientset.CoreV1().Namespaces().Delete(t.Context(), l.namespace, metav1.DeleteOptions{}))
	cluster.Await(t, "the namespace refuses claims", func() bool { return try(l.Client, asIs).Reason == ephemeral.ReasonNamespaceTerminating })
}

func (l loop) denyByPolicy(claimName string) {
	meta := metav1.ObjectMeta{Name: l.namespace}
	create(l.t, l.Cluster, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			ResourceNames: []string{claimName},
			RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"persistentvolumeclaims"}},
			},
		}}},
		Validations: []admissionv1.Validation{{Expression: "false"}},
	}})
	create(l.t, l.Cluster, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}})
}

func defaultClass(l loop) {
	from := newTemplate("", "1Gi")
	from.Spec.StorageClassName = nil
	pod := newPod(l.namespace, "db", ephemeralVolume("data", from))
	var classes []storagev1.StorageClass
	for _, class := range []struct {
		name, prefix string
		pause        time.Duration
	}{{"b", "storageclass", 0}, {"a", "storageclass.beta", time.Second}, {"c", "storageclass", 0}} {
		classes = append(classes, *create(l.t, l.Cluster, &storagev1.StorageClass{
			ObjectMeta:        metav1.ObjectMeta{Name: class.name, Annotations: map[string]string{class.prefix + ".kubernetes.io/is-default-class": "true"}},
			Provisioner:       "kubernetes.io/no-provisioner",
			VolumeBindingMode: ptr.To(storagev1.VolumeBindingImmediate),
		}))
		warnings := ephemeral.Warnings(&pod.Spec, classes)
		require.Len(l.t, warnings, 1)
		cluster.Await(l.t, "the server agrees: "+warnings[0].Message, func() bool {
			probe := claimFrom(l.namespace, "probe", from)
			require.NoError(l.t, l.Client.Create(l.t.Context(), probe, client.DryRunAll))
			return strings.Contains(warnings[0].Message, strconv.Quote(ptr.Deref(probe.Spec.StorageClassName, "")))
		})
		// Timestamps count whole seconds.
		time.Sleep(class.pause)
	}
}
