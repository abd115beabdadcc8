package rollout_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// BenchmarkNext plans for shuffled sets in mid-rollout. If planning grows as n log n, ns/nlogn stays level.
// With "vetoed", nothing is ever chosen, so that every outdated member is ordered and put to the veto.
func BenchmarkNext(b *testing.B) {
	for _, c := range []struct {
		name   string
		mode   rollout.Mode
		vetoed bool
	}{{"ordered", rollout.Ordered, false}, {"parallel", parallel, false}, {"anonymous", anonymous, false}, {"vetoed", anonymous, true}} {
		for _, n := range []int{1_000, 10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", c.name, n), func(b *testing.B) {
				r := request(strategy{Mode: c.mode, MaxUnavailable: amount("25%")}, int32(n), strings.Repeat("A A,inplace A A A,primary A A B B A,toB ", n/10))
				random := rand.New(rand.NewPCG(1, 2))
				for i := range r.Members {
					r.Members[i].FailureDomain = strconv.Itoa(random.IntN(n / 10))
					r.Members[i].Created = longAgo.Add(time.Duration(random.IntN(n)) * time.Second)
				}
				random.Shuffle(n, func(i, j int) { r.Members[i], r.Members[j] = r.Members[j], r.Members[i] })
				r.Veto = func(rollout.Member, rollout.Action, []rollout.Member) string { return choose(c.vetoed, "not now", "") }
				r.Pending = next(b, r).Pending
				b.ReportAllocs()
				for b.Loop() {
					_, err := rollout.Next(r)
					require.NoError(b, err)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(float64(n)*math.Log2(float64(n))), "ns/nlogn")
			})
		}
	}
}
