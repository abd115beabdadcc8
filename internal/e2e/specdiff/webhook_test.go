package specdiff_test

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestEditsUnderAMutatingWebhook(t *testing.T) {
	c := cluster.StartLab(t, cluster.LabOptions{}).Cluster
	installWebhook(t, c)
	var counts tally
	var memo specdiff.Memo
	eachSubject(t, c, workloads, func(s *subject) { s.edit(125, &memo, &counts) })
	t.Logf("%d edits accepted, %d flagged immutable, %d values that did not stick", counts.accepted.Load(), counts.immutable.Load(), counts.lost.Load())
	require.Positive(t, counts.lost.Load())
}

// mutate puts a sidecar first, and gives the app container a CPU request of its own choosing.
func mutate(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var object unstructured.Unstructured
	if json.NewDecoder(r.Body).Decode(&review) != nil || object.UnmarshalJSON(review.Request.Object.Raw) != nil {
		http.Error(w, "not a review", http.StatusBadRequest)
		return
	}
	path := []string{"spec", "template", "spec", "containers"}
	if object.GetKind() == "CronJob" {
		path = append([]string{"spec", "jobTemplate"}, path...)
	}
	containers, _, _ := unstructured.NestedSlice(object.Object, path...)
	named := func(name string) int {
		return slices.IndexFunc(containers, func(c any) bool { return c.(map[string]any)["name"] == name })
	}
	if named("proxy") < 0 {
		containers = slices.Insert(containers, 0, any(map[string]any{"name": "proxy", "image": "mesh:1"}))
	}
	_ = unstructured.SetNestedField(containers[named("app")].(map[string]any), "250m", "resources", "requests", "cpu")
	patch, _ := json.Marshal([]any{map[string]any{"op": "replace", "path": "/" + strings.Join(path, "/"), "value": containers}})
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch)}
	review.Request = nil
	_ = json.NewEncoder(w).Encode(review)
}

func installWebhook(t *testing.T, c *cluster.Cluster) {
	server := httptest.NewTLSServer(http.HandlerFunc(mutate))
	t.Cleanup(server.Close)
	require.NoError(t, c.Client.Create(t.Context(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "mesh"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "mesh.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(registrationv1.SideEffectClassNone),
			ClientConfig: registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{"apps", "batch"}, APIVersions: []string{"v1"}, Resources: []string{"deployments", "statefulsets", "daemonsets", "cronjobs"}},
			}},
		}},
	}))
	probe := &subject{kind: workloads[0], t: t, namespace: "default", choice: make([]int, len(workloads[0].slots()))}
	cluster.Await(t, "the webhook is called", func() bool {
		object := probe.desired()
		require.NoError(t, c.Client.Create(t.Context(), object, client.DryRunAll))
		text, err := json.Marshal(object)
		return err == nil && strings.Contains(string(text), "mesh:1")
	})
}
