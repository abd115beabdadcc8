package specdiff_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Giving up is always right, so only this test notices a fast path that has stopped being taken.
func TestASettledObjectStaysOnTheFastPath(t *testing.T) {
	const containers = "spec.template.spec.containers"
	tests := []struct {
		name          string
		in            frame
		desired, live string
		ignore        []string
	}{
		{name: "a sidecar first", in: podSpec, desired: "containers: [{name: a, args: [x]}]", live: "containers: [{name: proxy}, {name: a, args: [x]}]"},
		{name: "a defaulted key", in: service, desired: "ports: [{port: 80, nodePort: 0}]", live: "ports: [{port: 1}, {port: 80, protocol: TCP, nodePort: 30001}]"},
		{name: "zeros and spellings", in: container, desired: "tty: false, env: [{name: A, value: ''}], resources: {limits: {cpu: 1000m}}", live: "env: [{name: A}], resources: {limits: {cpu: '1'}}"},
		{name: "members without keys", in: podSpec, desired: "tolerations: [{key: a}], volumes: [{name: v, emptyDir: {}}]", live: "tolerations: [{key: a, operator: Equal}], volumes: [{name: v, emptyDir: {}}]"},
		{name: "a set and a status", in: deployment, desired: "metadata: {finalizers: [b]}, status: {replicas: 1}", live: "metadata: {finalizers: [a, b]}"},
		{name: "an ignored field", in: deployment.spec(), desired: "replicas: 1", live: "replicas: 4", ignore: []string{"spec.replicas"}},
		{name: "an ignored key", in: configMap, desired: "data: {a: x, b: x}", live: "data: {a: z, b: x}", ignore: []string{"data.a"}},
		{name: "an ignored item", in: container, desired: "image: a, env: [{name: A}]", live: "image: b, env: [{name: B}]", ignore: []string{containers + "[name=app].env[name=A]", containers + "[*].image"}},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				desired, live, ignore := f.of(t, tt.in.parse(t, tt.desired)), f.of(t, tt.in.stored(t, tt.live)), specdiff.Ignore(tt.ignore...)
				assert.True(t, specdiff.SurelyMatches(desired, live, ignore))
				adopt(t, desired, live, "me", ignore)
				assert.True(t, specdiff.SurelyMatches(desired, live, ignore, specdiff.Track("me")))
			})
		}
	}
}

