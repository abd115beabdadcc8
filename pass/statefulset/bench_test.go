package statefulset_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// BenchmarkSettled times a pass that has nothing to do, over a set with one claim for each pod.
func BenchmarkSettled(b *testing.B) {
	for _, replicas := range []int32{10, 100, 1000, 10000} {
		b.Run(fmt.Sprint(replicas), func(b *testing.B) {
			w := newWorld(b)
			w.Desired.Spec.Replicas = ptr.To(replicas)
			w.step()
			r := w.read()
			b.ReportAllocs()
			for b.Loop() {
				result, err := statefulset.Run(r, func(pass.Call) error { return errTimeout })
				if err != nil || result.Ready.Reason != pass.ReasonReady {
					require.FailNow(b, "the set is not settled", "%+v %v", result, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(replicas), "ns/pod")
		})
	}
}
