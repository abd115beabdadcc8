package specdiff_test

import (
	"testing"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Each row is the core of a public bug report against an operator or a tool. The right answers are model-labelled.
func TestReportedBugs(t *testing.T) {
	const durations = `{"type":"object","properties":{"spec":{"type":"object","properties":{"duration":{"type":"string","format":"duration"}}}}}`
	account := kind("v1", "ServiceAccount")
	runRows(t, []row{
		{name: "a quantity in another unit", in: container, desired: "resources: {limits: {memory: 2048Mi}}", live: "resources: {limits: {memory: 2Gi}}"},
		{name: "a respelled quantity beside an injected one", in: container, desired: "resources: {requests: {cpu: 1000m}}", live: "resources: {requests: {cpu: '1', ephemeral-storage: 1Gi}}"},
		{name: "equal quantities that are stored differently", in: container, desired: "resources: {limits: {memory: 1.5Gi}}", live: "resources: {limits: {memory: 1536Mi}}"},
		{name: "the server drops an empty env value", in: container, desired: "env: [{name: A, value: ''}]", live: "env: [{name: A}]"},
		{name: "an empty list is stored as none", in: container, desired: "env: []", live: ""},
		{name: "false is left out on reading", in: kind("apiextensions.k8s.io/v1", "CustomResourceDefinition").spec(), desired: "preserveUnknownFields: false", live: "group: a.io"},
		{name: "a zero target port is no wish", in: service, desired: "ports: [{port: 80, targetPort: 0}]", live: "ports: [{port: 80, targetPort: 80, protocol: TCP}]"},
		{name: "a zero divisor appears", in: container, desired: "env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]", live: "env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: '0'}}}]"},
		{name: "an integer that went through a float", in: custom, desired: "size: 1.0e+7", live: "size: 10000000"},
		{name: "a duration written out by a controller", in: custom, desired: "duration: 8760h", live: "duration: 8760h0m0s", opts: options{specdiff.Schema([]byte(durations))}},
		{name: "stringData is never read back", in: secret, desired: "stringData: {k: v}", live: "data: {k: dg==}"},

		{name: "a bare template against a defaulted one", in: podSpec, desired: "containers: [{name: a, image: i}]", live: "dnsPolicy: ClusterFirst, securityContext: {}, containers: [{name: a, image: i, imagePullPolicy: Always, resources: {}}]"},
		{name: "a Service's defaults", in: service, desired: "ports: [{port: 80}]", live: "sessionAffinity: None, ports: [{port: 80, protocol: TCP, nodePort: 30001, targetPort: 80}]"},
		{name: "a default inside an atomic struct", in: container, desired: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]", live: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: p, apiVersion: v1}}}]"},
		{
			name: "claim templates are filled in", in: statefulSet, desired: "volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce]}}]",
			live: "volumeClaimTemplates: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], volumeMode: Filesystem}, status: {phase: Pending}}]",
		},
		{name: "a selector that patches replace", in: kind("policy/v1", "PodDisruptionBudget").spec(), desired: "selector: {matchLabels: {a: b}}", live: "selector: {matchLabels: {a: b}}"},
		{name: "server metadata", in: configMap, desired: "metadata: {uid: old, resourceVersion: '1', generation: 3}, data: {a: b}", live: "data: {a: b}"},
		{name: "an allocated address", in: service, desired: "clusterIP: ''", live: "clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1]"},

		{name: "a write keeps the autoscaler's replicas", in: deployment.spec(), desired: "minReadySeconds: 5", live: "replicas: 4", want: []string{"minReadySeconds: add 5"}, merged: "replicas: 4, minReadySeconds: 5"},
		{
			name: "a write keeps an injected CA bundle", in: webhook, desired: "clientConfig: {url: b}", live: "clientConfig: {url: a, caBundle: Y2E=}",
			want: []string{`clientConfig.url: "a" -> "b"`}, merged: "clientConfig: {url: b, caBundle: Y2E=}",
		},
		{name: "aggregated rules are the controller's", in: clusterRole, desired: "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, rules: []", live: "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, rules: [{verbs: [get]}]"},
		{name: "secrets minted for an account", in: account, desired: "", live: "secrets: [{name: t}], imagePullSecrets: [{name: p}]"},
		{name: "a pull secret beside ours", in: account, desired: "imagePullSecrets: [{name: mine}]", live: "imagePullSecrets: [{name: injected}, {name: mine}]"},
		{name: "a platform appends to a webhook's selector", in: webhook, desired: "namespaceSelector: {matchExpressions: [{key: a, operator: Exists}]}", live: "namespaceSelector: {matchExpressions: [{key: a, operator: Exists}, {key: aks, operator: DoesNotExist}]}"},
		{
			name: "a write keeps restartedAt", in: deployment.spec(), earlier: was("template: {metadata: {annotations: {mine: x}}}"), desired: "", live: "template: {metadata: {annotations: {mine: x, restartedAt: now}}}",
			want: []string{`template.metadata.annotations.mine: remove "x"`}, merged: "template: {metadata: {annotations: {restartedAt: now}}}",
		},
		{name: "a proxy injected before our container", in: podSpec, desired: "containers: [{name: app, image: a}]", live: "containers: [{name: proxy, image: p}, {name: app, image: a}]"},
		{name: "a pull secret injected into a pod", in: pod, desired: "", live: "imagePullSecrets: [{name: p}]"},
		{name: "a platform rewrites a request", in: container, desired: "resources: {requests: {cpu: 100m}}", live: "resources: {requests: {cpu: 250m}}", want: []string{`resources.requests.cpu: "250m" -> "100m"`}},

		{name: "a container that we dropped", in: podSpec, earlier: was("containers: [{name: a}, {name: b}]"), desired: "containers: [{name: a}]", live: "containers: [{name: a}, {name: b}]", want: []string{`containers[name=b]: remove {"name":"b"}`}},
		{
			name: "a revoked network peer", in: networkPolicy, desired: "ingress: [{from: [{ipBlock: {cidr: a}}]}]", live: "ingress: [{from: [{ipBlock: {cidr: a}}, {ipBlock: {cidr: b}}]}]",
			want: []string{`ingress[0].from[1]: remove {"ipBlock":{"cidr":"b"}}`},
		},
		{name: "a dropped node selector key", in: podSpec, desired: "nodeSelector: {a: x, b: x}", live: "nodeSelector: {a: x, b: x, c: x}", want: []string{`nodeSelector.c: remove "x"`}},
		{name: "the last env var dropped", in: container, earlier: was("env: [{name: A, value: x}]"), desired: "env: []", live: "env: [{name: A, value: x}]", want: []string{`env[name=A]: remove {"name":"A","value":"x"}`}},
		{name: "a stale annotation", in: configMap, earlier: was("metadata: {annotations: {a: x, b: x}}"), desired: "metadata: {annotations: {a: x}}", live: "metadata: {annotations: {a: x, b: x}}", want: []string{`metadata.annotations.b: remove "x"`}},
		{
			name: "the old alias would bring the account back", in: podSpec, earlier: was("serviceAccountName: x"), desired: "", live: "serviceAccountName: x, serviceAccount: x",
			want: []string{`serviceAccountName: remove "x"`, `serviceAccount: remove "x"`},
		},
		{name: "a command added by hand is an addition", in: container, desired: "image: a", live: "image: a, command: [sh]"},
		{name: "unless the match is exact", in: container, desired: "image: a", live: "image: a, command: [sh]", opts: options{specdiff.Exact("spec")}, want: []string{`command: remove ["sh"]`}},

		{
			name: "one port under two protocols", in: container, desired: "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]", live: "ports: [{containerPort: 53, protocol: UDP}]",
			want: []string{`ports[containerPort=53,protocol=TCP]: add {"containerPort":53}`},
		},
		{name: "and both of them there", in: service, desired: "ports: [{name: t, port: 53}, {name: u, port: 53, protocol: UDP}]", live: "ports: [{name: u, port: 53, protocol: UDP}, {name: t, port: 53, protocol: TCP}]"},
		{name: "a repeated env name", in: container, desired: "env: [{name: A, value: '1'}, {name: B}, {name: A, value: '2'}]", live: "env: [{name: A, value: '1'}, {name: B}, {name: A, value: '2'}]"},
		{name: "a reference before its variable", in: container, desired: "env: [{name: A}, {name: B, value: $(A)}]", live: "env: [{name: B, value: $(A)}, {name: A}]", want: []string{`env: reorder ["B","A"] -> ["A","B"]`}},
		{name: "env in the order of a Go map", in: container, desired: "env: [{name: A}, {name: B}]", live: "env: [{name: B}, {name: A}]"},
		{
			name: "metrics come back in another order", in: kind("autoscaling/v2", "HorizontalPodAutoscaler").spec(),
			desired: "metrics: [{resource: {name: cpu}}, {resource: {name: memory}}]", live: "metrics: [{resource: {name: memory}}, {resource: {name: cpu}}]",
		},
		{name: "subjects in another order", in: roleBinding, desired: "subjects: [{kind: User, name: a}, {kind: User, name: b}]", live: "subjects: [{kind: User, name: b, apiGroup: rbac.authorization.k8s.io}, {kind: User, name: a, apiGroup: rbac.authorization.k8s.io}]"},

		{name: "a selector cannot change", in: deployment.spec(), desired: "selector: {matchLabels: {app: a, svc: s}}", live: "selector: {matchLabels: {app: a}}", want: []string{`selector.matchLabels.svc: add "s" (immutable)`}},
		{
			name: "a claim template cannot grow", in: statefulSet, desired: "volumeClaimTemplates: [{spec: {resources: {requests: {storage: 2Gi}}}}]", live: "volumeClaimTemplates: [{spec: {volumeMode: Filesystem, resources: {requests: {storage: 1Gi}}}}]",
			want: []string{`volumeClaimTemplates[0].spec.resources.requests.storage: "1Gi" -> "2Gi" (immutable)`},
		},
		{name: "a role reference cannot change", in: roleBinding, desired: "roleRef: {name: new}", live: "roleRef: {name: old}", want: []string{`roleRef.name: "old" -> "new" (immutable)`}},
		{
			name: "a defaulted block stands in the way of Recreate", in: deployment.spec(), desired: "strategy: {type: Recreate}", live: "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}",
			want: []string{`strategy.type: "RollingUpdate" -> "Recreate"`, `strategy.rollingUpdate: remove {"maxSurge":"25%"}`}, merged: "strategy: {type: Recreate}",
		},
		{name: "an unchanged object after an upgrade", in: podSpec, earlier: was("containers: [{name: a, resources: {}}]"), desired: "containers: [{name: a}]", live: "containers: [{name: a}]"},
		{name: "a null timestamp that newer servers leave out", in: deployment.spec(), desired: "template: {metadata: {creationTimestamp: null}}", live: "template: {}"},
	})
}
