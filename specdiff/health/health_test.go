package health_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

func builtinScheme(t *testing.T) *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		registrationv1.AddToScheme, appsv1.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme, batchv1.AddToScheme,
		certificatesv1.AddToScheme, corev1.AddToScheme, flowcontrolv1.AddToScheme, networkingv1.AddToScheme, policyv1.AddToScheme,
		policyv1beta1.AddToScheme, rbacv1.AddToScheme, resourcev1.AddToScheme, storagev1.AddToScheme)
	require.NoError(t, builder.AddToScheme(scheme))
	return scheme
}

// A Widget is a typed custom resource.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]any `json:"spec,omitempty"`
	Status            map[string]any `json:"status,omitempty"`
}

func (w *Widget) DeepCopyObject() runtime.Object { panic("Of has no need to copy") }

type row struct {
	name, yaml string
	want       health.State
}

// check judges each object, of generation 2 unless it says otherwise, in both forms.
func check(t *testing.T, head string, rows ...row) {
	t.Helper()
	apiVersion, kind, _ := strings.Cut(head, " ")
	scheme := builtinScheme(t)
	for _, r := range rows {
		t.Run(kind+"/"+r.name, func(t *testing.T) {
			loose := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: "+apiVersion+", kind: "+kind+", "+r.yaml+"}"), loose))
			loose.SetGeneration(2)
			before := loose.DeepCopy()
			status, err := health.Of(loose)
			require.NoError(t, err)
			assert.Equal(t, r.want, status.State, status.Message)
			assert.Regexp(t, "^[A-Z][A-Za-z]+$", status.Reason)
			assert.NotEmpty(t, status.Message)
			assert.Equal(t, before, loose)

			typed, err := scheme.New(loose.GroupVersionKind())
			if err != nil {
				if typed = (&Widget{}); kind != "Widget" {
					return
				}
			}
			delete(loose.Object, "kind")
			delete(loose.Object, "apiVersion")
			text, err := json.Marshal(loose.Object)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, typed))
			again, err := health.Of(typed)
			require.NoError(t, err)
			assert.Equal(t, status, again, "typed")
		})
	}
}

// conditions turns "Ready=False/Reason" into a status of generation 2. Further fields follow a slash.
func conditions(all ...string) string {
	for i, text := range all {
		name, rest, _ := strings.Cut(text, "=")
		parts := append(strings.Split(rest, "/"), "", "")
		all[i] = "{type: '" + name + "', status: '" + parts[0] + "', reason: '" + parts[1] + "', " + parts[2] + "}"
	}
	return "conditions: [" + strings.Join(all, ", ") + "]"
}

func status(parts ...string) string { return "status: {" + strings.Join(parts, ", ") + "}" }

const (
	seen  = "observedGeneration: 2"
	old   = "observedGeneration: 1"
	three = "spec: {replicas: 3}, "
	done  = "replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3"
)

