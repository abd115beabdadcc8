package capacity_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/capacity"
)

func TestFit(t *testing.T) {
	p := predict(t, calculator(t), machine("cpu=4 memory=8Gi"), &capacity.Kubelet{KubeReserved: pairs{"cpu": "200m"}, MaxPods: 2})
	p.Allocatable["memory"] = list("memory=1000")["memory"]
	node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: p.Allocatable}}
	for _, tc := range []struct {
		name         string
		pods         []string
		short, says  string
		diskInPodsIs string // unknown for the prediction, and short on the node
	}{
		{name: "no pods", says: "The pods fit."},
		{name: "to the last unit", pods: []string{"cpu=3 memory=999", "cpu=800m memory=1"}, says: "The pods fit."},
		{name: "a DaemonSet tips it", pods: []string{"cpu=3310m", "cpu=587m"}, short: "cpu=97m", says: "The pods do not fit: cpu is short by 97m."},
		{name: "each pod is rounded up", pods: []string{"memory=999500m", "memory=500m"}, short: "memory=1", says: "The pods do not fit: memory is short by 1."},
		{name: "each pod takes a place", pods: []string{"", "", ""}, short: "pods=1", says: "The pods do not fit: pods is short by 1."},
		{name: "all that is short", pods: []string{"cpu=4 a.io/gpu=2"}, short: "cpu=200m a.io/gpu=2", says: "The pods do not fit: a.io/gpu is short by 2, cpu is short by 200m."},
		{name: "none of what there is none of", pods: []string{"a.io/gpu=0e-999999999 disk=0"}, says: "The pods fit."},
		{name: "an unknown disk", pods: []string{"disk=1Gi"}, diskInPodsIs: "disk=1Gi", says: "Nothing is known to be short, but there is no figure for ephemeral-storage."},
		{name: "and something short", pods: []string{"disk=1Gi cpu=4"}, diskInPodsIs: "disk=1Gi", short: "cpu=200m", says: "The pods do not fit: cpu is short by 200m."},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var pods []corev1.ResourceList
			for _, pod := range tc.pods {
				pods = append(pods, list(pod))
			}
			want := capacity.Fit{Fits: true, Reason: capacity.ReasonFits, Message: tc.says}
			if tc.diskInPodsIs != "" {
				want.Reason, want.Unknown = capacity.ReasonRoomUnknown, []corev1.ResourceName{corev1.ResourceEphemeralStorage}
			}
			if tc.short != "" {
				want.Fits, want.Reason = false, capacity.ReasonInsufficient
			}
			got, err := p.Fit(pods...)
			require.NoError(t, err)
			requireList(t, list(tc.short), got.Short)
			got.Short = nil
			require.Equal(t, want, got)

			got, err = capacity.FitNode(node, pods...)
			require.NoError(t, err)
			requireList(t, list(tc.short+" "+tc.diskInPodsIs), got.Short)
			require.Equal(t, tc.short+tc.diskInPodsIs == "", got.Fits)
			require.Empty(t, got.Unknown)
		})
	}
}

func TestFitRefuses(t *testing.T) {
	_, err := capacity.Prediction{}.Fit()
	requireField(t, "prediction.allocatable", err)
	_, err = capacity.Prediction{Allocatable: list("cpu=1e999999999")}.Fit()
	requireField(t, "prediction.allocatable[cpu]", err)
	_, err = capacity.Prediction{Allocatable: list("cpu=1")}.Fit(nil, list("cpu=-1"))
	requireField(t, "pods[1][cpu]", err)
	_, err = capacity.FitNode(nil)
	requireField(t, "node", err)
	_, err = capacity.FitNode(&corev1.Node{})
	requireField(t, "node.status.allocatable", err)
}
