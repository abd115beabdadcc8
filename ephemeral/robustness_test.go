package ephemeral_test

import (
	"errors"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/randfill"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

type arguments struct {
	Pod      *corev1.Pod
	Claim    *pvc
	Template *template
	Classes  []storagev1.StorageClass
	Kind     schema.GroupVersionKind
	Names    []string
	Step     ephemeral.Step
}

// argumentsOf returns nil arguments for seed 0, zero ones for 1, and random ones after that. Those of even seeds
// fit together well enough to get past the checks.
func argumentsOf(seed int64) *arguments {
	switch seed {
	case 0:
		return &arguments{}
	case 1:
		return &arguments{Pod: &corev1.Pod{}, Claim: &pvc{}, Template: &template{}}
	}
	sizes := []string{"1.5Gi", "0.00001Gi", "7.5Ei", "2Gi", "-1.5Gi", "1500u"}
	a := &arguments{}
	randfill.NewWithSeed(seed).NilChance(0.3).NumElements(0, 2).MaxDepth(14).Funcs(
		func(q *resource.Quantity, c randfill.Continue) { *q = resource.MustParse(sizes[c.Intn(len(sizes))]) },
		func(list *corev1.ResourceList, c randfill.Continue) { *list = storage(sizes[c.Intn(len(sizes))]) },
	).Fill(a)
	if seed%2 == 0 && a.Pod != nil && a.Template != nil {
		a.Pod.ObjectMeta, a.Pod.Status = newPod("db-0").ObjectMeta, corev1.PodStatus{}
		a.Pod.Spec.Volumes = append(a.Pod.Spec.Volumes, volumeFrom("data", a.Template), volumeFrom("new", a.Template))
		a.Claim, a.Template = boundClaim("1.5Gi"), newTemplate(sizes[int(seed/2)%len(sizes)])
		a.Classes, a.Names = append(a.Classes, newClass("fast", true)), append(a.Names, "", "db-0")
	}
	return a
}

// callAll calls every exported function, and returns the results.
func callAll(a *arguments) []any {
	var (
		spec        *corev1.PodSpec
		podTemplate *corev1.PodTemplateSpec
		pods        []corev1.Pod
		results     []any
	)
	if a.Pod != nil {
		spec, podTemplate = &a.Pod.Spec, &corev1.PodTemplateSpec{Spec: a.Pod.Spec}
		pods = []corev1.Pod{*a.Pod, *newPod("db", ephemeralVolume("0-data"))}
	}
	keep := func(result any, err error) { results = append(results, result, err) }
	keep(ephemeral.Claim(a.Pod, "data"))
	keep(ephemeral.ClaimFor(a.Pod, a.Kind, types.NamespacedName{Name: "backup"}, a.Template))
	keep(ephemeral.Next(a.Pod, nil))
	keep(ephemeral.Next(a.Pod, func(string) (*pvc, error) { return nil, nil }))
	keep(ephemeral.Next(a.Pod, func(string) (*pvc, error) { return a.Claim, nil }))
	keep(ephemeral.Expand(a.Claim, a.Template, a.Classes))
	keep(ephemeral.IndexByClaim(a.Pod))
	keep(ephemeral.IndexByClaim(nil))
	return append(results,
		ephemeral.ClaimName(a.Pod, a.Step.Volume), ephemeral.ClaimNames(a.Pod), ephemeral.OwnedBy(a.Claim, a.Pod),
		ephemeral.Volumes(spec), ephemeral.Warnings(spec, a.Classes), ephemeral.Collisions(pods),
		ephemeral.ValidatePod(a.Pod), ephemeral.ValidateTemplate(podTemplate, nil, a.Names...), ephemeral.ValidateClaimTemplate(a.Template, nil),
		a.Step.AfterCreate(nil), a.Step.AfterCreate(errors.New("")), a.Step.Action.String(), ephemeral.Plan{Steps: []ephemeral.Step{a.Step}}.RequeueAfter())
}

// addresses collects where the pointers, slices and maps below v point.
func addresses(v reflect.Value, into map[uintptr]reflect.Type) map[uintptr]reflect.Type {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		// A time's location is immutable, and shared by every copy.
		if v.IsNil() || v.Type() == reflect.TypeFor[*time.Location]() {
			break
		}
		if v.Kind() == reflect.Pointer {
			into[v.Pointer()] = v.Type()
		}
		addresses(v.Elem(), into)
	case reflect.Slice, reflect.Map:
		if v.Len() > 0 || v.Kind() == reflect.Map && !v.IsNil() {
			into[v.Pointer()] = v.Type()
		}
		for _, item := range v.Seq2() {
			addresses(item, into)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			addresses(v.Field(i), into)
		}
	}
	return into
}

func TestAnyArgumentsAreSafe(t *testing.T) {
	for seed := range int64(300) {
		a := argumentsOf(seed)
		results := callAll(a)
		require.True(t, reflect.DeepEqual(argumentsOf(seed), a), "seed %d changes an argument", seed)
		require.True(t, reflect.DeepEqual(results, callAll(a)), "seed %d has two answers", seed)

		held := addresses(reflect.ValueOf(a), map[uintptr]reflect.Type{})
		for address, kind := range addresses(reflect.ValueOf(results), map[uintptr]reflect.Type{}) {
			require.Nil(t, held[address], "seed %d shares a %s with an argument", seed, kind)
		}
	}
}

func TestArgumentsCanBeSharedBetweenGoroutines(t *testing.T) {
	for seed := range int64(30) {
		a, want := argumentsOf(seed), callAll(argumentsOf(seed))
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() { assert.True(t, reflect.DeepEqual(want, callAll(a)), "seed %d", seed) })
		}
		group.Wait()
	}
}
