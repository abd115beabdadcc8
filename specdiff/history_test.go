package specdiff_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestTrackKeepsAMapOfAnySize(t *testing.T) {
	key := func(i int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i))) }
	for _, f := range []form{typed, untyped} {
		for _, tt := range []struct {
			name  string
			in    frame
			field string
			opts  options
		}{
			{"a ConfigMap", configMap, "data", nil},
			{"a Secret", secret, "stringData", nil},
			{"with Exact", configMap, "data", options{specdiff.Exact("data")}},
		} {
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				with := func(from, to int, label string) apiObject {
					content, data := tt.in.parse(t, "metadata: {labels: {"+label+": x}}"), object{}
					for i := from; i < to; i++ {
						data[key(i)] = "x"
					}
					content[tt.field] = data
					return f.of(t, content)
				}
				live, opts, theirs := f.of(t, tt.in.stored(t, "")), append(options{specdiff.Track("me")}, tt.opts...), 0
				checkedMerge(t, with(0, 3000, "a"), live, opts...)
				if tt.opts == nil {
					theirs = 2
					checkedMerge(t, with(-2, 0, "theirs"), live, specdiff.Track("them"))
					checkedMerge(t, with(-1, 0, "theirs"), live, specdiff.Track("them"))
					checkedMerge(t, with(-2, -1, "theirs"), live)
				}
				for _, step := range []struct {
					from, to int
					label    string
				}{{0, 3000, "b"}, {1, 3000, "b"}, {2500, 5000, "b"}, {0, 1, "b"}} {
					checkedMerge(t, with(step.from, step.to, step.label), live, opts...)
					assert.Len(t, decode[object](t, encode(t, live))["data"], step.to-step.from+theirs)
					assert.NotContains(t, live.GetLabels(), "a")
				}
			})
		}
	}
}

func TestTwoOwnersDoNotFightOverAPortName(t *testing.T) {
	for _, tt := range []struct {
		name, first, second, want string
		contested                 bool
	}{
		{"one name for two numbers", "{name: http, port: 80}", "{name: http, port: 81}", "{name: http, port: 80}", true},
		{"neither has a name", "{port: 80}", "{port: 81}", "{port: 80}", true},
		{"the first has none", "{port: 80}", "{name: b, port: 81}", "{port: 80}", true},
		{"the second has none", "{name: a, port: 80}", "{port: 81}", "{name: a, port: 80}, {name: tcp-81, port: 81}", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			live := typed.of(t, service.stored(t, "")).(*corev1.Service)
			merge := func(owner, port string) specdiff.Diff {
				diff, err := specdiff.MergeInto(typed.of(t, service.parse(t, "ports: ["+port+"]")), live, specdiff.Track(owner))
				require.NoError(t, err)
				return diff
			}
			merge("z", tt.first)
			merge("a", tt.second)
			settled := live.DeepCopy()
			assert.ElementsMatch(t, typed.of(t, service.parse(t, "ports: ["+tt.want+"]")).(*corev1.Service).Spec.Ports, live.Spec.Ports)
			assert.Empty(t, merge("z", tt.first))
			if diff := merge("a", tt.second); tt.contested {
				require.Len(t, diff, 1)
				assert.Equal(t, "z", diff[0].OtherOwner)
			}
			assert.Equal(t, settled, live)

			merge("z", "")
			merge("a", tt.second)
			require.Len(t, live.Spec.Ports, 1, "the name is free once the first gives it up")
			assert.EqualValues(t, 81, live.Spec.Ports[0].Port)
		})
	}
}

func TestPreviousOfAnotherVersion(t *testing.T) {
	scaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{UID: "1"}}
	scaler.Spec.MinReplicas = ptr.To[int32](2)
	older := &autoscalingv1.HorizontalPodAutoscaler{}
	older.Spec.MinReplicas, older.Spec.TargetCPUUtilizationPercentage = ptr.To[int32](2), ptr.To[int32](50)
	ingress := kind("networking.k8s.io/v1", "Ingress").spec()
	loose := func(in frame, text string) any { return &unstructured.Unstructured{Object: in.parse(t, text)} }
	for _, tt := range []struct {
		name                    string
		previous, desired, live any
		want, err               string
	}{
		{name: "another Go type", previous: older, desired: &autoscalingv2.HorizontalPodAutoscaler{}, live: scaler, want: "spec.minReplicas: remove 2"},
		{
			name: "a custom resource", previous: loose(kind("example.com/v1beta1", "Widget").spec(), "a: 1, b: 2"),
			desired: loose(custom, "b: 2"), live: custom.stored(t, "a: 1, b: 2, c: 3"), want: "spec.a: remove 1",
		},
		{
			name: "a former group, with fields of other shapes", previous: loose(kind("extensions/v1beta1", "Ingress").spec(), "ingressClassName: a, backend: {}, tls: [x]"),
			desired: typed.of(t, ingress.parse(t, "")), live: typed.of(t, ingress.stored(t, "ingressClassName: a")), want: `spec.ingressClassName: remove "a"`,
		},
		{name: "not another group", previous: loose(kind("other.io/v1", "Widget"), ""), desired: loose(custom, ""), live: custom.stored(t, ""), err: "previous"},
		{name: "nor another kind", previous: &corev1.Pod{}, desired: scaler, live: scaler, err: "previous"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			diff, err := specdiff.Compare(tt.desired, tt.live, specdiff.Previous(tt.previous))
			if tt.err != "" {
				require.ErrorContains(t, err, tt.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tt.want, diff.String())
		})
	}
}

func TestAppliedKnowsOnlyTheDefaultsThatADefinitionDeclares(t *testing.T) {
	const declared = `{properties: {spec: {properties: {env: {type: array, items: {properties: {valueFrom: {properties: {fieldRef: {properties: {apiVersion: {default: v1}}}}}}}}}}}}`
	for name, opts := range map[string]options{"without a schema": nil, "with one": {specdiff.Schema([]byte(declared))}} {
		t.Run(name, func(t *testing.T) {
			live := odd.stored(t, "env: [{name: A, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: f}}}]")
			owned := `{"f:spec":{"f:env":{},"f:Left":{},"f:paused":{},"f:port":{},"f:level":{},"f:every":{},"f:size":{},"f:pair":{}}}`
			live["metadata"].(object)["managedFields"] = []any{object{"manager": "me", "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsV1": decode[object](t, []byte(owned))}}
			desired := typed.of(t, odd.parse(t, "env: [{name: A, valueFrom: {fieldRef: {fieldPath: f}}}]"))
			matches, err := specdiff.Matches(desired, typed.of(t, live), append(opts, specdiff.Applied("me"))...)
			require.NoError(t, err)
			assert.Equal(t, opts != nil, matches)
		})
	}
}
