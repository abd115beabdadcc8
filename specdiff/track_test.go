package specdiff_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestRemovals(t *testing.T) {
	const args = "spec.template.spec.containers[*].args"
	runRows(t, []row{
		{name: "a flag that goes to false", in: podSpec, only: typed, earlier: was("hostNetwork: true"), desired: "hostNetwork: false", live: "hostNetwork: true", want: []string{"hostNetwork: remove true"}},
		{
			name: "a struct goes whole, with its defaults", in: container, earlier: was("livenessProbe: {tcpSocket: {port: 1}}"), live: "livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 10}",
			want: []string{`livenessProbe: remove {"periodSeconds":10,"tcpSocket":{"port":1}}`},
		},
		{
			name: "a map goes key by key", in: container, earlier: was("resources: {limits: {cpu: '1'}}"), live: "resources: {limits: {cpu: '1', memory: 1Gi}}",
			want: []string{`resources.limits.cpu: remove "1"`}, merged: "resources: {limits: {memory: 1Gi}}",
		},
		{
			name: "a renamed container takes the old one's place", in: podSpec, earlier: was("containers: [{name: old}]"), desired: "containers: [{name: new}]", live: "containers: [{name: old}, {name: sidecar}]",
			want: []string{`containers[name=new]: add {"name":"new"}`, `containers[name=old]: remove {"name":"old"}`}, merged: "containers: [{name: new}, {name: sidecar}]",
		},
		{name: "an atomic list goes whole", in: container, earlier: was("args: [a]"), live: "args: [a]", want: []string{`args: remove ["a"]`}},
		{
			name: "a field inside an atomic list's item", in: podSpec, earlier: was("tolerations: [{key: a, effect: NoExecute}, {key: b, effect: NoExecute}]"),
			desired: "tolerations: [{key: b, effect: NoExecute}, {key: a}]", live: "tolerations: [{key: a, effect: NoExecute, operator: Equal}, {key: b, effect: NoExecute}]",
			want: []string{`tolerations[1].effect: remove "NoExecute"`}, merged: "tolerations: [{key: b, effect: NoExecute}, {key: a, operator: Equal}]",
		},
		{
			name: "inside an item's own list", in: custom, earlier: was("rules: [{paths: [{p: a, x: 1}]}, {paths: [{p: b, x: 1}]}]"),
			desired: "rules: [{paths: [{p: a, x: 1}]}, {paths: [{p: b}]}]", live: "rules: [{paths: [{p: a, x: 1}]}, {paths: [{p: b, x: 1, d: 0}]}]",
			want: []string{"rules[1].paths[0].x: remove 1"},
		},
		{
			name: "one of two items that have come to be alike", in: custom, earlier: was("items: [{a: 1}, {a: 1, b: 2}]"), desired: "items: [{a: 1}, {a: 1}]", live: "items: [{a: 1}, {a: 1, b: 2}]",
			want: []string{"items[1].b: remove 2"},
		},
		{
			name: "our member of a shared list", in: kind("v1", "ServiceAccount"), earlier: was("imagePullSecrets: [{name: mine}]"), live: "imagePullSecrets: [{name: injected}, {name: mine}]",
			want: []string{`imagePullSecrets[1]: remove {"name":"mine"}`},
		},
		{name: "our finalizer", in: configMap, earlier: was("metadata: {finalizers: [mine]}"), live: "metadata: {finalizers: [mine, other]}", want: []string{`metadata.finalizers[=mine]: remove "mine"`}},
		{
			name: "our arg among tolerated ones", in: container, opts: options{specdiff.AllowAdditions(args)}, earlier: was("args: [a, b]"), desired: "args: [a]", live: "args: [a, injected, b]",
			want: []string{`args[=b]: remove "b"`},
		},
		{
			name: "our rule, and not a foreign one of the same shape", in: networkPolicy, opts: options{specdiff.AllowAdditions()}, earlier: was("ingress: [{from: [{ipBlock: {cidr: mine}}]}]"),
			live: "ingress: [{from: [{ipBlock: {cidr: other}}]}, {from: [{ipBlock: {cidr: mine}}]}]", want: []string{`ingress[1]: remove {"from":[{"ipBlock":{"cidr":"mine"}}]}`},
		},
		{
			name: "one of two repeats", in: container, earlier: was("env: [{name: A, value: a}, {name: A, value: b}]"), desired: "env: [{name: A, value: b}]", live: "env: [{name: A, value: a}, {name: A, value: b}]",
			want: []string{`env[name=A#1]: remove {"name":"A","value":"a"}`},
		},
		{
			name: "and no more repeats than were ours", in: container, earlier: was("env: [{name: A, value: a}]"), live: "env: [{name: A, value: a}, {name: A, value: injected}]",
			want: []string{`env[name=A#1]: remove {"name":"A","value":"a"}`},
		},
		{
			name: "an unchanged member is not taken for a dropped one", in: custom, earlier: was("items: [{a: 1}, {a: 1, b: 2}]"), desired: "items: [{a: 1}]", live: "items: [{a: 1, b: 2}]",
			want: []string{"record"},
		},
		{
			name: "a field that we drop goes although its value has drifted", in: podSpec, earlier: was("tolerations: [{key: a, tolerationSeconds: 5}]"), desired: "tolerations: [{key: a}]",
			live: "tolerations: [{key: a, tolerationSeconds: 6, effect: NoExecute}]", want: []string{"tolerations[0].tolerationSeconds: remove 6"},
		},
		{
			name: "each drifted member loses its own", in: custom, earlier: was("items: [{a: 1, b: 1}, {a: 2, c: 1}]"), desired: "items: [{a: 1}, {a: 2}]", live: "items: [{a: 1, b: 2}, {a: 2, c: 2}]",
			want: []string{"items[0].b: remove 2", "items[1].c: remove 2"},
		},
		{
			name: "but in an open list it may be another's", in: pod, earlier: was("tolerations: [{key: b, tolerationSeconds: 5}]"), desired: "tolerations: [{key: a}]",
			live: "tolerations: [{key: a, tolerationSeconds: 300}]", want: []string{"record"},
		},
		{
			name: "a null that was sent at creation keeps no dropped object alive", in: custom, earlier: was("acme: {email: a, k: null}"), desired: "ca: {}", live: "acme: {email: a, k: null}",
			want: []string{`acme.email: remove "a"`, "ca: add {}"}, merged: "ca: {}",
		},
		{
			name: "a foreign member with other keyed items is not ours", in: custom, opts: options{specdiff.AllowAdditions(), specdiff.ListKeys("spec.groups[*].users", "name")},
			earlier: was("groups: [{users: [{name: mine}]}]"), live: "groups: [{users: [{name: other}]}]", want: []string{"record"},
		},
		{
			name: "which it has to have, whatever else it has", in: custom, opts: options{specdiff.AllowAdditions(), specdiff.ListKeys("spec.groups[*].users", "name")},
			earlier: was("groups: [{a: 1, users: [{name: mine}]}]"), desired: "groups: [{a: 2}]", live: "groups: [{a: 2}, {a: 1, users: [{name: other}]}, {a: 1, users: [{name: other}, {name: mine}]}]",
			want: []string{`groups[2]: remove {"a":1,"users":[{"name":"other"},{"name":"mine"}]}`},
		},
		{name: "a key of stringData", in: secret, earlier: was("stringData: {k: v}"), live: "data: {k: dg==, other: dg==}", want: []string{`data.k: remove "(hidden)"`}},
		{name: "an unknown object may hold others' keys", in: custom, earlier: was("config: {a: 1}"), live: "config: {a: 1, b: 2}", want: []string{"config.a: remove 1"}},
		{name: "and goes once it is empty", in: custom, earlier: was("size: 1, config: {a: 1}"), desired: "size: 1", live: "size: 1, config: {a: 1}", want: []string{"config.a: remove 1"}, merged: "size: 1"},
		{name: "an empty choice goes", in: custom, earlier: was("selfSigned: {}"), live: "selfSigned: {}", want: []string{"selfSigned: remove {}"}},
		{name: "but not what others put in it", in: custom, earlier: was("podLabels: {}"), live: "podLabels: {theirs: x}", want: []string{"record"}},
		{
			name: "an edited member keeps what others added", in: custom, earlier: was("rules: [{host: a, port: 1, old: x}]"), desired: "rules: [{host: a, port: 2}]", live: "rules: [{host: a, port: 1, old: x, caBundle: c}]",
			want: []string{`rules[0].old: remove "x"`, "rules[0].port: 1 -> 2"},
		},
		{name: "another member does not inherit it", in: custom, earlier: was("rules: [{host: a}]"), desired: "rules: [{host: b}]", live: "rules: [{host: a, caBundle: c}]", want: []string{`rules[0].caBundle: remove "c"`, `rules[0].host: "a" -> "b"`}},
		{name: "a custom zero is written when it is first wished", in: custom, earlier: was("a: 1"), desired: "a: 1, tls: {verify: false}", live: "a: 1", want: []string{"tls.verify: add false"}},
		{name: "a Job's completions get no default again", in: kind("batch/v1", "Job").spec(), earlier: was("completions: 1"), live: "completions: 1, parallelism: 1", want: []string{"completions: remove 1 (immutable)"}},
		{name: "a family policy is reset, since the server would keep it", in: service, earlier: was("ipFamilyPolicy: PreferDualStack"), live: "ipFamilyPolicy: PreferDualStack", want: []string{`ipFamilyPolicy: "PreferDualStack" -> "SingleStack"`}},

		{name: "replicas pass to the autoscaler", in: deployment.spec(), earlier: was("replicas: 3"), live: "replicas: 3", want: []string{"record"}, merged: "replicas: 3"},
		{name: "a custom resource's too", in: custom, earlier: was("replicas: 3"), live: "replicas: 3", want: []string{"record"}, merged: "replicas: 3"},
		{name: "what has already gone only leaves the record", in: container, earlier: was("image: a"), want: []string{"record"}},
		{name: "dropping a spelled-out default is not immutable", in: statefulSet, earlier: was("podManagementPolicy: OrderedReady"), live: "podManagementPolicy: OrderedReady", want: []string{`podManagementPolicy: remove "OrderedReady"`}},
		{name: "dropping another value is", in: statefulSet, earlier: was("podManagementPolicy: Parallel"), live: "podManagementPolicy: Parallel", want: []string{`podManagementPolicy: remove "Parallel" (immutable)`}},
		{name: "a headless Service stays headless", in: service, earlier: was("clusterIP: None"), live: "clusterIP: None", want: []string{`clusterIP: remove "None" (immutable)`}},
		{name: "a record in desired is not copied", in: configMap, earlier: was(""), desired: "metadata: {annotations: {reconcilekit/track.me: stale}}"},
		{name: "an exact match spares the record", in: configMap, opts: options{specdiff.Exact()}, earlier: was("")},
	})
}

