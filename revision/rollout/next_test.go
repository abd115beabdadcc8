package rollout_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

type row struct {
	name     string
	strategy strategy
	replicas int32
	members  string
	update   string // B unless said
	veto     []int32
	want     string
}

func run(t *testing.T, rows []row) {
	t.Helper()
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			r := request(row.strategy, row.replicas, row.members)
			r.Update, r.Veto = cmp.Or(row.update, "B"), vetoOf(row.veto...)
			plan := next(t, r)
			assert.Equal(t, row.want, brief(plan), plan.Message)

			slices.Reverse(r.Members)
			assert.Equal(t, plan, next(t, r), "the order of the members must not matter")

			r.Pending, r.Now = plan.Pending, now.Add(time.Second)
			again := next(t, r)
			assert.Equal(t, brief(plan), brief(again), "a cache that shows nothing new must get the same steps")
			assert.Equal(t,
				[]any{plan.Pending, plan.Status, plan.Reason, plan.Message}, []any{again.Pending, again.Status, again.Reason, again.Message},
				"and no new status to write")
			for _, step := range again.Steps {
				assert.True(t, step.Repeat)
			}
		})
	}
}

var (
	twoAtOnce  = strategy{Mode: parallel, MaxUnavailable: amount("2")}
	surgeOne   = strategy{Mode: anonymous, MaxSurge: amount("1")}
	minuteSoak = strategy{MinReady: time.Minute}
)

func TestStableOrdinals(t *testing.T) {
	run(t, []row{
		{name: "a settled set is complete", replicas: 2, members: "B B", want: "Complete"},
		{name: "an empty set is complete", want: "Complete"},
		{name: "the highest goes first", replicas: 3, members: "A A A", want: "Delete 2 Outdated"},
		{name: "a terminating member keeps its ordinal", replicas: 3, members: "A A A,terminating", want: "Terminating"},
		{name: "a gap is filled before the next goes", replicas: 3, members: "A A", want: "Create 2@B Missing"},
		{name: "ordered creation is one at a time", replicas: 3, want: "Create 0@B Missing"},
		{name: "ordered creation waits for the lower ones", replicas: 3, members: "B,unready", want: "NotReady"},
		{name: "parallel creation does not", strategy: twoAtOnce, replicas: 3, members: "- B,unready", want: "Create 0@B Missing; Create 2@B Missing"},
		{name: "ordered scale-down is one at a time, before updates", replicas: 1, members: "A A A", want: "Delete 2 ScaleDown"},
		{name: "ordered scale-down waits for the last deletion", replicas: 1, members: "B B B,terminating", want: "Terminating"},
		{name: "ordered scale-down waits for those that stay", replicas: 1, members: "B,unready B", want: "NotReady"},
		{name: "parallel scale-down does not", strategy: twoAtOnce, replicas: 1, members: "B,unready B B", want: "Delete 2 ScaleDown; Delete 1 ScaleDown"},
		{
			name: "scale-down keeps to the budget", strategy: strategy{Mode: parallel}, replicas: 2, members: "B,unready B,unready B B",
			want: "Delete 3 ScaleDown",
		},
		{
			name: "members that are leaving pay for no update", strategy: strategy{Mode: parallel}, replicas: 2, members: "B,unready A A", veto: []int32{2},
			want: "Vetoed",
		},
		{name: "a larger budget is spent from the top", strategy: twoAtOnce, replicas: 4, members: "A A A A", want: "Delete 3 Outdated; Delete 2 Outdated"},
		{name: "an unready member uses part of it", strategy: twoAtOnce, replicas: 4, members: "B,unready A A A", want: "Delete 3 Outdated"},
		{
			name: "ordered sets update nothing that they could not create again", strategy: strategy{MaxUnavailable: amount("2")},
			replicas: 3, members: "B,unready A A", want: "NotReady",
		},
		{name: "a broken member is not available, even if ready", strategy: strategy{Mode: parallel}, replicas: 2, members: "A B,broken,ready", want: "NotReady"},
		{name: "a stopped member is scaled away in its turn", replicas: 1, members: "B B,stopped B", want: "Delete 2 ScaleDown"},
		{name: "the partition stops the rollout", strategy: strategy{Partition: 2}, replicas: 3, members: "A A B", want: "Partition"},
		{name: "a partition above the size holds all", strategy: strategy{Partition: 9}, replicas: 2, members: "A A", want: "Partition"},
		{name: "a broken member below the partition stays", strategy: strategy{Partition: 1}, replicas: 2, members: "A,broken B", want: "NotReady"},
		{
			name: "the partition counts from the start ordinal", strategy: strategy{Mode: parallel, StartOrdinal: 2, Partition: 1},
			replicas: 2, want: "Create 2@A Missing; Create 3@B Missing",
		},
		{name: "members below the start ordinal are scaled away", strategy: strategy{StartOrdinal: 1}, replicas: 1, members: "B B", want: "Delete 0 ScaleDown"},
		{name: "a pause starts nothing", strategy: strategy{Paused: true}, replicas: 2, members: "A A", want: "Paused"},
		{name: "a pause scales from the current revision", strategy: strategy{Paused: true}, replicas: 2, members: "A", want: "Create 1@A Missing"},
		{name: "on delete starts nothing", strategy: strategy{OnDelete: true}, replicas: 2, members: "A,inplace A,inplace", want: "OnDelete"},
		{name: "on delete rebuilds from the update revision", strategy: strategy{OnDelete: true}, replicas: 2, members: "- A", want: "Create 0@B Missing"},
		{name: "a stopped member is replaced, even up to date and paused", strategy: strategy{Paused: true}, replicas: 2, members: "B,stopped B,unready", want: "Delete 0 Stopped"},
		{name: "update only deletes", strategy: strategy{UpdateOnly: true}, replicas: 2, members: "A A", want: "Delete 1 Outdated"},
		{name: "update only does not create", strategy: strategy{UpdateOnly: true}, replicas: 2, members: "A", want: "NotReady"},
		{name: "update only does not scale down", strategy: strategy{UpdateOnly: true}, replicas: 1, members: "B B", want: "Order"},
	})
}

