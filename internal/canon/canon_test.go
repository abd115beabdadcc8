package canon_test

import (
	"encoding/json"
	"errors"
	"math"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/canon"
)

type inner struct {
	A string `json:"a"`
	B string `json:"b"`
}

type outer struct {
	A string `json:"a"`
	inner
	*corev1.LocalObjectReference
	Untagged int
	Skipped  int `json:"-"`
	hidden   int
}

type tagged struct {
	Map  map[string]string `json:"map,omitzero"`
	List []string          `json:"list,omitzero"`
	Both []string          `json:"both,omitempty,omitzero"`
	Pod  corev1.PodSpec    `json:"pod,omitzero"`
}

func quantities(texts ...string) (list []resource.Quantity) {
	for _, text := range texts {
		list = append(list, resource.MustParse(text))
	}
	return list
}

// Each row is a promise: to change one renames revisions in users' clusters.
func TestBytesAreFrozen(t *testing.T) {
	for _, test := range []struct {
		why   string
		value any
		want  string
	}{
		{"nil", nil, `null`},
		{"an empty template has no metadata, timestamp or containers", corev1.PodTemplateSpec{}, `{}`},
		{"empty is nil", corev1.Container{Args: []string{}, Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{}}}, `{}`},
		{"but not with omitzero", tagged{Map: map[string]string{}, List: []string{}}, `{"list":[],"map":{}}`},
		{"where nil is still nothing", tagged{}, `{}`},
		{"as is what omitempty drops, and an empty struct", tagged{Both: []string{}, Pod: corev1.PodSpec{Volumes: []corev1.Volume{}}}, `{}`},
		{"a pointer to nothing says something", corev1.Volume{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}, `{"emptyDir":{}}`},
		{"so does a pointer to zero", corev1.SecurityContext{RunAsUser: ptr.To[int64](0), Privileged: ptr.To(false)}, `{"privileged":false,"runAsUser":0}`},
		{"and an empty label", map[string]string{"b": "", "a": "x"}, `{"a":"x","b":""}`},
		{"and an empty item", []corev1.Toleration{{}, {Key: "a"}}, `[{},{"key":"a"}]`},
		{"and a limit of zero", corev1.ResourceList{"cpu": resource.MustParse("0")}, `{"cpu":0}`},
		{"a divisor of zero is none", corev1.ResourceFieldSelector{Divisor: resource.MustParse("0")}, `{}`},
		{"quantities by value", quantities("1", "1000m", "1e0", "1.5Gi", "1610612736", "100m", "-1n", "1e30", "7Ei"), `[1,1,1,1610612736,1610612736,1e-1,-1e-9,1e30,8070450532247928832]`},
		{"numbers by value", []any{1000, uint8(7), 1e3, float32(0.1), json.Number("10.0E+2"), -0.25, json.Number("-0.0")}, `[1000,7,1000,1e-1,1000,-25e-2,0]`},
		{"whole numbers stay exact", []any{uint64(math.MaxUint64), json.Number("18446744073709551615"), json.Number("100000000000000000000")}, `[18446744073709551615,18446744073709551615,1e20]`},
		{"a port by number is not one by name", []intstr.IntOrString{intstr.FromInt32(80), intstr.FromString("80")}, `[80,"80"]`},
		{"times in UTC", metav1.NewTime(time.Unix(0, 5).In(time.FixedZone("", 3600))), `"1970-01-01T00:00:00Z"`},
		{"the fewest escapes", "<é\u2028\"\\\n\b", "\"<é\u2028" + `\"\\\u000a\u0008"`},
		{"bytes, and keys that are not strings", map[int][]byte{2: {1}, 10: nil}, `{"10":null,"2":"AQ=="}`},
		{"empty bytes are nil", struct{ Key []byte }{[]byte{}}, `{}`},
		{"a type that writes text", map[netip.Addr]bool{netip.MustParseAddr("192.0.2.1"): true}, `{"192.0.2.1":true}`},
		{"fields as JSON sees them", outer{"x", inner{"hidden", "y"}, &corev1.LocalObjectReference{Name: "n"}, 1, 2, 3}, `{"Untagged":1,"a":"x","b":"y","name":"n"}`},
		{
			"untyped content keeps empty objects, zeros and text",
			runtime.RawExtension{Raw: []byte(`{"z": 1.0, "metadata": {"creationTimestamp": null, "labels": {}}, "args": [], "emptyDir": {}, "on": false, "cpu": "1000m", "l": [null]}`)},
			`{"cpu":"1000m","emptyDir":{},"l":[null],"on":false,"z":1}`,
		},
	} {
		t.Run(test.why, func(t *testing.T) {
			got, err := canon.Bytes(test.value)
			require.NoError(t, err)
			require.Equal(t, test.want, string(got))
		})
	}
}

type unwritable struct{ N int }

func (unwritable) MarshalJSON() ([]byte, error) { return nil, errors.New("out of ink") }

func TestBadValues(t *testing.T) {
	type node struct{ Next *node }
	ring, loop, list := &node{}, map[string]any{}, []any{nil}
	ring.Next, loop["self"], list[0] = ring, loop, list
	var self any
	self = &self
	for why, test := range map[string]struct {
		value any
		want  string
	}{
		"a ring of structs":   {ring, "cyclic"},
		"a map in itself":     {loop, "cyclic"},
		"a list in itself":    {list, "cyclic"},
		"a pointer to itself": {self, "cyclic"},
		"a function":          {struct{ F func() }{func() {}}, "func"},
		"not a number":        {math.NaN(), "not finite"},
		"infinity":            {math.Inf(1), "not finite"},
		"a huge exponent":     {json.Number("1e99999999999"), "out of range"},
		"a bad key":           {map[float64]int{math.NaN(): 1}, "not finite"},
		"a failing method":    {unwritable{1}, "out of ink"},
	} {
		_, err := canon.Bytes(test.value)
		require.ErrorContains(t, err, test.want, why)
	}
}

func TestQuantitiesAreNotChanged(t *testing.T) {
	list := quantities("1.5Gi", "0.1Gi", "1000m")
	_, err := canon.Bytes(list)
	require.NoError(t, err)
	require.Equal(t, quantities("1.5Gi", "0.1Gi", "1000m"), list)
}

func TestKeepsEmpty(t *testing.T) {
	type node struct{ Next *node }
	require.True(t, canon.KeepsEmpty(reflect.TypeFor[map[string][]struct{ T *tagged }]()))
	require.False(t, canon.KeepsEmpty(reflect.TypeFor[node]()))
	require.False(t, canon.KeepsEmpty(reflect.TypeFor[corev1.PodTemplateSpec]()))
}
