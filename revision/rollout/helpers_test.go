package rollout_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

type strategy = rollout.Strategy

const parallel, anonymous = rollout.Parallel, rollout.Anonymous

var (
	now     = time.Date(2026, 1, 2, 15, 0, 0, 0, time.UTC)
	longAgo = now.Add(-24 * time.Hour)
)

func amount(text string) *intstr.IntOrString { return ptr.To(intstr.Parse(text)) }

// quorum is a veto that keeps a number of the members ready.
func quorum(members []rollout.Member, size int) func(rollout.Member, rollout.Action, []rollout.Member) string {
	return func(candidate rollout.Member, _ rollout.Action, chosen []rollout.Member) string {
		left := 0
		for _, m := range members {
			same := func(other rollout.Member) bool { return other.Name == m.Name }
			if m.Ready && !m.Terminating && !same(candidate) && !slices.ContainsFunc(chosen, same) {
				left++
			}
		}
		return choose(candidate.Ready && left < size, "the quorum would be lost", "")
	}
}

// traits are what can be said of a member in a test's row.
var traits = map[string]func(*rollout.Member){
	"unready":     func(m *rollout.Member) { m.Ready = false },
	"ready":       func(m *rollout.Member) { m.Ready = true },
	"fresh":       func(m *rollout.Member) { m.ReadySince = now.Add(-10 * time.Second) },
	"timeless":    func(m *rollout.Member) { m.ReadySince = time.Time{} },
	"broken":      func(m *rollout.Member) { m.Ready, m.Broken = false, true },
	"stopped":     func(m *rollout.Member) { m.Ready, m.Stopped = false, true },
	"terminating": func(m *rollout.Member) { m.Terminating = true },
	"inplace":     func(m *rollout.Member) { m.Method = rollout.InPlace },
	"failed":      func(m *rollout.Member) { m.Method = rollout.Recreate },
	"blocked":     func(m *rollout.Member) { m.Method = rollout.Blocked },
	"toA":         func(m *rollout.Member) { m.InFlight = &rollout.InFlight{Target: "A"} },
	"toB":         func(m *rollout.Member) { m.InFlight = &rollout.InFlight{Target: "B"} },
	"done":        func(m *rollout.Member) { m.InFlight.Done = now.Add(-20 * time.Second) },
	"primary":     func(m *rollout.Member) { m.Rank = 1 },
	"marked":      func(m *rollout.Member) { m.MarkedForDeletion = true },
	"east":        func(m *rollout.Member) { m.FailureDomain = "east" },
	"west":        func(m *rollout.Member) { m.FailureDomain = "west" },
}

// members reads a set such as "A A,unready - B": each member's revision and traits, by ordinal and oldest
// first. A dash is a gap.
func members(text string) []rollout.Member {
	var set []rollout.Member
	for i, word := range strings.Fields(text) {
		if word == "-" {
			continue
		}
		parts, name := strings.Split(word, ","), "m-"+strconv.Itoa(i)
		m := rollout.Member{
			Name: name, UID: types.UID("uid-" + name), Revision: parts[0], Ordinal: int32(i),
			Ready: true, ReadySince: longAgo, Created: longAgo.Add(time.Duration(i)),
		}
		for _, trait := range parts[1:] {
			traits[trait](&m)
		}
		set = append(set, m)
	}
	return set
}

// request asks to roll a set from A to B.
func request(strategy rollout.Strategy, replicas int32, set string) rollout.Request {
	return rollout.Request{Strategy: strategy, Name: "m", Replicas: &replicas, Members: members(set), Current: "A", Update: "B", Now: now}
}

func next(t testing.TB, r rollout.Request) rollout.Plan {
	t.Helper()
	plan, err := rollout.Next(r)
	require.NoError(t, err)
	return plan
}

// brief gives a plan's steps, as in "Delete 2 Outdated; Create 3@B Missing", or else its reason. A new
// anonymous member is "new".
func brief(plan rollout.Plan) string {
	var steps []string
	for _, s := range plan.Steps {
		name := strings.TrimPrefix(s.Name, "m-")
		if len(name) > 4 {
			name = "new"
		}
		if s.Revision != "" {
			name += "@" + s.Revision
		}
		steps = append(steps, fmt.Sprint(s.Action, " ", name, " ", s.Reason))
	}
	return cmp.Or(strings.Join(steps, "; "), string(plan.Reason))
}

// vetoOf refuses to have the members with these ordinals disrupted.
func vetoOf(ordinals ...int32) func(rollout.Member, rollout.Action, []rollout.Member) string {
	return func(m rollout.Member, _ rollout.Action, _ []rollout.Member) string {
		return choose(slices.Contains(ordinals, m.Ordinal), "it is catching up", "")
	}
}
