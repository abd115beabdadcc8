package rollout_test

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// stored returns p as it comes back from the owner's status.
func stored(t testing.TB, p rollout.Pending) (back rollout.Pending) {
	t.Helper()
	text, err := json.Marshal(p)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &back))
	return back
}

func TestPendingSteps(t *testing.T) {
	plain := strategy{Mode: parallel}
	for _, c := range []struct {
		name        string
		strategy    strategy
		first, then string // the members in two passes
		edit        func(*rollout.Request)
		want        string
		pending     int
	}{
		{name: "a step that was never sent is repeated", strategy: plain, first: "A A", then: "A A", want: "Delete 1 Outdated", pending: 1},
		{name: "a terminating member shows its deletion", strategy: plain, first: "A A", then: "A A,terminating", want: "Terminating"},
		{
			name: "so does its successor", strategy: plain, first: "A A", then: "A B",
			edit: func(r *rollout.Request) { r.Members[1].UID = "next" }, want: "Delete 0 Outdated", pending: 1,
		},
		{name: "a marker shows an in-place update", first: "A A,inplace", then: "A A,toB", want: "UpdateInPlace 1@B InFlight"},
		{name: "so does a new revision", first: "B A,inplace", then: "B B", want: "Complete"},
		{name: "a marker does not show a deletion", first: "A A,toB,failed", then: "A A,toB,failed", want: "Delete 1 InPlaceFailed", pending: 1},
		{
			name: "a creation is shown by its ordinal, whatever the name", first: "B", then: "B B",
			edit: func(r *rollout.Request) { r.Members[1].Name = "other" }, want: "Complete",
		},
		{
			name: "a new order does not spend the budget twice", strategy: strategy{Mode: anonymous}, first: "A A", then: "A A,marked",
			want: "Delete 0 Outdated", pending: 1,
		},
		{
			name: "nor does a revert", strategy: plain, first: "A B", then: "A B",
			edit: func(r *rollout.Request) { r.Update = "A" }, want: "Pending", pending: 1,
		},
		{name: "a step is not repeated once the budget is gone", strategy: plain, first: "A A", then: "A,unready A", want: "NotReady", pending: 1},
		{
			name: "or against a veto", first: "A A", then: "A A",
			edit: func(r *rollout.Request) { r.Veto = vetoOf(1) }, want: "Vetoed", pending: 1,
		},
		{
			name: "a scale-down does not take a second member for the first", strategy: strategy{Mode: anonymous}, first: "B B B", then: "B B B,unready",
			want: "Delete 0 ScaleDown", pending: 1,
		},
		{
			name: "nor does a partition lose a member to it", strategy: strategy{Mode: anonymous, Partition: 1, MaxUnavailable: amount("2")},
			first: "A A", then: "A A,marked", want: "Delete 0 Outdated", pending: 1,
		},
		{
			name: "ordered creation does not build on a member that may be gone", first: "A B", then: "A B",
			edit: func(r *rollout.Request) { *r.Replicas = 3 }, want: "Pending", pending: 1,
		},
		{
			name: "a pending creation counts against the surge", strategy: surgeOne, first: "A A", then: "A A",
			edit: func(r *rollout.Request) { r.Update = "C" }, want: "Create new@C Surge", pending: 1,
		},
		{
			name: "an unwanted creation keeps the set from being complete", strategy: surgeOne, first: "A A", then: "A A",
			edit: func(r *rollout.Request) { r.Update = "A" }, want: "Pending", pending: 1,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := request(c.strategy, 2, c.then)
			r.Pending = stored(t, next(t, request(c.strategy, 2, c.first)).Pending)
			require.Len(t, r.Pending.Steps, 1)
			if c.edit != nil {
				c.edit(&r)
			}
			plan := next(t, r)
			assert.Equal(t, c.want, brief(plan))
			assert.Len(t, plan.Pending.Steps, c.pending)
		})
	}
}

func TestWithheldStepExpires(t *testing.T) {
	r := request(strategy{}, 2, "A B")
	r.Pending, r.MaxCacheLag = next(t, r).Pending, 10*time.Second

	r.Now = now.Add(time.Hour + time.Millisecond)
	require.Equal(t, "Delete 0 Outdated", brief(next(t, r)), "a step that is repeated never expires")

	r.Update = "A"
	plan := next(t, r)
	require.Equal(t, "Pending", brief(plan))
	require.Equal(t, 11*time.Second-time.Millisecond, plan.RequeueAfter, "the time is rounded up to what can be stored")

	r.Pending, r.Now = stored(t, plan.Pending), r.Now.Add(plan.RequeueAfter-1)
	require.Equal(t, r.Pending, next(t, r).Pending, "waiting writes nothing")
	r.Now = r.Now.Add(1)
	require.Equal(t, "Delete 1 Outdated", brief(next(t, r)))

	r.Now = now
	require.Equal(t, 10*time.Second, next(t, r).RequeueAfter, "a time from a clock that ran ahead starts anew")
}

