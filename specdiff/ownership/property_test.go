package ownership_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconcilekit/reconcilekit/specdiff/ownership"
)

func allFields(t *testing.T, object *metav1.ObjectMeta) *smd.Set {
	all := &smd.Set{}
	for _, e := range object.ManagedFields {
		text, err := json.Marshal(e.FieldsV1)
		require.NoError(t, err)
		var fields smd.Set
		require.NoError(t, fields.FromJSON(bytes.NewReader(text)))
		all = all.Union(&fields)
	}
	return all
}

func TestHandingOverLosesNothingAndSettles(t *testing.T) {
	patches := 0
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		object, seen := objectWith(), map[string]bool{}
		for range 1 + random.IntN(5) {
			manager, verb, version := pick("a", "b", "c", "a-metadata"), pick("Apply", "Update"), pick("v1", "v1", "v2")
			// The server keeps one Apply entry for a manager, whatever its version.
			if verb == "Apply" && seen[manager] {
				continue
			}
			seen[manager] = seen[manager] || verb == "Apply"
			fields := pick(x, xy, label, labelAndX, finalizer, item, bareItem, ports, annotated)
			object.ManagedFields = append(object.ManagedFields, at(random.Int64N(3), entry(manager+" "+verb+" "+version, fields)))
		}
		edit := []operation{
			move(pick("a", "b"), "a", pick(".", "x", "metadata", "l[*].image", "l[*].name", "*.*")),
			migrate("a", pick("a", "b"), "c"),
			split(ownership.Managers{Spec: "a", SpecAnnotations: []string{"note"}, From: []string{pick("a", "b")}}),
		}[random.IntN(3)]

		before := object.DeepCopy()
		first, err := edit(object)
		require.NoError(t, err)
		require.Equal(t, before, object)
		if first.Patch == nil {
			continue
		}
		patches++
		after := patched(t, first)
		require.True(t, allFields(t, before).Equals(allFields(t, after)), "seed %d", seed)
		second, err := edit(after)
		require.NoError(t, err)
		require.Empty(t, string(second.Patch), "seed %d", seed)
	}
	require.Greater(t, patches, 500)
}

func TestRandomArguments(t *testing.T) {
	for seed := range int64(300) {
		var arguments, same struct {
			Object   *metav1.ObjectMeta
			A, B     string
			List     []string
			Managers ownership.Managers
		}
		randfill.NewWithSeed(seed).NumElements(0, 2).Fill(&arguments)
		randfill.NewWithSeed(seed).NumElements(0, 2).Fill(&same)
		a, b, list := arguments.A, arguments.B, arguments.List
		for _, object := range []metav1.Object{arguments.Object, nil, objectWith(entry("a Apply", item))} {
			for _, edit := range []operation{drop(a, list...), drop("a", "."), move(a, b, list...), migrate(a, list...), split(arguments.Managers), repair(a, b)} {
				if got, err := edit(object); err == nil {
					require.NotEmpty(t, got.Message)
				}
			}
			_, _ = ownership.Owners(object, a)
		}
		require.True(t, reflect.DeepEqual(same, arguments))
	}
}

func FuzzMove(f *testing.F) {
	for _, fields := range []string{item, ports, finalizer, annotated} {
		text, _ := json.Marshal(entry("a Apply", fields).FieldsV1)
		f.Add(text, "*.*")
	}
	f.Fuzz(func(t *testing.T, fields []byte, path string) {
		object := objectWith(entry("a Update", x), entry("b Apply v2", y))
		_ = object.ManagedFields[0].FieldsV1.UnmarshalJSON(fields)
		_, _ = ownership.Owners(object, path)
		for _, edit := range []operation{move("a", "b", path), move("a", "c", path)} {
			if first, err := edit(object); err == nil && first.Patch != nil {
				second, err := edit(patched(t, first))
				require.NoError(t, err)
				require.Empty(t, string(second.Patch))
			}
		}
	})
}
