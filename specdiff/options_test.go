package specdiff_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestPathOptions(t *testing.T) {
	const containers = "spec.template.spec.containers"
	ignore := func(paths ...string) options { return options{specdiff.Ignore(paths...)} }
	runRows(t, []row{
		{name: "a field", in: deployment.spec(), opts: ignore("spec.replicas"), desired: "replicas: 1, paused: true", live: "replicas: 4", want: []string{"paused: add true"}, merged: "replicas: 4, paused: true"},
		{name: "a quoted key whose map is missing", in: configMap, opts: ignore(`metadata.annotations["a.io/b"]`), desired: "metadata: {annotations: {a.io/b: x}}"},
		{name: "a field whose struct is missing", in: container, opts: ignore(containers + "[*].securityContext.runAsUser"), desired: "securityContext: {runAsUser: 1}"},
		{name: "every key", in: configMap, opts: ignore("data.*"), desired: "data: {a: x}", live: "data: {a: z}"},
		{name: "one key of an atomic map", in: podSpec, opts: ignore("spec.template.spec.nodeSelector.zone"), desired: "nodeSelector: {a: x, zone: one}", live: "nodeSelector: {a: x, b: x}", want: []string{`nodeSelector.b: remove "x"`}},
		{
			name: "one item's field", in: podSpec, opts: ignore(containers + "[name=a].image"), desired: "containers: [{name: a, image: i}, {name: b, image: i}]", live: "containers: [{name: a, image: j}, {name: b, image: j}]",
			want: []string{`containers[name=b].image: "j" -> "i"`},
		},
		{name: "an item by its position in desired", in: podSpec, opts: ignore(containers + "[0].image"), desired: "containers: [{name: a, image: i}]", live: "containers: [{name: proxy}, {name: a, image: j}]"},
		{name: "an item by a field that is not its key", in: service, opts: ignore("spec.ports[name=debug]"), desired: "ports: [{name: debug, port: 1}]"},
		{name: "an item by a defaulted key", in: service, opts: ignore("spec.ports[protocol=TCP].targetPort"), desired: "ports: [{port: 1, targetPort: 2}]", live: "ports: [{port: 1, targetPort: 3}]"},
		{name: "a member of an atomic list", in: podSpec, opts: ignore("spec.template.spec.tolerations[key=spot]"), desired: "tolerations: [{key: a}]", live: "tolerations: [{key: spot}, {key: a}]"},
		{name: "an arg", in: container, opts: ignore(containers + "[*].args[=--debug]"), desired: "args: [a]", live: "args: [--debug, a]"},
		{
			name: "a field in a member that changes", in: custom, opts: ignore("spec.pools[*].size"), desired: "pools: [{image: b, size: 1}]", live: "pools: [{image: a, size: 9}]",
			want: []string{`pools[0].image: "a" -> "b"`}, merged: "pools: [{image: b, size: 9}]",
		},
		{
			name: "and stays with its member", in: custom, opts: ignore("spec.pools[*].size"), desired: "pools: [{id: b, image: v2}]", live: "pools: [{id: a, size: 7}, {id: b, size: 9}]",
			want: []string{`pools[0].image: add "v2"`, `pools[0]: remove {"id":"a","size":7}`}, merged: "pools: [{id: b, image: v2, size: 9}]",
		},
		{name: "a foreign member's position spares ours", in: podSpec, opts: ignore("spec.template.spec.tolerations[0]"), desired: "tolerations: [{key: mine}]", live: "tolerations: [{key: injected}, {key: mine}]"},
		{name: "a key of stringData", in: secret, opts: ignore("stringData.password"), desired: "stringData: {password: new}", live: "data: {password: eA==}"},
		{name: "exact stringData", in: secret, opts: options{specdiff.Exact("stringData")}, desired: "stringData: {a: v}", live: "data: {a: dg==, b: dg==}", want: []string{`data.b: remove "(hidden)"`}},
		{name: "another kind's stringData is a field like any", in: kind("a.io/v1", "Widget"), opts: ignore("stringData.a"), desired: "data: {a: x}", want: []string{`data.a: add "x"`}},
		{name: "a field in members that have changed places", in: podSpec, opts: ignore("spec.template.spec.tolerations[*].value"), desired: "tolerations: [{key: a, value: x}, {key: b, value: x}]", live: "tolerations: [{key: b, value: z}, {key: a, value: z}]"},
		{name: "all of stringData", in: secret, opts: ignore("stringData"), desired: "stringData: {a: new}, data: {b: dg==}", live: "data: {a: eA==}", want: []string{`data.b: add "(hidden)"`}},
		{name: "a new struct comes with its ignored fields", in: container, opts: ignore(containers + "[*].livenessProbe.httpGet.port"), desired: "livenessProbe: {httpGet: {port: 80}}", want: []string{`livenessProbe: add {"httpGet":{"port":80}}`}},
		{
			name: "an ignored item is no anchor for a new one", in: container, opts: ignore(containers + "[*].env[name=A]"), desired: "env: [{name: B, value: u}, {name: A}, {name: B, value: v}]", live: "env: [{name: A}, {name: B, value: u}]",
			want: []string{`env[name=B#2]: add {"name":"B","value":"v"}`},
		},
		{name: "a new item comes with its ignored fields", in: podSpec, opts: ignore(containers + "[*].image"), desired: "containers: [{name: a, image: i}]", want: []string{`containers[name=a]: add {"image":"i","name":"a"}`}},

		{name: "exact labels", in: configMap, opts: options{specdiff.Exact("metadata.labels")}, live: "metadata: {labels: {a: x}, annotations: {a: x}}", want: []string{`metadata.labels.a: remove "x"`}},
		{name: "exact below a struct that desired lacks", in: container, opts: options{specdiff.Exact(containers + "[*].securityContext.privileged")}, live: "securityContext: {privileged: true, runAsUser: 1}", want: []string{"securityContext.privileged: remove true"}},
		{name: "exact below a list that desired lacks", in: podSpec, opts: options{specdiff.Exact(containers + "[*].command")}, live: "containers: [{name: other, command: [sh]}]"},
		{
			name: "exact knows the defaults", in: podSpec, opts: options{specdiff.Exact()}, desired: "containers: [{name: a, image: i}]",
			live: "dnsPolicy: ClusterFirst, securityContext: {}, containers: [{name: a, image: i, imagePullPolicy: Always, resources: {}}, {name: b}]", want: []string{`containers[name=b]: remove {"name":"b"}`},
		},
		{name: "exact spares the server's own labels", in: kind("v1", "Namespace"), opts: options{specdiff.Exact()}, live: "metadata: {labels: {kubernetes.io/metadata.name: a}}"},
		{name: "but not in a selector", in: service, desired: "selector: {a: x}", live: "selector: {a: x, job-name: j}", want: []string{`selector.job-name: remove "j"`}},
		{name: "the longer path wins", in: container, opts: options{specdiff.AllowAdditions(containers + "[*].env"), specdiff.Exact()}, live: "env: [{name: A}]"},

		{name: "additions everywhere", in: clusterRole, opts: options{specdiff.AllowAdditions()}, desired: "rules: [{verbs: [get]}]", live: "rules: [{verbs: [put]}, {verbs: [list, get], resources: [r]}]"},
		{name: "additions keep order", in: container, opts: options{specdiff.AllowAdditions()}, desired: "args: [a, b]", live: "args: [b, x, a]", want: []string{`args: reorder ["b","a"] -> ["a","b"]`}, merged: "args: [a, x, b]"},
		{name: "additions in one place", in: container, opts: options{specdiff.AllowAdditions(containers + "[*].args")}, desired: "args: [a], command: [a]", live: "args: [a, b], command: [a, b]", want: []string{`command: ["a","b"] -> ["a"]`}},

		{
			name: "list keys", in: custom, opts: options{specdiff.ListKeys("spec.groups[*].users", "name", "realm")}, desired: "groups: [{users: [{name: a, realm: r, role: x}, {name: b, realm: r}]}]",
			live: "groups: [{users: [{name: b, realm: r}, {name: a, realm: r, role: z}]}]", want: []string{`groups[0].users[name=a,realm=r].role: "z" -> "x"`},
		},
		{
			name: "the parts of a key do not run together", in: custom, opts: options{specdiff.ListKeys("spec.users", "a", "b")}, desired: "users: [{a: 'x|', b: z}]", live: "users: [{a: x, b: '|z'}]",
			want: []string{`users[a="x|",b=z]: add {"a":"x|","b":"z"}`},
		},
		{name: "additions in members that have changed places", in: podSpec, opts: options{specdiff.AllowAdditions(), specdiff.Ignore("spec.template.spec.tolerations[*].value")}, desired: "tolerations: [{key: a, value: x}, {key: b}]", live: "tolerations: [{key: b}, {key: a}]"},
		{name: "list keys tolerate foreign items", in: custom, opts: options{specdiff.ListKeys("spec.users", "name")}, desired: "users: [{name: a}, {name: b}]", live: "users: [{name: b}, {name: c}, {name: a}]"},
		{
			name: "the caller's comparison", in: container, desired: "image: db:1", live: "image: mirror/db:1",
			opts: options{specdiff.Equate(containers+"[*].image", func(desired, live string) bool { return strings.HasSuffix(live, desired) })},
		},
		{
			name: "a whole spec is immutable only where that part changes", in: deployment, desired: "spec: {selector: {}, paused: true}", live: "spec: {selector: {}}", want: []string{`spec: {"selector":{}} -> {"paused":true,"selector":{}}`},
			opts: options{specdiff.Equate("spec", func(desired, live struct{ Paused bool }) bool { return desired == live })},
		},
		{
			name: "the caller's comparison says no", in: custom, desired: "every: 1h", live: "every: 61m", want: []string{`every: "61m" -> "1h"`},
			opts: options{specdiff.Equate("spec.every", func(desired, live metav1.Duration) bool { return desired == live })},
		},
	})
}

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  versions:
  - name: v0
    schema: {openAPIV3Schema: {type: object}}
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object}
          spec:
            type: object
            properties:
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items: {type: object, properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
              env:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, properties: {name: {type: string}, value: {type: string}}}
              zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              nodes: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
              memory: {x-kubernetes-int-or-string: true, pattern: '^[0-9]+([KMGTPE]i)?$'}
              target: {x-kubernetes-int-or-string: true}
              every: {type: string, format: duration}
              selector: {type: object, properties: {matchLabels: {type: object, additionalProperties: {type: string}}, matchExpressions: {type: array}}}
              backup: {type: object, properties: {schedule: {type: string}, keep: {type: integer, default: 7}}}
