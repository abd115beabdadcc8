package specdiff_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestOverlay(t *testing.T) {
	const term = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: "
	tests := []struct {
		name                 string
		in                   frame
		base, override, want string
		only                 form
	}{
		{name: "an explicit pull policy is no default", in: container, base: "image: 'a:1', imagePullPolicy: IfNotPresent", override: "image: 'a:latest'", want: "image: 'a:latest', imagePullPolicy: IfNotPresent"},
		{name: "args make sense only whole", in: container, base: "command: [c], args: [-a, '1', -b]", override: "args: [-b, -a, '2']", want: "command: [c], args: [-b, -a, '2']"},
		{name: "an empty list can be spelled out", in: container, only: untyped, base: "args: [a]", override: "args: []", want: "args: []"},
		{name: "and so can a false", in: podSpec, only: untyped, base: "hostNetwork: true", override: "hostNetwork: false", want: "hostNetwork: false"},
		{name: "a null takes nothing away", in: container, base: "image: a", override: "image: null", want: "image: a"},
		{name: "a sidecar goes last", in: podSpec, base: "containers: [{name: app, image: a}]", override: "containers: [{name: proxy}, {name: app, tty: true}]", want: "containers: [{name: app, image: a, tty: true}, {name: proxy}]"},
		{name: "resources add up by key", in: container, base: "resources: {limits: {cpu: '1', memory: 1Gi}}", override: "resources: {limits: {cpu: '2'}}", want: "resources: {limits: {cpu: '2', memory: 1Gi}}"},
		{name: "a node selector adds up", in: podSpec, base: "nodeSelector: {a: x}", override: "nodeSelector: {b: x}", want: "nodeSelector: {a: x, b: x}"},
		{
			name: "tolerations add up, without repeats", in: podSpec, base: "tolerations: [{key: a, tolerationSeconds: 1}, {key: b}]", override: "tolerations: [{key: c}, {key: b}, {key: a, tolerationSeconds: 2}]",
			want: "tolerations: [{key: a, tolerationSeconds: 2}, {key: b}, {key: c}]",
		},
		{name: "the override's envFrom comes last, and wins", in: container, base: "envFrom: [{secretRef: {name: a}}]", override: "envFrom: [{secretRef: {name: b}}]", want: "envFrom: [{secretRef: {name: a}}, {secretRef: {name: b}}]"},
		{name: "a sysctl goes by its name", in: podSpec, base: "securityContext: {sysctls: [{name: a, value: '1'}]}", override: "securityContext: {sysctls: [{name: a, value: '2'}]}", want: "securityContext: {sysctls: [{name: a, value: '2'}]}"},
		{name: "a set adds up", in: configMap, base: "metadata: {finalizers: [a]}", override: "metadata: {finalizers: [b, a]}", want: "metadata: {finalizers: [a, b]}"},
		{name: "another term would widen a required affinity", in: podSpec, base: term + "a, operator: In}]}]}}}", override: term + "b, operator: In}]}]}}}", want: term + "b, operator: In}]}]}}}"},
		{name: "a selector is replaced", in: deployment.spec(), base: "selector: {matchLabels: {a: x}}", override: "selector: {matchLabels: {b: x}}", want: "selector: {matchLabels: {b: x}}"},
		{name: "and so is a Service's", in: service, base: "selector: {a: x}", override: "selector: {b: x}", want: "selector: {b: x}"},
		{name: "another handler", in: container, base: "livenessProbe: {httpGet: {port: 1}, periodSeconds: 5}", override: "livenessProbe: {exec: {command: [x]}}", want: "livenessProbe: {exec: {command: [x]}, periodSeconds: 5}"},
		{name: "another source", in: podSpec, base: "volumes: [{name: v, emptyDir: {}}]", override: "volumes: [{name: v, secret: {secretName: s}}]", want: "volumes: [{name: v, secret: {secretName: s}}]"},
		{name: "a reference for a value", in: container, base: "env: [{name: A, value: x}]", override: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: f}}}]", want: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: f}}}]"},
		{name: "an empty value for a reference", in: container, base: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: f}}}]", override: "env: [{name: A, value: ''}]", want: "env: [{name: A, value: ''}]"},
		{
			name: "a variable follows the one that it now refers to", in: container, base: "env: [{name: A, value: x}, {name: B, value: x}]", override: "env: [{name: C, value: x}, {name: A, value: $(C)}]",
			want: "env: [{name: B, value: x}, {name: C, value: x}, {name: A, value: $(C)}]",
		},
		{
			name: "and takes along those that refer to it", in: container, base: "env: [{name: A, value: x}, {name: B, value: $(A)}]", override: "env: [{name: C, value: x}, {name: A, value: $(C)}]",
			want: "env: [{name: C, value: x}, {name: A, value: $(C)}, {name: B, value: $(A)}]",
		},
		{name: "a named port gets another number", in: container, base: "ports: [{name: http, containerPort: 80}]", override: "ports: [{name: http, containerPort: 81}]", want: "ports: [{name: http, containerPort: 81}]"},
		{name: "another type drops what belongs to the old one", in: deployment.spec(), base: "strategy: {rollingUpdate: {maxSurge: 1}}", override: "strategy: {type: Recreate}", want: "strategy: {type: Recreate}"},
		{name: "and the other way round", in: deployment.spec(), base: "strategy: {type: Recreate}", override: "strategy: {rollingUpdate: {maxSurge: 1}}", want: "strategy: {rollingUpdate: {maxSurge: 1}}"},
		{name: "the old name of the account counts", in: podSpec, base: "serviceAccountName: a", override: "serviceAccount: b", want: "serviceAccount: b, serviceAccountName: b"},
		{name: "the name stays the base's", in: configMap, base: "metadata: {name: a}", override: "metadata: {name: b, labels: {l: x}}", want: "metadata: {name: a, labels: {l: x}}"},
		{name: "a list of unknown meaning is replaced", in: custom, base: "a: {b: 1}, l: [{x: 1}]", override: "a: {c: 2}, l: [{z: 2}]", want: "a: {b: 1, c: 2}, l: [{z: 2}]"},
	}
	for _, tt := range tests {
		for _, baseForm := range []form{typed, untyped} {
			for _, overrideForm := range []form{typed, untyped} {
				base, override := baseForm.of(t, tt.in.parse(t, tt.base)), overrideForm.of(t, tt.in.parse(t, tt.override))
				if base == nil || override == nil || tt.only != "" && tt.only != overrideForm {
					continue
				}
				t.Run(tt.name+"/"+string(overrideForm)+" on "+string(baseForm), func(t *testing.T) {
					baseBefore, overrideBefore := base.DeepCopyObject(), override.DeepCopyObject()
					result, err := specdiff.Overlay(base, override)
					require.NoError(t, err)
					assert.JSONEq(t, string(encode(t, baseForm.of(t, tt.in.parse(t, tt.want)))), string(encode(t, result)))
					scribble(reflect.ValueOf(result))
					assert.Equal(t, baseBefore, base)
					assert.Equal(t, overrideBefore, override)
				})
			}
		}
	}
}

