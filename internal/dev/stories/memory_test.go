package stories

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// inMemory is the Cluster that passtest plays.
type inMemory struct {
	*passtest.Cluster
	t          testing.TB
	namespaces int
}

func newInMemory(t testing.TB, objects ...pass.Object) *inMemory {
	return &inMemory{Cluster: passtest.New(t, scheme, objects...), t: t}
}

func (c *inMemory) Namespace() string {
	c.namespaces++
	return fmt.Sprint("shop", c.namespaces)
}

func (c *inMemory) Objects() []pass.Object { return passtest.List[pass.Object](c.Cluster) }

func (c *inMemory) Settle(reconcile Reconcile, done func() bool) {
	c.t.Helper()
	c.Cluster.Settle(reconcile)
	require.True(c.t, done(), "the cluster has come to rest otherwise")
}

func (c *inMemory) Until(reconcile Reconcile, reached func() bool) {
	c.t.Helper()
	c.Cluster.Until(reconcile, reached)
}

func (c *inMemory) Await(reached func() bool) {
	c.t.Helper()
	for !reached() {
		require.True(c.t, c.Step(), "the controllers have come to rest otherwise")
	}
}

func (c *inMemory) Rest() {
	for steps := 0; c.Step(); steps++ {
		require.Less(c.t, steps, 1000, "the controllers never come to rest")
	}
}

func creates(r passtest.Request) bool { return r.Verb == pass.Create || r.Verb == pass.TryCreate }

func updates(r passtest.Request) bool {
	return (r.Verb == pass.Update || r.Verb == pass.Patch) && r.Subresource == ""
}

func (c *inMemory) Mutate(webhook Webhook) func() {
	return c.Hook(func(r passtest.Request) error {
		if kind := kindOf(r.Object); (kind == setKind || kind == "Deployment") && (creates(r) || webhook.OnUpdate && updates(r)) {
			webhook.Mutate(TemplateOf(r.Object))
		}
		return nil
	})
}

func (c *inMemory) Validate(policy Policy) func() {
	const denial = "ValidatingAdmissionPolicy 'policy' with binding 'policy' denied request: failed expression"
	return c.Hook(func(r passtest.Request) error {
		judged := policy.OnUpdate && updates(r) || !policy.OnUpdate && creates(r)
		if !judged || kindOf(r.Object) != policy.Kind || policy.Allows(r.Object) {
			return nil
		}
		err := apierrors.NewForbidden(schema.GroupResource{Resource: policy.Resource}, r.Object.GetName(), errors.New(denial))
		err.ErrStatus.Reason, err.ErrStatus.Code = metav1.StatusReasonInvalid, http.StatusUnprocessableEntity
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Message: denial}}
		return err
	})
}
