package rollout_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

func scenarios() []scenario {
	fixed := func(n int) func(int) int { return func(int) int { return n } }
	zero, one, two := fixed(0), fixed(1), fixed(2)
	return []scenario{
		{name: "ordered", surge: zero, unavailable: one},
		{name: "ordered, in place, soaking", strategy: strategy{MinReady: time.Minute}, surge: zero, unavailable: one, inPlace: true},
		{name: "ordered, two at a time, mixed", strategy: strategy{MaxUnavailable: amount("2")}, surge: zero, unavailable: two, inPlace: true, oneRigid: true},
		{name: "ordered, partition", strategy: strategy{Partition: 2}, surge: zero, unavailable: one, inPlace: true, oneRigid: true},
		{name: "ordered, on delete", strategy: strategy{OnDelete: true}, surge: zero, unavailable: one, inPlace: true},
		{name: "ordered, update only, primary last", strategy: strategy{UpdateOnly: true}, surge: zero, unavailable: one, primaryLast: true},
		{
			name: "parallel, 40%", strategy: strategy{Mode: parallel, MaxUnavailable: amount("40%")},
			surge: zero, unavailable: func(n int) int { return max(1, n*2/5) },
		},
		{
			name: "parallel, in place, primary last", strategy: strategy{Mode: parallel, MaxUnavailable: amount("2")},
			surge: zero, unavailable: two, inPlace: true, primaryLast: true,
		},
		{
			name: "parallel, partition, minReady", strategy: strategy{Mode: parallel, Partition: 1, MinReady: time.Minute},
			surge: zero, unavailable: one,
		},
		{
			name: "parallel, quorum", strategy: strategy{Mode: parallel, MaxUnavailable: amount("100%")},
			surge: zero, unavailable: func(n int) int { return n }, inPlace: true, oneRigid: true, quorumVeto: true,
		},
		{name: "anonymous", strategy: strategy{Mode: anonymous}, surge: zero, unavailable: one},
		{name: "anonymous, in place", strategy: strategy{Mode: anonymous}, surge: zero, unavailable: one, inPlace: true},
		{name: "anonymous, surge", strategy: strategy{Mode: anonymous, MaxSurge: amount("1")}, surge: one, unavailable: zero},
		{
			name: "anonymous, surge, mixed, soaking", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), MinReady: time.Minute},
			surge: one, unavailable: zero, inPlace: true, oneRigid: true,
		},
		{
			name: "anonymous, 25% and 25%", strategy: strategy{Mode: anonymous, MaxSurge: amount("25%"), MaxUnavailable: amount("25%")},
			surge: func(n int) int { return (n + 3) / 4 }, unavailable: func(n int) int { return n / 4 },
		},
		{
			name: "anonymous, surge and unavailable, in place", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), MaxUnavailable: amount("2")},
			surge: one, unavailable: two, inPlace: true,
		},
		{
			name: "anonymous, surge, partition", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), Partition: 2},
			surge: one, unavailable: zero, inPlace: true, oneRigid: true,
		},
		{name: "anonymous, on delete", strategy: strategy{Mode: anonymous, MaxSurge: amount("1"), OnDelete: true}, surge: one, unavailable: zero},
		{name: "anonymous, update only", strategy: strategy{Mode: anonymous, UpdateOnly: true}, surge: zero, unavailable: one},
		{
			name: "anonymous, quorum", strategy: strategy{Mode: anonymous, MaxUnavailable: amount("100%")},
			surge: zero, unavailable: func(n int) int { return n }, quorumVeto: true,
		},
	}
}

// depth is how much may happen to a set of some size. Larger sets get less, since their states are far more.
type depth struct {
	replicas, faults, changes, disturbances int
	lagsSeparately                          bool
}

var (
	fullSearch  = []depth{{1, 2, 2, 2, true}, {2, 1, 1, 2, true}, {3, 1, 1, 2, false}, {4, 1, 1, 1, false}, {5, 1, 1, 1, false}}
	shortSearch = []depth{{1, 1, 1, 2, true}, {2, 1, 1, 1, true}, {3, 0, 0, 0, false}}
)

// TestEveryState visits every state that a set can reach, in any interleaving of the operator's writes, its
// crashes, the cluster's progress, the cache and a number of disturbances. Each write is checked against the
// real objects. Since the states form no cycle, and each dead end is checked to be finished or held, every
// rollout ends.
func TestEveryState(t *testing.T) {
	var total atomic.Int64
	t.Cleanup(func() { t.Logf("%d states in all", total.Load()) })
	for _, c := range scenarios() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var sizes []int
			for _, d := range choose(testing.Short(), shortSearch, fullSearch) {
				c.replicas, c.faults, c.changes, c.disturbances, c.lagsSeparately = d.replicas, d.faults, d.changes, d.disturbances, d.lagsSeparately
				s := search{scenario: c, onPath: map[key]bool{}}
				s.visit("start", c.start())
				require.NoError(t, s.err, "with %d replicas", d.replicas)
				require.Positive(t, s.ends)
				sizes = append(sizes, len(s.onPath))
				total.Add(int64(len(s.onPath)))
			}
			t.Logf("states by number of replicas: %v", sizes)
		})
	}
}

