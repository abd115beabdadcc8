package statefulset

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

// Run takes the set as far towards r.Desired as it can go now. Call it on every reconcile, and again after
// Result.RequeueAfter. It may be cut short after any write.
//
// While the cache shows nothing to do, it sends nothing. Otherwise it first reads the set and its record from the
// server, so that no write rests on an old copy of either.
func Run(r Request, send pass.Send) (Result, error) { return runAs(&r, child{}, send) }

func runAs(r *Request, as child, send pass.Send) (Result, error) {
	if send != nil {
		// The first attempt decides from the cache alone, and stands if it has no call to make.
		p, err := begin(r, as, nil)
		if err != nil {
			return reject(r, err)
		}
		if p.reconcile(); !p.wantsServer {
			return p.result()
		}
	}
	p, err := begin(r, as, &send)
	if err != nil {
		return reject(r, err)
	}
	if p.refresh() {
		p.reconcile()
	} else {
		p.count()
	}
	return p.result()
}

func reject(r *Request, cause error) (Result, error) {
	outcome, err := pass.Reject(r.Owner, cause)
	return Result{Outcome: outcome}, err
}

// run is the state of one attempt.
type run struct {
	*Request
	child
	journal *journal.Journal
	desired *appsv1.StatefulSet

	cacheOnly, wantsServer bool

	live   *appsv1.StatefulSet        // nil if there is none
	whole  *unstructured.Unstructured // live as the server gave it, with the fields that k8s.io/api lacks
	record record
	pods   []member

	templates map[string]template
	counts    Counts
	summary   string // the message of a Ready that is True
}

var errCacheOnly = errors.New("this attempt makes no call")

// begin starts an attempt. One without a send makes no call.
func begin(r *Request, as child, send *pass.Send) (*run, error) {
	p := &run{Request: r, child: as, live: r.Live, cacheOnly: send == nil, templates: map[string]template{}}
	through := func(pass.Call) error {
		p.wantsServer = true
		return errCacheOnly
	}
	if send != nil {
		through = *send
	}
	var err error
	if p.journal, err = journal.Open(r.Owner, r.Scheme, r.Manager, through); err != nil {
		return nil, err
	}
	if p.desired, err = r.prepare(p.journal.Owner); err != nil {
		return nil, err
	}
	p.record = p.readRecord(p.cachedRevision(recordName(p.desired.Name)))
	p.pods = p.members()
	return p, nil
}

// offline reports whether this attempt has only the cache, and if so asks for one that has the server.
func (p *run) offline() bool {
	p.wantsServer = true
	return p.cacheOnly
}

// refresh reads the record and the set from the server.
func (p *run) refresh() bool {
	stored := p.revisionTarget(recordName(p.desired.Name))
	switch p.get(stored, "The record says what an earlier pass has begun.") {
	case found:
		p.record = p.readRecord(stored)
	case absent:
		p.record = record{}
	case failed:
		return false
	case unanswered:
	}

	whole := p.setTarget()
	var err error
	switch p.get(whole, "No write is to rest on an old copy of the set.") {
	case found:
		err = p.setLive(whole)
	case absent:
		p.live = nil
	case failed:
		return false
	case unanswered:
		if p.live != nil {
			p.whole, err = asUnstructured(p.live)
		}
	}
	p.journal.Fail(err)
	p.pods = p.members()
	return err == nil
}

func (p *run) reconcile() {
	if !p.advance() {
		p.count()
	}
}

// advance is one pass, in order. It reports whether it came as far as the pods.
func (p *run) advance() bool {
	switch {
	case (p.live == nil || p.record.Replacement != nil || p.journal.Owner.Deleting()) && p.offline():
		return true
	case p.live != nil && !p.isOurs():
		p.pods = nil
		return false
	case p.journal.Owner.Deleting():
		leavesPods := slices.Contains(p.Owner.GetFinalizers(), metav1.FinalizerOrphanDependents)
		if p.record.Replacement != nil && (p.live == nil || p.live.DeletionTimestamp != nil) && !leavesPods {
			p.anchorPods(released)
		}
		p.journal.NotReady(pass.ReasonOwnerDeleting, "The owner is being deleted.")
		return false
	case p.live != nil && !p.journal.Owner.Controls(p.live) && !p.mayAdopt():
		return false
	case p.record.Replacement != nil && !p.replace():
		return false
	case p.live == nil:
		p.create()
		return false
	case p.live.DeletionTimestamp != nil:
		p.wait(ReasonTerminating, "StatefulSet "+p.live.Name+" is being deleted.")
		return false
	}
	kept := p.keep()
	sizes := p.growClaims()
	if !p.recordIsUsable() {
		return false
	}
	if kept && len(sizes) > 0 && p.record.Replacement == nil && !p.beginReplacement(sizes) {
		return false
	}
	if p.record.Replacement == nil && p.removeAnchors() {
		p.replacing("its pods have been adopted") // and the cache's copies are too old to patch
		return false
	}
	planned := p.roll(!kept)
	if p.journal.ReadySoFar() {
		p.readUnseenClaims()
	}
	return planned
}

func (p *run) isOurs() bool {
	controller := metav1.GetControllerOfNoCopy(p.live)
	switch {
	case p.journal.Owner.Is(controller), controller == nil && p.Adopt:
		return true
	case controller == nil:
		p.problem(p.setReference(), pass.ReasonNotOurs, "StatefulSet "+p.live.Name+" exists without a controller, and is left alone.")
	default:
		p.problem(p.setReference(), pass.ReasonNotOurs, "StatefulSet "+p.live.Name+" belongs to "+controller.Kind+" "+controller.Name+", and is left alone.")
	}
	p.journal.Requeue(journal.AfterRefusal)
	return false
}

func (p *run) mayAdopt() bool {
	answer := p.journal.ConfirmOwner()
	p.journal.Note(answer)
	return p.needed(answer) == journal.Done
}

func (p *run) result() (Result, error) {
	outcome, err := p.journal.Close(p.summary)
	return Result{Outcome: outcome, Counts: p.counts}, err
}

// wait says what the pass is waiting for.
func (p *run) wait(reason, message string) {
	p.journal.NotReady(reason, message)
	p.journal.Requeue(roll.Poll)
}

// problem reports what keeps the set from being ready until a person acts.
func (p *run) problem(object corev1.ObjectReference, reason, message string) {
	p.journal.Problem(object, reason, message)
	p.journal.NotReady(reason, message)
}

func (p *run) setReference() corev1.ObjectReference {
	if p.live == nil {
		return identity.Reference(setKind, p.desired)
	}
	return identity.Reference(setKind, p.live)
}
