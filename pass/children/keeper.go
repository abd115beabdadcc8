package children

// This file hands a child to another pass.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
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
	task, err := s.task(c)
	if err != nil {
		return s.unusable(c, err)
	}
	// Whether the Keeper will write is not known, and a settled set must send nothing. So the server is asked
	// about the lower waves and the inputs only when the object is about to be given something new.
	hold := waiting(ReasonWaiting, "")
	if s.Owner.Deleting() {
		task.Held = true
	} else if s.gate.holder != nil || !s.keptAsDesired(c) {
		hold, task.Held = s.held(c)
	}
	outcome, err := c.Keeper(task, s.send)
	if err != nil {
		err = fmt.Errorf("%s: %w", c, err)
	}
	s.Include(outcome, err)
	switch ready := outcome.Ready; {
	case err != nil && ready.Status != metav1.ConditionFalse:
		if errors.Is(err, pass.ErrInvalid) {
			return waiting(pass.ReasonInvalidRequest, "its pass refuses it")
		}
		return waiting(pass.ReasonCallFailed, "its pass has failed")
	case task.Held && hold.Message != "" && !s.keptAsDesired(c):
		return hold
	case ready.Status == metav1.ConditionTrue:
		return verdict{Status: health.Status{State: health.Healthy, Reason: ready.Reason, Message: ready.Message}}
	default:
		return waiting(cmp.Or(ready.Reason, health.Progressing.String()), ready.Message)
	}
}

// keptAsDesired reports whether the object has what desired sets. A Keeper may store some of that in its own way,
// so its update strategy does not count.
func (s *set) keptAsDesired(c *child) bool {
	if !c.live.exists() {
		return false
	}
	diff, err := specdiff.Compare(c.desired, c.live.Object, append(slices.Clone(c.Options), ownAnnotations, ownReferences)...)
	return err == nil && !slices.ContainsFunc(diff, func(change specdiff.Change) bool {
		return !strings.HasPrefix(string(change.Path), "spec.updateStrategy")
	})
}

func (s *set) task(c *child) (pass.Task, error) {
	desired, err := clone(c.desired)
	if err != nil {
		return pass.Task{}, err
	}
	desired.GetObjectKind().SetGroupVersionKind(c.kind.GroupVersionKind)
	desired.SetNamespace(c.key.namespace)
	s.stamp(c, desired)
	// The generation in a mark that stands is no reason for a write.
	if c.live.exists() {
		if text := c.live.GetAnnotations()[markAnnotation]; newerMark(text) || s.markOf(c.live).set == s.name {
			annotate(desired, markAnnotation, text)
		}
	}
	if s.cache == nil {
		for _, o := range s.live {
			s.cache = append(s.cache, o.Object)
		}
	}
	return pass.Task{
		Owner: s.request.Owner, Scheme: s.request.Scheme, Manager: s.request.Manager, Now: s.request.Now, Cache: slices.Clip(s.cache),
		Desired: desired, Options: slices.Clip(c.Options), Live: c.live.Object, Enlist: s.enlist(c),
	}, nil
}
