// Package scan proves that a desired value matches a live one, reading both where they are. It is a shortcut and
// no definition: where it cannot prove a match, the walker decides, and tests hold the two together.
//
// On its way it takes the digest of the record that desired would have, so that Track costs no second pass.
// After a miss, [Scanner.Narrow] converts only the parts that it cannot prove.
package scan

import (
	"reflect"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Digest says which paths a scan takes the digest of.
type Digest uint8

// The kinds of digest.
const (
	NoDigest Digest = iota
	Recorded        // those that Track would record
	Claimed         // those that a server-side apply would own
)

// Scanner holds the state of one call's scans. Each of its methods returns the digest of what lies below a
// desired value, and whether that value surely matches.
type Scanner struct {
	Digest  Digest
	Builtin bool // the root is no custom resource
	Strict  bool // a desired field that the type lacks is an error
	// GoesOn makes a scan of Go values pass a field that differs and holds no struct. It then still ends with
	// the digest, and with all that narrowing needs to know. [Scanner.PassedMiss] tells that from a match.
	GoesOn bool

	// Differs is set by a failed scan of typed values that has met what the walker would surely report.
	Differs bool
	// LacksZero is set where live matches, but lacks a zero that the server would keep.
	LacksZero bool

	typed bool // the arguments are Go values
	self  bool // both sides are desired, of which only the digest is wanted

	depth, values, retries int
	misses                 misses
}

// Value is an argument: a Go value with its program, or a tree that may hold any Go value.
type Value struct {
	Program *Program
	Go      reflect.Value
	Tree    any
}

// Run scans two arguments of the same form, at the root.
func (s *Scanner) Run(root *plan.Scope, t *schema.Type, desired, live *Value) (digest uint64, ok bool) {
	s.depth, s.Differs, s.typed = 0, false, desired.Program != nil
	switch {
	case root.Ignored():
		return 0, false
	case s.typed:
		digest, ok = s.value(desired.Program, desired.Go, live.Go, root)
		s.misses.complete = ok && !s.misses.overflow && !s.LacksZero
		return digest, ok
	}
	return s.tree(t, "", desired.Tree, live.Tree, root, nil)
}

// PassedMiss reports whether the scan has gone on after something that does not match.
func (s *Scanner) PassedMiss() bool { return s.misses.passed }

// DigestOf returns the digest of desired alone, unless it holds what only the walker can judge.
func (s *Scanner) DigestOf(root *plan.Scope, t *schema.Type, desired *Value) (digest uint64, ok bool) {
	self := Scanner{Digest: s.Digest, Builtin: s.Builtin, Strict: s.Strict, self: true, values: s.values}
	digest, ok = self.Run(root, t, desired, desired)
	s.values = self.values
	return digest, ok
}

// enter counts a level of a tree, and reports whether that is within the limits. The count of values is shared
// by all of a call's scans, so that a value that unfolds without end is given up on once.
func (s *Scanner) enter(values int) bool {
	s.depth++
	s.values += values
	return s.depth < tree.MaxDepth/2 && s.values < tree.MaxValues/2
}

// isReplaced reports whether a value of that type is one that the apply in question replaces whole.
func (s *Scanner) isReplaced(t *schema.Type) bool { return s.Digest == Claimed && t.Atomic }

// mayShare reports whether a child of that type can be scanned in its parent's scope.
func (s *Scanner) mayShare(parent *plan.Scope, t *schema.Type) bool {
	return parent.IsQuiet() && !t.Exact && !s.isReplaced(t)
}

func (s *Scanner) fieldScope(parent *plan.Scope, name string, t *schema.Type) plan.Scope {
	at := parent.Field(name, t)
	if s.isReplaced(t) {
		at.Tolerance = at.Tolerance.Replaced(t)
	}
	return at
}

// equate asks the function of an Equate option, with the values that the walker would give it.
func (s *Scanner) equate(t *schema.Type, name string, desired, live any, at *plan.Scope, keys []string) (uint64, bool) {
	if !s.self {
		d, desiredErr := tree.From(desired)
		l, liveErr := tree.From(live)
		if desiredErr != nil || liveErr != nil || tree.Normalize(t, d, tree.NormalizeOptions{Builtin: s.Builtin}) != nil {
			return 0, false
		}
		if same, err := at.Equal(d, l); !same || err != nil {
			return 0, false
		}
	}
	rest := *at
	rest.Lift(plan.Equate)
	outer := s.self
	s.self = true
	digest, ok := s.tree(t, name, desired, desired, &rest, keys)
	s.self = outer
	return digest, ok && (s.Digest != Claimed || schema.IsScalar(desired))
}
