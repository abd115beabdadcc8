package scan

import (
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// This file holds what the scans of typed and untyped lists share.

// maxRetries bounds the failed attempts at members without keys, since lists within lists multiply them.
const maxRetries = 1024

// members scans a list without keys. Matches says whether a desired and a live member do; it is not asked about
// one that is ignored. Text, if the members are strings that no option reaches, gives one.
func (s *Scanner) members(t *schema.Type, at *plan.Scope, desired, live int, ignored func(i int) bool,
	matches func(i, j int) bool, text func(ofLive bool, index int) string,
) bool {
	closed, ordered := at.Closes(t), t.Order != schema.Unordered || s.Digest == Claimed
	if closed && desired != live {
		return false
	}
	outer, lackedZero, goesOn := s.Digest, s.LacksZero, s.GoesOn
	s.LacksZero, s.GoesOn = false, false // a member that differs may be another one
	if outer == Recorded {
		s.Digest = NoDigest // a member's record is not the sum of its fields'
	}
	found, ok := partners{count: live}, true
	for i := 0; i < desired && ok; i++ {
		switch {
		case ignored(i):
			ok = !closed
		case closed && ordered:
			ok = matches(i, i)
		case text != nil:
			ok = found.find(func(j int) bool { return text(false, i) == text(true, j) }, func(j int) string {
				if j < 0 {
					return text(false, i)
				}
				return text(true, j)
			}) >= 0
		default:
			ok = found.find(func(j int) bool { return s.retry(matches, i, j) }, nil) >= 0
		}
	}
	s.Digest, s.GoesOn, s.Differs = outer, goesOn, false // another pairing may do
	// Members that differ only in a zero may have changed places.
	ok = ok && (!ordered || !found.outOfOrder) && (!s.LacksZero || live == 1)
	s.LacksZero = s.LacksZero || lackedZero
	return ok
}

func (s *Scanner) retry(matches func(i, j int) bool, i, j int) bool {
	depth := s.depth
	if s.retries < maxRetries && matches(i, j) {
		return true
	}
	s.depth = depth
	s.retries++
	return false
}

// membersDigest returns the digest of a list without keys. It changes the tree that it is given.
func (s *Scanner) membersDigest(t *schema.Type, at *plan.Scope, desired any, err *tree.Error) (digest uint64, ok bool) {
	if err != nil || tree.Normalize(t, desired, tree.NormalizeOptions{Builtin: s.Builtin}) != nil {
		return 0, false
	}
	list := plan.At(*at, t)
	if s.Digest == Recorded {
		return history.Record(&list, desired).Digest(), true
	}
	values, _ := desired.([]any)
	items := list.Items(values)
	for i, member := range values { // of a set
		if !items.Ignored(i) {
			digest += record.Entry(record.Hash(schema.Text(member)), 0)
		}
	}
	return digest, plan.AllScalars(values)
}

// needsMembersDigest reports whether the members of a list without keys count in the digest.
func (s *Scanner) needsMembersDigest(t *schema.Type, at *plan.Scope, scalars bool) bool {
	return s.Digest == Recorded && (!scalars || !at.Closes(t)) || s.Digest == Claimed && !t.Atomic
}

// mayReorder reports whether the desired items of a keyed list may stand in any order. They are only asked for
// where their values decide that.
func (s *Scanner) mayReorder(t *schema.Type, name string, at *plan.Scope, desired func() any) bool {
	order := at.Order(name, t)
	if s.Digest == Claimed || order != schema.OrderedByReference {
		return s.Digest != Claimed && order == schema.Unordered
	}
	list := plan.At(*at, t)
	list.Name = name
	values, ok := desired().([]any)
	items := list.Items(values)
	return ok && !items.OrderCounts()
}
