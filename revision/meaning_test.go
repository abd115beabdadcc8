package revision_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/revision"
)

type machine struct {
	Image   string                `json:"image"`
	Disk    resource.Quantity     `json:"disk"`
	Zones   []string              `json:"zones"`
	Spot    bool                  `json:"spot"`
	Network string                `json:"network,omitempty"`
	After   *metav1.Time          `json:"after,omitempty"`
	Config  *runtime.RawExtension `json:"config,omitempty"`
	Pod     *corev1.PodSpec       `json:"pod,omitempty"`
	Cache   string                `json:"-"`
}

func (m *machine) Default() {
	if m.Network == "" {
		m.Network = "main"
	}
}

func TestWhatIsTheSame(t *testing.T) {
	pods := func(text string) any { return podTemplate(t, text) }
	container := func(fields string) string { return `{"spec":{"containers":[{"name":"a",` + fields + `}]}}` }
	raw := func(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }
	for _, test := range []struct {
		why      string
		stored   string
		template any
		same     bool
	}{
		{"an older client wrote creationTimestamp: null", `{"metadata":{"creationTimestamp":null},"spec":{"containers":null}}`, pods(`{}`), true},
		{"key order and the directive's place", `{"spec":{"hostPID":true,"hostIPC":true}, "$patch": "replace"}`, pods(`{spec: {hostIPC: true, hostPID: true}}`), true},
		{"1000m is 1", container(`"resources":{"limits":{"cpu":"1000m","memory":1073741824}}`), pods(container(`"resources":{"limits":{"cpu":1,"memory":"1Gi"}}`)), true},
		{"the server rounds up to a thousandth", container(`"resources":{"limits":{"cpu":"1m"}}`), pods(container(`"resources":{"limits":{"cpu":"0.1m"}}`)), true},
		{"a divisor of zero is none", container(`"env":[{"valueFrom":{"resourceFieldRef":{"divisor":"0"}}}]`), pods(container(`"env":[{"valueFrom":{"resourceFieldRef":{}}}]`)), true},
		{"nil is empty", `{"metadata":{"labels":{}},"spec":{"volumes":[]}}`, pods(`{}`), true},
		{"a default that is stored", container(`"image":"a","imagePullPolicy":"Always"`), pods(container(`"image":"a"`)), true},
		{"a default that a newer operator states", `{}`, pods(`{spec: {dnsPolicy: ClusterFirst, securityContext: {}}}`), true},
		{"host ports from before Kubernetes 1.28", `{"spec":{"hostNetwork":true,"containers":[{"ports":[{"containerPort":80,"hostPort":80}]}]}}`, pods(`{spec: {hostNetwork: true, containers: [{ports: [{containerPort: 80}]}]}}`), true},
		{"a host port without the host's network", container(`"ports":[{"containerPort":80,"hostPort":80}]`), pods(container(`"ports":[{"containerPort":80}]`)), false},
		{"defaults in a bare PodSpec", `{"restartPolicy":"Always"}`, corev1.PodSpec{}, true},
		{"a template by value", `{"spec":{"restartPolicy":"Always"}}`, corev1.PodTemplateSpec{}, true},
		{"a value that is not this image's default", container(`"image":"a:1","imagePullPolicy":"Always"`), pods(container(`"image":"a:1"`)), false},
		{"a setting that goes back to its default", `{"spec":{"terminationGracePeriodSeconds":60}}`, pods(`{}`), false},
		{"a zero that overrides a default", `{}`, pods(`{spec: {terminationGracePeriodSeconds: 0}}`), false},
		{"a removed variable", container(`"env":[{"name":"A"}]`), pods(container(`"env":[]`)), false},
		{"reordered variables", container(`"env":[{"name":"A"},{"name":"B"}]`), pods(container(`"env":[{"name":"B"},{"name":"A"}]`)), false},
		{"text that looks like a quantity", container(`"args":["1000m"]`), pods(container(`"args":["1"]`)), false},
		{"text that looks like a huge one", container(`"args":["1e-999999999"]`), pods(container(`"args":["1e-999999999"]`)), true},
		{"a quantity that would take minutes to parse", container(`"resources":{"limits":{"cpu":"1e-999999999"}}`), pods(container(`"resources":{"limits":{"cpu":"1m"}}`)), false},
		{"an empty selector selects all, and none selects nothing", `{"spec":{"topologySpreadConstraints":[{"labelSelector":{}}]}}`, pods(`{spec: {topologySpreadConstraints: [{}]}}`), false},
		{"an empty label is a label", `{"metadata":{"labels":{"a":""}}}`, pods(`{}`), false},
		{"a field from a newer Kubernetes", `{"spec":{"future":false}}`, pods(`{}`), false},
		{"null is no template, not an empty one", `null`, pods(`{}`), false},
		{"names are case-sensitive", `{"spec":{"HostPID":true}}`, pods(`{spec: {hostPID: true}}`), false},

		{"own type: quantities, nil and a field that it has gained", `{"image":"a","disk":"1024Mi","zones":[]}`, machine{Image: "a", Disk: resource.MustParse("1Gi")}, true},
		{"own type: its default", `{"network":"main"}`, machine{}, true},
		{"own type: not its default", `{"network":"side"}`, machine{}, false},
		{"own type: an unused field that it has lost", `{"zones":["a"],"old":false,"older":{"a":"","b":null,"c":[]}}`, machine{Zones: []string{"a"}}, true},
		{"own type: a used field that it has lost", `{"old":{"a":1}}`, machine{}, false},
		{"own type: a used list that it has lost", `{"old":[0]}`, machine{}, false},
		{"own type: a used field lost in a list", `{"pod":{"containers":[{"name":"a","old":1}]}}`, machine{Pod: &corev1.PodSpec{Containers: []corev1.Container{{Name: "a"}}}}, false},
		{"own type: a pod spec inside may be an overlay", `{"pod":{"dnsPolicy":"ClusterFirst"}}`, machine{Pod: &corev1.PodSpec{}}, false},
		{"own type: what JSON drops", `{"after":"1970-01-01T00:00:01Z","image":"\ufffd"}`, machine{Image: "\xff", After: &metav1.Time{Time: time.Unix(1, 5)}, Cache: "x"}, true},
		{"embedded JSON", `{"config":{"b":1.0,"a":{"creationTimestamp":null}}}`, machine{Config: raw(`{"a":{},"b":1}`)}, true},
		{"embedded JSON that differs", `{"config":{"emptyDir":{}}}`, machine{Config: raw(`{}`)}, false},
		{"untyped", `{"$patch":"replace","metadata":{"creationTimestamp":null},"n":1}`, map[string]any{"n": 1.0, "args": []string{}}, true},
		{"untyped, above what a float holds", `{"n":9007199254740993}`, map[string]any{"n": 9007199254740992}, false},
		{"raw JSON", `{"a":1,"b":2}`, json.RawMessage(`{"b": 2, "a": 1}`), true},
	} {
		t.Run(test.why, func(t *testing.T) {
			result := mustSync(t, historyOf(test.template, stored("old", 1, holding(test.stored))))
			require.Equal(t, test.same, result.Update == "old")

			first := mustSync(t, historyOf(test.template))
			require.Empty(t, mustSync(t, historyOf(test.template, *first.Steps[0].Revision)).Steps, "it finds its own revision")
		})
	}
}

