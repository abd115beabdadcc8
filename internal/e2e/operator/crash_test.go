package operator_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// route is a kind of rollout. to(n) is its nth template, and to(0) the one to begin with.
type route struct {
	name    string
	kubelet bool
	inPlace bool
	shards  int // how many sets share the writes to revert after
}

func (r route) to(n int) func(*spec) {
	return func(s *spec) {
		if cpu(10 + n)(s); !r.inPlace {
			s.Template.Spec.Containers[0].Image = fmt.Sprint("localhost/never-pulled:", n)
		}
	}
}

// TestKilledAfterEveryWrite reverts on a real kubelet only if E2E_LONG is set, since that takes minutes more.
func TestKilledAfterEveryWrite(t *testing.T) {
	c := install(t, cluster.Shared(t))
	routes := []route{{name: "in place", inPlace: true, shards: 1}, {name: "recreating", shards: 1}, {name: "on a kubelet", inPlace: true, kubelet: true}}
	if os.Getenv("E2E_LONG") != "" {
		routes[2].shards = 3
	}
	scenarios := map[string]func(*testing.T){}
	for _, r := range routes {
		for suffix, troubled := range map[string]bool{"": false, ", amid failures": true} {
			scenarios[r.name+", going on"+suffix] = func(t *testing.T) { r.killAtEach(r.begin(t, c, troubled)) }
			for shard := range r.shards {
				scenarios[fmt.Sprint(r.name, ", reverted ", shard, suffix)] = func(t *testing.T) { r.revertAtEach(r.begin(t, c, troubled), shard) }
			}
		}
	}
	together(t, scenarios)
}

// begin returns a set that has rolled out. If it is troubled, its operator's requests fail from then on, and its cache lags.
func (r route) begin(t *testing.T, c *cluster.Cluster, troubled bool) *set {
	s := newOperator(t, c, "").newSet(r.to(0), func(s *spec) {
		if s.Parallel = r.kubelet || troubled; !r.kubelet {
			played(s)
		}
	})
	if troubled {
		s.proxy.inject(flaky())
		s.proxy.lag.Store(int64(100 * time.Millisecond))
		t.Cleanup(func() {
			t.Logf("%d requests failed", s.proxy.counts().faults)
			require.Positive(t, s.proxy.counts().faults)
		})
	}
	return s
}

// killAtEach rolls out with a new process for every write.
func (r route) killAtEach(s *set) {
	s.stop()
	s.edit(r.to(1))
	kills := 0
	for s.runUntilKilled(1) {
		kills++
		require.Less(s.t, kills, 100, "the rollout makes no progress")
	}
	require.Equal(s.t, map[bool]outcome{true: inPlace, false: recreated}[r.inPlace], s.settle())
	require.Greater(s.t, kills, 10)
	s.t.Logf("killed %d times", kills)
}

// revertAtEach kills the operator after its nth write and reverts the template, for each n that is this shard's,
// until a rollout needs fewer.
func (r route) revertAtEach(s *set, shard int) {
	var points []int
	for n, killed := 1+shard, true; killed; n += r.shards {
		require.Less(s.t, n, 100, "the rollout makes no progress")
		s.stop()
		s.edit(r.to(n))
		if killed = s.runUntilKilled(n); killed {
			points = append(points, n)
		}
		s.stop()
		s.edit(r.to(0))
		s.start(0)
		got := s.settle()
		require.LessOrEqual(s.t, got.Worst, 1, "after write %d", n)
		require.True(s.t, !r.inPlace || got.Deleted == nil, "after write %d, %v were deleted", n, got.Deleted)
	}
	require.Greater(s.t, len(points)*r.shards, 9)
	s.t.Logf("killed and reverted after writes %v", points)
}

// runUntilKilled starts a process, and returns false if the set rolls out before its nth write.
func (s *set) runUntilKilled(n int) bool {
	s.start(n)
	cluster.Await(s.t, "the operator is killed or done", func() bool { return s.proxy.counts().killed || rolledOut(s.get()) })
	return s.proxy.counts().killed
}

// flaky fails a fifth of the requests that a reconcile makes: with an error, with a conflict, or with a timeout
// after the server has carried it out.
func flaky() func(*http.Request) fault {
	random := rand.New(rand.NewPCG(1, 2))
	faults := []fault{
		{code: http.StatusInternalServerError, reason: metav1.StatusReasonInternalError, message: "injected error"},
		{code: http.StatusConflict, reason: metav1.StatusReasonConflict, message: "injected conflict"},
		{code: http.StatusGatewayTimeout, reason: metav1.StatusReasonTimeout, message: "injected timeout", sent: true},
	}
	return func(r *http.Request) fault {
		if r.Method == http.MethodGet && !strings.Contains(r.URL.Path, "/podsets/") || random.IntN(5) > 0 {
			return fault{}
		}
		return faults[random.IntN(len(faults))]
	}
}