`

func TestSchema(t *testing.T) {
	opts := options{specdiff.Schema([]byte(widgetCRD))}
	runRows(t, []row{
		{name: "keys and their defaults", in: custom, opts: opts, desired: "ports: [{port: 1}]", live: "ports: [{port: 2, protocol: TCP}, {port: 1, protocol: TCP}]"},
		{name: "env keeps its references", in: custom, opts: opts, desired: "env: [{name: A}, {name: B, value: $(A)}]", live: "env: [{name: B, value: $(A)}, {name: A}]", want: []string{`env: reorder ["B","A"] -> ["A","B"]`}},
		{name: "a set", in: custom, opts: opts, desired: "zones: [a, b]", live: "zones: [c, b, a]"},
		{name: "an atomic map", in: custom, opts: opts, desired: "nodes: {a: x}", live: "nodes: {a: x, b: x}", want: []string{`nodes.b: remove "x"`}},
		{name: "a quantity", in: custom, opts: opts, desired: "memory: 1Ki", live: "memory: 1024"},
		{name: "an int or string is no quantity", in: custom, opts: opts, desired: "target: '1'", live: "target: 1", want: []string{`target: 1 -> "1"`}},
		{name: "a duration that Go cannot read is text", in: custom, opts: opts, desired: "every: 3 days", live: "every: 3 days"},
		{name: "a selector is exact", in: custom, opts: opts, desired: "selector: {matchLabels: {a: x}}", live: "selector: {matchLabels: {a: x, b: x}}", want: []string{`selector.matchLabels.b: remove "x"`}},
		{name: "a struct goes with its defaults", in: custom, opts: opts, earlier: was("backup: {schedule: s}"), live: "backup: {schedule: s, keep: 7}", want: []string{`backup: remove {"keep":7,"schedule":"s"}`}},
		{name: "a zero is not replaced by the default", in: custom, opts: opts, desired: "backup: {keep: 0}", live: "backup: {keep: 7}", want: []string{"backup.keep: 7 -> 0"}},
	})
}

func TestEveryPrintedPathCanBeIgnored(t *testing.T) {
	desired := podSpec.parse(t, `tolerations: [{key: b}], nodeSelector: {'a.io/"b]': x}, containers: [{name: a, args: [x],
  ports: [{containerPort: 53}], env: [{name: 'A b,c=', value: a}, {name: 'A b,c=', value: c}]}]`)
	live := podSpec.stored(t, `tolerations: [{key: a}, {key: c}], nodeSelector: {z: z}, containers: [{name: a, env: [{name: 'A b,c=', value: a}, {name: 'A b,c=', value: b}]}]`)
	diff, err := specdiff.Compare(desired, live)
	require.NoError(t, err)
	require.Len(t, diff, 7)
	for _, change := range diff {
		rest, err := specdiff.Compare(desired, live, specdiff.Ignore(change.Path.String()))
		require.NoError(t, err)
		assert.NotContains(t, rest, change)
		assert.Len(t, rest, len(diff)-1, change.Path)
	}
}