func TestAnonymousMembers(t *testing.T) {
	plain := strategy{Mode: anonymous}
	three := strategy{Mode: anonymous, MaxUnavailable: amount("3")}
	run(t, []row{
		{name: "the oldest goes first", strategy: plain, replicas: 3, members: "A A A", want: "Delete 0 Outdated"},
		{name: "the fullest domain comes before age", strategy: plain, replicas: 3, members: "A,east A,west B,west", want: "Delete 1 Outdated"},
		{
			name: "a domain empties as its members are chosen", strategy: three, replicas: 5, members: "A,east A,east A,west A,west A,west",
			want: "Delete 2 Outdated; Delete 0 Outdated; Delete 3 Outdated",
		},
		{
			name: "marked, then unhealthy, then the rest", strategy: strategy{Mode: anonymous, MaxUnavailable: amount("100%")},
			replicas: 3, members: "A A,unready A,marked", want: "Delete 2 Outdated; Delete 1 Outdated; Delete 0 Outdated",
		},
		{
			name: "a marked member leaves its domain emptier too", strategy: strategy{Mode: anonymous, MaxUnavailable: amount("2")},
			replicas: 3, members: "A,west A,east A,east,marked", want: "Delete 2 Outdated; Delete 0 Outdated",
		},
		{name: "a marked member is not updated in place", strategy: plain, replicas: 2, members: "A,inplace A,inplace,marked", want: "Delete 1 Outdated"},
		{name: "a marked member goes in a rollout even if up to date", strategy: plain, replicas: 2, members: "A B,marked", want: "Delete 1 MarkedForDeletion"},
		{name: "a mark alone starts nothing", strategy: plain, replicas: 2, members: "B B,marked", want: "Complete"},
		{
			name: "scale-down takes marked, unhealthy, outdated", strategy: three, replicas: 1, members: "B A B,unready B,marked",
			want: "Delete 3 ScaleDown; Delete 2 ScaleDown; Delete 1 ScaleDown",
		},
		{name: "no other member goes for a marked one that must wait", strategy: plain, replicas: 1, members: "B B,marked", veto: []int32{1}, want: "Vetoed"},
		{name: "a set that is all unready can still shrink", strategy: plain, replicas: 1, members: "B,unready B,unready", want: "Delete 0 ScaleDown"},
		{name: "scaling up needs no budget", strategy: plain, replicas: 3, members: "A,unready", want: "Create new@B Missing; Create new@B Missing"},
		{name: "a terminating member counts against the surge", strategy: surgeOne, replicas: 2, members: "A,terminating A B", want: "Terminating"},
		{
			name: "surge and unavailability are used together", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), MaxUnavailable: amount("1")},
			replicas: 3, members: "A A A", want: "Create new@B Surge; Delete 0 Outdated",
		},
		{
			name: "in-place updates surge only if they must", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), MaxUnavailable: amount("1")},
			replicas: 2, members: "A,inplace A,inplace", want: "UpdateInPlace 0@B Outdated",
		},
		{name: "and then by one", strategy: strategy{Mode: anonymous, MaxSurge: amount("100%")}, replicas: 2, members: "A,inplace A,inplace", want: "Create new@B Surge"},
		{name: "the surge is no more than is outdated", strategy: strategy{Mode: anonymous, MaxSurge: amount("9")}, replicas: 3, members: "A B B", want: "Create new@B Surge"},
		{name: "a pause keeps a surge that was made", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), Paused: true}, replicas: 1, members: "A B", want: "Paused"},
		{name: "the partition keeps that many", strategy: strategy{Mode: anonymous, Partition: 2}, replicas: 3, members: "A B A", want: "Partition"},
		{name: "and refills them from the current revision", strategy: strategy{Mode: anonymous, Partition: 2}, replicas: 3, members: "A B", want: "Create new@A Missing"},
		{name: "and spares them in a scale-down", strategy: strategy{Mode: anonymous, Partition: 2}, replicas: 3, members: "A A B B", want: "Delete 2 ScaleDown"},
		{name: "also in a large one", strategy: strategy{Mode: anonymous, Partition: 2}, replicas: 3, members: "A A A B B", want: "Delete 0 ScaleDown"},
		{name: "and when they are broken", strategy: strategy{Mode: anonymous, Partition: 1}, replicas: 2, members: "A,broken A,broken", want: "Delete 0 Broken"},
		{name: "update only waits for a scale-down", strategy: strategy{Mode: anonymous, UpdateOnly: true}, replicas: 1, members: "A A", want: "Order"},
		{name: "update only leaves surplus members", strategy: strategy{Mode: anonymous, UpdateOnly: true}, replicas: 1, members: "B B", want: "Order"},
	})
}

