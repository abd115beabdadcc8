package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

func TestFromPod(t *testing.T) {
	type member = rollout.Member
	inFlight, err := marker.Marker{From: "A", To: "B", Began: longAgo, Done: now}.Encode()
	require.NoError(t, err)
	marked := func(text string) string {
		return "metadata: {annotations: {" + marker.Annotation + ": '" + text + "'}}\n"
	}
	container := func(status string) string { return "status: {containerStatuses: [{}, " + status + "]}" }
	waiting := func(reason string) string { return container("{state: {waiting: {reason: " + reason + "}}}") }
	const ready = "conditions: [{type: Ready, status: 'True', lastTransitionTime: '2026-01-02T15:00:00Z'}]"
	broken := func(m *member) { m.Broken = true }

	for _, c := range []struct {
		name, pod string
		want      func(*member)
	}{
		{"a new pod is not broken", "", nil},
		{"ready", "status: {" + ready + "}", func(m *member) { m.Ready, m.ReadySince = true, now.Local() }},
		{"a failing probe is not broken", "status: {conditions: [{type: Ready, status: 'False'}], containerStatuses: [{state: {running: {}}, restartCount: 9}]}", nil},
		{"a lost node is not broken", "status: {conditions: [{type: Ready, status: Unknown}]}", nil},
		{"a slow pull is not broken", waiting("ContainerCreating"), nil},
		{"one crash is not broken", container("{state: {terminated: {exitCode: 1}}}"), nil},
		{"an init container that succeeded at last", "status: {initContainerStatuses: [{state: {terminated: {exitCode: 0}}, restartCount: 5}]}", nil},
		{"a debug container does not count", "status: {ephemeralContainerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}", nil},
		{"unschedulable", "status: {conditions: [{type: PodScheduled, status: 'False'}]}", broken},
		{"scheduled since", "spec: {nodeName: n1}\nstatus: {conditions: [{type: PodScheduled, status: 'False'}]}", nil},
		{"a failed pull", waiting("ErrImagePull"), broken},
		{"between two pulls", waiting("ImagePullBackOff"), broken},
		{"an image that may not be pulled", waiting("ErrImageNeverPull"), broken},
		{"a bad image name", waiting("InvalidImageName"), broken},
		{"a missing Secret", waiting("CreateContainerConfigError"), broken},
		{"a crash loop", waiting("CrashLoopBackOff"), broken},
		{"a crash loop just after a crash", container("{state: {terminated: {exitCode: 1}}, restartCount: 2}"), broken},
		{"a crash loop of an init container", "status: {initContainerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}", broken},
		{
			"a ready pod is never broken", "status: {containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}], " + ready + "}",
			func(m *member) { m.Ready, m.ReadySince = true, now.Local() },
		},
		{"evicted", "status: {phase: Failed, " + ready + "}", func(m *member) { m.Stopped = true }},
		{"ended by a node's shutdown", "status: {phase: Succeeded}", func(m *member) { m.Stopped = true }},
		{"terminating", "metadata: {deletionTimestamp: '2026-01-02T15:00:00Z'}", func(m *member) { m.Terminating = true }},
		{
			"in flight, and so not broken", marked(inFlight) + waiting("CrashLoopBackOff"),
			func(m *member) { m.InFlight = &rollout.InFlight{Target: "B", Began: longAgo, Done: now} },
		},
		{"a damaged marker is in flight to nowhere", marked("{") + waiting("CrashLoopBackOff"), func(m *member) { m.InFlight = &rollout.InFlight{} }},
		{"a zone", "metadata: {labels: {topology.kubernetes.io/zone: east}}", func(m *member) { m.FailureDomain = "east" }},
		{"a generated name has no ordinal", "metadata: {name: db-2-x7k2p}", func(m *member) { m.Name, m.Ordinal = "db-2-x7k2p", -1 }},
		{"nor has a padded number", "metadata: {name: db-01}", func(m *member) { m.Name, m.Ordinal = "db-01", -1 }},
		{"or a huge one", "metadata: {name: db-4294967296}", func(m *member) { m.Name, m.Ordinal = "db-4294967296", -1 }},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
				Name: "db-2-12", UID: "u", CreationTimestamp: metav1.Time{Time: longAgo}, Labels: map[string]string{"controller-revision-hash": "A"},
			}}
			require.NoError(t, yaml.UnmarshalStrict([]byte(c.pod), pod))
			want := member{Name: "db-2-12", UID: "u", Revision: "A", Ordinal: 12, Created: longAgo}
			if c.want != nil {
				c.want(&want)
			}
			got, err := rollout.FromPod(pod, "")
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestFromPodRefuses(t *testing.T) {
	for wantField, pod := range map[string]*corev1.Pod{
		"pod":                      nil,
		"metadata.labels[my/hash]": {ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"controller-revision-hash": "A"}}},
	} {
		_, err := rollout.FromPod(pod, "my/hash")
		var fault *field.Error
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, wantField, fault.Field)
	}
}