func TestWhatIsNeverRemoved(t *testing.T) {
	const context = "spec.template.spec.containers[*].securityContext"
	tests := []struct {
		name                     string
		in                       frame
		mine, theirs, live, want string
		ignore                   []string
	}{
		{name: "an ignored path", in: container, mine: "image: a", live: "image: a", want: "image: a", ignore: []string{"spec.template.spec.containers[*].image"}},
		{name: "an ignored item", in: container, mine: "env: [{name: A}, {name: B}]", live: "env: [{name: A}, {name: B}]", want: "env: [{name: A}]", ignore: []string{"spec.template.spec.containers[*].env[name=A]"}},
		{
			name: "an ignored path in a struct that goes", in: container, mine: "securityContext: {privileged: true}", live: "securityContext: {privileged: true, runAsUser: 5}",
			want: "securityContext: {runAsUser: 5}", ignore: []string{context + ".runAsUser"},
		},
		{name: "unless it is invalid alone", in: container, mine: "livenessProbe: {tcpSocket: {port: 1}}", live: "livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 5}", ignore: []string{"spec.template.spec.containers[*].livenessProbe.periodSeconds"}},
		{name: "another owner's key", in: configMap, mine: "data: {a: x, b: x}", theirs: "data: {b: x}", live: "data: {a: x, b: x}", want: "data: {b: x}"},
		{name: "another owner's item", in: podSpec, mine: "containers: [{name: c, image: i, args: [a]}]", theirs: "containers: [{name: c, image: i}]", live: "containers: [{name: c, image: i, args: [a]}]", want: "containers: [{name: c, image: i}]"},
		{name: "another owner's field in our struct", in: container, mine: "securityContext: {privileged: true}", theirs: "securityContext: {runAsUser: 5}", live: "securityContext: {privileged: true, runAsUser: 5}", want: "securityContext: {runAsUser: 5}"},
		{name: "another owner's finalizer", in: configMap, mine: "metadata: {finalizers: [a, b]}", theirs: "metadata: {finalizers: [b]}", live: "metadata: {finalizers: [a, b]}", want: "metadata: {finalizers: [b]}"},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				live := f.of(t, tt.in.stored(t, tt.live))
				adopt(t, f.of(t, tt.in.parse(t, tt.mine)), live, "me")
				adopt(t, f.of(t, tt.in.parse(t, tt.theirs)), live, "them")
				checkedMerge(t, f.of(t, tt.in.parse(t, "")), live, specdiff.Track("me"), specdiff.Ignore(tt.ignore...))
				assert.Equal(t, f.of(t, tt.in.stored(t, tt.want)), withoutRecords(live))
			})
		}
	}
}

