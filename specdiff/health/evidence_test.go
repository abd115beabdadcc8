package health_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

func TestVerdictsOutsideConditions(t *testing.T) {
	check(t, "example.com/v1 Widget",
		row{"an error beside a switch", status("readyToUse: false, error: {message: full}"), health.Failed},
		row{"a list of errors", status("errors: [full]"), health.Failed},
		row{"an empty error", status("readyToUse: false, error: {}, errorTime: '2026'"), health.Progressing},
		row{"an error that is denied", status("url: a, error: 'false'"), health.Healthy},
		row{"the last error, while work goes on", status("phase: Pending, lastError: full"), health.Progressing},
		row{"a leftover error", status("ready: true, error: full"), health.Healthy},
		row{"a switch that is off", status("healthy: false", seen), health.Progressing},
		row{"a switch of any good name", status("synced: false", seen), health.Progressing},
		row{"a switch of a bad name", status("failed: true"), health.Failed},
		row{"a setting that is off", status("url: a, tlsEnabled: false, failed: false"), health.Healthy},
		row{"a warning as a phase", status("state: Warning"), health.Progressing},
		row{"out of sync", status("sync: {status: OutOfSync}"), health.Progressing},
		row{"a controller that runs", status(conditions("Running=True/Running/message: Reconciling")), health.Progressing},
		row{"conditions in a list's item", status("ingress: [{" + conditions("Admitted=False") + "}]"), health.Failed},
		row{"good ones there", status("ingress: [{" + conditions("Admitted=True") + "}]"), health.Healthy},
		row{"conditions under another name", status("checks: [{type: Ready, status: 'False'}]"), health.Progressing},
		row{"a single one", status("condition: {type: Degraded, status: 'True'}"), health.Failed},
		row{"a phase in a map's member", status("statuses: {one: {state: Rejected}, two: {state: Accepted}}"), health.Failed},
		row{"a member that fails a running whole", status("phase: Running, members: [{state: Failed}]"), health.Failed},
		row{"a member's detail does not", status("phase: Running, a: {b: {c: {state: Failed}}}"), health.Healthy},
		row{"nor a part that is stopped", status("phase: Running, stream: {state: Stopped}"), health.Healthy},
		row{"nor a part's side issue", status("phase: Running, stream: {copyStatus: Pending}"), health.Healthy},
		row{"nor the past", status("phase: Running, lastBackup: {state: Failed}, history: [{state: Failed}]"), health.Healthy},
		row{"unless that is all there is", status("lastOperation: {state: Failed}"), health.Failed},
		row{"nor a retry in a run that has succeeded", status("phase: Succeeded, tries: [{phase: Failed}]"), health.Healthy},
		row{"nor what a summary has weighed", status(conditions("Ready=True"), "backups: [{phase: Failed}]"), health.Healthy},
		row{"a DaemonSet's counts", status("desiredNumberScheduled: 1, numberReady: 0"), health.Progressing},
		row{"all of them ready", status("desiredNumberScheduled: 1, numberReady: 1"), health.Healthy},
		row{"also under OnDelete", "spec: {updateStrategy: {type: OnDelete}}, " + status("desired: 1, ready: 1, updated: 0"), health.Healthy},
		row{"but outdated", status("desiredNumberScheduled: 1, numberReady: 1, updatedNumberScheduled: 0"), health.Progressing},
		row{"none of them wanted", status(seen, "desiredNumberScheduled: 0, numberReady: 0"), health.Healthy},
		row{"counts in a part", status("racks: {a: {members: 3, readyMembers: 1}}"), health.Progressing},
		row{"a count against the spec", "spec: {size: 3}, " + status("ready: 2"), health.Progressing},
		row{"counts of different things", status("phase: Running, readyNodes: 1, shards: 5"), health.Healthy},
		row{"a ratio", status("ready: 1/3"), health.Progressing},
		row{"the room in a pool", status("total: 9, available: 1"), health.Healthy})
}

