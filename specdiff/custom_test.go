package specdiff_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestMembersThatArePartsOfOneAnother(t *testing.T) {
	ingress := kind("networking.k8s.io/v1", "Ingress").spec()
	runRows(t, []row{
		{
			name: "the larger goes", in: custom, earlier: was("l: [{host: a, admin: true}, {host: a}]"), desired: "l: [{host: a}]", live: "l: [{host: a, admin: true}, {host: a}]",
			want: []string{`l[0]: remove {"admin":true,"host":"a"}`}, merged: "l: [{host: a}]",
		},
		{
			name: "under the server's defaults", in: custom, earlier: was("l: [{host: a, admin: true}, {host: a}]"), desired: "l: [{host: a}]", live: "l: [{host: a, admin: true, d: 1}, {host: a, d: 2}]",
			want: []string{`l[0]: remove {"admin":true,"d":1,"host":"a"}`}, merged: "l: [{host: a, d: 2}]",
		},
		{name: "without a record too", in: custom, desired: "l: [{host: a}]", live: "l: [{host: a, admin: true}, {host: a}]", want: []string{`l[0]: remove {"admin":true,"host":"a"}`}},
		{
			name: "a toleration", in: podSpec, earlier: was("tolerations: [{key: a, effect: NoExecute}, {key: a}]"), desired: "tolerations: [{key: a}]", live: "tolerations: [{key: a, effect: NoExecute}, {key: a}]",
			want: []string{`tolerations[0]: remove {"effect":"NoExecute","key":"a"}`},
		},
		{
			name: "an Ingress's certificate", in: ingress, earlier: was("tls: [{hosts: [a], secretName: s}, {hosts: [a]}]"), desired: "tls: [{hosts: [a]}]", live: "tls: [{hosts: [a], secretName: s}, {hosts: [a]}]",
			want: []string{`tls[0]: remove {"hosts":["a"],"secretName":"s"}`},
		},
		{
			name: "within a member", in: custom, earlier: was("l: [{m: [{a: 1, b: 1}, {a: 1}]}]"), desired: "l: [{m: [{a: 1}]}]", live: "l: [{m: [{a: 1, b: 1}, {a: 1}]}]",
			want: []string{`l[0].m[0]: remove {"a":1,"b":1}`},
		},
		{name: "two that differ in a zero change places", in: custom, desired: "l: [{a: 1, z: false}, {a: 1}]", live: "l: [{a: 1}, {a: 1, z: false}]", want: []string{`l: reorder [{"a":1},{"a":1,"z":false}] -> [{"a":1,"z":false},{"a":1}]`}},
		{name: "and look alike once a controller has dropped it", in: custom, earlier: was("l: [{a: 1, z: false}, {a: 1}]"), desired: "l: [{a: 1, z: false}, {a: 1}]", live: "l: [{a: 1}, {a: 1}]"},
		{name: "ours is not taken for a foreign one that it extends", in: kind("v1", "Pod").spec(), earlier: was("tolerations: [{key: a}]"), live: "tolerations: [{key: a, value: x}, {key: a}]", want: []string{`tolerations[1]: remove {"key":"a"} (immutable)`}},
	})
}

