package capacity_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/capacity"
)

// reading is what a real kubelet made of a configuration, recorded with internal/e2e/lab.
type reading struct {
	Name, Config, DropIn, Refused     string
	Flags                             []string
	Advertised, Capacity, Allocatable corev1.ResourceList
}

func readings(tb testing.TB) []reading {
	var all []reading
	for _, name := range []string{"testdata/kubelet-readings.jsonl", "testdata/kubelet-edge-readings.jsonl"} {
		data, err := os.ReadFile(name)
		require.NoError(tb, err)
		for line := range bytes.Lines(data) {
			var r reading
			require.NoError(tb, json.Unmarshal(line, &r))
			all = append(all, r)
		}
	}
	return all
}

// refusals has the field to blame for each configuration that the kubelet refused.
var refusals = map[string]struct {
	field    string
	tooSmall bool
}{
	"over-reserved":             {"kubeReserved[memory]", true},
	"over-reserved-disk":        {"kubeReserved[ephemeral-storage]", true},
	"offline-cpu":               {"reservedSystemCPUs", true},
	"unknown-reserved-resource": {"kubeReserved[nvidia.com/gpu]", false},
	"reserved-cpus-with-cgroup": {"reservedSystemCPUs", false},
	"zero-threshold":            {"evictionHard[memory.available]", false},
	"empty-value":               {"evictionHard[memory.available]", false},
	"null-value":                {"config.kubeReserved[memory]", false},
	"negative-pods":             {"maxPods", false},
}

func TestRealKubeletReadings(t *testing.T) {
	for _, r := range readings(t) {
		t.Run(r.Name, func(t *testing.T) {
			k, err := parse(r.Config, []string{r.DropIn}, r.Flags)
			if r.Refused != "" {
				if err == nil {
					_, err = capacity.Allocatable(r.Advertised, k)
				}
				requireField(t, refusals[r.Name].field, err)
				require.Equal(t, refusals[r.Name].tooSmall, errors.Is(err, capacity.ErrOverReserved))
				return
			}
			require.NoError(t, err)

			// The limit on pods must follow from the configuration too.
			hardware := r.Capacity.DeepCopy()
			delete(hardware, corev1.ResourcePods)
			got, err := capacity.Allocatable(hardware, k)
			require.NoError(t, err)
			requireList(t, r.Allocatable, got)

			node := readyNode(r.Capacity)
			node.Status.Allocatable = r.Allocatable
			m := capacity.Machine{Type: r.Name, Advertised: r.Advertised}
			m.Advertised["hugepages-2Mi"] = r.Capacity["hugepages-2Mi"]
			c := calculator(t)
			if cold, err := c.Predict(m, k); !errors.Is(err, capacity.ErrOverReserved) {
				drift, err := c.CheckDrift(node, cold, k)
				require.NoError(t, err)
				require.Equal(t, capacity.ReasonUnderstated, drift.Reason, drift.Message)
			}

			_, err = c.Observe(node, m, noon)
			require.NoError(t, err)
			warm := predict(t, c, m, k)
			requireList(t, r.Capacity, warm.Capacity)
			requireList(t, r.Allocatable, warm.Allocatable)
		})
	}
}
