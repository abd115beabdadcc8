package resize_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/resize"
)

// pending returns an operator whose pod is on no node, in a namespace of its own.
func pending(t *testing.T, c *cluster.Cluster) *operator {
	return newOperator(t, c, c.Namespace(t), template(small, unscheduled), template(large, unscheduled))
}

func (o *operator) create(object client.Object) {
	object.SetName(o.pod.Namespace)
	object.SetNamespace(o.pod.Namespace)
	require.NoError(o.t, o.admin.Create(o.t.Context(), object))
	o.t.Cleanup(func() { require.NoError(o.t, client.IgnoreNotFound(o.admin.Delete(context.Background(), object))) })
}

// try sends a size for the main container to a subresource as a dry run, without asking package resize.
func (o *operator) try(subresource, size string) (*corev1.Pod, error) {
	patch, err := json.Marshal(corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container("app", size)}}})
	require.NoError(o.t, err)
	pod := o.pod.DeepCopy()
	return pod, o.writer.SubResource(subresource).Patch(o.t.Context(), pod, client.RawPatch(types.StrategicMergePatchType, patch), client.DryRunAll)
}

// awaitRefusal waits until the server's own caches have caught up with a new rule.
func (o *operator) awaitRefusal(want resize.Reason) {
	cluster.Await(o.t, "the server refuses with "+string(want), func() bool {
		_, err := o.try("resize", large)
		return resize.Classify(err).Reason == want
	})
}

func (o *operator) expect(revision string, action resize.Action, reason resize.Reason) {
	step := o.reconcile(revision)
	assert.Equal(o.t, action.String()+" "+string(reason), step.Action.String()+" "+string(step.Reason), step.Message)
}

// expectUnsupported lets the operator believe in resizing, so that the server has to say otherwise.
func expectUnsupported(t *testing.T, c *cluster.Cluster) {
	o := pending(t, c)
	o.policy.Features = resize.Features{}
	o.expect("b", resize.NeedsRecreate, resize.ReasonUnsupported)
	o.read()
	assert.Equal(t, resize.NeedsRecreate, o.next(o.request("b")).Action, "a new operator knows without asking again")
	o.expect("a", resize.Nothing, resize.ReasonUpToDate)
	assert.Empty(t, o.read().Annotations)
}

func TestUnsupported(t *testing.T) {
	t.Run("1.32", func(t *testing.T) {
		expectUnsupported(t, cluster.StartLab(t, cluster.LabOptions{Version: "1.32.3"}).Cluster)
	})
	t.Run("gate off", func(t *testing.T) {
		expectUnsupported(t, cluster.StartLab(t, cluster.LabOptions{Flags: []string{"--feature-gates=InPlacePodVerticalScaling=false"}}).Cluster)
	})
	t.Run("old kubelet", func(t *testing.T) {
		cluster.Shared(t).Node(t) // skips where no kubelet can run
		lab := cluster.StartLab(t, cluster.LabOptions{})
		lab.StartNode(t, cluster.NodeOptions{Name: "old", MemoryMiB: 1024, CPUs: 1, Env: []string{"LAB_VERSION=1.32.3"}})
		o := newOperator(t, lab.Cluster, lab.Namespace(t), template(small), template(large)).awaitReady()
		_, err := o.try("resize", large)
		assert.Equal(t, resize.ReasonUnsupported, resize.Classify(err).Reason, "%v", err)
		o.expect("b", resize.NeedsRecreate, resize.ReasonUnsupported)
	})
}