func TestWorkloads(t *testing.T) {
	check(t, "apps/v1 Deployment",
		row{"rolled out", three + status(seen, done), health.Healthy},
		row{"the generation before", three + status(old, done), health.Progressing},
		row{"1 of 3 updated, 3 available", three + status(seen, "replicas: 3, updatedReplicas: 1, availableReplicas: 3"), health.Progressing},
		row{"an old pod is left", three + status(seen, "replicas: 4, updatedReplicas: 3, availableReplicas: 3"), health.Progressing},
		row{"pods still terminate", three + status(seen, done, "terminatingReplicas: 1"), health.Healthy},
		row{"one replica by default", status(seen, conditions("ReplicaFailure=True")), health.Progressing},
		row{"zero replicas", "spec: {replicas: 0}, " + status(seen), health.Healthy},
		row{"past its deadline", three + status(seen, conditions("Progressing=False/ProgressDeadlineExceeded")), health.Failed},
		row{"the deadline of the generation before", three + status(old, conditions("Progressing=False/ProgressDeadlineExceeded")), health.Progressing},
		row{"paused", "spec: {paused: true}, " + status(seen), health.Suspended},
		row{"being deleted", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, " + three + status(seen, done), health.Terminating})
	const one = "replicas: 3, readyReplicas: 3, updatedReplicas: 1, currentRevision: a, updateRevision: b"
	strategy := func(text string) string { return "spec: {replicas: 3, updateStrategy: {" + text + "}}, " }
	check(t, "apps/v1 StatefulSet",
		row{"rolled out", three + status(seen, done), health.Healthy},
		row{"the generation before", three + status(old, done), health.Progressing},
		row{"rolling", three + status(seen, one), health.Progressing},
		row{"the revisions are not yet one", three + status(seen, done, "currentRevision: a, updateRevision: b"), health.Progressing},
		row{"scaling down", "spec: {replicas: 2}, " + status(seen, done), health.Progressing},
		row{"zero replicas", "spec: {replicas: 0}, " + status(seen, "currentRevision: a, updateRevision: b"), health.Healthy},
		row{"within minReadySeconds", "spec: {replicas: 1, minReadySeconds: 5}, " + status(seen, "replicas: 1, updatedReplicas: 1, readyReplicas: 1"), health.Progressing},
		row{"OnDelete", strategy("type: OnDelete") + status(seen, one), health.Healthy},
		row{"OnDelete, not ready", strategy("type: OnDelete") + status(seen, "replicas: 3, readyReplicas: 2"), health.Progressing},
		row{"at its partition", strategy("rollingUpdate: {partition: 2}") + status(seen, one), health.Healthy},
		row{"above its partition", strategy("rollingUpdate: {partition: 1}") + status(seen, one), health.Progressing},
		row{"a partition past the last", strategy("rollingUpdate: {partition: 9}") + status(seen, one), health.Healthy})
	const two = "desiredNumberScheduled: 2, currentNumberScheduled: 2, numberAvailable: 2"
	check(t, "apps/v1 DaemonSet",
		row{"rolled out", status(seen, two, "updatedNumberScheduled: 2"), health.Healthy},
		row{"the generation before", status(old), health.Progressing},
		row{"no nodes", status(seen), health.Healthy},
		row{"rolling", status(seen, two), health.Progressing},
		row{"OnDelete", "spec: {updateStrategy: {type: OnDelete}}, " + status(seen, two), health.Healthy})
	for _, head := range []string{"apps/v1 ReplicaSet", "v1 ReplicationController"} {
		check(t, head,
			row{"available", three + status(seen, done), health.Healthy},
			row{"the generation before", three + status(old, done), health.Progressing},
			row{"scaling down", status(seen, done), health.Progressing},
			row{"over quota", status(seen, conditions("ReplicaFailure=True")), health.Failed})
	}
	check(t, "batch/v1 Job",
		row{"running", status("active: 1, succeeded: 1", conditions("Complete=False", "SuccessCriteriaMet=True")), health.Progressing},
		row{"complete", "spec: {suspend: true}, " + status(conditions("Complete=True")), health.Healthy},
		row{"failed", status(conditions("Failed=True")), health.Failed},
		row{"suspended", "spec: {suspend: true}", health.Suspended})
	check(t, "batch/v1 CronJob", row{"never run", "", health.Healthy}, row{"suspended", "spec: {suspend: true}", health.Suspended})
	check(t, "v1 Pod",
		row{"new", "", health.Progressing},
		row{"ready", status(conditions("Ready=True")), health.Healthy},
		row{"the generation before", status(old, conditions("Ready=True")), health.Progressing},
		row{"unscheduled", status(conditions("PodScheduled=False")), health.Progressing},
		row{"resizing", status(conditions("Ready=True", "PodResizeInProgress=True")), health.Progressing},
		row{"cannot be resized", status(conditions("Ready=True", "PodResizePending=True/Infeasible")), health.Failed},
		row{"cannot be resized beyond a resize under way", status(conditions("PodResizeInProgress=True", "PodResizePending=True/Infeasible")), health.Failed},
		row{"resizing before 1.33", status("resize: InProgress", conditions("Ready=True")), health.Progressing},
		row{"cannot be resized before 1.33", status("resize: Infeasible", conditions("Ready=True")), health.Failed},
		row{"crashing", status("initContainerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]"), health.Failed},
		row{"succeeded", status("phase: Succeeded"), health.Healthy},
		row{"failed", status("phase: Failed"), health.Failed})
}

func TestOutdatedPodsAreCounted(t *testing.T) {
	got, err := health.Of(&appsv1.StatefulSet{
		Spec:   appsv1.StatefulSetSpec{UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: "OnDelete"}},
		Status: appsv1.StatefulSetStatus{Replicas: 1, ReadyReplicas: 1},
	})
	require.NoError(t, err)
	assert.Equal(t, health.ReasonOutdatedPods, got.Reason)
	assert.Contains(t, got.Message, "1 of 1 outdated")
}

func TestOtherBuiltInKinds(t *testing.T) {
	const address, asks = "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}", "spec: {resources: {requests: {storage: 1.5Gi}}}, "
	check(t, "v1 ConfigMap", row{"exists", "", health.Healthy})
	check(t, "rbac.authorization.k8s.io/v1 Role", row{"exists", "", health.Healthy})
	check(t, "v1 Service",
		row{"a cluster IP", "", health.Healthy},
		row{"a load balancer to come", "spec: {type: LoadBalancer}", health.Progressing},
		row{"a load balancer", "spec: {type: LoadBalancer}, " + address, health.Healthy})
	check(t, "networking.k8s.io/v1 Ingress", row{"no address", "", health.Progressing}, row{"an address", address, health.Healthy})
	check(t, "v1 PersistentVolumeClaim",
		row{"pending", "", health.Progressing},
		row{"bound", asks + status("phase: Bound, capacity: {storage: 1536Mi}"), health.Healthy},
		row{"growing", asks + status("phase: Bound, capacity: {storage: 1Gi}"), health.Progressing},
		row{"waiting for a pod", asks + status("phase: Bound, capacity: {storage: 1Gi}", conditions("FileSystemResizePending=True")), health.Progressing},
		row{"cannot grow", status("phase: Bound, allocatedResourceStatuses: {storage: ControllerResizeInfeasible}"), health.Failed},
		row{"its new class has not been noticed", "spec: {volumeAttributesClassName: b}, " + status("phase: Bound, currentVolumeAttributesClassName: a"), health.Progressing},
		row{"nor has its first", "spec: {volumeAttributesClassName: b}, " + status("phase: Bound"), health.Progressing},
		row{"it has its class", "spec: {volumeAttributesClassName: b}, " + status("phase: Bound, currentVolumeAttributesClassName: b"), health.Healthy},
		row{"it asks for none", status("phase: Bound, currentVolumeAttributesClassName: a"), health.Healthy},
		row{"being modified", status("phase: Bound, modifyVolumeStatus: {status: InProgress}"), health.Progressing},
		row{"cannot be modified", status("phase: Bound, modifyVolumeStatus: {status: Infeasible}"), health.Failed},
		row{"lost", status("phase: Lost"), health.Failed})
	check(t, "v1 PersistentVolume",
		row{"pending", "", health.Progressing}, row{"free", status("phase: Available"), health.Healthy},
		row{"bound", status("phase: Bound"), health.Healthy}, row{"failed", status("phase: Failed"), health.Failed},
		row{"being reclaimed", status("phase: Released"), health.Progressing},
		row{"retained", "spec: {persistentVolumeReclaimPolicy: Retain}, " + status("phase: Released"), health.Healthy})
	check(t, "storage.k8s.io/v1 VolumeAttachment",
		row{"new", "", health.Progressing}, row{"attached", status("attached: true"), health.Healthy},
		row{"failed", status("attachError: {message: x}"), health.Failed})
	check(t, "v1 Namespace", row{"active", "", health.Healthy}, row{"terminating", status("phase: Terminating"), health.Terminating})
	check(t, "v1 Node",
		row{"new", "", health.Progressing}, row{"ready", status(conditions("Ready=True")), health.Healthy},
		row{"lost", status(conditions("Ready=Unknown")), health.Failed})
	check(t, "v1 ResourceQuota",
		row{"new", "spec: {hard: {cpu: 1}}", health.Progressing},
		row{"enforced", "spec: {hard: {cpu: 1}}, " + status("hard: {cpu: 1000m}"), health.Healthy})
	for _, version := range []string{"v1", "v1beta1"} {
		check(t, "policy/"+version+" PodDisruptionBudget",
			row{"the generation before", status(old), health.Progressing},
			row{"allows nothing", status(seen, conditions("DisruptionAllowed=False/InsufficientPods")), health.Healthy},
			row{"has never been able to count", status(conditions("DisruptionAllowed=False/SyncFailed")), health.Failed},
			row{"cannot count since an edit", status(old, conditions("DisruptionAllowed=False/SyncFailed")), health.Failed},
			row{"cannot count", status(seen, conditions("DisruptionAllowed=False/SyncFailed")), health.Failed})
	}
	check(t, "autoscaling/v2 HorizontalPodAutoscaler",
		row{"new", "", health.Progressing},
		row{"the generation before", status(old, conditions("AbleToScale=True")), health.Progressing},
		row{"active", status(conditions("AbleToScale=True", "ScalingActive=True")), health.Healthy},
		row{"a target of zero", status(conditions("AbleToScale=True", "ScalingActive=False/ScalingDisabled")), health.Healthy},
		row{"no metrics", status(conditions("AbleToScale=True", "ScalingActive=False/FailedGetResourceMetric")), health.Failed},
		row{"no target", status(conditions("AbleToScale=False")), health.Failed})
	check(t, "autoscaling/v1 HorizontalPodAutoscaler", row{"conditions in an annotation",
		`metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"False"}]'}}`, health.Failed})
	check(t, "apiextensions.k8s.io/v1 CustomResourceDefinition",
		row{"new", "", health.Progressing}, row{"established", status(conditions("Established=True")), health.Healthy},
		row{"a name is taken", status(conditions("Established=True", "NamesAccepted=False")), health.Failed})
	check(t, "apiregistration.k8s.io/v1 APIService", row{"no endpoints", status(conditions("Available=False")), health.Progressing})
	check(t, "certificates.k8s.io/v1 CertificateSigningRequest",
		row{"approved", status(conditions("Approved=True")), health.Progressing},
		row{"issued", status("certificate: eA==", conditions("Approved=True")), health.Healthy},
		row{"denied", status(conditions("Denied=True")), health.Failed})
	check(t, "flowcontrol.apiserver.k8s.io/v1 FlowSchema", row{"dangling", status(conditions("Dangling=True")), health.Failed})
	check(t, "networking.k8s.io/v1 ServiceCIDR", row{"the generation before", status(conditions("Ready=True//" + old)), health.Progressing})
	check(t, "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy", row{"new", "", health.Progressing}, row{"checked", status(seen), health.Healthy})
	check(t, "resource.k8s.io/v1 ResourceClaim", row{"new", "", health.Progressing}, row{"allocated", status("allocation: {}"), health.Healthy})
	check(t, "resource.k8s.io/v1alpha3 DeviceTaintRule",
		row{"idle", "", health.Healthy}, row{"evicting", status(conditions("EvictionInProgress=True")), health.Progressing})
}

func TestACSINodeIsHealthyUnlessADriverComplains(t *testing.T) {
	tests := map[string]struct {
		conditions []any
		want       health.State
	}{"no condition": {nil, health.Healthy}, "an adverse one": {[]any{map[string]any{"status": "StorageDegraded"}}, health.Failed}}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			status := map[string]any{"storageHealth": []any{map[string]any{"name": "d", "healthConditions": tt.conditions}}}
			got, err := health.Of(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "status": status}})
			require.NoError(t, err)
			assert.Equal(t, tt.want, got.State)
		})
	}
}

