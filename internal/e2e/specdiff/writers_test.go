package specdiff_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/reconcilekit/reconcilekit/internal/dev/shareddata"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

type fields = map[string]any

// realManifests returns the public manifests of a kind, changed only so that they start no pod, ask for no
// address or port of their own, and often share their selector and their first container's name.
func realManifests(t *testing.T, kind string, random *rand.Rand) (all []*unstructured.Unstructured) {
	for line := range bytes.Lines(shareddata.Read(t, "pairs.jsonl")) {
		var pair struct{ Desired json.RawMessage }
		require.NoError(t, json.Unmarshal(line, &pair))
		u := &unstructured.Unstructured{}
		require.NoError(t, u.UnmarshalJSON(pair.Desired))
		if u.GetKind() != kind {
			continue
		}
		if containers, ok := at(u.Object, "spec.template.spec.containers").([]any); ok {
			at(u.Object, "spec").(fields)["replicas"] = int64(0)
			if random.IntN(4) > 0 {
				containers[0].(fields)["name"] = "app"
				at(u.Object, "spec").(fields)["selector"] = fields{"matchLabels": fields{"shared": "x"}}
				require.NoError(t, unstructured.SetNestedField(u.Object, "x", "spec", "template", "metadata", "labels", "shared"))
			}
		}
		ports, _ := at(u.Object, "spec.ports").([]any)
		for _, port := range ports {
			delete(port.(fields), "nodePort")
		}
		if at(u.Object, "spec.clusterIP") != "None" {
			unstructured.RemoveNestedField(u.Object, "spec", "clusterIP")
		}
		all = append(all, u)
	}
	require.NotEmpty(t, all)
	return all
}

// An addition is something that a second writer puts into an object, and a test that it is still there.
type addition func(object fields, id string, random *rand.Rand) (isThere func(fields) bool)

func keyIn(path ...string) addition {
	return func(object fields, id string, _ *rand.Rand) func(fields) bool {
		path := append(slices.Clone(path), id)
		_ = unstructured.SetNestedField(object, "x", path...)
		return func(object fields) bool {
			_, found, _ := unstructured.NestedString(object, path...)
			return found
		}
	}
}

func itemIn(list string, item func(parent fields, id string, random *rand.Rand) fields, parentPath ...string) addition {
	return func(object fields, id string, random *rand.Rand) func(fields) bool {
		items := func(object fields) (fields, []any) {
			found, _, _ := unstructured.NestedFieldNoCopy(object, parentPath...)
			items, _ := found.(fields)[list].([]any)
			return found.(fields), items
		}
		parent, existing := items(object)
		added := item(parent, id, random)
		parent[list] = slices.Insert(existing, random.IntN(len(existing)+1), any(added))
		return func(object fields) bool {
			_, all := items(object)
			return slices.ContainsFunc(all, func(item any) bool {
				matches, _ := specdiff.Matches(added, item)
				return matches
			})
		}
	}
}

func named(_ fields, id string, _ *rand.Rand) fields { return fields{"name": id} }

// sidecar mounts one of the pod's volumes, whoever's that is.
func sidecar(pod fields, id string, random *rand.Rand) fields {
	container := fields{"name": id, "image": "sidecar"}
	if volumes, _ := pod["volumes"].([]any); len(volumes) > 0 {
		container["volumeMounts"] = []any{fields{"name": at(volumes[random.IntN(len(volumes))], "name"), "mountPath": "/theirs"}}
	}
	return container
}

// variable goes into our first container, and lives as long as that does.
func variable(object fields, id string, _ *rand.Rand) func(fields) bool {
	find := func(object fields) fields {
		for _, container := range at(object, "spec.template.spec.containers").([]any) {
			if at(container, "name") == "app" {
				return container.(fields)
			}
		}
		return nil
	}
	lives := find(object) != nil
	if lives {
		env, _ := find(object)["env"].([]any)
		find(object)["env"] = append(env, fields{"name": id})
	}
	return func(object fields) bool {
		env, _ := find(object)["env"].([]any)
		lives = lives && find(object) != nil
		return !lives || slices.ContainsFunc(env, func(v any) bool { return at(v, "name") == id })
	}
}