func TestInPlace(t *testing.T) {
	run(t, []row{
		{name: "it takes its turn like a deletion", replicas: 2, members: "A,inplace A,inplace", want: "UpdateInPlace 1@B Outdated"},
		{name: "a ready member in flight holds the budget", replicas: 2, members: "A,inplace A,toB", want: "UpdateInPlace 1@B InFlight"},
		{name: "and holds it while it soaks", strategy: minuteSoak, replicas: 2, members: "A,inplace A,toB,done", want: "Soaking"},
		{name: "and until it is finished", replicas: 2, members: "A,inplace A,toB,done", want: "UpdateInPlace 1@B Soaked"},
		{name: "a soak for another target counts for nothing", strategy: minuteSoak, replicas: 1, members: "A,toB,done", update: "C", want: "UpdateInPlace 0@C InFlight"},
		{name: "a member in flight is not broken", replicas: 2, members: "A A,toB,broken", want: "UpdateInPlace 1@B InFlight"},
		{name: "a failed one is replaced", replicas: 2, members: "A A,toB,failed", want: "Delete 1 InPlaceFailed"},
		{name: "but not while it is needed", replicas: 2, members: "A,unready A,toB,failed", want: "NotReady"},
		{name: "unless it is down anyway", replicas: 2, members: "A,unready A,toB,failed,unready", want: "Delete 1 InPlaceFailed"},
		{name: "two failures over the budget go one by one", replicas: 3, members: "A A,toB,failed A,toB,failed", want: "Delete 2 InPlaceFailed"},
		{name: "a failed revert is replaced too", replicas: 1, members: "A,toA,failed", update: "A", want: "Delete 0 InPlaceFailed"},
		{name: "a pause lets it finish", strategy: strategy{Paused: true}, replicas: 1, members: "A,toB", want: "UpdateInPlace 0@B InFlight"},
		{name: "or go back", strategy: strategy{Paused: true}, replicas: 1, members: "A,toB", update: "A", want: "UpdateInPlace 0@A InFlight"},
		{name: "but not go further", strategy: strategy{Paused: true}, replicas: 1, members: "A,toB", update: "C", want: "Paused"},
		{name: "or fall back", strategy: strategy{Paused: true}, replicas: 1, members: "A,toB,failed", want: "Paused"},
		{name: "a blocked member stays, even if broken", replicas: 2, members: "A A,broken,blocked", want: "Blocked"},
		{name: "and holds no budget", strategy: strategy{Mode: parallel}, replicas: 2, members: "A A,blocked", want: "Delete 0 Outdated"},
		{name: "but is scaled away", replicas: 1, members: "B A,blocked", want: "Delete 1 ScaleDown"},
		{name: "and replaced once it stops", replicas: 1, members: "A,stopped,blocked", want: "Delete 0 Stopped"},
		{name: "one in flight waits, and holds the budget", strategy: strategy{Mode: parallel}, replicas: 2, members: "A A,toB,blocked", want: "Blocked"},
		{name: "also after a revert", replicas: 1, members: "A,toB,blocked", update: "A", want: "Blocked"},
		{name: "blocked members cause no surge", strategy: surgeOne, replicas: 3, members: "A,blocked A,blocked B", want: "Blocked"},
		{name: "nor keep room for one", strategy: surgeOne, replicas: 1, members: "A,blocked A,blocked", want: "Delete 0 ScaleDown"},
		{name: "nor give way to one that was made", strategy: surgeOne, replicas: 1, members: "A,blocked B", want: "Blocked"},
		{name: "another member still gets its surge", strategy: surgeOne, replicas: 2, members: "A,blocked A,inplace", want: "Create new@B Surge"},
		{name: "and then gives its place up", strategy: surgeOne, replicas: 2, members: "A,blocked A,inplace B", want: "Delete 1 Outdated"},
		{
			name: "the partition keeps the blocked one", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), Partition: 1},
			replicas: 2, members: "A,blocked A", want: "Create new@B Surge",
		},
	})
}