func TestAVerdictThatCannotBeReadIsNamed(t *testing.T) {
	for _, tt := range []struct{ name, status, field string }{
		{"a phase in its own words", "phase: Baked", "status.phase"},
		{"a phase as a number", "statuses: {one: {state: 2}}", "status.statuses.one.state"},
		{"a phase to come", "id: 1, state: ''", "status.state"},
		{"a phase beside a step that is done", "phase: Baked, " + conditions("Synced=True"), "status.phase"},
		{"a member beside a good one", "members: [{state: Ready}, {state: Baked}]", "status.members[1].state"},
		{"the last run's", "lastRunStatus: Failed", "status.lastRunStatus"},
		{"a condition beside a good part", "a: {state: Ready}, " + conditions("Crunchy=False"), "status.conditions[type=Crunchy]"},
		{"a count that is no number", "ready: some, size: 3", "status.ready"},
		{"a result", "result: Baked", "status.result"},
		{"a condition of unknown polarity", conditions("Crunchy=True"), "status.conditions[type=Crunchy]"},
		{"a failure that is not ruled out", conditions("Degraded=Unknown"), "status.conditions[type=Degraded]"},
		{"conditions as text", "conditions: [Baked]", "status.conditions"},
		{"a switch of unknown polarity", "crunchy: true", "status.crunchy"},
		{"a message", "message: The oven is cold", "status.message"},
		{"a bad word under any name", "oven: Failed", "status.oven"},
		{"a count of failures", "failedChecks: 2", "status.failedChecks"},
		{"a count without its partner", "desiredNumberScheduled: 1", "status.desiredNumberScheduled"},
		{"a list of those that are not there yet", "deployments: {starting: [a]}", "status.deployments.starting"},
		{"a map of those that have failed", "failed: {a: 1}", "status.failed"},
		{"names, addresses and times are no verdict", "url: 'http://error', secretName: failed, failedAt: '2026', host: new-1, count: 3", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			object := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: a.io/v1, kind: A, "+status(tt.status)+"}"), object))
			got, err := health.Of(object)
			require.NoError(t, err)
			if tt.field == "" {
				assert.Equal(t, health.ReasonNoComplaint, got.Reason, got.Message)
				return
			}
			assert.Equal(t, health.Unknown, got.State)
			assert.Equal(t, health.ReasonUnreadable, got.Reason)
			assert.Contains(t, got.Message, tt.field+" ")
		})
	}
}

func TestAMessageSaysWhereAndWhat(t *testing.T) {
	for text, want := range map[string]string{
		"errors: [{message: full}]":   "errors is full",
		"members: [{state: Failed}]":  "in status.members[0], state is Failed",
		"members: [{state: Running}]": "in status.members[0], state is Running",
	} {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: a.io/v1, kind: A, "+status(text)+"}"), object))
		got, err := health.Of(object)
		require.NoError(t, err)
		assert.Equal(t, want, got.Message)
	}
}

func TestACyclicStatusIsUnreadable(t *testing.T) {
	cycle := map[string]any{"url": "a"}
	cycle["a"], cycle["b"] = cycle, []any{cycle}
	got, err := health.Of(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "a.io/v1", "kind": "A", "status": cycle}})
	require.NoError(t, err)
	assert.Equal(t, health.ReasonUnreadable, got.Reason)
}

func TestTerminatingPodsHaveAReasonOfTheirOwn(t *testing.T) {
	got, err := health.Of(&appsv1.Deployment{Status: appsv1.DeploymentStatus{
		Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1, TerminatingReplicas: ptr.To[int32](1),
	}})
	require.NoError(t, err)
	assert.Equal(t, health.ReasonTerminatingPods, got.Reason)
}