func TestSteadyStatesNeedNoWalker(t *testing.T) {
	const (
		owner = "metadata: {ownerReferences: [{apiVersion: v1, kind: K, name: o, uid: u}], finalizers: [f]}, "
		pod   = "spec: {template: {metadata: {labels: {a: b}}, spec: {tolerations: [{key: a}], containers: [{name: a, image: i, ports: [{containerPort: 1}]}, {name: b}]}}}"
		image = "spec.template.spec.containers[*].image"
	)
	many := func(order func(i int) int) string {
		var variables []string
		for i := range 80 {
			variables = append(variables, fmt.Sprintf("{name: V%d}", order(i)))
		}
		return "env: [" + strings.Join(variables, ", ") + "]"
	}
	letters := strings.Split("abcdefghijklmopqrstu", "")
	anyImage := specdiff.Equate(image, func(_, _ string) bool { return true })
	tests := []struct {
		name          string
		in            frame
		desired, live string
		opts          options
	}{
		{name: "another order", in: podSpec, desired: "containers: [{name: a}, {name: b}], tolerations: [{key: a}, {key: b}]", live: "containers: [{name: b}, {name: a}], tolerations: [{key: b}, {key: a}]"},
		{name: "of a long list", in: container, desired: many(func(i int) int { return i }), live: many(func(i int) int { return 79 - i })},
		{name: "of a long set", in: configMap, desired: "metadata: {finalizers: [" + strings.Join(letters, ", ") + "]}", live: "metadata: {finalizers: [" + strings.Join(append(letters[1:], "a"), ", ") + "]}"},
		{name: "of a set", in: configMap, desired: "metadata: {finalizers: [a, b]}", live: "metadata: {finalizers: [b, c, a]}"},
		{name: "Exact, with defaults", in: container, desired: "image: 'i:1'", live: "image: 'i:1', imagePullPolicy: IfNotPresent", opts: options{specdiff.Exact("spec.template.spec.containers")}},
		{name: "Equate", in: container, desired: "image: a", live: "image: b", opts: options{anyImage}},
		{name: "AllowAdditions", in: container, desired: "args: [a]", live: "args: [x, a]", opts: options{specdiff.AllowAdditions()}},
		{name: "ListKeys", in: odd, desired: "users: [{name: a}]", live: "users: [{name: b}, {name: a}], " + oddZeros, opts: options{specdiff.ListKeys("spec.users", "name")}},
		{name: "a default in a rule", in: roleBinding, desired: "subjects: [{kind: User, name: a}]", live: "subjects: [{kind: User, name: a, apiGroup: rbac.authorization.k8s.io}]"},
		{name: "the old name of a field", in: podSpec, desired: "serviceAccount: a, hostPID: true", live: "serviceAccount: a, serviceAccountName: a, hostPID: true"},
		{name: "stringData", in: secret, desired: "stringData: {k: v}", live: "data: {k: dg==}"},
		{name: "a float, a time and raw JSON", in: odd, desired: "weight: 0.5, since: '2001-01-01T00:00:00Z', raw: {a: [1]}", live: "weight: 0.5, since: '2001-01-01T00:00:00Z', raw: {a: [1], b: 2}, " + oddZeros},
		{name: "an owner", in: deployment, desired: owner + pod, live: owner + pod},
	}
	for _, tt := range tests {
		for _, desiredForm := range []form{typed, untyped} {
			for _, liveForm := range []form{typed, untyped} {
				t.Run(tt.name+"/"+string(desiredForm)+" on "+string(liveForm), func(t *testing.T) {
					desired, live := desiredForm.of(t, tt.in.parse(t, tt.desired)), liveForm.of(t, tt.in.stored(t, tt.live))
					assert.True(t, specdiff.SurelyMatches(desired, live, tt.opts...))
					assert.True(t, specdiff.SurelyMatches(desired, live, append(options{specdiff.Previous(desired)}, tt.opts...)...))
					adopt(t, desired, live, "me", tt.opts...)
					assert.True(t, specdiff.SurelyMatches(desired, live, append(options{specdiff.Track("me")}, tt.opts...)...))
				})
			}
		}
	}
	for _, f := range []form{typed, untyped} {
		t.Run("Applied/"+string(f), func(t *testing.T) {
			desired, live := f.of(t, deployment.parse(t, owner+pod)), deployment.stored(t, owner+pod)
			applyAs(t, "me", desired, live)
			assert.True(t, specdiff.SurelyMatches(desired, f.of(t, live), specdiff.Applied("me")))
		})
	}
}

// oddZeros are the fields that the Go type Odd writes as something other than a zero.
const oddZeros = "level: L0, port: '0', pair: ['', '']"

// Only the cost tells whether a part that matches is converted.
func TestADifferenceCostsNothingInItsSiblings(t *testing.T) {
	repeated := func(n int, format string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	variables := func(n int) string { return "env: " + repeated(n, "{name: V%d, value: x}") }
	// Where the history has to be read, only a sibling that adds nothing to it costs nothing.
	sidecar := func(n int) string { return "}, {name: b, command: " + repeated(n, "a%d") }
	tests := []struct {
		name              string
		pod, earlier, now string
		sibling           func(size int) string
		applied           bool
	}{
		{name: "a value changes", earlier: "image: old", now: "image: new", sibling: variables},
		{name: "a list does", earlier: "args: [a]", now: "args: [b]", sibling: variables},
		{name: "an item is replaced", earlier: "ports: [{containerPort: 1}]", now: "ports: [{containerPort: 2}]", sibling: sidecar},
		{name: "beside the old name of a field", pod: "serviceAccount: a, ", earlier: "image: old", now: "image: new", sibling: variables},
		{name: "under Applied", earlier: "image: old", now: "image: new", sibling: sidecar, applied: true},
		{name: "and with a field dropped", earlier: "image: a, tty: true", now: "image: a", sibling: sidecar, applied: true},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				allocations := func(size int) float64 {
					fields := func(own string) string {
						return tt.pod + "containers: [{name: a, " + own + ", " + tt.sibling(size) + "}]"
					}
					earlier, stored, history := f.of(t, podSpec.parse(t, fields(tt.earlier))), podSpec.stored(t, fields(tt.earlier)), specdiff.Track("me")
					if tt.applied {
						history = specdiff.Applied("me")
						applyAs(t, "me", earlier, stored)
					}
					desired, live := f.of(t, podSpec.parse(t, fields(tt.now))), f.of(t, stored)
					if !tt.applied {
						adopt(t, earlier, live, "me")
					}
					return testing.AllocsPerRun(5, func() {
						diff, _ := specdiff.Compare(desired, live, history)
						require.NotEmpty(t, diff)
					})
				}
				assert.InDelta(t, allocations(2), allocations(60), 10)
			})
		}
	}
}

