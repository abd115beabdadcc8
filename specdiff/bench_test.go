package specdiff_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// The comparison with peers is in internal/e2e/peers.

func TestAMatchAllocatesNothing(t *testing.T) {
	check := func(t *testing.T, desired, live apiObject) {
		ignore := specdiff.Ignore("spec.replicas")
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			plain, _ := specdiff.Matches(desired, live)
			ignoring, _ := specdiff.Matches(desired, live, ignore)
			if !plain || !ignoring {
				t.Error("they do not match")
			}
		}))
	}
	t.Run("defaults and a sidecar", func(t *testing.T) {
		const app = "{name: app, image: a, ports: [{containerPort: 1}], resources: {limits: {cpu: 1000m}}, livenessProbe: {httpGet: {port: http}}}"
		check(t, typed.of(t, podSpec.parse(t, "containers: ["+app+"]")), typed.of(t, podSpec.stored(t, "dnsPolicy: ClusterFirst, containers: [{name: proxy}, "+app+"]")))
	})
	t.Run("real Deployments", func(t *testing.T) {
		for _, p := range readPairs(t) {
			if p.Desired["kind"] == "Deployment" {
				check(t, typed.of(t, p.Desired), typed.of(t, p.Live))
			}
		}
	})
}

// BenchmarkGrowth runs each hard case at two sizes, one ten times the other.
func BenchmarkGrowth(b *testing.B) {
	cases := []struct {
		name  string
		build func(n int) (desired, live any)
	}{
		{"reversed env", func(n int) (any, any) {
			desired, live := &corev1.Container{}, &corev1.Container{}
			for i := range n {
				desired.Env = append(desired.Env, corev1.EnvVar{Name: "V" + strconv.Itoa(i), Value: "x"})
				live.Env = append(live.Env, corev1.EnvVar{Name: "V" + strconv.Itoa(n-1-i), Value: "x"})
			}
			return desired, live
		}},
		{"reversed tolerations with defaults", func(n int) (any, any) {
			desired, live := &corev1.PodSpec{}, &corev1.PodSpec{}
			for i := range n {
				desired.Tolerations = append(desired.Tolerations, corev1.Toleration{Key: strconv.Itoa(i), Effect: "NoSchedule"})
				live.Tolerations = append(live.Tolerations, corev1.Toleration{Key: strconv.Itoa(n - 1 - i), Effect: "NoSchedule", Operator: "Equal"})
			}
			return desired, live
		}},
		{"ConfigMap of 100 bytes a key", func(n int) (any, any) {
			desired, live := &corev1.ConfigMap{Data: map[string]string{}}, &corev1.ConfigMap{Data: map[string]string{}}
			for i := range n {
				desired.Data[strconv.Itoa(i)], live.Data[strconv.Itoa(i)] = strings.Repeat("x", 100), strings.Repeat("x", 100)
			}
			return desired, live
		}},
	}
	for _, c := range cases {
		for _, n := range []int{1_000, 10_000} {
			b.Run(c.name+"/"+strconv.Itoa(n), func(b *testing.B) {
				desired, live := c.build(n)
				for b.Loop() {
					matches, err := specdiff.Matches(desired, live)
					if !matches {
						require.Fail(b, "they do not match", err)
					}
				}
			})
		}
	}
}