func TestUnreadableRecordHoldsEverythingForAWhile(t *testing.T) {
	for name, text := range map[string]string{
		"a newer version":        `{"version":2}`,
		"no version":             `{"steps":[{"action":"Delete","name":"m-0","uid":"u"}]}`,
		"an unknown action":      `{"version":1,"steps":[{"action":"Evict","name":"m-0","uid":"u"}]}`,
		"a deletion without UID": `{"version":1,"steps":[{"action":"Delete","name":"m-0"}]}`,
		"an update without from": `{"version":1,"steps":[{"action":"UpdateInPlace","name":"m-0","uid":"u"}]}`,
		"a nameless creation":    `{"version":1,"steps":[{"action":"Create"}]}`,
		"one name twice":         `{"version":1,"steps":[{"action":"Create","name":"x"},{"action":"Create","name":"x"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := request(strategy{}, 2, "A,toB,failed A,broken")
			require.NoError(t, json.Unmarshal([]byte(text), &r.Pending))
			for _, wait := range []time.Duration{time.Minute, 30 * time.Second} {
				plan := next(t, r)
				require.Equal(t, "Pending", brief(plan))
				require.Equal(t, wait, plan.RequeueAfter)
				r.Pending, r.Now = stored(t, plan.Pending), r.Now.Add(30*time.Second)
			}
			assert.Equal(t, "Delete 1 Broken", brief(next(t, r)))
		})
	}
}

func TestPendingStaysSmall(t *testing.T) {
	for name, r := range map[string]rollout.Request{
		"ordinals":  request(strategy{Mode: parallel}, math.MaxInt32, ""),
		"anonymous": request(strategy{Mode: anonymous, MaxSurge: amount("2147483647%")}, math.MaxInt32, "A"),
		"deletions": request(strategy{Mode: anonymous}, 0, strings.Repeat("A ", 1000)),
	} {
		t.Run(name, func(t *testing.T) {
			plan := next(t, r)
			require.Len(t, plan.Steps, 250)
			require.Len(t, plan.Pending.Steps, 250)
			r.Pending = plan.Pending
			assert.Equal(t, plan.Pending, next(t, r).Pending)
		})
	}
}

func TestNewNamesAreFree(t *testing.T) {
	r := request(strategy{Mode: anonymous}, 2, "B")
	r.Members[0].Name = next(t, r).Steps[0].Name
	assert.Regexp(t, `^m-[a-z0-9]{8}$`, r.Members[0].Name)
	assert.NotEqual(t, r.Members[0].Name, next(t, r).Steps[0].Name)

	r = request(strategy{}, 1, "")
	r.Current, r.Strategy.Partition = "", 1
	assert.Equal(t, "Create 0@B Missing", brief(next(t, r)), "Current is optional")
}

func TestGoldenPending(t *testing.T) {
	r := request(strategy{Mode: parallel, MaxUnavailable: amount("100%")}, 4, "A A,inplace A")
	r.Pending, r.Veto = next(t, r).Pending, vetoOf(0)
	golden, err := os.ReadFile("testdata/golden/pending-v1.json")
	require.NoError(t, err)

	written, err := json.Marshal(next(t, r).Pending)
	require.NoError(t, err)
	assert.JSONEq(t, string(golden), string(written))

	r.Pending = rollout.Pending{}
	require.NoError(t, json.Unmarshal(golden, &r.Pending))
	plan := next(t, r)
	assert.Equal(t, "Create 3@B Missing; Delete 2 Outdated; UpdateInPlace 1@B Outdated", brief(plan))
	assert.Equal(t, r.Pending, plan.Pending)

	golden, err = os.ReadFile("testdata/golden/pending-v1-unknown.json")
	require.NoError(t, err)
	r.Pending = rollout.Pending{Version: 2}
	written, err = json.Marshal(next(t, r).Pending)
	require.NoError(t, err)
	assert.JSONEq(t, string(golden), string(written))
}

func TestPendingDeepCopy(t *testing.T) {
	p := &rollout.Pending{Version: 1, Steps: []rollout.PendingStep{{Name: "a", WithheldAt: &metav1.Time{Time: now}}}}
	copied := p.DeepCopy()
	require.Equal(t, p, copied)
	copied.Steps[0].Name, copied.Steps[0].WithheldAt.Time = "b", longAgo
	assert.Equal(t, rollout.PendingStep{Name: "a", WithheldAt: &metav1.Time{Time: now}}, p.Steps[0])
	assert.Nil(t, (*rollout.Pending)(nil).DeepCopy())
	assert.NotPanics(t, func() { p.DeepCopyInto(nil) })
}

// FuzzPending checks that no stored value makes a plan bolder than its budget, or holds a set for good.
func FuzzPending(f *testing.F) {
	golden, err := os.ReadFile("testdata/golden/pending-v1.json")
	require.NoError(f, err)
	f.Add(golden)
	f.Add([]byte(`{"version":1,"steps":[{"action":"Unknown","withheldAt":"9999-01-01T00:00:00Z"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var pending rollout.Pending
		if json.Unmarshal(text, &pending) != nil {
			return
		}
		for _, mode := range []rollout.Mode{rollout.Ordered, parallel, anonymous} {
			r := request(strategy{Mode: mode}, 3, "A A,inplace A")
			r.Pending = pending
			plan := next(t, r)
			require.LessOrEqual(t, len(plan.Steps), 1)
			r.Pending, r.Now = stored(t, plan.Pending), now.Add(2*time.Minute)
			require.Len(t, append(plan.Steps, next(t, r).Steps...), len(plan.Steps)+1)
		}
	})
}