// TestLongHistories follows random paths through the same states, with more disturbances than a search can take.
func TestLongHistories(t *testing.T) {
	for i, c := range scenarios() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.faults, c.changes, c.disturbances, c.lagsSeparately = 6, 6, 12, true
			random := rand.New(rand.NewPCG(uint64(i), 0))
			for range choose(testing.Short(), 10, 200) {
				c.replicas = 3 + random.IntN(3)
				s := search{scenario: c}
				s.walk(random)
				require.NoError(t, s.err)
			}
		})
	}
}

func (s *search) walk(random *rand.Rand) {
	var moves []move
	for at := s.start(); s.err == nil; at, moves = s.path[len(s.path)-1].to, moves[:0] {
		collect := func(what string, next state) {
			if s.normalize(&next); next != at {
				moves = append(moves, move{what, next})
			}
		}
		plan := s.reconcile(at, collect)
		if s.progress(at, collect); len(moves) == 0 {
			s.check(s.finished(&at, plan))
		}
		if len(moves) == 0 || random.IntN(20) == 0 {
			s.disturb(at, collect)
		}
		if len(moves) == 0 {
			return
		}
		s.path = append(s.path, moves[random.IntN(len(moves))])
		s.check(failIf(len(s.path) > 5000, "the rollout does not end"))
	}
}

type search struct {
	scenario
	onPath map[key]bool // every state seen, and whether it leads to the present one
	path   []move
	ends   int
	err    error
}

type move struct {
	what string
	to   state
}

func (s *search) visit(what string, at state) {
	s.normalize(&at)
	k := at.key()
	onPath, seen := s.onPath[k]
	if s.err != nil || (seen && !onPath) {
		return
	}
	s.path = append(s.path, move{what, at})
	defer func() { s.path = s.path[:len(s.path)-1] }()
	if onPath {
		s.check(errors.New("the set can go round in circles"))
		return
	}
	s.onPath[k] = true
	defer func() { s.onPath[k] = false }()

	deadEnd := true
	follow := func(what string, next state) {
		if next == at {
			return
		}
		if s.normalize(&next); next != at {
			deadEnd = false
			s.visit(what, next)
		}
	}
	plan := s.reconcile(at, follow)
	s.progress(at, follow)
	if deadEnd {
		s.ends++
		s.check(s.finished(&at, plan))
	}
	s.disturb(at, follow)
}

// reconcile yields one pass of the operator, cut short after each of its writes.
func (s *search) reconcile(at state, yield func(string, state)) rollout.Plan {
	plan, err := rollout.Next(s.request(&at))
	s.check(err)
	stored := at.slots
	slotOf := store(&at, plan)
	yield("the operator stores its plan", at)
	for _, step := range plan.Steps {
		i, before := slotOf(step.Name), at
		if send(&at.slots[i], step); at != before {
			if err := s.allowed(&before, &at, i, step, stored[i].pending != rollout.Wait); err != nil {
				s.check(fmt.Errorf("%s: %w", step.Message, err))
			}
			yield(step.Message, at)
		}
	}
	return plan
}

// allowed judges a write to slot i that took effect.
func (c *scenario) allowed(before, after *state, i int, step rollout.Step, chosenBefore bool) error {
	was := before.slots[i].real
	switch {
	case step.Action == rollout.Create:
		return c.allowedCreation(after, i)
	case step.Action == rollout.UpdateInPlace && was.flight != grounded:
		return failIf(was.flight == soaking && after.slots[i].real.flight == grounded, "it has not soaked")
	case was.phase == stopped:
		return nil
	}
	if step.Reason != rollout.ReasonScaleDown {
		if err := c.allowedUpdate(before, i); err != nil {
			return err
		}
	} else if c.strategy.UpdateOnly || (!c.anonymous() && i < int(after.replicas)) {
		return errors.New("it is not to be scaled away")
	}
	// What fails by itself cannot be known before the cache shows it.
	available := after.count(func(at slot) bool { return at.real.available() || (at.unseenFault && at.cached.available()) })
	up := after.count(func(at slot) bool { return at.real.phase == serving || (at.unseenFault && at.cached.phase == serving) })
	return errors.Join(
		failIf(was.available() && available < c.floor(after), "too few members are left available"),
		failIf(was.phase == serving && up < c.floor(after), "too few members are left serving"),
		failIf(was.phase == serving && c.quorumVeto && available <= int(after.replicas)/2, "the quorum is lost"),
		failIf(was.phase == starting && was.flight == grounded && step.Reason != rollout.ReasonScaleDown &&
			available+int(bit(chosenBefore)) <= c.floor(after) && available < int(after.replicas), "it is merely unready, and the budget is spent"),
	)
}