func TestRefusals(t *testing.T) {
	c := cluster.Shared(t)
	for name, scenario := range map[string]func(*testing.T, *operator){
		"ineligible": func(t *testing.T, o *operator) {
			// A server that can do less than the policy says.
			own := func(spec *corev1.PodSpec) { spec.Resources = ptr.To(resources("cpu=2/2")) }
			o = newOperator(t, c, o.pod.Namespace, template(small, unscheduled, own), template(large, unscheduled, own))
			o.policy.Features.PodLevel = true
			o.expect("b", resize.NeedsRecreate, resize.ReasonIneligible)
		},
		"request above limit": func(t *testing.T, o *operator) {
			_, err := o.try("resize", "cpu=2/")
			assert.Equal(t, resize.ReasonInvalidTarget, resize.Classify(err).Reason, "%v", err)
		},
		"wrong endpoint": func(t *testing.T, o *operator) {
			_, err := o.try("", large)
			assert.Equal(t, resize.ReasonWrongEndpoint, resize.Classify(err).Reason, "%v", err)
		},
		"gone": func(_ *testing.T, o *operator) {
			o.driveUntil("b", action(resize.Mark))
			o.deletePod()
			o.expect("b", resize.Nothing, resize.ReasonPodGone)
		},
		"replaced": func(t *testing.T, o *operator) {
			o.driveUntil("b", action(resize.Mark))
			o.deletePod()
			successor := podFrom(o.templates["a"], o.pod.Namespace)
			successor.Name = o.pod.Name
			require.NoError(t, c.Client.Create(t.Context(), successor))
			o.expect("b", resize.Wait, resize.ReasonConflict)

			_, err := c.Clientset.CoreV1().Pods(o.pod.Namespace).UpdateResize(t.Context(), o.pod.Name, o.pod, metav1.UpdateOptions{})
			assert.Equal(t, resize.ReasonPodGone, resize.Classify(err).Reason, "%v", err)
			o.pod.ResourceVersion = ""
			o.expect("b", resize.Nothing, resize.ReasonPodGone)
			assert.Equal(t, successor.ResourceVersion, o.read().ResourceVersion)
		},
		"conflict": func(t *testing.T, o *operator) {
			o.driveUntil("b", action(resize.Mark))
			touch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"touched":"yes"}}}`))
			require.NoError(t, c.Client.Patch(t.Context(), o.pod.DeepCopy(), touch))
			o.expect("b", resize.Wait, resize.ReasonConflict)
		},
		"missing RBAC": func(t *testing.T, o *operator) {
			role := &rbacv1.Role{Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"patch"}}}}
			o.create(role)
			o.create(&rbacv1.RoleBinding{
				RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "operator"}},
			})
			config := rest.CopyConfig(c.Config)
			config.Impersonate.UserName = "operator"
			var err error
			o.writer, err = client.New(config, client.Options{})
			require.NoError(t, err)
			cluster.Await(t, "the pod is marked", func() bool { o.reconcile("b"); return len(o.pod.Annotations) > 0 })
			o.expect("b", resize.Blocked, resize.ReasonNotAuthorized)

			role.Rules[0].Resources = []string{"pods", "pods/resize"}
			require.NoError(t, c.Client.Update(t.Context(), role))
			cluster.Await(t, "the rule is enough", func() bool { return o.reconcile("b").Reason == resize.ReasonUnobserved })
		},
		"quota": func(_ *testing.T, o *operator) {
			o.create(&corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: resources("cpu=60m").Requests}})
			o.awaitRefusal(resize.ReasonQuotaExceeded)
			o.expect("b", resize.Blocked, resize.ReasonQuotaExceeded)
			o.expect("a", resize.Nothing, resize.ReasonUpToDate)
		},
		"LimitRange": func(_ *testing.T, o *operator) {
			o.create(&corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
				{Type: corev1.LimitTypeContainer, Max: resources("cpu=1200m").Requests},
			}}})
			o.awaitRefusal(resize.ReasonLimitRange)
			o.expect("b", resize.Blocked, resize.ReasonLimitRange)
		},
		"a LimitRange that adds a limit on the way is no refusal": func(t *testing.T, o *operator) {
			o = newOperator(t, c, o.pod.Namespace, template("cpu=50m/", unscheduled), template("cpu=60m/", unscheduled))
			o.create(&corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
				{Type: corev1.LimitTypeContainer, Default: resources("memory=0.1Gi").Requests},
			}}})
			cluster.Await(t, "the default applies", func() bool {
				pod, err := o.try("resize", "cpu=60m/")
				return err == nil && len(pod.Spec.Containers[0].Resources.Limits) > 0
			})
			o.expect("b", resize.Wait, resize.ReasonUnobserved)
			assert.Equal(t, "107374183", o.pod.Spec.Containers[0].Resources.Limits.Memory().String())
		},
		"an admission policy, which answers 422 in the server's words": func(_ *testing.T, o *operator) {
			o.create(&registrationv1.ValidatingAdmissionPolicy{Spec: registrationv1.ValidatingAdmissionPolicySpec{
				MatchConstraints: &registrationv1.MatchResources{
					NamespaceSelector: o.selector(), ResourceRules: []registrationv1.NamedRuleWithOperations{{RuleWithOperations: resizes}},
				},
				Validations: []registrationv1.Validation{{Expression: "false", Message: "these pods cannot be resized"}},
			}})
			o.create(&registrationv1.ValidatingAdmissionPolicyBinding{Spec: registrationv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: o.pod.Namespace, ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny},
			}})
			o.awaitRefusal(resize.ReasonAdmissionDenied)
			o.expect("b", resize.Blocked, resize.ReasonAdmissionDenied)
		},
		"a webhook that denies": func(_ *testing.T, o *operator) {
			o.webhook(&admissionv1.AdmissionResponse{Result: &metav1.Status{Code: 422, Message: "limits cannot be removed"}})
			o.awaitRefusal(resize.ReasonAdmissionDenied)
			o.expect("b", resize.Blocked, resize.ReasonAdmissionDenied)
		},
		"a webhook that fails": func(_ *testing.T, o *operator) {
			o.webhook(nil)
			o.awaitRefusal(resize.ReasonTransient)
			o.expect("b", resize.Wait, resize.ReasonTransient)
		},
		"a webhook that rewrites": func(t *testing.T, o *operator) {
			o.webhook(&admissionv1.AdmissionResponse{
				Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch),
				Patch: []byte(`[{"op":"replace","path":"/spec/containers/0/resources/limits/cpu","value":"2"}]`),
			})
			cluster.Await(t, "the webhook applies", func() bool {
				pod, err := o.try("resize", large)
				return err == nil && pod.Spec.Containers[0].Resources.Limits.Cpu().MilliValue() == 2000
			})
			o.expect("b", resize.Blocked, resize.ReasonRewritten)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, pending(t, c))
		})
	}
}

var resizes = registrationv1.RuleWithOperations{
	Operations: []registrationv1.OperationType{registrationv1.Update},
	Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/resize"}},
}

func (o *operator) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: o.pod.Namespace}}
}

// webhook gives every resize in the operator's namespace this response, from a server on loopback.
func (o *operator) webhook(response *admissionv1.AdmissionResponse) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || response == nil {
			http.Error(w, "out of order", http.StatusInternalServerError)
			return
		}
		review.Response = response.DeepCopy()
		review.Response.UID = review.Request.UID
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(o.t, json.NewEncoder(w).Encode(review))
	}))
	o.t.Cleanup(server.Close)
	o.create(&registrationv1.MutatingWebhookConfiguration{Webhooks: []registrationv1.MutatingWebhook{{
		Name: "resize.example.com", Rules: []registrationv1.RuleWithOperations{resizes}, NamespaceSelector: o.selector(),
		SideEffects: ptr.To(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		ClientConfig: registrationv1.WebhookClientConfig{
			URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
	}}})
}