func TestVetoAndRank(t *testing.T) {
	run(t, []row{
		{name: "an ordered set waits", replicas: 3, members: "A A A", veto: []int32{2}, want: "Vetoed"},
		{name: "a parallel set tries the next", strategy: strategy{Mode: parallel}, replicas: 3, members: "A A A", veto: []int32{2}, want: "Delete 1 Outdated"},
		{name: "so does an anonymous one", strategy: strategy{Mode: anonymous}, replicas: 2, members: "A A", veto: []int32{0}, want: "Delete 1 Outdated"},
		{name: "a scale-down can be vetoed", replicas: 1, members: "B B", veto: []int32{1}, want: "Vetoed"},
		{name: "an in-place update too", replicas: 1, members: "A,inplace", veto: []int32{0}, want: "Vetoed"},
		{name: "and the removal of broken, stopped and failed members", replicas: 3, members: "A,broken A,stopped A,toB,failed,unready", veto: []int32{0, 1, 2}, want: "Vetoed"},
		{name: "the primary is passed over", replicas: 3, members: "A A A,primary", want: "Delete 1 Outdated"},
		{name: "it does not go with the last replica", strategy: twoAtOnce, replicas: 3, members: "A B A,primary", want: "Delete 0 Outdated"},
		{name: "or while that is missing", strategy: twoAtOnce, replicas: 2, members: "- A,primary", want: "Create 0@B Missing"},
		{
			name: "or is another controller's to create", strategy: strategy{Mode: parallel, MaxUnavailable: amount("2"), UpdateOnly: true},
			replicas: 2, members: "- A,primary", want: "NotReady",
		},
		{
			name: "or while its stand-in is being created", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), MaxUnavailable: amount("1")},
			replicas: 2, members: "B A,primary", want: "Create new@B Surge",
		},
		{name: "or while a replica is starting", strategy: twoAtOnce, replicas: 2, members: "B,unready A,primary", want: "NotReady"},
		{name: "or vetoed", strategy: twoAtOnce, replicas: 2, members: "A A,primary", veto: []int32{0}, want: "Vetoed"},
		{name: "it goes last", replicas: 2, members: "B A,primary", want: "Delete 1 Outdated"},
		{name: "without waiting for those below the partition", strategy: strategy{Partition: 1}, replicas: 2, members: "A A,primary", want: "Delete 1 Outdated"},
		{name: "rank comes before age", strategy: strategy{Mode: anonymous, MaxUnavailable: amount("2")}, replicas: 2, members: "A,primary A", want: "Delete 1 Outdated"},
		{name: "a scale-down does not pass on to the primary", strategy: strategy{Mode: anonymous}, replicas: 1, members: "B,primary B", veto: []int32{1}, want: "Vetoed"},
	})
}