func TestANewDaemonSetWithoutAGenerationIsNotHealthy(t *testing.T) {
	got, err := health.Of(&appsv1.DaemonSet{})
	require.NoError(t, err)
	assert.Equal(t, health.Progressing, got.State)
}

func TestNoKindWithAStatusIsTakenForOneWithout(t *testing.T) {
	for kind, goType := range builtinScheme(t).AllKnownTypes() {
		if _, ok := reflect.New(goType).Interface().(metav1.Object); !ok || kind.Kind == "Scale" || kind.Kind == "PodStatusResult" {
			continue
		}
		// Metadata is enough only where there is no status to read.
		got, err := health.Of(&metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}})
		require.NoError(t, err)
		_, hasStatus := goType.FieldByName("Status") // a CSINode has one from 1.37 on
		assert.Equal(t, hasStatus || kind.Kind == "CSINode", got.State == health.Unknown, kind)
	}
}

func TestCustomResources(t *testing.T) {
	const oneUpdated = "replicas: 3, readyReplicas: 3, updatedReplicas: 1"
	nested := func(list string, all ...string) string { return list + ": [{" + conditions(all...) + "}]" }
	check(t, "example.com/v1 Widget",
		row{"no status", three, health.Unknown},
		row{"the zeros of a Go type", status("url: '', count: 0, inner: {on: false}, items: []"), health.Unknown},
		row{"a phase in its own words", status("phase: Baked"), health.Unknown},
		row{"a condition of unknown polarity", status(conditions("Crunchy=True")), health.Unknown},
		row{"a status without a complaint", status("url: a"), health.Healthy},
		row{"an error in a field", status("url: a, lastError: boom"), health.Failed},
		row{"ready", status(seen, conditions("Ready=True")), health.Healthy},
		row{"an unquoted True", status("conditions: [{type: Ready, status: True}]"), health.Healthy},
		row{"a type with a prefix", status(conditions("example.com/app-ready=True")), health.Healthy},
		row{"the generation before", status(old, conditions("Ready=True")), health.Progressing},
		row{"the generation before, as text", status("observedGeneration: '1', phase: Ready"), health.Progressing},
		row{"Ready of the generation before", status(seen, conditions("Synced=True//"+seen, "Ready=True//"+old)), health.Progressing},
		row{"a failure of the generation before", status("phase: Failed", conditions("Stalled=True//"+old)), health.Progressing},
		row{"an old condition beside a current Ready", status(conditions("Installed=True//"+old, "Ready=True//"+seen)), health.Healthy},
		row{"not ready", status(conditions("Ready=False/Creating")), health.Progressing},
		row{"not ready for an error", status(conditions("Ready=False/InstallFailed")), health.Failed},
		row{"not ready by severity", status(conditions("Ready=False//severity: Error")), health.Failed},
		row{"not yet known", status(conditions("Ready=Unknown/Error")), health.Progressing},
		row{"ready, and out of sync", status(conditions("Ready=True", "Synced=False/ReconcileError")), health.Failed},
		row{"ready, and a part that is not in use", status(conditions("Ready=True", "Active=False")), health.Healthy},
		row{"a mere warning", status(conditions("Synced=True", "CacheReady=False//severity: Warning")), health.Healthy},
		row{"degraded", status(conditions("Available=True", "Degraded=True")), health.Failed},
		row{"not degraded", status(conditions("Available=True", "Degraded=False", "Progressing=False")), health.Healthy},
		row{"only not stalled", status(conditions("Stalled=False")), health.Healthy},
		row{"no errors", status(conditions("Ready=True", "NoErrors=True")), health.Healthy},
		row{"reconciling", status(conditions("Ready=True", "Reconciling=True")), health.Progressing},
		row{"Progressing at the end of a rollout", status(conditions("Available=True", "Progressing=True/NewReplicaSetAvailable")), health.Healthy},
		row{"no longer progressing", status(conditions("Available=True", "Progressing=False/ProgressDeadlineExceeded")), health.Failed},
		row{"a run that ended badly", status(conditions("Complete=True/JobFailed")), health.Failed},
		row{"a run that did not succeed", status(conditions("Succeeded=False")), health.Failed},
		row{"a log of conditions", status(conditions("Ready=True//lastTransitionTime: '2026'", "Ready=False//lastTransitionTime: '2025'")), health.Healthy},
		row{"a log that ends badly", status(conditions("Ready=True//lastTransitionTime: '2025'", "Ready=False//lastTransitionTime: '2026'")), health.Progressing},
		row{"a prefix that has a meaning", status(conditions("error.example.com/Ready=True")), health.Healthy},
		row{"a state word in another field", status("phase: Ready, policy: Fail"), health.Healthy},
		row{"a message, for want of all else", status("message: Waiting for a node"), health.Progressing},
		row{"a switch that is on", status("ready: true, phase: Baked"), health.Healthy},
		row{"a total that the spec does not ask for", status("replicas: 2, readyReplicas: 2"), health.Healthy},
		row{"suspended by its spec", "spec: {suspend: true}, " + status(old), health.Suspended},
		row{"paused by a condition", status(conditions("Ready=True", "Paused=True")), health.Suspended},
		row{"an accepted route", status(nested("parents", "Accepted=True", "ResolvedRefs=True")), health.Healthy},
		row{"a route without its backend", status(nested("parents", "Accepted=True", "ResolvedRefs=False/BackendNotFound")), health.Failed},
		row{"a route of the generation before", status(nested("parents", "Accepted=True//"+old)), health.Progressing},
		row{"a route that no gateway has seen", status("parents: []"), health.Unknown},
		row{"a gateway that is not programmed", status(conditions("Accepted=True", "Programmed=False/Pending")), health.Progressing},
		row{"a gateway programmed for the generation before", status(conditions("Accepted=True//"+seen, "Programmed=True//"+old)), health.Progressing},
		row{"a gateway that has never been programmed", status(conditions("Accepted=True//"+seen, "Programmed=False//"+old)), health.Progressing},
		row{"a listener in conflict", status(conditions("Programmed=True"), nested("listeners", "Conflicted=True")), health.Failed},
		row{"a phase", status("phase: RUNNING"), health.Healthy},
		row{"a phase that negates", status("state: NotReady"), health.Progressing},
		row{"a phase that ends well", status("phase: ProvisioningSucceeded"), health.Healthy},
		row{"a phase that waits", status("phase: Waiting for pods to be ready"), health.Progressing},
		row{"a phase that is wished for", status("desiredState: Running, currentState: Starting"), health.Progressing},
		row{"a phase one level down", status("result: {status: failed}"), health.Failed},
		row{"a switch", status("ready: false, url: a"), health.Progressing},
		row{"all replicas", three + status(done), health.Healthy},
		row{"too few replicas", three + status("phase: Running, replicas: 3, readyReplicas: 2"), health.Progressing},
		row{"outdated replicas", three + status("replicas: 3, readyReplicas: 3, updatedReplicas: 1"), health.Progressing},
		row{"outdated under OnDelete", "spec: {replicas: 3, updateStrategy: {type: OnDelete}}, " + status(oneUpdated), health.Healthy},
		row{"at a partition", "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, " + status(oneUpdated), health.Healthy},
		row{"above a partition", "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}}, " + status(oneUpdated), health.Progressing},
		row{"all counts left out", three + status(seen), health.Unknown},
		row{"a count of zero left out", three + status("replicas: 3"), health.Progressing},
		row{"a total that a condition vouches for", three + status("replicas: 3", conditions("Ready=True")), health.Healthy},
		row{"zero replicas", "spec: {replicas: 0}, " + status("replicas: 0"), health.Healthy})
	check(t, "serving.example.com/v1 Service", row{"a built-in kind's name in another group", "", health.Unknown})
}