func TestZerosAndNulls(t *testing.T) {
	const raw = `{"properties":{"spec":{"type":"object","x-kubernetes-preserve-unknown-fields":true,"properties":{"known":{"type":"string"},"nullable":{"type":"string","nullable":true}}}}}`
	preserving := options{specdiff.Schema([]byte(raw))}
	runRows(t, []row{
		{
			name: "a choice that holds an empty list goes", in: custom, earlier: was("acme: {email: a, solvers: []}"), desired: "ca: {}", live: "acme: {email: a, solvers: []}",
			want: []string{`acme.email: remove "a"`, "acme.solvers: remove []", "ca: add {}"}, merged: "ca: {}",
		},
		{
			name: "also where the record does not name that list", in: custom, earlier: was("acme: {email: a}"), desired: "ca: {}", live: "acme: {email: a, solvers: [], m: {labels: {}}}",
			want: []string{`acme.email: remove "a"`, "ca: add {}"}, merged: "ca: {}",
		},
		{name: "but not another's choice", in: custom, earlier: was("acme: {email: a}"), live: "acme: {email: a, selfSigned: {}}", want: []string{`acme.email: remove "a"`}, merged: "acme: {selfSigned: {}}"},
		{name: "but not the members that others put into a set", in: custom, opts: options{specdiff.AllowAdditions()}, earlier: was("l: []"), live: "l: [theirs]", want: []string{"record"}},
		{name: "a zero is written by the pass that first tracks it", in: custom, opts: options{specdiff.Track("me")}, desired: "persistence: {enabled: false}", want: []string{"persistence.enabled: add false"}},
		{name: "a deleted zero matches", in: custom, earlier: was("enabled: false"), desired: "enabled: false"},
		{name: "unless it is required", in: custom, opts: options{specdiff.RequireZeros("spec.enabled")}, earlier: was("enabled: false, b: 0"), desired: "enabled: false, b: 0", want: []string{"enabled: add false"}},
		{name: "in a member too", in: custom, opts: options{specdiff.RequireZeros()}, earlier: was("l: [{a: 1, z: ''}]"), desired: "l: [{a: 1, z: ''}]", live: "l: [{a: 1, d: 1}]", want: []string{`l[0].z: add ""`}},
		{name: "but not where the server drops it", in: podSpec, opts: options{specdiff.RequireZeros()}, desired: "hostPID: false"},
		{name: "a null that the server drops is unset", in: custom, opts: preserving, desired: "known: null", live: "known: x"},
		{name: "and so is that of a time", in: custom, opts: preserving, desired: "m: {a: 1, creationTimestamp: null}", live: "m: {a: 1, creationTimestamp: x}"},
	})
	for _, name := range []string{"unknown", "nullable"} {
		t.Run("a null that it keeps is a value/"+name, func(t *testing.T) {
			live := custom.stored(t, name+": x")
			for _, spec := range []string{name + ": null", ""} {
				_, err := specdiff.MergeInto(custom.parse(t, spec), live, specdiff.Track("me"), preserving[0])
				require.NoError(t, err)
				assert.Equal(t, custom.parse(t, spec)["spec"], live["spec"])
			}
		})
	}
	t.Run("a create sends the nulls of unknown content", func(t *testing.T) {
		desired, live := custom.parse(t, "values: {resources: null, l: [{a: null}]}"), object{}
		_, err := specdiff.MergeInto(desired, live, specdiff.Track("me"))
		require.NoError(t, err)
		assert.Equal(t, desired["spec"], live["spec"])
	})
}

func TestTypedCustomResources(t *testing.T) {
	raw := func(text string) oddSpec { return oddSpec{Raw: runtime.RawExtension{Raw: []byte(text)}} }
	tests := []struct {
		name          string
		desired, live oddSpec
		field, want   string
	}{
		{name: "a nil list is unset, and keeps its default", live: oddSpec{Hosts: []string{"default"}}, field: "hosts", want: `["default"]`},
		{name: "and is sent as null", field: "hosts", want: "null"},
		{name: "an empty one is set", desired: oddSpec{Hosts: []string{}}, live: oddSpec{Hosts: []string{"a"}}, field: "hosts", want: "[]"},
		{name: "raw content gains a zero", desired: raw(`{"a":1,"persistence":{"enabled":false}}`), live: raw(`{"a":1}`), field: "raw", want: `{"a":1,"persistence":{"enabled":false}}`},
		{name: "raw content keeps a null", desired: raw(`{"resources":null}`), field: "raw", want: `{"resources":null}`},
		{name: "a nested status is content", desired: oddSpec{Nested: &embeddedObject{Status: "s"}}, field: "nested", want: `{"metadata":{},"status":"s"}`},
		{name: "a number that is written as a string", desired: oddSpec{Port: 80}, field: "port", want: `"80"`},
		{name: "an empty map with numbers for keys", desired: oddSpec{ByNumber: map[int]string{}}, field: "byNumber", want: "null"},
		{name: "a struct that writes nothing for its empty list", desired: oddSpec{Bag: bag{[]string{}}}, field: "bag", want: "{}"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			desired, live := &Odd{Spec: tt.desired}, &Odd{ObjectMeta: metav1.ObjectMeta{UID: "1"}, Spec: tt.live}
			_, err := specdiff.MergeInto(desired, live, specdiff.Track("me"))
			require.NoError(t, err)
			stored := decode[object](t, encode(t, live))
			assert.JSONEq(t, tt.want, string(encode(t, stored["spec"].(object)[tt.field])))
			diff, err := specdiff.Compare(desired, live.DeepCopyObject(), specdiff.Track("me"))
			require.NoError(t, err)
			assert.Empty(t, diff)
		})
	}
}

