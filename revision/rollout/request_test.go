package rollout_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/randfill"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

func TestBadRequests(t *testing.T) {
	type req = rollout.Request
	for _, c := range []struct {
		name, field string
		edit        func(*req)
	}{
		{"forgotten replicas", "Replicas", func(r *req) { r.Replicas = nil }},
		{"negative replicas", "Replicas", func(r *req) { *r.Replicas = -1 }},
		{"ordinals that overflow", "Replicas", func(r *req) { r.Strategy.StartOrdinal = math.MaxInt32 }},
		{"no name for a new member", "Name", func(r *req) { r.Name, *r.Replicas = "", 3 }},
		{"no name for a surge", "Name", func(r *req) { r.Name, r.Strategy = "", surgeOne }},
		{"no time", "Now", func(r *req) { r.Now = time.Time{} }},
		{"a negative lag", "MaxCacheLag", func(r *req) { r.MaxCacheLag = -1 }},
		{"an unknown mode", "Strategy.Mode", func(r *req) { r.Strategy.Mode = 3 }},
		{"surge with ordinals", "Strategy.MaxSurge", func(r *req) { r.Strategy.MaxSurge = amount("25%") }},
		{"surge without creating", "Strategy.MaxSurge", func(r *req) { r.Strategy = strategy{Mode: anonymous, UpdateOnly: true, MaxSurge: amount("1")} }},
		{"a surge that is no number", "Strategy.MaxSurge", func(r *req) { r.Strategy.MaxSurge = amount("many") }},
		{"a negative budget", "Strategy.MaxUnavailable", func(r *req) { r.Strategy.MaxUnavailable = amount("-1") }},
		{"a negative percentage", "Strategy.MaxUnavailable", func(r *req) { r.Strategy.MaxUnavailable = amount("-5%") }},
		{"more than all", "Strategy.MaxUnavailable", func(r *req) { r.Strategy.MaxUnavailable = amount("101%") }},
		{"a negative partition", "Strategy.Partition", func(r *req) { r.Strategy.Partition = -1 }},
		{"a negative start", "Strategy.StartOrdinal", func(r *req) { r.Strategy.StartOrdinal = -1 }},
		{"a negative soak", "Strategy.MinReady", func(r *req) { r.Strategy.MinReady = -1 }},
		{"a member without name", "Members[1].Name", func(r *req) { r.Members[1].Name = "" }},
		{"a member twice", "Members[m-0].Name", func(r *req) { r.Members[1].Name = "m-0" }},
		{"a member without UID", "Members[m-1].UID", func(r *req) { r.Members[1].UID = "" }},
		{"a member without revision", "Members[m-1].Revision", func(r *req) { r.Members[1].Revision = "" }},
		{"an unknown method", "Members[m-1].Method", func(r *req) { r.Members[1].Method = -1 }},
		{"a member without ordinal", "Members[m-1].Ordinal", func(r *req) { r.Members[1].Ordinal = -1 }},
		{"forgotten ordinals", "Members[m-1].Ordinal", func(r *req) { r.Members[1].Ordinal = 0 }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := request(strategy{}, 2, "A A")
			c.edit(&r)
			plan, err := rollout.Next(r)
			var fault *field.Error
			require.ErrorAs(t, err, &fault)
			assert.Equal(t, c.field, fault.Field)
			assert.Zero(t, plan)
		})
	}
}

func TestOnlyACreationNeedsAName(t *testing.T) {
	r := request(strategy{}, 2, "A A")
	r.Name = ""
	assert.Equal(t, "Delete 1 Outdated", brief(next(t, r)))
}

func TestAnonymousNamesAreValid(t *testing.T) {
	r, seen := request(strategy{Mode: anonymous}, 100, ""), map[string]bool{}
	for range 100 {
		r.Now = r.Now.Add(time.Second)
		for _, step := range next(t, r).Steps {
			require.Empty(t, validation.IsDNS1123Label(step.Name), "%q", step.Name)
			seen[step.Name] = true
		}
	}
	assert.Len(t, seen, 100*100)
}

func TestAmountsAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct {
		name               string
		surge, unavailable intstr.IntOrString
		creates, deletes   int
	}{
		{"percentages round towards safety", intstr.Parse("25%"), intstr.Parse("25%"), 3, 2},
		{"a number in quotes", intstr.FromString("2"), intstr.FromString("3"), 2, 3},
		{"nothing at all", intstr.Parse("0%"), intstr.Parse("0"), 0, 1},
		{"more than there are", intstr.Parse("300%"), intstr.Parse("99"), 10, 10},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := brief(next(t, request(strategy{Mode: anonymous, MaxSurge: &c.surge, MaxUnavailable: &c.unavailable}, 10, strings.Repeat("A ", 10))))
			assert.Equal(t, []int{c.creates, c.deletes}, []int{strings.Count(got, "Create"), strings.Count(got, "Delete")})
		})
	}
	assert.Equal(t, "Delete 0 Outdated", brief(next(t, request(strategy{MaxSurge: amount("0%")}, 1, "A"))), "ordinals take a surge of nothing")
}

