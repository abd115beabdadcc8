package passtest

import (
	"github.com/reconcilekit/reconcilekit/pass"
)

// Settle calls reconcile, and lets the cluster act, until nothing more happens. It fails the test if that never comes.
// It returns the last Outcome, which need not be ready.
//
// It calls reconcile at once, and again after each step that changes what the cache shows. Each reconcile that changes
// an object takes a second. When all is at rest it moves the clock: to RequeueAfter, to the retry of an error, or to a
// controller's next deadline. An error around [pass.ErrInvalid] is not retried. It returns when none of these is left,
// or when two hours of them have changed nothing.
//
// The test fails on:
//
//   - A hot loop: an object changes again and again, or a reconcile writes although nothing has changed since one that
//     did not. To see the second, Settle ends with several more reconciles.
//   - A stall: the Outcome is not ready and has no RequeueAfter, and yet a reconcile two hours later gets further.
//   - An error that retries do not cure.
func (c *Cluster) Settle(reconcile func() (pass.Outcome, error)) pass.Outcome {
	c.t.Helper()
	return c.drive(reconcile, nil)
}

// Until is [Cluster.Settle] that returns as soon as reached is true, so that a test can act in the middle of a rollout.
// It asks before each step and each reconcile, and fails the test if the cluster comes to rest first.
func (c *Cluster) Until(reconcile func() (pass.Outcome, error), reached func() bool) pass.Outcome {
	c.t.Helper()
	return c.drive(reconcile, reached)
}

func (c *Cluster) drive(reconcile func() (pass.Outcome, error), reached func() bool) pass.Outcome {
	c.t.Helper()
	if c.queue != nil {
		c.fail("Settle and Until cannot be called while one of them runs")
		return pass.Outcome{}
	}
	q := newQueue(c, reconcile)
	c.queue = q
	defer func() { c.queue = nil }()
	if lag := c.disturbance.lag; !lag.Kind.Empty() {
		c.cache.StartLag(lag)
	}
	if failure := q.run(reached); failure != "" {
		c.fail("%s", failure)
	}
	return q.outcome
}