func TestAnItemKeepsWhatJSONDoesNotShow(t *testing.T) {
	type item struct {
		Name  string `json:"name"`
		Role  string `json:"role,omitempty"`
		Local string `json:"-"`
	}
	type lists struct {
		Keyed  []item          `json:"keyed" patchMergeKey:"name"`
		Atomic []*item         `json:"atomic"`
		ByName map[string]item `json:"byName"`
	}
	t.Run("in an array, and under keys that are no strings", func(t *testing.T) {
		type odder struct {
			Array    [2]item
			ByNumber map[int]item
			ByLevel  map[level][]item
		}
		desired := odder{[2]item{{Name: "a"}, {Name: "b", Role: "r"}}, map[int]item{1: {Name: "a"}, 2: {Name: "c"}, 3: {Name: "new"}}, map[level][]item{1: {{Name: "a"}, {Name: "new"}}}}
		live := &odder{[2]item{{"a", "", "1"}, {"b", "", "2"}}, map[int]item{1: {"a", "", "3"}, 2: {"b", "", "4"}}, map[level][]item{1: {{"a", "", "5"}}}}
		_, err := specdiff.MergeInto(desired, live)
		require.NoError(t, err)
		assert.Equal(t, &odder{
			[2]item{{"a", "", "1"}, {"b", "r", "2"}}, map[int]item{1: {"a", "", "3"}, 2: {"c", "", "4"}, 3: {Name: "new"}}, map[level][]item{1: {{"a", "", "5"}, {Name: "new"}}},
		}, live)
	})
	desired := lists{[]item{{Name: "new"}, {Name: "a"}, {Name: "b", Role: "r"}}, []*item{{Name: "b"}, {Name: "a"}}, map[string]item{"a": {Name: "a"}, "b": {Name: "b"}}}
	live := &lists{[]item{{"a", "", "1"}, {"b", "", "2"}}, []*item{{"a", "", "3"}, {"gone", "x", "4"}, {"b", "", "5"}}, map[string]item{"a": {"a", "", "6"}}}
	_, err := specdiff.MergeInto(desired, live)
	require.NoError(t, err)
	assert.Equal(t, &lists{
		[]item{{Name: "new"}, {"a", "", "1"}, {"b", "r", "2"}}, []*item{{"b", "", "5"}, {"a", "", "3"}}, map[string]item{"a": {"a", "", "6"}, "b": {Name: "b"}},
	}, live)
}

func TestNestedMetadataIsSentOnce(t *testing.T) {
	type inlined struct {
		metav1.ObjectMeta `json:",inline"`
	}
	type Widget struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata,omitempty"`
		Spec              struct {
			Ref      *embeddedObject                `json:"ref,omitempty"`
			Refs     []embeddedObject               `json:"refs,omitempty"`
			Inlined  *inlined                       `json:"inlined,omitempty"`
			Template *corev1.PodTemplateSpec        `json:"template,omitempty"`
			Claims   []corev1.PersistentVolumeClaim `json:"claims,omitempty"`
		} `json:"spec"`
	}
	const serverSet = ", uid: z, generation: 2, creationTimestamp: '2020-01-01T00:00:00Z'"
	tests := []struct {
		name, spec string // the server-set fields replace the %s
		sent       bool
	}{
		{"a custom struct", "ref: {metadata: {name: a%s}}", true},
		{"a member of an atomic list", "refs: [{metadata: {name: a%s}}]", true},
		{"without a metadata field of its own", "inlined: {name: a%s}", true},
		{"not a pod template", "template: {metadata: {name: a%s}}", false},
		{"nor a claim template", "claims: [{metadata: {name: a%s}}]", false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			read := func(fields string) *Widget {
				return decode[*Widget](t, encode(t, custom.stored(t, fmt.Sprintf(tt.spec, fields))))
			}
			track, created, pruned := specdiff.Track("me"), &Widget{}, &Widget{}
			_, err := specdiff.MergeInto(read(serverSet), created, track)
			require.NoError(t, err)
			_, err = specdiff.MergeInto(read(""), pruned, track)
			require.NoError(t, err)
			assert.Equal(t, read(map[bool]string{true: serverSet}[tt.sent]).Spec, created.Spec)
			assert.Equal(t, pruned.ObjectMeta, created.ObjectMeta, "the record is the same, and the object's own uid is not sent")
			for _, live := range []*Widget{created, pruned} {
				live.UID = "1"
				for _, opts := range []options{{track}, {track, specdiff.WalkOnly()}, {specdiff.Exact("spec")}} {
					diff, err := specdiff.Compare(read(serverSet), live, opts...)
					require.NoError(t, err)
					assert.Empty(t, diff, "whether the server keeps them or prunes them")
				}
			}
		})
	}
}

