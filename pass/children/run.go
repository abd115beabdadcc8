package children

import (
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/exec"
	"github.com/reconcilekit/reconcilekit/pass/internal/kept"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// Run makes one pass over an owner's children. If they are settled, it sends nothing. The rules, in order:
//
//  1. Bad input is an error around pass.ErrInvalid, and nothing is sent.
//  2. An object is ours if it has our mark, or if the owner controls it and no other Set or Manager has marked it. So is
//     one without a controller that has the mark of an earlier owner of the same name. Any other object that has a
//     child's name is left alone and reported.
//  3. Wave by wave, a missing child is created and one that differs is patched, as specdiff.MergeInto with Track
//     would change it. One child's failure does not stop its wave. Within a wave, namespaces and CRDs go first,
//     then ConfigMaps, Secrets and ServiceAccounts, and then the others as they are listed.
//  4. What a webhook rewrites is noted on the child, and causes no further write until desired or that value changes.
//  5. A change that the server does not allow is reported and the others are made, unless the child has Recreate.
//  6. Whatever in Live has our mark and is not wanted is deleted, whatever the waves do. What holds data stays, and so
//     does a ConfigMap, Secret or ServiceAccount while one of the owner's workloads may run on it.
//  7. For an owner that is being deleted nothing is created or updated. The children that have no owner reference are
//     deleted, except those that are to outlive it or that hold data, and unless the deletion orphans its dependents.
//
// What a write or a new Ready rests on is read from the server first, so a cache may lag by any amount. For Ready that
// takes the last one: store it in the owner's status.conditions, or hand it in as LastReady.
//
// The Result is valid beside every error. See package pass for which failures are errors.
func Run(request Request, send pass.Send) (Result, error) {
	r, err := open(&request, send)
	if err != nil {
		outcome, err := pass.Reject(request.Owner, err)
		return Result{Outcome: outcome, Children: make([]ChildStatus, len(request.Children))}, err
	}
	result := Result{Children: r.statuses}
	var findings []plan.Finding
	if r.view.Owner.Deleting() {
		findings, result.Finalized = r.finalize()
	} else {
		for _, c := range r.children {
			r.keep(c)
		}
		findings = r.prune()
		if plan.Worst(findings) == nil && r.view.Owner.ReadyIsNews(request.LastReady) && firstUnready(r) == nil {
			for _, c := range r.children {
				r.confirm(c)
			}
		}
	}
	result.Outcome, err = outcomeOf(r, findings)
	return result, err
}

// A run is one pass. Its methods have the executor carry out plans, and decide nothing.
type run struct {
	request *Request
	view    *observe.View
	x       *exec.Executor
	marker  *object.Marker
	plain   object.Policy // of the children that ask for nothing

	children []*child // the wanted ones and those that are being emptied, in the order of writing
	disabled []*child
	listed   []*child // by the index of their entries; the disabled ones too, unless the object is also wanted
	statuses []ChildStatus

	holder    *child // the first of the lowest wave that holds those after it
	confirmed int    // how many of children the waves have had confirmed
	// previewing says that the plans are about the end, when all workloads have been rolled out.
	previewing bool
	foretold   []pass.Change // for the children, in a preview
}

// A child is a Child, and what the pass has learnt of it.
type child struct {
	*Child
	index  int
	spec   object.Spec
	kept   kept.Child // with a Keeper
	inputs []input    // of its checksum or its derived keys

	findings  []plan.Finding
	status    *ChildStatus
	judged    bool // its status is the object's health, and no finding of the pass
	order     int8 // within its wave
	confirmed bool // its findings are to rest on the server's word
}

// childAt returns the child that an entry is listed as, or nil.
func childAt(r *run, e *observe.Entry) *child {
	if e == nil || int(e.Index) >= len(r.listed) {
		return nil
	}
	return r.listed[e.Index]
}

func (r *run) keep(c *child) {
	c.findings = r.x.Run(func(p *plan.Plan) { planChild(r, c, p) }, func() bool { return r.confirmGrounds(c) })
	if holdsWave := judge(r, c); holdsWave && !c.Disabled && (r.holder == nil || c.Wave < r.holder.Wave) {
		r.holder = c
	}
	if c.Disabled && c.status.Ready { // it is about to be pruned
		r.confirm(c)
	}
}

// confirm keeps a child once more, by the server's word, unless that has been done. It reports whether it has now.
func (r *run) confirm(c *child) bool {
	if c.confirmed {
		return false
	}
	c.confirmed = true
	wasReady := c.status.Ready
	if r.keep(c); wasReady && !c.status.Ready {
		lookAgain(c, plan.Soon) // the cache is behind
	}
	return true
}

// confirmGrounds confirms the children that a write of this one rests on, since a cache that lags shows them healthy for
// a state that they have left.
func (r *run) confirmGrounds(c *child) (asked bool) {
	for r.confirmed < len(r.children) && r.children[r.confirmed].Wave < c.Wave && waveHolder(r, c) == nil {
		r.confirmed++
		asked = r.confirm(r.children[r.confirmed-1]) || asked
	}
	for _, in := range c.inputs {
		asked = in.child != nil && in.child != c && r.confirm(in.child) || asked
	}
	return asked
}

func (r *run) prune() []plan.Finding {
	deletesInput := false
	return r.x.Run(func(p *plan.Plan) { deletesInput = planPruning(r, p) }, func() (asked bool) {
		for _, c := range r.children {
			asked = deletesInput && isWorkload(c) && r.confirm(c) || asked
		}
		return asked
	})
}

// finalize deletes the children that the garbage collector cannot find, and reports whether the owner's finalizer may go.
func (r *run) finalize() (findings []plan.Finding, done bool) {
	done = true
	for _, c := range r.children {
		if c.kept != nil { // it may have pods to give an owner
			c.findings = r.x.Run(func(p *plan.Plan) { c.kept.Plan(p, whyOwnerDeleting, false) }, nil)
			worst := plan.Worst(c.findings)
			done = done && worst.Severity != plan.Stale && worst.Severity != plan.Failed && worst.Reason != pass.ReasonUnfinished
		}
		*c.status = waiting(pass.ReasonOwnerDeleting, whyOwnerDeleting)
	}
	findings = r.x.Run(func(p *plan.Plan) { planFinalizing(r, p) }, nil)
	return findings, done && plan.Worst(findings) == nil
}
