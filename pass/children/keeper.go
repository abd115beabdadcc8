package children

// This file hands a child to another pass.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/pass/internal/text"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

const whyBehind = "it was written for a later generation of the owner"

var (
	errHeld   = errors.New("the child must wait for another")
	errBehind = errors.New(whyBehind)
)

func (s *set) delegate(c *child, t title) verdict {
	// A Keeper gets only an object that the owner controls.
	if c.live.exists() && !c.live.deleting() && !s.Owner.Controls(c.live) {
		if v, held := s.held(c); held {
			return v
		}
		merged, err := clone(c.live.Object)
		if err != nil {
			return s.unusable(c, err)
		}
		if answer := s.write(c, t, edit{merged: merged}); answer.Verdict != journal.Done {
			s.Note(answer)
			return c.unanswered(answer)
		}
	}
	var hold verdict
	held := s.Owner.Deleting()
	if !held && s.gate.holder != nil {
		hold, held = s.held(c)
	}
	task, err := s.task(c, held)
	if err != nil {
		return s.unusable(c, err)
	}
	// Only the Keeper knows whether it will write, and a settled set must send nothing. So the server is asked about
	// the lower waves and the inputs at its first write. If they hold it, it has changed nothing, and begins again.
	cleared, stopped, guard := held, false, ownerGuard{set: s, child: c}
	outcome, err := c.Keeper(task, func(call pass.Call) error {
		if !cleared && !stopped && !guard.behind && call.Verb != pass.Get {
			hold, stopped = s.held(c)
			cleared = !stopped
		}
		if stopped {
			return errHeld
		}
		return guard.send(call)
	})
	if stopped {
		task, _ = s.task(c, true) // it has been made once
		outcome, err = c.Keeper(task, guard.send)
	}
	if guard.behind {
		return s.stale(c, whyBehind)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", c, err)
	}
	s.Include(outcome, err)
	ready := outcome.Ready
	ready.Message = text.WithoutProblems(ready.Message) // the set counts them with its own
	switch {
	case err != nil && ready.Status != metav1.ConditionFalse:
		if errors.Is(err, pass.ErrInvalid) {
			return waiting(pass.ReasonInvalidRequest, "its pass refuses it")
		}
		return waiting(pass.ReasonCallFailed, "its pass has failed")
	case stopped, hold.Message != "" && !c.live.exists():
		return hold
	case hold.Message != "" && ready.Status != metav1.ConditionTrue:
		return waiting(pass.ReasonWaiting, fmt.Sprintf("%s (%s)", hold.Message, ready.Message))
	case ready.Status == metav1.ConditionTrue:
		return verdict{Status: health.Status{State: health.Healthy, Reason: ready.Reason, Message: ready.Message}}
	default:
		return waiting(cmp.Or(ready.Reason, health.Progressing.String()), ready.Message)
	}
}

// An ownerGuard stands between a Keeper and the server, and keeps a pass for an older copy of the owner from undoing
// a later one. The cache's mark does not suffice, since a Keeper may write on what it has read from the server.
type ownerGuard struct {
	set    *set
	child  *child
	behind bool
}

func (g *ownerGuard) send(call pass.Call) error {
	if g.behind {
		return errBehind
	}
	s, own := g.set, g.isChild(call)
	if own && call.Verb == pass.Update {
		s.stamp(g.child, call.Object) // the Keeper has the mark that stands, and this write is to renew it
	}
	if err := s.send(call); err != nil || !own || call.Verb != pass.Get {
		return err
	}
	if m := s.markOf(object{call.Object, g.child.kind}); m.set == s.name && s.behind(m) {
		g.behind = true
		return errBehind
	}
	return nil
}

func (g *ownerGuard) isChild(call pass.Call) bool {
	if isnil.Pointer(call.Object) || call.Subresource != "" {
		return false
	}
	gvk, err := identity.Kind(call.Object, g.set.request.Scheme)
	return err == nil && object{call.Object, g.set.kind(gvk)}.key() == g.child.key
}

func (s *set) task(c *child, held bool) (pass.Task, error) {
	desired, err := clone(c.desired)
	if err != nil {
		return pass.Task{}, err
	}
	desired.GetObjectKind().SetGroupVersionKind(c.kind.GroupVersionKind)
	desired.SetNamespace(c.key.namespace)
	s.stamp(c, desired)
	// The generation in a mark that stands is no reason for a write.
	if c.live.exists() {
		if stored := c.live.GetAnnotations()[markAnnotation]; newerMark(stored) || s.markOf(c.live).set == s.name {
			annotate(desired, markAnnotation, stored)
		}
	}
	if s.cache == nil {
		for _, o := range s.live {
			s.cache = append(s.cache, o.Object)
		}
	}
	return pass.Task{
		Owner: s.request.Owner, Scheme: s.request.Scheme, Manager: s.request.Manager, Now: s.request.Now, Cache: slices.Clip(s.cache),
		Desired: desired, Options: slices.Clip(c.Options), Live: c.live.Object, Held: held, Enlist: s.enlist(c),
	}, nil
}
