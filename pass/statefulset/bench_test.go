package statefulset_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// BenchmarkSettled times a pass that has nothing to do, over a set with one claim for each pod.
func BenchmarkSettled(b *testing.B) {
	for _, replicas := range []int32{10, 100, 1000, 10000} {
		b.Run(fmt.Sprint(replicas), func(b *testing.B) {
			w := newWorld(b)
			w.start()
			r := scaledTo(w.read(), replicas)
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

// scaledTo makes a settled set larger by copying its first pod and claim, which is quicker than having them created.
func scaledTo(r statefulset.Request, replicas int32) statefulset.Request {
	r.Desired.Spec.Replicas, r.Live.Spec.Replicas = ptr.To(replicas), ptr.To(replicas)
	status := &r.Live.Status
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas, status.CurrentReplicas, status.UpdatedReplicas = replicas, replicas, replicas, replicas, replicas
	for ordinal := len(r.Pods); ordinal < int(replicas); ordinal++ {
		pod, claim := r.Pods[0].DeepCopy(), r.Claims[0].DeepCopy()
		pod.Name, claim.Name = fmt.Sprint("db-", ordinal), fmt.Sprint("data-db-", ordinal)
		pod.UID, claim.UID = types.UID(pod.Name), types.UID(claim.Name)
		r.Pods, r.Claims = append(r.Pods, *pod), append(r.Claims, *claim)
	}
	return r
}