func TestLongListsOfMembersThatNoValueTellsApart(t *testing.T) {
	list := func(items []int, one, zero any) object {
		return listIn(widget, "spec.items", func(name, version string) any { return bitsOf(name, version, one, zero) })(items, "old")
	}
	tests := []struct {
		name      string
		one, zero any
		opts      options
		exact     bool
	}{
		{name: "optional fields, of which none matches", one: "x", opts: options{specdiff.Exact("spec")}, exact: true},
		{name: "optional fields", one: "x"},
		{name: "optional fields, among those of others", one: "x", opts: options{specdiff.AllowAdditions()}},
		{name: "booleans", one: true, zero: false},
		{name: "an equated field", one: "x", zero: "y", opts: options{specdiff.Equate("spec.items[*].*", strings.EqualFold)}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			live := untyped.of(t, list(upTo(64), tt.one, tt.zero))
			adopt(t, untyped.of(t, list(upTo(64), tt.one, tt.zero)), live, "me", tt.opts...)
			content := live.(runtime.Unstructured).UnstructuredContent()
			content["spec"] = withDefaults(content["spec"], true)
			staying := slices.DeleteFunc(upTo(64), func(i int) bool { return i%3 == 0 })
			slices.Reverse(staying)
			checkedMerge(t, untyped.of(t, list(staying, tt.one, tt.zero)), live, append(options{specdiff.Track("me")}, tt.opts...)...)
			want := withDefaults(list(staying, tt.one, tt.zero)["spec"], !tt.exact).(object)
			assert.ElementsMatch(t, want["items"], live.(runtime.Unstructured).UnstructuredContent()["spec"].(object)["items"], "each keeps a default that is tolerated")
		})
	}
}

func crdOf(group, kind, spec string) string {
	return fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: %s, names: {kind: %s}, "+
		"versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}]}}", group, kind, spec)
}

func TestSchemaIsPickedByGroupAndKind(t *testing.T) {
	const keyed, atomic = "properties: {users: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object}}}", "properties: {users: {type: array}}"
	own, other, namesake := crdOf("example.com", "Odd", keyed), crdOf("example.com", "Gadget", atomic), crdOf("other.io", "Odd", atomic)
	tests := []struct {
		name, file, err string
		needsKind       bool
	}{
		{name: "its own", file: own},
		{name: "a bundle that starts with another's", file: "# CRDs\n---\n{apiVersion: v1, kind: Namespace}\n---\n" + other + "\n---\n" + own + "\n---\n"},
		{name: "saved on Windows", file: "\uFEFF" + other + "\r\n---\r\n" + own + "\r\n"},
		{name: "a List", file: "{apiVersion: v1, kind: List, items: [" + other + ", " + own + "]}"},
		{name: "one kind in two groups", file: namesake + "\n---\n" + own, needsKind: true},
		{name: "the later of two", file: crdOf("example.com", "Odd", atomic) + "\n---\n" + own},
		{name: "another kind's", file: other, err: "describes Gadget.example.com, not Odd"},
		{name: "aliases that are used as people do", file: "{a: &x " + other + ", b: *x, kind: List, items: [" + own + "]}"},
		{name: "a long string with many aliases", file: "a: &a " + strings.Repeat("x", 160<<10) + "\nb: [" + strings.Repeat("*a, ", 20_000) + "]", err: "YAML aliases"},
		{name: "or with few", file: "a: &a " + strings.Repeat("x", 160<<10) + "\nb: [" + strings.Repeat("*a, ", 200) + "]", err: "expand"},
	}
	for _, tt := range tests {
		desired, live := odd.parse(t, "users: [{name: mine}]"), odd.stored(t, "users: [{name: theirs}, {name: mine}]")
		bare := &Odd{Spec: oddSpec{Users: []user{{Name: "mine"}}}}
		pairs := map[string][2]any{
			"unstructured": {desired, live}, "typed": {typed.of(t, desired), typed.of(t, live)},
			"without TypeMeta": {bare, &Odd{Spec: oddSpec{Users: []user{{Name: "theirs"}, {Name: "mine"}}}}},
		}
		for name, pair := range pairs {
			t.Run(tt.name+"/"+name, func(t *testing.T) {
				diff, err := specdiff.Compare(pair[0], pair[1], specdiff.Schema([]byte(tt.file)))
				switch {
				case tt.err != "":
					require.ErrorContains(t, err, tt.err)
				case tt.needsKind && pair[0] == any(bare):
					require.ErrorContains(t, err, "no apiVersion and kind to choose by")
				default:
					require.NoError(t, err)
					assert.Empty(t, diff)
				}
			})
		}
	}
	_, err := specdiff.Compare(odd.parse(t, ""), odd.stored(t, ""), specdiff.Schema([]byte(namesake)))
	require.ErrorContains(t, err, "describes Odd.other.io, not Odd.example.com")
}

