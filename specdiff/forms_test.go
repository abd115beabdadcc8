package specdiff_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// database is a typed custom resource.
type database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              databaseSpec `json:"spec,omitempty"`
	Status            struct {
		Ready bool `json:"ready"`
	} `json:"status,omitempty"`
}

type databaseSpec struct {
	*Tuning  `json:",inline"`
	Paused   bool                    `json:"paused"`
	Debug    bool                    `json:"debug,omitempty"`
	Every    metav1.Duration         `json:"every,omitempty"`
	Size     *resource.Quantity      `json:"size,omitempty"`
	Weight   float32                 `json:"weight,omitempty"`
	Count    uint16                  `json:"count,omitempty"`
	Template *corev1.PodTemplateSpec `json:"template,omitempty"`
	Env      []corev1.EnvVar         `json:"env,omitempty"`
	Users    []user                  `json:"users,omitempty"`
	Admins   []user                  `json:"admins,omitempty" patchMergeKey:"name"`
	ByZone   map[string]user         `json:"byZone,omitempty"`
	Raw      runtime.RawExtension    `json:"raw,omitempty"`
	Local    string                  `json:"-"`
}

type Tuning struct {
	Threads int `json:"threads,omitempty"`
}

type user struct {
	Name string `json:"name"`
	Role string `json:"role,omitempty"`
}

type (
	flag struct {
		On bool `json:"on"`
	}
	flags struct {
		Flags []flag `json:"flags" patchMergeKey:"on"`
	}
	misKeyed struct {
		Flags []flag `json:"flags" patchMergeKey:"name"`
	}
)

type settingsApplyConfiguration struct {
	Debug *bool `json:"debug,omitempty"`
}

