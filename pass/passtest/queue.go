package passtest

import (
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/cache"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/trace"
)

const (
	// patience is how long nothing has to change for the cluster to be at rest.
	patience = 2 * time.Hour
	// punctualPolls come when they are due. Later ones come ever later, so that patience takes few of them.
	punctualPolls = 32
	// resyncs end a Settle. A map of three keys has the same order in all of them about once in a thousand times.
	resyncs = 24

	// quickRetries after a lost answer come between any two steps even for a slow operator, since a retry is at most
	// risk while the controllers are still acting on the call.
	quickRetries = 3

	// An object may change this often, and more often for each pod, before that is a hot loop.
	changesAllowed, changesPerPod = 60, 20
	// totalFactor times as many changes are allowed to all objects together.
	totalFactor = 100
)

// A queue plays the operator's work queue for one Settle or Until.
type queue struct {
	cluster   *Cluster
	reconcile func() (pass.Outcome, error)
	from      int // the first of the trace's entries that is this queue's

	outcome pass.Outcome
	err     error
	seen    int       // the cache's Events at the start of the last reconcile
	due     time.Time // of the next reconcile that needs no event, or zero
	stopped bool      // the operator is down until the cluster is at rest
	probing bool      // the reconcile is the test's own, and Explore leaves it alone

	reads  map[read]bool
	latest int // the number of the last call, or 0 if Explore does not disturb it

	lastChange time.Time
	polls      int // since then

	changes            map[apiserver.Key]int
	most, total, wrote int // changes to one object, to all, and by the operator
	pods               int // the most that there have been
}

// A read is a Get or a dry run that the operator has made.
type read struct {
	key    apiserver.Key
	verb   pass.Verb
	reason string
}

func newQueue(c *Cluster, reconcile func() (pass.Outcome, error)) *queue {
	return &queue{cluster: c, reconcile: reconcile, from: len(c.trace.Entries), seen: -1, lastChange: c.Now(), changes: map[apiserver.Key]int{}, reads: map[read]bool{}}
}

// run returns why the test fails, or "".
func (q *queue) run(reached func() bool) string {
	c := q.cluster
	ends := func() bool { return c.failed || reached != nil && reached() }
	for !ends() {
		if q.isWoken() && (reached != nil || !q.isSlow() || !c.Step()) {
			if q.call(); ends() {
				break
			}
			if q.latest > 0 && reached == nil && q.isSlow() {
				c.calls[q.latest-1].thenRests = true
			}
		}
		allowed := changesAllowed + changesPerPod*q.pods
		switch {
		case q.most > allowed || q.total > totalFactor*allowed:
			return "hot loop: the cluster never comes to rest. These keep changing:" + q.churn(q.from)
		case c.Step(), q.isWoken(), q.wait():
		case reached != nil:
			return "the cluster has come to rest, and what Until waits for has not happened"
		default:
			return q.judge()
		}
	}
	return ""
}

func (q *queue) isSlow() bool { return q.cluster.disturbance.slow && q.cluster.recovery == 0 }

func (q *queue) isWoken() bool {
	return !q.stopped && (q.seen != q.cluster.cache.Events || !q.due.IsZero() && !q.due.After(q.cluster.Now()))
}

// call runs one reconcile, and reports whether it has changed an object.
func (q *queue) call() bool {
	c, wrote := q.cluster, q.wrote
	q.seen, q.latest = c.cache.Events, 0
	c.recovery = max(c.recovery-1, 0)
	missed := c.cache.Missed()
	q.outcome, q.err = q.reconcile()
	c.note(trace.Entry{Note: describe(q.outcome, q.err), Missed: missed})
	if q.wrote > wrote {
		c.Advance(time.Second) // so that a timestamp in what it writes is another the next time
	}
	switch q.due = (time.Time{}); {
	case errors.Is(q.err, pass.ErrInvalid):
	case q.err != nil:
		q.due = c.Now().Add(time.Second)
	case q.outcome.RequeueAfter > 0:
		q.due = c.Now().Add(q.outcome.RequeueAfter)
	}
	return q.wrote > wrote
}

func describe(outcome pass.Outcome, err error) string {
	text := "the reconcile ends"
	if ready := outcome.Ready; ready.Status != "" {
		text += fmt.Sprintf(" with Ready %s (%s): %s", ready.Status, ready.Reason, ready.Message)
	}
	if err != nil {
		text += " Error: " + err.Error()
	}
	return text
}

// observe counts a change.
func (q *queue) observe(user string, change apiserver.Change) {
	if !cache.Wakes(change.Key.Kind) {
		return
	}
	q.lastChange, q.polls = q.cluster.Now(), 0
	q.changes[change.Key]++
	q.most, q.total = max(q.most, q.changes[change.Key]), q.total+1
	if user == Operator {
		q.wrote++
	}
	if change.Key.Kind.Kind == "Pod" {
		// A loop that leaves ever more pods behind must not raise its own allowance without end.
		const most = 1000
		q.pods = min(max(q.pods, len(q.cluster.server.OfKind(change.Key.Kind))), most)
	}
}

