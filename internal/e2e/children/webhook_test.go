package children_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// mirrorImages makes the server rewrite the image of every workload in the namespace.
func (a *app) mirrorImages() {
	if os.Getenv("E2E_LAB") == "" {
		a.t.Skip("the webhook listens on loopback, which only the lab's server can reach")
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Request, review.Response = nil, &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch),
				Patch: []byte(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror"}]`),
			}
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	a.t.Cleanup(server.Close)
	configuration := &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: a.namespace},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "mirror.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(registrationv1.SideEffectClassNone),
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.namespace}},
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{"apps", "batch"}, APIVersions: []string{"v1"}, Resources: []string{"deployments", "statefulsets", "jobs"}},
			}},
		}},
	}
	require.NoError(a.t, a.Client.Create(a.t.Context(), configuration))
	a.t.Cleanup(func() { require.NoError(a.t, a.Client.Delete(context.Background(), configuration)) })
	cluster.Await(a.t, "the webhook is called", func() bool {
		probe := job("probe", "metadata: {namespace: "+a.namespace+"}").(*batchv1.Job)
		require.NoError(a.t, a.Client.Create(a.t.Context(), probe, client.DryRunAll))
		return probe.Spec.Template.Spec.Containers[0].Image == "mirror"
	})
}

func TestASetSettlesUnderAWebhookAndAnOutdatedCRD(t *testing.T) {
	a := newApp(t)
	a.mirrorImages()
	render := func(pieces ...string) set {
		return set{{Desired: deployment("web", pieces...)}, {Desired: job("j", pieces...), Recreate: true}, {Desired: a.widget("w", "spec: {unknown: 1}")}}
	}
	a.settle(render())
	assert.Len(t, a.written, 6, "each is created, and told what did not stick")
	a.settle(render(labelled))
	assert.Len(t, a.written, 8)
	a.settle(render(image("b")))
	assert.Equal(t, 1, a.count("Delete"))
	assert.Len(t, a.run(render(image("b"))).Problems, 1, "the field that the CRD drops")
}

func TestAKeptChildOfALaterWaveSettlesUnderAWebhook(t *testing.T) {
	a := newDatabase(t)
	a.mirrorImages()
	a.settle(a.database("1Gi", "two"))
	assert.Contains(t, a.text(statefulSet("db"), "spec", "template"), "image:mirror")
}