// applyAs gives a stored Deployment the managedFields of an apply of desired.
func applyAs(t *testing.T, manager string, desired any, live object) {
	fields := appliedFields(schema.Of(reflect.TypeFor[appsv1.Deployment]()).AsRoot(), decode[object](t, encode(t, desired)))
	live["metadata"].(object)["managedFields"] = []any{object{"manager": manager, "operation": "Apply", "apiVersion": "apps/v1", "fieldsV1": fields}}
}

func TestTheFastPathGivesUpWhereItCouldBeWrong(t *testing.T) {
	const tolerations = "spec.template.spec.tolerations"
	members := func(first, last int) string {
		return fmt.Sprintf("tolerations: [{key: k%d}, %s{key: k%d}]", first, strings.Repeat("{key: x}, ", 20), last)
	}
	each := func(format string) (lines []string) {
		for _, name := range strings.Fields("dnsPolicy hostname hostnameOverride nodeName preemptionPolicy priorityClassName restartPolicy schedulerName subdomain") {
			lines = append(lines, fmt.Sprintf(format, name))
		}
		return lines
	}
	texts := func(value string) string { return strings.Join(each("%s: "+value), ", ") }
	runRows(t, []row{
		{name: "an alias that the name outranks", in: podSpec, desired: "serviceAccount: a", live: "serviceAccount: a, serviceAccountName: b", want: []string{`serviceAccountName: "b" -> "a"`}},
		{
			name: "an ignored member beside a foreign one", in: podSpec, opts: options{specdiff.Ignore(tolerations + "[key=a]")}, desired: "tolerations: [{key: a}]", live: "tolerations: [{key: b}]",
			want: []string{`tolerations[0]: remove {"key":"b"}`},
		},
		{name: "an option inside a map of structs", in: odd, opts: options{specdiff.Exact("spec.byZone.a")}, desired: "byZone: {a: {name: x}}", live: "byZone: {a: {name: x, role: r}}, " + oddZeros, want: []string{`byZone.a.role: remove "r"`}},
		{name: "such a map that is closed", in: odd, only: typed, opts: options{specdiff.Exact("spec.byZone")}, desired: "byZone: {a: {name: x}}", live: "byZone: {a: {name: x}, b: {name: x}}, " + oddZeros, want: []string{`byZone.b: remove {"name":"x"}`}},
		{name: "a field beside the alias", in: podSpec, desired: "serviceAccount: a, hostname: a", live: "serviceAccount: a, serviceAccountName: a, hostname: b", want: []string{`hostname: "b" -> "a"`}},
		{name: "a long list of members in another order", in: podSpec, desired: members(0, 1), live: members(1, 0)},
		{name: "a number in a list of strings", in: clusterRole, only: untyped, desired: "metadata: {finalizers: ['1']}", live: "metadata: {finalizers: [1]}", want: []string{`metadata.finalizers[=1]: add "1"`}},
		{name: "a null that raw content keeps", in: odd, only: typed, opts: options{specdiff.Exact("spec.raw")}, desired: "raw: {a: 1}", live: "raw: {a: 1, b: null}, " + oddZeros, want: []string{"raw.b: remove null"}},
		{
			name: "more differences than the scan keeps", in: podSpec, earlier: was(texts("old")), desired: texts("new"), live: texts("old"),
			want: each(`%s: "old" -> "new"`),
		},
		{name: "stringData that live has not sent yet", in: secret, desired: "data: {k: eA==}", live: "data: {k: eA==}, stringData: {k: other}", want: []string{`data.k: "(hidden)" -> "(hidden)"`}},
		{
			name: "an ignored item of a closed list beside a foreign one", in: container, opts: options{specdiff.Exact(), specdiff.Ignore("spec.template.spec.containers[*].env[name=A]")},
			desired: "env: [{name: A}]", live: "env: [{name: B, value: x}]", want: []string{`env[name=B]: remove {"name":"B","value":"x"}`},
		},
		{name: "a repeated key whose second item matches", in: container, desired: "env: [{name: A, value: b}]", live: "env: [{name: A, value: a}, {name: A, value: b}]"},
		{name: "one live item for two desired ones", in: podSpec, desired: "hostAliases: [{ip: a}, {ip: a}]", live: "hostAliases: [{ip: a}, {ip: b}]", want: []string{`hostAliases[ip=a#2]: add {"ip":"a"}`}},
		{
			name: "a rule for the second of two repeats", in: container, opts: options{specdiff.Ignore("spec.template.spec.containers[*].env[name=A#1]")},
			desired: "env: [{name: A, value: a}, {name: A, value: b}]", live: "env: [{name: A, value: a}]", want: []string{`env[name=A#2]: add {"name":"A","value":"b"}`},
		},
		{name: "an empty value beside a reference", in: container, desired: "env: [{name: A, value: ''}]", live: "env: [{name: A, valueFrom: {}}]", want: []string{"env[name=A].valueFrom: remove {}"}},
		{name: "a key with the separator in it", in: podSpec, earlier: was(""), desired: "topologySpreadConstraints: [{topologyKey: 'a|b'}]", live: "topologySpreadConstraints: [{topologyKey: 'a|b'}]", want: []string{"record"}},
	})
	for name, content := range map[string]object{"a list for a map": {"data": []any{}}, "a map for a list": {"metadata": object{"finalizers": object{}}}, "no number": {"x": math.Inf(1)}} {
		t.Run(name, func(t *testing.T) {
			content["apiVersion"], content["kind"] = "v1", "ConfigMap"
			_, err := specdiff.Matches(content, content)
			require.Error(t, err)
		})
	}
}

