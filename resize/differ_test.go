package resize_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/resize"
)

func ephemeralVolume(size string) edit {
	return func(t *corev1.PodTemplateSpec) {
		claim := &corev1.PersistentVolumeClaimTemplate{}
		claim.Spec.Resources.Requests = resources("storage=" + size).Requests
		t.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: claim},
		}}}
	}
}

func TestOnlyResourcesDiffer(t *testing.T) {
	empties := func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes, t.Spec.NodeSelector, t.Spec.Resources = []corev1.Volume{}, map[string]string{}, &corev1.ResourceRequirements{}
	}
	for name, row := range map[string]struct {
		a, b *corev1.PodTemplateSpec
		want bool
	}{
		"a container":                            {template(small), template(large), true},
		"a sidecar":                              {template(small, sidecar(small)), template(small, sidecar(large)), true},
		"an init container":                      {template(small, initContainer(small)), template(small, initContainer(large)), true},
		"the pod's own":                          {template(small), template(small, podLevel(large)), true},
		"nothing":                                {template(small), template(small), false},
		"only spelling":                          {template("cpu=1/ memory=1.5Gi/"), template("cpu=1000m/ memory=1536Mi/"), false},
		"only nil and empty":                     {template(small), template(small, empties), false},
		"resources, beside nil and empty":        {template(small), template(large, empties), true},
		"resources and the image":                {template(small), template(large, newImage), false},
		"a further container":                    {template(small), template(large, second(small)), false},
		"a further sidecar":                      {template(small), template(large, sidecar(small)), false},
		"the resize policy":                      {template(small), template(large, restartOn("cpu")), false},
		"an ephemeral volume's claim":            {template(small, ephemeralVolume("1Gi")), template(small, ephemeralVolume("2Gi")), false},
		"that claim and a container":             {template(small, ephemeralVolume("1Gi")), template(large, ephemeralVolume("2Gi")), false},
		"a container, and that claim's spelling": {template(small, ephemeralVolume("1Gi")), template(large, ephemeralVolume("1024Mi")), true},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, row.want, resize.OnlyResourcesDiffer(&row.a.Spec, &row.b.Spec))
			assert.Equal(t, row.want, resize.OnlyResourcesDiffer(&row.b.Spec, &row.a.Spec))
		})
	}
	assert.False(t, resize.OnlyResourcesDiffer(nil, &template(small).Spec))
	assert.False(t, resize.OnlyResourcesDiffer(&template(small).Spec, nil))
}

// visit gives every pointer, list and map below v one zero value, and calls at for each of those and for
// each scalar, with a function that changes it. It goes by reflection so as to meet fields that are yet to come.
func visit(v reflect.Value, path string, at func(path string, v, changed reflect.Value)) {
	changed := reflect.New(v.Type()).Elem()
	switch v.Interface().(type) {
	case resource.Quantity:
		changed.Set(reflect.ValueOf(resource.MustParse("1")))
	case metav1.Time:
		changed.Set(reflect.ValueOf(metav1.NewTime(noon)))
	case metav1.FieldsV1:
		if err := changed.Addr().Interface().(*metav1.FieldsV1).UnmarshalJSON([]byte(`{"f:a":{}}`)); err != nil {
			panic(err)
		}
	default:
		visitByKind(v, changed, path, at)
		return
	}
	at(path, v, changed)
}

func visitByKind(v, changed reflect.Value, path string, at func(path string, v, changed reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			visit(v.Field(i), path+"."+v.Type().Field(i).Name, at)
		}
		return
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		visit(v.Elem(), path, at)
	case reflect.Slice:
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		visit(v.Index(0), path+"[0]", at)
	case reflect.Map:
		key, value := reflect.Zero(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
		visit(value, path+"[key]", func(path string, _, other reflect.Value) {
			entries := reflect.MakeMap(v.Type())
			entries.SetMapIndex(key, other)
			at(path, v, entries)
		})
	case reflect.String:
		changed.SetString("changed")
	case reflect.Bool:
		changed.SetBool(true)
	default:
		changed.SetInt(1)
	}
	at(path, v, changed)
}

