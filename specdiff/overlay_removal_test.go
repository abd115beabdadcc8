package specdiff_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestARawOverrideTakesAway(t *testing.T) {
	const dns = "ports: [{name: t, containerPort: 53}, {name: u, containerPort: 53, protocol: UDP}]"
	tests := []struct {
		name                 string
		in                   frame
		base, override, want string
	}{
		{"a limit", container, "resources: {limits: {cpu: '1', memory: 1Gi}}", "resources: {limits: {cpu: null}}", "resources: {limits: {memory: 1Gi}}"},
		{"a probe", container, "image: a, livenessProbe: {exec: {}}", "livenessProbe: null", "image: a"},
		{"a user", podSpec, "securityContext: {runAsUser: 1, fsGroup: 2}", "securityContext: {runAsUser: null}", "securityContext: {fsGroup: 2}"},
		{"a field that the server fills", container, "image: a, imagePullPolicy: Never", "imagePullPolicy: null", "image: a"},
		{"one in a struct that the server fills", deployment.spec(), "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}", "strategy: {rollingUpdate: null}", "strategy: {type: RollingUpdate}"},
		{"a list", container, "image: a, env: [{name: A}]", "env: null", "image: a"},
		{"an account with its alias", podSpec, "hostname: a, serviceAccountName: a, serviceAccount: a", "serviceAccountName: null", "hostname: a"},
		{"a Secret's key as it was written", secret, "stringData: {a: x, b: x}", "stringData: {a: null}", "data: {b: eA==}"},
		{"or all the rest of them", secret, "stringData: {a: x}", "stringData: {$patch: replace, b: x}", "data: {b: eA==}"},
		{"a selector's key, and not the rest of it", service, "selector: {a: x, b: x}", "selector: {a: null}", "selector: {b: x}"},
		{"also a level down", deployment.spec(), "selector: {matchLabels: {a: x, b: x}}", "selector: {matchLabels: {a: null}}", "selector: {matchLabels: {b: x}}"},
		{"a field of unknown type", custom, "a: 1, b: 2", "a: null", "b: 2"},
		{"not what Go writes for a list", podSpec, "containers: [{name: a}]", "containers: null", "containers: [{name: a}]"},
		{"nor for a pointer", deployment.spec(), "selector: {matchLabels: {a: x}}", "selector: null", "selector: {matchLabels: {a: x}}"},
		{"nor for a time", configMap, "metadata: {creationTimestamp: '2026-01-01T00:00:00Z'}", "metadata: {creationTimestamp: null}", "metadata: {creationTimestamp: '2026-01-01T00:00:00Z'}"},
		{"nor in a template of unknown type", custom, "containers: [{name: a}]", "containers: null", "containers: [{name: a}]"},
		{"a key that is merely named so", configMap, "data: {containers: x, b: x}", "data: {containers: null}", "data: {b: x}"},
		{"never the name", configMap, "metadata: {name: a, labels: {l: x}}", "metadata: null", "metadata: {name: a}"},
		{"not even with all the rest", configMap, "metadata: {name: a, labels: {l: x}}", "$patch: replace, data: {a: x}", "metadata: {name: a}, data: {a: x}"},
		{"nothing inside raw JSON", odd, "raw: {a: 1}", "raw: {a: null, $patch: delete}", "raw: {a: null, $patch: delete}"},

		{"an item, with its repeats", container, "env: [{name: A, value: a}, {name: B, value: b}, {name: A, value: c}]", "env: [{name: A, $patch: delete}]", "env: [{name: B, value: b}]"},
		{"one that is not there", podSpec, "containers: [{name: a}]", "containers: [{name: b, $patch: delete}]", "containers: [{name: a}]"},
		{"nor inside a new item", podSpec, "containers: [{name: a}]", "containers: [{name: b, env: [{name: A, $patch: delete}, {name: B, value: b}]}]", "containers: [{name: a}, {name: b, env: [{name: B, value: b}]}]"},
		{"a port by its number", container, dns, "ports: [{containerPort: 53, $patch: delete}, {containerPort: 1}]", "ports: [{containerPort: 1}]"},
		{"by its protocol too", container, dns, "ports: [{containerPort: 53, protocol: TCP, $patch: delete}]", "ports: [{name: u, containerPort: 53, protocol: UDP}]"},
		{"by its name", container, dns, "ports: [{name: u, $patch: delete}]", "ports: [{name: t, containerPort: 53}]"},
		{"a toleration by its key", podSpec, "tolerations: [{key: a, operator: Exists}, {key: b}]", "tolerations: [{key: a, $patch: delete}]", "tolerations: [{key: b}]"},
		{"an item without a key by its content", container, "envFrom: [{secretRef: {name: a}}, {secretRef: {name: b}}]", "envFrom: [{secretRef: {name: a}, $patch: delete}]", "envFrom: [{secretRef: {name: b}}]"},
		{"a scalar, for a client that drops nulls", container, "resources: {limits: {cpu: '1', memory: 1Gi}}", "resources: {limits: {cpu: {$patch: delete}}}", "resources: {limits: {memory: 1Gi}}"},
		{"a map", container, "image: a, livenessProbe: {exec: {}}", "livenessProbe: {$patch: delete}", "image: a"},
		{"the rest of a map", podSpec, "nodeSelector: {a: x}", "nodeSelector: {$patch: replace, b: x}", "nodeSelector: {b: x}"},
		{"the rest of a list", podSpec, "containers: [{name: a, tty: true}, {name: b}]", "containers: [{name: a}, {$patch: replace}]", "containers: [{name: a}]"},
		{"of one of scalars", container, "securityContext: {capabilities: {drop: [ALL]}}", "securityContext: {capabilities: {drop: [{$patch: replace}, KILL]}}", "securityContext: {capabilities: {drop: [KILL]}}"},
		{"the rest of an item", podSpec, "containers: [{name: a, tty: true}, {name: b}]", "containers: [{name: a, $patch: replace}]", "containers: [{name: a}, {name: b}]"},

		{"a port whose number goes to another", service, "ports: [{name: b, port: 82}, {port: 81, protocol: UDP}]", "ports: [{name: b, port: 81, protocol: UDP}]", "ports: [{name: b, port: 81, protocol: UDP}]"},
		{"not where two change places", service, "ports: [{name: a, port: 1}, {name: b, port: 2}]", "ports: [{name: a, port: 2}, {name: b, port: 1}]", "ports: [{name: a, port: 2}, {name: b, port: 1}]"},
		{"a port that is meant twice stays one", service, "ports: [{name: a, port: 1}]", "ports: [{port: 1, targetPort: 2}, {name: a, nodePort: 3}]", "ports: [{name: a, port: 1, targetPort: 2, nodePort: 3}]"},
		{"node ports with their type", service, "type: NodePort, ports: [{port: 1, nodePort: 2}]", "type: ClusterIP", "type: ClusterIP, ports: [{port: 1}]"},
		{"also where that is removed", service, "type: NodePort, ports: [{port: 1, nodePort: 2}]", "type: null", "ports: [{port: 1}]"},
		{"not where the new one has them too", service, "type: NodePort, ports: [{port: 1, nodePort: 2}]", "type: LoadBalancer", "type: LoadBalancer, ports: [{port: 1, nodePort: 2}]"},
		{"the lack of an address, where one is needed", service, "clusterIP: None", "type: NodePort", "type: NodePort"},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			base := f.of(t, tt.in.parse(t, tt.base))
			if base == nil || tt.in == odd && f == untyped {
				continue
			}
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				before, given := base.DeepCopyObject(), tt.in.parse(t, tt.override)
				for _, override := range []any{given, runtime.RawExtension{Raw: encode(t, given)}} {
					result, err := specdiff.Overlay(base, override)
					require.NoError(t, err)
					assert.JSONEq(t, string(encode(t, f.of(t, tt.in.parse(t, tt.want)))), string(encode(t, result)))
				}
				assert.Equal(t, before, base)
				assert.Equal(t, tt.in.parse(t, tt.override), given)
			})
		}
	}
}

