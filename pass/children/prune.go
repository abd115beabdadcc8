package children

// This file deletes what the set no longer wants.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
)

func (s *set) prune() {
	if len(s.others) == 0 {
		return
	}
	var unwanted []object
	disabled := sets.New(s.disabled...)
	prunable := func(o object) bool {
		m, member := s.member(o)
		if member && s.behind(m) {
			s.Requeue(journal.AfterStale)
			s.NotReady(pass.ReasonStale, fmt.Sprintf("%s was written for a later generation of the owner", o))
			return false
		}
		inherited := disabled.Has(o.key()) && s.Owner.Controls(o) && o.GetAnnotations()[markAnnotation] == ""
		return member && !s.accompanies(m) || inherited
	}
	for _, o := range s.others {
		if prunable(o) {
			unwanted = append(unwanted, o)
		}
	}
	s.removeAll(unwanted, prunable, "the owner no longer wants it", s.needs)
}

// finalize deletes the children that the garbage collector cannot find, and reports whether they are gone.
func (s *set) finalize() bool {
	s.NotReady(pass.ReasonOwnerDeleting, "the owner is being deleted")
	ours := func(o object) bool {
		m, member := s.member(o)
		c := s.wanted.get(o.key())
		return member && m.tie == tieMarked && (c == nil || !c.Outlive)
	}
	known := true
	candidates := slices.Clone(s.others)
	for _, c := range s.children {
		v := waiting(pass.ReasonOwnerDeleting, "the owner is being deleted")
		switch {
		case c.Keeper != nil && (!c.live.exists() || s.Owner.Controls(c.live)):
			reason := s.keep(c).Reason // it may have pods to give an owner
			known = known && reason != pass.ReasonCallFailed && reason != pass.ReasonStale
		case c.tie == tieMarked: // the cache may not show it yet
			known = s.ascertain(c) && known
		}
		if c.live.exists() {
			candidates = append(candidates, c.live)
		}
		s.record(c, v)
	}
	doomed := slices.DeleteFunc(candidates, func(o object) bool { return !ours(o) })
	// The owner's other workloads go only after the finalizer, so they cannot be waited for.
	left := s.removeAll(doomed, ours, "the owner is being deleted", func() needs {
		n := newNeeds()
		for _, o := range doomed {
			n.add(o)
		}
		return n
	})
	if left > 0 {
		s.Requeue(afterChange)
	}
	return known && left == 0
}

// ascertain refreshes a child, and reports whether no object can be hidden from the pass. There is none of a kind that
// the server does not have.
func (s *set) ascertain(c *child) bool {
	answer, answered := s.refresh(c)
	return answered || meta.IsNoMatchError(answer.Err)
}

// removeAll deletes the objects that may go. It returns how many of them it has not seen gone.
func (s *set) removeAll(objects []object, still func(object) bool, why string, findNeeds func() needs) (left int) {
	slices.SortFunc(objects, func(a, b object) int {
		return cmp.Or(cmp.Compare(b.kind.order, a.kind.order), strings.Compare(a.key().String(), b.key().String()),
			strings.Compare(a.kind.Version, b.kind.Version), strings.Compare(b.GetResourceVersion(), a.GetResourceVersion()))
	})
	var n *needs
	for _, o := range slices.CompactFunc(slices.Clone(objects), func(a, b object) bool { return a.key() == b.key() }) {
		if o.deleting() {
			left++
			continue
		}
		if dataKinds.Has(o.kind.GroupKind()) && (s.request.MayPruneData == nil || !s.request.MayPruneData(o.Object)) {
			s.Problem(o.reference(), ReasonRetained, fmt.Sprintf("%s is kept although %s, since it may hold data", o, why))
			continue
		}
		if o.kind.input && n == nil {
			n = ptr.To(findNeeds())
		}
		if o.kind.input && (n.has(o) || !s.Owner.Deleting() && s.confirmedNeeds().has(o)) {
			s.Requeue(afterUnwatched)
			left++
		} else if !s.remove(o, still, why) {
			left++
		}
	}
	return left
}

// remove deletes one object, and reports whether it was gone already.
func (s *set) remove(o object, still func(object) bool, why string) bool {
	message := fmt.Sprintf("deleted %s, since %s", o, why)
	answer := s.Try(deletion(o, ReasonPruned, message))
	if answer.Verdict == journal.Stale {
		// Most often only its status has changed. It may also have been given away, or replaced.
		latest, reread := s.fetch(o.target(), o.kind)
		switch {
		case reread.Verdict == journal.Missing, latest.exists() && !still(latest):
			return true
		case latest.exists() && latest.GetUID() == o.GetUID() && latest.deleting():
			return false
		case latest.exists() && latest.GetUID() == o.GetUID():
			answer = s.Try(deletion(latest, ReasonPruned, message))
		}
	}
	s.Note(answer)
	switch answer.Verdict {
	case journal.Done:
		s.Event(corev1.EventTypeNormal, answer.Object, answer.Reason, answer.Message)
	case journal.Missing:
		return true
	default:
		s.NotReady(answer.Reason, answer.Message)
	}
	return false
}