func TestOnlyResourcesDifferSeesEveryField(t *testing.T) {
	var a, b corev1.PodSpec
	for _, spec := range []*corev1.PodSpec{&a, &b} {
		visit(reflect.ValueOf(spec).Elem(), "", func(string, reflect.Value, reflect.Value) {})
	}
	// With a last container that differs in resources, any other difference must turn true into false.
	resized := func(spec corev1.PodSpec, size string) *corev1.PodSpec {
		spec.Containers = append(slices.Clip(spec.Containers), corev1.Container{Resources: resources(size)})
		return &spec
	}
	changes := 0
	visit(reflect.ValueOf(&b).Elem(), "", func(path string, v, changed reflect.Value) {
		original := reflect.ValueOf(v.Interface())
		v.Set(changed)
		defer v.Set(original)
		changes++
		setAside := false
		for _, prefix := range []string{".Resources.", ".Containers[0].Resources.", ".InitContainers[0].Resources."} {
			setAside = setAside || strings.HasPrefix(path+".", prefix)
		}
		for _, pair := range [][2]*corev1.PodSpec{{&a, &b}, {&b, &a}, {resized(a, small), resized(b, large)}, {resized(b, large), resized(a, small)}} {
			require.Equal(t, setAside, resize.OnlyResourcesDiffer(pair[0], pair[1]), path)
		}
	})
	t.Logf("%d changes", changes)
	assert.Greater(t, changes, 1000)
}

// databaseSpec is a pod as an operator for a database renders it.
func databaseSpec(size string) *corev1.PodSpec {
	spec := &template(size, second(small), initContainer(small), sidecar(small), ephemeralVolume("10Gi")).Spec
	spec.ServiceAccountName, spec.NodeSelector = "db", map[string]string{"pool": "databases"}
	spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: ptr.To[int64](26), FSGroup: ptr.To[int64](26)}
	spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Value: "databases", Effect: corev1.TaintEffectNoSchedule}}
	spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}},
		}},
	}}
	for _, name := range []string{"tls", "users"} {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}})
	}
	for i := range spec.Containers {
		c := &spec.Containers[i]
		c.Args, c.Ports = []string{"serve", "--data=/data"}, []corev1.ContainerPort{{Name: "main", ContainerPort: 5432}}
		c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(8000)}}}
		c.LivenessProbe = c.ReadinessProbe.DeepCopy()
		for n := range 8 {
			c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: fmt.Sprint("value ", n)})
		}
		for _, v := range spec.Volumes {
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: v.Name, MountPath: "/" + v.Name})
		}
	}
	return spec
}

func TestOnlyResourcesDifferAllocatesNothing(t *testing.T) {
	a, b := databaseSpec(small), databaseSpec(large)
	assert.Zero(t, testing.AllocsPerRun(10, func() { resize.OnlyResourcesDiffer(a, b) }))
}

// differByCopying is the usual way. It does not even tell whether the resources differ.
func differByCopying(a, b *corev1.PodSpec) bool {
	a, b = a.DeepCopy(), b.DeepCopy()
	for _, spec := range []*corev1.PodSpec{a, b} {
		spec.Resources = nil
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				list[i].Resources = corev1.ResourceRequirements{}
			}
		}
	}
	return equality.Semantic.DeepEqual(a, b)
}

func BenchmarkOnlyResourcesDiffer(b *testing.B) {
	for _, pod := range []struct {
		name     string
		from, to *corev1.PodSpec
	}{
		{"bare", &template(small).Spec, &template(large).Spec},
		{"database", databaseSpec(small), databaseSpec(large)},
	} {
		for _, way := range []struct {
			name   string
			differ func(a, b *corev1.PodSpec) bool
		}{{"resize", resize.OnlyResourcesDiffer}, {"copying", differByCopying}} {
			b.Run(pod.name+"/"+way.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if !way.differ(pod.from, pod.to) {
						b.Fatal("only resources differ")
					}
				}
			})
		}
	}
}
