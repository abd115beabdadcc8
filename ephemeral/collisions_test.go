package ephemeral_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

func TestCollisions(t *testing.T) {
	type pods = []corev1.Pod
	pod := func(name, volume string) corev1.Pod { return *newPod(name, ephemeralVolume(volume)) }
	member := func(name, volume string) corev1.Pod { return *newPod(name, claimVolume(volume, volume+"-"+name)) }
	far := func(p corev1.Pod) corev1.Pod { p.Namespace = "far"; return p }
	for _, tc := range []struct {
		name string
		pods pods
		want []string
	}{
		{"the hyphen is ambiguous", pods{pod("a-b", "c"), pod("a", "b-c"), pod("a", "c")}, []string{"shop/a-b-c [{a b-c} {a-b c}]"}},
		{"three ways", pods{pod("a-b", "c-d"), pod("a-b-c", "d"), pod("a", "b-c-d")}, []string{"shop/a-b-c-d [{a b-c-d} {a-b c-d} {a-b-c d}]"}},
		{"namespaces keep claims apart", pods{pod("a-b", "c"), far(pod("a", "b-c"))}, nil},
		{"sorted by namespace first", pods{pod("a-b", "c"), pod("a", "b-c"), far(pod("x-y", "z")), far(pod("x", "y-z"))},
			[]string{"far/x-y-z [{x y-z} {x-y z}]", "shop/a-b-c [{a b-c} {a-b c}]"}},
		{"a pod and its replacement are one", pods{pod("a", "b"), pod("a", "b")}, nil},
		{"a pod that is listed twice counts once", pods{pod("a-b", "c"), pod("a", "b-c"), pod("a", "b-c")}, []string{"shop/a-b-c [{a b-c} {a-b c}]"}},
		{"pods that have no name yet", pods{pod("", "a-b"), pod("-a", "b")}, nil},
		{"two StatefulSets would share their data", pods{member("petset-0", "alpha-beta"), member("beta-petset-0", "alpha")},
			[]string{"shop/alpha-beta-petset-0 [{beta-petset-0 alpha} {petset-0 alpha-beta}]"}},
		{"an ephemeral volume against a StatefulSet", pods{member("db-0", "data"), pod("data", "db-0")}, []string{"shop/data-db-0 [{data db-0} {db-0 data}]"}},
		{"sharing on purpose", pods{pod("a", "b"), *newPod("c", claimVolume("v", "a-b")), *newPod("d", claimVolume("v", "a-b"))}, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var found []string
			for _, collision := range ephemeral.Collisions(tc.pods) {
				found = append(found, fmt.Sprint(collision.Claim, collision.Volumes))
				assert.Equal(t, ephemeral.ReasonNameCollision, collision.Reason)
			}
			assert.Equal(t, tc.want, found)
		})
	}
}

func TestCollisionsAgreeWithComparingEveryPair(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	name := func() string {
		parts := make([]string, 1+r.IntN(3))
		for i := range parts {
			parts[i] = string(rune('a' + r.IntN(2)))
		}
		return strings.Join(parts, "-")
	}
	for range 200 {
		pods := make([]corev1.Pod, 20)
		for i := range pods {
			pods[i] = *newPod(name(), ephemeralVolume(name()))
		}
		var want, found []string
		for _, a := range pods {
			for _, b := range pods {
				if claim := ephemeral.ClaimNames(&a)[0]; a.Name != b.Name && claim == ephemeral.ClaimNames(&b)[0] {
					want = append(want, claim+" "+a.Name)
				}
			}
		}
		slices.Sort(want)

		collisions := ephemeral.Collisions(pods)
		for _, collision := range collisions {
			for _, volume := range collision.Volumes {
				found = append(found, collision.Claim.Name+" "+volume.Pod)
			}
		}
		require.Equal(t, slices.Compact(want), found)
		r.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
		require.Equal(t, collisions, ephemeral.Collisions(pods))
	}
}
