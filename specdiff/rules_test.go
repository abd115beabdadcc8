package specdiff_test

import (
	"testing"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestZeroValues(t *testing.T) {
	runRows(t, []row{
		{name: "a zero behind a pointer is set", in: deployment.spec(), desired: "replicas: 0", live: "replicas: 1", want: []string{"replicas: 1 -> 0"}},
		{name: "and is not absence", in: podSpec, desired: "automountServiceAccountToken: false", live: "", want: []string{"automountServiceAccountToken: add false"}},
		{name: "an empty struct behind a pointer is set", in: podSpec, desired: "volumes: [{name: v, emptyDir: {}}]", live: "volumes: [{name: v}]", want: []string{"volumes[name=v].emptyDir: add {}"}},
		{name: "an empty map value is set", in: configMap, desired: "data: {k: ''}", live: "data: {other: x}", want: []string{`data.k: add ""`}},
		{name: "an empty storage class is set", in: kind("v1", "PersistentVolumeClaim").spec(), desired: "storageClassName: ''", live: "storageClassName: fast", want: []string{`storageClassName: "fast" -> "" (immutable)`}},
		{name: "an empty env value is set", in: container, desired: "env: [{name: A, value: ''}]", live: "env: [{name: A, value: x}]", want: []string{`env[name=A].value: "x" -> ""`}},
		{name: "and rules out a source", in: container, desired: "env: [{name: A, value: ''}]", live: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]", want: []string{`env[name=A].valueFrom: remove {"fieldRef":{"fieldPath":"p"}}`}},
		{name: "unless a map leaves it out", in: container, only: untyped, desired: "env: [{name: A}]", live: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]"},
		{name: "an empty pod selector selects all", in: networkPolicy, desired: "podSelector: {}", live: "podSelector: {matchLabels: {a: b}}", want: []string{`podSelector.matchLabels.a: remove "b"`}},
		{name: "false in a struct is unset", in: podSpec, only: typed, desired: "hostNetwork: false", live: "hostNetwork: true"},
		{name: "false in a map is set", in: podSpec, only: untyped, desired: "hostNetwork: false", live: "hostNetwork: true", want: []string{"hostNetwork: true -> false"}},
		{name: "false matches absence", in: container, desired: "volumeMounts: [{name: v, mountPath: /v, readOnly: false}]", live: "volumeMounts: [{name: v, mountPath: /v}]"},
		{name: "an empty list in a struct is unset", in: container, only: typed, desired: "args: []", live: "args: [a]"},
		{name: "an empty list in a map is set", in: container, only: untyped, desired: "args: []", live: "args: [a]", want: []string{`args: ["a"] -> []`}},
		{name: "null is unset", in: configMap, desired: "data: null", live: "data: {a: b}"},
		{name: "the server fills a node port", in: service, desired: "ports: [{port: 80, nodePort: 0, protocol: ''}]", live: "ports: [{port: 80, nodePort: 30001, protocol: TCP}]"},
		{name: "and a role's group", in: roleBinding, desired: "roleRef: {apiGroup: '', name: r}", live: "roleRef: {apiGroup: rbac.authorization.k8s.io, name: r}"},
		{name: "and a probe's timings", in: container, desired: "livenessProbe: {timeoutSeconds: 0}", live: "livenessProbe: {timeoutSeconds: 1}"},
		{name: "an empty object of unknown type may be a choice", in: custom, desired: "selfSigned: {}", live: "", want: []string{"selfSigned: add {}"}},
		{name: "but empty labels are not", in: custom, desired: "labels: {}", live: ""},
		{name: "a custom zero goes along with another write", in: custom, desired: "enabled: false, size: 2", live: "size: 1", want: []string{"size: 1 -> 2"}, merged: "enabled: false, size: 2"},
	})
}

func TestMeaning(t *testing.T) {
	runRows(t, []row{
		{name: "a label is text", in: configMap, desired: "metadata: {labels: {v: '1.10'}}", live: "metadata: {labels: {v: '1.1'}}", want: []string{`metadata.labels.v: "1.1" -> "1.10"`}},
		{name: "an unknown field is text", in: custom, desired: "cpu: 1000m", live: "cpu: '1'", want: []string{`cpu: "1" -> "1000m"`}},
		{name: "a quantity may be a number", in: container, desired: "resources: {limits: {cpu: 0.5}}", live: "resources: {limits: {cpu: 500m}}"},
		{name: "the server rounds up", in: container, desired: "resources: {limits: {cpu: 0.1m}}", live: "resources: {limits: {cpu: 1m}}"},
		{name: "but not by more", in: container, desired: "resources: {limits: {cpu: 1001u}}", live: "resources: {limits: {cpu: 1m}}", want: []string{`resources.limits.cpu: "1m" -> "1001u"`}},
		{name: "a port's name is not its number", in: service, desired: "ports: [{port: 80, targetPort: '80'}]", live: "ports: [{port: 80, targetPort: 80}]", want: []string{`ports[port=80,protocol=TCP].targetPort: 80 -> "80"`}},
		{name: "a time in another zone", in: kind("v1", "Node").spec(), desired: "taints: [{key: k, timeAdded: '2026-01-01T01:00:00+01:00'}]", live: "taints: [{key: k, timeAdded: '2026-01-01T00:00:00Z'}]"},
		{name: "bytes with a line break", in: secret, desired: `data: {k: "dmFs\ndWU="}`, live: "data: {k: dmFsdWU=}"},
		{name: "stringData overrides data", in: secret, desired: "data: {k: eA==}, stringData: {k: v}", live: "data: {k: dg==}"},
		{name: "stringData is written as data", in: secret, desired: "stringData: {k: v}", live: "data: {k: eA==}", want: []string{`data.k: "(hidden)" -> "(hidden)"`}, merged: "data: {k: dg==}"},
		{name: "unsent stringData would override the write", in: secret, desired: "data: {k: eA==}", live: "data: {k: eA==}, stringData: {k: v}", want: []string{`data.k: "(hidden)" -> "(hidden)"`}, merged: "data: {k: eA==}"},
		{name: "the account's old alias sets both", in: podSpec, desired: "serviceAccount: b", live: "serviceAccount: a, serviceAccountName: a", want: []string{`serviceAccount: "a" -> "b"`, `serviceAccountName: "a" -> "b"`}},
		{name: "and matches itself", in: podSpec, desired: "serviceAccount: a", live: "serviceAccount: a"},
		{name: "and loses against the name", in: podSpec, desired: "serviceAccount: b, serviceAccountName: a", live: "serviceAccount: a, serviceAccountName: a"},
		{name: "affinity settings without affinity are not kept", in: service, desired: "sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}", live: "sessionAffinity: None"},
		{name: "status never counts", in: deployment, desired: "status: {replicas: 1}", live: "status: {replicas: 2}"},
		{name: "nor the name", in: configMap, desired: "metadata: {name: a, namespace: a}", live: "metadata: {name: b, namespace: b}"},
		{name: "a finalizer counts", in: configMap, desired: "metadata: {finalizers: [a.io/b]}", live: "metadata: {finalizers: [other]}", want: []string{`metadata.finalizers[=a.io/b]: add "a.io/b"`}, merged: "metadata: {finalizers: [other, a.io/b]}"},
		{name: "an owner counts", in: configMap, desired: "metadata: {ownerReferences: [{uid: u, name: b}]}", live: "metadata: {ownerReferences: [{uid: u, name: a}]}", want: []string{`metadata.ownerReferences[uid=u].name: "a" -> "b"`}},
		{name: "a field from a newer server", in: container, desired: "image: a", live: "image: a, future: {x: 1}"},
		{name: "a value of another shape", in: custom, desired: "a: {b: 1}, c: [1]", live: "a: 1, c: {}", want: []string{`a: 1 -> {"b":1}`, "c: {} -> [1]"}},
	})
}

func TestLists(t *testing.T) {
	runRows(t, []row{
		{
			name: "init containers keep their order around foreign ones", in: podSpec, desired: "initContainers: [{name: a}, {name: b}]", live: "initContainers: [{name: b}, {name: mesh}, {name: a}]",
			want: []string{`initContainers: reorder ["b","a"] -> ["a","b"]`}, merged: "initContainers: [{name: a}, {name: mesh}, {name: b}]",
		},
		{name: "containers have none", in: podSpec, desired: "containers: [{name: a}, {name: b}]", live: "containers: [{name: b}, {name: a}]"},
		{
			name: "new items stand where desired has them", in: podSpec, desired: "initContainers: [{name: a}, {name: b}, {name: c}]", live: "initContainers: [{name: first}, {name: b}, {name: last}]",
			want:   []string{`initContainers[name=a]: add {"name":"a"}`, `initContainers[name=c]: add {"name":"c"}`},
			merged: "initContainers: [{name: first}, {name: a}, {name: b}, {name: c}, {name: last}]",
		},
		{
			name: "a new variable follows the foreign one that it refers to", in: container, desired: "env: [{name: A, value: a}, {name: B, value: $(F)}]", live: "env: [{name: A, value: a}, {name: F, value: f}]",
			want: []string{`env[name=B]: add {"name":"B","value":"$(F)"}`}, merged: "env: [{name: A, value: a}, {name: F, value: f}, {name: B, value: $(F)}]",
		},
		{name: "args keep their order", in: container, desired: "args: [a, b]", live: "args: [b, a]", want: []string{`args: ["b","a"] -> ["a","b"]`}},
		{name: "the first args", in: container, desired: "args: [a]", want: []string{`args: add ["a"]`}},
		{name: "a dropped arg", in: container, desired: "args: [a]", live: "args: [a, b]", want: []string{`args: ["a","b"] -> ["a"]`}},
		{name: "verbs have no order", in: clusterRole, desired: "rules: [{verbs: [get, list]}]", live: "rules: [{verbs: [list, get]}]"},
		{name: "a dropped verb", in: clusterRole, desired: "rules: [{verbs: [get]}]", live: "rules: [{verbs: [get, delete]}]", want: []string{`rules[0].verbs: ["get","delete"] -> ["get"]`}},
		{name: "repeats do not make up for a missing verb", in: clusterRole, desired: "rules: [{verbs: [get, get]}]", live: "rules: [{verbs: [delete, get]}]", want: []string{`rules[0].verbs: ["delete","get"] -> ["get","get"]`}},
		{name: "a field added to a rule", in: clusterRole, desired: "rules: [{verbs: [get]}]", live: "rules: [{verbs: [get], resourceNames: [x]}]", want: []string{`rules[0].resourceNames: remove ["x"]`}},
		{name: "a field added to a peer", in: networkPolicy, desired: "ingress: [{from: [{podSelector: {}}]}]", live: "ingress: [{from: [{podSelector: {}, namespaceSelector: {}}]}]", want: []string{"ingress[0].from[0].namespaceSelector: remove {}"}},
		{name: "a known default in a rule", in: networkPolicy, desired: "ingress: [{ports: [{port: 80}]}]", live: "ingress: [{ports: [{port: 80, protocol: TCP}]}]"},
		{name: "but no other value", in: networkPolicy, desired: "ingress: [{ports: [{port: 80}]}]", live: "ingress: [{ports: [{port: 80, protocol: UDP}]}]", want: []string{`ingress[0].ports[0].protocol: remove "UDP"`}},
		{name: "an addition inside a toleration", in: podSpec, desired: "tolerations: [{key: a}]", live: "tolerations: [{key: a, tolerationSeconds: 300}]"},
		{name: "a template's extra toleration", in: podSpec, desired: "tolerations: [{key: a}]", live: "tolerations: [{key: b}, {key: a}]", want: []string{`tolerations[0]: remove {"key":"b"}`}},
		{name: "a pod's extra toleration", in: pod, desired: "tolerations: [{key: a}]", live: "tolerations: [{key: b}, {key: a}]"},
		{name: "a runtime class's node selector", in: pod, desired: "runtimeClassName: r, nodeSelector: {a: x}", live: "runtimeClassName: r, nodeSelector: {a: x, sandbox: x}"},
		{name: "any other pod's", in: pod, desired: "nodeSelector: {a: x}", live: "nodeSelector: {a: x, b: x}", want: []string{`nodeSelector.b: remove "x" (immutable)`}},
		{
			name: "a vague member leaves the precise one its match", in: podSpec,
			desired: "tolerations: [{key: a}, {key: a, effect: NoExecute}]", live: "tolerations: [{key: a, effect: NoExecute}, {key: a, effect: NoSchedule}]",
		},
		{
			name: "a replaced member leaves nothing behind", in: podSpec, desired: "tolerations: [{key: b}]", live: "tolerations: [{key: a, effect: NoExecute}]",
			want: []string{`tolerations[0].effect: remove "NoExecute"`, `tolerations[0].key: "a" -> "b"`}, merged: "tolerations: [{key: b}]",
		},
		{name: "repeated names keep their order", in: container, desired: "env: [{name: A, value: a}, {name: A, value: b}]", live: "env: [{name: A, value: b}, {name: A, value: a}]", want: []string{`env: reorder ["A","A"] -> ["A","A"]`}},
		{name: "a repeat that has changed", in: container, desired: "env: [{name: A, value: a}, {name: A, value: c}]", live: "env: [{name: A, value: a}, {name: A, value: b}]", want: []string{`env[name=A#2].value: "b" -> "c"`}},
		{name: "a foreign item with our key", in: container, desired: "env: [{name: A, value: a}]", live: "env: [{name: A, value: injected}, {name: A, value: a}]"},
		{name: "a key that is zero pairs with its absence", in: container, desired: "ports: [{containerPort: 0}]", live: "ports: [{protocol: TCP}]"},
		{name: "mounts pair by path", in: container, desired: "volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]", live: "volumeMounts: [{name: v, mountPath: /b}, {name: v, mountPath: /a}]"},
		{name: "an unknown list is ordered", in: custom, desired: "steps: [{id: 1}, {id: 2}]", live: "steps: [{id: 2}, {id: 1}]", want: []string{`steps: reorder [{"id":2},{"id":1}] -> [{"id":1},{"id":2}]`}},
		{name: "a null item is an item", in: custom, desired: "items: [null, {a: 1}]", live: "items: [{a: 1}]", want: []string{"items[0]: add null"}, merged: "items: [null, {a: 1}]"},
	})
}

func TestSwitchingFields(t *testing.T) {
	runRows(t, []row{
		{
			name: "a probe's handler", in: container, desired: "livenessProbe: {exec: {command: [x]}}", live: "livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 10}",
			want: []string{`livenessProbe.exec: add {"command":["x"]}`, `livenessProbe.tcpSocket: remove {"port":1}`}, merged: "livenessProbe: {exec: {command: [x]}, periodSeconds: 10}",
		},
		{
			name: "a defaulted volume source", in: podSpec, desired: "volumes: [{name: v, secret: {secretName: s}}]", live: "volumes: [{name: v, emptyDir: {}}]",
			want: []string{`volumes[name=v].secret: add {"secretName":"s"}`, "volumes[name=v].emptyDir: remove {}"},
		},
		{
			name: "an env value to a source", in: container, desired: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]", live: "env: [{name: A, value: x}]",
			want: []string{`env[name=A].valueFrom: add {"fieldRef":{"fieldPath":"p"}}`, `env[name=A].value: remove "x"`},
		},
		{
			name: "a budget's bound", in: kind("policy/v1", "PodDisruptionBudget").spec(), desired: "maxUnavailable: 0", live: "minAvailable: 1",
			want: []string{"maxUnavailable: add 0", "minAvailable: remove 1"},
		},
		{
			name: "a load balancer to a node port", in: service, desired: "type: NodePort", live: "type: LoadBalancer, clusterIP: a, loadBalancerSourceRanges: [r], externalTrafficPolicy: Cluster",
			want: []string{`type: "LoadBalancer" -> "NodePort"`, `loadBalancerSourceRanges: remove ["r"]`}, merged: "type: NodePort, clusterIP: a, externalTrafficPolicy: Cluster",
		},
		{name: "an external name to an address", in: service, desired: "type: ClusterIP", live: "type: ExternalName, externalName: a", want: []string{`type: "ExternalName" -> "ClusterIP"`, `externalName: remove "a"`}},
		{
			name: "a port keeps its node port and derives its target again", in: service, desired: "ports: [{port: 81}]", live: "ports: [{port: 80, protocol: TCP, targetPort: 80, nodePort: 30001}]",
			want:   []string{"ports[port=81,protocol=TCP].port: 80 -> 81", "ports[port=81,protocol=TCP].targetPort: remove 80"},
			merged: "ports: [{port: 81, protocol: TCP, nodePort: 30001}]",
		},
		{
			name: "a port that goes back to the default protocol", in: service, desired: "ports: [{name: a, port: 80}]", live: "ports: [{name: a, port: 80, protocol: UDP}]",
			want: []string{`ports[port=80,protocol=TCP].protocol: remove "UDP"`},
		},
		{name: "a port without a name cannot stay beside ours", in: service, desired: "ports: [{name: http, port: 8080}]", live: "ports: [{port: 80}]", want: []string{`ports[port=8080,protocol=TCP].name: add "http"`, "ports[port=8080,protocol=TCP].port: 80 -> 8080"}},
		{name: "nor ours beside another", in: service, desired: "ports: [{port: 80}]", live: "ports: [{name: http, port: 8080}]", want: []string{`ports[port=80,protocol=TCP].name: remove "http"`, "ports[port=80,protocol=TCP].port: 8080 -> 80"}},
		{
			name: "rolling settings count on the default type", in: deployment.spec(), desired: "strategy: {rollingUpdate: {maxSurge: 1}}", live: "strategy: {type: Recreate}",
			want: []string{`strategy.rollingUpdate: add {"maxSurge":1}`, `strategy.type: remove "Recreate"`},
		},
		{name: "a pull policy follows the tag", in: container, desired: "image: a:1", live: "image: a, imagePullPolicy: Always", want: []string{`image: "a" -> "a:1"`, `imagePullPolicy: remove "Always"`}},
		{name: "unless somebody chose it", in: container, desired: "image: r:5000/a:2", live: "image: a:1, imagePullPolicy: Always", want: []string{`image: "a:1" -> "r:5000/a:2"`}},
		{name: "or it is a pod's", in: pod, desired: "containers: [{name: a, image: 'a:1'}]", live: "containers: [{name: a, image: a, imagePullPolicy: Always}]", want: []string{`containers[name=a].image: "a" -> "a:1"`}},
		{name: "or it is ignored", in: container, desired: "image: a:1", live: "image: a, imagePullPolicy: Always", opts: options{specdiff.Ignore("spec.template.spec.containers[*].imagePullPolicy")}, want: []string{`image: "a" -> "a:1"`}},
		{name: "new egress rules get enforced", in: networkPolicy, desired: "egress: [{}]", live: "policyTypes: [Ingress]", want: []string{"egress[0]: add {}", `policyTypes: remove ["Ingress"]`}},
		{name: "the account's alias follows its name", in: podSpec, desired: "serviceAccountName: b", live: "serviceAccountName: a, serviceAccount: a", want: []string{`serviceAccountName: "a" -> "b"`, `serviceAccount: remove "a"`}},
	})
}