func TestTypesThatTheScannerHasNoShortcutFor(t *testing.T) {
	fields := make([]reflect.StructField, 70)
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprintf("F%d", i), Type: reflect.TypeFor[string]()}
	}
	wide := func(last string) any {
		value := reflect.New(reflect.StructOf(fields))
		value.Elem().Field(len(fields) - 1).SetString(last)
		return value.Interface()
	}
	type pointed struct {
		Raw *runtime.RawExtension `json:"raw,omitempty"`
	}
	type keyedByPointer struct {
		Items []struct {
			Name *string `json:"name"`
		} `json:"items" patchMergeKey:"name"`
	}
	tests := []struct {
		name          string
		desired, live any
		want          string
	}{
		{"more fields than a word has bits", wide("a"), wide("b"), `F69: "b" -> "a"`},
		{"raw JSON that live lacks", &pointed{&runtime.RawExtension{Raw: []byte(`{"a":1}`)}}, &pointed{}, `raw: add {"a":1}`},
		{
			"a key behind a pointer", decode[*keyedByPointer](t, []byte(`{"items":[{"name":"a"}]}`)), decode[*keyedByPointer](t, []byte(`{"items":[{"name":"b"}]}`)),
			`items[name=a]: add {"name":"a"}`,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			diff, err := specdiff.Compare(tt.desired, tt.live)
			require.NoError(t, err)
			assert.Equal(t, tt.want, diff.String())
			assert.True(t, specdiff.SurelyMatches(tt.desired, tt.desired))
		})
	}
}