func TestGoValues(t *testing.T) {
	type spec = databaseSpec
	db := func(s spec) *database {
		return &database{ObjectMeta: metav1.ObjectMeta{UID: "1"}, Spec: s}
	}
	template := func(names ...string) *corev1.PodTemplateSpec {
		result := &corev1.PodTemplateSpec{}
		for _, name := range names {
			result.Spec.Containers = append(result.Spec.Containers, corev1.Container{Name: name})
		}
		return result
	}
	raw := func(text string) spec { return spec{Raw: runtime.RawExtension{Raw: []byte(text)}} }
	const usersSchema = `{"properties":{"spec":{"properties":{"users":{"type":"array","x-kubernetes-list-type":"map","x-kubernetes-list-map-keys":["name"]}}}}}`
	tests := []struct {
		name          string
		desired, live any
		opts          options
		want          string
	}{
		{name: "a zero without omitempty is set", desired: db(spec{}), live: db(spec{Paused: true}), want: "spec.paused: true -> false"},
		{name: "a zero with omitempty is not", desired: db(spec{}), live: db(spec{Debug: true})},
		{name: "an embedded template has the built-in rules", desired: db(spec{Template: template("a")}), live: db(spec{Template: template("proxy", "a")})},
		{name: "but is not rewritten by the server", desired: db(spec{Template: &corev1.PodTemplateSpec{Spec: corev1.PodSpec{DeprecatedServiceAccount: "a"}}}), live: db(spec{Template: template()}), want: `spec.template.spec.serviceAccount: add "a"`},
		{name: "an own list of env vars pairs by name", desired: db(spec{Env: []corev1.EnvVar{{Name: "A"}, {Name: "B"}}}), live: db(spec{Env: []corev1.EnvVar{{Name: "B"}, {Name: "A"}}})},
		{name: "but is atomic", desired: db(spec{Env: []corev1.EnvVar{{Name: "A"}}}), live: db(spec{Env: []corev1.EnvVar{{Name: "A"}, {Name: "B"}}}), want: `spec.env[name=B]: remove {"name":"B","value":""}`},
		{name: "so is any own list", desired: db(spec{Users: []user{{Name: "a"}}}), live: db(spec{Users: []user{{Name: "b"}, {Name: "a"}}}), want: `spec.users[0]: remove {"name":"b"}`},
		{name: "unless its tag has a key", desired: db(spec{Admins: []user{{Name: "a"}}}), live: db(spec{Admins: []user{{Name: "b"}, {Name: "a"}}})},
		{name: "or its schema", desired: db(spec{Users: []user{{Name: "a"}}}), live: db(spec{Users: []user{{Name: "b"}, {Name: "a"}}}), opts: options{specdiff.Schema([]byte(usersSchema))}},
		{
			name: "a key that is no string or integer", desired: flags{[]flag{{On: true}}}, live: &flags{[]flag{{On: false}}}, want: `flags[on=true]: add {"on":true}`,
		},
		{name: "a key that items lack", desired: misKeyed{[]flag{{On: true}}}, live: &misKeyed{[]flag{{On: true}}}},
		{name: "a map of structs", desired: db(spec{ByZone: map[string]user{"z": {Name: "a"}}}), live: db(spec{ByZone: map[string]user{"z": {Name: "a", Role: "r"}}})},
		{name: "and a change in it", desired: db(spec{ByZone: map[string]user{"z": {Name: "b"}}}), live: db(spec{ByZone: map[string]user{"z": {Name: "a"}}}), want: `spec.byZone.z.name: "a" -> "b"`},
		{name: "and a missing key", desired: db(spec{ByZone: map[string]user{"z": {Name: "a"}}}), live: db(spec{}), want: `spec.byZone.z: add {"name":"a"}`},
		{name: "and an ignored one", desired: db(spec{ByZone: map[string]user{"z": {Name: "a"}}}), live: db(spec{ByZone: map[string]user{"z": {Name: "b"}}}), opts: options{specdiff.Ignore("spec.byZone.z.name")}},
		{name: "a struct embedded by pointer", desired: db(spec{Tuning: &Tuning{Threads: 2}}), live: db(spec{}), want: "spec.threads: add 2"},
		{name: "raw JSON is compared as JSON", desired: db(raw(`{"a": 1}`)), live: db(raw(`{"b":2,"a":1.0}`))},
		{name: "and merged", desired: db(raw(`{"a":2}`)), live: db(raw(`{"a":1}`)), want: "spec.raw.a: 1 -> 2"},
		{
			name:    "a typed side gives the other its meaning",
			desired: object{"spec": object{"every": "1h", "size": 1024, "weight": 0.1, "count": uint8(3)}},
			live:    db(spec{Every: metav1.Duration{Duration: time.Hour}, Size: ptr.To(resource.MustParse("1Ki")), Weight: 0.1, Count: 3}),
		},
		{name: "Go's own types in a map", desired: object{"args": []string{"a"}, "labels": map[string]string{"a": "b"}, "n": 1}, live: object{"args": []any{"a"}, "labels": object{"a": "b"}, "n": 1.0}},
		{name: "large integers keep their digits", desired: object{"n": int64(1<<53 + 1)}, live: object{"n": int64(1 << 53)}, want: "n: 9007199254740992 -> 9007199254740993"},
		{name: "an apply configuration's zero is set", desired: &settingsApplyConfiguration{Debug: ptr.To(false)}, live: &spec{Debug: true}, want: "debug: true -> false"},
		{name: "and matches absence", desired: &settingsApplyConfiguration{Debug: ptr.To(false)}, live: &spec{}},
		{name: "a part by value", desired: corev1.Container{Image: "b"}, live: &corev1.Container{Image: "a", Name: "c"}, want: `image: "a" -> "b"`},
		{name: "a list on its own", desired: []corev1.EnvVar{{Name: "A", Value: "1"}}, live: &[]corev1.EnvVar{{Name: "B"}, {Name: "A"}}, want: `[name=A].value: "" -> "1"`},
		{name: "a map on its own", desired: map[string]string{"a": "1"}, live: map[string]string{"b": "2"}, want: `a: add "1"`},
		{name: "an unstructured by value", desired: unstructured.Unstructured{Object: object{"a": "1", "status": "x"}}, live: &object{"metadata": object{"uid": "1"}}, want: `a: add "1"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			walked, err := walk(tt.desired, tt.live, tt.opts...)
			require.NoError(t, err)
			assert.Equal(t, tt.want, walked.String())
			diff, err := specdiff.MergeInto(tt.desired, tt.live, tt.opts...)
			require.NoError(t, err)
			assert.Equal(t, walked, diff)
			diff, err = walk(tt.desired, tt.live, tt.opts...)
			require.NoError(t, err)
			assert.Empty(t, diff)
		})
	}
}

func TestMergeKeepsWhatJSONDoesNotShow(t *testing.T) {
	live := &database{Spec: databaseSpec{Local: "kept"}}
	live.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "m"}}
	_, err := specdiff.MergeInto(&database{Spec: databaseSpec{Debug: true}}, live, specdiff.Track("me"))
	require.NoError(t, err)
	assert.Equal(t, databaseSpec{Local: "kept", Debug: true}, live.Spec)
	assert.Len(t, live.ManagedFields, 1)
}

func TestSwitchingToTypedKeepsAStoredZero(t *testing.T) {
	live := &unstructured.Unstructured{Object: custom.stored(t, "debug: false")}
	checkedMerge(t, untyped.of(t, custom.parse(t, "debug: false")), live, specdiff.Track("me"))
	_, err := specdiff.MergeInto(&database{}, live, specdiff.Track("me"))
	require.NoError(t, err)
	assert.Equal(t, object{"debug": false}, live.Object["spec"])
}