// Each of these was reported against another controller.
func TestKnownFaults(t *testing.T) {
	run(t, []row{
		{name: "a revert heals a broken member", replicas: 3, members: "A A B,broken", update: "A", want: "Delete 2 Broken"},
		{name: "a broken old member does not use up the budget", replicas: 1, members: "A,broken", want: "Delete 0 Broken"},
		{name: "nor in an anonymous set", strategy: surgeOne, replicas: 1, members: "A,broken", want: "Delete 0 Broken; Create new@B Missing"},
		{name: "an unready member may be replaying its log", replicas: 3, members: "A A A,unready", want: "NotReady"},
		{name: "also in a parallel set", strategy: strategy{Mode: parallel}, replicas: 3, members: "A A A,unready", want: "NotReady"},
		{name: "a broken member that is up to date stops the rollout", replicas: 3, members: "A A B,broken", want: "NotReady"},
		{name: "a member that has only just become ready is waited for", strategy: strategy{Mode: parallel, MinReady: 5 * time.Minute}, replicas: 5, members: "A A A A B,fresh", want: "Soaking"},
		{name: "a lower unready member counts", strategy: strategy{Mode: parallel}, replicas: 3, members: "A,unready A A", want: "NotReady"},
		{name: "a percentage that rounds to zero still rolls", strategy: strategy{Mode: anonymous, MaxUnavailable: amount("20%")}, replicas: 3, members: "A A A", want: "Delete 0 Outdated"},
		{
			name: "rounding does not remove the only member", strategy: strategy{Mode: anonymous, MaxSurge: amount("50%"), MaxUnavailable: amount("10%")},
			replicas: 1, members: "A", want: "Create new@B Surge",
		},
		{name: "a rollback removes the surge, not the healthy member", strategy: surgeOne, replicas: 1, members: "A B,unready", update: "A", want: "Delete 1 Outdated"},
		{name: "a rollback clears an update in flight", replicas: 1, members: "A,toB", update: "A", want: "UpdateInPlace 0@A InFlight"},
		{name: "a paused rollout does not surge", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), Paused: true}, replicas: 2, members: "A A", want: "Paused"},
		{name: "a member below the partition is rebuilt as it was", strategy: strategy{Partition: 2}, replicas: 3, members: "A - B", want: "Create 1@A Missing"},
	})
	t.Run("an empty update revision makes nothing outdated", func(t *testing.T) {
		r := request(strategy{}, 2, "A A")
		r.Pending = next(t, r).Pending
		r.Update = ""
		plan := next(t, r)
		assert.Equal(t, "NoRevision", brief(plan))
		assert.Equal(t, r.Pending, plan.Pending)
		assert.Equal(t, rollout.Status{Replicas: 2, Ready: 2, Available: 1}, plan.Status, "the members still count")
		assert.Zero(t, next(t, rollout.Request{}).Status, "and no set is complete")
	})
}

