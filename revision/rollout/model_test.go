package rollout_test

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// This file models a set, its cluster and its operator's cache, small enough for search_test.go to visit
// every state.

type phase uint8

const (
	absent   phase = iota
	starting       // not ready, but it will be
	warming        // ready for less than MinReady
	serving
	crashing // broken
	stopped
	terminating
)

type flight uint8

const (
	grounded flight = iota
	underway
	soaking
	soaked
	refused
)

var revisions = [...]string{"A", "B", "C"}

// object is a member in the cluster, or in the cache.
type object struct {
	phase            phase
	flight           flight
	revision, target uint8
}

func (o object) available() bool { return o.phase == serving && o.flight == grounded }

type delivery uint8

const (
	repeated delivery = iota
	withheld
	expired
)

// slot is everything that goes by one name.
type slot struct {
	real, cached object
	replaced     bool // real has another UID than cached
	unseenFault  bool // it failed by itself while ready, and the cache does not show that yet
	rigid        bool // it cannot be updated in place

	pending    rollout.Action
	delivery   delivery
	earlierUID bool // the pending step names a predecessor of cached
}

const maxSlots = 8

type state struct {
	slots            [maxSlots]slot
	replicas, target uint8
	paused           bool
	faults, changes  uint8 // how many have happened
}