func TestImmutableByRule(t *testing.T) {
	rule := func(text string) string { return fmt.Sprintf("x-kubernetes-validations: [{rule: %q}]", text) }
	onField := func(text string) string { return "properties: {a: {type: string, " + rule(text) + "}}" }
	onParent := func(text string) string { return rule(text) + ", properties: {a: {type: string}, b: {type: string}}" }
	const change, add, remove = 1, 2, 4
	tests := []struct {
		name, spec string
		refused    int
	}{
		{"the usual rule runs only where both exist", onField("self == oldSelf"), change},
		{"the other way round, in brackets", onField(" ( oldSelf==self )\n"), change},
		{"among other clauses", onField("size(self) < 9 && (self == oldSelf)"), change},
		{"with an optional old value", onField("!oldSelf.hasValue() || self == oldSelf.value()"), change},
		{"once it is not empty", onField(`oldSelf == "" || self == oldSelf`), change},
		{"once it has a size", onField("oldSelf.size() == 0 || self == oldSelf"), change},
		{"alternatives in any order", onField("self == oldSelf || size(oldSelf) == 0"), change},
		{"each in brackets, with the constant first", onField("(0 == oldSelf.size()) || (oldSelf == self)"), change},
		{"a size of another meaning", onField("oldSelf.size() == 1 || self == oldSelf"), 0},
		{"an alternative may let it through", onField("self == oldSelf || self == 'y'"), 0},
		{"a rule of another meaning", onField("self >= oldSelf"), 0},
		{"a default takes the place of what is removed", "properties: {a: {type: string, default: d, " + rule("self == oldSelf") + "}}", change | remove},
		{"on the whole parent", onParent("self == oldSelf"), change | add | remove},
		{"on a field, from its parent", onParent("self.a == oldSelf.a"), change | add | remove},
		{"on another field", onParent("self.b == oldSelf.b"), 0},
		{"between two fields", onParent("self.a == oldSelf.b"), 0},
		{"once it is set", onParent("!has(oldSelf.a) || self.a == oldSelf.a"), change | remove},
		{"the same, the other way round", onParent("self.a == oldSelf.a || !has(oldSelf.a)"), change | remove},
		{"while it is set", onParent("!has(oldSelf.a) || !has(self.a) || self.a == oldSelf.a"), change},
		{"it has to stay", onParent("!has(oldSelf.a) || has(self.a)"), remove},
		{"it can neither come nor go", onParent("has(oldSelf.a) == has(self.a)"), add | remove},
	}
	updates := map[int][2]string{change: {"a: x", "a: z"}, add: {"b: x", "a: z, b: x"}, remove: {"a: x, b: x", "b: x"}}
	for _, tt := range tests {
		for kind, update := range updates {
			t.Run(tt.name+"/"+update[0]+" to "+update[1], func(t *testing.T) {
				crd, live := specdiff.Schema([]byte(crdOf("example.com", "Widget", tt.spec))), untyped.of(t, custom.stored(t, update[0]))
				adopt(t, untyped.of(t, custom.parse(t, update[0])), live, "me", crd)
				diff := checkedMerge(t, untyped.of(t, custom.parse(t, update[1])), live, specdiff.Track("me"), crd)
				require.Len(t, diff, 1)
				assert.Equal(t, tt.refused&kind != 0, diff[0].Immutable)
			})
		}
	}

	whole := odd.in(oddZeros+", @", "")
	fixed := rule("self == oldSelf")
	schemaOf := func(spec string) options { return options{specdiff.Schema([]byte(crdOf("example.com", "Odd", spec)))} }
	item := "items: {type: object, properties: {name: {type: string}, role: {type: string, " + fixed + "}}}"
	runRows(t, []row{
		{name: "inside a fixed map", in: whole, opts: schemaOf("properties: {zones: {type: object, additionalProperties: {type: string}, " + fixed + "}}"), desired: "zones: {a: x, b: x}", live: "zones: {a: x}", want: []string{`zones.b: add "x" (immutable)`}},
		{name: "which may come", in: whole, only: untyped, opts: schemaOf("properties: {zones: {type: object, additionalProperties: {type: string}, " + fixed + "}}"), desired: "zones: {b: x}", live: "paused: true", want: []string{`zones.b: add "x"`}},
		{
			name: "in an item that the server can follow", in: whole, opts: schemaOf("properties: {users: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], " + item + "}}"),
			desired: "users: [{name: a, role: r}, {name: b, role: r}]", live: "users: [{name: a, role: s}]", want: []string{`users[name=a].role: "s" -> "r" (immutable)`, `users[name=b]: add {"name":"b","role":"r"}`},
		},
		{name: "a new item of a fixed list", in: whole, opts: schemaOf("properties: {users: {type: array, items: {type: object}, " + fixed + "}}"), desired: "users: [{name: a}, {name: b}]", live: "users: [{name: a}]", want: []string{`users[1]: add {"name":"b"} (immutable)`}},
		{
			name: "on a built-in type inside", in: whole, opts: schemaOf("properties: {nested: {type: object, properties: {metadata: {type: object, properties: {name: {type: string, " + fixed + "}}}}}}"),
			desired: "nested: {metadata: {name: b}}", live: "nested: {metadata: {name: a}}", want: []string{`nested.metadata.name: "a" -> "b" (immutable)`},
		},
		{name: "an option names a path", in: custom, opts: options{specdiff.Immutable("spec.a")}, desired: "a: {x: 2}, b: 2", live: "a: {x: 1}, b: 1", want: []string{"a.x: 1 -> 2 (immutable)", "b: 1 -> 2"}},
		{name: "inside what comes whole", in: container, opts: options{specdiff.Immutable("spec.template.spec.containers[*].securityContext.runAsUser")}, desired: "securityContext: {runAsUser: 1}", want: []string{`securityContext: add {"runAsUser":1} (immutable)`}},
	})
}

