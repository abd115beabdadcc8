package children_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
)

// release renders one of two versions of an app. Going from one to the other takes every kind of write.
func (a *app) release(version string) set {
	return set{
		password(),
		{Desired: config("config-" + version)},
		{Desired: config("shared", "data: {a: "+version+"}")},
		{Desired: a.role(version)},
		{Desired: deployment("web", mounting("config-"+version)), RollOnConfigChange: true},
		{Desired: job("migrate", image(version)), Recreate: true},
		{Desired: service("web", "metadata: {labels: {version: "+version+"}}"), Wave: 1},
		{Desired: config("announcement", "data: {a: "+version+"}"), Wave: 1},
	}
}

// The two releases take these writes.
const (
	firstWrites   = 9
	releaseWrites = firstWrites + 10
)

// A history has the cache as it was after each write and each pass.
type history struct {
	*app
	states [][]runtime.Object
	random *rand.Rand
	passes int
}

// lagging makes a pass from each past state, and as many in which each kind lags on its own.
func (h *history) lagging(version string, check func(ready bool)) {
	states := slices.Clone(h.states)
	for range h.states {
		mixed := slices.Clone(h.states[0])
		for kind := range mixed {
			mixed[kind] = h.states[h.random.IntN(len(h.states))][kind]
		}
		states = append(states, mixed)
	}
	for _, state := range states {
		result, err := h.try(state, h.release(version))
		require.NoError(h.t, err)
		require.Empty(h.t, result.Problems)
		h.passes++
		check(result.Ready.Status == metav1.ConditionTrue)
	}
}

func TestACacheMayLagByAnyNumberOfWrites(t *testing.T) {
	h := &history{app: newApp(t), random: rand.New(rand.NewPCG(1, 2))}
	h.states = append(h.states, h.cache())
	h.around = func(call pass.Call, send pass.Send) error {
		before := len(h.written)
		err := send(call)
		if len(h.written) > before {
			h.states = append(h.states, h.cache())
		}
		return err
	}
	h.settle(h.release("a"))
	h.states = append(h.states, h.cache())
	h.lagging("a", func(bool) { require.Len(t, h.written, firstWrites, "a settled set is not written") })

	// The second release begins under a lagging cache, and no pod of it becomes ready.
	unfinished := func(ready bool) {
		require.False(t, ready, "an early Ready")
		require.Zero(t, h.count("Patch Service")+h.count("Patch ConfigMap announcement"), "an early wave")
		require.Zero(t, h.count("Delete ConfigMap"), "a config is pruned under its pods")
	}
	h.lagging("b", unfinished)
	cluster.Await(t, "the first wave is written", func() bool {
		h.run(h.release("b"))
		return h.count("Patch Deployment") > 0 && h.count("Create Job") > 1
	})
	h.lagging("b", unfinished)

	h.settle(h.release("b"))
	h.states = append(h.states, h.cache())
	h.lagging("b", func(bool) {})
	assert.Len(t, h.written, releaseWrites, "nothing wanted is deleted, and nothing is recreated or written twice")

	// On the way back, the cache's copies from the first release look just as desired.
	ready := h.run(h.release("a")).Ready
	h.owner.Object["status"] = map[string]any{"conditions": []any{must(runtime.DefaultUnstructuredConverter.ToUnstructured(&ready))}}
	h.lagging("a", func(ready bool) {
		require.False(t, ready, "an early Ready")
		require.Equal(t, 2, h.count("Patch Service")+h.count("Patch ConfigMap announcement"), "an early wave")
		require.Equal(t, 1, h.count("Delete ConfigMap"), "a config is pruned under its pods")
	})
	delete(h.owner.Object, "status")
	h.settle(h.release("a"))
	assert.Len(t, h.written, releaseWrites+10)
	t.Logf("%d passes from %d states", h.passes, len(h.states))
}
