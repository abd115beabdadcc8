package ephemeral_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

var claimsResource = corev1.Resource("persistentvolumeclaims")

// outcome is a step in brief.
type outcome struct {
	action ephemeral.Action
	reason ephemeral.Reason
	event  string
}

func assertStep(t *testing.T, want outcome, says string, step ephemeral.Step) {
	t.Helper()
	assert.Equal(t, want, outcome{step.Action, step.Reason, step.EventType})
	assert.Equal(t, "data", step.Volume)
	assert.Equal(t, "db-0-data", step.ClaimName)
	assert.Regexp(t, `^Claim "db-0-data" .*[^.]\.$`, step.Message)
	assert.Contains(t, step.Message, says)
	assert.Equal(t, step.Action == ephemeral.Create, step.Claim != nil, "only Create has a claim")
	assert.Equal(t, step.Action == ephemeral.Wait, step.RequeueAfter > 0, "only Wait is retried")
}

func TestNext(t *testing.T) {
	type podEdit = func(*corev1.Pod)
	claim := func(edits ...func(*pvc)) ephemeral.Lookup {
		return lookupIn(edited(boundClaim("1.5Gi"), edits...))
	}
	failing := func(err error) ephemeral.Lookup { return func(string) (*pvc, error) { return &pvc{}, err } }
	returning := func(edit func(*pvc)) ephemeral.Lookup {
		return func(string) (*pvc, error) { return edited(boundClaim("1Gi"), edit), nil }
	}
	phase := func(phase corev1.PersistentVolumeClaimPhase) func(*pvc) {
		return func(c *pvc) { c.Status.Phase = phase }
	}
	controller := func(apiVersion, kind, name string) func(*pvc) {
		return func(c *pvc) {
			c.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: "other", Controller: ptr.To(true)}}
		}
	}
	var (
		missing     = lookupIn()
		terminating = func(c *pvc) { c.DeletionTimestamp = &metav1.Time{} }
		unowned     = func(c *pvc) { c.OwnerReferences = nil }
		deleted     = func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }
		succeeded   = func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }
		failed      = func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }
		scheduled   = func(p *corev1.Pod) { p.Spec.NodeName = "n1" }
		noTemplate  = func(p *corev1.Pod) { p.Spec.Volumes[0] = volumeFrom("data", nil) }

		create   = outcome{ephemeral.Create, ephemeral.ReasonClaimMissing, ""}
		bound    = outcome{ephemeral.Use, ephemeral.ReasonClaimBound, ""}
		going    = outcome{ephemeral.Wait, ephemeral.ReasonClaimTerminating, "Warning"}
		held     = outcome{ephemeral.Wait, ephemeral.ReasonHeldByEarlierPod, "Normal"}
		conflict = outcome{ephemeral.Wait, ephemeral.ReasonClaimConflict, "Warning"}
		unread   = outcome{ephemeral.Wait, ephemeral.ReasonLookupFailed, "Warning"}
		leaving  = outcome{ephemeral.Nothing, ephemeral.ReasonPodTerminating, ""}
		finished = outcome{ephemeral.Nothing, ephemeral.ReasonPodFinished, ""}
	)
	for _, tc := range []struct {
		name   string
		pod    podEdit
		lookup ephemeral.Lookup
		want   outcome
		says   string
	}{
		{"a missing claim is created", nil, missing, create, "does not exist"},
		{"NotFound means missing, even wrapped and beside an empty claim", nil, failing(fmt.Errorf("get: %w", apierrors.NewNotFound(claimsResource, "x"))), create, ""},
		{"a claim that went while its pod was scheduled is created again", scheduled, missing, create, ""},
		{"a bound claim", nil, claim(), bound, "is bound"},
		{"an unbound claim is used, since it may wait for the scheduler", nil, claim(phase(corev1.ClaimPending)), outcome{ephemeral.Use, ephemeral.ReasonClaimPending, ""}, "not bound"},
		{"an expanded claim is left alone", nil, claim(func(c *pvc) { c.Spec.Resources.Requests = storage("9Gi") }), bound, ""},
		{"a relabelled claim is left alone", nil, claim(func(c *pvc) { c.Labels = map[string]string{"a": "b"} }), bound, ""},
		{"a claim that lost its volume", nil, claim(phase(corev1.ClaimLost)), outcome{ephemeral.Wait, ephemeral.ReasonClaimLost, "Warning"}, `"pv-1"`},
		{"a terminating claim is waited for", nil, claim(terminating), going, "created again"},
		{"a scheduled pod keeps its terminating claim", scheduled, claim(terminating), going, "until the pod is deleted"},

		{"an earlier pod of the same name holds it", nil, claim(controller("v1", "Pod", "db-0")), held, "garbage collection"},
		{"the earlier pod's claim is on its way out", nil, claim(controller("v1", "Pod", "db-0"), terminating), held, ""},
		{"a pod whose names join the same way has it", nil, claim(controller("v1", "Pod", "db")), conflict, `belongs to Pod "db"`},
		{"an owner of the same name and another kind", nil, claim(controller("v1", "ConfigMap", "db-0")), conflict, "ConfigMap"},
		{"a Pod of another API group", nil, claim(controller("example.com/v1", "Pod", "db-0")), conflict, ""},
		{"a claim without an owner is not adopted", nil, claim(unowned), conflict, "was not created for this pod"},
		{"the pod as a mere owner is not enough", nil, claim(func(c *pvc) { c.OwnerReferences[0].Controller = nil }), conflict, ""},
		{"a foreign claim that is going", nil, claim(unowned, terminating), conflict, "is being deleted"},

		{"nothing is created for a pod that is being deleted", deleted, missing, leaving, ""},
		{"nothing is created for a pod that succeeded", succeeded, missing, finished, ""},
		{"nothing is created for a pod that the kubelet rejected", failed, missing, finished, ""},
		{"a finished pod still holds its claim", succeeded, claim(), bound, ""},
		{"a finished pod does not wait for a foreign claim", failed, claim(unowned), finished, ""},
		{"foreground deletion is no cause for a warning", deleted, claim(terminating), leaving, ""},

		{"no template", noTemplate, missing, outcome{ephemeral.Nothing, ephemeral.ReasonInvalidTemplate, "Warning"}, "volumeClaimTemplate"},
		{"a failed lookup creates nothing", nil, failing(errors.New("cache is not synced")), unread, "cache is not synced"},
		{"a lookup in the wrong namespace", nil, returning(func(c *pvc) { c.Namespace = "far" }), unread, `"far"`},
		{"a lookup that returns another claim of the pod", nil, returning(func(c *pvc) { c.Name = "db-0-logs" }), unread, `"db-0-logs"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			pod := edited(newPod("db-0", ephemeralVolume("data"), claimVolume("plain", "shared")), tc.pod)
			plan, err := ephemeral.Next(pod, tc.lookup)
			require.NoError(t, err)
			require.Len(t, plan.Steps, 1)
			assertStep(t, tc.want, tc.says, plan.Steps[0])
			if tc.want == create {
				want, err := ephemeral.Claim(pod, "data")
				require.NoError(t, err)
				assert.Equal(t, want, plan.Steps[0].Claim)
			}
		})
	}
}

func TestNextAnswersForEveryVolumeWithOneLookupEach(t *testing.T) {
	pod := newPod("db-0", ephemeralVolume("data"), ephemeralVolume("unreadable"), claimVolume("plain", "x"), volumeFrom("empty", nil), ephemeralVolume("new"))
	var asked []string
	plan, err := ephemeral.Next(pod, func(name string) (*pvc, error) {
		asked = append(asked, name)
		if name == "db-0-unreadable" {
			return nil, errors.New("timeout")
		}
		return lookupIn(&pvc{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0-data"}})(name)
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"db-0-data", "db-0-unreadable", "db-0-empty", "db-0-new"}, asked)
	var steps []string
	for _, step := range plan.Steps {
		steps = append(steps, fmt.Sprint(step.Volume, " ", step.Action, " ", step.RequeueAfter))
	}
	assert.Equal(t, []string{"data Wait 30s", "unreadable Wait 5s", "empty Nothing 0s", "new Create 0s"}, steps)
}

func TestNextRefuses(t *testing.T) {
	_, err := ephemeral.Next(nil, lookupIn())
	assertBadField(t, err, "pod")
	_, err = ephemeral.Next(edited(newPod("db"), func(p *corev1.Pod) { p.UID = "" }), lookupIn())
	assertBadField(t, err, "pod.metadata.uid")
	_, err = ephemeral.Next(newPod("db"), nil)
	assertBadField(t, err, "lookup")
}

func TestPlanRequeueAfter(t *testing.T) {
	assert.Zero(t, ephemeral.Plan{Steps: []ephemeral.Step{{}}}.RequeueAfter())
	assert.Equal(t, time.Second, ephemeral.Plan{Steps: []ephemeral.Step{{}, {RequeueAfter: time.Minute}, {RequeueAfter: time.Second}, {}, {RequeueAfter: time.Hour}}}.RequeueAfter())
}

func TestEnumsPrintTheirNames(t *testing.T) {
	assert.Equal(t, "[Wait Create Use Nothing Action(4)]", fmt.Sprint([]ephemeral.Action{0, ephemeral.Create, ephemeral.Use, ephemeral.Nothing, 4}))
	assert.Equal(t, "[ReadWrite ReadOnly Unmounted Access(3)]", fmt.Sprint([]ephemeral.Access{0, ephemeral.ReadOnly, ephemeral.Unmounted, 3}))
}

func TestEnumsAsJSON(t *testing.T) {
	text, err := json.Marshal([]fmt.Stringer{ephemeral.Nothing, ephemeral.ReadOnly})
	require.NoError(t, err)
	assert.JSONEq(t, `["Nothing", "ReadOnly"]`, string(text))
}