func TestOverlayTakesAnOverrideOfAnyForm(t *testing.T) {
	type own struct {
		Spec struct {
			NodeName string `json:"nodeName,omitempty"`
		} `json:"spec"`
	}
	named := own{}
	named.Spec.NodeName = "n"
	tests := []struct {
		name     string
		override any
		node     string
		err      string
	}{
		{name: "nil"},
		{name: "a nil pointer", override: (*corev1.PodTemplateSpec)(nil)},
		{name: "a nil map", override: object(nil)},
		{name: "an empty RawExtension", override: runtime.RawExtension{}},
		{name: "a RawExtension", override: &runtime.RawExtension{Raw: []byte(`{"spec":{"nodeName":"n"}}`)}, node: "n"},
		{name: "a struct of the caller's", override: named, node: "n"},
		{name: "a misspelled field", override: object{"spec": object{"nodename": "n"}}, err: "override.spec.nodename"},
		{name: "a spec for a template", override: corev1.PodSpec{NodeName: "n"}, err: "override.nodeName"},
		{name: "a value that does not fit", override: object{"spec": object{"hostNetwork": "yes"}}, err: "must be true or false"},
		{name: "a number that is too large", override: object{"spec": object{"priority": int64(1) << 40}}, err: "cannot be held"},
		{name: "an item without its key", override: object{"spec": object{"containers": []any{object{"image": "b"}}}}, err: "override.spec.containers[0].name"},
		{name: "what is no JSON", override: runtime.RawExtension{Raw: []byte("{")}, err: "cannot be written as JSON"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			base := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}}
			result, err := specdiff.Overlay(base, tt.override)
			if tt.err != "" {
				require.ErrorContains(t, err, tt.err)
				return
			}
			require.NoError(t, err)
			base.Spec.NodeName = tt.node
			assert.Equal(t, base, result)
		})
	}
	_, err := specdiff.Overlay((*corev1.PodSpec)(nil), nil)
	require.ErrorContains(t, err, "base")
}