func TestOmitzeroKeepsEmptyApartFromUnset(t *testing.T) {
	type kubelet struct {
		EvictionHard map[string]string `json:"evictionHard,omitzero"`
		Taints       []string          `json:"taints,omitzero"`
		Args         []string          `json:"args,omitempty"`
	}
	type pool struct {
		Kubelet kubelet `json:"kubelet,omitzero"`
	}
	for _, test := range []struct {
		why   string
		empty kubelet
		left  []string // nil if it is the same as unset
	}{
		{"a map", kubelet{EvictionHard: map[string]string{}}, []string{"kubelet"}},
		{"a list", kubelet{Taints: []string{}}, []string{"kubelet"}},
		{"omitempty makes no difference", kubelet{Args: []string{}}, nil},
	} {
		t.Run(test.why, func(t *testing.T) {
			for _, pair := range [][2]pool{{{test.empty}, {}}, {{}, {test.empty}}} {
				first := mustSync(t, historyOf(pair[0]))
				made := *first.Steps[0].Revision
				require.Empty(t, mustSync(t, historyOf(pair[0], made)).Steps, "it finds its own revision")
				require.Equal(t, test.left == nil, mustSync(t, historyOf(pair[1], made)).Update == first.Update)
				require.Equal(t, test.left == nil, mustSync(t, historyOf(pair[1])).Update == first.Update, "the name")

				coverage, err := revision.Cover(revision.Change{Current: pair[0], Desired: pair[1]})
				require.NoError(t, err)
				require.Equal(t, test.left, coverage.Left)
			}
		})
	}
}