func TestImmutableAsAWhole(t *testing.T) {
	const (
		fixed    = "x-kubernetes-validations: [{rule: self == oldSelf}]"
		ifFilled = "x-kubernetes-validations: [{rule: oldSelf.size() == 0 || self == oldSelf}]"
		aMap     = "type: object, additionalProperties: {type: string}, "
		keyed    = "type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], "
		aList    = keyed + "items: {type: object, properties: {name: {type: string}}}, "
		aStruct  = "type: object, properties: {k: {type: string}}, "
	)
	type fields struct {
		K string `json:"k,omitempty"`
	}
	type Widget struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata,omitempty"`
		Spec              struct {
			Map      map[string]string `json:"map,omitempty"`
			List     []user            `json:"list,omitempty"`
			Value    fields            `json:"value,omitempty"`
			Omitted  fields            `json:"omitted,omitzero"`
			Pointer  *fields           `json:"pointer,omitempty"`
			Quantity resource.Quantity `json:"quantity,omitempty"`
			Other    string            `json:"other,omitempty"`
		} `json:"spec"`
	}
	tests := []struct {
		name, properties, onSpec string
		earlier, live, desired   string // live is earlier unless it is given
		only                     form
		refused                  bool
	}{
		{name: "a map may go", properties: "map: {" + aMap + fixed + "}", earlier: "map: {a: x, b: x}"},
		{name: "but not one of its keys", properties: "map: {" + aMap + fixed + "}", earlier: "map: {a: x, b: x}", desired: "map: {a: x}", refused: true},
		{name: "nor all of ours, where another's stays", properties: "map: {" + aMap + fixed + "}", earlier: "map: {a: x}", live: "map: {a: x, b: x}", refused: true},
		{name: "nor where a default takes its place", properties: "map: {" + aMap + fixed + ", default: {d: x}}", earlier: "map: {a: x}", refused: true},
		{name: "unless it is that default", properties: "map: {" + aMap + fixed + ", default: {a: x}}", earlier: "map: {a: x}"},
		{name: "its parent may forbid that it goes", properties: "map: {" + aMap + "}", onSpec: "!has(oldSelf.map) || has(self.map)", earlier: "map: {a: x}", refused: true},
		{name: "or only that it changes", properties: "map: {" + aMap + "}", onSpec: "!has(oldSelf.map) || !has(self.map) || self.map == oldSelf.map", earlier: "map: {a: x}"},
		{name: "a keyed list may go", properties: "list: {" + aList + fixed + "}", earlier: "list: [{name: a}, {name: b}]"},
		{name: "but not one of its items", properties: "list: {" + aList + fixed + "}", earlier: "list: [{name: a}, {name: b}]", desired: "list: [{name: a}]", refused: true},
		{
			name: "a map may go from a keyed item", only: untyped, properties: "list: {" + keyed + "items: {type: object, properties: {name: {type: string}, map: {" + aMap + fixed + "}}}}",
			earlier: "list: [{name: a, map: {a: x}}, {name: b, map: {a: x}}]", desired: "list: [{name: a, map: {a: x}}, {name: b}]",
		},
		{
			name: "but not a key of it", only: untyped, properties: "list: {" + keyed + "items: {type: object, properties: {name: {type: string}, map: {" + aMap + fixed + "}}}}",
			earlier: "list: [{name: a}, {name: b, map: {a: x, b: x}}]", desired: "list: [{name: a}, {name: b, map: {a: x}}]", refused: true,
		},
		{name: "an empty map may be filled", only: untyped, properties: "map: {" + aMap + ifFilled + "}", earlier: "map: {}", desired: "map: {a: x}"},
		{name: "but only once", properties: "map: {" + aMap + ifFilled + "}", earlier: "map: {a: x}", desired: "map: {a: x, b: x}", refused: true},
		{name: "Go has sent an empty struct", properties: "value: {" + aStruct + fixed + "}", earlier: "value: {}", desired: "value: {k: x}", refused: true},
		{name: "and sends one again", only: typed, properties: "value: {" + aStruct + fixed + "}", earlier: "value: {k: x}", refused: true},
		{name: "which unstructured content does not", only: untyped, properties: "value: {" + aStruct + fixed + "}", desired: "value: {k: x}"},
		{name: "nor Go with omitzero", properties: "omitted: {" + aStruct + fixed + "}", desired: "omitted: {k: x}"},
		{name: "nor for a pointer", properties: "pointer: {" + aStruct + fixed + "}", desired: "pointer: {k: x}"},
		{name: "Go has sent a zero quantity", only: typed, properties: "quantity: {x-kubernetes-int-or-string: true, " + fixed + "}", desired: "quantity: 1Gi", refused: true},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			if tt.only != "" && tt.only != f {
				continue
			}
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				read := func(content object) any {
					if f == typed {
						return decode[*Widget](t, encode(t, content))
					}
					return content
				}
				spec := fmt.Sprintf("x-kubernetes-validations: [{rule: %q}], properties: {other: {type: string}, %s}", tt.onSpec, tt.properties)
				crd, in := specdiff.Schema([]byte(crdOf("example.com", "Widget", spec))), custom.in("other: x, @", "")
				diff, err := specdiff.Compare(read(in.parse(t, tt.desired)), read(in.stored(t, cmp.Or(tt.live, tt.earlier))), crd, specdiff.Previous(read(in.parse(t, tt.earlier))))
				require.NoError(t, err)
				require.NotEmpty(t, diff)
				for _, change := range diff {
					assert.Equal(t, tt.refused, change.Immutable, change)
				}
			})
		}
	}
}

