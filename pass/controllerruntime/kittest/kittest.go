// Package kittest runs a controller's real Reconcile on a passtest.Cluster, under Settle and Explore:
//
//	m := kittest.New(t, c, scheme, options)
//	outcome := c.Settle(m.Reconcile(&AppReconciler{Client: m.Client, Kit: m.Kit}))
//
// Under Explore, call New inside the story.
package kittest

import (
	"cmp"
	"errors"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/simulated"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// modelled is the version of Kubernetes that passtest plays.
const modelled = "1.34"

// A Manager stands in for controller-runtime's.
type Manager struct {
	// Client reads from the cluster's cache, which Explore lets lag, and writes as the operator. It lists by namespace
	// and by labels. What it cannot do is an error around [errors.ErrUnsupported].
	Client client.Client
	// Kit has the cluster's clock.
	Kit *controllerruntime.Kit

	t        testing.TB
	cache    *cache
	owner    schema.GroupVersionKind
	reported []pass.Outcome
}

// New takes the Options that you give to controllerruntime.New. If they are wrong, it fails the test.
func New(t testing.TB, c *passtest.Cluster, scheme *runtime.Scheme, options controllerruntime.Options) *Manager {
	t.Helper()
	m := &Manager{t: t, cache: &cache{cluster: c, scheme: scheme}}
	m.Client = newClient(m.cache, options.Manager, &simulated.Cluster{
		Send: c.Send, Live: m.cache.objects, Now: c.Now, Version: modelled,
		Reported: func(outcome pass.Outcome) { m.reported = append(m.reported, outcome) },
	})
	var err error
	if m.Kit, err = controllerruntime.NewWithClient(m.Client, options); err == nil {
		m.owner, err = m.Client.GroupVersionKindFor(options.Owner)
	}
	if err != nil {
		t.Fatalf("kittest: %v", err)
	}
	return m
}

// Reconcile returns the function for Settle and Until. That reconciles each owner in the cache, and joins the Outcomes
// which the Kit has reported. Their RequeueAfter is the one that the reconciler returns, and a terminal error is not retried.
func (m *Manager) Reconcile(reconciler reconcile.Reconciler) func() (pass.Outcome, error) {
	ctx := log.IntoContext(m.t.Context(), logr.Discard()) // a failing test prints the calls itself
	return func() (pass.Outcome, error) {
		defer m.cache.hold()()
		var outcomes []pass.Outcome
		var retried, terminal error
		for _, owner := range m.cache.ofKind(m.owner) {
			m.reported = nil
			result, err := reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(owner)})
			outcome := pass.Join(m.reported...)
			outcome.RequeueAfter = result.RequeueAfter
			if outcomes = append(outcomes, outcome); errors.Is(err, reconcile.TerminalError(nil)) {
				_, err = pass.Reject(owner, err)
				terminal = errors.Join(terminal, err)
			} else if err != nil {
				retried = errors.Join(retried, retry{err})
			}
		}
		return pass.Join(outcomes...), cmp.Or(retried, terminal)
	}
}

// retry hides pass.ErrInvalid in an error that the reconciler has not made terminal.
type retry struct{ error }

func (r retry) Is(target error) bool { return target != pass.ErrInvalid && errors.Is(r.error, target) }