func TestControlPlaneSequences(t *testing.T) {
	for _, c := range []struct {
		name, members, surge, want string
		most                       int
	}{
		{"surge 1", "A,inplace A,inplace A,inplace", "1", "Create UpdateInPlace UpdateInPlace Delete", 4},
		{"surge 0", "A,inplace A,inplace A,inplace", "0", "UpdateInPlace UpdateInPlace UpdateInPlace", 3},
		{"a single member is never updated in place", "A,inplace", "1", "Create Delete", 2},
		{"surge 1, none in place", "A A A", "1", "Create Delete Create Delete Create Delete", 4},
		{"surge 0, one not in place", "A,inplace A A,inplace", "0", "UpdateInPlace Delete Create UpdateInPlace", 3},
		{"surge 1, one not in place", "A,inplace A A,inplace", "1", "Create UpdateInPlace Delete Create Delete", 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := request(strategy{Mode: anonymous, MaxSurge: amount(c.surge)}, int32(len(members(c.members))), c.members)
			var got []string
			most := 0
			for range 50 {
				plan := next(t, r)
				r.Pending, r.Members = plan.Pending, carryOut(r.Members, plan.Steps)
				most = max(most, len(r.Members))
				for _, step := range plan.Steps {
					if !step.Repeat {
						got = append(got, step.Action.String())
					}
				}
			}
			assert.Equal(t, c.want, strings.Join(got, " "))
			assert.Equal(t, c.most, most)
			assert.True(t, next(t, r).Status.Complete)
		})
	}
}

func TestARolloutGoesAroundBlockedMembers(t *testing.T) {
	kinds := []string{"A ", "A,inplace ", "A,blocked "}
	for mix := range 3 * 3 * 3 * 3 {
		set := kinds[mix%3] + kinds[mix/3%3] + kinds[mix/9%3] + kinds[mix/27]
		for _, limits := range [][2]string{{"0", "1"}, {"1", "0"}, {"1", "1"}, {"3", "0"}} {
			for partition := range int32(3) {
				r := request(strategy{Mode: anonymous, MaxSurge: amount(limits[0]), MaxUnavailable: amount(limits[1]), Partition: partition}, 4, set)
				for range 25 {
					plan := next(t, r)
					r.Pending, r.Members, r.Now = plan.Pending, carryOut(r.Members, plan.Steps), r.Now.Add(time.Second)
				}
				plan, left := next(t, r), max(partition, int32(strings.Count(set, "blocked")))
				require.Empty(t, plan.Steps, "%s %v %d", set, limits, partition)
				require.Equal(t, rollout.Status{Replicas: 4, Ready: 4, Available: 4, Updated: 4 - left, Complete: left == 0}, plan.Status, "%s %v %d", set, limits, partition)
			}
		}
	}
}

// carryOut returns the set a moment after the steps, when what was under way before has moved on.
func carryOut(set []rollout.Member, steps []rollout.Step) []rollout.Member {
	set = slices.DeleteFunc(set, func(m rollout.Member) bool { return m.Terminating })
	for i := range set {
		set[i].Ready = true
	}
	for _, step := range steps {
		i := slices.IndexFunc(set, func(m rollout.Member) bool { return m.Name == step.Name })
		switch {
		case step.Action == rollout.Create:
			set = append(set, rollout.Member{Name: step.Name, UID: types.UID(step.Name), Ordinal: step.Ordinal, Revision: step.Revision, Created: now})
		case step.Action == rollout.Delete:
			set[i].Terminating = true
		case step.Reason == rollout.ReasonSoaked:
			set[i].Revision, set[i].InFlight = step.Revision, nil
		case step.Reason == rollout.ReasonInFlight:
			set[i].InFlight.Done = now
		default:
			set[i].InFlight = &rollout.InFlight{Target: step.Revision}
		}
	}
	return set
}