func TestARuleHasTheLastWordOnCurrentObjects(t *testing.T) {
	fine := health.Rule(func(*appsv1.Deployment, health.Status) health.Status { return health.Status{State: health.Healthy} })
	for name, tt := range map[string]struct {
		object runtime.Object
		want   string
	}{
		"its type":            {&appsv1.Deployment{}, "Healthy"},
		"another type":        {&appsv1.StatefulSet{}, "Updating"},
		"an older generation": {&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Generation: 1}}, health.ReasonUnobserved},
		"being deleted":       {&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}}, "Terminating"},
	} {
		got, err := health.Of(tt.object, fine)
		require.NoError(t, err)
		assert.Equal(t, tt.want, got.Reason, name)
	}
}

func TestBadInput(t *testing.T) {
	cyclic := &Widget{Status: map[string]any{}}
	cyclic.Status["self"] = cyclic.Status
	for name, object := range map[string]runtime.Object{
		"nil": nil, "a typed nil": (*corev1.Pod)(nil), "a list": &corev1.PodList{}, "no kind": &unstructured.Unstructured{}, "a cycle": cyclic,
		"a field of the wrong type": &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "status": "fine"}},
	} {
		_, err := health.Of(object)
		var cause *field.Error
		require.ErrorAs(t, err, &cause, name)
	}
	for _, option := range []health.Option{nil, health.Rule[*corev1.Pod](nil)} {
		_, err := health.Of(&corev1.Pod{}, option)
		require.ErrorContains(t, err, "opts[0]")
	}
}