func trackedConfigMap(t *testing.T, keys ...string) (desired, live *corev1.ConfigMap) {
	desired = &corev1.ConfigMap{Data: map[string]string{}}
	for _, key := range keys {
		desired.Data[key] = "x"
	}
	live = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{UID: "1", ResourceVersion: "7"}}
	checkedMerge(t, desired, live, specdiff.Track("me"))
	return desired, live
}

func TestADamagedRecordDeletesNothing(t *testing.T) {
	damages := map[string]func(string) string{
		"cut short":          func(text string) string { return text[:len(text)-3] },
		"a path edited":      func(text string) string { return strings.Replace(text, "first", "foreign", 1) },
		"a later version":    func(text string) string { return "2" + text[1:] },
		"emptied":            func(string) string { return "" },
		"somebody else's":    func(string) string { return `{"data":{"first":{}}}` },
		"with a line break":  func(text string) string { return text + "\n" },
		"marked as deflated": func(text string) string { return "1z" + text[1:] },
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			desired, live := trackedConfigMap(t, "first", "second")
			intact := live.Annotations[recordKey("me")]
			live.Data["foreign"], live.Annotations[recordKey("me")] = "x", damage(intact)
			damaged := live.DeepCopy()

			assert.Equal(t, specdiff.RecordOnly, checkedMerge(t, desired, live, specdiff.Track("me"))[0].Kind)
			assert.Equal(t, intact, live.Annotations[recordKey("me")])

			checkedMerge(t, &corev1.ConfigMap{}, damaged, specdiff.Track("me"), specdiff.Previous(desired))
			assert.Len(t, damaged.Data, 3)
		})
	}
}