// wait does what comes next for a cluster at rest, and reports whether there was anything.
func (q *queue) wait() bool {
	c := q.cluster
	if q.stopped {
		q.stopped, q.seen = false, -1
		c.note(trace.Entry{Note: "the operator starts again"})
		return true
	}
	caughtUp, lags := c.cache.Lags()
	quiet := c.Now().Sub(q.lastChange)
	if q.polls++; !q.due.IsZero() && (lags || q.polls > punctualPolls) && q.due.Before(c.Now().Add(quiet)) {
		q.due = c.Now().Add(quiet)
	}
	next, limit := q.due, q.lastChange.Add(patience)
	if quiet >= patience || q.outcome.Ready.Status == metav1.ConditionTrue && q.err == nil && next.After(limit) {
		next = time.Time{}
	}
	if alarm := c.controllers.Alarm(); !alarm.IsZero() && !alarm.After(limit) && (next.IsZero() || alarm.Before(next)) {
		next = alarm
	}
	switch {
	case lags && (next.IsZero() || next.After(caughtUp)):
		c.cache.Deliver()
		q.lastChange, q.polls = c.Now(), 0
	case next.IsZero():
		return false
	default:
		c.Advance(next.Sub(c.Now()))
	}
	return true
}

// judge returns what is wrong with a cluster that has come to rest, or "".
func (q *queue) judge() string {
	c, from := q.cluster, len(q.cluster.trace.Entries)
	if q.err != nil && !errors.Is(q.err, pass.ErrInvalid) {
		return "the reconcile fails however often it is retried: " + c.trace.Secrets().Hide(q.err.Error())
	}
	q.probing = true
	for i := q.polls; i <= resyncs && c.disturbance.name == ""; i++ {
		if q.call() {
			return "hot loop: a reconcile writes although nothing has changed since one that did not. " +
				"Does it render the same each time, or is a list in the order of a map?" + q.churn(from)
		}
	}
	if q.outcome.Ready.Status == metav1.ConditionTrue || q.err != nil {
		return ""
	}
	if object := unattended(&c.server.Store); object != nil {
		return fmt.Sprintf("Ready is not True, and passtest does not model the controller of %s. Write its status with Edit.", apiserver.KeyOf(object))
	}
	if !q.due.IsZero() || len(c.cache.Missed()) > 0 {
		return ""
	}
	before := describe(q.outcome, nil)
	c.Advance(patience)
	c.note(trace.Entry{Note: "nothing asks for another reconcile; the test makes one"})
	if q.call() || q.outcome.Ready.Status == metav1.ConditionTrue {
		return fmt.Sprintf("stall: %s\nIt has no RequeueAfter and no watch event is to come, yet a reconcile %s later gets further. "+
			"Is the pass's RequeueAfter dropped?%s", c.trace.Secrets().Hide(before), patience, q.churn(from))
	}
	return ""
}

// unattended returns a workload that waits for a controller which the cluster lacks, or nil.
func unattended(store *apiserver.Store) pass.Object {
	for _, set := range apiserver.List[*appsv1.DaemonSet](store, "") {
		if set.Status.ObservedGeneration == 0 {
			return set
		}
	}
	for _, controller := range apiserver.List[*corev1.ReplicationController](store, "") {
		if controller.Status.ObservedGeneration == 0 {
			return controller
		}
	}
	return nil
}

// churn blames the operator if it has written at all often, since the controllers only follow it.
func (q *queue) churn(from int) string {
	return q.cluster.trace.Churn(from, func(user string) bool { return user == Operator || !q.probing && q.wrote*totalFactor < q.total })
}

var errStopped = errors.New("passtest: the operator has stopped")

// send makes one of the operator's calls, with the disturbance that Explore has chosen for it.
func (q *queue) send(call pass.Call) error {
	c := q.cluster
	if q.stopped {
		return errStopped
	}
	q.latest = 0
	target, err := c.encode(pass.Get, call.Object)
	if err != nil {
		return err
	}
	request := Request{Call: call}
	request.Object = target
	// A pass makes the same reads again and again, and only the first of each is worth a run.
	read := read{apiserver.KeyOf(target), call.Verb, call.Reason}
	if q.probing || !request.Writes() && q.reads[read] {
		return c.send(apiserver.Request{Call: call, User: Operator})
	}
	q.reads[read] = true
	c.calls = append(c.calls, attempt{Request: request})
	q.latest = len(c.calls)
	switch len(c.calls) {
	case c.disturbance.stopAfter:
		err = c.send(apiserver.Request{Call: call, User: Operator})
		q.stopped = true
		c.note(trace.Entry{Note: "the operator stops", Mark: true})
		return err
	case c.disturbance.loseAnswer:
		call.Object = apiserver.Copy(call.Object)
		_ = c.send(apiserver.Request{Call: call, User: Operator}) // this is the answer that is lost
		c.recovery = quickRetries
		c.note(trace.Entry{Note: "the answer is lost", Mark: true})
		return apierrors.NewTimeoutError("passtest has lost the answer", 0)
	}
	return c.send(apiserver.Request{Call: call, User: Operator})
}