func TestAStateReadsItsNameBack(t *testing.T) {
	text, err := json.Marshal([]health.State{health.Unknown, health.Terminating})
	require.NoError(t, err)
	assert.JSONEq(t, `["Unknown", "Terminating"]`, string(text))
	var read []health.State
	require.NoError(t, json.Unmarshal(text, &read))
	assert.Equal(t, []health.State{health.Unknown, health.Terminating}, read)
}

func BenchmarkOf(b *testing.B) {
	loose := &unstructured.Unstructured{}
	require.NoError(b, yaml.Unmarshal([]byte("{apiVersion: a.io/v1, kind: A, "+status(conditions("Ready=True", "Synced=True"))+"}"), loose))
	for name, object := range map[string]runtime.Object{
		"Deployment": &appsv1.Deployment{Status: appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}}, "custom": loose,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if got, err := health.Of(object); got.State != health.Healthy {
					b.Fatal(got, err)
				}
			}
		})
	}
}

func TestAMessageHasTheObjectsOwnWords(t *testing.T) {
	got, err := health.Of(&Widget{Status: map[string]any{"conditions": []map[string]any{{"type": "Ready", "status": "False", "message": "no oven"}}}})
	require.NoError(t, err)
	assert.Equal(t, "Ready is False: no oven", got.Message)
}

func TestTheCommonestKindsGetTheSameChecks(t *testing.T) {
	for _, object := range []runtime.Object{&corev1.ConfigMap{}, &corev1.Secret{}, &corev1.ServiceAccount{}, &corev1.Service{}, &appsv1.Deployment{}} {
		t.Run(fmt.Sprintf("%T", object), func(t *testing.T) {
			_, err := health.Of(reflect.Zero(reflect.TypeOf(object)).Interface().(runtime.Object))
			require.ErrorContains(t, err, "is nil")
			object.(metav1.Object).SetDeletionTimestamp(&metav1.Time{})
			status, err := health.Of(object)
			require.NoError(t, err)
			assert.Equal(t, health.Terminating, status.State)
		})
	}
}