func (c *scenario) allowedCreation(after *state, i int) error {
	replicas, revision := int(after.replicas), after.slots[i].real.revision
	members := after.count(func(at slot) bool { return at.real.phase != absent })
	old := after.paused || (!c.anonymous() && i < int(c.strategy.Partition))
	return errors.Join(
		failIf(c.strategy.UpdateOnly, "this set must not create"),
		failIf(c.anonymous() && members > replicas+c.surge(replicas), "there are too many members"),
		failIf(!c.anonymous() && i >= replicas, "its ordinal is out of range"),
		failIf(old && revision != 0, "it should be built from the current revision"),
		failIf(!old && revision != after.target && (!c.anonymous() || c.strategy.Partition == 0), "it should be built from the update revision"),
	)
}

func (c *scenario) allowedUpdate(before *state, i int) error {
	was := before.slots[i].real
	if c.held(before) || was.flight != grounded {
		return errors.Join(failIf(c.held(before), "the rollout is held"), failIf(was.flight != refused && !before.slots[i].rigid, "it is in flight"))
	}
	due := func(at slot) bool { return at.cached.phase == serving && at.cached.revision != before.target }
	inRange := before.slots[:before.replicas]
	return errors.Join(
		failIf(was.revision == before.target, "it is up to date"),
		failIf(!c.anonymous() && i < int(c.strategy.Partition), "it is below the partition"),
		failIf(c.primaryLast && i == c.replicas/2 && was.phase != crashing &&
			(slices.ContainsFunc(inRange[:i], due) || slices.ContainsFunc(inRange[i+1:], due)), "the primary is not last"),
	)
}

// finished judges a state in which nothing more happens.
func (c *scenario) finished(s *state, plan rollout.Plan) error {
	replicas := int(s.replicas)
	members := s.count(func(at slot) bool { return at.real.phase != absent })
	available := s.count(func(at slot) bool { return at.real.available() })
	outdated := s.count(func(at slot) bool { return at.real.phase != absent && at.real.revision != s.target })
	done := members == replicas && available == replicas && outdated == 0
	switch {
	case len(plan.Steps) > 0 || len(plan.Pending.Steps) > 0:
		return errors.New("a step has no effect")
	case done != plan.Status.Complete:
		return fmt.Errorf("the status is wrong: %+v", plan.Status)
	case done, c.quorumVeto && plan.Reason == rollout.ReasonVetoed && available <= replicas/2+1:
		return nil
	case c.held(s):
		parked := s.count(func(at slot) bool { return at.real.flight != grounded })
		return failIf(parked == 0 && (available < replicas || members > replicas+c.surge(replicas)), "a held set is not at its size")
	case members != replicas || available != replicas || outdated > int(c.strategy.Partition):
		return errors.New("the rollout is stuck: " + plan.Message)
	}
	above := s.slots[c.strategy.Partition:]
	return errors.Join(
		failIf(!c.anonymous() && slices.ContainsFunc(above, func(at slot) bool { return at.real.phase != absent && at.real.revision != s.target }),
			"a member above the partition is left"),
		failIf(plan.Reason != rollout.ReasonPartition, "the reason is not the partition"),
	)
}

func failIf(fault bool, what string) error {
	if fault {
		return errors.New(what)
	}
	return nil
}

// check ends the search at the first fault, and says how it came about.
func (s *search) check(err error) {
	if err == nil || s.err != nil {
		return
	}
	var trace strings.Builder
	for _, m := range s.path {
		fmt.Fprintf(&trace, "\n%s\n\t%v", m.what, &m.to)
	}
	s.err = fmt.Errorf("%w, after:%s", err, &trace)
}

func (o object) String() string {
	if o.phase == absent {
		return "-"
	}
	text := revisions[o.revision] + [...]string{"", " starting", " warming", "", " crashing", " stopped", " terminating"}[o.phase]
	if o.flight != grounded {
		text += ">" + revisions[o.target] + [...]string{"", "", " soaking", " soaked", " refused"}[o.flight]
	}
	return text
}

func (s *state) String() string {
	text := fmt.Sprintf("%d at %s%s:", s.replicas, revisions[s.target], choose(s.paused, ", paused", ""))
	for i, at := range s.slots {
		if at == (slot{}) {
			continue
		}
		text += fmt.Sprintf(" | %d: %v", i, at.real)
		if at.real != at.cached {
			text += fmt.Sprintf(" (cached %v)", at.cached)
		}
		if at.pending != rollout.Wait {
			text += fmt.Sprintf(" [%v%s]", at.pending, [...]string{"", " withheld", " expired"}[at.delivery])
		}
	}
	return text
}
