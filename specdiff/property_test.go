package specdiff_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/reconcilekit/reconcilekit/internal/dev/variation"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

var randomKinds = map[string]apiObject{
	"apps/v1 Deployment": &appsv1.Deployment{}, "apps/v1 StatefulSet": &appsv1.StatefulSet{}, "batch/v1 CronJob": &batchv1.CronJob{},
	"example.com/v1 Odd": &Odd{}, "v1 ConfigMap": &corev1.ConfigMap{}, "v1 LimitRange": &corev1.LimitRange{},
	"v1 Pod": &corev1.Pod{}, "v1 Service": &corev1.Service{}, "v1 Secret": &corev1.Secret{}, "v1 ServiceAccount": &corev1.ServiceAccount{},
	"v1 PersistentVolume": &corev1.PersistentVolume{}, "policy/v1 PodDisruptionBudget": &policyv1.PodDisruptionBudget{},
	"networking.k8s.io/v1 NetworkPolicy": &networkingv1.NetworkPolicy{}, "networking.k8s.io/v1 Ingress": &networkingv1.Ingress{},
	"rbac.authorization.k8s.io/v1 ClusterRole": &rbacv1.ClusterRole{}, "rbac.authorization.k8s.io/v1 RoleBinding": &rbacv1.RoleBinding{},
	"autoscaling/v2 HorizontalPodAutoscaler":                       &autoscalingv2.HorizontalPodAutoscaler{},
	"admissionregistration.k8s.io/v1 MutatingWebhookConfiguration": &admissionv1.MutatingWebhookConfiguration{},
}

// filler draws from few values, so that keys repeat, zeros occur and two objects have much in common.
func filler(seed int64) *randfill.Filler {
	pick := func(c randfill.Continue, values ...string) string { return values[c.Intn(len(values))] }
	return randfill.NewWithSeed(seed).NilChance(0.6).NumElements(0, 3).MaxDepth(30).Funcs(
		func(s *string, c randfill.Continue) { *s = pick(c, "", "", "a", "b", "$(a)", `x|"y`) },
		func(n *int32, c randfill.Continue) { *n = c.Int31n(3) },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = resource.MustParse(pick(c, "0", "1", "1000m", "1.5Gi", "1536Mi"))
		},
		func(v *intstr.IntOrString, c randfill.Continue) { *v = intstr.Parse(pick(c, "0", "1", "a")) },
		func(*metav1.ManagedFieldsEntry, randfill.Continue) {},
		func(r *metav1.OwnerReference, c randfill.Continue) { c.FillNoCustom(r); r.Controller = nil },
		func(n *int, c randfill.Continue) { *n = c.Intn(3) },
		func(n *float64, c randfill.Continue) { *n = float64(c.Intn(3)) / 2 },
		func(d *metav1.Duration, c randfill.Continue) { d.Duration = time.Duration(c.Intn(3)) * time.Minute },
		func(at *metav1.Time, c randfill.Continue) {
			*at = []metav1.Time{{}, metav1.Unix(1e9, 0), metav1.Unix(2e9, 0)}[c.Intn(3)]
		},
		func(l *level, c randfill.Continue) { *l = level(c.Intn(2)) },
		func(b *bag, c randfill.Continue) { c.Fill(&b.items) },
		func(v *any, c randfill.Continue) { *v = randomJSON(rand.New(rand.NewPCG(c.Uint64(), 0)), 1) },
		func(raw *runtime.RawExtension, c randfill.Continue) {
			if raw.Raw = nil; c.Bool() {
				raw.Raw, _ = json.Marshal(randomFields(rand.New(rand.NewPCG(c.Uint64(), 0)), 2, true))
			}
		},
	)
}

func randomObject(t *testing.T, name string, seed int64) object {
	value := randomKinds[name].DeepCopyObject().(apiObject)
	filler(seed).Fill(value)
	value.SetUID("1")
	value.SetResourceVersion("7")
	content := decode[object](t, encode(t, value))
	delete(content, "status")
	content["apiVersion"], content["kind"] = name[:len(name)-len(reflect.TypeOf(value).Elem().Name())-1], reflect.TypeOf(value).Elem().Name()
	return content
}