func TestARemovalThatCannotBeDoneIsAnError(t *testing.T) {
	for _, tt := range []struct{ name, override, want string }{
		{"a misspelled field", "hostnam: null", "override.hostnam: Invalid value: is an unknown field"},
		{"no key", "containers: [{$patch: replace}, {image: a, $patch: delete}]", "override.containers[1].name"},
		{"nothing to go by", "tolerations: [{$patch: delete}]", "override.tolerations[0]: "},
		{"a list that is replaced", "containers: [{name: a, args: [{$patch: delete}]}]", "give the items that stay"},
		{"an unknown directive", "nodeSelector: {$patch: merge}", "must be delete or replace"},
		{"one that kubectl computes", "nodeSelector: {$retainKeys: a}", "is not supported"},
		{"the whole", "$patch: delete", "cannot delete the whole"},
		{"a misfit behind a directive", "containers: [{$patch: replace}, {name: a, ports: [{containerPort: 1.5}]}]", "override.containers[1].ports[0].containerPort"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := specdiff.Overlay(corev1.PodSpec{}, frame{yaml: "{@}"}.parse(t, tt.override))
			require.ErrorContains(t, err, tt.want)
		})
	}
}

func TestANilInAStructsMapTakesNothingAway(t *testing.T) {
	type own struct {
		Groups map[string][]string `json:"groups,omitempty"`
	}
	base := own{Groups: map[string][]string{"a": {"x"}}}
	result, err := specdiff.Overlay(base, own{Groups: map[string][]string{"a": nil}})
	require.NoError(t, err)
	assert.Equal(t, base, result)
}