func TestVolumeSnapshots(t *testing.T) {
	for _, head := range []string{
		"snapshot.storage.k8s.io/v1 VolumeSnapshot", "snapshot.storage.k8s.io/v1 VolumeSnapshotContent",
		"groupsnapshot.storage.k8s.io/v1beta2 VolumeGroupSnapshot", "groupsnapshot.storage.k8s.io/v1beta2 VolumeGroupSnapshotContent",
	} {
		check(t, head,
			row{"new", "", health.Progressing},
			row{"bound, and of unknown readiness", status("boundVolumeSnapshotContentName: a"), health.Progressing},
			row{"ready", status("readyToUse: true"), health.Healthy},
			row{"failed", status("readyToUse: false, error: {message: full}"), health.Failed})
	}
	check(t, "snapshot.storage.k8s.io/v1 VolumeSnapshotClass", row{"exists", "", health.Healthy})
}

func TestGatewayAPI(t *testing.T) {
	const group = "gateway.networking.k8s.io/v1 "
	programmed := conditions("Accepted=True", "Programmed=True")
	listener := func(all ...string) string { return "listeners: [{name: l, " + conditions(all...) + "}]" }
	check(t, group+"ReferenceGrant", row{"exists", "", health.Healthy})
	check(t, group+"GatewayClass",
		row{"as the server defaults it", status(conditions("Accepted=Unknown/Pending")), health.Progressing},
		row{"served as best it can be", status(conditions("Accepted=True", "SupportedVersion=False/UnsupportedVersion")), health.Healthy},
		row{"refused", status(conditions("Accepted=False/InvalidParameters")), health.Failed})
	check(t, group+"Gateway",
		row{"only accepted", status(conditions("Accepted=True")), health.Progressing},
		row{"without an address", status(conditions("Accepted=True", "Programmed=False/AddressNotAssigned")), health.Progressing},
		row{"with one that cannot be used", status(conditions("Accepted=True", "Programmed=False/AddressNotUsable")), health.Failed},
		row{"the generation before", status(conditions("Accepted=True", "Programmed=True//"+old)), health.Progressing},
		row{"a remark on a listener", status(programmed, listener("Conflicted=False", "OverlappingTLSConfig=True")), health.Healthy},
		row{"a listener in conflict", status(programmed, listener("Conflicted=True")), health.Failed})
	parent := func(ref string, all ...string) string {
		return "{parentRef: {" + ref + "}, " + conditions(all...) + "}"
	}
	parents := func(refs, reports string) string {
		return "metadata: {namespace: ns}, spec: {parentRefs: [" + refs + "]}, " + status("parents: ["+reports+"]")
	}
	fine := parent("name: a", "Accepted=True")
	for _, kind := range []string{"HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute"} {
		check(t, group+kind,
			row{"unseen", parents("{name: a}", ""), health.Progressing},
			row{"accepted, with defaults spelled out", parents("{name: a, namespace: ns, kind: Gateway, sectionName: s}", fine), health.Healthy},
			row{"a parent is silent", parents("{name: a}, {name: b}", fine), health.Progressing},
			row{"a namesake elsewhere is", parents("{name: a}, {name: a, namespace: other}", fine), health.Progressing},
			row{"a section is", parents("{name: a, sectionName: s}", parent("name: a, sectionName: t", "Accepted=True")), health.Progressing},
			row{"a port is", parents("{name: a, port: 1}", parent("name: a, port: 2", "Accepted=True")), health.Progressing},
			row{"a former parent's report", parents("{name: a}", fine+", "+parent("name: b", "Accepted=False//"+old)), health.Healthy},
			row{"not allowed", parents("{name: a}", parent("name: a", "Accepted=False/NotAllowedByListeners")), health.Failed},
			row{"fallen back", parents("{name: a}", parent("name: a", "Accepted=True//"+old, "PartiallyInvalid=True//"+seen)), health.Failed})
	}
	check(t, group+"BackendTLSPolicy",
		row{"unseen", status("ancestors: []"), health.Progressing},
		row{"accepted", status("ancestors: [{" + conditions("Accepted=True") + "}]"), health.Healthy})
}
