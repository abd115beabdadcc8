package passtest_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// The target is 20 ms.
func BenchmarkSettleARolloutOfThreePods(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		c := passtest.New(b, shop.Scheme, shop.NewApp(), shop.Class())
		operator, set := running(b, c)
		b.StartTimer()
		operator.Edit(func() { shop.SetImage(&set.Spec.Template, "db:2") })
		require.Equal(b, metav1.ConditionTrue, c.Settle(operator.Reconcile).Ready.Status)
	}
}

// The target is 5 s.
func BenchmarkExploreAResizeWithALargerClaim(b *testing.B) {
	runs := 0
	for b.Loop() {
		passtest.Explore(b, shop.Scheme, func(c *passtest.Cluster) {
			runs++
			operator, set := running(b, c)
			operator.Edit(func() {
				shop.SetCPU(&set.Spec.Template, "2")
				shop.SetStorage(set, "2Gi")
			})
			require.Equal(b, metav1.ConditionTrue, c.Settle(operator.Reconcile).Ready.Status)
		}, shop.NewApp(), shop.Class())
	}
	b.ReportMetric(float64(runs)/float64(b.N), "runs/op")
}