var (
	podPath    = []string{"spec", "template", "spec"}
	toAnyKind  = []addition{keyIn("metadata", "labels"), keyIn("metadata", "annotations")}
	toWorkload = append([]addition{
		keyIn("spec", "template", "metadata", "annotations"), keyIn("spec", "template", "metadata", "labels"), variable,
		itemIn("containers", sidecar, podPath...), itemIn("containers", sidecar, podPath...), itemIn("initContainers", sidecar, podPath...),
		itemIn("volumes", named, podPath...), itemIn("imagePullSecrets", named, podPath...),
	}, toAnyKind...)
	additions = map[string][]addition{
		"Deployment": toWorkload, "StatefulSet": toWorkload, "NetworkPolicy": toAnyKind, "Role": toAnyKind, "RoleBinding": toAnyKind,
		"ConfigMap":      append([]addition{keyIn("data")}, toAnyKind...),
		"ServiceAccount": append([]addition{itemIn("imagePullSecrets", named), itemIn("secrets", named)}, toAnyKind...),
		"Service": append([]addition{itemIn("ports", func(_ fields, id string, random *rand.Rand) fields {
			return fields{"name": id, "port": int64(20000 + random.IntN(9000))}
		}, "spec")}, toAnyKind...),
	}
)

// add makes one addition as a second writer would, and returns nil if the server does not find it valid.
func (w world) add(name string, like *unstructured.Unstructured, what addition, id string, random *rand.Rand) (isThere func(fields) bool) {
	own := random.Uint64() // so that a conflict with a controller does not change what follows
	err := retry.RetryOnConflict(patience, func() error {
		live := w.stored(name, like)
		isThere = what(live.Object, id, rand.New(rand.NewPCG(own, 0)))
		return w.client.Update(w.t.Context(), live)
	})
	if apierrors.IsInvalid(err) {
		return nil
	}
	require.NoError(w.t, err)
	return isThere
}

func TestASecondWriterLosesNothing(t *testing.T) {
	c := cluster.Shared(t)
	shared := world{client: c.Client, namespace: c.Namespace(t)}
	var accepted, flagged, added int
	for kind, possible := range additions {
		inBothForms(t, shared, kind, func(w world) {
			random := rand.New(rand.NewPCG(seed(), uint64(len(kind)+len(fmt.Sprint(w.typed)))))
			manifests := realManifests(w.t, kind, random)
			opts := []specdiff.Option{specdiff.Track("e2e"), specdiff.SkipImmutable()}
			for run := range min(6, len(manifests)) {
				name := fmt.Sprintf("run-%d-%v", run, w.typed)
				var theirs []func(fields) bool
				for step := range 6 {
					manifest := manifests[random.IntN(len(manifests))]
					diff, _, err := w.keep(name, manifest, opts...)
					require.NoError(w.t, err, "%s: what is not flagged is accepted:\n%v", name, diff)
					if accepted++; len(diff.Immutable()) > 0 {
						flagged++
					}
					diff, wrote, err := w.keep(name, manifest, opts...)
					require.NoError(w.t, err)
					require.False(w.t, wrote, "%s: the next pass is quiet:\n%v", name, diff)
					require.Equal(w.t, diff.Immutable(), diff)
					for i, isThere := range theirs {
						require.True(w.t, isThere(w.stored(name, manifest).Object), "%s: addition %d after step %d", name, i, step)
					}
					for k := range 2 {
						if isThere := w.add(name, manifest, possible[random.IntN(len(possible))], fmt.Sprintf("theirs-%d-%d", step, k), random); isThere != nil {
							theirs, added = append(theirs, isThere), added+1
						}
					}
				}
				require.NoError(w.t, w.client.Delete(w.t.Context(), w.blank(name, manifests[0])))
			}
		})
	}
	t.Logf("%d passes accepted, %d of them with flagged changes left out; %d additions", accepted, flagged, added)
}