func TestVetoSeesWhoIsSpokenFor(t *testing.T) {
	r := request(strategy{Mode: parallel, MaxUnavailable: amount("100%")}, 5, "A,toB A B A,inplace A")
	r.Pending = rollout.Pending{Version: 1, Steps: []rollout.PendingStep{{Action: "Delete", Name: "m-1", UID: "uid-m-1"}}}
	var asked []string
	r.Veto = func(candidate rollout.Member, action rollout.Action, chosen []rollout.Member) string {
		var names []string
		for _, m := range chosen {
			names = append(names, m.Name)
		}
		slices.Sort(names)
		asked = append(asked, action.String()+" "+candidate.Name+" beside "+strings.Join(names, " "))
		return choose(candidate.Ordinal == 3, "It is the last one in sync.", "")
	}
	plan := next(t, r)
	assert.Equal(t, []string{"Delete m-4 beside m-0 m-1", "UpdateInPlace m-3 beside m-0 m-1 m-4", "Delete m-1 beside m-0 m-4"}, asked)
	assert.Equal(t, []rollout.Step{{
		Name: "m-3", Ordinal: 3, UID: "uid-m-3", Reason: rollout.ReasonVetoed, Message: "m-3 waits: It is the last one in sync.",
	}}, plan.Waits)
}

func TestVetoIsAskedOncePerMember(t *testing.T) {
	r := request(strategy{Mode: anonymous}, 1, "A,broken A")
	asked := map[string]int{}
	r.Veto = func(m rollout.Member, _ rollout.Action, _ []rollout.Member) string {
		asked[m.Name]++
		return "no"
	}
	next(t, r)
	assert.Equal(t, map[string]int{"m-0": 1, "m-1": 1}, asked)
}

func TestStatusAndWaits(t *testing.T) {
	r := request(strategy{Mode: parallel, Partition: 1, MinReady: time.Minute}, 8, "A A A,toB,done B,fresh B,timeless B,unready B A,terminating")
	plan := next(t, r)
	assert.Equal(t, rollout.Status{Replicas: 7, Ready: 6, Available: 3, Updated: 4, InFlight: 1}, plan.Status)
	var waits []string
	for _, wait := range plan.Waits {
		require.Equal(t, rollout.Wait, wait.Action)
		waits = append(waits, string(wait.Reason)+": "+wait.Message)
	}
	assert.Equal(t, []string{
		"Partition: m-0 waits: it is below the partition.",
		"Budget: m-1 waits: the set must keep 7 of its members available.",
		"Soaking: m-2 waits: its in-place update is done, and soaks for 1m0s.",
		"Soaking: m-3 waits: it has not been ready for 1m0s yet.",
		"Soaking: m-4 waits: it is ready, but does not say since when.",
		"NotReady: m-5 waits: it is not ready.",
		"Terminating: m-7 waits: it is being deleted.",
	}, waits)
	assert.Equal(t, "m-5 waits: it is not ready.", plan.Message)
}

func TestStatusCountsNoMemberBeforeItExists(t *testing.T) {
	plan := next(t, request(twoAtOnce, 3, "B A"))
	require.Equal(t, "Create 2@B Missing; Delete 1 Outdated", brief(plan))
	assert.Equal(t, rollout.Status{Replicas: 1, Ready: 1, Available: 1, Updated: 1}, plan.Status)
}

func TestABlockedUpdateStaysInFlight(t *testing.T) {
	plan := next(t, request(strategy{}, 2, "A A,toB,blocked"))
	assert.Equal(t, rollout.Status{Replicas: 2, Ready: 2, Available: 1, InFlight: 1}, plan.Status)
	assert.Equal(t, "m-1 waits: its in-place update can neither go on nor give way to a replacement.", plan.Message)
}

func TestRequeueAfter(t *testing.T) {
	for _, c := range []struct {
		name, members string
		want          time.Duration
		then          string
	}{
		{"a settled set needs none", "B B", 0, "Complete"},
		{"an unready member will send an event", "A B,unready", 0, "NotReady"},
		{"until a member is available", "A B,fresh", 50 * time.Second, "Delete 0 Outdated"},
		{"until the soak ends, if that is sooner", "B,fresh A,toB,done", 40 * time.Second, "UpdateInPlace 1@B Soaked"},
		{"in case a step got lost", "A B", time.Minute, "Delete 0 Outdated"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := request(minuteSoak, 2, c.members)
			plan := next(t, r)
			require.Equal(t, c.want, plan.RequeueAfter)
			r.Now = now.Add(c.want - 1)
			assert.Equal(t, brief(plan), brief(next(t, r)))
			r.Now = now.Add(c.want)
			assert.Equal(t, c.then, brief(next(t, r)))
		})
	}
}
