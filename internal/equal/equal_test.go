package equal_test

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/randfill"

	"github.com/reconcilekit/reconcilekit/internal/equal"
)

type private struct {
	size resource.Quantity
	tags map[string]string
	call func()
}

type ring struct{ Left, Right *ring }

func newRing() *ring {
	r := &ring{}
	r.Left, r.Right = r, r
	return r
}

func TestValues(t *testing.T) {
	q := resource.MustParse
	raw := func(text string) runtime.RawExtension { return runtime.RawExtension{Raw: []byte(text)} }
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, row := range map[string]struct {
		a, b any
		want bool
	}{
		"nil and empty slice":        {corev1.PodSpec{}, corev1.PodSpec{Volumes: []corev1.Volume{}}, true},
		"nil and empty map":          {corev1.PodSpec{}, corev1.PodSpec{NodeSelector: map[string]string{}}, true},
		"nil and pointer to zero":    {corev1.VolumeSource{}, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}, false},
		"pointers by content":        {ptr.To(1), ptr.To(1), true},
		"order counts":               {[]int32{1, 2}, []int32{2, 1}, false},
		"a longer list":              {[]int32{1}, []int32{1, 2}, false},
		"quantity spelling":          {q("1.5Gi"), q("1536Mi"), true},
		"quantity amount":            {q("1G"), q("1Gi"), false},
		"quantities in a list":       {corev1.ResourceList{"cpu": q("1")}, corev1.ResourceList{"cpu": q("1000m")}, true},
		"zero is not absent":         {corev1.ResourceList{"cpu": q("0")}, corev1.ResourceList{"memory": q("0")}, false},
		"time zones":                 {metav1.NewTime(noon), metav1.NewTime(noon.In(time.FixedZone("", 3600))), true},
		"other instant":              {metav1.NewMicroTime(noon), metav1.NewMicroTime(noon.Add(1)), false},
		"JSON key order":             {raw(`{"a":1,"b":2.0}`), raw(`{"b":2, "a":1}`), true},
		"JSON content":               {raw(`{"a":1}`), raw(`{"a":2}`), false},
		"no JSON":                    {raw(``), runtime.RawExtension{}, true},
		"same broken JSON":           {raw(`{`), raw(`{`), true},
		"other broken JSON":          {raw(`{`), raw(`[`), false},
		"number types":               {[]any{int64(1), uint8(2)}, []any{1.0, 2}, true},
		"large numbers stay exact":   {int64(1<<53 + 1), float64(1 << 53), false},
		"not a number":               {math.NaN(), 1, false},
		"number and string":          {1, "1", false},
		"null and value":             {nil, "", false},
		"other key":                  {map[string]any{"a": nil}, map[string]any{"b": nil}, false},
		"further key":                {map[string]any{"a": 1}, map[string]any{"a": 1, "b": 1}, false},
		"unexported fields":          {private{size: q("1"), tags: map[string]string{}}, private{size: q("1")}, true},
		"unexported fields differ":   {private{size: q("1")}, private{size: q("2")}, false},
		"functions are never proven": {private{call: func() {}}, private{}, false},
		"cycles end":                 {newRing(), newRing(), false},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, row.want, equal.Values(&row.a, &row.b))
			assert.Equal(t, row.want, equal.Values(&row.b, &row.a))
		})
	}
	assert.True(t, equal.Values[corev1.Pod](nil, nil))
	assert.False(t, equal.Values(nil, &corev1.Pod{}))
}

func TestValuesAgreesWithSemanticAndChangesNothing(t *testing.T) {
	for seed := range int64(200) {
		fill := func(seed int64) (spec corev1.PodSpec) {
			randfill.NewWithSeed(seed).NilChance(0.5).NumElements(0, 2).Funcs(
				func(q *resource.Quantity, c randfill.Continue) {
					*q = resource.MustParse([]string{"1.5Gi", "0.1Gi"}[c.Intn(2)])
				},
				func(*metav1.FieldsV1, randfill.Continue) {},
			).Fill(&spec)
			return spec
		}
		a, b, other := fill(seed), fill(seed), fill(seed+1)
		field := int(seed) % reflect.TypeFor[corev1.PodSpec]().NumField()
		require.True(t, equal.Values(&a, &b))
		reflect.ValueOf(&b).Elem().Field(field).Set(reflect.ValueOf(other).Field(field))
		got := equal.Values(&a, &b)
		require.True(t, reflect.DeepEqual(fill(seed), a))
		require.Equal(t, equality.Semantic.DeepEqual(a, b), got, "seed %d", seed)
	}
}

func TestComparer(t *testing.T) {
	butImages := equal.Except[corev1.PodSpec](equal.Field{Of: reflect.TypeFor[corev1.Container](), Name: "Image"})
	spec := func(image, path string) *corev1.PodSpec {
		return &corev1.PodSpec{
			Containers: []corev1.Container{{}, {Image: image}},
			Volumes:    []corev1.Volume{{}, {VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}}},
		}
	}
	for name, row := range map[string]struct {
		other *corev1.PodSpec
		want  string
	}{
		"a field set aside":        {spec("new", "/a"), ""},
		"through an inlined field": {spec("old", "/b"), "volumes[1].hostPath.path"},
		"a list of other length":   {&corev1.PodSpec{}, "volumes"},
		"nil":                      {nil, "."},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, row.want == "", butImages.Equal(spec("old", "/a"), row.other))
			path, found := butImages.Difference(spec("old", "/a"), row.other)
			require.Equal(t, row.want != "", found)
			if found {
				assert.Equal(t, row.want, path.String())
			}
		})
	}
	_, found := equal.Except[ring]().Difference(newRing(), newRing())
	assert.True(t, found, "a cycle ends")
}