type key struct {
	slots [maxSlots]uint32
	rest  uint16
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

func (o object) pack() uint32 {
	return uint32(o.phase)<<7 | uint32(o.flight)<<4 | uint32(o.revision)<<2 | uint32(o.target)
}

func (s slot) pack() uint32 {
	return s.cached.pack()<<18 | s.real.pack()<<8 | bit(s.replaced)<<7 | bit(s.unseenFault)<<6 | bit(s.rigid)<<5 |
		uint32(s.pending)<<3 | uint32(s.delivery)<<1 | bit(s.earlierUID)
}

func (s *state) key() (k key) {
	for i := range s.slots {
		k.slots[i] = s.slots[i].pack()
	}
	k.rest = uint16(s.replicas)<<9 | uint16(s.target)<<7 | uint16(bit(s.paused))<<6 | uint16(s.faults)<<3 | uint16(s.changes)
	return k
}

// scenario is a strategy, and what may happen to a set that follows it.
type scenario struct {
	name               string
	strategy           rollout.Strategy
	surge, unavailable func(replicas int) int // what the strategy should come to

	inPlace     bool // members can be updated in place
	oneRigid    bool // except for one
	primaryLast bool
	quorumVeto  bool

	replicas       int
	faults         int  // how often a member may fail
	changes        int  // how often the owner's target, size or pause may change
	disturbances   int  // the most of both together
	lagsSeparately bool // each member's cache entry lags by itself, not the cache as a whole
}

func (c *scenario) anonymous() bool { return c.strategy.Mode == rollout.Anonymous }

func (c *scenario) floor(s *state) int { return max(0, int(s.replicas)-c.unavailable(int(s.replicas))) }

func (c *scenario) held(s *state) bool { return s.paused || c.strategy.OnDelete }

// start is a settled set at revision A, whose target has just become B.
func (c *scenario) start() state {
	s := state{replicas: uint8(c.replicas), target: 1}
	for i := range c.replicas {
		s.slots[i] = slot{real: object{phase: serving}, cached: object{phase: serving}, rigid: c.oneRigid && i == c.replicas/2}
	}
	return s
}

// normalize makes states equal that differ only in what can never matter, such as anonymous members' names.
func (c *scenario) normalize(s *state) {
	for i := range s.slots {
		if at := &s.slots[i]; at.real.phase == absent && at.cached.phase == absent {
			*at = slot{pending: at.pending, delivery: at.delivery}
		}
	}
	if c.anonymous() {
		slices.SortFunc(s.slots[:], func(a, b slot) int { return cmp.Compare(b.pack(), a.pack()) })
	}
}

var slotNames = [maxSlots]string{"m-0", "m-1", "m-2", "m-3", "m-4", "m-5", "m-6", "m-7"}

// request is what the operator knows in state s.
func (c *scenario) request(s *state) rollout.Request {
	replicas := int32(s.replicas)
	r := rollout.Request{Strategy: c.strategy, Name: "m", Replicas: &replicas, Current: "A", Update: revisions[s.target], Now: now}
	r.Strategy.Paused = s.paused
	r.Members = make([]rollout.Member, 0, c.replicas+2)
	for i, at := range s.slots {
		if at.cached.phase != absent {
			r.Members = append(r.Members, c.member(s, i))
		}
		if at.pending != rollout.Wait {
			r.Pending.Version, r.Pending.Steps = 1, append(r.Pending.Steps, pendingStep(i, at))
		}
	}
	if c.quorumVeto {
		r.Veto = quorum(r.Members, int(s.replicas)/2+1)
	}
	return r
}

func (c *scenario) member(s *state, i int) rollout.Member {
	o := s.slots[i].cached
	m := rollout.Member{
		Name: slotNames[i], UID: "cached", Ordinal: int32(i), Revision: revisions[o.revision], Method: rollout.Recreate,
		Ready: o.phase == warming || o.phase == serving || o.phase == terminating, ReadySince: longAgo,
		Broken: o.phase == crashing, Stopped: o.phase == stopped, Terminating: o.phase == terminating,
	}
	if o.phase == warming {
		m.ReadySince = now
	}
	if c.inPlace && !s.slots[i].rigid && (o.flight != refused || o.target != s.target) {
		m.Method = rollout.InPlace
	}
	if c.primaryLast && i == c.replicas/2 {
		m.Rank = 1
	}
	if o.flight != grounded {
		m.InFlight = &rollout.InFlight{Target: revisions[o.target], Done: [refused + 1]time.Time{soaking: now, soaked: longAgo}[o.flight]}
	}
	return m
}

func pendingStep(i int, at slot) rollout.PendingStep {
	step := rollout.PendingStep{Action: at.pending.String(), Name: slotNames[i], Ordinal: int32(i)}
	if at.pending != rollout.Create {
		step.UID, step.From = "cached", revisions[at.cached.revision]
	}
	if at.earlierUID {
		step.UID = "earlier"
	}
	if at.delivery != repeated {
		step.WithheldAt = &metav1.Time{Time: [...]time.Time{withheld: now, expired: longAgo}[at.delivery]}
	}
	return step
}

// store writes a plan's pending steps to the owner. It returns the slot of each name in the plan.
func store(s *state, plan rollout.Plan) (slotOf func(name string) int) {
	names := slotNames
	for i := range s.slots {
		at := &s.slots[i]
		at.pending, at.delivery, at.earlierUID = rollout.Wait, repeated, false
		named := slices.ContainsFunc(plan.Pending.Steps, func(step rollout.PendingStep) bool { return step.Name == names[i] })
		if !named && at.real.phase == absent && at.cached.phase == absent {
			names[i] = ""
		}
	}
	for _, step := range plan.Pending.Steps {
		if !slices.Contains(names[:], step.Name) {
			names[slices.Index(names[:], "")] = step.Name // a new anonymous member takes a free slot
		}
		at := &s.slots[slices.Index(names[:], step.Name)]
		at.pending = rollout.Action(slices.Index([]string{"Wait", "Create", "UpdateInPlace", "Delete"}, step.Action))
		if step.WithheldAt != nil {
			at.delivery = withheld
		}
	}
	return func(name string) int { return slices.Index(names[:], name) }
}

// send is the API server's part in a step. A write that rests on an outdated object is a conflict.
func send(at *slot, step rollout.Step) {
	revision := uint8(slices.Index(revisions[:], step.Revision))
	switch o := &at.real; {
	case step.Action == rollout.Create:
		at.create(revision)
	case at.replaced || at.real != at.cached:
	case step.Action == rollout.Delete:
		*o = object{phase: terminating}
	case o.flight == grounded || o.target != revision:
		o.flight, o.target = underway, revision
	case o.flight == soaking || o.flight == soaked: // as a caller without a soak of its own would
		*o = object{phase: o.phase, revision: revision}
	}
}

func (s *slot) create(revision uint8) {
	if s.real.phase == absent {
		s.real, s.replaced, s.rigid = object{phase: starting, revision: revision}, s.cached.phase != absent, s.rigid && s.cached.phase != absent
	}
}

func (s *slot) sync() {
	s.earlierUID = s.earlierUID || (s.replaced && s.pending != rollout.Wait && s.pending != rollout.Create)
	s.cached, s.replaced, s.unseenFault = s.real, false, false
}

// progress yields what the cluster, the cache and the clock can do next without any harm.
func (c *scenario) progress(s state, yield func(string, state)) {
	synced, later := s, s
	for i, at := range s.slots {
		with := func(what string, change func(*slot)) {
			next := s
			change(&next.slots[i])
			yield(what, next)
		}
		if o, ok := c.advance(&s, i); ok {
			with("a member moves on", func(at *slot) { at.real = o })
		}
		if at.real.flight == underway {
			with("an in-place update is done", func(at *slot) { at.real.flight = choose(c.strategy.MinReady > 0, soaking, soaked) })
		}
		fresh := at.real == at.cached && !at.replaced
		if at.delivery == withheld && fresh {
			with("a withheld step expires", func(at *slot) { at.delivery = expired })
		}
		if c.lagsSeparately && !fresh {
			with("the cache shows a member", (*slot).sync)
		}
		synced.slots[i].sync()
		later.slots[i].real.age()
		later.slots[i].cached.age()
	}
	yield("the cache catches up", synced)
	yield("time passes", later)
	if c.strategy.UpdateOnly {
		c.otherController(s, yield)
	}
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (o *object) age() {
	o.phase = choose(o.phase == warming, serving, o.phase)
	o.flight = choose(o.flight == soaking, soaked, o.flight)
}

// advance returns the next phase of a member. A broken one recovers only if nothing is meant to replace it.
func (c *scenario) advance(s *state, i int) (object, bool) {
	o := s.slots[i].real
	kept := c.held(s) || i < int(c.strategy.Partition) || (c.anonymous() && c.strategy.Partition > 0)
	switch {
	case o.phase == terminating:
		return object{}, true
	case o.phase == starting, o.phase == crashing && (o.revision == s.target || kept):
		o.phase = choose(c.strategy.MinReady > 0, warming, serving)
		return o, true
	}
	return o, false
}

// otherController creates and scales as a StatefulSet with OnDelete does, or a ReplicaSet.
func (c *scenario) otherController(s state, yield func(string, state)) {
	present := s.count(func(at slot) bool { return at.real.phase != absent && at.real.phase != terminating })
	for i, at := range s.slots {
		wanted, unwanted := i < int(s.replicas), i >= int(s.replicas)
		if c.anonymous() {
			wanted, unwanted = present < int(s.replicas) && at == slot{}, present > int(s.replicas)
		}
		next := s
		switch {
		case wanted && at.real.phase == absent:
			next.slots[i].create(s.target)
		case unwanted && at.real.phase != absent:
			next.slots[i].fail(object{phase: terminating})
		}
		yield("the other controller acts", next)
	}
}

func (s *slot) fail(o object) {
	ready := s.real.phase == warming || s.real.phase == serving
	s.unseenFault = s.unseenFault || (ready && !s.replaced && (s.real.flight == grounded || s.cached.flight != grounded))
	s.real = o
}

// disturb yields the ways in which a member can fail, or the owner can change its mind.
func (c *scenario) disturb(s state, yield func(string, state)) {
	if int(s.faults+s.changes) == c.disturbances {
		return
	}
	for i, at := range s.slots {
		o := at.real
		if int(s.faults) == c.faults || o.phase == absent || o.phase >= stopped {
			continue
		}
		fail := func(what string, to object) {
			if next := s; to != o {
				next.faults++
				next.slots[i].fail(to)
				yield(what, next)
			}
		}
		fail("a member turns unready", object{starting, o.flight, o.revision, o.target})
		fail("a member breaks", object{crashing, o.flight, o.revision, o.target})
		fail("a member is evicted", object{stopped, o.flight, o.revision, o.target})
		fail("someone deletes a member", object{phase: terminating})
		if o.flight == underway {
			fail("an in-place update fails", object{o.phase, refused, o.revision, o.target})
		}
	}
	if int(s.changes) == c.changes {
		return
	}
	change := func(what string, edit func(*state)) {
		next := s
		next.changes++
		edit(&next)
		yield(what, next)
	}
	change("the target changes", func(s *state) { s.target = (s.target + 1) % 3 })
	change("the target goes back", func(s *state) { s.target = (s.target + 2) % 3 })
	change("the pause is switched", func(s *state) { s.paused = !s.paused })
	if s.replicas < 5 {
		change("the set scales up", func(s *state) { s.replicas++ })
	}
	if s.replicas > 0 {
		change("the set scales down", func(s *state) { s.replicas-- })
	}
	if s.replicas > 2 {
		change("the set scales down by two", func(s *state) { s.replicas -= 2 })
	}
}

func (s *state) count(holds func(slot) bool) (n int) {
	for _, at := range s.slots {
		if holds(at) {
			n++
		}
	}
	return n
}
