package stories_test

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/internal/dev/stories"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// probe names the objects whose dry runs show whether a webhook or a policy holds.
const probe = "probe"

func (l *lab) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: l.namespaces[0]}}
}

func operations(group string, resources []string, operations ...registrationv1.OperationType) registrationv1.RuleWithOperations {
	return registrationv1.RuleWithOperations{Operations: operations, Rule: registrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: resources}}
}

// install creates a configuration and waits until it holds. The function that it returns does the reverse.
func (l *lab) install(configuration client.Object, holds func() bool) (remove func()) {
	l.create(l.t, configuration)
	cluster.Await(l.t, "admission has changed", holds)
	return func() {
		require.NoError(l.t, l.admin.Delete(l.t.Context(), configuration))
		cluster.Await(l.t, "admission has changed back", func() bool { return !holds() })
	}
}

func (l *lab) Mutate(webhook stories.Webhook) func() {
	if os.Getenv("E2E_LAB") == "" {
		l.t.Skip("the webhook listens on loopback, which only the lab's server can reach")
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var workload appsv1.Deployment // a StatefulSet has its template in the same place
		if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &workload) != nil {
			http.Error(w, "no review of a workload", http.StatusBadRequest)
			return
		}
		if workload.Name == probe {
			shop.SetImage(&workload.Spec.Template, probe)
		} else {
			webhook.Mutate(&workload.Spec.Template)
		}
		patch, _ := json.Marshal([]any{map[string]any{"op": "replace", "path": "/spec/template", "value": workload.Spec.Template}})
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch), Patch: patch,
		}
		_ = json.NewEncoder(w).Encode(review) // the server reports an answer that is cut short
	}))
	l.t.Cleanup(server.Close)
	rule := operations("apps", []string{"statefulsets", "deployments"}, registrationv1.Create)
	if webhook.OnUpdate {
		rule.Operations = append(rule.Operations, registrationv1.Update)
	}
	return l.install(&registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: l.namespaces[0]},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "stories.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(registrationv1.SideEffectClassNone),
			NamespaceSelector: l.selector(), Rules: []registrationv1.RuleWithOperations{rule},
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
		}},
	}, func() bool {
		web := shop.Deployment()
		web.Namespace, web.Name = l.namespaces[0], probe
		require.NoError(l.t, l.admin.Create(l.t.Context(), web, client.DryRunAll))
		return web.Spec.Template.Spec.Containers[0].Image == probe
	})
}

func (l *lab) Validate(policy stories.Policy) func() {
	named := metav1.ObjectMeta{Name: l.namespaces[0]}
	operation := map[bool]registrationv1.OperationType{false: registrationv1.Create, true: registrationv1.Update}[policy.OnUpdate]
	l.create(l.t, &registrationv1.ValidatingAdmissionPolicy{ObjectMeta: named, Spec: registrationv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &registrationv1.MatchResources{NamespaceSelector: l.selector(), ResourceRules: []registrationv1.NamedRuleWithOperations{
			{RuleWithOperations: operations("", []string{policy.Resource}, operation)},
			{RuleWithOperations: operations("", []string{"configmaps"}, registrationv1.Create), ResourceNames: []string{probe}},
		}},
		Validations: []registrationv1.Validation{{Expression: "object.metadata.name != '" + probe + "' && (" + policy.Expression + ")"}},
	}})
	return l.install(&registrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named, Spec: registrationv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: named.Name, ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny},
	}}, func() bool {
		config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: l.namespaces[0], Name: probe}}
		return apierrors.IsInvalid(l.admin.Create(l.t.Context(), config, client.DryRunAll))
	})
}