func TestRemovalsWaitWhileAnotherOwnersRecordIsUnreadable(t *testing.T) {
	desired, live := trackedConfigMap(t, "first", "second")
	live.Annotations[recordKey("newer")] = "2;unknown"
	desired.Data = map[string]string{"second": "x", "third": "x"}
	checkedMerge(t, desired, live, specdiff.Track("me"))
	assert.Len(t, live.Data, 3)

	delete(live.Annotations, recordKey("newer"))
	checkedMerge(t, desired, live, specdiff.Track("me"))
	assert.Equal(t, desired.Data, live.Data)
}

func TestRecordSize(t *testing.T) {
	names := func(n int, name func(int) string) (keys []string) {
		for i := range n {
			keys = append(keys, name(i))
		}
		return keys
	}
	t.Run("a large Secret has a small record without its values", func(t *testing.T) {
		desired := &corev1.Secret{StringData: map[string]string{"key": strings.Repeat("hunter2", 100_000)}}
		live := &corev1.Secret{}
		_, err := specdiff.MergeInto(desired, live, specdiff.Track("me"))
		require.NoError(t, err)
		assert.Regexp(t, `^1;\w+;data:key$`, live.Annotations[recordKey("me")])
	})
	t.Run("many keys are packed, and still removed", func(t *testing.T) {
		desired, live := trackedConfigMap(t, names(5000, func(i int) string { return fmt.Sprintf("dashboard-%d.json", i) })...)
		assert.Less(t, len(live.Annotations[recordKey("me")]), 20<<10)
		delete(desired.Data, "dashboard-7.json")
		assert.Len(t, checkedMerge(t, desired, live, specdiff.Track("me")), 1)
		assert.Equal(t, desired.Data, live.Data)
	})
	random := rand.New(rand.NewPCG(1, 2))
	tooLarge := map[string]*corev1.ConfigMap{
		"would be larger": {},
		"too little room": {ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"a": strings.Repeat("x", 240<<10)}}},
	}
	// A list, unlike a map, has a limit.
	tooLarge["would be larger"].Finalizers = names(10_000, func(int) string { return fmt.Sprintf("%x", random.Uint64()) })
	for want, desired := range tooLarge {
		t.Run(want, func(t *testing.T) {
			live := &corev1.ConfigMap{}
			_, err := specdiff.MergeInto(desired, live, specdiff.Track("me"))
			require.ErrorContains(t, err, want)
			assert.Equal(t, &corev1.ConfigMap{}, live)
		})
	}
}