func TestEquateReadsNoEndlessQuantity(t *testing.T) {
	same := specdiff.Equate("spec.size", func(a, b resource.Quantity) bool { return a.Cmp(b) == 0 })
	byNumber := specdiff.Equate("spec.size", func(_, _ map[int]resource.Quantity) bool { return true })
	embedded := specdiff.Equate("spec.size", func(_, _ struct{ resource.Quantity }) bool { return true })
	type named struct {
		Name string
		Size []*resource.Quantity
	}
	besideText := specdiff.Equate("spec.size", func(a, b map[int]named) bool { return a[1].Name == b[1].Name })
	inside := specdiff.Equate("spec.size", func(_, _ corev1.ResourceRequirements) bool { return true })
	tests := []struct {
		name, desired, live string
		option              specdiff.Option
		fails               bool
	}{
		{"in desired", "size: '1e-999999999'", "size: '1'", same, true},
		{"in live", "size: '1'", "size: '1e-999999999'", same, false},
		{"inside a struct, in any case", "size: {LIMITS: {cpu: '1e-999999999'}}", "size: {}", inside, true},
		{"under a key that is a number", "size: {'1': '1'}", "size: {'1': '1e-999999999'}", byNumber, false},
		{"in a list below that", "size: {'1': {size: ['1e-999999999']}}", "size: {}", besideText, true},
		{"in a type that reads itself", "size: '1e-999999999'", "size: '1'", embedded, true},
		{"text that only looks like one", "size: {'1': {name: '1e-999999999'}}", "size: {}", besideText, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			matches, err := specdiff.Matches(custom.parse(t, tt.desired), custom.stored(t, tt.live), tt.option)
			assert.False(t, matches)
			assert.Equal(t, tt.fails, err != nil, err)
		})
	}
}

