package children_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

// The fake client gives objects no UID, no generation and no defaults, and runs no controller.
func TestOnTheFakeClient(t *testing.T) {
	a := &app{Cluster: &cluster.Cluster{Client: fake.NewClientBuilder().Build()}, t: t, namespace: "ns"}
	a.operator = a.Client
	a.request = children.Request{Scheme: scheme.Scheme, Manager: "op"}
	own := func(name string) { a.owner = a.newOwner(name) }
	writes := func(all set, want ...string) children.Result {
		t.Helper()
		a.written = nil
		result := a.run(all)
		require.Equal(t, want, a.written)
		return result
	}
	own("other")
	writes(of(config("theirs")), "Create ConfigMap theirs")
	own("owner")
	assert.Equal(t, pass.ReasonNotOurs, writes(of(config("theirs"))).Ready.Reason)

	writes(a.release("a"), "Create Secret admin", "Create ConfigMap config-a", "Create ConfigMap shared",
		"Create ClusterRole ns-a", "Create Deployment web", "Create Job migrate")
	writes(a.release("a"))
	stale := a.cache()
	writes(a.release("b"), "Create ConfigMap config-b", "Patch ConfigMap shared", "Create ClusterRole ns-b",
		"Patch Deployment web", "Delete Job migrate", "Create Job migrate", "Delete ClusterRole ns-a")
	_, err := a.try(stale, a.release("b"))
	require.NoError(t, err)
	assert.Equal(t, 1, a.count("Delete Job"))
	writes(a.release("b"))
	assert.Nil(t, a.get(config("config-a")))
	assert.Equal(t, "True", string(writes(set{password()}, "Delete ClusterRole ns-b", "Delete Deployment web", "Delete Job migrate", "Delete ConfigMap shared").Ready.Status))
}