// changeEach changes every scalar below v, one at a time, and calls check while it is changed.
func changeEach(v reflect.Value, path string, check func(path string)) {
	old := reflect.ValueOf(v.Interface())
	try := func(changed any) {
		v.Set(reflect.ValueOf(changed).Convert(v.Type()))
		check(path)
		v.Set(old)
	}
	switch v.Interface().(type) {
	case resource.Quantity:
		try(resource.MustParse("77"))
		return
	case corev1.ResourceList:
		try(corev1.ResourceList{"other": resource.MustParse("77")})
		return
	case map[string]string:
		try(map[string]string{"other": ""})
		return
	case intstr.IntOrString:
		try(intstr.FromString("other"))
		return
	case metav1.Time:
		try(metav1.Unix(1, 0))
		return
	case *metav1.Time:
		try(&metav1.Time{Time: time.Unix(1, 0)})
		return
	}
	switch v.Kind() {
	case reflect.String:
		try(v.String() + "x")
	case reflect.Bool:
		try(!v.Bool())
	case reflect.Int32, reflect.Int64:
		try(v.Int() + 1)
	case reflect.Pointer:
		if v.IsNil() {
			try(reflect.New(v.Type().Elem()).Interface())
		} else {
			changeEach(v.Elem(), path, check)
		}
	case reflect.Slice:
		try(reflect.Append(v.Slice3(0, v.Len(), v.Len()), reflect.Zero(v.Type().Elem())).Interface())
		for i := range v.Len() {
			changeEach(v.Index(i), fmt.Sprintf("%s[%d]", path, i), check)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			changeEach(v.Field(i), path+"."+v.Type().Field(i).Name, check)
		}
	}
}

// The bare spec must find what the server made of it, and no change to any field may be taken for a default.
func TestDefaultsHideNoChange(t *testing.T) {
	load := func(name string) (spec corev1.PodSpec) {
		text, err := os.ReadFile("../internal/poddefaults/testdata/" + name)
		require.NoError(t, err)
		require.NoError(t, yaml.UnmarshalStrict(text, &spec))
		return spec
	}
	bare, full := load("bare.yaml"), load("stored.yaml")
	same := func(stored, template *corev1.PodSpec) bool {
		return len(mustSync(t, historyOf(template, *mustSync(t, historyOf(stored)).Steps[0].Revision)).Steps) == 0
	}
	require.True(t, same(&full, &bare))

	// One volume or container at a time keeps each comparison small.
	parts := []corev1.PodSpec{{Containers: full.Containers[:1]}}
	for i := range full.Volumes {
		parts = append(parts, corev1.PodSpec{Volumes: full.Volumes[i : i+1]})
	}
	full.Containers, full.InitContainers, full.Volumes = nil, nil, nil
	changes, hidden := 0, []string(nil)
	for i, part := range append(parts, full) {
		history := historyOf(&part, *mustSync(t, historyOf(&part)).Steps[0].Revision)
		root := reflect.ValueOf(&part).Elem()
		switch {
		case i == 0:
			root = root.FieldByName("Containers")
		case i < len(parts):
			root = root.FieldByName("Volumes")
		}
		changeEach(root, "", func(path string) {
			if changes++; len(mustSync(t, history).Steps) == 0 {
				hidden = append(hidden, path)
			}
		})
	}
	require.Equal(t, []string{".DeprecatedServiceAccount"}, hidden, "the server overwrites that one, too")
	t.Log(changes, "changes")
}