// nearby returns content with a few edits and removals.
func nearby(t *testing.T, content object, random *rand.Rand) object {
	for range random.IntN(3) {
		vary := variation.Edits
		if random.IntN(2) == 0 {
			vary = variation.Removals
		}
		if all := slices.Collect(vary(content)); len(all) > 0 {
			if v := all[random.IntN(len(all))]; typed.of(t, v.Object) != nil && v.Path != "metadata.uid" && v.Path != "metadata.resourceVersion" {
				content = v.Object
			}
		}
	}
	return content
}

func TestPropertiesOnRandomObjects(t *testing.T) {
	rounds := 24
	if testing.Short() {
		rounds = 4
	}
	optionSets := []options{
		nil, nil, {specdiff.AllowAdditions()}, {specdiff.Exact()},
		{specdiff.Ignore("metadata.labels.a", "metadata.ownerReferences[*].name", "metadata.finalizers[=a]")},
		{specdiff.Ignore("metadata.annotations", "metadata.ownerReferences[uid=\"\"]")},
	}
	for name := range randomKinds {
		if strings.HasSuffix(name, "Odd") {
			continue // a merge patch cannot carry its nulls
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range int64(rounds) {
				t.Run(strconv.FormatInt(seed, 10), func(t *testing.T) {
					random := rand.New(rand.NewPCG(uint64(seed), uint64(len(name))))
					f, opts := []form{typed, untyped}[seed%2], optionSets[random.IntN(len(optionSets))]
					if random.IntN(2) == 0 {
						opts = append(options{specdiff.Track("me")}, opts...)
					}
					first := randomObject(t, name, seed)
					live := f.of(t, nearby(t, first, random))
					for _, content := range []object{first, nearby(t, first, random), randomObject(t, name, seed+1000)} {
						desired := f.of(t, content)
						checkedMerge(t, desired, live, opts...)
						merged := live.DeepCopyObject()
						scribble(reflect.ValueOf(desired))
						require.Equal(t, merged, live, "live shares no memory with desired")
					}
				})
			}
		})
	}
}

// scribble overwrites all that can be reached from v.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		scribble(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				scribble(v.Field(i))
			}
		}
	case reflect.Slice, reflect.Map:
		for _, member := range v.Seq2() {
			scribble(member)
		}
		v.Clear()
	}
	if v.CanSet() {
		v.SetZero()
	}
}

func TestNoArgumentsCauseAPanic(t *testing.T) {
	values := []any{
		nil, 0, "", object(nil), object{}, []string(nil), new(*corev1.Pod), &corev1.Pod{}, corev1.Pod{}, &database{}, &chain{}, func() {}, &resource.Quantity{},
		&metav1.Time{}, &settingsApplyConfiguration{}, &[]any{nil}, object{"metadata": 1, "kind": 2}, object{"kind": "Pod", "apiVersion": "v1", "spec": object{"containers": []any{1, nil}}},
		object{"metadata": object{"uid": "1", "annotations": []any{}, "managedFields": []any{1, object{"manager": "me", "operation": "Apply", "fieldsV1": object{"k": 1, "f:a": object{"k:[": 1, "k:{}": 1}}}}}},
		pod.stored(t, "containers: [{name: [a], ports: 1}, 1, null], tolerations: {a: b}"), pod.parse(t, "containers: [{name: a, ports: [{}]}], tolerations: [{}]"),
	}
	var memo specdiff.Memo
	for _, opts := range []options{nil, {specdiff.Track("me"), specdiff.Exact()}, {specdiff.Applied("me"), specdiff.Remembering(&memo)}, {specdiff.Ignore("."), specdiff.SkipImmutable()}} {
		for _, desired := range values {
			for _, live := range values {
				require.NotPanics(t, func() {
					diff, compareErr := specdiff.Compare(desired, live, opts...)
					matches, err := specdiff.Matches(desired, live, opts...)
					require.Equal(t, compareErr, err)
					require.Equal(t, err == nil && len(diff) == 0, matches)
					_, _ = specdiff.Patch(desired, live, opts...)
					_, _ = memo.Remember(desired, live, opts...)
				}, "%#v against %#v", desired, live)
			}
		}
	}
}
