package specdiff_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestApplied(t *testing.T) {
	const (
		ownership = "metadata.managedFields: update the record"
		port      = `{"f:spec":{"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:targetPort":{}}}}}`
		sent      = `"f:Left":{},"f:paused":{},"f:port":{},"f:level":{},"f:every":{},"f:size":{},"f:pair":{}`
		oddSent   = `{"f:spec":{` + sent + `}}`
		oddAdmins = `{"f:spec":{"f:admins":{},` + sent + `}}`
		group     = `{"f:spec":{"f:groups":{"k:{\"name\":\"g\"}":{".":{},"f:name":{},"f:rules":{}}}}}`
		twoKeys   = `{"f:data":{"f:a":{},"f:b":{}}}`
	)
	tests := []struct {
		name          string
		in            frame
		desired, live string
		mine, theirs  string
		only          form
		want          string
	}{
		{name: "nothing to do", in: configMap, desired: "data: {a: x, b: x}", live: "data: {a: x, b: x, c: x}", mine: twoKeys, theirs: `{"f:data":{"f:c":{}}}`},
		{name: "stripped managedFields", in: configMap, desired: "data: {a: x}", live: "data: {a: x}", want: ownership},
		{name: "only an Update entry", in: configMap, desired: "data: {a: x, b: x}", live: "data: {a: x, b: x}", theirs: twoKeys, want: ownership},
		{name: "a dropped key", in: configMap, desired: "data: {a: x}", live: "data: {a: x, b: x}", mine: twoKeys, want: `data.b: remove "x"`},
		{name: "a dropped key that another owns too", in: configMap, desired: "data: {a: x}", live: "data: {a: x, b: x}", mine: twoKeys, theirs: twoKeys, want: ownership},
		{name: "another's key in our atomic map", in: service, desired: "selector: {a: x}", live: "selector: {a: x, b: x}", mine: `{"f:spec":{}}`, theirs: `{"f:spec":{"f:selector":{"f:b":{}}}}`, want: `spec.selector.b: remove "x"`},
		{name: "a key that is not ours yet", in: configMap, desired: "data: {a: x, b: x, c: x}", live: "data: {a: x, b: x, c: x}", mine: twoKeys, want: ownership},
		{name: "a struct sends its zero target port", in: service, only: typed, desired: "ports: [{port: 80}]", live: "ports: [{port: 80, protocol: TCP, targetPort: 80}]", mine: port},
		{name: "a map has dropped it", in: service, only: untyped, desired: "ports: [{port: 80}]", live: "ports: [{port: 80, protocol: TCP, targetPort: 81}]", mine: port, want: "spec.ports[port=80,protocol=TCP].targetPort: remove 81"},
		{name: "and so resets one that it has dropped", in: service, only: typed, desired: "ports: [{port: 80}]", live: "ports: [{port: 80, protocol: TCP, targetPort: 8080}]", mine: port, want: "spec.ports[port=80,protocol=TCP].targetPort: remove 8080"},
		{name: "even where another owns it too", in: service, only: typed, desired: "ports: [{port: 80}]", live: "ports: [{port: 80, protocol: TCP, targetPort: 8080}]", mine: port, theirs: port, want: "spec.ports[port=80,protocol=TCP].targetPort: remove 8080"},
		{name: "a map may spell the zero out", in: service, desired: "ports: [{port: 80, targetPort: 0}]", live: "ports: [{port: 80, protocol: TCP, targetPort: 80}]", mine: port},
		{name: "a quantity returns to zero", in: odd, only: typed, live: "size: 1Gi", mine: oddSent, want: `spec.size: remove "1Gi"`},
		{name: "a duration does", in: odd, only: typed, live: "every: 1m0s", mine: oddSent, want: `spec.every: "1m0s" -> "0s"`},
		{name: "a list that is sent as null goes", in: clusterRole, only: typed, live: "rules: [{verbs: [get]}]", mine: `{"f:rules":{}}`, want: `rules: remove [{"verbs":["get"]}]`},
		{name: "an apply that claims nothing leaves no entry", in: configMap},
		{name: "whatever others own", in: configMap, live: "data: {a: x}", theirs: twoKeys},
		{name: "but without any entry the data may be ours", in: configMap, live: "data: {a: x}", want: ownership},
		{
			name: "what the server derives inside an atomic list", in: kind("v1", "LimitRange").spec(), mine: `{"f:spec":{"f:limits":{}}}`, desired: "limits: [{type: Container, max: {cpu: '2', memory: 1Gi}, default: {cpu: '1'}}]",
			live: "limits: [{type: Container, max: {cpu: '2', memory: 1Gi}, default: {cpu: '1', memory: 1Gi}, defaultRequest: {cpu: '1', memory: 1Gi}}]",
		},
		{
			name: "and what it does not", in: kind("v1", "LimitRange").spec(), mine: `{"f:spec":{"f:limits":{}}}`, desired: "limits: [{type: Container, max: {memory: 1Gi}, default: {cpu: '1'}}]",
			live: "limits: [{type: Container, max: {memory: 1Gi}, default: {cpu: '1', memory: 1Mi}}]", want: `spec.limits[0].default.memory: remove "1Mi"`,
		},
		{name: "a definition leaves a keyed list atomic", in: odd, only: typed, desired: "admins: [{name: a}]", live: "admins: [{name: a}]", mine: oddAdmins},
		{name: "so that an apply replaces it", in: odd, only: typed, desired: "admins: [{name: a}]", live: "admins: [{name: a}, {name: b}]", mine: oddAdmins, want: `spec.admins[name=b]: remove {"name":"b"}`},
		{name: "unless others own its items", in: odd, only: typed, desired: "admins: [{name: a}]", live: "admins: [{name: a}]", mine: oddAdmins, theirs: `{"f:spec":{"f:admins":{"k:{\"name\":\"a\"}":{}}}}`, want: ownership},
		{name: "a dropped item", in: service, live: "ports: [{port: 80, protocol: TCP}]", mine: port, want: `spec.ports[port=80,protocol=TCP]: remove {"port":80,"protocol":"TCP"}`},
		{name: "an item that is not ours yet", in: service, desired: "ports: [{port: 80}]", live: "ports: [{port: 80}]", mine: `{"f:spec":{"f:ports":{}}}`, want: ownership},
		{
			name: "an apply replaces even a shared list", in: kind("v1", "ServiceAccount"), desired: "imagePullSecrets: [{name: a}]", live: "imagePullSecrets: [{name: a}, {name: b}]",
			mine: `{"f:imagePullSecrets":{}}`, want: `imagePullSecrets[1]: remove {"name":"b"}`,
		},
		{name: "unless admission fills it again", in: pod, desired: "tolerations: [{key: a}]", live: "tolerations: [{key: a}, {key: default}]", mine: `{"f:spec":{"f:tolerations":{}}}`},
		{name: "and stores its own order", in: configMap, desired: "metadata: {finalizers: [b, a]}", live: "metadata: {finalizers: [a, b]}", mine: `{"f:metadata":{"f:finalizers":{"v:\"a\"":{},"v:\"b\"":{}}}}`, want: `metadata.finalizers: reorder ["a","b"] -> ["b","a"]`},
		{name: "a struct that is not ours yet", in: deployment.spec(), desired: "strategy: {type: Recreate}", live: "strategy: {type: Recreate}", mine: `{"f:spec":{}}`, want: ownership},
		{name: "one that holds only zeros claims nothing", in: deployment.spec(), desired: "template: {spec: {hostPID: false}}", mine: `{"f:spec":{}}`},
		{
			name: "a key that is missing beside one that is empty", in: podSpec, only: untyped, desired: "hostAliases: [{}, {ip: ''}]", live: "hostAliases: [{}, {ip: ''}]",
			mine: `{"f:spec":{"f:template":{"f:spec":{"f:hostAliases":{"k:{}":{},"k:{\"ip\":\"\"}":{".":{},"f:ip":{}}}}}}}`, want: ownership,
		},
		{
			name: "an item that no longer spells out its empty key", in: podSpec, only: untyped, desired: "hostAliases: [{}]", live: "hostAliases: [{ip: ''}]",
			mine: `{"f:spec":{"f:template":{"f:spec":{"f:hostAliases":{"k:{\"ip\":\"\"}":{".":{},"f:ip":{}}}}}}}`, want: ownership,
		},
		{name: "a list's own dot is no item", in: configMap, desired: "metadata: {finalizers: [a]}", live: "metadata: {finalizers: [a]}", mine: `{"f:metadata":{"f:finalizers":{".":{},"v:\"a\"":{}}}}`},
		{name: "a dropped finalizer", in: configMap, live: "metadata: {finalizers: [a, b]}", mine: `{"f:metadata":{"f:finalizers":{"v:\"a\"":{}}}}`, want: `metadata.finalizers[=a]: remove "a"`},
		{
			name: "a field dropped inside an atomic list", in: podSpec, desired: "tolerations: [{key: a}]", live: "tolerations: [{key: a, effect: NoExecute}]",
			mine: `{"f:spec":{"f:template":{"f:spec":{"f:tolerations":{}}}}}`, want: `spec.template.spec.tolerations[0].effect: remove "NoExecute"`,
		},
		{name: "a custom list's keys come from the entry", in: custom, only: untyped, desired: "users: [{name: a}]", live: "users: [{name: a, role: r}]", mine: `{"f:spec":{"f:users":{"k:{\"name\":\"a\"}":{".":{},"f:name":{},"f:role":{}}}}}`, want: `spec.users[name=a].role: remove "r"`},
		{name: "so another's item may stand in it", in: custom, only: untyped, desired: "groups: [{name: g, rules: [1]}]", live: "groups: [{name: h}, {name: g, rules: [1]}]", mine: group},
		{
			name: "and an atomic list in its item is replaced", in: custom, only: untyped, desired: "groups: [{name: g, rules: [{host: a}]}]", live: "groups: [{name: g, rules: [{host: a, admin: true}]}]",
			mine: group, want: "spec.groups[name=g].rules[0].admin: remove true",
		},
		{
			name: "with the zeros that it has gained", in: custom, only: untyped, desired: "groups: [{name: g, rules: [{host: a, admin: false}]}]", live: "groups: [{name: g, rules: [{host: a}]}]",
			mine: group, want: "spec.groups[name=g].rules[0].admin: add false",
		},
		{name: "also in raw content", in: odd, only: untyped, desired: "raw: {l: [{a: 1, b: false}]}", live: "raw: {l: [{a: 1}]}", mine: `{"f:spec":{"f:raw":{"f:l":{}}}}`, want: "spec.raw.l[0].b: add false"},
		{name: "a part of its key may be a default", in: custom, only: untyped, desired: "ports: [{port: 80, targetPort: 1}]", live: "ports: [{port: 80, protocol: TCP, targetPort: 1}]", mine: port},
		{
			name: "but then hides no new item", in: custom, only: untyped, desired: "ports: [{port: 80, protocol: UDP, targetPort: 1}, {port: 80, targetPort: 1}]",
			live: "ports: [{port: 80, protocol: UDP, targetPort: 1}, {port: 80, protocol: TCP, targetPort: 1}]", mine: port, want: ownership,
		},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			if tt.only != "" && tt.only != f {
				continue
			}
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				live := tt.in.stored(t, tt.live)
				var entries []any
				for operation, fields := range map[string]string{"Apply": tt.mine, "Update": tt.theirs} {
					if fields != "" {
						entries = append(entries, object{"manager": "me", "operation": operation, "apiVersion": live["apiVersion"], "fieldsV1": decode[object](t, []byte(fields))})
					}
				}
				live["metadata"].(object)["managedFields"] = entries
				diff, err := specdiff.Compare(f.of(t, tt.in.parse(t, tt.desired)), f.of(t, live), specdiff.Applied("me"))
				require.NoError(t, err)
				assert.Equal(t, tt.want, diff.String())
			})
		}
	}
}
