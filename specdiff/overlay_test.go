package specdiff_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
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
		{name: "a nil in a struct takes nothing away", in: container, only: typed, base: "image: a", override: "image: null", want: "image: a"},
		{name: "a sidecar goes last", in: podSpec, base: "containers: [{name: app, image: a}]", override: "containers: [{name: proxy}, {name: app, tty: true}]", want: "containers: [{name: app, image: a, tty: true}, {name: proxy}]"},
		{name: "and is taken as it is", in: podSpec, base: "containers: [{name: app}]", override: "containers: [{name: b, env: [{name: P, value: a}, {name: P, value: $(P)b}]}]", want: "containers: [{name: app}, {name: b, env: [{name: P, value: a}, {name: P, value: $(P)b}]}]"},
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
		{name: "and leaves its own to one that comes first", in: container, base: "ports: [{name: http, containerPort: 80}]", override: "ports: [{name: web, containerPort: 80}, {name: http, containerPort: 81}]", want: "ports: [{name: http, containerPort: 81}, {name: web, containerPort: 80}]"},
		{name: "a port's number alone is enough", in: service, base: "ports: [{name: a, port: 1}]", override: "ports: [{port: 1, nodePort: 2}]", want: "ports: [{name: a, port: 1, nodePort: 2}]"},
		{name: "and so is its name", in: service, only: untyped, base: "ports: [{name: a, port: 1}]", override: "ports: [{name: a, nodePort: 2}]", want: "ports: [{name: a, port: 1, nodePort: 2}]"},
		{name: "one may name it and another number it", in: service, base: "ports: [{name: a, port: 1}]", override: "ports: [{name: a, port: 1, targetPort: 3}, {port: 1, nodePort: 2}]", want: "ports: [{name: a, port: 1, targetPort: 3, nodePort: 2}]"},
		{name: "a named port keeps its protocol, beside a new one", in: service, base: "ports: [{name: u, port: 53, protocol: UDP}]", override: "ports: [{name: u, port: 53}, {name: t, port: 53}]", want: "ports: [{name: u, port: 53, protocol: UDP}, {name: t, port: 53}]"},
		{name: "a port that is no longer alone needs a name", in: service, base: "ports: [{port: 80}]", override: "ports: [{name: m, port: 90}]", want: "ports: [{name: tcp-80, port: 80}, {name: m, port: 90}]"},
		{name: "a toleration without an operator has Equal", in: podSpec, base: "tolerations: [{key: a, operator: Equal, tolerationSeconds: 1}]", override: "tolerations: [{key: a, tolerationSeconds: 2}]", want: "tolerations: [{key: a, operator: Equal, tolerationSeconds: 2}]"},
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
		{name: "one with no bytes", override: &runtime.RawExtension{Raw: []byte{}}},
		{name: "a RawMessage with none", override: json.RawMessage{}},
		{name: "a RawExtension", override: &runtime.RawExtension{Raw: []byte(`{"spec":{"nodeName":"n"}}`)}, node: "n"},
		{name: "a struct of the caller's", override: named, node: "n"},
		{name: "a misspelled field", override: object{"spec": object{"nodename": "n"}}, err: "override.spec.nodename"},
		{name: "a spec for a template", override: corev1.PodSpec{NodeName: "n"}, err: "override.nodeName"},
		{name: "a value that does not fit", override: object{"spec": object{"hostNetwork": "yes"}}, err: "must be true or false"},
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

func TestOverlayErrorsAreFitForEndUsers(t *testing.T) {
	const needed, whole = "is needed to tell which item is meant", "must be a whole number from -2147483648 to 2147483647"
	pods := statefulSet.in("template: {spec: {@}}", "template.spec.")
	tests := []struct {
		name                    string
		in                      frame
		override, place, detail string
	}{
		{"a misspelled field", pods, "toleration: []", "toleration", "is an unknown field"},
		{"a fraction", pods, "priority: 1.5", "priority", whole},
		{"a large number, at the override's position", pods, "containers: [{name: b, ports: [{containerPort: 9999999999}]}]", "containers[0].ports[0].containerPort", whole},
		{"one that could be a string", pods, "containers: [{name: app, livenessProbe: {httpGet: {port: 9999999999}}}]", "containers[0].livenessProbe.httpGet.port", whole},
		{
			"a deep place", pods, "affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{podAffinityTerm: {labelSelector: {matchExpressions: [{values: [1]}]}}}]}}",
			"affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].podAffinityTerm.labelSelector.matchExpressions[0].values[0]", "must be a string",
		},
		{"no key inside a new item", pods, "containers: [{name: b, env: [{value: x}]}]", "containers[0].env[0].name", needed},
		{"none inside a new struct", pods, "securityContext: {sysctls: [{value: x}]}", "securityContext.sysctls[0].name", needed},
		{"a port without a number", pods, "containers: [{name: app, ports: [{name: p, hostPort: 1}]}]", "containers[0].ports[0].containerPort", needed},
		{"half of a key", pods, "topologySpreadConstraints: [{topologyKey: a}]", "topologySpreadConstraints[0].whenUnsatisfiable", needed},
		{"a claim without a name", statefulSet, "volumeClaimTemplates: [{spec: {storageClassName: a}}]", "volumeClaimTemplates[0].metadata.name", needed},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			base := typed.of(t, pods.parse(t, "containers: [{name: app}]")).(*appsv1.StatefulSet)
			_, err := specdiff.Overlay(base, tt.in.parse(t, tt.override))
			require.EqualError(t, err, "specdiff: override."+tt.in.prefix+tt.place+": Invalid value: "+tt.detail)
		})
	}
}

func TestOverlayOfListsOutsideAPod(t *testing.T) {
	type own struct {
		Tolerations []corev1.Toleration               `json:"tolerations,omitempty"`
		EnvFrom     []corev1.EnvFromSource            `json:"envFrom,omitempty"`
		Spread      []corev1.TopologySpreadConstraint `json:"spread,omitempty"`
	}
	a, b := corev1.Toleration{Key: "a"}, corev1.Toleration{Key: "b"}
	tests := []struct {
		name                 string
		base, override, want any
	}{
		{"a nil list is no override", []string{"a"}, []string(nil), []string{"a"}},
		{"an empty one is", []string{"a"}, []string{}, []string{}},
		{"tolerations on their own", []corev1.Toleration{a}, []corev1.Toleration{b}, []corev1.Toleration{a, b}},
		{"in a struct of the caller's", own{Tolerations: []corev1.Toleration{a}}, own{Tolerations: []corev1.Toleration{b}}, own{Tolerations: []corev1.Toleration{a, b}}},
		{
			"so do envFrom", own{EnvFrom: []corev1.EnvFromSource{{Prefix: "a"}}}, own{EnvFrom: []corev1.EnvFromSource{{Prefix: "b"}}},
			own{EnvFrom: []corev1.EnvFromSource{{Prefix: "a"}, {Prefix: "b"}}},
		},
		{
			"and a list that has a key in a pod", own{Spread: []corev1.TopologySpreadConstraint{{TopologyKey: "a"}}}, own{Spread: []corev1.TopologySpreadConstraint{{TopologyKey: "b"}}},
			own{Spread: []corev1.TopologySpreadConstraint{{TopologyKey: "a"}, {TopologyKey: "b"}}},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			result, err := specdiff.Overlay(tt.base, tt.override)
			require.NoError(t, err)
			assert.Equal(t, tt.want, result)
		})
	}
}
