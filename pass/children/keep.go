package children

// This file plans for one child that is wanted.

import (
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

func planChild(r *run, c *child, p *plan.Plan) {
	e, held := c.spec.Entry, whyHeld(r, c)
	if len(c.inputs) > 0 && !completeDesired(c, p) {
		return
	}
	if c.kept != nil {
		c.kept.Plan(p, held, c.confirmed)
		return
	}
	if c.confirmed && !p.Need(e) {
		return
	}
	c.spec.Held = held
	_, immutable := object.Keep(p, &c.spec)
	object.ReportImmutable(p, e, immutable)
}

// completeDesired gives the child's spec what it takes from other objects, and reports whether it could.
func completeDesired(c *child, p *plan.Plan) bool {
	for _, in := range c.inputs {
		if in.child != nil {
			continue
		}
		if p.Basis = append(p.Basis, in.entry); !in.entry.Readable() && !p.Need(in.entry) {
			return false
		}
	}
	switch missing, err := refreshDesired(c); {
	case err != nil:
		p.Block(c.spec.Entry, pass.ReasonRefused, err.Error(), plan.Later)
	case missing != "":
		p.Wait(c.spec.Entry, pass.ReasonWaiting, "it waits for "+missing, plan.Poll)
	default:
		return true
	}
	return false
}

// refreshDesired is the same for a caller that only wants the best that can be had. missing names a value to wait for.
func refreshDesired(c *child) (missing string, err error) {
	switch {
	case len(c.Derived) > 0:
		return derive(c)
	case len(c.inputs) > 0:
		return "", addChecksum(c)
	}
	return "", nil
}

func waveHolder(r *run, c *child) *child {
	if r.holder != nil && r.holder.Wave < c.Wave {
		return r.holder
	}
	return nil
}

// whyHeld says why the child must not be written now, or "".
func whyHeld(r *run, c *child) string {
	if holder := waveHolder(r, c); holder != nil {
		return "it waits for " + holder.spec.Entry.String()
	}
	for _, in := range c.inputs {
		if in.child != nil && in.child != c && mayChange(in.child) {
			return "it waits for " + in.entry.String()
		}
	}
	if c.spec.Entry.Kind.Name == object.Job && !c.spec.Entry.Exists() { // a Job that was renamed must not run beside itself either
		for _, e := range r.view.CachedOfKind(object.Job) {
			if u := unwantedAt(r, e); u != nil && u.isOurs && object.MayHavePods(e) {
				return "it waits for the pods of " + e.String() + " to end"
			}
		}
	}
	return ""
}

// mayChange reports whether a write to the child is outstanding, or the server has not told how it stands.
func mayChange(c *child) bool {
	worst := plan.Worst(c.findings)
	return worst != nil && worst.Severity != plan.Unhealthy && (worst.Severity != plan.Blocked || c.confirmed && !c.spec.Entry.Confirmed)
}
