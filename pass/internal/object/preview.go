package object

import (
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// A Forecast is what keeping an object to the end would do to it.
type Forecast struct {
	// Change has no Action if the object stays as it is.
	Change pass.Change
	// Object is what it would be then, as far as that is known without the server.
	Object pass.Object
	// Immutable are the changes that it would not get.
	Immutable specdiff.Diff
	// ChangesPods says that a workload's pod template would change.
	ChangesPods bool
}

// Preview plans only reads and dry runs. It is nil until those have been answered, and if the object is not ours.
func Preview(p *plan.Plan, s *Spec) *Forecast {
	e := s.Entry
	if !p.Need(e) || e.Exists() && !MayWrite(p, s) {
		return nil
	}
	f := &Forecast{Change: pass.Change{Object: e.Reference()}}
	if !e.Exists() || e.Deleting() {
		f.Change.Action = pass.WouldCreate
		return withTrial(p, s, f)
	}
	edit, err := NewEdit(s)
	if err != nil {
		p.Block(e, pass.ReasonRefused, whyUnusable+err.Error(), 0)
		return nil
	}
	f.Object, f.Immutable, f.ChangesPods, f.Change.Fields = edit.Merged, edit.Immutable, edit.ChangesPods(s), Paths(edit.Changes)
	switch o := ownershipOf(s); {
	case len(edit.Immutable) > 0 && MayRecreate(s) && !isFromDesired(s):
		f.Change.Action, f.Change.Fields, f.Immutable = pass.WouldRecreate, append(Paths(edit.Immutable), f.Change.Fields...), nil
		return withTrial(p, s, f)
	case o.adopting:
		f.Change.Action, f.Change.Reason = pass.WouldChange, "it is taken over"
	case len(f.Change.Fields) > 0:
		f.Change.Action = pass.WouldChange
	case len(edit.Changes) > 0 || !o.marked || !isStamped(s, edit.rewritten):
		f.Change.Action, f.Change.Reason = pass.WouldChange, "only the operator's own notes on it"
	}
	if len(f.Change.Fields) > 0 && len(edit.rewritten) > 0 {
		f.Change.Uncertain = "admission rewrites " + Summary(edit.rewritten)
	}
	return f
}

// withTrial completes the forecast for an object that would be created.
func withTrial(p *plan.Plan, s *Spec, f *Forecast) *Forecast {
	trial := tryAnew(p, s)
	if trial == nil {
		return nil
	}
	if trial.Verdict == observe.Failed {
		p.Report(s.Entry, trial)
	} else if !trial.WouldCreate() { // what refuses it may be gone by then, as the lack of a namespace that an earlier wave makes
		f.Change.Uncertain = "admission: in a dry run " + trial.Message
	}
	f.Object, _ = Body(s) // the dry run has had it
	return f
}
