package capacity_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/capacity"
)

func TestKubeletSurvivesStorage(t *testing.T) {
	for _, tc := range []struct {
		name, json string
		kubelet    capacity.Kubelet
	}{
		{"unset thresholds are the defaults", `{}`, capacity.Kubelet{}},
		{"empty thresholds are none", `{"evictionHard":{}}`, capacity.Kubelet{EvictionHard: pairs{}}},
		{"keys are the kubelet's own",
			`{"kubeReserved":{"cpu":"1"},"systemReserved":{"pid":"9"},"evictionHard":{"pid.available":"1%"},"mergeDefaultEvictionSettings":true,
			"reservedSystemCPUs":"0","maxPods":3,"podsPerCore":2,"localStorageCapacityIsolation":false}`,
			capacity.Kubelet{
				KubeReserved: pairs{"cpu": "1"}, SystemReserved: pairs{"pid": "9"}, EvictionHard: pairs{"pid.available": "1%"},
				MergeDefaultEvictionSettings: true, ReservedSystemCPUs: "0", MaxPods: 3, PodsPerCore: 2, LocalStorageCapacityIsolation: ptr.To(false),
			}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			encoded, err := json.Marshal(tc.kubelet)
			require.NoError(t, err)
			require.JSONEq(t, tc.json, string(encoded))

			var decoded, converted, copied capacity.Kubelet
			require.NoError(t, json.Unmarshal(encoded, &decoded))
			object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&tc.kubelet)
			require.NoError(t, err)
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object, &converted))
			tc.kubelet.DeepCopyInto(&copied)
			parsed, err := capacity.ParseKubelet(encoded, nil, nil)
			require.NoError(t, err)
			for _, got := range []capacity.Kubelet{decoded, converted, copied, *parsed} {
				require.Equal(t, tc.kubelet, got)
			}
		})
	}
}

func TestValidateListsEveryFaultInOrder(t *testing.T) {
	k := &capacity.Kubelet{KubeReserved: pairs{"memory": "x", "cpu": "y"}, EvictionHard: pairs{"z": "1"}, MaxPods: -1}
	var fields []string
	for _, err := range k.Validate(field.NewPath("spec")) {
		fields = append(fields, err.Field)
	}
	require.Equal(t, []string{"spec.kubeReserved[cpu]", "spec.kubeReserved[memory]", "spec.evictionHard[z]", "spec.maxPods"}, fields)
	require.Empty(t, (*capacity.Kubelet)(nil).Validate(nil))
}