func TestEnumsPrintTheirNames(t *testing.T) {
	assert.Equal(t, "Wait Delete Action(9) Ordered Anonymous Unassessed Blocked", fmt.Sprint(
		rollout.Action(0), rollout.Delete, rollout.Action(9), rollout.Mode(0), anonymous, rollout.Method(0), rollout.Blocked))
}

func TestEnumsAreNamesInJSON(t *testing.T) {
	text, err := json.Marshal([]any{rollout.Delete, rollout.Recreate, anonymous})
	require.NoError(t, err)
	assert.JSONEq(t, `["Delete", "Recreate", "Anonymous"]`, string(text))
}

func TestModeIsReadFromText(t *testing.T) {
	for text, want := range map[string]rollout.Mode{"Ordered": rollout.Ordered, "": rollout.Ordered, "parallel": parallel, "Anonymous": anonymous} {
		mode := rollout.Mode(-1)
		require.NoError(t, json.Unmarshal([]byte(strconv.Quote(text)), &mode))
		assert.Equal(t, want, mode)
	}
	mode := parallel
	var fault *field.Error
	require.ErrorAs(t, mode.UnmarshalText([]byte("OrderedReady")), &fault)
	assert.Equal(t, parallel, mode)
	require.ErrorAs(t, (*rollout.Mode)(nil).UnmarshalText(nil), &fault)
}

// randomRequest returns the same request for the same seed. Every other one is valid.
func randomRequest(seed int64) (r rollout.Request) {
	randfill.NewWithSeed(seed).NumElements(0, 6).Funcs(func(*func(rollout.Member, rollout.Action, []rollout.Member) string, randfill.Continue) {}).Fill(&r)
	if seed%2 == 0 {
		return r
	}
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	pick := func() string { return revisions[random.IntN(2)] }
	r.Strategy = strategy{
		Mode: rollout.Mode(random.IntN(3)), MaxUnavailable: amount(strconv.Itoa(random.IntN(4))), Partition: random.Int32N(2),
		MinReady: time.Duration(random.IntN(2)), Paused: random.IntN(9) == 0, UpdateOnly: random.IntN(9) == 0,
	}
	r.Replicas, r.Update, r.Now, r.MaxCacheLag, r.Pending = ptr.To(random.Int32N(6)), pick(), now, 0, rollout.Pending{Version: 1}
	r.Name = "m"
	for i := range r.Members {
		m := &r.Members[i]
		m.Name, m.UID, m.Ordinal, m.Revision, m.Method = slotNames[i], "uid", int32(i), pick(), rollout.Method(random.IntN(4))
		if random.IntN(3) == 0 {
			r.Pending.Steps = append(r.Pending.Steps, rollout.PendingStep{Action: "Delete", Name: m.Name, UID: m.UID, WithheldAt: &metav1.Time{Time: now}})
		}
	}
	return r
}

func TestAnyArguments(t *testing.T) {
	assert.Equal(t, "NoRevision", brief(next(t, rollout.Request{})))
	for seed := range int64(4000) {
		r := randomRequest(seed)
		plan, err := rollout.Next(r)
		require.True(t, err == nil || seed%2 == 0, "seed %d: %v", seed, err)
		named := map[string]bool{}
		for _, step := range append(plan.Steps, plan.Waits...) {
			require.False(t, named[step.Name], "seed %d has two steps for %s", seed, step.Name)
			require.NotEmpty(t, step.Reason)
			require.NotContains(t, step.Message, "could not be read", "seed %d", seed)
			named[step.Name] = true
		}
		for i := range plan.Pending.Steps {
			if plan.Pending.Steps[i].Name = "changed"; plan.Pending.Steps[i].WithheldAt != nil {
				plan.Pending.Steps[i].WithheldAt.Time = longAgo
			}
		}
		require.Equal(t, randomRequest(seed), r, "seed %d", seed)
	}
	for seed := range int64(100) {
		pod := &corev1.Pod{}
		randfill.NewWithSeed(seed).NumElements(0, 2).MaxDepth(7).Fill(pod)
		pod.Labels = map[string]string{"revision": "A"}
		before := pod.DeepCopy()
		_, err := rollout.FromPod(pod, "revision")
		require.NoError(t, err)
		require.Equal(t, before, pod)
	}
}