// The golden object holds a record of version 1, as users' clusters do.
func TestStoredRecordStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/golden/track-v1.json")
	require.NoError(t, err)
	golden := decode[pair](t, text)
	for _, f := range []form{typed, untyped} {
		t.Run(string(f), func(t *testing.T) {
			desired, live := f.of(t, golden.Desired), f.of(t, golden.Live)
			assert.Empty(t, checkedMerge(t, desired, live, specdiff.Track("me")))

			fresh := withoutRecords(live)
			checkedMerge(t, desired, fresh, specdiff.Track("me"))
			assert.Equal(t, live.GetAnnotations(), fresh.GetAnnotations(), "it is written as it was")

			reduced := decode[object](t, []byte(strings.Replace(string(encode(t, golden.Desired)), `"effect":"NoExecute",`, "", 1)))
			assert.Equal(t, `spec.template.spec.tolerations[0].effect: remove "NoExecute"`, checkedMerge(t, f.of(t, reduced), live, specdiff.Track("me")).String())
		})
	}
}

// This record names no empty list or plain container, though its object has some.
func TestStoredRecordOfACustomResourceStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/golden/track-v1-custom.json")
	require.NoError(t, err)
	tests := []struct {
		name   string
		change func(spec object)
	}{
		{"nothing changes", func(object) {}},
		{"a choice goes", func(spec object) { delete(spec, "acme") }},
		{"the larger member goes", func(spec object) { spec["rules"] = spec["rules"].([]any)[1:] }},
		{"a member loses a field", func(spec object) { delete(spec["rules"].([]any)[0].(object), "admin") }},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			golden, want := decode[pair](t, text), decode[pair](t, text).Live["spec"].(object)
			tt.change(golden.Desired["spec"].(object))
			tt.change(want)
			_, err := specdiff.MergeInto(golden.Desired, golden.Live, specdiff.Track("me"))
			require.NoError(t, err)
			assert.Equal(t, want, golden.Live["spec"])
		})
	}
}

func TestPrevious(t *testing.T) {
	both := configMap.parse(t, "data: {a: x, b: x}")
	var never *corev1.ConfigMap
	runRows(t, []row{
		{name: "alone it notices removals", in: configMap, opts: options{specdiff.Previous(both)}, desired: "data: {a: x}", live: "data: {a: x, b: x, c: x}", want: []string{`data.b: remove "x"`}},
		{name: "it seeds a missing record", in: configMap, opts: options{specdiff.Previous(both), specdiff.Track("me")}, desired: "data: {a: x}", live: "data: {a: x, b: x}", want: []string{`data.b: remove "x"`}},
		{name: "nil is none", in: configMap, opts: options{specdiff.Previous(never)}, desired: "data: {a: x}", live: "data: {a: x, b: x}"},
	})
	t.Run("a record outranks it", func(t *testing.T) {
		desired, live := trackedConfigMap(t, "a", "c")
		live.Data["b"] = "x"
		delete(desired.Data, "c")
		assert.Equal(t, `data.c: remove "x"`, checkedMerge(t, desired, live, specdiff.Track("me"), specdiff.Previous(both)).String())
	})
	t.Run("it serves a part", func(t *testing.T) {
		live := &corev1.PodSpec{HostNetwork: true, NodeName: "n"}
		_, err := specdiff.MergeInto(corev1.PodSpec{}, live, specdiff.Previous(corev1.PodSpec{HostNetwork: true}))
		require.NoError(t, err)
		assert.Equal(t, &corev1.PodSpec{NodeName: "n"}, live)
	})
}