func TestASchemaMayNameOnlySomeFields(t *testing.T) {
	const embedded = "raw: {apiVersion: v1, kind: A, metadata: {name: a}, spec: {a: 1}}"
	schemaOf := func(marker string) specdiff.Option {
		return specdiff.Schema([]byte("{type: object, properties: {spec: {type: object, properties: {raw: {type: object, " + marker + "properties: {spec: {type: object}}}}}}}"))
	}
	tests := []struct {
		name string
		live form
		opts options
	}{
		{"an embedded resource has a kind and metadata", typed, options{schemaOf("x-kubernetes-embedded-resource: true, ")}},
		{"which an option may name", untyped, options{schemaOf("x-kubernetes-embedded-resource: true, "), specdiff.Ignore("spec.raw.metadata.labels")}},
		{"raw JSON holds what an outdated definition lacks", typed, options{schemaOf("")}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.NotEmpty(t, checkedMerge(t, tt.live.of(t, odd.parse(t, embedded)), tt.live.of(t, odd.stored(t, "")), tt.opts...))
		})
	}
}

// Exact stands for Applied here too: inside an atomic value an apply tolerates just the defaults.
func TestADefaultMayBeAWholeObjectOrList(t *testing.T) {
	const fields = "properties: {b: {type: integer}, c: {type: integer, default: 2}, d: {type: boolean}}"
	tests := []struct {
		name, schema, live string
		isDefault          bool
	}{
		{"a struct", "type: object, default: {b: 1}, " + fields, "{b: 1, c: 2}", true},
		{"as a Gateway's allowedRoutes", "type: object, default: {inner: {b: 1}}, properties: {inner: {type: object, " + fields + "}}", "{inner: {b: 1, c: 2}}", true},
		{"a list whose items have defaults", "type: array, default: [{b: 1}], items: {type: object, " + fields + "}", "[{b: 1, c: 2}]", true},
		{"a map whose values have", "type: object, default: {k: {}}, additionalProperties: {type: object, " + fields + "}", "{k: {c: 2}}", true},
		{"a zero that a round trip has dropped", "type: object, default: {b: 1, d: false}, " + fields, "{b: 1, c: 2}", true},
		{"another value", "type: object, default: {b: 1}, " + fields, "{b: 3, c: 2}", false},
		{"a missing one", "type: object, default: {b: 1}, " + fields, "{c: 2}", false},
		{"a further one", "type: object, default: {b: 1}, " + fields, "{b: 1, c: 2, d: true}", false},
		{"the field's default in place of the struct's", "type: object, default: {c: 5}, " + fields, "{c: 2}", false},
		{"a further item", "type: array, default: [{b: 1}], items: {type: object, " + fields + "}", "[{b: 1, c: 2}, {c: 2}]", false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			crd := specdiff.Schema([]byte("{type: object, properties: {spec: {type: object, properties: {x: {type: integer}, a: {" + tt.schema + "}}}}}"))
			diff := checkedMerge(t, untyped.of(t, custom.parse(t, "x: 1")), untyped.of(t, custom.stored(t, "x: 1, a: "+tt.live)), crd, specdiff.Exact())
			assert.Equal(t, tt.isDefault, len(diff) == 0, diff)
		})
	}
}

func TestValuesThatOnlyASchemaAllows(t *testing.T) {
	opts := options{specdiff.Schema([]byte(`{properties: {spec: {type: object, properties: {
		at: {type: string, format: date-time},
		size: {x-kubernetes-int-or-string: true, pattern: '^[0-9]+(%|[KMGTPE]i)?$'},
		names: {type: array, items: {type: string, nullable: true}},
		items: {type: array, items: {type: object, nullable: true, properties: {a: {type: string}}}}}}}}`))}
	runRows(t, []row{
		{name: "a time in lower case", in: custom, opts: opts, desired: "at: '2026-01-02t03:04:05z'", live: "at: '2026-01-02T04:04:05+01:00'"},
		{name: "a percentage where the pattern has one", in: custom, opts: opts, desired: "size: 10%", live: "size: 10%"},
		{name: "is no quantity", in: custom, opts: opts, desired: "size: 10%", live: "size: '10'", want: []string{`size: "10" -> "10%"`}},
		{name: "a quantity there keeps its meaning", in: custom, opts: opts, desired: "size: 1Gi", live: "size: 1024Mi"},
		{name: "a null among strings", in: custom, opts: opts, earlier: was("names: [a, null]"), desired: "names: [a, null]", live: "names: [a, null]"},
		{name: "a null among objects", in: custom, opts: opts, earlier: was("items: [null, {a: b}]"), desired: "items: [null, {a: b}]", live: "items: [null, {a: b}]"},
		{name: "a null is written", in: custom, opts: opts, desired: "names: [a, null]", live: "names: [a]", want: []string{`names: ["a"] -> ["a",null]`}, merged: "names: [a, null]"},
		{name: "and replaced", in: custom, opts: opts, desired: "names: [a]", live: "names: [null]", want: []string{`names: [null] -> ["a"]`}, merged: "names: [a]"},
	})
}
