package ephemeral_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

func BenchmarkNext(b *testing.B) {
	for _, size := range []struct{ volumes, claims int }{{1, 10}, {1, 100_000}, {10, 10}, {10, 100_000}} {
		b.Run(fmt.Sprintf("volumes=%d/claims=%d", size.volumes, size.claims), func(b *testing.B) {
			pod := newPod("db-0")
			claims := make([]*pvc, size.claims)
			for i := range claims {
				claims[i] = &pvc{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("other-", i)}}
			}
			for i := range size.volumes {
				pod.Spec.Volumes = append(pod.Spec.Volumes, ephemeralVolume(fmt.Sprint("v", i)))
				claims[i] = boundClaim("1Gi")
				claims[i].Name = fmt.Sprint("db-0-v", i)
			}
			lookup := lookupIn(claims...)
			var plan ephemeral.Plan
			b.ReportAllocs()
			for b.Loop() {
				plan, _ = ephemeral.Next(pod, lookup)
			}
			require.Len(b, plan.Steps, size.volumes)
			require.Equal(b, ephemeral.ReasonClaimBound, plan.Steps[0].Reason)
		})
	}
}

// BenchmarkCollisions has two volumes a pod, and one collision in every hundred pods.
func BenchmarkCollisions(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("pods=", n), func(b *testing.B) {
			pods := make([]corev1.Pod, n)
			volumes := []corev1.Volume{ephemeralVolume("data"), ephemeralVolume("logs")}
			for i := range pods {
				pods[i] = *newPod(fmt.Sprint("web-", i), volumes...)
				if i%100 == 1 {
					pods[i] = *newPod("web", ephemeralVolume(fmt.Sprint(i-1, "-data")), ephemeralVolume(fmt.Sprint(i, "-logs")))
				}
			}
			var collisions []ephemeral.Collision
			b.ReportAllocs()
			for b.Loop() {
				collisions = ephemeral.Collisions(pods)
			}
			require.Len(b, collisions, n/100)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/pod")
		})
	}
}
